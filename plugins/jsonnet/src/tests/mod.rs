//! On the fake host. `tests/e2e/jsonnet.rs` has the sandbox and the cluster.

mod against_jsonnet;
mod folders;
mod qbec;

use saltern_sdk::fake::FakeHost;
use saltern_sdk::prelude::*;
use saltern_sdk::protocol::generator::{ExpandRequest, Setting};

use crate::Jsonnet;

type Files<'a> = &'a [(&'a str, &'a str)];

fn host_with(files: Files<'_>) -> FakeHost {
    let mut host = FakeHost::default();
    files.iter().for_each(|(path, text)| host.put(path, text));
    host
}

fn expand_on(host: &mut FakeHost, params: Value, setting: Setting) -> Expansion {
    let request = ExpandRequest { params: params.into(), setting, ..ExpandRequest::default() };
    let failed = |problem| Expansion { problems: vec![problem], ..Expansion::default() };
    host.expand_request(&mut Jsonnet::default(), request).unwrap_or_else(failed)
}

fn expand(files: Files<'_>, params: Value) -> Expansion {
    expand_on(&mut host_with(files), params, Setting::default())
}

/// The code of an object whose `spec` is the value of `code`.
fn holding(code: &str) -> String {
    format!("{{ apiVersion: 'v1', kind: 'Box', metadata: {{ name: 'box' }}, spec: {code} }}")
}

/// The `spec` of the only object, or the only problem as `ORIGIN: MESSAGE (HINT)`.
fn outcome(mut expansion: Expansion) -> Result<Value, String> {
    match (expansion.resources.as_mut_slice(), expansion.problems.as_slice()) {
        ([only], []) => Ok(only.spec["spec"].take()),
        (_, [Problem { message, hint, origin, .. }]) => {
            let hint = hint.as_ref().map(|it| format!(" ({it})")).unwrap_or_default();
            Err(format!("{}: {message}{hint}", origin.clone().unwrap_or_default()))
        }
        _ => panic!("not one object or one problem: {expansion:?}"),
    }
}

fn value_of(code: &str) -> Result<Value, String> {
    outcome(expand(&[("main.jsonnet", &holding(code))], json!({})))
}

#[track_caller]
fn assert_fails(outcome: Result<Value, String>, words: &str) {
    assert!(outcome.as_ref().is_err_and(|it| it.contains(words)), "{outcome:?} lacks {words:?}");
}
