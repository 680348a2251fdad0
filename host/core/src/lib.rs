//! Trimtab's decisions, free of I/O: trimming, cache, subscriptions, queues and grants.

pub mod inputs;
pub mod limits;
pub mod manifest;
pub mod names;
pub mod outcome;
pub mod plan;
pub mod query;
