//! Commits, trees, blobs and tags.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::{BufRead, Write};
use std::os::unix::ffi::OsStrExt;

use gix_hash::ObjectId;
use gix_zlib::stream::{deflate, inflate};
use gix_zlib::{Compression, Decompress};
use saltern_model::{Limits, Problem, Result, Size};

pub const ID_BYTES: usize = 20;
/// In the order of their numbers in a pack, which start at 1.
pub const KINDS: [&str; 4] = ["commit", "tree", "blob", "tag"];

#[derive(Clone)]
pub struct Object {
    /// One of [`KINDS`].
    pub kind: &'static str,
    pub data: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    File,
    Folder,
    Link,
    Submodule,
}

pub type Listing = BTreeMap<OsString, (Mode, ObjectId)>;

pub fn damaged(what: &str) -> Problem {
    Problem::new(format!("the repository has a damaged {what}"))
}

pub fn too_large(limit: Size) -> Problem {
    Problem::new(format!("it unpacks to more than {limit}")).hint(Limits::hint("download-size"))
}

pub fn id_from_hex(text: &str) -> Option<ObjectId> {
    (text.len() == 2 * ID_BYTES).then(|| ObjectId::from_hex(text.as_bytes()).ok())?
}

/// One zlib stream, after which `input` is left.
pub fn decompress(input: &mut impl BufRead, limit: Size) -> Result<Vec<u8>> {
    let (mut state, mut bytes, mut piece) = (Decompress::new(), Vec::new(), [0; 8 << 10]);
    loop {
        let length = inflate::read(input, &mut state, &mut piece).map_err(|_| damaged("object"))?;
        bytes.extend_from_slice(&piece[..length]);
        if bytes.len() > limit.bytes() {
            return Err(too_large(limit));
        }
        if length < piece.len() {
            return Ok(bytes);
        }
    }
}

impl Object {
    fn header(&self) -> String {
        format!("{} {}\0", self.kind, self.data.len())
    }

    pub fn id(&self) -> Result<ObjectId> {
        let mut hasher = gix_hash::hasher(gix_hash::Kind::Sha1);
        hasher.update(self.header().as_bytes());
        hasher.update(&self.data);
        hasher.try_finalize().map_err(|_| Problem::new("an object was made to collide in SHA-1"))
    }

    pub fn from_loose(file: &[u8], limit: Size) -> Result<Self> {
        let mut header = decompress(&mut &*file, limit)?;
        let end = header.iter().position(|it| *it == 0).ok_or_else(|| damaged("object"))?;
        let kind = KINDS.into_iter().find(|it| header.starts_with(it.as_bytes()));
        Ok(Self { kind: kind.ok_or_else(|| damaged("object"))?, data: header.split_off(end + 1) })
    }

    pub fn to_loose(&self) -> std::io::Result<Vec<u8>> {
        let mut file = deflate::Write::new(Vec::new(), Compression::BEST_SPEED);
        file.write_all(self.header().as_bytes())?;
        file.write_all(&self.data)?;
        file.flush()?;
        Ok(file.into_inner())
    }

    /// A commit's tree, or what a tag is of. Either is on the first line.
    pub fn target(&self) -> Result<ObjectId> {
        let word = self.data.split(|it| matches!(it, b' ' | b'\n')).nth(1).unwrap_or_default();
        id_from_hex(&String::from_utf8_lossy(word)).ok_or_else(|| damaged(self.kind))
    }

    pub fn listing(&self) -> Result<Listing> {
        let (mut rest, mut listing) = (self.data.as_slice(), Listing::new());
        while !rest.is_empty() {
            let (name, entry) = next_entry(&mut rest).ok_or_else(|| damaged("tree"))?;
            listing.insert(name, entry);
        }
        if self.kind == "tree" { Ok(listing) } else { Err(damaged("tree")) }
    }
}

fn next_entry(rest: &mut &[u8]) -> Option<(OsString, (Mode, ObjectId))> {
    let (head, tail) = rest.split_at(rest.iter().position(|it| *it == 0)?);
    let (mode, name) = head.split_at(head.iter().position(|it| *it == b' ')?);
    let (name, (id, tail)) = (&name[1..], tail[1..].split_first_chunk::<ID_BYTES>()?);
    let mode = match u32::from_str_radix(str::from_utf8(mode).ok()?, 8).ok()? & 0o170_000 {
        0o040_000 => Mode::Folder,
        0o100_000 => Mode::File,
        0o120_000 => Mode::Link,
        0o160_000 => Mode::Submodule,
        _ => return None,
    };
    *rest = tail;
    let is_a_name = !matches!(name, b"" | b"." | b"..") && !name.contains(&b'/');
    is_a_name.then(|| (OsStr::from_bytes(name).into(), (mode, ObjectId::from(*id))))
}
