//! `file.copy`.

use saltern_local::attributes::{self, Wanted};
use saltern_local::fields::Word;
use saltern_local::steps::{Step, Steps};
use saltern_local::{check_absolute, follows_salt, obstacle, tree};
use saltern_sdk::protocol::state::{Change, Plan, Verdict};
use saltern_sdk::{
    Attributes, Metadata, Module, NodeType, Path, Problem, Reader, Result, Spec, Writer,
};

/// A copy of a file or a folder, made if nothing is at its path. It stays on removal.
#[derive(Spec)]
#[spec(kind = "file.copy", ownership = "part")]
pub struct Copy {
    /// The copy's path.
    #[spec(grant = "tree", parents = "makedirs", links)]
    name: Path,
    /// What to copy, on this machine.
    #[spec(grant = "read")]
    source: Path,
    /// Replace what is there: a folder on every run, and in a Salt tree a file too.
    #[spec(default)]
    force: bool,
    /// Make missing folders above it.
    #[spec(default)]
    makedirs: bool,
    /// Give it the source's owner and mode, whatever the next three say.
    #[spec(default)]
    preserve: bool,
    /// Its owner.
    user: Option<Word>,
    /// Its group.
    group: Option<Word>,
    /// Its mode, in octal. Default: the source's.
    mode: Option<Word>,
    /// The mode of missing folders above it. Default: its own, with search bits.
    dir_mode: Option<Word>,
    /// If `name` is a folder, put the copy inside it.
    #[spec(default)]
    subdir: bool,
}

impl Copy {
    fn wanted(&self) -> Wanted<'_> {
        Wanted { mode: self.mode.as_ref(), user: self.user.as_ref(), group: self.group.as_ref() }
    }

    fn source(&self, host: &Reader) -> Result<Metadata> {
        let missing = || Problem::new(format!("the source `{}` does not exist", self.source));
        host.stat(&self.source)?.ok_or_else(|| missing().field("/source"))
    }

    /// The copy's path, and what is there.
    fn target(&self, host: &Reader) -> Result<(Path, Option<Metadata>)> {
        match host.stat(&self.name)? {
            Some(found) if self.subdir && found.node_type == NodeType::Directory => {
                let name = self.source.trim_end_matches('/').rsplit('/').next();
                let path = self.name.join(name.unwrap_or_default());
                Ok((path.clone(), host.stat(&path)?))
            }
            found => Ok((self.name.clone(), found)),
        }
    }

    fn attributes(&self, source: &Metadata, asked: Attributes) -> Attributes {
        if self.preserve {
            return attributes::of(source);
        }
        // The bits that grant an owner's rights are not for another owner.
        Attributes { mode: asked.mode.or(Some(source.mode & 0o1777)), ..asked }
    }

    fn step(&self, relative: &str, found: &Metadata, set: Attributes) -> Result<Step> {
        let path = tree::join(&self.source, relative);
        match (found.node_type, &found.link_target) {
            (NodeType::File, _) => Ok(Step::Copy(path, set)),
            (NodeType::Directory, _) => Ok(Step::Folder(set)),
            (_, Some(target)) => Ok(Step::Link(target.clone(), set)),
            (other, _) => Err(Problem::new(format!("`{path}` is a {}", obstacle::in_words(other)))),
        }
    }
}

impl Module for Copy {
    fn plan(&self, host: &Reader) -> Result<Plan> {
        check_absolute(host, &self.name, "/name")?;
        let source = match self.source(host) {
            Err(_) if host.dependencies_unapplied() && !follows_salt(host) => {
                return Ok(Plan::new(Verdict::Deferred));
            }
            other => other?,
        };
        let (set, (path, found)) =
            (self.attributes(&source, self.wanted().foresee(host)?), self.target(host)?);
        if let Some(found) = &found {
            let is_same = || -> Result<bool> {
                Ok([found, &source].iter().all(|it| it.node_type == NodeType::File)
                    && attributes::lacking(set, found).is_none()
                    && host.digest(&path)? == host.digest(&self.source)?)
            };
            if !self.force || !follows_salt(host) && is_same()? {
                return Ok(Plan::new(Verdict::Unchanged));
            }
            obstacle::note_size(host, &path, found)?;
        }
        let there = found.map(|found| obstacle::in_words(found.node_type));
        Ok(Plan::from_changes(vec![Change::new("/source", there, &*self.source)]))
    }

    fn apply(&self, host: &Writer) -> Result<()> {
        let (source, (path, found)) = (self.source(host)?, self.target(host)?);
        let set = self.attributes(&source, self.wanted().resolve(host)?);
        let mut steps = Steps::below(&path);
        if let Some(found) = &found
            && (found.node_type, source.node_type) != (NodeType::File, NodeType::File)
        {
            let [from, to] = [&*self.source, &*path].map(std::path::Path::new);
            if from.starts_with(to) {
                return Err(Problem::new("replacing it would remove the source").field("/source"));
            }
            steps.push("", Step::Remove(found.node_type));
        }
        steps.push("", self.step("", &source, set)?);
        if source.node_type == NodeType::Directory {
            tree::walk(host, &self.source, |relative, found| {
                let set = Attributes { mode: self.attributes(found, Attributes::KEEP).mode, ..set };
                let is_owners = set.uid == Some(found.uid) && set.gid == Some(found.gid);
                let mode = set.mode.map(|mode| if is_owners { mode } else { mode & 0o1777 });
                steps.push(relative, self.step(relative, found, Attributes { mode, ..set })?);
                Ok(true)
            })?;
        }
        if self.makedirs && found.is_none() {
            let mode = attributes::parse_mode(self.dir_mode.as_ref(), "/dir_mode")?;
            let mode = mode.or(attributes::for_parents(set).mode);
            host.make_parents_with(&self.name, Attributes { mode, ..set })?;
        }
        steps.take(host)
    }

    fn delete(&self, host: &Writer) -> Result<()> {
        host.keep("a copy is never removed");
        Ok(())
    }
}
