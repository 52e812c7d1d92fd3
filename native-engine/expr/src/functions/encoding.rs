//! Digests, and bytes or numbers in other bases.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ferro_vector::DataType;
use md5::{Digest, Md5};
use sha1::Sha1;
use sha2::{Sha224, Sha256, Sha384, Sha512};

use super::Call;
use super::printing::append;
use crate::Kernel;

/// The characters in a line of MIME's Base64.
const MIME_LINE: usize = 76;

pub fn bind(call: &Call) -> Option<Kernel> {
    let result = call.result;
    Some(match call.name {
        "md5" => digest::<Md5>(),
        "sha1" => digest::<Sha1>(),
        "sha2" => match call.literal(1)?.values::<i32>()[0] {
            224 => digest::<Sha224>(),
            384 => digest::<Sha384>(),
            512 => digest::<Sha512>(),
            _ => digest::<Sha256>(),
        },
        "crc32" => Kernel::of_bytes(result, |bytes| Some(i64::from(crc32fast::hash(bytes)))),
        "hex" if call.input(0) == DataType::Long => {
            Kernel::to_bytes(result, |row, out| write_base(out, row.long(0) as u64, 16))
        }
        "hex" => Kernel::to_bytes(result, |row, out| write_hex(out, row.bytes(0), UPPER)),
        "bin" => Kernel::to_bytes(result, |row, out| write_base(out, row.long(0) as u64, 2)),
        "unhex" => Kernel::to_bytes(result, |row, out| {
            let pairs = row.bytes(0).rchunks(2).rev();
            pairs.map(hex_byte).try_for_each(|byte| append(out, [byte?]))
        })
        .raising_if(true),
        "conv" => Kernel::to_bytes(result, |row, out| {
            let [from, to] = [1, 2].map(|argument| {
                u32::try_from(row.int(argument)).ok().filter(|base| (2..=36).contains(base))
            });
            let digits = row.text(0).filter(|digits| !digits.starts_with('+'))?;
            write_base(out, u64::from_str_radix(digits, from?).ok()?, to?)
        })
        .raising_if(true),
        // The second argument says whether to break lines.
        "base64" => Kernel::to_bytes(result, |row, out| {
            let text = STANDARD.encode(row.bytes(0));
            let lines =
                text.as_bytes().chunks(if row.get::<i8>(1) == 1 { MIME_LINE } else { usize::MAX });
            lines.enumerate().try_for_each(|(number, line)| {
                append(out, if number > 0 { "\r\n" } else { "" }).and(append(out, line))
            })
        }),
        "unbase64" => {
            Kernel::to_bytes(result, |row, out| STANDARD.decode_vec(row.bytes(0), out).ok())
                .raising_if(true)
        }
        _ => return None,
    })
}

pub const UPPER: &[u8; 36] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";

pub fn write_hex(out: &mut Vec<u8>, bytes: &[u8], digits: &[u8]) -> Option<()> {
    out.extend(
        bytes
            .iter()
            .flat_map(|byte| [digits[usize::from(byte >> 4)], digits[usize::from(byte & 15)]]),
    );
    Some(())
}

pub fn hex_byte(digits: &[u8]) -> Option<u8> {
    digits
        .iter()
        .try_fold(0, |byte, &digit| Some(byte << 4 | char::from(digit).to_digit(16)? as u8))
}

#[inline]
fn write_base(out: &mut Vec<u8>, value: u64, base: u32) -> Option<()> {
    let (start, base) = (out.len(), u64::from(base));
    let quotients =
        std::iter::successors(Some(value), |rest| Some(rest / base).filter(|&rest| rest > 0));
    out.extend(quotients.map(|rest| UPPER[(rest % base) as usize]));
    out[start..].reverse();
    Some(())
}

fn digest<D: Digest>() -> Kernel {
    Kernel::to_bytes(DataType::String, |row, out| {
        write_hex(out, &D::digest(row.bytes(0)), b"0123456789abcdef")
    })
    .taking(1)
}
