//! The `grains.*` functions that change the `grains` file.

use saltern_jinja::{Args, Dict, Value};
use saltern_sdk::{Problem, Result};

use super::{Entry, is_set, required, text_or};
use crate::data::{lookup, mapping, one_or_many, single};
use crate::grains;
use crate::render::Scope;

pub const ALL: &[Entry] = &[
    ("grains.append", |scope, name, arguments| {
        let [key, value, converts, delimiter] =
            arguments.bind(name, ["key", "val", "convert", "delimiter"])?;
        let grain = Grain::new(scope, name, key, delimiter)?;
        let mut items = grain.items(is_set(&converts))?;
        items.extend(one_or_many(Some(required(name, "val", value)?)));
        grain.set(items.into())
    }),
    ("grains.remove", |scope, name, arguments| {
        let [key, value, delimiter] = arguments.bind(name, ["key", "val", "delimiter"])?;
        let (grain, value) =
            (Grain::new(scope, name, key, delimiter)?, required(name, "val", value)?);
        let mut items = grain.items(false)?;
        let absent = || Problem::new(format!("the grain `{}` does not hold {value}", grain.key));
        items.remove(items.iter().position(|it| *it == value).ok_or_else(absent)?);
        grain.set(items.into())
    }),
    ("grains.set", set),
    ("grains.setval", |scope, name, arguments| {
        let [key, value, destroys, _] =
            arguments.bind(name, ["key", "val", "destructive", "refresh_pillar"])?;
        let given = [(required(name, "key", key)?, required(name, "val", value)?)];
        set_all(scope, Dict::from_iter(given), is_set(&destroys))
    }),
    ("grains.setvals", |scope, name, arguments| {
        let [given, destroys, _] =
            arguments.bind(name, ["grains", "destructive", "refresh_pillar"])?;
        set_all(scope, mapping(&required(name, "grains", given)?, "`grains`")?, is_set(&destroys))
    }),
    ("grains.delkey", |scope, name, arguments| {
        let [key, forces] = arguments.bind(name, ["key", "force"])?;
        Grain::new(scope, name, key, None)?.change(Value::None, is_set(&forces), true)
    }),
    ("grains.delval", |scope, name, arguments| {
        let [key, destroys, forces] = arguments.bind(name, ["key", "destructive", "force"])?;
        Grain::new(scope, name, key, None)?.change(Value::None, is_set(&forces), is_set(&destroys))
    }),
];

fn set(scope: &Scope, name: &str, arguments: Args) -> Result<Value> {
    let [key, value, forces, destroys, delimiter] =
        arguments.bind(name, ["key", "val", "force", "destructive", "delimiter"])?;
    let grain = Grain::new(scope, name, key, delimiter)?;
    grain.change(value.unwrap_or("".into()), is_set(&forces), is_set(&destroys))
}

fn set_all(scope: &Scope, given: Dict, destroys: bool) -> Result<Value> {
    for (key, value) in given.entries() {
        // No key holds a line break, so each is taken whole.
        Grain { scope, key: key.to_string(), delimiter: "\n".into() }.save(value, destroys)?;
    }
    Ok(given.into())
}

struct Grain<'a> {
    scope: &'a Scope<'a>,
    key: String,
    delimiter: String,
}

impl<'a> Grain<'a> {
    fn new(
        scope: &'a Scope<'a>,
        function: &str,
        key: Option<Value>,
        delimiter: Option<Value>,
    ) -> Result<Self> {
        let key = required(function, "key", key)?.to_string();
        Ok(Self { scope, key, delimiter: text_or(delimiter, ":") })
    }

    fn value(&self) -> Option<Value> {
        lookup(&self.scope.session.grains, &self.key, &self.delimiter)
    }

    fn top(&self) -> &str {
        self.key.split(&self.delimiter).next().unwrap_or_default()
    }

    fn items(&self, converts: bool) -> Result<Vec<Value>> {
        match self.value() {
            Some(other) if other.as_list().is_none() && !converts => {
                Err(Problem::new(format!("the grain `{}` is not a list", self.key)))
            }
            found => Ok(one_or_many(found)),
        }
    }

    /// Gives the top-level grain that holds it.
    fn set(&self, value: Value) -> Result<Value> {
        self.save(value, false)?;
        Ok(single(self.top(), self.scope.session.grains.get(self.top())))
    }

    /// Salt's `grains.set`, which answers as a state does.
    fn change(&self, value: Value, forces: bool, destroys: bool) -> Result<Value> {
        let old = self.value().filter(|it| !it.is_none());
        let is_nested = |it: &Value| it.as_dict().is_some() || it.as_list().is_some();
        let (result, comment, changes) = match &old {
            Some(old) if *old == value => (true, "Grain is already set".into(), Dict::new().into()),
            Some(old) if !forces && (is_nested(old) || is_nested(&value)) => {
                let comment = format!(
                    "the grain `{}` is, or would become, a list or a mapping: pass `force=True`",
                    self.key
                );
                (false, comment, Dict::new().into())
            }
            _ => {
                self.save(value, destroys)?;
                let now = self.scope.session.grains.get(self.top());
                (true, String::new(), single(self.top(), now))
            }
        };
        let answer = [("comment", comment.into()), ("changes", changes), ("result", result.into())];
        Ok(Dict::from_iter(answer).into())
    }

    fn save(&self, value: Value, destroys: bool) -> Result<()> {
        let session = self.scope.session;
        let arguments = Dict::from_iter([
            ("file", Value::from(grains::file(&session.config))),
            ("keys", self.key.split(&self.delimiter).collect()),
            ("current", session.grains.get(self.top()).into()),
            ("remove", (destroys && value.is_none()).into()),
            ("value", value),
        ]);
        let arguments = Args { positional: Vec::new(), named: super::named(&arguments) };
        super::call(self.scope, "grains.save", arguments)?;
        session.forget_pillar();
        session.reload_grains()
    }
}
