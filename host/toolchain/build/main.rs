//! Writes the list of the built-in plugins, and the bindings for Go and C.

#[cfg(feature = "components")]
mod bindings;
mod builtins;

use std::env;
use std::path::PathBuf;

fn main() -> anyhow::Result<()> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    #[cfg(feature = "components")]
    bindings::generate(&out)?;
    builtins::generate(&out)
}
