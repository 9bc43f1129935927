//! `file.comment` and `file.uncomment`.

use crate::pattern::{self, Pattern};
use saltern_local::fields::Choice;
use saltern_sdk::{Path, Problem, Result, Spec};

use crate::edit::{self, Edit, Target, modules};

/// Lines of a file that are commented out.
#[derive(Spec)]
#[spec(kind = "file.comment", ownership = "part", traceless)]
pub struct Comment {
    /// The file's path.
    #[spec(grant = "file", backup = "backup")]
    name: Path,
    /// A regular expression for the start of such a line, without the comment's mark.
    regex: String,
    /// The mark. Default: `#`.
    char: Option<String>,
    /// The suffix of a copy of the old file, or false for none. Default: `.bak`.
    backup: Option<Choice>,
    /// It is no failure if no line matches.
    #[spec(default)]
    ignore_missing: bool,
}

/// Lines of a file that are not commented out.
#[derive(Spec)]
#[spec(kind = "file.uncomment", ownership = "part", traceless)]
pub struct Uncomment {
    /// The file's path.
    #[spec(grant = "file", backup = "backup")]
    name: Path,
    /// A regular expression for the start of such a line, without the comment's mark.
    regex: String,
    /// The mark. Default: `#`.
    char: Option<String>,
    /// The suffix of a copy of the old file, or false for none. Default: `.bak`.
    backup: Option<Choice>,
}

modules!(Comment, Uncomment);

/// A `regex`, which can be looked for behind something else.
struct Regex<'a> {
    /// Inline flags, which must stay in front.
    flags: &'a str,
    body: &'a str,
}

impl<'a> Regex<'a> {
    fn new(regex: &'a str) -> Self {
        let is_flag = |letter: &u8| b"iLmsux".contains(letter);
        let has_flag = matches!(regex.as_bytes(), [b'(', b'?', it, b')', ..] if is_flag(it));
        let (flags, body) = regex.split_at(if has_flag { 4 } else { 0 });
        Self { flags, body: body.trim_start_matches('^') }
    }

    fn behind(&self, prefix: &str) -> Result<Pattern> {
        let pattern = format!("{}{prefix}(?:{})", self.flags, self.body);
        Pattern::new(&pattern, pattern::IN_FILE, "/regex")
    }

    fn not_found(&self, path: &str) -> Problem {
        Problem::new(format!("no line of `{path}` matches `{}`", self.body)).field("/regex")
    }
}

fn rewrite(text: &str, pattern: &Pattern, change: impl Fn(&str) -> String) -> Result<String> {
    let each = |line: &str| {
        let matches = pattern.is_in(line.trim_end_matches(['\r', '\n']))?;
        Ok(if matches { change(line) } else { line.into() })
    };
    edit::lines(text).into_iter().map(each).collect()
}

impl Edit for Comment {
    fn target(&self) -> Target<'_> {
        Target { path: &self.name, backup: edit::suffix(self.backup.as_ref()), ..Target::default() }
    }

    fn edit(&self, text: &str) -> Result<String> {
        let (regex, mark) = (Regex::new(&self.regex), self.char.as_deref().unwrap_or("#"));
        let escaped = pattern::escape(mark);
        let live = regex.behind(&format!(r"^(?!\s*{escaped})"))?;
        let result = rewrite(text, &live, |line| format!("{mark}{line}"))?;
        let is_done = || regex.behind(&escaped)?.is_in(&text.replace("\r\n", "\n"));
        if result != text || self.ignore_missing || is_done()? {
            return Ok(result);
        }
        Err(regex.not_found(&self.name))
    }
}

impl Edit for Uncomment {
    fn target(&self) -> Target<'_> {
        Target { path: &self.name, backup: edit::suffix(self.backup.as_ref()), ..Target::default() }
    }

    fn edit(&self, text: &str) -> Result<String> {
        let (regex, mark) = (Regex::new(&self.regex), self.char.as_deref().unwrap_or("#"));
        let commented = regex.behind(&format!(r"^{}\s*", pattern::escape(mark)))?;
        let bare = |line: &str| line.trim_start_matches(|it| mark.contains(it)).to_owned();
        let result = rewrite(text, &commented, bare)?;
        if result != text || regex.behind(r"^[ \t]*")?.is_in(&text.replace("\r\n", "\n"))? {
            return Ok(result);
        }
        Err(regex.not_found(&self.name))
    }
}
