//! The beacon role.

use std::borrow::Cow;

use saltern_protocol::beacon::{Moment, Step, StepRequest};
use saltern_protocol::state::Request;

use crate::{Reader, Result, Settings};

/// Turns what happens into events. The struct is its settings.
pub trait Beacon: Settings {
    /// Called once at the start, and then whenever something that it has asked for wakes it. It
    /// must not wait, and keeps nothing but its cursor.
    fn step(&self, host: &Reader, moment: &Moment) -> Result<Step>;
}

pub fn step<T: Beacon>(request: StepRequest) -> Result<Step> {
    let StepRequest { beacon, settings, connection, moment } = request;
    let connection = connection.map(Cow::Owned);
    let host = Reader::new(Request { kind: beacon.into(), connection, ..Request::default() });
    T::from_json(settings)?.step(&host, &moment)
}
