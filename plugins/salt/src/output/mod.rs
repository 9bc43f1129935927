//! Salt's output formats.

mod highstate;
mod nested;
mod palette;
#[cfg(test)]
mod tests;

use saltern_fleet_protocol::{Return, Returns};
use saltern_jinja::{Dict, Value, json, yaml};
use saltern_sdk::{Problem, Result};

pub use self::highstate::StateResult;
use self::palette::Palette;
use crate::data::{Settings, single, texts};

/// What a masterless call files its result under.
const HOST: &str = "local";

const FORMATS: [(&str, Format); 8] = [
    ("highstate", Format::Highstate),
    ("nested", Format::Nested),
    ("json", Format::Json),
    ("yaml", Format::Yaml),
    ("txt", Format::Text),
    ("raw", Format::Raw),
    ("newline_values_only", Format::Values),
    ("quiet", Format::Quiet),
];

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Highstate,
    Nested,
    Json,
    Yaml,
    Text,
    Raw,
    Values,
    Quiet,
}

/// A problem as Salt's users expect it: one text, with its place first.
pub fn in_words(problem: &Problem) -> String {
    let place = problem.origin.as_ref().map(|origin| format!("{origin}: ")).unwrap_or_default();
    let hint = problem.hint.as_ref().map(|hint| format!(" ({hint})")).unwrap_or_default();
    format!("{place}{problem}{hint}")
}

/// Prints as the flags and the config say.
pub struct Printer {
    /// With none, each function has its own.
    format: Option<Format>,
    indent: Option<i64>,
    palette: Palette,
    style: highstate::Style,
}

impl Printer {
    /// Fails at once on a setting that is wrong, so that no run is made whose result is then lost.
    pub fn new(flags: &Dict, config: &Dict, takes_colours: bool) -> Result<Self> {
        let setting = |flag: &str, key: &str| flags.given(flag).or_else(|| config.given(key));
        let named = |name: Value| {
            let name = name.to_string();
            FORMATS.iter().find(|it| it.0 == name).map(|it| it.1).ok_or_else(|| {
                Problem::new(format!("the output format `{name}` is not supported"))
                    .suggest(&name, FORMATS.map(|it| it.0))
            })
        };
        let has_colours = takes_colours && config.given("color").is_none_or(|it| it.is_true());
        Ok(Self {
            format: setting("out", "output").map(named).transpose()?,
            indent: setting("out-indent", "output_indent").and_then(|it| it.as_int()),
            palette: Palette { has_colours },
            style: highstate::Style::new(&setting)?,
        })
    }

    /// What a function has returned.
    pub fn value(&self, value: &Value, has_failed: bool) -> Result<String> {
        self.document(&single(HOST, value.clone()), has_failed)
    }

    /// What minions have returned. `is_run` says that those are the results of states.
    pub fn returns(&self, Returns { all, is_run, are_one }: &Returns) -> Result<String> {
        let format =
            self.format.unwrap_or(if *is_run { Format::Highstate } else { Format::Nested });
        if *are_one && format != Format::Highstate {
            let whole = Dict::from_iter(all.iter().map(|it| (&it.id, Value::from(&it.value))));
            return self.document(&whole.into(), all.iter().any(|it| it.code != 0));
        }
        let one = |Return { id, value, code }: &Return| {
            let value = Value::from(value);
            match (format == Format::Highstate, StateResult::all_in(&value), value.as_items()) {
                (true, Some(states), _) => highstate::draw(id, &states, &self.style, self.palette),
                (true, _, Some(errors)) if *is_run => {
                    Ok(highstate::draw_errors(id, &texts(Some(errors.into())), self.palette))
                }
                _ => self.document(&single(id, value), *code != 0),
            }
        };
        all.iter().map(one).collect()
    }

    /// Any value. In the formats that go by lines, the keys of a mapping are taken for hosts.
    pub fn document(&self, whole: &Value, has_failed: bool) -> Result<String> {
        let by_host =
            || whole.as_dict().map_or_else(|| vec![(HOST.into(), whole.clone())], Dict::entries);
        let indent = self.indent.map_or(Ok(4), usize::try_from).ok();
        Ok(match self.format.unwrap_or(Format::Nested) {
            Format::Highstate | Format::Nested => {
                let mut text = String::new();
                nested::write(&mut text, whole, 0, self.palette, has_failed)?;
                text
            }
            Format::Json => {
                json::dump(whole, &json::Style { indent, ..Default::default() })? + "\n"
            }
            Format::Yaml => {
                let style = match indent.map(|it| self.indent.and(Some(it))) {
                    Some(Some(indent)) => yaml::Style { indent, ..yaml::Style::BLOCK },
                    Some(None) => yaml::Style::BLOCK,
                    None => yaml::Style::FLOW,
                };
                yaml::dump(whole, style)?
            }
            Format::Text => {
                String::from_iter(by_host().iter().map(|(host, value)| match value.as_str() {
                    Some(text) => text.lines().map(|line| format!("{host}: {line}\n")).collect(),
                    None => format!("{host}: {value}\n"),
                }))
            }
            Format::Raw => whole.repr() + "\n",
            Format::Values => {
                let items = by_host().into_iter().flat_map(|(_, value)| {
                    value
                        .as_dict()
                        .map(Dict::values)
                        .or_else(|| value.as_items())
                        .unwrap_or(vec![value])
                });
                items.map(|item| format!("{item}\n")).collect()
            }
            Format::Quiet => String::new(),
        })
    }

    /// What came of a run of states.
    pub fn states(&self, results: &[StateResult]) -> Result<String> {
        if self.format.is_none_or(|it| it == Format::Highstate) {
            return highstate::draw(HOST, results, &self.style, self.palette);
        }
        let entries = results.iter().enumerate().map(|(number, it)| it.entry(number));
        let has_failed = results.iter().any(|it| it.result == Some(false));
        self.value(&Dict::from_iter(entries).into(), has_failed)
    }

    /// Why states could not be run at all.
    pub fn errors(&self, errors: &[String]) -> Result<String> {
        match self.format {
            None | Some(Format::Highstate) => {
                Ok(highstate::draw_errors(HOST, errors, self.palette))
            }
            Some(_) => self.value(&errors.iter().collect(), true),
        }
    }
}
