//! The `state.*` functions that apply nothing.

use saltern_jinja::{Args, Value};
use saltern_sdk::{Problem, Result};

use super::{Entry, required};
use crate::compile::{LowState, Problems};
use crate::data::comma_separated;
use crate::render::Scope;
use crate::{request, top};

pub const ALL: &[Entry] = &[
    ("state.show_highstate", |scope, name, arguments| {
        high(scope, name, "state.highstate", arguments)
    }),
    ("state.show_sls", |scope, name, arguments| high(scope, name, "state.sls", arguments)),
    ("state.show_lowstate", |scope, name, arguments| {
        Ok(shown(scope, low(scope, name, "state.highstate", arguments)?.map(|it| it.show())))
    }),
    ("state.show_low_sls", |scope, name, arguments| {
        Ok(shown(scope, low(scope, name, "state.sls", arguments)?.map(|it| it.show())))
    }),
    ("state.show_states", |scope, name, arguments| {
        let files = |low: LowState| {
            let mut seen = std::collections::HashSet::new();
            let names = low.steps.iter().map(|it| low.chunks[it.chunk].sls.name.clone());
            names.filter(|it| seen.insert(it.clone())).collect()
        };
        Ok(shown(scope, low(scope, name, "state.highstate", arguments)?.map(files)))
    }),
    ("state.show_top", |scope, name, mut arguments| {
        check_caller(scope, name)?;
        scope.session.take_settings(&mut arguments)?;
        arguments.bind(name, [])?;
        let selection = top::select(&Scope::new(scope.session))?;
        Ok(Value::Dict(
            selection
                .into_iter()
                .map(|(environment, names)| (environment, Value::from_iter(names)))
                .collect(),
        ))
    }),
    ("state.sls_exists", |scope, name, arguments| {
        let [names, environment] = arguments.bind(name, ["mods", "saltenv"])?;
        let environment = super::text_or(environment, &scope.environment);
        let exists = |all: bool, it: &String| {
            Ok::<_, Problem>(all && scope.session.states.find_sls(&environment, it)?.is_some())
        };
        Ok(comma_separated(Some(required(name, "mods", names)?))
            .iter()
            .try_fold(true, exists)?
            .into())
    }),
];

/// These change the session's settings, and would render the very template that called them.
fn check_caller(scope: &Scope, name: &str) -> Result<()> {
    if scope.is_operator {
        Ok(())
    } else {
        Err(Problem::new(format!("`{name}` cannot be called from a template or a state")))
    }
}

fn low(
    scope: &Scope,
    name: &str,
    run: &str,
    arguments: Args,
) -> Result<Result<LowState, Problems>> {
    check_caller(scope, name)?;
    Ok(request::low_state(scope.session, run, arguments))
}

fn high(scope: &Scope, name: &str, run: &str, arguments: Args) -> Result<Value> {
    check_caller(scope, name)?;
    let show = |mut high: crate::compile::High| {
        if run == "state.highstate" {
            high.apply_extensions()?;
        }
        high.apply_exclusions();
        Ok(high.show())
    };
    Ok(shown(scope, request::high_state(scope.session, run, arguments).and_then(show)))
}

/// As in Salt, mistakes are a list of texts with a failing exit code.
fn shown(scope: &Scope, outcome: Result<Value, Problems>) -> Value {
    scope.session.code.set(i32::from(outcome.is_err()));
    outcome.unwrap_or_else(|problems| problems.iter().map(crate::output::in_words).collect())
}
