//! Everything that Google would remember about the project.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jiff::Timestamp;
use serde_json::Value;

use crate::discovery::{Api, Call, Discovery};
use crate::error::{Cause, Result, not_found};
use crate::json::Json;
use crate::names::collection_of;
use crate::operations::{Change, Operation};
use crate::schema::NEW_FIELD;
use crate::{compute, container, storage};

pub const PROJECT_NUMBER: &str = "738291046512";

/// What a call comes to.
pub enum Outcome {
    Answer(Value),
    NoContent,
    /// An operation to start: its target, its `operationType` and what it will do.
    Accepted(String, String, Change),
}

pub struct Cloud {
    pub project: String,
    pub discovery: Discovery,
    /// By path: `projects/P/…`, or `b/NAME` for a bucket.
    pub resources: BTreeMap<String, Value>,
    /// The names of each bucket's objects, by the bucket's path.
    pub objects: BTreeMap<String, BTreeSet<String>>,
    pub foreign_buckets: BTreeSet<String>,
    pub operations: Vec<Operation>,
    pub operation_millis: u32,
    /// How far the test has stepped the clock.
    pub stepped_millis: i64,
    pub endpoint: Option<String>,
    pub ca_certificate: String,
    sequence: u64,
}

impl Cloud {
    pub fn new(
        project: String,
        discovery: Discovery,
        operation_millis: u32,
    ) -> std::result::Result<Self, Box<dyn Error>> {
        let mut authority = rcgen::CertificateParams::default();
        authority.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        let authority = authority.self_signed(&rcgen::KeyPair::generate()?)?;
        Ok(Self {
            project,
            discovery,
            resources: BTreeMap::new(),
            objects: BTreeMap::new(),
            foreign_buckets: ["taken-by-another-project".into()].into(),
            operations: Vec::new(),
            operation_millis,
            stepped_millis: 0,
            endpoint: None,
            ca_certificate: BASE64_STANDARD.encode(authority.pem()),
            sequence: 0,
        })
    }

    /// The next number in the one sequence that orders requests and operations.
    pub fn tick(&mut self) -> u64 {
        self.sequence += 1;
        self.sequence
    }

    pub fn now_millis(&self) -> i64 {
        Timestamp::now().as_millisecond().saturating_add(self.stepped_millis)
    }

    pub fn timestamp(&self) -> String {
        Timestamp::from_millisecond(self.now_millis()).unwrap_or(Timestamp::MAX).to_string()
    }

    pub fn get(&self, path: &str) -> Result<&Value> {
        self.resources.get(path).ok_or_else(|| not_found(path))
    }

    pub fn check_absent(&self, path: &str) -> Result<()> {
        if self.resources.contains_key(path) {
            return Err(Cause::AlreadyExists.because(format!("'{path}' already exists")));
        }
        Ok(())
    }

    pub fn edit(&mut self, path: &str, edit: impl FnOnce(&mut Value)) {
        if let Some(resource) = self.resources.get_mut(path) {
            edit(resource);
        }
    }

    /// Every resource of a kind, such as `subnetworks`, wherever it is.
    pub fn all(&self, kind: &str) -> impl Iterator<Item = (&String, &Value)> {
        self.resources.iter().filter(move |(path, _)| collection_of(path) == kind)
    }

    /// The paths of the resources in one collection.
    pub fn paths_in(&self, collection: &str) -> Vec<String> {
        let inside = |path: &&String| path.rsplit_once('/').is_some_and(|(c, _)| c == collection);
        self.resources.keys().filter(inside).cloned().collect()
    }

    /// A resource as a client reads it.
    pub fn view(&self, path: &str) -> Result<Value> {
        let stored = self.get(path)?;
        let mut view = match Api::of_resource(path) {
            Api::Compute => compute::view(self, path, stored),
            Api::Container => container::view(self, path, stored),
            Api::Storage => storage::view(stored),
        };
        view.set(NEW_FIELD, serde_json::json!({"state": "PREVIEW"}));
        Ok(view)
    }

    pub fn views_in(&self, collection: &str) -> Vec<Value> {
        self.paths_in(collection).iter().flat_map(|path| self.view(path)).collect()
    }

    /// Removes a resource with all that goes with it.
    pub fn remove(&mut self, path: &str) {
        match collection_of(path) {
            "networks" => compute::network::remove_automatic_subnetworks(self, path),
            "clusters" => container::remove_belongings(self, path),
            _ => {}
        }
        self.objects.remove(path);
        self.resources.remove(path);
    }

    pub fn check_project(&self, project: &str) -> Result<()> {
        if project != self.project && project != PROJECT_NUMBER {
            return Err(Cause::Forbidden.because(format!("No permission on project '{project}'")));
        }
        Ok(())
    }

    pub fn perform(&mut self, call: &mut Call) -> Result<Outcome> {
        if let ["projects", project, rest] = call.path.splitn(3, '/').collect::<Vec<_>>()[..] {
            self.check_project(project)?;
            call.path = format!("projects/{}/{rest}", self.project);
        }
        match call.api {
            Api::Compute => compute::perform(self, call),
            Api::Container => container::perform(self, call),
            Api::Storage => storage::perform(self, call),
        }
    }
}
