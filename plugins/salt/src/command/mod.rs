//! `saltern call`: answers a command line as masterless `salt-call` does.

pub mod arguments;
mod results;

use std::rc::Rc;

use saltern_jinja::{Args, Value};
use saltern_sdk::protocol::agenda::Task;
use saltern_sdk::protocol::generator::Expansion;
use saltern_sdk::protocol::invocation::{Account, Invocation, Reply, Turn};
use saltern_sdk::{Problem, Result, Source, serde_json};

use crate::agenda::{self, Job};
use crate::data::Settings;
use crate::output::{Printer, StateResult, in_words};
use crate::render::Scope;
use crate::run::Run;
use crate::session::{PILLAR_FAILURE, Session};
use crate::{config, fleet, functions, request};

/// The codes that `--retcode-passthrough` gives.
const COMPILE_ERROR: i32 = 1;
const STATE_FAILURE: i32 = 2;
const PILLAR_ERROR: i32 = 5;
/// These hold with or without it.
const USAGE: u8 = 64;
const UNKNOWN_FUNCTION: u8 = 255;

const MICROSECONDS_IN_A_DAY: u64 = 86_400_000_000;

/// A command line whose answer waits for a run.
pub struct Command {
    printer: Printer,
    passes_code: bool,
    utc_offset: i32,
    /// Set if the daemon is the caller.
    job: Option<Job>,
}

/// What a command line comes to.
pub enum Course {
    Done(Reply),
    Run(Box<(Command, Run, Expansion)>),
}

impl Command {
    pub fn start(source: &Source, invocation: &Invocation) -> Result<Course> {
        let session = Session::open(source)?;
        let flags = &session.options.values;
        let printer = match Printer::new(flags, &session.config, invocation.colours) {
            Ok(printer) => printer,
            Err(problem) => return Ok(Course::Done(refusal(&problem, USAGE))),
        };
        let passes_code =
            flags.flag("retcode-passthrough") || session.config.flag("retcode_passthrough");
        if config::is_master(&session.config) {
            session.do_without_pillar();
        }
        let job = match &invocation.task {
            Some(Task::Agenda | Task::React(_))
                if let Some(wants) = fleet::wants(&session, &Args::default())? =>
            {
                return Ok(Course::Done(wants));
            }
            Some(Task::Agenda) => return agenda::read(&session).map(Course::Done),
            Some(Task::React(event)) => return agenda::react(&session, event).map(Course::Done),
            Some(Task::Work(work)) => Some(serde_json::from_value::<Job>(work.clone())?),
            Some(Task::Fleet(question)) => {
                let question = serde_json::from_value(question.clone())?;
                return fleet::answer(&session, &printer, question, &invocation.words)
                    .map(Course::Done);
            }
            None => None,
        };
        let (function, arguments) = match (&job, invocation.words.split_first()) {
            (Some(job), _) => (job.function.clone(), job.arguments()),
            (None, Some((function, words))) => (function.clone(), arguments::parse(words)),
            (None, None) => return Err(Problem::new("name a function")),
        };
        if !functions::is_self_sufficient(&session, &function)
            && let Some(wants) = fleet::wants(&session, &arguments)?
        {
            return Ok(Course::Done(wants));
        }
        let command = Self { printer, passes_code, utc_offset: invocation.utc_offset, job };
        if request::RUNS.contains(&function.as_str()) {
            return command.compile(session, &function, arguments);
        }
        let reply = command.call(&session, &function, arguments)?;
        Ok(Course::Done(command.with_events(&session, reply)))
    }

    fn with_events(&self, session: &Session, mut reply: Reply) -> Reply {
        reply.events = session.events.take();
        self.job.iter().for_each(|job| job.conclude(&session.id(), &mut reply));
        reply
    }

    fn after_states(&self, session: &Session, mut reply: Reply) -> Reply {
        if let Some(supply) = &session.supply {
            (reply.output, reply.errors) =
                (supply.with_urls(&reply.output), supply.with_urls(&reply.errors));
        }
        self.with_events(session, reply)
    }

