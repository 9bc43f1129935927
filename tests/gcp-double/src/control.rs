//! The API under `/_double/`, with which a test watches and steers the double.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::cloud::{Cloud, Outcome, PROJECT_NUMBER};
use crate::container;
use crate::discovery::Api;
use crate::double::Double;
use crate::error::{Cause, Result, invalid, require};
use crate::faults::{Matcher, Rule};
use crate::http::{Reply, Request};
use crate::json::Json;
use crate::names::collection_of;
use crate::operations::{Change, Operation};
use crate::schema::Author;

/// The POST commands with fields of their own. The last segment of the URL names the variant.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", rename_all_fields = "camelCase", deny_unknown_fields)]
enum Command {
    Settings {
        endpoint: Option<String>,
        cluster_ca_certificate: Option<String>,
        access_tokens: Option<Vec<String>>,
        token_seconds: Option<u32>,
        operation_millis: Option<u32>,
    },
    Clock {
        seconds: u32,
    },
    ExpireTokens {},
    Hold(Matcher),
    Release {
        target: Option<String>,
    },
    Finish {},
    Upgrade {
        path: String,
        version: Option<String>,
    },
    Resize {
        path: String,
        node_count: u16,
    },
    StartOperation {
        path: String,
        r#type: Option<String>,
        #[serde(default)]
        held: bool,
    },
    Edit {
        path: String,
        patch: Value,
    },
    Delete {
        path: String,
    },
    Call {
        method: String,
        url: String,
        body: Option<Value>,
    },
    ForeignBucket {
        name: String,
    },
    Objects {
        bucket: String,
        names: Vec<String>,
    },
}

pub fn answer(double: &mut Double, command: &str, request: &Request) -> Reply {
    match dispatch(double, command, request) {
        Ok(body) => Reply::Json(200, body),
        Err(error) => error.reply(Api::Container),
    }
}

fn parse<T: DeserializeOwned>(value: Value) -> Result<T> {
    T::deserialize(value).map_err(|error| invalid(error.to_string()))
}

fn dispatch(double: &mut Double, command: &str, request: &Request) -> Result<Value> {
    let body = match request.body.as_slice() {
        [] => json!({}),
        bytes => serde_json::from_slice(bytes).map_err(|error| invalid(error.to_string()))?,
    };
    Ok(match (request.method.as_str(), command) {
        ("GET", "requests") => log(double, request, false)?,
        ("GET", "writes") => log(double, request, true)?,
        ("GET", "operations") => double.cloud.operations.iter().map(Operation::record).collect(),
        ("GET", "tokens") => double.auth.issued.iter().map(|token| token.text.as_str()).collect(),
        ("GET", "state") => state(&double.cloud),
        ("GET", "faults") => double.faults.iter().map(Rule::record).collect(),
        ("POST", "faults") => {
            double.faults.push(Rule::parse(body, &double.cloud.discovery)?);
            json!({})
        }
        ("DELETE", "faults") => double.faults.drain(..).map(|rule| rule.record()).collect(),
        ("POST", _) => run(double, parse(json!({command: body}))?)?,
        (method, _) => {
            return Err(Cause::NotFound.because(format!("No command is {method} {command}")));
        }
    })
}

fn log(double: &Double, request: &Request, only_writes: bool) -> Result<Value> {
    let mut since = 0;
    for (name, value) in &request.query {
        require!(name == "since", "Unknown parameter '{name}'");
        since = value.parse().map_err(|_| invalid("since must be a sequence number"))?;
    }
    let wanted = double.log.iter().filter(|it| it.seq > since && (it.write || !only_writes));
    let records = wanted.map(|entry| {
        let mut operations = double.cloud.operations.iter();
        let operation = operations.find(|it| Some(&it.name) == entry.operation.as_ref());
        let mut record = json!(entry);
        record.set("ended", operation.and_then(|operation| operation.ended));
        record
    });
    Ok(records.collect())
}

fn state(cloud: &Cloud) -> Value {
    let views = cloud.resources.keys().filter_map(|it| Some((it.clone(), cloud.view(it).ok()?)));
    json!({
        "project": cloud.project,
        "projectNumber": PROJECT_NUMBER,
        "now": cloud.timestamp(),
        "resources": views.collect::<Map<_, _>>(),
        "objects": cloud.objects,
        "foreignBuckets": cloud.foreign_buckets,
    })
}

