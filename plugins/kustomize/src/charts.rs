//! `helmCharts`, which the `helm` generator renders.

use saltern_manifests::tree::Rules;
use saltern_sdk::prelude::*;
use saltern_sdk::protocol::calls::Delegation;

use crate::folder::{self, Folder};
use crate::generators::Generated;
use crate::node::Node;
use crate::object::Object;
use crate::patch;
use crate::setting::{Setting, Settings};

pub const FIELDS: &str = "name version repo releaseName namespace additionalValuesFiles valuesFile \
    valuesInline valuesMerge includeCRDs skipHooks skipTests apiVersions kubeVersion nameTemplate \
    debug devel";
pub const GLOBALS: &str = "chartHome configHome";
/// The fields of `helmChartInflationGenerator`, with their present names.
const FORMER_FIELDS: [(&str, &str); 8] = [
    ("chartName", "name"),
    ("chartVersion", "version"),
    ("chartRepoUrl", "repo"),
    ("chartHome", "chartHome"),
    ("values", "valuesFile"),
    ("valuesLocal", "valuesInline"),
    ("valuesMerge", "valuesMerge"),
    ("releaseName", "releaseName"),
];

/// Each chart of a kustomization, and the same as a generator's config.
pub fn listed<'a>(kustomization: &Setting<'a>) -> Result<Vec<(Setting<'a>, Settings)>> {
    let globals = kustomization.get("helmGlobals");
    globals.allow(GLOBALS)?;
    let mut charts = Vec::new();
    for chart in kustomization.get("helmCharts").items()? {
        chart.allow(FIELDS)?;
        let members = chart.members()?.into_iter().map(|(key, it)| (key, it.value.clone()));
        charts.push((chart, members.collect::<Value>()));
    }
    for chart in kustomization.get("helmChartInflationGenerator").items()? {
        chart.allow(&FORMER_FIELDS.map(|(former, _)| former).join(" "))?;
        let members = FORMER_FIELDS.map(|(former, key)| (key, chart.get(former).value.clone()));
        charts.push((chart, members.into_iter().collect()));
    }
    let configure = |(chart, mut config): (Setting<'a>, Value)| {
        for key in GLOBALS.split(' ').filter(|_| globals.is_set()) {
            config[key] = globals.get(key).value.clone();
        }
        let settings = Settings::of_value(config, chart.origin());
        (chart, settings)
    };
    Ok(charts.into_iter().map(configure).collect())
}

pub fn render(folder: &Folder, chart: &Setting, outer_namespace: &str) -> Result<Generated> {
    let run = folder.run;
    let text = |key| chart.get(key).text();
    let or = |text: String, default: &str| if text.is_empty() { default.to_owned() } else { text };
    let (name, repository, version) =
        (chart.get("name").required_text()?, text("repo")?, text("version")?);
    let home = or(text("chartHome")?, "charts");
    let local = match repository.is_empty() || version.is_empty() {
        true => format!("{home}/{name}"),
        false => format!("{home}/{name}-{version}/{name}"),
    };
    let local = Some(local).filter(|it| folder.has_folder(it));
    let mut params = match &local {
        Some(local) => json!({ "chart": folder::join("", local) }),
        None if repository.is_empty() => {
            let path = folder.name_of(&format!("{home}/{name}"));
            return Err(Problem::new(format!("there is no chart at `{path}`, and no `repo`")));
        }
        None if repository.starts_with("oci://") => {
            json!({ "chart": format!("{}/{name}", repository.trim_end_matches('/')) })
        }
        None => json!({ "chart": name, "repository": repository }),
    };
    let version = or(version, if chart.get("devel").flag()? { ">0.0.0-0" } else { "" });
    if local.is_none() && !version.is_empty() {
        params["version"] = version.into();
    }
    if text("nameTemplate")?.contains("{{") {
        return Err(chart
            .get("nameTemplate")
            .fail("is not supported")
            .hint("give a `releaseName`"));
    }
    params["name"] = or(or(text("releaseName")?, &text("nameTemplate")?), "release-name").into();
    params["values"] = values(folder, chart, local.as_deref())?;
    params["skip-crds"] = (!chart.get("includeCRDs").flag()?).into();
    params["skip-hooks"] = chart.get("skipHooks").flag()?.into();
    params["skip-tests"] = chart.get("skipTests").flag()?.into();
    params["api-versions"] = match chart.get("apiVersions").texts()? {
        own if own.is_empty() => run.api_versions.clone().into(),
        own => own.into(),
    };
    let operators = run.source.setting().kube_version.as_deref().unwrap_or_default();
    if let Some(version) = Some(or(text("kubeVersion")?, operators)).filter(|it| !it.is_empty()) {
        params["kube-version"] = version.into();
    }
    let namespace = Some(or(text("namespace")?, outer_namespace)).filter(|it| !it.is_empty());
    let path = folder.route_to("")?;
    let inside = format!("{path}/");
    let rendered =
        run.source.delegate(&Delegation { generator: "helm".into(), path, params, namespace })?;
    if let Some(problem) = rendered.problems.into_iter().next() {
        return Err(problem);
    }
    let mut objects = Vec::new();
    for Resource { spec, mut origin, .. } in rendered.resources {
        if let Some(file) = origin.file.strip_prefix(&inside) {
            origin.file = folder.name_of(file);
        }
        let node = Node::from(spec);
        run.count_nodes(node.weight())?;
        let mut object = Object::new(run, node, origin);
        object.history.is_from_chart = true;
        objects.push(object);
    }
    Ok(Generated { objects, behavior: "create" })
}

