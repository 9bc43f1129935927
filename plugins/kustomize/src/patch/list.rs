//! Merges lists item by item, and puts the items in the order that Kustomize does.

use std::collections::HashSet;

use saltern_sdk::prelude::*;

use super::strategic::{DIRECTIVE, Directive, Merger};
use crate::node::{Keyed, Map, Node};
use crate::schema::Shape;

/// Items that share their first key are compared in pairs, so there must not be many.
const MAX_ALIKE: usize = 100;

pub fn merge<'a>(
    merger: Merger<'a>,
    old: Option<Vec<Node>>,
    mut patch: Option<Vec<Node>>,
    shape: Option<Shape<'a>>,
) -> Result<Option<Node>> {
    let Some(keys) = shape.and_then(Shape::merge_keys) else {
        return Ok(patch.or(old).map(Node::List));
    };
    let mut directive = Directive::Merge;
    if let Some(patch) = &mut patch {
        let is_directive = |it: &Node| it.get(DIRECTIVE).is_some() && it.members().count() == 1;
        if let Some(at) = patch.iter().position(is_directive) {
            directive = Directive::of(&patch.remove(at))?;
        }
    }
    let is_new = old.is_none() || directive == Directive::Replace;
    let (old, patch) = match directive {
        Directive::Delete => return Ok(None),
        _ if is_new => (patch.unwrap_or_default(), Vec::new()),
        _ => (old.unwrap_or_default(), patch.unwrap_or_default()),
    };
    if keys.is_empty() {
        let scalars = patch.into_iter().chain(old).filter(|it| !it.is_empty());
        let distinct: Map = scalars.map(|it| (it.text().to_owned(), it)).collect();
        return Ok(Some(Node::List(distinct.into_values().collect())));
    }
    // A key that no item has, such as `protocol`, does not count.
    let is_used = |key: &&str| patch.iter().chain(&old).any(|it| !it.text_at(&[key]).is_empty());
    let keys: Vec<_> =
        keys[..1].iter().copied().chain(keys[1..].iter().copied().filter(is_used)).collect();
    let list = List { merger, item: shape.and_then(Shape::item), keys, is_new };
    list.merge(old, patch).map(|items| Some(Node::List(items)))
}

struct List<'a> {
    merger: Merger<'a>,
    item: Option<Shape<'a>>,
    keys: Vec<&'a str>,
    /// The old items are really the patch's, so their nulls and directives count.
    is_new: bool,
}

/// An item, with its place in its list.
type Placed = (usize, Node);

/// The items with one value of the first key.
#[derive(Default)]
struct Alike {
    old: Vec<Placed>,
    patch: Vec<Placed>,
}

impl List<'_> {
    fn merge(&self, old: Vec<Node>, patch: Vec<Node>) -> Result<Vec<Node>> {
        let first_key = self.keys[0];
        let mut groups = Keyed::<Alike>::default();
        let mut merged = Vec::with_capacity(old.len());
        let patch_length = patch.len();
        for (place, item) in patch.into_iter().chain(old).enumerate() {
            let group = match item.text_at(&[first_key]) {
                "" if item.is_empty() => continue,
                // Kustomize would drop the other items.
                "" if place < patch_length => {
                    return Err(Problem::new(format!("an item of the patch has no `{first_key}`")));
                }
                "" => {
                    merged.push((place, item));
                    continue;
                }
                value => groups.entry(value.to_owned()).or_default(),
            };
            if place < patch_length { &mut group.patch } else { &mut group.old }
                .push((place, item));
            if group.old.len() + group.patch.len() > MAX_ALIKE {
                let message = format!("more than {MAX_ALIKE} items have the same `{first_key}`");
                return Err(Problem::new(message));
            }
        }
        for group in groups.into_values() {
            match self.keys.len() {
                1 => merged.extend(self.by_one_key(group)?),
                _ => merged.extend(self.by_all_keys(group)?),
            }
        }
        merged.sort_by_key(|(place, _)| *place);
        Ok(merged.into_iter().map(|(_, item)| item).collect())
    }

    /// `None` if it is deleted.
    fn item(&self, old: Option<Node>, patch: Option<Node>) -> Result<Option<Node>> {
        let (old, patch) = match (old, patch) {
            (old, _) if self.is_new => (None, old),
            // Kustomize puts the old item back over its replacement.
            (Some(old), Some(patch)) if Directive::of(&patch)? == Directive::Replace => {
                return Ok(Some(old));
            }
            both => both,
        };
        self.merger.node(old, patch, self.item)
    }

    /// A patched item moves to its place in the patch. Of repeated old items, the last one stays,
    /// and it is not patched.
    fn by_one_key(&self, Alike { old, patch }: Alike) -> Result<Option<Placed>> {
        let place = patch.iter().chain(&old).next().map_or(0, |(place, _)| *place);
        let mut old = old.into_iter().map(|(_, it)| it);
        let merged = self.item(old.next(), patch.into_iter().next().map(|(_, it)| it))?;
        Ok(merged.map(|merged| (place, old.next_back().unwrap_or(merged))))
    }

    fn values(&self, item: &Node) -> Vec<String> {
        self.keys.iter().map(|key| item.text_at(&[key]).to_owned()).collect()
    }

    /// Whether `item` has every key, with these values. An empty value stands for any.
    fn fits(&self, item: &Node, values: &[String]) -> bool {
        let has = |(key, value): (&&str, &String)| {
            item.get(key).is_some_and(|it| value.is_empty() || it.text() == value)
        };
        self.keys.iter().zip(values).all(has)
    }

    /// Only new items go to the front. An old item wins over a new one that it could be, so a port
    /// is not patched if only one side names its `protocol`.
    fn by_all_keys(&self, Alike { mut old, patch }: Alike) -> Result<Vec<Placed>> {
        let mut merged: Vec<Placed> = Vec::new();
        let written = patch.iter().chain(&old).map(|(_, it)| self.values(it));
        for values in completed(written.collect()) {
            let is_meant = |(_, item): &Placed| {
                self.keys
                    .iter()
                    .zip(&values)
                    .all(|(key, it)| it.is_empty() || item.text_at(&[key]) == it)
            };
            let (at, change) =
                (old.iter().position(is_meant), patch.iter().find(|it| is_meant(it)));
            let item =
                self.item(at.map(|at| old[at].1.clone()), change.map(|(_, it)| it.clone()))?;
            match (item, at, change) {
                (Some(item), Some(at), _) => old[at].1 = item,
                (Some(item), None, Some((place, _))) => merged.push((*place, item)),
                _ => old.retain(|(_, it)| !self.fits(it, &values)),
            }
        }
        for (place, item) in old {
            let values = self.values(&item);
            let is_partial = self.keys.iter().any(|key| item.get(key).is_none());
            merged.retain(|(_, it)| !is_partial && !self.fits(it, &values));
            merged.push((place, item));
        }
        Ok(merged)
    }
}

/// Fills each item's missing keys from the items that it could be.
fn completed(mut all: Vec<Vec<String>>) -> Vec<Vec<String>> {
    let places = 0..all.len();
    for (one, other) in places.clone().flat_map(|one| places.clone().map(move |it| (one, it))) {
        let joined = all[one].iter().zip(&all[other]).map(|pair| match pair {
            (one, other) if one.is_empty() => Some(other.clone()),
            (one, other) => (other.is_empty() || one == other).then(|| one.clone()),
        });
        if let Some(joined) = joined.collect::<Option<Vec<_>>>() {
            (all[one], all[other]) = (joined.clone(), joined);
        }
    }
    let mut seen = HashSet::new();
    all.retain(|values| seen.insert(values.clone()));
    all
}
