//! One component, with its manifest. It is compiled when it is first called.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::Mutex;
use saltern_model::protocol::manifest::{Manifest, matches};
use saltern_model::{PluginRef, Result, sha256};

use crate::runtime::{Prepared, Runtime};

/// One component, with its manifest.
pub struct Plugin {
    manifest: Arc<Manifest>,
    digest: String,
    component: Cow<'static, [u8]>,
    built_in: bool,
    /// An instance may serve one call after another. That is faster, and lets a module carry what
    /// it read for one resource over to another.
    pub reuse_instances: bool,
    prepared: Mutex<Option<Result<Prepared>>>,
    approved: Mutex<BTreeSet<String>>,
}

impl Plugin {
    /// A third party's component. Nothing is compiled or run.
    pub fn new(component: Vec<u8>) -> Result<Self> {
        let manifest = saltern_pack::manifest_of(&component)?;
        Ok(Self::with(manifest.into(), sha256(&component), component.into()))
    }

    /// A component of this binary, with the manifest and the digest that its build worked out.
    pub fn built_in(component: &'static [u8], manifest: &str, digest: &str) -> Result<Self> {
        // The daemon has a set of plugins for each stack, and the schemas are large.
        static READ: Mutex<BTreeMap<String, Arc<Manifest>>> = Mutex::new(BTreeMap::new());
        let known = READ.lock().get(digest).cloned();
        let manifest = known.map_or_else(|| serde_json::from_str(manifest), Ok)?;
        READ.lock().insert(digest.into(), manifest.clone());
        let plugin = Self::with(manifest, digest.into(), component.into());
        Ok(Self { built_in: true, reuse_instances: true, ..plugin })
    }

    fn with(manifest: Arc<Manifest>, digest: String, component: Cow<'static, [u8]>) -> Self {
        let (prepared, approved) = Default::default();
        Self {
            manifest,
            digest,
            component,
            built_in: false,
            reuse_instances: false,
            prepared,
            approved,
        }
    }

    /// What it is, and what it asks to touch.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// Its SHA-256.
    pub fn digest(&self) -> &str {
        &self.digest
    }

    /// Its bytes.
    pub fn component(&self) -> &[u8] {
        &self.component
    }

    /// Whether it is part of this binary, and so needs no approval.
    pub fn is_built_in(&self) -> bool {
        self.built_in
    }

    /// Whether it evaluates the policy file at this path.
    pub fn reads_policy(&self, path: &str) -> bool {
        // In any case of letters, since a policy that is passed over would allow everything.
        let name = path.rsplit('/').next().unwrap_or_default().to_lowercase();
        self.manifest
            .policy
            .iter()
            .flat_map(|role| &role.files)
            .any(|pattern| matches(&pattern.to_lowercase(), &name))
    }

    pub(crate) fn reference(&self) -> Option<PluginRef> {
        let reference =
            || PluginRef { name: self.manifest.name.clone(), digest: self.digest.clone() };
        (!self.built_in).then(reference)
    }

    pub(crate) fn prepared(&self, runtime: &Runtime) -> Result<Prepared> {
        self.prepared.lock().get_or_insert_with(|| runtime.prepare(self)).clone()
    }

    /// Its machine code goes with its last instance, and is loaded again when it is next called.
    pub(crate) fn unload(&self) {
        *self.prepared.lock() = None;
    }

    /// Fails unless the operator grants all of `asks`. Each is put to them once.
    pub(crate) fn ensure_approved(
        &self,
        runtime: &Runtime,
        mut asks: BTreeSet<String>,
    ) -> Result<()> {
        if self.built_in || asks.is_empty() {
            return Ok(());
        }
        let mut approved = self.approved.lock();
        asks.retain(|ask| !approved.contains(ask));
        if !asks.is_empty() {
            runtime.approver.approve(self, &asks)?;
            approved.extend(asks);
        }
        Ok(())
    }
}