/// All of them as one, since the additional files go above the inline values.
fn values(folder: &Folder, chart: &Setting, local: Option<&str>) -> Result<Value> {
    let mode = chart.get("valuesMerge").choice(&["override", "merge", "replace"])?;
    let inline = chart.get("valuesInline");
    let has_inline = !inline.members()?.is_empty();
    let file = Some(chart.get("valuesFile").text()?).filter(|it| !it.is_empty());
    let as_helm_reads = |entry: &str| {
        let (name, text) = folder.read_text(entry)?;
        let mut all = json!({});
        for (_, tree) in saltern_manifests::trees(&name, &text, Rules::Go)? {
            overlay(&mut all, saltern_manifests::kubectl_value(tree, &name)?);
        }
        Ok::<_, Problem>(all)
    };
    let mut values = match (has_inline, mode) {
        (false, _) => file.as_deref().map_or(Ok(json!({})), as_helm_reads)?,
        (true, "replace") => inline.value.clone(),
        (true, _) => {
            // The chart's own values are below these anyway, unless they are to win.
            let own = local.filter(|_| mode == "merge").map(|it| format!("{it}/values.yaml"));
            let from_file = match file.or(own) {
                Some(entry) => {
                    let (name, text) = folder.read_text(&entry)?;
                    let trees = saltern_manifests::trees(&name, &text, Rules::Kustomize)?;
                    trees.into_iter().next().map(|(_, tree)| Node::from(tree))
                }
                None if mode == "merge" => {
                    let why = "cannot be `merge` for a remote chart with no `valuesFile`";
                    return Err(chart.get("valuesMerge").fail(why));
                }
                None => None,
            };
            let inline = Some(Node::from(inline.value.clone()));
            let (below, above) =
                if mode == "merge" { (inline, from_file) } else { (from_file, inline) };
            let merged = patch::merge(&folder.run.schema, below, above)?;
            merged.unwrap_or_else(Node::empty_map).into_value()?
        }
    };
    for entry in chart.get("additionalValuesFiles").texts()? {
        overlay(&mut values, as_helm_reads(&entry)?);
    }
    Ok(values)
}

/// As Helm joins two files of values: a null stays, to delete a default later.
fn overlay(below: &mut Value, above: Value) {
    match (below, above) {
        (Value::Object(below), Value::Object(above)) => {
            above
                .into_iter()
                .for_each(|(key, it)| overlay(below.entry(key).or_insert(Value::Null), it));
        }
        (below, above) => *below = above,
    }
}
