//! The Applications of a cluster's namespace, and their status.

use saltern_manifests::cluster::get;
use saltern_sdk::prelude::*;
use saltern_sdk::protocol::OnRemoval;
use saltern_sdk::protocol::connection::Reach;
use saltern_sdk::protocol::upkeep::{Feed, Herald, Tidings};
use saltern_sdk::protocol::wake::{Resume, Start, StreamWake};

use crate::application::{cascades, is_finalizer};
use crate::declare;
use crate::read::{items, text};
use crate::settings::Settings;
use crate::stack::Charter;

/// What of an object a stack is made from. Its status is none of that.
const PARTS: [&str; 3] =
    ["/object/spec", "/object/metadata/deletionTimestamp", "/object/operation"];

fn path<'a>(namespace: &'a str, below: &[&'a str]) -> Vec<&'a str> {
    [&["apis", "argoproj.io", "v1alpha1", "namespaces", namespace], below].concat()
}

/// The objects of one kind, and the feed that tells of a change to any.
fn list(source: &Source, namespace: &str, plural: &str) -> Result<(Vec<Value>, Feed)> {
    let request = || get(&path(namespace, &[plural]));
    let response = source.send(request())?;
    if response.status == 404 {
        return Err(Problem::new(format!("the cluster does not serve `{plural}.argoproj.io`"))
            .hint("apply Argo CD's definitions of Application and AppProject"));
    }
    let list = response.json()?;
    let watch = request()
        .query("watch", "1")
        .query("allowWatchBookmarks", "true")
        .query("timeoutSeconds", "240");
    let resume = Resume {
        pointer: "/object/metadata/resourceVersion".into(),
        parameter: "resourceVersion".into(),
        from: Some(text(&list["metadata"]["resourceVersion"]).into()),
        start: Some(Start {
            path: request().query("limit", "1").path,
            accept: None,
            pointer: "/metadata/resourceVersion".into(),
        }),
        expired: [("/type".into(), "ERROR".into())].into(),
    };
    let mut feed = Feed {
        stream: StreamWake {
            endpoint: watch.endpoint,
            path: watch.path,
            resume: Some(resume),
            ..StreamWake::default()
        },
        key: "/object/metadata/uid".into(),
        parts: PARTS.map(Into::into).into(),
        gone: [("/type".into(), "DELETED".into())].into(),
        ..Feed::default()
    };
    let objects = items(&list["items"]);
    feed.seen = objects.iter().filter_map(|it| feed.essence(&json!({ "object": it }))).collect();
    Ok((objects.into(), feed))
}

/// A stack for each Application. What is wrong with one shows only in its own stack.
pub fn expand(source: &Source, settings: &Settings, namespace: &str) -> Result<Expansion> {
    if source.connection()?.is_none_or(|it| it.reach != Reach::Open) {
        return Err(Problem::new(format!(
            "the Applications in `{namespace}` cannot be read without a cluster"
        )));
    }
    let (applications, of_applications) = list(source, namespace, "applications")?;
    let (projects, of_projects) = list(source, namespace, "appprojects")?;
    let projects =
        settings.projects.iter().cloned().chain(projects.iter().map(declare::essentials));
    let charter =
        Charter { projects: projects.collect(), is_in_cluster: true, ..Charter::default() };
    let feeds = vec![of_applications, of_projects];
    let mut expansion = Expansion { feeds, empty_on_purpose: true, ..Expansion::default() };
    for object in applications {
        let metadata = &object["metadata"];
        let (name, is_ending) =
            (text(&metadata["name"]), metadata["deletionTimestamp"].is_string());
        if is_ending && !cascades(&object) {
            continue;
        }
        let argument = json!({
            "namespace": namespace, "name": name, "uid": metadata["uid"],
            "is-ending": is_ending, "has-operation": object["operation"].is_object(),
        });
        expansion.heralds.push(Herald {
            stack: name.into(),
            function: "argocd.report".into(),
            argument,
        });
        let connection = declare::connection(&object, settings, &charter).unwrap_or_default();
        let resource = Resource::new(name, declare::APPLICATION, object.clone());
        let mut stack =
            declare::stack(&resource, connection, &Charter { is_ending, ..charter.clone() })?;
        // One that is gone unseen has had its finalizer taken off, so its objects are to stay.
        stack.lifecycle.on_removal = OnRemoval::Keep;
        expansion.resources.push(stack);
    }
    Ok(expansion)
}

/// Writes an Application's status. The daemon calls it.
#[derive(Spec)]
#[spec(function = "argocd.report", writes)]
pub struct Report {
    /// Its `namespace`, `name` and `uid`.
    application: Value,
    /// How its stack is doing.
    tidings: Value,
}

impl Function for Report {
    fn call(&self, host: &Writer) -> Result<Returned> {
        let tidings: Tidings = serde_json::from_value(self.tidings.clone())?;
        let Self { application, .. } = self;
        let own =
            path(text(&application["namespace"]), &["applications", text(&application["name"])]);
        let patch = |path: &[&str], body: &Value| {
            let request =
                Request { body: body.to_string().into(), ..Request::new("cluster", "PATCH", path) };
            // Not the usual manager, whose other fields the next apply of this object would remove.
            let request = request.query("fieldManager", "saltern-status");
            host.send(request.header("Content-Type", "application/merge-patch+json"))
        };
        let response = host.send(get(&own))?;
        let live = if response.status == 404 { Value::Null } else { response.json()? };
        if live["metadata"]["uid"] != application["uid"] {
            return Ok(Returned::new(false));
        }
        if application["is-ending"] == true && tidings.recorded == 0 && tidings.problems.is_empty()
        {
            let others = Vec::from_iter(
                items(&live["metadata"]["finalizers"]).iter().filter(|it| !is_finalizer(it)),
            );
            let metadata = json!({ "resourceVersion": live["metadata"]["resourceVersion"], "finalizers": others });
            patch(&own, &json!({ "metadata": metadata }))?.success()?;
            return Ok(Returned::new(true));
        }
        let body = json!({ "status": status(&tidings, application["has-operation"] == true) });
        // Argo CD's own definition has no subresource for the status.
        match patch(&[&own[..], &["status"]].concat(), &body)? {
            response if matches!(response.status, 403 | 404) => patch(&own, &body)?.success()?,
            response => response.success()?,
        }
        Ok(Returned::new(true))
    }
}

fn status(tidings: &Tidings, has_operation: bool) -> Value {
    let Tidings { edition, problems, differing, missing, reason, time, .. } = tidings;
    let (sync, trouble) = match edition.is_null() {
        true => ("Unknown", "ComparisonError"),
        false if problems.is_empty() && differing.is_empty() => ("Synced", ""),
        false => ("OutOfSync", "SyncError"),
    };
    let (health, message) = match (&*tidings.health, missing.first()) {
        (_, Some(id)) => ("Missing", Some(format!("`{id}` does not exist"))),
        ("healthy", _) if tidings.recorded == 0 && !problems.is_empty() => ("Unknown", None),
        ("healthy", _) => ("Healthy", None),
        ("progressing", _) => ("Progressing", Some(reason.clone())),
        ("degraded", _) => ("Degraded", Some(reason.clone())),
        _ => ("Unknown", Some(reason.clone())),
    };
    let refusal =
        has_operation.then_some(("SyncError", "`operation` is not supported: use `saltern sync`"));
    let conditions = problems.iter().map(|it| (trouble, it.as_str())).chain(refusal);
    let conditions = conditions.map(
        |(kind, message)| json!({ "type": kind, "message": message, "lastTransitionTime": time }),
    );
    let (revision, revisions) = match items(&edition["revisions"]) {
        [] => (None, None),
        [one] => (Some(one), None),
        several => (None, Some(several)),
    };
    json!({
        "sync": { "status": sync, "revision": revision, "revisions": revisions },
        "health": { "status": health, "message": message },
        "conditions": Some(Vec::from_iter(conditions)).filter(|it| !it.is_empty()),
        "reconciledAt": time,
    })
}
