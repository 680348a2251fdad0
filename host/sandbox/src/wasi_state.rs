//! What WASI keeps for one instance: its handles, and the streams that carry its output to the log.

use bytes::Bytes;
use wasmtime::component::ResourceTable;
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamResult};
use wasmtime_wasi::{WasiCtx, async_trait};

use crate::guest_output::{Pipe, SharedOutput};

/// Streams, timers and the like that a guest may hold at once.
pub(crate) const HANDLES: usize = 10_000;
const WRITE_BYTES: usize = 64 << 10;

pub(crate) struct Wasi {
    pub(crate) context: WasiCtx,
    pub(crate) handles: ResourceTable,
    /// The deadline passed, and the guest's handles were taken away.
    pub(crate) revoked: bool,
}

impl Wasi {
    pub(crate) fn new(output: &SharedOutput) -> Self {
        let mut builder = WasiCtx::builder();
        builder.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false);
        builder.stdout(Capture(output.clone(), Pipe::Stdout)).stderr(Capture(output.clone(), Pipe::Stderr));
        let mut handles = ResourceTable::new();
        handles.set_max_capacity(HANDLES);
        Self { context: builder.build(), handles, revoked: false }
    }
}

/// Stdout or stderr. It takes every write, so that a full log does not change the guest's course.
#[derive(Clone)]
struct Capture(SharedOutput, Pipe);

impl IsTerminal for Capture {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Capture {
    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }

    /// Only WASI 0.3 asks for this, and it is not linked.
    fn async_stream(&self) -> Box<dyn tokio::io::AsyncWrite + Send + Sync> {
        Box::new(tokio::io::sink())
    }
}

#[async_trait]
impl Pollable for Capture {
    async fn ready(&mut self) {}
}

impl OutputStream for Capture {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.0.lock().write(self.1, &bytes);
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(WRITE_BYTES)
    }
}
