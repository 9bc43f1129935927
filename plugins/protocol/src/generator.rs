//! What a generator is asked, and what it answers.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::connection::Selector;
use crate::{Object, Origin, Problem, Resource, is_default};

/// A JSON value with its unknown and sensitive parts marked by pointers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Marked {
    /// The value. Its unknown parts are null or missing.
    pub value: Value,
    /// What is known only after an apply.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unknown: Vec<String>,
    /// What is never shown.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sensitive: Vec<String>,
}

impl From<Value> for Marked {
    fn from(value: Value) -> Self {
        Self { value, ..Self::default() }
    }
}

/// A file that the operator named with `-f`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Document {
    /// Its name, for origins.
    pub name: String,
    /// What it holds.
    pub text: String,
}

/// The request of `expand` and `stack-name`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ExpandRequest {
    /// An object: the operator's variables, or a nested stack's `params`.
    pub params: Marked,
    /// Variables that the config offers to every stack. They yield to `params`, and may go unused.
    pub ambient: Object,
    /// Files to read in place of the stack's folder.
    pub documents: Vec<Document>,
    /// Files that the operator named outside the source. The SDK reads them as if they were in it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Document>,
    /// The names of those documents and attachments that a filter has made sensitive.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sensitive_files: Vec<String>,
    /// What holds for the nested stacks too.
    pub setting: Setting,
    /// Read the folders inside the stack's folder too.
    #[serde(skip_serializing_if = "is_default")]
    pub recursive: bool,
    /// 0 at first, and one more each time that the answer waited for resources.
    pub round: u32,
    /// The resources that the last answer waited for, by id.
    pub dependencies: BTreeMap<String, Dependency>,
}

/// What a stack is generated for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Setting {
    /// The namespace that the operator or an outer stack named.
    pub namespace: Option<String>,
    /// The version of Kubernetes that the operator named.
    pub kube_version: Option<String>,
    /// The answer is only printed or handed to another generator, so it should hold just what the
    /// files say, and nothing that serves to apply them.
    pub renders_only: bool,
    /// The operator lets templates read the cluster.
    pub allows_lookup: bool,
    /// For a generator whose manifest says `seeded`: 64 hex digits, secret, and the same in every
    /// run of this stack.
    pub seed: String,
    /// With that, the Unix time of the stack's first run.
    pub epoch: u64,
}

/// What became of a resource that a generator waits for.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Dependency {
    /// Its finished spec.
    pub spec: Marked,
    /// An object: what its state module reported.
    pub outputs: Marked,
    /// Whether an apply may bring outputs that are missing here.
    pub incomplete: bool,
}

/// The answer of `expand`: one round's resources.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Expansion {
    /// The name that the files give their stack.
    pub name: Option<String>,
    /// This round's resources. Their edges may lead to earlier rounds.
    pub resources: Vec<Resource>,
    /// In the first round: the `context` or `server`, and the `namespace`, that the files name. An
    /// outer stack's choice outranks them, and so does the operator's for this stack.
    #[serde(skip_serializing_if = "is_default")]
    pub connection: Selector,
    /// The stack's outputs, which `resolve` gives values.
    pub outputs: Vec<Output>,
    /// If not empty, `expand` is called again once these resources have had their turn.
    pub waits_for: Vec<String>,
    /// The files really mean no resources, so pruning everything is right.
    pub empty_on_purpose: bool,
    /// While any of the stack's resources fails, none of its old ones is pruned.
    pub prunes_after_success: bool,
    /// Each resource and problem comes from the file of its origin alone, so a sensitive file
    /// leaves the others' readable.
    pub separate_files: bool,
    /// Every mistake in the files. If there is one, nothing is applied.
    pub problems: Vec<Problem>,
}

/// A value that a stack gives to its parent or its operator.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Output {
    /// Its name.
    pub name: String,
    /// The ids of the resources that it is made from.
    pub needs: Vec<String>,
    /// Where it was declared.
    pub origin: Origin,
}

/// What `resolve` should finish.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Subject {
    /// The spec of the resource with this id.
    Resource(String),
    /// The output with this name.
    Output(String),
}

/// The request of `resolve`, whose answer is a [`Marked`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ResolveRequest {
    /// What to finish.
    pub subject: Subject,
    /// The resources that its edges or its `needs` name, by id.
    pub dependencies: BTreeMap<String, Dependency>,
}
