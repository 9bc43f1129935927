//! One list of metadata for each kind and namespace, in place of a request for each object.

use std::collections::BTreeMap;

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::connection::Reach;

use crate::api::Route;
use crate::hint::{self, Seen};
use crate::manifest::Manifest;
use crate::target::default_namespace;
use crate::{apply_set, discovery};

/// A list is read up to this many objects, and `PER_OBJECT` more for each that is looked for.
/// Past that, asking for each by name is cheaper.
const ALLOWANCE: usize = 200;
const PER_OBJECT: usize = 4;
const LARGEST_PAGE: usize = 2000;

/// For each name, where its hint goes.
type Wanted<'a> = BTreeMap<&'a str, usize>;

pub fn survey(manifests: &[Manifest<'_>], host: &Reader) -> Result<Vec<Value>> {
    let is_open = host.connection().is_some_and(|it| it.reach == Reach::Open);
    let Some(Manifest { group, kind, .. }) = manifests.first().filter(|_| is_open) else {
        return Ok(Vec::new());
    };
    let mut hints = vec![Value::Null; manifests.len()];
    let mut versions: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for (at, manifest) in manifests.iter().enumerate() {
        versions.entry(manifest.version).or_default().push(at);
    }
    for (version, members) in versions {
        let Some(served) = discovery::find(host, group, version, kind)? else { continue };
        let mut namespaces: BTreeMap<&str, Wanted<'_>> = BTreeMap::new();
        for at in members {
            let Manifest { name, namespace, .. } = manifests[at];
            let namespace = namespace.unwrap_or(default_namespace(host));
            let namespace = if served.namespaced { namespace } else { "" };
            namespaces.entry(namespace).or_default().insert(name, at);
            hints[at] = hint::write(&served, &Seen::Unknown);
        }
        // Plans run side by side, so a lone object is better left to its own.
        for (namespace, wanted) in namespaces.into_iter().filter(|(_, it)| it.len() > 1) {
            let route = Route { group, version, plural: &served.plural, namespace, name: "" };
            look_for(host, &route, wanted, &mut |at, seen| {
                hints[at] = hint::write(&served, &seen);
            })?;
        }
    }
    Ok(hints)
}

fn look_for(
    host: &Reader,
    route: &Route<'_>,
    mut wanted: Wanted<'_>,
    tell: &mut impl FnMut(usize, Seen),
) -> Result<()> {
    match read(host, route, None, &mut wanted, tell)? {
        Ended::AtTheEnd => wanted.into_values().for_each(|at| tell(at, Seen::Absent)),
        // The stack's own objects have its label. One that is not among them may only have lost it.
        Ended::Early if wanted.len() > 1 => {
            if let Some(set) = apply_set::id(host) {
                let selector = format!("{}={set}", apply_set::PART_OF);
                read(host, route, Some(&selector), &mut wanted, tell)?;
            }
        }
        Ended::Early | Ended::Refused => {}
    }
    Ok(())
}

enum Ended {
    AtTheEnd,
    Early,
    /// Whoever may not list may still get.
    Refused,
}

/// Takes each object that the list has out of `wanted`.
fn read(
    host: &Reader,
    route: &Route<'_>,
    selector: Option<&str>,
    wanted: &mut Wanted<'_>,
    tell: &mut impl FnMut(usize, Seen),
) -> Result<Ended> {
    let (mut allowance, mut from) = (ALLOWANCE + PER_OBJECT * wanted.len(), None);
    while allowance > 0 && !wanted.is_empty() {
        let limit = allowance.min(LARGEST_PAGE);
        let Ok(page) = route.list(host, selector, limit, from.as_deref())? else {
            return Ok(Ended::Refused);
        };
        (allowance, from) = (allowance - limit, page.next());
        for item in page.into_items() {
            if let Some(at) = wanted.remove(item.name.as_str()) {
                tell(at, Seen::Present(item.stamp()));
            }
        }
        if from.is_none() {
            return Ok(Ended::AtTheEnd);
        }
    }
    Ok(Ended::Early)
}
