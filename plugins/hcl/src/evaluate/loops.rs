//! `for` expressions.

use std::collections::BTreeMap;

use super::{Evaluator, required};
use crate::error::{Outcome, Severity};
use crate::syntax::For;
use crate::{Error, Name, Type, Value, limits};

impl Evaluator<'_> {
    #[inline(never)]
    pub(super) fn for_each(&mut self, each: &For) -> Outcome {
        let collection = required(
            &self.value(&each.collection)?,
            &Type::Any,
            "what `for` goes through",
            &each.collection,
        )?;
        let Some(entries) = collection.unmarked().entries() else {
            if collection.ty().is_primitive() {
                let message = format!("`for` cannot go through {}", collection.ty().noun());
                return Err(Error::recoverable(each.collection.problem(message)));
            }
            return Ok(Value::unknown(Type::Any).sensitive_if(collection.is_sensitive()));
        };
        self.run.spend(entries.len())?;
        let mut made = Made { sensitive: collection.is_sensitive(), ..Made::default() };
        for (key, value) in entries {
            let outer = self.names.len();
            self.names.extend(each.key_name.clone().map(|name| (name, key)));
            self.names.push((each.value_name.clone(), value));
            let turn = self.turn(each, &mut made);
            self.names.truncate(outer);
            // The elements of a sensitive collection are not marked inside the loop.
            turn.map_err(|it| {
                if collection.is_sensitive() && it.severity != Severity::Fatal {
                    it.hidden("the `for` failed")
                } else {
                    it
                }
            })?;
        }
        Ok(made.finish(each))
    }

    fn turn(&mut self, each: &For, made: &mut Made) -> Outcome<()> {
        if let Some(condition) = &each.condition {
            let wanted =
                required(&self.value(condition)?, &Type::Bool, "the condition", condition)?;
            made.note(&wanted);
            if wanted.as_bool() != Some(true) {
                return Ok(());
            }
        }
        let key = match &each.key {
            Some(expr) => Some((required(&self.value(expr)?, &Type::String, "a key", expr)?, expr)),
            None => None,
        };
        if let Some((key, _)) = &key {
            made.note(key);
            if key.is_unknown() {
                return Ok(());
            }
        }
        let value = self.value(&each.value)?;
        made.weight += value.weight() + key.as_ref().map_or(0, |it| it.0.weight());
        limits::check_weight(made.weight)?;
        let Some((key, expr)) = key else {
            made.items.push(value);
            return Ok(());
        };
        let group = made.groups.entry(key.as_str().unwrap_or_default().into()).or_default();
        if !each.groups && !group.is_empty() {
            let problem = expr
                .problem(format!("two elements have the key {}", key.sensitive_if(made.sensitive)));
            return Err(Error::recoverable(
                problem.hint("put `...` after the value to group them"),
            ));
        }
        group.push(value);
        Ok(())
    }
}

/// What a `for` has made so far.
#[derive(Default)]
struct Made {
    items: Vec<Value>,
    groups: BTreeMap<Name, Vec<Value>>,
    weight: usize,
    unknown: bool,
    sensitive: bool,
}

impl Made {
    /// Takes note of a value that decides the shape of the result.
    fn note(&mut self, value: &Value) {
        self.unknown |= value.is_unknown();
        self.sensitive |= value.is_sensitive();
    }

    fn finish(self, each: &For) -> Value {
        let groups = self.groups.into_iter();
        let value = match each.key {
            _ if self.unknown => Value::unknown(Type::Any),
            None => Value::tuple(self.items),
            Some(_) if each.groups => {
                Value::object(groups.map(|(key, all)| (key, Value::tuple(all))))
            }
            Some(_) => Value::object(groups.filter_map(|(key, mut all)| Some((key, all.pop()?)))),
        };
        value.sensitive_if(self.sensitive)
    }
}
