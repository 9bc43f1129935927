//! The files, the environment and the clock, as a configuration may see them.

use std::cell::{Cell, OnceCell, RefCell};

use saltern_hcl::{Entry, Error, Scope, Traversal, Value};
use saltern_sdk::protocol::calls::Download;
use saltern_sdk::{Problem, Result, Source, machine};

const MOST_RANDOM_BYTES: usize = 64 << 10;

pub struct Surroundings {
    pub source: Source,
    pub is_applying: Cell<bool>,
    /// What is being evaluated is in a module that was fetched, and so reads only the source.
    pub is_confined: Cell<bool>,
    pub warnings: RefCell<Vec<Problem>>,
    /// The top folders of what was fetched.
    fetched: RefCell<Vec<String>>,
    variables: Vec<(String, String)>,
    folder: OnceCell<String>,
    umask: OnceCell<u32>,
    start: OnceCell<i64>,
}

impl Surroundings {
    pub fn new(source: &Source) -> Self {
        Self {
            source: source.clone(),
            is_applying: Cell::default(),
            is_confined: Cell::default(),
            warnings: RefCell::default(),
            fetched: RefCell::default(),
            variables: machine::variables(),
            folder: OnceCell::new(),
            umask: OnceCell::new(),
            start: OnceCell::new(),
        }
    }

    /// The environment variables that the manifest lists.
    pub fn variables(&self) -> &[(String, String)] {
        &self.variables
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        self.variables.iter().find(|it| it.0 == name).map(|it| it.1.as_str())
    }

    pub fn home(&self) -> Result<&str> {
        self.variable("HOME").ok_or_else(|| Problem::new("there is no home folder for `~`"))
    }

    /// The absolute path of the stack's folder.
    pub fn folder(&self) -> &str {
        self.folder.get_or_init(machine::folder)
    }

    /// A path that may start at `~` or at the stack's folder, as the host needs it.
    pub fn absolute(&self, path: &str) -> Result<String> {
        Ok(match path.strip_prefix("~/") {
            Some(below) => format!("{}/{below}", self.home()?),
            None if path.starts_with('/') => path.into(),
            None => format!("{}/{path}", self.folder()),
        })
    }

    pub fn umask(&self) -> u32 {
        *self.umask.get_or_init(machine::umask)
    }

    /// The Unix time at which it was first asked for.
    pub fn start(&self) -> i64 {
        *self.start.get_or_init(now)
    }

    pub fn warn(&self, problem: Problem) {
        let mut warnings = self.warnings.borrow_mut();
        if !warnings.contains(&problem) {
            warnings.push(problem);
        }
    }

    pub fn fetch(&self, download: &Download) -> Result<String> {
        let top = self.source.fetch(download)?;
        self.fetched.borrow_mut().push(top.clone());
        Ok(top)
    }

    /// A file's bytes. A relative path starts at the stack's folder.
    pub fn read(&self, path: &str) -> Result<Option<Vec<u8>>> {
        self.source.read(path).or_else(|refusal| self.beyond(path, refusal, machine::read))
    }

    /// What is in a folder, or `None` if there is no such folder.
    pub fn list(&self, path: &str) -> Result<Option<Vec<(String, Entry)>>> {
        let entries = match self.source.entries(path) {
            Ok(entries) => Some(entries),
            // The source refuses to list what is missing, but says so when it is read.
            Err(_) if self.source.read(path).is_ok() => None,
            Err(refusal) => self.beyond(path, refusal, machine::entries)?,
        };
        let named = |it: saltern_sdk::Entry| {
            (it.name, if it.is_folder { Entry::Folder } else { Entry::File })
        };
        Ok(entries.map(|all| all.into_iter().map(named).collect()))
    }

    /// What is at a path. It looks at the folder above, since the file may be large, or a secret.
    pub fn entry(&self, path: &str) -> Result<Option<Entry>> {
        match path.rsplit_once('/').unwrap_or((".", path)) {
            (_, "" | "." | "..") => Ok(self.list(path)?.map(|_| Entry::Folder)),
            (above, name) => {
                let entries = self.list(if above.is_empty() { "/" } else { above })?;
                Ok(entries.into_iter().flatten().find(|it| it.0 == name).map(|it| it.1))
            }
        }
    }

    /// Looks on the machine for what the source has refused.
    fn beyond<T>(&self, path: &str, refusal: Problem, look: fn(&str) -> Result<T>) -> Result<T> {
        if self.is_confined.get() {
            return Err(refusal.hint("a module that was fetched cannot read this machine's files"));
        }
        if self.fetched.borrow().iter().any(|top| path.starts_with(top)) {
            return Err(refusal);
        }
        look(path)
    }
}

pub fn now() -> i64 {
    machine::now().as_secs().try_into().unwrap_or(i64::MAX)
}

pub fn fill_at_random(bytes: &mut [u8]) {
    for chunk in bytes.chunks_mut(MOST_RANDOM_BYTES) {
        chunk.copy_from_slice(&machine::random(chunk.len() as u32));
    }
}

/// A scope with functions, and with no names and no files.
pub struct Bare;

impl Scope for Bare {
    fn lookup(&self, traversal: &Traversal) -> Result<(Value, usize), Error> {
        Err(Problem::new(format!("`{traversal}` cannot be used here")).into())
    }
}
