//! `file.line`.

use crate::pattern::{self, Pattern};
use saltern_local::attributes::Wanted;
use saltern_local::fields::{Choice, Word};
use saltern_sdk::{Path, Problem, Result, Spec};

use crate::edit::{self, Edit, IfMissing, Target, line_ending, modules};

/// One line of a file.
#[derive(Spec)]
#[spec(kind = "file.line", ownership = "part", traceless)]
pub struct Line {
    /// The file's path.
    #[spec(grant = "file", backup = "backup")]
    name: Path,
    /// `ensure`, `replace`, `delete` or `insert`. An `insert` by `location`, or between two lines,
    /// adds a line on every run.
    mode: String,
    /// The line.
    content: Option<Word>,
    /// A part of the line to replace or delete, or a regular expression. Default: `content`.
    r#match: Option<Word>,
    /// Where to insert it.
    location: Option<Location>,
    /// Likewise for the one line that it goes before.
    before: Option<Word>,
    /// And after.
    after: Option<Word>,
    /// Indent it like its neighbour. Default: true.
    indent: Option<bool>,
    /// Make the file if it is missing.
    #[spec(default)]
    create: bool,
    /// Has no effect, as in Salt.
    quiet: Option<bool>,
    /// The file's owner.
    user: Option<Word>,
    /// Its group.
    group: Option<Word>,
    /// Its mode, in octal.
    file_mode: Option<Word>,
    /// The suffix of a copy of the old file, or true for `.bak`. Default: none.
    backup: Option<Choice>,
    /// Show the diff. Default: true.
    show_changes: Option<bool>,
}

#[derive(Clone, Copy, Spec)]
enum Location {
    Start,
    End,
}

modules!(Line);

fn bare(line: &str) -> &str {
    line.trim_end_matches(['\r', '\n'])
}

/// The places of the lines that hold `wanted`, as text or as a regular expression.
fn find(lines: &[String], wanted: Option<&Word>, field: &str) -> Result<Vec<usize>> {
    let Some(wanted) = wanted.filter(|it| !it.is_empty()) else { return Ok(Vec::new()) };
    let (pattern, mut found) = (Pattern::new(wanted, pattern::DOTALL, field)?, Vec::new());
    for (index, line) in lines.iter().enumerate() {
        if line.contains(&**wanted) || pattern.is_in(&line.replace("\r\n", "\n"))? {
            found.push(index);
        }
    }
    Ok(found)
}

fn find_one(lines: &[String], wanted: Option<&Word>, field: &str) -> Result<Option<usize>> {
    match find(lines, wanted, field)?.as_slice() {
        [] => Ok(None),
        [only] => Ok(Some(*only)),
        many => {
            let problem = format!("{} lines match `{}`, not one", many.len(), &field[1..]);
            Err(Problem::new(problem).field(field))
        }
    }
}

impl Line {
    fn content(&self) -> Result<&str> {
        let missing = || Problem::new("only the mode `delete` needs no `content`").field("/mode");
        self.content.as_deref().ok_or_else(missing)
    }

    fn indented_like(&self, neighbour: Option<&String>) -> Result<String> {
        Ok(match neighbour.filter(|_| self.indent != Some(false)) {
            Some(line) => {
                let indent = line.len() - line.trim_start_matches([' ', '\t']).len();
                format!("{}{}", &line[..indent], self.content()?.trim_start())
            }
            None => self.content()?.into(),
        })
    }

    fn first_match(&self, lines: &[String]) -> Result<Option<usize>> {
        let stands_in = self.before.is_none() && self.after.is_none();
        let wanted = self.r#match.as_ref().or(self.content.as_ref().filter(|_| stands_in));
        Ok(find(lines, wanted, "/match")?.first().copied())
    }

    /// Puts the line at `at`, unless the line at `beside` is it already.
    fn put(&self, lines: &mut Vec<String>, at: usize, like: usize, beside: usize) -> Result<()> {
        let (line, content) = (self.indented_like(lines.get(like))?, bare(self.content()?));
        if !lines.get(beside).is_some_and(|it| [content, bare(&line)].contains(&bare(it))) {
            lines.insert(at, line);
        }
        Ok(())
    }

    fn add(&self, lines: &mut Vec<String>, ensures: bool) -> Result<()> {
        let after = find_one(lines, self.after.as_ref(), "/after")?;
        match (after, find_one(lines, self.before.as_ref(), "/before")?) {
            (Some(after), Some(before)) if ensures => {
                let (line, content) = (self.indented_like(lines.get(after))?, self.content()?);
                match before.checked_sub(after) {
                    _ if lines.iter().any(|it| it.trim_start() == content) => {}
                    Some(1) => lines.insert(before, line),
                    Some(2) => lines[after + 1] = line,
                    _ => {
                        return Err(Problem::new(
                            "more than one line lies between `after` and `before`",
                        ));
                    }
                }
            }
            (Some(_), Some(before)) => lines.insert(before, self.indented_like(lines.get(before))?),
            (Some(after), None) => self.put(lines, after + 1, after, after + 1)?,
            (None, Some(before)) => {
                let above = before.wrapping_sub(1);
                self.put(lines, before, if ensures { above } else { before }, above)?;
            }
            (None, None) => {
                return Err(Problem::new("no line matches `before` or `after`").field("/mode"));
            }
        }
        Ok(())
    }
}

impl Edit for Line {
    fn target(&self) -> Target<'_> {
        let (user, group) = (self.user.as_ref(), self.group.as_ref());
        Target {
            path: &self.name,
            backup: self.backup.as_ref().and_then(|backup| edit::suffix(Some(backup))),
            hides_changes: self.show_changes == Some(false),
            if_missing: if self.create { IfMissing::Create } else { IfMissing::Fail },
            wanted: Wanted { mode: self.file_mode.as_ref(), user, group },
        }
    }

    fn edit(&self, text: &str) -> Result<String> {
        let mut lines = Vec::from_iter(edit::lines(text).into_iter().map(str::to_owned));
        // As in Salt, an empty line stands after the last newline, and `end` is beyond it.
        lines.extend(text.ends_with('\n').then(String::new));
        match (self.mode.to_lowercase().as_str(), self.location) {
            ("delete", _) => {
                if let Some(line) = self.first_match(&lines)?.map(|at| lines[at].clone()) {
                    lines.retain(|it| *it != line);
                }
            }
            ("replace", _) => {
                self.content()?;
                if let Some(at) = self.first_match(&lines)? {
                    lines[at] = self.indented_like(lines.get(at))?;
                }
            }
            ("insert", Some(Location::Start)) => {
                lines.insert(0, self.content()?.trim_end().to_owned() + line_ending(text));
            }
            ("insert", Some(Location::End)) => lines.push(self.indented_like(lines.last())?),
            ("insert", None) => self.add(&mut lines, false)?,
            ("ensure", _) => self.add(&mut lines, true)?,
            (other, _) => {
                return Err(Problem::new(format!("there is no mode `{other}`"))
                    .field("/mode")
                    .hint("use `ensure`, `replace`, `delete` or `insert`"));
            }
        }
        for line in lines.iter_mut().rev().skip(1).filter(|line| !line.ends_with('\n')) {
            *line = line.trim_end().to_owned() + line_ending(text);
        }
        Ok(lines.concat())
    }
}
