//! What a stack remembers between runs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use saltern_protocol::connection::Offer;
use saltern_protocol::generator::Marked;
use saltern_protocol::manifest::Ownership;
use saltern_protocol::{Act, Lifecycle, Object, OnRemoval, is_default, pointer};
use serde::{Deserialize, Serialize};

use crate::{Binding, Claim, Identity, Spec};

/// Joins an id to a serial in the key of a superseded record. No id may hold it.
const SUPERSEDED: char = '\u{1}';

/// One resource, as it was last applied or was about to be.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Record {
    /// Its key: the id, behind the ids of the stacks that hold it.
    pub id: String,
    /// Its kind.
    pub kind: String,
    /// Its finished spec.
    pub spec: Spec,
    /// Pointers to the parts of the spec that are never shown.
    #[serde(skip_serializing_if = "is_default")]
    pub sensitive: Vec<String>,
    /// The absolute folder where its relative paths start.
    pub folder: String,
    /// A download had a part in making it, so it is trusted no more than a fetched source.
    #[serde(skip_serializing_if = "is_default")]
    pub from_download: bool,
    /// The key of the nested stack that holds it.
    #[serde(skip_serializing_if = "is_default")]
    pub parent: Option<String>,
    /// The real thing.
    #[serde(skip_serializing_if = "is_default")]
    pub identity: Option<Identity>,
    /// Who else may manage that.
    #[serde(skip_serializing_if = "is_default")]
    pub ownership: Ownership,
    /// What its module reported.
    #[serde(skip_serializing_if = "is_default")]
    pub outputs: Object,
    /// The outputs were made from a sensitive spec, or hold a secret.
    #[serde(skip_serializing_if = "is_default")]
    pub sensitive_outputs: bool,
    /// What its module asked to have remembered.
    #[serde(skip_serializing_if = "is_default")]
    pub private: Object,
    /// Saltern made the thing, or set out to.
    #[serde(skip_serializing_if = "is_default")]
    pub created: bool,
    /// There is nothing to delete when it goes.
    #[serde(skip_serializing_if = "is_default")]
    pub traceless: bool,
    /// How it ends.
    #[serde(skip_serializing_if = "is_default")]
    pub lifecycle: Lifecycle,
    /// The keys of the resources that went before it, and so are deleted after it.
    #[serde(skip_serializing_if = "is_default")]
    pub depends_on: Vec<String>,
    /// The keys under which later runs find it.
    #[serde(skip_serializing_if = "is_default")]
    pub provides: Vec<String>,
    /// The keys of its suppliers.
    #[serde(skip_serializing_if = "is_default")]
    pub needs: Vec<String>,
    /// Of records with no edge between them, the highest rank is deleted first.
    #[serde(skip_serializing_if = "is_default")]
    pub rank: Option<u8>,
    /// What a plan says if it deletes the thing.
    #[serde(skip_serializing_if = "is_default")]
    pub removal_note: Option<String>,
    /// Where the thing is.
    #[serde(skip_serializing_if = "is_default")]
    pub binding: Option<Binding>,
    /// The connection that it gives to others.
    #[serde(skip_serializing_if = "is_default")]
    pub offer: Option<Offer>,
    /// Sensitive values for `saltern output`.
    #[serde(skip_serializing_if = "is_default")]
    pub exports: Object,
    /// For a kind that can be observed: when it was first applied, in Unix seconds.
    #[serde(skip_serializing_if = "is_default")]
    pub since: Option<u64>,
    /// Other names by which flags select it.
    #[serde(skip_serializing_if = "is_default")]
    pub aliases: Vec<String>,
    /// What its generator gave for its module.
    #[serde(skip_serializing_if = "is_default")]
    pub options: Object,
    /// It is part of a stack that is listed as one, or it only serves other resources.
    #[serde(skip_serializing_if = "is_default")]
    pub incidental: bool,
    /// It is such a stack.
    #[serde(skip_serializing_if = "is_default")]
    pub as_one: bool,
    /// What had to follow its creation was not done, so the next apply replaces it.
    #[serde(skip_serializing_if = "is_default")]
    pub tainted: bool,
    /// What to do before the thing is deleted.
    #[serde(skip_serializing_if = "is_default")]
    pub before_delete: Vec<Act>,
    /// The plugin that applied it, unless that is built in.
    #[serde(skip_serializing_if = "is_default")]
    pub plugin: Option<PluginRef>,
    /// A change that was begun, and is not known to have ended.
    #[serde(skip_serializing_if = "is_default")]
    pub intent: Option<Intent>,
}

