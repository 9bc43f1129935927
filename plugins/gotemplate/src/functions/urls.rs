//! Paths and URLs.

use super::{Call, Function, exactly};
use crate::{Map, Result, Value, path};

pub const FUNCTIONS: &[Function] = &[
    exactly(1, "base", |c| Ok(path::base(&c.str(0)?).into())),
    exactly(1, "dir", |c| Ok(path::dir(&c.str(0)?).into())),
    exactly(1, "clean", |c| Ok(path::clean(&c.str(0)?).into())),
    exactly(1, "ext", |c| Ok(path::extension(&c.str(0)?).into())),
    exactly(1, "isAbs", |c| Ok(c.text(0)?.starts_with(b"/").into())),
    exactly(1, "urlParse", |c| parse(&c.str(0)?).ok_or_else(|| "the URL is malformed".into())),
    exactly(1, "urlJoin", join),
];

pub const SYNONYMS: &[(&str, &str)] = &[
    ("osBase", "base"),
    ("osDir", "dir"),
    ("osClean", "clean"),
    ("osExt", "ext"),
    ("osIsAbs", "isAbs"),
];

/// Letters, digits, `-_.~` and `allowed` stay as they are.
pub fn escape(text: &[u8], allowed: &str) -> String {
    let stays = |byte: &u8| {
        byte.is_ascii_alphanumeric() || b"-_.~".contains(byte) || allowed.as_bytes().contains(byte)
    };
    text.iter()
        .map(|it| if stays(it) { char::from(*it).into() } else { format!("%{it:02X}") })
        .collect()
}

fn unescape(text: &str) -> Option<Vec<u8>> {
    let mut pieces = text.split('%');
    let mut bytes = Vec::from(pieces.next()?);
    for piece in pieces {
        let (digits, rest) = piece.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(digits, 16).ok()?);
        bytes.extend(rest.bytes());
    }
    Some(bytes)
}

fn user_info(text: &str) -> Option<String> {
    let parts = text.splitn(2, ':').map(|part| Some(escape(&unescape(part)?, "$&+,;=")));
    Some(parts.collect::<Option<Vec<_>>>()?.join(":"))
}

fn parse(url: &str) -> Option<Value> {
    let cut = |text, mark| str::split_once(text, mark).unwrap_or((text, ""));
    let (rest, fragment) = cut(url, '#');
    let (rest, query) = cut(rest, '?');
    let is_scheme = |name: &str| {
        name.starts_with(|it: char| it.is_ascii_alphabetic())
            && name.bytes().all(|it| it.is_ascii_alphanumeric() || b"+-.".contains(&it))
    };
    let (scheme, rest) =
        rest.split_once(':').filter(|(name, _)| is_scheme(name)).unwrap_or(("", rest));
    let (opaque, authority, path) = match rest.strip_prefix("//") {
        Some(rest) => {
            let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            ("", authority, path)
        }
        None if !scheme.is_empty() && !rest.starts_with('/') => (rest, "", ""),
        None if cut(rest, '/').0.contains(':') => return None,
        None => ("", "", rest),
    };
    let (user, host) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (hostname, port) =
        host.rsplit_once(':').filter(|_| !host.ends_with(']')).unwrap_or((host, ""));
    if url.contains(|it: char| it.is_ascii_control())
        || host.contains(|it| " {}|\\^`".contains(it))
        || !port.bytes().all(|it| it.is_ascii_digit())
    {
        return None;
    }
    let parts: [(&str, Value); 8] = [
        ("scheme", scheme.to_lowercase().into()),
        ("host", host.into()),
        ("hostname", hostname.trim_matches(['[', ']']).into()),
        ("path", unescape(path)?.into()),
        ("query", query.into()),
        ("opaque", opaque.into()),
        ("fragment", unescape(fragment)?.into()),
        ("userinfo", user_info(user)?.into()),
    ];
    Some(Map::from_iter(parts).into())
}

fn join(c: &mut Call) -> Result {
    let map = c.map(0)?;
    let part = |key: &str| match map.get(key.as_bytes()) {
        None => Ok(String::new()),
        Some(Value::Text(text)) => Ok(text.lossy().into_owned()),
        Some(_) => Err(format!("`{key}` must be a string")),
    };
    let around = |before: &str, text: &str, after: &str| {
        if text.is_empty() { String::new() } else { [before, text, after].concat() }
    };
    let (scheme, path) = (part("scheme")?, escape(part("path")?.as_bytes(), "$&+,/:;=@"));
    let user = user_info(&part("userinfo")?).ok_or("`userinfo` is malformed")?;
    let authority =
        around("", &user, "@") + &escape(part("host")?.as_bytes(), "!$&'()*+,;=:[]<>\"");
    let middle = match part("opaque")? {
        opaque if !opaque.is_empty() => opaque,
        _ if authority.is_empty() => around(if scheme.is_empty() { "" } else { "//" }, &path, ""),
        _ => format!(
            "//{authority}{}",
            around(if path.starts_with('/') { "" } else { "/" }, &path, "")
        ),
    };
    let fragment = escape(part("fragment")?.as_bytes(), "$&+,/:;=?@!()*");
    Ok([
        around("", &scheme, ":"),
        middle,
        around("?", &part("query")?, ""),
        around("#", &fragment, ""),
    ]
    .concat()
    .into())
}
