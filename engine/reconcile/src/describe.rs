//! Asks a module what a spec stands for: once on its own, and again with its connection.

use std::borrow::Cow;
use std::sync::Arc;

use saltern_model::ports::{Call, Connection, Described, Fault, StateModule, Suppliers};
use saltern_model::protocol::Resource;
use saltern_model::protocol::connection::Provider;
use saltern_model::protocol::state::Request;
use saltern_model::{Record, Result, Watch};

use crate::connect::{self, Nobody, Surroundings};
use crate::round::{Node, Round};
use crate::{World, change, present};

pub fn request(resource: &Resource) -> Request<'_> {
    Request {
        id: resource.id.as_str().into(),
        kind: resource.kind.as_str().into(),
        spec: Cow::Borrowed(&resource.spec),
        options: Cow::Borrowed(&resource.handling.options),
        ignored: Cow::Borrowed(&resource.handling.ignore_changes),
        observe_only: resource.lifecycle.observe_only,
        ..Request::default()
    }
}

/// One resource, with its spec whole.
pub struct Subject<'a> {
    pub world: &'a World,
    pub round: &'a Round,
    pub node: &'a Node,
    pub module: &'a dyn StateModule,
    pub resource: &'a Resource,
    pub watch: &'a Arc<Watch>,
}

impl Subject<'_> {
    /// As much as can be known before any turn. A cluster that cannot be reached now is tried again
    /// at the resource's turn, as something before it may bring that up.
    pub fn early(&self) -> Result<Described, Fault> {
        let first = self.alone()?;
        let is_operators = first.selector.as_ref().is_some_and(|it| it.from.is_none());
        let connects = is_operators && self.world.standing.get().is_some();
        match connects.then(|| self.connect(&first, &Nobody)) {
            Some(Ok(Some(connection))) => self.connected(first, connection, &Nobody, None),
            _ => Ok(first),
        }
    }

    /// Without a connection. If it needs one, it has no identity yet.
    pub fn alone(&self) -> Result<Described, Fault> {
        let mut described = self.ask(&Surroundings::default(), None)?;
        if let Some((selector, provider)) =
            described.selector.take().zip(self.module.traits().provider)
        {
            let selector = match provider {
                Provider::Kubernetes => {
                    selector.within(&self.round.unit.connection_of(self.resource))
                }
                Provider::Google => selector,
            };
            described.needs.extend(selector.from.iter().map(|name| provider.key(name)));
            (described.selector, described.identity) = (Some(selector), None);
        }
        Ok(described)
    }

    /// The connection that `first` chose, if any.
    pub fn connect(
        &self,
        first: &Described,
        suppliers: &dyn Suppliers,
    ) -> Result<Option<Connection>> {
        let near = self.round.unit.key.as_deref();
        let open = |selector| connect::open(self.world, self.module, selector, near, suppliers);
        first.selector.as_ref().map(open).transpose()
    }

    /// `recorded` is its id's record, which may be of another thing.
    pub fn connected(
        &self,
        first: Described,
        connection: Connection,
        suppliers: &dyn Suppliers,
        recorded: Option<&Record>,
    ) -> Result<Described, Fault> {
        let binding = &connection.binding;
        if let Some(standing) = self.world.standing.get().filter(|_| !self.world.options.additive) {
            standing.check_not_moved(binding).map_err(Fault::Refused)?;
        }
        let offerer = binding.selector.from.as_ref().map(|name| binding.provider.key(name));
        let near = self.round.unit.key.as_deref();
        let connection = self.world.connections.share(connection);
        let around = Surroundings::new(Some(connection), &first.needs, near, suppliers);
        let mut second = self.ask(&around, recorded.filter(|it| it.kind == self.resource.kind))?;
        second.needs.extend(offerer);
        Ok(Described { selector: first.selector, connection: around.connection, ..second })
    }

    fn ask(&self, around: &Surroundings, recorded: Option<&Record>) -> Result<Described, Fault> {
        let Self { world, node, resource, watch, .. } = *self;
        let previous = recorded.map(|it| change::previous(it, &resource.spec));
        let described = self.module.describe(&Call {
            request: around.complete(world, &node.key, Request { previous, ..request(resource) }),
            folder: &node.folder,
            identity: None,
            connection: around.connection.as_deref(),
            redactor: &present::redactor(world, resource, recorded),
            watch,
        })?;
        Ok(match resource.lifecycle.observe_only {
            true => Described { identity: None, provides: Vec::new(), ..described },
            false => described,
        })
    }
}
