//! One object in one cluster: where it is, what is sent for it, and whose it is.

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::connection::Reach;
use saltern_sdk::protocol::state::Supplier;

use crate::api::Route;
use crate::discovery::Served;
use crate::live::{Metadata, digest};
use crate::manifest::{LAST_APPLIED, Manifest, SERVER_METADATA, items, put, take, text};
use crate::memory::Memory;
use crate::options::Flag;
use crate::{apply_set, kinds, secret};

/// The annotation that names the stack which manages an object.
pub const STACK: &str = "saltern.io/stack";
/// The annotation that names the object itself, so that a copy of the marks counts for nothing.
pub const ID: &str = "saltern.io/id";

pub struct Target<'a> {
    pub manifest: Manifest<'a>,
    pub host: &'a Reader,
    pub memory: Memory<'a>,
    /// Empty for a built-in kind that has none. A custom kind may yet turn out to have none.
    pub namespace: &'a str,
}

impl<'a> Target<'a> {
    pub fn new(spec: &'a Value, host: &'a Reader) -> Result<Self> {
        let manifest = Manifest::read(spec)?;
        let namespace = match kinds::is_cluster_scoped(&manifest) {
            true => "",
            false => manifest.namespace.unwrap_or(default_namespace(host)),
        };
        Ok(Self { manifest, host, memory: Memory::of(host), namespace })
    }

    /// Where it was applied, whatever the default namespace is now.
    pub fn where_recorded(self) -> Self {
        Self { namespace: self.memory.namespace().unwrap_or(self.namespace), ..self }
    }

    pub fn reach(&self) -> Reach {
        self.host.connection().map_or(Reach::Unconfigured, |it| it.reach)
    }

    /// Such as `shop/deployment.apps/web`. The version is no part of it.
    pub fn id(&self) -> String {
        match self.namespace {
            "" => self.short_id(),
            namespace => [namespace, "/", &self.short_id()].concat(),
        }
    }

    fn short_id(&self) -> String {
        self.manifest.group_kind().to_ascii_lowercase() + "/" + self.manifest.name
    }

    /// A name or a key that holds for this cluster only.
    pub fn in_realm(&self, name: &str) -> String {
        [name, "@", self.host.connection().map_or("", |it| &it.realm)].concat()
    }

    pub fn namespace_key(&self, name: &str) -> String {
        self.in_realm(&["namespace/", name].concat())
    }

    pub fn definition_key(&self, group: &str, kind: &str) -> String {
        self.in_realm(&format!("definition/{group}/{kind}"))
    }

    /// The stack's own Namespace for it.
    pub fn namespace_supplier(&self) -> Option<Supplier> {
        self.host.suppliers(&self.namespace_key(self.namespace)).next().cloned()
    }

    /// The stack's own CustomResourceDefinition for it.
    pub fn definition_supplier(&self) -> Option<Supplier> {
        self.host.suppliers(&self.own_definition_key()?).next().cloned()
    }

    /// The group of a custom kind always has a dot.
    pub fn own_definition_key(&self) -> Option<String> {
        let Manifest { group, kind, .. } = self.manifest;
        group.contains('.').then(|| self.definition_key(group, kind))
    }

