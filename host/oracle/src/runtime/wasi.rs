//! A WASI 0.2 that grants no access and never blocks. It exists because standard toolchains import
//! WASI.
//!
//! Files, sockets and the environment are wasmtime's own, with nothing granted. Clocks and
//! randomness are replaced, so that a plugin gives the same answer on every machine.

use wasmtime::bail;
use wasmtime::component::{HasSelf, Linker, Resource, ResourceTable};
use wasmtime_wasi::p2::bindings::clocks::{monotonic_clock, wall_clock};
use wasmtime_wasi::p2::bindings::random::{insecure, insecure_seed, random};
use wasmtime_wasi::p2::pipe::MemoryOutputPipe;
use wasmtime_wasi::p2::{DynPollable, Pollable, subscribe};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use super::engine::State;

/// The packages that are linked.
pub const PACKAGES: [&str; 6] =
    ["wasi:cli", "wasi:clocks", "wasi:filesystem", "wasi:io", "wasi:random", "wasi:sockets"];

/// 2000-01-01T00:00:00Z.
const WALL_CLOCK_SECONDS: u64 = 946_684_800;
/// What a plugin may print in one call, and how much of the end is shown when it stops.
const OUTPUT_BYTES: usize = 16 << 20;
const SHOWN_BYTES: usize = 4 << 10;
/// These calls use no fuel, so a plugin that polls the fixed clock needs a separate limit. One step
/// is a reading of a clock, or eight random bytes.
const MAX_STEPS: u64 = 2_000_000;
const STEPS_PER_SLEEP: u64 = 100;

#[derive(Default)]
pub struct InertWasi {
    /// Made on first use: the built-ins never need it.
    context: Option<(WasiCtx, MemoryOutputPipe)>,
    table: ResourceTable,
    /// The monotonic clock. Only a sleep moves it, so that a wait for a deadline ends.
    slept_nanos: u64,
    random_state: u64,
    steps: u64,
}

pub fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    fn inert(state: &mut State) -> &mut InertWasi {
        &mut state.wasi
    }
    wasmtime_wasi::p2::add_to_linker_sync(linker)?;
    linker.allow_shadowing(true);
    wall_clock::add_to_linker::<_, HasSelf<InertWasi>>(linker, inert)?;
    monotonic_clock::add_to_linker::<_, HasSelf<InertWasi>>(linker, inert)?;
    random::add_to_linker::<_, HasSelf<InertWasi>>(linker, inert)?;
    insecure::add_to_linker::<_, HasSelf<InertWasi>>(linker, inert)?;
    insecure_seed::add_to_linker::<_, HasSelf<InertWasi>>(linker, inert)
}

impl WasiView for State {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        let (ctx, _) = self.wasi.context.get_or_insert_with(|| {
            let output = MemoryOutputPipe::new(OUTPUT_BYTES);
            let mut builder = WasiCtx::builder();
            builder.stdout(output.clone()).stderr(output.clone());
            builder.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false);
            (builder.build(), output)
        });
        WasiCtxView { ctx, table: &mut self.wasi.table }
    }
}

impl InertWasi {
    /// The end of the plugin's output, worded to follow the reason why it stopped.
    pub fn printed(&self) -> String {
        let output = self.context.as_ref().map(|(_, pipe)| pipe.contents()).unwrap_or_default();
        let tail = String::from_utf8_lossy(&output[output.len().saturating_sub(SHOWN_BYTES)..]);
        match tail.trim() {
            "" => String::new(),
            tail if output.len() + SHOWN_BYTES < OUTPUT_BYTES => format!("\nits stderr:\n{tail}"),
            tail => format!("\nits stderr reached the {} MiB limit:\n{tail}", OUTPUT_BYTES >> 20),
        }
    }

    fn step(&mut self, steps: u64) -> wasmtime::Result<()> {
        self.steps = self.steps.saturating_add(steps);
        if self.steps > MAX_STEPS {
            bail!("it kept asking for the time, a sleep or randomness; an oracle's clock is fixed");
        }
        Ok(())
    }

    /// SplitMix64. Verdicts may depend on this stream, so it must never change.
    fn random_word(&mut self) -> wasmtime::Result<u64> {
        self.step(1)?;
        self.random_state = self.random_state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mut word = self.random_state;
        word = (word ^ (word >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        word = (word ^ (word >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        Ok(word ^ (word >> 31))
    }

    fn random_bytes(&mut self, len: u64) -> wasmtime::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        while (bytes.len() as u64) < len {
            bytes.extend(self.random_word()?.to_le_bytes());
        }
        bytes.truncate(len as usize);
        Ok(bytes)
    }
}

struct Elapsed;

#[wasmtime_wasi::async_trait]
impl Pollable for Elapsed {
    async fn ready(&mut self) {}
}

impl monotonic_clock::Host for InertWasi {
    fn now(&mut self) -> wasmtime::Result<u64> {
        self.step(1)?;
        Ok(self.slept_nanos)
    }

    fn resolution(&mut self) -> wasmtime::Result<u64> {
        Ok(1)
    }

    fn subscribe_instant(&mut self, when: u64) -> wasmtime::Result<Resource<DynPollable>> {
        self.step(STEPS_PER_SLEEP)?;
        self.slept_nanos = self.slept_nanos.max(when);
        let elapsed = self.table.push(Elapsed)?;
        subscribe(&mut self.table, elapsed)
    }

    fn subscribe_duration(&mut self, nanos: u64) -> wasmtime::Result<Resource<DynPollable>> {
        self.subscribe_instant(self.slept_nanos.saturating_add(nanos))
    }
}

impl wall_clock::Host for InertWasi {
    fn now(&mut self) -> wasmtime::Result<wall_clock::Datetime> {
        self.step(1)?;
        Ok(wall_clock::Datetime { seconds: WALL_CLOCK_SECONDS, nanoseconds: 0 })
    }

    fn resolution(&mut self) -> wasmtime::Result<wall_clock::Datetime> {
        Ok(wall_clock::Datetime { seconds: 0, nanoseconds: 1 })
    }
}

impl random::Host for InertWasi {
    fn get_random_bytes(&mut self, len: u64) -> wasmtime::Result<Vec<u8>> {
        self.random_bytes(len)
    }

    fn get_random_u64(&mut self) -> wasmtime::Result<u64> {
        self.random_word()
    }
}

impl insecure::Host for InertWasi {
    fn get_insecure_random_bytes(&mut self, len: u64) -> wasmtime::Result<Vec<u8>> {
        self.random_bytes(len)
    }

    fn get_insecure_random_u64(&mut self) -> wasmtime::Result<u64> {
        self.random_word()
    }
}

impl insecure_seed::Host for InertWasi {
    fn insecure_seed(&mut self) -> wasmtime::Result<(u64, u64)> {
        Ok((self.random_word()?, self.random_word()?))
    }
}
