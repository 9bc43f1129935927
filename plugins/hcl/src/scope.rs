//! What an expression can see.

use crate::{Error, Name, Result, Traversal, Value, fail};

/// What a path names, once links are followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry {
    /// A regular file.
    File,
    /// A folder.
    Folder,
    /// A device, a socket or a pipe.
    Other,
}

/// Names, and the world outside. A path is absolute or starts at the working folder, and has no
/// `~`. A failure in the world is not swallowed by `try`; a file that is missing is.
pub trait Scope {
    /// The value that a traversal starts with, and how many of its steps that took. The evaluator
    /// takes the rest.
    fn lookup(&self, traversal: &Traversal) -> Result<(Value, usize), Error>;

    /// A file's bytes, or `None` if there is no such file.
    fn read_file(&self, _path: &str) -> Result<Option<Vec<u8>>> {
        fail("files cannot be read here")
    }

    /// What a path names, if anything.
    fn entry(&self, _path: &str) -> Result<Option<Entry>> {
        fail("files cannot be read here")
    }

    /// The names in a folder, in any order. It is asked only of what is a folder.
    fn list_folder(&self, _path: &str) -> Result<Vec<(String, Entry)>> {
        fail("folders cannot be listed here")
    }

    /// The user's home folder.
    fn home(&self) -> Result<String> {
        fail("the home folder is not known here")
    }

    /// The absolute path of the working folder.
    fn working_folder(&self) -> Result<String> {
        fail("the working folder is not known here")
    }

    /// Fills a buffer with random bytes.
    fn random(&self, _bytes: &mut [u8]) -> Result<()> {
        fail("there is no source of randomness here")
    }

    /// Seconds since 1970, or `None` while planning: `timestamp`, `uuid` and `bcrypt` are then
    /// unknown.
    fn now(&self) -> Option<i64> {
        None
    }

    /// When the plan began, for `plantimestamp`, or `None` if that is unknown.
    fn plan_time(&self) -> Option<i64> {
        None
    }
}

/// A scope with more names, such as `each`, `count`, `self` or the iterator of a `dynamic` block.
pub struct Child<'a> {
    parent: &'a dyn Scope,
    names: Vec<(Name, Value)>,
}

impl<'a> Child<'a> {
    /// With no names of its own yet.
    pub fn new(parent: &'a dyn Scope) -> Self {
        Self { parent, names: Vec::new() }
    }

    /// Adds a name.
    #[must_use]
    pub fn with(mut self, name: impl Into<Name>, value: Value) -> Self {
        self.names.push((name.into(), value));
        self
    }
}

impl Scope for Child<'_> {
    fn lookup(&self, traversal: &Traversal) -> Result<(Value, usize), Error> {
        match self.names.iter().rfind(|(name, _)| *name == traversal.root) {
            Some((_, value)) => Ok((value.clone(), 0)),
            None => self.parent.lookup(traversal),
        }
    }

    fn read_file(&self, path: &str) -> Result<Option<Vec<u8>>> {
        self.parent.read_file(path)
    }

    fn entry(&self, path: &str) -> Result<Option<Entry>> {
        self.parent.entry(path)
    }

    fn list_folder(&self, path: &str) -> Result<Vec<(String, Entry)>> {
        self.parent.list_folder(path)
    }

    fn home(&self) -> Result<String> {
        self.parent.home()
    }

    fn working_folder(&self) -> Result<String> {
        self.parent.working_folder()
    }

    fn random(&self, bytes: &mut [u8]) -> Result<()> {
        self.parent.random(bytes)
    }

    fn now(&self) -> Option<i64> {
        self.parent.now()
    }

    fn plan_time(&self) -> Option<i64> {
        self.parent.plan_time()
    }
}
