//! The host in the place of kube-controller-manager, with the flags, the user and the roles that kubeadm gives that.

mod flags;
mod handover;
mod identity;
mod secure_port;

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use trimtab_harness::pki::{openssl, request};
use trimtab_harness::{Manager, Options, TestCluster, checkout, compile_cache, host_binary};
use trimtab_local::{ADMIN, Process};
use trimtab_toolchain::ClusterBinaries;

const NAME: &str = "kube-controller-manager";
const USER: &str = "system:kube-controller-manager";

fn support() -> Value {
    serde_saphyr::from_str(&fs::read_to_string(checkout("plugins/kube-controller-manager.yaml")).unwrap()).unwrap()
}

/// One that records the requests of the manager and of each of its accounts.
async fn start_cluster() -> TestCluster {
    let accounts = support()["accounts"].as_object().unwrap().clone();
    let accounts = accounts.values().map(|name| name.as_str().unwrap()).chain(["trimtab-plugins"]);
    let users = accounts.map(|name| format!("system:serviceaccount:kube-system:{name}")).chain([USER.to_owned()]);
    let cluster = TestCluster::start_exactly(Options { audited_users: users.collect(), ..Options::default() }).await;
    log_in_as(&cluster, USER);
    cluster
}

/// Writes `NAME.crt` and `NAME.key` into the cluster's folder, signed by the authority in `authority`.
fn issue(cluster: &TestCluster, authority: &Path, name: &str, subject: &str) -> [PathBuf; 2] {
    let [csr, certificate, key] = ["csr", "crt", "key"].map(|end| cluster.dir().join(format!("{name}.{end}")));
    fs::write(&csr, request(subject, &["extendedKeyUsage=clientAuth"], &key)).unwrap();
    let mut sign = openssl(&["x509", "-req", "-copy_extensions", "copy", "-CA", "ca.crt", "-CAkey", "ca.key"]);
    let signed = sign.arg("-in").arg(csr).arg("-out").arg(&certificate).current_dir(authority).output().unwrap();
    assert!(signed.status.success(), "{signed:?}");
    [certificate, key]
}

/// Writes the manager's kubeconfig, with a new client certificate.
fn log_in_as(cluster: &TestCluster, user: &str) {
    let [certificate, key] = issue(cluster, cluster.dir(), &user.replace(':', "-"), &format!("/CN={user}"));
    let mut config: Value = serde_json::from_slice(&fs::read(cluster.kubeconfig(ADMIN).unwrap()).unwrap()).unwrap();
    config["users"][0]["user"] = json!({"client-certificate": certificate, "client-key": key});
    fs::write(cluster.dir().join("controller-manager.conf"), config.to_string()).unwrap();
}

/// What kubeadm writes, apart from the port.
fn kubeadms_flags(cluster: &TestCluster) -> Vec<String> {
    let files = [
        ("kubeconfig", "controller-manager.conf"),
        ("authentication-kubeconfig", "controller-manager.conf"),
        ("authorization-kubeconfig", "controller-manager.conf"),
        ("client-ca-file", "ca.crt"),
    ];
    let files = files.map(|(flag, name)| format!("--{flag}={}", cluster.dir().join(name).display()));
    let others = "--bind-address=127.0.0.1 --cluster-name=kubernetes --controllers=*,bootstrapsigner,tokencleaner \
                  --leader-elect=true --use-service-account-credentials=true --secure-port=0";
    [&files[..], &cluster.controller_flags(), &Vec::from_iter(others.split_whitespace().map(String::from))].concat()
}

fn program(manager: Manager) -> Command {
    if manager == Manager::Upstream {
        return Command::new(ClusterBinaries::ensure_all().unwrap().controller_manager.unwrap());
    }
    let mut command = Command::new(host_binary());
    command.arg0(NAME).arg("--cache-dir").arg(compile_cache());
    command
}

/// A manager whose log is shown if the test fails.
struct Running(Process);

impl Drop for Running {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.0.log_tail(60));
        }
    }
}

fn start(cluster: &TestCluster, manager: Manager, further: &[&str]) -> Running {
    let log = cluster.dir().join(format!("{manager:?}-{}.log", rand::random::<u32>()));
    Running(Process::spawn(program(manager).args(kubeadms_flags(cluster)).args(further), Some(&log)).unwrap())
}

async fn wait_for_line(running: &Running, words: &[&str]) {
    trimtab_harness::eventually(&format!("the manager logs {words:?}"), async || {
        anyhow::ensure!(running.0.log().lines().any(|line| words.iter().all(|word| line.contains(word))), "it has not");
        Ok(())
    })
    .await;
}