impl Record {
    /// Its id without the mark of a superseded record.
    pub fn address(&self) -> &str {
        self.id.split(SUPERSEDED).next().unwrap_or_default()
    }

    /// Whether one of `names` is its address, a stack that holds it, or an alias.
    pub fn is_named_by(&self, names: &[String]) -> bool {
        pointer::covered(names, self.address()) || self.aliases.iter().any(|it| names.contains(it))
    }

    /// Whether its resource has moved on to another real thing, and this one awaits removal.
    pub fn is_superseded(&self) -> bool {
        self.id.contains(SUPERSEDED)
    }

    /// A copy under a key of its own, which leaves the id to the successor.
    #[must_use]
    pub fn superseded(&self, serial: &str) -> Self {
        Self { id: format!("{}{SUPERSEDED}{serial}", self.id), ..self.clone() }
    }

    /// A copy under a key of its own, for a thing that stays managed while its id is used in
    /// another place.
    #[must_use]
    pub fn set_aside(&self) -> Self {
        let place = crate::sha256(self.identity.as_ref().map_or("", Identity::as_str));
        let id = format!("{}@{}", self.id, &place[..8]);
        Self { id, depends_on: Vec::new(), provides: Vec::new(), ..self.clone() }
    }

    /// Whether the real thing is deleted when it goes, under this policy.
    pub fn is_deleted_under(&self, policy: OnRemoval) -> bool {
        !self.traceless
            && match policy {
                OnRemoval::Delete => true,
                OnRemoval::Keep => false,
                OnRemoval::DeleteIfCreated => self.created,
            }
    }

    /// Whether any of it is never shown.
    pub fn has_secrets(&self) -> bool {
        self.sensitive_outputs || !self.sensitive.is_empty()
    }

    /// Whether it holds anything that only the store's key should open.
    pub fn must_stay_sealed(&self) -> bool {
        self.has_secrets()
            || !self.private.is_empty()
            || !self.exports.is_empty()
            || self.before_delete.iter().any(|it| !it.sensitive.is_empty())
            || self.binding.as_ref().is_some_and(|it| it.selector.kubeconfig.is_some())
    }

    /// Its hold on its identity.
    pub fn claim(&self) -> Claim {
        Claim {
            id: self.address().into(),
            kind: self.kind.clone(),
            ownership: self.ownership,
            has_secrets: !self.sensitive.is_empty(),
        }
    }

    /// Moves its paths along with a folder.
    pub fn follow_move(&mut self, from: &str, to: &str) {
        follow_move(&mut self.folder, from, to);
        if let Some(Identity::Path(path)) = &mut self.identity {
            follow_move(path, from, to);
        }
    }
}

fn follow_move(path: &mut String, from: &str, to: &str) {
    if let Some(rest) = pointer::below(path, from) {
        *path = format!("{to}{rest}");
    }
}

/// One build of a plugin.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PluginRef {
    /// The name in its manifest.
    pub name: String,
    /// The component's SHA-256.
    pub digest: String,
}

/// A change that was begun. It is durable before the target hears of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Intent {
    /// Which change.
    pub kind: IntentKind,
    /// The same for every try, so that a target can tell a repeat.
    pub attempt: String,
    /// The token of an operation that the target is still working on.
    #[serde(default, skip_serializing_if = "is_default")]
    pub token: Option<String>,
}

/// Which change an intent is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs, reason = "the names say it")]
pub enum IntentKind {
    Create,
    Update,
    Delete,
}

/// All that a stack remembers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct State {
    /// The records, by key.
    pub records: BTreeMap<String, Arc<Record>>,
    /// Notifications not yet paid: who is owed one, and whose change it is for.
    pub owed: BTreeSet<(String, String)>,
    /// Folders that were made only to hold a resource, and go once they are empty.
    pub scaffolding: BTreeSet<String>,
    /// The stack's outputs.
    pub outputs: BTreeMap<String, Marked>,
    /// Set once a generator has needed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seed: Option<Seed>,
    /// The keys of the stacks that have taken over another tool's records. The root's is empty.
    #[serde(skip_serializing_if = "is_default")]
    pub heirs: BTreeSet<String>,
}

