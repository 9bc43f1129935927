//! The key that seals records: ChaCha20-Poly1305 with a random nonce for each.

use std::io::{ErrorKind, Write};
use std::path::Path;

use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::hkdf::{HKDF_SHA256, Salt};
use ring::rand::{SecureRandom, SystemRandom};
use saltern_model::{Context, Problem, Result, hex, sha256};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::files;

/// The first byte of all that is sealed.
const VERSION: u8 = 1;
const SHORTEST_KEY: usize = 32;

pub struct Key {
    cipher: LessSafeKey,
    /// Names the key without giving it away.
    pub id: String,
    /// What the seeds of new stacks are made from.
    seeds: ring::hmac::Key,
}

fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    let filled = SystemRandom::new().fill(&mut bytes);
    filled.map(|()| bytes).map_err(|_| Problem::new("the system gives no random numbers"))
}

/// 32 random bytes, in hex.
pub fn fresh_secret() -> Result<String> {
    Ok(hex(&random::<32>()?))
}

impl Key {
    /// The key in a file, or `None` if there is no such file. Space around it does not count.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        let Some(bytes) = files::read_file(path)? else { return Ok(None) };
        let secret = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii();
        if secret.len() < SHORTEST_KEY {
            let what = if secret.is_empty() { "empty" } else { "shorter than 32 bytes" };
            return Err(Problem::new(format!("the key file `{}` is {what}", path.display())));
        }
        let root = Salt::new(HKDF_SHA256, b"saltern store").extract(secret);
        let material = root.expand(&[b"records"], &CHACHA20_POLY1305);
        let material = material.map_err(|_| Problem::new("cannot derive the store's key"))?;
        let seeds = root.expand(&[b"seeds"], ring::hmac::HMAC_SHA256);
        let seeds = seeds.map_err(|_| Problem::new("cannot derive the store's key"))?.into();
        let mut id = sha256([b"saltern key id", secret].concat());
        id.truncate(16);
        Ok(Some(Self { cipher: LessSafeKey::new(UnboundKey::from(material)), id, seeds }))
    }

    /// The key in a file that must exist.
    pub fn named(path: &Path) -> Result<Self> {
        Self::read(path)?.ok_or_else(|| {
            Problem::new(format!("the key file `{}` does not exist", path.display()))
        })
    }

    pub fn seed_of(&self, stack: &str) -> String {
        hex(ring::hmac::sign(&self.seeds, stack.as_bytes()).as_ref())
    }

    /// Makes a key file, unless another run has just done so.
    pub fn create(path: &Path) -> Result<()> {
        let text = fresh_secret()? + "\n";
        let write = || {
            let file = files::draft(path, text.as_bytes())?;
            file.as_file().sync_all()?;
            match file.persist_noclobber(path) {
                Err(failure) if failure.error.kind() != ErrorKind::AlreadyExists => {
                    Err(failure.error)
                }
                _ => files::sync_parent(path),
            }
        };
        write().context(|| format!("cannot write the key file `{}`", path.display()))
    }

    /// Seals a value. It opens only under the same `label`, so one cannot pass for another.
    pub fn seal(&self, label: &str, value: &impl Serialize) -> Result<Vec<u8>> {
        self.seal_with(label, |sealed| Ok(serde_json::to_writer(sealed, value)?))
    }

    fn seal_with(
        &self,
        label: &str,
        append: impl FnOnce(&mut Vec<u8>) -> Result<()>,
    ) -> Result<Vec<u8>> {
        let nonce = random::<NONCE_LEN>()?;
        let mut sealed = [&[VERSION], &nonce[..]].concat();
        append(&mut sealed)?;
        let (nonce, body) = (Nonce::assume_unique_for_key(nonce), &mut sealed[1 + NONCE_LEN..]);
        let tag = self.cipher.seal_in_place_separate_tag(nonce, Aad::from(label), body);
        sealed.extend(tag.map_err(|_| Problem::new("a record is too large to seal"))?.as_ref());
        Ok(sealed)
    }

    pub fn open<T: DeserializeOwned>(&self, label: &str, mut sealed: Vec<u8>) -> Result<T> {
        Ok(serde_json::from_slice(self.plain(label, &mut sealed)?)?)
    }

    /// What this key sealed, as the key `to` seals it. The contents stay the same to the byte.
    pub fn reseal(&self, label: &str, mut sealed: Vec<u8>, to: &Self) -> Result<Vec<u8>> {
        let plain = self.plain(label, &mut sealed)?;
        to.seal_with(label, |sealed| Ok(sealed.write_all(plain)?))
    }

    pub fn opens(&self, label: &str, mut sealed: Vec<u8>) -> bool {
        self.plain(label, &mut sealed).is_ok()
    }

    fn plain<'a>(&self, label: &str, sealed: &'a mut [u8]) -> Result<&'a [u8]> {
        let damaged = || Problem::new("it is damaged, or was sealed with another key");
        let Some((&mut VERSION, rest)) = sealed.split_first_mut() else { return Err(damaged()) };
        let (nonce, body) = rest.split_first_chunk_mut().ok_or_else(damaged)?;
        let nonce = Nonce::assume_unique_for_key(*nonce);
        Ok(self.cipher.open_in_place(nonce, Aad::from(label), body).map_err(|_| damaged())?)
    }
}
