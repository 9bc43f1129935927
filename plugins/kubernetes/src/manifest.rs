//! An object as its author wrote it.

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::{Object, pointer};

/// Where `kubectl apply` keeps a copy of the whole manifest.
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// What the server writes, and refuses or misreads if it is sent back.
pub const SERVER_METADATA: [&str; 8] = [
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "generation",
    "managedFields",
    "resourceVersion",
    "selfLink",
    "uid",
];

#[derive(Clone, Copy)]
pub struct Manifest<'a> {
    pub whole: &'a Value,
    metadata: &'a Value,
    /// Empty for the core group.
    pub group: &'a str,
    pub version: &'a str,
    pub kind: &'a str,
    pub name: &'a str,
    pub namespace: Option<&'a str>,
}

impl<'a> Manifest<'a> {
    pub fn read(whole: &'a Value) -> Result<Self> {
        let api_version = text(member(whole, "apiVersion"));
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        if !is_segment(version) || (api_version.contains('/') && !is_segment(group)) {
            let problem = Problem::new("`apiVersion` must be like `v1` or `apps/v1`");
            return Err(problem.field("/apiVersion"));
        }
        let metadata = member(whole, "metadata");
        let Some(name) = segment(metadata, "name")? else {
            let problem = Problem::new("the object has no `metadata.name`").field("/metadata");
            return Err(match metadata.get("generateName") {
                Some(_) => problem.hint("`generateName` would make a new object in every run"),
                None => problem,
            });
        };
        let (kind, namespace) = (text(member(whole, "kind")), segment(metadata, "namespace")?);
        Ok(Self { whole, metadata, group, version, kind, name, namespace })
    }

    pub fn is(&self, group: &str, kind: &str) -> bool {
        (self.group, self.kind) == (group, kind)
    }

    pub fn is_secret(&self) -> bool {
        self.is("", "Secret")
    }

    pub fn is_namespace(&self) -> bool {
        self.is("", "Namespace")
    }

    pub fn is_definition(&self) -> bool {
        self.is("apiextensions.k8s.io", "CustomResourceDefinition")
    }

    /// `Deployment.apps`, or `Service`.
    pub fn group_kind(&self) -> String {
        match self.group {
            "" => self.kind.to_owned(),
            group => [self.kind, ".", group].concat(),
        }
    }

    pub fn annotations(&self) -> &'a Value {
        member(self.metadata, "annotations")
    }

    pub fn annotation(&self, name: &str) -> Option<&'a str> {
        member(self.annotations(), name).as_str()
    }

    /// Checks that labels and annotations are text, which YAML makes easy to get wrong.
    pub fn check_text_maps(&self) -> Result<()> {
        for map in ["labels", "annotations"] {
            let at = || pointer::child("/metadata", map);
            let members = match member(self.metadata, map) {
                Value::Null => continue,
                Value::Object(members) => members,
                _ => {
                    let problem = Problem::new(format!("`metadata.{map}` must be a mapping"));
                    return Err(problem.field(at()));
                }
            };
            if let Some((key, _)) = members.iter().find(|(_, it)| !it.is_string() && !it.is_null())
            {
                return Err(not_text(&pointer::child(&at(), key)));
            }
        }
        Ok(())
    }
}

pub fn not_text(field: &str) -> Problem {
    Problem::new(format!("`{}` must be text", pointer::dotted(field)))
        .field(field)
        .hint("put quotes around it to make it text")
}

/// The server's own rule for what may be one step of a path.
pub fn is_segment(text: &str) -> bool {
    !matches!(text, "" | "." | "..") && !text.contains(['/', '%'])
}

fn segment<'a>(metadata: &'a Value, key: &str) -> Result<Option<&'a str>> {
    let field = || pointer::child("/metadata", key);
    match member(metadata, key) {
        Value::Null => Ok(None),
        Value::String(text) if text.is_empty() => Ok(None),
        Value::String(text) if is_segment(text) => Ok(Some(text)),
        Value::String(_) => {
            let rule = format!("`metadata.{key}` cannot be `.` or `..`, or hold `/` or `%`");
            Err(Problem::new(rule).field(field()))
        }
        _ => Err(not_text(&field())),
    }
}

/// As `mapping[key]`, for what each call looks up: a few keys are compared sooner than one is hashed.
pub fn member<'a>(mapping: &'a Value, key: &str) -> &'a Value {
    mapping.as_object().and_then(|members| find(members, key)).unwrap_or(&Value::Null)
}

/// See [`member`].
pub fn find<'a>(members: &'a Object, key: &str) -> Option<&'a Value> {
    members.iter().find(|(name, _)| *name == key).map(|(_, value)| value)
}

/// The items of a list, or none.
pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// A string, or an empty one.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Sets a value inside nested mappings, and makes those that are missing.
pub fn put(whole: &mut Value, keys: &[&str], value: impl Into<Value>) {
    let place = keys.iter().fold(whole, |place, key| {
        if !place.is_object() {
            *place = json!({});
        }
        &mut place[*key]
    });
    *place = value.into();
}

/// Removes a member of the mapping at `parent`, if there is one.
pub fn take(whole: &mut Value, parent: &str, key: &str) -> Option<Value> {
    whole.pointer_mut(parent)?.as_object_mut()?.shift_remove(key)
}
