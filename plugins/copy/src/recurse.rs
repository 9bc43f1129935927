//! `file.recurse`.

use std::collections::{BTreeMap, BTreeSet};

use saltern_local::attributes::{self, Wanted};
use saltern_local::fields::Word;
use saltern_local::obstacle::{self, Place};
use saltern_local::pattern::Patterns;
use saltern_local::steps::{Step, Steps};
use saltern_local::tree::{self, Spared};
use saltern_local::{checksum, follows_salt, text_change};
use saltern_sdk::protocol::names;
use saltern_sdk::protocol::state::{Change, Description, Plan};
use saltern_sdk::{
    Attributes, Metadata, Module, NodeType, OneOrMany, Path, Problem, Reader, Result, Spec, Writer,
};

/// A larger file is not shown as a diff.
const MAX_DIFF_BYTES: u64 = 1 << 20;

/// A folder that holds given files. It is made with its parents, and stays on removal.
#[derive(Spec)]
#[spec(kind = "file.recurse", ownership = "part")]
pub struct Recurse {
    /// The folder's path.
    #[spec(grant = "tree", parents, links, replace)]
    name: Path,
    /// A folder on this machine to copy. Beside `files`, it only says where those came from.
    #[spec(grant = "read")]
    source: Option<OneOrMany<Path>>,
    /// The entries, by their paths below the folder. An empty one is a folder.
    files: Option<BTreeMap<String, Entry>>,
    /// The owner of all of it.
    user: Option<Word>,
    /// Its group.
    group: Option<Word>,
    /// The mode of its folders, in octal.
    dir_mode: Option<Word>,
    /// That of its files, or `keep` for those of their sources.
    file_mode: Option<Word>,
    /// Change the contents of files that exist. Default: true.
    replace: Option<bool>,
    /// Remove all else in the folder, but for `keep` and `exclude_pat`.
    #[spec(default)]
    clean: bool,
    /// Paths that `clean` spares, which start as `name` does.
    #[spec(default)]
    keep: Vec<Path>,
    /// Take only paths that match one of these globs, or regular expressions behind `E@`.
    #[spec(default)]
    include_pat: OneOrMany<String>,
    /// And none that match one of these.
    #[spec(default)]
    exclude_pat: OneOrMany<String>,
    /// How many folders deep to go.
    maxdepth: Option<usize>,
    /// Make empty folders too.
    #[spec(default)]
    include_empty: bool,
    /// Copy the source's symlinks as such. Without this, one in `source` is an error.
    #[spec(default)]
    keep_symlinks: bool,
    /// Remove what is in the way of a symlink.
    #[spec(default)]
    force_symlinks: bool,
    /// Show the diffs of contents. Default: true.
    show_changes: Option<bool>,
}

#[derive(Clone, Default, Spec)]
struct Entry {
    /// A file's text.
    contents: Option<String>,
    /// Or a file on this machine to copy.
    #[spec(grant = "read")]
    source: Option<Path>,
    /// Or a symlink's target.
    link: Option<String>,
    /// The mode that `keep` gives it.
    mode: Option<Word>,
}

impl Entry {
    fn node_type(&self) -> NodeType {
        match (&self.link, self.contents.is_some() || self.source.is_some()) {
            (Some(_), _) => NodeType::Symlink,
            (_, true) => NodeType::File,
            _ => NodeType::Directory,
        }
    }
}

