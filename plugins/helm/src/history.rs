//! A release's revisions, in the Secrets where Helm keeps them.

use std::io::{Read, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use saltern_sdk::prelude::*;
use saltern_sdk::serde_json;

use crate::documents::Document;
use crate::hooks;
use crate::render::{Release, Rendered};

/// As Helm's `--history-max`.
const KEPT_REVISIONS: u64 = 10;
const LARGEST_RECORD: u64 = 256 << 20;
const LARGEST_SECRET: usize = 1 << 20;
const MONTHS: &str = "JanFebMarAprMayJunJulAugSepOctNovDec";

struct Revision {
    number: u32,
    labels: Value,
    /// `data.release`, as the Secret has it.
    data: String,
}

impl Revision {
    fn is_deployed(&self) -> bool {
        self.labels["status"] == "deployed"
    }

    fn record(&self) -> Result<Value> {
        let read = || {
            let packed = BASE64_STANDARD.decode(BASE64_STANDARD.decode(&self.data).ok()?).ok()?;
            let mut json = Vec::new();
            GzDecoder::new(&packed[..]).take(LARGEST_RECORD).read_to_end(&mut json).ok()?;
            serde_json::from_slice(&json).ok().filter(Value::is_object)
        };
        let number = self.number;
        read()
            .ok_or_else(|| Problem::new(format!("revision {number} of the release cannot be read")))
    }

    fn of(number: u32, mut labels: Value, record: &Value) -> Result<Self> {
        labels["status"] = record["info"]["status"].clone();
        let mut packed = GzEncoder::new(Vec::new(), Compression::default());
        packed.write_all(&serde_json::to_vec(record)?)?;
        let inner = BASE64_STANDARD.encode(packed.finish()?);
        if inner.len() > LARGEST_SECRET {
            return Err(Problem::new("the release's record is larger than a Secret's 1 MiB"));
        }
        Ok(Self { number, labels, data: BASE64_STANDARD.encode(inner) })
    }

    fn secret(&self, release: &Release) -> Value {
        let name = format!("sh.helm.release.v1.{}.v{}", release.name, self.number);
        json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "type": "helm.sh/release.v1",
            "metadata": { "name": name, "namespace": release.namespace, "labels": self.labels },
            "data": { "release": self.data },
        })
    }
}

/// Empty if the run reaches no cluster.
#[derive(Default)]
pub struct History {
    /// Oldest first.
    revisions: Vec<Revision>,
    /// The newest that is deployed, with its record.
    current: Option<(u32, Value)>,
    /// The start of the server's day. A finer time would outdate each saved plan.
    today: Option<String>,
}

impl History {
    pub fn read(source: &Source, release: &Release) -> Result<Self> {
        if source.connection()?.is_none() {
            return Ok(Self::default());
        }
        let path = ["api", "v1", "namespaces", &release.namespace, "secrets"];
        let selector = format!("owner=helm,name={}", release.name);
        let response =
            source.send(Request::new("cluster", "GET", &path).query("labelSelector", &selector))?;
        let listed = response.json().map_err(|problem| {
            Problem::new(format!("cannot list the revisions of `{}`: {problem}", release.name))
        })?;
        let revision = |secret: &Value| {
            let mut labels = secret["metadata"]["labels"].clone();
            labels.as_object_mut()?.retain(|name, _| !name.starts_with("applyset.kubernetes.io/"));
            let number = labels["version"].as_str()?.parse().ok()?;
            Some(Revision { number, labels, data: secret["data"]["release"].as_str()?.into() })
        };
        let mut revisions =
            Vec::from_iter(listed["items"].as_array().into_iter().flatten().filter_map(revision));
        revisions.sort_by_key(|it| it.number);
        let current = revisions.iter().rfind(|it| it.is_deployed());
        let current =
            current.map(|it| it.record().map(|record| (it.number, record))).transpose()?;
        Ok(Self { revisions, current, today: response.header("Date").and_then(start_of_day) })
    }

