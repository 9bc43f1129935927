//! VPC networks.

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::state::Change;

use super::{Cloud, Facts, Thing, Write, touches};
use crate::json::put;
use crate::path::Collection;
use crate::shape::Shape::{Constant, Fields, Flag, Text};
use crate::shape::field;

const AUTO_MODE: &str = "/autoCreateSubnetworks";

const FACTS: Facts = Facts {
    collection: Collection::Networks,
    version: "v1beta1",
    has_for_provider: true,
    fields: &[
        field("autoCreateSubnetworks", Flag),
        field("description", Text).fixed(),
        field(
            "routingConfig",
            Fields(&[field("routingMode", Constant(&["GLOBAL", "REGIONAL"])).required()]),
        ),
    ],
    links: &[],
    removal_note: None,
};

pub struct Network;

impl Cloud for Network {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn differences(&self, thing: &Thing, live: &Value) -> Vec<Change> {
        let mut changes = FACTS.compare(thing, live.clone());
        // Custom mode is a one-way street.
        changes.iter_mut().for_each(|it| it.replaces |= it.field == AUTO_MODE && it.after == true);
        changes
    }

    fn create(&self, thing: &Thing) -> Request {
        let mut body = FACTS.body(thing);
        // Without this field, Google makes a legacy network, which can have no subnetworks.
        put(&mut body, AUTO_MODE, thing.wanted["autoCreateSubnetworks"] == true);
        thing.path.insertion().json(&body)
    }

    fn update(&self, thing: &Thing, _: &Value, changes: &[Change]) -> Option<Write> {
        if touches(changes, AUTO_MODE) {
            return Some(Write::update(AUTO_MODE, thing.path.action("/switchToCustomMode")));
        }
        let body = json!({ "routingConfig": thing.wanted["routingConfig"] });
        Some(Write::update("/routingConfig", thing.path.request("PATCH").json(&body)))
    }
}
