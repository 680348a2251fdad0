//! Trimtab's decisions, free of I/O: trimming, cache, subscriptions, queues and grants.
//!
//! Start at [`coordinator`], which joins the parts. Nothing here knows a kind, reads a clock or
//! opens a connection, so every promise can be tested as data in, data out.

pub mod cache;
pub mod check;
pub mod contract;
pub mod coordinator;
pub mod deletions;
pub mod events;
pub mod execution;
pub mod grant;
mod guards;
pub mod inputs;
pub mod insight;
pub mod limits;
pub mod manifest;
pub mod memory;
pub mod names;
pub mod object;
pub mod outcome;
pub mod path;
pub mod plan;
pub mod projection;
pub mod query;
pub mod queue;
pub mod rate;
pub mod recording;
pub mod render;
pub mod report;
pub mod selector;
pub mod snapshot;
pub mod store;
pub mod wait;
pub mod wire;

mod applied;
mod feed;
mod lane;
mod order;
mod partial;
mod scan;
mod subscriptions;
mod term;
mod trim;
