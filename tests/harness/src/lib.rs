//! The harness for tests against a real control plane.
//!
//! Each test has a control plane to itself while it runs, and runs the host as a child process: the binary that `TRIMTAB_BIN` names,
//! else the one that `cargo xtask test` has just built. Helpers panic on failure.
//!
//! ```no_run
//! use trimtab_harness::{TestCluster, kinds::REPLICA_SET, workloads};
//! # async fn example() {
//! let cluster = TestCluster::start().await;
//! let _host = cluster.host(&["--controllers=replicaset"]).await;
//! cluster.create(REPLICA_SET, workloads::replica_set("web", 3)).await;
//! cluster.wait_for(REPLICA_SET, "web", "/status/replicas", 3).await;
//! assert_eq!(cluster.count("create", "pods"), 3);
//! # }
//! ```

mod audit;
mod cluster;
pub mod differential;
mod etcd;
pub mod faults;
mod host;
pub mod lossy;
mod manager;
pub mod metrics;
mod paths;
pub mod pki;
pub mod plugins;
mod pool;
pub mod populate;
pub mod registry;
pub mod replicas;
pub mod server;
pub mod storage;
pub mod store;
pub mod swaps;
mod tls;
pub mod usage;
mod waiting;
pub mod webhooks;
pub mod workloads;

pub use audit::Request;
pub use cluster::{HOST_USER, RESTRICTED_USER, TestCluster, name_of};
pub use host::{TestHost, memory_bytes};
pub use manager::{Harness, Manager};
pub use paths::{checkout, compile_cache, host_binary, target_dir};
pub use trimtab_local::{Behaviour, Collection, Kind, Options, kinds};
pub use waiting::eventually;
