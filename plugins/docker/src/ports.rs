//! `ports` and `port_bindings`.

use std::net::IpAddr;
use std::ops::RangeInclusive;

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::Object;

use crate::engine::members;
use crate::spelling::{listed, word, words};

fn range(text: &str) -> Result<RangeInclusive<u16>> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let ends = first.trim().parse().ok().zip(last.trim().parse().ok());
    let range = ends.map(|(first, last)| first..=last).filter(|it| !it.is_empty());
    range.ok_or_else(|| Problem::new(format!("`{text}` is not a port or a range of ports")))
}

/// Each port of a text such as `53-54/udp`, as the engine names it.
fn inside(text: &str) -> Result<Vec<String>> {
    let (ports, protocol) = text.split_once('/').unwrap_or((text, "tcp"));
    let protocol = protocol.to_ascii_lowercase();
    if !["tcp", "udp", "sctp"].contains(&&*protocol) {
        return Err(Problem::new(format!("`{protocol}` is not `tcp`, `udp` or `sctp`")));
    }
    Ok(range(ports)?.map(|port| format!("{port}/{protocol}")).collect())
}

pub fn exposed(value: &Value) -> Result<Value> {
    let ports = words(value)?.iter().map(|it| inside(it)).collect::<Result<Vec<_>>>()?;
    Ok(ports.into_iter().flatten().map(|port| (port, json!({}))).collect())
}

/// Items of the form `[[ADDRESS:]OUTSIDE:]INSIDE`, or a mapping from the inside to the outside.
pub fn bindings(value: &Value) -> Result<Value> {
    let mut all = Object::new();
    if !value.is_object() {
        words(value)?.iter().try_for_each(|it| bind(&mut all, it))?;
    }
    for (port, outsides) in members(value) {
        for outside in listed(outsides) {
            let text = if outside.is_null() {
                port.clone()
            } else {
                word(&outside)? + ":" + port.as_str()
            };
            bind(&mut all, &text)?;
        }
    }
    Ok(all.into())
}

fn bind(all: &mut Object, text: &str) -> Result<()> {
    let mut parts = text.rsplitn(3, ':').map(str::trim);
    let [ports, outside, address] = [(); 3].map(|()| parts.next().unwrap_or_default());
    let (ports, address) = (inside(ports)?, address.trim_matches(['[', ']']));
    if !address.is_empty() && address.parse::<IpAddr>().is_err() {
        return Err(Problem::new(format!("`{address}` is not an IP address")));
    }
    let outside = match outside {
        "" => vec![String::new(); ports.len()],
        given => range(given)?.map(|it| it.to_string()).collect(),
    };
    if outside.len() != ports.len() {
        return Err(Problem::new(format!("the two ranges of `{text}` differ in length")));
    }
    for (port, outside) in ports.into_iter().zip(outside) {
        if let Value::Array(bound) = all.entry(port).or_insert(json!([])) {
            bound.push(json!({ "HostIp": address, "HostPort": outside }));
        }
    }
    Ok(())
}