    fn compile(self, session: Rc<Session>, function: &str, arguments: Args) -> Result<Course> {
        Ok(match Run::compile(session.clone(), function, arguments) {
            Ok((run, expansion)) => {
                let plans_only = run.session.config.flag("test");
                Course::Run(Box::new((self, run, Expansion { plans_only, ..expansion })))
            }
            Err(problems) => Course::Done(self.after_states(&session, self.failure(&problems)?)),
        })
    }

    fn call(&self, session: &Session, function: &str, arguments: Args) -> Result<Reply> {
        if !functions::exists(session, function) {
            return Ok(refusal(
                &functions::unknown(&Scope::new(session), function),
                UNKNOWN_FUNCTION,
            ));
        }
        let (value, code) = match session.call(function, arguments) {
            Ok(returned) => returned,
            Err(problem) if function.starts_with("state.") => return self.failure(&[problem]),
            Err(problem) => {
                let errors = format!("Error running '{function}': {}\n", in_words(&problem));
                return Ok(Reply { errors, code: 1, ..Reply::default() });
            }
        };
        let code = if code == 0 && says_it_failed(&value) { 1 } else { code };
        let warnings = session.warnings.take();
        Ok(Reply {
            output: self.printer.value(&value, code != 0)?,
            errors: warnings.iter().map(|it| format!("warning: {}\n", in_words(it))).collect(),
            code: self.exit_code(code),
            ..Reply::default()
        })
    }

    /// What to print after the run.
    pub fn finish(&self, run: &Run, account: &Account) -> Result<Reply> {
        Ok(self.after_states(&run.session, self.tell(run, account)?))
    }

    fn tell(&self, run: &Run, Account { turns, problems }: &Account) -> Result<Reply> {
        if turns.is_empty() && !problems.is_empty() {
            return self.failure(problems);
        }
        let is_plan = run.session.config.flag("test");
        let states =
            Vec::from_iter(turns.iter().filter_map(|turn| self.result(run, turn, is_plan)));
        let has_failed = !problems.is_empty() || states.iter().any(|it| it.result == Some(false));
        Ok(Reply {
            output: self.printer.states(&states)?,
            errors: problems.iter().map(|it| format!("error: {}\n", in_words(it))).collect(),
            code: self.exit_code(if has_failed { STATE_FAILURE } else { 0 }),
            ..Reply::default()
        })
    }

    fn result(&self, run: &Run, turn: &Turn, is_plan: bool) -> Option<StateResult> {
        let chunk = run.listed(&turn.id)?;
        let began = turn.began.saturating_add_signed(i64::from(self.utc_offset) * 1_000_000);
        let state = StateResult {
            module: chunk.module.to_string(),
            function: chunk.function.to_string(),
            id: chunk.id.to_string(),
            name: chunk.name.to_string(),
            sls: Some(chunk.sls.name.to_string()).filter(|it| !it.is_empty()),
            began: began % MICROSECONDS_IN_A_DAY,
            ..StateResult::default()
        };
        Some(results::complete(state, turn, is_plan))
    }

    /// No state has had a turn.
    fn failure(&self, problems: &[Problem]) -> Result<Reply> {
        let is_pillar = problems.iter().any(|it| it.message.starts_with(PILLAR_FAILURE));
        Ok(Reply {
            output: self.printer.errors(&Vec::from_iter(problems.iter().map(in_words)))?,
            code: self.exit_code(if is_pillar { PILLAR_ERROR } else { COMPILE_ERROR }),
            ..Reply::default()
        })
    }

    fn exit_code(&self, code: i32) -> u8 {
        // A code that does not fit must not pass for success.
        if self.passes_code { u8::try_from(code).unwrap_or(u8::MAX) } else { u8::from(code != 0) }
    }
}

fn says_it_failed(value: &Value) -> bool {
    let says = |key| value.as_dict().and_then(|it| it.get(key)).is_some_and(|it| !it.is_true());
    says("result") || says("success")
}

fn refusal(problem: &Problem, code: u8) -> Reply {
    Reply { errors: format!("error: {}\n", in_words(problem)), code, ..Reply::default() }
}
