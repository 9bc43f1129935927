//! A target, a store and plugins in memory, which fail and crash on cue.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use saltern_model::ports::{
    Call, Connection, Connector, Described, Fault, Generator, Observer, Plugins, Policies,
    StateModule, Store, Suppliers, Traits,
};
use saltern_model::protocol::connection::Selector;
use saltern_model::protocol::generator::{
    ExpandRequest, Expansion, Marked, ResolveRequest, Resolved, Subject,
};
use saltern_model::protocol::policy::{CheckRequest, Interest, Violation};
use saltern_model::protocol::state::{
    Applied, Change, Observation, Pending, Plan, Survey, Verdict,
};
use saltern_model::protocol::{Object, Resource};
use saltern_model::report::Item;
use saltern_model::{Claim, Edit, Identity, Origin, Problem, Record, Result, State, Watch};
use serde_json::Value;

/// What a call that changes something does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cue {
    Succeed,
    Refuse,
    /// Makes the change, and then says that it failed.
    RefuseAfter,
    Break,
    BreakAfter,
    Pend,
    /// The process dies just before the change, or just after.
    Crash,
    CrashAfter,
}

#[derive(Default)]
pub struct Reality {
    /// Each thing's value, by name.
    pub things: BTreeMap<String, u64>,
    /// The things that Saltern made, and that are still there.
    pub made: BTreeSet<String>,
    /// What would survive a power cut.
    pub durable: State,
    pub unsynced: Vec<Edit>,
    pub cues: Vec<Cue>,
    pub has_crashed: bool,
    pub source: Vec<Resource>,
    pub removes_first: bool,
    /// Ids in the order that their turns ended.
    pub finished: Vec<String>,
    /// Each change that was tried: the id, whether it is a delete, and how many turns had ended.
    pub changes: Vec<(String, bool, usize)>,
}

#[derive(Clone, Default)]
pub struct World(pub Arc<Mutex<Reality>>, Traits);

fn name_in(call: &Call<'_>) -> String {
    call.request.spec["name"].as_str().unwrap().into()
}

impl World {
    fn change(&self, call: &Call<'_>, deletes: bool) -> Result<Applied, Fault> {
        let reality = &mut *self.0.lock();
        let cue = if reality.has_crashed {
            Cue::Crash
        } else {
            reality.cues.pop().unwrap_or(Cue::Succeed)
        };
        let (name, value) = (name_in(call), call.request.spec["value"].as_u64().unwrap());
        // A call with a token only carries on with a change, perhaps one from an earlier run.
        if call.request.token.is_none() {
            reality.changes.push((call.request.id.to_string(), deletes, reality.finished.len()));
        }
        if matches!(cue, Cue::Succeed | Cue::RefuseAfter | Cue::BreakAfter | Cue::CrashAfter) {
            if deletes {
                assert!(
                    reality.things.remove(&name).is_none() || reality.made.remove(&name),
                    "deleted `{name}`, which was there first"
                );
            } else if reality.things.insert(name.clone(), value).is_none() {
                reality.made.insert(name);
            }
        }
        reality.has_crashed |= matches!(cue, Cue::Crash | Cue::CrashAfter);
        let pending = Some(Pending { token: "token".into(), retry_after_ms: 0 });
        match cue {
            Cue::Succeed => Ok(Applied {
                outputs: [("value".into(), value.into())].into_iter().collect(),
                ..Applied::default()
            }),
            Cue::Pend => Ok(Applied { pending, ..Applied::default() }),
            Cue::Refuse | Cue::RefuseAfter => Err(Fault::Refused(Problem::new("on cue"))),
            _ => Err(Fault::Broken(Problem::new("on cue"))),
        }
    }
}

impl StateModule for World {
    fn traits(&self) -> &Traits {
        &self.1
    }

    fn validate(&self, _: &Value, _: &[String]) -> Vec<Problem> {
        Vec::new()
    }

    fn describe(&self, call: &Call<'_>) -> Result<Described, Fault> {
        Ok(Described { identity: Some(Identity::Named(name_in(call))), ..Described::default() })
    }

