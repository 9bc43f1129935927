//! What one call may touch.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use saltern_model::ports::Connection;
use saltern_model::protocol::access::Granted;
use saltern_model::protocol::connection::Provider;
use saltern_model::protocol::manifest::Endpoint;
use saltern_model::{Context, Redactor, Result, Watch};
use saltern_network::{Address, Channel};
use saltern_source::Tree;

use crate::Plugin;
use crate::approval::endpoint_ask;
use crate::files::{Place, Stamp};
use crate::filters::Filters;
use crate::roles::{Errand, Latitude};
use crate::runtime::Runtime;

/// Which call is in progress.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Phase {
    /// Nothing at all is granted: `describe`, a policy, or a component starting up.
    #[default]
    Pure,
    /// Only what changes nothing: a survey, a plan, or a generator.
    Read,
    Apply,
    Delete,
}

impl Phase {
    pub fn may_write(self) -> bool {
        matches!(self, Self::Apply | Self::Delete)
    }
}

/// What one call may touch, and what the host noticed during it. It ends with the call.
#[derive(Default)]
pub struct Grant {
    pub phase: Phase,
    /// Where relative paths start.
    pub folder: PathBuf,
    /// Paths and commands.
    pub granted: Vec<Granted>,
    /// Which of them is the resource's own path, and where that led when it was described.
    pub pinned: Option<(usize, PathBuf)>,
    pub endpoints: BTreeMap<String, Address>,
    /// What the endpoints that have a provider go over.
    pub channel: Option<Arc<Channel>>,
    /// Set for a generator.
    pub errand: Option<Arc<Errand>>,
    /// The functions that the generator may call.
    pub latitude: Latitude,
    /// A program that only looks has no time limit, since no plan waits for it.
    pub is_patient: bool,
    /// The generator has fetched another machine's repository, whose files may now steer it.
    pub has_fetched_remote: bool,
    /// Set for a filter: the source, as it is stored.
    pub stored: Option<Arc<Tree>>,
    /// What the files that a state module only reads pass through.
    pub filters: Option<Arc<Filters>>,
    pub redactor: Option<Arc<Redactor>>,
    pub watch: Option<Arc<Watch>>,
    /// Each path as the call first saw it, to notice an edit between its read and its write.
    pub seen: HashMap<PathBuf, Option<Stamp>>,
    /// In a plan, the granted path that was last resolved, since a module often asks twice.
    pub resolved: Option<(usize, Place)>,
    /// The path or URL that was last read and is on no disk, since a module reads it in pieces.
    pub in_memory: Option<(String, Arc<Vec<u8>>)>,
    /// The host's own remarks for the operator.
    pub notes: Vec<String>,
    /// The call asks after an operation that the target has accepted.
    pub is_polling: bool,
    /// A change went out, in this call or before it, and no clear answer came back.
    pub in_doubt: bool,
}

impl Grant {
    /// What a plugin's manifest grants to every call, with the endpoints that `spec` names.
    pub fn of(
        runtime: &Runtime,
        plugin: &Plugin,
        phase: Phase,
        spec: &serde_json::Value,
        connection: Option<&Connection>,
    ) -> Result<Self> {
        let manifest = plugin.manifest();
        let mut grant = Self { phase, ..Self::default() };
        connection.into_iter().try_for_each(|it| grant.connect(runtime, plugin, it))?;
        let fixed = manifest.capabilities.paths.iter();
        grant.granted.extend(fixed.map(|it| Granted::new("", &it.path, it.grant)));
        for (name, endpoint) in
            manifest.capabilities.endpoints.iter().filter(|it| it.1.provider.is_none())
        {
            if let Some(address) = from_environment(runtime, endpoint)? {
                grant.endpoints.insert(name.clone(), address);
                continue;
            }
            let field = endpoint.field.as_ref();
            let in_spec = field.and_then(|field| spec.get(field)?.as_str());
            let configured = runtime.settings.endpoints.get(&format!("{}/{name}", manifest.name));
            let Some(url) = in_spec.or(configured.or(endpoint.url.as_ref()).map(String::as_str))
            else {
                continue;
            };
            let address = Address::parse(url).map_err(|problem| match field {
                Some(field) if in_spec.is_some() => problem.field(format!("/{field}")),
                _ => problem,
            })?;
            if field.is_some() {
                plugin.ensure_approved(
                    runtime,
                    [endpoint_ask(endpoint, &address.to_string())].into(),
                )?;
            }
            grant.endpoints.insert(name.clone(), address);
        }
        Ok(grant)
    }

    /// Opens the endpoints that have a provider.
    pub fn connect(
        &mut self,
        runtime: &Runtime,
        plugin: &Plugin,
        connection: &Connection,
    ) -> Result<()> {
        self.channel = connection.channel.clone().and_then(|it| it.downcast().ok());
        let Some(channel) = &self.channel else { return Ok(()) };
        for (name, endpoint) in &plugin.manifest().capabilities.endpoints {
            let address = match (endpoint.provider, &endpoint.url) {
                (Some(Provider::Google), Some(url)) => Some(runtime.network.google_address(url)?),
                (provider, _) => provider.and(channel.address().cloned()),
            };
            self.endpoints.extend(address.map(|address| (name.clone(), address)));
        }
        Ok(())
    }
}

/// Where the endpoint's `variable` points, if that is set.
fn from_environment(runtime: &Runtime, endpoint: &Endpoint) -> Result<Option<Address>> {
    let Some(variable) = &endpoint.variable else { return Ok(None) };
    let set = runtime.settings.environment.iter().find(|it| it.0 == *variable && !it.1.is_empty());
    let Some((_, url)) = set else { return Ok(None) };
    let url = url.strip_prefix("tcp://").map_or_else(|| url.clone(), |it| format!("http://{it}"));
    Address::parse(&url).context(|| format!("`${variable}`")).map(Some)
}
