//! `moved` and `import`: where an instance was before.

use saltern_hcl::{Child, PathStep, Scope, Step, Type, Value};
use saltern_sdk::protocol::{Object, Origin};
use saltern_sdk::{Problem, Result};

use super::instances::Member;
use super::order::Role;
use super::{Graph, Place};
use crate::address::{Address, Key, Segment};
use crate::config::{Import, Move};

/// Moves that lead into each other multiply.
const MOST_FORMER_IDS: usize = 255;

#[derive(Clone)]
pub enum Adoption {
    /// By the id in an `import` block.
    Import(String, Origin),
    /// With the outputs in `terraform.tfstate`.
    Inherited(Object),
}

pub(super) fn late_import() -> Problem {
    Problem::new("all of an `import` block must be known without looking at a resource")
}

/// What `inside` was, if this moves it. Both are addresses from the move's module.
fn undo(Move { from, to, .. }: &Move, inside: &[Segment]) -> Option<Vec<Segment>> {
    let ((last, path), (first, _)) = (to.0.split_last()?, from.0.split_last()?);
    let (own, rest) = inside.strip_prefix(path)?.split_first()?;
    // With no key on either side, all instances move, and keep their keys.
    let is_whole = last.key == Key::None && first.key == Key::None;
    (own.name == last.name && (is_whole || own.key == last.key)).then(|| {
        let mut former = [&from.0, rest].concat();
        if is_whole {
            former[from.0.len() - 1].key = own.key.clone();
        }
        former
    })
}

impl Graph {
    /// The nearest first.
    pub(super) fn former_ids(&self, member: &Member, address: &Address) -> Result<Vec<String>> {
        let lineage = std::iter::successors(Some(member.place.module), |it| {
            Some(self.modules[*it].call?.module)
        });
        let lineage = Vec::from_iter(
            lineage.map(|it| (&self.modules[it].address.0, &self.branch(it).module.moves)),
        );
        let (mut all, mut next) = (vec![address.clone()], 0);
        // The moves that lead from each. One out of a nested module would fit its own result for ever.
        let mut undone: Vec<Vec<&Move>> = vec![Vec::new()];
        while let Some(later) = all.get(next).cloned() {
            for (prefix, moves) in &lineage {
                let Some(inside @ [first, ..]) = later.0.strip_prefix(&prefix[..]) else {
                    continue;
                };
                for step in moves.get(&first.name).into_iter().flatten() {
                    let Some(former) = undo(step, inside) else { continue };
                    let former = Address([prefix, &former[..]].concat());
                    let is_undone = |it: &&Move| std::ptr::eq(*it, step);
                    if all.contains(&former) || undone[next].iter().any(is_undone) {
                        continue;
                    }
                    if all.len() > MOST_FORMER_IDS {
                        let words =
                            format!("`{address}` has more than {MOST_FORMER_IDS} former addresses");
                        let problem = Problem::new(words).hint("remove the oldest `moved` blocks");
                        return Err(problem.at(step.origin.clone()));
                    }
                    all.push(former);
                    undone.push([&undone[next][..], &[step]].concat());
                }
            }
            next += 1;
        }
        let mut ids = Vec::from_iter(all[1..].iter().map(ToString::to_string));
        // Adding or removing `count` needs no `moved`.
        ids.extend(
            match member.key {
                Key::None => Some(format!("{}[0]", member.id)),
                Key::Index(0) => member.id.strip_suffix("[0]").map(Into::into),
                _ => None,
            }
            .filter(|_| all.len() == 1 && !self.is_moved_from(member)),
        );
        Ok(ids)
    }

    fn is_moved_from(&self, member: &Member) -> bool {
        let mut moves = self.branch(member.place.module).module.moves.values().flatten();
        moves.any(|it| it.from.0[0].name == self.declaration(member.place).name)
    }

    pub(super) fn import(&mut self, place: Place, import: &Import) -> Result<()> {
        let (names, origin) = (self.names(place.module), self.origin(place));
        let entries = match import.for_each.as_ref().map(|it| it.evaluate(&names)).transpose()? {
            _ if self.is_checking() => return Ok(()),
            Some(all) if all.is_unknown() => return Err(late_import()),
            Some(all) => {
                all.entries().ok_or_else(|| Problem::new("`for_each` must be a collection"))?
            }
            None => vec![(Value::null(Type::Any), Value::null(Type::Any))],
        };
        let each = |(key, value)| {
            Child::new(&names).with("each", Value::object([("key", key), ("value", value)]))
        };
        let all = entries
            .into_iter()
            .map(|it| imported(import, &each(it)))
            .collect::<Result<Vec<_>>>()?;
        for (address, id) in all {
            if self
                .adoptions
                .insert(address.clone(), Adoption::Import(id, origin.clone()))
                .is_some()
            {
                return Err(Problem::new(format!("`{address}` is imported twice")));
            }
        }
        Ok(())
    }

    pub fn adopt_later(&mut self, address: String, outputs: Object) {
        self.adoptions.insert(address, Adoption::Inherited(outputs));
    }

    /// Marks the round's resources that exist already. After the last round, all must have been found.
    pub(super) fn adopt(&mut self, is_last: bool) -> Vec<Problem> {
        let (mut resources, mut problems) = (std::mem::take(&mut self.round.resources), Vec::new());
        for resource in &mut resources {
            let Some(adoption) = self.adoptions.remove(&resource.id) else { continue };
            let Some(Role::Member(member)) =
                self.emitted.get(resource.id.as_str()).map(|it| &it.role)
            else {
                continue;
            };
            resource.handling.adopts = match adoption {
                Adoption::Inherited(outputs) => Some(outputs),
                Adoption::Import(id, origin) => {
                    let outputs =
                        self.ask(&self.members[*member], |block, it| block.of_type.import(it, &id));
                    outputs.map_err(|problem| problems.push(problem.at(origin))).ok()
                }
            };
        }
        self.round.resources = resources;
        problems.extend(self.adoptions.iter().filter(|_| is_last).map(|(address, adoption)| {
            match adoption {
                Adoption::Import(_, origin) => {
                    Problem::new(format!("`{address}` is imported, but not declared"))
                        .at(origin.clone())
                }
                Adoption::Inherited(_) => Problem::new(format!(
                    "OpenTofu's state has `{address}`, and there is no telling yet where that is"
                ))
                .hint("declare it until the state has been taken over"),
            }
        }));
        problems
    }
}

/// The address and the id.
fn imported(import: &Import, scope: &dyn Scope) -> Result<(String, String)> {
    let step = |step: &PathStep| match step {
        PathStep::Static(step) => Ok(step.clone()),
        PathStep::Computed(key) => key.evaluate(scope).map(Step::Index),
    };
    let address = Address::of_steps(&import.to.iter().map(step).collect::<Result<Vec<_>>>()?);
    let address = address.ok_or_else(|| {
        Problem::new("`to` must be the address of a resource, with keys that are known")
    })?;
    let id = import.id.evaluate(scope)?.convert(&Type::String)?;
    match id.as_str() {
        _ if id.is_unknown() => Err(late_import()),
        Some(text) if !text.is_empty() && !id.is_sensitive() => {
            Ok((address.to_string(), text.into()))
        }
        _ => Err(Problem::new("`id` cannot be null, empty or sensitive").at(import.id.origin())),
    }
}
