//! An entry of `schedule`.

use saltern_jinja::{Args, Dict, Value};
use saltern_sdk::protocol::agenda::{Appointment, Timing};
use saltern_sdk::{Problem, Result};

use super::{Job, calendar, milliseconds};
use crate::data::{Settings, mapping, one_or_many, texts};
use crate::functions;

const UNITS: [(&str, u64); 4] =
    [("seconds", 1), ("minutes", 60), ("hours", 3600), ("days", 86_400)];

const OTHER_KEYS: [&str; 14] = [
    "args",
    "cron",
    "enabled",
    "function",
    "jid_include",
    "kwargs",
    "maxrunning",
    "metadata",
    "name",
    "once",
    "return_job",
    "run_on_start",
    "splay",
    "when",
];

/// Nothing for one that is not enabled.
pub fn appointment(name: &str, entry: &Value) -> Result<Option<Appointment>> {
    let entry = mapping(entry, "a job")?;
    let known = || OTHER_KEYS.into_iter().chain(UNITS.map(|it| it.0));
    for key in entry.keys().iter().map(Value::to_string) {
        if known().all(|it| it != key) {
            let problem = Problem::new(format!("the setting `{key}` of a job is not supported"));
            return Err(problem.suggest(&key, known()));
        }
    }
    let function = entry.get("function").and_then(|it| it.as_str().map(str::to_owned));
    let function = function.ok_or_else(|| Problem::new("a job needs one `function`"))?;
    let named = entry.given("kwargs").map(|it| mapping(&it, "`kwargs`")).transpose()?;
    let arguments = Args {
        positional: one_or_many(entry.get("args")),
        named: functions::named(&named.unwrap_or_default()),
    };
    let job = Job {
        schedule: Some(name.into()),
        metadata: entry.given("metadata").map(|it| it.to_json()).transpose()?,
        is_quiet: entry.given("return_job").is_some_and(|it| !it.is_true()),
        ..Job::new(&function, &arguments)?
    };
    let timing = timing(&entry)?;
    let most = entry.given("maxrunning").unwrap_or(1.into()).as_int().filter(|it| *it > 0);
    let most = most.ok_or_else(|| Problem::new("`maxrunning` must be a number above 0"))?;
    let is_periodic = matches!(timing, Timing::Every(_));
    let appointment = Appointment {
        name: name.into(),
        job: job.for_the_daemon()?,
        timing,
        splay_ms: splay(entry.given("splay"))?,
        most_at_once: most.try_into().unwrap_or(usize::MAX),
        runs_on_start: entry.given("run_on_start").map_or(is_periodic, |it| it.is_true()),
    };
    Ok(entry.given("enabled").is_none_or(|it| it.is_true()).then_some(appointment))
}

fn timing(entry: &Dict) -> Result<Timing> {
    let mut period = None;
    for (unit, seconds) in UNITS {
        if let Some(count) = entry.given(unit) {
            let more = milliseconds(unit, &count)?.saturating_mul(seconds);
            period = Some(more.saturating_add(period.unwrap_or(0)));
        }
    }
    let moments = |given| texts(Some(given)).iter().map(|it| calendar::moment(it)).collect();
    match (period, entry.text("cron"), entry.given("when"), entry.given("once")) {
        (Some(0), None, None, None) => Err(Problem::new("the time between its runs is 0")),
        (Some(period), None, None, None) => Ok(Timing::Every(period)),
        (None, Some(line), None, None) => calendar::cron(&line).map(Timing::Calendar),
        (None, None, Some(given), None) => Result::map(moments(given), Timing::Calendar),
        (None, None, None, Some(given)) => match calendar::moment(&given.to_string())? {
            dates if dates.year.is_some() => Ok(Timing::Calendar(vec![dates])),
            _ => Err(Problem::new("`once` must be such as `2030-01-31T17:00:00`")),
        },
        _ => Err(Problem::new("a job needs exactly one of a period, `cron`, `when` and `once`")
            .hint("a period is made of `seconds`, `minutes`, `hours` and `days`")),
    }
}

fn splay(given: Option<Value>) -> Result<(u64, u64)> {
    let bound = |value: Option<Value>| milliseconds("splay", &value.unwrap_or(0.into()));
    let (start, end) = match given {
        Some(Value::Dict(range)) => (bound(range.given("start"))?, bound(range.given("end"))?),
        other => (0, bound(other)?),
    };
    if start > end {
        return Err(Problem::new("the `start` of `splay` is after its `end`"));
    }
    Ok((start, end))
}

/// The entry that the arguments of `schedule.present` or `schedule.add` make, checked.
pub fn from_arguments(name: &str, arguments: &Dict) -> Result<Value> {
    let entry = Dict::from_iter([
        ("name", Value::from(name)),
        ("enabled", true.into()),
        ("jid_include", true.into()),
        ("maxrunning", 1.into()),
    ]);
    for (key, value) in arguments.entries() {
        match key.as_str().unwrap_or_default() {
            "job_args" => entry.insert("args", value),
            "job_kwargs" => entry.insert("kwargs", value),
            // Every job is kept in a file, whether or not a daemon runs.
            "persist" | "offline" => {}
            _ => entry.insert(key, value),
        }
    }
    let entry = Value::from(entry);
    appointment(name, &entry).map(|_| entry)
}
