//! Runs a manager while things go wrong, and judges what it stored. `docs/faults.md` has the method.
//!
//! A [`FaultEnv`] is a control plane with a [`Proxy`] in front and a [`Judge`] behind, on etcd's own watch.

pub mod churn;
mod cleanup_judge;
mod cleanup_script;
mod cluster_judge;
mod cluster_script;
mod convergence;
mod env;
mod history;
mod judge;
pub mod lag;
mod proxy;
pub mod round;
mod script;
mod simulation;
mod workload_rules;
mod workload_script;
mod world;

pub use cleanup_judge::CleanupJudge;
pub use cluster_judge::ClusterJudge;
pub use env::{FaultEnv, Verdict, proxy_for};
pub use judge::{Judge, Rule, Violation};
pub use proxy::{Connections, FaultProfile, Proxy, RequestFault, WatchFault};
pub use world::Change;
