//! What stays on record of an object between runs.

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::Object;

use crate::apply_set;
use crate::discovery::Served;
use crate::live::{Metadata, Stamp};
use crate::target::{ID, STACK, Target};

#[derive(Clone, Copy)]
pub struct Memory<'a>(pub Option<&'a Object>);

impl<'a> Memory<'a> {
    pub fn of(host: &'a Reader) -> Self {
        Self(host.previous().map(|previous| &*previous.private))
    }

    fn text(self, key: &str) -> Option<&'a str> {
        self.0?.get(key)?.as_str()
    }

    pub fn uid(self) -> Option<&'a str> {
        self.text("uid")
    }

    /// The marks that the object bore.
    pub fn stack(self) -> Option<&'a str> {
        self.text("stack")
    }

    pub fn id(self) -> Option<&'a str> {
        self.text("id")
    }

    pub fn set(self) -> Option<&'a str> {
        self.text("set")
    }

    pub fn version(self) -> Option<&'a str> {
        self.text("version")
    }

    pub fn group_kind(self) -> Option<&'a str> {
        self.text("kind")
    }

    pub fn namespace(self) -> Option<&'a str> {
        self.text("namespace")
    }

    /// Whether the object is a Secret that is in no cluster.
    pub fn is_detached(self) -> bool {
        self.0.is_some_and(|it| it.get("detached") == Some(&Value::Bool(true)))
    }

    /// Whether nothing that the manifest sets can have changed since the two were found to match.
    pub fn vouches_for(self, fingerprint: &str, now: &Stamp) -> bool {
        let is = |key, value: &str| self.text(key) == Some(value);
        // Whoever changes one of our fields takes it out of our entry of `managedFields`. Another
        // Saltern does not, so the new version must also have a cause that can be seen.
        let others_wrote = is("ours", &now.ours) && (now.counted || !is("others", &now.others));
        is("sent", fingerprint)
            && is("uid", &now.uid)
            && (is("version", &now.version) || others_wrote)
    }
}

impl Target<'_> {
    /// Enough to find the object, should a run die before it learns more.
    pub fn remember_place(&self, served: Option<&Served>) {
        let host = self.host;
        let namespace = Some(self.namespace).filter(|_| served.is_none_or(|it| it.namespaced));
        host.remember("kind", self.manifest.group_kind());
        host.remember("namespace", namespace.filter(|it| !it.is_empty()));
        if self.memory.is_detached() {
            host.remember("detached", false);
        }
        host.output("name", self.manifest.name);
        if served.is_some() {
            host.output("namespace", namespace);
        }
    }

    /// Enough to know the object again, and to delete it.
    pub fn remember_object(&self, live: &Metadata) {
        let host = self.host;
        host.remember("uid", &*live.uid);
        host.remember("stack", live.annotation(STACK));
        host.remember("id", live.annotation(ID));
        host.remember("set", live.label(apply_set::PART_OF));
        host.output("uid", &*live.uid);
    }

    /// That the object, as it is now, matches the manifest.
    pub fn remember_match(&self, fingerprint: String, stamp: &Stamp) {
        let host = self.host;
        host.remember("sent", fingerprint);
        host.remember("version", &*stamp.version);
        host.remember("ours", &*stamp.ours);
        host.remember("others", &*stamp.others);
    }
}
