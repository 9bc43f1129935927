//! The two forms in which the server keeps a password.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use md5::Md5;
use sha2::{Digest, Sha256};

const SCRAM: &str = "SCRAM-SHA-256$";

fn is_hash(password: &str) -> bool {
    let is_md5 = |hex: &str| hex.len() == 32 && hex.bytes().all(|it| it.is_ascii_hexdigit());
    password.starts_with(SCRAM) || password.strip_prefix("md5").is_some_and(is_md5)
}

/// Whether `stored` is the hash of this password. A password may be a hash itself.
pub fn fits(stored: &str, role: &str, password: &str) -> bool {
    match stored.strip_prefix(SCRAM) {
        _ if is_hash(password) => stored == password,
        Some(verifier) => fits_scram(verifier, password) == Some(true),
        None => {
            let digest = Md5::digest(format!("{password}{role}"));
            stored == digest.iter().fold("md5".to_owned(), |all, it| format!("{all}{it:02x}"))
        }
    }
}

/// The verifier is `ROUNDS:SALT$STORED_KEY:SERVER_KEY`, as in RFC 5803.
fn fits_scram(verifier: &str, password: &str) -> Option<bool> {
    let mut parts = verifier.split([':', '$']);
    let (rounds, salt) = (parts.next()?.parse().ok()?, STANDARD.decode(parts.next()?).ok()?);
    let salted = pbkdf2::pbkdf2_hmac_array::<Sha256, 32>(password.as_bytes(), &salt, rounds);
    let key = Hmac::<Sha256>::new_from_slice(&salted).ok()?.chain_update("Client Key").finalize();
    Some(STANDARD.encode(Sha256::digest(key.into_bytes())) == parts.next()?)
}
