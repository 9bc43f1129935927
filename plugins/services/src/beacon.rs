//! The beacon `service`.

use std::collections::BTreeMap;

use saltern_sdk::prelude::*;

use crate::init::Service;

/// Tells whether services run.
#[derive(Spec)]
#[spec(beacon = "service")]
pub struct Services {
    /// By name.
    services: BTreeMap<String, Option<Watched>>,
}

#[derive(Spec, Default)]
struct Watched {
    /// Tell only when it starts or stops.
    #[spec(default)]
    onchangeonly: bool,
    /// With `onchangeonly`: tell how it is at first, too. Default: true.
    emitatstartup: Option<bool>,
    /// With `onchangeonly`: how many seconds a change must last.
    #[spec(default)]
    delay: u64,
    /// Tell only while it runs, or only while it does not.
    is_running_state: Option<bool>,
    /// A file that it removes when it stops in good order.
    #[spec(grant = "read")]
    uncleanshutdown: Option<Path>,
}

/// The cursor has for each service whether it ran, and since when that is yet to be told.
impl Beacon for Services {
    fn step(&self, host: &Reader, moment: &Moment) -> Result<Step> {
        let wakes = moment.is_first.then(|| vec![moment.timer()]);
        let mut step = Step { wakes, ..Step::default() };
        for (name, watched) in &self.services {
            let (plain, last) = (Watched::default(), &moment.cursor[name]);
            let watched = watched.as_ref().unwrap_or(&plain);
            let runs = Service::new(host, name, None)?.status()?.is_some_and(|it| it.is_running);
            let since = match last["runs"].as_bool() {
                None => Some(moment.elapsed_ms).filter(|_| watched.emitatstartup != Some(false)),
                Some(ran) if ran != runs => Some(moment.elapsed_ms),
                Some(_) => last["since"].as_u64(),
            };
            let has_lasted =
                |since| moment.elapsed_ms.saturating_sub(since) / 1000 >= watched.delay;
            let is_due = !watched.onchangeonly || since.is_some_and(has_lasted);
            step.cursor[name] = json!({ "runs": runs, "since": since.filter(|_| !is_due) });
            if is_due && watched.is_running_state.is_none_or(|it| it == runs) {
                let mut state = json!({ "running": runs });
                if let Some(file) = watched.uncleanshutdown.as_ref().filter(|_| !runs) {
                    state["uncleanshutdown"] = host.stat(file)?.is_some().into();
                }
                step.events.push(Event::new(name, json!({ name: state, "service_name": name })));
            }
        }
        Ok(step)
    }
}
