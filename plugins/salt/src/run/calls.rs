//! `module.run` and `module.wait`: states that call functions.

use saltern_jinja::{Args, Dict, Value};
use saltern_sdk::protocol::generator::Resolved;
use saltern_sdk::{Problem, Result, json};

use crate::compile::Chunk;
use crate::data::{Settings, one_or_many, repacked, to_object};
use crate::functions;
use crate::lower::own_arguments;
use crate::render::Scope;
use crate::session::Session;

/// One function that a state calls.
pub struct Call {
    pub function: String,
    /// The key of its answer among the changes.
    key: String,
    arguments: Args,
}

/// Reads both spellings: `- name: a.b` with plain arguments beside it, and `- a.b: [arguments]`.
pub fn calls_in(arguments: &Dict) -> Result<Vec<Call>> {
    let arguments = arguments.copy();
    let name = arguments.remove("name").unwrap_or_default();
    if arguments.given("returner").is_some() {
        return Err(Problem::new("the argument `returner` is not supported"));
    }
    let entries = arguments.entries();
    if entries.is_empty() || entries.iter().any(|(key, _)| !key.to_string().contains('.')) {
        let positional = one_or_many(arguments.remove("args"));
        arguments.update(&repacked(arguments.remove("kwargs")));
        for word in ["name", "names", "fun", "state", "saltenv"] {
            arguments.update(
                &arguments.remove(&format!("m_{word}")).map(|it| (word, it)).into_iter().collect(),
            );
        }
        let arguments = Args { positional, named: functions::named(&arguments) };
        return Ok(vec![Call { function: name.to_string(), key: "ret".into(), arguments }]);
    }
    let call = |(key, items): (Value, Value)| {
        let (named, positional): (Vec<_>, _) =
            one_or_many(Some(items)).into_iter().partition(|it| it.as_dict().is_some());
        let arguments = Args { positional, named: functions::named(&repacked(Some(named.into()))) };
        let key = key.to_string();
        Call { function: key.split(':').next().unwrap_or_default().into(), key, arguments }
    };
    Ok(entries.into_iter().map(call).collect())
}

/// Calls each function, and fails if one does or says that it has.
pub fn carry_out(session: &Session, chunk: &Chunk) -> Result<Resolved> {
    let scope = Scope::new(session).in_environment(&chunk.sls.environment);
    let (changes, mut done, mut failures) = (Dict::new(), Vec::new(), Vec::new());
    for Call { function, key, arguments } in calls_in(&own_arguments(chunk)?)? {
        match functions::call(&scope, &function, arguments) {
            Ok(answer) if is_failure(&answer.to_json()?) => {
                failures.push(format!("`{function}` answered {answer}"))
            }
            Ok(answer) => {
                changes.insert(key, answer);
                done.push(format!("Module function {function} executed"));
            }
            Err(problem) => failures.push(format!("`{function}` failed: {problem}")),
        }
    }
    Ok(Resolved {
        result: json!({ "changes": to_object(&changes)?, "comment": done.join(", ") }).into(),
        problem: (!failures.is_empty()).then(|| Problem::new(failures.join(", "))),
        ..Resolved::default()
    })
}

fn is_failure(answer: &saltern_sdk::Value) -> bool {
    let says_so = |(key, value): (&String, &saltern_sdk::Value)| match &**key {
        "result" if *value == false => true,
        "retcode" => *value != 0,
        _ => value.is_object() && is_failure(value),
    };
    *answer == false || answer.as_object().is_some_and(|it| it.iter().any(says_so))
}
