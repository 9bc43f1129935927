//! The user that a program runs as.

use std::ffi::CString;
use std::io;
use std::path::{Path, PathBuf};

use nix::unistd::{self, Gid, Group, Uid, User};
use saltern_model::{Context, Problem, Result};

#[derive(Clone)]
pub struct Account {
    name: String,
    pub home: PathBuf,
    uid: Uid,
    gid: Gid,
    groups: Vec<Gid>,
}

impl Account {
    /// Each is a name or a number. With no `user`, it is the one who runs Saltern.
    pub fn find(user: Option<&str>, group: Option<&str>) -> Result<Self> {
        let own = unistd::geteuid().to_string();
        let name = user.unwrap_or(&own);
        let user = name
            .parse()
            .map_or_else(|_| User::from_name(name), |id| User::from_uid(Uid::from_raw(id)));
        let user = found(user, "user", name)?;
        let gid = match group.map(|name| (name, name.parse())) {
            None => user.gid,
            Some((_, Ok(id))) => Gid::from_raw(id),
            Some((name, Err(_))) => found(Group::from_name(name), "group", name)?.gid,
        };
        let groups = unistd::getgrouplist(&CString::new(user.name.as_str())?, gid)?;
        let account = Self { name: user.name, home: user.dir, uid: user.uid, gid, groups };
        if !account.is_own() && !unistd::geteuid().is_root() {
            return Err(Problem::new("only root can run a program as another user or group"));
        }
        Ok(account)
    }

    fn is_own(&self) -> bool {
        (self.uid, self.gid) == (unistd::geteuid(), unistd::getegid())
    }

    pub fn variables(&self) -> [(&str, &std::ffi::OsStr); 3] {
        [
            ("HOME", self.home.as_ref()),
            ("USER", self.name.as_ref()),
            ("LOGNAME", self.name.as_ref()),
        ]
    }

    pub fn give(&self, file: &Path) -> io::Result<()> {
        std::os::unix::fs::chown(file, Some(self.uid.as_raw()), Some(self.gid.as_raw()))
    }

    /// Only makes system calls, so it may run between fork and exec.
    pub fn assume(&self) -> io::Result<()> {
        if !self.is_own() {
            unistd::setgroups(&self.groups)?;
            unistd::setgid(self.gid)?;
            unistd::setuid(self.uid)?;
        }
        Ok(())
    }
}

fn found<T>(answer: nix::Result<Option<T>>, what: &str, name: &str) -> Result<T> {
    let answer = answer.context(|| format!("the name service cannot look up `{name}`"))?;
    answer.ok_or_else(|| Problem::new(format!("there is no {what} `{name}`")))
}