    pub fn deployed(&self) -> Option<u32> {
        self.current.as_ref().map(|(number, _)| *number)
    }

    /// Whether the deployed revision followed another. Before an install, some may have failed.
    pub fn was_upgraded(&self) -> bool {
        let words = self.current.as_ref().and_then(|(_, it)| it["info"]["description"].as_str());
        !words.is_some_and(|it| it.starts_with("Install"))
    }

    /// The deployed revision's version, if it is of the chart with this name.
    pub fn version_of(&self, chart: &str) -> Option<String> {
        let metadata = &self.current.as_ref()?.1["chart"]["metadata"];
        metadata["version"].as_str().filter(|_| metadata["name"] == chart).map(Into::into)
    }

    pub fn next(&self) -> u32 {
        self.revisions.last().map_or(1, |it| it.number.saturating_add(1))
    }

    /// Whether the deployed revision is what `rendered` is.
    pub fn is_current(&self, rendered: &Rendered) -> bool {
        let Some((_, record)) = &self.current else { return false };
        let is_same = |key: &str| record["chart"]["metadata"][key] == rendered.metadata[key];
        let config = record.get("config").filter(|it| !it.is_null()).cloned().unwrap_or(json!({}));
        let hooks = record["hooks"].as_array().into_iter().flatten().map(|it| &it["manifest"]);
        let recorded = hooks.chain([&record["manifest"]]).filter_map(Value::as_str);
        is_same("name")
            && is_same("version")
            && config == rendered.values
            && objects_in(recorded).is_some_and(|mut recorded| {
                let mut now = Vec::from_iter(rendered.documents.iter().map(|it| &it.object));
                now.sort_by_cached_key(|it| name_of(it));
                recorded.sort_by_cached_key(name_of);
                now.into_iter().eq(&recorded)
            })
    }

    /// What the deployed revision installed and `rendered` lacks, as `Kind/name`.
    pub fn dropped_by(&self, rendered: &Rendered) -> Vec<String> {
        let manifest = self.current.iter().filter_map(|(_, it)| it["manifest"].as_str());
        let now: std::collections::HashSet<_> =
            rendered.documents.iter().map(|it| name_of(&it.object)).collect();
        let old = objects_in(manifest).unwrap_or_default();
        old.iter()
            .map(name_of)
            .filter(|it| !now.contains(it))
            .map(|[kind, _, name]| format!("{kind}/{name}"))
            .collect()
    }

    /// A Secret that `rendered` changes, and that `lookup` might have kept as it is.
    pub fn endangered_secret(&self, rendered: &Rendered) -> Option<String> {
        let ((_, record), seed) = self.current.as_ref().zip(rendered.blind_seed.as_deref())?;
        if record[BLIND_SEED] == seed {
            return None;
        }
        let mut old = objects_in(record["manifest"].as_str().into_iter())?;
        old.retain(|it| it["kind"] == "Secret");
        let contents = |it: &Value| [it["data"].clone(), it["stringData"].clone()];
        let is_changed = |new: &&Value| {
            old.iter().any(|old| name_of(old) == name_of(new) && contents(old) != contents(new))
        };
        let mut secrets =
            rendered.documents.iter().map(|it| &it.object).filter(|it| it["kind"] == "Secret");
        let [_, _, name] = name_of(secrets.find(is_changed)?);
        Some(name)
    }

    /// Whether Helm, and not Saltern, made the deployed revision.
    pub fn is_helms(&self) -> bool {
        self.current.as_ref().is_some_and(|(_, it)| {
            it["info"]["description"].as_str().is_none_or(|it| !it.ends_with(BY_US))
        })
    }

