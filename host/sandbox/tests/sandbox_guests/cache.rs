//! A sound cache saves the compile, and an unsound one costs no more than that.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use tempfile::tempdir;
use trimtab_sandbox::{CompileLimits, LoadError, Sandbox};

use crate::support::*;

fn plugin(number: u32) -> Vec<u8> {
    Guest { items: &words(1024, &[number]), ..Guest::reconciling(&call("remember", &[1024, 1])) }.wasm()
}

async fn assert_runs(sandbox: &Sandbox, number: u32) {
    let component = sandbox.load(&plugin(number)).await.unwrap();
    assert_eq!(remembered(&component.reconcile(Snapshot::default(), &roomy()).await), [number as u8]);
}

fn compiling(dirs: &[&Path]) -> Sandbox {
    Sandbox::new(options(dirs, &[COMPILER])).unwrap()
}

/// Can load only what is cached.
fn not_compiling(dirs: &[&Path]) -> Sandbox {
    Sandbox::new(options(dirs, &["false"])).unwrap()
}

async fn assert_not_cached(dir: &Path, number: u32) {
    let loaded = not_compiling(&[dir]).load(&plugin(number)).await;
    assert!(matches!(loaded, Err(LoadError::Compiler(_))), "{loaded:?}");
}

fn files(dir: &Path) -> Vec<PathBuf> {
    fs::read_dir(dir.join("v1")).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[tokio::test]
async fn a_restart_loads_from_one_owner_only_file() {
    let dir = tempdir().unwrap();
    assert_runs(&compiling(&[dir.path()]), 1).await;
    let [file] = &files(dir.path())[..] else { panic!("expected one file") };
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_runs(&not_compiling(&[dir.path()]), 1).await;
}

#[tokio::test]
async fn later_directories_are_read_but_not_written() {
    let (first, image) = (tempdir().unwrap(), tempdir().unwrap());
    assert_runs(&compiling(&[image.path()]), 1).await;
    assert_runs(&not_compiling(&[first.path(), image.path()]), 1).await;
    assert_runs(&compiling(&[first.path(), image.path()]), 2).await;
    assert_eq!((files(first.path()).len(), files(image.path()).len()), (1, 1));
}

#[tokio::test]
async fn an_unsound_file_is_never_loaded_and_is_replaced() {
    let (dir, elsewhere) = (tempdir().unwrap(), tempdir().unwrap());
    assert_runs(&compiling(&[elsewhere.path()]), 2).await;
    assert_runs(&compiling(&[dir.path()]), 1).await;
    let (file, other_plugin) = (files(dir.path()).remove(0), files(elsewhere.path()).remove(0));
    let sound = fs::read(&file).unwrap();
    let mut flipped = sound.clone();
    flipped[sound.len() / 2] ^= 1;
    let spoilers: [&dyn Fn() -> std::io::Result<()>; 6] = [
        &|| fs::write(&file, &flipped),
        &|| fs::write(&file, &sound[..sound.len() / 2]),
        &|| fs::write(&file, ""),
        &|| fs::rename(&other_plugin, &file),
        &|| fs::set_permissions(&file, Permissions::from_mode(0o620)),
        &|| fs::rename(&file, &other_plugin).and_then(|()| symlink(&other_plugin, &file)),
    ];
    for spoil in spoilers {
        spoil().unwrap();
        assert_not_cached(dir.path(), 1).await;
        assert_runs(&compiling(&[dir.path()]), 1).await;
        assert_runs(&not_compiling(&[dir.path()]), 1).await;
    }
}

#[tokio::test]
async fn a_directory_that_others_may_write_is_left_alone() {
    let dir = tempdir().unwrap();
    assert_runs(&compiling(&[dir.path()]), 1).await;
    fs::set_permissions(dir.path().join("v1"), Permissions::from_mode(0o777)).unwrap();
    assert_not_cached(dir.path(), 1).await;
    assert_runs(&compiling(&[dir.path()]), 2).await;
    assert_eq!(files(dir.path()).len(), 1);
}

#[tokio::test]
async fn an_unwritable_cache_fails_no_load() {
    let not_a_directory = tempfile::NamedTempFile::new().unwrap();
    assert_runs(&compiling(&[not_a_directory.path()]), 1).await;
}

#[tokio::test]
async fn a_full_cache_drops_what_was_loaded_longest_ago() {
    let dir = tempdir().unwrap();
    assert_runs(&compiling(&[dir.path()]), 1).await;
    let cache_bytes = files(dir.path())[0].metadata().unwrap().len() * 5 / 2;
    let limits = CompileLimits { cache_bytes, ..CompileLimits::default() };
    let sandbox = Sandbox::with_compile_limits(options(&[dir.path()], &[COMPILER]), limits).unwrap();
    let still_loaded = sandbox.load(&plugin(2)).await.unwrap();
    for number in [1, 3] {
        assert_runs(&sandbox, number).await;
    }
    assert_not_cached(dir.path(), 2).await;
    for number in [1, 3] {
        assert_runs(&not_compiling(&[dir.path()]), number).await;
    }
    assert_eq!(remembered(&still_loaded.reconcile(Snapshot::default(), &roomy()).await), [2]);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn code_is_mapped_from_the_cache_until_the_component_is_dropped() {
    let dir = tempdir().unwrap();
    let mapped = || fs::read_to_string("/proc/self/maps").unwrap().contains(dir.path().to_str().unwrap());
    let sandbox = compiling(&[dir.path()]);
    let component = sandbox.load(&plugin(1)).await.unwrap();
    component.reconcile(Snapshot::default(), &roomy()).await.result.unwrap();
    assert!(mapped());
    drop(component);
    assert!(!mapped());
}
