//! The allocator.

use std::time::Duration;

const TIDYING: Duration = Duration::from_secs(5);

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[allow(unsafe_code)]
// SAFETY: mimalloc defines it so, and any thread may call it at any time.
unsafe extern "C" {
    safe fn mi_collect(force: bool);
}

/// For a process that stays. The allocator returns freed memory only when it is next asked for some,
/// which an idle one never does.
pub fn keep_tidy() {
    let tidy = || {
        loop {
            std::thread::sleep(TIDYING);
            // A thread that has never allocated has nothing to collect with.
            drop(std::hint::black_box(Box::new(0)));
            mi_collect(true);
        }
    };
    let _ = std::thread::Builder::new().name("memory".into()).stack_size(128 << 10).spawn(tidy);
}
