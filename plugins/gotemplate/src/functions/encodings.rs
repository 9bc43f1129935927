//! Base 64, base 32 and digests.

use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use data_encoding::{BASE32, HEXLOWER};
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha512};

use super::{Function, exactly};

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
);

// A decoder's error is its result, as in Sprig.
pub const FUNCTIONS: &[Function] = &[
    exactly(1, "b64enc", |c| Ok(base64_encode(c.text(0)?).into())),
    exactly(1, "b64dec", |c| {
        let text = c.text(0)?;
        Ok(base64_decode(text).unwrap_or_else(|| complaint(64, text)).into())
    }),
    exactly(1, "b32enc", |c| Ok(BASE32.encode(c.text(0)?).into())),
    exactly(1, "b32dec", |c| {
        let text = c.text(0)?;
        Ok(BASE32.decode(&one_line(text)).unwrap_or_else(|_| complaint(32, text)).into())
    }),
    exactly(1, "sha1sum", |c| Ok(HEXLOWER.encode(&Sha1::digest(&**c.text(0)?)).into())),
    exactly(1, "sha256sum", |c| Ok(sha256_hex(c.text(0)?).into())),
    exactly(1, "sha512sum", |c| Ok(HEXLOWER.encode(&Sha512::digest(&**c.text(0)?)).into())),
    exactly(1, "adler32sum", |c| Ok(adler2::adler32_slice(c.text(0)?).to_string().into())),
];

/// Standard base 64, padded.
pub fn base64_encode(bytes: &[u8]) -> String {
    BASE64.encode(bytes)
}

/// Standard base 64, which may be on several lines.
pub fn base64_decode(text: &[u8]) -> Option<Vec<u8>> {
    BASE64.decode(one_line(text)).ok()
}

/// SHA-256 in hex.
pub fn sha256_hex(bytes: &[u8]) -> String {
    HEXLOWER.encode(&Sha256::digest(bytes))
}

fn one_line(text: &[u8]) -> Vec<u8> {
    text.iter().copied().filter(|byte| !b"\r\n".contains(byte)).collect()
}

fn complaint(base: u8, text: &[u8]) -> Vec<u8> {
    let (group, is_digit): (usize, fn(&u8) -> bool) = match base {
        64 => (4, |it| it.is_ascii_alphanumeric() || b"+/\r\n".contains(it)),
        _ => (8, |it| matches!(it, b'A'..=b'Z' | b'2'..=b'7' | b'\r' | b'\n')),
    };
    let at = match text.iter().position(|it| !is_digit(it)) {
        None => text.len() - one_line(text).len() % group,
        Some(at) if text[at] == b'=' && at % group > 1 => (at
            + text[at..].iter().take_while(|it| **it == b'=').count())
        .min(at.next_multiple_of(group)),
        Some(at) => at,
    };
    format!("illegal base{base} data at input byte {at}").into()
}
