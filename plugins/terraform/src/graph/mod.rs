//! The declarations of every module instance, with their values as far as those are known.
//!
//! A value that is wholly known never changes. One that is not goes stale when the outcome of a
//! resource behind it is learned, and is evaluated again only when it is needed.

mod conditions;
mod declarations;
mod instances;
mod names;
mod order;
mod provisioners;
mod refactoring;
mod repetition;
mod turns;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::rc::Rc;

use saltern_hcl::Value;
use saltern_sdk::protocol::generator::Expansion;
use saltern_sdk::{Problem, Result};

use self::instances::Member;
pub use self::instances::manage;
use self::order::Emitted;
pub use self::order::join;
use self::refactoring::Adoption;
pub use self::turns::marked;
use crate::address::{Address, Key};
use crate::config::{Declaration, Declared};
use crate::providers::Configuration;
use crate::surroundings::Surroundings;
use crate::tree::{Branch, Target, Tree};

/// The id of a resource that was handed to the host.
type Id = Rc<str>;

/// One declaration in one module instance.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Place {
    module: usize,
    at: usize,
}

#[derive(Clone, Default)]
enum State {
    #[default]
    Unseen,
    /// It is put off to a later round, as it or something that it needs has no instances yet.
    Waiting,
    Stale,
    /// More may become known.
    Open(Value),
    Final(Value),
    Failed(Rc<Problem>),
}

#[derive(Clone, Default)]
struct Slot {
    state: State,
    /// The resources that whatever needs it must wait for.
    anchors: Vec<Id>,
    /// Those whose values are made from its own.
    dependents: Vec<Place>,
    /// Of a resource, its members; of a call's repetition, its modules. They are sorted by key.
    instances: Range<usize>,
    configuration: Option<Rc<Configuration>>,
}

#[derive(Clone)]
struct ModuleInstance {
    branch: usize,
    /// The call that it is an instance of.
    call: Option<Place>,
    key: Key,
    address: Rc<Address>,
    slots: Vec<Slot>,
}

#[derive(Clone)]
pub struct Graph {
    tree: Rc<Tree>,
    pub around: Rc<Surroundings>,
    /// The root's variables, by place. With none, all are unknown and the files are only checked.
    inputs: Option<Rc<HashMap<usize, Value>>>,
    modules: Vec<ModuleInstance>,
    slot_count: usize,
    members: Vec<Member>,
    emitted: HashMap<Id, Emitted>,
    /// The round that is being made, and what it waits for.
    round: Expansion,
    awaited: BTreeSet<Id>,
    /// By address, until their instances are made.
    adoptions: BTreeMap<String, Adoption>,
}

impl Graph {
    pub fn new(
        tree: &Rc<Tree>,
        around: &Rc<Surroundings>,
        inputs: Option<HashMap<usize, Value>>,
    ) -> Self {
        let slots = vec![Slot::default(); tree.root().declarations.len()];
        Self {
            tree: tree.clone(),
            around: around.clone(),
            inputs: inputs.map(Rc::new),
            slot_count: slots.len(),
            modules: vec![ModuleInstance {
                branch: 0,
                call: None,
                key: Key::None,
                address: Rc::default(),
                slots,
            }],
            members: Vec::new(),
            emitted: HashMap::new(),
            round: Expansion::default(),
            awaited: BTreeSet::new(),
            adoptions: BTreeMap::new(),
        }
    }

    /// The mistakes that no values of the variables can mend.
    pub fn check(tree: &Rc<Tree>, around: &Rc<Surroundings>) -> Vec<Problem> {
        let mut graph = Self::new(tree, around, None);
        graph.advance();
        graph.problems()
    }

    /// A copy in which `timestamp` and its like are asked again.
    pub fn for_new_pass(&self) -> Self {
        let mut graph = self.clone();
        let open = graph.slots_mut().filter(|it| matches!(it.state, State::Open(_)));
        open.for_each(|slot| slot.state = State::Stale);
        graph
    }

    fn is_checking(&self) -> bool {
        self.inputs.is_none()
    }

    fn slots_mut(&mut self) -> impl Iterator<Item = &mut Slot> {
        self.modules.iter_mut().flat_map(|it| &mut it.slots)
    }

    fn slot(&self, place: Place) -> &Slot {
        &self.modules[place.module].slots[place.at]
    }

    fn slot_mut(&mut self, place: Place) -> &mut Slot {
        &mut self.modules[place.module].slots[place.at]
    }

    fn branch(&self, module: usize) -> &Branch {
        &self.tree.branches[self.modules[module].branch]
    }

    fn declaration(&self, place: Place) -> &Declaration {
        &self.branch(place.module).module.declarations[place.at]
    }

    fn address(&self, place: Place) -> String {
        self.modules[place.module].address.inside(&self.declaration(place).name)
    }

    fn above(&self, module: usize, up: usize) -> usize {
        (0..up).fold(module, |it, _| self.modules[it].call.map_or(it, |call| call.module))
    }

