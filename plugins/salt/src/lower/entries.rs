//! `beacon.*` and `schedule.*`: each is one entry in a file of the minion's config.

use saltern_jinja::Dict;
use saltern_sdk::{Problem, Result};

use super::Lowered;
use crate::agenda::{BEACONS, SCHEDULE, beacons, schedule};
use crate::compile::Chunk;
use crate::data::to_object;
use crate::session::Session;

pub const KINDS: [&str; 4] =
    ["beacon.absent", "beacon.present", "schedule.absent", "schedule.present"];

pub fn lower(session: &Session, chunk: &Chunk, arguments: &Dict) -> Result<Lowered> {
    let name = &*chunk.name;
    arguments.remove("name");
    // Every entry is kept in a file, whether or not a daemon runs.
    ["save", "persist", "offline"].into_iter().for_each(|key| drop(arguments.remove(key)));
    let section = if &*chunk.module == "beacon" { BEACONS } else { SCHEDULE };
    let entry = match (&*chunk.kind(), arguments.keys().first()) {
        ("beacon.present", _) => {
            let entry = beacons::from_arguments(arguments);
            beacons::post(session, name, &entry)?;
            Some(entry)
        }
        ("schedule.present", _) => Some(schedule::from_arguments(name, arguments)?),
        (kind, Some(key)) => return Err(Problem::new(format!("`{kind}` has no argument `{key}`"))),
        (_, None) => None,
    };
    let spec = to_object(&section.change(session, name, entry)?)?;
    Ok(Lowered { kind: "minion.entry".into(), spec, late: None })
}
