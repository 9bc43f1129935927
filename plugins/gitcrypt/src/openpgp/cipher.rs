//! Ciphers and hashes, by their numbers in OpenPGP.

use aes::cipher::{KeyInit, KeyIvInit};
use aes::{Aes128, Aes192, Aes256};
use ocb3::Ocb3;
use ocb3::aead::{Aead, Payload};
use ocb3::consts::U15;
use saltern_sdk::Result;
use sha1::digest::DynDigest;

use super::{damaged, unsupported};

pub const BLOCK: usize = 16;

/// Evaluates `$body` with `$cipher` as the AES that takes `$key`.
macro_rules! with_aes {
    ($key:expr, $cipher:ident => $body:expr) => {
        match $key.len() {
            16 => {
                type $cipher = Aes128;
                $body
            }
            24 => {
                type $cipher = Aes192;
                $body
            }
            _ => {
                type $cipher = Aes256;
                $body
            }
        }
    };
}

pub fn key_length(cipher: u8) -> Result<usize> {
    match cipher {
        7 => Ok(16),
        8 => Ok(24),
        9 => Ok(32),
        other => Err(unsupported(format!("OpenPGP's cipher {other}, which is not AES,"))),
    }
}

pub fn hasher(hash: u8) -> Result<Box<dyn DynDigest>> {
    Ok(match hash {
        2 => Box::new(sha1::Sha1::default()),
        8 => Box::new(sha2::Sha256::default()),
        9 => Box::new(sha2::Sha384::default()),
        10 => Box::new(sha2::Sha512::default()),
        other => return Err(unsupported(format!("OpenPGP's hash {other}"))),
    })
}

pub fn cfb(key: &[u8], iv: &[u8], ciphertext: &[u8]) -> Result<Vec<u8>> {
    let mut text = ciphertext.to_vec();
    with_aes!(key, Aes => cfb_mode::Decryptor::<Aes>::new_from_slices(key, iv)?.decrypt(&mut text));
    Ok(text)
}

pub fn ocb(key: &[u8], nonce: [u8; 15], header: &[u8], ciphertext: &[u8]) -> Result<Vec<u8>> {
    let payload = Payload { msg: ciphertext, aad: header };
    with_aes!(key, Aes => Ocb3::<Aes, U15>::new_from_slice(key)?.decrypt(&nonce.into(), payload))
        .map_err(|_| damaged())
}

pub fn unwrap_key(key: &[u8], wrapped: &[u8]) -> Result<Vec<u8>> {
    let mut room = vec![0; wrapped.len()];
    with_aes!(key, Aes => aes_kw::AesKw::<Aes>::new_from_slice(key)?.unwrap_key(wrapped, &mut room))
        .map(Vec::from)
        .map_err(|_| damaged())
}
