//! `file.keyvalue`.

use std::collections::BTreeMap;

use saltern_local::fields::Word;
use saltern_sdk::{Path, Problem, Result, Spec};

use crate::edit::{self, Edit, IfMissing, Target, modules};

/// Lines of a file that give keys their values.
#[derive(Spec)]
#[spec(kind = "file.keyvalue", ownership = "part", traceless)]
pub struct KeyValue {
    /// The file's path.
    #[spec(grant = "file")]
    name: Path,
    /// One key.
    key: Option<Word>,
    /// Its value.
    value: Option<Word>,
    /// Several keys, with their values. Missing ones are added in the order of the alphabet.
    #[spec(default)]
    key_values: BTreeMap<String, Word>,
    /// What stands between a key and its value. Default: `=`.
    separator: Option<String>,
    /// Add a missing key at the end.
    #[spec(default)]
    append_if_not_found: bool,
    /// Add it at the start.
    #[spec(default)]
    prepend_if_not_found: bool,
    /// How many lines a key keeps, or -1 for all. Default: 1.
    count: Option<i64>,
    /// The characters that are taken off the start of a key's line. Default: white space.
    uncomment: Option<String>,
    /// Compare keys in any letter case.
    #[spec(default)]
    key_ignore_case: bool,
    /// Compare values in any letter case.
    #[spec(default)]
    value_ignore_case: bool,
    /// A missing file is no failure.
    #[spec(default)]
    ignore_if_missing: bool,
    /// Make a missing file.
    #[spec(default)]
    create_if_missing: bool,
    /// Show the diff. Default: true.
    show_changes: Option<bool>,
}

modules!(KeyValue);

/// A key, with how many more lines it may have.
struct Setting<'a> {
    key: &'a str,
    value: &'a str,
    room: i64,
}

fn are_equal(first: &str, second: &str, ignores_case: bool) -> bool {
    first == second || ignores_case && first.to_lowercase() == second.to_lowercase()
}

impl KeyValue {
    fn settings(&self) -> Result<Vec<Setting<'_>>> {
        let setting = |key, value| Setting { key, value, room: self.count.unwrap_or(1) };
        match (&self.key, &self.value, self.key_values.is_empty()) {
            (Some(key), Some(value), true) => Ok(vec![setting(key, value)]),
            (None, None, false) => {
                Ok(self.key_values.iter().map(|(key, value)| setting(key, value)).collect())
            }
            _ => Err(Problem::new("give either `key` and `value`, or `key_values`")),
        }
    }

    fn bare<'a>(&self, line: &'a str) -> &'a str {
        match &self.uncomment {
            Some(marks) => line.trim_start_matches(|it| marks.contains(it)),
            None => line.trim_start(),
        }
    }
}

impl Edit for KeyValue {
    fn target(&self) -> Target<'_> {
        let if_missing = match (self.create_if_missing, self.ignore_if_missing) {
            (true, _) => IfMissing::Create,
            (_, true) => IfMissing::Skip,
            _ => IfMissing::Fail,
        };
        let hides_changes = self.show_changes == Some(false);
        Target { path: &self.name, hides_changes, if_missing, ..Target::default() }
    }

    fn edit(&self, text: &str) -> Result<String> {
        let (mut settings, separator) =
            (self.settings()?, self.separator.as_deref().unwrap_or("="));
        let ending = edit::line_ending(text);
        let written = |key: &str, value: &str| format!("{key}{separator}{value}{ending}");
        let mut result = String::with_capacity(text.len());
        for line in edit::lines(text) {
            let bare = self.bare(line);
            let found = bare.split_once(separator).and_then(|(key, value)| {
                let is_it = |it: &&mut Setting<'_>| are_equal(it.key, key, self.key_ignore_case);
                Some((settings.iter_mut().find(is_it)?, key, value))
            });
            let Some((setting, key, value)) = found else {
                result += line;
                continue;
            };
            let is_right = are_equal(value.trim(), setting.value.trim(), self.value_ignore_case);
            match (bare.len() < line.len(), setting.room) {
                (true, ..=0) => result += line,
                (false, 0) => {}
                (false, _) if is_right => result += line,
                _ => result += &written(key, setting.value),
            }
            setting.room -= i64::from(setting.room > 0);
        }
        let missing = settings.iter().filter(|it| it.room > 0).map(|it| written(it.key, it.value));
        let missing: String = missing.collect();
        Ok(match missing.is_empty() {
            false if self.append_if_not_found || self.create_if_missing && text.is_empty() => {
                edit::with_last_ending(&result) + &missing
            }
            false if self.prepend_if_not_found => missing + &result,
            _ => result,
        })
    }
}
