//! As much of DER and PEM as certificates need.

use super::{base64_decode, base64_encode};

pub const SEQUENCE: u8 = 0x30;
pub const OCTETS: u8 = 0x04;
pub const OID: u8 = 0x06;

pub fn element(tag: u8, contents: &[u8]) -> Vec<u8> {
    let length = contents.len().to_be_bytes();
    let length = &length[length.iter().take_while(|byte| **byte == 0).count()..];
    match contents.len() {
        short @ ..0x80 => [&[tag, short as u8], contents].concat(),
        _ => [&[tag, 0x80 | length.len() as u8], length, contents].concat(),
    }
}

pub fn sequence(parts: &[&[u8]]) -> Vec<u8> {
    element(SEQUENCE, &parts.concat())
}

/// From an unsigned number, highest byte first.
pub fn integer(bytes: &[u8]) -> Vec<u8> {
    let bytes = &bytes[bytes.iter().take_while(|byte| **byte == 0).count()..];
    let sign: &[u8] = if bytes.first().is_none_or(|first| *first >= 0x80) { &[0] } else { &[] };
    element(0x02, &[sign, bytes].concat())
}

pub fn bits(bytes: &[u8]) -> Vec<u8> {
    element(0x03, &[&[0], bytes].concat())
}

/// The tag and contents of each element in a row.
pub fn elements(mut bytes: &[u8]) -> Option<Vec<(u8, &[u8])>> {
    let mut found = Vec::new();
    while let [tag, first, rest @ ..] = bytes {
        let (length, rest) = match first.checked_sub(0x80) {
            None => (usize::from(*first), rest),
            Some(size) => {
                let (length, rest) = rest.split_at_checked(size.into()).filter(|_| size < 4)?;
                (length.iter().fold(0, |sum, byte| sum << 8 | usize::from(*byte)), rest)
            }
        };
        let contents;
        (contents, bytes) = rest.split_at_checked(length)?;
        found.push((*tag, contents));
    }
    Some(found)
}

/// The elements inside the first one.
pub fn inside(bytes: &[u8]) -> Option<Vec<(u8, &[u8])>> {
    elements(elements(bytes)?.first()?.1)
}

pub fn to_pem(label: &str, bytes: &[u8]) -> String {
    let lines: String = bytes.chunks(48).map(|line| base64_encode(line) + "\n").collect();
    format!("-----BEGIN {label}-----\n{lines}-----END {label}-----\n")
}

/// The label and contents of the first block.
pub fn from_pem(text: &str) -> Option<(&str, Vec<u8>)> {
    let (label, rest) = text.split_once("-----BEGIN ")?.1.split_once("-----")?;
    Some((
        label,
        base64_decode(rest.split_once("-----END ")?.0.replace([' ', '\t'], "").as_bytes())?,
    ))
}
