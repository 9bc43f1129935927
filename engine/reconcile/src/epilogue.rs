//! What follows a resource's turn, and the acts that go with a creation or a deletion.

use std::sync::Arc;

use saltern_model::protocol::generator::{Resolved, Subject};
use saltern_model::protocol::{Act, Resource, pointer};
use saltern_model::report::Action;
use saltern_model::{Edit, Problem, Record, Result, Watch, because};

use crate::change::Driver;
use crate::gate::Inputs;
use crate::outcome::Outcome;
use crate::pass::Pass;
use crate::round::{Node, Round};
use crate::{first_of, present};

const HIDDEN: &str = "its output is hidden, as it was given a sensitive value";

/// Asks the generator what follows a turn that went well, and does that.
pub fn follow(
    pass: &Pass,
    round: &Round,
    node: &Node,
    inputs: &Inputs,
    outcome: &mut Outcome,
    watch: &Arc<Watch>,
) -> Result<()> {
    let (id, mut dependencies) = (&node.resource.id, inputs.for_generator());
    dependencies.insert(id.clone(), outcome.as_dependency());
    let Resolved { mut after_create, mut before_delete, problem, .. } =
        round.unit.resolve(pass, Subject::Epilogue(id.clone()), dependencies, &inputs.notifiers)?;
    if !matches!(outcome.item.action, Action::Create | Action::Replace) {
        after_create.clear();
    }
    for (at, act) in after_create.iter_mut().chain(&mut before_delete).enumerate() {
        admit(pass, round, node, at, act)?;
    }
    if !pass.applies {
        outcome.item.notes.extend(after_create.iter().map(|act| in_words(pass, "then", act)));
    } else if let Some(record) = pass.ledger.record(&node.key) {
        if before_delete.iter().any(|act| !act.unknown.is_empty()) {
            return Err(Problem::new("what must be done before its deletion is still unknown"));
        }
        let notes = perform(pass, &record, &after_create, watch);
        let tainted = |problem: Problem| problem.hint("it is tainted: the next apply replaces it");
        outcome.item.notes.extend(notes.map_err(tainted)?);
        let record = Record { tainted: false, before_delete, ..(*record).clone() };
        pass.ledger.write(vec![Edit::Put(Arc::new(record))])?;
    }
    problem.map_or(Ok(()), Err)
}

/// An act is checked and judged as a resource is.
fn admit(pass: &Pass, round: &Round, node: &Node, at: usize, act: &mut Act) -> Result<()> {
    let Act { kind, spec, unknown, sensitive, origin, .. } = act.clone();
    let id = format!("{}#{}", node.resource.id, at + 1);
    let resource = Resource { unknown, sensitive, ..Resource::new(id, kind, spec).at(origin) };
    let checked = round.unit.node(&pass.world, resource, false, false).map_err(first_of)?;
    if !pass.world.plugins.module(&act.kind)?.traits().traceless {
        return Err(Problem::new(format!("a `{}` is a thing, and no act", act.kind)));
    }
    (act.sensitive, act.origin) =
        (checked.resource.sensitive.clone(), checked.resource.origin.clone());
    if !act.sensitive.is_empty() {
        // Without a column, the line itself is not shown.
        act.origin.column = 0;
    }
    match pass.admit_resources(&[(&checked.key, &checked.resource)]) {
        true => Ok(()),
        false => Err(Problem::new("a policy denied what goes with it")),
    }
}

/// An act for a plan, after `when`.
pub fn in_words(pass: &Pass, when: &str, act: &Act) -> String {
    let redactor = &pass.world.options.redactor;
    let spec = pointer::replaced(&act.spec, &act.unknown, &"(known after apply)".into());
    let spec = present::spec(redactor, &spec, &act.sensitive);
    present::text(redactor, &format!("{when} `{}`: {spec}", act.kind))
}

/// Does `acts` in the folder of `owner`, one after another, and returns their notes.
pub fn perform(
    pass: &Pass,
    owner: &Record,
    acts: &[Act],
    watch: &Arc<Watch>,
) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    for act in acts {
        let record = Record {
            id: owner.id.clone(),
            parent: owner.parent.clone(),
            folder: owner.folder.clone(),
            kind: act.kind.clone(),
            spec: act.spec.clone().into(),
            sensitive: act.sensitive.clone(),
            ..Record::default()
        };
        let driver = Driver::of_record(pass, &record, watch)?;
        let done = driver.with_call(&record, None, |call| driver.module.apply(call));
        // What it prints may be any part of its secret, which no search for the whole would find.
        let is_hidden = !act.sensitive.is_empty();
        let failure = |fault| {
            let cause = if is_hidden { Problem::new(HIDDEN) } else { driver.masked(fault) };
            because(&format!("its `{}` failed", act.kind), cause)
        };
        match done.map_err(failure) {
            Ok(_) if is_hidden => notes.push(HIDDEN.into()),
            Ok(done) => notes.extend(present::notes(&driver.redactor, &done.notes)),
            Err(problem) if act.may_fail => notes.push(problem.message),
            Err(problem) => return Err(Problem { field: None, ..problem }.at(act.origin.clone())),
        }
    }
    Ok(notes)
}
