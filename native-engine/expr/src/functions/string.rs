//! Strings are bytes. A function that counts characters declines invalid UTF-8, which Spark's
//! versions treat differently.

use std::iter::repeat_n;

use ferro_vector::nested::write_array;
use ferro_vector::{Array, ArrayRef, DataType, Value};
use memchr::memmem::{self, Finder};
use smallvec::{SmallVec, smallvec};

use super::Call;
use super::printing::append;
use crate::Kernel;
use crate::kernel::any_null;
use crate::row::{MAX_BYTES, Row, Shared};

pub fn bind(call: &Call) -> Option<Kernel> {
    measure(call).or_else(|| cut(call)).or_else(|| compose(call))
}

fn measure(call: &Call) -> Option<Kernel> {
    let result = call.result;
    Some(match call.name {
        "length" => Kernel::of_bytes(result, |bytes| Some(characters(bytes)? as i32)),
        "octet_length" => Kernel::unary(result, |view: u128| view as u32),
        "ascii" => {
            Kernel::to_number(result, |row| Some(row.text(0)?.chars().next().map_or(0, u32::from)))
        }
        "starts_with" => test(<[u8]>::starts_with),
        "ends_with" => test(<[u8]>::ends_with),
        "contains" => match call.literal(1) {
            Some(needle) => like(&[b"", needle.bytes(0), b""]),
            None => test(|text, needle| memmem::find(text, needle).is_some()),
        },
        "like" => {
            let pieces = (1..call.arguments.len()).map(|piece| Some(call.literal(piece)?.bytes(0)));
            like(&pieces.collect::<Option<Vec<_>>>()?)
        }
        // The text, what to find in it, and the position to start from.
        "locate" => Kernel::to_number(result, |row| {
            let (text, needle, from) = (row.text(0)?.as_bytes(), row.text(1)?, row.int(2));
            if from < 1 || needle.is_empty() {
                return Some(i32::from(from >= 1));
            }
            let rest = substring(text, from, i32::MAX)?;
            find(rest, needle.as_bytes())
                .map_or(Some(0), |at| Some(from + characters(&rest[..at])? as i32))
        }),
        "find_in_set" => Kernel::to_number(result, |row| {
            let found =
                row.bytes(1).split(|&byte| byte == b',').position(|item| item == row.bytes(0));
            Some(found.map_or(0, |at| at as i32 + 1))
        }),
        "levenshtein" => Kernel::to_number(result, |row| {
            Some(strsim::levenshtein(row.text(0)?, row.text(1)?) as i32)
        }),
        "luhn_check" => Kernel::of_bytes(result, |bytes| {
            let sum = bytes.iter().rev().enumerate().try_fold(0, |sum, (place, &digit)| {
                let value = char::from(digit).to_digit(10)? << (place % 2);
                Some((sum + value % 10 + value / 10) % 10)
            });
            bytes.is_ascii().then_some((sum == Some(0) && !bytes.is_empty()) as i8)
        }),
        _ => return None,
    })
}

