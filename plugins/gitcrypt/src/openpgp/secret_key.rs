//! An exported secret key or subkey, and how it recovers a message's session key.

use std::cell::OnceCell;

use num_bigint::BigUint;
use saltern_sdk::{Problem, Result};
use sha1::{Digest, Sha1};

use super::{checksum, cipher, damaged, packet, unsupported};
use crate::cursor::Cursor;

const SECRET_KEY: u8 = 5;
const SECRET_SUBKEY: u8 = 7;
const ECDH: u8 = 18;
const CURVE25519: &[u8] = b"\x2b\x06\x01\x04\x01\x97\x55\x01\x05\x01";
/// Marks a point that is written in its curve's own form.
const NATIVE_POINT: &[u8] = b"\x40";
const LONGEST_MODULUS: usize = 16384 / 8;

pub struct SecretKey {
    fingerprint: [u8; 20],
    algorithm: Result<Algorithm>,
    /// The secret part as it is stored, which a passphrase may protect.
    stored: Vec<u8>,
    /// Its first integer, which is all that either algorithm needs.
    secret: OnceCell<Result<Vec<u8>>>,
}

enum Algorithm {
    Rsa { modulus: BigUint },
    Curve25519 { hash: u8, cipher: u8 },
}

impl SecretKey {
    /// The keys in the output of `gpg --export-secret-keys` that can decrypt.
    pub fn all_in(bytes: &[u8]) -> Result<Vec<Self>> {
        let mut packets = packet::read_any(bytes)?;
        packets.retain(|it| matches!(it.tag, SECRET_KEY | SECRET_SUBKEY));
        let keys = packets.iter().filter_map(|it| Self::read(&it.body).transpose());
        let keys: Vec<Self> = keys.collect::<Result<_>>()?;
        if keys.is_empty() {
            return Err(Problem::new(
                "it holds no secret key that decrypts; `gpg --export-secret-keys` writes one",
            ));
        }
        Ok(keys)
    }

    fn read(body: &[u8]) -> Result<Option<Self>> {
        let mut rest = Cursor(body);
        let [version, _, _, _, _, algorithm] = rest.array()?;
        let algorithm = match (version, algorithm) {
            (4, 1 | 2) => match [rest.integer()?, rest.integer()?] {
                [modulus, _] if modulus.len() > LONGEST_MODULUS => return Err(damaged()),
                [modulus, _] => Ok(Algorithm::Rsa { modulus: BigUint::from_bytes_be(modulus) }),
            },
            (4, ECDH) => match (rest.counted(1)?, rest.integer()?, rest.counted(1)?) {
                (CURVE25519, _, &[1, hash, cipher]) => Ok(Algorithm::Curve25519 { hash, cipher }),
                _ => Err(unsupported("a curve other than Curve25519")),
            },
            (4, 16) => {
                (0..3).try_for_each(|_| rest.integer().map(drop))?;
                Err(unsupported("an ElGamal key"))
            }
            (4, _) => return Ok(None),
            _ => return Err(unsupported(format!("a GPG key of version {version}"))),
        };
        let public = &body[..body.len() - rest.0.len()];
        let length = u16::try_from(public.len())?.to_be_bytes();
        let fingerprint = Sha1::digest([&[0x99][..], &length, public].concat()).into();
        Ok(Some(Self { fingerprint, algorithm, stored: rest.0.into(), secret: OnceCell::new() }))
    }

    /// A message that hides its recipient names the key 0.
    pub fn may_be(&self, id: [u8; 8]) -> bool {
        id == [0; 8] || self.fingerprint.ends_with(&id)
    }

    /// The cipher's number and its key.
    pub fn session_key(&self, sealed: &[u8], passphrase: Option<&[u8]>) -> Result<(u8, Vec<u8>)> {
        let algorithm = self.algorithm.as_ref().map_err(Clone::clone)?;
        let secret = self.secret.get_or_init(|| unlock(&self.stored, passphrase));
        let secret = secret.as_ref().map_err(Clone::clone)?;
        let opened = match algorithm {
            Algorithm::Rsa { modulus } => open_rsa(modulus, secret, sealed)?,
            Algorithm::Curve25519 { hash, cipher } => {
                self.open_ecdh(*hash, *cipher, secret, sealed)?
            }
        };
        match opened.as_slice() {
            [cipher, key @ .., high, low] if checksum(key) == [*high, *low] => {
                Ok((*cipher, key.into()))
            }
            _ => Err(damaged()),
        }
    }

