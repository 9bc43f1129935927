//! Compute Engine: what networks, subnetworks and firewalls share.

mod firewall;
pub mod network;
pub mod ranges;
pub mod subnetwork;

use serde_json::{Value, json};

use crate::cloud::{Cloud, Outcome};
use crate::discovery::Call;
use crate::error::{Cause, Error, Result, invalid, not_modelled, require};
use crate::json::{Json, difference, entries, fingerprint};
use crate::names::{check_name, collection_of, is_region, location_of, scope_of};
use crate::operations::Change;
use crate::paging::page;

const LINK_ROOT: &str = "https://www.googleapis.com/compute/v1/";

pub fn link(path: &str) -> String {
    format!("{LINK_ROOT}{path}")
}

/// The path that a full or partial URL stands for. Compute takes no bare names.
pub fn resolve(cloud: &Cloud, kind: &str, reference: &str) -> Result<String> {
    let roots = [LINK_ROOT, "https://compute.googleapis.com/compute/v1/"];
    let path = roots.iter().find_map(|root| reference.strip_prefix(root)).unwrap_or(reference);
    let path = match path.split('/').collect::<Vec<_>>()[..] {
        ["projects", _, "global", _, _] | ["projects", _, "regions", _, _, _] => path.into(),
        ["global", _, _] | ["regions", _, _, _] => format!("projects/{}/{path}", cloud.project),
        _ => String::new(),
    };
    require!(collection_of(&path) == kind, "'{reference}' is not the URL of one of the {kind}");
    Ok(path)
}

/// Refuses a resource that is missing, or has an open operation.
pub fn ready<'a>(cloud: &'a Cloud, path: &str) -> Result<&'a Value> {
    let resource = cloud.get(path)?;
    if cloud.open_operation(path).is_some() {
        return Err(Cause::ResourceNotReady.because(format!("The resource '{path}' is not ready")));
    }
    Ok(resource)
}

fn in_use(path: &str, user: &str) -> Error {
    Cause::ResourceInUseByAnotherResource
        .because(format!("The resource '{path}' is already being used by '{user}'"))
}

/// Refuses a difference in any field but the `changeable` ones.
fn check_fixed(old: &Value, new: &Value, changeable: &[&str]) -> Result<()> {
    let is_blank = |value: &Value| value.is_null() || value == "";
    for (field, _) in entries(&difference(old, new)) {
        require!(
            changeable.contains(&field.as_str())
                || (is_blank(&old[field]) && is_blank(&new[field])),
            "Invalid value for field 'resource.{field}': this call cannot change it"
        );
    }
    Ok(())
}

/// Spells the `network` of a request as it is stored, so that the two can be compared.
fn expand_network(cloud: &Cloud, resource: &mut Value) -> Result<String> {
    let path = resolve(cloud, "networks", resource.text("network"))?;
    resource.set("network", link(&path));
    Ok(path)
}

/// Stores a new resource, with the fields that every one has.
pub fn store(cloud: &mut Cloud, path: &str, mut resource: Value) {
    resource.merge(&json!({
        "kind": format!("compute#{}", collection_of(path).trim_end_matches('s')),
        "id": fastrand::u64(1 << 60..1 << 63).to_string(),
        "creationTimestamp": cloud.timestamp(),
        "selfLink": link(path),
        "fingerprint": null,
        "params": null,
    }));
    cloud.resources.insert(path.into(), resource);
}

pub fn view(cloud: &Cloud, path: &str, stored: &Value) -> Value {
    let mut view = stored.clone();
    match collection_of(path) {
        "networks" => {
            let subnetworks = network::subnetworks(cloud, path).map(|(path, _)| link(path));
            view.set("subnetworks", subnetworks.collect::<Value>());
        }
        "subnetworks" => {
            view.set("fingerprint", fingerprint(stored));
            view.reorder(&["secondaryIpRanges"]);
        }
        _ => firewall::reorder(&mut view),
    }
    if let Value::Object(fields) = &mut view {
        fields.retain(|_, field| *field != json!([]));
    }
    view
}

pub fn perform(cloud: &mut Cloud, call: &Call) -> Result<Outcome> {
    let path = call.path.as_str();
    if path.split('/').nth(2) == Some("regions") {
        require!(is_region(location_of(path)), "Unknown region '{}'", location_of(path));
    }
    let (collection, verb) = call.name.split_once('.').unwrap_or_default();
    let answer = match (collection, verb) {
        ("globalOperations" | "regionOperations", "get" | "wait") => cloud.poll(path),
        ("globalOperations" | "regionOperations", "list") => {
            let here = cloud.operations.iter().filter(|it| scope_of(&it.target) == scope_of(path));
            let here = here.filter(|it| call.parameter("filter").is_none() || it.ended.is_none());
            page(call, "compute#operationList", here.map(|it| it.view()).collect())
        }
        ("globalOperations" | "regionOperations", _) => Err(not_modelled(&call.name)),
        (_, "get") => cloud.view(path),
        (_, "list") => {
            let kind = format!("compute#{}List", collection.trim_end_matches('s'));
            page(call, &kind, cloud.views_in(path))
        }
        (_, "insert") => return insert(cloud, call),
        (_, "delete") => return delete(cloud, path),
        _ => return update(cloud, call),
    };
    answer.map(Outcome::Answer)
}

fn insert(cloud: &mut Cloud, call: &Call) -> Result<Outcome> {
    check_name("resource.name", call.body.text("name"), 63)?;
    let path = format!("{}/{}", call.path, call.body.text("name"));
    cloud.check_absent(&path)?;
    let body = call.body.clone();
    match collection_of(&path) {
        "networks" => network::insert(cloud, &path, body),
        "subnetworks" => subnetwork::insert(cloud, &path, body),
        _ => firewall::insert(cloud, &path, body),
    }?;
    Ok(Outcome::Accepted(path, "insert".into(), Change::Create))
}

fn delete(cloud: &Cloud, path: &str) -> Result<Outcome> {
    ready(cloud, path)?;
    match collection_of(path) {
        "networks" => network::check_unused(cloud, path)?,
        "subnetworks" => subnetwork::check_unused(cloud, path)?,
        _ => {}
    }
    Ok(Outcome::Accepted(path.into(), "delete".into(), Change::Delete))
}

fn update(cloud: &Cloud, call: &Call) -> Result<Outcome> {
    let change: fn(&Cloud, &Call, &Value) -> Result<Value> = match call.name.as_str() {
        "networks.patch" => network::patch,
        "networks.switchToCustomMode" => network::switch_to_custom_mode,
        "subnetworks.patch" => subnetwork::patch,
        "subnetworks.expandIpCidrRange" => subnetwork::expand,
        "subnetworks.setPrivateIpGoogleAccess" => subnetwork::set_private_access,
        "firewalls.patch" => firewall::patch,
        "firewalls.update" => firewall::replace,
        other => return Err(not_modelled(other)),
    };
    let old = ready(cloud, &call.path)?;
    let patch = difference(old, &change(cloud, call, old)?);
    Ok(Outcome::Accepted(call.path.clone(), call.verb().into(), Change::Update(patch)))
}

fn required(field: &str) -> Error {
    invalid(format!("Required field 'resource.{field}' not specified"))
}
