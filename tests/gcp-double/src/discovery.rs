//! Turns a request into a call of one of the methods in Google's discovery documents.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::error::Error;
use std::fs;
use std::path::Path;

use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::error::{Cause, Result, invalid, not_modelled, require};
use crate::http::Request;
use crate::json::{entries, merged};
use crate::schema::{Author, Schema, Schemas};

/// Valid parameters that would change an answer, and so cannot be ignored.
const UNMODELLED_PARAMETERS: [&str; 8] = [
    "callback",
    "delimiter",
    "fields",
    "filter",
    "ifMetagenerationNotMatch",
    "matchGlob",
    "orderBy",
    "softDeleted",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Api {
    Compute,
    Container,
    Storage,
}

impl Api {
    pub fn of_url(path: &str) -> Self {
        match path.split('/').nth(1) {
            Some("compute") => Self::Compute,
            Some("storage") => Self::Storage,
            _ => Self::Container,
        }
    }

    pub fn of_resource(path: &str) -> Self {
        match path.split('/').nth(2) {
            Some("locations") => Self::Container,
            Some("global" | "regions") => Self::Compute,
            _ => Self::Storage,
        }
    }
}

/// A request that agrees with the discovery document.
pub struct Call {
    pub api: Api,
    /// The end of the method's ID, such as `clusters.create`.
    pub name: String,
    /// The resource or collection, without the API's prefix and without a verb.
    pub path: String,
    pub query: BTreeMap<String, String>,
    /// The body without its nulls.
    pub body: Value,
    /// The body with them.
    pub patch: Value,
}

impl Call {
    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.query.get(name).map(String::as_str)
    }

    pub fn verb(&self) -> &str {
        self.name.rsplit('.').next().unwrap_or_default()
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Method {
    id: String,
    http_method: String,
    path: String,
    flat_path: Option<String>,
    #[serde(default)]
    parameters: BTreeMap<String, Schema>,
    request: Option<Schema>,
}

impl Method {
    fn name(&self) -> &str {
        let start = self.id.rmatch_indices('.').nth(1).map_or(0, |(index, _)| index + 1);
        &self.id[start..]
    }

    /// The decoded path of the resource, if `path` fits this method's template.
    fn resource(&self, path: &str) -> Option<String> {
        let template = self.flat_path.as_ref().unwrap_or(&self.path);
        let (template, path) = match template.split_once(':') {
            Some((template, verb)) => (template, path.strip_suffix(verb)?.strip_suffix(':')?),
            None => (template.as_str(), path),
        };
        if template.split('/').count() != path.split('/').count() {
            return None;
        }
        let mut segments = Vec::new();
        for (wanted, given) in template.split('/').zip(path.split('/')) {
            let given = percent_decode_str(given).decode_utf8().ok()?;
            let fits = match wanted {
                "{object}" => !given.is_empty(),
                _ if wanted.starts_with('{') => !given.is_empty() && !given.contains(['/', ':']),
                _ => wanted == given,
            };
            segments.push(fits.then_some(given)?);
        }
        // Compute spells a verb as one more segment.
        segments.pop_if(|last| !template.ends_with('}') && self.id.ends_with(&format!(".{last}")));
        let resource = segments.join("/");
        Some(resource.strip_prefix("v1/").unwrap_or(&resource).into())
    }
}

#[derive(Deserialize)]
struct Collection {
    #[serde(default)]
    methods: BTreeMap<String, Method>,
    #[serde(default)]
    resources: BTreeMap<String, Collection>,
}

impl Collection {
    fn into_methods(self) -> Vec<Method> {
        let nested = self.resources.into_iter().filter(|(name, _)| name != "zones");
        let nested = nested.flat_map(|(_, collection)| collection.into_methods());
        self.methods.into_values().chain(nested).collect()
    }
}

/// Compute's document has 5 MB, so only the parts in use are parsed.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RawDocument<'a> {
    service_path: String,
    parameters: BTreeMap<String, Schema>,
    #[serde(borrow)]
    resources: BTreeMap<&'a str, &'a RawValue>,
    #[serde(borrow)]
    schemas: BTreeMap<&'a str, &'a RawValue>,
}

struct Document {
    prefix: String,
    parameters: BTreeMap<String, Schema>,
    methods: Vec<Method>,
    schemas: Schemas,
}

impl Document {
    fn load(file: &Path, collections: &[&str]) -> std::result::Result<Self, Box<dyn Error>> {
        let text = fs::read_to_string(file)?;
        let raw: RawDocument = serde_json::from_str(&text)?;
        let mut methods = Vec::new();
        for name in collections {
            let collection = raw.resources.get(name).ok_or(format!("it has no {name}"))?;
            methods.extend(serde_json::from_str::<Collection>(collection.get())?.into_methods());
        }
        let requests = methods.iter().filter_map(|method| method.request.as_ref());
        let mut wanted: Vec<_> = requests.flat_map(Schema::references).collect();
        let mut schemas = Schemas::default();
        while let Some(name) = wanted.pop() {
            if let Entry::Vacant(vacant) = schemas.0.entry(name) {
                let name = vacant.key();
                let schema = raw.schemas.get(name.as_str()).ok_or(format!("it has no {name}"))?;
                let schema: Schema = serde_json::from_str(schema.get())?;
                wanted.extend(schema.references());
                vacant.insert(schema);
            }
        }
        let prefix = format!("/{}", raw.service_path);
        Ok(Self { prefix, parameters: raw.parameters, methods, schemas })
    }

    fn route(&self, request: &Request) -> Option<(&Method, String)> {
        let path = request.path.strip_prefix(&self.prefix)?;
        let methods = self.methods.iter().filter(|method| method.http_method == request.method);
        methods.filter_map(|method| Some((method, method.resource(path)?))).next()
    }

    fn check_query(&self, method: &Method, request: &Request) -> Result<BTreeMap<String, String>> {
        let mut query = BTreeMap::new();
        for (name, value) in &request.query {
            let known = method.parameters.get(name).or(self.parameters.get(name));
            let known = known.filter(|parameter| parameter.location == "query");
            let known = known.ok_or_else(|| invalid(format!("Unknown parameter '{name}'")))?;
            require!(known.accepts_parameter(value), "Invalid value for '{name}': '{value}'");
            require!(query.insert(name.clone(), value.clone()).is_none(), "'{name}' is repeated");
            let asks_for_open = method.id.ends_with("Operations.list") && value == "status ne DONE";
            if UNMODELLED_PARAMETERS.contains(&name.as_str())
                && !(name == "filter" && asks_for_open)
            {
                return Err(not_modelled(&format!("the parameter '{name}'")));
            }
        }
        for (name, parameter) in &method.parameters {
            let needed = parameter.required && parameter.location == "query";
            require!(!needed || query.contains_key(name), "Required parameter: {name}");
        }
        Ok(query)
    }

    fn check_body(&self, method: &Method, request: &Request) -> Result<Value> {
        if request.body.is_empty() {
            return Ok(json!({}));
        }
        require!(request.has_type("application/json"), "Content-Type must be application/json");
        let body: Value = serde_json::from_slice(&request.body)
            .map_err(|error| invalid(format!("Invalid JSON payload: {error}")))?;
        match method.request.as_ref().and_then(|schema| schema.reference.as_ref()) {
            Some(name) => self.schemas.check(name, &body, Author::Client),
            None => {
                require!(entries(&body).next().is_none(), "{} takes no body", method.id);
                Ok(json!({}))
            }
        }
    }
}

pub struct Discovery {
    compute: Document,
    container: Document,
    storage: Document,
}

impl Discovery {
    pub fn load(folder: &Path) -> std::result::Result<Self, String> {
        let load = |name: &str, collections: &[&str]| {
            let file = folder.join(name);
            Document::load(&file, collections)
                .map_err(|error| format!("cannot read {}: {error}", file.display()))
        };
        Ok(Self {
            compute: load(
                "compute.v1.json",
                &["networks", "subnetworks", "firewalls", "globalOperations", "regionOperations"],
            )?,
            container: load("container.v1.json", &["projects"])?,
            storage: load("storage.v1.json", &["buckets", "objects"])?,
        })
    }

    fn document(&self, api: Api) -> &Document {
        match api {
            Api::Compute => &self.compute,
            Api::Container => &self.container,
            Api::Storage => &self.storage,
        }
    }

    pub fn schemas(&self, api: Api) -> &Schemas {
        &self.document(api).schemas
    }

    /// The name of the call that a request is meant to be, valid or not.
    pub fn call_name(&self, request: &Request) -> Option<&str> {
        self.document(Api::of_url(&request.path)).route(request).map(|(method, _)| method.name())
    }

    pub fn knows_call(&self, name: &str) -> bool {
        let documents = [&self.compute, &self.container, &self.storage];
        documents.iter().flat_map(|document| &document.methods).any(|method| method.name() == name)
    }

    pub fn parse(&self, request: &Request) -> Result<Call> {
        let api = Api::of_url(&request.path);
        let document = self.document(api);
        let (method, path) = document.route(request).ok_or_else(|| {
            Cause::NotFound.because(format!("No method is {} {}", request.method, request.path))
        })?;
        let query = document.check_query(method, request)?;
        let patch = document.check_body(method, request)?;
        let body = merged(&json!({}), &patch);
        Ok(Call { api, name: method.name().into(), path, query, body, patch })
    }
}
