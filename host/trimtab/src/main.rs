//! Kubernetes controllers as sandboxed WebAssembly plugins.
fn main() {}
