//! Timestamps in a pattern such as `yyyy-MM-dd HH:mm`. The plan holds only the letters known here.

use chrono::{Datelike, Month, Timelike};

use ferro_vector::{DataType, Value};

use super::Call;
use super::datetime::make_date;
use super::printing::{append, write_padded};
use super::spelling::{self, digits, fraction, micros_of_day, offset};
use super::zone::{DAY, SECOND, Zone};
use crate::Kernel;

const WEEKDAYS: [&str; 7] =
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

pub fn bind(call: &Call) -> Option<Kernel> {
    let kernel = match call.name {
        "format_time" => {
            let (pattern, zone) = (Pattern::new(call.text(1)?), call.zone(2)?);
            Kernel::to_bytes(call.result, move |row, out| pattern.write(out, row.long(0), &zone))
        }
        "parse_time" => {
            let (pattern, zone) = (Pattern::new(call.text(1)?), call.zone(2)?);
            let raises = call.is_ansi();
            Kernel::to_value(call.result, 1, move |row| match pattern.parse(row.bytes(0), &zone) {
                Some(instant) => Some(instant.into()),
                None => (!raises && pattern.rules_out(row.bytes(0))).then_some(Value::Null),
            })
        }
        _ => return None,
    };
    Some(kernel.taking(1).raising_if(true))
}

/// How CSV or JSON spells its dates and timestamps.
pub struct Formats {
    zone: Zone,
    date: Option<Pattern>,
    timestamp: Option<Pattern>,
}

impl Formats {
    /// From the arguments after the text: the zone, and two patterns that are null for the default.
    pub fn of(call: &Call) -> Option<Self> {
        Some(Self {
            zone: call.zone(1)?,
            date: call.text(2).map(Pattern::new),
            timestamp: call.text(3).map(Pattern::new),
        })
    }

    #[inline]
    pub fn parse<'a>(&self, data_type: DataType, text: &'a [u8]) -> Option<Value<'a>> {
        match (data_type, &self.date, &self.timestamp) {
            (DataType::Date, Some(pattern), _) => Some(
                pattern.parse_local(text).filter(|time| time.1.is_none())?.0.div_euclid(DAY).into(),
            ),
            (DataType::Timestamp, _, Some(pattern)) => {
                pattern.parse(text, &self.zone).map(Value::from)
            }
            _ => spelling::parse(data_type, text, &self.zone),
        }
    }
}

enum Token {
    Literal(u8),
    /// A letter, and how often it is repeated.
    Field(u8, usize),
}

pub struct Pattern(Vec<Token>);

impl Pattern {
    pub fn new(pattern: &str) -> Self {
        let mut tokens = Vec::new();
        for (number, part) in pattern.split('\'').enumerate() {
            for run in part.as_bytes().chunk_by(|a, b| a == b) {
                match number % 2 == 0 && run[0].is_ascii_alphabetic() {
                    true => tokens.push(Token::Field(run[0], run.len())),
                    false => tokens.extend(run.iter().copied().map(Token::Literal)),
                }
            }
        }
        Self(tokens)
    }

    pub fn write(&self, out: &mut Vec<u8>, instant: i64, zone: &Zone) -> Option<()> {
        let time = zone.calendar(instant).filter(|time| (1..=9999).contains(&time.year()))?;
        let name = |name: &'static str, width| if width == 4 { name } else { &name[..3] };
        self.0.iter().try_for_each(|token| match *token {
            Token::Literal(byte) => append(out, [byte]),
            Token::Field(b'M', width @ 3..) => append(out, name(month(time.month())?, width)),
            Token::Field(b'E', width) => {
                append(out, name(WEEKDAYS[time.weekday() as usize], width))
            }
            Token::Field(b'a', _) => append(out, if time.hour() < 12 { "AM" } else { "PM" }),
            Token::Field(b'X', _) => match zone.offset(instant)? / SECOND {
                0 => append(out, "Z"),
                seconds => {
                    let minutes =
                        (seconds % 60 == 0).then_some(seconds.unsigned_abs() as u32 / 60)?;
                    append(out, if seconds < 0 { "-" } else { "+" }).and(write_padded(
                        out,
                        minutes / 60,
                        2,
                    ));
                    append(out, ":").and(write_padded(out, minutes % 60, 2))
                }
            },
            Token::Field(letter, width) => {
                let number = match letter {
                    b'y' => time.year() as u32 % if width == 2 { 100 } else { 10_000 },
                    b'Q' => time.quarter(),
                    b'M' => time.month(),
                    b'd' => time.day(),
                    b'D' => time.ordinal(),
                    b'H' => time.hour(),
                    b'h' => time.hour12().1,
                    b'm' => time.minute(),
                    b's' => time.second(),
                    _ => time.nanosecond() / 10u32.pow(9 - width as u32),
                };
                write_padded(out, number, width)
            }
        })
    }

