//! What one state says about another: `extend`, the `_in` requisites, `use` and `exclude`.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use saltern_jinja::{Dict, Value};
use saltern_sdk::Result;

use super::declaration::{Declaration, State};
use super::{High, Problems, Requisite, unless_any};
use crate::data::{one_or_many, only_entry, single};
use crate::glob;

const REVERSED: [&str; 5] = ["require_in", "watch_in", "onfail_in", "onchanges_in", "prereq_in"];

/// With those above, what `use` leaves behind.
const NOT_INHERITED: [&str; 10] = [
    "name",
    "names",
    "use",
    "use_in",
    "require",
    "watch",
    "prereq",
    "onfail",
    "onfail_stop",
    "onchanges",
];

/// Finds states by something other than their ID. Most trees never need it.
#[derive(Default)]
struct Index {
    /// Salt takes any argument's value for a state's name.
    by_argument: HashMap<(Rc<str>, Rc<str>), Vec<usize>>,
    by_name: HashMap<Rc<str>, (usize, Rc<str>)>,
    by_sls: HashMap<Rc<str>, Vec<usize>>,
}

struct Finder<'a> {
    high: &'a High,
    index: OnceCell<Index>,
}

/// A declaration: its state's place, and its module.
type Address = (usize, Rc<str>);

impl<'a> Finder<'a> {
    fn new(high: &'a High) -> Self {
        Self { high, index: OnceCell::new() }
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| {
            let mut index = Index::default();
            for (at, state) in self.high.states.iter().enumerate() {
                index.by_sls.entry(state.sls.name.clone()).or_default().push(at);
                for Declaration { module, arguments, .. } in &state.declarations {
                    for (key, value) in arguments.entries() {
                        let Value::Str(text) = value else { continue };
                        if key.as_str() == Some("name") {
                            index.by_name.entry(text.clone()).or_insert((at, module.clone()));
                        }
                        let places = index.by_argument.entry((module.clone(), text)).or_default();
                        places.extend((places.last() != Some(&at)).then_some(at));
                    }
                }
            }
            index
        })
    }

    fn find(&self, module: &str, name: &str) -> Vec<usize> {
        match self.high.by_id.get(name) {
            Some(at) if self.high.states[*at].declaration(module).is_some() => vec![*at],
            _ => self
                .index()
                .by_argument
                .get(&(module.into(), name.into()))
                .cloned()
                .unwrap_or_default(),
        }
    }

    fn declarations(&self, at: usize) -> impl Iterator<Item = Address> {
        self.high.states[at].declarations.iter().map(move |it| (at, it.module.clone()))
    }

    /// What an item under `keyword` in `state` points at.
    fn targets(&self, state: &State, keyword: &str, item: &Value) -> Result<Vec<Address>> {
        let Some((module, name)) = item.as_dict().and_then(|it| it.entries().into_iter().next())
        else {
            let name = item.to_string();
            return Ok(match self.high.by_id.get(&*name) {
                Some(at) => self.declarations(*at).take(1).collect(),
                None => self.index().by_name.get(&*name).cloned().into_iter().collect(),
            });
        };
        let (module, name) = (module.to_string(), name.to_string());
        if module == "sls" {
            let places = self.index().by_sls.get(&*name).into_iter().flatten();
            return Ok(places.flat_map(|at| self.declarations(*at)).collect());
        }
        let found = self.find(&module, &name);
        if found.len() == 1 || keyword.starts_with("use") {
            return Ok(found.into_iter().map(|at| (at, module.as_str().into())).collect());
        }
        let count = if found.is_empty() { "no state" } else { "several states" };
        Err(state
            .problem(&format!("has `{module}: {name}` under `{keyword}`, which names {count}")))
    }
}

impl High {
    /// Applies every `extend`.
    pub fn apply_extensions(&mut self) -> Result<(), Problems> {
        let (mut problems, mut placed) = (Vec::new(), Vec::new());
        let extensions = std::mem::take(&mut self.extensions);
        let finder = Finder::new(self);
        for extension in extensions {
            let Some(first) = extension.declarations.first() else { continue };
            let by_id = self.by_id.get(&extension.id).map(|at| vec![*at]);
            match by_id.unwrap_or_else(|| finder.find(&first.module, &extension.id))[..] {
                _ if self.excluded_files.iter().any(|it| *it == *extension.sls.name) => {}
                [at] => placed.push((at, extension.declarations)),
                _ => problems.push(
                    extension
                        .problem("is under `extend`, but no single state has that ID or name")
                        .hint("include the SLS that declares it"),
                ),
            }
        }
        for (at, additions) in placed {
            additions.into_iter().for_each(|it| extend(&mut self.states[at], it));
        }
        let lacks_function = |it: &&State| it.declarations.iter().any(|it| it.function.is_none());
        problems.extend(
            self.states.iter().filter(lacks_function).map(|it| it.problem("names no function")),
        );
        unless_any(problems, ())
    }

