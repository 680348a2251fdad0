//! The programs that an operator would use, and the files that they are given.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use trimtab_harness::plugins::stdout;
use trimtab_harness::{TestCluster, checkout, compile_cache, host_binary};
use trimtab_local::ADMIN;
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
        let dir = env::var_os("TRIMTAB_DIST").map(PathBuf::from).unwrap_or_else(pack);
        stdout(Command::new("sha256sum").args(["--check", "--strict", "SHA256SUMS"]).current_dir(&dir));
        dir
    });
    file_ending(&DIR, ending)
}

/// The archive of the image with this name.
pub fn released_image(name: &str) -> PathBuf {
    released(&format!("/{name}-{}-linux-{}.oci.tar", env!("CARGO_PKG_VERSION"), env::consts::ARCH))
}

/// Packing compresses the binary twice and compiles every built-in, so it is repeated only once an input has changed.
fn pack() -> PathBuf {
    let mut inputs = Command::new("find");
    inputs.arg(host_binary()).arg(compile_cache().with_file_name("xtask"));
    inputs.args(["deploy", "LICENSE", "README.md"].map(checkout)).args(["-printf", "%p %s %T@\\n"]);
    let (inputs, dir) = (stdout(&mut inputs), compile_cache().with_file_name("test-dist"));
    let record = dir.join("inputs.txt");
    if !fs::read_to_string(&record).is_ok_and(|packed| packed == inputs) {
        let _ = fs::remove_dir_all(&dir);
        stdout(xtask("dist").arg("--out").arg(&dir));
        fs::write(record, inputs).unwrap();
    }
    dir
}

fn file_ending(dir: &Path, ending: &str) -> PathBuf {
    let files = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    let mut found: Vec<_> = files.filter(|file| file.to_string_lossy().ends_with(ending)).collect();
    assert_eq!(found.len(), 1, "{} must have one file that ends in {ending}", dir.display());
    found.remove(0)
}
