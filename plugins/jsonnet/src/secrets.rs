//! Follows secret variables into objects and errors, by their values.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use saltern_sdk::prelude::*;
use saltern_sdk::protocol::generator::Setting;
use saltern_sdk::protocol::pointer;
use saltern_sdk::protocol::secrets::hidden;

/// Each secret text, plain and in Base64.
#[derive(Default)]
pub struct Secrets {
    in_objects: Vec<String>,
    in_errors: Vec<String>,
}

impl Secrets {
    /// The parameters that an outer stack marked as sensitive.
    pub fn among_params(source: &Source) -> Self {
        let params = source.marked_params();
        let marked = params.sensitive.iter().filter_map(|it| params.value.pointer(it));
        let texts = Vec::from_iter(marked.flat_map(spellings));
        Self { in_objects: texts.clone(), in_errors: texts }
    }

    /// Adds values that `render` prints, as the operator or the files gave them in the clear.
    pub fn add(&mut self, values: Vec<Value>, setting: &Setting) {
        let texts = Vec::from_iter(values.iter().flat_map(spellings));
        if !setting.renders_only {
            self.in_objects.extend(texts.clone());
        }
        self.in_errors.extend(texts);
    }

    pub fn hide_in(&self, expansion: Result<Expansion>) -> Expansion {
        let failed = |problem| Expansion { problems: vec![problem], ..Expansion::default() };
        let mut expansion = expansion.unwrap_or_else(failed);
        for problem in &mut expansion.problems {
            problem.message = hidden(&problem.message, &self.in_errors).into();
        }
        if !self.in_objects.is_empty() {
            for resource in &mut expansion.resources {
                self.mark(&resource.spec, "", &mut resource.sensitive);
            }
        }
        expansion
    }

    fn mark(&self, value: &Value, at: &str, marks: &mut Vec<String>) {
        let mut inner = |key: &str, value| self.mark(value, &pointer::child(at, key), marks);
        match value {
            Value::Object(members) => members.iter().for_each(|(key, it)| inner(key, it)),
            Value::Array(items) => {
                items.iter().enumerate().for_each(|(index, it)| inner(&index.to_string(), it));
            }
            Value::String(text) if self.in_objects.iter().any(|it| text.contains(it)) => {
                marks.push(at.into());
            }
            _ => {}
        }
    }
}

fn spellings(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) if !text.is_empty() => vec![text.clone(), BASE64_STANDARD.encode(text)],
        Value::Array(items) => items.iter().flat_map(spellings).collect(),
        Value::Object(members) => members.values().flat_map(spellings).collect(),
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_that_holds_another_is_hidden_whole() {
        let mut secrets = Secrets::default();
        secrets.add(vec![json!("admin"), json!("admin-hunter2")], &Setting::default());
        let hidden = secrets.hide_in(Err(Problem::new("admin-hunter2 is too short")));
        assert_eq!(hidden.problems[0].message, "(sensitive) is too short");
    }
}
