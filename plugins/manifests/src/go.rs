//! What YAML's nodes mean to kubectl, which turns YAML 1.1 into JSON with `sigs.k8s.io/yaml`.

use std::rc::Rc;

use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use saltern_sdk::prelude::*;
use saltern_sdk::protocol::Object;
use saphyr_parser::Tag;

use crate::tree::{self, Content, Member, Node};

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
);

/// A scalar that is not text.
enum Scalar {
    Null,
    Bool(bool),
    Integer(i64),
    Float(f64),
}

/// A scalar without quotes as kubectl reads it, if JSON has it as something other than text.
pub fn plain_value(text: &str) -> Option<Value> {
    resolve(text)?.into_json()
}

impl Scalar {
    fn into_json(self) -> Option<Value> {
        match self {
            Self::Null => Some(Value::Null),
            Self::Bool(truth) => Some(truth.into()),
            Self::Integer(number) => Some(number.into()),
            Self::Float(number) => number.is_finite().then(|| float_value(number)),
        }
    }
}

/// Go writes `1.0` as `1`, so a field that takes an integer accepts it.
pub(crate) fn float_value(number: f64) -> Value {
    let whole = (number.fract() == 0.0).then(|| number.to_string().parse::<i64>().ok());
    whole.flatten().map_or_else(|| number.into(), Value::from)
}

fn resolve(text: &str) -> Option<Scalar> {
    Some(match text {
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            Scalar::Bool(true)
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            Scalar::Bool(false)
        }
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Scalar::Float(f64::INFINITY),
        "-.inf" | "-.Inf" | "-.INF" => Scalar::Float(f64::NEG_INFINITY),
        ".nan" | ".NaN" | ".NAN" => Scalar::Float(f64::NAN),
        _ if tree::is_null(text) => Scalar::Null,
        _ => return number(text),
    })
}

fn number(text: &str) -> Option<Scalar> {
    if !text.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first)) {
        return None;
    }
    if text.contains('_') {
        // After a leading dot, an underscore counts only between two digits.
        let is_digit = |it: char| it.is_ascii_digit();
        let between_digits = |(at, _): (usize, &str)| {
            text[..at].ends_with(is_digit) && text[at + 1..].starts_with(is_digit)
        };
        let allowed = !text.starts_with('.') || text.match_indices('_').all(between_digits);
        return allowed.then(|| number(&text.replace('_', "")))?;
    }
    let float = || text.parse().ok().filter(|it: &f64| it.is_finite()).map(Scalar::Float);
    integer(text).or_else(float)
}

/// An integer as Go writes them, less any `_`: with `0x`, `0o`, `0b` or `0` for its base.
pub fn parse_integer(text: &str) -> Option<i128> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    let size = u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?;
    Some(if text.starts_with('-') { -i128::from(size) } else { size.into() })
}

fn integer(text: &str) -> Option<Scalar> {
    let signed = parse_integer(text)?;
    match i64::try_from(signed) {
        Ok(number) => Some(Scalar::Integer(number)),
        Err(_) => (!text.starts_with(['-', '+'])).then_some(Scalar::Float(signed as f64)),
    }
}

/// A scalar under its tag. An unknown tag makes it text. No error quotes it, as it may be secret.
pub(crate) fn tagged(text: String, tag: &Tag) -> Result<Content, String> {
    let name = match tag.is_yaml_core_schema() {
        true => tag.suffix.as_str(),
        false => tag.suffix.strip_prefix("tag:yaml.org,2002:").unwrap_or_default(),
    };
    let plain = match (name, resolve(&text)) {
        ("binary", _) => {
            let bytes = BASE64
                .decode(text.replace(['\r', '\n'], ""))
                .map_err(|_| "a `!!binary` value is not base64")?;
            let text = String::from_utf8(bytes).map_err(|_| {
                "a `!!binary` value is not UTF-8 text, so JSON cannot hold it; remove the tag to \
                 send the base64 itself"
            })?;
            return Ok(Content::Scalar { text, plain: false });
        }
        ("merge", _) => text == "<<",
        ("null", Some(Scalar::Null))
        | ("bool", Some(Scalar::Bool(_)))
        | ("int" | "float", Some(Scalar::Integer(_)))
        | ("float", Some(Scalar::Float(_))) => true,
        ("null" | "bool" | "int" | "float", _) => {
            return Err(format!("the value does not fit its tag, `!!{name}`"));
        }
        _ => false,
    };
    Ok(Content::Scalar { text, plain })
}

/// A map's members. A later one wins, even one that `<<` brings in.
pub(crate) fn members(
    pairs: impl ExactSizeIterator<Item = (Node, Rc<Node>)>,
    file: &str,
) -> Result<Vec<Member>> {
    let mut members = Vec::with_capacity(pairs.len());
    for (Node { at, content, .. }, value) in pairs {
        let fail = |message: &str| Problem::new(message).at(at.origin(file));
        let Content::Scalar { text, plain } = content else {
            return Err(fail("a key cannot be a list or a mapping")
                .hint("if this is a `{{ }}` template, render it first"));
        };
        if plain && text == "<<" {
            let maps = match &value.content {
                Content::List(maps) => maps.as_slice(),
                _ => std::slice::from_ref(&value),
            };
            for map in maps.iter().rev() {
                let Content::Map(others) = &map.content else {
                    return Err(fail("`<<` merges only mappings"));
                };
                members.extend_from_slice(others);
            }
            continue;
        }
        let key = match plain.then(|| resolve(&text)).flatten() {
            None => text,
            Some(Scalar::Null) => return Err(fail("a key cannot be null")),
            Some(Scalar::Bool(truth)) => truth.to_string(),
            Some(Scalar::Integer(number)) => number.to_string(),
            Some(Scalar::Float(number)) => float_key(number as f32),
        };
        members.push(Member { key, at, value });
    }
    Ok(members)
}

/// As Go's `%g` prints it.
fn float_key(number: f32) -> String {
    let scientific = format!("{number:e}");
    match scientific.split_once('e').and_then(|(digits, it)| Some((digits, it.parse().ok()?))) {
        Some((_, -4..=5_i32)) => number.to_string(),
        Some((digits, exponent)) => format!("{digits}e{exponent:+03}"),
        None => scientific.to_lowercase().replace("inf", ".inf").replace("nan", ".nan"),
    }
}

/// A tree as the JSON that kubectl makes of it. Moves the text out of nodes that no alias shares.
pub fn into_value(node: Rc<Node>, file: &str) -> Result<Value> {
    let Node { at, content, .. } = Rc::unwrap_or_clone(node);
    match content {
        Content::Scalar { text, plain } => match plain.then(|| resolve(&text)).flatten() {
            None => Ok(text.into()),
            Some(scalar) => scalar.into_json().ok_or_else(|| {
                let problem = Problem::new("JSON has no infinite number, and no NaN");
                problem.hint("put quotes around it").at(at.origin(file))
            }),
        },
        Content::List(items) => items.into_iter().map(|item| into_value(item, file)).collect(),
        Content::Map(members) => {
            let mut object = Object::with_capacity(members.len());
            for Member { key, value, .. } in members {
                object.insert(key, into_value(value, file)?);
            }
            Ok(object.into())
        }
    }
}
