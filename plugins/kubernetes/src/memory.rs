//! What stays on record of an object between runs.

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::Object;

use crate::apply_set;
use crate::discovery::Served;
use crate::live::{Metadata, Stamp};
use crate::manifest::find;
use crate::target::{ID, STACK, Target};

#[derive(Clone, Copy)]
pub struct Memory<'a>(pub Option<&'a Object>);

impl<'a> Memory<'a> {
    pub fn of(host: &'a Reader) -> Self {
        Self(host.previous().map(|previous| &*previous.private))
    }

    fn text(self, key: &str) -> Option<&'a str> {
        find(self.0?, key)?.as_str()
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

    /// What [`Target::remember_match`] wrote.
    fn last_match(self) -> Option<[&'a str; 4]> {
        let mut words = self.text("match")?.splitn(4, ' ');
        Some([words.next()?, words.next()?, words.next()?, words.next()?])
    }

    pub fn version(self) -> Option<&'a str> {
        self.last_match().map(|[.., version]| version)
    }

    pub fn group_kind(self) -> Option<&'a str> {
        self.text("kind")
    }

    pub fn namespace(self) -> Option<&'a str> {
        self.text("namespace")
    }

    /// Whether the object is a Secret that is in no cluster.
    pub fn is_detached(self) -> bool {
        self.0.is_some_and(|it| find(it, "detached") == Some(&Value::Bool(true)))
    }

    /// Whether nothing that the manifest sets can have changed since the two were found to match.
    pub fn vouches_for(self, fingerprint: &str, now: &Stamp) -> bool {
        let Some([sent, ours, others, version]) = self.last_match() else { return false };
        // Whoever changes one of our fields takes it out of our entry of `managedFields`. Another
        // Saltern does not, so the new version must also have a cause that can be seen.
        let others_wrote = ours == now.ours && (now.counted || others != now.others);
        sent == fingerprint
            && self.uid() == Some(&now.uid)
            && (version == now.version || others_wrote)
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

    /// That the object, as it is now, matches the manifest. It is one string, as each plan parses it.
    pub fn remember_match(&self, fingerprint: String, stamp: &Stamp) {
        let words = [&*fingerprint, &stamp.ours, &stamp.others, &stamp.version];
        self.host.remember("match", words.join(" "));
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;
    use std::rc::Rc;

    use saltern_sdk::fake::FakeHost;
    use saltern_sdk::protocol::connection::Connected;

    use super::*;
    use crate::Claim;

    fn config_map(value: &str) -> Value {
        json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": "a" }, "data": { "k": value } })
    }

    #[test]
    fn the_record_spares_a_dry_run_until_our_fields_may_have_changed() -> Result<()> {
        let (live, patches) = (Rc::new(RefCell::new(config_map("1"))), Rc::new(RefCell::new(0)));
        let (mut host, object, count) = (FakeHost::default(), live.clone(), patches.clone());
        host.connect(Connected::default());
        host.on_request(move |request| {
            *count.borrow_mut() += usize::from(request.method == "PATCH");
            let kinds = json!([{ "name": "configmaps", "namespaced": true, "kind": "ConfigMap" }]);
            let body = match request.path.contains("configmaps") {
                true => object.borrow().clone(),
                false => json!({ "resources": kinds }),
            };
            Response { status: 200, headers: Vec::new(), body: body.to_string().into() }
        });
        let entry = |manager, time| json!({ "manager": manager, "operation": "Apply", "time": time, "fieldsV1": {} });
        let mut dry_runs = |value, uid, version, ours, others| -> Result<usize> {
            let managers = [entry("saltern", ours), entry("other", others)];
            live.borrow_mut()["metadata"] =
                json!({ "uid": uid, "resourceVersion": version, "managedFields": managers });
            host.apply(&Claim::<false>(config_map(value)))?;
            Ok(patches.take())
        };
        assert_eq!(dry_runs("1", "u", "1", "noon", "noon")?, 1, "with no record");
        assert_eq!(dry_runs("1", "u", "1", "noon", "noon")?, 0, "as recorded");
        assert_eq!(dry_runs("1", "u", "2", "noon", "dusk")?, 0, "another has written");
        assert_eq!(dry_runs("1", "u", "3", "noon", "dusk")?, 1, "a version without a cause");
        assert_eq!(dry_runs("1", "u", "4", "dusk", "dawn")?, 1, "our entry has changed");
        assert_eq!(dry_runs("1", "v", "4", "dusk", "dawn")?, 1, "made anew");
        assert_eq!(dry_runs("2", "v", "4", "dusk", "dawn")?, 1, "the manifest has changed");
        Ok(())
    }
}
