//! Whether an object does its work, by the rules of kstatus. Unlike there, a Job must complete, and
//! a Pod that has failed is not ready.

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::state::Readiness;

use crate::manifest::{Manifest, items, text};

/// How long a Pod may find no node.
const SCHEDULING_SECONDS: i64 = 15;

/// `Ok` if ready, so that each rule can end the check with `?`.
type Check = Result<(), (Readiness, String)>;

/// With the reason if it is not ready. `date` is the response's header, the only clock there is.
pub fn of(manifest: &Manifest<'_>, object: &Value, date: Option<&str>) -> (Readiness, String) {
    let it = Status { object, spec: &object["spec"], status: &object["status"] };
    let check = it.any_kind().and_then(|()| match (manifest.group, manifest.kind) {
        ("apps", "Deployment") => it.deployment(),
        ("apps", "StatefulSet") => it.stateful_set(),
        ("apps", "DaemonSet") => it.daemon_set(),
        ("apps", "ReplicaSet") | ("", "ReplicationController") => it.replica_set(),
        ("batch", "Job") => it.job(),
        ("", "Pod") => it.pod(date),
        ("", "PersistentVolumeClaim") => {
            wait_unless(it.status["phase"] == "Bound", "it is not bound")
        }
        ("", "Service") => Ok(()),
        _ if manifest.is_definition() => it.definition(),
        _ => it.unless("Ready", "False", Readiness::Waiting).and(it.unless(
            "Ready",
            "Unknown",
            Readiness::Waiting,
        )),
    });
    check.err().unwrap_or_default()
}

fn wait_unless(holds: bool, reason: impl Into<String>) -> Check {
    if holds { Ok(()) } else { Err((Readiness::Waiting, reason.into())) }
}

struct Status<'a> {
    object: &'a Value,
    spec: &'a Value,
    status: &'a Value,
}

