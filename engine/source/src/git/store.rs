//! A repository's objects. Each is checked against its id whenever it is read.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use gix_hash::ObjectId;
use parking_lot::Mutex;
use saltern_model::{Problem, Result, Size};

use super::object::{ID_BYTES, Object, damaged, id_from_hex, too_large};
use super::pack::{self, Form, Pack};
use crate::cache::{inside, replace};

const MOST_OBJECTS: u32 = 1_000_000;
/// Alternates may have alternates, and may form a ring.
const MOST_FOLDERS: usize = 32;

pub struct Store {
    /// An `objects` folder, then those that it borrows from.
    folders: Vec<PathBuf>,
    packs: Vec<Pack>,
    /// What was fetched and could not be written.
    in_memory: Mutex<HashMap<ObjectId, Object>>,
    limit: Size,
}

fn loose_path(folder: &Path, id: ObjectId) -> PathBuf {
    let hex = id.to_string();
    folder.join(&hex[..2]).join(&hex[2..])
}

impl Store {
    pub fn open(folder: Option<PathBuf>, limit: Size) -> Self {
        let (mut folders, mut packs) = (Vec::from_iter(folder), Vec::new());
        for at in 0..MOST_FOLDERS {
            let Some(folder) = folders.get(at).cloned() else { break };
            let files = inside(&folder.join("pack")).into_iter();
            packs.extend(files.filter_map(|(path, _)| Pack::of_index(path)));
            let others =
                std::fs::read_to_string(folder.join("info/alternates")).unwrap_or_default();
            folders.extend(others.lines().map(|it| folder.join(it)));
        }
        Self { folders, packs, in_memory: Mutex::default(), limit }
    }

    pub fn get(&self, id: ObjectId) -> Result<Object> {
        if let Some(object) = self.in_memory.lock().get(&id) {
            return Ok(object.clone());
        }
        let loose = self.folders.iter().find_map(|it| std::fs::read(loose_path(it, id)).ok());
        let loose = loose.map(|file| Object::from_loose(&file, self.limit));
        let packed = || self.packs.iter().find_map(|it| it.find(id, self.limit).transpose());
        let missing = || Problem::new(format!("the repository has no object {id}"));
        let object = loose.or_else(packed).ok_or_else(missing)??;
        if object.id()? == id { Ok(object) } else { Err(damaged("object")) }
    }

    /// `prefix` is two or more digits of hex, in lower case.
    pub fn ids_starting_with(&self, prefix: &str) -> Result<BTreeSet<ObjectId>> {
        let mut ids = BTreeSet::from_iter(self.in_memory.lock().keys().copied());
        let first = &prefix[..2];
        for (path, _) in self.folders.iter().flat_map(|it| inside(&it.join(first))) {
            let rest = path.file_name().unwrap_or_default();
            ids.extend(id_from_hex(&format!("{first}{}", rest.display())));
        }
        for pack in &self.packs {
            ids.extend(pack.ids_starting_with(u8::from_str_radix(first, 16)?)?);
        }
        ids.retain(|id| id.to_string().starts_with(prefix));
        Ok(ids)
    }

    fn keep(&self, object: Object) -> Result<ObjectId> {
        let id = object.id()?;
        let write = |folder: &PathBuf| replace(&loose_path(folder, id), &object.to_loose()?);
        if self.folders.first().is_none_or(|folder| write(folder).is_err()) {
            self.in_memory.lock().insert(id, object);
        }
        Ok(id)
    }

    /// Whether a later run will find all that this one fetched.
    pub fn is_on_disk(&self) -> bool {
        self.in_memory.lock().is_empty()
    }

    /// Keeps each object of a pack, whose deltas may be against what is here already. Only for the
    /// cache's own stores. The pack's checksum adds nothing, as objects are found by theirs.
    pub fn unpack(&self, pack: &[u8]) -> Result<()> {
        let body = pack.strip_prefix(b"PACK\0\0\0\x02").and_then(<[u8]>::split_first_chunk::<4>);
        let (count, mut rest) = body.ok_or_else(|| damaged("pack"))?;
        let count = u32::from_be_bytes(*count);
        if count > MOST_OBJECTS {
            return Err(Problem::new(format!("it has more than {MOST_OBJECTS} objects")));
        }
        let mut unpacking = Unpacking { store: self, ids: HashMap::new(), size: 0 };
        let mut waiting = Vec::new();
        for _ in 0..count {
            let offset = (pack.len() - rest.len()) as u64;
            let (form, data) = pack::entry(&mut rest, offset, self.limit)?;
            unpacking.count(&data)?;
            waiting.extend(unpacking.place((offset, form, data))?);
        }
        // A delta may come before the object that it names.
        while !waiting.is_empty() {
            let before = waiting.len();
            for entry in std::mem::take(&mut waiting) {
                waiting.extend(unpacking.place(entry)?);
            }
            if waiting.len() == before {
                return Err(damaged("pack"));
            }
        }
        if rest.len() == ID_BYTES { Ok(()) } else { Err(damaged("pack")) }
    }
}

/// Its offset, its form and its bytes.
type Entry = (u64, Form, Vec<u8>);

struct Unpacking<'s> {
    store: &'s Store,
    /// By offset.
    ids: HashMap<u64, ObjectId>,
    size: usize,
}

impl Unpacking<'_> {
    fn count(&mut self, bytes: &[u8]) -> Result<()> {
        self.size += bytes.len();
        if self.size > self.store.limit.bytes() { Err(too_large(self.store.limit)) } else { Ok(()) }
    }

    /// Gives the entry back if its base is not here yet.
    fn place(&mut self, (offset, form, data): Entry) -> Result<Option<Entry>> {
        let base = match form {
            Form::Whole(kind) => {
                self.ids.insert(offset, self.store.keep(Object { kind, data })?);
                return Ok(None);
            }
            Form::DeltaAt(base) => self.ids.get(&base).copied(),
            Form::DeltaOf(base) => Some(base),
        };
        let Some(base) = base.and_then(|id| self.store.get(id).ok()) else {
            return Ok(Some((offset, form, data)));
        };
        let object = pack::apply_delta(&base, &data, self.store.limit)?;
        self.count(&object.data)?;
        self.ids.insert(offset, self.store.keep(object)?);
        Ok(None)
    }
}
