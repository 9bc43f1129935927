//! A machine's key, and the channel between two machines.
//!
//! One seed gives an Ed25519 key, which signs and is also a NATS user, and an X25519 key for
//! `crypto_box`.

use std::fmt;
use std::io::ErrorKind;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use crypto_box::aead::Aead;
use crypto_box::{ChaChaBox, Nonce, PublicKey, SecretKey};
use nkeys::{KeyPair, KeyPairType};
use ring::rand::SystemRandom;
use ring::{digest, hmac};
use saltern_model::{Context, Problem, Result, hex, sha256};
use saltern_store::files;
use serde::Serialize;
use serde::de::DeserializeOwned;

const SIGNATURE: usize = 64;
const NONCE: usize = 24;

pub fn random<const N: usize>() -> Result<[u8; N]> {
    let (mut bytes, source) = ([0; N], SystemRandom::new());
    ring::rand::SecureRandom::fill(&source, &mut bytes)
        .map_err(|_| Problem::new("the system gives no random numbers"))?;
    Ok(bytes)
}

/// A name that nobody can guess.
pub fn token() -> Result<String> {
    Ok(hex(&random::<16>()?))
}

/// What is signed. It is no UTF-8, so a broker cannot have it signed as the nonce of a login.
fn statement(parts: &[&[u8]]) -> Vec<u8> {
    let mut all = digest::Context::new(&digest::SHA256);
    for part in parts {
        all.update(&(part.len() as u64).to_be_bytes());
        all.update(part);
    }
    [b"\xffsaltern fleet 1", all.finish().as_ref()].concat()
}

/// A master's or a minion's own key.
pub struct Secret {
    seed: hmac::Key,
    pub(crate) signer: KeyPair,
    opener: SecretKey,
    public: Public,
}

impl Secret {
    /// Reads it, or makes it if there is none.
    pub fn at(path: &Path) -> Result<Arc<Self>> {
        if !path.exists() {
            path.parent().map(files::make_folder).transpose()?;
            let text = BASE64.encode(random::<32>()?) + "\n";
            let write = || {
                let draft = files::draft(path, text.as_bytes())?;
                draft.as_file().sync_all()?;
                match draft.persist_noclobber(path) {
                    Err(it) if it.error.kind() != ErrorKind::AlreadyExists => Err(it.error),
                    _ => files::sync_parent(path),
                }
            };
            write().context(|| format!("cannot write `{}`", path.display()))?;
        }
        let text = files::read_file(path)?.unwrap_or_default();
        let seed = BASE64.decode(text.trim_ascii()).ok().filter(|it| it.len() == 32);
        let damaged = || Problem::new(format!("`{}` holds no key of Saltern's", path.display()));
        Self::of(&seed.ok_or_else(damaged)?)
    }

    pub(crate) fn of(seed: &[u8]) -> Result<Arc<Self>> {
        let seed = hmac::Key::new(hmac::HMAC_SHA256, seed);
        let signer = KeyPair::new_from_raw(KeyPairType::User, derive(&seed, "signer"))?;
        let opener = SecretKey::from_bytes(derive(&seed, "opener"));
        let public = Public { nkey: signer.public_key(), sealer: opener.public_key().to_bytes() };
        Ok(Arc::new(Self { seed, signer, opener, public }))
    }

    /// What others know it by.
    pub fn public(&self) -> &Public {
        &self.public
    }

    /// Another secret, which is the same for all who hold this one.
    pub(crate) fn derive(&self, purpose: &str) -> [u8; 32] {
        derive(&self.seed, purpose)
    }

    pub(crate) fn sign(&self, parts: &[&[u8]]) -> Result<Vec<u8>> {
        Ok(self.signer.sign(&statement(parts))?)
    }
}

fn derive(seed: &hmac::Key, purpose: &str) -> [u8; 32] {
    let mut bytes = [0; 32];
    bytes.copy_from_slice(hmac::sign(seed, purpose.as_bytes()).as_ref());
    bytes
}

/// The public half of a [`Secret`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Public {
    pub(crate) nkey: String,
    sealer: [u8; 32],
}

impl Public {
    /// SHA-256, in pairs of digits with colons.
    pub fn fingerprint(&self) -> String {
        let digits = sha256(self.to_string());
        Vec::from_iter((0..digits.len()).step_by(2).map(|at| &digits[at..at + 2])).join(":")
    }

    pub(crate) fn has_signed(&self, parts: &[&[u8]], signature: &[u8]) -> bool {
        let key = KeyPair::from_public_key(&self.nkey);
        key.and_then(|it| it.verify(&statement(parts), signature)).is_ok()
    }
}

