//! A set of templates, and what lasts while they run.

use std::collections::HashMap;
use std::rc::Rc;

use sha2::{Digest, Sha256};

use crate::evaluate::{Mark, Run};
use crate::limits::{MAX_RUN_DEPTH, MAX_STEPS};
use crate::parse::parse;
use crate::random::Random;
use crate::syntax::{File, Parsed, Template};
use crate::{Error, Map, Result, Text, Value, functions, regex};

/// What nil prints as, until a whole file or `tpl` is done.
pub(crate) const NO_VALUE: &[u8] = b"<no value>";

/// Answers `lookup API-VERSION KIND NAMESPACE NAME`.
pub type Lookup<'a> = &'a dyn Fn([&str; 4]) -> Result<Map>;

/// All that templates know beyond their data.
#[derive(Default)]
pub struct World<'a> {
    /// What every random value is made from.
    pub seed: Vec<u8>,
    /// The Unix time that `now` gives.
    pub epoch: i64,
    /// The real Unix time, by which certificates are renewed.
    pub clock: i64,
    /// Without it, `lookup` finds nothing.
    pub lookup: Option<Lookup<'a>>,
}

/// Templates that can call each other.
#[derive(Default)]
pub struct Engine<'a> {
    pub(crate) world: World<'a>,
    pub(crate) patterns: regex::Cache,
    /// The calls and the turns of loops that led to what runs now.
    pub(crate) route: Vec<Turn>,
    templates: HashMap<Text, Rc<Template>>,
    parsed_texts: HashMap<Text, Rc<Parsed>>,
    /// The texts that `tpl` is running. What they define lasts only that long.
    open_texts: Vec<Rc<Parsed>>,
    draws: HashMap<[u8; 32], u64>,
    steps: usize,
    depth: usize,
    last_called: Text,
}

pub(crate) enum Turn {
    Call(Rc<File>, usize),
    Key(Value),
}

/// What a file rendered to.
pub struct Output {
    /// The text.
    pub text: Vec<u8>,
    /// For each of its lines, the line of the template that wrote it.
    pub lines: Vec<usize>,
}

impl<'a> Engine<'a> {
    /// An engine with no templates.
    pub fn new(world: World<'a>) -> Self {
        Self { world, ..Self::default() }
    }

    /// Adds a file, and what it defines. Of two templates with one name, the later wins.
    pub fn add(&mut self, name: &str, text: Text) -> Result<()> {
        let Parsed { main, defined } = parse(File { name: Some(name.into()), text })?;
        for (name, template) in defined.into_iter().chain([(name.into(), main)]) {
            if !template.is_blank() || !self.templates.contains_key(&name) {
                self.templates.insert(name, template);
            }
        }
        Ok(())
    }

    /// Runs a file.
    pub fn render(&mut self, name: &str, data: &Value) -> Result<Output> {
        let template = self.find(name.as_bytes())?;
        (self.route, self.depth) = (vec![Turn::Key(name.into())], 0);
        self.open_texts.clear();
        let (mut text, mut marks) = (Vec::new(), Vec::new());
        Run::start(self, &template, data, &mut text, Some(&mut marks))?;
        let lines = source_lines(&text, &marks, &template.file.text);
        Ok(Output { text: without_no_value(text)?, lines })
    }

    pub(crate) fn find(&mut self, name: &[u8]) -> Result<Rc<Template>> {
        self.last_called = name.into();
        let passing = self.open_texts.iter().rev().flat_map(|parsed| &parsed.defined);
        let mut passing = passing.filter(|(other, _)| **other == *name).map(|(_, it)| it);
        let found = passing.clone().find(|it| !it.is_blank()).or_else(|| self.templates.get(name));
        found.or_else(|| passing.next()).cloned().ok_or_else(|| {
            Error::complete(format!("no template is named `{}`", String::from_utf8_lossy(name)))
        })
    }

