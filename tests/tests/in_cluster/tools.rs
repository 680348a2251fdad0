//! The programs that an operator would use, and the files that they are given.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use trimtab_local::ADMIN;
use trimtab_tests::plugins::stdout;
use trimtab_tests::{TestCluster, compile_cache, host_binary};
use trimtab_toolchain::{Environment, cache_dir, find_on_path};

/// The chart is packaged with Helm 4, so installing it with Helm 3 tries both.
const TOOLS: Environment = Environment {
    name: "deploy-tools",
    purpose: "Helm, bubblewrap and skopeo",
    packages: &["kubernetes-helm=3.15.1", "bubblewrap", "skopeo"],
    alternative: "leave out the tests in `in_cluster`",
};

/// The namespace that the manual installs into.
pub const NAMESPACE: &str = "trimtab-system";

/// One of [`TOOLS`].
pub fn tool(name: &str) -> Command {
    Command::new(TOOLS.ensure().unwrap().join(name))
}

/// Helm, as the cluster's admin.
pub fn helm(cluster: &TestCluster, arguments: &[&str]) -> Command {
    let mut helm = tool("helm");
    helm.env("KUBECONFIG", cluster.kubeconfig(ADMIN).unwrap()).env("HOME", cluster.dir());
    helm.args(["--namespace", NAMESPACE]).args(arguments);
    helm
}

/// The promtool on `PATH`, else Debian's, unpacked into the cache: conda-forge's Prometheus lacks it.
pub fn promtool(arguments: &[&str]) -> Command {
    static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| find_on_path("promtool").unwrap_or_else(unpack_promtool));
    let mut command = Command::new(&*PROGRAM);
    command.args(arguments);
    command
}

fn unpack_promtool() -> PathBuf {
    let cache = cache_dir().unwrap();
    let program = cache.join("promtool");
    if !program.exists() {
        let apt = find_on_path("apt-get").expect("promtool is on PATH, or apt-get is there to fetch it");
        fs::create_dir_all(&cache).unwrap();
        let work = tempfile::tempdir_in(&cache).unwrap();
        // With folders of its own, apt needs no root and changes nothing.
        fs::create_dir(work.path().join("partial")).unwrap();
        let apt = |arguments: &[&str]| {
            let own = ["Dir::State::Lists", "Dir::Cache"].map(|key| format!("-o{key}={}", work.path().display()));
            let mut command = Command::new(&apt);
            command.args(own).args(arguments).current_dir(work.path());
            command
        };
        stdout(&mut apt(&["update"]));
        // Later releases have split it off.
        if !apt(&["download", "promtool"]).output().unwrap().status.success() {
            stdout(&mut apt(&["download", "prometheus"]));
        }
        stdout(Command::new("dpkg-deb").arg("--extract").arg(file_ending(work.path(), ".deb")).arg(work.path()));
        fs::rename(work.path().join("usr/bin/promtool"), &program).unwrap();
    }
    program
}

/// A path in the checkout.
pub fn source(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().join(path)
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
