//! `SALTERN_HOME`: the stacks, and what can be known of them without a key or a lock.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use saltern_model::{Context, Problem, Result, State};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::ahead::Ahead;
use crate::history::{self, Run, RunHeader};
use crate::key::Key;
use crate::lock::{Lock, Waiting};
use crate::{Stack, files, stack};

const INFO_FILE: &str = "stack.json";
const LONGEST_NAME: usize = 100;

/// Where a stack's resources came from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    /// Its folder, with no link in it. A stack made of `-f` files has none.
    pub folder: Option<String>,
    /// The git remote of that folder, and the folder's place in the repository.
    pub remote: Option<String>,
    /// The URL of a stack that was fetched, whose folder is then on no disk.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// The commit that was read there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// The folders inside it were read too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub recursive: bool,
    /// What the source called the stack, whatever name it was given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub declared: Option<Declared>,
}

/// The name that a source gives its stack.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Declared {
    /// Not set if it gives none.
    pub name: Option<String>,
    /// The operator chose one of the source's environments or releases.
    pub is_chosen: bool,
}

/// What a stack's store says of itself in the clear.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct StackInfo {
    pub(crate) format: u32,
    /// Where its resources came from.
    pub source: Source,
    /// The id of the key that seals it.
    pub key: String,
    /// Rises with every change of its records.
    pub serial: u64,
    /// A run has written since the last good copy was made: it is at work, or was killed.
    pub unfinished: bool,
    /// How many resources the last good copy has.
    pub resources: usize,
    /// The ids of those with sensitive values.
    pub sensitive: Vec<String>,
}

impl StackInfo {
    pub(crate) fn write(&self, stack_folder: &Path) -> Result<()> {
        files::replace_file(&stack_folder.join(INFO_FILE), &serde_json::to_vec_pretty(self)?)
    }
}

/// The folder that holds every stack's store.
#[derive(Clone)]
pub struct Home {
    root: PathBuf,
    pub(crate) given_key_file: Option<PathBuf>,
    /// What the key file held when it was last read.
    key: Arc<Mutex<Option<Arc<Key>>>>,
    pub(crate) ahead: Arc<Mutex<Option<Ahead>>>,
}

impl Home {
    /// Makes nothing yet. Without `key_file`, a key is made in `root` when one is first needed.
    pub fn new(root: PathBuf, key_file: Option<PathBuf>) -> Self {
        Self { root, given_key_file: key_file, key: Arc::default(), ahead: Arc::default() }
    }

    /// The folder itself.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The file that holds the key.
    pub fn key_file(&self) -> PathBuf {
        self.given_key_file.clone().unwrap_or_else(|| self.root.join("key"))
    }

    /// The folder of the keys that rotations have replaced, each named by its id.
    pub(crate) fn retired_keys(&self) -> PathBuf {
        self.root.join("retired-keys")
    }

    /// The same home, as it is for whoever has only this key.
    pub(crate) fn with_key(&self, key: Arc<Key>) -> Self {
        Self { key: Arc::new(Mutex::new(Some(key))), ..self.clone() }
    }

    /// Makes the folder, for its owner alone.
    pub fn create(&self) -> Result<()> {
        files::make_folder(&self.root)
    }

    /// Whether the folder is on a file system whose locks and syncs cannot be relied on.
    pub fn is_on_network(&self) -> bool {
        // NFS, SMB, CIFS, SMB2, 9P and Ceph, from `statfs(2)`.
        const MAGICS: [u64; 6] =
            [0x6969, 0x517B, 0xFF53_4D42, 0xFE53_4D42, 0x0102_1997, 0x00C3_6400];
        let found = rustix::fs::statfs(&self.root).ok();
        found.and_then(|it| u64::try_from(it.f_type).ok()).is_some_and(|it| MAGICS.contains(&it))
    }

    /// The folder of a stack's store. Fails if `name` cannot name a stack.
    pub fn folder(&self, name: &str) -> Result<PathBuf> {
        let is_plain = |it: char| it.is_alphanumeric() || matches!(it, '-' | '_' | '.');
        if name.len() > LONGEST_NAME
            || !name.starts_with(char::is_alphanumeric)
            || !name.chars().all(is_plain)
        {
            return Err(Problem::new(format!("`{name}` cannot name a stack")).hint(
                "use up to 100 letters, digits, `-`, `_` and `.`, starting with a letter or digit",
            ));
        }
        Ok(self.root.join("stacks").join(name))
    }

