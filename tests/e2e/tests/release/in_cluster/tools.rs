//! The programs that an operator would use, and the files that they are given.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use trimtab_local::ADMIN;
use trimtab_harness::plugins::stdout;
use trimtab_harness::{TestCluster, compile_cache, host_binary};
use trimtab_toolchain::find_on_path;
use trimtab_toolchain::tools::{DEPLOY, PROMETHEUS};

/// The namespace that the manual installs into.
pub const NAMESPACE: &str = "trimtab-system";

/// One of [`DEPLOY`].
pub fn tool(name: &str) -> Command {
    Command::new(DEPLOY.ensure().unwrap().join(name))
}

/// Helm, as the cluster's admin.
pub fn helm(cluster: &TestCluster, arguments: &[&str]) -> Command {
    let mut helm = tool("helm");
    helm.env("KUBECONFIG", cluster.kubeconfig(ADMIN).unwrap()).env("HOME", cluster.dir());
    helm.args(["--namespace", NAMESPACE]).args(arguments);
    helm
}

/// The promtool on `PATH`, else the cache's.
pub fn promtool(arguments: &[&str]) -> Command {
    let program = find_on_path("promtool").unwrap_or_else(|| PROMETHEUS.ensure().unwrap().join("promtool"));
    let mut command = Command::new(program);
    command.args(arguments);
    command
}

/// `cargo xtask TASK`, for the binary under test.
pub fn xtask(task: &str) -> Command {
    let program = compile_cache().with_file_name("xtask");
    assert!(program.exists(), "{} is missing; run `cargo xtask test`", program.display());
    let mut command = Command::new(program);
    command.arg(task).arg("--binary").arg(host_binary());
    command
}

/// The release file with this ending: from `TRIMTAB_DIST`, else packed from the binary under test.
pub fn released(ending: &str) -> PathBuf {
    static DIR: LazyLock<PathBuf> = LazyLock::new(|| {
        let dir = env::var_os("TRIMTAB_DIST").map(PathBuf::from).unwrap_or_else(|| {
            let dir = compile_cache().with_file_name("test-dist");
            let _ = fs::remove_dir_all(&dir);
            stdout(xtask("dist").arg("--out").arg(&dir));
            dir
        });
        stdout(Command::new("sha256sum").args(["--check", "--strict", "SHA256SUMS"]).current_dir(&dir));
        dir
    });
    file_ending(&DIR, ending)
}

fn file_ending(dir: &Path, ending: &str) -> PathBuf {
    let files = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    let mut found: Vec<_> = files.filter(|file| file.to_string_lossy().ends_with(ending)).collect();
    assert_eq!(found.len(), 1, "{} must have one file that ends in {ending}", dir.display());
    found.remove(0)
}