    /// The Secrets that should exist, the deployed one last. With `is_new`, that is `rendered`'s.
    /// `most` of them are kept, or all if that is 0.
    pub fn secrets(
        mut self,
        rendered: &Rendered,
        is_new: bool,
        most: Option<u64>,
    ) -> Result<Vec<Value>> {
        let release = &rendered.release;
        if is_new {
            let labels = json!({ "owner": "helm", "name": release.name, "version": release.revision.to_string() });
            self.revisions.push(Revision::of(release.revision, labels, &self.record(rendered))?);
        }
        let kept = match most.unwrap_or(KEPT_REVISIONS) {
            0 => usize::MAX,
            most => most.try_into().unwrap_or(usize::MAX),
        };
        let too_old = self.revisions.len().saturating_sub(kept);
        let mut at = 0..;
        self.revisions.retain(|it| at.next() >= Some(too_old) || it.number == release.revision);
        self.revisions.sort_by_key(|it| it.number == release.revision);
        for old in
            self.revisions.iter_mut().filter(|it| it.is_deployed() && it.number != release.revision)
        {
            let mut record = old.record()?;
            record["info"] = with(&record["info"], "status", "superseded");
            *old = Revision::of(old.number, old.labels.take(), &record)?;
        }
        Ok(self.revisions.iter().map(|it| it.secret(release)).collect())
    }

    fn record(&self, rendered: &Rendered) -> Value {
        let Rendered { release, documents, .. } = rendered;
        let first = self.current.as_ref().map(|(_, it)| it["info"]["first_deployed"].clone());
        let verb = if release.is_upgrade { "Upgrade" } else { "Install" };
        let plain = documents.iter().filter(|it| it.hooks.is_empty());
        let source = |it: &Document| format!("---\n# Source: {}\n{}\n", it.path, it.text);
        let hook = |it: &Document| {
            json!({
                "name": it.object["metadata"]["name"], "kind": it.object["kind"], "path": it.path,
                "manifest": it.text, "events": it.hooks, "weight": hooks::weight(it),
                "delete_policies": hooks::delete_policies(it),
            })
        };
        json!({
            "name": release.name,
            "namespace": release.namespace,
            "version": release.revision,
            "info": {
                "first_deployed": first.unwrap_or(json!(self.today)),
                "last_deployed": self.today,
                "status": "deployed",
                "description": format!("{verb} complete{BY_US}"),
                "notes": rendered.notes,
            },
            "chart": { "metadata": rendered.metadata },
            "config": rendered.values,
            "manifest": String::from_iter(plain.map(source)),
            "hooks": Value::from_iter(documents.iter().filter(|it| !it.hooks.is_empty()).map(hook)),
            "apply_method": "ssa",
            BLIND_SEED: rendered.blind_seed,
        })
    }
}

/// Helm drops this member when it writes a revision of its own.
const BLIND_SEED: &str = "saltern_seed";
const BY_US: &str = ", by Saltern";

fn with(object: &Value, key: &str, value: &str) -> Value {
    let mut members = object.as_object().cloned().unwrap_or_default();
    members.insert(key.into(), value.into());
    members.into()
}

fn objects_in<'a>(texts: impl Iterator<Item = &'a str>) -> Option<Vec<Value>> {
    let read = texts.map(|text| saltern_manifests::documents("", &format!("{text}\n")).ok());
    Some(read.collect::<Option<Vec<_>>>()?.into_iter().flatten().map(|it| it.value).collect())
}

fn name_of(object: &Value) -> [String; 3] {
    let parts = [&object["kind"], &object["metadata"]["namespace"], &object["metadata"]["name"]];
    parts.map(|it| it.as_str().unwrap_or_default().to_owned())
}

/// From `Fri, 25 Dec 2026 15:04:05 GMT`.
fn start_of_day(date: &str) -> Option<String> {
    let [_, day, month, year, ..] = Vec::from_iter(date.split(' '))[..] else { return None };
    let (day, year): (u8, u16) = (day.parse().ok()?, year.parse().ok()?);
    Some(format!("{year:04}-{:02}-{day:02}T00:00:00Z", MONTHS.find(month)? / 3 + 1))
}
