//! Ctrl-C, a hang-up and `kill`.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use saltern_model::Result;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;

use crate::failure::Exit;
use crate::ui;

/// Once set, no more resources begin.
pub static STOP: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
static IS_APPLYING: AtomicBool = AtomicBool::new(false);

/// From here on, a first signal lets the calls in flight finish and be recorded.
pub fn begin_applying() {
    IS_APPLYING.store(true, Ordering::Relaxed);
}

pub fn listen() -> Result<()> {
    // A write past `ulimit -f` then fails, and kills nothing. Programs would inherit an ignored one.
    signal_hook::flag::register(SIGXFSZ, Arc::default())?;
    let mut signals =
        Signals::new([SIGINT, SIGTERM].into_iter().chain((!ignores_hang_up()).then_some(SIGHUP)))?;
    let handle = move || {
        for signal in &mut signals {
            // A terminal that goes away sends its hang-up more than once.
            let is_repeat = STOP.swap(true, Ordering::Relaxed) && signal != SIGHUP;
            if is_repeat || !IS_APPLYING.load(Ordering::Relaxed) {
                saltern_sandbox::end_programs();
                std::process::exit(Exit::Failed.code());
            }
            // On a thread of its own, as standard error may be stalled.
            let tell = || {
                ui::note(
                    "stopping once the calls in flight have finished; interrupt again to stop at once",
                )
            };
            let _ = std::thread::Builder::new().spawn(tell);
        }
    };
    std::thread::Builder::new().name("signals".into()).stack_size(256 << 10).spawn(handle)?;
    Ok(())
}

/// As under `nohup`.
fn ignores_hang_up() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status
        .lines()
        .find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    mask.is_some_and(|mask| mask & (1 << (SIGHUP - 1)) != 0)
}
