//! The beacon role. A step is granted what a plan would be, with the settings for a spec.

use std::borrow::Cow;
use std::sync::Arc;

use saltern_model::cue::{Beacon, Stepped};
use saltern_model::ports::{Call, Connection, StateModule};
use saltern_model::protocol::agenda::Post;
use saltern_model::protocol::beacon::{Moment, StepRequest};
use saltern_model::protocol::connection::Selector;
use saltern_model::protocol::manifest::Kind;
use saltern_model::protocol::state::Request;
use saltern_model::{Problem, Result, to_path};

use super::Module;
use super::functions::Nobody;
use crate::Plugin;
use crate::filters::Filters;
use crate::instance::Role;
use crate::runtime::Runtime;

/// One beacon, with its settings.
pub struct Lookout {
    runtime: Arc<Runtime>,
    module: Module,
    post: Post,
    connection: Option<Connection>,
}

impl Lookout {
    /// Checks the settings, and runs no code yet.
    pub fn new(
        runtime: &Arc<Runtime>,
        filters: &Arc<Filters>,
        plugins: &[Arc<Plugin>],
        post: &Post,
    ) -> Result<Self> {
        let name = &post.beacon;
        let found = plugins.iter().find_map(|it| Some((it, it.manifest().beacons.get(name)?)));
        let (plugin, beacon) = found.ok_or_else(|| {
            let known = plugins.iter().flat_map(|it| it.manifest().beacons.keys());
            Problem::new(format!("no plugin has a beacon `{name}`"))
                .suggest(name, known.map(String::as_str))
        })?;
        let kind = Kind { schema: beacon.schema.clone(), traceless: true, ..Kind::default() };
        let module = Module::new(runtime, filters, plugin, name, &kind)?.in_role(Role::Beacon);
        if let Some(problem) = module.validate(&post.settings, &[]).into_iter().next() {
            return Err(problem);
        }
        Ok(Self { runtime: runtime.clone(), module, post: post.clone(), connection: None })
    }
}

impl Beacon for Lookout {
    fn step(&mut self, moment: Moment) -> Result<Stepped> {
        let Self { runtime, module, post, connection: kept } = self;
        let Post { beacon: name, settings, folder, .. } = &*post;
        let redactor = &runtime.settings.redactor;
        // After a failure it connects afresh, as the kubeconfig may have been mended.
        let connection = match (kept.take(), module.traits().provider) {
            (None, Some(_)) => Some(module.connect(&Selector::default(), None, &Nobody)?),
            (open, _) => open,
        };
        let request = StepRequest {
            beacon: name.clone(),
            settings: settings.clone(),
            connection: connection.as_ref().map(|it| it.view.clone()),
            moment,
        };
        let call = Call {
            request: Request { spec: Cow::Borrowed(settings), ..Request::default() },
            folder: &to_path(folder),
            identity: None,
            connection: connection.as_ref(),
            redactor,
            watch: &Arc::default(),
        };
        let stepped = module.step(&call, &request).map_err(|fault| redactor.problem(fault.into()));
        *kept = connection.filter(|_| stepped.is_ok());
        let mut stepped = stepped?;
        for event in &mut stepped.events {
            redactor.string(&mut event.tag);
            redactor.value(&mut event.data);
        }
        Ok(stepped)
    }
}
