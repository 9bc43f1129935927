//! The output of a template, and where each line of it came from.

use std::cell::OnceCell;
use std::rc::Rc;

use crate::{Held, Origin, Problem, Result, Source, Value, limits, yaml};

/// A rendered template.
#[derive(Clone, Debug, Default)]
pub struct Rendered {
    /// The output.
    pub text: String,
    /// The values whose marks are in the output, if they were to be held back.
    pub held: Option<Held>,
    pieces: Vec<Piece>,
    /// For each line, the piece that has its first word, and the template's line.
    lines: OnceCell<Vec<(usize, u32)>>,
}

#[derive(Clone, Debug)]
struct Piece {
    start: usize,
    file: Rc<str>,
    line: u32,
    /// Whether its line breaks are those of the template, rather than of a value.
    is_verbatim: bool,
}

impl Rendered {
    /// A file that is no template.
    pub fn verbatim(source: &Source) -> Self {
        let mut rendered = Self::default();
        rendered.begin_piece(&source.file, 1, true);
        rendered.text += &source.text;
        rendered
    }

    fn begin_piece(&mut self, file: &Rc<str>, line: u32, is_verbatim: bool) {
        if self.pieces.last().is_some_and(|last| last.start == self.text.len()) {
            self.pieces.pop();
        }
        self.pieces.push(Piece { start: self.text.len(), file: file.clone(), line, is_verbatim });
    }

    pub(crate) fn write_verbatim(&mut self, text: &str, file: &Rc<str>, line: u32) -> Result<()> {
        self.begin_piece(file, line, true);
        self.text += text;
        limits::allow_text(self.text.len() + self.pieces.len() * size_of::<Piece>())?;
        limits::spend_text(text.len())
    }

    pub(crate) fn write_value(&mut self, value: &Value, file: &Rc<str>, line: u32) -> Result<()> {
        self.write_filtered(value, "", file, line)
    }

    /// For a value that `filter` has given. What one that encodes was given is what is held.
    pub(crate) fn write_filtered(
        &mut self,
        value: &Value,
        filter: &str,
        file: &Rc<str>,
        line: u32,
    ) -> Result<()> {
        self.begin_piece(file, line, false);
        limits::allow_text(self.pieces.len() * size_of::<Piece>())?;
        let Some(held) = &mut self.held else { return value.print(&mut self.text) };
        let mut text = String::new();
        value.print(&mut text)?;
        let alone = match (filter, value) {
            ("json" | "tojson", _) => crate::json::load(file, &text)?,
            ("yaml" | "yaml_encode" | "yaml_dquote" | "yaml_squote", _) => yaml::load(file, &text)?,
            (_, Value::Undefined(_) | Value::Object(_)) => text.as_str().into(),
            _ => value.deep_copy()?,
        };
        let mark = held.hold(&self.text, text, alone)?;
        self.text += &mark;
        Ok(())
    }

    /// The template's file and line behind a line of the output. Both count from 1.
    pub fn origin(&self, line: u32) -> Origin {
        let lines = self.lines.get_or_init(|| self.map_lines());
        let found = lines.get(line.saturating_sub(1) as usize).or(lines.last());
        found.map_or_else(Origin::default, |(piece, line)| {
            Origin::new(&*self.pieces[*piece].file, *line as usize)
        })
    }

    fn map_lines(&self) -> Vec<(usize, u32)> {
        let (mut lines, mut has_word) = (Vec::new(), false);
        for (index, piece) in self.pieces.iter().enumerate() {
            let end = self.pieces.get(index + 1).map_or(self.text.len(), |next| next.start);
            let mut line = piece.line;
            for byte in self.text.as_bytes().get(piece.start..end).unwrap_or_default() {
                if !has_word && *byte != b' ' {
                    lines.push((index, line));
                    has_word = true;
                }
                if *byte == b'\n' {
                    line += u32::from(piece.is_verbatim);
                    has_word = false;
                }
            }
        }
        lines
    }

    /// Reads the output as an SLS, whose mappings are `OrderedDict`s. An error has the template's
    /// line.
    pub fn load_yaml(&self) -> Result<Value> {
        yaml::load_as("", &self.text, true).map_err(|problem| self.locate(problem))
    }

    /// Moves a problem from its line in the output to that in the template.
    pub fn locate(&self, problem: Problem) -> Problem {
        match problem.origin.as_ref().map(|origin| origin.line) {
            Some(line) => problem.at(self.origin(line)),
            None => problem,
        }
    }
}