impl Recurse {
    fn wanted(&self) -> Wanted<'_> {
        Wanted {
            mode: self.dir_mode.as_ref(),
            user: self.user.as_ref(),
            group: self.group.as_ref(),
        }
    }

    fn place(&self) -> Place<'_> {
        Place { path: &self.name, wanted: NodeType::Directory, force: false }
    }

    fn keeps_modes(&self) -> bool {
        self.file_mode.as_ref().is_some_and(|mode| mode.eq_ignore_ascii_case("keep"))
    }

    fn list_source(&self, host: &Reader) -> Result<BTreeMap<String, Entry>> {
        let refuse = |message: String| Problem::new(message).field("/source");
        let mut entries = BTreeMap::new();
        for source in self.source.iter().flat_map(|it| &it.0) {
            if host.stat(source)?.is_none() {
                continue;
            }
            tree::walk(host, source, |relative, found| {
                let mut entry = Entry::default();
                match found.node_type {
                    NodeType::Directory => {}
                    NodeType::File => entry.source = Some(source.join(relative)),
                    NodeType::Symlink if self.keep_symlinks => {
                        entry.link = found.link_target.clone()
                    }
                    other => {
                        return Err(refuse(format!(
                            "`{relative}` is a {}",
                            obstacle::in_words(other)
                        )));
                    }
                }
                entries.insert(relative.into(), entry);
                Ok(true)
            })?;
            return Ok(entries);
        }
        Err(refuse("the source does not exist".into()))
    }

    /// The entries that pass the filters, with their folders. Each comes after its folder.
    fn entries(&self, host: &Reader) -> Result<BTreeMap<String, Entry>> {
        let included = Patterns::new(&self.include_pat.0, "/include_pat")?;
        let excluded = Patterns::new(&self.exclude_pat.0, "/exclude_pat")?;
        let mut entries = self.files.clone().map_or_else(|| self.list_source(host), Ok)?;
        entries.retain(|path, entry| {
            (included.is_empty() || included.match_any(path))
                && !excluded.match_any(path)
                && self.maxdepth.is_none_or(|depth| path.matches('/').count() <= depth)
                && (self.include_empty || entry.node_type() != NodeType::Directory)
        });
        let folders = entries.keys().flat_map(|path| tree::ancestors(path)).map(str::to_owned);
        entries.extend(BTreeSet::from_iter(folders).into_iter().map(|it| (it, Entry::default())));
        Ok(entries)
    }

    fn steps(&self, host: &Reader, exists: bool, own: Attributes) -> Result<Steps<'_>> {
        let (mut steps, entries) = (Steps::below(&self.name), self.entries(host)?);
        // Nothing is below these yet.
        let mut new_folders = BTreeSet::from_iter((!exists).then_some(""));
        for (relative, entry) in &entries {
            let folder = relative.rsplit_once('/').map_or("", |(folder, _)| folder);
            let (path, wanted) = (self.name.join(relative), entry.node_type());
            let mut found = if new_folders.contains(folder) { None } else { host.stat(&path)? };
            if let Some(other) = found.take_if(|it| it.node_type != wanted).map(|it| it.node_type) {
                if !(self.clean || wanted == NodeType::Symlink && self.force_symlinks) {
                    let [other, wanted] = [other, wanted].map(obstacle::in_words);
                    return Err(Problem::new(format!("`{path}` is a {other}, not a {wanted}"))
                        .hint("remove it, or set `clean: true`"));
                }
                steps.push(relative, Step::Remove(other));
            }
            match (&entry.link, found) {
                (_, found) if wanted == NodeType::File => {
                    self.file_steps(host, &mut steps, (relative, entry), found, own)?;
                }
                (link, Some(found)) if *link == found.link_target => {
                    steps.set(relative, &found, own)
                }
                (Some(target), _) => steps.push(relative, Step::Link(target.clone(), own)),
                (None, _) => {
                    new_folders.insert(relative);
                    steps.push(relative, Step::Folder(own));
                }
            }
        }
        if self.clean && exists {
            let mut spared = Spared::of(&self.name, &self.keep);
            for (relative, entry) in &entries {
                spared.add(relative, entry.node_type() != NodeType::Directory);
            }
            let excluded = Patterns::new(&self.exclude_pat.0, "/exclude_pat")?;
            for (relative, found) in spared.strays(host, &self.name, &excluded)? {
                steps.push(&relative, Step::Remove(found));
            }
        }
        Ok(steps)
    }

    fn file_steps(
        &self,
        host: &Reader,
        steps: &mut Steps<'_>,
        (relative, entry): (&str, &Entry),
        found: Option<Metadata>,
        own: Attributes,
    ) -> Result<()> {
        let mode = match (&entry.source, self.keeps_modes()) {
            (_, false) => attributes::parse_mode(self.file_mode.as_ref(), "/file_mode")?,
            (Some(source), _) if entry.mode.is_none() => host.stat(source)?.map(|it| it.mode),
            _ => attributes::parse_mode(entry.mode.as_ref(), "/files")?,
        };
        let (set, path) = (Attributes { mode, ..own }, self.name.join(relative));
        let bytes = names::to_bytes(entry.contents.as_deref().unwrap_or_default());
        if let Some(found) = &found {
            let digest =
                || entry.source.as_ref().map_or(Ok(checksum::sha256(&bytes)), |it| host.digest(it));
            if self.replace == Some(false) || host.digest(&path)? == digest()? {
                steps.set(relative, found, set);
                return Ok(());
            }
        }
        let step = match &entry.source {
            Some(source) => Step::Copy(source.to_string(), set),
            None => Step::Write(bytes, set),
        };
        let text = |path: &str| {
            host.stat(path).ok()?.filter(|it| it.size <= MAX_DIFF_BYTES)?;
            host.read_text(path).ok()?
        };
        let new = || entry.contents.clone().or_else(|| text(entry.source.as_ref()?));
        match found.map(|_| text(&path).zip(new())) {
            None => steps.push(relative, step),
            Some(None) => {
                steps.push_with(relative, step, Change::new("", "file", "other contents"))
            }
            Some(Some((old, new))) => {
                let shown = text_change("", Some(&old), &new, self.show_changes != Some(false));
                steps.push_with(relative, step, shown);
            }
        }
        Ok(())
    }
}