    pub fn route(&self, served: &'a Served) -> Route<'a> {
        let Manifest { group, version, name, .. } = self.manifest;
        let namespace = if served.namespaced { self.namespace } else { "" };
        Route { group, version, plural: &served.plural, namespace, name }
    }

    /// A generator that may write in some places only cannot tell which a custom kind is in.
    pub fn check_scope(&self, served: &Served) -> Result<()> {
        let name =
            if served.namespaced { "refused-if-namespaced" } else { "refused-if-cluster-wide" };
        self.host
            .option(name)
            .map_or(Ok(()), |refusal| Err(serde_json::from_value(refusal.clone())?))
    }

    /// What is applied: the manifest without what the server owns, and with the stack's marks.
    pub fn body(&self, served: &Served) -> Result<Value> {
        self.check_scope(served)?;
        let mut body = self.manifest.whole.clone();
        take(&mut body, "", "status");
        take(&mut body, "/metadata/annotations", LAST_APPLIED);
        for key in SERVER_METADATA.into_iter().chain(["namespace"]) {
            take(&mut body, "/metadata", key);
        }
        if served.namespaced {
            put(&mut body, &["metadata", "namespace"], self.namespace);
        }
        kinds::drop_placeholders(&self.manifest, &mut body);
        if self.manifest.is_secret() {
            secret::fold(&mut body)?;
        }
        if self.is_unowned() {
            return Ok(body);
        }
        put(&mut body, &["metadata", "annotations", STACK], &*self.host.asked().stack);
        put(&mut body, &["metadata", "annotations", ID], self.id());
        if let Some(set) = apply_set::id(self.host) {
            put(&mut body, &["metadata", "labels", apply_set::PART_OF], set);
        }
        Ok(body)
    }

    /// A digest of all that the body is made from. It also changes when the Namespace or the
    /// definition is made anew, which takes the object along even if a survey has just seen it.
    pub fn fingerprint(&self) -> String {
        // `Value::to_string` writes the same, through a formatter that is much slower.
        let manifest = serde_json::to_string(self.manifest.whole).unwrap_or_default();
        let asked = self.host.asked();
        let set = if asked.additive { "" } else { home_namespace(self.host) };
        let own = [env!("CARGO_PKG_VERSION"), &asked.stack, set, self.namespace, &manifest];
        let suppliers = [self.namespace_supplier(), self.definition_supplier()];
        let uids = suppliers.iter().flatten().filter_map(|it| it.outputs.get("uid")).map(text);
        let ignored = self.host.ignored().iter().map(String::as_str);
        let managers = self.host.option("yields-to").map_or(&[][..], items).iter().map(text);
        digest(own.into_iter().chain(uids).chain(ignored).chain(managers))
    }

    /// Whether the stack only reads the object, or only sees to it that there is one.
    pub fn is_unowned(&self) -> bool {
        self.host.observes_only() || Flag::OnlyCreate.is_set(self.host)
    }

    /// Whether another tool made the object for this stack, which has not had to write to it since.
    pub fn is_inherited(&self, live: &Metadata) -> bool {
        let is_bequeathed = self.host.previous().is_some_and(|it| {
            it.private.is_empty() && it.outputs.get("uid").is_none_or(|uid| *uid == *live.uid)
        });
        let is_taken_on = self.memory.uid() == Some(&live.uid) && self.memory.stack().is_none();
        self.marked_stack(live).is_none()
            && (is_bequeathed || is_taken_on || Flag::AdoptQuietly.is_set(self.host))
    }

    /// The stack that an object is marked for, unless a controller copied the mark from another.
    pub fn marked_stack<'m>(&self, live: &'m Metadata) -> Option<&'m str> {
        let before = live.annotation(ID)?.strip_suffix(&self.short_id())?;
        live.annotation(STACK).filter(|_| before.is_empty() || before.ends_with('/'))
    }

    /// Whether the object bears this stack's name, or the one that it had when it was applied.
    pub fn is_marked_ours(&self, live: &Metadata) -> bool {
        self.marked_stack(live).is_some_and(|stack| {
            stack == self.host.asked().stack
                || (self.memory.uid() == Some(&live.uid) && self.memory.stack() == Some(stack))
        })
    }

    /// Who else manages the object, in words.
    pub fn rival(&self, live: &Metadata) -> Option<String> {
        let is_ours = self.is_marked_ours(live);
        if let Some(stack) = self.marked_stack(live).filter(|_| !is_ours) {
            return Some(format!("the stack `{stack}`"));
        }
        let set = live.label(apply_set::PART_OF)?;
        let is_known = self.memory.uid() == Some(&live.uid);
        // With no record of it, our own mark may date from a run with another default namespace.
        let is_our_set = if is_known { self.memory.set() == Some(set) } else { is_ours };
        (!is_our_set && apply_set::id(self.host).as_deref() != Some(set))
            .then(|| format!("the ApplySet `{set}`"))
    }

    /// Refuses an object that another manages, unless it may be taken.
    pub fn claim(&self, live: &Metadata) -> Result<()> {
        match self.rival(live) {
            Some(rival) if self.host.asked().take_over => {
                self.host.note(format!("takes it over from {rival}"));
                Ok(())
            }
            Some(rival) => Err(Problem::new(format!("`{}` belongs to {rival}", self.id()))
                .hint("to manage it from this stack, pass `--take-over`")),
            None => Ok(()),
        }
    }
}

/// Where the stack's ApplySet parent is.
pub fn home_namespace(host: &Reader) -> &str {
    host.connection().map_or("", |it| &it.home)
}

pub fn default_namespace(host: &Reader) -> &str {
    host.connection()
        .map_or("", |it| if it.namespace.is_empty() { "default" } else { &it.namespace })
}