/// Functions that give parts of their first argument.
fn cut(call: &Call) -> Option<Kernel> {
    let result = call.result;
    let trims_with = |start: bool, end: bool| {
        Kernel::to_bytes(result, move |row, out| {
            let (mut text, set) = (row.text(0)?, row.text(1)?);
            text = if start { text.trim_start_matches(|c| set.contains(c)) } else { text };
            append(out, if end { text.trim_end_matches(|c| set.contains(c)) } else { text })
        })
    };
    Some(match (call.name, call.arguments.len()) {
        ("substring", _) if result == DataType::Binary => Kernel::to_bytes(result, |row, out| {
            append(out, &row.bytes(0)[span(row.bytes(0).len(), row.int(1), row.int(2))])
        }),
        ("substring", _) => Kernel::to_bytes(result, |row, out| {
            append(out, substring(row.bytes(0), row.int(1), row.int(2))?)
        }),
        ("trim", 1) => part(|bytes| trim_end(trim_start(bytes))),
        ("ltrim", 1) => part(trim_start),
        ("rtrim", 1) => part(trim_end),
        ("trim", _) => trims_with(true, true),
        ("ltrim", _) => trims_with(true, false),
        ("rtrim", _) => trims_with(false, true),
        ("substring_index", _) => Kernel::to_bytes(result, |row, out| {
            let (text, delimiter, count) = (row.bytes(0), row.bytes(1), row.int(2));
            // Spark counts occurrences that overlap.
            let mut found = (0..text.len()).filter(|&at| text[at..].starts_with(delimiter));
            append(
                out,
                match count {
                    _ if count == 0 || delimiter.is_empty() => &[],
                    1.. => found.nth(count as usize - 1).map_or(text, |at| &text[..at]),
                    _ => found
                        .nth_back(count.checked_neg()? as usize - 1)
                        .map_or(text, |at| &text[at + delimiter.len()..]),
                },
            )
        }),
        ("split_literally", _) => Kernel::to_bytes(result, |row, out| {
            let (text, delimiter) = (row.text(0)?, row.text(1)?);
            let parts: SmallVec<[_; 16]> = match delimiter.as_bytes() {
                [] => smallvec![text.as_bytes()],
                [one] => text.as_bytes().split(|byte| byte == one).collect(),
                _ => text.split(delimiter).map(str::as_bytes).collect(),
            };
            write_array(out, DataType::String, parts.iter().map(|part| Value::Bytes(part)));
            Some(())
        }),
        _ => return None,
    })
}

