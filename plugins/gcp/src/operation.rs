//! The long operations with which Compute Engine and GKE answer a write.

use saltern_sdk::prelude::*;

use crate::api::{self, Cause, Failure};
use crate::json::{items, text};
use crate::path::{CloudPath, Service};

const MOST_PAGES: usize = 20;

pub enum Outcome {
    Running,
    Succeeded,
    Failed(Failure),
}

/// Reads an operation by its name. Its own links lead to another host, or hold a project's number.
pub fn poll(host: &Reader, path: &CloudPath, name: &str) -> Result<Value, Failure> {
    api::send(host, path.service().request("GET", &format!("{}/{name}", path.operations())))
}

pub fn outcome(service: Service, operation: &Value) -> Outcome {
    if operation["status"] != "DONE" {
        return Outcome::Running;
    }
    let (error, name) = (&operation["error"], text(&operation["name"]));
    let (status, words) = if service == Service::Compute {
        let status = operation["httpErrorStatusCode"].as_u64();
        let each = |it: &Value| format!("{} ({})", text(&it["message"]), text(&it["code"]));
        let all = Vec::from_iter(items(&error["errors"]).iter().map(each));
        if all.is_empty() && status.is_none_or(|status| status < 400) {
            return Outcome::Succeeded;
        }
        (status.unwrap_or(400), all.join("; "))
    } else {
        // `statusMessage` is how GKE reported an error before it had `error`.
        let words = error["message"].as_str().unwrap_or(text(&operation["statusMessage"]));
        let status = match error["code"].as_u64().unwrap_or(0) {
            0 if words.is_empty() => return Outcome::Succeeded,
            5 => 404,
            6 => 409,
            10 => 412,
            14 => 503,
            _ => 400,
        };
        (status, words.to_owned())
    };
    Outcome::Failed(Failure::new(status, error, format!("operation `{name}` failed: {words}")))
}

/// Whether an operation is at work on the cluster that `path` is or lies in, or on one of its pools.
pub fn is_cluster_busy(host: &Reader, path: &CloudPath) -> Result<bool, Failure> {
    let list = match api::send(host, Service::Container.request("GET", &path.operations())) {
        Ok(list) => list,
        Err(failure) if failure.cause == Cause::Unclear => return Err(failure),
        // An account may lack only the right to list. A busy cluster then refuses the write itself.
        Err(_) => return Ok(false),
    };
    let is_here = |operation: &Value| {
        let tail = text(&operation["targetLink"]).split_once("/clusters/").map(|(_, tail)| tail);
        tail.and_then(|tail| tail.split('/').next()) == Some(path.cluster_name())
    };
    Ok(items(&list["operations"]).iter().any(|it| it["status"] != "DONE" && is_here(it)))
}

/// The operation that is still creating a thing of Compute Engine's. Such a thing reads as whole, and
/// yet nothing can use it.
pub fn open_creation(host: &Reader, path: &CloudPath) -> Result<Option<String>, Failure> {
    let (target, mut page) = (format!("/{path}"), String::new());
    let is_it =
        |it: &&Value| it["operationType"] == "insert" && text(&it["targetLink"]).ends_with(&target);
    for _ in (0..MOST_PAGES).filter(|_| path.service() == Service::Compute) {
        let mut request =
            Service::Compute.request("GET", &path.operations()).query("filter", "status ne DONE");
        if !page.is_empty() {
            request = request.query("pageToken", &page);
        }
        let list = match api::send(host, request) {
            Ok(list) => list,
            Err(failure) if failure.cause == Cause::Unclear => return Err(failure),
            // An account may lack only the right to list.
            Err(_) => break,
        };
        if let Some(operation) = items(&list["items"]).iter().find(is_it) {
            return Ok(Some(text(&operation["name"]).into()));
        }
        let Some(next) = list["nextPageToken"].as_str() else { break };
        page = next.into();
    }
    Ok(None)
}
