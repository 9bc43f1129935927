//! Salt's filters for digests and Base64.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use hmac::{Hmac, KeyInit, Mac};
use md5::Md5;
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha512};

use super::{Table, plain};
use crate::Result;
use crate::args::Given;

/// Salt's namespace for the filter `uuid`.
const NAMESPACE: u128 = 0x91633ebf_1c86_5e33_935a_28061f4b480e;
/// A byte that is not UTF-8 stands in text as this code plus the byte.
const RAW_BYTES: u32 = 0x10_fe00;

pub(super) const FILTERS: Table = &[
    ("md5", |_, it, args| plain(args, hex(&Md5::digest(bytes(it.str()?))))),
    ("sha1", |_, it, args| plain(args, hex(&Sha1::digest(bytes(it.str()?))))),
    ("sha256", |_, it, args| plain(args, hex(&Sha256::digest(bytes(it.str()?))))),
    ("sha512", |_, it, args| plain(args, hex(&Sha512::digest(bytes(it.str()?))))),
    ("hmac_compute", |_, it, args| {
        Ok(hex(&signature(it.str()?, args.one("shared_secret")?.str()?)?).into())
    }),
    ("hmac", |_, it, args| {
        let [secret, claimed] = args.take(["shared_secret", "challenge_hmac"])?;
        Ok((STANDARD.encode(signature(it.str()?, secret.str()?)?) == claimed.str()?).into())
    }),
    ("uuid", |_, it, args| {
        let digest = Sha1::new().chain_update(NAMESPACE.to_be_bytes()).chain_update(it.str()?);
        let mut id = digest.finalize();
        // The version and the variant.
        (id[6], id[8]) = (id[6] & 0x0f | 0x50, id[8] & 0x3f | 0x80);
        plain(args, [0..4, 4..6, 6..8, 8..10, 10..16].map(|part| hex(&id[part])).join("-"))
    }),
    ("base64_encode", |_, it, args| plain(args, STANDARD.encode(bytes(it.str()?)))),
    ("base64_decode", |_, it, args| match decode_base64(it.str()?) {
        Some(text) => plain(args, text),
        None => fail!("the text is not Base64"),
    }),
];

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn bytes(text: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    for character in text.chars() {
        match u8::try_from(u32::from(character).wrapping_sub(RAW_BYTES)) {
            Ok(raw) => bytes.push(raw),
            Err(_) => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    bytes
}

fn signature(text: &str, secret: &str) -> Result<Vec<u8>> {
    let signer = Hmac::<Sha256>::new_from_slice(&bytes(secret))?;
    Ok(signer.chain_update(bytes(text)).finalize().into_bytes().to_vec())
}

/// Like Python, passes over whatever is not in the alphabet.
pub(crate) fn decode_base64(encoded: &str) -> Option<String> {
    let encoded = encoded.replace(|it: char| !it.is_ascii_alphanumeric() && !"+/".contains(it), "");
    let mut text = String::new();
    for chunk in STANDARD_NO_PAD.decode(encoded).ok()?.utf8_chunks() {
        text += chunk.valid();
        text.extend(
            chunk.invalid().iter().filter_map(|it| char::from_u32(RAW_BYTES + u32::from(*it))),
        );
    }
    Some(text)
}
