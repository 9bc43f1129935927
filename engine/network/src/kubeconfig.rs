//! From kubeconfigs to one context's settings.

use std::path::PathBuf;

use kube::Config;
use kube::config::{Kubeconfig, KubeconfigError};
use saltern_model::{Origin, Problem, Result, because};

use crate::address::Route;
use crate::transport::cause;
use crate::{Address, Operator};

/// A context's name and settings, or `None` if the operator has no cluster.
pub fn of_operator(operator: &Operator, context: Option<&str>) -> Result<Option<(String, Config)>> {
    let merged = merged(&operator.kubeconfigs)?;
    let context = context.or(operator.context.as_deref());
    if context.is_some() || merged.current_context.is_some() {
        return choose(merged, context).map(Some);
    }
    let own_account = || {
        let config = Config::incluster()
            .map_err(|error| because("cannot use this pod's service account", error))?;
        Ok(("in-cluster".into(), config))
    };
    operator.in_cluster.then(own_account).transpose()
}

/// The same for a kubeconfig that a source or a resource gave, which has no authority here.
pub fn of_text(text: &str, context: Option<&str>) -> Result<(String, Config)> {
    let given = Kubeconfig::from_yaml(text).map_err(|error| unreadable(None, &error))?;
    let clusters = given.clusters.iter().filter_map(|it| it.cluster.as_ref());
    let users = given.auth_infos.iter().filter_map(|it| it.auth_info.as_ref());
    let of_clusters =
        clusters.map(|it| ("certificate-authority", it.certificate_authority.is_some()));
    let of_users = users.flat_map(|user| {
        [
            ("exec", user.exec.is_some()),
            ("auth-provider", user.auth_provider.is_some()),
            ("tokenFile", user.token_file.is_some()),
            ("client-certificate", user.client_certificate.is_some()),
            ("client-key", user.client_key.is_some()),
        ]
    });
    if let Some((field, _)) = of_clusters.chain(of_users).find(|(_, is_set)| *is_set) {
        return Err(Problem::new(format!(
            "a kubeconfig from a source or a resource cannot have `{field}`, which runs a program or reads a file"
        ))
        .hint("give `token` or the `-data` fields, or put it in KUBECONFIG and name its `context`"));
    }
    choose(given, context)
}

/// As kubectl merges them: a missing file is skipped, and an empty value sets nothing.
fn merged(files: &[PathBuf]) -> Result<Kubeconfig> {
    let mut merged = Kubeconfig::default();
    for file in files.iter().filter(|file| file.try_exists().unwrap_or(true)) {
        let unreadable = |error| unreadable(Some(file), &error);
        let mut next = Kubeconfig::read_from(file).map_err(unreadable)?;
        next.current_context.take_if(|name| name.is_empty());
        merged = merged.merge(next).map_err(unreadable)?;
    }
    Ok(merged)
}

/// The parser's own words are left out, as they quote the lines around the mistake.
fn unreadable(file: Option<&PathBuf>, error: &KubeconfigError) -> Problem {
    let name =
        file.map_or("the kubeconfig".into(), |it| format!("the kubeconfig `{}`", it.display()));
    let KubeconfigError::Parse(error) = error else {
        return Problem::new(format!("cannot read {name}: {}", cause(error)));
    };
    let line = error.location().and_then(|it| usize::try_from(it.line()).ok());
    let place = line.map(|line| format!(" at line {line}")).unwrap_or_default();
    let problem = Problem::new(format!("{name} is malformed{place}"));
    match file.zip(line) {
        Some((file, line)) => problem.at(Origin::new(file.display().to_string(), line)),
        None => problem,
    }
}

fn choose(mut all: Kubeconfig, context: Option<&str>) -> Result<(String, Config)> {
    let name = context.map(str::to_owned).or(all.current_context.take());
    let name = name.ok_or_else(|| Problem::new("the kubeconfig has no current context"))?;
    let Some(found) = all.contexts.iter().find(|it| it.name == name) else {
        let known = all.contexts.iter().map(|it| it.name.as_str());
        let problem = Problem::new(format!("the kubeconfig has no context `{name}`"));
        return Err(problem.suggest(&name, known));
    };
    let cluster = found.context.as_ref().map(|it| it.cluster.clone());
    let cluster = all.clusters.iter_mut().find(|it| Some(&it.name) == cluster.as_ref());
    let mut is_direct = false;
    if let Some(cluster) = cluster.and_then(|it| it.cluster.as_mut()) {
        let server = cluster.server.get_or_insert_default();
        if !server.contains("://") {
            server.insert_str(0, "https://");
        }
        let is_loopback = Address::parse(server).is_ok_and(|it| it.route == Route::Loopback);
        is_direct = is_loopback && cluster.proxy_url.is_none();
    }
    all.current_context = Some(name.clone());
    let mut config = Config::try_from(all)
        .map_err(|error| Problem::new(format!("cannot use the context `{name}`: {error}")))?;
    config.proxy_url.take_if(|_| is_direct);
    Ok((name, config))
}

/// The settings for a cluster that a resource offers. It is signed in to request by request.
pub fn of_offer(name: &str, server: &str, authority: &str) -> Result<Config> {
    use base64::Engine;
    if !server.starts_with("https://") {
        return Err(Problem::new(format!("the cluster `{name}` has no `https://` address")));
    }
    let authority = base64::prelude::BASE64_STANDARD.encode(authority);
    let text = serde_json::json!({
        "clusters": [{ "name": name, "cluster": { "server": server, "certificate-authority-data": authority } }],
        "contexts": [{ "name": name, "context": { "cluster": name } }],
    });
    Ok(of_text(&text.to_string(), Some(name))?.1)
}
