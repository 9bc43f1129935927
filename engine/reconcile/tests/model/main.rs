//! Random graphs, edits, failures and crashes never leave the store untrue, and never run a
//! resource before its dependencies.

#![allow(clippy::panic, clippy::unwrap_used, reason = "a test fails by panicking")]

mod world;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use saltern_model::ports::{Root, Store};
use saltern_model::protocol::{Condition, Resource};
use saltern_model::report::{Action, Report};
use saltern_model::{Identity, State};
use saltern_reconcile::{Options, Reconciler};
use serde_json::json;
use world::{Cue, World};

/// Few ids and few things, so that renames, swaps and moves are common.
const NAMES: [&str; 6] = ["a", "b", "c", "d", "e", "there-first"];

#[derive(Clone, Debug)]
struct Step {
    source: Vec<Resource>,
    cues: Vec<Cue>,
    plans_first: bool,
    removes_first: bool,
    destroys: bool,
    parallelism: usize,
    /// A thing whose value someone else changes first.
    drift: Option<&'static str>,
}

/// A resource's value, its edges to earlier ones, and whether the value is late.
type Parts = (u64, Vec<(Index, Condition)>, bool);

fn sources() -> impl Strategy<Value = Vec<Resource>> {
    let edge = (any::<Index>(), select(vec![Condition::Succeeded, Condition::Finished]));
    let parts = vec((0..3_u64, vec(edge, 0..3), prop::bool::weighted(0.3)), 0..=NAMES.len());
    let shuffled = || Just(NAMES.to_vec()).prop_shuffle();
    // Half the time an id keeps its thing, as it mostly does in life.
    (parts, shuffled(), shuffled(), any::<bool>()).prop_map(|(parts, ids, names, moves)| {
        let resource = |(at, (value, edges, is_late)): (usize, Parts)| {
            let spec = json!({ "name": if moves { names[at] } else { ids[at] }, "value": value });
            let mut resource = Resource::new(ids[at], "thing", spec);
            resource.lifecycle.create_before_destroy = edges.len() == 2;
            for (earlier, condition) in edges.into_iter().filter(|_| at > 0) {
                resource = resource.when(ids[earlier.index(at)], condition);
            }
            if is_late
                && resource.edges.first().is_some_and(|it| it.condition == Condition::Succeeded)
            {
                (resource.spec["value"], resource.unknown) = (json!(null), vec!["/value".into()]);
            }
            resource
        };
        // Declared last to first, so that only the edges can give the right order.
        parts.into_iter().enumerate().map(resource).rev().collect()
    })
}

fn steps() -> impl Strategy<Value = Step> {
    use Cue::*;
    let trouble = select(vec![Refuse, RefuseAfter, Break, BreakAfter, Pend, Crash, CrashAfter]);
    let cues = vec(prop_oneof![2 => Just(Succeed), 1 => trouble], 0..8);
    let drift = prop::option::of(select(NAMES.to_vec()));
    let switches = (any::<bool>(), prop::bool::weighted(0.4), prop::bool::weighted(0.1));
    (sources(), cues, switches, 1..4_usize, drift).prop_map(
        |(source, cues, (plans_first, removes_first, destroys), parallelism, drift)| Step {
            source,
            cues,
            plans_first,
            removes_first,
            destroys,
            parallelism,
            drift,
        },
    )
}

/// One whole process, from what the last one made durable.
fn run(world: &World, step: &Step) -> Report {
    let state = {
        let reality = &mut *world.0.lock();
        (reality.source, reality.cues) = (step.source.clone(), step.cues.clone());
        reality.removes_first = step.removes_first;
        (reality.has_crashed, reality.unsynced, reality.finished, reality.changes) =
            Default::default();
        step.drift
            .and_then(|name| reality.things.get_mut(name))
            .into_iter()
            .for_each(|value| *value = 9);
        reality.durable.clone()
    };
    let shared = Arc::new(world.clone());
    let options = Options { parallelism: step.parallelism, ..Options::default() };
    let reconciler = Reconciler::new(shared.clone(), shared.clone(), options).unwrap();
    let stack = reconciler.expand(&Root::default()).unwrap();
    stack.check().unwrap();
    let run = match step.destroys {
        true => reconciler.destroy(state.clone(), shared.clone(), shared),
        false => stack.run(state.clone(), shared.clone(), shared),
    };
    let run = run.unwrap();
    let plan = (step.plans_first || run.needs_plan()).then(|| run.plan("test").unwrap());
    {
        let reality = &mut *world.0.lock();
        assert!(
            reality.changes.is_empty() && reality.unsynced.is_empty(),
            "a plan changed something"
        );
        reality.finished.clear();
    }
    let report = run.apply("test", plan).unwrap();
    if world.sync().is_ok() {
        run.with_state(|state| assert_eq!(*state, world.0.lock().durable));
    }
    check_order(world, step, &state, &report);
    check_truth(world, step, &report);
    report
}