fn run(double: &mut Double, command: Command) -> Result<Value> {
    let Double { cloud, auth, holds, .. } = double;
    match command {
        Command::Settings {
            endpoint,
            cluster_ca_certificate,
            access_tokens,
            token_seconds,
            operation_millis,
        } => {
            require!(!endpoint.iter().any(|it| it.contains('/')), "An endpoint has no scheme");
            cloud.endpoint = endpoint.or(cloud.endpoint.take());
            if let Some(certificate) = cluster_ca_certificate {
                cloud.ca_certificate = certificate;
            }
            if let Some(tokens) = access_tokens {
                auth.upcoming = tokens.into();
            }
            auth.token_seconds = token_seconds.unwrap_or(auth.token_seconds);
            cloud.operation_millis = operation_millis.unwrap_or(cloud.operation_millis);
        }
        Command::Clock { seconds } => {
            cloud.stepped_millis = cloud.stepped_millis.saturating_add(i64::from(seconds) * 1000);
        }
        Command::ExpireTokens {} => auth.issued.iter_mut().for_each(|it| it.expires_millis = 0),
        Command::Hold(matcher) => {
            matcher.check(&cloud.discovery)?;
            holds.push(matcher);
        }
        Command::Release { target } => {
            if target.is_none() {
                holds.clear();
            }
            let part = target.unwrap_or_default();
            let chosen = cloud.operations.iter_mut().filter(|it| it.target.contains(&part));
            chosen.for_each(|operation| operation.held = false);
        }
        Command::Finish {} => cloud.finish_where(|operation| !operation.held),
        Command::Upgrade { path, version } => {
            check_kind(cloud, &path, "clusters")?;
            container::upgrade(cloud, &path, version.as_deref())?;
            return cloud.view(&path);
        }
        Command::Resize { path, node_count } => {
            check_kind(cloud, &path, "nodePools")?;
            return edit(cloud, &path, &json!({"initialNodeCount": node_count}));
        }
        Command::StartOperation { path, r#type, held } => {
            cloud.get(&path)?;
            require!(Api::of_resource(&path) != Api::Storage, "A bucket has no operations");
            let (kind, at) = (r#type.unwrap_or_else(|| "UPGRADE_MASTER".into()), cloud.tick());
            let operation = cloud.start(path, kind, Change::Nothing, at);
            operation.held = held;
            return Ok(operation.record());
        }
        Command::Edit { path, patch } => return edit(cloud, &path, &patch),
        Command::Delete { path } => {
            cloud.get(&path)?;
            cloud.remove(&path);
        }
        Command::Call { method, url, body } => return call(cloud, &method, &url, body),
        Command::ForeignBucket { name } => {
            cloud.check_absent(&format!("b/{name}"))?;
            cloud.foreign_buckets.insert(name);
        }
        Command::Objects { bucket, names } => {
            let path = format!("b/{bucket}");
            cloud.get(&path)?;
            cloud.objects.insert(path, names.into_iter().collect());
        }
    }
    Ok(json!({}))
}

fn check_kind(cloud: &Cloud, path: &str, kind: &str) -> Result<()> {
    cloud.get(path)?;
    require!(collection_of(path) == kind, "'{path}' is not one of the {kind}");
    Ok(())
}

fn edit(cloud: &mut Cloud, path: &str, patch: &Value) -> Result<Value> {
    let generation = cloud.get(path)?.integer("metageneration");
    let schema = match collection_of(path) {
        "networks" => "Network",
        "subnetworks" => "Subnetwork",
        "firewalls" => "Firewall",
        "clusters" => "Cluster",
        "nodePools" => "NodePool",
        _ => "Bucket",
    };
    let schemas = cloud.discovery.schemas(Api::of_resource(path));
    let mut patch = schemas.check(schema, patch, Author::Google)?;
    if schema == "Bucket" {
        patch.fill(json!({"metageneration": generation.saturating_add(1).to_string()}));
    }
    cloud.edit(path, |resource| resource.merge(&patch));
    cloud.view(path)
}

/// A call by somebody else: it needs no token, is not logged, and is over at once.
fn call(cloud: &mut Cloud, method: &str, url: &str, body: Option<Value>) -> Result<Value> {
    let mut request = Request::new(method, url);
    request.headers.push(("content-type".into(), "application/json".into()));
    request.body = body.map(|body| body.to_string().into()).unwrap_or_default();
    let mut call = cloud.discovery.parse(&request)?;
    Ok(match cloud.perform(&mut call)? {
        Outcome::Answer(body) => body,
        Outcome::NoContent => json!({}),
        Outcome::Accepted(target, kind, change) => {
            let at = cloud.tick();
            cloud.start(target.clone(), kind, change, at);
            cloud.finish_where(|operation| operation.started == at);
            cloud.view(&target).unwrap_or_else(|_| json!({}))
        }
    })
}
