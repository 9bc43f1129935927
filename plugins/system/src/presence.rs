//! `file.touch`, `file.exists` and `file.missing`.

use saltern_local::{check_absolute, follows_salt, nothing_to_delete};
use saltern_sdk::protocol::state::{Change, Plan, Verdict};
use saltern_sdk::{Module, Path, Problem, Reader, Result, Spec, Writer};

/// A file that exists, with these times. In a Salt tree, every run touches it.
#[derive(Spec)]
#[spec(kind = "file.touch", ownership = "part", traceless)]
#[spec(function = "file.touch", writes)]
pub struct Touch {
    /// The file's path.
    #[spec(grant = "file", parents = "makedirs")]
    name: Path,
    /// When it was last read, in seconds since 1970.
    atime: Option<i64>,
    /// When it was last changed.
    mtime: Option<i64>,
    /// Make missing folders above it.
    #[spec(default)]
    makedirs: bool,
}

impl Module for Touch {
    fn plan(&self, host: &Reader) -> Result<Plan> {
        check_absolute(host, &self.name, "/name")?;
        let Some(found) = host.stat(&self.name)? else {
            return Ok(Plan::from_changes(vec![Change::new("/name", (), &*self.name)]));
        };
        let times =
            [("/atime", found.accessed, self.atime), ("/mtime", found.modified, self.mtime)];
        let differ = times.into_iter().filter(|(_, there, it)| it.is_some_and(|it| it != *there));
        let mut changes = Vec::from_iter(differ.map(|(at, old, new)| Change::new(at, old, new)));
        if changes.is_empty() && follows_salt(host) && host.asked().applying {
            changes.push(Change::new("/mtime", found.modified, "now"));
            return Ok(Plan { unconditional: true, ..Plan::from_changes(changes) });
        }
        Ok(Plan::from_changes(changes))
    }

    fn apply(&self, host: &Writer) -> Result<()> {
        if host.stat(&self.name)?.is_none() {
            if self.makedirs {
                host.make_parents(&self.name)?;
            }
            host.write(&self.name, "")?;
        }
        host.set_times(&self.name, self.atime, self.mtime)
    }

    nothing_to_delete!();
}

/// Fails unless something is at a path. It changes nothing.
#[derive(Spec)]
#[spec(kind = "file.exists", traceless)]
pub struct Exists {
    /// The path.
    #[spec(grant = "read")]
    name: Path,
}

/// Fails if something is at a path. It changes nothing.
#[derive(Spec)]
#[spec(kind = "file.missing", traceless)]
pub struct Missing {
    /// The path.
    #[spec(grant = "read")]
    name: Path,
}

fn expect(host: &Reader, path: &str, should_exist: bool) -> Result<Plan> {
    let exists = host.stat(path)?.is_some();
    let finding = format!("`{path}` {}", if exists { "exists" } else { "does not exist" });
    if exists == should_exist {
        host.output("comment", finding);
        Ok(Plan::new(Verdict::Unchanged))
    } else if host.dependencies_unapplied() && !follows_salt(host) {
        Ok(Plan::new(Verdict::Deferred))
    } else {
        Err(Problem::new(finding).field("/name"))
    }
}

impl Module for Exists {
    fn plan(&self, host: &Reader) -> Result<Plan> {
        expect(host, &self.name, true)
    }

    fn apply(&self, host: &Writer) -> Result<()> {
        self.plan(host).map(drop)
    }

    nothing_to_delete!();
}

impl Module for Missing {
    fn plan(&self, host: &Reader) -> Result<Plan> {
        expect(host, &self.name, false)
    }

    fn apply(&self, host: &Writer) -> Result<()> {
        self.plan(host).map(drop)
    }

    nothing_to_delete!();
}
