//! `to_json`, with the default options.

use ferro_vector::nested::children;
use ferro_vector::{DataType, Field, Value};

use crate::Kernel;
use crate::functions::encoding::{UPPER, write_hex};
use crate::functions::pattern::Pattern;
use crate::functions::printing::{append, write_value};
use crate::functions::zone::Zone;

pub fn kernel(schema: Field, zone: Zone) -> Kernel {
    let writer = Writer { zone, timestamps: Pattern::new(r#"'"'yyyy-MM-dd'T'HH:mm:ss.SSSXXX'"'"#) };
    Kernel::to_bytes(DataType::String, move |row, out| writer.write(out, &schema, row.value(0)))
}

pub fn write_string(out: &mut Vec<u8>, text: &str) -> Option<()> {
    out.push(b'"');
    for part in
        text.as_bytes().split_inclusive(|&byte| byte < b' ' || byte == b'"' || byte == b'\\')
    {
        let (&last, plain) = part.split_last()?;
        out.extend_from_slice(plain);
        match b"\"\\\n\r\t\x08\x0c".iter().position(|&known| known == last) {
            Some(known) => out.extend([b'\\', b"\"\\nrtbf"[known]]),
            None if last < b' ' => append(out, r"\u00").and(write_hex(out, &[last], UPPER))?,
            None => out.push(last),
        }
    }
    append(out, "\"")
}

struct Writer {
    zone: Zone,
    timestamps: Pattern,
}

impl Writer {
    fn write(&self, out: &mut Vec<u8>, field: &Field, value: Value) -> Option<()> {
        let plainly =
            |out: &mut Vec<u8>| write_value(out, field.data_type, value, &self.zone, "null");
        match (value, field.data_type) {
            (Value::Bytes(text), DataType::String) => {
                write_string(out, simdutf8::basic::from_utf8(text).ok()?)
            }
            (Value::Bytes(bytes), _) => self.nested(out, field, bytes),
            (Value::Integer(instant), DataType::Timestamp) => {
                self.timestamps.write(out, instant, &self.zone)
            }
            (Value::Integer(_), DataType::Date) => {
                append(out, "\"").and(plainly(out)).and(append(out, "\""))
            }
            (Value::Float(value), _) if !value.is_finite() => None,
            _ => plainly(out),
        }
    }

    /// A struct's null fields are left out.
    fn nested(&self, out: &mut Vec<u8>, field: &Field, bytes: &[u8]) -> Option<()> {
        let brackets = if matches!(field.data_type, DataType::Array(_)) { b"[]" } else { b"{}" };
        out.push(brackets[0]);
        let start = out.len();
        for (number, (_, value)) in children(field.data_type, bytes).enumerate() {
            let child = &field.children[number % field.children.len()];
            let comma = (out.len() > start).then_some(b',');
            match field.data_type {
                DataType::Struct(_) if value.is_null() => continue,
                DataType::Struct(_) => {
                    out.extend(comma);
                    write_string(out, &child.name).and(append(out, ":"))?;
                }
                DataType::Map(..) if number % 2 == 1 => out.push(b':'),
                _ => out.extend(comma),
            }
            self.write(out, child, value)?;
        }
        append(out, [brackets[1]])
    }
}
