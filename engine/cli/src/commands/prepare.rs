//! From flags to a stack that is locked and checked, and from there to a recorded run.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Instant;

use saltern_model::protocol::Resource;
use saltern_model::protocol::generator::Assignment;
use saltern_model::report::Report;
use saltern_model::{Problem, Result, State, to_path};
use saltern_reconcile::{Plan, Run};
use saltern_store::{Declared, Home, RunHeader, Source, Stack};

use crate::app::App;
use crate::args::RunArgs;
use crate::failure::{Exit, Outcome};
use crate::session::Session;
use crate::{places, signals, stacks, ui, workspaces};

/// What a run is for.
#[derive(Clone, Copy)]
pub struct Purpose {
    pub destroys: bool,
    pub writes: bool,
}

/// A stack that is locked, checked, and ready to be planned or applied.
pub struct Prepared {
    pub session: Session,
    pub name: String,
    pub run: Run,
    pub store: Arc<Stack>,
    purpose: Purpose,
    /// Its records have followed its folder, which the store does not know yet.
    pub has_moved: bool,
}

impl Purpose {
    fn command(self) -> &'static str {
        match self {
            Self { writes: false, .. } => "plan",
            Self { destroys: true, .. } => "destroy",
            Self { destroys: false, .. } => "apply",
        }
    }
}

/// A stack's store, locked, with what it remembers.
struct Opened {
    store: Arc<Stack>,
    state: State,
    has_moved: bool,
}

/// Fails unless the stack's records came from `source`, if one is given.
fn open(
    app: &App,
    session: &Session,
    name: &str,
    source: Option<Source>,
    purpose: Purpose,
) -> Result<Opened> {
    let open = if purpose.writes { Home::open } else { Home::open_to_read };
    let holder = if app.order.is_some() { "daemon" } else { purpose.command() };
    let store = Arc::new(open(&app.home, name, &app.waiting(holder))?);
    let mut state = store.load()?;
    let has_moved = source
        .map_or(Ok(false), |source| stacks::follow_source(&store, name, &mut state, &source))?;
    session.reconciler.stand_on(name, &state, app.home.first_seed(name)?);
    session.use_plugins_kept_by(&app.home, name);
    Ok(Opened { store, state, has_moved })
}

/// `args` gains the variables that the operator was asked for.
pub fn prepare(app: &App, args: &mut RunArgs, purpose: Purpose) -> Outcome<Prepared> {
    signals::listen()?;
    if purpose.destroys {
        return prepare_destroy(app, args, purpose);
    }
    with_answers(app, args, purpose)
}

fn with_answers(app: &App, args: &mut RunArgs, purpose: Purpose) -> Outcome<Prepared> {
    let session = Session::start(app, args, Some(app.root(args)?))?;
    let reconciler = session.reconciler.clone();
    let failure = match prepare_source(app, session, args, purpose) {
        Err(failure) if app.takes_input => failure,
        other => return other,
    };
    let questions = reconciler.questions();
    // Nobody should type answers only to hear of another mistake.
    if questions.len() < failure.problems.len() {
        return Err(failure);
    }
    drop(reconciler);
    for question in questions {
        let Some(answer) = ui::ask(&question) else { return Err(failure) };
        args.source.vars.0.push(Assignment::Text(question.name, answer));
    }
    prepare_source(app, Session::start(app, args, Some(app.root(args)?))?, args, purpose)
}

