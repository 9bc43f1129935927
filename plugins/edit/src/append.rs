//! `file.append` and `file.prepend`.

use crate::pattern::{self, Pattern};
use saltern_local::fields::Word;
use saltern_sdk::{OneOrMany, Path, Result, Spec};

use crate::edit::{Edit, IfMissing, Target, line_ending, modules, with_last_ending};

/// Text at the end of a file, unless the file has it anywhere. A missing file is made.
#[derive(Spec)]
#[spec(kind = "file.append", ownership = "part", traceless)]
pub struct Append {
    /// The file's path.
    #[spec(grant = "file", parents = "makedirs")]
    name: Path,
    /// The text, or a list of texts that are looked for one by one.
    text: OneOrMany<Word>,
    /// Make missing folders above it.
    #[spec(default)]
    makedirs: bool,
    /// Look for the text however it is spaced. If false, it is a regular expression. Default: true.
    ignore_whitespace: Option<bool>,
    /// Show the diff. Default: true.
    show_changes: Option<bool>,
}

/// Text at the start of a file, unless the file has it anywhere. A missing file is made.
#[derive(Spec)]
#[spec(kind = "file.prepend", ownership = "part", traceless)]
pub struct Prepend {
    /// The file's path.
    #[spec(grant = "file", parents = "makedirs")]
    name: Path,
    /// The text, or a list of texts that are looked for one by one.
    text: OneOrMany<Word>,
    /// Make missing folders above it.
    #[spec(default)]
    makedirs: bool,
    /// The text counts only at the very start.
    #[spec(default)]
    header: bool,
    /// Show the diff. Default: true.
    show_changes: Option<bool>,
}

modules!(Append, Prepend);

fn target(path: &str, makedirs: bool, show_changes: Option<bool>) -> Target<'_> {
    let if_missing = if makedirs { IfMissing::CreateWithParents } else { IfMissing::Create };
    Target { path, if_missing, hides_changes: show_changes == Some(false), ..Target::default() }
}

/// Whether whole lines of `text` hold the words of `wanted`, with any space or none between them.
fn holds(text: &str, wanted: &str) -> bool {
    let words = Vec::from_iter(wanted.split_ascii_whitespace());
    if words.is_empty() {
        return wanted.is_empty() || text.split('\n').any(|line| line.trim().is_empty());
    }
    let mut starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1));
    starts.any(|start| {
        let line = text[start..].trim_start_matches([' ', '\t']);
        let rest = words.iter().try_fold(line, |rest, word| {
            // From a blank line, the next one's try is the same.
            let skips = rest.len() < line.len();
            if skips { rest.trim_ascii_start() } else { rest }.strip_prefix(word)
        });
        rest.is_some_and(|rest| rest.split('\n').next().is_none_or(|end| end.trim().is_empty()))
    })
}

fn as_lines<'a>(texts: impl IntoIterator<Item = &'a Word>, ending: &str) -> String {
    texts.into_iter().flat_map(|text| text.lines()).flat_map(|line| [line, ending]).collect()
}

impl Edit for Append {
    fn target(&self) -> Target<'_> {
        target(&self.name, self.makedirs, self.show_changes)
    }

    fn edit(&self, text: &str) -> Result<String> {
        let mut lacking = Vec::new();
        for wanted in &self.text.0 {
            let is_there = match self.ignore_whitespace {
                Some(false) => Pattern::new(wanted, pattern::IN_FILE, "/text")?.is_in(text)?,
                _ => holds(text, wanted),
            };
            lacking.extend((!is_there).then_some(wanted));
        }
        let added = as_lines(lacking, line_ending(text));
        Ok(if added.is_empty() { text.into() } else { with_last_ending(text) + &added })
    }
}

impl Edit for Prepend {
    fn target(&self) -> Target<'_> {
        target(&self.name, self.makedirs, self.show_changes)
    }

    fn edit(&self, text: &str) -> Result<String> {
        let lacking = self.text.0.iter().filter(|wanted| self.header || !holds(text, wanted));
        let added = as_lines(lacking, line_ending(text));
        let is_there = self.header && with_last_ending(text).starts_with(&added);
        Ok(if is_there { text.into() } else { added + text })
    }
}
