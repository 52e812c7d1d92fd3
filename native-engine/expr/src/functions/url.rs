//! URLs. Only the plain form `scheme://host:port/path?query#ref` is taken apart here.

use ferro_vector::Value;
use regex::bytes::Regex;

use super::Call;
use super::encoding::{UPPER, hex_byte, write_hex};
use super::printing::append;
use crate::Kernel;

pub fn bind(call: &Call) -> Option<Kernel> {
    let result = call.result;
    let kernel = match call.name {
        "url_encode" => Kernel::to_bytes(result, |row, out| {
            row.text(0)?.bytes().try_for_each(|byte| match byte {
                b' ' => append(out, "+"),
                _ if byte.is_ascii_alphanumeric() || b".-*_".contains(&byte) => append(out, [byte]),
                _ => append(out, "%").and(write_hex(out, &[byte], UPPER)),
            })
        }),
        "url_decode" => Kernel::to_bytes(result, |row, out| {
            let (start, mut rest) = (out.len(), row.text(0)?.as_bytes());
            while let Some(&byte) = rest.split_off_first() {
                out.push(match byte {
                    b'+' => b' ',
                    b'%' => hex_byte(rest.split_off(..2)?)?,
                    _ => byte,
                });
            }
            simdutf8::basic::from_utf8(&out[start..]).ok().map(drop)
        }),
        "parse_url" => {
            let (part, key) = (call.text(1)?.to_owned(), call.text(2).map(|key| format!("{key}=")));
            let plain = plain_form();
            Kernel::to_value(result, 1, move |row| {
                let url = Some(row.bytes(0)).filter(|url| plain.is_match(url))?;
                let found = extract(url, &part)?;
                Some(match (found, &key) {
                    (Some(query), Some(key)) => query
                        .split(|&byte| byte == b'&')
                        .find_map(|pair| pair.strip_prefix(key.as_bytes()))
                        .into(),
                    _ => Value::from(found),
                })
            })
        }
        _ => return None,
    };
    Some(kernel.taking(1).raising_if(true))
}

/// URLs that `java.net.URI` accepts, and whose authority it reads as a server's.
fn plain_form() -> Regex {
    let (label, rest) = ("[a-z0-9]+(-+[a-z0-9]+)*", r"([\w!~*'().;/?:@&=+$,-]|%[0-9a-f]{2})*");
    let host = format!(r"({label}\.)*[a-z][a-z0-9]*(-+[a-z0-9]+)*");
    let form = format!(r"(?i-u)\A[a-z][a-z0-9+.-]*://{host}(:\d{{1,5}})?([/?]{rest})?(#{rest})?\z");
    Regex::new(&form).expect("a valid pattern")
}

fn extract<'a>(url: &'a [u8], part: &str) -> Option<Option<&'a [u8]>> {
    let before = |text: &'a [u8], end: u8| match memchr::memchr(end, text) {
        Some(at) => (&text[..at], Some(&text[at + 1..])),
        None => (text, None),
    };
    let (url, reference) = before(url, b'#');
    let (scheme, rest) = before(url, b':');
    let rest = &rest?[2..];
    let (location, query) = before(rest, b'?');
    let authority = before(location, b'/').0;
    Some(match part {
        "PROTOCOL" => Some(scheme),
        "AUTHORITY" => Some(authority),
        "HOST" => Some(before(authority, b':').0),
        "PATH" => Some(&location[authority.len()..]),
        "FILE" => Some(&rest[authority.len()..]),
        "QUERY" => query,
        "REF" => reference,
        _ => None,
    })
}
