//! Beacons on this machine. Names, settings, tags and data are Salt's.

mod inotify;
mod load;
#[cfg(test)]
mod tests;
mod usage;

use regex_lite::Regex;
use saltern_sdk::prelude::*;

export_beacons!(inotify::Inotify, load::Load, usage::Disks, usage::Memory);

fn regex(pattern: &str) -> Result<Regex> {
    Regex::new(pattern)
        .map_err(|error| Problem::new(format!("the pattern `{pattern}` cannot be used: {error}")))
}

/// A file of `/proc`.
fn kernel_file(host: &Reader, path: &str) -> Result<String> {
    let bytes = host.read(path)?.ok_or_else(|| Problem::new(format!("there is no `{path}`")))?;
    Ok(String::from_utf8_lossy(&bytes).into())
}

/// The step of a beacon that looks again and again.
fn polled(moment: &Moment, events: Vec<Event>) -> Step {
    Step { events, cursor: Value::Null, wakes: moment.is_first.then(|| vec![moment.timer()]) }
}
