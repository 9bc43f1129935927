//! Paths, files and templates.

use super::Shape::{Any, Bool, Set, Text};
use super::encodings::to_base64;
use super::{Call, Function, OrInvalid, Unknowns, function, glob, wrong_type};
use crate::display::is_identifier;
use crate::error::{Outcome, invalid};
use crate::{Entry, Error, Expr, Name, Problem, Type, Value, references};

pub const ALL: &[Function] = &[
    function("abspath", &[Text], Text, |call| match call.text(0) {
        path if path.starts_with('/') => Ok(clean(path).into()),
        path => {
            Ok(clean(&format!("{}/{path}", call.scope.working_folder().map_err(Error::refused)?))
                .into())
        }
    }),
    function("basename", &[Text], Text, |call| {
        let last = call.text(0).rsplit('/').find(|it| !it.is_empty());
        Ok(last.unwrap_or(if call.text(0).is_empty() { "." } else { "/" }).into())
    }),
    function("dirname", &[Text], Text, |call| {
        Ok(clean(call.text(0).trim_end_matches(|it| it != '/')).into())
    }),
    function("file", &[Text], Text, |call| Ok(read_text(call)?.into())),
    function("filebase64", &[Text], Text, |call| Ok(to_base64(&read(call)?))),
    function("fileexists", &[Text], Bool, exists),
    function("fileset", &[Text, Text], Set(&Text), |call| {
        Ok(Value::set(Type::String, glob::files(call)?.into_iter().map(Value::from)))
    }),
    function("pathexpand", &[Text], Text, |call| Ok(expanded(call)?.into())),
    function("templatefile", &[Text, Any], Any, template_file).unknowns(Unknowns::Nested),
    function("templatestring", &[Text, Any], Any, |call| {
        let template = Expr::parse_template("", call.text(0)).map_err(Error::recoverable);
        // It has no file, so the call is blamed.
        template
            .and_then(|it| render(call, &it))
            .map_err(|it| it.map(|problem| problem.origin = None))
    })
    .unknowns(Unknowns::Nested),
];

/// What rendering a template counts as, so that one that calls itself twice ends soon.
const RENDER_STEPS: usize = 50;

/// The shortest path that means the same, without a look at the disk.
pub fn clean(path: &str) -> String {
    let (is_absolute, mut parts) = (path.starts_with('/'), Vec::new());
    for part in path.split('/').filter(|it| !matches!(*it, "" | ".")) {
        if part != ".." || parts.pop_if(|last| *last != "..").is_none() && !is_absolute {
            parts.push(part);
        }
    }
    match (is_absolute, parts.join("/")) {
        (true, path) => format!("/{path}"),
        (false, path) if path.is_empty() => ".".into(),
        (false, path) => path,
    }
}

fn expanded(call: &Call<'_>) -> Outcome<String> {
    match call.text(0).strip_prefix('~') {
        None => Ok(call.text(0).into()),
        Some(rest) if rest.is_empty() || rest.starts_with('/') => {
            Ok(clean(&(call.scope.home().map_err(Error::refused)? + rest)))
        }
        Some(_) => invalid("the home folder of another user cannot be expanded"),
    }
}

/// The bytes of the file that the first argument names.
pub fn read(call: &Call<'_>) -> Outcome<Vec<u8>> {
    let path = clean(&expanded(call)?);
    let bytes = call.scope.read_file(&path).or_else(|problem| match call.scope.entry(&path) {
        Ok(Some(Entry::Folder)) => invalid(format!("`{path}` is a folder")),
        _ => Err(Error::refused(problem)),
    })?;
    bytes.or_invalid(format!("there is no file `{path}`"))
}

fn read_text(call: &Call<'_>) -> Outcome<String> {
    let message = format!("`{}` is not UTF-8 text; `filebase64` reads any file", call.text(0));
    String::from_utf8(read(call)?).ok().or_invalid(message)
}

fn exists(call: &Call<'_>) -> Outcome {
    let path = clean(&expanded(call)?);
    match call.scope.entry(&path).map_err(Error::refused)? {
        None => Ok(false.into()),
        Some(Entry::File) => Ok(true.into()),
        Some(_) => invalid(format!("`{path}` is not a regular file")),
    }
}

fn template_file(call: &Call<'_>) -> Outcome {
    let path = call.text(0);
    let known = call.run.templates.borrow().get(path).cloned();
    let template = match known {
        Some(template) => template,
        None => {
            Expr::parse_template(&clean(path), &read_text(call)?).map_err(Error::recoverable)?
        }
    };
    call.run.templates.borrow_mut().insert(path.into(), template.clone());
    render(call, &template)
}

fn render(call: &Call<'_>, template: &Expr) -> Outcome {
    call.run.spend(RENDER_STEPS)?;
    let names = checked_names(&call[1], template)?;
    call.run.render(template, names, call.scope)
}

#[inline(never)]
fn checked_names(variables: &Value, template: &Expr) -> Outcome<Vec<(Name, Value)>> {
    let Some(given) = variables.fields() else {
        return wrong_type("a map of variables", variables);
    };
    if let Some(name) = given.keys().find(|it| !is_identifier(it)) {
        return invalid(format!("`{name}` cannot be the name of a variable"));
    }
    if let Some(used) = references(template).into_iter().find(|it| !given.contains_key(&it.root)) {
        let problem =
            Problem::new(format!("the template is not given `{}`", used.root)).at(used.origin());
        return Err(Error::recoverable(problem.suggest(&used.root, given.keys().map(|it| &**it))));
    }
    Ok(given.iter().map(|(name, value)| (name.clone(), value.clone())).collect())
}
