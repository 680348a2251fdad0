//! WASI 0.2 with nothing behind it: no files, network or environment, frozen clocks, seeded
//! randomness, and output that goes to the log. Nothing here ever blocks.

use std::time::Duration;

use wasmtime::Result;
use wasmtime::component::{HasSelf, Linker, Resource, ResourceTable};
use wasmtime_wasi::p2::bindings::clocks::{monotonic_clock, wall_clock};
use wasmtime_wasi::p2::bindings::random::{insecure, insecure_seed, random};
use wasmtime_wasi::p2::bindings::sockets::{ip_name_lookup, tcp_create_socket};
use wasmtime_wasi::p2::bindings::sync::sockets::udp_create_socket;
use wasmtime_wasi::p2::pipe::SinkOutputStream;
use wasmtime_wasi::p2::{DynPollable, subscribe};
use wasmtime_wasi::sockets::{WasiSockets, WasiSocketsCtxView, WasiSocketsView};
use wasmtime_wasi::{WasiCtxView, WasiView};

use crate::guest::Guest;
use crate::guest_output::Level;
use crate::random::Stream;
use crate::wasi_state::Wasi;

const RANDOM_BYTES: u64 = 1 << 20;
/// Not zero, which Go's runtime takes for a broken clock.
const MONOTONIC_NANOSECONDS: u64 = 1_000_000_000;

pub(crate) fn add_to_linker(linker: &mut Linker<Guest>) -> Result<()> {
    wasmtime_wasi::p2::add_to_linker_sync(linker)?;
    // The stock timers wait in real time, and the stock generators' output may change by release.
    linker.allow_shadowing(true);
    wall_clock::add_to_linker::<_, HasSelf<Guest>>(linker, |guest| guest)?;
    monotonic_clock::add_to_linker::<_, HasSelf<Guest>>(linker, |guest| guest)?;
    random::add_to_linker::<_, HasSelf<Guest>>(linker, |guest| guest)?;
    insecure::add_to_linker::<_, HasSelf<Guest>>(linker, |guest| guest)?;
    insecure_seed::add_to_linker::<_, HasSelf<Guest>>(linker, |guest| guest)?;
    tcp_create_socket::add_to_linker::<_, WasiSockets>(linker, denied_sockets)?;
    udp_create_socket::add_to_linker::<_, WasiSockets>(linker, denied_sockets)?;
    ip_name_lookup::add_to_linker::<_, WasiSockets>(linker, denied_sockets)?;
    Ok(())
}

/// The guest itself only learns that access is denied.
fn denied_sockets(guest: &mut Guest) -> WasiSocketsCtxView<'_> {
    let advice = "a plugin has no sockets; plan an `http` action instead, and the host sends the request";
    guest.output.lock().log(Level::Warn, advice);
    guest.sockets()
}

impl WasiView for Guest {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        let wasi = self.wasi.get_or_insert_with(|| Wasi::new(&self.output));
        // This cannot fail, but without its handles an overdue guest traps in any costly import.
        if self.deadline.check().is_err() {
            wasi.handles = ResourceTable::new();
            wasi.revoked = true;
        }
        WasiCtxView { ctx: &mut wasi.context, table: &mut wasi.handles }
    }
}

impl wall_clock::Host for Guest {
    fn now(&mut self) -> Result<wall_clock::Datetime> {
        let now = Duration::from_millis(self.now_ms);
        Ok(wall_clock::Datetime { seconds: now.as_secs(), nanoseconds: now.subsec_nanos() })
    }

    fn resolution(&mut self) -> Result<wall_clock::Datetime> {
        Ok(wall_clock::Datetime { seconds: 0, nanoseconds: 1_000_000 })
    }
}

impl monotonic_clock::Host for Guest {
    fn now(&mut self) -> Result<u64> {
        Ok(MONOTONIC_NANOSECONDS)
    }

    fn resolution(&mut self) -> Result<u64> {
        Ok(1)
    }

    fn subscribe_instant(&mut self, when: u64) -> Result<Resource<DynPollable>> {
        self.subscribe_duration(when.saturating_sub(MONOTONIC_NANOSECONDS))
    }

    fn subscribe_duration(&mut self, nanoseconds: u64) -> Result<Resource<DynPollable>> {
        self.deadline.sleep(Duration::from_nanos(nanoseconds))?;
        let handles = self.ctx().table;
        let always_ready = handles.push(SinkOutputStream)?;
        subscribe(handles, always_ready)
    }
}

impl random::Host for Guest {
    fn get_random_bytes(&mut self, length: u64) -> Result<Vec<u8>> {
        self.randomness.bytes(Stream::WasiSecure, length, RANDOM_BYTES)
    }

    fn get_random_u64(&mut self) -> Result<u64> {
        Ok(self.randomness.number(Stream::WasiSecure))
    }
}

impl insecure::Host for Guest {
    fn get_insecure_random_bytes(&mut self, length: u64) -> Result<Vec<u8>> {
        self.randomness.bytes(Stream::WasiInsecure, length, RANDOM_BYTES)
    }

    fn get_insecure_random_u64(&mut self) -> Result<u64> {
        Ok(self.randomness.number(Stream::WasiInsecure))
    }
}

impl insecure_seed::Host for Guest {
    fn insecure_seed(&mut self) -> Result<(u64, u64)> {
        Ok((self.randomness.number(Stream::WasiInsecureSeed), self.randomness.number(Stream::WasiInsecureSeed)))
    }
}
