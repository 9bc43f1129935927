//! Base64, digests, URL queries, and numbers written as text.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, general_purpose::PAD};
use regorus::Value;
use sha2::Digest;

use super::collections::items;
use super::{Table, array, entries, text};
use crate::json::object;

pub const TABLE: Table = &[
    ("base64.decode", 1, |it| Some((&*String::from_utf8_lossy(&from_base64(it)?)).into())),
    ("base64.is_valid", 1, |it| Some(from_base64(it).is_some().into())),
    ("base64url.decode", 1, from_base64_url),
    ("crypto.md5", 1, digest::<md5::Md5>),
    ("crypto.sha1", 1, digest::<sha1::Sha1>),
    ("crypto.sha256", 1, digest::<sha2::Sha256>),
    ("to_number", 1, to_number),
    ("urlquery.decode", 1, |it| Some(unescape(text(it, 0)?)?.into())),
    ("urlquery.decode_object", 1, decode_query),
    ("urlquery.encode", 1, |it| Some(escape(text(it, 0)?).into())),
    ("urlquery.encode_object", 1, encode_query),
];

/// As in Go, the text may be wrapped. Were that an error, a rule on a Secret's data would allow.
fn from_base64(arguments: &[Value]) -> Option<Vec<u8>> {
    const BASE64: GeneralPurpose =
        GeneralPurpose::new(&base64::alphabet::STANDARD, PAD.with_decode_allow_trailing_bits(true));
    BASE64.decode(text(arguments, 0)?.replace(['\r', '\n'], "")).ok()
}

/// The same, and the padding may be left out.
fn from_base64_url(arguments: &[Value]) -> Option<Value> {
    const BASE64: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::URL_SAFE,
        PAD.with_decode_allow_trailing_bits(true)
            .with_decode_padding_mode(DecodePaddingMode::Indifferent),
    );
    let bytes = BASE64.decode(text(arguments, 0)?.replace(['\r', '\n'], "")).ok()?;
    Some((&*String::from_utf8_lossy(&bytes)).into())
}

fn digest<D: Digest>(arguments: &[Value]) -> Option<Value> {
    let bytes = D::digest(text(arguments, 0)?);
    Some(bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>().into())
}

/// Takes more than JSON does: "0644", "+1", ".5".
fn to_number(arguments: &[Value]) -> Option<Value> {
    match arguments.first()? {
        Value::Null => Some(0.into()),
        Value::Bool(flag) => Some(u32::from(*flag).into()),
        number @ Value::Number(_) => Some(number.clone()),
        Value::String(text) => text.parse::<i128>().map(Value::from).ok().or_else(|| {
            text.parse::<f64>().ok().filter(|number| number.is_finite()).map(Value::from)
        }),
        _ => None,
    }
}

/// `1.0Gi` for `1.Gi`, which OPA and Kubernetes read, and `regorus` does not.
pub fn full_fraction(quantity: &str) -> Option<String> {
    let (whole, rest) = quantity.split_once('.')?;
    let is_digit = |it: char| it.is_ascii_digit();
    (whole.ends_with(is_digit) && !rest.starts_with(is_digit)).then(|| format!("{whole}.0{rest}"))
}

fn escape(text: &str) -> String {
    let escaped = text.bytes().map(|byte| match byte {
        b' ' => "+".into(),
        _ if byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte) => char::from(byte).into(),
        _ => format!("%{byte:02X}"),
    });
    escaped.collect()
}

fn unescape(text: &str) -> Option<String> {
    let (mut rest, mut bytes) = (text.bytes(), Vec::new());
    while let Some(byte) = rest.next() {
        let mut digit = || char::from(rest.next()?).to_digit(16);
        bytes.push(match byte {
            b'+' => b' ',
            b'%' => u8::try_from(digit()? * 16 + digit()?).ok()?,
            _ => byte,
        });
    }
    Some(String::from_utf8_lossy(&bytes).into())
}

fn encode_query(arguments: &[Value]) -> Option<Value> {
    let [query @ Value::Object(_)] = arguments else { return None };
    let mut pairs = Vec::new();
    for (name, given) in entries(query) {
        for value in items(given).map_or_else(|| vec![given], Iterator::collect) {
            let (name, value) = (name.as_string().ok()?, value.as_string().ok()?);
            pairs.push(format!("{}={}", escape(name), escape(value)));
        }
    }
    Some(pairs.join("&").into())
}

fn decode_query(arguments: &[Value]) -> Option<Value> {
    let query = text(arguments, 0).filter(|query| !query.contains(';'))?;
    let mut values = BTreeMap::<String, Vec<String>>::new();
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
        values.entry(unescape(name)?).or_default().push(unescape(value)?);
    }
    Some(object(values.iter().map(|(name, all)| (name.as_str(), array(all.clone())))))
}
