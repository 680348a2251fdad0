//! One call in a fresh instance, on the current thread.

use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
use trimtab_core::api::{Limits, Plan};
use trimtab_core::text::clip;
use wasmtime::{Store, Trap, UpdateDeadline, WasmBacktrace};

use crate::bindings::ReconcilerPre;
use crate::engine::STACK_BYTES;
use crate::fault::{Fault, FaultKind};
use crate::guest::Guest;
use crate::guest_output::LogLine;
use crate::{transfer, wasi_state};

/// How a reconcile went.
#[derive(Debug)]
pub struct Run<I> {
    /// The plan: within the limits, but otherwise unchecked.
    pub result: Result<Plan, Fault>,
    /// The inputs, with whatever they noted about the reads, also after a fault.
    pub inputs: I,
    /// The log lines, stdout and stderr that fitted the log limit.
    pub logs: Vec<LogLine>,
    /// How much did not fit.
    pub log_bytes_dropped: usize,
    /// The final size of the instance's memories and tables.
    pub memory_bytes: usize,
    /// From making the instance to freeing it, without the waits for a slot or a core.
    pub elapsed: Duration,
    /// The CPU time of that.
    pub cpu: Duration,
}

/// The CPU time that this thread has had.
pub(crate) fn thread_cpu() -> Duration {
    Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default()
}

/// Gives one instance a store with its limits, and frees it afterwards.
pub(crate) fn call<T>(
    linked: &ReconcilerPre<Guest>,
    guest: Guest,
    limits: &Limits,
    instantiate_and_call: impl FnOnce(&mut Store<Guest>) -> wasmtime::Result<T>,
) -> (Result<T, Fault>, Guest) {
    let mut store = Store::new(linked.engine(), guest);
    store.limiter(|guest| &mut guest.memory);
    store.set_hostcall_fuel(transfer::transfer_limit(limits));
    store.set_max_component_handles(wasi_state::HANDLES);
    store.set_epoch_deadline(1);
    store.epoch_deadline_callback(|mut store| {
        store.data().deadline.check()?;
        store.data_mut().deadline.share_core();
        Ok(UpdateDeadline::Continue(1))
    });
    let result = instantiate_and_call(&mut store);
    let guest = store.into_data();
    (result.map_err(|error| explain(&error, &guest, limits)), guest)
}

fn explain(error: &wasmtime::Error, guest: &Guest, limits: &Limits) -> Fault {
    let refusal = guest.memory.refusal();
    if let Some(mut fault) = limit_passed(error, guest, limits) {
        if let Some(refusal) = refusal {
            fault.message = format!("{}; before that, {refusal}", fault.message);
        }
        return fault;
    }
    let last_error = guest.output.lock().last_error();
    match (refusal, last_error) {
        (Some(refusal), Some(words)) => Fault::new(FaultKind::Memory, format!("{refusal}: {words}")),
        (Some(refusal), None) => Fault::new(FaultKind::Memory, refusal),
        (None, Some(words)) => Fault::new(FaultKind::Trap, format!("{words} ({})", cause(error))),
        (None, None) => Fault::new(FaultKind::Trap, format!("the plugin trapped{}: {}", place(error), cause(error))),
    }
}

fn limit_passed(error: &wasmtime::Error, guest: &Guest, limits: &Limits) -> Option<Fault> {
    if let Some(fault) = error.downcast_ref::<Fault>() {
        return Some(fault.clone());
    }
    if guest.wasi.as_ref().is_some_and(|wasi| wasi.revoked) {
        return Some(guest.deadline.fault());
    }
    if error.downcast_ref::<Trap>() == Some(&Trap::StackOverflow) {
        let message = format!("the plugin recursed past its stack limit of {STACK_BYTES} bytes{}", place(error));
        return Some(Fault::new(FaultKind::Stack, message));
    }
    transfer::transfer_fault(error, limits)
}

fn cause(error: &wasmtime::Error) -> String {
    clip(&error.root_cause().to_string(), 400).to_owned()
}

/// The innermost function that has a name.
fn place(error: &wasmtime::Error) -> String {
    let frames = error.downcast_ref::<WasmBacktrace>().map(WasmBacktrace::frames).unwrap_or_default();
    let name = frames.iter().find_map(|frame| frame.func_name());
    name.map(|name| format!(" in `{}`", clip(name, 200))).unwrap_or_default()
}
