//! Long-running operations: how they progress, what they do at their end, and how they read.

use serde_json::{Value, json};

use crate::cloud::{Cloud, PROJECT_NUMBER};
use crate::discovery::Api;
use crate::error::{Error, Result, not_found};
use crate::json::Json;
use crate::names::{cluster_of, last_segment, location_of, random_hex, scope_of};
use crate::schema::NEW_FIELD;
use crate::{compute, container};

const OPEN_POLLS: u32 = 2;

#[derive(Clone, PartialEq)]
pub enum Change {
    /// The resource is stored from the start, and is usable from the end.
    Create,
    /// A merge patch, which shows only at the end.
    Update(Value),
    Delete,
    Nothing,
}

pub struct Operation {
    pub name: String,
    pub target: String,
    pub kind: String,
    pub change: Change,
    pub request_id: Option<String>,
    pub failure: Option<Error>,
    pub held: bool,
    pub started: u64,
    pub ended: Option<u64>,
    polls: u32,
    due_millis: i64,
    start_time: String,
    end_time: Option<String>,
}

impl Operation {
    fn status(&self) -> &'static str {
        match (self.ended, self.polls) {
            (Some(_), _) => "DONE",
            (None, 0 | 1) => "PENDING",
            (None, _) => "RUNNING",
        }
    }

    fn path(&self) -> String {
        format!("{}/operations/{}", scope_of(&self.target), self.name)
    }

    /// The operation as a client reads it.
    pub fn view(&self) -> Value {
        let api = Api::of_resource(&self.target);
        let mut view = json!({
            "name": self.name,
            "operationType": self.kind,
            "status": self.status(),
            "startTime": self.start_time,
            NEW_FIELD: {"state": "PREVIEW"},
        });
        view.merge(&json!({"endTime": self.end_time}));
        view.merge(&match api {
            Api::Container => self.container_fields(),
            _ => self.compute_fields(),
        });
        if let (Some(_), Some(failure)) = (self.ended, &self.failure) {
            view.merge(&failure.in_operation(api));
        }
        view
    }

    fn compute_fields(&self) -> Value {
        let scope = scope_of(&self.target);
        json!({
            "kind": "compute#operation",
            "id": (7_300_000_000_000_000_000 + self.started).to_string(),
            "clientOperationId": self.request_id,
            "insertTime": self.start_time,
            "progress": if self.ended.is_some() { 100 } else { 0 },
            "region": (!scope.ends_with("/global")).then(|| compute::link(scope)),
            "selfLink": compute::link(&self.path()),
            "targetLink": compute::link(&self.target),
        })
    }

    fn container_fields(&self) -> Value {
        let done = if self.ended.is_some() { "8" } else { "3" };
        json!({
            "zone": location_of(&self.target),
            "location": location_of(&self.target),
            "progress": {"metrics": [
                {"name": "STEPS_DONE", "intValue": done},
                {"name": "STEPS_TOTAL", "intValue": "8"},
            ]},
            "selfLink": container::link(&self.path(), PROJECT_NUMBER),
            "targetLink": container::link(&self.target, PROJECT_NUMBER),
        })
    }

    /// The operation as the control API lists it.
    pub fn record(&self) -> Value {
        json!({
            "name": self.name,
            "type": self.kind,
            "target": self.target,
            "status": self.status(),
            "held": self.held,
            "polls": self.polls,
            "started": self.started,
            "ended": self.ended,
            "error": self.ended.and(self.failure.as_ref()).map(|failure| &failure.message),
        })
    }
}

impl Cloud {
    pub fn start(
        &mut self,
        target: String,
        kind: String,
        change: Change,
        at: u64,
    ) -> &mut Operation {
        let now = self.now_millis();
        self.operations.push_mut(Operation {
            name: format!("operation-{now}-{}", random_hex(12)),
            target,
            kind,
            change,
            request_id: None,
            failure: None,
            held: false,
            started: at,
            ended: None,
            polls: 0,
            due_millis: now.saturating_add(self.operation_millis.into()),
            start_time: self.timestamp(),
            end_time: None,
        })
    }

    /// The open operation on a resource. For a cluster, those on its pools count too.
    pub fn open_operation(&self, path: &str) -> Option<&Operation> {
        let mut open = self.operations.iter().filter(|operation| operation.ended.is_none());
        open.find(|operation| operation.target == path || cluster_of(&operation.target) == path)
    }

    pub fn poll(&mut self, path: &str) -> Result<Value> {
        let name = last_segment(path);
        let found = self.operations.iter().position(|it| it.name == name && it.path() == path);
        let index = found.ok_or_else(|| not_found(path))?;
        let operation = &mut self.operations[index];
        operation.polls = operation.polls.saturating_add(1);
        if operation.polls > OPEN_POLLS && !operation.held {
            self.finish_where(|operation| operation.name == name);
        }
        Ok(self.operations[index].view())
    }

    /// Ends the operations whose time is up. Nobody can tell that this waits for a request.
    pub fn finish_due(&mut self) {
        let now = self.now_millis();
        self.finish_where(|operation| !operation.held && operation.due_millis <= now);
    }

    pub fn finish_where(&mut self, chosen: impl Fn(&Operation) -> bool) {
        for index in 0..self.operations.len() {
            if self.operations[index].ended.is_none() && chosen(&self.operations[index]) {
                self.finish(index);
            }
        }
    }

    fn finish(&mut self, index: usize) {
        let (ended, end_time) = (self.tick(), self.timestamp());
        let operation = &mut self.operations[index];
        (operation.ended, operation.end_time, operation.held) =
            (Some(ended), Some(end_time), false);
        let target = operation.target.clone();
        let in_container = Api::of_resource(&target) == Api::Container;
        match (operation.change.clone(), operation.failure.clone()) {
            (Change::Create, failure) if in_container => {
                container::finish_creation(self, &target, failure.as_ref());
            }
            (Change::Create, Some(_)) | (Change::Delete, None) => self.remove(&target),
            (Change::Update(patch), None) => {
                self.edit(&target, |resource| resource.merge(&patch));
                container::move_pools(self, &target, &patch);
            }
            _ => {}
        }
    }
}
