//! An object's id, kind and lifecycle as a resource. No message here quotes a value.

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::{Lifecycle, OnRemoval, pointer};

const CLUSTER_CHOICES: [&str; 2] = ["saltern.io/context", "saltern.io/cluster"];
const ARGO_HOOK: &str = "argocd.argoproj.io/hook";
const PREVENT_DESTROY: &str = "saltern.io/prevent-destroy";

/// The resource of an object, or all that is wrong with it. A problem's `field` says where.
/// For printing, it needs only its `apiVersion` and `kind`.
pub(crate) fn lower(object: Value, is_for_printing: bool) -> Result<Resource, Vec<Problem>> {
    if object["apiVersion"].is_null() && object["kind"].is_null() {
        let why = match object {
            Value::Object(_) => "it has no `apiVersion` and no `kind`",
            Value::Array(_) => "it is a list",
            _ => "it is not a mapping",
        };
        let problem = Problem::new(format!("this is not a Kubernetes object: {why}"));
        return Err(vec![match object.get("resources") {
            Some(_) => {
                problem.hint("a stack file must be the `saltern.yaml` of the stack's folder")
            }
            None => problem,
        }]);
    }
    let mut fields = Fields { object: &object, problems: Vec::new() };
    let group = fields.group();
    let kind = fields.required(&["kind"]).unwrap_or_default();
    let type_problems = fields.problems.len();
    let name = fields.name().unwrap_or_default();
    let namespace = fields.text(&["metadata", "namespace"]);
    let [context, cluster] = CLUSTER_CHOICES.map(|key| fields.annotation(key));
    let prevent_destroy = fields.prevents_destroy();
    if is_for_printing {
        fields.problems.truncate(type_problems);
    }
    if !fields.problems.is_empty() {
        return Err(fields.problems);
    }
    let mut id = namespace.map_or_else(String::new, |namespace| [namespace, "/"].concat());
    id += &kind.to_lowercase();
    id.extend(group.into_iter().flat_map(|group| [".", group]));
    id.extend(["/", name]);
    id.extend(context.or(cluster).into_iter().flat_map(|choice| ["@", choice]));
    let kind = [group.unwrap_or("core"), "/", kind].concat();
    let lifecycle =
        Lifecycle { on_removal: OnRemoval::Delete, prevent_destroy, ..Lifecycle::default() };
    Ok(Resource { lifecycle, ..Resource::new(id, kind, object) })
}

struct Fields<'a> {
    object: &'a Value,
    problems: Vec<Problem>,
}

impl<'a> Fields<'a> {
    fn fail(&mut self, keys: &[&str], problem: Problem) {
        let field = keys.iter().fold(String::new(), |above, key| pointer::child(&above, key));
        self.problems.push(problem.field(field));
    }

    /// Empty text counts as none.
    fn text(&mut self, keys: &[&str]) -> Option<&'a str> {
        let problem = || Problem::new(format!("`{}` must be text", keys.join(".")));
        match keys.iter().fold(self.object, |value, key| &value[key]) {
            Value::Null => {}
            Value::String(text) => return Some(text.as_str()).filter(|it| !it.is_empty()),
            Value::Array(_) | Value::Object(_) => self.fail(keys, problem()),
            _ => self.fail(keys, problem().hint("put quotes around it")),
        }
        None
    }

    fn required(&mut self, keys: &[&str]) -> Option<&'a str> {
        let known = self.problems.len();
        let text = self.text(keys);
        if text.is_none() && self.problems.len() == known {
            self.fail(keys, Problem::new(format!("the object has no `{}`", keys.join("."))));
        }
        text
    }

    fn group(&mut self) -> Option<&'a str> {
        let (group, version) = self.required(&["apiVersion"])?.split_once('/')?;
        if version.is_empty() || version.contains('/') {
            let problem = Problem::new("`apiVersion` must be `GROUP/VERSION`, or `v1`");
            self.fail(&["apiVersion"], problem);
        }
        Some(group).filter(|it| !it.is_empty())
    }

    fn name(&mut self) -> Option<&'a str> {
        let metadata = &self.object["metadata"];
        if metadata["name"].is_null() && !metadata["generateName"].is_null() {
            // Argo CD makes a hook anew in each sync. It renders; its state module has the last word.
            if metadata["annotations"][ARGO_HOOK].is_string() {
                return self.required(&["metadata", "generateName"]);
            }
            let problem = Problem::new(
                "the object has no `metadata.name`, and `generateName` cannot work: \
                 each run would make another object",
            );
            self.fail(&["metadata", "generateName"], problem.hint("give it a `name`"));
            return None;
        }
        self.required(&["metadata", "name"])
    }

    fn annotation(&mut self, key: &str) -> Option<&'a str> {
        self.text(&["metadata", "annotations", key])
    }

    fn prevents_destroy(&mut self) -> bool {
        let choice = self.annotation(PREVENT_DESTROY);
        if !matches!(choice, None | Some("true" | "false")) {
            let problem = Problem::new(format!(r#"`{PREVENT_DESTROY}` must be "true" or "false""#));
            self.fail(&["metadata", "annotations", PREVENT_DESTROY], problem);
        }
        choice == Some("true")
    }
}
