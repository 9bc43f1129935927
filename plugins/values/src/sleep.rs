//! `time.sleep`.

use std::time::Duration;

use saltern_sdk::protocol::state::{Description, Plan};
use saltern_sdk::{Module, Problem, Reader, Result, Spec, Value, Writer, machine};

use crate::recorded;

/// A pause when it is made or deleted. Its output `time` is the Unix time at which it was made.
#[derive(Spec)]
#[spec(kind = "time.sleep")]
pub struct Sleep {
    /// Seconds that its creation takes. A change alone makes no pause.
    on_create: Option<f64>,
    /// Seconds that its deletion takes.
    on_delete: Option<f64>,
    /// Anything. A change replaces it.
    #[spec(replace)]
    triggers: Option<Value>,
}

fn duration(seconds: Option<f64>, field: &str) -> Result<Duration> {
    Duration::try_from_secs_f64(seconds.unwrap_or(0.0))
        .map_err(|_| Problem::new("this is no length of time").field(field))
}

/// Whether the pause is over. Its end is the token, so it outlasts a restart.
fn pause(host: &Writer, length: Duration) -> Result<bool> {
    let now = machine::now();
    let promised = host.token().and_then(|it| it.parse().ok()).map(Duration::from_millis);
    let end = promised.unwrap_or(now.saturating_add(length));
    if end > now {
        host.pending(end.as_millis().to_string(), end - now)?;
    }
    Ok(end <= now)
}

impl Module for Sleep {
    fn describe(&self, _: &Reader) -> Result<Description> {
        duration(self.on_create, "/on_create")?;
        duration(self.on_delete, "/on_delete")?;
        Ok(Description::default())
    }

    fn plan(&self, host: &Reader) -> Result<Plan> {
        Ok(recorded::plan(self, host, "time"))
    }

    fn apply(&self, host: &Writer) -> Result<()> {
        let is_made = host.recall::<Value>("time").is_some();
        if !is_made && pause(host, duration(self.on_create, "/on_create")?)? {
            host.output("time", machine::now().as_secs());
        }
        Ok(())
    }

    fn delete(&self, host: &Writer) -> Result<()> {
        pause(host, duration(self.on_delete, "/on_delete")?).map(drop)
    }
}
