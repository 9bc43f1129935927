//! `syncOptions`, and the annotation that gives them for one object.

use saltern_sdk::prelude::*;

/// These ask for what Saltern does in any case, or choose a way of applying that ends the same.
const OF_NO_EFFECT: [&str; 10] = [
    "ApplyOutOfSyncOnly",
    "ClientSideApplyMigration",
    "FailOnSharedResource",
    "PruneLast",
    "PrunePropagationPolicy",
    "Replace",
    "RespectIgnoreDifferences",
    "ServerSideApply",
    "SkipDryRunOnMissingResource",
    "Validate",
];
const OF_EFFECT: [&str; 4] = ["CreateNamespace", "Delete", "Force", "Prune"];

#[derive(Clone, Copy, Default)]
pub struct SyncOptions {
    pub creates_namespace: bool,
    pub never_prunes: bool,
    pub never_deletes: bool,
    pub replaces: bool,
}

impl SyncOptions {
    pub fn read<'a>(words: impl Iterator<Item = &'a str>) -> Result<Self> {
        Self::default().with(words)
    }

    /// These, with `words` on top.
    pub fn with<'a>(mut self, words: impl Iterator<Item = &'a str>) -> Result<Self> {
        for word in words.map(str::trim).filter(|it| !it.is_empty()) {
            let (name, value) = word.split_once('=').unwrap_or((word, ""));
            match (name, value.parse::<bool>()) {
                ("CreateNamespace", Ok(is_on)) => self.creates_namespace = is_on,
                ("Prune", Ok(is_on)) => self.never_prunes = !is_on,
                ("Delete", Ok(is_on)) => self.never_deletes = !is_on,
                ("Force", Ok(is_on)) => self.replaces = is_on,
                ("PrunePropagationPolicy", _) if matches!(value, "foreground" | "background") => {}
                (name, Ok(_)) if OF_NO_EFFECT.contains(&name) => {}
                _ => {
                    let problem =
                        Problem::new(format!("the sync option `{word}` is not supported"));
                    let known = OF_EFFECT.into_iter().chain(OF_NO_EFFECT);
                    return Err(problem.suggest(name, known.filter(|it| *it != name)));
                }
            }
        }
        Ok(self)
    }
}
