//! Requests to the API server.

use saltern_sdk::prelude::*;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::live::{Live, Metadata, Partial};
use crate::refusal::Refusal;

/// Our name in `managedFields`. Under another, the fields applied before would never be dropped.
pub const MANAGER: &str = "saltern";

// An aggregated API may not offer the short forms.
pub const METADATA: &str =
    "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";
pub const METADATA_LIST: &str =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";

pub fn request(method: &str, segments: &[&str]) -> Request {
    Request::new("cluster", method, segments)
}

/// The steps of the path to a version of a group.
pub fn root<'a>(group: &'a str, version: &'a str) -> Vec<&'a str> {
    if group.is_empty() { vec!["api", version] } else { vec!["apis", group, version] }
}

/// An object or, with no name, a collection.
#[derive(Clone, Copy)]
pub struct Route<'a> {
    pub group: &'a str,
    pub version: &'a str,
    pub plural: &'a str,
    /// Empty for none, or for all.
    pub namespace: &'a str,
    pub name: &'a str,
}

/// Whether a patch is stored.
#[derive(Clone, Copy)]
pub enum Mode<'a> {
    DryRun,
    /// With the id of the attempt, which lets the host send it again.
    Write(&'a str),
}

/// One page of a list.
#[derive(Deserialize)]
pub struct Page {
    #[serde(default)]
    metadata: Value,
    items: Option<Vec<Partial>>,
}

impl Page {
    /// What asks for the next page, if there is one.
    pub fn next(&self) -> Option<String> {
        self.metadata["continue"].as_str().filter(|it| !it.is_empty()).map(str::to_owned)
    }

    pub fn into_items(self) -> impl Iterator<Item = Metadata> {
        self.items.into_iter().flatten().map(|item| item.metadata)
    }
}

impl<'a> Route<'a> {
    /// An object of the core group.
    pub fn core(plural: &'a str, namespace: &'a str, name: &'a str) -> Self {
        Self { group: "", version: "v1", plural, namespace, name }
    }

    pub fn request(&self, method: &str) -> Request {
        let mut segments = root(self.group, self.version);
        if !self.namespace.is_empty() {
            segments.extend(["namespaces", self.namespace]);
        }
        segments.push(self.plural);
        segments.extend(Some(self.name).filter(|name| !name.is_empty()));
        request(method, &segments)
    }

    /// The response that holds the object, or `None` if the server says that there is none.
    pub fn fetch(&self, host: &Reader, accept: &str) -> Result<Option<Response>> {
        match answer(host.send(self.request("GET").header("Accept", accept))?) {
            Ok(response) => Ok(Some(response)),
            Err(refusal) if refusal.is_absent() => Ok(None),
            Err(refusal) => Err(refusal.problem("read it")),
        }
    }

    pub fn get(&self, host: &Reader) -> Result<Option<Live>> {
        self.fetch(host, "application/json")?.as_ref().map(Live::read).transpose()
    }

    pub fn metadata(&self, host: &Reader) -> Result<Option<Metadata>> {
        self.fetch(host, METADATA)?.map(|it| Ok(parse::<Partial>(&it)?.metadata)).transpose()
    }

    /// Whether the server says that there is no such object. Being refused a look is not that.
    pub fn is_known_absent(&self, host: &Reader) -> Result<bool> {
        match answer(host.send(self.request("GET").header("Accept", METADATA))?) {
            Err(refusal) if refusal.is_absent() => Ok(true),
            Err(refusal) if refusal.status != 403 => Err(refusal.problem("read it")),
            _ => Ok(false),
        }
    }

    pub fn list(
        &self,
        host: &Reader,
        selector: Option<&str>,
        limit: usize,
        from: Option<&str>,
    ) -> Result<Result<Page, Refusal>> {
        let mut request =
            Route { name: "", ..*self }.request("GET").header("Accept", METADATA_LIST);
        let limit = limit.to_string();
        let query =
            [("limit", Some(limit.as_str())), ("labelSelector", selector), ("continue", from)];
        for (name, value) in query {
            if let Some(value) = value {
                request = request.query(name, value);
            }
        }
        Ok(match answer(host.send(request)?) {
            Ok(response) => Ok(parse(&response)?),
            Err(refusal) => Err(refusal),
        })
    }

