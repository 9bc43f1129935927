//! The config's `tools`, which are spelt as Argo CD's config-management plugins.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use saltern_model::{Context, Problem, Result};
use saltern_sandbox::Tool;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::inputs;

/// The key of the older form, in the ConfigMap `argocd-cm`.
const LIST: &str = "configManagementPlugins";

/// One item of the config: a file of definitions or one definition, and what the operator adds.
#[derive(Clone, Deserialize)]
pub struct Entry {
    pub file: Option<PathBuf>,
    #[serde(default)]
    decrypt: bool,
    #[serde(default)]
    env: BTreeMap<String, String>,
    #[serde(flatten)]
    definition: serde_json::Map<String, Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Definition {
    name: String,
    version: String,
    init: Command,
    generate: Command,
    discover: Discover,
    /// These only describe the tool to Argo CD's web page.
    #[serde(rename = "parameters")]
    _parameters: IgnoredAny,
    /// Each run has a checkout of its own, with the commit's modes.
    #[serde(rename = "lockRepo")]
    _lock_repo: bool,
    #[serde(rename = "preserveFileMode")]
    _preserve_file_mode: bool,
    provide_git_creds: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Command {
    command: Vec<String>,
    args: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Discover {
    file_name: Option<String>,
    find: Find,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Find {
    glob: Option<String>,
    command: Vec<String>,
    args: Vec<String>,
}

pub fn read(entries: &[Entry]) -> Result<Vec<Tool>> {
    let mut tools: Vec<Tool> = Vec::new();
    for entry in entries {
        let place = || match &entry.file {
            Some(file) => format!("in the tools of `{}`", file.display()),
            None => "in the config's `tools`".into(),
        };
        for definition in entry.definitions().context(place)? {
            let tool = entry.tool(definition).context(place)?;
            if tools.iter().any(|it| it.name == tool.name) {
                return Err(Problem::new(format!("two tools are named `{}`", tool.name)));
            }
            tools.push(tool);
        }
    }
    Ok(tools)
}

impl Entry {
    fn definitions(&self) -> Result<Vec<Value>> {
        match (&self.file, self.definition.keys().next()) {
            (Some(_), Some(key)) => {
                Err(Problem::new(format!("`{key}` cannot stand beside `file`")))
            }
            (Some(file), None) => in_file(file),
            (None, _) => Ok(vec![self.definition.clone().into()]),
        }
    }

    fn tool(&self, mut written: Value) -> Result<Tool> {
        if written["kind"] == "ConfigManagementPlugin" && written["spec"].is_object() {
            written["spec"]["name"] = written["metadata"]["name"].clone();
            written = written["spec"].take();
        }
        let Definition { name, version, init, generate, discover, provide_git_creds, .. } =
            serde_json::from_value(written)?;
        if name.is_empty() || generate.command.is_empty() {
            return Err(Problem::new("a tool needs a `name` and a `generate.command`"));
        }
        if provide_git_creds {
            return Err(Problem::new(format!("`provideGitCreds` of `{name}` is not supported")));
        }
        let Find { glob, command, args } = discover.find;
        let steps =
            [("init", init), ("generate", generate), ("discover", Command { command, args })];
        let steps = steps.into_iter().filter(|(_, it)| !it.command.is_empty());
        Ok(Tool {
            name: if version.is_empty() { name } else { format!("{name}-{version}") },
            steps: steps.map(|(step, it)| (step.into(), [it.command, it.args].concat())).collect(),
            marks: Vec::from_iter(discover.file_name.or(glob)),
            env: self.env.clone(),
            sees_filtered: self.decrypt,
        })
    }
}

/// A plugin's own file, `argocd-cm`, or the ConfigMap that holds a sidecar's `plugin.yaml`.
fn in_file(file: &Path) -> Result<Vec<Value>> {
    let mut whole: Value = inputs::read_yaml(file)?;
    if whole["kind"] == "ConfigMap" {
        let text = whole["data"][LIST].as_str().or(whole["data"]["plugin.yaml"].as_str());
        let lacks = || Problem::new(format!("the ConfigMap has no `{LIST}` and no `plugin.yaml`"));
        whole = serde_yaml::from_str(text.ok_or_else(lacks)?)?;
    }
    Ok(match whole {
        Value::Array(all) => all,
        one => vec![one],
    })
}
