//! Subnetworks.

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::state::Change;

use super::{Cloud, Facts, Purpose, Thing, Write, touches};
use crate::json::{items, put, retain_items, retain_members, text};
use crate::links::{NETWORK, REF, SELECTOR};
use crate::manifest::Manifest;
use crate::path::{CloudPath, Collection, is_segment, last_segment};
use crate::shape::Shape::{Cidr, Fields, Flag, Set, Text};
use crate::shape::{Member, cidr, field};

const RANGE: &str = "/ipCidrRange";
const SECONDARY: &str = "/secondaryIpRanges";
const PRIVATE_ACCESS: &str = "/privateIpGoogleAccess";
const FLOW_LOGS: &str = "/enableFlowLogs";

const SECONDARY_RANGE: &[Member] =
    &[field("rangeName", Text).required(), field("ipCidrRange", Cidr).required()];

const FACTS: Facts = Facts {
    collection: Collection::Subnetworks,
    version: "v1beta1",
    has_for_provider: true,
    fields: &[
        field("description", Text).fixed(),
        field("enableFlowLogs", Flag),
        field("ipCidrRange", Cidr),
        field("network", Text).fixed(),
        field("networkRef", REF),
        field("networkSelector", SELECTOR),
        field("privateIpGoogleAccess", Flag),
        field("region", Text).required(),
        field("secondaryIpRanges", Set(&Fields(SECONDARY_RANGE))),
    ],
    links: &[NETWORK],
    removal_note: None,
};

/// Whether GKE added a range for a cluster. People give such names to their own ranges too.
fn is_from_gke(thing: &Thing, range: &Value) -> bool {
    let declares = |fields: &Value| {
        items(&fields["secondaryIpRanges"]).iter().any(|it| it["rangeName"] == range["rangeName"])
    };
    text(&range["rangeName"]).starts_with("gke-")
        && !declares(&thing.wanted)
        && !declares(&thing.applied)
}

/// One PATCH cannot both add and remove ranges, or edit one. So those that must go, go first.
fn next_ranges(thing: &Thing, live: &Value) -> (Purpose, Vec<Value>) {
    let (wanted, there) =
        (items(&thing.wanted["secondaryIpRanges"]), items(&live["secondaryIpRanges"]));
    let is_in = |list: &[Value], range: &Value| {
        list.iter().any(|it| SECONDARY_RANGE.iter().all(|key| it[key.name] == range[key.name]))
    };
    let stays = |range: &&Value| is_in(wanted, range) || is_from_gke(thing, range);
    let mut ranges = Vec::from_iter(there.iter().filter(stays).cloned());
    for range in &mut ranges {
        retain_members(range, "", |key| {
            ["rangeName", "ipCidrRange", "reservedInternalRange"].contains(&key)
        });
    }
    if ranges.len() < there.len() {
        return (Purpose::Clear(SECONDARY.into()), ranges);
    }
    ranges.extend(wanted.iter().filter(|range| !is_in(there, range)).cloned());
    (Purpose::Update(SECONDARY.into()), ranges)
}

pub struct Subnetwork;

impl Cloud for Subnetwork {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn check(&self, manifest: &Manifest) -> Result<()> {
        if !is_segment(last_segment(text(&manifest.fields["region"]))) {
            return Err(manifest.fault("/region", "is not the name of a region"));
        }
        if !manifest.policy.create {
            return Ok(());
        }
        if manifest.fields["ipCidrRange"].is_null() {
            return Err(manifest.fault("", "needs the field `ipCidrRange`"));
        }
        NETWORK.require(manifest)
    }

    fn path(&self, project: &str, name: &str, wanted: &Value) -> CloudPath {
        CloudPath::new(FACTS.collection, project, last_segment(text(&wanted["region"])), name)
    }

    fn differences(&self, thing: &Thing, live: &Value) -> Vec<Change> {
        let mut seen = live.clone();
        put(&mut seen, "/region", thing.wanted["region"].clone());
        if let Some(is_on) = live["logConfig"]["enable"].as_bool() {
            put(&mut seen, FLOW_LOGS, is_on);
        }
        retain_items(&mut seen, SECONDARY, |range| !is_from_gke(thing, range));
        let mut changes = FACTS.compare(thing, seen);
        for change in changes.iter_mut().filter(|it| it.field == RANGE) {
            let ranges = cidr(&change.before).zip(cidr(&change.after));
            change.replaces = !ranges.is_some_and(|(old, new)| new.contains(&old));
        }
        changes
    }

    fn create(&self, thing: &Thing) -> Request {
        thing.path.insertion().json(&FACTS.body(thing))
    }

    fn update(&self, thing: &Thing, live: &Value, changes: &[Change]) -> Option<Write> {
        let Thing { path, wanted, .. } = thing;
        let patch = |mut body: Value| {
            put(&mut body, "/fingerprint", live["fingerprint"].clone());
            path.request("PATCH").json(&body)
        };
        // First, since a range that goes may lie where the primary one is to grow.
        Some(if touches(changes, SECONDARY) {
            let (purpose, ranges) = next_ranges(thing, live);
            Write { request: patch(json!({ "secondaryIpRanges": ranges })), purpose }
        } else if touches(changes, RANGE) {
            let body = json!({ "ipCidrRange": wanted["ipCidrRange"] });
            Write::update(RANGE, path.action("/expandIpCidrRange").json(&body))
        } else if touches(changes, PRIVATE_ACCESS) {
            let body = json!({ "privateIpGoogleAccess": wanted["privateIpGoogleAccess"] });
            Write::update(PRIVATE_ACCESS, path.action("/setPrivateIpGoogleAccess").json(&body))
        } else {
            let mut body = json!({ "enableFlowLogs": wanted["enableFlowLogs"] });
            // It is the same switch, and the two must not disagree.
            if live["logConfig"].is_object() {
                put(&mut body, "/logConfig/enable", wanted["enableFlowLogs"].clone());
            }
            Write::update(FLOW_LOGS, patch(body))
        })
    }
}
