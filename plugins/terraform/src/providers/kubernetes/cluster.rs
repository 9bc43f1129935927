//! Which cluster a provider block names. No other is ever used in its place.

use base64::prelude::{BASE64_STANDARD, Engine};
use saltern_hcl::{Type, Value};
use saltern_sdk::protocol::Resource;
use saltern_sdk::protocol::connection::Selector;
use saltern_sdk::{Problem, Result, Value as Json, json};

use super::object::first;
use super::{flag, needed, single, text, texts, with_each};
use crate::providers::{Attribute, Configuration, Instance, Nested, Schema, member};
use crate::surroundings::Surroundings;

/// The arguments that are text, and the variable that stands in for each.
const TEXTS: [(&str, &str); 13] = [
    ("host", "KUBE_HOST"),
    ("username", "KUBE_USER"),
    ("password", "KUBE_PASSWORD"),
    ("token", "KUBE_TOKEN"),
    ("tls_server_name", "KUBE_TLS_SERVER_NAME"),
    ("client_certificate", "KUBE_CLIENT_CERT_DATA"),
    ("client_key", "KUBE_CLIENT_KEY_DATA"),
    ("cluster_ca_certificate", "KUBE_CLUSTER_CA_CERT_DATA"),
    ("proxy_url", "KUBE_PROXY_URL"),
    ("config_path", "KUBE_CONFIG_PATH"),
    ("config_context", "KUBE_CTX"),
    ("config_context_auth_info", "KUBE_CTX_AUTH_INFO"),
    ("config_context_cluster", "KUBE_CTX_CLUSTER"),
];

pub fn schema() -> Schema {
    let exec = || {
        with_each(Schema::default(), "api_version command", &needed())
            .with("args", texts())
            .with("env", Attribute::optional(Type::map(Type::String)))
    };
    let schema = TEXTS.iter().fold(Schema::default(), |schema, it| schema.with(it.0, text()));
    schema
        .with("insecure", flag())
        .with("config_paths", texts())
        .with("exec", Nested { may_be_argument: true, ..single(exec) })
}

/// Sends `resource` to the cluster of `block`, which has the arguments of [`schema`].
pub fn connect(resource: &mut Resource, instance: &Instance, block: &Value) -> Result<()> {
    let Instance { provider, around, .. } = instance;
    let handling = &mut resource.handling;
    if let Some(name) = offered_by_google(provider) {
        handling.connection = Some(Selector { from: Some(name), ..Selector::default() });
    } else if block.has_unknown() {
        handling.connects_late = true;
    } else {
        let named = |it: Problem| Problem {
            message: format!("`{}`: {}", provider.address, it.message),
            ..it
        };
        handling.connection = Some(Block { arguments: block, around }.selector().map_err(named)?);
    }
    Ok(())
}

/// The id of the GKE cluster that the block is made from, if its token is that of
/// `google_client_config`. The host then signs in itself, under the name that the cluster offers.
fn offered_by_google(provider: &Configuration) -> Option<String> {
    let ids = || provider.upstream.iter().map(|(id, _)| id);
    ids().find(|id| id.contains("data.google_client_config."))?;
    let mut clusters = ids().filter(|id| id.contains("google_container_cluster."));
    clusters.next().filter(|_| clusters.next().is_none()).cloned()
}

struct Block<'a> {
    arguments: &'a Value,
    around: &'a Surroundings,
}

