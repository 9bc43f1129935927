//! A Kubernetes API server: signing in, what may be sent there, and which cluster it is.

use std::error::Error;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use http::Method;
use kube::client::AuthError;
use kube::config::ExecConfig;
use kube::{Client, Config};
use parking_lot::Mutex;
use saltern_model::{Context, Problem, Result, because, credential_text};
use serde_json::Value;

use crate::google::Account;
use crate::transport::{Attempt, attempt_on_cluster, cause, driver};
use crate::{Address, Exchange, Network, cluster_client, exec};

/// Subresources that reach into a pod, a node or a service, where even a GET can act.
const TUNNELS: [&str; 4] = ["attach", "exec", "portforward", "proxy"];
const HARMLESS_SUBRESOURCES: [&str; 3] = ["log", "scale", "status"];

pub struct Cluster {
    pub address: Address,
    config: Config,
    bearer: Bearer,
    program: Option<ExecConfig>,
    session: Mutex<Option<Session>>,
}

/// What came of the last sign-in.
struct Session {
    /// When that ended, so that of many requests that need a new one at once only one makes it.
    since: Instant,
    renew_at: Option<Instant>,
    client: Result<Client>,
}

/// A token that is added here, and not by `kube`.
enum Bearer {
    None,
    /// `kube` would keep the file's line end, and notice a new token only after a minute.
    File(PathBuf),
    Google(Arc<Account>),
}

impl Cluster {
    pub fn new(
        mut config: Config,
        account: Option<Arc<Account>>,
        network: &Network,
    ) -> Result<Self> {
        config.default_retry = false;
        config.connect_timeout = Some(network.limits.connect_time.0);
        let user = &mut config.auth_info;
        let program = exec::take_program(user);
        let bearer = match (account, user.token_file.take()) {
            (Some(account), _) => Bearer::Google(account),
            (None, Some(file)) => {
                user.token = None;
                Bearer::File(file.into())
            }
            (None, None) => Bearer::None,
        };
        let address = Address::parse(&config.cluster_url.to_string())?;
        Ok(Self { address, config, bearer, program, session: Mutex::default() })
    }

    pub fn default_namespace(&self) -> &str {
        Some(self.config.default_namespace.as_str())
            .filter(|it| !it.is_empty())
            .unwrap_or("default")
    }

    /// A client whose credentials have not expired, and that is not the `refused` one.
    fn client(&self, network: &Network, refused: Option<Instant>) -> Result<(Instant, Client)> {
        let asked = Instant::now();
        let mut slot = self.session.lock();
        let serves = |it: &Session| {
            let is_good = it.client.is_ok()
                && Some(it.since) != refused
                && it.renew_at.is_none_or(|end| Instant::now() < end);
            // Who has waited for a sign-in shares its failure, and does not wait as long again.
            is_good || it.since > asked
        };
        let session = slot.take().filter(serves).unwrap_or_else(|| {
            let (client, renew_at) = match self.sign_in(network) {
                Ok((client, renew_at)) => (Ok(client), renew_at),
                Err(it) => {
                    (Err(because(&format!("cannot sign in to `{}`", self.address), it)), None)
                }
            };
            Session { since: Instant::now(), renew_at, client }
        });
        let Session { since, client, .. } = slot.insert(session);
        Ok((*since, client.clone()?))
    }

    fn sign_in(&self, network: &Network) -> Result<(Client, Option<Instant>)> {
        let mut config = self.config.clone();
        let renew_at = match &self.program {
            Some(program) => exec::sign_in(program, &mut config.auth_info, &network.limits)?,
            None => None,
        };
        let _driver = driver()?.enter();
        let client = cluster_client::build(config)
            .map_err(|it| Problem::new(sign_in_failure(&it).unwrap_or_else(|| cause(&it))))?;
        Ok((client, renew_at))
    }

    /// After a 401, credentials that can be renewed are, once.
    pub fn attempt(&self, network: &Network, exchange: &Exchange<'_>) -> Attempt {
        let (since, client) = self.client(network, None)?;
        let send = |client: &Client, token: Option<&str>| {
            attempt_on_cluster(client, exchange, token, &network.limits)
        };
        match &self.bearer {
            Bearer::Google(account) => account.signed(network, |token| send(&client, Some(token))),
            Bearer::File(path) => {
                let token = std::fs::read(path)
                    .context(|| format!("cannot read the token in `{}`", path.display()))?;
                send(&client, Some(credential_text(&token).trim()))
            }
            Bearer::None => match send(&client, None)? {
                Ok(reply) if reply.status == 401 && self.program.is_some() => {
                    send(&self.client(network, Some(since))?.1, None)
                }
                other => Ok(other),
            },
        }
    }
}

