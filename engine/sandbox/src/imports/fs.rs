//! `fs`: the paths that the spec and the manifest grant.

use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use cap_std::fs::{FileTypeExt, MetadataExt};
use rustix::fs::OFlags;
use saltern_model::protocol::access::{Operation, Scope, authorize};
use saltern_model::{Context, Limits, Problem, Result, from_path, hex, sha256, to_path};

use super::wit::fs::{Attributes, Content, Metadata, NodeType};
use super::{Answer, Host, answer, fetched, wit};
use crate::Settings;
use crate::files::{self, Headway, Place, Stamp, Writing};
use crate::filters::{self, Filters};
use crate::grant::{Grant, Phase};

/// The most that `read-range` gives at once.
const LARGEST_RANGE: u32 = 16 << 20;

impl Grant {
    /// Where the granted path at `index` leads now.
    pub fn resolve(&self, index: usize) -> Result<Place> {
        let granted = &self.granted[index];
        if self.is_fetched(granted) {
            return Err(fetched::has_no_folder(&granted.value));
        }
        let follows = !matches!(granted.scope, Scope::Link | Scope::Removal);
        Place::resolve(&self.folder.join(to_path(&granted.value)), follows)
    }

    /// The resource's own path is the one that was described or recorded, and no other.
    fn place(&self, index: usize, names: &[&str], settings: &Settings) -> Result<Place> {
        let place = match &self.pinned {
            Some((pinned, path)) if *pinned == index => {
                let place = Place::resolve(path, false)?;
                let now = if self.phase == Phase::Apply {
                    self.resolve(index)?.path()
                } else {
                    place.path()
                };
                if now != *path || !place.links.is_empty() {
                    return Err(Problem::new(format!(
                        "a symlink on its path has changed: it led to `{}`, and now leads to `{}`",
                        path.display(),
                        now.display()
                    )));
                }
                place
            }
            _ => self.resolve(index)?,
        };
        let place = place.below(names.iter().map(|name| to_path(name).into()))?;
        let path = place.path();
        if settings.protected.iter().any(|protected| path.starts_with(protected)) {
            return Err(Problem::new(
                "it holds Saltern's own state or a secret, which no grant reaches",
            ));
        }
        Ok(place)
    }

    /// Looks at a place, and remembers how it was at first.
    fn look(&mut self, place: &Place) -> Result<Option<cap_std::fs::Metadata>> {
        let found = place.stat()?;
        if self.phase.may_write() {
            self.seen.entry(place.path()).or_insert(found.as_ref().map(Stamp::of));
        }
        Ok(found)
    }
}

/// What an operation may use, beside its place.
struct Access<'a> {
    grant: &'a mut Grant,
    settings: &'a Settings,
    headway: Headway<'a>,
    /// The granted path that the place is or lies below, and whether it is that very path.
    granted: (usize, bool),
}

