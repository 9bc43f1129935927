//! The keywords that look at one value, and not into it.

use std::net::{Ipv4Addr, Ipv6Addr};

use saltern_gotemplate::regex::Cache;
use saltern_sdk::prelude::*;

use super::same;

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

pub fn matches(patterns: &mut Cache, pattern: &str, text: &str) -> Result<bool> {
    let regex = patterns.compile(pattern)?;
    Ok(regex
        .ok_or_else(|| Problem::new(format!("the pattern `{pattern}` is malformed")))?
        .is_match(text))
}

/// What is wrong with `value` by one keyword of `schema`.
pub fn fault(
    schema: &Value,
    keyword: &str,
    rule: &Value,
    value: &Value,
    patterns: &mut Cache,
) -> Result<Option<String>> {
    let list = rule.as_array().map_or(std::slice::from_ref(rule), Vec::as_slice);
    let size = match (value, keyword) {
        (Value::String(text), "minLength" | "maxLength") => {
            Some((text.chars().count(), "characters"))
        }
        (Value::Array(items), "minItems" | "maxItems") => Some((items.len(), "items")),
        (Value::Object(members), "minProperties" | "maxProperties") => {
            Some((members.len(), "keys"))
        }
        _ => None,
    };
    let unless = |holds: bool, what: &str| (!holds).then(|| format!("must {what} {rule}"));
    Ok(match (keyword, value.as_f64().zip(rule.as_f64())) {
        ("type", _) => {
            let is_whole = value.as_f64().is_some_and(|it| it.fract() == 0.0);
            let fits = list.iter().any(|it| it == type_of(value) || it == "integer" && is_whole);
            let names = || list.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" or ");
            (!fits).then(|| format!("must be {}, and is {}", names(), type_of(value)))
        }
        ("enum", _) => unless(list.iter().any(|it| same(it, value)), "be one of"),
        ("const", _) => unless(same(rule, value), "be"),
        ("minimum", Some((it, bound))) if schema["exclusiveMinimum"] != true => {
            unless(it >= bound, "be at least")
        }
        ("maximum", Some((it, bound))) if schema["exclusiveMaximum"] != true => {
            unless(it <= bound, "be at most")
        }
        ("minimum" | "exclusiveMinimum", Some((it, bound))) => unless(it > bound, "be above"),
        ("maximum" | "exclusiveMaximum", Some((it, bound))) => unless(it < bound, "be below"),
        ("multipleOf", Some((it, unit))) => {
            unless((it / unit - (it / unit).round()).abs() < 1e-9, "be a multiple of")
        }
        ("pattern" | "format", _) => match rule.as_str().zip(value.as_str()) {
            Some((pattern, text)) if keyword == "pattern" => {
                unless(matches(patterns, pattern, text)?, "match")
            }
            Some((format, text)) => unless(has_format(format, text, patterns)?, "have the format"),
            None => None,
        },
        ("uniqueItems", _) if rule == true => {
            let items = value.as_array().map_or(&[][..], Vec::as_slice);
            let distinct: std::collections::BTreeSet<String> =
                items.iter().map(Value::to_string).collect();
            (distinct.len() < items.len()).then(|| "must have no item twice".into())
        }
        _ => size.zip(rule.as_f64()).and_then(|((size, unit), bound)| {
            match keyword.starts_with("min") {
                true => {
                    ((size as f64) < bound).then(|| format!("must have at least {rule} {unit}"))
                }
                false => (size as f64 > bound).then(|| format!("must have at most {rule} {unit}")),
            }
        }),
    })
}

/// A format that is not known here lets any text pass.
fn has_format(format: &str, text: &str, patterns: &mut Cache) -> Result<bool> {
    const HOST: &str = r"([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?\.?\b)+\.?";
    const DATE: &str = r"\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])";
    const TIME: &str = r"([01]\d|2[0-3]):[0-5]\d:([0-5]\d|60)(\.\d+)?(z|[+-]\d\d:\d\d)";
    let pattern = match format {
        "ipv4" => return Ok(text.parse::<Ipv4Addr>().is_ok()),
        "ipv6" => return Ok(text.parse::<Ipv6Addr>().is_ok()),
        "regex" => return Ok(!matches!(patterns.compile(text), Ok(None))),
        "hostname" => HOST.into(),
        "email" => format!(r#"([^@\s]+|".*")@({HOST}|\[.*\])"#),
        "uri" | "iri" => "[a-z][a-z0-9+.-]*:.*".into(),
        "uuid" => "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}".into(),
        "date" => DATE.into(),
        "time" => TIME.into(),
        "date-time" => format!("{DATE}t{TIME}"),
        "duration" => r"p(\d+w|(\d+[ymd])+|(\d+[ymd])*t(\d+[hms])+)".into(),
        _ => return Ok(true),
    };
    matches(patterns, &format!("(?i)^(?:{pattern})$"), text)
}
