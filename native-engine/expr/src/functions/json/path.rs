//! `get_json_object`, for a path of names and positions.

use ferro_vector::DataType;
use jiter::{Jiter, JiterError, JiterErrorType, JsonErrorType, Peek};

use super::write::write_string;
use crate::Kernel;
use crate::functions::Call;
use crate::functions::spelling::{append, write_float};

const MAX_DEPTH: usize = 100;

enum Step {
    Name(String),
    Position(usize),
}

enum Unread {
    /// Spark gives null.
    CutShort,
    Declined,
}

impl From<JiterError> for Unread {
    fn from(error: JiterError) -> Self {
        use JsonErrorType::{
            EofWhileParsingList, EofWhileParsingObject, EofWhileParsingString, EofWhileParsingValue,
        };
        match error.error_type {
            JiterErrorType::JsonError(
                EofWhileParsingList
                | EofWhileParsingObject
                | EofWhileParsingString
                | EofWhileParsingValue,
            ) => Self::CutShort,
            _ => Self::Declined,
        }
    }
}

/// After the document come the steps: strings and ints. Spark's functions differ on which of a
/// repeated name counts, so a document that repeats one of the path's is declined.
pub fn kernel(call: &Call) -> Option<Kernel> {
    let step = |argument| match call.input(argument) {
        DataType::Int => Some(Step::Position(call.literal(argument)?.values::<i32>()[0] as usize)),
        _ => Some(Step::Name(call.text(argument)?.into())),
    };
    let path: Vec<Step> = (1..call.arguments.len()).map(step).collect::<Option<_>>()?;
    Some(Kernel::to_optional_bytes(call.result, 1, move |row, out| {
        let mut json = Jiter::new(row.text(0)?.as_bytes());
        match json.peek().map_err(Unread::from).and_then(|peek| follow(&mut json, peek, &path, out))
        {
            Ok(found) => Some(found),
            Err(Unread::CutShort) => Some(false),
            Err(Unread::Declined) => None,
        }
    }))
}

/// Reads one whole value, and writes what the path leads to within it.
fn follow(json: &mut Jiter, peek: Peek, path: &[Step], out: &mut Vec<u8>) -> Result<bool, Unread> {
    let mut found = false;
    match (path, peek) {
        ([], Peek::String) => return Ok(append(out, json.known_str()?).is_some()),
        ([], _) => return copy(json, peek, out, 0).map(|()| true),
        ([Step::Name(name), rest @ ..], Peek::Object) => {
            let (mut next, mut seen) = (json.known_object()?.map(|key| key == name), false);
            while let Some(wanted) = next {
                match json.peek()? {
                    _ if wanted && std::mem::replace(&mut seen, true) => {
                        return Err(Unread::Declined);
                    }
                    peek if wanted && peek != Peek::Null => found = follow(json, peek, rest, out)?,
                    peek => json.known_skip(peek)?,
                }
                next = json.next_key()?.map(|key| key == name);
            }
        }
        ([Step::Position(wanted), rest @ ..], Peek::Array) => {
            let (mut next, mut position) = (json.known_array()?, 0);
            while let Some(peek) = next {
                if position == *wanted {
                    found = follow(json, peek, rest, out)?
                } else {
                    json.known_skip(peek)?
                }
                (next, position) = (json.array_step()?, position + 1);
            }
        }
        _ => json.known_skip(peek)?,
    }
    Ok(found)
}

/// Writes a value as Jackson copies it: without spaces, and a fraction as Java prints its double.
fn copy(json: &mut Jiter, peek: Peek, out: &mut Vec<u8>, depth: usize) -> Result<(), Unread> {
    // Jackson escapes a character beyond 16 bits when it writes bytes.
    let string = |text: &str, out: &mut Vec<u8>| {
        write_string(out, text).filter(|()| text.bytes().all(|byte| byte < 0xf0))
    };
    let written = match peek {
        _ if depth > MAX_DEPTH => None,
        Peek::Null => append(out, json.known_null().map(|()| "null")?),
        Peek::True | Peek::False => {
            append(out, if json.known_bool(peek)? { "true" } else { "false" })
        }
        Peek::String => string(json.known_str()?, out),
        Peek::Array => {
            let mut next = json.known_array()?;
            out.push(b'[');
            while let Some(peek) = next {
                copy(json, peek, out, depth + 1)?;
                next = json.array_step()?.inspect(|_| out.push(b','));
            }
            append(out, "]")
        }
        Peek::Object => {
            out.push(b'{');
            let mut next = json.known_object()?.map(|key| string(key, out));
            while let Some(written) = next {
                written.and(append(out, ":")).ok_or(Unread::Declined)?;
                let peek = json.peek()?;
                copy(json, peek, out, depth + 1)?;
                next = json.next_key()?.map(|key| append(out, ",").and(string(key, out)));
            }
            append(out, "}")
        }
        _ => match json.next_number_bytes()? {
            b"-0" => None,
            whole if !whole.iter().any(|byte| b".eE".contains(byte)) => append(out, whole),
            text => str::from_utf8(text)
                .ok()
                .and_then(|text| text.parse().ok())
                .filter(|x: &f64| x.is_finite())
                .and_then(|x| write_float(out, x, DataType::Double)),
        },
    };
    written.ok_or(Unread::Declined)
}
