//! Hashes, UUIDs and decryption.

use base64::Engine;
use base64::engine::general_purpose::{GeneralPurpose, NO_PAD};
use md5::Md5;
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha512};

use super::Shape::{Num, Text};
use super::encodings::{from_base64, to_base64, utf8};
use super::{Call, Function, OrInvalid, files, function, rsa};
use crate::error::{Outcome, invalid};
use crate::{Error, Type, Value, limits};

pub const ALL: &[Function] = &[
    function("base64sha256", &[Text], Text, |call| Ok(to_base64(&Sha256::digest(call.text(0))))),
    function("base64sha512", &[Text], Text, |call| Ok(to_base64(&Sha512::digest(call.text(0))))),
    function("bcrypt", &[Text], Text, bcrypt).rest(Num),
    function("filebase64sha256", &[Text], Text, |call| {
        Ok(to_base64(&Sha256::digest(files::read(call)?)))
    }),
    function("filebase64sha512", &[Text], Text, |call| {
        Ok(to_base64(&Sha512::digest(files::read(call)?)))
    }),
    function("filemd5", &[Text], Text, |call| Ok(hex(&Md5::digest(files::read(call)?)).into())),
    function("filesha1", &[Text], Text, |call| Ok(hex(&Sha1::digest(files::read(call)?)).into())),
    function("filesha256", &[Text], Text, |call| {
        Ok(hex(&Sha256::digest(files::read(call)?)).into())
    }),
    function("filesha512", &[Text], Text, |call| {
        Ok(hex(&Sha512::digest(files::read(call)?)).into())
    }),
    function("md5", &[Text], Text, |call| Ok(hex(&Md5::digest(call.text(0))).into())),
    function("rsadecrypt", &[Text, Text], Text, |call| {
        utf8(rsa::decrypt(&from_base64(call.text(0))?, call.text(1))?)
    }),
    function("sha1", &[Text], Text, |call| Ok(hex(&Sha1::digest(call.text(0))).into())),
    function("sha256", &[Text], Text, |call| Ok(hex(&Sha256::digest(call.text(0))).into())),
    function("sha512", &[Text], Text, |call| Ok(hex(&Sha512::digest(call.text(0))).into())),
    function("uuid", &[], Text, |call| Ok(random(call)?.map_or_else(unknown, dashed))),
    function("uuidv5", &[Text, Text], Text, name_based_uuid),
];

/// Each step doubles the time, and this one takes seconds.
const MAX_COST: i64 = 16;

fn hex(bytes: &[u8]) -> String {
    bytes
        .iter()
        .flat_map(|it| [it >> 4, it & 15])
        .filter_map(|it| char::from_digit(it.into(), 16))
        .collect()
}

fn unknown() -> Value {
    Value::unknown(Type::String)
}

/// `None` while planning.
fn random(call: &Call<'_>) -> Outcome<Option<[u8; 16]>> {
    let mut bytes = [0; 16];
    call.scope
        .now()
        .map(|_| call.scope.random(&mut bytes).map(|()| bytes))
        .transpose()
        .map_err(Error::refused)
}

fn dashed(bytes: [u8; 16]) -> Value {
    [0..4, 4..6, 6..8, 8..10, 10..16].map(|part| hex(&bytes[part])).join("-").into()
}

fn name_based_uuid(call: &Call<'_>) -> Outcome {
    let standard = |number: u128| Some(0x6ba7b810_9dad_11d1_80b4_00c04fd430c8 | number << 96);
    let namespace = match call.text(0) {
        "dns" => standard(0),
        "url" => standard(1),
        "oid" => standard(2),
        "x500" => standard(4),
        other => {
            let digits = other.trim_start_matches("urn:uuid:").replace(['-', '{', '}'], "");
            u128::from_str_radix(&digits, 16).ok().filter(|_| digits.len() == 32)
        }
    };
    let namespace =
        namespace.or_invalid("the namespace must be `dns`, `url`, `oid`, `x500` or a UUID")?;
    let hash =
        Sha1::new().chain_update(namespace.to_be_bytes()).chain_update(call.text(1)).finalize();
    let mut bytes: [u8; 16] = std::array::from_fn(|at| hash[at]);
    bytes[6] = bytes[6] & 0x0f | 0x50;
    bytes[8] = bytes[8] & 0x3f | 0x80;
    Ok(dashed(bytes))
}

fn bcrypt(call: &Call<'_>) -> Outcome {
    let cost = match call.arguments.len() {
        1 => 10,
        2 => Some(call.integer(1)?).filter(|it| *it >= 4).unwrap_or(10),
        _ => return invalid("at most two arguments are allowed"),
    };
    if cost > MAX_COST {
        return Err(limits::exceeded("the cost", MAX_COST as usize, "doublings"));
    }
    if call.text(0).len() > 72 {
        return invalid("the password is longer than 72 bytes");
    }
    let Some(salt) = random(call)? else { return Ok(unknown()) };
    call.run.spend(16 << cost)?;
    let key: Vec<u8> = call.text(0).bytes().chain([0]).take(72).collect();
    let hash = bcrypt::bcrypt(cost as u32, salt, &key);
    let digits = GeneralPurpose::new(&base64::alphabet::BCRYPT, NO_PAD);
    Ok(format!("$2a${cost:02}${}{}", digits.encode(salt), digits.encode(&hash[..23])).into())
}
