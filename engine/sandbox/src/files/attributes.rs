//! Owner, mode and extended attributes.

use std::ffi::OsStr;
use std::fs::{File, Permissions};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;

use cap_std::fs::{Dir, Metadata, MetadataExt};
use rustix::fs::{self, AtFlags, Gid, Mode, OFlags, Uid, XattrFlags};
use rustix::io::Errno;

const SET_UID: u32 = 0o4000;
const SET_GID: u32 = 0o2000;
const ACL: &[u8] = b"system.posix_acl_access";
/// These sign the old contents, so the kernel must make them anew.
const NOT_COPIED: [&[u8]; 2] = [b"security.ima", b"security.evm"];
/// The kernel's limit on a list of names, and on one value.
const LARGEST_XATTR: usize = 64 << 10;

/// What to set. What is left out stays as it is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Attributes {
    pub mode: Option<u32>,
    pub uid: Option<u32>,
    pub gid: Option<u32>,
}

impl Attributes {
    /// These, with what they leave out taken from `old`.
    pub fn over(self, old: &Metadata) -> Self {
        let (uid, gid) = (self.uid.unwrap_or(old.uid()), self.gid.unwrap_or(old.gid()));
        // A setuid bit that one owner set must not come to grant another owner's rights.
        let lost = if old.is_dir() {
            0
        } else {
            (u32::from(uid != old.uid()) * SET_UID) | (u32::from(gid != old.gid()) * SET_GID)
        };
        Self {
            mode: self.mode.or(Some(old.mode() & 0o7777 & !lost)),
            uid: Some(uid),
            gid: Some(gid),
        }
    }

    pub fn set_owner(self, file: impl AsFd) -> io::Result<()> {
        let now = fs::fstat(&file)?;
        let is_new = |now: u32| move |id: &u32| *id != now && *id != u32::MAX;
        let uid = self.uid.filter(is_new(now.st_uid)).map(Uid::from_raw);
        let gid = self.gid.filter(is_new(now.st_gid)).map(Gid::from_raw);
        if uid.is_some() || gid.is_some() {
            fs::chownat(file, "", uid, gid, AtFlags::EMPTY_PATH)?;
        }
        Ok(())
    }

    /// Goes after [`set_owner`](Self::set_owner), which clears setuid.
    pub fn set_mode(self, file: &File) -> io::Result<()> {
        let Some(mode) = self.mode.map(|mode| Permissions::from_mode(mode & 0o7777)) else {
            return Ok(());
        };
        if file.metadata()?.permissions().mode() & 0o7777 == mode.mode() {
            return Ok(());
        }
        file.set_permissions(mode.clone()).or_else(|error| match Errno::from_io_error(&error) {
            // A handle that only names the file takes no `fchmod`.
            Some(Errno::BADF) => std::fs::set_permissions(super::descriptor_path(file), mode),
            _ => Err(error),
        })
    }

    /// Changes the file or folder `name`, which must not be a link.
    pub fn change(self, parent: &Dir, name: &OsStr) -> io::Result<()> {
        let open = |access| {
            let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
            fs::openat(parent, name, flags | access, Mode::empty())
        };
        let file = File::from(open(OFlags::RDONLY).or_else(|_| open(OFlags::PATH))?);
        let found = Metadata::from_file(&file)?;
        if !found.is_file() && !found.is_dir() {
            return Err(io::Error::other("it is neither a file nor a folder"));
        }
        let set = self.over(&found);
        set.set_owner(&file)?;
        set.set_mode(&file)
    }

    /// Changes the owner of the link `name` itself.
    pub fn change_link(self, parent: &Dir, name: &OsStr) -> io::Result<()> {
        let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let link = File::from(fs::openat(parent, name, flags, Mode::empty())?);
        if !link.metadata()?.is_symlink() {
            return Err(io::Error::other("it is not a symlink"));
        }
        self.set_owner(link)
    }

    /// Makes a folder that is never more open than asked. One that exists is left as it is.
    pub fn make_folder(self, parent: &Dir, name: &OsStr) -> io::Result<()> {
        match fs::mkdirat(parent, name, Mode::from_raw_mode(self.mode.map_or(0o777, |_| 0o700))) {
            Err(Errno::EXIST) => Ok(()),
            Ok(()) if self != Self::default() => {
                self.change(parent, name).inspect_err(|_| drop(parent.remove_dir(name)))
            }
            other => Ok(other?),
        }
    }
}

/// Each is in seconds since 1970, or else now.
pub fn set_times(
    place: &super::Place,
    read: Option<i64>,
    changed: Option<i64>,
) -> saltern_model::Result<()> {
    let time = |seconds: Option<i64>| match seconds {
        Some(tv_sec) => fs::Timespec { tv_sec, tv_nsec: 0 },
        None => fs::Timespec { tv_sec: 0, tv_nsec: fs::UTIME_NOW },
    };
    let times = fs::Timestamps { last_access: time(read), last_modification: time(changed) };
    Ok(fs::utimensat(place.parent()?, &place.name, &times, AtFlags::SYMLINK_NOFOLLOW)?)
}

/// Gives `new` the extended attributes of `old`, among them its ACL and its SELinux label.
pub fn copy_extended(old: &File, new: &File) -> io::Result<()> {
    let mut names = Vec::with_capacity(LARGEST_XATTR);
    match fs::flistxattr(old, rustix::buffer::spare_capacity(&mut names)) {
        Ok(_) | Err(Errno::NOTSUP) => {}
        Err(error) => return Err(error.into()),
    }
    let mut names: Vec<&[u8]> =
        names.split(|byte| *byte == 0).filter(|it| !it.is_empty()).collect();
    // The ACL goes last, as it may take away the right to set the others.
    names.sort_by_key(|name| *name == ACL);
    if !names.contains(&ACL) {
        // The new file may have inherited one from its folder.
        let _ = fs::fremovexattr(new, ACL);
    }
    for name in names.into_iter().filter(|name| !NOT_COPIED.contains(name)) {
        let mut value = Vec::with_capacity(LARGEST_XATTR);
        fs::fgetxattr(old, name, rustix::buffer::spare_capacity(&mut value))?;
        fs::fsetxattr(new, name, &value, XattrFlags::empty())?;
    }
    Ok(())
}