impl Module for Recurse {
    fn describe(&self, _: &Reader) -> Result<Description> {
        let is_odd = |path: &&String| path.split('/').any(|name| matches!(name, "" | "." | ".."));
        if let Some(path) = self.files.iter().flat_map(BTreeMap::keys).find(is_odd) {
            return Err(Problem::new(format!("`{path}` is not below the folder")).field("/files"));
        }
        if self.files.is_none() && self.source.is_none() {
            return Err(Problem::new("give `source` or `files`"));
        }
        attributes::parse_mode(
            self.file_mode.as_ref().filter(|_| !self.keeps_modes()),
            "/file_mode",
        )?;
        self.wanted().mode().map(|_| Description::default())
    }

    fn plan(&self, host: &Reader) -> Result<Plan> {
        host.output("path", &*self.name);
        let (found, _) = self.place().survey(host)?;
        let mut changes = self.wanted().changes(host, found.as_ref())?;
        match self.steps(host, found.is_some(), self.wanted().foresee(host)?) {
            Ok(steps) => changes.extend(steps.changes(host)),
            Err(problem) if host.dependencies_unapplied() && !follows_salt(host) => {
                host.note(format!("as things are now: {problem}"));
                changes.push(Change::new("/files", (), "not known yet"));
            }
            Err(problem) => return Err(problem),
        }
        Ok(obstacle::plan(found.is_some(), None, changes))
    }

    fn apply(&self, host: &Writer) -> Result<()> {
        host.output("path", &*self.name);
        let (own, exists) = (self.wanted().resolve(host)?, self.place().clear(host)?.is_some());
        let steps = self.steps(host, exists, own)?;
        if !exists {
            host.make_parents_with(&self.name, own)?;
            host.make_directory(
                &self.name,
                Attributes { mode: own.mode.map(|it| it | 0o700), ..own },
            )?;
        }
        steps.take(host)?;
        host.set_attributes(&self.name, own)
    }

    fn delete(&self, host: &Writer) -> Result<()> {
        self.place().remove(host)
    }
}
