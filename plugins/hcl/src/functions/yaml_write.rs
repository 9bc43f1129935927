//! `yamlencode`, byte for byte: every string is in double quotes or is a `|` block.

use crate::{Data, Value};

/// A quoted string is folded at the first space past this column.
const WIDTH: usize = 80;
/// A longer key is written after `?`.
const MAX_SIMPLE_KEY: usize = 128;

pub fn write(value: &Value) -> String {
    let mut writer = Writer { out: String::new(), column: 0, only_indicators: true };
    writer.node(value, None, false);
    writer.line(0);
    let is_plain = matches!(value.data(), Data::Null(_) | Data::Bool(_) | Data::Number(_));
    writer.out + if is_plain { "...\n" } else { "" }
}

struct Writer {
    out: String,
    column: usize,
    /// The line has only spaces and `-`, `?` or `:` so far, so a collection may start on it.
    only_indicators: bool,
}

fn is_break(letter: char) -> bool {
    matches!(letter, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn is_printable(letter: char) -> bool {
    matches!(letter, '\n' | ' '..='~' | '\u{a0}'..='\u{fffd}') && letter != '\u{feff}'
}

impl Writer {
    fn put(&mut self, text: &str) {
        self.out += text;
        self.column += text.chars().count();
        self.only_indicators = false;
    }

    /// Writes after a space, unless the line ends in one or is empty.
    fn word(&mut self, text: &str) {
        if self.column > 0 && !self.out.ends_with(' ') {
            self.put(" ");
        }
        self.put(text);
    }

    fn line(&mut self, indent: usize) {
        if !self.only_indicators || self.column > indent {
            self.out.push('\n');
            self.column = 0;
        }
        self.put(&" ".repeat(indent - self.column));
        self.only_indicators = true;
    }

    fn indicator(&mut self, mark: &str, indent: usize) {
        self.line(indent);
        self.put(mark);
        self.only_indicators = true;
    }

    /// `outer` is the indent of the collection that holds the value.
    fn node(&mut self, value: &Value, outer: Option<usize>, in_mapping: bool) {
        let indent = outer.map_or(0, |it| it + 2);
        match (value.data(), value.items(), value.fields()) {
            (Data::String(text), ..) => self.string(text, indent.max(2)),
            (_, Some([]), _) => self.word("[]"),
            (_, Some(items), _) => {
                let indent =
                    outer.filter(|_| in_mapping && !self.only_indicators).unwrap_or(indent);
                for item in items {
                    self.indicator("-", indent);
                    self.node(item, Some(indent), false);
                }
            }
            (.., Some(fields)) if !fields.is_empty() => {
                for (key, item) in fields {
                    self.key(key, indent);
                    self.node(item, Some(indent), true);
                }
            }
            _ => self.word(&value.to_string()),
        }
    }

    fn key(&mut self, key: &str, indent: usize) {
        if key.len() <= MAX_SIMPLE_KEY && !key.contains(is_break) {
            self.line(indent);
            self.quoted(key, None);
            self.put(":");
        } else {
            self.indicator("?", indent);
            self.string(key, indent + 2);
            self.indicator(":", indent);
        }
    }

    fn string(&mut self, text: &str, indent: usize) {
        let has_blank_end = text.split(is_break).any(|line| line.ends_with(' '));
        if !text.contains('\n') || has_blank_end || !text.chars().all(is_printable) {
            return self.quoted(text, Some(indent));
        }
        self.word(if text.starts_with(|it| it == ' ' || is_break(it)) { "|2" } else { "|" });
        self.put(match text.strip_suffix(is_break) {
            None => "-",
            Some(rest) if rest.is_empty() || rest.ends_with(is_break) => "+",
            Some(_) => "",
        });
        self.line(0);
        for line in text.split_inclusive(is_break) {
            if !line.starts_with(is_break) {
                self.line(indent);
            }
            self.put(line);
            if line.ends_with(is_break) {
                (self.column, self.only_indicators) = (0, true);
            }
        }
    }

    /// Folds only if it is given an indent.
    fn quoted(&mut self, text: &str, indent: Option<usize>) {
        self.word("\"");
        let escapes_all = text.starts_with('\u{feff}');
        for (at, letter) in text.char_indices() {
            if escapes_all
                || !is_printable(letter)
                || is_break(letter)
                || matches!(letter, '"' | '\\')
            {
                self.put(&escaped(letter));
                continue;
            }
            let may_fold = letter == ' '
                && self.column > WIDTH
                && at > 0
                && at + 1 < text.len()
                && !text[..at].ends_with(' ');
            match indent.filter(|_| may_fold) {
                Some(indent) => {
                    self.line(indent);
                    self.put(if text[at + 1..].starts_with(' ') { "\\" } else { "" });
                }
                None => self.put(letter.encode_utf8(&mut [0; 4])),
            }
        }
        self.put("\"");
    }
}

fn escaped(letter: char) -> String {
    let short = "\0\x07\x08\t\n\x0b\x0c\r\x1b\"\\\u{85}\u{a0}\u{2028}\u{2029}"
        .chars()
        .zip("0abtnvfre\"\\N_LP".chars());
    match (short.into_iter().find(|it| it.0 == letter), u32::from(letter)) {
        (Some((_, name)), _) => format!("\\{name}"),
        (_, code @ ..=0xff) => format!("\\x{code:02X}"),
        (_, code @ ..=0xffff) => format!("\\u{code:04X}"),
        (_, code) => format!("\\U{code:08X}"),
    }
}
