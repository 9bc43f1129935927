//! A chart's folder, without what `.helmignore` names.

use saltern_gotemplate::path;
use saltern_gotemplate::regex::Regex;
use saltern_sdk::prelude::*;

use crate::chart::{self, Budget, File};
use crate::glob;

const ALWAYS_IGNORED: [&str; 2] = ["templates/.?*", "/.git"];

struct Rule {
    pattern: Regex,
    is_for_paths: bool,
    is_for_folders: bool,
    is_negated: bool,
}

impl Rule {
    fn parse(line: &str) -> Result<Self, &'static str> {
        if line.contains("**") {
            return Err("`.helmignore` does not support `**`");
        }
        let rule = line.strip_prefix('!').unwrap_or(line);
        let pattern = rule.strip_suffix('/').unwrap_or(rule);
        Ok(Self {
            pattern: glob::simple(pattern.strip_prefix('/').unwrap_or(pattern))
                .ok_or("the pattern is malformed")?,
            is_for_paths: pattern.contains('/'),
            is_for_folders: rule.ends_with('/'),
            is_negated: line.starts_with('!'),
        })
    }

    /// Unlike git's, a rule with `!` brings nothing back: it ignores all that it does not match.
    fn ignores(&self, name: &str, is_folder: bool) -> bool {
        let subject = if self.is_for_paths { name } else { path::base(name) };
        ((is_folder || !self.is_for_folders) && self.pattern.is_match(subject)) != self.is_negated
    }
}

pub fn read(source: &Source, folder: &str, budget: &mut Budget) -> Result<Vec<File>> {
    let full = |name: &str| path::clean(&format!("{folder}/{name}"));
    let text = source.read_text(&full(".helmignore"))?.unwrap_or_default();
    let mut rules = Vec::new();
    for (index, line) in text.lines().map(str::trim).chain(ALWAYS_IGNORED).enumerate() {
        if !line.is_empty() && !line.starts_with('#') {
            let fail = |why| Problem::new(why).at(Origin::new(full(".helmignore"), index + 1));
            rules.push(Rule::parse(line).map_err(fail)?);
        }
    }
    let (mut files, mut unread) = (Vec::new(), vec![String::new()]);
    while let Some(prefix) = unread.pop() {
        for entry in source.entries(&full(&prefix))? {
            let name = [&*prefix, &entry.name].concat();
            if rules.iter().any(|rule| rule.ignores(&name, entry.is_folder)) {
                continue;
            }
            if entry.is_folder {
                budget.take(&full(&name), 0)?;
                unread.push(name + "/");
            } else {
                let dangles =
                    || Problem::new("the link leads nowhere").at(Origin::new(full(&name), 0));
                let bytes = source.read(&full(&name))?.ok_or_else(dangles)?;
                budget.take(&full(&name), bytes.len() as u64)?;
                files.push(chart::file(name, &bytes));
            }
        }
    }
    files.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(files)
}
