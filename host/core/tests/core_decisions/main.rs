//! The core's promises, as data in and data out on a paused clock.

mod any_kind;
mod budgets;
mod creates;
mod events;
mod execution;
mod expectations;
mod extensions;
mod harness;
mod http;
mod ignorance;
mod metrics;
mod narrowing;
mod preconditions;
mod properties;
mod queue;
mod reconciles;
mod scans;
mod validation;
mod watches;
mod webhooks;