    /// Evaluates all that has not been, and can be.
    pub fn advance(&mut self) {
        let waiting = self.slots_mut().filter(|it| matches!(it.state, State::Waiting));
        waiting.for_each(|slot| slot.state = State::Unseen);
        let mut module = 0;
        while let Some(count) = self.modules.get(module).map(|it| it.slots.len()) {
            for place in (0..count).map(|at| Place { module, at }) {
                let is_on_demand = match &self.declaration(place).body {
                    Declared::Call(_) => true,
                    Declared::Provider(block) => !self.is_checking() || block.arguments.is_empty(),
                    _ => false,
                };
                if !is_on_demand && matches!(self.slot(place).state, State::Unseen) {
                    self.ensure(place);
                }
            }
            module += 1;
        }
    }

    fn problems(&self) -> Vec<Problem> {
        let mut seen = HashSet::new();
        let failure = |slot: &Slot| match &slot.state {
            State::Failed(problem) => Some(problem.clone()),
            _ => None,
        };
        let all = self.modules.iter().flat_map(|it| &it.slots).filter_map(failure);
        let distinct = all.filter(|it| {
            seen.insert((it.message.clone(), it.origin.as_ref().map(ToString::to_string)))
        });
        distinct.map(Rc::unwrap_or_clone).collect()
    }

    pub fn end_round(&mut self) -> Expansion {
        let (mut problems, waits_for) = (self.problems(), self.take_awaited());
        if problems.is_empty() {
            problems = self.adopt(waits_for.is_empty());
        }
        match (problems.is_empty(), std::mem::take(&mut self.round)) {
            (true, round) => Expansion { waits_for, ..round },
            (false, _) => Expansion { problems, ..Expansion::default() },
        }
    }

    /// What `place` needs, as far as calls have instances, each with whether it only goes first.
    fn needs(&self, place: Place) -> Vec<(Place, bool)> {
        let mut places = Vec::new();
        for need in &self.branch(place.module).needs[place.at] {
            let module = self.above(place.module, need.up);
            match &need.target {
                Target::Declared(at) => places.push((Place { module, at: *at }, need.is_order)),
                Target::Output { call, key, at } => {
                    places.push((Place { module, at: call - 1 }, true));
                    let child = self.child(Place { module, at: *call }, key);
                    places.extend(child.map(|module| (Place { module, at: *at }, need.is_order)));
                }
                Target::Inside(call) => {
                    for module in self.slot(Place { module, at: call - 1 }).instances.clone() {
                        let yields = self.branch(module).module.yields();
                        places.extend(
                            yields.map(|(at, is_output)| (Place { module, at }, !is_output)),
                        );
                    }
                }
            }
        }
        places
    }

    /// Makes a value current. It keeps its own stack, since a chain can be as long as the files are.
    fn ensure(&mut self, place: Place) {
        let mut stack = vec![(place, false)];
        while let Some(&(top, is_order)) = stack.last() {
            let needs = match (&self.slot(top).state, &self.declaration(top).body) {
                _ if !self.is_due(top, is_order) => {
                    stack.pop();
                    continue;
                }
                // Once it has members, its value is theirs.
                (State::Stale, Declared::Resource(_)) => Vec::new(),
                _ => self.needs(top),
            };
            let height = stack.len();
            stack.extend(
                needs.iter().rev().filter(|(need, is_order)| self.is_due(*need, *is_order)),
            );
            if stack.len() == height {
                self.slot_mut(top).state = self.settle(top, &needs);
                stack.pop();
            }
        }
    }

    fn is_due(&self, place: Place, is_order: bool) -> bool {
        match self.slot(place).state {
            State::Unseen => true,
            State::Stale => !is_order,
            _ => false,
        }
    }

    fn settle(&mut self, place: Place, needs: &[(Place, bool)]) -> State {
        let states = || needs.iter().map(|it| &self.slot(it.0).state);
        if let Some(failed) = states().find(|it| matches!(it, State::Failed(_))) {
            return failed.clone();
        }
        let is_waiting = states().any(|it| matches!(it, State::Waiting));
        let is_first = matches!(self.slot(place).state, State::Unseen);
        if is_first {
            self.draw_anchors(place, needs);
        }
        let state = if is_waiting { self.wait(place) } else { self.evaluate(place, is_first) };
        state.unwrap_or_else(|it| {
            State::Failed(Rc::new(crate::placed(it, &self.declaration(place).origin)))
        })
    }

    /// Makes `place` stale, and all that is not final and made from it.
    fn invalidate(&mut self, place: Place) {
        let mut stack = vec![place];
        while let Some(place) = stack.pop() {
            let slot = self.slot_mut(place);
            if matches!(slot.state, State::Open(_)) {
                slot.state = State::Stale;
                stack.extend(&slot.dependents);
            }
        }
    }

    /// The value of what has been ensured.
    fn value(&self, place: Place) -> Result<&Value> {
        match &self.slot(place).state {
            State::Open(value) | State::Final(value) => Ok(value),
            State::Failed(problem) => Err((**problem).clone()),
            _ => Err(Problem::new(format!("`{}` has no value yet", self.address(place)))),
        }
    }
}

impl State {
    fn of(value: Value) -> Self {
        if value.has_unknown() { Self::Open(value) } else { Self::Final(value) }
    }
}
