//! Lines of CSV. Any line on which Spark's parser would need one of its rarer rules is declined.

use std::borrow::Cow;

use ferro_vector::nested::{children, write_struct};
use ferro_vector::{DataType, Value};

use super::Call;
use super::pattern::{Formats, Pattern};
use super::printing::write_value;
use super::string::find;
use crate::Kernel;

pub fn bind(call: &Call) -> Option<Kernel> {
    let kernel = match (call.name, call.result) {
        ("from_csv", DataType::Struct(types)) => from_csv(call, types)?,
        ("to_csv", _) => to_csv(call)?,
        _ => return None,
    };
    Some(kernel.taking(1).raising_if(true))
}

struct Dialect {
    delimiter: Vec<u8>,
    quote: u8,
    escape: u8,
}

/// After the line: the `Formats`, the delimiter, the quote and the escape, the text that stands for
/// null, the number of columns, and for each field the column that it is in.
fn from_csv(call: &Call, types: &'static [DataType]) -> Option<Kernel> {
    let text = |argument| Some(call.literal(argument)?.bytes(0).to_vec());
    let number = |argument| Some(call.literal(argument)?.values::<i32>()[0] as usize);
    let (formats, null, columns) = (Formats::of(call)?, text(7)?, number(8)?);
    let dialect =
        Dialect { delimiter: text(4)?, quote: *text(5)?.first()?, escape: *text(6)?.first()? };
    let positions: Vec<usize> = (9..call.arguments.len()).map(number).collect::<Option<_>>()?;
    Some(Kernel::to_bytes(call.result, move |row, out| {
        let mut tokens = Vec::with_capacity(columns);
        dialect.split(
            row.text(0).filter(|line| !line.trim_matches(|c| c <= ' ').is_empty())?.as_bytes(),
            &mut tokens,
        )?;
        let mut complete = tokens.len() == columns;
        let values = types.iter().zip(&positions).map(|(&data_type, &position)| {
            match tokens.get(position) {
                Some(Some(token)) if **token != *null => {
                    formats.parse(data_type, token).unwrap_or_else(|| {
                        complete = false;
                        Value::Null
                    })
                }
                _ => Value::Null,
            }
        });
        write_struct(out, types, values);
        complete.then_some(())
    }))
}

impl Dialect {
    /// A token with no character and no quotes is null.
    fn split<'a>(&self, mut line: &'a [u8], tokens: &mut Vec<Option<Cow<'a, [u8]>>>) -> Option<()> {
        if memchr::memchr3(b'\n', b'\r', 0, line).is_some() {
            return None;
        }
        loop {
            if line.first() == Some(&self.quote) {
                tokens.push(Some(self.unquote(&mut line)?));
            } else {
                let end = match self.delimiter[..] {
                    [delimiter] => line.iter().position(|&byte| byte == delimiter),
                    _ => find(line, &self.delimiter),
                };
                let token = line.split_off(..end.unwrap_or(line.len()))?;
                if token.contains(&self.quote) {
                    return None;
                }
                tokens.push((!token.is_empty()).then_some(token.into()));
            }
            if line.is_empty() {
                return Some(());
            }
            line = line.strip_prefix(&self.delimiter[..])?;
        }
    }

    /// Takes a quoted token from the start of the line.
    fn unquote<'a>(&self, line: &mut &'a [u8]) -> Option<Cow<'a, [u8]>> {
        let (mut token, mut rest) = (Cow::Borrowed(&[][..]), &line[1..]);
        loop {
            let part = rest.split_off(..memchr::memchr2(self.quote, self.escape, rest)?)?;
            if token.is_empty() {
                token = part.into()
            } else {
                token.to_mut().extend_from_slice(part)
            }
            match *rest {
                // Spark's parser has rules of its own for a quote that opens or closes the text.
                [first, second, next, ..]
                    if first == self.escape
                        && second == self.quote
                        && next != self.escape
                        && !token.is_empty() =>
                {
                    token.to_mut().push(self.quote);
                    rest = &rest[2..];
                }
                [first, ..] if first == self.quote => {
                    *line = &rest[1..];
                    return Some(token);
                }
                _ => return None,
            }
        }
    }
}

/// With the default options. After the struct comes the zone.
fn to_csv(call: &Call) -> Option<Kernel> {
    let (zone, pattern) = (call.zone(1)?, Pattern::new("yyyy-MM-dd'T'HH:mm:ss.SSSXXX"));
    Some(Kernel::to_bytes(call.result, move |row, out| {
        for (number, (data_type, value)) in children(row.data_type(0), row.bytes(0)).enumerate() {
            out.extend((number > 0).then_some(b','));
            match value {
                Value::Integer(instant) if data_type == DataType::Timestamp => {
                    pattern.write(out, instant, &zone)?
                }
                Value::Bytes(text) => {
                    let inside = |byte: &u8| *byte >= b' ' && !b"\"\\#".contains(byte);
                    let plain =
                        text.iter().all(inside) && text.first()? != &b' ' && text.last()? != &b' ';
                    let quote = text.contains(&b',').then_some(b'"');
                    out.extend(
                        quote
                            .iter()
                            .chain(
                                simdutf8::basic::from_utf8(text).ok().filter(|_| plain)?.as_bytes(),
                            )
                            .chain(&quote),
                    );
                }
                _ => write_value(out, data_type, value, &zone, "")?,
            }
        }
        Some(())
    }))
}
