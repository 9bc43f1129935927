//! The beacon `kubernetes`. It asks only for metadata, so no Secret's value can reach an event.

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::Object;
use saltern_sdk::protocol::wake::{Signal, Wake};
use saltern_sdk::{Field, OneOrMany};

use crate::api::{METADATA_LIST, Route, answer, parse};
use crate::manifest::{items, text};
use crate::{discovery, watch};

/// Tells when objects of one kind come, change or go.
#[derive(Spec)]
#[spec(beacon = "kubernetes")]
pub struct Objects {
    /// Such as `Pod`.
    kind: String,
    /// Its group and version. Default: `v1`.
    api_version: Option<String>,
    /// Default: all.
    namespace: Option<String>,
    /// Such as `app=web`.
    label_selector: Option<String>,
    /// Such as `metadata.name=web`.
    field_selector: Option<String>,
    /// Which changes count. Default: all.
    changes: Option<OneOrMany<Change>>,
}

#[derive(Spec, Clone, Copy, PartialEq)]
enum Change {
    Added,
    Modified,
    Deleted,
}

/// The cursor is the version of each object, by `NAMESPACE/NAME`.
impl Beacon for Objects {
    fn step(&self, host: &Reader, moment: &Moment) -> Result<Step> {
        let mut known = moment.cursor.as_object().cloned().unwrap_or_default();
        let (mut events, mut wakes) = (Vec::new(), None);
        for (_, signal) in &moment.signals {
            let Signal::Line(line) = signal else { break };
            let metadata = &line["object"]["metadata"];
            events.extend(match text(&line["type"]) {
                "ADDED" | "MODIFIED" => self.present(&mut known, metadata),
                "DELETED" => self.gone(&mut known, metadata),
                _ => None,
            });
        }
        if moment.is_first || moment.signals.iter().any(|it| it.1 == Signal::Missed) {
            let request = self.collection(host)?;
            let (listed, version) = list(host, &request)?;
            let mut absent = known.clone();
            for metadata in &listed {
                absent.swap_remove(&key(metadata));
                events.extend(self.present(&mut known, metadata).filter(|_| !moment.is_first));
            }
            for key in absent.keys() {
                let (namespace, name) = key.split_once('/').unwrap_or(("", key));
                let namespace = Some(namespace).filter(|it| !it.is_empty());
                events.extend(
                    self.gone(&mut known, &json!({ "namespace": namespace, "name": name })),
                );
            }
            wakes = Some(vec![Wake::Stream(Box::new(watch::stream(request, Some(version))))]);
        }
        Ok(Step { events, cursor: known.into(), wakes })
    }
}

impl Objects {
    fn collection(&self, host: &Reader) -> Result<Request> {
        let whole = self.api_version.as_deref().unwrap_or("v1");
        let (group, version) = whole.split_once('/').unwrap_or(("", whole));
        let served = discovery::find(host, group, version, &self.kind)?.ok_or_else(|| {
            Problem::new(format!("the cluster has no kind `{}` in `{whole}`", self.kind))
        })?;
        let namespace = self.namespace.as_deref().filter(|_| served.namespaced).unwrap_or_default();
        let route = Route { group, version, plural: &served.plural, namespace, name: "" };
        let selectors =
            [("labelSelector", &self.label_selector), ("fieldSelector", &self.field_selector)];
        let given = selectors.into_iter().filter_map(|(name, it)| Some((name, it.as_ref()?)));
        Ok(given.fold(route.request("GET"), |request, (name, it)| request.query(name, it)))
    }

    fn present(&self, known: &mut Object, metadata: &Value) -> Option<Event> {
        let version = &metadata["resourceVersion"];
        match known.insert(key(metadata), version.clone()) {
            None => self.event(Change::Added, metadata),
            Some(before) if before != *version => self.event(Change::Modified, metadata),
            Some(_) => None,
        }
    }

    fn gone(&self, known: &mut Object, metadata: &Value) -> Option<Event> {
        known.swap_remove(&key(metadata)).and_then(|_| self.event(Change::Deleted, metadata))
    }

    fn event(&self, change: Change, metadata: &Value) -> Option<Event> {
        if self.changes.as_ref().is_some_and(|it| !it.0.contains(&change)) {
            return None;
        }
        let mut data = json!({ "change": change.to_json(), "kind": self.kind });
        for field in ["namespace", "name", "uid", "labels"] {
            data[field] = metadata[field].clone();
        }
        Some(Event::new(key(metadata), data))
    }
}

fn key(metadata: &Value) -> String {
    match (text(&metadata["namespace"]), text(&metadata["name"])) {
        ("", name) => name.into(),
        (namespace, name) => format!("{namespace}/{name}"),
    }
}

/// Each object's metadata, and the version of the list.
fn list(host: &Reader, collection: &Request) -> Result<(Vec<Value>, String)> {
    let (mut listed, mut next) = (Vec::new(), String::new());
    loop {
        let request = collection.clone().header("Accept", METADATA_LIST);
        let response = answer(host.send(request.query("limit", "500").query("continue", &next))?);
        let page: Value = parse(&response.map_err(|refusal| refusal.problem("list them"))?)?;
        listed.extend(items(&page["items"]).iter().map(|it| {
            let fields = ["namespace", "name", "uid", "labels", "resourceVersion"];
            Value::from_iter(fields.map(|field| (field, it["metadata"][field].clone())))
        }));
        next = text(&page["metadata"]["continue"]).into();
        if next.is_empty() {
            return Ok((listed, text(&page["metadata"]["resourceVersion"]).into()));
        }
    }
}
