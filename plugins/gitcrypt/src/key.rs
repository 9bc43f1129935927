//! git-crypt's own formats: a key file, and a locked file.

use aes::Aes256;
use aes::cipher::{KeyIvInit, StreamCipher};
use hmac::{Hmac, KeyInit, Mac};
use saltern_sdk::{Problem, Result};
use sha1::Sha1;

use crate::cursor::Cursor;

pub const KEY_MAGIC: &[u8] = b"\0GITCRYPTKEY";
pub const DEFAULT_NAME: &str = "default";
const FILE_MAGIC: &[u8] = b"\0GITCRYPT\0";
const KEY_FORMAT: usize = 2;
const NAME_FIELD: usize = 1;
const VERSION_FIELD: usize = 1;
const CIPHER_FIELD: usize = 3;
const HMAC_FIELD: usize = 5;

/// One version of a key.
pub struct Key {
    pub name: String,
    cipher: [u8; 32],
    hmac: [u8; 64],
}

/// Every version in a key file.
pub fn read_key_file(bytes: &[u8]) -> Result<Vec<Key>> {
    let rest = bytes.strip_prefix(KEY_MAGIC).ok_or(Problem::new("it is no git-crypt key"))?;
    let mut file = Cursor(rest);
    let format = file.number(4)?;
    if format != KEY_FORMAT {
        return Err(Problem::new(format!("git-crypt's key format {format} is not supported")));
    }
    let [name] = fields(&mut file, [NAME_FIELD])?;
    let name = if name.is_empty() { DEFAULT_NAME } else { str::from_utf8(name)? };
    let mut keys = Vec::new();
    while keys.is_empty() || !file.0.is_empty() {
        let [_, cipher, hmac] = fields(&mut file, [VERSION_FIELD, CIPHER_FIELD, HMAC_FIELD])?;
        let (Ok(cipher), Ok(hmac)) = (cipher.try_into(), hmac.try_into()) else {
            return Err(Problem::new("a key in it has the wrong length"));
        };
        keys.push(Key { name: name.into(), cipher, hmac });
    }
    Ok(keys)
}

/// The values of the `wanted` fields of a header or an entry. One that is missing is empty.
fn fields<'a, const N: usize>(file: &mut Cursor<'a>, wanted: [usize; N]) -> Result<[&'a [u8]; N]> {
    let mut values = [&[][..]; N];
    while let id @ 1.. = file.number(4)? {
        let value = file.counted(4)?;
        match wanted.iter().position(|it| *it == id) {
            Some(at) => values[at] = value,
            // An odd id marks a field that a reader must understand.
            None if id % 2 == 1 => {
                return Err(Problem::new(format!("its field {id} is of a newer git-crypt")));
            }
            None => {}
        }
    }
    Ok(values)
}

pub struct Locked<'a> {
    /// Also the start of the plaintext's HMAC.
    nonce: [u8; 12],
    ciphertext: &'a [u8],
}

impl<'a> Locked<'a> {
    pub fn read(bytes: &'a [u8]) -> Result<Self> {
        let rest = bytes.strip_prefix(FILE_MAGIC).ok_or(Problem::new("it is not encrypted"))?;
        let mut file = Cursor(rest);
        Ok(Self { nonce: file.array()?, ciphertext: file.0 })
    }

    /// The plaintext, if its HMAC holds.
    pub fn open(&self, key: &Key) -> Option<Vec<u8>> {
        let mut counter = [0; 16];
        counter[..self.nonce.len()].copy_from_slice(&self.nonce);
        let mut text = self.ciphertext.to_vec();
        let mut cipher = ctr::Ctr32BE::<Aes256>::new(&key.cipher.into(), &counter.into());
        cipher.try_apply_keystream(&mut text).ok()?;
        let hmac = Hmac::<Sha1>::new(&key.hmac.into()).chain_update(&text);
        hmac.verify_truncated_left(&self.nonce).ok().map(|()| text)
    }
}
