//! `onlyif`, `unless`, `creates` and `check_cmd`. All of them run in a dry run too.

use saltern_jinja::{Args, Dict, Value};
use saltern_sdk::{Problem, Result};

use crate::compile::Chunk;
use crate::data::{Settings, one_or_many, texts};
use crate::functions;
use crate::render::Scope;

/// The arguments of a state that its guards share.
const SHARED: [&str; 7] = ["cwd", "runas", "env", "prepend_path", "umask", "timeout", "shell"];

/// Why the state has nothing to do, if so. Like Salt, this asks every guard.
pub fn excuse(scope: &Scope, chunk: &Chunk) -> Result<Option<String>> {
    let mut excuses = Vec::new();
    let options = command_options(chunk);
    for (guard, wanted, excuse) in [
        ("onlyif", true, "onlyif condition is false"),
        ("unless", false, "unless condition is true"),
    ] {
        let tests = one_or_many(chunk.arguments.get(guard));
        if !tests.is_empty() && all_hold(scope, guard, &tests, &options)? != wanted {
            excuses.push(excuse.to_owned());
        }
    }
    let paths = texts(chunk.arguments.get("creates"));
    let exists = |path: &String| -> Result<bool> {
        Ok(functions::ask(scope, "file.file_exists", path)?.is_true()
            || functions::ask(scope, "file.directory_exists", path)?.is_true())
    };
    if !paths.is_empty()
        && paths.iter().try_fold(true, |all, path| Ok::<_, Problem>(all && exists(path)?))?
    {
        excuses.push(if let [path] = &paths[..] {
            format!("{path} exists")
        } else {
            "All files in creates exist".into()
        });
    }
    Ok((!excuses.is_empty()).then(|| excuses.join("\n")))
}

/// Whether the commands of `check_cmd` succeed, if the state has any that decide its result.
pub fn check(scope: &Scope, chunk: &Chunk) -> Result<Option<bool>> {
    let commands =
        one_or_many(chunk.arguments.get("check_cmd").filter(|_| !chunk.checks_own_file()));
    (!commands.is_empty())
        .then(|| all_hold(scope, "check_cmd", &commands, &Dict::new()))
        .transpose()
}

fn command_options(chunk: &Chunk) -> Dict {
    let excluded = texts(chunk.arguments.get("cmd_opts_exclude"));
    let names = SHARED
        .into_iter()
        .chain(["success_retcodes"])
        .filter(|name| !excluded.iter().any(|it| it == name));
    // The `shell` of a user is the login shell, which is often none.
    let names = names.filter(|name| *name != "shell" || &*chunk.module != "user");
    names.filter_map(|name| Some((name, chunk.arguments.given(name)?))).collect()
}

fn all_hold(scope: &Scope, guard: &str, tests: &[Value], options: &Dict) -> Result<bool> {
    for test in tests {
        let holds = match test {
            Value::Str(_) => command_succeeds(scope, test, options)?,
            Value::Dict(call) => function_holds(scope, guard, &call.copy())?,
            // Salt takes anything else for a guard that lets the state run.
            _ => return Ok(guard != "unless"),
        };
        if !holds {
            return Ok(false);
        }
    }
    Ok(true)
}

fn command_succeeds(scope: &Scope, command: &Value, options: &Dict) -> Result<bool> {
    let options = options.copy();
    let accepted = texts(options.remove("success_retcodes"));
    // A folder that an earlier state has yet to make fails the command, not the state.
    if let Some(folder) = options.text("cwd")
        && !functions::ask(scope, "file.directory_exists", &folder)?.is_true()
    {
        return Ok(false);
    }
    options.insert("python_shell", true);
    let arguments = Args { positional: vec![command.clone()], named: functions::named(&options) };
    let code = functions::call(scope, "cmd.retcode", arguments)?.to_string();
    Ok(code == "0" || accepted.contains(&code))
}

fn function_holds(scope: &Scope, guard: &str, call: &Dict) -> Result<bool> {
    let function = call
        .remove("fun")
        .ok_or_else(|| Problem::new(format!("a mapping under `{guard}` needs `fun`")))?;
    let (positional, key) = (one_or_many(call.remove("args")), call.remove("get_return"));
    scope.session.code.set(0);
    let mut answer = functions::call(
        scope,
        &function.to_string(),
        Args { positional, named: functions::named(call) },
    )?;
    if let Some(key) = key {
        answer = answer.traverse(&key.to_string(), ":").unwrap_or_default();
    }
    Ok(scope.session.code.get() == 0 && answer.is_true())
}
