//! `diskusage` and `memusage`.

use std::collections::BTreeSet;

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::Object;
use saltern_sdk::{Field, Rope, Settings, machine};

use crate::{kernel_file, polled, regex};

/// Tells when memory is at least so full.
#[derive(Spec)]
#[spec(beacon = "memusage")]
pub struct Memory {
    /// Such as `90%`.
    percent: Value,
}

impl Beacon for Memory {
    fn step(&self, host: &Reader, moment: &Moment) -> Result<Step> {
        let text = kernel_file(host, "/proc/meminfo")?;
        let amount = |name: &str| {
            let line = text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'));
            let number = line.and_then(|it| it.split_whitespace().next()?.parse::<u64>().ok());
            number.ok_or_else(|| Problem::new(format!("`/proc/meminfo` has no `{name}`")))
        };
        let free = amount("MemAvailable")?;
        let usage = percent(amount("MemTotal")?.saturating_sub(free), free);
        let event = Event::new("", json!({ "memusage": usage }));
        Ok(polled(moment, Vec::from_iter((usage >= threshold(&self.percent)?).then_some(event))))
    }
}

/// A threshold for each pattern of mount points.
pub struct Disks(Object);

impl Field for Disks {
    const SCHEMA: Rope = Rope::Text(
        r#""description": "Tells when a file system is at least so full. Each key is a regular expression for mount points, and its value such as `90%`.",
        "type": "object",
        "additionalProperties": { "type": ["string", "number"] }"#,
    );

    fn from_json(value: Value) -> Result<Self> {
        Ok(Self(saltern_sdk::serde_json::from_value(value)?))
    }

    fn to_json(&self) -> Value {
        self.0.clone().into()
    }
}

impl Settings for Disks {
    const BEACON: &'static str = "diskusage";
    const MANIFEST: Rope =
        Rope::List(&[Rope::Text(r#"{"diskusage":{"schema":{"#), Self::SCHEMA, Rope::Text("}}}")]);
}

impl Beacon for Disks {
    fn step(&self, host: &Reader, moment: &Moment) -> Result<Step> {
        let text = kernel_file(host, "/proc/mounts")?;
        let mounts = text.lines().filter_map(|line| line.split(' ').nth(1)).map(unescaped);
        let (mounts, mut events) = (BTreeSet::from_iter(mounts), Vec::new());
        for (pattern, limit) in &self.0 {
            let (pattern, limit) = (regex(&format!("^(?:{pattern})$"))?, threshold(limit)?);
            for mount in mounts.iter().filter(|it| pattern.is_match(it)) {
                // A pattern may take in one that is not this user's to look at.
                let Ok((used, free)) = machine::space(mount) else { continue };
                let usage = percent(used, free);
                let event = Event::new("", json!({ "diskusage": usage, "mount": mount }));
                events.extend((usage >= limit).then_some(event));
            }
        }
        Ok(polled(moment, events))
    }
}

fn unescaped(mount: &str) -> String {
    let signs = [(r"\040", " "), (r"\011", "\t"), (r"\012", "\n"), (r"\134", "\\")];
    signs.iter().fold(mount.into(), |text, (code, sign)| text.replace(code, sign))
}

/// To one decimal.
fn percent(used: u64, free: u64) -> f64 {
    (used as f64 / (used as f64 + free as f64).max(1.0) * 1000.0).round() / 10.0
}

fn threshold(given: &Value) -> Result<f64> {
    let from_text = || given.as_str()?.trim_end_matches('%').trim().parse().ok();
    given
        .as_f64()
        .or_else(from_text)
        .ok_or_else(|| Problem::new(format!("{given} is no percentage")))
}
