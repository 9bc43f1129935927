//! What a chart may learn from its cluster.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use saltern_gotemplate::formats::from_json_with_integers;
use saltern_gotemplate::{Map, base64_decode};
use saltern_manifests::cluster::{self, get, read, root_of};
use saltern_sdk::prelude::*;
use saltern_sdk::protocol::connection::Reach;
use saltern_sdk::protocol::secrets::hidden;

/// A shorter value would be found in texts that have nothing to do with it.
const SHORTEST_TRACED: usize = 6;

pub struct Cluster<'a> {
    source: &'a Source,
    secrets_read: Cell<usize>,
    /// Their values, plain and in base 64.
    secrets: RefCell<BTreeSet<String>>,
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

impl<'a> Cluster<'a> {
    pub fn of(source: &'a Source) -> Result<Option<Self>> {
        let is_open = source.connection()?.is_some_and(|it| it.reach == Reach::Open);
        Ok(is_open.then(|| Self {
            source,
            secrets_read: Cell::new(0),
            secrets: RefCell::default(),
        }))
    }

    pub fn version(&self) -> Result<String> {
        cluster::version(self.source)
    }

    pub fn api_versions(&self) -> Result<Vec<String>> {
        cluster::api_versions(self.source)
    }

    /// One object, or with no name a list. What does not exist is empty, even its kind.
    pub fn lookup(&self, [api_version, kind, namespace, name]: [&str; 4]) -> Result<Map> {
        let mut path = root_of(api_version);
        let listed = read(self.source, get(&path).cached())?;
        let is_it = |it: &&Value| it["kind"] == kind && !text(&it["name"]).contains('/');
        let Some(resource) = items(&listed["resources"]).find(is_it) else {
            return Ok(Map::default());
        };
        if resource["namespaced"] == true && !namespace.is_empty() {
            path.extend(["namespaces", namespace]);
        }
        path.extend([text(&resource["name"]), name].into_iter().filter(|it| !it.is_empty()));
        let mut found = read(self.source, get(&path))?;
        // A server says only once what the items of a list are.
        for item in found.get_mut("items").and_then(Value::as_array_mut).into_iter().flatten() {
            if let Some(members) = item.as_object_mut().filter(|_| name.is_empty()) {
                members.entry("apiVersion").or_insert(api_version.into());
                members.entry("kind").or_insert(kind.into());
            }
        }
        if (api_version, kind) == ("v1", "Secret") {
            items(&found["items"])
                .chain(found.get("data").map(|_| &found))
                .for_each(|it| self.remember(it));
        }
        Ok(from_json_with_integers(&found).as_map().cloned().unwrap_or_default())
    }

    fn remember(&self, secret: &Value) {
        self.secrets_read.set(self.secrets_read.get() + 1);
        for encoded in secret["data"].as_object().into_iter().flatten().map(|(_, it)| text(it)) {
            let plain =
                String::from_utf8_lossy(&base64_decode(encoded.as_bytes()).unwrap_or_default())
                    .into_owned();
            if plain.trim().len() >= SHORTEST_TRACED {
                self.secrets.borrow_mut().extend([encoded.into(), plain.trim().into()]);
            }
        }
    }

    pub fn secrets_read(&self) -> usize {
        self.secrets_read.get()
    }

    pub fn finds_secret_in(&self, bytes: &[u8]) -> bool {
        let text = String::from_utf8_lossy(bytes);
        self.secrets.borrow().iter().any(|secret| text.contains(secret))
    }

    pub fn without_secrets(&self, message: &str) -> String {
        hidden(message, &*self.secrets.borrow()).into()
    }
}