fn check_order(world: &World, step: &Step, before: &State, report: &Report) {
    let reality = world.0.lock();
    let action = |id: &str| report.resources.iter().find(|item| item.id == id).unwrap().action;
    for (id, deletes, ended) in &reality.changes {
        let had_ended = |other: &String| reality.finished[..*ended].contains(other);
        let declared =
            |id: &str| step.source.iter().find(|it| it.id == id).filter(|_| !step.destroys);
        for edge in declared(id).iter().filter(|_| !deletes).flat_map(|it| &it.edges) {
            assert!(had_ended(&edge.on), "`{id}` ran before `{}`", edge.on);
            assert!(edge.condition == Condition::Finished || action(&edge.on).is_success());
        }
        let is_acyclic =
            before.records.values().all(|it| it.intent.is_none() && !it.is_superseded())
                && !has_cycle(before);
        if *deletes && is_acyclic && declared(id).is_none() {
            // Where removals go first, only a dependent that is deleted too goes before it.
            let is_deleted =
                |other: &String| reality.changes.iter().any(|it| it.0 == *other && it.1);
            let goes_before = |other: &String| {
                !step.removes_first || declared(other).is_none() && is_deleted(other)
            };
            let dependents = before.records.values().filter(|it| it.depends_on.contains(id));
            for dependent in dependents.filter(|it| goes_before(&it.id)) {
                assert!(had_ended(&dependent.id), "`{id}` was deleted before `{}`", dependent.id);
            }
        }
    }
}

/// Records from different runs may disagree on the order.
fn has_cycle(state: &State) -> bool {
    let mut left: BTreeSet<&String> = state.records.keys().collect();
    while let Some(free) = left
        .iter()
        .copied()
        .find(|id| state.records[*id].depends_on.iter().all(|it| !left.contains(it)))
    {
        left.remove(free);
    }
    !left.is_empty()
}

fn check_truth(world: &World, step: &Step, report: &Report) {
    let reality = world.0.lock();
    let records_on = |name: &String| {
        let identity = Some(Identity::Named(name.clone()));
        reality.durable.records.values().filter(move |record| record.identity == identity)
    };
    for name in &reality.made {
        assert!(records_on(name).any(|record| record.created), "the store lost track of `{name}`");
    }
    assert!(reality.things.contains_key("there-first"));
    let is_applied =
        |action: Action| action.is_success() && !matches!(action, Action::Delete | Action::Release);
    for item in
        report.resources.iter().filter(|item| is_applied(item.action) && !reality.has_crashed)
    {
        let (record, declared) =
            (&reality.durable.records[&item.id], step.source.iter().find(|it| it.id == item.id));
        let name = declared.unwrap().spec["name"].as_str().unwrap();
        assert_eq!((&record.intent, &record.spec["name"]), (&None, &json!(name)));
        assert_eq!(
            record.spec["value"],
            json!(reality.things.get(name)),
            "the record of `{}` is untrue",
            item.id
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 600, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn the_store_stays_true_and_runs_converge(steps in vec(steps(), 1..5), destroys_at_once in any::<bool>()) {
        let world = World::default();
        world.0.lock().things.insert("there-first".into(), 7);
        steps.iter().for_each(|step| drop(run(&world, step)));

        let last = steps.last().unwrap().clone();
        let calm = Step { cues: Vec::new(), destroys: false, plans_first: false, drift: None, ..last };
        if !destroys_at_once {
            let report = run(&world, &calm);
            prop_assert!(report.resources.iter().all(|item| item.action.is_success()), "{report:#?}");
            let names = calm.source.iter().map(|it| it.spec["name"].as_str().unwrap().to_owned());
            let wanted = BTreeSet::from_iter(names.chain(["there-first".into()]));
            prop_assert_eq!(BTreeSet::from_iter(world.0.lock().things.keys().cloned()), wanted);
            prop_assert!(!run(&world, &calm).has_changes());
            prop_assert!(world.0.lock().changes.is_empty());
        }

        run(&world, &Step { destroys: true, ..calm });
        let reality = world.0.lock();
        prop_assert_eq!(Vec::from_iter(reality.things.keys()), ["there-first"]);
        prop_assert_eq!(&reality.durable.records, &BTreeMap::new());
    }
}
