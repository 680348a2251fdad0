//! One budget for all memories and tables of an instance.

use wasmtime::ResourceLimiter;

use crate::engine::{CORE_INSTANCES, TABLE_ELEMENTS};

pub(crate) struct MemoryBudget {
    limit: usize,
    used: usize,
    /// A guest's allocator often aborts without a word, so the refusal is kept for the fault.
    refusal: Option<Shortage>,
}

enum Shortage {
    Bytes(usize),
    TableElements(usize),
}

impl MemoryBudget {
    pub(crate) fn new(limit: usize) -> Self {
        Self { limit, used: 0, refusal: None }
    }

    pub(crate) fn used(&self) -> usize {
        self.used
    }

    /// What the guest was last refused.
    pub(crate) fn refusal(&self) -> Option<String> {
        Some(match self.refusal.as_ref()? {
            Shortage::Bytes(bytes) => {
                format!("the plugin needed {bytes} bytes, over its memory limit of {} bytes", self.limit)
            }
            Shortage::TableElements(elements) => {
                format!("the plugin needed a table of {elements} elements, over the limit of {TABLE_ELEMENTS}")
            }
        })
    }

    fn grow(&mut self, bytes: usize, within_own_maximum: bool) -> bool {
        let wanted = self.used.saturating_add(bytes);
        if wanted > self.limit {
            self.refusal = Some(Shortage::Bytes(wanted));
            return false;
        }
        if within_own_maximum {
            self.used = wanted;
        }
        within_own_maximum
    }
}

impl ResourceLimiter for MemoryBudget {
    fn memory_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> wasmtime::Result<bool> {
        Ok(self.grow(desired.saturating_sub(current), maximum.is_none_or(|maximum| desired <= maximum)))
    }

    fn table_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> wasmtime::Result<bool> {
        if desired > TABLE_ELEMENTS {
            self.refusal = Some(Shortage::TableElements(desired));
            return Ok(false);
        }
        let bytes = desired.saturating_sub(current) * size_of::<usize>();
        Ok(self.grow(bytes, maximum.is_none_or(|maximum| desired <= maximum)))
    }

    fn instances(&self) -> usize {
        CORE_INSTANCES as usize
    }
}
