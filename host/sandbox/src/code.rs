//! A component's compiled code in memory.

use std::fs::File;
use std::io::{Read, Seek};
use std::os::fd::AsRawFd;

use rustix::mm::{Advice, madvise};
use wasmtime::Engine;
use wasmtime::component::Component;

/// Compiled code.
#[derive(Clone)]
pub(crate) struct Code {
    pub component: Component,
    is_mapped: bool,
}

#[allow(unsafe_code, reason = "wasmtime cannot check compiled code")]
impl Code {
    /// Maps the file, so that only the pages in use are resident. Where that is not allowed, as on a
    /// `noexec` volume, the code is copied instead.
    pub fn load(engine: &Engine, mut file: File) -> wasmtime::Result<Self> {
        // SAFETY: the file is our compiler's output, either fresh or verified by the cache. The path
        // names this very file, and cache files are replaced by renaming, never changed in place.
        match unsafe { Component::deserialize_file(engine, format!("/proc/self/fd/{}", file.as_raw_fd())) } {
            Ok(component) => Ok(Self { component, is_mapped: true }),
            Err(_) => {
                let mut code = Vec::new();
                file.rewind()?;
                file.read_to_end(&mut code)?;
                // SAFETY: the same bytes.
                Ok(Self { component: unsafe { Component::deserialize(engine, code) }?, is_mapped: false })
            }
        }
    }

    /// Leaves its pages to the page cache. Those that are needed again are mapped again.
    pub fn release_pages(&self) {
        let range = self.component.image_range();
        if self.is_mapped {
            // SAFETY: the component keeps the mapping alive, and wasmtime never writes to it, so the file has the same.
            let _ = unsafe {
                madvise(range.start.cast_mut().cast(), range.end.addr() - range.start.addr(), Advice::LinuxDontNeed)
            };
        }
    }
}
