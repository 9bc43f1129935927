//! What the host asks, and tells, while resources have their turns.

use std::collections::BTreeMap;
use std::rc::Rc;

use saltern_hcl::{PathStep, Step, Value};
use saltern_sdk::protocol::Resource;
use saltern_sdk::protocol::generator::{Action, Dependency, Marked, Resolved, Subject};
use saltern_sdk::{Problem, Result};

use super::conditions::judge;
use super::instances::{Member, watcher, watcher_id};
use super::order::Role;
use super::{Graph, Place, provisioners};
use crate::address::Key;
use crate::config::{Declared, Trigger};

fn finished(Resource { spec, unknown, sensitive, handling, .. }: Resource) -> Resolved {
    let result = Marked { unknown, sensitive, ..spec.into() };
    Resolved { result, connection: handling.connection, ..Resolved::default() }
}

/// A root output's value as it is kept. It is sensitive as a whole, or not at all.
pub fn marked(value: &Value) -> Marked {
    let encoded = value.encode();
    Marked {
        unknown: encoded.unknown,
        sensitive: Vec::from_iter(value.has_sensitive().then(String::new)),
        own_type: Some(value.ty().to_json()),
        exact: (!encoded.exact.is_empty()).then(|| value.to_json_text()),
        value: encoded.json,
    }
}

fn stranger(name: &str) -> Problem {
    Problem::new(format!("the configuration has nothing to say of `{name}`"))
}

impl Graph {
    pub fn learn(&mut self, dependencies: &BTreeMap<String, Dependency>) {
        for (id, found) in dependencies {
            let Some(emitted) = self.emitted.get_mut(id.as_str()).filter(|it| it.outcome.is_none())
            else {
                continue;
            };
            emitted.outcome = Some((found.action, found.incomplete));
            // One that was not selected may never have been applied.
            let exists = found.incomplete || !found.outputs.value.is_null();
            if let Role::Member(member) = emitted.role
                && let member = &mut self.members[member]
                && exists
                && !member.is_read
            {
                (member.found, member.attributes) = (Some(Rc::new(found.clone())), None);
                let place = member.place;
                self.invalidate(place);
            }
        }
    }

    pub fn resolve(&mut self, subject: &Subject) -> Result<Resolved> {
        let (Subject::Resource(name) | Subject::Epilogue(name) | Subject::Output(name)) = subject
        else {
            return Err(Problem::new("there is nothing to resolve"));
        };
        match (subject, self.emitted.get(name.as_str()).map(|it| &it.role)) {
            (Subject::Output(_), _) => {
                let (at, _) = self
                    .tree
                    .root()
                    .find(&format!("output.{name}"))
                    .ok_or_else(|| stranger(name))?;
                Ok(match self.current(Place { module: 0, at })? {
                    value if value.is_null() => {
                        Resolved { skip: Some("it is null".into()), ..Resolved::default() }
                    }
                    value => marked(value).into(),
                })
            }
            (Subject::Epilogue(_), Some(&Role::Member(member))) => self.epilogue(member),
            (_, Some(&Role::Member(member))) => self.finish(member),
            (_, Some(&Role::Watcher(member, trigger))) => {
                self.prepare(self.members[member].place)?;
                let Member { place, key, id, .. } = &self.members[member];
                let names = self.names(place.module);
                watcher(
                    id,
                    trigger,
                    &self.triggers(*place)[trigger],
                    &names.instance(place.at, key)?,
                )
                .map(finished)
            }
            (_, Some(&Role::Helper(place))) => {
                self.current(place)?;
                self.helper(place)?.map(finished).ok_or_else(|| stranger(name))
            }
            (_, Some(&Role::Join(_, checked))) => {
                checked.map(|place| self.current(place)).transpose()?;
                Ok(Resolved::default())
            }
            (_, None) => Err(stranger(name)),
        }
    }

    fn current(&mut self, place: Place) -> Result<&Value> {
        self.ensure(place);
        self.value(place)
    }

    /// Makes current all that the instances at `place` are made from.
    fn prepare(&mut self, place: Place) -> Result<()> {
        let mut used = self.needs(place).into_iter().filter(|it| !it.1);
        used.try_for_each(|(need, _)| self.current(need).map(drop))
    }

    fn finish(&mut self, index: usize) -> Result<Resolved> {
        let place = self.members[index].place;
        self.prepare(place)?;
        let key = &self.members[index].key;
        self.members[index].arguments =
            self.ask(&self.members[index], |block, _| self.arguments(place, key, block))?.0;
        let member = &self.members[index];
        let resource = self.ask(member, |block, instance| block.of_type.lower(instance))?;
        let mut replace = None;
        for (index, trigger) in self.triggers(place).iter().enumerate() {
            if self.fires(member, index, trigger)? {
                replace = Some(format!("`{}` changes", trigger.expr.source()));
            }
        }
        Ok(Resolved { replace, ..finished(resource.ok_or_else(|| stranger(&member.id))?) })
    }

    fn triggers(&self, place: Place) -> &[Trigger] {
        match &self.declaration(place).body {
            Declared::Resource(block) => &block.lifecycle.replace_triggered_by,
            _ => &[],
        }
    }

    fn fires(&self, member: &Member, index: usize, trigger: &Trigger) -> Result<bool> {
        let (module, names) = (member.place.module, self.names(member.place.module));
        let (at, _) = self
            .branch(module)
            .module
            .find(&trigger.resource)
            .ok_or_else(|| stranger(&trigger.resource))?;
        let mut watched = &self.members[self.slot(Place { module, at }).instances.clone()];
        let key = match &trigger.key {
            Some(PathStep::Computed(key)) => {
                Some(key.evaluate(&names.instance(member.place.at, &member.key)?)?)
            }
            Some(PathStep::Static(Step::Index(key))) => Some(key.clone()),
            _ => None,
        };
        if let Some(key) = key {
            let found =
                Key::of(&key).and_then(|key| watched.binary_search_by(|it| it.key.cmp(&key)).ok());
            let missing = || {
                Problem::new(format!("`{}` has no instance {key}", trigger.resource))
                    .at(trigger.expr.origin())
            };
            watched = std::slice::from_ref(&watched[found.ok_or_else(missing)?]);
        }
        let changes = |id: &str| matches!(self.action(id), Action::Update | Action::Replace);
        Ok(watched.iter().any(|it| changes(&it.id))
            && (!trigger.names_attribute || changes(&watcher_id(&member.id, index))))
    }

    fn epilogue(&mut self, index: usize) -> Result<Resolved> {
        self.prepare(self.members[index].place)?;
        let (attributes, member) = (self.attributes_of(index)?, &self.members[index]);
        let names = self.names(member.place.module);
        let scope = names.instance(member.place.at, &member.key)?.with("self", attributes);
        let is_new = matches!(self.action(&member.id), Action::Create | Action::Replace);
        self.ask(member, |block, _| {
            let verdict = judge(&block.lifecycle.postconditions, &scope, "a postcondition failed");
            let mut resolved = Resolved {
                problem: verdict.and_then(|it| it.enforce()).err(),
                ..Resolved::default()
            };
            for provisioner in block.provisioners.iter().filter(|it| it.on_destroy || is_new) {
                let acts = if provisioner.on_destroy {
                    &mut resolved.before_delete
                } else {
                    &mut resolved.after_create
                };
                acts.push(provisioners::act(provisioner, &scope)?);
            }
            Ok(resolved)
        })
    }
}
