//! Write Trimtab plugins in Rust.