fn compose(call: &Call) -> Option<Kernel> {
    let result = call.result;
    Some(match call.name {
        "concat" => Kernel::to_bytes(result, |row, out| {
            row.values().try_for_each(|part| append(out, part.bytes()?))
        }),
        "concat_ws" => Kernel::to_optional_bytes(result, 1, |row, out| {
            let mut separator = &[][..];
            let mut add = |part: Value| {
                if let Some(bytes) = part.bytes() {
                    out.extend_from_slice(std::mem::replace(&mut separator, row.bytes(0)));
                    out.extend_from_slice(bytes);
                }
            };
            for (argument, part) in row.values().enumerate().skip(1) {
                if row.data_type(argument).is_nested() && !part.is_null() {
                    row.list(argument).iter().for_each(&mut add)
                } else {
                    add(part)
                }
            }
            Some(true)
        }),
        "elt" => Kernel::to_value(result, 1, |row| {
            row.values().nth(row.int(0).try_into().ok().filter(|&n| n > 0)?)
        })
        .raising_if(call.is_ansi()),
        "upper" => recase(<[u8]>::make_ascii_uppercase, str::to_uppercase),
        "lower" => recase(<[u8]>::make_ascii_lowercase, str::to_lowercase),
        "initcap" => Kernel::to_bytes(result, |row, out| {
            let mut previous = ' ';
            for c in row.text(0)?.chars() {
                let cased = match std::mem::replace(&mut previous, c) {
                    ' ' if c.is_ascii() => c.to_ascii_uppercase(),
                    _ if c.is_ascii() => c.to_ascii_lowercase(),
                    ' ' => plain(c).filter(|&c| c != 'ß')?.to_uppercase().next()?,
                    _ => plain(c)?.to_lowercase().next()?,
                };
                push(out, cased);
            }
            Some(())
        }),
        "reverse" => Kernel::to_bytes(result, |row, out| match row.text(0)? {
            text if text.is_ascii() => append(out, text.bytes().rev().collect::<Vec<_>>()),
            text => append(out, text.chars().rev().collect::<String>()),
        }),
        "repeat" => Kernel::to_bytes(result, |row, out| {
            let (text, times) = (row.bytes(0), row.int(1).max(0) as usize);
            (text.len() * times < MAX_BYTES / 64).then(|| out.extend(text.repeat(times)))
        })
        .raising_if(true),
        "lpad" => Kernel::to_bytes(result, |row, out| pad(row, out, true)),
        "rpad" => Kernel::to_bytes(result, |row, out| pad(row, out, false)),
        "read_side_padding" => Kernel::to_bytes(result, |row, out| {
            out.extend_from_slice(row.bytes(0));
            out.extend(repeat_n(
                b' ',
                (row.int(1) as usize).saturating_sub(characters(row.bytes(0))?),
            ));
            Some(())
        }),
        // Spark trims a longer value, or raises.
        "within_length" => Kernel::to_bytes(result, |row, out| {
            append(
                out,
                Some(row.bytes(0)).filter(|text| {
                    characters(text).is_some_and(|len| len <= row.int(1) as usize)
                })?,
            )
        })
        .raising_if(true),
        "valid_utf8" => Kernel::to_bytes(result, |row, out| append(out, row.text(0)?))
            .taking(1)
            .raising_if(true),
        "replace" => Kernel::to_bytes(result, |row, out| {
            let (mut rest, search) = (row.bytes(0), row.bytes(1));
            while let Some(at) = find(rest, search).filter(|_| !search.is_empty()) {
                out.extend_from_slice(&rest[..at]);
                out.extend_from_slice(row.bytes(2));
                rest = &rest[at + search.len()..];
            }
            append(out, rest)
        }),
        "overlay" => Kernel::to_bytes(result, |row, out| {
            let (text, position) = (row.bytes(0), row.int(2));
            let len = if row.int(3) < 0 { characters(row.bytes(1))? as i32 } else { row.int(3) };
            append(out, substring(text, 1, position.checked_sub(1)?)?);
            append(out, row.bytes(1));
            append(out, substring(text, position.checked_add(len)?, i32::MAX)?)
        }),
        "translate" => {
            let (from, to): (Vec<char>, Vec<char>) =
                (call.text(1)?.chars().collect(), call.text(2)?.chars().collect());
            Kernel::to_bytes(result, move |row, out| {
                let replaced = row.text(0)?.chars().filter_map(|c| {
                    from.iter().position(|&f| f == c).map_or(Some(c), |at| to.get(at).copied())
                });
                replaced.for_each(|c| push(out, c));
                Some(())
            })
            .taking(1)
        }
        // What stands for a capital, a small letter, a digit and anything else. Null keeps it.
        "mask" => Kernel::to_optional_bytes(result, 1, |row, out| {
            let masks = [1, 2, 3, 4].map(|argument| row.value(argument).bytes());
            for c in row.text(0)?.chars() {
                let classes = [c.is_uppercase(), c.is_lowercase(), plain(c)?.is_ascii_digit()];
                match masks[classes.iter().position(|&is| is).unwrap_or(3)] {
                    Some(mask) => out.extend_from_slice(mask),
                    None => push(out, c),
                }
            }
            Some(true)
        }),
        "chr" => Kernel::to_bytes(result, |row, out| {
            (row.long(0) >= 0).then(|| push(out, char::from(row.long(0) as u8)));
            Some(())
        }),
        "soundex" => Kernel::to_bytes(result, |row, out| soundex(row.bytes(0), out)),
        _ => return None,
    })
}

fn push(out: &mut Vec<u8>, c: char) {
    if c.is_ascii() {
        out.push(c as u8)
    } else {
        out.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes())
    }
}

/// For a needle that changes with the row, and so is not worth a searcher.
pub fn find(text: &[u8], needle: &[u8]) -> Option<usize> {
    needle.first().map_or(Some(0), |&first| {
        memchr::memchr_iter(first, text).find(|&at| text[at..].starts_with(needle))
    })
}

fn characters(bytes: &[u8]) -> Option<usize> {
    Some(if bytes.is_ascii() {
        bytes.len()
    } else {
        simdutf8::basic::from_utf8(bytes).ok()?.chars().count()
    })
}