/// A source that may know of more things than the store, or may protect some, has its say.
fn prepare_destroy(app: &App, args: &mut RunArgs, purpose: Purpose) -> Outcome<Prepared> {
    let source = &args.source;
    let names_folder = source.files.is_empty() && (source.path.is_some() || source.stack.is_none());
    let folder = source.path.as_deref().unwrap_or(".".as_ref());
    if names_folder && workspaces::is_module(folder) {
        let name = source.stack.clone().map_or_else(|| stacks::name_of(app, source), Ok)?;
        let session = Session::start(app, args, Some(app.root(args)?))?;
        if session.root.as_ref().is_some_and(|root| session.reconciler.inherits(root)) {
            return with_answers(app, args, purpose).inspect_err(|_| {
                if app.home.info(&name).is_ok_and(|info| info.is_some()) {
                    ui::note(&format!(
                        "to go by the records alone, run `saltern destroy --stack {name}` with no folder"
                    ));
                }
            });
        }
    }
    let (args, name, source) = what_to_destroy(app, args, purpose)?;
    let session = Session::with_section(app, &args, None, Some(name.clone()))?;
    let policies = session.policies()?;
    let Opened { store, state, has_moved } = open(app, &session, &name, source, purpose)?;
    let run = session.reconciler.destroy(state, store.clone(), policies)?;
    Ok(Prepared { session, name, run, store, purpose, has_moved })
}

pub fn prepare_source(
    app: &App,
    session: Session,
    args: &RunArgs,
    purpose: Purpose,
) -> Outcome<Prepared> {
    let root = session.root.clone().unwrap_or_default();
    let source = if args.source.files.is_empty() {
        Source {
            recursive: root.request.recursive,
            ..stacks::source_of(&args.source, session.commit.clone())?
        }
    } else {
        Source::default()
    };
    app.read_ahead(&session.name.clone().unwrap_or_else(|| stacks::name_for(&root, None)));
    let is_chosen = stacks::chooses_one(&root.request.params.value);
    let stand = |declared: Option<&str>| {
        let own = Declared { name: declared.map(Into::into), is_chosen };
        let source = Source { declared: source.folder.is_some().then_some(own), ..source };
        let name = session.name.clone();
        let name = name.unwrap_or_else(|| stacks::name_for(&root, declared.map(Into::into)));
        let was_recursive = app
            .home
            .info(&name)
            .ok()
            .flatten()
            .is_some_and(|it| it.source.recursive && it.resources > 0);
        if was_recursive
            && !source.recursive
            && !args.source.no_recursive
            && source.folder.is_some()
        {
            return Err(Problem::new(format!("the stack `{name}` was applied with `--recursive`"))
                .hint(
                    "pass that again; `--no-recursive` prunes what came from the folders inside",
                ));
        }
        Ok((open(app, &session, &name, Some(source), purpose)?, name))
    };
    let (policies, stack) =
        session.policies_beside(|| session.reconciler.expand_standing(&root, stand));
    let (policies, (stack, (Opened { store, state, has_moved }, name))) = (policies?, stack?);
    if store.info().is_none() && args.source.files.is_empty() && args.source.stack.is_none() {
        let resources = &|| stack.resources(false);
        if stack.inherits() {
            stacks::refuse_twin(&app.home, &name, &root.folder, resources)?;
        }
        stacks::mention_relatives(&app.home, &name, &root.folder, is_chosen, Some(resources))?;
    }
    let run = if purpose.destroys {
        stack.destroy(state, store.clone(), policies)?
    } else {
        stack.check()?;
        stack.run(state, store.clone(), policies)?
    };
    Ok(Prepared { session, name, run, store, purpose, has_moved })
}

/// For a stack that is expanded already, and that adds to records which came from no one folder.
pub fn prepare_part(
    app: &App,
    session: Session,
    stack: &saltern_reconcile::Stack,
    purpose: Purpose,
) -> Outcome<Prepared> {
    let (name, policies) = (session.name.clone().unwrap_or_default(), session.policies()?);
    let Opened { store, state, has_moved } =
        open(app, &session, &name, Some(Source::default()), purpose)?;
    stack.check()?;
    let run = stack.run(state, store.clone(), policies)?;
    Ok(Prepared { session, name, run, store, purpose, has_moved })
}

