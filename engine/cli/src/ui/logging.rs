//! `tracing` events as lines on standard error, filtered by `SALTERN_LOG`.

use std::fmt::{Debug, Write};

use parking_lot::RwLock;
use saltern_model::protocol::Object;
use saltern_model::protocol::names::printable;
use serde_json::{Value, json};
use tracing::field::{Field, Visit};
use tracing::level_filters::LevelFilter;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::util::SubscriberInitExt;

use super::{DIM, diagnostic, inline, paint, tell, warn};

/// Set in the daemon, to whether its log is JSON.
static SERVICE: RwLock<Option<bool>> = RwLock::new(None);

/// From here on nobody is asked anything, and each message is one line of a log, with its time.
pub fn become_service(logs_json: bool) {
    *SERVICE.write() = Some(logs_json);
}

pub fn is_service() -> bool {
    SERVICE.read().is_some()
}

#[derive(Default)]
struct Fields(Object);

impl Visit for Fields {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.0.insert(field.name().into(), diagnostic::masked(value).into());
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.0.insert(field.name().into(), value.into());
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.record_str(field, &format!("{value:?}"));
    }
}

impl Fields {
    fn take(&mut self, name: &str) -> Option<String> {
        self.0.shift_remove(name)?.as_str().map(Into::into)
    }

    fn in_words(mut self) -> String {
        let mut text = self.take("message").unwrap_or_default();
        self.0.iter().for_each(|(name, value)| _ = write!(text, " {name}={value}"));
        text
    }
}

struct Lines;

impl<S: Subscriber> Layer<S> for Lines {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut fields = Fields::default();
        event.record(&mut fields);
        let level = *event.metadata().level();
        let (word, time) =
            (level.as_str().to_lowercase(), || format!("{:.3}", jiff::Timestamp::now()));
        let service = *SERVICE.read();
        match service {
            Some(true) => {
                let head = [("time".into(), json!(time())), ("level".into(), json!(word))];
                tell(&format!("{}\n", Value::Object(head.into_iter().chain(fields.0).collect())));
            }
            Some(false) => {
                let stack = String::from_iter(fields.take("stack").map(|it| it + ": "));
                tell(&format!("{} {word:<5} {stack}{}\n", time(), inline(&fields.in_words())));
            }
            None if level <= Level::WARN => warn(&fields.in_words()),
            None => {
                tell(&format!("{} {}\n", paint(DIM, word + ":"), printable(&fields.in_words())))
            }
        }
    }
}

pub fn start(flag: Option<&str>, usual: LevelFilter) {
    let variable = || std::env::var("SALTERN_LOG").ok().filter(|setting| !setting.is_empty());
    let setting = flag.map(Into::into).or_else(variable);
    let level = setting.map_or(Ok(usual), |setting| setting.parse());
    // Libraries are left out: what they log is not masked at its source.
    let ours = Targets::new().with_target("saltern", level.clone().unwrap_or(usual));
    let _ = tracing_subscriber::registry().with(ours).with(Lines).try_init();
    if level.is_err() {
        warn("SALTERN_LOG must be `off`, `warn`, `info` or `debug`");
    }
}
