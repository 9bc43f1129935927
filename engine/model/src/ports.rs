//! All that the reconciler knows of the world. Every call may block.

use std::any::Any;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use saltern_protocol::access::Notes;
use saltern_protocol::connection::{Connected, Provider, Reach, Selector};
use saltern_protocol::generator::{ExpandRequest, Expansion, ResolveRequest, Resolved};
use saltern_protocol::invocation::{Account, Reply};
use saltern_protocol::manifest::Ownership;
use saltern_protocol::policy::{CheckRequest, Interest, Violation};
use saltern_protocol::state::{Applied, Observation, Plan, Request, Survey, Verdict};
use saltern_protocol::wake::Wake;
use saltern_protocol::{Object, OnRemoval};
use serde_json::Value;

use crate::cue::Cue;
use crate::report::Item;
use crate::{
    Binding, Claim, Edit, Identity, Origin, PluginRef, Problem, Record, Redactor, Result, Watch,
};

/// The loaded plugins.
pub trait Plugins: Send + Sync {
    /// The state module for a kind.
    fn module(&self, kind: &str) -> Result<Arc<dyn StateModule>>;

    /// The kind under which an object of the kind `group/Kind` goes to its cluster.
    fn kind_in_cluster(&self, kind: &str) -> String {
        kind.into()
    }

    /// The state module for a record, which may be one that the store kept.
    fn recorded_module(&self, record: &Record) -> Result<Arc<dyn StateModule>>;

    /// Starts a generator on `folder`: the named one, or the one that detects its files.
    fn generator(
        &self,
        folder: &Path,
        name: Option<&str>,
        request: &ExpandRequest,
        connector: Arc<dyn Connector>,
    ) -> Result<Box<dyn Generator>>;

    /// Removes a folder that the host made only to hold a resource, if it is empty.
    fn remove_scaffolding(&self, folder: &str, watch: &Watch) -> Result<()>;
}

/// Opens the connection that a selector names, for a resource of a nested stack.
pub type Open<'a> = dyn Fn(&Selector, Option<&str>, &dyn Suppliers) -> Result<Connection> + 'a;

/// Knows which cluster a generator's stack is for.
pub trait Connector: Send + Sync {
    /// That cluster, unless the run reaches none, or the stack has yet to make it.
    fn connect(&self, open: &Open<'_>) -> Result<Option<Connection>>;
}

/// One generator at work on one stack.
pub trait Generator: Send {
    /// The stack's folder, with no link in it.
    fn folder(&self) -> &Path;
    /// Whether it can expand while some parameters are unknown.
    fn takes_unknown_params(&self) -> bool;
    /// Whether it, or one that it calls, may need the stack's seed or its cluster.
    fn needs_standing(&self) -> bool {
        false
    }
    /// Whether it takes over another tool's records.
    fn inherits(&self) -> bool {
        false
    }
    /// Whether it, or one that it called, has downloaded something from another machine.
    fn has_downloaded(&self) -> bool {
        false
    }
    /// Fails unless it may declare resources that run programs.
    fn may_declare_commands(&self) -> Result<()>;
    /// The name that the files give their stack.
    fn stack_name(&mut self, request: &ExpandRequest) -> Result<Option<String>>;
    /// One round of resources.
    fn expand(&mut self, request: &ExpandRequest) -> Result<Expansion>;
    /// A late spec, an output or an epilogue.
    fn resolve(&mut self, request: &ResolveRequest) -> Result<Resolved>;
    /// What to print after the run that an invocation asked for.
    fn reply(&mut self, account: &Account) -> Result<Reply> {
        let _ = account;
        Err(Problem::new("the generator answers no command line"))
    }
    /// Frees it, as nothing more will be asked of it.
    fn retire(&mut self) {}
    /// Where a field of a resource was written.
    fn locate(&mut self, id: &str, field: &str) -> Option<Origin>;
}

/// What a manifest says of a kind.
#[derive(Clone, Debug, Default)]
pub struct Traits {
    /// What its schema says of each field.
    pub notes: Notes,
    /// Who else may manage the same thing.
    pub ownership: Ownership,
    /// Whether `survey` is worth calling.
    pub surveys: bool,
    /// There is nothing to delete when it goes.
    pub traceless: bool,
    /// Its outputs are never shown.
    pub has_secret_outputs: bool,
    /// Whether it answers `observe`.
    pub observes: bool,
    /// Whether it answers `conclude`.
    pub concludes: bool,
    /// The word under which it is listed with other kinds.
    pub category: Option<String>,
    /// How the host signs in for it.
    pub provider: Option<Provider>,
    /// Its calls may start programs, whatever commands their specs hold.
    pub runs_programs: bool,
    /// Its plugin, unless that is built in.
    pub plugin: Option<PluginRef>,
}

/// One call into a state module.
pub struct Call<'a> {
    /// What the module is told.
    pub request: Request<'a>,
    /// Where relative paths start.
    pub folder: &'a Path,
    /// The thing that was described or recorded. The call can reach no other in its place.
    pub identity: Option<&'a Identity>,
    /// What its endpoints go over, if the host signs in for them.
    pub connection: Option<&'a Connection>,
    /// The secrets to keep out of logs and programs' output.
    pub redactor: &'a Arc<Redactor>,
    /// Notices a stuck system call.
    pub watch: &'a Arc<Watch>,
}

