//! How Go's YAML writers quote and fold text.

use super::YamlStyle;
use crate::time::Time;

const WIDTH: usize = 80;
const TIME_LAYOUTS: [&str; 4] =
    ["2006-1-2T15:4:5Z07:00", "2006-1-2t15:4:5Z07:00", "2006-1-2 15:4:5", "2006-1-2"];

#[derive(Clone, Copy, PartialEq)]
pub enum Quoting {
    None,
    Single,
    Double,
    Block,
}

pub fn is_break(letter: char) -> bool {
    matches!(letter, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn is_printable(letter: char) -> bool {
    matches!(letter, '\n' | ' '..='~' | '\u{a0}'..='\u{fffd}') && letter != '\u{feff}'
}

/// Whether a reader of YAML 1.1 would take it for something else than text.
fn looks_typed(text: &str) -> bool {
    if !text.starts_with(|it: char| it.is_ascii_digit() || "+-.".contains(it)) {
        return text.len() <= 5 && saltern_manifests::kubectl_scalar(text).is_some();
    }
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    saltern_manifests::kubectl_scalar(text).is_some()
        || [".inf", ".Inf", ".INF"].contains(&unsigned)
        || [".nan", ".NaN", ".NAN"].contains(&text)
        || is_sexagesimal(unsigned)
        || text.as_bytes().get(4) == Some(&b'-')
            && TIME_LAYOUTS.iter().any(|it| Time::parse(it, text).is_some())
}

fn is_sexagesimal(text: &str) -> bool {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let Some((first, others)) = whole.split_once(':') else { return false };
    let is_number = |it: &str| it.bytes().all(|byte| byte.is_ascii_digit() || byte == b'_');
    let is_sixtieth =
        |it: &str| matches!(it.as_bytes(), [b'0'..=b'9'] | [b'0'..=b'5', b'0'..=b'9']);
    first.starts_with(|it: char| it.is_ascii_digit())
        && is_number(first)
        && is_number(fraction)
        && others.split(':').all(is_sixtieth)
}

fn has_indicator(text: &str) -> bool {
    let bytes = text.as_bytes();
    let is_blank = |at: usize| bytes.get(at).is_none_or(|it| b" \t".contains(it));
    text.starts_with("---")
        || text.starts_with("...")
        || text.starts_with(|it| "#,[]{}&*!|>'\"%@`".contains(it))
        || text.starts_with(['?', '-']) && is_blank(1)
        || (0..bytes.len()).any(|at| match bytes[at] {
            b':' => is_blank(at + 1),
            b'#' => at > 0 && is_blank(at - 1),
            _ => false,
        })
}

impl Quoting {
    pub fn of(text: &str, style: YamlStyle) -> Self {
        let is_pretty = style == YamlStyle::Pretty;
        let is_special = !text.chars().all(|it| is_printable(it) || is_pretty && it == '\t');
        let has_pair = |first: fn(char) -> bool, second: fn(char) -> bool| {
            text.chars().zip(text.chars().skip(1)).any(|(a, b)| first(a) && second(b))
        };
        let has_break = text.contains(is_break);
        if is_special || has_break && has_pair(|it| it == ' ', is_break) {
            Self::Double
        } else if text.contains('\n') {
            if text.ends_with(' ') { Self::Double } else { Self::Block }
        } else if looks_typed(text)
            || text.contains('\t')
            || has_break && has_pair(is_break, |it| it == ' ')
        {
            Self::Double
        } else if has_break || text.starts_with(' ') || text.ends_with(' ') || has_indicator(text) {
            Self::Single
        } else {
            Self::None
        }
    }
}

/// Text that knows where on its last line it is.
pub struct Lines {
    pub out: String,
    column: usize,
    width: usize,
    ends_in_space: bool,
    /// The line holds only spaces and the marks of lists.
    is_indentation: bool,
}

impl Lines {
    pub fn new(style: YamlStyle) -> Self {
        let width = if style == YamlStyle::Plain { WIDTH } else { usize::MAX };
        Self { out: String::new(), column: 0, width, ends_in_space: true, is_indentation: true }
    }

    fn put(&mut self, letter: char) {
        self.out.push(letter);
        self.column = if is_break(letter) { 0 } else { self.column + 1 };
        (self.ends_in_space, self.is_indentation) = (false, is_break(letter));
    }

    fn put_all(&mut self, text: &str) {
        text.chars().for_each(|letter| self.put(letter));
    }

    pub fn word(&mut self, word: &str) {
        if !self.ends_in_space {
            self.put(' ');
        }
        self.put_all(word);
    }

    pub fn colon(&mut self) {
        self.put(':');
    }

    pub fn indent(&mut self, indent: usize) {
        if !self.is_indentation || self.column > indent {
            self.put('\n');
        }
        self.out.extend(std::iter::repeat_n(' ', indent - self.column));
        (self.column, self.ends_in_space, self.is_indentation) = (indent, true, true);
    }

    pub fn indicator(&mut self, mark: &str, indent: usize) {
        self.indent(indent);
        self.put_all(mark);
        self.is_indentation = true;
    }

    pub fn scalar(&mut self, text: &str, quoting: Quoting, indent: usize, is_key: bool) {
        let mark = match quoting {
            Quoting::Block => return self.block(text, indent),
            Quoting::None => "",
            Quoting::Single => "'",
            Quoting::Double => "\"",
        };
        self.word(mark);
        let mut before = None;
        for (at, letter) in text.char_indices() {
            let after = &text[at + letter.len_utf8()..];
            let may_fold = !is_key
                && self.column > self.width
                && before != Some(' ')
                && at > 0
                && !after.is_empty();
            match (letter, quoting) {
                (' ', Quoting::Double) if may_fold => {
                    self.indent(indent);
                    self.put_all(if after.starts_with(' ') { "\\" } else { "" });
                }
                (' ', _) if may_fold && !after.starts_with(' ') => self.indent(indent),
                ('\'', Quoting::Single) => self.put_all("''"),
                (_, Quoting::Double) => self.escaped(letter, text.starts_with('\u{feff}')),
                _ => {
                    if before.is_some_and(is_break) && !is_break(letter) {
                        self.indent(indent);
                    }
                    self.put(letter);
                }
            }
            before = Some(letter);
        }
        self.put_all(mark);
    }

    /// Go escapes every character of a text that starts with a byte-order mark.
    fn escaped(&mut self, letter: char, escapes_all: bool) {
        let code = u32::from(letter);
        let short = match letter {
            '\0' => '0',
            '\x07'..='\r' => b"abtnvfr"[code as usize - 7].into(),
            '\x1b' => 'e',
            '"' | '\\' => letter,
            '\u{85}' => 'N',
            '\u{2028}' => 'L',
            '\u{2029}' => 'P',
            _ if is_printable(letter) && !escapes_all => return self.put(letter),
            '\u{a0}' => '_',
            ..='\u{ff}' => return self.put_all(&format!("\\x{code:02X}")),
            ..='\u{ffff}' => return self.put_all(&format!("\\u{code:04X}")),
            _ => return self.put_all(&format!("\\U{code:08X}")),
        };
        self.put('\\');
        self.put(short);
    }

    fn block(&mut self, text: &str, indent: usize) {
        self.word(if text.starts_with(|it| it == ' ' || is_break(it)) { "|2" } else { "|" });
        self.put_all(match text.strip_suffix(is_break) {
            None => "-\n",
            Some(rest) if rest.is_empty() || rest.ends_with(is_break) => "+\n",
            Some(_) => "\n",
        });
        for letter in text.chars() {
            if self.column == 0 && !is_break(letter) {
                self.indent(indent);
            }
            self.put(letter);
        }
    }
}
