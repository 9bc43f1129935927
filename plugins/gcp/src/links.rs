//! Fields that name another thing: by a literal, a `…Ref` or a `…Selector`, in that order.
//!
//! Each becomes keys that the other manifest provides. From those the host draws an edge, and tells
//! of the other's outputs.

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::state::Supplier;

use crate::json::{members, text};
use crate::manifest::Manifest;
use crate::path::{CloudPath, Collection, last_segment, region_of};
use crate::shape::Shape::{self, Fields, Flag, Text};
use crate::shape::{LABELS, field};

pub const REF: Shape = Fields(&[field("name", Text).required()]);
pub const SELECTOR: Shape =
    Fields(&[field("matchLabels", LABELS), field("matchControllerRef", Flag)]);

pub struct Link {
    /// The field that holds the literal.
    pub field: &'static str,
    pub to: Collection,
}

pub const NETWORK: Link = Link { field: "network", to: Collection::Networks };
pub const SUBNETWORK: Link = Link { field: "subnetwork", to: Collection::Subnetworks };
pub const CLUSTER: Link = Link { field: "cluster", to: Collection::Clusters };

enum Written<'a> {
    Literal(&'a str),
    Ref(&'a str),
    Selector(&'a Value),
}

fn key(collection: Collection, what: std::fmt::Arguments<'_>) -> String {
    format!("gcp:{}:{what}", collection.kind())
}

/// The first `describe` knows no project, so this key holds only the last part of a path.
fn cloud_key(collection: Collection, name: &str) -> String {
    key(collection, format_args!("cloud:{name}"))
}

fn object_key(collection: Collection, name: &str) -> String {
    key(collection, format_args!("object:{name}"))
}

fn label_keys(collection: Collection, labels: &Value) -> Vec<String> {
    let keys = members(labels).map(|(name, it)| key(collection, format_args!("label:{name}={it}")));
    keys.collect()
}

fn any_key(collection: Collection) -> String {
    key(collection, format_args!("any"))
}

/// The keys by which other manifests find this one.
pub fn provides(collection: Collection, manifest: &Manifest) -> Vec<String> {
    if [NETWORK, SUBNETWORK, CLUSTER].iter().all(|link| link.to != collection) {
        return Vec::new();
    }
    let mut keys = label_keys(collection, &manifest.labels);
    keys.push(cloud_key(collection, &manifest.cloud_name));
    keys.push(object_key(collection, &manifest.name));
    keys.push(any_key(collection));
    keys
}

impl Link {
    fn written<'a>(&self, manifest: &'a Manifest) -> Option<(String, Written<'a>)> {
        ["", "Ref", "Selector"].into_iter().find_map(|suffix| {
            let at = format!("/{}{suffix}", self.field);
            let value = manifest.fields.pointer(&at).filter(|it| *it != "")?;
            Some(match suffix {
                "" => (at, Written::Literal(text(value))),
                "Ref" => (at, Written::Ref(text(&value["name"]))),
                _ => (at, Written::Selector(value)),
            })
        })
    }

    /// The pointer, among the manifest's fields, to whichever of the three spellings counts.
    pub fn written_at(&self, manifest: &Manifest) -> Option<String> {
        self.written(manifest).map(|(at, _)| at)
    }

    /// Fails unless the manifest has this link.
    pub fn require(&self, manifest: &Manifest) -> Result<()> {
        let Self { field, .. } = self;
        let complaint = format!("needs `{field}`, `{field}Ref` or `{field}Selector`");
        self.written(manifest).map(drop).ok_or_else(|| manifest.fault("", complaint))
    }

    /// The keys that the other manifest provides, all of them.
    pub fn needs(&self, manifest: &Manifest) -> Result<Vec<String>> {
        let Some((at, written)) = self.written(manifest) else { return Ok(Vec::new()) };
        Ok(match written {
            Written::Literal(literal) => match CloudPath::parse(self.to, literal, "", "") {
                Some(_) => vec![cloud_key(self.to, last_segment(literal))],
                None => {
                    let form = self.to.pattern();
                    return Err(manifest.fault(&at, format!("must be a name, or `{form}`")));
                }
            },
            Written::Ref(name) => vec![object_key(self.to, name)],
            Written::Selector(selector) if selector["matchControllerRef"] == true => {
                let problem = manifest.fault(&(at + "/matchControllerRef"), "is not supported");
                return Err(problem.hint("Saltern has no compositions; select by `matchLabels`"));
            }
            Written::Selector(selector) => match label_keys(self.to, &selector["matchLabels"]) {
                keys if keys.is_empty() => vec![any_key(self.to)],
                keys => keys,
            },
        })
    }

    fn suppliers(&self, manifest: &Manifest, host: &Reader) -> Result<Vec<Supplier>> {
        let keys = self.needs(manifest)?;
        let with_first = keys.first().into_iter().flat_map(|key| host.suppliers(key));
        Ok(with_first.filter(|it| keys.iter().all(|key| it.keys.contains(key))).cloned().collect())
    }

    fn path_of(&self, supplier: &Supplier) -> Option<CloudPath> {
        CloudPath::parse(self.to, supplier.outputs.get("path")?.as_str()?, "", "")
    }

    /// Whether `path`, which this link names, is only made by the plan in hand.
    pub fn is_unborn(&self, manifest: &Manifest, path: &Value, host: &Reader) -> Result<bool> {
        let makes_it = |it: &Supplier| it.is_unborn() && it.outputs.get("path") == Some(path);
        Ok(self.suppliers(manifest, host)?.iter().any(makes_it))
    }

    /// The path of what the manifest names, if it has this link.
    pub fn resolve(
        &self,
        manifest: &Manifest,
        project: &str,
        host: &Reader,
    ) -> Result<Option<CloudPath>> {
        let Some((at, written)) = self.written(manifest) else { return Ok(None) };
        let kind = self.to.kind();
        let sought = match written {
            Written::Literal(literal) => {
                let region = region_of(text(&manifest.fields["location"]));
                match CloudPath::parse(self.to, literal, project, region) {
                    // Only the cluster's own manifest can say where a bare name is.
                    Some(path) if self.to == Collection::Clusters && path.location.is_empty() => {
                        format!("is called `{}` in Google Cloud", path.name)
                    }
                    path => return Ok(path),
                }
            }
            Written::Ref(name) => format!("is named `{name}`"),
            Written::Selector(_) => "has those labels".into(),
        };
        match self.suppliers(manifest, host)?.as_slice() {
            [] => Err(manifest.fault(&at, format!("finds nothing: no {kind} {sought}")).hint(
                format!("apply that {kind} too, or write `{}: {}`", self.field, self.to.pattern()),
            )),
            [only] => self.path_of(only).map(Some).ok_or_else(|| {
                manifest
                    .fault(&at, format!("finds `{}`, whose path is hidden or not known", only.id))
            }),
            several => {
                let ids = Vec::from_iter(several.iter().map(|it| it.id.as_str())).join("`, `");
                let problem = manifest.fault(&at, format!("finds more than one {kind}: `{ids}`"));
                Err(problem.hint(format!("name one of them in `{}Ref`", self.field)))
            }
        }
    }
}
