//! What all edits share: reading the file, showing the difference, and writing it back.

use saltern_local::attributes::{self, Wanted};
use saltern_local::fields::Choice;
use saltern_local::{check_absolute, follows_salt, text_change};
use saltern_sdk::protocol::names;
use saltern_sdk::protocol::state::{Plan, Verdict};
use saltern_sdk::{Problem, Reader, Result, Writer};

/// What an edit does if there is no file.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum IfMissing {
    #[default]
    Fail,
    Skip,
    Create,
    CreateWithParents,
}

/// The file, and how to treat it.
#[derive(Default)]
pub struct Target<'a> {
    pub path: &'a str,
    pub backup: Option<&'a str>,
    pub hides_changes: bool,
    pub if_missing: IfMissing,
    pub wanted: Wanted<'a>,
}

/// The suffix that a `backup` field gives.
pub fn suffix(backup: Option<&Choice>) -> Option<&str> {
    match backup {
        None | Some(Choice::On) => Some(".bak"),
        Some(Choice::Off) => None,
        Some(Choice::Named(suffix)) => Some(suffix),
    }
}

pub trait Edit {
    fn target(&self) -> Target<'_>;

    /// What the file should hold, given what it holds.
    fn edit(&self, text: &str) -> Result<String>;
}

/// The file's text, in which a byte that is not UTF-8 stands as a character of its own.
fn read(host: &Reader, target: &Target<'_>) -> Result<Option<String>> {
    let refuse = |what| Err(Problem::new(format!("`{}` {what}", target.path)).field("/name"));
    match host.read(target.path)? {
        Some(bytes) if bytes.contains(&0) => refuse("is binary, or in UTF-16"),
        None if target.if_missing == IfMissing::Fail => refuse("does not exist"),
        bytes => Ok(bytes.map(|bytes| names::from_bytes(&bytes))),
    }
}

pub fn plan(spec: &impl Edit, host: &Reader) -> Result<Plan> {
    let target = spec.target();
    check_absolute(host, target.path, "/name")?;
    let planned = read(host, &target).and_then(|old| {
        if old.is_none() && target.if_missing == IfMissing::Skip {
            return Ok(Plan::new(Verdict::Unchanged));
        }
        let new = spec.edit(old.as_deref().unwrap_or_default())?;
        let mut changes = target.wanted.changes(host, host.stat(target.path)?.as_ref())?;
        if old.as_ref() != Some(&new) {
            changes.push(text_change("/contents", old.as_deref(), &new, !target.hides_changes));
        }
        Ok(Plan::from_changes(changes))
    });
    match planned {
        Err(problem) if host.dependencies_unapplied() && !follows_salt(host) => {
            host.note(format!("as things are now: {problem}"));
            Ok(Plan::new(Verdict::Deferred))
        }
        other => other,
    }
}

pub fn apply(spec: &impl Edit, host: &Writer) -> Result<()> {
    let target = spec.target();
    let (path, set, old) = (target.path, target.wanted.resolve(host)?, read(host, &target)?);
    if old.is_none() && target.if_missing == IfMissing::Skip {
        return Ok(());
    }
    let new = spec.edit(old.as_deref().unwrap_or_default())?;
    if old.as_ref() == Some(&new) {
        return host.set_attributes(path, set);
    }
    match (host.stat(path)?, target.backup) {
        (Some(found), Some(suffix)) => {
            host.copy(path, &format!("{path}{suffix}"), attributes::of(&found))?;
        }
        (None, _) if target.if_missing == IfMissing::CreateWithParents => {
            host.make_parents(path)?
        }
        _ => {}
    }
    host.write_with(path, names::to_bytes(&new), set)
}

/// Makes state modules of edits.
macro_rules! modules {
    ($($kind:ty),+) => {$(
        impl saltern_sdk::Module for $kind {
            fn plan(
                &self,
                host: &saltern_sdk::Reader,
            ) -> saltern_sdk::Result<saltern_sdk::protocol::state::Plan> {
                crate::edit::plan(self, host)
            }

            fn apply(&self, host: &saltern_sdk::Writer) -> saltern_sdk::Result<()> {
                crate::edit::apply(self, host)
            }

            saltern_local::nothing_to_delete!();
        }
    )+};
}
pub(crate) use modules;

/// The lines of a text, each with its ending.
pub fn lines(text: &str) -> Vec<&str> {
    text.split_inclusive('\n').collect()
}

/// How the first line of a text ends.
pub fn line_ending(text: &str) -> &'static str {
    if text.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r')) {
        "\r\n"
    } else {
        "\n"
    }
}

/// `text`, ready for another line.
pub fn with_last_ending(text: &str) -> String {
    let is_open = !text.is_empty() && !text.ends_with('\n');
    format!("{text}{}", if is_open { line_ending(text) } else { "" })
}
