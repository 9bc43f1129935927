//! Config-management plugins: the operator's tools, and the built-in `qbec`.

use saltern_manifests::Objects;
use saltern_sdk::prelude::*;
use saltern_sdk::protocol::calls::{Tool, ToolRun, steers_programs};
use saltern_sdk::protocol::generator::Setting;
use saltern_sdk::protocol::text::decode_text;

use super::{Job, directory};
use crate::application::{Plugin, PluginParameter};
use crate::glob::{Glob, Slashes};

const QBEC: &str = "qbec";
const QBEC_ENVIRONMENT: &str = "ENVIRONMENT";

pub fn named(job: &Job<'_>, name: &str) -> Result<Expansion> {
    let tools = job.host.tools();
    match (tools.iter().find(|it| it.name == name), &job.source.plugin) {
        (Some(tool), _) if has_discovery(tool) && !discovers(job, tool)? => Err(Problem::new(
            format!("by its `discover`, the tool `{name}` is not for `{}`", job.folder()),
        )),
        (Some(tool), _) => render(job, tool),
        (None, Some(plugin)) if name == QBEC => qbec(job, plugin),
        (None, _) => Err(Problem::new(format!("the config has no tool `{name}`"))
            .hint("a tool runs outside the sandbox, so only `tools` in the config can define one")
            .suggest(name, tools.iter().map(|it| it.name.as_str()).chain([QBEC]))),
    }
}

fn qbec(job: &Job<'_>, plugin: &Plugin) -> Result<Expansion> {
    let names = plugin.env.iter().map(|it| &it.name).filter(|it| *it != QBEC_ENVIRONMENT);
    if let Some(name) = names.chain(plugin.parameters.iter().map(|it| &it.name)).next() {
        return Err(Problem::new(format!(
            "the built-in `qbec` takes `{QBEC_ENVIRONMENT}`, and has no use for `{name}`"
        )));
    }
    let missing =
        || Problem::new(format!("the plugin `qbec` needs `{QBEC_ENVIRONMENT}` in its `env`"));
    let environment = job.environment.expand(&plugin.env.last().ok_or_else(missing)?.value);
    job.delegate("jsonnet", json!({ "env": environment }), &job.application.namespace)
}

/// The first tool whose rule says that the folder is for it.
pub fn discover<'a>(job: &Job<'a>) -> Result<Option<&'a Tool>> {
    for tool in job.host.tools().iter().filter(|it| has_discovery(it)) {
        if discovers(job, tool)? {
            return Ok(Some(tool));
        }
    }
    Ok(None)
}

fn has_discovery(tool: &Tool) -> bool {
    !tool.marks.is_empty() || tool.steps.iter().any(|it| it == "discover")
}

fn discovers(job: &Job<'_>, tool: &Tool) -> Result<bool> {
    let Some(mark) = tool.marks.first().map(|it| it.trim_start_matches("./")) else {
        return Ok(!run(job, tool, &["discover"])?.trim_ascii().is_empty());
    };
    let glob = Glob::new(mark, Slashes::Folders)?;
    let files = directory::files(job.host, &job.folder(), mark.contains('/'))?;
    Ok(files.iter().any(|it| glob.matches(it)))
}

pub fn render(job: &Job<'_>, tool: &Tool) -> Result<Expansion> {
    let name = format!("{} (as `{}` prints it)", job.folder(), tool.name);
    let mut objects = Objects::new(&Setting { renders_only: true, ..Setting::default() });
    objects.add_text(&name, &decode_text(&name, run(job, tool, &["init", "generate"])?)?);
    Ok(objects.take_expansion())
}

/// Runs those of `steps` that the tool has.
fn run(job: &Job<'_>, tool: &Tool, steps: &[&str]) -> Result<Vec<u8>> {
    let mut env = job.environment.variables.clone();
    env.push(("KUBE_API_VERSIONS".into(), job.environment.api_versions(job.host)?.join(",")));
    let (entries, parameters) =
        job.source.plugin.as_ref().map_or((&[][..], &[][..]), |it| (&it.env, &it.parameters));
    for entry in entries {
        let value = job.environment.expand(&entry.value);
        let is_taken = entry.name.starts_with("ARGOCD_") || env.iter().any(|it| it.0 == entry.name);
        env.extend(
            (!is_taken && !steers_programs(&entry.name))
                .then(|| (entry.name.clone(), value.clone())),
        );
        env.push((format!("ARGOCD_ENV_{}", entry.name), value));
    }
    let listed = Some(parameters).filter(|it| !it.is_empty());
    env.push(("ARGOCD_APP_PARAMETERS".into(), serde_json::to_string(&listed)?));
    for PluginParameter { name, string, map, array } in parameters {
        let name = format!("PARAM_{}", escaped(name));
        env.extend(string.iter().map(|it| (name.clone(), it.clone())));
        env.extend(
            map.iter().flatten().map(|(key, it)| (format!("{name}_{}", escaped(key)), it.clone())),
        );
        env.extend(
            array.iter().flatten().enumerate().map(|(at, it)| (format!("{name}_{at}"), it.clone())),
        );
    }
    let steps =
        steps.iter().map(|it| it.to_string()).filter(|it| tool.steps.contains(it)).collect();
    job.host.run_tool(&ToolRun { tool: tool.name.clone(), steps, path: job.folder(), env })
}

fn escaped(name: &str) -> String {
    name.to_uppercase().replace(|it: char| !it.is_ascii_alphanumeric(), "_")
}
