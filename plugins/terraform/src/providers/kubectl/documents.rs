//! The data sources that split YAML into documents, for `for_each`.

use saltern_hcl::{Child, Entry, Error, Expr, Scope, Traversal, Type, Value};
use saltern_sdk::{Problem, Result};

use super::manifest::link;
use crate::providers::kubernetes::{flag, needed};
use crate::providers::{Attribute, Instance, Reader, ResourceType, Schema, with};
use crate::surroundings::{Bare, Surroundings};

pub struct Documents {
    schema: Schema,
    reader: Reader,
}

fn results() -> Schema {
    Schema::default()
        .with("documents", Attribute::computed(Type::list(Type::String)))
        .with("manifests", Attribute::computed(Type::map(Type::String)))
}

impl Documents {
    /// `kubectl_file_documents`.
    pub fn of_text() -> Self {
        let reader = |instance: &Instance| split(instance, &[instance.argument("content")]);
        Self { schema: results().with("content", needed()), reader }
    }

    /// `kubectl_path_documents`.
    pub fn of_files() -> Self {
        let variables = Attribute::optional(Type::map(Type::String));
        let schema = results()
            .with("pattern", needed())
            .with("vars", variables.clone())
            .with("sensitive_vars", variables.sensitive())
            .with("disable_template", flag());
        Self { schema, reader: |instance| split(instance, &files(instance)?) }
    }
}

impl ResourceType for Documents {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn reader(&self) -> Option<Reader> {
        Some(self.reader)
    }
}

/// The text of each file that the pattern names, filled in as a template.
fn files(instance: &Instance) -> Result<Vec<Value>> {
    let pattern = instance.argument("pattern");
    let pattern = pattern.as_str().unwrap_or_default();
    let fixed = &pattern[..pattern.find(['*', '?', '[']).unwrap_or(pattern.len())];
    let (folder, glob) =
        fixed.rfind('/').map_or((".", pattern), |at| (&pattern[..=at], &pattern[at + 1..]));
    let mut variables = Vec::new();
    for (name, is_secret) in [("vars", false), ("sensitive_vars", true)] {
        let given = instance.argument(name);
        let entries = given.fields().into_iter().flatten();
        variables.extend(entries.map(|(key, it)| {
            (key.clone(), it.clone().sensitive_if(is_secret || given.is_sensitive()))
        }));
    }
    let text = match instance.argument("disable_template").as_bool() {
        Some(true) => r#"file("${folder}/${name}")"#,
        _ => r#""${templatefile("${folder}/${name}", vars)}""#,
    };
    let files = Files(instance.around);
    let scope = Child::new(&files)
        .with("folder", folder.into())
        .with("glob", glob.into())
        .with("vars", Value::object(variables));
    let all = Expr::parse(
        "kubectl_path_documents",
        &format!("[for name in fileset(folder, glob) : {text}]"),
    )?;
    Ok(all.evaluate(&scope)?.items().unwrap_or_default().to_vec())
}

/// A secret makes the documents of its file sensitive, but not their keys.
fn split(instance: &Instance, texts: &[Value]) -> Result<Value> {
    let (mut documents, mut manifests) = (Vec::new(), std::collections::BTreeMap::new());
    for whole in texts {
        let mut pieces = vec![String::new()];
        for line in whole.as_str().unwrap_or_default().trim_start_matches('\u{feff}').lines() {
            match pieces.last_mut() {
                Some(piece) if line.split('#').next().map(str::trim_end) != Some("---") => {
                    piece.extend([line, "\n"])
                }
                _ => pieces.push(String::new()),
            }
        }
        for piece in pieces {
            let parsed = saltern_manifests::documents("", &piece).map_err(|problem| {
                let why = if whole.is_sensitive() { "it is not YAML" } else { &problem.message };
                Problem::new(format!("in document {}: {why}", documents.len() + 1))
            })?;
            let Some(object) = parsed.into_iter().map(|it| it.value).find(|it| !it.is_null())
            else {
                continue;
            };
            let text = Value::from(piece.trim_end()).sensitive_if(whole.is_sensitive());
            if manifests
                .insert(link(&object), Value::from(piece).sensitive_if(whole.is_sensitive()))
                .is_some()
            {
                return Err(Problem::new(format!("two documents are of `{}`", link(&object))));
            }
            documents.push(text);
        }
    }
    let results = [
        ("documents", Value::list(Type::String, documents)),
        ("manifests", Value::map(Type::String, manifests)),
    ];
    Ok(with(instance.arguments, results))
}

/// Files, and no names.
struct Files<'a>(&'a Surroundings);

impl Scope for Files<'_> {
    fn lookup(&self, traversal: &Traversal) -> Result<(Value, usize), Error> {
        Bare.lookup(traversal)
    }

    fn read_file(&self, path: &str) -> Result<Option<Vec<u8>>> {
        self.0.read(path)
    }

    fn entry(&self, path: &str) -> Result<Option<Entry>> {
        self.0.entry(path)
    }

    fn list_folder(&self, path: &str) -> Result<Vec<(String, Entry)>> {
        Ok(self.0.list(path)?.unwrap_or_default())
    }
}
