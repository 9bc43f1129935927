//! What tells the daemon that an object has changed.

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::connection::Reach;
use saltern_sdk::protocol::wake::{Resume, Start, StreamWake, Wake};

use crate::api::{METADATA, METADATA_LIST, Route};
use crate::hint;
use crate::target::Target;

/// A watch of the object's kind: in all namespaces if that is allowed, so that all stacks share one.
pub fn wake(target: &Target<'_>) -> Result<Option<Wake>> {
    let Target { host, manifest, .. } = target;
    if !host.asked().watching || target.reach() != Reach::Open || target.memory.is_detached() {
        return Ok(None);
    }
    let Some(served) = hint::served_or_found(host, manifest)? else { return Ok(None) };
    let own = Route { name: "", ..target.route(&served) };
    let everywhere = Route { namespace: "", ..own };
    let trial = everywhere.request("GET").query("limit", "1").header("Accept", METADATA_LIST);
    let is_allowed = own.namespace.is_empty() || host.send(trial.cached())?.status == 200;
    let list = if is_allowed { everywhere } else { own }.request("GET");
    let only = [("name", manifest.name), ("namespace", own.namespace)];
    let only = only.into_iter().filter(|(_, value)| !value.is_empty());
    let only = only.map(|(key, value)| (format!("/object/metadata/{key}"), value.into())).collect();
    Ok(Some(Wake::Stream(Box::new(StreamWake { only, ..stream(list, None) }))))
}

/// A watch on the metadata of what `list` lists.
pub fn stream(list: Request, from: Option<String>) -> StreamWake {
    let start = Start {
        path: list.clone().query("limit", "1").path,
        accept: Some(METADATA_LIST.into()),
        pointer: "/metadata/resourceVersion".into(),
    };
    let request = list.query("watch", "1");
    let request = request.query("allowWatchBookmarks", "true").query("timeoutSeconds", "240");
    StreamWake {
        endpoint: request.endpoint,
        path: request.path,
        accept: Some(METADATA.into()),
        resume: Some(Resume {
            pointer: "/object/metadata/resourceVersion".into(),
            parameter: "resourceVersion".into(),
            from,
            // A watch from no version would send every object first, which some servers refuse.
            start: Some(start),
            expired: [("/type".into(), "ERROR".into())].into(),
        }),
        ..StreamWake::default()
    }
}
