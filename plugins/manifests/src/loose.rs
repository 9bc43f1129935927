//! Spellings that Go's parser accepts and a strict one does not. The commonest is a `[ ]`, a `{ }`
//! or a quoted text whose later lines are indented no deeper than its key.

/// Keeps the text from growing with the square of its size.
const MAX_PADDING: usize = 200;
/// A noncharacter, which takes the place of a byte-order mark inside a value.
const MARK_STAND_IN: &str = "\u{fdd0}";

/// The same document in strict YAML, line for line. Its scalars need [`restore`].
pub fn tighten(text: &str) -> String {
    let mut copier = Copier { rest: text, copy: String::with_capacity(text.len()), inside: 0 };
    while !copier.rest.is_empty() {
        copier.line();
    }
    copier.copy.replace('\u{feff}', MARK_STAND_IN)
}

/// A scalar of the tightened text, as it was written.
pub fn restore(scalar: String) -> String {
    scalar.replace(MARK_STAND_IN, "\u{feff}")
}

/// Whether [`restore`] would leave all of `text` as it is.
pub fn can_tighten(text: &str) -> bool {
    !text.contains(MARK_STAND_IN)
}

struct Copier<'a> {
    rest: &'a str,
    copy: String,
    /// The least indentation of what belongs to the last key or dash.
    inside: usize,
}

fn starts_blank(text: &str) -> bool {
    text.is_empty() || text.starts_with([' ', '\t', '\r', '\n'])
}

fn indentation(text: &str) -> usize {
    text.bytes().take_while(|byte| *byte == b' ').count()
}

impl Copier<'_> {
    fn take(&mut self, length: usize) {
        let (taken, rest) = self.rest.split_at_checked(length).unwrap_or((self.rest, ""));
        self.copy.push_str(taken);
        self.rest = rest;
    }

    fn take_until(&mut self, is_end: impl Fn(char) -> bool) {
        self.take(self.rest.find(is_end).unwrap_or(self.rest.len()));
    }

    fn take_line(&mut self) {
        self.take_until(|it| it == '\n');
        self.take(1);
    }

    fn next(&self) -> Option<u8> {
        self.rest.bytes().next()
    }

    /// A line outside any brackets, with the lines that its value runs on to.
    fn line(&mut self) {
        let length_at_start = self.rest.len();
        let mut node_start = None;
        loop {
            self.take_until(|it| !matches!(it, ' ' | '\t' | '\r'));
            let column = length_at_start - self.rest.len();
            match self.next() {
                None | Some(b'\n' | b'#') => return self.take_line(),
                Some(b'-' | b'?' | b':') if starts_blank(&self.rest[1..]) => {
                    self.inside = node_start.take().unwrap_or(column) + 1;
                    self.take(1);
                    continue;
                }
                Some(b'&' | b'!') => self.take_until(|it| it.is_ascii_whitespace()),
                Some(b'"' | b'\'') => self.quoted(),
                Some(b'[' | b'{') => self.bracketed(),
                Some(b'|' | b'>') => {
                    self.pad(column);
                    self.take_until(|it| !"|>+-123456789".contains(it));
                    self.space_before_comment();
                    return self.take_scalar_lines();
                }
                Some(_) => {
                    self.plain(b"\n");
                    if self.next() != Some(b':') {
                        return self.take_scalar_lines();
                    }
                }
            }
            node_start.get_or_insert(column);
        }
    }

    /// A scalar without quotes, in which a quote or a bracket is only text.
    fn take_scalar_lines(&mut self) {
        self.take_line();
        while !self.rest.is_empty() {
            let depth = indentation(self.rest);
            if depth < self.inside && !self.rest[depth..].starts_with(['\r', '\n']) {
                return;
            }
            self.take_line();
        }
    }

    /// Takes at least one character, and stops at a key's colon, a comment or one of `ends`.
    fn plain(&mut self, ends: &[u8]) {
        let bytes = self.rest.as_bytes();
        let is_end = |at: &usize| match bytes[*at] {
            b':' => starts_blank(&self.rest[at + 1..]),
            b'#' => bytes[at - 1].is_ascii_whitespace(),
            other => ends.contains(&other),
        };
        self.take((1..bytes.len()).find(is_end).unwrap_or(bytes.len()));
    }

    fn line_break(&mut self) {
        self.take(1);
        self.pad(indentation(self.rest));
    }

    fn pad(&mut self, column: usize) {
        let missing = self.inside.min(MAX_PADDING).saturating_sub(column);
        self.copy.extend(std::iter::repeat_n(' ', missing));
    }

    fn space_before_comment(&mut self) {
        if self.next() == Some(b'#') {
            self.copy.push(' ');
        }
    }

    fn quoted(&mut self) {
        let quote = self.next();
        self.take(1);
        loop {
            self.take_until(|it| matches!(it, '"' | '\'' | '\\' | '\n'));
            match (self.rest.as_bytes(), quote) {
                ([], _) => return,
                ([b'\n', ..], _) => self.line_break(),
                ([b'\\', b'\'', ..], Some(b'"')) => self.rest = &self.rest[1..],
                ([b'\\', b'"' | b'\\', ..], Some(b'"')) | ([b'\'', b'\'', ..], Some(b'\'')) => {
                    self.take(2);
                }
                _ if self.next() == quote => break,
                _ => self.take(1),
            }
        }
        self.take(1);
        self.space_before_comment();
    }

    fn bracketed(&mut self) {
        let mut depth = 0_usize;
        while let Some(next) = self.next() {
            match next {
                b'[' | b'{' | b']' | b'}' => {
                    depth = if matches!(next, b'[' | b'{') { depth + 1 } else { depth - 1 };
                    self.take(1);
                    self.space_before_comment();
                    if depth == 0 {
                        return;
                    }
                }
                b'"' | b'\'' => self.quoted(),
                b'#' => self.take_until(|it| it == '\n'),
                b'\n' => self.line_break(),
                b' ' | b'\t' | b'\r' | b',' | b':' => self.take(1),
                b'&' | b'!' => self.take_until(|it| it.is_ascii_whitespace() || ",]}".contains(it)),
                b'-' if self.rest[1..].starts_with([',', ']', '}']) => {
                    self.copy.push_str("'-'");
                    self.rest = &self.rest[1..];
                }
                _ => self.plain(b"\n,[]{}"),
            }
        }
    }
}
