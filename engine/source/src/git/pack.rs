//! Pack files, as `gitformat-pack` describes them.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use gix_hash::ObjectId;
use saltern_model::{Result, Size};

use super::object::{ID_BYTES, KINDS, Object, damaged, decompress, too_large};

/// Git makes none longer than 4,095.
const LONGEST_DELTA_CHAIN: usize = 4096;
const INDEX_MAGIC: [u8; 8] = *b"\xfftOc\0\0\0\x02";
const FAN_OUT_STARTS: u64 = 8;
const IDS_START: u64 = FAN_OUT_STARTS + 256 * 4;
const IS_LARGE_OFFSET: u64 = 1 << 31;

/// What an entry's bytes are: a whole object, or a delta against another.
#[derive(Clone, Copy)]
pub enum Form {
    Whole(&'static str),
    DeltaAt(u64),
    DeltaOf(ObjectId),
}

fn byte(input: &mut impl Read) -> Result<u8> {
    let mut byte = [0];
    input.read_exact(&mut byte).map_err(|_| damaged("pack"))?;
    Ok(byte[0])
}

/// Seven bits to a byte, the lowest first.
fn length(input: &mut impl Read) -> Result<u64> {
    let mut number = 0;
    for shift in (0..57).step_by(7) {
        let byte = byte(input)?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte & 0x80 == 0 {
            return Ok(number);
        }
    }
    Err(damaged("pack"))
}

/// Seven bits to a byte, the highest first, and with one added for each further byte.
fn distance(input: &mut impl Read) -> Result<u64> {
    let mut number = 0;
    for _ in 0..8 {
        let byte = byte(input)?;
        number = number << 7 | u64::from(byte & 0x7f);
        if byte & 0x80 == 0 {
            return Ok(number);
        }
        number += 1;
    }
    Err(damaged("pack"))
}

/// The entry that `input` is at, which is `offset` bytes into its pack.
pub fn entry(input: &mut impl BufRead, offset: u64, limit: Size) -> Result<(Form, Vec<u8>)> {
    let first = byte(input)?;
    let high = if first & 0x80 == 0 { 0 } else { length(input)? };
    let form = match first >> 4 & 7 {
        kind @ 1..=4 => Form::Whole(KINDS[usize::from(kind) - 1]),
        6 => Form::DeltaAt(offset.checked_sub(distance(input)?).ok_or_else(|| damaged("pack"))?),
        7 => {
            let mut id = [0; ID_BYTES];
            input.read_exact(&mut id).map_err(|_| damaged("pack"))?;
            Form::DeltaOf(id.into())
        }
        _ => return Err(damaged("pack")),
    };
    let bytes = decompress(input, limit)?;
    if bytes.len() as u64 != high << 4 | u64::from(first & 15) {
        return Err(damaged("pack"));
    }
    Ok((form, bytes))
}

pub fn apply_delta(base: &Object, mut delta: &[u8], limit: Size) -> Result<Object> {
    let (base_size, size) = (length(&mut delta)?, length(&mut delta)?);
    if size > limit.0 {
        return Err(too_large(limit));
    }
    let mut data = Vec::new();
    while !delta.is_empty() && data.len() as u64 <= size {
        let instruction = byte(&mut delta)?;
        let piece = if instruction & 0x80 == 0 {
            delta.split_off(..usize::from(instruction)).filter(|it| !it.is_empty())
        } else {
            // Each of its bits says whether one byte of the start or of the length follows.
            let mut bytes = [0; 8];
            for at in (0..7).filter(|at| instruction >> at & 1 == 1) {
                bytes[at] = byte(&mut delta)?;
            }
            let both = u64::from_le_bytes(bytes);
            let (start, length) =
                (usize::try_from(both & 0xffff_ffff)?, usize::try_from(both >> 32)?);
            base.data
                .get(start..)
                .and_then(|it| it.get(..if length == 0 { 1 << 16 } else { length }))
        };
        data.extend_from_slice(piece.ok_or_else(|| damaged("delta"))?);
    }
    if base_size != base.data.len() as u64 || size != data.len() as u64 {
        return Err(damaged("delta"));
    }
    Ok(Object { kind: base.kind, data })
}

/// A pack on disk, with its index. Neither is kept open, as a repository may have hundreds.
pub struct Pack(PathBuf);

struct Index(File);

impl Index {
    fn open(path: &Path) -> Result<Self> {
        let index = Self(File::open(path)?);
        if index.bytes::<8>(0)? == INDEX_MAGIC { Ok(index) } else { Err(damaged("pack index")) }
    }

    fn bytes<const COUNT: usize>(&self, at: u64) -> io::Result<[u8; COUNT]> {
        let mut bytes = [0; COUNT];
        self.0.read_exact_at(&mut bytes, at).map(|()| bytes)
    }

    fn number(&self, at: u64) -> io::Result<u64> {
        Ok(u32::from_be_bytes(self.bytes(at)?).into())
    }