/// Why an `auth-provider` gave no credentials. What a failed program printed on standard output is
/// left out, as that is where its token goes.
pub fn sign_in_failure(error: &kube::Error) -> Option<String> {
    let mut chain = std::iter::successors(Some(error as &dyn Error), |it| (*it).source());
    Some(match chain.find_map(|it| it.downcast_ref::<AuthError>())? {
        AuthError::AuthExecRun { cmd, out } => {
            let words = String::from_utf8_lossy(&out.stderr);
            format!("`{cmd}` ended with {} {}", out.status, words.trim()).trim_end().into()
        }
        other => other.to_string(),
    })
}

/// Whether a request may change something, or `None` if it is never allowed.
pub fn changes(method: &Method, path_and_query: &str) -> Option<bool> {
    let (path, query) = path_and_query.split_once('?').unwrap_or((path_and_query, ""));
    let path = percent_encoding::percent_decode_str(path).decode_utf8().ok()?;
    let names = Vec::from_iter(path.strip_prefix('/')?.split('/'));
    let resource = match names.as_slice() {
        _ if names.iter().any(|name| matches!(*name, "" | ".")) => return None,
        ["api", _, rest @ ..] | ["apis", _, _, rest @ ..] => rest,
        ["api" | "apis" | "openapi" | "version", ..] => &[],
        _ => return None,
    };
    let resource = match resource.strip_prefix(&["watch"]).unwrap_or(resource) {
        ["proxy", ..] => return None,
        whole @ ["namespaces", _, "status" | "finalize"] => whole,
        ["namespaces", _, inside @ ..] if !inside.is_empty() => inside,
        whole => whole,
    };
    let subresource = resource.get(2);
    if subresource.is_some_and(|it| TUNNELS.contains(it)) {
        return None;
    }
    let is_plain = subresource.is_none_or(|it| HARMLESS_SUBRESOURCES.contains(it));
    let mut dry_runs =
        url::form_urlencoded::parse(query.as_bytes()).filter(|(key, _)| key == "dryRun").peekable();
    let is_dry = dry_runs.peek().is_some() && dry_runs.all(|(_, value)| value == "All");
    // A DELETE with a body ignores the query, so no DELETE counts as dry.
    let is_read =
        method == Method::GET || (method == Method::PATCH && is_dry && resource.len() > 1);
    Some(!(is_plain && is_read))
}

/// An object's JSON, or `None` if the server answers 404. The inner error is a 403.
pub fn get(
    network: &Network,
    channel: &crate::Channel,
    address: &Address,
    path: &str,
) -> Result<Result<Option<Value>>> {
    let url = address.join(path).ok_or_else(|| Problem::new(format!("`{path}` is no API path")))?;
    let exchange = Exchange { channel: Some(channel), ..Exchange::new(address, Method::GET, url) };
    let reply = network.send(exchange, &mut false)?;
    let body: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
    let words = body["message"].as_str().unwrap_or("it gave no reason");
    let refusal = Problem::new(format!("`{address}` answered {}: {words}", reply.status));
    match reply.status {
        200 if body.is_object() => Ok(Ok(Some(body))),
        200 => Err(Problem::new(format!("`{address}` is not a Kubernetes API server"))),
        404 => Ok(Ok(None)),
        403 => Ok(Err(refusal)),
        401 => {
            Err(refusal.hint("the server does not accept these credentials; they may have expired"))
        }
        _ => Err(refusal),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_reads_and_dry_patches_change_nothing() {
        let pod = "/api/v1/namespaces/a/pods/p";
        let cases = [
            ("GET", "/apis".into(), Some(false)),
            ("GET", "/api/v1/namespaces/proxy".into(), Some(false)),
            ("GET", "/api/v1/namespaces/a/configmaps/exec".into(), Some(false)),
            ("GET", format!("{pod}/status"), Some(false)),
            ("GET", "/apis/g/v1/namespaces/a/machines/m/console".into(), Some(true)),
            ("PATCH", format!("{pod}?fieldManager=m&dryRun=All"), Some(false)),
            ("PATCH", format!("{pod}?fieldManager=dryRun%3DAll"), Some(true)),
            ("PATCH", format!("{pod}?dryRun=All&dryRun="), Some(true)),
            ("PATCH", format!("{pod}?x=1;dryRun=All"), Some(true)),
            ("DELETE", format!("{pod}?dryRun=All"), Some(true)),
            ("POST", "/api/v1/namespaces?dryRun=All".into(), Some(true)),
            ("GET", format!("{pod}/exec?command=id"), None),
            ("GET", format!("{pod}/%65xec"), None),
            ("GET", format!("{pod}%2Fproxy/x"), None),
            ("GET", format!("{pod}//attach"), None),
            ("POST", format!("{pod}/portforward"), None),
            ("GET", "/api/v1/nodes/n/proxy/run".into(), None),
            ("GET", "/api/v1/watch/nodes/n/proxy".into(), None),
            ("GET", "/api/v1/proxy/nodes/n".into(), None),
            ("GET", "/logs/".into(), None),
        ];
        for (method, path, wanted) in cases {
            assert_eq!(changes(&method.parse().unwrap(), &path), wanted, "{method} {path}");
        }
    }
}
