//! Many minions in one process, for `benches/fleet`. Each has its own key, connection and journal,
//! and answers every job with `true`.
//!
//! ```text
//! crowd FOLDER PORT FIRST COUNT
//! ```

use std::sync::Arc;

use saltern_fleet::minion::{Hands, Minion};
use saltern_fleet_protocol::{Order, Settings};
use saltern_model::{Problem, Result};
use serde_json::{Value, json};

struct Idler;

impl Hands for Idler {
    fn facts(&self) -> Result<Value> {
        Ok(json!({ "os": "Simulated" }))
    }

    fn work(&self, _: Order) -> (Value, u8) {
        (true.into(), 0)
    }
}

fn main() -> Result<()> {
    let words = Vec::from_iter(std::env::args().skip(1));
    let [folder, port, first, count] = &words[..] else {
        return Err(Problem::new("usage: crowd FOLDER PORT FIRST COUNT"));
    };
    let runtime = saltern_fleet::runtime(2)?;
    for number in (first.parse::<usize>()?..).take(count.parse()?) {
        let settings = Settings {
            id: format!("crowd{number}"),
            keys: format!("{folder}/{number}/keys"),
            cache: format!("{folder}/{number}/cache"),
            masters: vec![("127.0.0.1".into(), port.parse()?)],
            ..Settings::default()
        };
        Minion::new(&settings, Arc::new(Idler))?.start(runtime.handle())?;
    }
    runtime.block_on(std::future::pending())
}
