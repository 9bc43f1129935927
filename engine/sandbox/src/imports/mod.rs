//! The host imports. Each checks the grant of the call in progress.
//!
//! A guest that asks for what it was not granted is stopped there and then, so that it can neither
//! probe nor hide the refusal. Any other failure is returned to it.

mod calls;
mod exec;
pub mod fetched;
mod fs;
mod http;
mod launch;
mod log;
mod machine;
mod secrets;
mod source;
pub mod wasi;

use std::sync::Arc;

use saltern_model::{Problem, Redactor, Result};

pub use self::http::auth_header;
use crate::Plugin;
use crate::grant::Grant;
use crate::instance::Budget;
use crate::runtime::Runtime;

mod bindings {
    wasmtime::component::bindgen!({ path: "../../wit", world: "host", imports: { default: trappable } });
}

pub use bindings::Host_ as World;
use bindings::saltern::plugin as wit;
pub use wit::types::Failure;

/// The outer error stops the guest; the inner one is returned to it.
type Answer<T> = wasmtime::Result<Result<T, Failure>>;

/// The host's side of one instance.
pub struct Host {
    runtime: Arc<Runtime>,
    pub plugin: Arc<Plugin>,
    pub grant: Grant,
    pub budget: Budget,
    pub log: log::Log,
    /// Why the host stopped the guest.
    pub stopped: Option<Problem>,
    wasi: Option<wasi::Wasi>,
}

impl Host {
    pub fn new(runtime: Arc<Runtime>, plugin: Arc<Plugin>, budget: Budget) -> Self {
        let (grant, log, stopped, wasi) = Default::default();
        Self { runtime, plugin, grant, budget, log, stopped, wasi }
    }

    /// The error that ends the guest's call. `why` goes after the plugin's name.
    pub fn stop(&mut self, why: Problem) -> wasmtime::Error {
        self.stopped = Some(why);
        wasmtime::Error::msg("stopped by the host")
    }

    /// What the guest said before it trapped: a panic's message, or its standard error.
    pub fn last_words(&self) -> Option<String> {
        self.log.last_warning.clone().or_else(|| self.wasi.as_ref()?.standard_error())
    }

    fn redactor(&self) -> &Redactor {
        self.grant.redactor.as_ref().unwrap_or(&self.runtime.settings.redactor)
    }
}

impl wit::types::Host for Host {}

impl Failure {
    pub fn into_problem(self) -> Problem {
        let (hint, field) = (self.hint.map(Into::into), self.field.map(Into::into));
        Problem { hint, field, ..Problem::new(self.message) }
    }
}

fn answer<T>(result: Result<T>) -> Answer<T> {
    Ok(result.map_err(|Problem { message, hint, field, .. }| Failure {
        message,
        hint: hint.map(Into::into),
        field: field.map(Into::into),
    }))
}
