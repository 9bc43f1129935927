//! A repository's objects. Each is checked against its id whenever it is read.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

use gix_hash::{ObjectId, Prefix};
use gix_object::{Find, FindHeader, Write};
use gix_odb::loose;
use parking_lot::Mutex;
use saltern_model::{Context, Problem, Result, Size};

use super::object::{HASH, Object, damaged, too_large};
use crate::cache::make_folder;

pub struct Store {
    disk: Disk,
    /// What was fetched and could not be written.
    in_memory: Mutex<HashMap<ObjectId, Object>>,
    limit: Size,
}

enum Disk {
    /// A repository on this machine, with its packs and alternates. It is never written to.
    Local(Box<Mutex<gix_odb::Handle>>),
    /// Loose objects only, so that no packs pile up and a damaged object is simply written over.
    Cache(loose::Store),
    None,
}

impl Store {
    pub fn local(objects: PathBuf, limit: Size) -> Result<Self> {
        // One buffer holds a delta, its base and its result.
        let alloc_limit_bytes = Some(limit.bytes().saturating_mul(3));
        let options = gix_odb::store::init::Options { alloc_limit_bytes, ..Default::default() };
        let handle = gix_odb::at_opts(objects, HASH, [], options)
            .context(|| "cannot read the repository's objects".into())?;
        let disk = Disk::Local(Box::new(Mutex::new(handle)));
        Ok(Self { disk, in_memory: Mutex::default(), limit })
    }

    pub fn cached(objects: Option<PathBuf>, limit: Size) -> Self {
        let options =
            loose::Options { alloc_limit_bytes: Some(limit.bytes()), ..Default::default() };
        let disk = objects.map(|it| Disk::Cache(loose::Store::at_opts(it, HASH, options)));
        Self { disk: disk.unwrap_or(Disk::None), in_memory: Mutex::default(), limit }
    }

    pub fn get(&self, id: ObjectId) -> Result<Object> {
        if let Some(object) = self.in_memory.lock().get(&id) {
            return Ok(object.clone());
        }
        let mut data = Vec::new();
        let found = match &self.disk {
            Disk::Local(handle) => {
                let handle = handle.lock();
                if handle.try_header(&id).ok().flatten().is_some_and(|it| it.size > self.limit.0) {
                    return Err(too_large(self.limit));
                }
                handle.try_find(&id, &mut data)
            }
            Disk::Cache(loose) => loose.try_find(&id, &mut data),
            Disk::None => Ok(None),
        };
        let damaged = || damaged(&format!("object, {id}"));
        let missing = || Problem::new(format!("the repository has no object {id}"));
        let kind = found.map_err(|_| damaged())?.ok_or_else(missing)?.kind;
        let object = Object { kind, data };
        if object.id()? == id { Ok(object) } else { Err(damaged()) }
    }

    pub fn ids_starting_with(&self, hex: &str) -> Result<BTreeSet<ObjectId>> {
        let Ok(prefix) = Prefix::from_hex(hex) else { return Ok(BTreeSet::new()) };
        let mut ids = HashSet::from_iter(self.in_memory.lock().keys().copied());
        ids.retain(|id| prefix.cmp_oid(id).is_eq());
        match &self.disk {
            Disk::Local(handle) => drop(handle.lock().lookup_prefix(prefix, Some(&mut ids))?),
            // What cannot be listed counts as not fetched.
            Disk::Cache(loose) => drop(loose.lookup_prefix(prefix, Some(&mut ids))),
            Disk::None => {}
        }
        Ok(ids.into_iter().collect())
    }

    pub fn keep(&self, object: Object) -> Result<ObjectId> {
        let id = object.id()?;
        let is_written = matches!(&self.disk, Disk::Cache(loose)
            if make_folder(loose.path()).is_ok()
                && loose.write_buf_with_known_id(object.kind, &object.data, id).is_ok());
        if !is_written {
            self.in_memory.lock().insert(id, object);
        }
        Ok(id)
    }

    /// Whether a later run will find all that this one fetched.
    pub fn is_on_disk(&self) -> bool {
        self.in_memory.lock().is_empty()
    }
}
