//! `helm_release`, as a nested stack of the `helm` generator.

use saltern_hcl::{Step, Type, Value};
use saltern_sdk::protocol::generator::Dependency;
use saltern_sdk::protocol::{Object, Resource, STACK_KIND, pointer};
use saltern_sdk::{Problem, Result, Value as Json};

use super::arguments;
use crate::providers::kubernetes::cluster;
use crate::providers::kubernetes::object::{self, blocks_of, first, is_on};
use crate::providers::{
    Instance, ResourceType, Schema, compact, member, output, pointer_to, resource, with,
};

pub struct Release(pub Schema);

/// Each argument that goes to the generator as it is, with its name there.
const PARAMETERS: [(&str, &str); 7] = [
    ("name", "name"),
    ("values", "value-texts"),
    ("create_namespace", "create-namespace"),
    ("skip_crds", "skip-crds"),
    ("disable_webhooks", "skip-hooks"),
    ("wait_for_jobs", "wait-for-jobs"),
    ("max_history", "max-history"),
];

/// In the order in which they are applied.
const SETTINGS: [&str; 4] = ["set", "set_list", "set_sensitive", "set_wo"];

fn settings(arguments: &Value) -> Value {
    let mut all = Vec::new();
    for name in SETTINGS {
        if member(arguments, name).is_unknown() {
            return Value::unknown(Type::Any);
        }
        for setting in blocks_of(arguments, name) {
            let value = member(&setting, "value");
            let is_secret = value.has_sensitive() || matches!(name, "set_sensitive" | "set_wo");
            let value = match value.items() {
                _ if value.has_unknown() => Value::unknown(Type::String),
                Some(items) => format!(
                    "{{{}}}",
                    Vec::from_iter(items.iter().filter_map(Value::as_str)).join(",")
                )
                .into(),
                None => value.as_str().unwrap_or_default().into(),
            };
            let form = Some(member(&setting, "type")).filter(|it| it.as_str() != Some(""));
            let named =
                [("name", member(&setting, "name")), ("value", value.sensitive_if(is_secret))];
            all.push(compact(named.into_iter().chain(form.map(|it| ("type", it)))));
        }
    }
    Value::tuple(all)
}

