//! File names as strings. JSON and WIT carry only Unicode, and a name may be any bytes.

/// A byte that is not UTF-8 becomes this private-use character plus the byte.
const FIRST: u32 = 0x10_FE00;

fn escaped_byte(character: char) -> Option<u8> {
    u8::try_from(u32::from(character).checked_sub(FIRST)?).ok().filter(|byte| !byte.is_ascii())
}

fn push_escaped(text: &mut String, bytes: &[u8]) {
    text.extend(bytes.iter().filter_map(|byte| char::from_u32(FIRST + u32::from(*byte))));
}

/// A name as a string, which [`to_bytes`] turns back without loss.
pub fn from_bytes(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match escaped_byte(character) {
                Some(_) => push_escaped(&mut text, character.encode_utf8(&mut [0; 4]).as_bytes()),
                None => text.push(character),
            }
        }
        push_escaped(&mut text, chunk.invalid());
    }
    text
}

/// The bytes that a string from [`from_bytes`] stands for.
pub fn to_bytes(text: &str) -> Vec<u8> {
    if text.is_ascii() {
        return text.into();
    }
    let mut bytes = Vec::with_capacity(text.len());
    for character in text.chars() {
        match escaped_byte(character) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    bytes
}

/// Text that is safe for a terminal: no control characters but newline and tab, and none that
/// reorder a line.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        let reorders = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        match escaped_byte(character) {
            Some(byte) => safe.extend(std::ascii::escape_default(byte).map(char::from)),
            None if matches!(character, '\n' | '\t') => safe.push(character),
            None if character.is_control() || reorders => safe.extend(character.escape_default()),
            None => safe.push(character),
        }
    }
    safe
}