impl Access<'_> {
    fn open(&mut self, place: &Place) -> Result<Option<std::fs::File>> {
        if self.grant.phase.may_write() {
            self.grant.look(place)?;
        }
        place.open(OFlags::RDONLY)?.map(|file| self.filtered(place, file)).transpose()
    }

    /// The filters, if the place is one that the module only reads. What it manages stays as it is.
    fn filters(&self) -> Option<&Filters> {
        let scope = self.grant.granted[self.granted.0].scope;
        self.grant.filters.as_deref().filter(|_| scope == Scope::Read)
    }

    /// Only for such a file has `describe` made the resource sensitive.
    fn is_named_by_spec(&self) -> bool {
        self.granted.1 && !self.grant.granted[self.granted.0].field.is_empty()
    }

    fn filtered(&self, place: &Place, file: std::fs::File) -> Result<std::fs::File> {
        let Some(filters) = self.filters() else { return Ok(file) };
        let name = from_path(&place.name);
        match filters.claim_open(&place.path(), &name, &file)? {
            Some(claim) if claim.is_sensitive() && !self.is_named_by_spec() => {
                Err(filters::unnamed())
            }
            Some(claim) if claim.needs_rewriting => filters.rewrite_open(&claim, &name, file),
            _ => Ok(file),
        }
    }

    /// The size of what a read would give, if that may differ from the stored one.
    fn filtered_size(&self, place: &Place) -> Option<u64> {
        self.filters().filter(|_| self.is_named_by_spec())?;
        let file = self.filtered(place, place.open(OFlags::RDONLY).ok()??).ok()?;
        Some(file.metadata().ok()?.len())
    }

    fn open_existing(&mut self, place: &Place) -> Result<std::fs::File> {
        self.open(place)?.ok_or_else(|| Problem::new("there is no such file"))
    }

    fn write(&mut self, place: &Place, content: files::Content, set: Attributes) -> Result<()> {
        self.grant.look(place)?;
        let expected = self.grant.seen.get(&place.path()).copied().flatten();
        let (backups, headway) = (&self.settings.backups, self.headway);
        let (set, own_writes) = (set.into(), self.settings.own_writes.as_deref());
        let note = Writing { place, content, set, expected, backups, own_writes, headway }.run()?;
        self.grant.notes.extend(note);
        Ok(())
    }

    fn precious(&self) -> impl Iterator<Item = &Path> {
        self.settings.protected.iter().chain([&self.grant.folder]).map(PathBuf::as_path)
    }
}

impl From<Attributes> for files::Attributes {
    fn from(Attributes { mode, uid, gid }: Attributes) -> Self {
        Self { mode, uid, gid }
    }
}

impl Host {
    fn at<T>(
        &mut self,
        path: &str,
        operation: Operation<'_>,
        work: impl FnOnce(&mut Place, &mut Access<'_>) -> Result<T>,
    ) -> Answer<T> {
        let allowed = authorize(&self.grant.granted, path, operation, self.grant.phase.may_write());
        let (index, names) = allowed.map_err(|problem| self.stop(problem))?;
        let Self { grant, runtime, .. } = self;
        let (settings, watch) = (&runtime.settings, grant.watch.clone().unwrap_or_default());
        let patience = settings.limits.file_time.0;
        let result = watch.guard(patience, || {
            let is_reusable =
                names.is_empty() && !grant.phase.may_write() && grant.errand.is_none();
            let mut place = match grant.resolved.take().filter(|it| is_reusable && it.0 == index) {
                Some((_, place)) => place,
                None => grant.place(index, &names, settings)?,
            };
            let (headway, granted) = (&|| watch.renew(patience), (index, names.is_empty()));
            let done = work(&mut place, &mut Access { grant, settings, headway, granted });
            if operation.writes() && operation != Operation::MakeParents {
                grant.seen.remove(&place.path());
            }
            grant.resolved = is_reusable.then_some((index, place));
            done
        });
        answer(result.context(|| format!("cannot {} `{path}`", operation.in_words())).map_err(
            |problem| {
                let field = grant.granted[index].field.as_str();
                if field.is_empty() { problem } else { problem.field(field) }
            },
        ))
    }

    fn look_up<T>(
        &mut self,
        name: &str,
        find: fn(&str) -> nix::Result<Option<T>>,
    ) -> Result<Option<T>> {
        if self.grant.phase == Phase::Pure {
            return Err(Problem::new("users and groups cannot be looked up in this call"));
        }
        let watch = self.grant.watch.clone().unwrap_or_default();
        let found = watch.guard(self.runtime.settings.limits.file_time.0, || Ok(find(name)?));
        found.context(|| format!("the name service cannot look up `{name}`"))
    }
}

fn node_type(found: &cap_std::fs::Metadata) -> NodeType {
    match found.file_type() {
        it if it.is_file() => NodeType::File,
        it if it.is_dir() => NodeType::Directory,
        it if it.is_symlink() => NodeType::Symlink,
        it if it.is_fifo() => NodeType::Fifo,
        it if it.is_socket() => NodeType::Socket,
        _ => NodeType::Device,
    }
}

impl wit::fs::Host for Host {
    fn stat(&mut self, path: String) -> Answer<Option<Metadata>> {
        if let Some(read) = self.fetched_file(&path) {
            return answer(read.map(|it| it.map(|bytes| fetched::metadata(&bytes))));
        }
        self.at(&path, Operation::Stat, |place, access| {
            let Some(found) = access.grant.look(place)? else { return Ok(None) };
            let link = found.is_symlink().then(|| place.read_link()).transpose()?;
            Ok(Some(Metadata {
                node_type: node_type(&found),
                size: access.filtered_size(place).unwrap_or(found.size()),
                mode: found.mode() & 0o7777,
                uid: found.uid(),
                gid: found.gid(),
                links: found.nlink(),
                modified: found.mtime(),
                accessed: found.atime(),
                link_target: link.map(|(_, target)| from_path(target)),
            }))
        })
    }

