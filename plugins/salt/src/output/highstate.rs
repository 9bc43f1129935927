//! The `highstate` format: a block or a line for each state, and a summary.

use std::fmt::Arguments;

use saltern_jinja::{Dict, Value};
use saltern_sdk::{Problem, Result};

use super::nested;
use super::palette::{Colour, Palette};
use crate::data::Settings;

/// Where a comment's further lines and the changes start.
const BODY_INDENT: usize = 14;
const DETAILS: [(&str, Detail); 4] = [
    ("full", Detail::Full),
    ("terse", Detail::Terse),
    ("mixed", Detail::Failures),
    ("changes", Detail::Changes),
];

/// What came of one state.
#[derive(Clone, Default)]
pub struct StateResult {
    pub module: String,
    pub function: String,
    pub id: String,
    pub name: String,
    pub sls: Option<String>,
    /// `None` if it would change.
    pub result: Option<bool>,
    pub comment: String,
    pub changes: Dict,
    /// Microseconds since local midnight.
    pub began: u64,
    /// Microseconds.
    pub took: u64,
}

impl StateResult {
    /// Its key and its value, as the other formats print them.
    pub fn entry(&self, number: usize) -> (String, Dict) {
        let Self { module, function, id, name, .. } = self;
        let fields: [(&str, Value); 9] = [
            ("name", name.into()),
            ("changes", self.changes.clone().into()),
            ("result", self.result.into()),
            ("comment", (&self.comment).into()),
            ("__sls__", self.sls.as_ref().into()),
            ("__run_num__", number.into()),
            ("start_time", self.start_time().into()),
            ("duration", self.duration()),
            ("__id__", id.into()),
        ];
        (format!("{module}_|-{id}_|-{name}_|-{function}"), Dict::from_iter(fields))
    }

    /// Reads the entries back, in the order of their run. `None` for any other value.
    pub fn all_in(value: &Value) -> Option<Vec<Self>> {
        let read = |(key, fields): (Value, Value)| {
            let (key, fields) = (key.as_str()?, fields.as_dict()?);
            let seconds = fields
                .text("start_time")?
                .split(':')
                .try_fold(0.0, |all, part| Some(all * 60.0 + part.parse::<f64>().ok()?))?;
            let state = Self {
                module: key.split_once("_|-")?.0.into(),
                function: key.rsplit_once("_|-")?.1.into(),
                id: fields.text("__id__")?,
                name: fields.text("name")?,
                sls: fields.text("__sls__"),
                result: fields.given("result").map(|it| it.is_true()),
                comment: fields.text("comment")?,
                changes: fields.get("changes")?.as_dict()?.clone(),
                began: (seconds * 1e6).round() as u64,
                took: (fields.get("duration")?.as_float()? * 1e3).round() as u64,
            };
            Some((fields.get("__run_num__")?.as_int()?, state))
        };
        let mut all =
            value.as_dict()?.entries().into_iter().map(read).collect::<Option<Vec<_>>>()?;
        all.sort_by_key(|it| it.0);
        Some(all.into_iter().map(|it| it.1).collect())
    }

    fn start_time(&self) -> String {
        let (seconds, rest) = (self.began / 1_000_000, self.began % 1_000_000);
        format!("{:02}:{:02}:{:02}.{rest:06}", seconds / 3600, seconds / 60 % 60, seconds % 60)
    }

    fn duration(&self) -> Value {
        milliseconds(self.took).into()
    }

    fn is_clean(&self) -> bool {
        self.result == Some(true) && self.changes.is_empty()
    }

    fn colour(&self) -> Colour {
        match self.result {
            Some(false) => Colour::Red,
            None => Colour::BrightYellow,
            Some(true) if self.changes.is_empty() => Colour::Green,
            Some(true) => Colour::Cyan,
        }
    }
}

fn milliseconds(microseconds: u64) -> f64 {
    microseconds as f64 / 1000.0
}

/// Which states get a whole block.
#[derive(Clone, Copy)]
enum Detail {
    Full,
    Terse,
    Failures,
    Changes,
}

/// The `state_…` settings.
pub struct Style {
    detail: Detail,
    /// The ID stands for the name.
    by_id: bool,
    lists_clean: bool,
    has_times: bool,
    is_tabular: bool,
}

impl Style {
    /// `setting` looks for a flag, and then for a key of the config.
    pub fn new(setting: &dyn Fn(&str, &str) -> Option<Value>) -> Result<Self> {
        let is_on = |flag, key, usually| setting(flag, key).map_or(usually, |it| it.is_true());
        let named = setting("state-output", "state_output");
        let named = named.map_or("full".into(), |it| it.to_string().to_lowercase());
        let stem = named.strip_suffix("_id");
        let detail = DETAILS.iter().find(|it| it.0 == stem.unwrap_or(&named)).ok_or_else(|| {
            Problem::new(format!("the `state_output` `{named}` is not supported"))
                .suggest(&named, DETAILS.map(|it| it.0))
        })?;
        Ok(Self {
            detail: detail.1,
            by_id: stem.is_some(),
            lists_clean: is_on("state-verbose", "state_verbose", true)
                && !is_on("output-diff", "state_output_diff", false),
            has_times: is_on("", "state_output_profile", true),
            is_tabular: is_on("", "state_tabular", false),
        })
    }
}