/// What the host and a module know of a spec before looking at its target.
#[derive(Clone, Debug, Default)]
pub struct Described {
    /// The real thing.
    pub identity: Option<Identity>,
    /// Keys that others may need.
    pub provides: Vec<String>,
    /// Keys whose providers go first.
    pub needs: Vec<String>,
    /// While it stays, those providers are not deleted.
    pub holds_suppliers: bool,
    /// The symlinks that its path leads through.
    pub links: Vec<String>,
    /// The paths that it is made from, each with the field that names it.
    pub reads: Vec<(String, String)>,
    /// The fields among those whose files a filter makes sensitive.
    pub sensitive_reads: Vec<String>,
    /// The folders above it that are missing, and that an apply may make.
    pub missing_parents: Vec<String>,
    /// Resources with the same key can be surveyed together.
    pub survey_key: String,
    /// The connection that it chose.
    pub selector: Option<Selector>,
    /// That connection, once it is open.
    pub connection: Option<Arc<Connection>>,
    /// Its place among those with no edge between them.
    pub rank: Option<u8>,
    /// What its spec says of its removal.
    pub on_removal: Option<OnRemoval>,
    /// What a plan says if it deletes the thing.
    pub removal_note: Option<String>,
    /// What its module says to watch for drift.
    pub cues: Vec<Cue>,
}

impl Described {
    /// Whether it must be described again, with its connection, before it has an identity.
    pub fn is_provisional(&self) -> bool {
        self.selector.is_some() && self.connection.is_none()
    }
}

/// A way to a cluster or a cloud account.
#[derive(Clone, Debug)]
pub struct Connection {
    /// What a record keeps of it.
    pub binding: Binding,
    /// What a guest is told of it.
    pub view: Connected,
    /// The source or a flag named the namespace; it is no mere default.
    pub names_namespace: bool,
    /// Of use only to whoever opened it.
    pub channel: Option<Arc<dyn Any + Send + Sync>>,
}

impl Connection {
    /// Derives the guest's view from `binding`.
    pub fn new(
        binding: Binding,
        reach: Reach,
        names_namespace: bool,
        channel: Option<Arc<dyn Any + Send + Sync>>,
    ) -> Self {
        let Binding { realm, name, namespace, home, .. } = binding.clone();
        Self {
            binding,
            view: Connected { reach, realm, name, namespace, home },
            names_namespace,
            channel,
        }
    }

    /// The same channel, with another binding.
    #[must_use]
    pub fn with(mut self, change: impl FnOnce(&mut Binding)) -> Self {
        change(&mut self.binding);
        Self::new(self.binding, self.view.reach, self.names_namespace, self.channel)
    }
}

/// A resource that provides a key.
#[derive(Clone, Debug)]
pub struct Supplied {
    /// Its record, or in a plan what that will be.
    pub record: Arc<Record>,
    /// What a plan has found and not made of it.
    pub planned: Verdict,
}

impl Supplied {
    /// One with no change ahead of it.
    pub fn as_applied(record: Arc<Record>) -> Self {
        Self { record, planned: Verdict::Unchanged }
    }
}

/// Finds resources by the keys that they provide.
pub trait Suppliers {
    /// Every one that provides `key`.
    fn all(&self, key: &str) -> Vec<Supplied>;

    /// Those of the nested stack `near` if it has any, else all.
    fn nearest(&self, key: &str, near: Option<&str>) -> Vec<Supplied> {
        let mut all = self.all(key);
        let is_near = |it: &Supplied| it.record.parent.as_deref() == near;
        if all.iter().any(is_near) {
            all.retain(is_near);
        }
        all
    }

    /// The nearest, unless several are as near.
    fn one(&self, key: &str, near: Option<&str>) -> Result<Option<Supplied>> {
        match self.nearest(key, near).as_slice() {
            [one, other, ..] => Err(Problem::new(format!(
                "either of `{}` and `{}` could be meant",
                one.record.id, other.record.id
            ))),
            only => Ok(only.first().cloned()),
        }
    }
}

