//! Where the checkout and its build are.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs};

/// A path in the checkout.
pub fn checkout(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("the harness is in the checkout").join(relative)
}

/// The `trimtab` binary under test: the one that `TRIMTAB_BIN` names, else the one that was built with this program.
pub fn host_binary() -> PathBuf {
    let binary = env::var_os("TRIMTAB_BIN").map_or_else(|| profile_dir().join("trimtab"), PathBuf::from);
    (binary.canonicalize()).unwrap_or_else(|_| panic!("{} is missing; run `cargo xtask test`", binary.display()))
}

/// The compile cache that all tests share, so that each component is compiled once.
pub fn compile_cache() -> PathBuf {
    let cache = profile_dir().join("test-cache");
    // As TRIMTAB_CACHE_DIR, it is to have the same components as it has as --cache-dir.
    let _ = fs::create_dir_all(&cache).and_then(|()| symlink(".", cache.join("compiled")));
    cache
}

/// Cargo's target folder.
pub fn target_dir() -> PathBuf {
    profile_dir().parent().expect("this program is in a target folder").to_owned()
}

/// `target/debug` or `target/release`. Cargo puts a test one folder below it.
fn profile_dir() -> PathBuf {
    let program = env::current_exe().expect("this program knows its own path");
    program.ancestors().skip(1).find(|dir| !dir.ends_with("deps")).expect("it is in a target folder").to_owned()
}
