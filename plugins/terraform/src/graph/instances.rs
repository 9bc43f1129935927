//! The instances of `resource` and `data` blocks: how they become resources, and what they read as.

use std::rc::Rc;

use saltern_hcl::{Scope, Value};
use saltern_sdk::protocol::generator::Dependency;
use saltern_sdk::protocol::{OnRemoval, Resource};
use saltern_sdk::{Problem, Result};

use super::conditions::judge;
use super::order::Role;
use super::repetition::{MOST_INSTANCES, too_many};
use super::{Graph, Id, Place, State};
use crate::address::{Address, Key};
use crate::config::{self, Declared};
use crate::providers::{Configuration, Instance, compact, pointer_to, resource};
use crate::tree::Target;

#[derive(Clone)]
pub(super) struct Member {
    pub place: Place,
    pub key: Key,
    pub id: Id,
    /// As they were at its turn, or until then in its round.
    pub arguments: Value,
    /// It is a data source that was read in its round.
    pub is_read: bool,
    pub found: Option<Rc<Dependency>>,
    pub attributes: Option<Value>,
}

/// Gives a resource its address, and the lifecycle that all of Terraform's have.
pub fn manage(mut resource: Resource, address: &Address) -> Resource {
    resource.id = address.to_string();
    resource.handling.aliases.extend(address.aliases());
    // What a type protects by an argument of its own stays protected without its block.
    resource.lifecycle.protection_lapses = !resource.lifecycle.prevent_destroy;
    if resource.lifecycle.on_removal == OnRemoval::DeleteIfCreated {
        resource.lifecycle.on_removal = OnRemoval::Delete;
    }
    resource
}

pub(super) fn watcher_id(member: &str, trigger: usize) -> String {
    format!("{member}.replace_triggered_by[{trigger}]")
}

/// It holds the value of an attribute, so that its update says that the attribute has changed.
pub(super) fn watcher(
    member: &str,
    index: usize,
    trigger: &config::Trigger,
    scope: &dyn Scope,
) -> Result<Resource> {
    let mut watcher = resource("value.held", &compact([("value", trigger.expr.evaluate(scope)?)]));
    watcher.handling.silent = true;
    Ok(Resource { id: watcher_id(member, index), ..watcher }.at(trigger.expr.origin()))
}

impl Graph {
    /// Lends a member's block, and the member as a provider sees it.
    pub(super) fn ask<T>(
        &self,
        member: &Member,
        question: impl FnOnce(&config::Resource, &Instance) -> Result<T>,
    ) -> Result<T> {
        let (module, id) = (member.place.module, &member.id);
        let Declared::Resource(block) = &self.declaration(member.place).body else {
            return Err(Problem::new(format!("`{id}` is no resource")));
        };
        let configured =
            self.branch(module).providers.get(&block.provider).filter(|_| !block.is_claimed);
        let configured = configured.and_then(|&(up, at)| {
            self.slot(Place { module: self.above(module, up), at }).configuration.clone()
        });
        let provider = &configured.unwrap_or_else(|| Rc::new(Configuration::none()));
        let instance = Instance {
            address: id,
            arguments: &member.arguments,
            provider,
            around: self.around(module),
        };
        question(block, &instance).map_err(|it| block.arguments.blame(it).resource(id))
    }

    /// The arguments of an instance whose preconditions hold, and whether one of those is open.
    pub(super) fn arguments(
        &self,
        place: Place,
        key: &Key,
        block: &config::Resource,
    ) -> Result<(Value, bool)> {
        let names = self.names(place.module);
        let scope = names.instance(place.at, key)?;
        let verdict = judge(&block.lifecycle.preconditions, &scope, "a precondition failed")?;
        let is_open = !self.is_checking() && verdict.enforce()?;
        Ok((block.arguments.evaluate(block.of_type.schema(), &scope)?, is_open))
    }