/// The parameters `chart` and `repository`. A repository that is no URL is a folder of charts.
fn whereabouts(instance: &Instance) -> [(&'static str, Value); 2] {
    let (chart, repository) = (instance.argument("chart"), instance.argument("repository"));
    let folder = repository.as_str().unwrap_or_default();
    let (Some(name), false) = (chart.as_str(), repository.is_unknown() || folder.contains("://"))
    else {
        return [("chart", chart), ("repository", repository)];
    };
    let path = if folder.is_empty() || name.contains('/') {
        name.into()
    } else {
        format!("{folder}/{name}")
    };
    let path = if path.starts_with('/') { relative(instance.around.folder(), &path) } else { path };
    [("chart", path.into()), ("repository", Value::null(Type::String))]
}

fn relative(folder: &str, path: &str) -> String {
    let [from, to] =
        [folder, path].map(|it| Vec::from_iter(it.split('/').filter(|it| !it.is_empty())));
    let shared = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
    [vec!["."], vec![".."; from.len() - shared], to[shared..].to_vec()].concat().join("/")
}

fn stack(instance: &Instance) -> Result<Resource> {
    let arguments = instance.arguments;
    let version = match instance.argument("version") {
        version if version.is_null() && is_on(arguments, "devel") => ">0.0.0-0".into(),
        version => version,
    };
    let own = [
        ("version", version),
        ("settings", settings(arguments)),
        ("as-helm", true.into()),
        ("report", true.into()),
    ];
    let passed = PARAMETERS.map(|(ours, theirs)| (theirs, instance.argument(ours)));
    let spec = Value::object([
        ("path", ".".into()),
        ("generator", "helm".into()),
        ("params", compact(passed.into_iter().chain(whereabouts(instance)).chain(own))),
        ("connection", Value::object([("namespace", instance.argument("namespace"))])),
    ]);
    let mut stack = resource(STACK_KIND, &spec);
    cluster::connect(&mut stack, instance, &first(&instance.provider.arguments, "kubernetes"))?;
    stack.handling.as_one = true;
    stack.handling.replace_on = vec!["/params/name".into(), "/connection/namespace".into()];
    if is_on(arguments, "wait") || is_on(arguments, "atomic") {
        let seconds = member(arguments, "timeout").as_i64().and_then(|it| u64::try_from(it).ok());
        let wrong =
            || Problem::new("`timeout` must be a whole number of seconds").field("/timeout");
        stack.handling.ready_within = Some(seconds.ok_or_else(wrong)?);
    }
    Ok(stack)
}

fn metadata(instance: &Instance, release: &Value, found: &Dependency) -> Value {
    if release.is_unknown() || found.action.is_change() && found.incomplete {
        return Value::unknown(Type::Any);
    }
    // The host marks all of the output or none. The generator has cloaked each sensitive setting.
    let has_secret = pointer::touched(&found.outputs.sensitive, "/release");
    let text = |name| Value::from(member(release, name).as_str().unwrap_or_default());
    let values = Value::from(member(release, "values").to_json_text());
    let own = [
        ("app_version", text("app-version")),
        ("notes", text("notes").sensitive_if(has_secret && text("notes").as_str() != Some(""))),
        ("values", values.sensitive_if(instance.argument("values").has_sensitive())),
    ];
    let same = ["name", "namespace", "revision", "chart", "version"];
    Value::object(same.map(|name| (name, member(release, name))).into_iter().chain(own))
}

impl ResourceType for Release {
    fn schema(&self) -> &Schema {
        &self.0
    }

    fn lower(&self, instance: &Instance) -> Result<Option<Resource>> {
        if object::must_wait(instance.arguments, "devel wait atomic timeout") {
            return Ok(None);
        }
        arguments::check(instance)?;
        stack(instance).map(Some)
    }

    fn read(&self, instance: &Instance, found: &Dependency) -> Result<Value> {
        let release = output(found, "release");
        let metadata = metadata(instance, &release, found);
        // Only the syntax of the provider block tells which version the module is written for.
        let is_version_2 = instance.provider.blocks.iter().any(|it| it == "kubernetes");
        let version = Some(instance.argument("version")).filter(|it| !it.is_null());
        let own = [
            ("id", instance.argument("name")),
            ("status", "deployed".into()),
            ("version", version.unwrap_or_else(|| member(&release, "version"))),
            ("metadata", if is_version_2 { Value::tuple([metadata]) } else { metadata }),
        ];
        Ok(with(instance.arguments, own))
    }

    fn pointers(&self, _: &Instance, path: &[Step]) -> Result<Vec<String>> {
        let written = pointer_to(path);
        let (name, rest) = (
            pointer::keys(&written).next().unwrap_or_default(),
            pointer_to(path.get(1..).unwrap_or(&[])),
        );
        let parameter = match &*name {
            "" => {
                return Ok(["chart", "repository", "version", "value-texts", "settings"]
                    .map(|it| format!("/params/{it}"))
                    .into());
            }
            "chart" | "repository" | "version" => &name,
            "set" | "set_list" | "set_sensitive" => {
                let problem = Problem::new(format!("changes to `{name}` alone cannot be ignored"));
                return Err(problem.hint("put those settings in `values`, or ignore `all`"));
            }
            _ => PARAMETERS.iter().find(|it| it.0 == name).map_or("", |it| it.1),
        };
        Ok(Vec::from_iter((!parameter.is_empty()).then(|| format!("/params/{parameter}{rest}"))))
    }

    fn import(&self, instance: &Instance, id: &str) -> Result<Object> {
        let (namespace, name) = id.split_once('/').unwrap_or(("default", id));
        let fits = |argument: &str, given: &str| {
            instance.argument(argument).as_str().is_none_or(|it| it == given)
        };
        if !fits("name", name) || !fits("namespace", namespace) {
            return Err(Problem::new(
                "the import's `id` names another release than the resource does",
            ));
        }
        Ok(Object::new())
    }

    fn inherit(&self, instance: &Instance, _: &Json) -> Result<Option<Resource>> {
        let mut stack = stack(instance)?;
        stack.handling.adopts = Some(Object::new());
        Ok(Some(stack))
    }
}
