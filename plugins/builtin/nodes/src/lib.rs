//! The controllers of Nodes, as three plugins in one component.

mod eviction;
mod lifecycle;
mod ttl;

trimtab_plugin_common::shared_component!(Nodes {
    "node-lifecycle" => lifecycle::NodeLifecycle,
    "taint-eviction" => eviction::TaintEviction,
    "ttl" => ttl::Ttl,
});