    fn patch(&self, media: &str, body: &Value, mode: Mode<'_>) -> Request {
        let request = self.request("PATCH").query("fieldManager", MANAGER);
        let request =
            Request { body: encode(body).into(), ..request.header("Content-Type", media) };
        match mode {
            Mode::DryRun => request.query("dryRun", "All"),
            Mode::Write(attempt) => request.header("Idempotency-Key", attempt),
        }
    }

    /// A forced server-side apply. A dry run answers with the object, and a write with its metadata.
    pub fn apply(&self, host: &Reader, body: &Value, mode: Mode<'_>) -> Result<Answer> {
        let accept = if matches!(mode, Mode::DryRun) { "application/json" } else { METADATA };
        let request = self.patch("application/apply-patch+yaml", body, mode);
        let response = host.send(request.query("force", "true").header("Accept", accept))?;
        let headers = response.headers.iter();
        for (_, warning) in headers.filter(|(name, _)| name.eq_ignore_ascii_case("warning")) {
            let words = warning.strip_prefix("299 - ").and_then(|it| serde_json::from_str(it).ok());
            host.note(format!("the cluster warns: {}", words.as_ref().unwrap_or(warning)));
        }
        Ok(answer(response))
    }

    /// A strategic merge patch, which leaves what it does not mention.
    pub fn merge(&self, host: &Reader, body: &Value, mode: Mode<'_>) -> Result<Answer> {
        let request = self.patch("application/strategic-merge-patch+json", body, mode);
        let request = request.query("fieldValidation", "Strict");
        Ok(answer(host.send(request.header("Accept", "application/json"))?))
    }

    pub fn json_patch(&self, host: &Reader, steps: &Value, mode: Mode<'_>) -> Result<Answer> {
        let request = self.patch("application/json-patch+json", steps, mode);
        Ok(answer(host.send(request.header("Accept", "application/json"))?))
    }

    /// Deletes the object if it still has this uid. By default, a Job would leave its Pods.
    pub fn delete(&self, host: &Writer, uid: &str) -> Result<Answer> {
        let options = json!({ "preconditions": { "uid": uid }, "propagationPolicy": "Background" });
        let request = self.request("DELETE").header("Accept", "application/json");
        Ok(answer(host.send(request.json(&options))?))
    }
}

pub type Answer = Result<Response, Refusal>;

pub fn answer(response: Response) -> Answer {
    if (200..300).contains(&response.status) { Ok(response) } else { Err(Refusal::read(&response)) }
}

/// The parser's own words are left out, as they may quote a Secret.
pub fn parse<T: DeserializeOwned>(response: &Response) -> Result<T> {
    // Checked as a whole, the text need not be checked string by string.
    let parsed = str::from_utf8(&response.body).ok().and_then(|it| serde_json::from_str(it).ok());
    parsed.ok_or_else(|| {
        Problem::new("the server's answer is not that of a Kubernetes API")
            .hint("check the `server` of the kubeconfig, and any proxy on the way")
    })
}

/// JSON that is also YAML, as which the server reads an apply. YAML refuses some characters that
/// JSON allows, and takes others for line breaks.
fn encode(body: &Value) -> String {
    let json = body.to_string();
    if json.bytes().all(|byte| byte < 0x7f) {
        return json;
    }
    let mut safe = String::with_capacity(json.len());
    for character in json.chars() {
        match character {
            '\u{7f}'..='\u{9f}'
            | '\u{2028}'
            | '\u{2029}'
            | '\u{feff}'
            | '\u{fffe}'
            | '\u{ffff}' => {
                safe += &format!("\\u{:04x}", u32::from(character));
            }
            _ => safe.push(character),
        }
    }
    safe
}
