//! `expandHelmTemplate`, through the `helm` generator.

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::calls::Delegation;

use super::{file, natives};
use crate::paths;

const OPTIONS: [&str; 6] = ["name", "namespace", "kubeVersion", "thisFile", "execute", "verbose"];

pub fn expand(source: &Source, arguments: &[Value]) -> Result<Value> {
    let chart = natives::text(arguments, 0)?;
    let (values, options) = (natives::object(arguments, 1)?, natives::object(arguments, 2)?);
    check(options)?;
    // Code that has read a secret could put it in a URL.
    if chart.contains(':') {
        return Err(Problem::new("the chart must be a path, not a URL").hint("commit the chart"));
    }
    let this_file = file::text(&options["thisFile"]).ok_or_else(|| {
        Problem::new("it needs the option `thisFile` to find the chart")
            .hint("add `thisFile: std.thisFile`")
    })?;
    // `helm template` leaves `crds/` out.
    let mut params = json!({ "chart": chart, "values": values, "skip-crds": true });
    params["name"] = file::text(&options["name"]).unwrap_or("release-name").into();
    if let Some(version) = file::text(&options["kubeVersion"]) {
        params["kube-version"] = version.into();
    }
    let Expansion { mut resources, problems, .. } = source.delegate(&Delegation {
        generator: "helm".into(),
        path: paths::folder_of(this_file),
        params,
        namespace: file::text(&options["namespace"]).map(Into::into),
    })?;
    if let Some(problem) = problems.into_iter().next() {
        return Err(problem);
    }
    let templates = Vec::from_iter(file::texts(&options["execute"]));
    let is_from = |it: &Resource, template: &str| it.origin.file.ends_with(&format!("/{template}"));
    if let Some(idle) = templates.iter().find(|name| !resources.iter().any(|it| is_from(it, name)))
    {
        return Err(Problem::new(format!("no object comes from the template `{idle}`")));
    }
    resources.retain(|it| templates.is_empty() || templates.iter().any(|name| is_from(it, name)));
    Ok(resources.into_iter().map(|it| it.spec).collect())
}

fn check(options: &Value) -> Result<()> {
    for (name, value) in options.as_object().into_iter().flatten() {
        let (fits, wanted) = match name.as_str() {
            "verbose" => (value.is_boolean(), "a boolean"),
            "execute" => (
                value.as_array().is_some_and(|it| it.iter().all(Value::is_string)),
                "a list of strings",
            ),
            known if OPTIONS.contains(&known) => (value.is_string(), "a string"),
            _ => {
                let problem = Problem::new(format!("the option `{name}` is not supported"));
                return Err(problem.suggest(name, OPTIONS));
            }
        };
        if !fits && !value.is_null() {
            return Err(Problem::new(format!("the option `{name}` must be {wanted}")));
        }
    }
    Ok(())
}