    fn read(&mut self, path: String) -> Answer<Option<Vec<u8>>> {
        if let Some(read) = self.fetched_file(&path) {
            return answer(read.map(|it| it.map(|bytes| bytes.to_vec())));
        }
        self.at(&path, Operation::Read, |place, access| {
            let Some(file) = access.open(place)? else { return Ok(None) };
            let (limit, mut bytes) = (access.settings.limits.file_size, Vec::new());
            if file.metadata()?.len() > limit.0
                || file.take(limit.0 + 1).read_to_end(&mut bytes)? > limit.bytes()
            {
                return Err(Problem::new(format!("it is larger than {limit}"))
                    .hint(Limits::hint("file-size")));
            }
            Ok(Some(bytes))
        })
    }

    fn read_range(&mut self, path: String, offset: u64, length: u32) -> Answer<Vec<u8>> {
        fn range(mut from: impl Read + Seek, offset: u64, length: u32) -> Result<Vec<u8>> {
            let mut bytes = Vec::new();
            from.seek(SeekFrom::Start(offset))?;
            from.take(length.min(LARGEST_RANGE).into()).read_to_end(&mut bytes)?;
            Ok(bytes)
        }
        if let Some(read) = self.existing_fetched_file(&path) {
            return answer(read.and_then(|it| range(std::io::Cursor::new(&*it), offset, length)));
        }
        self.at(&path, Operation::Read, |place, it| range(it.open_existing(place)?, offset, length))
    }

    fn digest(&mut self, path: String) -> Answer<String> {
        if let Some(read) = self.existing_fetched_file(&path) {
            return answer(read.map(|bytes| sha256(&*bytes)));
        }
        self.at(&path, Operation::Read, |place, access| {
            let mut digest = ring::digest::Context::new(&ring::digest::SHA256);
            files::stream(access.open_existing(place)?, access.headway, |piece| {
                digest.update(piece);
                Ok(())
            })?;
            Ok(hex(digest.finish().as_ref()))
        })
    }

    fn entries(&mut self, path: String) -> Answer<Vec<String>> {
        self.at(&path, Operation::Entries, |place, _| {
            Ok(place.entries()?.iter().map(from_path).collect())
        })
    }

    fn count_tree(&mut self, path: String) -> Answer<u64> {
        self.at(&path, Operation::CountTree, |place, it| {
            files::count_tree(place, it.precious(), it.headway)
        })
    }

    fn write(&mut self, path: String, content: Content, set: Attributes) -> Answer<()> {
        let content = match content {
            Content::Bytes(bytes) => files::Content::Bytes(bytes),
            Content::CopyOf(source) => {
                let opened = match self.existing_fetched_file(&source) {
                    Some(read) => answer(read.map(|it| files::Content::Bytes(it.to_vec())))?,
                    None => self
                        .at(&source, Operation::Read, |place, it| it.open_existing(place))?
                        .map(files::Content::File),
                };
                match opened {
                    Ok(content) => content,
                    Err(failure) => return Ok(Err(failure)),
                }
            }
        };
        self.at(&path, Operation::Write, |place, access| access.write(place, content, set))
    }

