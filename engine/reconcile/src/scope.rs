//! Walks one stack, round by round, and the stacks nested in it at their turns.

use std::collections::{BTreeMap, HashMap};
use std::pin::Pin;
use std::sync::Arc;

use saltern_model::protocol::generator::{ExpandRequest, Marked, Output, ResolveRequest, Subject};
use saltern_model::protocol::state::Verdict;
use saltern_model::protocol::{Resource, STACK_KIND, pointer};
use saltern_model::report::Action;
use saltern_model::{Edit, Problem, Record, Result, Watch, from_path};
use serde_json::Value;

use crate::expand::{Body, Node, Round};
use crate::gate::{Gate, Inputs};
use crate::outcome::Outcome;
use crate::pass::Pass;
use crate::survey::Hint;
use crate::turn::Turn;
use crate::{Problems, entry, link, present, readiness, survey};

/// A generator that is never done must not hold the run for ever.
const MAX_ROUNDS: u32 = 1000;

/// What came of one stack.
#[derive(Default)]
pub struct Walked {
    pub outcomes: Vec<Arc<Outcome>>,
    /// Without those whose resources failed.
    pub outputs: BTreeMap<String, Marked>,
    /// The names of all its outputs.
    pub declared: Vec<String>,
    pub problems: Problems,
}

pub type Boxed<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// Gets a round that was expanded during the pass ready for its walk.
async fn admit_round(pass: &Pass, round: &Arc<Round>, whole: bool) -> Result<(), Problems> {
    link::prepare(&pass.world, round, whole).await?;
    pass.enrol(round)?;
    let rounds = round.with_nested();
    if pass.admit_resources(&resources_in(&rounds)) && pass.applies {
        pass.publish_claims(round).map_err(|problem| vec![problem])?;
    }
    Ok(())
}

/// The selected resources of some rounds, with their keys.
pub fn resources_in(rounds: &[Arc<Round>]) -> Vec<(&str, &Resource)> {
    let selected = rounds.iter().flat_map(|round| round.selected());
    selected.map(|node| (node.key.as_str(), &*node.resource)).collect()
}

/// Walks a stack from its first round, which is enrolled already.
pub fn walk(pass: &Arc<Pass>, first: Arc<Round>, touched: bool) -> Boxed<'_, Walked> {
    Box::pin(async move {
        let (unit, mut round) = (first.unit.clone(), first);
        let (mut walked, mut outputs) = (Walked::default(), Vec::new());
        let mut earlier: HashMap<String, Arc<Outcome>> = HashMap::new();
        for number in 1.. {
            let outcomes = walk_round(pass, &round, &earlier, touched).await;
            outputs.extend(round.outputs.iter().cloned());
            if !outputs.is_empty() || !round.waits_for.is_empty() {
                earlier.extend(outcomes.iter().map(|it| (it.resource.id.clone(), it.clone())));
            }
            walked.outcomes.extend(outcomes);
            let awaited = || round.waits_for.iter().filter_map(|id| earlier.get(id));
            if round.waits_for.is_empty()
                || pass.stopped().is_some()
                || awaited().any(|it| !it.item.action.is_success())
            {
                break;
            }
            let is_stalled = number > 1 && round.nodes.is_empty();
            if is_stalled && awaited().any(|it| it.incomplete) {
                pass.findings.lock().incomplete = true;
                break;
            }
            if is_stalled || number > MAX_ROUNDS {
                walked.problems.push(Problem::new(
                    "the generator keeps waiting, and never gives all its resources",
                ));
                break;
            }
            let dependencies =
                Inputs { outcomes: awaited().cloned().collect(), stack_touched: false }
                    .for_generator();
            let request = ExpandRequest { round: number, dependencies, ..unit.request.clone() };
            let next = unit.expand(&pass.world, &request, &|id| earlier.contains_key(id));
            let admitted = match next {
                Ok(next) => admit_round(pass, &next, pass.world.options.targets.is_empty())
                    .await
                    .map(|()| next),
                Err(problems) => Err(problems),
            };
            match admitted {
                Ok(next) => round = next,
                Err(problems) => {
                    walked.problems = problems;
                    break;
                }
            }
        }
        outputs
            .into_iter()
            .for_each(|output| resolve_output(pass, &round, &earlier, output, &mut walked));
        walked
    })
}

