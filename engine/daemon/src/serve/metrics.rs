//! Prometheus's text format.

use std::fmt::Write;

use http::StatusCode;

use super::reply::{Response, whole};
use crate::{Daemon, Overview, Standing, Status};

type Reading = fn(&Status) -> Option<f64>;

fn flag(is_so: bool) -> Option<f64> {
    Some(u8::from(is_so).into())
}

const OF_STACKS: [(&str, &str, Reading); 14] = [
    ("synced", "Whether its targets match its source", |it| flag(it.standing == Standing::Synced)),
    ("failed", "Whether its last run failed", |it| flag(it.standing == Standing::Failed)),
    ("awaiting_approval", "Whether a plan awaits approval", |it| flag(it.pending.is_some())),
    ("suspended", "Whether it is suspended", |it| flag(it.is_suspended)),
    ("source_unreachable", "Whether its last poll failed", |it| flag(it.poll_problem.is_some())),
    ("resources", "Resources on record", |it| Some(it.resources as f64)),
    ("watched_resources", "Resources that are watched", |it| Some(it.watched as f64)),
    ("fights", "Resources that another writer keeps changing", |it| Some(it.fights.len() as f64)),
    ("runs_total", "Whole runs", |it| Some(it.runs as f64)),
    ("renders_total", "Times that its source was read", |it| Some(it.renders as f64)),
    ("repairs_total", "Repairs of drift", |it| Some(it.repairs as f64)),
    ("failures_total", "Runs and repairs that failed", |it| Some(it.failures as f64)),
    ("last_run_duration_seconds", "How long its last run took", |it| {
        it.last_run.as_ref().map(|_| it.last_took_ms as f64 / 1e3)
    }),
    ("last_run_timestamp_seconds", "When its last run ended", |it| {
        Some(it.last_run.as_ref()?.parse::<jiff::Timestamp>().ok()?.as_second() as f64)
    }),
];

fn heading(text: &mut String, name: &str, help: &str) {
    let sort = if name.ends_with("_total") { "counter" } else { "gauge" };
    let _ = writeln!(text, "# HELP {name} {help}.\n# TYPE {name} {sort}");
}

pub fn answer(daemon: &Daemon) -> Response {
    let (Overview { stacks, troubles }, events) = (daemon.overview(), daemon.bus.counts());
    let mut text = String::new();
    for (name, help, value) in [
        ("saltern_troubles", "Troubles apart from any one stack", troubles.len() as u64),
        ("saltern_events_total", "Events on the bus", events.published),
        ("saltern_events_dropped_total", "Events that a slow listener lost", events.dropped),
    ] {
        heading(&mut text, name, help);
        let _ = writeln!(text, "{name} {value}");
    }
    for (name, help, read) in OF_STACKS {
        let name = format!("saltern_stack_{name}");
        heading(&mut text, &name, help);
        // A stack's name has nothing in it that a label must escape.
        for (stack, value) in stacks.iter().filter_map(|it| Some((&it.name, read(it)?))) {
            let _ = writeln!(text, "{name}{{stack=\"{stack}\"}} {value}");
        }
    }
    whole(StatusCode::OK, "text/plain; version=0.0.4; charset=utf-8", text)
}