    /// The positions of the ids with this first byte.
    fn positions(&self, first: u8) -> io::Result<std::ops::Range<u64>> {
        let end_at = FAN_OUT_STARTS + 4 * u64::from(first);
        Ok(if first == 0 { 0 } else { self.number(end_at - 4)? }..self.number(end_at)?)
    }

    fn id(&self, position: u64) -> io::Result<ObjectId> {
        self.bytes::<ID_BYTES>(IDS_START + position * ID_BYTES as u64).map(ObjectId::from)
    }

    fn offset(&self, id: ObjectId) -> io::Result<Option<u64>> {
        let mut range = self.positions(id.as_slice()[0])?;
        while !range.is_empty() {
            let middle = range.start.midpoint(range.end);
            match self.id(middle)?.cmp(&id) {
                std::cmp::Ordering::Less => range.start = middle + 1,
                std::cmp::Ordering::Greater => range.end = middle,
                std::cmp::Ordering::Equal => return self.offset_at(middle).map(Some),
            }
        }
        Ok(None)
    }

    /// After the ids come a checksum and an offset for each, and then the offsets past 2 GiB.
    fn offset_at(&self, position: u64) -> io::Result<u64> {
        let count = self.positions(u8::MAX)?.end;
        let offsets = IDS_START + count * (ID_BYTES as u64 + 4);
        match self.number(offsets + 4 * position)? {
            small @ ..IS_LARGE_OFFSET => Ok(small),
            large => self
                .bytes(offsets + 4 * count + 8 * (large - IS_LARGE_OFFSET))
                .map(u64::from_be_bytes),
        }
    }
}

impl Pack {
    /// `None` unless `path` is that of an index.
    pub fn of_index(path: PathBuf) -> Option<Self> {
        (path.extension()? == "idx").then_some(Self(path))
    }

    pub fn ids_starting_with(&self, first: u8) -> Result<Vec<ObjectId>> {
        let index = Index::open(&self.0)?;
        Ok(index.positions(first)?.map(|it| index.id(it)).collect::<io::Result<_>>()?)
    }

    pub fn find(&self, id: ObjectId, limit: Size) -> Result<Option<Object>> {
        let index = Index::open(&self.0)?;
        let Some(mut offset) = index.offset(id)? else { return Ok(None) };
        let mut file = BufReader::new(File::open(self.0.with_extension("pack"))?);
        let mut deltas: Vec<Vec<u8>> = Vec::new();
        while deltas.len() < LONGEST_DELTA_CHAIN {
            file.seek(SeekFrom::Start(offset))?;
            let (form, data) = entry(&mut file, offset, limit)?;
            offset = match form {
                Form::Whole(kind) => {
                    let apply = |base: Object, delta: &Vec<u8>| apply_delta(&base, delta, limit);
                    return deltas.iter().rev().try_fold(Object { kind, data }, apply).map(Some);
                }
                Form::DeltaAt(base) => base,
                Form::DeltaOf(base) => index.offset(base)?.ok_or_else(|| damaged("pack"))?,
            };
            deltas.push(data);
        }
        Err(damaged("pack"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIMIT: Size = Size(1 << 10);

    #[test]
    fn a_delta_copies_and_inserts_within_its_limit() -> Result<()> {
        let base = Object { kind: "blob", data: b"salt marsh".into() };
        let delta = [10, 7, 0x91, 5, 5, 2, b'e', b's'];
        assert_eq!(apply_delta(&base, &delta, LIMIT)?.data, b"marshes");
        assert!(apply_delta(&base, &delta, Size(6)).is_err());
        assert!(apply_delta(&base, &[10, 6, 0x91, 5, 6], LIMIT).is_err());
        Ok(())
    }

    #[test]
    fn no_bytes_panic_a_reader_or_pass_its_limit() -> Result<()> {
        let base = Object { kind: "tree", data: vec![7; 40] };
        let (sound, mut random) = (base.to_loose()?, fastrand::Rng::with_seed(5));
        assert_eq!(Object::from_loose(&sound, LIMIT)?.id()?, base.id()?);
        for _ in 0..2000 {
            let mut bytes = sound.clone();
            bytes[random.usize(..sound.len())] = random.u8(..);
            bytes.truncate(random.usize(..2 * sound.len()));
            let noise = Vec::from_iter((0..random.usize(..30)).map(|_| random.u8(..)));
            let sizes = [
                Object::from_loose(&bytes, LIMIT).map(|it| it.data.len()),
                entry(&mut &[&noise[..noise.len() / 10], &bytes[..]].concat()[..], 99, LIMIT)
                    .map(|it| it.1.len()),
                apply_delta(&base, &[&[40][..], &noise].concat(), LIMIT).map(|it| it.data.len()),
                Object { kind: "tree", data: [b"40000 ", &noise[..]].concat() }
                    .listing()
                    .map(|it| it.len()),
            ];
            assert!(sizes.into_iter().flatten().all(|size| size <= LIMIT.bytes()));
        }
        Ok(())
    }
}
