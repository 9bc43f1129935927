//! What a state module is asked, and what it answers.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Object, is_default};

/// The request of `describe`, `plan`, `apply` and `delete`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Request<'a> {
    /// The resource's id.
    pub id: Cow<'a, str>,
    /// Its kind.
    pub kind: Cow<'a, str>,
    /// Its spec, with nothing unknown. For `delete`, the recorded one.
    pub spec: Cow<'a, Value>,
    /// What the last apply left on record.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous: Option<Previous<'a>>,
    /// Its direct dependencies.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub dependencies: Cow<'a, [Dependency]>,
    /// What `survey` said of it, for `plan`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<Cow<'a, Value>>,
    /// A UUID for this change, the same after a crash. Send it as an idempotency key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attempt: Option<Cow<'a, str>>,
    /// The token of the last `pending` answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<Cow<'a, str>>,
}

/// What the last apply left on record.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Previous<'a> {
    /// The recorded spec, if it is not the request's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spec: Option<Cow<'a, Value>>,
    /// The recorded outputs.
    pub outputs: Cow<'a, Object>,
    /// What the module asked to have remembered.
    #[serde(skip_serializing_if = "is_default")]
    pub private: Cow<'a, Object>,
}

/// A resource that goes before the one in a request.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Dependency {
    /// Its id.
    pub id: String,
    /// Its kind.
    pub kind: String,
    /// The real thing behind it.
    pub identity: Option<String>,
    /// Whether it, or something before it, has a change that this plan has not made.
    pub unapplied: bool,
}

/// The answer of `describe`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Description {
    /// Names the real thing among all that this plugin manages. Left out, it is the first path
    /// that the spec lets the module write.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub identity: Option<String>,
    /// Keys that others may need.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub provides: Vec<String>,
    /// Keys whose providers go first, if the stack has them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub needs: Vec<String>,
}

/// The request of `survey`: resources of one kind that share their endpoints.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SurveyRequest<'a> {
    /// One request for each.
    pub resources: Vec<Request<'a>>,
}

/// The answer of `survey`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Survey {
    /// A hint for each plan, by resource id.
    pub hints: BTreeMap<String, Value>,
}

/// What `plan` found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// The real thing matches.
    Unchanged,
    /// There is no such thing.
    Create,
    /// It differs, and `apply` can mend it.
    Update,
    /// It differs, and must be deleted and made again.
    Replace,
    /// The resource is an act, such as a command, and it is due.
    Run,
    /// There is no telling until its dependencies are applied.
    Deferred,
}

/// The answer of `plan`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    /// What to do.
    pub action: Verdict,
    /// How the real thing differs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<Change>,
    /// Remarks for the operator.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// The outputs that are known already. With no change, they update the recorded ones.
    #[serde(default, skip_serializing_if = "Object::is_empty")]
    pub outputs: Object,
    /// What to remember, if there is no change: an adopted thing's id, say.
    #[serde(default, skip_serializing_if = "Object::is_empty")]
    pub private: Object,
}

impl Plan {
    /// A plan with no detail.
    pub fn new(action: Verdict) -> Self {
        Self {
            action,
            changes: Vec::new(),
            notes: Vec::new(),
            outputs: Object::new(),
            private: Object::new(),
        }
    }

    /// An update if there are changes, else nothing to do.
    pub fn from_changes(changes: Vec<Change>) -> Self {
        let action = if changes.iter().any(|change| change.replaces) {
            Verdict::Replace
        } else if changes.is_empty() {
            Verdict::Unchanged
        } else {
            Verdict::Update
        };
        Self { changes, ..Self::new(action) }
    }
}

/// One field that differs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Change {
    /// A JSON pointer into the spec. The host hides the values of a sensitive field.
    pub field: String,
    /// What is there; null for nothing.
    pub before: Value,
    /// What will be.
    pub after: Value,
    /// The field cannot change in place.
    #[serde(skip_serializing_if = "is_default")]
    pub replaces: bool,
    /// The values must not be shown.
    #[serde(skip_serializing_if = "is_default")]
    pub sensitive: bool,
}

impl Change {
    /// A change of the field at `pointer`.
    pub fn new(pointer: &str, before: impl Into<Value>, after: impl Into<Value>) -> Self {
        let (before, after) = (before.into(), after.into());
        Self { field: pointer.into(), before, after, ..Self::default() }
    }
}

/// The answer of `apply` and `delete`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Applied {
    /// What other resources may refer to.
    #[serde(skip_serializing_if = "Object::is_empty")]
    pub outputs: Object,
    /// What to remember for later calls. It is never shown.
    #[serde(skip_serializing_if = "Object::is_empty")]
    pub private: Object,
    /// Remarks for the operator.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// The target is still at work: make the same call again later.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pending: Option<Pending>,
    /// For `delete`: why the thing was left in place.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kept: Option<String>,
}

/// An operation that the target has accepted and not finished.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Pending {
    /// Stored, and given back with the next call, also after a restart.
    pub token: String,
    /// How long to wait before that call.
    pub retry_after_ms: u64,
}
