//! Commits, trees, blobs and tags.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use gix_hash::ObjectId;
use gix_object::tree::{EntryKind, EntryRef};
use gix_object::{CommitRefIter, Kind, TagRefIter, TreeRefIter};
use saltern_model::{Limits, Problem, Result, Size};

pub const HASH: gix_hash::Kind = gix_hash::Kind::Sha1;

#[derive(Clone)]
pub struct Object {
    pub kind: Kind,
    pub data: Vec<u8>,
}

pub type Listing = BTreeMap<OsString, (EntryKind, ObjectId)>;

pub fn damaged(what: &str) -> Problem {
    Problem::new(format!("the repository has a damaged {what}"))
}

pub fn too_large(limit: Size) -> Problem {
    Problem::new(format!("it unpacks to more than {limit}")).hint(Limits::hint("download-size"))
}

pub fn id_from_hex(text: &str) -> Option<ObjectId> {
    (text.len() == HASH.len_in_hex()).then(|| ObjectId::from_hex(text.as_bytes()).ok())?
}

impl Object {
    pub fn id(&self) -> Result<ObjectId> {
        gix_object::compute_hash(HASH, self.kind, &self.data)
            .map_err(|_| Problem::new("an object was made to collide in SHA-1"))
    }

    /// A commit's tree, or what a tag is of.
    pub fn target(&self) -> Result<ObjectId> {
        let target = match self.kind {
            Kind::Tag => TagRefIter::from_bytes(&self.data, HASH).target_id(),
            _ => CommitRefIter::from_bytes(&self.data, HASH).tree_id(),
        };
        target.map_err(|_| damaged(&self.kind.to_string()))
    }

    pub fn listing(&self) -> Result<Listing> {
        let named = |entry: EntryRef<'_>| {
            let name: &[u8] = entry.filename;
            let is_a_name = !matches!(name, b"" | b"." | b"..") && !name.contains(&b'/');
            is_a_name
                .then(|| (OsStr::from_bytes(name).into(), (entry.mode.kind(), entry.oid.into())))
        };
        let entries = TreeRefIter::from_bytes(&self.data, HASH).map(|it| named(it.ok()?));
        let listing = (self.kind == Kind::Tree).then(|| entries.collect());
        listing.flatten().ok_or_else(|| damaged("tree"))
    }
}
