//! `file.blockreplace`.

use crate::pattern::Pattern;
use saltern_local::fields::{Choice, Word};
use saltern_sdk::{Path, Problem, Result, Spec};

use crate::edit::{self, Edit, Target, line_ending, modules, with_last_ending};

/// The lines between two markers in a file.
#[derive(Spec)]
#[spec(kind = "file.blockreplace", ownership = "part", traceless)]
pub struct BlockReplace {
    /// The file's path.
    #[spec(grant = "file", backup = "backup")]
    name: Path,
    /// Text in the line before the block. Default: `#-- start managed zone --`.
    marker_start: Option<String>,
    /// The text after the block. Default: `#-- end managed zone --`.
    marker_end: Option<String>,
    /// What goes between them.
    #[spec(default)]
    content: Word,
    /// With no markers in the file, put the block at its end.
    #[spec(default)]
    append_if_not_found: bool,
    /// Or at its start.
    #[spec(default)]
    prepend_if_not_found: bool,
    /// Or before the first line that matches this regular expression.
    insert_before_match: Option<String>,
    /// Or after it.
    insert_after_match: Option<String>,
    /// Put a newline after `content`. Default: if it ends in none.
    append_newline: Option<bool>,
    /// The suffix of a copy of the old file, or false for none. Default: `.bak`.
    backup: Option<Choice>,
    /// Show the diff. Default: true.
    show_changes: Option<bool>,
}

modules!(BlockReplace);

impl BlockReplace {
    fn body(&self, ending: &str) -> String {
        let body = self.content.replace("\r\n", "\n").replace('\n', ending);
        let needs_newline = self.append_newline.unwrap_or(!body.ends_with('\n'));
        body + if needs_newline { ending } else { "" }
    }

    /// Where in `text` a new block goes.
    fn place(&self, text: &str) -> Result<Option<usize>> {
        let (pattern, field) = match (&self.insert_before_match, &self.insert_after_match) {
            _ if self.prepend_if_not_found => return Ok(Some(0)),
            _ if self.append_if_not_found => return Ok(Some(text.len())),
            (Some(pattern), _) => (pattern, "/insert_before_match"),
            (_, Some(pattern)) => (pattern, "/insert_after_match"),
            (None, None) => return Ok(None),
        };
        let (pattern, mut at) = (Pattern::new(pattern, 0, field)?, 0);
        for line in edit::lines(text) {
            if pattern.is_in(line)? {
                return Ok(Some(at + self.insert_after_match.as_ref().map_or(0, |_| line.len())));
            }
            at += line.len();
        }
        Ok(None)
    }
}

impl Edit for BlockReplace {
    fn target(&self) -> Target<'_> {
        Target {
            path: &self.name,
            backup: edit::suffix(self.backup.as_ref()),
            hides_changes: self.show_changes == Some(false),
            ..Target::default()
        }
    }

    fn edit(&self, text: &str) -> Result<String> {
        let ways = [
            self.append_if_not_found,
            self.prepend_if_not_found,
            self.insert_before_match.is_some(),
            self.insert_after_match.is_some(),
        ];
        if ways.into_iter().filter(|is_given| *is_given).count() > 1 {
            return Err(Problem::new("give only one place for a block that is not found"));
        }
        let start = self.marker_start.as_deref().unwrap_or("#-- start managed zone --");
        let end = self.marker_end.as_deref().unwrap_or("#-- end managed zone --");
        let (ending, body) = (line_ending(text), self.body(line_ending(text)));
        let (mut result, mut is_inside, mut is_found) = (String::new(), false, false);
        for line in edit::lines(text) {
            if line.contains(start) || !is_inside {
                is_inside |= line.contains(start);
                result += line;
            } else if let Some(at) = line.find(end) {
                (is_inside, is_found) = (false, true);
                result.extend([&body, line[at..].trim_end_matches(['\r', '\n']), ending]);
            }
        }
        let lacks = |marker, field| {
            Problem::new(format!("`{}` lacks the marker `{marker}`", self.name)).field(field)
        };
        if is_inside {
            return Err(lacks(end, "/marker_end"));
        }
        if is_found {
            return Ok(result);
        }
        let no_place = || lacks(start, "/marker_start").hint("set `append_if_not_found: true`");
        let (before, after) = text.split_at(self.place(text)?.ok_or_else(no_place)?);
        Ok([&with_last_ending(before), start, ending, &body, end, ending, after].concat())
    }
}
