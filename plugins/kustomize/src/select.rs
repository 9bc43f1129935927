//! Which objects a patch or a replacement is for.

use regex_lite::Regex;
use saltern_manifests::selector::{Requirement, parse_requirements};
use saltern_sdk::prelude::*;

use crate::node::Node;
use crate::object::{Id, Object};
use crate::setting::Setting;

/// A regular expression that must match the whole text. An empty one matches any.
enum Pattern {
    Any,
    Exact(String),
    Regex(Regex),
}

fn is_literal(pattern: &str) -> bool {
    !pattern.contains(|it| r"\.+*?()|[]{}^$".contains(it))
}

impl Pattern {
    fn read(setting: &Setting) -> Result<Self> {
        Ok(match setting.text()? {
            text if text.is_empty() => Self::Any,
            text if is_literal(&text) => Self::Exact(text),
            text => Self::Regex(
                Regex::new(&format!("^(?:{text})$"))
                    .map_err(|why| setting.fail(&format!("is not a regular expression: {why}")))?,
            ),
        })
    }

    fn matches(&self, text: &str) -> bool {
        match self {
            Self::Any => true,
            Self::Exact(exact) => exact == text,
            Self::Regex(regex) => regex.is_match(text),
        }
    }
}

pub struct Selector {
    group: Pattern,
    version: Pattern,
    kind: Pattern,
    name: Pattern,
    namespace: Pattern,
    labels: Vec<Requirement>,
    annotations: Vec<Requirement>,
}

impl Selector {
    pub fn read(setting: &Setting) -> Result<Self> {
        setting.allow("group version kind name namespace labelSelector annotationSelector")?;
        let pattern = |key| Pattern::read(&setting.get(key));
        let requirements = |key| {
            let field = setting.get(key);
            parse_requirements(&field.text()?).ok_or_else(|| {
                let problem = field.fail("is not a label selector");
                problem.hint("write it like `app=web,tier in (a,b),!legacy`")
            })
        };
        Ok(Self {
            group: pattern("group")?,
            version: pattern("version")?,
            kind: pattern("kind")?,
            name: pattern("name")?,
            namespace: pattern("namespace")?,
            labels: requirements("labelSelector")?,
            annotations: requirements("annotationSelector")?,
        })
    }

    /// A patch's rule: the name and the namespace may each be the first or the present one.
    pub fn selects(&self, object: &Object) -> bool {
        let ids = [object.id(), object.first_id()];
        self.admits_type(object.id())
            && ids.iter().any(|id| self.name.matches(&id.name))
            && ids.iter().any(|id| self.namespace.matches(id.scope()))
            && self.admits_metadata(object)
    }

    /// A replacement's rule: any id that the object has had must match as a whole.
    pub fn admits_an_id(&self, object: &Object) -> bool {
        object.ids().any(|id| {
            self.admits_type(id)
                && self.name.matches(&id.name)
                && self.namespace.matches(&id.namespace)
        })
    }

    pub fn admits_metadata(&self, object: &Object) -> bool {
        let meets = |requirements: &[Requirement], field| {
            let found = |key: &str| object.node().at(&["metadata", field, key]).map(Node::text);
            requirements.iter().all(|it| it.is_met(found(&it.key)))
        };
        meets(&self.labels, "labels") && meets(&self.annotations, "annotations")
    }

    /// Under `reject`, the id and the selectors each suffice.
    pub fn rejects(&self, object: &Object) -> bool {
        let parts = [&self.group, &self.version, &self.kind, &self.name, &self.namespace];
        let names_an_id = parts.iter().any(|it| !matches!(it, Pattern::Any));
        let has_selectors = !self.labels.is_empty() || !self.annotations.is_empty();
        names_an_id && self.admits_an_id(object) || has_selectors && self.admits_metadata(object)
    }

    fn admits_type(&self, Id { of, .. }: &Id) -> bool {
        self.kind.matches(&of.kind)
            && self.group.matches(&of.group)
            && self.version.matches(&of.version)
    }
}
