//! `tracing` events as lines on standard error, filtered by `SALTERN_LOG`.

use std::fmt::{Debug, Write};

use saltern_model::protocol::names::printable;
use tracing::field::Field;
use tracing::level_filters::LevelFilter;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::util::SubscriberInitExt;

use super::{DIM, diagnostic, paint, tell, warn};

struct Lines;

impl<S: Subscriber> Layer<S> for Lines {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut text = String::new();
        event.record(&mut |field: &Field, value: &dyn Debug| {
            let _ = match field.name() {
                "message" => write!(text, "{value:?}"),
                name => write!(text, " {name}={value:?}"),
            };
        });
        let text = diagnostic::masked(&text);
        match *event.metadata().level() {
            Level::WARN | Level::ERROR => warn(&text),
            level => tell(&format!(
                "{} {}\n",
                paint(DIM, format!("{level}:").to_lowercase()),
                printable(&text)
            )),
        }
    }
}

pub fn start(flag: Option<&str>) {
    let variable = || std::env::var("SALTERN_LOG").ok().filter(|setting| !setting.is_empty());
    let setting = flag.map(Into::into).or_else(variable);
    let level = setting.map_or(Ok(LevelFilter::WARN), |setting| setting.parse());
    // Libraries are left out: what they log is not masked at its source.
    let ours = Targets::new().with_target("saltern", level.clone().unwrap_or(LevelFilter::WARN));
    let _ = tracing_subscriber::registry().with(ours).with(Lines).try_init();
    if level.is_err() {
        warn("SALTERN_LOG must be `off`, `warn`, `info` or `debug`");
    }
}
