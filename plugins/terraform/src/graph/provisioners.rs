//! `local-exec`, which is an act of the kind `cmd.run`.

use saltern_hcl::{Scope, Type, Value};
use saltern_sdk::protocol::{Act, Resource};
use saltern_sdk::{Problem, Result};

use crate::config::Provisioner;
use crate::providers::{compact, member, resource};

/// A line for the shell that runs `command` with `interpreter`.
fn through(interpreter: &Value, command: Value) -> Value {
    let words = match interpreter.items() {
        _ if interpreter.has_unknown() || command.is_unknown() => None,
        None | Some([]) => return command,
        Some(words) => Some(words.iter().chain([&command]).filter_map(Value::as_str)),
    };
    let quoted = |line: String, word: &str| format!("{line} '{}'", word.replace('\'', r"'\''"));
    let line =
        words.map_or(Value::unknown(Type::String), |it| it.fold("exec".into(), quoted).into());
    line.sensitive_if(interpreter.has_sensitive() || command.is_sensitive())
}

pub fn act(provisioner: &Provisioner, scope: &dyn Scope) -> Result<Act> {
    let origin = provisioner.arguments.origin.clone();
    let arguments = provisioner.arguments.evaluate(&provisioner.schema, scope)?;
    let [command, interpreter, folder, environment] =
        ["command", "interpreter", "working_dir", "environment"]
            .map(|name| member(&arguments, name));
    if command.as_str() == Some("") {
        return Err(Problem::new("`command` is empty").at(origin));
    }
    let environment = match environment.fields() {
        Some(all) => compact(all.iter().map(|(name, value)| (&**name, value.clone())))
            .sensitive_if(environment.is_sensitive()),
        None => environment,
    };
    let folder = if folder.as_str() == Some("") { Value::null(Type::Any) } else { folder };
    let spec =
        compact([("name", through(&interpreter, command)), ("cwd", folder), ("env", environment)]);
    let Resource { kind, spec, unknown, sensitive, .. } = resource("cmd.run", &spec);
    Ok(Act { kind, spec, unknown, sensitive, may_fail: provisioner.may_fail, origin })
}
