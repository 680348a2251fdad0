//! Runs Trimtab plugins as WebAssembly components, within limits.
