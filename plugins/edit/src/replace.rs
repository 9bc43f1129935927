//! `file.replace`.

use crate::pattern::{self, Pattern};
use saltern_local::fields::{Choice, Word};
use saltern_sdk::{OneOrMany, Path, Problem, Result, Spec};

use crate::edit::{self, Edit, IfMissing, Target, line_ending, modules, with_last_ending};

/// A file in which the matches of a regular expression, in Python's syntax, are replaced.
#[derive(Spec)]
#[spec(kind = "file.replace", ownership = "part", traceless)]
pub struct Replace {
    /// The file's path.
    #[spec(grant = "file", backup = "backup")]
    name: Path,
    /// What to look for.
    pattern: Word,
    /// What to put in its place, with `\1` or `\g<name>` for a group.
    repl: Word,
    /// How many matches to replace. Default: all.
    #[spec(default)]
    count: usize,
    /// Python's flags, by name or number. Default: `MULTILINE`.
    flags: Option<OneOrMany<Word>>,
    /// Has no effect: the file is searched whole.
    bufsize: Option<Word>,
    /// With no match, add `repl` as the last line.
    #[spec(default)]
    append_if_not_found: bool,
    /// Or as the first.
    #[spec(default)]
    prepend_if_not_found: bool,
    /// What to add then, in place of `repl`.
    not_found_content: Option<Word>,
    /// The suffix of a copy of the old file, or false for none. Default: `.bak`.
    backup: Option<Choice>,
    /// Show the diff. Default: true.
    show_changes: Option<bool>,
    /// It is no failure if there is no such file.
    #[spec(default)]
    ignore_if_missing: bool,
    /// A backslash in `repl` is just that.
    #[spec(default)]
    backslash_literal: bool,
}

modules!(Replace);

impl Edit for Replace {
    fn target(&self) -> Target<'_> {
        Target {
            path: &self.name,
            backup: edit::suffix(self.backup.as_ref()),
            hides_changes: self.show_changes == Some(false),
            if_missing: if self.ignore_if_missing { IfMissing::Skip } else { IfMissing::Fail },
            ..Target::default()
        }
    }

    fn edit(&self, text: &str) -> Result<String> {
        if self.append_if_not_found && self.prepend_if_not_found {
            return Err(Problem::new("give only one place for text that is not found")
                .field("/prepend_if_not_found"));
        }
        let flags = pattern::file_flags(self.flags.as_ref().map(|it| &*it.0))?;
        let repl = self.repl.replace('\\', if self.backslash_literal { r"\\" } else { r"\" });
        let pattern = Pattern::new(&self.pattern, flags, "/pattern")?;
        let (result, matches) = pattern.replace(text, &repl, self.count)?;
        if matches > 0 || !(self.append_if_not_found || self.prepend_if_not_found) {
            return Ok(result);
        }
        let added = self.not_found_content.as_ref().unwrap_or(&self.repl);
        let as_line = format!(r"^{}($|(?=\r\n))", pattern::escape(added));
        let ending = line_ending(text);
        Ok(if Pattern::new(&as_line, flags, "/repl")?.is_in(text)? {
            result
        } else if self.prepend_if_not_found {
            [added, ending, text].concat()
        } else {
            with_last_ending(text) + added + ending
        })
    }
}
