//! `file.*`.

use saltern_local::attributes::Wanted;
use saltern_local::checksum;
use saltern_local::fields::Word;
use saltern_sdk::protocol::functions::Returned;
use saltern_sdk::{Function, Module, NodeType, Path, Problem, Result, Spec, Value, Writer};

use crate::presence::Touch;

/// Looks at a path, and follows a symlink.
#[derive(Spec)]
#[spec(function = "file.file_exists", function = "file.directory_exists")]
#[spec(function = "file.read", function = "file.readdir")]
#[spec(function = "file.get_mode", function = "file.get_uid", function = "file.get_gid")]
pub struct Look {
    /// The path.
    #[spec(grant = "read")]
    path: String,
}

impl Function for Look {
    fn call(&self, host: &Writer) -> Result<Returned> {
        let path = &self.path;
        let found = if path.is_empty() { None } else { host.stat(path)? };
        let is = |wanted| found.as_ref().is_some_and(|found| found.node_type == wanted);
        let value: Value = match (host.kind(), &found) {
            ("file.file_exists", _) => is(NodeType::File).into(),
            ("file.directory_exists", _) => is(NodeType::Directory).into(),
            (_, None) => return Err(Problem::new(format!("`{path}` does not exist"))),
            ("file.read", _) => host.read_text(path)?.into(),
            ("file.readdir", _) => {
                [vec![".".into(), "..".into()], host.entries(path)?].concat().into()
            }
            ("file.get_mode", Some(found)) => format!("{:04o}", found.mode).into(),
            ("file.get_uid", Some(found)) => found.uid.into(),
            (_, Some(found)) => found.gid.into(),
        };
        Ok(Returned::new(value))
    }
}

/// Looks at a symlink.
#[derive(Spec)]
#[spec(function = "file.is_link", function = "file.readlink")]
pub struct LookAtLink {
    /// The path.
    #[spec(grant = "removal")]
    path: Path,
}

impl Function for LookAtLink {
    fn call(&self, host: &Writer) -> Result<Returned> {
        match (host.kind(), host.stat(&self.path)?.and_then(|found| found.link_target)) {
            ("file.is_link", target) => Ok(Returned::new(target.is_some())),
            (_, Some(target)) => Ok(Returned::new(target)),
            (_, None) => Err(Problem::new(format!("`{}` is not a symlink", self.path))),
        }
    }
}

/// A file's digest in hex.
#[derive(Spec)]
#[spec(function = "file.get_hash", function = "file.get_sum")]
pub struct Hash {
    /// The path.
    #[spec(grant = "read")]
    path: Path,
    /// The algorithm. Default: `sha256`.
    form: Option<String>,
}

impl Function for Hash {
    fn call(&self, host: &Writer) -> Result<Returned> {
        checksum::of_file(host, &self.path, self.form.as_deref().unwrap_or("sha256"))
            .map(Returned::new)
    }
}

/// Removes a path and all below it, and says whether anything was there.
#[derive(Spec)]
#[spec(function = "file.remove", writes)]
pub struct Remove {
    /// The absolute path.
    #[spec(grant = "removal")]
    path: Path,
}

impl Function for Remove {
    fn call(&self, host: &Writer) -> Result<Returned> {
        if !self.path.starts_with('/') {
            return Err(Problem::new(format!("`{}` is not an absolute path", self.path)));
        }
        let was_there = host.stat(&self.path)?.is_some();
        host.remove_tree(&self.path).map(|()| Returned::new(was_there))
    }
}

/// Makes a folder with its parents, unless it exists.
#[derive(Spec)]
#[spec(function = "file.mkdir", writes)]
pub struct MakeDirectory {
    /// Its path.
    #[spec(grant = "directory", parents)]
    dir_path: Path,
    /// Its owner.
    user: Option<Word>,
    /// Its group.
    group: Option<Word>,
    /// Its mode, in octal.
    mode: Option<Word>,
}

impl Function for MakeDirectory {
    fn call(&self, host: &Writer) -> Result<Returned> {
        let (mode, user, group) = (self.mode.as_ref(), self.user.as_ref(), self.group.as_ref());
        if host.stat(&self.dir_path)?.is_none_or(|found| found.node_type != NodeType::Directory) {
            let set = Wanted { mode, user, group }.resolve(host)?;
            host.make_parents_with(&self.dir_path, set)?;
            host.make_directory(&self.dir_path, set)?;
        }
        Ok(Returned::new(true))
    }
}

impl Function for Touch {
    fn call(&self, host: &Writer) -> Result<Returned> {
        self.apply(host).map(|()| Returned::new(true))
    }
}
