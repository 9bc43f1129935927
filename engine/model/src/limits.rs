//! Every limit that the operator can raise. `docs/limits.md` lists them.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Deserializer, de};

/// Limits on size, number and time. A refusal names the one that it met.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Limits {
    /// The memory of a state module or policy.
    pub guest_memory: Size,
    /// The memory of a generator.
    pub generator_memory: Size,
    /// One call into a state module or policy, less its host calls.
    pub guest_time: Seconds,
    /// One call into a generator, less its host calls.
    pub generator_time: Seconds,
    /// What a state module or policy may hand the host at once.
    pub guest_output: Size,
    /// What a generator may hand the host at once.
    pub generator_output: Size,
    /// A file or a response that a guest reads whole.
    pub file_size: Size,
    /// One download or git fetch, and what the latter unpacks to.
    pub download_size: Size,
    /// A file operation that makes no headway.
    pub file_time: Seconds,
    /// A guard or a read-only program.
    pub guard_time: Seconds,
    /// What is kept of each of a program's two outputs.
    pub command_output: Size,
    /// Making a connection.
    pub connect_time: Seconds,
    /// A server's silence, and the longest `Retry-After` that is waited for.
    pub read_time: Seconds,
    /// An operation that stays pending. The next run picks it up again.
    pub pending_time: Seconds,
    /// Waiting until resources are ready.
    pub ready_time: Seconds,
    /// Resources in a stack, with those of its nested stacks.
    pub resources: usize,
    /// Stacks within stacks.
    pub stack_depth: usize,
    /// Runs kept in a stack's history.
    pub history_runs: usize,
    /// Their size in all.
    pub history_size: Size,
    /// The cache of compiled components, and that of what was fetched.
    pub cache_size: Size,
}

impl Default for Limits {
    fn default() -> Self {
        let mebibytes = |count: u64| Size(count << 20);
        let seconds = |count| Seconds(Duration::from_secs(count));
        Self {
            guest_memory: mebibytes(512),
            generator_memory: mebibytes(2048),
            guest_time: seconds(60),
            generator_time: seconds(300),
            guest_output: mebibytes(128),
            generator_output: mebibytes(512),
            file_size: mebibytes(128),
            download_size: mebibytes(1024),
            file_time: seconds(60),
            guard_time: seconds(300),
            command_output: mebibytes(16),
            connect_time: seconds(15),
            read_time: seconds(120),
            pending_time: seconds(7200),
            ready_time: seconds(900),
            resources: 250_000,
            stack_depth: 32,
            history_runs: 1000,
            history_size: mebibytes(256),
            cache_size: mebibytes(1024),
        }
    }
}

impl Limits {
    /// The hint that goes with a refusal.
    pub fn hint(setting: &str) -> String {
        format!("the limit is `limits.{setting}` in the config file")
    }
}

/// A number of bytes, written like `512MiB`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size(pub u64);

/// A length of time, written like `500ms`, `30s`, `5m` or `2h`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seconds(pub Duration);

const SIZE_UNITS: [(&str, u64); 4] =
    [("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10), ("B", 1)];
const TIME_UNITS: [(&str, u64); 4] = [("h", 3_600_000), ("m", 60_000), ("s", 1000), ("ms", 1)];

fn parse(text: &str, units: &[(&str, u64)]) -> Result<u64, String> {
    let in_unit = |(unit, factor): &(&str, u64)| {
        text.trim().strip_suffix(unit)?.trim().parse::<u64>().ok()?.checked_mul(*factor)
    };
    units.iter().find_map(in_unit).ok_or_else(|| {
        let names: Vec<&str> = units.iter().map(|(unit, _)| *unit).collect();
        format!("`{text}` is not a whole number with one of the units {}", names.join(", "))
    })
}

fn show(amount: u64, units: &[(&str, u64)], f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let exact = units.iter().find(|(_, factor)| amount.is_multiple_of(*factor));
    exact.map_or(Ok(()), |(unit, factor)| write!(f, "{} {unit}", amount / factor))
}

impl Size {
    /// The size, as far as this machine can count.
    pub fn bytes(self) -> usize {
        usize::try_from(self.0).unwrap_or(usize::MAX)
    }
}

impl std::str::FromStr for Seconds {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let milliseconds = if text == "0" { 0 } else { parse(text, &TIME_UNITS)? };
        Ok(Self(Duration::from_millis(milliseconds)))
    }
}

impl<'de> Deserialize<'de> for Size {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        parse(&String::deserialize(from)?, &SIZE_UNITS).map(Self).map_err(de::Error::custom)
    }
}

impl<'de> Deserialize<'de> for Seconds {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        String::deserialize(from)?.parse().map_err(de::Error::custom)
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        show(self.0, &SIZE_UNITS, f)
    }
}

impl fmt::Display for Seconds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        show(u64::try_from(self.0.as_millis()).unwrap_or(u64::MAX), &TIME_UNITS, f)
    }
}
