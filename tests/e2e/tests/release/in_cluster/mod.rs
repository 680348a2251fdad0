//! What is released and what is in `deploy` works on a real API server. There is no kubelet: see `container`.

mod container;
mod fairness;
mod installation;
mod manifests;
mod monitoring;
mod released;
mod tools;
