//! The functions that look into a file.

use saltern_local::fields::Word;
use saltern_sdk::protocol::functions::Returned;
use saltern_sdk::protocol::names;
use saltern_sdk::{Function, OneOrMany, Path, Problem, Result, Spec, Writer};

use crate::pattern::{self, Pattern};

/// Whether a regular expression matches anywhere in a file.
#[derive(Spec)]
#[spec(function = "file.search")]
pub struct Search {
    /// The file's path.
    #[spec(grant = "read")]
    path: Path,
    /// What to look for.
    pattern: Word,
    /// Python's flags, by name or number. Default: `MULTILINE`.
    flags: Option<OneOrMany<Word>>,
    /// Has no effect: the file is searched whole.
    bufsize: Option<Word>,
    /// With no such file, answer false.
    #[spec(default)]
    ignore_if_missing: bool,
    /// Add `MULTILINE` to the flags.
    #[spec(default)]
    multiline: bool,
}

impl Function for Search {
    fn call(&self, host: &Writer) -> Result<Returned> {
        let flags = pattern::file_flags(self.flags.as_ref().map(|it| &*it.0))?;
        let flags = flags | if self.multiline { saltern_pyregex::MULTILINE } else { 0 };
        let pattern = Pattern::new(&self.pattern, flags, "/pattern")?;
        match host.read(&self.path)? {
            Some(bytes) => pattern.is_in(&names::from_bytes(&bytes)).map(Returned::new),
            None if self.ignore_if_missing => Ok(Returned::new(false)),
            None => Err(Problem::new(format!("`{}` does not exist", self.path))),
        }
    }
}

/// Whether a file exists and holds a text.
#[derive(Spec)]
#[spec(function = "file.contains")]
pub struct Contains {
    /// The file's path.
    #[spec(grant = "read")]
    path: Path,
    /// What to look for.
    text: Word,
}

impl Function for Contains {
    fn call(&self, host: &Writer) -> Result<Returned> {
        let text = host.read(&self.path)?.map(|bytes| names::from_bytes(&bytes));
        Ok(Returned::new(text.is_some_and(|text| text.contains(self.text.trim()))))
    }
}
