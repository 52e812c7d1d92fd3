//! `get_json_object`, for paths of names and positions.

use std::ops::Range;

use ferro_vector::nested::write_array;
use ferro_vector::{DataType, Value};
use jiter::{Jiter, JiterError, JiterErrorType, JsonErrorType, Peek};
use smallvec::{SmallVec, smallvec};

use super::write::write_string;
use crate::Kernel;
use crate::functions::Call;
use crate::functions::printing::{append, write_float};

const MAX_DEPTH: usize = 100;

#[derive(PartialEq)]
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

/// Paths that share their first steps. None is the start of another.
#[derive(Default)]
struct Paths {
    /// The number of the one that ends here.
    end: Option<usize>,
    branches: Vec<(Step, Paths)>,
}

impl Paths {
    fn step(&mut self, step: Step) -> &mut Self {
        let known = self.branches.iter().position(|branch| branch.0 == step);
        let at = known.unwrap_or_else(|| {
            self.branches.push((step, Self::default()));
            self.branches.len() - 1
        });
        &mut self.branches[at].1
    }

    fn named(&self, key: &str) -> Option<usize> {
        self.branches.iter().position(|(step, _)| matches!(step, Step::Name(name) if name == key))
    }
}

/// After the document come the steps: strings and ints. A boolean ends each of several paths, whose
/// results are an array. Spark's functions differ on which of a repeated name counts, so a document
/// that repeats one of a path's is declined.
pub fn kernel(call: &Call) -> Option<Kernel> {
    let (mut paths, mut count) = (Paths::default(), 0);
    let mut place = &mut paths;
    for argument in 1..call.arguments.len() {
        place = match call.input(argument) {
            DataType::Int => {
                place.step(Step::Position(call.literal(argument)?.values::<i32>()[0] as usize))
            }
            DataType::Boolean => {
                (place.end, count) = (Some(count), count + 1);
                &mut paths
            }
            _ => place.step(Step::Name(call.text(argument)?.into())),
        };
    }
    place.end = (count == 0).then_some(0);
    Some(Kernel::to_optional_bytes(call.result, 1, move |row, out| {
        let (mut json, start) = (Jiter::new(row.text(0)?.as_bytes()), out.len());
        let mut found: SmallVec<[_; 8]> = smallvec![None; count.max(1)];
        match json
            .peek()
            .map_err(Unread::from)
            .and_then(|peek| follow(&mut json, peek, &paths, out, &mut found))
        {
            Ok(()) if count == 0 => Some(found[0].is_some()),
            Ok(()) => {
                let texts: SmallVec<[u8; 128]> = SmallVec::from_slice(&out[start..]);
                out.truncate(start);
                let text = |at: &Range<usize>| &texts[at.start - start..at.end - start];
                write_array(
                    out,
                    DataType::String,
                    found.iter().map(|at| Value::from(at.as_ref().map(text))),
                );
                Some(true)
            }
            Err(Unread::CutShort) => Some(false),
            Err(Unread::Declined) => None,
        }
    }))
}

/// Reads one whole value, writes what each path leads to within it, and notes where.
fn follow(
    json: &mut Jiter,
    peek: Peek,
    paths: &Paths,
    out: &mut Vec<u8>,
    found: &mut [Option<Range<usize>>],
) -> Result<(), Unread> {
    match (paths.end, peek) {
        (Some(number), _) => {
            let start = out.len();
            match peek {
                Peek::String => out.extend_from_slice(json.known_str()?.as_bytes()),
                _ => copy(json, peek, out, 0)?,
            }
            found[number] = Some(start..out.len());
        }
        (_, Peek::Object) => {
            let (mut next, mut seen) = (json.known_object()?.map(|key| paths.named(key)), 0u64);
            while let Some(branch) = next {
                let bit = branch.map_or(0, |branch| 1 << (branch % 64));
                match (branch, json.peek()?) {
                    _ if seen & bit != 0 => return Err(Unread::Declined),
                    (Some(at), peek) if peek != Peek::Null => {
                        follow(json, peek, &paths.branches[at].1, out, found)?
                    }
                    (_, peek) => json.known_skip(peek)?,
                }
                (next, seen) = (json.next_key()?.map(|key| paths.named(key)), seen | bit);
            }
        }
        (_, Peek::Array) => {
            let (mut next, mut position) = (json.known_array()?, 0);
            while let Some(peek) = next {
                match paths.branches.iter().find(|branch| branch.0 == Step::Position(position)) {
                    Some((_, rest)) => follow(json, peek, rest, out, found)?,
                    None => json.known_skip(peek)?,
                }
                (next, position) = (json.array_step()?, position + 1);
            }
        }
        _ => json.known_skip(peek)?,
    }
    Ok(())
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
