//! The option `awaits`: what must be true of an object, beyond its kind's own readiness.

use regex_lite::Regex;
use saltern_sdk::prelude::*;
use saltern_sdk::protocol::pointer;
use serde::Deserialize;

use crate::manifest::items;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Awaited {
    /// With this, the apply itself waits so long, and its outputs are of the awaited state.
    pub seconds: Option<u32>,
    /// A load balancer has given it an address.
    address: bool,
    /// Types of conditions, each with its status.
    conditions: Vec<(String, String)>,
    /// Pointers, each with a regular expression for its value.
    fields: Vec<(String, String)>,
}

impl Awaited {
    pub fn of(host: &Reader) -> Result<Self> {
        let Some(option) = host.option("awaits") else { return Ok(Self::default()) };
        let awaited = Self::deserialize(option)?;
        awaited.fields.iter().try_for_each(|(_, pattern)| compile(pattern).map(drop))?;
        Ok(awaited)
    }

    /// The first thing that is not yet so, in words.
    pub fn lacking(&self, object: &Value) -> Result<Option<String>> {
        let status = &object["status"];
        if self.address && items(&status["loadBalancer"]["ingress"]).is_empty() {
            return Ok(Some("no load balancer has given it an address".into()));
        }
        for (name, wanted) in &self.conditions {
            let holds = |it: &Value| it["type"] == **name && it["status"] == **wanted;
            if !items(&status["conditions"]).iter().any(holds) {
                return Ok(Some(format!("its condition `{name}` is not {wanted}")));
            }
        }
        for (field, pattern) in &self.fields {
            let text = |it: &Value| it.as_str().map_or_else(|| it.to_string(), Into::into);
            let (value, pattern) = (object.pointer(field).map(text), compile(pattern)?);
            if !value.is_some_and(|it| pattern.is_match(&it)) {
                return Ok(Some(format!(
                    "`{}` does not match `{pattern}`",
                    pointer::dotted(field)
                )));
            }
        }
        Ok(None)
    }
}

fn compile(pattern: &str) -> Result<Regex> {
    Regex::new(pattern).map_err(|why| Problem::new(format!("cannot wait for `{pattern}`: {why}")))
}
