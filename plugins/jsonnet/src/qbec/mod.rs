//! A qbec app, as `qbec show` and `qbec apply` read it.

mod app;
mod components;
mod directives;
mod file;
mod helm;
mod natives;
mod yaml;

use rsjsonnet_lang::arena::Arena;
use saltern_manifests::{Objects, documents};
use saltern_sdk::prelude::*;
use saltern_sdk::protocol::connection::Selector;

use crate::params::{Params, Variables};
use crate::paths;
use crate::vm::{Variable, Vm};
pub use app::App;
use app::Environment;
use components::Component;

pub fn expand(
    source: &Source,
    app: &App,
    params: &Params,
    objects: &mut Objects,
) -> Result<Expansion> {
    let setting = source.setting();
    let environment = app.environment(params, setting)?;
    let components = components::chosen(source, app, environment)?;
    let namespace = setting.namespace.clone().or(environment.default_namespace.clone());
    let namespace = namespace.unwrap_or_else(|| "default".into());

    let arena = Arena::new();
    let libraries = params.jpath.iter().map(String::as_str).chain(app.spec_texts("libPaths"));
    let libraries = libraries.map(|it| paths::join(".", it)).collect();
    let mut vm = Vm::new(&arena, source, libraries, natives::DIALECT)?;
    set_variables(&mut vm, app, environment, params, &namespace)?;
    for component in &components {
        for (mut object, origin) in evaluate(&mut vm, source, app, component, params)? {
            for file in app.processors("postProcessor") {
                object = post_process(&mut vm, &file, object)?;
            }
            match label(&mut object, app, environment, component) {
                Ok(()) => objects.add_value(object, origin),
                Err(problem) => objects.add_problem(problem.at(origin)),
            }
        }
    }

    let mut expansion = objects.take_expansion();
    expansion.name = Some(app.stack_name(environment));
    if !setting.renders_only {
        directives::lower(&mut expansion, &namespace);
        expansion.connection =
            Selector { namespace: Some(namespace), ..environment.cluster.clone() };
    }
    Ok(expansion)
}

fn set_variables(
    vm: &mut Vm<'_>,
    app: &App,
    environment: &Environment,
    params: &Params,
    namespace: &str,
) -> Result<()> {
    let defaults = app.variables("external").filter(|it| !it.declared["default"].is_null());
    let defaults =
        defaults.map(|it| (it.name.into(), Variable::Data(it.declared["default"].clone())));
    let mut variables = Variables::from_iter(defaults);
    variables.extend(params.external.clone());
    let own = [
        ("env", json!(environment.name)),
        ("envProperties", merged(&app.spec()["baseProperties"], &environment.properties)),
        ("defaultNs", json!(namespace)),
        ("tag", json!("")),
        ("cleanMode", json!("off")),
    ];
    let own = own.map(|(name, value)| (format!("qbec.io/{name}"), value));
    let mut names = Vec::from_iter(variables.keys().cloned());
    let mut set_own = |vm: &mut Vm<'_>, name: String, value| {
        if names.contains(&name) {
            return Err(Problem::new(format!(
                "the app sets `{name}` itself, so it cannot be given"
            )));
        }
        vm.set_external(&name, &Variable::Data(value))?;
        names.push(name);
        Ok(())
    };
    variables.iter().try_for_each(|(name, variable)| vm.set_external(name, variable))?;
    own.into_iter().try_for_each(|(name, value)| set_own(vm, name, value))?;
    for variable in app.variables("computed") {
        let (code, origin) = app.code_of(&variable);
        let value = vm.evaluate_code(code, origin)?;
        set_own(vm, variable.name.into(), value)?;
    }
    for file in app.processors("preProcessor") {
        let value = vm.evaluate_file(&file, &[])?;
        set_own(vm, format!("computed.qbec.io/{}", paths::stem(&file)), value)?;
    }
    Ok(())
}

/// Objects merge deeply. Anything else in `over`, null too, takes the place of what is in `base`.
fn merged(base: &Value, over: &Value) -> Value {
    let mut all = base.as_object().cloned().unwrap_or_default();
    for (key, value) in over.as_object().into_iter().flatten() {
        let are_objects = value.is_object() && base[key].is_object();
        all.insert(
            key.clone(),
            if are_objects { merged(&base[key], value) } else { value.clone() },
        );
    }
    all.into()
}

