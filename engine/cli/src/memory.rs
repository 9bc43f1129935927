//! The allocator, and what a process that stays gives back when it is idle.

use std::ffi::{c_int, c_long};
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

const TIDYING: Duration = Duration::from_secs(5);
/// Of the processor's time between two looks: more than a repair takes, and less than a whole run.
const BUSY: Duration = Duration::from_millis(30);
/// mimalloc's number for the milliseconds that it keeps freed pages, which are 1,000 by default.
const PURGE_DELAY: c_int = 15;
/// Lowers the peak of a large run, and still lets a turn reuse the pages of the last.
const PURGE_AFTER_MS: c_long = 10;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[allow(unsafe_code)]
// SAFETY: mimalloc defines them so, and any thread may call them at any time.
unsafe extern "C" {
    safe fn mi_option_set_default(option: c_int, value: c_long);
    safe fn mi_collect(force: bool);
}

/// glibc would reserve 64 MiB of addresses for each thread, to hold the little that it allocates
/// for itself. Under a cap on those, it ends the process once a thread gets none.
pub fn share_one_arena() {
    #[cfg(target_env = "gnu")]
    {
        const M_ARENA_MAX: c_int = -8;
        #[allow(unsafe_code)]
        // SAFETY: glibc defines it so, and this setting only bounds a count.
        unsafe extern "C" {
            safe fn mallopt(setting: c_int, value: c_int) -> c_int;
        }
        mallopt(M_ARENA_MAX, 1);
    }
}

/// The allocator returns freed memory only when it is next asked for some, which an idle process
/// never does.
pub fn keep_tidy() {
    mi_option_set_default(PURGE_DELAY, PURGE_AFTER_MS);
    let tidy = || {
        let (mut used, mut was_busy) = (Duration::ZERO, true);
        loop {
            std::thread::sleep(TIDYING);
            let now =
                Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).unwrap_or_default();
            let is_busy = now.saturating_sub(std::mem::replace(&mut used, now)) > BUSY;
            // A thread that has never allocated has nothing to collect with.
            drop(std::hint::black_box(Box::new(0)));
            mi_collect(true);
            if std::mem::replace(&mut was_busy, is_busy) && !is_busy {
                release_code();
            }
        }
    };
    let _ = std::thread::Builder::new().name("memory".into()).stack_size(128 << 10).spawn(tidy);
}

/// Lets go of the binary's code, most of which only a start or a render has needed. It stays in the
/// page cache for as long as the kernel has room, and comes back on its next use.
fn release_code() -> Option<()> {
    let (maps, here) =
        (std::fs::read_to_string("/proc/self/maps").ok()?, (keep_tidy as fn()) as usize);
    let range = |line: &str| {
        let (start, end) = line.split_once(" r-xp ")?.0.split_once('-')?;
        Some(usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?)
    };
    let code = maps.lines().filter_map(range).find(|it| it.contains(&here))?;
    #[allow(unsafe_code)]
    // SAFETY: this is a file's mapping that is never written, so it reads the same afterwards.
    unsafe {
        rustix::mm::madvise(code.start as *mut _, code.len(), rustix::mm::Advice::LinuxDontNeed)
    }
    .ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[allow(unsafe_code)]
    // SAFETY: mimalloc defines it so.
    unsafe extern "C" {
        safe fn mi_option_get(option: c_int) -> c_long;
    }

    #[test]
    fn the_number_of_the_purge_delay_has_not_moved() {
        assert_eq!(mi_option_get(PURGE_DELAY), 1000);
    }
}
