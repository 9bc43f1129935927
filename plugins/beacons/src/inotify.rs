//! `inotify`. The host follows each path, so it may be missing, or be replaced by a rename.

use std::collections::{BTreeMap, BTreeSet};

use regex_lite::Regex;
use saltern_sdk::Field;
use saltern_sdk::prelude::*;
use saltern_sdk::protocol::wake::{PathChange, PathWake, Signal, Wake};

use crate::regex;

/// Tells of changes to files and folders.
#[derive(Spec)]
#[spec(beacon = "inotify")]
pub struct Inotify {
    /// By absolute path.
    #[spec(grant = "read", keys)]
    files: BTreeMap<String, Option<Watched>>,
    /// Of equal events that come together, only one is told.
    #[spec(default)]
    coalesce: bool,
}

#[derive(Spec, Default)]
struct Watched {
    /// What counts. Default: `create`, `delete` and `modify`.
    mask: Option<Vec<Mask>>,
    /// All that is below a folder counts.
    #[spec(default)]
    recurse: bool,
    /// New folders are watched in any case.
    #[spec(default)]
    auto_add: bool,
    /// Starts of paths, globs, and `{PATTERN: {regex: true}}`.
    #[spec(default)]
    exclude: Vec<Value>,
}

#[derive(Spec, Clone, Copy, PartialEq)]
enum Mask {
    Access,
    Attrib,
    #[spec(rename = "close_nowrite")]
    CloseNowrite,
    #[spec(rename = "close_write")]
    CloseWrite,
    Create,
    Delete,
    #[spec(rename = "delete_self")]
    DeleteSelf,
    Modify,
    #[spec(rename = "moved_from")]
    MovedFrom,
    #[spec(rename = "moved_to")]
    MovedTo,
    #[spec(rename = "move_self")]
    MoveSelf,
    Open,
}

/// The words for a change, of which the first in the mask is used. A file that another has replaced
/// has been modified, as far as any reader of it can tell.
fn words_for(change: PathChange, is_itself: bool, is_folder: bool) -> &'static [Mask] {
    use Mask::*;
    match change {
        PathChange::Access => &[Access],
        PathChange::Attrib => &[Attrib],
        PathChange::CloseNowrite => &[CloseNowrite],
        PathChange::CloseWrite => &[CloseWrite],
        PathChange::Modify => &[Modify],
        PathChange::Open => &[Open],
        PathChange::Create => &[Create],
        PathChange::Delete if is_itself => &[DeleteSelf, Delete],
        PathChange::Delete => &[Delete],
        PathChange::MovedFrom if is_itself => &[MoveSelf, MovedFrom, Delete],
        PathChange::MovedFrom => &[MovedFrom],
        PathChange::MovedTo if is_folder && !is_itself => &[MovedTo],
        PathChange::MovedTo => &[MovedTo, Modify, CloseWrite],
    }
}

impl Watched {
    fn word(&self, change: PathChange, is_itself: bool, is_folder: bool) -> Option<Mask> {
        let mask = self.mask.as_deref().unwrap_or(&[Mask::Create, Mask::Delete, Mask::Modify]);
        words_for(change, is_itself, is_folder).iter().copied().find(|it| mask.contains(it))
    }

    fn wake(&self, path: &str) -> Result<Wake> {
        use PathChange::*;
        let all = [
            Access,
            Attrib,
            CloseNowrite,
            CloseWrite,
            Create,
            Delete,
            Modify,
            MovedFrom,
            MovedTo,
            Open,
        ];
        let changes = all.into_iter().filter(|it| self.word(*it, true, false).is_some());
        let changes = Vec::from_iter(changes);
        if !path.starts_with('/') {
            return Err(Problem::new(format!("`{path}` is not an absolute path")));
        } else if changes.is_empty() {
            return Err(Problem::new(format!("the `mask` of `{path}` is empty")));
        }
        self.exclusions()?;
        Ok(Wake::Path(PathWake { path: path.into(), recursive: self.recurse, changes }))
    }

    fn exclusions(&self) -> Result<Vec<Regex>> {
        let compile =
            |rule: &Value| match (rule.as_str(), rule.as_object().map(|it| it.iter().next())) {
                (Some(text), _) => regex(&from_glob(text)),
                (_, Some(Some((pattern, how)))) if how["regex"] == true => regex(pattern),
                (_, Some(Some((text, _)))) => regex(&from_glob(text)),
                _ => Err(Problem::new(format!("`exclude` cannot hold `{rule}`"))),
            };
        self.exclude.iter().map(compile).collect()
    }
}

/// Text with no `*` is the start of a path.
fn from_glob(text: &str) -> String {
    if !text.contains('*') {
        return format!("^{}", regex_lite::escape(text));
    }
    let mut pattern = regex_lite::escape(text);
    let signs =
        [(r"\*", ".*"), (r"\?", "."), (r"\[!", "[^"), (r"\[", "["), (r"\]", "]"), (r"\-", "-")];
    for (escaped, meaning) in signs {
        pattern = pattern.replace(escaped, meaning);
    }
    format!("(?s)^{pattern}$")
}

impl Beacon for Inotify {
    fn step(&self, _: &Reader, moment: &Moment) -> Result<Step> {
        let plain = Watched::default();
        let files = self.files.iter().map(|(path, it)| (path, it.as_ref().unwrap_or(&plain)));
        let files = Vec::from_iter(files);
        if moment.is_first {
            let wakes = files.iter().map(|(path, it)| it.wake(path)).collect::<Result<_>>()?;
            return Ok(Step { wakes: Some(wakes), ..Step::default() });
        }
        let (mut events, mut told, mut exclusions) = (Vec::new(), BTreeSet::new(), BTreeMap::new());
        for (place, signal) in &moment.signals {
            let Some((top, watched)) = files.get(*place) else { continue };
            let top = Some(top.trim_end_matches('/')).filter(|it| !it.is_empty()).unwrap_or("/");
            let (tag, path, change) = match signal {
                Signal::Path { path, change, folder } => {
                    let is_itself = path.trim_end_matches('/') == top.trim_end_matches('/');
                    let Some(word) = watched.word(*change, is_itself, *folder) else { continue };
                    let word = word.to_json().as_str().unwrap_or_default().to_uppercase();
                    let change = format!("IN_{word}{}", if *folder { "|IN_ISDIR" } else { "" });
                    // The tag names the folder in which it happened.
                    let above =
                        path.rsplit_once('/').map(|it| it.0).filter(|it| it.len() > top.len());
                    (above.filter(|_| !is_itself).unwrap_or(top), path.as_str(), change)
                }
                _ => (top, top, "IN_Q_OVERFLOW".into()),
            };
            if !exclusions.contains_key(place) {
                exclusions.insert(place, watched.exclusions()?);
            }
            let is_excluded = exclusions[place].iter().any(|it: &Regex| it.is_match(path));
            if !is_excluded && (!self.coalesce || told.insert((path, change.clone()))) {
                events.push(Event::new(tag, json!({ "path": path, "change": change })));
            }
        }
        Ok(Step { events, ..Step::default() })
    }
}
