//! `call`: a generator answers the command line, and may ask for a run first.

use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;

use saltern_model::ports::Root;
use saltern_model::protocol::CALL_KIND;
use saltern_model::protocol::agenda::Task;
use saltern_model::protocol::generator::ExpandRequest;
use saltern_model::protocol::invocation::{Account, Invocation, Reply, Turn};
use saltern_model::protocol::names::printable;
use saltern_model::protocol::policy::Severity;
use saltern_model::protocol::state::Change;
use saltern_model::report::{FieldChange, Item, Report};
use saltern_model::{Context, Problem, Result, from_path};
use saltern_reconcile::{Answer, Stack};
use serde_json::Value;

use super::fleet::supply::Supplied;
use super::prepare::{Purpose, prepare_part};
use crate::app::App;
use crate::args::{CallArgs, PrintingArgs, RunArgs};
use crate::failure::{Exit, Outcome};
use crate::session::Session;
use crate::{places, signals, ui};

pub fn call(app: &App, args: &CallArgs) -> Outcome {
    signals::listen()?;
    let (invocation, run) = (invocation(args.words(), &args.printing), args.as_run());
    let (mut reply, mut is_denied) = invoke(app, &run, args.params(), invocation.clone())?;
    if let Some(needs) = Supplied::wanted_by(&reply) {
        let Supplied { args, params } = Supplied::for_one_call(app, run, args.params(), needs)?;
        (reply, is_denied) = invoke(app, &args, params, invocation)?;
    }
    if !reply.events.is_empty() {
        let sent = saltern_daemon::client::publish(&app.home, &reply.events);
        if let Err(problem) = sent {
            // What the states did must still be told.
            if args.words().first().is_some_and(|it| it.starts_with("event.")) {
                return Err(problem.into());
            }
            ui::warn(&format!("the events were not sent: {problem}"));
        }
    }
    let exit = deliver(&args.printing, &reply)?;
    Ok(if is_denied { Exit::Denied } else { exit })
}

pub fn invocation(words: Vec<String>, printing: &PrintingArgs) -> Invocation {
    Invocation {
        words,
        working_folder: std::env::current_dir().map_or_else(|_| "/".into(), from_path),
        colours: printing.force_color || printing.out_file.is_none() && ui::takes_colours(),
        utc_offset: places::time_zone().to_offset(jiff::Timestamp::now()).seconds(),
        task: None,
    }
}

/// What a daemon asks.
pub fn invocation_of(task: Task) -> Invocation {
    Invocation {
        working_folder: "/".into(),
        colours: false,
        task: Some(task),
        ..invocation(Vec::new(), &PrintingArgs::default())
    }
}

pub fn root(params: Value, invocation: Option<Invocation>) -> Root {
    let request = ExpandRequest { params: params.into(), invocation, ..ExpandRequest::default() };
    Root { folder: "/".into(), request, ..Root::default() }
}

/// The generator's reply, and whether a policy denied the run.
pub fn invoke(
    app: &App,
    args: &RunArgs,
    params: Value,
    invocation: Invocation,
) -> Outcome<(Reply, bool)> {
    let session = Session::start(app, args, Some(root(params, Some(invocation))))?;
    session.name.iter().for_each(|name| app.read_ahead(name));
    let stack = match session.reconciler.invoke(&session.root.clone().unwrap_or_default())? {
        Answer::Reply(reply) => return Ok((reply, false)),
        Answer::Run(stack) => stack,
    };
    let (is_denied, report) = match carry_out(app, session, &stack) {
        Ok(report) => (report.is_denied(), report),
        Err(failure) => {
            (failure.exit == Exit::Denied, Report { errors: failure.problems, ..Report::default() })
        }
    };
    if app.order.is_some() {
        report.warnings.iter().for_each(|it| ui::warn(&it.message));
    } else {
        ui::warnings(&report.warnings);
        ui::tell(&ui::report::violations(&report.violations));
    }
    let reply = stack.reply(&account_of(report))?;
    app.let_go(stack);
    Ok((reply, is_denied))
}

fn carry_out(app: &App, session: Session, stack: &Stack) -> Outcome<Report> {
    let purpose = Purpose { destroys: false, writes: !stack.plans_only() };
    let prepared = prepare_part(app, session, stack, purpose)?;
    match (!purpose.writes || prepared.run.needs_plan()).then(|| prepared.plan()).transpose()? {
        Some(plan) if plan.is_void || !purpose.writes => {
            prepared.store.unlock();
            app.let_go(prepared);
            // What a void plan says of each resource is not what happened to it.
            let resources = if plan.is_void { Vec::new() } else { plan.report.resources };
            Ok(Report { resources, ..plan.report })
        }
        plan => prepared.apply(app, plan),
    }
}

fn account_of(Report { resources, errors: mut problems, violations, .. }: Report) -> Account {
    problems.extend(violations.into_iter().filter(|it| it.severity == Severity::Deny).map(|it| {
        let problem = Problem::new(format!("denied by policy: {}", it.message));
        Problem { origin: it.origin.map(Box::new), ..problem }
    }));
    // The others are removals, and those that a stopped run did not get to.
    let had_turns = resources.into_iter().filter(|it| !it.trace.began.is_zero());
    Account { turns: had_turns.map(turn_of).collect(), problems }
}

fn turn_of(Item { id, kind, action, reason, changes, notes, error, trace, .. }: Item) -> Turn {
    let change = |FieldChange { field, before, after, sensitive, replaces, .. }| Change {
        field,
        before,
        after,
        replaces,
        sensitive,
    };
    let [began, took] = [trace.began, trace.took].map(|it| it.as_micros().try_into().unwrap_or(0));
    // A call's are only its arguments, which the generator has given.
    let changes = changes.into_iter().filter(|_| kind != CALL_KIND).map(change).collect();
    Turn { id, action, reason, changes, notes, outputs: trace.outputs, error, began, took }
}

pub fn deliver(args: &PrintingArgs, Reply { output, errors, code, .. }: &Reply) -> Result<Exit> {
    ui::tell(&printable(errors));
    match &args.out_file {
        Some(path) => {
            let mut options = std::fs::OpenOptions::new();
            options.create(true).write(true).mode(0o600);
            options.append(args.out_file_append).truncate(!args.out_file_append);
            let written = options.open(path).and_then(|mut it| it.write_all(output.as_bytes()));
            written.context(|| format!("cannot write `{}`", path.display()))?;
        }
        None => ui::print_above_progress(output),
    }
    Ok(Exit::Own(*code))
}