/// What makes a stack's random values, and its idea of now, the same in every run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Seed {
    /// In hex.
    pub secret: String,
    /// Unix seconds.
    pub epoch: u64,
}

/// One step from a [`State`] to the next.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Edit {
    /// Adds or replaces a record.
    Put(Arc<Record>),
    /// Drops the record with this key.
    Forget(String),
    /// Adds a notification: to whom, and from whom.
    Owe(String, String),
    /// Drops one.
    Settle(String, String),
    /// Adds a folder to the scaffolding.
    Scaffold(String),
    /// Drops one.
    Unscaffold(String),
    /// Replaces the outputs.
    Outputs(BTreeMap<String, Marked>),
    /// Sets the seed.
    Seed(Seed),
    /// Replaces the heirs.
    Heirs(BTreeSet<String>),
}

impl State {
    /// Takes one step.
    pub fn apply(&mut self, edit: Edit) {
        match edit {
            Edit::Put(record) => drop(self.records.insert(record.id.clone(), record)),
            Edit::Forget(key) => drop(self.records.remove(&key)),
            Edit::Owe(to, from) => drop(self.owed.insert((to, from))),
            Edit::Settle(to, from) => drop(self.owed.remove(&(to, from))),
            Edit::Scaffold(folder) => drop(self.scaffolding.insert(folder)),
            Edit::Unscaffold(folder) => drop(self.scaffolding.remove(&folder)),
            Edit::Outputs(outputs) => self.outputs = outputs,
            Edit::Seed(seed) => self.seed = Some(seed),
            Edit::Heirs(heirs) => self.heirs = heirs,
        }
    }

    /// The steps that lead from this state to `next`.
    pub fn edits_to(&self, next: &Self) -> Vec<Edit> {
        let gone = self.records.keys().filter(|key| !next.records.contains_key(*key));
        let changed = next.records.values().filter(|new| self.records.get(&new.id) != Some(new));
        let mut edits: Vec<Edit> = gone.cloned().map(Edit::Forget).collect();
        edits.extend(changed.cloned().map(Edit::Put));
        edits.extend(self.owed.difference(&next.owed).cloned().map(|(a, b)| Edit::Settle(a, b)));
        edits.extend(next.owed.difference(&self.owed).cloned().map(|(a, b)| Edit::Owe(a, b)));
        edits.extend(self.scaffolding.difference(&next.scaffolding).cloned().map(Edit::Unscaffold));
        edits.extend(next.scaffolding.difference(&self.scaffolding).cloned().map(Edit::Scaffold));
        edits.extend((self.outputs != next.outputs).then(|| Edit::Outputs(next.outputs.clone())));
        edits.extend(next.seed.clone().filter(|_| self.seed != next.seed).map(Edit::Seed));
        edits.extend((self.heirs != next.heirs).then(|| Edit::Heirs(next.heirs.clone())));
        edits
    }

    /// The steps that give records new keys, by their old ones. What is in a stack moves with it.
    pub fn renaming(&self, moves: &BTreeMap<String, String>) -> Vec<Edit> {
        let moved = |key: &String| {
            let mut ends = key.match_indices('/').map(|(at, _)| at).chain([key.len()]);
            let found =
                ends.find_map(|end| Some(format!("{}{}", moves.get(&key[..end])?, &key[end..])));
            found.unwrap_or_else(|| key.clone())
        };
        let mut next = self.clone();
        let renamed = |old: &Arc<Record>| Record {
            id: moved(&old.id),
            parent: old.parent.as_ref().map(moved),
            depends_on: old.depends_on.iter().map(moved).collect(),
            aliases: if moved(&old.id) == old.id { old.aliases.clone() } else { Vec::new() },
            ..(**old).clone()
        };
        next.records =
            self.records.values().map(renamed).map(|it| (it.id.clone(), Arc::new(it))).collect();
        next.owed = self.owed.iter().map(|(to, from)| (moved(to), moved(from))).collect();
        self.edits_to(&next)
    }

    /// Moves every path that lay in the folder `from` to the folder `to`.
    pub fn follow_move(&mut self, from: &str, to: &str) {
        self.records.values_mut().for_each(|record| Arc::make_mut(record).follow_move(from, to));
        let mut folders = Vec::from_iter(std::mem::take(&mut self.scaffolding));
        folders.iter_mut().for_each(|folder| follow_move(folder, from, to));
        self.scaffolding = folders.into_iter().collect();
    }
}
