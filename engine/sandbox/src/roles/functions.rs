//! The functions role. A function is called as a state module is, with its arguments for a spec.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use saltern_model::ports::{Call, StateModule, Supplied, Suppliers};
use saltern_model::protocol::functions::{FunctionCall, Returned};
use saltern_model::protocol::manifest::{Function, Kind};
use saltern_model::protocol::state::Request;
use saltern_model::{Problem, Result};

use super::Module;
use crate::Plugin;
use crate::filters::Filters;
use crate::grant::Phase;
use crate::instance::Role;
use crate::runtime::Runtime;

/// Which functions a generator may call just now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Latitude {
    /// None, for this reason.
    Nothing(&'static str),
    /// Those that a plan may.
    Looking,
    /// Any, for as long as they take.
    Acting,
}

impl Default for Latitude {
    fn default() -> Self {
        Self::Nothing("a generator calls functions only to expand and to resolve")
    }
}

/// The functions of one run's plugins.
pub struct Functions {
    runtime: Arc<Runtime>,
    plugins: Arc<[Arc<Plugin>]>,
    filters: Arc<Filters>,
    started: Mutex<HashMap<String, Arc<Callee>>>,
}

struct Callee {
    module: Module,
    function: Function,
}

/// A function belongs to no stack, so no resource offers it a connection.
pub struct Nobody;

impl Suppliers for Nobody {
    fn all(&self, _: &str) -> Vec<Supplied> {
        Vec::new()
    }
}

impl Functions {
    pub fn rest(&self) {
        self.started.lock().clear();
    }

    pub fn new(
        runtime: &Arc<Runtime>,
        plugins: &Arc<[Arc<Plugin>]>,
        filters: &Arc<Filters>,
    ) -> Self {
        let (runtime, plugins, filters) = (runtime.clone(), plugins.clone(), filters.clone());
        Self { runtime, plugins, filters, started: Mutex::default() }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.plugins.iter().flat_map(|it| it.manifest().named_functions()).map(|it| it.0.as_str())
    }

    fn find(&self, name: &str) -> Result<Arc<Callee>> {
        let mut started = self.started.lock();
        if let Some(callee) = started.get(name) {
            return Ok(callee.clone());
        }
        let found = self.plugins.iter().find_map(|plugin| {
            Some((plugin, plugin.manifest().named_functions().find(|it| it.0 == name)?.1.clone()))
        });
        let (plugin, function) = found.ok_or_else(|| {
            Problem::new(format!("there is no function `{name}`")).suggest(name, self.names())
        })?;
        let kind = Kind { schema: function.schema.clone(), traceless: true, ..Kind::default() };
        let module = Module::new(&self.runtime, &self.filters, plugin, name, &kind)?;
        let callee = Arc::new(Callee { module: module.in_role(Role::Functions), function });
        started.insert(name.into(), callee.clone());
        Ok(callee)
    }

    /// Relative paths start at `folder`.
    pub fn call(&self, call: &FunctionCall, folder: &Path, latitude: Latitude) -> Result<Returned> {
        let name = &call.function;
        let Callee { module, function } = &*self.find(name)?;
        let phase = match (latitude, function.writes) {
            (Latitude::Nothing(why), _) => {
                return Err(Problem::new(format!("cannot call `{name}`: {why}")));
            }
            (Latitude::Looking, true) => {
                return Err(Problem::new(format!(
                    "`{name}` changes something, so it cannot be called to make a plan"
                )));
            }
            (Latitude::Acting, true) => Phase::Apply,
            (_, false) => Phase::Read,
        };
        let arguments = call.arguments(&function.schema)?;
        if let Some(problem) = module.validate(&arguments, &[]).into_iter().next() {
            return Err(Problem { field: None, ..problem });
        }
        let selector = call.connection.clone().unwrap_or_default();
        let connection = module.traits().provider.map(|_| module.connect(&selector, None, &Nobody));
        let connection = connection.transpose()?;
        let call = Call {
            request: Request {
                kind: name.into(),
                spec: Cow::Owned(arguments),
                connection: connection.as_ref().map(|it| Cow::Borrowed(&it.view)),
                ..Request::default()
            },
            folder,
            identity: None,
            connection: connection.as_ref(),
            redactor: &self.runtime.settings.redactor,
            watch: &Arc::default(),
        };
        let answer = module.answer(&call, phase, latitude == Latitude::Acting);
        // The field is none of the caller's own.
        answer.map_err(|fault| Problem { field: None, ..fault.into() })
    }
}
