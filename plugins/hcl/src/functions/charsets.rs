//! Character sets, by their IANA names.

use encoding_rs::Encoding;

use super::OrInvalid;
use crate::error::Outcome;

/// `encoding_rs` follows the web, which reads some of these names as other sets.
enum Charset {
    /// The first code points of Unicode, up to this one.
    Prefix(u8),
    Utf16 {
        little: bool,
        marked: bool,
    },
    Other(&'static Encoding),
}

fn charset(name: &str) -> Outcome<Charset> {
    Ok(match name.trim().to_ascii_lowercase().as_str() {
        "us-ascii" | "us" | "csascii" => Charset::Prefix(0x7f),
        "iso-8859-1" | "iso_8859-1" | "iso_8859-1:1987" | "latin1" | "l1" => Charset::Prefix(0xff),
        "utf-16" => Charset::Utf16 { little: false, marked: true },
        "utf-16be" => Charset::Utf16 { little: false, marked: false },
        "utf-16le" => Charset::Utf16 { little: true, marked: false },
        other => match Encoding::for_label(other.as_bytes()) {
            Some(it) if it.name().eq_ignore_ascii_case(other) && it.output_encoding() == it => {
                Charset::Other(it)
            }
            _ => return super::unsupported(format!("the character set `{name}`")),
        },
    })
}

pub fn encode(text: &str, name: &str) -> Outcome<Vec<u8>> {
    let bytes = match charset(name)? {
        Charset::Prefix(last) => {
            text.chars().map(|it| u8::try_from(it).ok().filter(|it| *it <= last)).collect()
        }
        Charset::Utf16 { little, marked } => {
            let units = marked.then_some(0xfeff).into_iter().chain(text.encode_utf16());
            Some(
                units
                    .flat_map(|it| if little { it.to_le_bytes() } else { it.to_be_bytes() })
                    .collect(),
            )
        }
        Charset::Other(encoding) => {
            let (bytes, _, failed) = encoding.encode(text);
            (!failed).then(|| bytes.into_owned())
        }
    };
    bytes.or_invalid(format!("the text has a character that {name} lacks"))
}

pub fn decode(bytes: &[u8], name: &str) -> Outcome<String> {
    let text = match charset(name)? {
        Charset::Prefix(last) => {
            bytes.iter().map(|it| (*it <= last).then_some(char::from(*it))).collect()
        }
        charset => Some(
            match charset {
                Charset::Utf16 { marked: true, .. } => encoding_rs::UTF_16BE.decode(bytes).0,
                Charset::Utf16 { little: true, .. } => {
                    encoding_rs::UTF_16LE.decode_without_bom_handling(bytes).0
                }
                Charset::Other(encoding) => encoding.decode_without_bom_handling(bytes).0,
                _ => encoding_rs::UTF_16BE.decode_without_bom_handling(bytes).0,
            }
            .into_owned(),
        ),
    };
    text.filter(|it: &String| !it.contains('\u{fffd}'))
        .or_invalid(format!("the bytes are not {name} text"))
}
