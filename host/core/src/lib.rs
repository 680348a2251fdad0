//! Trimtab's decisions, free of I/O: the cache, subscriptions, work queues, grants, and the execution of plans.
//!
//! Start at [`coordinator`], which joins the parts. Nothing here knows a kind, reads a clock or
//! opens a connection, so every promise can be tested as data in, data out.

// Each module uses only those above it.
pub mod text;
pub mod token_bucket;

pub mod json;

pub mod protobuf;

pub mod api;

pub mod cache;

pub mod reconcile;

pub mod validate;

pub mod webhook;

pub mod execute;

pub mod controller;

pub mod coordinator;
