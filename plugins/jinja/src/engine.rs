//! What a caller needs to render.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use crate::regex::Regex;
use crate::syntax::{self, Template};
use crate::{Args, Dict, Rendered, Result, Value, limits, render};

const MAX_KEPT_PATTERNS: usize = 256;

/// The text of a template.
#[derive(Clone, Debug)]
pub struct Source {
    /// Its name in errors.
    pub file: Rc<str>,
    /// What it says.
    pub text: Rc<str>,
}

impl Source {
    /// A template with this name and text.
    pub fn new(file: impl Into<Rc<str>>, text: impl Into<Rc<str>>) -> Self {
        Self { file: file.into(), text: text.into() }
    }
}

/// What lies outside a template.
pub trait Host {
    /// The template at a path from the file root, which has no `.` or `..` in it.
    fn load(&self, path: &str) -> Result<Option<Source>>;

    /// Whether `'module.function' in salt`.
    fn has_function(&self, name: &str) -> bool;

    /// Runs `salt['module.function'](…)`, or says that there is no such function. As in Salt, an
    /// argument may be or hold [`Value::Undefined`].
    fn call(&self, name: &str, args: Args) -> Result<Value>;
}

/// Salt's settings for Jinja.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    /// Drops the line break after a `{% %}`.
    pub trim_blocks: bool,
    /// Drops the spaces before a `{% %}` that starts a line.
    pub lstrip_blocks: bool,
    /// Keeps the last line break of included files too.
    pub keep_trailing_newline: bool,
    /// Makes a missing name empty, not an error.
    pub allow_undefined: bool,
    /// Prints a mark for each value, which [`Rendered::held`] then has.
    pub holds_values: bool,
}

impl Options {
    /// Takes one key of `jinja_env` or `jinja_sls_env`.
    pub fn set(&mut self, name: &str, value: &Value) -> Result<()> {
        match name.to_lowercase().as_str() {
            "trim_blocks" => self.trim_blocks = value.is_true(),
            "lstrip_blocks" => self.lstrip_blocks = value.is_true(),
            "keep_trailing_newline" => self.keep_trailing_newline = value.is_true(),
            fixed => return Self::require_default(fixed, value),
        }
        Ok(())
    }

    fn require_default(name: &str, value: &Value) -> Result<()> {
        let default = match name {
            "line_statement_prefix" | "line_comment_prefix" => None,
            "block_start_string" => Some("{%"),
            "block_end_string" => Some("%}"),
            "variable_start_string" => Some("{{"),
            "variable_end_string" => Some("}}"),
            "comment_start_string" => Some("{#"),
            "comment_end_string" => Some("#}"),
            "newline_sequence" => Some("\n"),
            _ => fail!("there is no Jinja setting `{name}`"),
        };
        if *value != default.into() {
            fail!("changing the Jinja setting `{name}` is not supported");
        }
        Ok(())
    }
}

/// The file, the options, and whether a `#jinja2:` line counts.
type TemplateKey = (Rc<str>, Options, bool);
/// A template, with the text that it was compiled from.
type Compiled = (Rc<str>, Rc<Template>);
/// The pattern and its flags.
type PatternKey = (String, u32);

/// Renders templates, and keeps them compiled.
#[derive(Default)]
pub struct Engine {
    templates: RefCell<HashMap<TemplateKey, Compiled>>,
    patterns: RefCell<HashMap<PatternKey, Rc<Regex>>>,
}

impl Engine {
    /// Renders a template. It may change the lists and dicts among `variables`, but not
    /// `variables` itself. A `./` name starts at the variable `tpldir`.
    pub fn render(
        &self,
        host: &dyn Host,
        source: &Source,
        variables: &Dict,
        options: Options,
    ) -> Result<Rendered> {
        let _level = limits::descend()?;
        let template = self.compile(source, options, true)?;
        let mut rendered = render::render(self, host, &template, variables).map_err(|problem| {
            let is_elsewhere = problem.origin.as_ref().is_some_and(|it| it.file != *source.file);
            match problem.hint {
                None if is_elsewhere => problem.hint(format!("`{}` leads here", source.file)),
                _ => problem,
            }
        })?;
        if source.text.ends_with('\n') {
            rendered.text.push('\n');
        }
        Ok(rendered)
    }

    pub(crate) fn compile(
        &self,
        source: &Source,
        options: Options,
        reads_header: bool,
    ) -> Result<Rc<Template>> {
        let key = (source.file.clone(), options, reads_header);
        if let Some((text, template)) = self.templates.borrow().get(&key)
            && (Rc::ptr_eq(text, &source.text) || *text == source.text)
        {
            return Ok(template.clone());
        }
        let template = Rc::new(syntax::parse(source, options, reads_header)?);
        self.templates.borrow_mut().insert(key, (source.text.clone(), template.clone()));
        Ok(template)
    }

    pub(crate) fn regex(&self, pattern: &str, flags: u32) -> Result<Rc<Regex>> {
        let (key, mut patterns) = ((pattern.to_owned(), flags), self.patterns.borrow_mut());
        if let Some(regex) = patterns.get(&key) {
            return Ok(regex.clone());
        }
        if patterns.len() >= MAX_KEPT_PATTERNS {
            patterns.clear();
        }
        // Compiling takes about as long as a thousand steps.
        limits::spend(1000)?;
        let regex = Rc::new(Regex::new(pattern, flags)?);
        patterns.insert(key, regex.clone());
        Ok(regex)
    }
}
