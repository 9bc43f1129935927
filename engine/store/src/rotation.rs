//! Sealing every stack with another key.
//!
//! No key is ever destroyed, and a stack names its new key only once all its files are sealed with
//! it. So a rotation that is cut short loses nothing, and the next one finishes it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use saltern_model::{Context, Problem, Result};

use crate::key::Key;
use crate::lock::Lock;
use crate::stack::{LAST_GOOD, STATE_LABEL};
use crate::{Home, Stack, StackInfo, Waiting, files, fresh_secret, history};

/// What a rotation did.
pub struct Rotated {
    /// The id of the key that now seals every stack.
    pub key: String,
    /// How many stacks it sealed anew.
    pub stacks: usize,
    /// Where the key that it replaced is kept, unless that is the operator's file.
    pub retired: Option<PathBuf>,
}

/// Keys by their ids.
type Keyring = BTreeMap<String, Arc<Key>>;

impl Home {
    /// Seals every stack with a new key. With `from`, the key file holds the new key already, and
    /// `from` the old one. A run of the history that no key opens is `left_out`.
    pub fn rotate_key(
        &self,
        from: Option<&Path>,
        waiting: &Waiting<'_>,
        left_out: impl Fn(Problem),
    ) -> Result<Rotated> {
        if from.is_none() && self.given_key_file.is_some() {
            return Err(Problem::new("the file in SALTERN_KEY_FILE is yours to replace")
                .hint("point it at the new key, and name the old one with `--from`"));
        }
        Key::named(&self.key_file())?;
        let _alone = Lock::briefly(&self.lock_file(".key"))?;
        let keyring = self.keyring(from)?;
        let mut stacks = Vec::new();
        for name in self.names()? {
            let lock = self.lock(&name, waiting)?;
            let Some(info) = self.info(&name)? else { continue };
            let key = keyring.get(&info.key).cloned();
            let key = key.map_or_else(|| self.key_for(&name, Some(&info)), Ok)?;
            let stack = Stack::new(&self.with_key(key), &name, Some(lock))?;
            settle(&stack, &keyring)?;
            stacks.push(stack);
        }
        let retired = from.is_none().then(|| self.replace_key()).transpose()?;
        let new = Key::named(&self.key_file())?;
        stacks.retain(|stack| stack.info().is_some_and(|info| info.key != new.id));
        for stack in &stacks {
            let sealed = reseal(stack, &keyring, &new, &left_out);
            sealed.context(|| format!("cannot seal `{}` with the new key", stack.name))?;
        }
        Ok(Rotated { key: new.id, stacks: stacks.len(), retired })
    }

    fn keyring(&self, from: Option<&Path>) -> Result<Keyring> {
        let retired = files::list(&self.retired_keys())?.into_iter();
        let retired = retired.filter(|(name, _)| !name.starts_with('.')).map(|(_, path)| path);
        let paths = retired.chain([self.key_file()]).chain(from.map(Path::to_owned));
        paths.map(|path| Key::named(&path).map(|key| (key.id.clone(), Arc::new(key)))).collect()
    }

    /// Returns where the old key now is.
    fn replace_key(&self) -> Result<PathBuf> {
        let file = self.key_file();
        let retired = self.retired_keys().join(Key::named(&file)?.id);
        files::make_folder(&self.retired_keys())?;
        files::sync_parent(&self.retired_keys())?;
        files::replace_file(&retired, &files::read_file(&file)?.unwrap_or_default())?;
        files::replace_file(&file, (fresh_secret()? + "\n").as_bytes())?;
        Ok(retired)
    }
}

/// Leaves all of a stack's records in its last good copy, or fails if they cannot be read.
fn settle(stack: &Stack, keyring: &Keyring) -> Result<()> {
    let copy = files::read_file(&stack.folder.join(LAST_GOOD))?.unwrap_or_default();
    // After a rotation that was cut short, the copy has a later key than the stack names.
    let is_whole = stack.info().is_some_and(|info| !info.unfinished)
        && keyring.values().any(|key| key.opens(STATE_LABEL, copy.clone()));
    if is_whole { Ok(()) } else { stack.replace(&stack.load()?) }
}

fn reseal(stack: &Stack, keyring: &Keyring, new: &Key, left_out: impl Fn(Problem)) -> Result<()> {
    let reseal_file = |path: &Path, label: &str| {
        let sealed = files::read_file(path)?.unwrap_or_default();
        let anew = keyring.values().find_map(|key| key.reseal(label, sealed.clone(), new).ok());
        anew.map(|sealed| files::replace_file(path, &sealed)).transpose()
    };
    let folder = &stack.folder;
    files::remove_folder(&folder.join("db"))?;
    files::sweep(folder);
    files::sweep(&folder.join("history"));
    for number in history::numbers(folder)? {
        if reseal_file(&history::file(folder, number), history::LABEL)?.is_none() {
            left_out(Problem::new(format!("run {number} of `{}` is damaged", stack.name)));
        }
    }
    reseal_file(&folder.join(LAST_GOOD), STATE_LABEL)?
        .ok_or_else(|| Problem::new(format!("`{LAST_GOOD}` is damaged")))?;
    StackInfo { key: new.id.clone(), ..stack.info().unwrap_or_default() }.write(folder)
}
