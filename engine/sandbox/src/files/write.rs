//! Replaces a file in one step, or in place where the system allows nothing else.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, ErrorKind, Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use cap_std::fs::{Dir, Metadata, MetadataExt};
use rustix::fs::{self, AtFlags, CWD, Mode, OFlags};
use rustix::io::Errno;
use saltern_model::{Context, Problem, Result, because};

use super::attributes::copy_extended;
use super::place::names_in;
use super::{Attributes, Headway, OwnWrites, Place, Stamp, descriptor_path, stream};

/// `/proc`, `/sys` and the two kinds of cgroup, from `statfs(2)`.
const KERNEL_FILE_SYSTEMS: [u64; 4] = [0x9fa0, 0x6265_6572, 0x0027_e0eb, 0x6367_7270];
const SYNC_EVERY: usize = 256 << 20;

pub enum Content {
    Bytes(Vec<u8>),
    File(File),
}

/// Short, hidden, and the same for one name, so that a later run can find what a kill left.
fn temporary_prefix(name: &OsStr) -> String {
    format!(".saltern-{:08x}-", crc32fast::hash(name.as_bytes()))
}

/// A name beside the target, which is removed unless it was renamed over the target.
struct Temporary<'a> {
    folder: &'a Dir,
    name: String,
}

impl<'a> Temporary<'a> {
    fn beside(folder: &'a Dir, target: &OsStr) -> Self {
        Self { folder, name: format!("{}{:08x}", temporary_prefix(target), fastrand::u32(..)) }
    }

    fn rename_to(self, target: &OsStr) -> io::Result<()> {
        self.folder.rename(&self.name, self.folder, target)
    }
}

impl Drop for Temporary<'_> {
    fn drop(&mut self) {
        let _ = self.folder.remove_file(&self.name);
    }
}

/// Removes the temporary files that a killed write to this place left.
pub fn sweep(place: &Place) -> Result<()> {
    let (folder, prefix) = (place.parent()?, temporary_prefix(&place.name));
    let names = names_in(folder)?.into_iter();
    names
        .filter(|name| name.as_bytes().starts_with(prefix.as_bytes()))
        .try_for_each(|name| Ok(folder.remove_file(name)?))
}

pub fn make_symlink(place: &Place, target: &Path) -> Result<()> {
    let folder = place.parent()?;
    match place.stat()? {
        None => Ok(fs::symlinkat(target, folder, &place.name)?),
        Some(found) if found.is_symlink() => {
            let temporary = Temporary::beside(folder, &place.name);
            fs::symlinkat(target, folder, &temporary.name)?;
            Ok(temporary.rename_to(&place.name)?)
        }
        Some(_) => Err(Problem::new("something else is in the way")),
    }
}

/// One write.
pub struct Writing<'a> {
    pub place: &'a Place,
    pub content: Content,
    pub set: Attributes,
    /// The file as the caller saw it when it decided to write.
    pub expected: Option<Stamp>,
    pub backups: &'a Path,
    pub own_writes: Option<&'a OwnWrites>,
    pub headway: Headway<'a>,
}

