//! `from_json`. A value that does not have its field's type is declined.

use ferro_vector::nested::{write_array, write_map, write_struct};
use ferro_vector::{DataType, Field, Value};
use jiter::{Jiter, Peek};
use smallvec::{SmallVec, smallvec};

use crate::Kernel;
use crate::functions::pattern::Formats;

pub fn kernel(schema: Field, formats: Formats) -> Kernel {
    Kernel::to_bytes(schema.data_type, move |row, out| {
        let document = row.text(0)?.as_bytes();
        let mut reader = Reader { json: Jiter::new(document), document, formats: &formats };
        let peek = reader.json.peek().ok()?;
        reader.nested(&schema, peek, out)?;
        reader.json.finish().ok()
    })
}

#[derive(Clone)]
enum Parsed<'a> {
    Value(Value<'a>),
    Owned(Vec<u8>),
}

type Values<'a> = SmallVec<[Parsed<'a>; 8]>;

impl Parsed<'_> {
    fn value(&self) -> Value<'_> {
        match self {
            Self::Value(value) => *value,
            Self::Owned(bytes) => Value::Bytes(bytes),
        }
    }
}

struct Reader<'a> {
    json: Jiter<'a>,
    document: &'a [u8],
    formats: &'a Formats,
}

impl<'a> Reader<'a> {
    fn nested(&mut self, field: &Field, peek: Peek, out: &mut Vec<u8>) -> Option<()> {
        match (field.data_type, peek) {
            (DataType::Struct(types), Peek::Object) => {
                let mut values: Values = smallvec![Parsed::Value(Value::Null); types.len()];
                // Keys mostly come in the order of the fields.
                let mut expected = 0;
                let find = |key: &str, from: usize| {
                    (from..types.len()).chain(0..from).find(|&n| field.children[n].name == key)
                };
                let mut next = self.json.known_object().ok()?.map(|key| find(key, 0));
                while let Some(found) = next {
                    let peek = self.json.peek().ok()?;
                    match found {
                        Some(number) => {
                            (values[number], expected) =
                                (self.value(&field.children[number], peek)?, number + 1)
                        }
                        None => self.json.known_skip(peek).ok()?,
                    }
                    next = self.json.next_key().ok()?.map(|key| find(key, expected));
                }
                write_struct(out, types, values.iter().map(Parsed::value));
            }
            (DataType::Array(&element), Peek::Array) => {
                let (mut next, mut values) = (self.json.known_array().ok()?, Values::new());
                while let Some(peek) = next {
                    values.push(self.value(&field.children[0], peek)?);
                    next = self.json.array_step().ok()?;
                }
                write_array(out, element, values.iter().map(Parsed::value));
            }
            (DataType::Map(&key, &value), Peek::Object) => {
                let (mut next, mut entries) =
                    (self.json.known_object().ok()?.map(String::from), Vec::new());
                while let Some(name) = next {
                    let peek = self.json.peek().ok()?;
                    entries.push((name, self.value(&field.children[1], peek)?));
                    next = self.json.next_key().ok()?.map(String::from);
                }
                write_map(
                    out,
                    (key, value),
                    entries.iter().map(|(name, value)| (name.as_bytes().into(), value.value())),
                );
            }
            _ => return None,
        }
        Some(())
    }

    fn value(&mut self, field: &Field, peek: Peek) -> Option<Parsed<'a>> {
        let (data_type, formats) = (field.data_type, self.formats);
        // The result of `parse` borrows its text only for a string.
        let scalar = |text: &[u8]| match formats.parse(data_type, text)? {
            Value::Integer(value) => Some(Value::Integer(value)),
            Value::Wide(value) => Some(Value::Wide(value)),
            Value::Float(value) => Some(Value::Float(value)),
            _ => None,
        };
        let value = match (peek, data_type) {
            (Peek::Null, _) => self.json.known_null().ok().map(|()| Value::Null),
            (_, DataType::Struct(_) | DataType::Array(_) | DataType::Map(..)) => {
                let mut bytes = Vec::with_capacity(64);
                return self.nested(field, peek, &mut bytes).map(|()| Parsed::Owned(bytes));
            }
            (Peek::True | Peek::False, DataType::Boolean) => {
                self.json.known_bool(peek).ok().map(Value::from)
            }
            (Peek::String, DataType::String) => {
                let start = self.json.current_index() + 1;
                let text = self.json.known_str().ok()?.as_bytes();
                match self
                    .document
                    .get(start..start + text.len())
                    .filter(|raw| raw.as_ptr() == text.as_ptr())
                {
                    Some(unescaped) => Some(Value::Bytes(unescaped)),
                    None => return Some(Parsed::Owned(text.into())),
                }
            }
            (Peek::String, DataType::Date | DataType::Timestamp | DataType::TimestampNtz) => {
                scalar(self.json.known_str().ok()?.as_bytes())
            }
            (
                _,
                DataType::Boolean | DataType::Date | DataType::Timestamp | DataType::TimestampNtz,
            ) => None,
            _ => scalar(self.json.next_number_bytes().ok().filter(|text| *text != b"-0")?),
        };
        value.map(Parsed::Value)
    }
}