impl Block<'_> {
    fn text(&self, name: &str) -> Option<String> {
        let given = member(self.arguments, name);
        let variable = || self.around.variable(TEXTS.iter().find(|it| it.0 == name)?.1);
        given.as_str().or_else(variable).filter(|it| !it.is_empty()).map(Into::into)
    }

    fn selector(&self) -> Result<Selector> {
        for name in ["config_context_auth_info", "config_context_cluster"] {
            if self.text(name).is_some() {
                let problem = Problem::new(format!("`{name}` is not supported"));
                return Err(problem.hint("name a context with `config_context`"));
            }
        }
        let (files, host, context) =
            (self.files()?, self.text("host"), self.text("config_context"));
        let (cluster, user) = (self.cluster(), self.user());
        let has_own = [&cluster, &user].iter().any(|it| **it != json!({}));
        let trusted = Selector { trusted: true, ..Selector::default() };
        match host {
            Some(host) if has_own || files.is_empty() => {
                Ok(Selector { kubeconfig: Some(kubeconfig(&host, cluster, &user)), ..trusted })
            }
            Some(_) if context.is_some() => {
                Err(Problem::new("`host` and `config_context` both say where to go"))
            }
            Some(host) => Ok(Selector { files, server: Some(with_scheme(&host)), ..trusted }),
            None if has_own => Err(Problem::new("credentials and TLS settings need a `host`")
                .hint("they cannot be mixed with a kubeconfig")),
            None if !files.is_empty() => Ok(Selector { files, context, ..trusted }),
            None if self.around.source.setting().names_cluster => {
                Ok(Selector { context, ..Selector::default() })
            }
            // Nothing is reached, and the cluster may yet be named for the apply.
            None if self.around.source.setting().checks_only => Ok(Selector::default()),
            None => Err(Problem::new("it names no cluster")
                .hint("set `config_path`, `host` or `KUBE_CONFIG_PATH`, or pass `--context`")),
        }
    }

    fn files(&self) -> Result<Vec<String>> {
        if member(self.arguments, "load_config_file").as_bool() == Some(false) {
            return Ok(Vec::new());
        }
        let listed = member(self.arguments, "config_paths");
        let mut paths =
            Vec::from_iter(listed.items().into_iter().flatten().filter_map(Value::as_str));
        let (one, is_written) =
            (self.text("config_path"), !member(self.arguments, "config_path").is_null());
        if let Some(one) = one.as_ref().filter(|_| is_written || paths.is_empty()) {
            paths = vec![one];
        }
        if paths.is_empty() {
            paths.extend(
                self.around.variable("KUBE_CONFIG_PATHS").into_iter().flat_map(|it| it.split(':')),
            );
        }
        paths.into_iter().filter(|it| !it.is_empty()).map(|it| self.around.absolute(it)).collect()
    }

    /// Members of a kubeconfig, from pairs of their names there and here.
    fn members(&self, names: &[(&str, &str)]) -> Json {
        let member = |(theirs, ours): &(&str, &str)| {
            let text = self.text(ours)?;
            let text = if theirs.ends_with("-data") { BASE64_STANDARD.encode(text) } else { text };
            Some((theirs.to_string(), text))
        };
        names.iter().filter_map(member).collect()
    }

    fn cluster(&self) -> Json {
        let mut cluster = self.members(&[
            ("certificate-authority-data", "cluster_ca_certificate"),
            ("tls-server-name", "tls_server_name"),
            ("proxy-url", "proxy_url"),
        ]);
        let variable =
            || self.around.variable("KUBE_INSECURE").is_some_and(|it| matches!(it, "true" | "1"));
        if member(self.arguments, "insecure").as_bool().unwrap_or_else(variable) {
            cluster["insecure-skip-tls-verify"] = true.into();
        }
        cluster
    }

    fn user(&self) -> Json {
        let mut user = self.members(&[
            ("token", "token"),
            ("username", "username"),
            ("password", "password"),
            ("client-certificate-data", "client_certificate"),
            ("client-key-data", "client_key"),
        ]);
        let exec = first(self.arguments, "exec").to_json();
        if !exec.is_null() {
            let variables = exec["env"].as_object().into_iter().flatten();
            let env = Json::from_iter(
                variables.map(|(name, value)| json!({ "name": name, "value": value })),
            );
            let args = exec["args"].as_array().cloned().unwrap_or_default();
            user["exec"] = json!({ "apiVersion": exec["api_version"], "command": exec["command"], "args": args, "env": env });
        }
        user
    }
}

fn with_scheme(host: &str) -> String {
    if host.contains("://") { host.into() } else { format!("https://{host}") }
}

fn kubeconfig(host: &str, mut cluster: Json, user: &Json) -> String {
    let name = with_scheme(host);
    cluster["server"] = name.as_str().into();
    let whole = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": name,
        "clusters": [{ "name": name, "cluster": cluster }],
        "users": [{ "name": name, "user": user }],
        "contexts": [{ "name": name, "context": { "cluster": name, "user": name } }],
    });
    whole.to_string()
}