impl Status<'_> {
    fn condition(&self, name: &str) -> &Value {
        let found = items(&self.status["conditions"]).iter().find(|it| it["type"] == name);
        found.unwrap_or(&Value::Null)
    }

    fn is(&self, name: &str) -> bool {
        self.condition(name)["status"] == "True"
    }

    fn in_words(&self, name: &str) -> String {
        let condition = self.condition(name);
        let head = format!("`{name}` is {}", text(&condition["status"]));
        let parts = [&head, text(&condition["reason"]), text(&condition["message"])];
        Vec::from_iter(parts.into_iter().filter(|it| !it.is_empty())).join(": ")
    }

    /// Ends the check with `outcome` if a condition has this status.
    fn unless(&self, name: &str, status: &str, outcome: Readiness) -> Check {
        if self.condition(name)["status"] == status {
            Err((outcome, self.in_words(name)))
        } else {
            Ok(())
        }
    }

    fn count(&self, field: &str) -> i64 {
        self.status[field].as_i64().unwrap_or(0)
    }

    fn replicas(&self) -> i64 {
        self.spec["replicas"].as_i64().unwrap_or(1)
    }

    /// Each count must reach `wanted`. Its word says what those Pods are.
    fn reach(&self, wanted: i64, counts: &[(&str, &str)]) -> Check {
        counts.iter().try_for_each(|(field, word)| {
            let count = self.count(field);
            wait_unless(count >= wanted, format!("{count} of {wanted} Pods are {word}"))
        })
    }

    fn no_surplus(&self) -> Check {
        let surplus = self.count("replicas").saturating_sub(self.replicas());
        wait_unless(surplus <= 0, format!("{surplus} old Pods have yet to end"))
    }

    fn is_observed(&self) -> Check {
        let is_current = self.status["observedGeneration"] == self.object["metadata"]["generation"];
        wait_unless(is_current, "its controller has not seen the latest change")
    }

    fn any_kind(&self) -> Check {
        wait_unless(self.object["metadata"]["deletionTimestamp"].is_null(), "it is being deleted")?;
        if self.status["observedGeneration"].is_number()
            && self.object["metadata"]["generation"].is_number()
        {
            self.is_observed()?;
        }
        self.unless("Reconciling", "True", Readiness::Waiting)?;
        self.unless("Stalled", "True", Readiness::Failed)
    }

    fn deployment(&self) -> Check {
        let progress = &self.condition("Progressing")["reason"];
        if progress == "ProgressDeadlineExceeded" {
            return Err((Readiness::Failed, self.in_words("Progressing")));
        }
        self.unless("ReplicaFailure", "True", Readiness::Waiting)?;
        let counts = [
            ("replicas", "made"),
            ("updatedReplicas", "updated"),
            ("readyReplicas", "ready"),
            ("availableReplicas", "available"),
        ];
        self.reach(self.replicas(), &counts)?;
        self.no_surplus()?;
        // With the largest deadline, the controller reports no progress at all.
        let is_untimed = self.spec["progressDeadlineSeconds"] == i32::MAX;
        wait_unless(is_untimed || progress == "NewReplicaSetAvailable", "its rollout is not over")?;
        wait_unless(self.is("Available"), "it is not available")
    }

    fn stateful_set(&self) -> Check {
        let strategy = &self.spec["updateStrategy"];
        if strategy["type"] == "OnDelete" {
            return Ok(());
        }
        self.reach(self.replicas(), &[("replicas", "made"), ("readyReplicas", "ready")])?;
        self.no_surplus()?;
        let partition = strategy["rollingUpdate"]["partition"].as_i64().unwrap_or(0);
        if partition > 0 {
            return self.reach(
                self.replicas().saturating_sub(partition),
                &[("updatedReplicas", "updated")],
            );
        }
        self.reach(self.replicas(), &[("currentReplicas", "current")])?;
        let is_rolled_out = self.status["currentRevision"] == self.status["updateRevision"];
        wait_unless(is_rolled_out, "its rollout is not over")
    }

    fn daemon_set(&self) -> Check {
        self.is_observed()?;
        let counts = [
            ("currentNumberScheduled", "scheduled"),
            ("updatedNumberScheduled", "updated"),
            ("numberReady", "ready"),
            ("numberAvailable", "available"),
        ];
        self.reach(self.count("desiredNumberScheduled"), &counts)
    }

    fn replica_set(&self) -> Check {
        self.unless("ReplicaFailure", "True", Readiness::Waiting)?;
        self.reach(
            self.replicas(),
            &[("readyReplicas", "ready"), ("availableReplicas", "available")],
        )?;
        self.no_surplus()
    }

    fn job(&self) -> Check {
        self.unless("Failed", "True", Readiness::Failed)?;
        self.unless("Suspended", "True", Readiness::Waiting)?;
        let [active, succeeded, failed] =
            ["active", "succeeded", "failed"].map(|it| self.count(it));
        let pods = format!("{active} active, {succeeded} succeeded and {failed} failed Pods");
        wait_unless(self.is("Complete"), format!("it is not complete, with {pods}"))
    }

    fn pod(&self, date: Option<&str>) -> Check {
        match text(&self.status["phase"]) {
            "Succeeded" => return Ok(()),
            "Failed" => {
                let reason = format!("it has failed. {}", text(&self.status["message"]));
                return Err((Readiness::Failed, reason.trim_end_matches(['.', ' ']).into()));
            }
            _ if self.is("Ready") => return Ok(()),
            _ => {}
        }
        let lists = ["initContainerStatuses", "containerStatuses"];
        let containers = || lists.iter().flat_map(|list| items(&self.status[list]));
        let waits_for =
            |container: &Value| text(&container["state"]["waiting"]["reason"]).to_owned();
        let tell =
            |it: &Value| format!("the container `{}` is in {}", text(&it["name"]), waits_for(it));
        if let Some(container) = containers().find(|it| waits_for(it) == "CrashLoopBackOff") {
            return Err((Readiness::Failed, tell(container)));
        }
        if self.condition("PodScheduled")["reason"] == "Unschedulable" {
            let born = timestamp(text(&self.object["metadata"]["creationTimestamp"]));
            let age = date.and_then(http_date).zip(born).map_or(0, |(now, born)| now - born);
            let outcome =
                if age > SCHEDULING_SECONDS { Readiness::Failed } else { Readiness::Waiting };
            return Err((outcome, self.in_words("PodScheduled")));
        }
        let waiting = containers().find(|it| !waits_for(it).is_empty());
        Err((Readiness::Waiting, waiting.map_or("it is not ready".into(), tell)))
    }

    fn definition(&self) -> Check {
        self.unless("NamesAccepted", "False", Readiness::Failed)?;
        wait_unless(self.is("Established"), "it is not established yet")
    }
}

/// Seconds of `2026-01-31T12:00:00Z`, from a start that only a difference can do without.
fn timestamp(text: &str) -> Option<i64> {
    let mut numbers =
        text.split(['-', 'T', ':', 'Z']).map(|it| it.parse::<u16>().ok().map(i64::from));
    let [year, month, day, hour, minute, second] = [(); 6].map(|()| numbers.next().flatten());
    // Counted from March, a year has its leap day last.
    let (year, month) = if month? < 3 { (year? - 1, month? + 9) } else { (year?, month? - 3) };
    let days = year * 365 + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + day?;
    Some(((days * 24 + hour?) * 60 + minute?) * 60 + second?)
}

/// The same of `Sat, 31 Jan 2026 12:00:00 GMT`.
fn http_date(text: &str) -> Option<i64> {
    let [_, day, month, year, time, _] = Vec::from_iter(text.split(' '))[..] else { return None };
    let month = "JanFebMarAprMayJunJulAugSepOctNovDec".find(month)? / 3 + 1;
    timestamp(&format!("{year}-{month}-{day}T{time}Z"))
}

#[cfg(test)]
mod tests;
