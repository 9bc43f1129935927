//! The fields of a kustomization or of a transformer's config, read as Go reads them: in any case,
//! and with null as good as missing.

use std::collections::BTreeMap;
use std::rc::Rc;

use saltern_manifests::tree::{self, Rules};
use saltern_sdk::Level;
use saltern_sdk::prelude::*;
use saltern_sdk::protocol::{Object, pointer};

use crate::object::Type;

pub struct Settings {
    value: Value,
    origin: Origin,
    /// With the number of lines before it.
    tree: Option<(u32, Rc<tree::Node>)>,
    /// Kustomize is strict only with some files. In others it passes over an unknown field, and
    /// takes a number for text.
    is_strict: bool,
}

impl Settings {
    /// The first document of a file.
    pub fn parse(file: &str, text: &str, is_strict: bool) -> Result<Self> {
        let tree = saltern_manifests::trees(file, text, Rules::Go)?.into_iter().next();
        let mut origin = Origin::new(file, 0);
        let mut value = Value::Null;
        if let Some((lines_before, top)) = &tree {
            origin.line = lines_before + top.at.origin("").line;
            value = saltern_manifests::kubectl_value(top.clone(), file).map_err(|problem| {
                let line = lines_before + problem.origin.as_ref().map_or(0, |it| it.line);
                problem.at(Origin { line, ..origin.clone() })
            })?;
        }
        Ok(Self { value, origin, tree, is_strict })
    }

    pub fn of_value(value: Value, origin: Origin) -> Self {
        Self { value, origin, tree: None, is_strict: false }
    }

    /// With these fields in place of its own.
    pub fn with(mut self, overrides: &Object) -> Self {
        if let Some(fields) = self.value.as_object_mut() {
            fields.retain(|key, _| overrides.keys().all(|it| !it.eq_ignore_ascii_case(key)));
            fields.extend(overrides.clone());
        }
        self
    }

    pub fn top(&self) -> Setting<'_> {
        Setting { file: self, value: &self.value, pointer: String::new() }
    }
}

#[derive(Clone)]
pub struct Setting<'a> {
    file: &'a Settings,
    pub value: &'a Value,
    pointer: String,
}

impl<'a> Setting<'a> {
    fn child(&self, key: &str, value: &'a Value) -> Self {
        Self { file: self.file, value, pointer: pointer::child(&self.pointer, key) }
    }

    pub fn get(&self, key: &str) -> Self {
        let mut members = self.value.as_object().into_iter().flatten();
        match members.rfind(|(written, _)| written.eq_ignore_ascii_case(key)) {
            Some((written, value)) => self.child(written, value),
            None => self.child(key, &Value::Null),
        }
    }

    pub fn is_set(&self) -> bool {
        !self.value.is_null()
    }

    /// Checks that this is a mapping with no other fields than `known`, which spaces separate.
    pub fn allow(&self, known: &str) -> Result<()> {
        for (key, member) in self.members()? {
            if known.split(' ').any(|it| it.eq_ignore_ascii_case(key)) {
                continue;
            }
            let field = pointer::dotted(&member.pointer);
            if self.file.is_strict {
                let problem = Problem::new(format!("Kustomize has no field `{field}`"));
                return Err(problem.suggest(key, known.split(' ')).at(member.origin()));
            }
            let warning = format!("{}: Kustomize has no field `{field}` here", member.origin());
            saltern_sdk::log(Level::Warn, warning + ", so it has no effect");
        }
        Ok(())
    }

    pub fn members(&self) -> Result<Vec<(&'a str, Self)>> {
        match self.value {
            Value::Null => Ok(Vec::new()),
            Value::Object(members) => {
                Ok(members.iter().map(|(key, it)| (key.as_str(), self.child(key, it))).collect())
            }
            _ => Err(self.fail("must be a mapping")),
        }
    }

    pub fn items(&self) -> Result<Vec<Self>> {
        match self.value {
            Value::Null => Ok(Vec::new()),
            Value::Array(items) => Ok((0..)
                .zip(items)
                .map(|(at, it): (u32, _)| self.child(&at.to_string(), it))
                .collect()),
            _ => Err(self.fail("must be a list")),
        }
    }

    /// Empty if it is not set.
    pub fn text(&self) -> Result<String> {
        match self.value {
            Value::Null => Ok(String::new()),
            Value::String(text) => Ok(text.clone()),
            Value::Array(_) | Value::Object(_) => Err(self.fail("must be text")),
            _ if self.file.is_strict => Err(self.fail("must be text").hint("put quotes around it")),
            other => Ok(other.to_string()),
        }
    }

    pub fn required_text(&self) -> Result<String> {
        Some(self.text()?).filter(|it| !it.is_empty()).ok_or_else(|| self.fail("is missing"))
    }

    /// One of `choices`, of which the first is the default.
    pub fn choice(&self, choices: &[&'static str]) -> Result<&'static str> {
        let text = self.text()?;
        let found = choices.iter().find(|it| text.is_empty() || text == **it).copied();
        found.ok_or_else(|| {
            self.fail(&format!("cannot be `{text}`")).suggest(&text, choices.iter().copied())
        })
    }

    pub fn texts(&self) -> Result<Vec<String>> {
        self.items()?.iter().map(Self::text).collect()
    }

    pub fn pairs(&self) -> Result<BTreeMap<String, String>> {
        self.members()?.into_iter().map(|(key, it)| Ok((key.to_owned(), it.text()?))).collect()
    }

    pub fn flag(&self) -> Result<bool> {
        let flag = if self.is_set() { self.value.as_bool() } else { Some(false) };
        flag.ok_or_else(|| self.fail("must be `true` or `false`"))
    }

    pub fn integer(&self) -> Result<i64> {
        let number = if self.is_set() { self.value.as_i64() } else { Some(0) };
        number.ok_or_else(|| self.fail("must be a whole number"))
    }

    /// Its fields `group`, `version` and `kind`.
    pub fn object_type(&self) -> Result<Type> {
        let text = |key| self.get(key).text();
        Ok(Type { group: text("group")?, version: text("version")?, kind: text("kind")? })
    }

    /// It has no column, as the host would then print the line, which may hold a secret.
    pub fn origin(&self) -> Origin {
        let mut origin = self.file.origin.clone();
        let Some((lines_before, top)) = &self.file.tree else { return origin };
        if let Some(at) = top.follow(pointer::keys(&self.pointer)) {
            origin.line = lines_before + at.origin("").line;
        }
        origin
    }

    /// `predicate` ends a sentence that starts with the field's name.
    pub fn fail(&self, predicate: &str) -> Problem {
        let message = match self.pointer.is_empty() {
            true => format!("the document {predicate}"),
            false => format!("`{}` {predicate}", pointer::dotted(&self.pointer)),
        };
        Problem::new(message).at(self.origin())
    }

    /// Gives this place to an error that has none.
    pub fn blame<T>(&self, outcome: Result<T>) -> Result<T> {
        outcome.map_err(|it| if it.origin.is_some() { it } else { it.at(self.origin()) })
    }
}