    /// Whether a data source must let resources have their turns first, whatever its arguments are.
    fn follows_resources(&self, place: Place) -> bool {
        let has_depends_on = |it: Place| matches!(&self.declaration(Place { at: it.at - 1, ..it }).body, Declared::Repetition(_, all) if !all.is_empty());
        let branch = self.branch(place.module);
        let mut needs =
            branch.needs[place.at - 1..=place.at].iter().flatten().filter(|it| it.up == 0);
        std::iter::successors(Some(place), |it| self.modules[it.module].call).any(has_depends_on)
            || needs.any(|need| match need.target {
                Target::Declared(at) => matches!(&branch.module.declarations[at].body, Declared::Resource(it) if !it.is_data),
                _ => false,
            })
    }

    /// Makes the members of a block, and adds their resources to the round.
    pub(super) fn instantiate(&mut self, place: Place, block: &config::Resource) -> Result<State> {
        let repetition = self.branch(place.module).module.repetition(place.at);
        let keys = self
            .keys(repetition, self.value(Place { at: place.at - 1, ..place })?)?
            .unwrap_or_default();
        if self.members.len() + keys.len() > MOST_INSTANCES {
            return Err(too_many());
        }
        let reads_now = block.of_type.reader().is_some()
            && !self.is_checking()
            && !self.follows_resources(place);
        let mut made = Vec::with_capacity(keys.len());
        for key in keys {
            let address =
                self.modules[place.module].address.join(&self.declaration(place).name, &key);
            let id = Id::from(address.to_string());
            let (arguments, is_open) =
                self.arguments(place, &key, block).map_err(|it| it.resource(&id))?;
            let is_read = reads_now && !is_open && !arguments.has_unknown();
            let mut member =
                Member { place, key, id, arguments, is_read, found: None, attributes: None };
            if self.is_checking() {
                self.check_member(&member)?;
                member.arguments = block.of_type.schema().unknown();
                self.members.push(member);
                self.slot_mut(place).instances = self.members.len() - 1..self.members.len();
                return Ok(State::Stale);
            }
            member.attributes = is_read.then(|| self.attributes(&member)).transpose()?;
            match self.lower(&member, &address, is_open)? {
                Some(resources) => made.push((member, resources)),
                None if self.may_learn_more(place) || self.apply_may_teach(place) => {
                    return self.wait(place);
                }
                None => {
                    return Err(Problem::new(
                        "what kind of thing it is must be known before it is applied",
                    )
                    .resource(&member.id));
                }
            }
        }
        self.enrol(place, made);
        Ok(State::Stale)
    }

    fn enrol(&mut self, place: Place, made: Vec<(Member, Lowered)>) {
        if made.len() > 1 && self.slot(place).anchors.len() > super::order::MOST_ANCHORS {
            self.join_at(place, "'s arguments", false);
        }
        let (first, before) = (self.members.len(), self.slot(place).anchors.clone());
        for (member, Lowered { resource, watchers }) in made {
            let (index, mut anchors) = (self.members.len(), before.clone());
            for (trigger, watcher) in watchers {
                anchors.push(self.emit(watcher, &before, Role::Watcher(index, trigger)));
            }
            self.emit(resource, &anchors, Role::Member(index));
            self.members.push(member);
        }
        let ids = Vec::from_iter(self.members[first..].iter().map(|it| it.id.clone()));
        let slot = self.slot_mut(place);
        slot.instances = first..first + ids.len();
        // With no instances, it hands on what it would have waited for.
        slot.anchors = if ids.is_empty() { before } else { ids };
    }

    fn check_member(&self, member: &Member) -> Result<()> {
        let names = self.names(member.place.module);
        self.ask(member, |block, instance| {
            if self.around.source.setting().checks_only {
                block.of_type.lower(instance)?;
            }
            let unknown = block
                .of_type
                .foresee(&Instance { arguments: &block.of_type.schema().unknown(), ..*instance });
            let scope = names.instance(member.place.at, &member.key)?.with("self", unknown);
            judge(&block.lifecycle.postconditions, &scope, "")?;
            block
                .provisioners
                .iter()
                .try_for_each(|it| super::provisioners::act(it, &scope).map(drop))
        })
    }

