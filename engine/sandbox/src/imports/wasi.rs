//! WASI with nothing granted, so that components from other languages load.
//!
//! There are no files, sockets, arguments or variables. The clocks stand still, random numbers are
//! the same each time, and nothing can sleep.

use std::time::Duration;

use saltern_model::Problem;
use wasmtime::component::{Linker, Resource, ResourceTable};
use wasmtime_wasi::p2::DynPollable;
use wasmtime_wasi::p2::pipe::MemoryOutputPipe;
use wasmtime_wasi::{
    Deterministic, HostMonotonicClock, HostWallClock, WasiCtx, WasiCtxView, WasiView,
};

use super::Host;

/// The version that `wasmtime-wasi` links. If the two drift apart, the test of a sleeping Python
/// plugin fails.
const MONOTONIC_CLOCK: &str = "wasi:clocks/monotonic-clock@0.2.12";
const MAX_HANDLES: usize = 1024;
const MAX_OUTPUT: usize = 1 << 20;
const MAX_RANDOM_BYTES: u64 = 1 << 20;

pub struct Wasi {
    context: WasiCtx,
    handles: ResourceTable,
    standard_error: MemoryOutputPipe,
}

struct StoppedClock;

impl HostWallClock for StoppedClock {
    fn resolution(&self) -> Duration {
        Duration::from_secs(1)
    }

    fn now(&self) -> Duration {
        Duration::ZERO
    }
}

impl HostMonotonicClock for StoppedClock {
    fn resolution(&self) -> u64 {
        1
    }

    fn now(&self) -> u64 {
        0
    }
}

impl Wasi {
    fn new() -> Self {
        let fixed = || Deterministic::new((0..=u8::MAX).map(|it| it.wrapping_mul(167)).collect());
        let standard_error = MemoryOutputPipe::new(MAX_OUTPUT);
        let mut context = WasiCtx::builder();
        context
            .wall_clock(StoppedClock)
            .monotonic_clock(StoppedClock)
            .stderr(standard_error.clone());
        context.secure_random(fixed()).insecure_random(fixed()).insecure_random_seed(0);
        context.max_random_size(MAX_RANDOM_BYTES);
        context.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false);
        let mut handles = ResourceTable::new();
        handles.set_max_capacity(MAX_HANDLES);
        Self { context: context.build(), handles, standard_error }
    }

    pub fn standard_error(&self) -> Option<String> {
        let text = String::from_utf8_lossy(&self.standard_error.contents()).trim().to_owned();
        Some(text).filter(|text| !text.is_empty())
    }
}

impl WasiView for Host {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        let wasi = self.wasi.get_or_insert_with(Wasi::new);
        WasiCtxView { ctx: &mut wasi.context, table: &mut wasi.handles }
    }
}

pub fn add_to_linker(linker: &mut Linker<Host>) -> wasmtime::Result<()> {
    wasmtime_wasi::p2::add_to_linker_sync(linker)?;
    // A sleep is a host call, which the limit on guest time would never end.
    let mut clock = linker.allow_shadowing(true).instance(MONOTONIC_CLOCK)?;
    clock.func_wrap("now", |_, (): ()| Ok((0_u64,)))?;
    clock.func_wrap("resolution", |_, (): ()| Ok((1_u64,)))?;
    for name in ["subscribe-instant", "subscribe-duration"] {
        clock.func_wrap(
            name,
            |mut store, (_,): (u64,)| -> wasmtime::Result<(Resource<DynPollable>,)> {
                let problem =
                    Problem::new("tried to sleep").hint("a state module answers `pending` instead");
                Err(store.data_mut().stop(problem))
            },
        )?;
    }
    Ok(())
}
