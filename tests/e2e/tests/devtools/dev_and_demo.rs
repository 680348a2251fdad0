//! `trimtab dev` and `trimtab demo` work outside the checkout, and leave nothing behind however they end.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, ensure};
use rustix::process::Signal;
use tempfile::TempDir;
use trimtab_harness::{compile_cache, eventually, host_binary, workloads};
use trimtab_local::{ClusterBinaries, Process};

/// One run of the binary, whose descendants are known by a variable that they inherit.
struct Run {
    process: Process,
    dir: TempDir,
}

impl Run {
    fn start(subcommand: &str) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let binaries = ClusterBinaries::ensure_all().unwrap();
        // The compile cache is the tests' own, so the programs have to be pointed out.
        let assets = dir.path().join("assets");
        fs::create_dir(&assets).unwrap();
        let programs = [Some(binaries.etcd), Some(binaries.api_server), binaries.controller_manager, binaries.kubectl];
        for program in programs.into_iter().flatten() {
            std::os::unix::fs::symlink(&program, assets.join(program.file_name().unwrap())).unwrap();
        }
        let mut command = Command::new(host_binary());
        command.arg(subcommand).current_dir(dir.path());
        command.env("KUBEBUILDER_ASSETS", assets).env("TRIMTAB_CACHE_DIR", compile_cache());
        Self { process: Process::spawn(&mut command, Some(&dir.path().join("output"))).unwrap(), dir }
    }

    /// What follows `marker` on its line of the output.
    async fn wait_for(&mut self, marker: &str) -> String {
        eventually(&format!("the output has {marker:?}"), async || {
            let running = self.process.check();
            let output = self.process.log();
            let rest = output.split_once(marker).and_then(|(_, rest)| rest.split_once('\n'));
            if rest.is_none() {
                running.unwrap();
            }
            Ok(rest.with_context(|| format!("it is:\n{output}"))?.0.to_owned())
        })
        .await
    }

    /// The names of the live processes of this run.
    fn processes(&self) -> Vec<String> {
        let mark = format!("KUBEBUILDER_ASSETS={}", self.dir.path().join("assets").display());
        let ours = |process: &PathBuf| {
            let environment = fs::read(process.join("environ")).unwrap_or_default();
            environment.split(|byte| *byte == 0).any(|variable| variable == mark.as_bytes())
        };
        let processes = fs::read_dir("/proc").unwrap().filter_map(|entry| Some(entry.ok()?.path())).filter(ours);
        processes.filter_map(|process| Some(fs::read_to_string(process.join("comm")).ok()?.trim().to_owned())).collect()
    }

    /// Signals the command alone, not its process group, and returns its exit code once everything is gone.
    async fn end_with(mut self, signal: Signal) -> Option<i32> {
        let folder = PathBuf::from(self.wait_for(" from ").await);
        let running = self.processes();
        assert!(folder.exists() && ["etcd", "kube-apiserver"].iter().all(|name| running.contains(&name.to_string())));
        self.process.signal(signal).unwrap();
        let status = self.process.wait().await.unwrap();
        self.assert_nothing_is_left().await;
        assert!(!folder.exists());
        status.code()
    }

    async fn assert_nothing_is_left(&self) {
        eventually("every process has ended", async || {
            let left = self.processes();
            ensure!(left.is_empty(), "{left:?} remain");
            Ok(())
        })
        .await;
    }
}

#[tokio::test]
async fn the_demo_converges_all_three_workloads_and_exits_0() {
    let mut demo = Run::start("demo");
    let folder = PathBuf::from(demo.wait_for(" from ").await);
    let status = demo.process.wait().await.unwrap();
    let output = demo.process.log();
    assert!(status.success(), "{output}");
    for sight in ["3 Pods, 3 ready", "endpoints/web   10.", "4 of 4 succeeded, Complete", "one of them new"] {
        assert!(output.lines().any(|line| line.contains('✓') && line.contains(sight)), "{sight:?}:\n{output}");
    }
    assert!(!folder.exists());
    demo.assert_nothing_is_left().await;
}

#[tokio::test]
async fn dev_serves_kubectl_and_collects_garbage_until_ctrl_c() {
    let mut dev = Run::start("dev");
    let kubeconfig = dev.wait_for("export KUBECONFIG=").await;
    let dir = dev.dir.path();
    let kubectl = |arguments: &str| {
        let mut command = Command::new(dir.join("assets/kubectl"));
        command.args(arguments.split(' ')).current_dir(dir).env("KUBECONFIG", &kubeconfig).env("KUBECACHEDIR", dir);
        let output = command.output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    let mut set = workloads::replica_set("web", 2);
    (set["apiVersion"], set["kind"]) = ("apps/v1".into(), "ReplicaSet".into());
    fs::write(dir.join("web.json"), set.to_string()).unwrap();

    kubectl("create --validate=false --filename=web.json");
    kubectl("wait --for=jsonpath={.status.readyReplicas}=2 --timeout=120s replicaset/web");
    kubectl("delete --cascade=foreground --timeout=120s replicaset/web");
    assert_eq!(kubectl("get pods --output=name"), "");
    assert_eq!(dev.end_with(Signal::INT).await, Some(0));
}

#[tokio::test]
async fn a_terminated_demo_fails_and_leaves_nothing() {
    let mut demo = Run::start("demo");
    demo.wait_for("A ReplicaSet asks").await;
    assert_eq!(demo.end_with(Signal::TERM).await, Some(1));
}

#[tokio::test]
async fn a_killed_dev_leaves_nothing() {
    let mut dev = Run::start("dev");
    dev.wait_for("The cluster is ready").await;
    assert_eq!(dev.end_with(Signal::KILL).await, None);
}

#[tokio::test]
async fn a_hangup_during_the_start_leaves_nothing() {
    let mut dev = Run::start("dev");
    dev.wait_for("Starting Trimtab").await;
    assert_eq!(dev.end_with(Signal::HUP).await, Some(0));
}