    fn survey(&self, _: &[Call<'_>]) -> Result<Survey, Fault> {
        Ok(Survey::default())
    }

    /// A value of 0 cannot be reached in place, for the things that Saltern made.
    fn plan(&self, call: &Call<'_>) -> Result<Plan, Fault> {
        let (reality, wanted) = (self.0.lock(), &call.request.spec["value"]);
        let found = reality.things.get(&name_in(call));
        let action = match found {
            None => Verdict::Create,
            Some(found) if wanted == found => Verdict::Unchanged,
            Some(_) if wanted == 0 && reality.made.contains(&name_in(call)) => Verdict::Replace,
            Some(_) => Verdict::Update,
        };
        let mut plan = Plan {
            changes: vec![Change::new("/value", found.copied(), wanted.clone())],
            ..Plan::new(action)
        };
        plan.outputs
            .extend((action == Verdict::Unchanged).then(|| ("value".into(), wanted.clone())));
        Ok(plan)
    }

    fn apply(&self, call: &Call<'_>) -> Result<Applied, Fault> {
        self.change(call, false)
    }

    fn delete(&self, call: &Call<'_>) -> Result<Applied, Fault> {
        self.change(call, true)
    }

    fn connect(&self, _: &Selector, _: Option<&str>, _: &dyn Suppliers) -> Result<Connection> {
        unreachable!("no description chooses a connection")
    }

    fn observe(&self, _: &Call<'_>) -> Result<Observation, Fault> {
        unreachable!("the traits do not ask for it")
    }

    fn conclude(&self, _: &Call<'_>, _: &[&Object]) -> Result<Applied, Fault> {
        unreachable!("the traits do not ask for it")
    }

    fn sweep(&self, _: &Call<'_>) {}
}

impl Plugins for World {
    fn module(&self, _: &str) -> Result<Arc<dyn StateModule>> {
        Ok(Arc::new(self.clone()))
    }

    fn recorded_module(&self, record: &Record) -> Result<Arc<dyn StateModule>> {
        self.module(&record.kind)
    }

    fn generator(
        &self,
        _: &Path,
        _: Option<&str>,
        _: &ExpandRequest,
        _: Arc<dyn Connector>,
    ) -> Result<Box<dyn Generator>> {
        Ok(Box::new(self.clone()))
    }

    fn remove_scaffolding(&self, _: &str, _: &Watch) -> Result<()> {
        Ok(())
    }
}

impl Generator for World {
    fn folder(&self) -> &Path {
        Path::new("/stack")
    }

    fn takes_unknown_params(&self) -> bool {
        false
    }

    fn may_declare_commands(&self) -> Result<()> {
        Ok(())
    }

    fn stack_name(&mut self, _: &ExpandRequest) -> Result<Option<String>> {
        Ok(None)
    }

    fn expand(&mut self, _: &ExpandRequest) -> Result<Expansion> {
        let reality = self.0.lock();
        Ok(Expansion {
            resources: reality.source.clone(),
            removes_first: reality.removes_first,
            empty_on_purpose: true,
            ..Expansion::default()
        })
    }

    /// A late value is that of the first dependency.
    fn resolve(&mut self, request: &ResolveRequest) -> Result<Resolved> {
        let Subject::Resource(id) = &request.subject else { panic!("no output was declared") };
        let mut resource = self.0.lock().source.iter().find(|it| it.id == *id).unwrap().clone();
        if let Some(value) = request.dependencies[&resource.edges[0].on].outputs.value.get("value")
        {
            (resource.spec["value"], resource.unknown) = (value.clone(), Vec::new());
        }
        Ok(Marked { unknown: resource.unknown, ..resource.spec.into() }.into())
    }

    fn locate(&mut self, _: &str, _: &str) -> Option<Origin> {
        None
    }
}

/// Forgets whatever was not synced before a crash.
impl Store for World {
    fn write(&self, edits: &[Edit]) -> Result<()> {
        self.0.lock().unsynced.extend_from_slice(edits);
        Ok(())
    }

    fn sync(&self) -> Result<()> {
        let reality = &mut *self.0.lock();
        let edits = std::mem::take(&mut reality.unsynced);
        if reality.has_crashed {
            return Err(Problem::new("the process is dead"));
        }
        edits.into_iter().for_each(|edit| reality.durable.apply(edit));
        Ok(())
    }

    fn rivals(&self, _: &Identity) -> Result<Vec<(String, Claim)>> {
        Ok(Vec::new())
    }

    fn claim(&self, _: &[(&Identity, Claim)], _: bool) -> Result<()> {
        Ok(())
    }
}

impl Policies for World {
    fn interest(&self) -> Interest {
        Interest::default()
    }

    fn check(&self, _: &CheckRequest<'_>) -> Vec<Violation> {
        Vec::new()
    }
}

impl Observer for World {
    fn expect(&self, _: usize) {}

    fn started(&self, _: &str) {}

    fn finished(&self, item: &Item) {
        self.0.lock().finished.push(item.id.clone());
    }
}