/// The flags, the stack, and the source that it must have come from. With `-f`, the files' resources
/// become targets; with `--stack` alone, the stack's folder need not exist.
fn what_to_destroy(
    app: &App,
    args: &RunArgs,
    purpose: Purpose,
) -> Outcome<(RunArgs, String, Option<Source>)> {
    let (source, mut args) = (&args.source, args.clone());
    if source.files.is_empty() {
        let path = source.path.as_deref();
        let name = source.stack.clone().map_or_else(|| stacks::name_of(app, source), Ok)?;
        let from = stacks::source_of(source, None)?;
        let folder = to_path(from.folder.as_deref().unwrap_or_default());
        if app.home.info(&name)?.is_none() {
            stacks::refuse_mistaken_destroy(&app.home, &name, &folder)?;
            let is_chosen = source.tool.env.is_some() || source.tool.name.is_some();
            stacks::mention_relatives(&app.home, &name, &folder, is_chosen, None)?;
        }
        let is_checked = path.is_some() || source.stack.is_none();
        return Ok((args, name, is_checked.then_some(from)));
    }
    let session = Session::start(app, &args, Some(app.root(&args)?))?;
    let name = session.name.clone().unwrap_or_default();
    let stack = session.reconciler.expand(&session.root.clone().unwrap_or_default())?;
    let state = open(app, &session, &name, Some(Source::default()), purpose)?.state;
    stack.check()?;
    let is_chosen =
        |(id, _): &(String, String)| args.targets.is_empty() || args.targets.contains(id);
    let found = stack.records_in(&state);
    let recorded: HashSet<&String> = found.iter().map(|(id, _)| id).collect();
    for Resource { id, .. } in stack.resources(false).iter().filter(|it| !recorded.contains(&it.id))
    {
        let place =
            if state.records.contains_key(id) { " in this cluster and namespace" } else { "" };
        ui::note(&format!("`{id}` is not on record{place}, so it is left as it is"));
    }
    args.targets = found.into_iter().filter(is_chosen).map(|it| it.1).collect();
    if args.targets.is_empty() {
        // No target would mean all of them.
        args.excludes.extend(state.records.values().map(|record| record.address().to_owned()));
    }
    Ok((args, name, Some(Source::default())))
}

impl Prepared {
    pub fn plan(&self) -> Outcome<Plan> {
        let mut plan = self.session.progress.during("Planning", || self.run.plan(&self.name))?;
        plan.report.commit.clone_from(&self.session.commit);
        Ok(plan)
    }

    /// Applies, and records the run. The stack is unlocked when this returns.
    pub fn apply(self, app: &App, plan: Option<Plan>) -> Outcome<Report> {
        let Self { session, name, run, store, purpose, has_moved } = self;
        let (started, clock, is_new) =
            (jiff::Timestamp::now(), Instant::now(), store.info().is_none());
        signals::begin_applying();
        if app.home.is_on_network() {
            ui::warn("SALTERN_HOME is on a network file system, whose locks may not hold");
        }
        if has_moved {
            run.with_state(|state| store.replace(state))?;
        }
        let third_parties = session
            .sandbox
            .plugins()
            .filter(|it| !it.is_built_in() && !it.manifest().kinds.is_empty());
        third_parties
            .filter(|_| !purpose.destroys)
            .try_for_each(|plugin| store.keep_plugin(plugin.component()))?;
        let mut report = session.progress.during("Applying", || run.apply(&name, plan))?;
        report.commit.clone_from(&session.commit);
        let finished = run.with_state(|state| store.finish(state));
        report.errors.extend(finished.err());
        let header = RunHeader {
            number: 0,
            started: format!("{started:.0}"),
            duration_ms: u64::try_from(clock.elapsed().as_millis()).unwrap_or(u64::MAX),
            command: purpose.command().into(),
            user: places::user(),
            succeeded: Exit::of(&report) == Exit::Done,
            summary: report.summary,
        };
        if let Err(problem) = store.record_run(header, &report, &app.limits()) {
            ui::warn(&format!("the run is not in the history: {problem}"));
        }
        let made = (is_new && store.info().is_some()).then(|| store.folder().to_owned());
        store.unlock();
        app.let_go((run, session));
        made.inspect(|folder| {
            ui::note(&format!("made the store of the stack `{name}` in `{}`", folder.display()))
        });
        Ok(report)
    }
}