fn resolve_output(
    pass: &Pass,
    round: &Round,
    outcomes: &HashMap<String, Arc<Outcome>>,
    output: Output,
    walked: &mut Walked,
) {
    let Output { name, needs, origin } = output;
    let outcomes = Vec::from_iter(needs.iter().filter_map(|id| outcomes.get(id).cloned()));
    walked.declared.push(name.clone());
    // A resource that did not run, and never has, gives the output no value.
    if outcomes
        .iter()
        .any(|it| !it.item.action.is_success() || (it.outputs.value.is_null() && !it.incomplete))
    {
        return;
    }
    let dependencies = Inputs { outcomes, stack_touched: false }.for_generator();
    let request = ResolveRequest { subject: Subject::Output(name.clone()), dependencies };
    let redactor = &pass.world.options.redactor;
    match round.unit.generator.lock().resolve(&request) {
        Ok(mut marked) => {
            if marked.sensitive.is_empty() && redactor.finds_in(&marked.value) {
                marked.sensitive.push(String::new());
            }
            walked.outputs.insert(name, marked);
        }
        Err(problem) => {
            let problem = saltern_model::because(&format!("the output `{name}`"), problem);
            walked.problems.push(present::problem(redactor, problem).at(round.unit.placed(origin)));
        }
    }
}

async fn walk_round(
    pass: &Arc<Pass>,
    round: &Arc<Round>,
    earlier: &HashMap<String, Arc<Outcome>>,
    stack_touched: bool,
) -> Vec<Arc<Outcome>> {
    let Some(links) = round.links.get() else { return Vec::new() };
    let world = &pass.world;
    world.observer.expect(links.selected.iter().filter(|it| **it).count());
    let mut hints = survey::all(pass, round, &links.selected).await;
    let start = |at: usize, mut outcomes: Vec<Arc<Outcome>>, watch| {
        let edges = round.nodes[at].resource.edges.iter();
        outcomes.extend(edges.filter_map(|edge| earlier.get(&edge.on).cloned()));
        let inputs = Inputs { outcomes, stack_touched };
        let (pass, round, hint) = (pass.clone(), round.clone(), hints.remove(&at));
        // Boxed only once it begins, as all that are ready are queued at once.
        async move { Box::pin(take_turn(&pass, &round, at, inputs, hint, &watch)).await }
    };
    let finish = |at: usize, result: Result<Outcome>| {
        let node = &round.nodes[at];
        let outcome = result.unwrap_or_else(|problem| {
            let mut failed =
                Outcome { touched: pass.applies, ..Outcome::new(node, Action::Failed) };
            failed.item.error = Some(round.blame(world, node, problem));
            failed
        });
        let mut roster = pass.roster.lock();
        if outcome.item.action.is_success() && links.selected[at] {
            roster.settled.insert(node.key.clone());
        } else if !matches!(node.described.get(), Some(Ok(it)) if !it.is_provisional()) {
            roster.nameless_kinds.insert(node.resource.kind.clone());
        }
        roster.troubled.extend((!outcome.item.action.is_success()).then(|| round.unit.key.clone()));
        drop(roster);
        if links.selected[at] {
            world.observer.finished(&outcome.item);
        }
        Arc::new(outcome)
    };
    let rank = |node: &Node| Some(node.described.get()?.as_ref().ok()?.rank?.into());
    let ranks = Vec::from_iter(round.nodes.iter().filter(|_| pass.applies).map(rank));
    world.pool.walk(&links.before, &ranks, start, finish).await
}

