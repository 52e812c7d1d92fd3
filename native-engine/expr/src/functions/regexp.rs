//! Regular expressions. The plan holds each in a form that means here what the original does in Java.
//! `regex` finds matches, in linear time. PCRE2 finds groups, which its JIT does several times as fast.

use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;

use ferro_vector::nested::write_array;
use ferro_vector::{DataType, Value};
use pcre2::bytes::{self as pcre, CaptureLocations};
use regex::Regex;
use smallvec::SmallVec;

use super::Call;
use super::printing::append;
use crate::Kernel;
use crate::row::Row;

pub fn bind(call: &Call) -> Option<Kernel> {
    call.name.strip_prefix("regexp_")?;
    Some(kernel(call).unwrap_or_else(|| Kernel::declining(call.result).raising_if(true)).taking(1))
}

/// `None` if the pattern is too large, or Spark would raise for a group that it lacks.
fn kernel(call: &Call) -> Option<Kernel> {
    let (result, pattern) = (call.result, Pattern::new(call.text(1)?)?);
    let number = |argument| call.literal(argument).map(|number| number.values::<i32>()[0]);
    let group = |argument| {
        usize::try_from(number(argument)?)
            .ok()
            .filter(|&group| group < pattern.regex.captures_len())
    };
    Some(match call.name {
        "regexp_like" => Kernel::to_number(result, move |row| {
            Some(pattern.regex.is_match(pattern.subject(row)?) as i8)
        }),
        "regexp_instr" => Kernel::to_number(result, move |row| {
            let text = pattern.subject(row)?;
            Some(
                pattern
                    .regex
                    .find(text)
                    .map_or(0, |found| text[..found.start()].encode_utf16().count() as i32 + 1),
            )
        }),
        "regexp_extract" => {
            let group = group(2)?;
            Kernel::to_bytes(result, move |row, out| {
                let mut matches = pattern.matches(pattern.subject(row)?, group > 0);
                matches.advance()?;
                append(out, matches.group(group))
            })
        }
        // The numbers of several groups follow the pattern.
        "regexp_extract_several" => {
            let groups: Vec<_> = (2..call.arguments.len()).map(group).collect::<Option<_>>()?;
            Kernel::to_bytes(result, move |row, out| {
                let mut matches = pattern.matches(pattern.subject(row)?, true);
                matches.advance()?;
                write_strings(out, groups.iter().map(|&group| matches.group(group)))
            })
        }
        "regexp_extract_all" => {
            let group = group(2)?;
            Kernel::to_bytes(result, move |row, out| {
                let (mut matches, mut found) =
                    (pattern.matches(pattern.subject(row)?, group > 0), Vec::new());
                while matches.advance()?.is_some() {
                    found.push(matches.group(group));
                }
                write_strings(out, found.into_iter())
            })
        }
        "regexp_replace" => {
            let pieces = replacement(call.text(2)?, pattern.regex.captures_len())?;
            // PCRE2 also starts sooner, which counts where there is a match at every character.
            let groups = pattern.regex.is_match("")
                || pieces.iter().any(|piece| piece.1.is_some_and(|group| group > 0));
            Kernel::to_bytes(result, move |row, out| {
                let text = pattern.subject(row)?;
                let (mut matches, mut copied) = (pattern.matches(text, groups), 0);
                while let Some(found) = matches.advance()? {
                    append(out, &text[std::mem::replace(&mut copied, found.end)..found.start]);
                    for (literal, group) in &pieces {
                        append(out, literal)
                            .and(append(out, group.map_or("", |group| matches.group(group))));
                    }
                }
                append(out, &text[copied..])
            })
        }
        // The pattern matches no empty string.
        _ => {
            let limit =
                usize::try_from(number(2)?).ok().filter(|&limit| limit > 0).unwrap_or(usize::MAX);
            Kernel::to_bytes(result, move |row, out| {
                let parts: SmallVec<[_; 16]> =
                    pattern.regex.splitn(pattern.subject(row)?, limit).collect();
                write_strings(out, parts.iter().copied())
            })
        }
    })
}

fn write_strings<'a>(
    out: &mut Vec<u8>,
    strings: impl ExactSizeIterator<Item = &'a str>,
) -> Option<()> {
    write_array(out, DataType::String, strings.map(|text| Value::Bytes(text.as_bytes())));
    Some(())
}

