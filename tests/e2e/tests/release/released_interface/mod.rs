//! Holds the interface to each release's copy in `tests/frozen`. Only compatible growth passes.

mod components;
mod programs;
mod rust_items;
mod schemas;
mod sdks;
mod wit;

use std::fs;
use std::path::{Path, PathBuf};

use trimtab_harness::checkout;

/// The folder of each release.
fn releases() -> Vec<PathBuf> {
    let folders: Vec<_> = fs::read_dir(checkout("tests/frozen")).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!folders.is_empty());
    folders
}

fn read(file: impl AsRef<Path>) -> String {
    fs::read_to_string(&file).unwrap_or_else(|error| panic!("cannot read {}: {error}", file.as_ref().display()))
}
