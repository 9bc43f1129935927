//! An object as its author wrote it.

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::pointer;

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
    /// Empty for the core group.
    pub group: &'a str,
    pub version: &'a str,
    pub kind: &'a str,
    pub name: &'a str,
    pub namespace: Option<&'a str>,
}

impl<'a> Manifest<'a> {
    pub fn read(whole: &'a Value) -> Result<Self> {
        let api_version = whole["apiVersion"].as_str().unwrap_or_default();
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        if !is_segment(version) || (api_version.contains('/') && !is_segment(group)) {
            let problem = Problem::new("`apiVersion` must be like `v1` or `apps/v1`");
            return Err(problem.field("/apiVersion"));
        }
        let Some(name) = segment(whole, "name")? else {
            let problem = Problem::new("the object has no `metadata.name`").field("/metadata");
            return Err(match whole["metadata"].get("generateName") {
                Some(_) => problem.hint("`generateName` would make a new object in every run"),
                None => problem,
            });
        };
        let kind = whole["kind"].as_str().unwrap_or_default();
        Ok(Self { whole, group, version, kind, name, namespace: segment(whole, "namespace")? })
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
            group => format!("{}.{group}", self.kind),
        }
    }

    pub fn annotation(&self, name: &str) -> Option<&'a str> {
        self.whole["metadata"]["annotations"][name].as_str()
    }

    /// Checks that labels and annotations are text, which YAML makes easy to get wrong.
    pub fn check_text_maps(&self) -> Result<()> {
        for map in ["labels", "annotations"] {
            let at = pointer::child("/metadata", map);
            let members = match &self.whole["metadata"][map] {
                Value::Null => continue,
                Value::Object(members) => members,
                _ => {
                    let problem = Problem::new(format!("`metadata.{map}` must be a mapping"));
                    return Err(problem.field(at));
                }
            };
            if let Some((key, _)) = members.iter().find(|(_, it)| !it.is_string() && !it.is_null())
            {
                return Err(not_text(&pointer::child(&at, key)));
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
fn is_segment(text: &str) -> bool {
    !matches!(text, "" | "." | "..") && !text.contains(['/', '%'])
}

fn segment<'a>(whole: &'a Value, key: &str) -> Result<Option<&'a str>> {
    let field = || pointer::child("/metadata", key);
    match &whole["metadata"][key] {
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