async fn take_turn(
    pass: &Arc<Pass>,
    round: &Round,
    at: usize,
    inputs: Inputs,
    hint: Option<Hint>,
    watch: &Arc<Watch>,
) -> Result<Outcome> {
    let node = &round.nodes[at];
    let is_selected = round.links.get().is_some_and(|links| links.selected[at]);
    let owed = pass.debts(round, node)?;
    let gate = match pass.stopped() {
        _ if !is_selected => Gate::Idle("it was not selected"),
        Some(why) => Gate::Blocked(why.into()),
        None => inputs.gate(&node.resource, &owed),
    };
    let mut outcome = match gate {
        Gate::Open(reason) => {
            pass.world.observer.started(&node.key);
            let mut outcome = run_node(pass, round, node, &inputs, hint, watch).await?;
            outcome.item.reason = outcome.item.reason.or(reason);
            if pass.applies && outcome.item.action.is_success() {
                pass.ledger.write(
                    owed.into_iter().map(|from| Edit::Settle(node.key.clone(), from)).collect(),
                )?;
            }
            if pass.applies && node.is_awaited {
                let awaited = readiness::await_all(pass, vec![Arc::new(outcome)], false).await;
                outcome = awaited.into_iter().next().map(Arc::unwrap_or_clone).unwrap_or_default();
            }
            outcome
        }
        Gate::Idle(why) => {
            Outcome { is_silent: !is_selected, ..stand_by(pass, node, &inputs, is_selected)? }
                .because(why)
        }
        Gate::Blocked(why) => {
            pass.roster.lock().complete.remove(&Some(node.key.clone()));
            Outcome::new(node, Action::Skipped).because(why)
        }
    };
    outcome.touched |= inputs.touched() || outcome.item.action.is_change();
    Ok(outcome)
}

/// A resource that does not run keeps its record, with the lifecycle that it has now.
fn stand_by(pass: &Pass, node: &Node, inputs: &Inputs, is_selected: bool) -> Result<Outcome> {
    let outcome = Outcome::new(node, Action::Unchanged);
    // A stack that does not run prunes nothing, unless a target names what has left it.
    if is_selected || pass.world.options.targets.is_empty() {
        pass.roster.lock().complete.remove(&Some(node.key.clone()));
    }
    let Some(record) = pass.former_self(node)?.or_else(|| pass.ledger.record(&node.key)) else {
        return Ok(Outcome { anchors: inputs.anchors(), ..outcome });
    };
    if pass.applies && is_selected {
        let (lifecycle, depends_on) = match node.described.get().and_then(|it| it.as_deref().ok()) {
            // Its spec may have had the last word, and is not known now.
            None if record.binding.is_some() => (record.lifecycle, record.depends_on.clone()),
            described => (entry::lifecycle(&node.resource, described), inputs.anchors()),
        };
        pass.ledger.write(vec![Edit::Put(Arc::new(Record {
            lifecycle,
            depends_on,
            ..(*record).clone()
        }))])?;
    }
    pass.supply(&record, Verdict::Unchanged);
    Ok(outcome.with_record(&record))
}

async fn run_node(
    pass: &Arc<Pass>,
    round: &Round,
    node: &Node,
    inputs: &Inputs,
    hint: Option<Hint>,
    watch: &Arc<Watch>,
) -> Result<Outcome> {
    let mut resource = node.resource.clone();
    if !resource.unknown.is_empty() {
        resource = Arc::new(resolve(pass, round, node, inputs)?);
        if !pass.admit_resources(&[(&node.key, &resource)]) {
            return Ok(Outcome::new(node, Action::Skipped).because("a policy denied it"));
        }
    }
    let outcome = match &node.body {
        Body::Module(module) => {
            let hint = hint.filter(|it| it.is_lasting || !inputs.touched()).map(|it| it.value);
            Turn { pass, round, node, module, resource: &resource, inputs, hint, watch }.run().await
        }
        Body::Stack(early) => run_stack(pass, round, node, &resource, early.clone(), inputs).await,
    };
    // Only here are the late spec's own secrets known.
    outcome.map_err(|problem| round.unit.blame(&pass.world, &resource, problem))
}

fn resolve(pass: &Pass, round: &Round, node: &Node, inputs: &Inputs) -> Result<Resource> {
    let subject = Subject::Resource(node.resource.id.clone());
    let request = ResolveRequest { subject, dependencies: inputs.for_generator() };
    let Marked { value, unknown, mut sensitive } = round.unit.generator.lock().resolve(&request)?;
    if let Some(field) = unknown.first().filter(|_| pass.applies) {
        let problem =
            Problem::new(format!("`{}` is still unknown at its turn", pointer::dotted(field)));
        return Err(problem.field(field));
    }
    sensitive.extend(node.resource.sensitive.iter().cloned());
    let mut resource = Resource { spec: value, unknown, sensitive, ..(*node.resource).clone() };
    round.unit.check_spec(&pass.world, &node.body, &mut resource).map_err(first_of)?;
    Ok(resource)
}

