//! A repository on this machine. Only its objects and its refs are read.

use std::fs::read_to_string;
use std::path::{Path, PathBuf};

use gix_hash::ObjectId;
use saltern_model::{Problem, Result};

use super::object::id_from_hex;

const MOST_SYMBOLIC_REFS: usize = 5;

pub fn is_bare(folder: &Path) -> bool {
    folder.join("HEAD").is_file() && ["objects", "refs"].iter().all(|it| folder.join(it).is_dir())
}

pub struct Local {
    /// Where `HEAD` is.
    own: PathBuf,
    /// Where the rest is, which worktrees share.
    common: PathBuf,
}

impl Local {
    /// `path` is a checkout's top or a bare repository, whose `.git` may be left out.
    pub fn open(path: &Path) -> Result<Self> {
        let pointer = read_to_string(path.join(".git")).unwrap_or_default();
        let linked = pointer.strip_prefix("gitdir:").map(|it| path.join(it.trim()));
        let usual = [path.join(".git"), path.into(), path.with_added_extension("git")];
        let own = linked.into_iter().chain(usual).find(|it| it.join("HEAD").is_file());
        let own = own.ok_or_else(|| {
            Problem::new(format!("`{}` is not the top of a git repository", path.display()))
        })?;
        let common = own.join(read_to_string(own.join("commondir")).unwrap_or_default().trim());
        let config = read_to_string(common.join("config")).unwrap_or_default().to_lowercase();
        for format in ["objectformat = sha256", "refstorage = reftable"] {
            if config.contains(format) {
                return Err(Problem::new(format!("a repository with `{format}` is not supported")));
            }
        }
        Ok(Self { own, common })
    }

    pub fn objects(&self) -> PathBuf {
        self.common.join("objects")
    }

    /// What a ref points at, by its whole name.
    pub fn find(&self, name: &str) -> Option<ObjectId> {
        let mut name = name.to_owned();
        for _ in 0..MOST_SYMBOLIC_REFS {
            let folder = if name == "HEAD" { &self.own } else { &self.common };
            let Ok(text) = read_to_string(folder.join(&name)) else { return self.packed(&name) };
            match text.strip_prefix("ref:") {
                Some(other) => name = other.trim().into(),
                None => return id_from_hex(text.trim()),
            }
        }
        None
    }

    fn packed(&self, name: &str) -> Option<ObjectId> {
        let text = read_to_string(self.common.join("packed-refs")).ok()?;
        let mut pairs = text.lines().filter_map(|line| line.split_once(' '));
        id_from_hex(pairs.find(|(_, other)| *other == name)?.0)
    }
}
