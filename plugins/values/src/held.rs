//! `value.held` and `value.observed`.

use saltern_sdk::protocol::state::Plan;
use saltern_sdk::{Module, Reader, Result, Spec, Value, Writer};

use crate::chance::Chance;
use crate::recorded;

/// A value on record. Its output `id` is a random UUID, which lasts until it is replaced.
#[derive(Spec)]
#[spec(kind = "value.held")]
pub struct Held {
    /// Anything. A change is an update.
    value: Option<Value>,
    /// Anything. A change replaces it.
    #[spec(replace)]
    triggers: Option<Value>,
}

impl Module for Held {
    fn plan(&self, host: &Reader) -> Result<Plan> {
        Ok(recorded::plan(self, host, "id"))
    }

    fn apply(&self, host: &Writer) -> Result<()> {
        let mut chance = Chance::default();
        let fresh = || [4, 2, 2, 2, 6].map(|bytes| chance.hex(bytes)).join("-");
        host.output("id", host.recall::<String>("id").unwrap_or_else(fresh));
        Ok(())
    }

    fn delete(&self, _: &Writer) -> Result<()> {
        Ok(())
    }
}

/// A note in the state of something that was only read. It is never a change.
#[derive(Spec)]
#[spec(kind = "value.observed", traceless)]
pub struct Observed {
    /// What was read.
    subject: Option<Value>,
}

impl Module for Observed {
    fn plan(&self, _: &Reader) -> Result<Plan> {
        Ok(Plan::default())
    }

    fn apply(&self, _: &Writer) -> Result<()> {
        Ok(())
    }

    fn delete(&self, _: &Writer) -> Result<()> {
        Ok(())
    }
}