    fn make_directory(&mut self, path: String, set: Attributes) -> Answer<()> {
        self.at(&path, Operation::MakeDirectory, |place, _| {
            let (set, parent) = (files::Attributes::from(set), place.parent()?);
            set.make_folder(parent, &place.name)?;
            // It may have been there already: a neighbour's missing parent, made just now.
            match place.stat()? {
                Some(found) if found.is_dir() => Ok(set.change(parent, &place.name)?),
                _ => Err(Problem::new("something else is in the way")),
            }
        })
    }

    fn make_parents(&mut self, path: String, set: Attributes) -> Answer<()> {
        self.at(&path, Operation::MakeParents, |place, _| place.make_parents(set.into()))
    }

    fn make_symlink(&mut self, path: String, target: String) -> Answer<()> {
        self.at(&path, Operation::MakeSymlink(&target), |place, _| {
            files::make_symlink(place, &to_path(&target))
        })
    }

    fn set_attributes(&mut self, path: String, set: Attributes) -> Answer<()> {
        self.at(&path, Operation::SetAttributes, |place, access| {
            let found = place.stat()?.ok_or_else(|| Problem::new("it does not exist"))?;
            let is_for_link = access.grant.granted[access.granted.0].scope == Scope::Link;
            if found.is_symlink() && set.mode.is_some() {
                return Err(Problem::new("a symlink has no mode"));
            }
            if found.is_symlink() || is_for_link {
                return Ok(files::Attributes::from(set).change_link(place.parent()?, &place.name)?);
            }
            let wanted = files::Attributes::from(set).over(&found);
            if wanted == files::Attributes::default().over(&found) {
                Ok(())
            } else if found.is_file() && found.nlink() > 1 {
                // Its other names are outside the grant, so this name gets a file of its own.
                let copy = files::Content::File(access.open_existing(place)?);
                access.write(place, copy, set)
            } else {
                Ok(wanted.change(place.parent()?, &place.name)?)
            }
        })
    }

    fn set_times(&mut self, path: String, read: Option<i64>, changed: Option<i64>) -> Answer<()> {
        self.at(&path, Operation::SetAttributes, |place, _| files::set_times(place, read, changed))
    }

    fn rename(&mut self, old: String, new: String) -> Answer<()> {
        let from = self.at(&old, Operation::Remove, |place, it| {
            // What could not be removed cannot be moved either.
            files::count_tree(place, it.precious(), it.headway)?;
            Place::resolve(&place.path(), false)
        })?;
        let from = match from {
            Ok(from) => from,
            Err(failure) => return Ok(Err(failure)),
        };
        self.at(&new, Operation::MoveTo, |place, access| {
            if files::rename(&from, place)? {
                return Ok(());
            }
            let stays = || Problem::new("only a file can move to another file system");
            let file = from.open(OFlags::RDONLY).ok().flatten().ok_or_else(stays)?;
            let found = cap_std::fs::Metadata::from_file(&file)?;
            let (mode, uid, gid) = (Some(found.mode()), Some(found.uid()), Some(found.gid()));
            access.write(place, files::Content::File(file), Attributes { mode, uid, gid })?;
            files::remove(&from).map(drop)
        })
    }

    fn remove(&mut self, path: String) -> Answer<bool> {
        self.at(&path, Operation::Remove, |place, _| files::remove(place))
    }

    fn remove_tree(&mut self, path: String) -> Answer<()> {
        self.at(&path, Operation::RemoveTree, |place, it| {
            files::remove_tree(place, it.precious(), it.headway)
        })
    }

    fn user_id(&mut self, name: String) -> Answer<Option<u32>> {
        answer(
            self.look_up(&name, nix::unistd::User::from_name)
                .map(|it| it.map(|it| it.uid.as_raw())),
        )
    }

    fn group_id(&mut self, name: String) -> Answer<Option<u32>> {
        answer(
            self.look_up(&name, nix::unistd::Group::from_name)
                .map(|it| it.map(|it| it.gid.as_raw())),
        )
    }
}
