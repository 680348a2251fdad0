//! How code is compiled, and how much room instances get.

use wasmtime::component::Component;
use wasmtime::{Config, Enabled, Engine, PoolingAllocationConfig, WasmBacktraceDetails};

use crate::load_error::LoadError;

/// Each slot holds one memory and a few tables. Below 128, wasmtime keeps the slots in one list,
/// so that any thread finds the one that is warm for its plugin.
pub(crate) const SLOTS: u32 = 120;
/// Of those, these are kept for webhooks.
pub(crate) const WEBHOOK_SLOTS: u32 = 24;
const TABLES_PER_SLOT: u32 = 4;
/// All calls of one component together hold no more than this.
const SLOTS_PER_COMPONENT: u32 = 8;
const CALLS_PER_COMPONENT: u32 = 4;
pub(crate) const TABLE_ELEMENTS: usize = 500_000;
/// A Python component has about forty.
pub(crate) const CORE_INSTANCES: u32 = 256;
/// Half of a thread's stack; the rest is for the host's functions.
pub(crate) const STACK_BYTES: usize = 1 << 20;

/// The settings that shape compiled code, which the host and the compiling child must share.
fn config() -> wasmtime::Result<Config> {
    let mut config = Config::new();
    // Naming the target turns off CPU detection: a cache works on any CPU of the architecture.
    config.target(&target_lexicon::HOST.to_string())?;
    config.epoch_interruption(true);
    config.cranelift_nan_canonicalization(true);
    config.relaxed_simd_deterministic(true);
    config.max_wasm_stack(STACK_BYTES);
    config.memory_init_cow(true);
    // Traps are reported by function name, which needs none of these tables.
    config.native_unwind_info(false).generate_address_map(false);
    config.wasm_backtrace_details(WasmBacktraceDetails::Disable);
    Ok(config)
}

/// An engine that maps each instance's memory anew.
pub(crate) fn on_demand() -> wasmtime::Result<Engine> {
    Engine::new(&config()?)
}

/// An engine with [`SLOTS`] slots. It reserves about 4 GiB of address space for each.
pub(crate) fn pooled() -> wasmtime::Result<Engine> {
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(SLOTS)
        .total_memories(SLOTS)
        .total_tables(SLOTS * TABLES_PER_SLOT)
        .total_core_instances(SLOTS * CORE_INSTANCES)
        .total_stacks(0)
        .max_core_instances_per_component(CORE_INSTANCES)
        .max_memories_per_module(SLOTS_PER_COMPONENT)
        .max_tables_per_module(SLOTS_PER_COMPONENT * TABLES_PER_SLOT)
        .table_elements(TABLE_ELEMENTS)
        .max_core_instance_size(16 << 20)
        .max_component_instance_size(32 << 20)
        .max_unused_warm_slots(16)
        .table_keep_resident(16 << 10);
    // Resetting the dirty pages in place saves the next call its page faults. Without the scan,
    // wasmtime would instead clear, and so make resident, pages that the guest never touched.
    if PoolingAllocationConfig::is_pagemap_scan_available() {
        pool.pagemap_scan(Enabled::Auto).linear_memory_keep_resident(512 << 10);
    }
    Engine::new(config()?.allocation_strategy(pool))
}

/// A component's part of the pool.
pub(crate) struct Share {
    pub(crate) slots_per_call: u32,
    pub(crate) calls_at_once: u32,
}

impl Share {
    pub(crate) fn of(component: &Component) -> Result<Self, LoadError> {
        let needs = component.resources_required().ok_or_else(|| LoadError::TooLarge("it imports a module".into()))?;
        let slots_per_call = needs.num_memories.max(needs.num_tables.div_ceil(TABLES_PER_SLOT)).max(1);
        if slots_per_call > SLOTS_PER_COMPONENT {
            return Err(LoadError::TooLarge(format!(
                "it has {} memories and {} tables, and the limits are {SLOTS_PER_COMPONENT} and {}",
                needs.num_memories,
                needs.num_tables,
                SLOTS_PER_COMPONENT * TABLES_PER_SLOT
            )));
        }
        let calls_at_once = (SLOTS_PER_COMPONENT / slots_per_call).min(CALLS_PER_COMPONENT);
        Ok(Self { slots_per_call, calls_at_once })
    }
}
