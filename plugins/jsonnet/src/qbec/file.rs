//! `qbec.yaml` and files of environments, held to qbec's schema.

use std::rc::Rc;

use saltern_manifests::documents;
use saltern_manifests::tree::{self, Node, Rules};
use saltern_sdk::prelude::*;
use saltern_sdk::protocol::pointer;

use Shape::{Any, Flag, List, Map, Record, Text, Word};

pub enum Shape {
    Any,
    Text,
    Flag,
    Word(&'static str),
    List(&'static Shape),
    Map(&'static Shape),
    /// Its keys, of which so many at the start are required.
    Record(usize, &'static [(&'static str, Shape)]),
}

const VERSION: (&str, Shape) = ("apiVersion", Word("qbec.io/v1alpha1"));
const TEXTS: Shape = List(&Text);
const ENVIRONMENT: Shape = Record(
    0,
    &[
        ("server", Text),
        ("context", Text),
        ("defaultNamespace", Text),
        ("includes", TEXTS),
        ("excludes", TEXTS),
        ("properties", Map(&Any)),
    ],
);
const VARIABLES: Shape = Record(
    0,
    &[
        ("external", List(&Record(1, &[("name", Text), ("default", Any), ("secret", Flag)]))),
        ("topLevel", List(&Record(2, &[("name", Text), ("components", TEXTS), ("secret", Flag)]))),
        ("computed", List(&Record(2, &[("name", Text), ("code", Text), ("secret", Flag)]))),
    ],
);
const SPEC: Shape = Record(
    0,
    &[
        ("environments", Map(&ENVIRONMENT)),
        ("envFiles", TEXTS),
        ("componentsDir", Text),
        ("excludes", TEXTS),
        ("libPaths", TEXTS),
        ("preProcessor", Text),
        ("postProcessor", Text),
        ("baseProperties", Map(&Any)),
        ("vars", VARIABLES),
        ("addComponentLabel", Flag),
        ("dataSources", TEXTS),
        // These serve only `qbec param`, `qbec lint`, `--app-tag` and qbec's own way to prune.
        ("paramsFile", Text),
        ("dsExamples", Map(&Any)),
        ("namespaceTagSuffix", Flag),
        ("clusterScopedLists", Flag),
    ],
);
pub const APP: Shape = Record(
    4,
    &[VERSION, ("kind", Word("App")), ("metadata", Record(1, &[("name", Text)])), ("spec", SPEC)],
);
pub const ENVIRONMENTS: Shape = Record(
    3,
    &[
        VERSION,
        ("kind", Word("EnvironmentMap")),
        ("spec", Record(1, &[("environments", Map(&ENVIRONMENT))])),
    ],
);

/// One document that fits its shape.
pub struct File {
    pub value: Value,
    name: String,
    tree: Option<Rc<Node>>,
}

impl File {
    pub fn parse(name: &str, text: &str, shape: &Shape) -> Result<Self> {
        let Ok([document]) = <[_; 1]>::try_from(documents(name, text)?) else {
            let problem = Problem::new(format!("`{name}` must hold one YAML document"));
            return Err(problem.at(Origin::new(name, 0)));
        };
        let tree = tree::parse(name, text, Rules::Kubectl).ok().flatten();
        let file = Self { value: document.value, name: name.into(), tree };
        file.check(&file.value, shape, "")?;
        Ok(file)
    }

    /// The line of a field's key. With no column, the host does not print the line, which may hold a
    /// secret's default.
    pub fn place(&self, field: &str) -> Origin {
        let Some(top) = &self.tree else { return Origin::new(&self.name, 0) };
        let at = top.follow(pointer::keys(field)).unwrap_or(top.at);
        Origin { column: 0, ..at.origin(&self.name) }
    }

    pub fn mistake(&self, field: &str, message: impl Into<String>) -> Problem {
        Problem::new(message).at(self.place(field))
    }

    fn check(&self, value: &Value, shape: &Shape, at: &str) -> Result<()> {
        let name = || match at {
            "" => "the file".into(),
            _ => format!("`{}`", Vec::from_iter(pointer::keys(at)).join(".")),
        };
        let inner = |key: &str, value, shape| self.check(value, shape, &pointer::child(at, key));
        let wanted = match (shape, value) {
            (Any, _) | (Text, Value::String(_)) | (Flag, Value::Bool(_)) => return Ok(()),
            (Word(word), _) if value == word => return Ok(()),
            (List(item), Value::Array(items)) => {
                return (0..).zip(items).try_for_each(|(at, it)| inner(&at.to_string(), it, item));
            }
            (Map(member), Value::Object(members)) => {
                return members.iter().try_for_each(|(key, it)| inner(key, it, member));
            }
            (Record(required, fields), Value::Object(members)) => {
                for (key, value) in members {
                    let Some((_, shape)) = fields.iter().find(|(known, _)| known == key) else {
                        let message = format!("{} has no field `{key}`", name());
                        let problem = self.mistake(&pointer::child(at, key), message);
                        return Err(problem.suggest(key, fields.iter().map(|(known, _)| *known)));
                    };
                    if !value.is_null() {
                        inner(key, value, shape)?;
                    }
                }
                return match fields.iter().take(*required).find(|(key, _)| value[key].is_null()) {
                    Some((key, _)) => Err(self.mistake(at, format!("{} needs `{key}`", name()))),
                    None => Ok(()),
                };
            }
            (Text, _) => "text".into(),
            (Flag, _) => "`true` or `false`".into(),
            (Word(word), _) => format!("`{word}`"),
            (List(_), _) => "a list".into(),
            (Map(_) | Record(..), _) => "a mapping".into(),
        };
        Err(self.mistake(at, format!("{} must be {wanted}", name())))
    }
}

/// The items of a list of texts, which may be absent.
pub fn texts(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

/// Empty text counts as none.
pub fn text(value: &Value) -> Option<&str> {
    value.as_str().filter(|it| !it.is_empty())
}
