//! The resources that spell an object out in blocks, such as `kubernetes_deployment_v1`.

use saltern_hcl::{Step, Type, Value};
use saltern_sdk::protocol::generator::Dependency;
use saltern_sdk::protocol::{Object, Resource};
use saltern_sdk::{Problem, Result, Value as Json, json};

use super::decode::{self, Found};
use super::encode;
use super::object::{self, ask, first, is_on, patience};
use super::table::Kind;
use crate::providers::{Instance, ResourceType, Schema, member, with};

const WAITS: &str = "wait_for_rollout wait_for_completion wait_until_bound wait_for_load_balancer \
                     wait_for_service_account_token target_state timeouts";

pub struct Typed {
    kind: Kind,
    schema: Schema,
}

impl Typed {
    pub fn new(kind: Kind) -> Self {
        Self { kind, schema: kind.block.schema() }
    }

    fn manifest(&self, arguments: &Value) -> Result<Value> {
        let head = [("apiVersion", self.kind.api_version.into()), ("kind", self.kind.name.into())];
        let mut members = encode::members(self.kind.block, arguments, "")?;
        if self.kind.name == "Secret" && members.iter().all(|it| it.0 != "data") {
            // The plugin reports no data of a Secret that declares none.
            members.push(("data", Value::from_json(&json!({}))));
        }
        let manifest = Value::object(head.into_iter().chain(members));
        Ok(if self.kind.name == "Job" { with_pod_labels(manifest) } else { manifest })
    }

    /// The time-outs are those of the real provider.
    fn wait(&self, instance: &Instance, resource: &mut Resource) -> Result<()> {
        let arguments = instance.arguments;
        let is =
            |field: &str, value: &str| resource.spec.pointer(field).is_some_and(|it| it == value);
        let phase = |pattern: &str| json!({ "fields": [["/status/phase", pattern]] });
        let (mut awaited, seconds) = match self.kind.name {
            _ if is_on(arguments, "wait_for_rollout") => (Json::Null, 600),
            _ if is_on(arguments, "wait_for_completion") => (Json::Null, 60),
            _ if is_on(arguments, "wait_until_bound") => (phase("^Bound$"), 300),
            "Ingress" if is_on(arguments, "wait_for_load_balancer") => {
                (json!({ "address": true }), 1200)
            }
            "Service"
                if is_on(arguments, "wait_for_load_balancer")
                    && is("/spec/type", "LoadBalancer") =>
            {
                (json!({ "address": true }), 600)
            }
            "Secret"
                if is_on(arguments, "wait_for_service_account_token")
                    && is("/type", "kubernetes.io/service-account-token") =>
            {
                (json!({ "fields": [["/data/token", "."]] }), 60)
            }
            "Pod" => {
                let states = encode::each(&member(arguments, "target_state"));
                let states = Vec::from_iter(states.iter().filter_map(Value::as_str)).join("|");
                (
                    phase(&format!("^({})$", if states.is_empty() { "Running" } else { &states })),
                    300,
                )
            }
            _ if is_on(arguments, "wait_for_default_service_account") => {
                let words = "`wait_for_default_service_account` has no effect";
                instance
                    .around
                    .warn(Problem::new(words).hint("controllers retry until it is there"));
                return Ok(());
            }
            _ => return Ok(()),
        };
        let seconds = patience(arguments, seconds)?;
        if awaited.is_null() {
            resource.handling.ready_within = Some(seconds);
        } else {
            awaited["seconds"] = seconds.into();
            ask(resource, "awaits", awaited);
        }
        Ok(())
    }
}

/// The server gives a Job that has no labels those of its pods, but ours has Saltern's mark.
fn with_pod_labels(job: Value) -> Value {
    let (metadata, spec) = (member(&job, "metadata"), member(&job, "spec"));
    let labels = member(&member(&member(&spec, "template"), "metadata"), "labels");
    if !member(&metadata, "labels").is_null() || labels.is_null() {
        return job;
    }
    let names =
        ["job-name", "batch.kubernetes.io/job-name"].map(|it| (it, member(&metadata, "name")));
    let is_named = !labels.is_unknown() && !is_on(&spec, "manualSelector");
    let labels =
        if is_named { with(&labels, names).sensitive_if(labels.is_sensitive()) } else { labels };
    with(&job, [("metadata", with(&metadata, [("labels", labels)]))])
}

/// `NAMESPACE/NAME`, or `NAME`.
pub fn id(arguments: &Value) -> Value {
    let metadata = first(arguments, "metadata");
    let parts = ["namespace", "name"].map(|name| member(&metadata, name));
    if parts.iter().any(Value::is_unknown) {
        return Value::unknown(Type::String);
    }
    Value::from(Vec::from_iter(parts.iter().filter_map(Value::as_str)).join("/"))
        .sensitive_if(parts.iter().any(Value::is_sensitive))
}

impl ResourceType for Typed {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn lower(&self, instance: &Instance) -> Result<Option<Resource>> {
        if object::must_wait(instance.arguments, WAITS) {
            return Ok(None);
        }
        if member(&first(instance.arguments, "metadata"), "name").is_null() {
            let problem =
                Problem::new("`metadata` needs a `name`; `generate_name` is not supported");
            return Err(problem.field("/metadata/0"));
        }
        let Some(mut resource) = object::declare(instance, &self.manifest(instance.arguments)?)?
        else {
            return Ok(None);
        };
        ask(&mut resource, "report", true);
        ask(&mut resource, "replace", true);
        self.wait(instance, &mut resource)?;
        Ok(Some(resource))
    }

    fn foresee(&self, instance: &Instance) -> Value {
        with(&self.schema.foresee(instance.arguments), [("id", id(instance.arguments))])
    }

    fn read(&self, instance: &Instance, found: &Dependency) -> Result<Value> {
        // An update keeps what the server once chose, such as a Service's address.
        let mut former = found.former_outputs.get("object").cloned().unwrap_or_default();
        if let Some(metadata) = former.get_mut("metadata").and_then(Json::as_object_mut) {
            metadata.retain(|key, _| key == "uid");
        }
        let (live, incomplete) =
            (found.outputs.value.get("object").unwrap_or(&former), found.incomplete);
        let parts = Found { sent: &found.spec.value, live, incomplete };
        let attributes = decode::completed(self.kind.block, instance.arguments, parts);
        let mut own = vec![("id", id(instance.arguments))];
        if self.kind.name == "Secret" && instance.argument("data").is_null() && !incomplete {
            own.push(("data", decode::plain_data(live)));
        }
        Ok(with(&attributes, own))
    }

    fn pointers(&self, _: &Instance, path: &[Step]) -> Result<Vec<String>> {
        encode::pointers(self.kind.block, path, "")
    }

    fn import(&self, instance: &Instance, id: &str) -> Result<Object> {
        let (namespace, name) = id.split_once('/').map_or((None, id), |it| (Some(it.0), it.1));
        object::import(self.lower(instance)?, name, namespace)
    }

    fn inherit(&self, instance: &Instance, attributes: &Json) -> Result<Option<Resource>> {
        Ok(self.lower(instance)?.map(|it| object::heirloom(it, &attributes["metadata"][0]["uid"])))
    }
}