fn evaluate(
    vm: &mut Vm<'_>,
    source: &Source,
    app: &App,
    component: &Component,
    params: &Params,
) -> Result<Vec<(Value, Origin)>> {
    let is_its = |it: &app::Declared<'_>| {
        file::texts(&it.declared["components"]).any(|it| it == component.name)
    };
    let arguments = app.variables("topLevel").filter(is_its);
    let arguments =
        Vec::from_iter(arguments.filter_map(|it| Some((it.name, params.top_level.get(it.name)?))));
    let mut found = Vec::new();
    for file in &component.files {
        if file.ends_with(".jsonnet") {
            extract(vm.evaluate_file(file, &arguments)?, "$", &Origin::new(file, 0), &mut found)?;
            continue;
        }
        let broken = || Problem::new(format!("`{file}` is a link to nothing"));
        for document in documents(file, &source.read_text(file)?.ok_or_else(broken)?)? {
            extract(document.value, "$", &Origin::new(file, document.line as usize), &mut found)?;
        }
    }
    found.sort_by_cached_key(|(object, _)| {
        let parts =
            [&object["metadata"]["namespace"], &object["kind"], &object["metadata"]["name"]];
        parts.map(|it| it.as_str().unwrap_or_default()).join(":")
    });
    Ok(found)
}

fn has_type(value: &Value) -> bool {
    ["apiVersion", "kind"].iter().all(|key| value[key].as_str().is_some_and(|it| !it.is_empty()))
}

/// The objects anywhere in `value`, which is at `path` in a component's output.
fn extract(
    mut value: Value,
    path: &str,
    origin: &Origin,
    found: &mut Vec<(Value, Origin)>,
) -> Result<()> {
    let fail = |what: &str| Err(Problem::new(format!("`{path}` {what}")).at(origin.clone()));
    let has_name = ["name", "generateName"].iter().any(|key| value["metadata"][key].is_string());
    match (has_type(&value), value["items"].is_array()) {
        (true, true) => {
            return extract(value["items"].take(), &format!("{path}.items"), origin, found);
        }
        (true, false) if !has_name => return fail("is an object with no `metadata.name`"),
        (true, false) => {
            found.push((value, origin.clone()));
            return Ok(());
        }
        (false, _) => {}
    }
    let mut inner = |step: String, value| extract(value, &[path, &step].concat(), origin, found);
    match value {
        Value::Null => Ok(()),
        Value::Array(items) => {
            (0..).zip(items).try_for_each(|(at, it)| inner(format!("[{at}]"), it))
        }
        Value::Object(all) => {
            all.into_iter().try_for_each(|(key, it)| inner(format!(".{key}"), it))
        }
        _ => fail("is not a Kubernetes object, nor in one that has an `apiVersion` and a `kind`"),
    }
}

fn post_process(vm: &mut Vm<'_>, file: &str, object: Value) -> Result<Value> {
    let object = vm.evaluate_file(file, &[("object", &Variable::Data(object))])?;
    if has_type(&object) && !object["items"].is_array() {
        return Ok(object);
    }
    Err(Problem::new("a post-processor must give one Kubernetes object").at(Origin::new(file, 0)))
}

fn label(
    object: &mut Value,
    app: &App,
    environment: &Environment,
    component: &Component,
) -> Result<()> {
    let metadata = object["metadata"].as_object_mut();
    let metadata = metadata.ok_or_else(|| Problem::new("an object has no `metadata`"))?;
    if metadata.get("name").is_some_and(|it| it.as_str().is_some_and(|it| !it.is_empty())) {
        metadata.shift_remove("generateName");
    }
    let of_component = ("qbec.io/component", component.name.as_str());
    let mut labels =
        vec![("qbec.io/application", app.name()), ("qbec.io/environment", &environment.name)];
    labels.extend((app.spec()["addComponentLabel"] == true).then_some(of_component));
    for (field, added) in [("labels", labels), ("annotations", vec![of_component])] {
        let map = metadata.entry(field).or_insert(Value::Null);
        if map.is_null() {
            *map = json!({});
        }
        let no_map = || Problem::new(format!("`metadata.{field}` must be a mapping"));
        let map = map.as_object_mut().ok_or_else(no_map)?;
        for (key, value) in map.iter_mut() {
            match value {
                Value::String(_) => {}
                Value::Null => *value = "".into(),
                _ => {
                    return Err(Problem::new(format!(
                        "`{key}` in `metadata.{field}` must be text"
                    )));
                }
            }
        }
        map.extend(added.into_iter().map(|(key, value)| (key.into(), value.into())));
    }
    Ok(())
}