/// Java's replacement text, as literals that each come before a group.
fn replacement(text: &str, groups: usize) -> Option<Vec<(String, Option<usize>)>> {
    let (mut pieces, mut literal, mut chars) = (Vec::new(), String::new(), text.chars().peekable());
    while let Some(c) = chars.next() {
        match c {
            '\\' => literal.push(chars.next()?),
            '$' => {
                let mut group =
                    chars.next()?.to_digit(10).filter(|&group| (group as usize) < groups)? as usize;
                while let Some(longer) = chars
                    .peek()
                    .and_then(|c| c.to_digit(10))
                    .map(|digit| 10 * group + digit as usize)
                    && longer < groups
                {
                    group = longer;
                    chars.next();
                }
                pieces.push((std::mem::take(&mut literal), Some(group)));
            }
            _ => literal.push(c),
        }
    }
    pieces.push((literal, None));
    Some(pieces)
}

struct Pattern {
    regex: Regex,
    capturing: Arc<pcre::Regex>,
    /// Java's letter case and word boundaries are its own outside ASCII.
    ascii_only: bool,
    /// Java's `$` also matches before a last line break.
    has_end: bool,
}

impl Pattern {
    fn new(text: &str) -> Option<Self> {
        let ascii_only = text.contains("(?i") || text.contains("(?-u");
        // A row that backtracks past the limit is declined. `ucp` spares a check of the text per call.
        let limited = format!("(*LIMIT_MATCH=50000){}", text.replace("(?-u:", "(?:"));
        let capturing =
            pcre::RegexBuilder::new().ucp(true).jit_if_available(true).build(&limited).ok()?.into();
        Some(Self {
            regex: Regex::new(text).ok()?,
            capturing,
            ascii_only,
            has_end: text.contains('$'),
        })
    }

    fn subject<'a>(&self, row: Row<'a>) -> Option<&'a str> {
        let text = row.text(0)?;
        let broken = || text.ends_with(['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}']);
        ((!self.ascii_only || text.is_ascii()) && !(self.has_end && broken())).then_some(text)
    }

    fn matches<'a>(&'a self, text: &'a str, groups: bool) -> Matches<'a> {
        let groups = groups.then(|| {
            let last = GROUPS.take().filter(|last| Arc::ptr_eq(&last.0, &self.capturing));
            last.unwrap_or_else(|| (self.capturing.clone(), self.capturing.capture_locations()))
        });
        Matches { regex: &self.regex, text, groups, last: None, next: 0 }
    }
}

/// A pattern with room for its groups.
type Groups = (Arc<pcre::Regex>, CaptureLocations);

thread_local! {
    /// The last that was used. Making one costs as much as a search.
    static GROUPS: Cell<Option<Groups>> = const { Cell::new(None) };
}

/// Finds matches as Java does, which also finds an empty one right after another.
struct Matches<'a> {
    regex: &'a Regex,
    text: &'a str,
    groups: Option<Groups>,
    last: Option<Range<usize>>,
    next: usize,
}

impl Drop for Matches<'_> {
    fn drop(&mut self) {
        if self.groups.is_some() {
            GROUPS.set(self.groups.take());
        }
    }
}

impl<'a> Matches<'a> {
    /// Declines where Java would step into the middle of a surrogate pair.
    fn advance(&mut self) -> Option<Option<Range<usize>>> {
        self.last = match &mut self.groups {
            _ if self.next > self.text.len() => None,
            Some((regex, groups)) => {
                let found = regex.captures_read_at(groups, self.text.as_bytes(), self.next).ok()?;
                found.map(|found| found.start()..found.end())
            }
            None => self.regex.find_at(self.text, self.next).map(|found| found.range()),
        };
        let Some(found) = self.last.clone() else { return Some(None) };
        let step = if found.is_empty() {
            self.text[found.end..].chars().next().map_or(1, char::len_utf8)
        } else {
            0
        };
        self.next = found.end + step;
        (step < 4).then_some(Some(found))
    }

    /// Empty without a match, or if the group takes no part in it.
    fn group(&self, number: usize) -> &'a str {
        match (&self.last, &self.groups) {
            (None, _) => "",
            (_, Some((_, groups))) => {
                groups.get(number).map_or("", |(start, end)| &self.text[start..end])
            }
            (Some(whole), None) => &self.text[whole.clone()],
        }
    }
}