fn first_of(problems: Problems) -> Problem {
    problems.into_iter().next().unwrap_or_default()
}

async fn run_stack(
    pass: &Arc<Pass>,
    round: &Round,
    node: &Node,
    resource: &Arc<Resource>,
    early: Option<Arc<Round>>,
    inputs: &Inputs,
) -> Result<Outcome> {
    let previous = pass.ledger.record(&node.key);
    let mut outcome =
        Outcome { resource: resource.clone(), ..Outcome::new(node, Action::Unchanged) };
    let inner = match early {
        Some(inner) => inner,
        None => {
            let Some(inner) = round.unit.nested(&pass.world, node, resource).map_err(first_of)?
            else {
                pass.findings.lock().incomplete = true;
                outcome.item.action =
                    if previous.is_some() { Action::Update } else { Action::Create };
                return Ok(Outcome { incomplete: true, is_foreseen: true, ..outcome }
                    .because("what is in it is known after apply"));
            };
            let targets = &pass.world.options.targets;
            let is_partly_chosen = targets
                .iter()
                .any(|it| pointer::below(it, &node.key).is_some_and(|rest| !rest.is_empty()));
            if let Err(problems) = admit_round(pass, &inner, !is_partly_chosen).await {
                pass.roster.lock().complete.remove(&Some(node.key.clone()));
                return Err(first_of(problems));
            }
            inner
        }
    };
    let mut record = Record {
        id: node.key.clone(),
        kind: STACK_KIND.into(),
        spec: resource.spec.clone(),
        sensitive: resource.sensitive.clone(),
        folder: from_path(&node.folder),
        parent: round.unit.key.clone(),
        traceless: true,
        lifecycle: resource.lifecycle,
        depends_on: inputs.anchors(),
        ..Record::default()
    };
    let displaced = previous.as_ref().filter(|it| it.kind != STACK_KIND);
    if let Some(old) = displaced.filter(|it| !it.traceless) {
        return Err(Problem::new(format!(
            "`{}` was a `{}`, and cannot become a stack",
            old.id, old.kind
        ))
        .hint("give the stack another id"));
    }
    if let Some(previous) = previous.as_ref().filter(|_| displaced.is_none()) {
        (record.outputs, record.sensitive_outputs) =
            (previous.outputs.clone(), previous.sensitive_outputs);
    }
    let save = |record: &Record| {
        pass.ledger.write(Vec::from_iter(pass.applies.then(|| Edit::Put(Arc::new(record.clone())))))
    };
    save(&record)?;
    let walked = walk(pass, inner, inputs.touched()).await;
    let actions = || walked.outcomes.iter().map(|it| it.item.action);
    let has_problems = !walked.problems.is_empty();
    outcome.item.action = match actions().find(|action| !action.is_success()) {
        _ if has_problems || actions().any(|action| action == Action::Failed) => Action::Failed,
        Some(skipped) => skipped,
        None if actions().any(Action::is_change) => Action::Update,
        None => Action::Unchanged,
    };
    outcome.item.error = walked.problems.into_iter().next();
    (outcome.is_silent, outcome.anchors) = (!has_problems, vec![node.key.clone()]);
    outcome.touched = walked.outcomes.iter().any(|it| it.touched);
    outcome.incomplete = !pass.applies && walked.outputs.len() < walked.declared.len();
    outcome.is_foreseen = walked.outcomes.iter().any(|it| it.is_foreseen);
    outcome.outputs = joined(walked.outputs);
    outcome.inner = walked.outcomes;
    if outcome.item.action.is_success() {
        record.outputs = outcome.outputs.value.as_object().cloned().unwrap_or_default();
        record.sensitive_outputs = !outcome.outputs.sensitive.is_empty();
        save(&record)?;
    }
    Ok(outcome)
}

/// Named values as one object.
fn joined(values: BTreeMap<String, Marked>) -> Marked {
    let mut all = Marked::from(Value::Object(Default::default()));
    for (name, Marked { value, unknown, sensitive }) in values {
        let here = pointer::child("", &name);
        all.unknown.extend(unknown.iter().map(|mark| format!("{here}{mark}")));
        all.sensitive.extend(sensitive.iter().map(|mark| format!("{here}{mark}")));
        all.value[name] = value;
    }
    all
}
