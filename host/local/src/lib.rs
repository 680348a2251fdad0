//! A local Kubernetes control plane with a simulated node.