impl fmt::Display for Public {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {}", self.nkey, BASE64.encode(self.sealer))
    }
}

impl FromStr for Public {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self> {
        let parse = || {
            let (nkey, sealer) = text.trim_start_matches('\u{feff}').trim().split_once(' ')?;
            // Its text goes into subjects and file names, so it has one spelling.
            let is_user = nkey.len() == 56
                && nkey.starts_with('U')
                && KeyPair::from_public_key(nkey).is_ok_and(|it| it.public_key() == nkey);
            let sealer = BASE64.decode(sealer.trim()).ok()?.try_into().ok()?;
            is_user.then(|| Self { nkey: nkey.into(), sealer })
        };
        parse().ok_or_else(|| Problem::new("that is no public key of Saltern's"))
    }
}

/// Messages between this machine and one other, or itself.
pub struct Channel {
    own: Arc<Secret>,
    pub peer: Public,
    shared: ChaChaBox,
}

impl Channel {
    pub fn new(own: &Arc<Secret>, peer: &Public) -> Self {
        let shared = ChaChaBox::new(&PublicKey::from_bytes(peer.sealer), &own.opener);
        Self { own: own.clone(), peer: peer.clone(), shared }
    }

    /// For what a machine stores, and for what masters tell each other.
    pub fn with_itself(own: &Arc<Secret>) -> Self {
        Self::new(own, own.public())
    }

    /// Only the two ends can read it, or could have made it.
    pub fn encrypt(&self, message: &impl Serialize) -> Result<Vec<u8>> {
        let nonce = random::<NONCE>()?;
        let sealed = self.shared.encrypt(&Nonce::from(nonce), &*serde_json::to_vec(message)?);
        Ok([&nonce, &*sealed.map_err(|_| Problem::new("a message cannot be encrypted"))?].concat())
    }

    pub fn decrypt<T: DeserializeOwned>(&self, bytes: &[u8]) -> Result<T> {
        let forged = || Problem::new("it is damaged, or was made with another key");
        let (nonce, sealed) = bytes.split_first_chunk::<NONCE>().ok_or_else(forged)?;
        let plain = self.shared.decrypt(&Nonce::from(*nonce), sealed).map_err(|_| forged())?;
        // Serde's own words would quote it.
        serde_json::from_slice(&plain).map_err(|_| Problem::new("it is from another release"))
    }

    /// Encrypted, and signed for this one receiver.
    pub fn seal(&self, message: &impl Serialize) -> Result<Vec<u8>> {
        let body = self.encrypt(message)?;
        Ok([self.own.sign(&[b"message", self.peer.nkey.as_bytes(), &body])?, body].concat())
    }

    pub fn open<T: DeserializeOwned>(&self, bytes: &[u8]) -> Result<T> {
        let (signature, body) = bytes.split_at_checked(SIGNATURE).unwrap_or_default();
        match self.peer.has_signed(&[b"message", self.own.public.nkey.as_bytes(), body], signature)
        {
            true => self.decrypt(body),
            false => Err(Problem::new("its signature is wrong")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_its_receiver_opens_a_message_and_only_as_its_sender_made_it() {
        let [master, minion, other] = [1, 2, 3].map(|it| Secret::of(&[it; 32]).unwrap());
        let sealed = Channel::new(&master, minion.public()).seal(&"hello").unwrap();
        let open = |own, peer: &Secret, bytes: &[u8]| {
            Channel::new(own, peer.public()).open::<String>(bytes).ok()
        };
        assert_eq!(open(&minion, &master, &sealed).unwrap(), "hello");
        assert_eq!(open(&other, &master, &sealed), None);
        assert_eq!(open(&minion, &other, &sealed), None);
        assert_eq!(open(&master, &minion, &sealed), None, "it was sent back to its sender");
        for at in 0..sealed.len() {
            let mut changed = sealed.clone();
            changed[at] ^= 1;
            assert_eq!(open(&minion, &master, &changed), None, "byte {at}");
            assert_eq!(open(&minion, &master, &sealed[..at]), None, "{at} bytes");
        }
    }

    #[test]
    fn a_public_key_is_read_as_editors_save_it() {
        let public = Secret::of(&[1; 32]).unwrap().public().clone();
        assert_eq!(format!("\u{feff}{public} \r\n").parse::<Public>().unwrap(), public);
        for wrong in ["", "U A", &public.to_string().replacen('U', "A", 1), &public.nkey] {
            assert!(wrong.parse::<Public>().is_err(), "{wrong}");
        }
    }
}
