//! The host's side of one instance, and the `snapshot` and `log` imports.

use std::any::Any;

use trimtab_core::api::{Inputs, Limits};
use wasmtime::Result;
use wasmtime::component::{HasSelf, Linker};

use crate::bindings::{Reconciler, log, snapshot, wit};
use crate::deadline::Deadline;
use crate::fault::{Fault, FaultKind};
use crate::guest_output::{Level, SharedOutput};
use crate::memory::MemoryBudget;
use crate::random::{Randomness, Stream};
use crate::transfer;
use crate::wasi_state::Wasi;

const RANDOM_BYTES: u64 = 65_536;

/// Lets one linker serve every type of inputs, and still give them back.
pub(crate) trait AnyInputs: Inputs + Any {}

impl<I: Inputs> AnyInputs for I {}

pub(crate) struct Guest {
    /// `describe` and webhooks have none.
    pub(crate) inputs: Option<Box<dyn AnyInputs>>,
    pub(crate) now_ms: u64,
    pub(crate) randomness: Randomness,
    pub(crate) deadline: Deadline,
    pub(crate) memory: MemoryBudget,
    pub(crate) output: SharedOutput,
    /// Made on first use, since many guests import no WASI.
    pub(crate) wasi: Option<Wasi>,
    read_limit: usize,
    reads: usize,
    read_bytes: usize,
}

/// Adds the imports of Trimtab's own WIT.
pub(crate) fn add_to_linker(linker: &mut Linker<Guest>) -> Result<()> {
    Reconciler::add_to_linker::<_, HasSelf<Guest>>(linker, |guest| guest)
}

impl Guest {
    pub(crate) fn new(inputs: Option<Box<dyn AnyInputs>>, limits: &Limits, deadline: Deadline) -> Self {
        Self {
            now_ms: inputs.as_ref().map_or(0, |inputs| inputs.now_ms()),
            randomness: Randomness::new(inputs.as_ref().map_or([0; 32], |inputs| inputs.seed())),
            inputs,
            deadline,
            memory: MemoryBudget::new(limits.memory_bytes),
            output: SharedOutput::new(limits.log_bytes),
            wasi: None,
            read_limit: limits.reads,
            reads: 0,
            read_bytes: 0,
        }
    }

    /// Epochs are checked only in loops and on entering functions, which a long run of imports
    /// can do without. So imports check the deadline too.
    fn snapshot(&mut self) -> Result<&mut dyn AnyInputs> {
        self.deadline.check()?;
        self.inputs
            .as_deref_mut()
            .ok_or_else(|| wasmtime::format_err!("`describe` may not read the snapshot, and nor may a webhook"))
    }

    /// Reads outlive the call as subscriptions, so their size is limited as well as their number.
    fn count_read(&mut self, bytes: usize) -> Result<(), Fault> {
        self.reads += 1;
        self.read_bytes = self.read_bytes.saturating_add(bytes);
        let byte_limit = self.read_limit.saturating_mul(512).max(1 << 20);
        let message = if self.reads > self.read_limit {
            format!(
                "the plugin passed its limit of {} reads; one `select` can replace many `get` calls",
                self.read_limit
            )
        } else if self.read_bytes > byte_limit {
            format!(
                "the plugin's queries passed the {byte_limit} bytes that its limit of {} reads allows",
                self.read_limit
            )
        } else {
            return Ok(());
        };
        Err(Fault::new(FaultKind::Reads, message))
    }
}

impl wit::Host for Guest {}

impl snapshot::Host for Guest {
    fn controller(&mut self) -> Result<String> {
        Ok(self.snapshot()?.controller().to_owned())
    }

    fn current_key(&mut self) -> Result<wit::ObjectKey> {
        Ok(self.snapshot()?.key().into())
    }

    fn target(&mut self) -> Result<Option<String>> {
        Ok(self.snapshot()?.target())
    }

    fn get(&mut self, object: wit::ObjectRef) -> Result<Result<Option<String>, String>> {
        self.count_read(transfer::object_bytes(&object))?;
        Ok(self.snapshot()?.get(object.into()).map_err(|error| error.to_string()))
    }

    fn select(&mut self, kind: wit::ResourceKind, query: wit::Query) -> Result<Result<Vec<String>, String>> {
        self.count_read(transfer::query_bytes(&kind, &query))?;
        Ok(self.snapshot()?.select(kind.into(), query.into()).map_err(|error| error.to_string()))
    }

    fn now_ms(&mut self) -> Result<u64> {
        Ok(self.snapshot()?.now_ms())
    }

    fn monotonic_ms(&mut self) -> Result<u64> {
        Ok(self.snapshot()?.monotonic_ms())
    }

    fn random_bytes(&mut self, length: u32) -> Result<Vec<u8>> {
        self.snapshot()?;
        self.randomness.bytes(Stream::Snapshot, length.into(), RANDOM_BYTES)
    }

    fn config(&mut self) -> Result<String> {
        Ok(self.snapshot()?.config().to_owned())
    }

    fn memo(&mut self) -> Result<Vec<u8>> {
        Ok(self.snapshot()?.memo().to_vec())
    }

    fn outcomes(&mut self) -> Result<Vec<String>> {
        Ok(self.snapshot()?.outcomes())
    }
}

impl log::Host for Guest {
    fn log(&mut self, level: log::Level, message: String) -> Result<()> {
        let level = match level {
            log::Level::Debug => Level::Debug,
            log::Level::Info => Level::Info,
            log::Level::Warn => Level::Warn,
            log::Level::Error => Level::Error,
        };
        self.output.lock().log(level, &message);
        Ok(self.deadline.check()?)
    }
}