impl Writing<'_> {
    /// Returns what the operator should know of how it went.
    pub fn run(mut self) -> Result<Option<String>> {
        let (folder, old) = (self.place.parent()?, self.place.stat()?);
        let file_system = u64::try_from(fs::fstatfs(folder)?.f_type).unwrap_or_default();
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            return Err(Problem::new("it is not a regular file"));
        }
        if old.is_some() && KERNEL_FILE_SYSTEMS.contains(&file_system) {
            self.fill(&mut self.open_old(OFlags::WRONLY)?)?;
            return Ok(Some("written in place, not atomically: it belongs to the kernel".into()));
        }
        match self.replace(folder, old.as_ref())? {
            Some(obstacle) => {
                self.overwrite()?;
                Ok(Some(format!("written in place, not atomically: {obstacle}")))
            }
            None => Ok(old
                .filter(|old| old.nlink() > 1)
                .map(|_| "it had other hard links, which keep the old file".into())),
        }
    }

    fn open_old(&self, access: OFlags) -> Result<File> {
        self.place.open(access)?.ok_or_else(|| Problem::new("it was removed meanwhile"))
    }

    fn fill(&mut self, file: &mut File) -> Result<()> {
        match &mut self.content {
            Content::Bytes(bytes) => Ok(file.write_all(bytes)?),
            Content::File(source) => {
                source.rewind()?;
                // Synced on the way, so that no one sync of a huge file looks like a hang.
                let mut unsynced = 0;
                stream(source, self.headway, |piece| {
                    file.write_all(piece)?;
                    unsynced = (unsynced + piece.len()) % SYNC_EVERY;
                    if unsynced < piece.len() { file.sync_data() } else { Ok(()) }
                })
            }
        }
    }

    fn check_unedited(&self) -> Result<()> {
        (self.headway)()?;
        if self.place.stat()?.as_ref().map(Stamp::of) == self.expected {
            return Ok(());
        }
        Err(Problem::new("something else changed it meanwhile")
            .hint("that edit was kept; run again to see it"))
    }

    /// Writes a new file and puts it in the old one's place, or says why the old one must stay.
    fn replace(&mut self, folder: &Dir, old: Option<&Metadata>) -> Result<Option<&'static str>> {
        let name = &self.place.name;
        let set = old.map_or(self.set, |old| self.set.over(old));
        let temporary = Temporary::beside(folder, name);
        let (mut file, has_name) = match create(&temporary, set.mode.map_or(0o666, |_| 0o600)) {
            Err(Errno::ACCESS | Errno::PERM | Errno::ROFS) if old.is_some() => {
                return Ok(Some("its folder is not writable"));
            }
            other => other?,
        };
        self.fill(&mut file)?;
        match set.set_owner(&file) {
            Err(error) if old.is_some() && error.kind() == ErrorKind::PermissionDenied => {
                return Ok(Some("a new file could not have its owner"));
            }
            other => other.context(|| "setting its owner".into())?,
        }
        if let Some(Ok(Some(old))) = old.map(|_| self.place.open(OFlags::RDONLY)) {
            copy_extended(&old, &file).context(|| "keeping its extended attributes".into())?;
        }
        set.set_mode(&file)?;
        file.sync_all().context(|| "syncing it".into())?;
        self.check_unedited()?;
        self.own_writes.inspect(|it| it.note(self.place.path(), &file));
        if !has_name {
            // A link fails if the name is taken, so a file that has just appeared is not lost.
            let first_name = if old.is_some() { temporary.name.as_ref() } else { name.as_os_str() };
            fs::linkat(CWD, descriptor_path(&file), folder, first_name, AtFlags::SYMLINK_FOLLOW)?;
            if old.is_none() {
                return Ok(None);
            }
        }
        match temporary.rename_to(name) {
            Err(error) if error.kind() == ErrorKind::ResourceBusy => {
                Ok(Some("it is a mount point"))
            }
            other => Ok(other.map(|()| None)?),
        }
    }

    /// The old bytes are saved first, and put back with their owner and mode if the write fails.
    fn overwrite(&mut self) -> Result<()> {
        let mut file = self.open_old(OFlags::RDWR)?;
        let old = Metadata::from_file(&file)?;
        let (set, old_set) = (self.set.over(&old), Attributes::default().over(&old));
        self.check_unedited()?;
        let mut backup = self.back_up(&file).context(|| "saving its old bytes".into())?;
        set.set_owner(&file).and_then(|()| set.set_mode(&file))?;
        let written = rewrite(&mut file, |file| self.fill(file));
        let Err(cause) = written else { return Ok(set.set_mode(&file)?) };
        backup.rewind()?;
        match rewrite(&mut file, |file| Ok(io::copy(&mut backup, file).map(drop)?)) {
            Ok(()) => {
                let _ = old_set.set_owner(&file).and_then(|()| old_set.set_mode(&file));
                Err(cause)
            }
            Err(_) => Err(because(
                &format!("its old bytes are in `{}`", backup.keep()?.1.display()),
                cause,
            )),
        }
    }

    fn back_up(&self, file: &File) -> Result<tempfile::NamedTempFile> {
        std::fs::DirBuilder::new().recursive(true).mode(0o700).create(self.backups)?;
        let label: String =
            self.place.name.to_string_lossy().chars().take(40).chain(['.']).collect();
        let mut backup = tempfile::Builder::new().prefix(&label).tempfile_in(self.backups)?;
        stream(file, self.headway, |piece| backup.write_all(piece))?;
        backup.as_file().sync_all()?;
        Ok(backup)
    }
}

/// A file with no name where the system has them, so that a kill leaves nothing behind.
fn create(temporary: &Temporary<'_>, mode: u32) -> rustix::io::Result<(File, bool)> {
    let open = |name: &str, flags| {
        let flags = flags | OFlags::WRONLY | OFlags::CLOEXEC;
        fs::openat(temporary.folder, name, flags, Mode::from_raw_mode(mode)).map(File::from)
    };
    match open(".", OFlags::TMPFILE) {
        Ok(file) if descriptor_path(&file).exists() => Ok((file, false)),
        _ => Ok((open(&temporary.name, OFlags::CREATE | OFlags::EXCL)?, true)),
    }
}

/// Writes over the old bytes before it cuts, so that the space for them is never given up.
fn rewrite(file: &mut File, fill: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
    file.rewind()?;
    fill(file)?;
    let length = file.stream_position()?;
    file.set_len(length)?;
    Ok(file.sync_all()?)
}
