//! Runs a manager while things go wrong, and judges what it stored. `docs/faults.md` has the method.
//!
//! A [`Stage`] is a control plane with a [`Proxy`] in front and a [`Judge`] behind, on etcd's own watch.

pub mod churn;
mod convergence;
mod extras;
mod history;
mod judge;
pub mod lag;
mod proxy;
pub mod round;
mod stage;
mod story;
mod world;

pub use judge::{Judge, Rule, Violation};
pub use proxy::{FeedFault, Proxy, RequestFault, Weather};
pub use stage::{Stage, Verdict};
pub use world::Change;
