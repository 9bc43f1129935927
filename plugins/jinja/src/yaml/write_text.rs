//! Quoting and folding text.

use super::scalar::reads_as_text;

pub(super) fn is_break(character: char) -> bool {
    matches!(character, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn is_printable(character: char) -> bool {
    matches!(character, '\n' | ' '..='~' | '\u{a0}'..='\u{fefe}' | '\u{ff00}'..='\u{fffd}')
}

/// The text in double quotes, on one line.
pub(crate) fn double_quoted(text: &str, allow_unicode: bool) -> String {
    let mut page = Page::new(usize::MAX);
    page.double_quoted(text, None, allow_unicode);
    page.text
}

/// The text in single quotes, with no folding.
pub(crate) fn single_quoted(text: &str) -> String {
    let mut page = Page::new(usize::MAX);
    page.single_quoted(text, 0, false);
    page.text
}

fn needs_double_quotes(text: &str) -> bool {
    let is_space_by_break =
        |(one, next)| (one == ' ' && is_break(next)) || (is_break(one) && next == ' ');
    !text.chars().all(is_printable) || text.chars().zip(text.chars().skip(1)).any(is_space_by_break)
}

fn needs_quotes(text: &str, is_in_flow: bool) -> bool {
    !reads_as_text(text)
        || text.starts_with(|it| " #,[]{}&*!|>'\"%@`".contains(it))
        || text.ends_with([' ', ':'])
        || matches!(text, "-" | "?")
        || ["---", "...", "- ", "? "].iter().any(|start| text.starts_with(start))
        || text.contains(": ")
        || text.contains(" #")
        || text.contains(is_break)
        || (is_in_flow && text.contains([',', '?', '[', ']', '{', '}', ':']))
}

/// The output, and where in its line the next character goes.
pub(super) struct Page {
    pub(super) text: String,
    /// Whether the line has only spaces and bullets so far.
    pub(super) is_in_indentation: bool,
    needs_space: bool,
    column: usize,
    width: usize,
}

impl Page {
    pub(super) fn new(width: usize) -> Self {
        Self { text: String::new(), is_in_indentation: true, needs_space: false, column: 0, width }
    }

    fn put(&mut self, character: char) {
        self.text.push(character);
        self.column += 1;
        (self.needs_space, self.is_in_indentation) = (true, false);
    }

    fn put_break(&mut self, character: char) {
        self.text.push(character);
        self.column = 0;
        (self.needs_space, self.is_in_indentation) = (false, true);
    }

    pub(super) fn attach(&mut self, text: &str) {
        text.chars().for_each(|character| self.put(character));
    }

    pub(super) fn word(&mut self, text: &str) {
        if self.needs_space {
            self.put(' ');
        }
        self.attach(text);
    }

    pub(super) fn bullet(&mut self, mark: &str) {
        let was_in_indentation = self.is_in_indentation;
        self.word(mark);
        self.is_in_indentation = was_in_indentation;
    }

    pub(super) fn open_bracket(&mut self, bracket: &str) {
        self.word(bracket);
        self.needs_space = false;
    }

    pub(super) fn start_line(&mut self, indent: usize) {
        if !self.is_in_indentation || self.column + usize::from(self.needs_space) > indent {
            self.put_break('\n');
        }
        self.text.extend(std::iter::repeat_n(' ', indent - self.column));
        (self.column, self.needs_space) = (indent, false);
    }

    pub(super) fn fold_if_long(&mut self, indent: usize) {
        if self.column > self.width {
            self.start_line(indent);
        }
    }

    pub(super) fn scalar(&mut self, text: &str, indent: usize, is_in_flow: bool, is_key: bool) {
        if needs_double_quotes(text) {
            self.double_quoted(text, (!is_key).then_some(indent), true);
        } else if needs_quotes(text, is_in_flow) {
            self.single_quoted(text, indent, !is_key);
        } else {
            self.word("");
            for (at, character) in text.char_indices() {
                if !is_key && self.can_fold(text, at) && !text[at + 1..].starts_with(' ') {
                    self.start_line(indent);
                } else {
                    self.put(character);
                }
            }
        }
    }

    /// Whether the line is full, and `at` is the first of some spaces inside the text.
    fn can_fold(&self, text: &str, at: usize) -> bool {
        self.column > self.width
            && text[at..].starts_with(' ')
            && (1..text.len() - 1).contains(&at)
            && !text[..at].ends_with(' ')
    }

    fn single_quoted(&mut self, text: &str, indent: usize, may_fold: bool) {
        self.word("'");
        let mut is_after_break = false;
        for (at, character) in text.char_indices() {
            if is_break(character) {
                if character == '\n' && !is_after_break {
                    self.put_break('\n');
                }
                self.put_break(character);
            } else if may_fold && self.can_fold(text, at) && !text[at + 1..].starts_with(' ') {
                self.start_line(indent);
            } else {
                if is_after_break {
                    self.start_line(indent);
                }
                self.attach(if character == '\'' { "'" } else { "" });
                self.put(character);
            }
            is_after_break = is_break(character);
        }
        if is_after_break {
            self.start_line(indent);
        }
        self.put('\'');
    }

    pub(super) fn double_quoted(
        &mut self,
        text: &str,
        fold_to: Option<usize>,
        allow_unicode: bool,
    ) {
        const ESCAPED: &str = "\0\x07\x08\t\n\x0b\x0c\r\x1b\"\\\u{85}\u{a0}\u{2028}\u{2029}";
        const LETTERS: &str = "0abtnvfre\"\\N_LP";
        self.word("\"");
        for (at, character) in text.char_indices() {
            let is_plain = is_printable(character)
                && (allow_unicode || character.is_ascii())
                && !is_break(character)
                && !matches!(character, '"' | '\\');
            if let Some(indent) = fold_to.filter(|_| self.can_fold(text, at)) {
                self.start_line(indent);
                self.attach(if text[at + 1..].starts_with(' ') { "\\" } else { "" });
            } else if is_plain {
                self.put(character);
            } else {
                let letter = ESCAPED.chars().zip(LETTERS.chars()).find(|it| it.0 == character);
                self.attach(&match (letter, u32::from(character)) {
                    (Some((_, letter)), _) => format!("\\{letter}"),
                    (None, code @ ..0x100) => format!("\\x{code:02X}"),
                    (None, code @ ..0x1_0000) => format!("\\u{code:04X}"),
                    (None, code) => format!("\\U{code:08X}"),
                });
            }
        }
        self.put('"');
    }
}