    /// Moves each `_in` requisite to its target, and copies the arguments of `use`.
    pub(super) fn apply_reversals(&mut self, disabled: &[String]) -> Result<(), Problems> {
        let mut problems = Vec::new();
        let mut additions = BTreeMap::<Address, Dict>::new();
        let finder = Finder::new(self);
        for (at, state) in self.states.iter().enumerate() {
            for Declaration { module, arguments, .. } in &state.declarations {
                for keyword in REVERSED.into_iter().chain(["use", "use_in"]) {
                    let Some(items) = arguments.get(keyword) else { continue };
                    if disabled.iter().any(|it| it == keyword) {
                        continue;
                    }
                    for item in listed(items) {
                        let targets = finder.targets(state, keyword, &item);
                        for target in targets.map_err(|it| problems.push(it)).unwrap_or_default() {
                            self.relate((at, module.clone()), keyword, target, &mut additions);
                        }
                    }
                }
            }
        }
        for ((at, module), arguments) in additions {
            extend(
                &mut self.states[at],
                Declaration { module, function: None, function_place: None, arguments },
            );
        }
        unless_any(problems, ())
    }

    fn relate(
        &self,
        own: Address,
        keyword: &str,
        target: Address,
        additions: &mut BTreeMap<Address, Dict>,
    ) {
        let (giver, taker) = if keyword == "use" { (target, own) } else { (own, target) };
        let arguments =
            |(at, module): &Address| Some(&self.states[*at].declaration(module)?.arguments);
        let (Some(given), Some(present)) = (arguments(&giver), arguments(&taker)) else { return };
        let added = additions.entry(taker.clone()).or_default();
        if keyword.starts_with("use") {
            for (key, value) in given.entries() {
                let word = key.as_str().unwrap_or_default();
                if !(present.contains(word)
                    || NOT_INHERITED.contains(&word)
                    || REVERSED.contains(&word))
                {
                    added.insert(key, value);
                }
            }
            return;
        }
        let forward = keyword.trim_end_matches("_in");
        let reference = single(giver.1, self.states[giver.0].id.clone());
        match added.get(forward) {
            Some(Value::List(references)) => references.push(reference),
            _ => added.insert(forward, vec![reference]),
        }
    }

    /// Drops what `exclude` names.
    pub fn apply_exclusions(&mut self) {
        if self.excluded_ids.is_empty() && self.excluded_files.is_empty() {
            return;
        }
        self.states.retain(|state| {
            !self.excluded_ids.contains(&*state.id)
                && !self.excluded_files.iter().any(|it| glob::matches(it, &state.sls.name))
        });
        self.by_id = self.states.iter().enumerate().map(|(at, it)| (it.id.clone(), at)).collect();
    }

    /// Adds the command line's `exclude=`: SLS files, or `{id: …}` and `{sls: …}`.
    pub fn exclude(&mut self, items: Option<Value>) {
        for item in one_or_many(items) {
            match only_entry(&item) {
                Some((kind, id)) if kind.as_str() == Some("id") => {
                    self.excluded_ids.extend([id.to_string()])
                }
                Some((_, sls)) => self.excluded_files.push(sls.to_string()),
                None => self.excluded_files.extend(item.to_string().split(',').map(str::to_owned)),
            }
        }
    }
}

/// The targets of an `_in` requisite, which may be a mapping too.
fn listed(items: Value) -> Vec<Value> {
    match items {
        Value::Dict(all) => all.entries().into_iter().map(|(k, v)| single(k, v)).collect(),
        other => other.as_items().unwrap_or_default(),
    }
}

/// Requisites are appended to, and anything else is replaced.
fn extend(state: &mut State, addition: Declaration) {
    let Some(present) = state.declarations.iter_mut().find(|it| it.module == addition.module)
    else {
        return state.declarations.push(addition);
    };
    present.function = addition.function.or(present.function.take());
    for (key, mut value) in addition.arguments.entries() {
        let word = key.as_str().unwrap_or_default();
        if Requisite::named(word).is_some() {
            // A new list, since a YAML anchor may share the old one.
            let earlier = one_or_many(present.arguments.get(word));
            value = earlier.into_iter().chain(one_or_many(Some(value))).collect();
        } else if word == "name" {
            present.arguments.remove("names");
        }
        present.arguments.insert(key, value);
    }
}
