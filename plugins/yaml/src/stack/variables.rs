//! The `vars` of a stack file: their defaults, and the values that are given for them.

use saltern_manifests::tree::{self, Content, Member, Node, Position};
use saltern_sdk::prelude::*;
use saltern_sdk::protocol::pointer;

use super::Reading;
use crate::evaluate::Names;

impl Reading<'_> {
    pub(super) fn variable(&mut self, Member { key, at, value: node }: &Member) {
        let here = pointer::child("", key);
        if self.stack.names.variables.value.get(key).is_some() {
            return self.convert_given(key, *at, node);
        }
        let (default, ids) = self.value(node);
        if !ids.is_empty() {
            self.fail(node.at, Problem::new("a variable cannot refer to a resource"));
        }
        let Names { variables, spellings, .. } = &mut self.stack.names;
        if let Some(text) = node.text().filter(|text| tree::plain_value(text).is_some()) {
            spellings.insert(key.clone(), text.into());
        }
        variables.unknown.extend(default.unknown.iter().map(|mark| format!("{here}{mark}")));
        variables.sensitive.extend(default.sensitive.iter().map(|mark| format!("{here}{mark}")));
        variables.value[key] = default.value;
    }

    /// `--var` gives text, so it is read as the type that the default has.
    fn convert_given(&mut self, name: &str, at: Position, default: &Node) {
        let Names { variables, spellings, .. } = &mut self.stack.names;
        let Some(Value::String(text)) = variables.value.get(name) else { return };
        let plain_default = match &default.content {
            Content::Scalar { text, plain: true } => tree::plain_value(text),
            _ => None,
        };
        let parsed = |is_right: fn(&Value) -> bool| {
            saltern_sdk::serde_json::from_str(text).ok().filter(is_right)
        };
        let (converted, wanted) = match (&default.content, plain_default) {
            (Content::List(_), _) => (parsed(Value::is_array), "a JSON list"),
            (Content::Map(_), _) => (parsed(Value::is_object), "a JSON object"),
            (_, Some(Value::Bool(_))) => (parsed(Value::is_boolean), "`true` or `false`"),
            (_, Some(Value::Number(default))) => {
                match tree::plain_value(text).filter(Value::is_number) {
                    // A default such as `1.2` may stand for a version, so other text is let through.
                    None if default.is_f64() => return,
                    number => (number, "a number"),
                }
            }
            _ => return,
        };
        let Some(converted) = converted else {
            return self.fail(at, Problem::new(format!("the value of `{name}` must be {wanted}")));
        };
        spellings.insert(name.into(), text.clone());
        variables.value[name] = converted;
    }
}
