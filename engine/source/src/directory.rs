//! A folder of this machine, as a tree that nothing leads out of.

use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, MetadataExt, OpenOptions, OpenOptionsExt};
use rustix::fs::OFlags;
use saltern_model::{Context, Problem, Result, Size, because, from_path, to_path};

use crate::tree::too_large;

/// A folder of this machine, as a tree that nothing leads out of.
pub struct Directory {
    root: Dir,
    pub(crate) root_path: PathBuf,
    hidden: Vec<PathBuf>,
    largest_file: Size,
}

/// The nearest folder at or above `folder` that is the top of a git repository.
pub fn repository_of(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|above| above.join(".git").exists())
}

impl Directory {
    /// The tree around `stack`: its repository, else the `working` folder if that holds it, else
    /// its own folder. `hidden` paths stay out of reach. No path may have a link in it.
    pub fn around(
        stack: &Path,
        working: Option<&Path>,
        hidden: Vec<PathBuf>,
        largest_file: Size,
    ) -> Result<Self> {
        // Cron and service managers start in `/`, which must not make the machine the source.
        let working = working.filter(|it| stack.starts_with(it) && it.parent().is_some());
        let root_path = repository_of(stack).or(working).unwrap_or(stack).to_owned();
        let root = Dir::open_ambient_dir(&root_path, cap_std::ambient_authority())
            .context(|| format!("cannot open `{}`", root_path.display()))?;
        Ok(Self { root, root_path, hidden, largest_file })
    }

    /// The folder at `path`, with no link in it.
    pub fn folder(&self, path: &Path) -> Result<PathBuf> {
        let found =
            self.inside(path).and_then(|inside| self.root.open_dir(&inside).map(|_| inside));
        let inside = found.map_err(|error| self.explain(&from_path(path), error))?;
        Ok(self.root_path.join(inside).components().collect())
    }

    /// The bytes of the file at `path` from `folder`, or `None` if there is none.
    pub fn read(&self, folder: &Path, path: &str) -> Result<Option<Vec<u8>>> {
        let mut options = OpenOptions::new();
        // Opening a FIFO would otherwise wait for a writer.
        options.read(true).custom_flags(OFlags::NONBLOCK.bits().cast_signed());
        let inside = self.inside(&folder.join(to_path(path)));
        let file = match inside.and_then(|inside| self.root.open_with(inside, &options)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            other => other.map_err(|error| self.explain(path, error))?,
        };
        let found = file.metadata()?;
        if !found.is_file() {
            return Err(Problem::new(format!("`{path}` is not a file")));
        }
        if found.size() > self.largest_file.0 {
            return Err(too_large(path, self.largest_file));
        }
        let mut bytes = Vec::with_capacity(usize::try_from(found.size())?);
        let read = file.take(self.largest_file.0).read_to_end(&mut bytes);
        read.map(|_| Some(bytes)).map_err(|error| self.explain(path, error))
    }

    /// The names in the folder at `path` from `folder`, sorted, each with whether it is a folder.
    pub fn entries(&self, folder: &Path, path: &str) -> Result<Vec<(String, bool)>> {
        let list = || {
            let inside = self.inside(&folder.join(to_path(path)))?;
            let mut names = Vec::new();
            for entry in self.root.read_dir(&inside)? {
                let (name, kind) = entry.and_then(|it| Ok((it.file_name(), it.file_type()?)))?;
                let is_folder =
                    kind.is_dir() || kind.is_symlink() && self.root.is_dir(inside.join(&name));
                names.push((from_path(name), is_folder));
            }
            names.sort();
            Ok(names)
        };
        list().map_err(|error| self.explain(path, error))
    }

    /// `path` from the root, with its links resolved.
    pub(crate) fn inside(&self, path: &Path) -> io::Result<PathBuf> {
        let relative =
            path.strip_prefix(&self.root_path).map_err(|_| ErrorKind::PermissionDenied)?;
        let inside = self.root.canonicalize(Path::new(".").join(relative))?;
        let whole = self.root_path.join(&inside);
        if self.hidden.iter().any(|hidden| whole.starts_with(hidden)) {
            return Err(io::Error::other("it holds Saltern's own state, or a secret"));
        }
        Ok(inside)
    }

    fn explain(&self, path: &str, error: io::Error) -> Problem {
        // `cap-std` reports an escape as a refusal that did not come from the system.
        if error.kind() == ErrorKind::PermissionDenied && error.raw_os_error().is_none() {
            let root = self.root_path.display();
            return Problem::new(format!("`{path}` leads out of the source, `{root}`")).hint(
                "a stack reads only its git repository, else the working folder if that holds it, \
                 else its own folder; absolute symlinks are not followed",
            );
        }
        because(&format!("cannot read `{path}`"), error)
    }
}
