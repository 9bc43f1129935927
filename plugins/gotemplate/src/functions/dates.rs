//! Sprig's dates. The clock stands at the world's epoch, and the local zone is UTC.

use super::{Call, Function, exactly};
use crate::time::{SECOND, Time, format_seconds, parse_duration};
use crate::{Integer, Result, Value};

const HTML: &str = "2006-01-02";

pub const FUNCTIONS: &[Function] = &[
    exactly(0, "now", |c| Ok(Value::object(now(c)))),
    exactly(2, "date", |c| Ok(moment(c, 1).format(&c.str(0)?).into())),
    exactly(3, "dateInZone", |c| Ok(in_zone(c, 1)?.format(&c.str(0)?).into())),
    exactly(1, "htmlDate", |c| Ok(moment(c, 0).format(HTML).into())),
    exactly(2, "htmlDateInZone", |c| Ok(in_zone(c, 0)?.format(HTML).into())),
    exactly(2, "dateModify", |c| {
        Ok(Value::object(time(c, 1)?.plus(parse_duration(&c.str(0)?).unwrap_or(0))))
    }),
    exactly(2, "mustDateModify", |c| {
        Ok(Value::object(
            time(c, 1)?.plus(parse_duration(&c.str(0)?).ok_or("the duration is malformed")?),
        ))
    }),
    exactly(2, "toDate", |c| {
        Ok(Value::object(Time::parse(&c.str(0)?, &c.str(1)?).unwrap_or_else(Time::zero)))
    }),
    exactly(2, "mustToDate", |c| {
        Ok(Value::object(
            Time::parse(&c.str(0)?, &c.str(1)?).ok_or("the date does not fit the layout")?,
        ))
    }),
    exactly(1, "unixEpoch", |c| Ok(time(c, 0)?.seconds.to_string().into())),
    exactly(1, "ago", |c| Ok(format_seconds(now(c).since(moment(c, 0)) / SECOND).into())),
    exactly(1, "duration", |c| {
        let seconds = match c.any(0) {
            Value::Text(text) => text.lossy().parse().unwrap_or(0),
            Value::Int(seconds, Integer::Int64) => *seconds,
            _ => 0,
        };
        Ok(format_seconds(seconds).into())
    }),
    exactly(1, "durationRound", round),
];

pub const SYNONYMS: &[(&str, &str)] = &[
    ("date_in_zone", "dateInZone"),
    ("date_modify", "dateModify"),
    ("must_date_modify", "mustDateModify"),
];

pub fn now(c: &Call) -> Time {
    Time::unix(c.engine.world.epoch)
}

fn time(c: &Call, index: usize) -> Result<Time> {
    c.object(index, "a time").copied()
}

/// What is neither a time nor whole seconds means now.
fn moment(c: &Call, index: usize) -> Time {
    match c.any(index) {
        Value::Int(seconds, _) => Time::unix(*seconds),
        other => other.as_object().copied().map_or_else(|| now(c), Time::in_utc),
    }
}

fn in_zone(c: &Call, index: usize) -> Result<Time> {
    match &*c.str(index + 1)? {
        "" | "UTC" | "Etc/UTC" | "Local" => Ok(moment(c, index)),
        zone => Err(format!("the time zone `{zone}` is not supported, only UTC").into()),
    }
}

fn round(c: &mut Call) -> Result {
    let duration = match c.any(0) {
        Value::Text(text) => parse_duration(&text.lossy()).unwrap_or(0),
        Value::Int(nanoseconds, Integer::Int64) => *nanoseconds,
        other => other.as_object().map_or(0, |time| now(c).since(*time)),
    };
    let units =
        [(365 * 86_400, "y"), (30 * 86_400, "mo"), (86_400, "d"), (3600, "h"), (60, "m"), (1, "s")];
    let size = duration.saturating_abs();
    let unit = units.into_iter().find(|(seconds, _)| size > seconds * SECOND);
    Ok(unit.map_or("0s".into(), |(seconds, name)| {
        format!("{}{name}", size / (seconds * SECOND)).into()
    }))
}