    pub(crate) fn include(&mut self, name: &[u8], data: &Value) -> Result {
        let (template, mut text) = (self.find(name)?, Vec::new());
        Run::start(self, &template, data, &mut text, None)?;
        Ok(text.into())
    }

    pub(crate) fn tpl(&mut self, source: &Text, data: &Value) -> Result {
        if !source.iter().any(|byte| b"{<".contains(byte)) {
            return Ok(source.clone().into());
        }
        let parsed = match self.parsed_texts.get(source) {
            Some(parsed) => parsed.clone(),
            None => {
                self.spend(source.len() / 8)?;
                let parsed = Rc::new(parse(File { name: None, text: source.clone() })?);
                self.parsed_texts.insert(source.clone(), parsed.clone());
                parsed
            }
        };
        self.open_texts.push(parsed.clone());
        let mut text = Vec::new();
        Run::start(self, &parsed.main, data, &mut text, None)?;
        self.open_texts.pop();
        Ok(without_no_value(text)?.into())
    }

    pub(crate) fn spend(&mut self, steps: usize) -> Result<()> {
        self.steps = self.steps.saturating_add(steps);
        if self.steps > MAX_STEPS {
            return Err(Error::complete("the templates take more than 20 million steps"));
        }
        Ok(())
    }

    pub(crate) fn descend(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_RUN_DEPTH {
            return Err(self.too_deep());
        }
        self.spend(1)
    }

    #[cold]
    fn too_deep(&self) -> Error {
        let name = self.last_called.lossy();
        Error::complete(format!(
            "calls nest more than {MAX_RUN_DEPTH} deep in `{name}`; is it endless?"
        ))
    }

    pub(crate) fn ascend(&mut self) {
        self.depth -= 1;
    }

    /// Random bits that depend only on the seed, `salt` and the route. A call's place is the text
    /// of its line, not its number, so that an edit elsewhere in the file changes no password.
    pub(crate) fn random(&mut self, salt: &[u8]) -> Result<Random> {
        let mut hash = Sha256::new();
        let mut add = |bytes: &[u8]| {
            hash.update((bytes.len() as u64).to_be_bytes());
            hash.update(bytes);
        };
        add(&self.world.seed);
        add(salt);
        let mut searched = 0;
        for turn in &self.route {
            match turn {
                Turn::Key(key) => add(&key.to_text()?),
                Turn::Call(file, at) => {
                    let mut before = file.text[..*at].rsplit(|byte| *byte == b'\n');
                    let start = before.next().unwrap_or_default().trim_ascii_start();
                    add(start);
                    let twins = before.filter(|line| line.trim_ascii_start().starts_with(start));
                    add(&(twins.count() as u64).to_be_bytes());
                    searched += at;
                }
            }
        }
        self.spend(10 + searched / 256)?;
        let draws = self.draws.entry(hash.clone().finalize().into()).or_default();
        *draws += 1;
        Ok(Random::new(hash.chain_update(draws.to_be_bytes()).finalize().into()))
    }
}

fn without_no_value(text: Vec<u8>) -> Result<Vec<u8>> {
    match memchr::memmem::find(&text, NO_VALUE) {
        Some(_) => functions::replace(&text, NO_VALUE, b""),
        None => Ok(text),
    }
}

/// A line belongs to what wrote its first visible character.
fn source_lines(output: &[u8], marks: &[Mark], source: &[u8]) -> Vec<usize> {
    let breaks: Vec<usize> = memchr::memchr_iter(b'\n', source).collect();
    let starts = [0].into_iter().chain(memchr::memchr_iter(b'\n', output).map(|at| at + 1));
    let line_of = |start: usize| {
        let at = start + output[start..].iter().take_while(|byte| **byte == b' ').count();
        let mark = marks[..marks.partition_point(|mark| mark.output <= at)].last()?;
        let at = mark.source + if mark.is_copied { at - mark.output } else { 0 };
        Some(1 + breaks.partition_point(|end| *end < at))
    };
    starts.map(|start| line_of(start).unwrap_or(1)).collect()
}
