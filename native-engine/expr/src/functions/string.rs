//! Strings are bytes. A function that counts characters declines invalid UTF-8, which Spark's
//! versions treat differently.

use ferro_vector::{Array, ArrayRef, DataType};
use memchr::memmem::Finder;

use super::Call;
use crate::Kernel;
use crate::kernel::any_null;

pub fn bind(call: &Call) -> Option<Kernel> {
    let result = call.result;
    Some(match call.name {
        "length" => Kernel::of_bytes(result, |bytes| Some(characters(bytes)? as i32)),
        "substring" => Kernel::to_bytes(result, |arguments, row, out| {
            let number = |argument: usize| arguments[argument].values::<i32>()[row];
            append(out, substring(arguments[0].bytes(row), number(1), number(2))?)
        }),
        "concat" => Kernel::to_bytes(result, |arguments, row, out| {
            arguments.iter().try_for_each(|argument| append(out, argument.bytes(row)))
        }),
        "upper" => ascii(u8::to_ascii_uppercase),
        "lower" => ascii(u8::to_ascii_lowercase),
        "trim" => part(|bytes| trim_end(trim_start(bytes))),
        "ltrim" => part(trim_start),
        "rtrim" => part(trim_end),
        "read_side_padding" => Kernel::to_bytes(result, |arguments, row, out| {
            let (bytes, width) = (arguments[0].bytes(row), arguments[1].values::<i32>()[row]);
            out.extend_from_slice(bytes);
            out.resize(out.len() + (width as usize).saturating_sub(characters(bytes)?), b' ');
            Some(())
        }),
        "starts_with" => test(<[u8]>::starts_with),
        "ends_with" => test(<[u8]>::ends_with),
        "contains" => match call.literal(1) {
            Some(needle) => like(&[b"", needle.bytes(0), b""]),
            None => test(|text, needle| memchr::memmem::find(text, needle).is_some()),
        },
        "like" => {
            let pieces = (1..call.arguments.len()).map(|piece| Some(call.literal(piece)?.bytes(0)));
            like(&pieces.collect::<Option<Vec<_>>>()?)
        }
        _ => return None,
    })
}

fn append(out: &mut Vec<u8>, bytes: &[u8]) -> Option<()> {
    out.extend_from_slice(bytes);
    Some(())
}

fn characters(bytes: &[u8]) -> Option<usize> {
    Some(if bytes.is_ascii() { bytes.len() } else { str::from_utf8(bytes).ok()?.chars().count() })
}

/// Positions count from 1, and from the end if negative.
fn substring(bytes: &[u8], position: i32, length: i32) -> Option<&[u8]> {
    let count = characters(bytes)? as i64;
    let start = if position < 0 { count + position as i64 } else { (position as i64 - 1).max(0) };
    let first = start.clamp(0, count);
    let (start, end) = (first as usize, (start + length as i64).clamp(first, count) as usize);
    if count as usize == bytes.len() {
        return Some(&bytes[start..end]);
    }
    let offsets = (0..=bytes.len()).filter(|&at| bytes.get(at).is_none_or(|&b| b as i8 >= -0x40));
    Some(&bytes[offsets.clone().nth(start)?..offsets.clone().nth(end)?])
}

fn trim_start(bytes: &[u8]) -> &[u8] {
    &bytes[bytes.iter().take_while(|&&byte| byte == b' ').count()..]
}

fn trim_end(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.iter().rposition(|&byte| byte != b' ').map_or(0, |last| last + 1)]
}

fn part(cut: impl Fn(&[u8]) -> &[u8] + Send + Sync + 'static) -> Kernel {
    Kernel::to_bytes(DataType::String, move |a, row, out| append(out, cut(a[0].bytes(row))))
}

/// Other letters follow the JDK's or ICU's rules, so they are left to the host.
fn ascii(map: impl Fn(&u8) -> u8 + Send + Sync + 'static) -> Kernel {
    Kernel::to_bytes(DataType::String, move |a, row, out| {
        let bytes = a[0].bytes(row);
        bytes.is_ascii().then(|| out.extend(bytes.iter().map(&map)))
    })
}

fn test(test: impl Fn(&[u8], &[u8]) -> bool + Send + Sync + 'static) -> Kernel {
    Kernel::new(move |sides: &[ArrayRef]| {
        let pairs = sides[0].iter_bytes().zip(sides[1].iter_bytes());
        Ok(Array::booleans(pairs.map(|(a, b)| test(a, b))).with_nulls(any_null(sides)))
    })
}

/// Matches a pattern given as the two or more pieces that its `%` signs lie between.
fn like(pieces: &[&[u8]]) -> Kernel {
    let [prefix, middle @ .., suffix] = pieces else { unreachable!("a pattern has two ends") };
    let (prefix, suffix) = (prefix.to_vec(), suffix.to_vec());
    let middle: Vec<_> = middle.iter().map(|piece| Finder::new(piece).into_owned()).collect();
    let matches = move |mut text: &[u8]| {
        if !prefix.is_empty() || !suffix.is_empty() {
            text = text.strip_prefix(&prefix[..])?.strip_suffix(&suffix[..])?;
        }
        for piece in &middle {
            text = &text[piece.find(text)? + piece.needle().len()..];
        }
        Some(())
    };
    Kernel::of_bytes(DataType::Boolean, move |text| Some(matches(text).is_some() as i8))
}
