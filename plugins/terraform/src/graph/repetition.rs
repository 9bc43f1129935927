//! `count`, `for_each` and `enabled`, and the module instances that they make.

use std::rc::Rc;

use saltern_hcl::{Data, Type, Value};
use saltern_sdk::{Problem, Result};

use super::{Graph, ModuleInstance, Place, Slot, State};
use crate::address::Key;
use crate::config::Repetition;

pub const MOST_INSTANCES: usize = 250_000;
/// Declarations in all module instances together.
const MOST_SLOTS: usize = 2_000_000;

pub fn too_many() -> Problem {
    Problem::new(format!("there are more than {MOST_INSTANCES} instances"))
}

/// The keys of a `for_each`, or `None` if they are not known.
fn each_key(value: &Value) -> Result<Option<Vec<Key>>> {
    let wrong = |what: &str| {
        Problem::new(format!("`for_each` must be a map or a set of strings, not {what}"))
    };
    let is_set = matches!(value.data(), Data::Set(_));
    if value.is_sensitive() || is_set && value.has_sensitive() {
        return Err(Problem::new(
            "`for_each` cannot be sensitive, since its keys are shown in addresses",
        ));
    }
    match value.data() {
        Data::Map(_) | Data::Object(_) => {
            Ok(value.fields().map(|it| it.keys().cloned().map(Key::Name).collect()))
        }
        Data::Set(_) if value.has_unknown() => Ok(None),
        Data::Set(items) => {
            let key = |it: &Value| {
                it.as_str()
                    .map(|it| Key::Name(it.into()))
                    .ok_or_else(|| wrong("a set with other things in it"))
            };
            items.iter().map(key).collect::<Result<_>>().map(Some)
        }
        Data::Null(_) => Err(wrong("null")),
        _ => match value.ty() {
            Type::Any | Type::Map(_) | Type::Object(_) | Type::Set(_) => Ok(None),
            Type::List(_) | Type::Tuple(_) => Err(wrong("a list").hint("convert it with `toset`")),
            other => Err(wrong(&format!("a {other}"))),
        },
    }
}

/// The keys that a repetition with this value makes, or `None` if they are not known.
fn keys(repetition: &Repetition, value: &Value) -> Result<Option<Vec<Key>>> {
    let as_type = |ty| value.convert(&ty).ok().filter(|it| !it.is_null());
    match repetition {
        Repetition::One => Ok(Some(vec![Key::None])),
        Repetition::ForEach(_) => each_key(value),
        Repetition::Enabled(_) => {
            let enabled = as_type(Type::Bool)
                .ok_or_else(|| Problem::new("`enabled` must be true or false"))?;
            Ok(enabled.as_bool().map(|it| Vec::from_iter(it.then_some(Key::None))))
        }
        Repetition::Count(_) => match as_type(Type::Number) {
            Some(count) if count.is_unknown() => Ok(None),
            count => match count.and_then(|it| it.as_i64()) {
                Some(count) if count > MOST_INSTANCES as i64 => Err(too_many()),
                Some(count @ 0..) => Ok(Some((0..count as usize).map(Key::Index).collect())),
                _ => Err(Problem::new("`count` must be a whole number, and not negative")),
            },
        },
    }
}

impl Graph {
    pub(super) fn repeat(
        &mut self,
        place: Place,
        repetition: &Repetition,
        is_first: bool,
    ) -> Result<State> {
        let names = self.names(place.module);
        let value =
            repetition.expr().map_or(Ok(Value::null(Type::Any)), |it| it.evaluate(&names))?;
        if !is_first {
            return Ok(State::of(value));
        }
        let origin = repetition.expr().map_or_else(|| self.origin(place), |it| it.origin());
        let keys = match self.keys(repetition, &value).map_err(|it| it.at(origin.clone()))? {
            Some(keys) => keys,
            None if self.may_learn_more(place) => return self.wait(place),
            None => {
                let message = format!(
                    "the instances of `{}` depend on a value that is known only after an apply",
                    self.address(place)
                );
                return Err(Problem::new(message)
                    .at(origin)
                    .hint("apply what it is made from first, with `-target`"));
            }
        };
        let call = Place { at: place.at + 1, ..place };
        if let Some(&branch) = self.branch(place.module).children.get(&call.at) {
            self.slot_mut(place).instances =
                self.add_modules(call, branch, keys).map_err(|it| it.at(origin))?;
        }
        Ok(State::of(value))
    }

    /// While the files are only checked, one instance stands for all.
    pub(super) fn keys(&self, repetition: &Repetition, value: &Value) -> Result<Option<Vec<Key>>> {
        let keys = keys(repetition, value)?;
        Ok(if self.is_checking() { Some(vec![Key::Any]) } else { keys })
    }

    fn add_modules(
        &mut self,
        call: Place,
        branch: usize,
        keys: Vec<Key>,
    ) -> Result<std::ops::Range<usize>> {
        let (first, size) =
            (self.modules.len(), self.tree.branches[branch].module.declarations.len());
        let added = keys.len().saturating_mul(size + 1);
        if self.slot_count.saturating_add(added) > MOST_SLOTS {
            return Err(Problem::new(format!(
                "the instances of modules have more than {MOST_SLOTS} declarations in all"
            )));
        }
        self.slot_count += added;
        for key in keys {
            let address =
                Rc::new(self.modules[call.module].address.join(&self.declaration(call).name, &key));
            self.modules.push(ModuleInstance {
                branch,
                call: Some(call),
                key,
                address,
                slots: vec![Slot::default(); size],
            });
        }
        Ok(first..self.modules.len())
    }

    /// The instance of a call that has this key.
    pub(super) fn child(&self, call: Place, key: &Key) -> Option<usize> {
        let all = self.slot(Place { at: call.at - 1, ..call }).instances.clone();
        if self.is_checking() {
            return all.clone().next();
        }
        Some(all.start + self.modules[all].binary_search_by(|it| it.key.cmp(key)).ok()?)
    }

    /// The value of a resource or a call whose instances have these values.
    pub(super) fn gather(&self, place: Place, instances: Vec<(Key, Value)>) -> Value {
        let named = |(key, value)| match key {
            Key::Name(name) => Some((name, value)),
            _ => None,
        };
        let mut instances = instances.into_iter();
        match self.branch(place.module).module.repetition(place.at) {
            Repetition::Count(_) | Repetition::ForEach(_) | Repetition::Enabled(_)
                if self.is_checking() =>
            {
                Value::unknown(Type::Any)
            }
            Repetition::One | Repetition::Enabled(_) => {
                instances.next().map_or(Value::null(Type::Any), |it| it.1)
            }
            Repetition::Count(_) => Value::tuple(instances.map(|it| it.1)),
            Repetition::ForEach(_) => Value::object(instances.filter_map(named)),
        }
    }

    pub(super) fn module_value(&self, call: Place) -> Result<Value> {
        let of_instance = |module: usize| {
            let outputs = self.branch(module).module.named("output.");
            let outputs =
                outputs.map(|(name, at)| Ok((name, self.value(Place { module, at })?.clone())));
            Ok((
                self.modules[module].key.clone(),
                Value::object(outputs.collect::<Result<Vec<_>>>()?),
            ))
        };
        let all = self.slot(Place { at: call.at - 1, ..call }).instances.clone();
        Ok(self.gather(call, all.map(of_instance).collect::<Result<_>>()?))
    }
}
