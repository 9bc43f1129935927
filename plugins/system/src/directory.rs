//! `file.directory`.

use saltern_local::attributes::{self, Wanted};
use saltern_local::fields::Word;
use saltern_local::follows_salt;
use saltern_local::obstacle::{self, Place};
use saltern_local::pattern::Patterns;
use saltern_local::steps::{Step, Steps};
use saltern_local::tree::{self, Spared};
use saltern_sdk::protocol::state::{Description, Plan};
use saltern_sdk::{
    Attributes, Module, NodeType, OneOrMany, Path, Problem, Reader, Result, Spec, Writer, json,
};

/// A folder. What is in it is left alone, but for `recurse` and `clean`. On removal, a folder that
/// holds anything stays.
#[derive(Spec)]
#[spec(kind = "file.directory", ownership = "same-kind")]
pub struct Directory {
    /// The folder's path.
    #[spec(grant = "directory", parents = "makedirs", force = "force", replace)]
    #[spec(tree = "recurse,clean")]
    name: Path,
    /// Its mode, in octal. Default: an existing folder keeps its own.
    mode: Option<Word>,
    /// Another name for `mode`.
    dir_mode: Option<Word>,
    /// Its owner, by name or number.
    user: Option<Word>,
    /// Its group, likewise.
    group: Option<Word>,
    /// Make missing folders above it.
    #[spec(default)]
    makedirs: bool,
    /// Remove a file, FIFO, socket or device that is in the way.
    #[spec(default)]
    force: bool,
    /// What all below it gets too, and what is passed over. No symlink is followed.
    #[spec(default)]
    recurse: Vec<Recursion>,
    /// The mode of the files below it. Default: `mode`.
    file_mode: Option<Word>,
    /// How many levels `recurse` reaches.
    max_depth: Option<usize>,
    /// Leave the owner and mode of the folder itself, once it exists.
    #[spec(default)]
    children_only: bool,
    /// Remove all in it, but for `keep` and `exclude_pat`.
    #[spec(default)]
    clean: bool,
    /// Paths that `clean` spares, which start as `name` does.
    #[spec(default)]
    keep: Vec<Path>,
    /// Globs, or regular expressions behind `E@`, for paths below it that `clean` spares.
    #[spec(default)]
    exclude_pat: OneOrMany<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Spec)]
enum Recursion {
    User,
    Group,
    Mode,
    #[spec(rename = "ignore_files")]
    IgnoreFiles,
    #[spec(rename = "ignore_dirs")]
    IgnoreDirs,
    Silent,
}

impl Directory {
    fn wanted(&self) -> Wanted<'_> {
        let mode = self.dir_mode.as_ref().or(self.mode.as_ref());
        Wanted { mode, user: self.user.as_ref(), group: self.group.as_ref() }
    }

    fn place(&self) -> Place<'_> {
        Place { path: &self.name, wanted: NodeType::Directory, force: self.force }
    }

    /// What must change inside a folder that exists, whose own attributes are `own`.
    fn steps(&self, host: &Reader, own: Attributes) -> Result<Steps<'_>> {
        let (mut steps, mut strays) = (Steps::below(&self.name), Vec::new());
        if self.clean {
            let excluded = Patterns::new(&self.exclude_pat.0, "/exclude_pat")?;
            strays = Spared::of(&self.name, &self.keep).strays(host, &self.name, &excluded)?;
            strays.iter().for_each(|(relative, found)| steps.push(relative, Step::Remove(*found)));
        }
        if self.recurse.is_empty() || self.max_depth == Some(0) {
            return Ok(steps);
        }
        let strays = std::collections::BTreeSet::from_iter(strays.into_iter().map(|it| it.0));
        let has = |what| self.recurse.contains(&what);
        let file_mode = attributes::parse_mode(self.file_mode.as_ref(), "/file_mode")?.or(own.mode);
        let uid = own.uid.filter(|_| has(Recursion::User));
        let gid = own.gid.filter(|_| has(Recursion::Group));
        tree::walk(host, &self.name, |relative, found| {
            let (mode, is_ignored) = match found.node_type {
                _ if strays.contains(relative) => return Ok(false),
                NodeType::Directory => (own.mode, has(Recursion::IgnoreDirs)),
                NodeType::File | NodeType::Symlink => (file_mode, has(Recursion::IgnoreFiles)),
                _ => return Ok(false),
            };
            if !is_ignored {
                let set = Attributes { mode: mode.filter(|_| has(Recursion::Mode)), uid, gid };
                steps.set_unshared(host, relative, found, set);
            }
            Ok(self.max_depth.is_none_or(|depth| relative.split('/').count() < depth))
        })?;
        Ok(steps)
    }
}

impl Module for Directory {
    fn describe(&self, host: &Reader) -> Result<Description> {
        let refuse = |message: &str, field: &str| Err(Problem::new(message).field(field));
        if self.mode.is_some() && self.dir_mode.is_some() && !follows_salt(host) {
            return refuse("give `mode` or `dir_mode`, not both", "/dir_mode");
        }
        if self.clean && self.max_depth.is_some() {
            return refuse("give `clean` or `max_depth`, not both", "/max_depth");
        }
        attributes::parse_mode(self.file_mode.as_ref(), "/file_mode")?;
        Patterns::new(&self.exclude_pat.0, "/exclude_pat")?;
        self.wanted().mode().map(|_| Description::default())
    }

    fn plan(&self, host: &Reader) -> Result<Plan> {
        host.output("path", &*self.name);
        let (found, clearing) = self.place().survey(host)?;
        let mut changes = self.wanted().changes(host, found.as_ref())?;
        if found.is_some() {
            changes.retain(|_| !self.children_only);
            changes.extend(self.steps(host, self.wanted().foresee(host)?)?.changes(host));
        }
        Ok(obstacle::plan(found.is_some(), clearing, changes))
    }

    fn apply(&self, host: &Writer) -> Result<()> {
        host.output("path", &*self.name);
        let set = self.wanted().resolve(host)?;
        if self.place().clear(host)?.is_some() {
            self.steps(host, set)?.take(host)?;
            let own = if self.children_only { Attributes::KEEP } else { set };
            return host.set_attributes(&self.name, own);
        }
        if self.makedirs {
            host.make_parents_with(&self.name, attributes::for_parents(set))?;
        }
        match host.make_directory(&self.name, set) {
            // Salt reports the folder that it meant to make.
            Err(problem) if follows_salt(host) => {
                host.output("changes", json!({ &*self.name: { "directory": "new" } }));
                host.fail(problem)
            }
            other => other,
        }
    }

    fn delete(&self, host: &Writer) -> Result<()> {
        self.place().remove(host)
    }
}