    fn lower(&self, member: &Member, address: &Address, is_open: bool) -> Result<Option<Lowered>> {
        let names = self.names(member.place.module);
        self.ask(member, |block, instance| {
            let Some(resource) = block.of_type.lower(instance)? else { return Ok(None) };
            let (mut resource, rules) =
                (manage(resource, address).at(self.origin(member.place)), &block.lifecycle);
            let Resource { handling, lifecycle, .. } = &mut resource;
            lifecycle.observe_only |= block.is_data;
            lifecycle.prevent_destroy |= rules.prevent_destroy;
            lifecycle.create_before_destroy |= rules.create_before_destroy;
            for (path, _) in &rules.ignore_changes {
                handling.ignore_changes.extend(block.of_type.pointers(instance, path)?);
            }
            handling.former_ids = self.former_ids(member, address)?;
            handling.rechecks |= is_open
                || !rules.replace_triggered_by.is_empty()
                || instance.arguments.has_unknown()
                || instance.provider.arguments.has_unknown();
            // A late data source is read in its epilogue, which is just when its turn has come.
            handling.has_epilogue |= !block.provisioners.is_empty()
                || !rules.postconditions.is_empty()
                || block.of_type.reader().is_some() && !member.is_read;
            let mut watchers = Vec::new();
            for (index, trigger) in
                rules.replace_triggered_by.iter().enumerate().filter(|it| it.1.names_attribute)
            {
                let scope = names.instance(member.place.at, &member.key)?;
                let mut watcher = watcher(&member.id, index, trigger, &scope)?;
                watcher.handling.aliases.clone_from(&handling.aliases);
                watcher
                    .handling
                    .former_ids
                    .extend(handling.former_ids.iter().map(|it| watcher_id(it, index)));
                watchers.push((index, watcher));
            }
            Ok(Some(Lowered { resource, watchers }))
        })
    }

    pub(super) fn attributes(&self, member: &Member) -> Result<Value> {
        self.ask(member, |block, instance| {
            let (of_type, schema) = (&block.of_type, block.of_type.schema());
            let value = match (&member.found, of_type.reader().filter(|_| member.is_read)) {
                (_, Some(read)) => read(instance)?,
                (Some(found), _) => of_type.read(instance, found)?,
                (None, _) => {
                    // What is ignored has the value that is on record, which only its turn tells.
                    let hide = |value: Value, (path, reach): &(Vec<_>, usize)| match reach {
                        0 => schema.unknown(),
                        _ => value.unknown_at(&pointer_to(&path[..*reach])),
                    };
                    let arguments =
                        block.lifecycle.ignore_changes.iter().fold(member.arguments.clone(), hide);
                    of_type.foresee(&Instance { arguments: &arguments, ..*instance })
                }
            };
            let secrets =
                member.arguments.has_sensitive().then(|| member.arguments.encode().sensitive);
            Ok(secrets
                .iter()
                .flatten()
                .fold(schema.mark(&value), |value, at| value.sensitive_at(at)))
        })
    }

    pub(super) fn attributes_of(&mut self, member: usize) -> Result<Value> {
        if let Some(attributes) = &self.members[member].attributes {
            return Ok(attributes.clone());
        }
        let attributes = self.attributes(&self.members[member])?;
        Ok(self.members[member].attributes.insert(attributes).clone())
    }

    pub(super) fn resource_value(&mut self, place: Place) -> Result<Value> {
        let members = self.slot(place).instances.clone();
        let instances = members
            .map(|it| Ok((self.members[it].key.clone(), self.attributes_of(it)?)))
            .collect::<Result<_>>()?;
        Ok(self.gather(place, instances))
    }
}

struct Lowered {
    resource: Resource,
    /// Each with the index of its trigger.
    watchers: Vec<(usize, Resource)>,
}
