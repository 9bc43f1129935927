//! Holds what a plugin asks to be woken by to its grant.

use std::sync::Arc;
use std::time::Duration;

use http::HeaderMap;
use saltern_model::cue::Cue;
use saltern_model::ports::Connection;
use saltern_model::protocol::access::{Operation, authorize};
use saltern_model::protocol::wake::{PathWake, StreamWake, Wake};
use saltern_model::{Problem, Result, from_path, to_path};
use saltern_network::{Channel, Feed};

use crate::Plugin;
use crate::grant::Grant;
use crate::imports::auth_header;
use crate::runtime::Runtime;

const SHORTEST_TIMER: Duration = Duration::from_millis(10);
const MOST_WAKES: usize = 65_536;

/// The wakes of one call.
pub struct Arming<'a> {
    pub runtime: &'a Runtime,
    pub plugin: &'a Plugin,
    pub grant: &'a Grant,
    pub connection: Option<&'a Connection>,
}

impl Arming<'_> {
    /// One for each wake, or none where its cluster is not open.
    pub fn cues(&self, wakes: Vec<Wake>) -> Result<Vec<Option<Cue>>> {
        if wakes.len() > MOST_WAKES {
            return Err(self.outside(&format!("more than {MOST_WAKES} things")));
        }
        let cue = |wake| match wake {
            Wake::Timer { every_ms } => Ok(Some(timer(every_ms))),
            Wake::Path(wake) => self.path(wake).map(Some),
            Wake::Stream(wake) => self.stream(*wake),
        };
        wakes.into_iter().map(cue).collect()
    }

    fn outside(&self, what: &str) -> Problem {
        let name = &self.plugin.manifest().name;
        Problem::new(format!("plugin `{name}` asked to watch {what}, which is outside its grant"))
    }

    fn path(&self, wake: PathWake) -> Result<Cue> {
        let granted = &self.grant.granted;
        // Not one below it: a watch follows links, which inside a granted tree could lead out.
        let is_granted = granted.iter().any(|it| !it.scope.is_command() && it.value == wake.path);
        let deep = format!("{}/a/b", wake.path.trim_end_matches('/'));
        if !is_granted
            || wake.recursive && authorize(granted, &deep, Operation::Stat, false).is_err()
        {
            return Err(self.outside(&format!("`{}`", wake.path)));
        }
        let path = from_path(self.grant.folder.join(to_path(&wake.path)));
        Ok(Cue::Path(PathWake { path, ..wake }))
    }

    fn stream(&self, wake: StreamWake) -> Result<Option<Cue>> {
        let manifest = self.plugin.manifest();
        let endpoint = manifest.capabilities.endpoints.get(&wake.endpoint);
        let endpoint = endpoint
            .filter(|it| it.read_only_methods().contains(&"GET"))
            .ok_or_else(|| self.outside(&format!("the endpoint `{}`", wake.endpoint)))?;
        let Some(address) = self.grant.endpoints.get(&wake.endpoint) else { return Ok(None) };
        let channel = self.grant.channel.clone().filter(|_| endpoint.provider.is_some());
        let signer = self.connection.filter(|_| channel.is_some()).map(|it| &it.view.name);
        let mut headers = HeaderMap::new();
        if let Some(auth) = &endpoint.auth {
            let (name, value, _) = auth_header(auth, &self.runtime.settings)?;
            headers.insert(name, value);
        }
        let feed = Feed {
            name: format!("`{address}` as `{}`", signer.unwrap_or(&manifest.name)),
            network: self.runtime.network.clone(),
            address: address.clone(),
            channel,
            headers,
        };
        followed(feed, wake).map(Some)
    }
}

fn timer(every_ms: u64) -> Cue {
    Cue::Timer(Duration::from_millis(every_ms).max(SHORTEST_TIMER))
}

/// A stream from the cluster of `connection`.
pub fn on_cluster(runtime: &Runtime, connection: &Connection, wake: StreamWake) -> Result<Cue> {
    let closed = || Problem::new("there is no cluster to watch");
    let channel: Arc<Channel> =
        connection.channel.clone().and_then(|it| it.downcast().ok()).ok_or_else(closed)?;
    let address = channel.address().ok_or_else(closed)?.clone();
    let feed = Feed {
        name: format!("`{address}` as `{}`", connection.view.name),
        network: runtime.network.clone(),
        address,
        channel: Some(channel),
        headers: HeaderMap::new(),
    };
    followed(feed, wake)
}

fn followed(feed: Feed, wake: StreamWake) -> Result<Cue> {
    feed.exchange(&wake.path)?;
    Ok(Cue::Stream(wake.into(), Arc::new(feed)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_timer_is_shorter_than_10_ms() {
        for (asked, given) in [(0, 10), (9, 10), (11, 11), (u64::MAX, u64::MAX)] {
            assert_eq!(timer(asked), Cue::Timer(Duration::from_millis(given)));
        }
    }
}
