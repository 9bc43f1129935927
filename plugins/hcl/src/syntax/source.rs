//! Source text, and places in it.

use std::ops::Range;
use std::rc::Rc;

use crate::{Origin, Problem};

/// Bytes between two checkpoints, so that a place costs the same however long its line is.
const STRIDE: usize = 256;

pub struct Source {
    pub text: String,
    /// Where the text starts.
    start: Origin,
    /// The line and column at each multiple of [`STRIDE`]. Empty for text that was inside a JSON
    /// string, all of which is blamed on that string.
    checkpoints: Vec<(u32, u32)>,
}

fn advance(from: (u32, u32), bytes: &[u8]) -> (u32, u32) {
    bytes.iter().fold(from, |(line, column), byte| match byte {
        b'\n' => (line + 1, 1),
        0x80..0xc0 => (line, column),
        _ => (line, column + 1),
    })
}

fn checkpoints(text: &str, first_column: u32) -> Vec<(u32, u32)> {
    let mut all = vec![(1, first_column)];
    for chunk in text.as_bytes().chunks(STRIDE) {
        all.push(advance(all[all.len() - 1], chunk));
    }
    all
}

impl Source {
    pub fn new(file: &str, text: &str) -> Rc<Self> {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let checkpoints = checkpoints(text, 1);
        Rc::new(Self { text: text.into(), start: Origin::new(file, 1), checkpoints })
    }

    pub fn inside(start: Origin, text: &str) -> Rc<Self> {
        Rc::new(Self { text: text.into(), start, checkpoints: Vec::new() })
    }

    /// The same text in parentheses, which take up no column.
    pub fn padded(&self) -> Rc<Self> {
        let text = format!("({} )", self.text);
        let checkpoints =
            if self.checkpoints.is_empty() { Vec::new() } else { checkpoints(&text, 0) };
        Rc::new(Self { text, start: self.start.clone(), checkpoints })
    }

    pub fn origin(&self, offset: usize) -> Origin {
        let offset = offset.min(self.text.len());
        let Some(&checkpoint) = self.checkpoints.get(offset / STRIDE) else {
            return self.start.clone();
        };
        let (line, column) =
            advance(checkpoint, &self.text.as_bytes()[offset - offset % STRIDE..offset]);
        Origin { file: self.start.file.clone(), line, column }
    }

    pub fn problem(&self, offset: usize, message: impl Into<String>) -> Problem {
        Problem::new(message).at(self.origin(offset))
    }

    pub fn place(self: &Rc<Self>, span: Range<usize>) -> Place {
        Place { source: self.clone(), span }
    }

    pub fn slice(&self, span: Range<usize>) -> &str {
        self.text.get(span).unwrap_or_default()
    }
}

#[derive(Clone)]
pub struct Place {
    source: Rc<Source>,
    pub span: Range<usize>,
}

impl Place {
    pub fn origin(&self) -> Origin {
        self.source.origin(self.span.start)
    }

    pub fn text(&self) -> &str {
        self.source.slice(self.span.clone())
    }
}