    fn open_ecdh(&self, hash: u8, wrap: u8, secret: &[u8], sealed: &[u8]) -> Result<Vec<u8>> {
        let mut rest = Cursor(sealed);
        let point = rest.integer()?.strip_prefix(NATIVE_POINT).and_then(|it| it.try_into().ok());
        // The scalar is stored as an integer, so its bytes are in reverse.
        let mut scalar = [0; 32];
        scalar.iter_mut().zip(secret.iter().rev()).for_each(|(to, from)| *to = *from);
        let shared = x25519_dalek::x25519(scalar, point.ok_or_else(damaged)?);
        let curve = [&[u8::try_from(CURVE25519.len())?], CURVE25519, &[ECDH, 3, 1, hash, wrap]];
        let parties = [&b"Anonymous Sender    "[..], &self.fingerprint];
        let mut hasher = cipher::hasher(hash)?;
        hasher.update(&[&[0, 0, 0, 1][..], &shared, &curve.concat(), &parties.concat()].concat());
        let digest = hasher.finalize();
        let key = digest.get(..cipher::key_length(wrap)?).ok_or_else(damaged)?;
        let mut opened = cipher::unwrap_key(key, rest.counted(1)?)?;
        let padding = opened.last().map_or(0, |it| usize::from(*it));
        opened.truncate(opened.len().saturating_sub(padding));
        Ok(opened)
    }
}

fn open_rsa(modulus: &BigUint, exponent: &[u8], sealed: &[u8]) -> Result<Vec<u8>> {
    let sealed = BigUint::from_bytes_be(Cursor(sealed).integer()?);
    if sealed >= *modulus {
        return Err(damaged());
    }
    // PKCS #1 pads with 0, 2, random bytes and 0. An integer has lost the first.
    let padded = sealed.modpow(&BigUint::from_bytes_be(exponent), modulus).to_bytes_be();
    let opened = padded.strip_prefix(&[2]).and_then(|it| it.splitn(2, |byte| *byte == 0).nth(1));
    opened.map(Vec::from).ok_or_else(damaged)
}

fn unlock(stored: &[u8], passphrase: Option<&[u8]>) -> Result<Vec<u8>> {
    let mut rest = Cursor(stored);
    let protection = rest.byte()?;
    if protection == 0 {
        return Ok(rest.integer()?.into());
    }
    let [cipher, derivation, hash] = rest.array()?;
    match (protection, derivation) {
        (254, 3) => {}
        (_, 101) => {
            return Err(Problem::new("the exported GPG key is a stub, as for a smart card"));
        }
        _ => return Err(unsupported("the way in which the exported GPG key is protected")),
    }
    let passphrase = passphrase.ok_or_else(|| {
        Problem::new("the exported GPG key needs `--secret gitcrypt-passphrase=FILE`")
    })?;
    let (salt, count) = (rest.take(8)?, rest.number(1)?);
    let count = (16 + (count & 15)) << ((count >> 4) + 6);
    let key = stretch(hash, &[salt, passphrase].concat(), count, cipher::key_length(cipher)?)?;
    let iv = rest.take(cipher::BLOCK)?;
    let opened = cipher::cfb(&key, iv, rest.0)?;
    match opened.split_last_chunk::<20>() {
        Some((secret, digest)) if Sha1::digest(secret) == *digest => {
            Ok(Cursor(secret).integer()?.into())
        }
        _ => Err(Problem::new("the passphrase of the exported GPG key is wrong")),
    }
}

/// A key of `length` bytes, from `count` bytes of `salted` over and over.
fn stretch(hash: u8, salted: &[u8], count: usize, length: usize) -> Result<Vec<u8>> {
    let (run, mut key) = (salted.repeat(4096 / salted.len() + 1), Vec::new());
    let count = count.max(salted.len());
    while key.len() < length {
        let mut hasher = cipher::hasher(hash)?;
        hasher.update(&vec![0; key.len() / hasher.output_size()]);
        (0..count / run.len()).for_each(|_| hasher.update(&run));
        hasher.update(&run[..count % run.len()]);
        key.extend(hasher.finalize());
    }
    key.truncate(length);
    Ok(key)
}