    pub(crate) fn lock_file(&self, name: &str) -> PathBuf {
        self.root.join("locks").join(name)
    }

    /// Holds off other runs while `work` rewrites a file that all stacks share.
    pub fn exclusively<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let _lock = Lock::briefly(&self.lock_file(".home"))?;
        work()
    }

    /// The names of the stacks, sorted.
    pub fn names(&self) -> Result<Vec<String>> {
        let entries = files::list(&self.root.join("stacks"))?.into_iter();
        let is_stack = |path: &Path| [INFO_FILE, "db"].iter().any(|it| path.join(it).exists());
        Ok(entries.filter(|(_, path)| is_stack(path)).map(|(name, _)| name).collect())
    }

    /// What a stack's store says of itself, or `None` if it has none.
    pub fn info(&self, name: &str) -> Result<Option<StackInfo>> {
        let folder = self.folder(name)?;
        let info = match files::read_file(&folder.join(INFO_FILE))? {
            Some(json) => {
                crate::check_format(&json, &format!("the store of `{name}`"))?;
                serde_json::from_slice(&json).context(|| format!("`{INFO_FILE}` is damaged"))
            }
            None if ["db", stack::LAST_GOOD].iter().any(|it| folder.join(it).exists()) => {
                Err(Problem::new(format!("`{INFO_FILE}` is missing")))
            }
            None => return Ok(None),
        };
        info.map(Some).map_err(|cause| stack::unopenable(name, &folder, &cause))
    }

    /// For what would replace a store without opening it: one from a later release is not damaged.
    pub(crate) fn refuse_later_format(&self, name: &str) -> Result<()> {
        let json = files::read_file(&self.folder(name)?.join(INFO_FILE)).ok().flatten();
        crate::check_format(&json.unwrap_or_default(), &format!("the store of `{name}`"))
    }

    /// Who is running a stack now, if anyone.
    pub fn holder(&self, name: &str) -> Option<String> {
        Lock::holder(&self.lock_file(name))
    }

    /// Locks a stack, whose store is made on the first write if it has none.
    pub fn open(&self, name: &str, waiting: &Waiting<'_>) -> Result<Stack> {
        Stack::new(self, name, Some(self.lock(name, waiting)?))
    }

    /// Like [`open`](Self::open), but makes no lock for a stack that has no store.
    pub fn open_to_read(&self, name: &str, waiting: &Waiting<'_>) -> Result<Stack> {
        match self.info(name)? {
            Some(_) => self.open(name, waiting),
            None => Ok(Stack::absent(self, name)?),
        }
    }

    pub(crate) fn lock(&self, name: &str, waiting: &Waiting<'_>) -> Result<Lock> {
        self.folder(name)?;
        Lock::take(&self.lock_file(name), name, waiting)
    }

    /// A stack's state without waiting. While a run is at work, it is the state before that run.
    pub fn peek(&self, name: &str) -> Result<State> {
        self.without_waiting(name)?.load()
    }

    /// Like [`peek`](Self::peek), with what a run has done by the time that it waits for a target.
    pub fn peek_latest(&self, name: &str) -> Result<State> {
        self.without_waiting(name)?.load_latest()
    }

    fn without_waiting(&self, name: &str) -> Result<Stack> {
        // In a home that cannot be written there is no lock to take, and the last good copy serves.
        let lock = Lock::try_take(&self.lock_file(name), "show").ok().flatten();
        Stack::new(self, name, lock)
    }

    /// The secret of a stack that has no seed yet. It comes from the key if there is one, so that a
    /// saved plan and its apply agree.
    pub fn first_seed(&self, name: &str) -> Result<String> {
        self.existing_key()?.map_or_else(crate::fresh_secret, |key| Ok(key.seed_of(name)))
    }

    /// A component that a stack has kept.
    pub fn kept_plugin(&self, name: &str, digest: &str) -> Result<Option<Vec<u8>>> {
        Stack::absent(self, name)?.plugin(digest)
    }

    /// The last run of a stack, whether it changed anything or not.
    pub fn last_run(&self, name: &str) -> Option<RunHeader> {
        history::last(&self.folder(name).ok()?)
    }

    /// The numbers of the runs in a stack's history, oldest first.
    pub fn run_numbers(&self, name: &str) -> Result<Vec<u64>> {
        history::numbers(&self.folder(name)?)
    }

    /// One run of a stack's history.
    pub fn run(&self, name: &str, number: u64) -> Result<Run> {
        let key = self.key_for(name, self.info(name)?.as_ref())?;
        history::read(&self.folder(name)?, &key, number)
    }

    /// Gives a stack's store another name.
    pub fn rename(&self, from: &str, to: &str, waiting: &Waiting<'_>) -> Result<()> {
        // In one order, so that two renames cannot wait for each other.
        let _locks = (self.lock(from.min(to), waiting)?, self.lock(from.max(to), waiting)?);
        self.refuse_later_format(from)?;
        if self.info(to)?.is_some() {
            return Err(Problem::new(format!("there is already a stack `{to}`")));
        }
        let (old, new) = (self.folder(from)?, self.folder(to)?);
        self.exclusively(|| {
            files::remove_folder(&new)?;
            let moved = std::fs::rename(&old, &new).and_then(|()| files::sync_parent(&new));
            moved.context(|| format!("cannot rename the stack `{from}`"))
        })
    }

    /// Drops a stack's store, which need not open.
    pub fn discard(&self, name: &str, waiting: &Waiting<'_>) -> Result<()> {
        let _lock = self.lock(name, waiting)?;
        self.refuse_later_format(name)?;
        self.exclusively(|| files::remove_folder(&self.folder(name)?))
    }

    /// Seals a value that is kept outside the home, such as a saved plan.
    pub fn seal(&self, label: &str, value: &impl Serialize) -> Result<Vec<u8>> {
        self.key_for("", None)?.seal(label, value)
    }

    /// Opens what [`seal`](Self::seal) made.
    pub fn unseal<T: DeserializeOwned>(&self, label: &str, sealed: Vec<u8>) -> Result<T> {
        let missing = || Problem::new(format!("`{}` does not exist", self.key_file().display()));
        self.existing_key()?.ok_or_else(missing)?.open(label, sealed)
    }

    pub(crate) fn existing_key(&self) -> Result<Option<Arc<Key>>> {
        let (file, known) = (self.key_file(), &mut *self.key.lock());
        // A file is read again, since its key may have been rotated. A pipe gives its key only once.
        if known.is_none() || file.is_file() {
            *known = Key::read(&file)?.map(Arc::new);
        }
        Ok(known.clone())
    }

    /// The key that seals a stack, or that would seal a new one.
    pub(crate) fn key_for(&self, name: &str, info: Option<&StackInfo>) -> Result<Arc<Key>> {
        let is_wanted = |key: &Arc<Key>| info.is_some_and(|info| info.key == key.id);
        if let Some(key) = self.key.lock().clone().filter(is_wanted) {
            return Ok(key);
        }
        let file = self.key_file();
        let found = self.existing_key().and_then(|key| {
            key.ok_or_else(|| Problem::new(format!("`{}` does not exist", file.display())))
        });
        let Some(StackInfo { key: wanted, .. }) = info else {
            return if found.is_ok() || file.exists() { found } else { self.create_key() };
        };
        let cause = match found {
            Ok(key) if key.id == *wanted => return Ok(key),
            Ok(key) => format!("`{}` holds the key {}", file.display(), key.id),
            Err(problem) => problem.message,
        };
        let hint = match self.retired_keys().join(wanted).is_file() {
            true => "that key is retired; `saltern state rotate-key` seals the stack anew".into(),
            false => format!(
                "restore that key, or point SALTERN_KEY_FILE at it; if it is lost for good, \
                 `saltern state discard --stack {name}` starts afresh"
            ),
        };
        let problem = format!("the stack `{name}` is sealed with the key {wanted}, but {cause}");
        Err(Problem::new(problem).hint(hint))
    }

    fn create_key(&self) -> Result<Arc<Key>> {
        let file = self.key_file();
        self.create()?;
        // Another run may make the key and its first stack at this very moment.
        let sealed = self.names()?.into_iter().next().filter(|_| !file.exists());
        if let Some(name) = sealed {
            return self.key_for(&name, Some(&self.info(&name)?.unwrap_or_default()));
        }
        Key::create(&file)?;
        self.existing_key()?.ok_or_else(|| Problem::new("the new key file has vanished"))
    }
}