pub fn draw_errors(host: &str, errors: &[String], palette: Palette) -> String {
    let mut text = String::new();
    palette.line(&mut text, 0, Colour::BrightRed, format_args!("{host}:"));
    palette.line(&mut text, 4, Colour::BrightRed, "Data failed to compile:");
    for error in errors {
        palette.line(&mut text, 0, Colour::BrightRed, format_args!("----------\n    {error}"));
    }
    text
}

pub fn draw(
    host: &str,
    results: &[StateResult],
    style: &Style,
    palette: Palette,
) -> Result<String> {
    let mut page = Page { text: String::with_capacity(results.len() * 256), style, palette };
    let last_trouble = results.iter().rfind(|it| it.result != Some(true));
    let colour = last_trouble.map_or(Colour::Green, StateResult::colour);
    palette.line(&mut page.text, 0, colour, format_args!("{host}:"));
    for state in results.iter().filter(|it| style.lists_clean || !it.is_clean()) {
        let name = if style.by_id { &state.id } else { &state.name };
        let is_whole = match style.detail {
            Detail::Full => true,
            Detail::Terse => false,
            Detail::Failures => state.result == Some(false),
            Detail::Changes => !state.is_clean(),
        };
        if is_whole { page.block(state, name)? } else { page.row(state, name) }
    }
    page.summary(host, results);
    Ok(page.text)
}

struct Page<'a> {
    text: String,
    style: &'a Style,
    palette: Palette,
}

impl Page<'_> {
    fn block(&mut self, state: &StateResult, name: &str) -> Result<()> {
        let (StateResult { module, function, id, .. }, palette) = (state, self.palette);
        palette.line(&mut self.text, 0, state.colour(), "----------");
        let mut field =
            |words: Arguments<'_>| palette.line(&mut self.text, 4, state.colour(), words);
        field(format_args!("      ID: {id}"));
        field(format_args!("Function: {module}.{function}"));
        if name != id {
            field(format_args!("    Name: {name}"));
        }
        field(format_args!("  Result: {}", Value::from(state.result)));
        let margin = format!("\n{:BODY_INDENT$}", "");
        field(format_args!(" Comment: {}", state.comment.trim().replace('\n', &margin)));
        if self.style.has_times {
            field(format_args!(" Started: {}", state.start_time()));
            field(format_args!("Duration: {} ms", state.duration()));
        }
        palette.line(&mut self.text, 0, state.colour(), "     Changes:   ");
        if state.changes.is_empty() {
            return Ok(());
        }
        nested::write(&mut self.text, &state.changes.clone().into(), BODY_INDENT, palette, false)
    }

    fn row(&mut self, state: &StateResult, name: &str) {
        let StateResult { module, function, .. } = state;
        let result = match state.result {
            Some(false) => "Failed",
            None => "Differs",
            Some(true) if state.changes.is_empty() => "Clean",
            Some(true) => "Changed",
        };
        let (started, took) = (state.start_time(), state.duration().to_string());
        let times = match (self.style.has_times, self.style.is_tabular) {
            (false, _) => String::new(),
            (true, true) => format!("{started} [{took:>7} ms] "),
            (true, false) => format!(" - Started: {started} - Duration: {took} ms"),
        };
        let words = match self.style.is_tabular {
            true => format!("{times}{module:>10}.{function:<10} {result:7}   Name: {name}"),
            false => {
                format!(" Name: {name} - Function: {module}.{function} - Result: {result}{times}")
            }
        };
        self.palette.line(
            &mut self.text,
            usize::from(!self.style.is_tabular),
            state.colour(),
            words,
        );
    }

    fn summary(&mut self, host: &str, results: &[StateResult]) {
        let (text, palette) = (&mut self.text, self.palette);
        let count = |result| results.iter().filter(|it| it.result == result).count();
        let [done, pending, failed] = [Some(true), None, Some(false)].map(count);
        let changed = results.iter().filter(|it| !it.changes.is_empty()).count();
        let digits =
            if results.is_empty() { 0 } else { done.max(pending).max(failed).to_string().len() };
        let rule = "-".repeat("Succeeded: ".len() + digits);
        palette.line(text, 0, Colour::Cyan, format_args!("\nSummary for {host}\n{rule}"));
        palette.paint(text, Colour::Green, format_args!("Succeeded: {:>digits$}", done + pending));
        let remarks =
            [("unchanged", pending, Colour::BrightYellow), ("changed", changed, Colour::Green)];
        let mut joint = " (";
        for (label, count, colour) in remarks.into_iter().filter(|it| it.1 > 0) {
            *text += std::mem::replace(&mut joint, ", ");
            palette.paint(text, colour, format_args!("{label}={count}"));
        }
        *text += if pending + changed > 0 { ")\n" } else { "\n" };
        let colour = if failed > 0 { Colour::Red } else { Colour::Cyan };
        palette.line(text, 0, colour, format_args!("Failed:    {failed:>digits$}"));
        let (total, width) = (results.len(), digits + 4);
        palette.line(
            text,
            0,
            Colour::Cyan,
            format_args!("{rule}\nTotal states run: {total:>width$}"),
        );
        if self.style.has_times {
            let took = milliseconds(results.iter().fold(0, |all, it| it.took.saturating_add(all)));
            let (took, unit) = if took > 999.0 { (took / 1000.0, "s") } else { (took, "ms") };
            let width = digits + 6;
            palette.line(
                text,
                0,
                Colour::Cyan,
                format_args!("Total run time: {took:>width$.3} {unit}"),
            );
        }
    }
}
