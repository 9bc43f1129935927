//! RSA decryption with the padding of PKCS #1 v1.5.

use num_bigint::BigUint;

use super::OrInvalid;
use super::encodings::from_base64;
use crate::error::Outcome;

const MAX_BITS: u64 = 16384;

pub fn decrypt(secret: &[u8], pem: &str) -> Outcome<Vec<u8>> {
    let key = private_key(pem).filter(|(n, d)| (128..=MAX_BITS).contains(&n.bits()) && d < n);
    let (modulus, exponent) =
        key.or_invalid("the key is not an RSA private key in PEM, without a passphrase")?;
    let secret = BigUint::from_bytes_be(secret);
    // The first byte is zero, so it is missing here.
    let padded = secret.modpow(&exponent, &modulus).to_bytes_be();
    let is_whole =
        secret < modulus && padded.len() as u64 + 1 == modulus.bits().div_ceil(8) && padded[0] == 2;
    let end = padded.iter().position(|it| *it == 0).filter(|at| is_whole && *at > 8);
    Ok(padded[end.or_invalid("the key does not decrypt the text")? + 1..].to_vec())
}

/// The modulus and the private exponent.
fn private_key(pem: &str) -> Option<(BigUint, BigUint)> {
    let (label, rest) = pem.split_once("-----BEGIN ")?.1.split_once("-----")?;
    let bytes = from_base64(&rest.split_once("-----END ")?.0.replace([' ', '\t'], "")).ok()?;
    let (modulus, exponent) = match label {
        "RSA PRIVATE KEY" => pkcs1(&bytes)?,
        "PRIVATE KEY" => pkcs1(der(der(&bytes).next()?).nth(2)?)?,
        "OPENSSH PRIVATE KEY" => {
            let mut outer = bytes.strip_prefix(b"openssh-key-v1\0")?;
            let cipher = ssh(&mut outer).take(3).collect::<Vec<_>>().first().copied()?;
            let mut private = ssh(&mut outer.get(4..)?).nth(1)?.get(8..)?;
            match ssh(&mut private).take(4).collect::<Vec<_>>()[..] {
                [b"ssh-rsa", modulus, _, exponent] if cipher == b"none" => (modulus, exponent),
                _ => return None,
            }
        }
        _ => return None,
    };
    Some((BigUint::from_bytes_be(modulus), BigUint::from_bytes_be(exponent)))
}

fn pkcs1(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let mut numbers = der(der(bytes).next()?);
    Some((numbers.nth(1)?, numbers.nth(1)?))
}

/// The contents of each DER value in a row.
fn der(mut bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let first = usize::from(*bytes.split_off(..2)?.last()?);
        let length = match first {
            0x81..=0x83 => bytes
                .split_off(..first - 0x80)?
                .iter()
                .fold(0, |sum, it| sum << 8 | usize::from(*it)),
            _ => first,
        };
        bytes.split_off(..length)
    })
}

/// Strings that each follow their length.
fn ssh<'a>(bytes: &mut &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
    std::iter::from_fn(move || {
        let length = u32::from_be_bytes(*bytes.split_off(..4)?.first_chunk()?);
        bytes.split_off(..length as usize)
    })
}