    fn parse(&self, text: &[u8], zone: &Zone) -> Option<i64> {
        let (local, offset) = self.parse_local(text)?;
        offset.map_or_else(|| zone.instant(local), |offset| Some(local - offset))
    }

    /// Whether the text has another shape altogether. Spark's legacy parser must fail on it too, or
    /// Spark may raise. That one skips blanks before a number, and reads signs, `E` and `NaN` in it.
    fn rules_out(&self, mut text: &[u8]) -> bool {
        for (at, token) in self.0.iter().enumerate() {
            let Some(&next) = text.first() else { return true };
            let digits = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
            let len = match (token, self.0.get(at + 1)) {
                (
                    Token::Literal(b'0'..=b'9') | Token::Field(b'X', _) | Token::Field(b'M', 3),
                    _,
                ) => return false,
                (Token::Literal(byte), _) if next.eq_ignore_ascii_case(byte) => 1,
                (Token::Literal(_), _) => return next.is_ascii() && next != b'E',
                _ if digits == 0 => return next.is_ascii_alphabetic() && next != b'N',
                // A month or a day that begins with a sign is out of range.
                (Token::Field(_, width), Some(Token::Field(b'M' | b'd', 2))) => {
                    return digits <= *width
                        && text.get(digits).is_none_or(u8::is_ascii_punctuation);
                }
                (_, Some(Token::Field(..))) => return false,
                _ => digits,
            };
            text = &text[len..];
        }
        false
    }

    /// The wall clock's time and any offset. Declines text that does not fit the pattern exactly.
    fn parse_local(&self, mut text: &[u8]) -> Option<(i64, Option<i64>)> {
        let ([mut year, mut month_number, mut day], mut clock) = ([1970, 1, 1], [0; 3]);
        let (mut micros, mut given) = (0, None);
        for token in &self.0 {
            let (letter, width) = match *token {
                Token::Literal(byte) => {
                    text = text.strip_prefix(&[byte])?;
                    continue;
                }
                Token::Field(letter, width) => (letter, width),
            };
            let len = match (letter, width) {
                (b'X', _) => {
                    if text.starts_with(b"Z") {
                        1
                    } else {
                        6
                    }
                }
                (b'S', _) => width,
                (_, 1) => text.iter().take(2).take_while(|byte| byte.is_ascii_digit()).count(),
                _ => width,
            };
            let part = text.split_off(..len)?;
            match (letter, width) {
                (b'X', _) => given = Some(offset(part)?),
                (b'S', _) => micros = fraction(part)?,
                (b'y', _) => year = digits(part)? + if width == 2 { 2000 } else { 0 },
                (b'M', 3) => {
                    month_number = (1..=12).find(|&n| {
                        month(n).is_some_and(|name| name.as_bytes()[..3].eq_ignore_ascii_case(part))
                    })?
                }
                (b'M', _) => month_number = digits(part)?,
                (b'd', _) => day = digits(part)?,
                _ => clock[b"Hms".iter().position(|&known| known == letter)?] = digits(part)?,
            }
        }
        let days = make_date(year as i32, month_number as i32, day as i32)
            .filter(|_| text.is_empty() && year > 0)?;
        let local = i64::from(days) * DAY + micros_of_day(clock[0], clock[1], clock[2])? + micros;
        Some((local, given))
    }
}

fn month(number: u32) -> Option<&'static str> {
    Some(Month::try_from(number as u8).ok()?.name())
}
