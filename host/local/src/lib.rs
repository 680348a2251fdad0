//! A local Kubernetes control plane with a simulated node, for `trimtab dev`, `trimtab demo` and the tests.
//!
//! [`Cluster`] runs a real etcd and kube-apiserver on loopback, [`Node`] stands in for the scheduler and the
//! kubelet, and [`Host`] runs `trimtab run` against them. Dropping any of them ends what it started. So does the
//! end of this process, however it comes.

mod api;
mod cluster;
mod credentials;
mod folder;
mod heartbeat;
mod host;
pub mod kinds;
mod lifecycle;
mod node;
mod port;
mod process;
mod volumes;

pub use api::Collection;
pub use cluster::{Cluster, Options};
pub use credentials::{ADMIN, User};
pub use heartbeat::SILENT;
pub use host::Host;
pub use kinds::Kind;
pub use lifecycle::{Behaviour, NODE_NAME};
pub use node::Node;
pub use port::Port;
pub use process::Process;
pub use trimtab_toolchain::ClusterBinaries;