/// Why a call into a state module failed.
#[derive(Clone, Debug)]
pub enum Fault {
    /// The module, or the operator, said no.
    Refused(Problem),
    /// The call broke off, so the target may yet act on what it was sent.
    Broken(Problem),
}

impl From<Fault> for Problem {
    fn from(fault: Fault) -> Self {
        let (Fault::Refused(problem) | Fault::Broken(problem)) = fault;
        problem
    }
}

/// The state module of one kind.
pub trait StateModule: Send + Sync {
    /// What its manifest says.
    fn traits(&self) -> &Traits;
    /// Every way in which a spec breaks the schema, apart from its unknown parts.
    fn validate(&self, spec: &Value, unknown: &[String]) -> Vec<Problem>;
    /// Checks a finished spec, and names the real thing.
    fn describe(&self, call: &Call<'_>) -> Result<Described, Fault>;
    /// Opens the connection that a description chose, for a resource of the nested stack `near`.
    fn connect(
        &self,
        selector: &Selector,
        near: Option<&str>,
        suppliers: &dyn Suppliers,
    ) -> Result<Connection>;
    /// Takes one look at many resources.
    fn survey(&self, calls: &[Call<'_>]) -> Result<Survey, Fault>;
    /// Compares the real thing with the spec, and cannot change it.
    fn plan(&self, call: &Call<'_>) -> Result<Plan, Fault>;
    /// Holds the wakes of a plan to that call's grant.
    fn arm(&self, call: &Call<'_>, wakes: Vec<Wake>) -> Result<Vec<Cue>, Fault> {
        let _ = (call, wakes);
        Ok(Vec::new())
    }
    /// Makes the real thing match.
    fn apply(&self, call: &Call<'_>) -> Result<Applied, Fault>;
    /// Removes the real thing.
    fn delete(&self, call: &Call<'_>) -> Result<Applied, Fault>;
    /// Says whether the real thing is ready, and cannot change it.
    fn observe(&self, call: &Call<'_>) -> Result<Observation, Fault>;
    /// Sums up the place of `call`, where `members` is what each resource there has remembered.
    fn conclude(&self, call: &Call<'_>, members: &[&Object]) -> Result<Applied, Fault>;
    /// Clears away what a call that was killed may have left beside the thing.
    fn sweep(&self, call: &Call<'_>);
}

/// The operator's policies, as one.
pub trait Policies: Send + Sync {
    /// Which subjects any of them judges.
    fn interest(&self) -> Interest;
    /// Every violation. A policy that cannot answer is one too.
    fn check(&self, request: &CheckRequest<'_>) -> Vec<Violation>;
}

/// Where a stack's state is kept.
pub trait Store: Send + Sync {
    /// Stores all of `edits` or none. They may be lost until [`sync`](Self::sync) returns.
    fn write(&self, edits: &[Edit]) -> Result<()>;

    /// Makes all that was written so far survive a power cut.
    fn sync(&self) -> Result<()>;

    /// Lets readers see the state of a run that is still at work.
    fn show_progress(&self, state: &crate::State) {
        let _ = state;
    }

    /// The other stacks' claims on an identity, each with its stack's name.
    fn rivals(&self, identity: &Identity) -> Result<Vec<(String, Claim)>>;

    /// Claims identities for this stack, unless another stack's claim conflicts. With
    /// `take_over`, that stack loses its claim.
    fn claim(&self, claims: &[(&Identity, Claim)], take_over: bool) -> Result<()>;
}

/// Told of a run as it goes.
pub trait Observer: Send + Sync {
    /// This many more resources await their turn.
    fn expect(&self, count: usize);
    /// A resource's turn has begun.
    fn started(&self, id: &str);
    /// A resource's turn is over.
    fn finished(&self, item: &Item);
}

/// Where a root stack's resources come from.
#[derive(Clone, Debug, Default)]
pub struct Root {
    /// The stack's folder, which origins start at.
    pub folder: PathBuf,
    /// The generator, if it is not to be detected.
    pub generator: Option<String>,
    /// The operator's variables, and the files named with `-f`.
    pub request: ExpandRequest,
    /// The files that the operator named, until the filters have made them part of the request.
    pub named_files: Vec<NamedFile>,
}

/// A file named on the command line, as it is stored.
#[derive(Clone, Debug)]
pub struct NamedFile {
    /// Its path, as the operator wrote it.
    pub path: PathBuf,
    /// What it holds.
    pub bytes: Vec<u8>,
    /// It is read in place of the stack's folder, and not beside it.
    pub is_document: bool,
}