/// Positions count from 1, and from the end if negative.
fn span(count: usize, position: i32, length: i32) -> std::ops::Range<usize> {
    let count = count as i64;
    let start = if position < 0 { count + position as i64 } else { (position as i64 - 1).max(0) };
    let first = start.clamp(0, count);
    first as usize..(start + length as i64).clamp(first, count) as usize
}

fn substring(bytes: &[u8], position: i32, length: i32) -> Option<&[u8]> {
    let count = characters(bytes)?;
    let span = span(count, position, length);
    if count == bytes.len() {
        return Some(&bytes[span]);
    }
    let offsets = (0..=bytes.len()).filter(|&at| bytes.get(at).is_none_or(|&b| b as i8 >= -0x40));
    Some(&bytes[offsets.clone().nth(span.start)?..offsets.clone().nth(span.end)?])
}

fn pad(row: Row, out: &mut Vec<u8>, left: bool) -> Option<()> {
    let (width, filler) = (Some(row.int(1).max(0)).filter(|&width| width < 1 << 20)?, row.text(2)?);
    let text = substring(row.bytes(0), 1, width)?;
    let filling = filler.chars().cycle().take(width as usize - characters(text)?);
    out.extend_from_slice(if left { &[] } else { text });
    filling.for_each(|c| push(out, c));
    append(out, if left { text } else { &[] })
}

pub fn trim_start(bytes: &[u8]) -> &[u8] {
    &bytes[bytes.iter().take_while(|&&byte| byte == b' ').count()..]
}

pub fn trim_end(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.iter().rposition(|&byte| byte != b' ').map_or(0, |last| last + 1)]
}

fn part(cut: impl Fn(&[u8]) -> &[u8] + Shared) -> Kernel {
    Kernel::to_bytes(DataType::String, move |row, out| append(out, cut(row.bytes(0))))
}

/// Takes only the characters whose case no version of Unicode, the JDK or ICU disputes.
fn recase(ascii: fn(&mut [u8]), other: fn(&str) -> String) -> Kernel {
    let is_settled = |c: char| {
        matches!(u32::from(c), 0..=0x12f | 0x131..0x180 | 0x400..0x460 | 0x1ea0..0x1efa | 0x2000..0x2100
            | 0x2e80..0xa640 | 0xac00..0xd7a4 | 0x1f000..0x20000)
    };
    Kernel::to_bytes(DataType::String, move |row, out| {
        if !row.bytes(0).is_ascii() {
            return append(out, other(row.text(0).filter(|text| text.chars().all(is_settled))?));
        }
        let start = out.len();
        out.extend_from_slice(row.bytes(0));
        ascii(&mut out[start..]);
        Some(())
    })
}

/// A character whose class is the same in every Java, as is its one partner in the other case.
fn plain(c: char) -> Option<char> {
    let latin = matches!(u32::from(c), 0..0x80 | 0xc0..0x130 | 0x132..=0x148 | 0x14a..=0x17e);
    (latin || matches!(u32::from(c), 0x400..0x460 | 0x3040..0xa000 | 0xac00..0xd7a4)).then_some(c)
}

fn soundex(text: &[u8], out: &mut Vec<u8>) -> Option<()> {
    /// For each letter its digit; 0 for one that parts equal digits, and 7 for one that does not.
    const DIGITS: &[u8; 26] = b"01230127022455012623017202";
    let digit =
        |byte: &u8| DIGITS.get(usize::from(byte.to_ascii_uppercase().wrapping_sub(b'A'))).copied();
    let Some(mut last) = text.first().and_then(digit) else { return append(out, text) };
    let coded =
        text[1..].iter().map(|byte| digit(byte).unwrap_or(b'0')).filter(|&digit| digit != b'7');
    let changes =
        coded.filter(|&digit| std::mem::replace(&mut last, digit) != digit && digit != b'0');
    out.push(text[0].to_ascii_uppercase());
    out.extend(changes.chain([b'0'; 3]).take(3));
    Some(())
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
