//! Salt's filters for digests and Base64.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use hmac::{Hmac, KeyInit, Mac};
use md5::Md5;
use saltern_protocol::names::{from_bytes, to_bytes};
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha512};

use super::{Table, plain};
use crate::Result;
use crate::args::Given;

/// Salt's namespace for the filter `uuid`.
const NAMESPACE: u128 = 0x91633ebf_1c86_5e33_935a_28061f4b480e;

pub(super) const FILTERS: Table = &[
    ("md5", |_, it, args| plain(args, hex(&Md5::digest(to_bytes(it.str()?))))),
    ("sha1", |_, it, args| plain(args, hex(&Sha1::digest(to_bytes(it.str()?))))),
    ("sha256", |_, it, args| plain(args, hex(&Sha256::digest(to_bytes(it.str()?))))),
    ("sha512", |_, it, args| plain(args, hex(&Sha512::digest(to_bytes(it.str()?))))),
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
    ("base64_encode", |_, it, args| plain(args, STANDARD.encode(to_bytes(it.str()?)))),
    ("base64_decode", |_, it, args| match decode_base64(it.str()?) {
        Some(text) => plain(args, text),
        None => fail!("the text is not Base64"),
    }),
];

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn signature(text: &str, secret: &str) -> Result<Vec<u8>> {
    let signer = Hmac::<Sha256>::new_from_slice(&to_bytes(secret))?;
    Ok(signer.chain_update(to_bytes(text)).finalize().into_bytes().to_vec())
}

/// Like Python, passes over whatever is not in the alphabet.
pub(crate) fn decode_base64(encoded: &str) -> Option<String> {
    let encoded = encoded.replace(|it: char| !it.is_ascii_alphanumeric() && !"+/".contains(it), "");
    Some(from_bytes(&STANDARD_NO_PAD.decode(encoded).ok()?))
}
