//! The launcher and the simulated node, with no host.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::time::Duration;

use futures::StreamExt;
use kube::api::{DeleteParams, WatchEvent};
use rustix::process::{Pid, test_kill_process};
use serde_json::{Value, json};
use trimtab_local::kinds::{POD, SERVICE};
use trimtab_local::{ADMIN, Behaviour, Cluster, ClusterBinaries, Collection, Node, Options, Process, User};

fn pod(name: &str, restart_policy: &str) -> Value {
    let containers = json!([{ "name": "main", "image": "none" }]);
    json!({ "metadata": { "name": name }, "spec": { "restartPolicy": restart_policy, "containers": containers } })
}

async fn until(pods: &Collection, name: &str, holds: impl Fn(Option<&Value>) -> bool) -> Option<Value> {
    for _ in 0..1200 {
        let pod = pods.get(name).await.unwrap();
        if holds(pod.as_ref()) {
            return pod;
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    panic!("{name} stayed {:?}", pods.get(name).await);
}

fn in_phase(phase: &str) -> impl Fn(Option<&Value>) -> bool {
    move |pod| pod.is_some_and(|pod| pod["status"]["phase"] == phase)
}

#[tokio::test]
async fn a_cluster_runs_pods_across_a_restart_and_leaves_nothing_behind() {
    let binaries = ClusterBinaries::ensure_all().unwrap();
    let options = Options { users: vec![User::unprivileged("guest")], partial: true, ..Options::default() };
    let mut cluster = Cluster::start(&binaries, &options).await.unwrap();
    assert_eq!(cluster.kubeconfig(ADMIN).unwrap().metadata().unwrap().permissions().mode() & 0o777, 0o600);
    for (user, answer) in [(ADMIN, "yes\n"), ("guest", "no\n")] {
        let mut kubectl = Command::new(binaries.kubectl.as_ref().unwrap());
        kubectl.env("KUBECONFIG", cluster.kubeconfig(user).unwrap()).env("KUBECACHEDIR", cluster.dir());
        let output = kubectl.args(["auth", "can-i", "list", "pods"]).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stdout), answer, "{output:?}");
    }
    let spec = json!({ "ipFamilyPolicy": "RequireDualStack", "ports": [{ "port": 80 }] });
    let services = Collection::new(cluster.client(), SERVICE, Some("default"));
    let service = services.create(json!({ "metadata": { "name": "both" }, "spec": spec })).await.unwrap();
    assert_eq!(service["spec"]["ipFamilies"], json!(["IPv4", "IPv6"]));

    let pods = Collection::new(cluster.client(), POD, Some("default"));
    let node = Node::start(cluster.client(), Behaviour::default()).await.unwrap();
    pods.create(pod("server", "Always")).await.unwrap();
    let server = until(&pods, "server", in_phase("Running")).await.unwrap();
    let first = pods.watch().await.unwrap().next().await;
    assert!(matches!(first, Some(Ok(WatchEvent::Added(pod))) if pod["metadata"]["name"] == "server"));

    drop(node);
    let _node = Node::start(cluster.client(), Behaviour::default()).await.unwrap();
    cluster.start_api_server().await.unwrap();
    pods.create(pod("task", "Never")).await.unwrap();
    let task = until(&pods, "task", in_phase("Succeeded")).await.unwrap();
    assert_ne!(task["status"]["podIP"], server["status"]["podIP"]);
    pods.delete("server", &DeleteParams::default()).await.unwrap();
    until(&pods, "server", |pod| pod.is_none()).await;

    let pids = [cluster.etcd().pid(), cluster.api_server().unwrap().pid()];
    let dir = cluster.dir().to_owned();
    drop(cluster);
    assert!(!dir.exists());
    assert!(pids.iter().all(|pid| test_kill_process(Pid::from_raw(*pid as i32).unwrap()).is_err()));
}

#[tokio::test]
async fn a_server_that_cannot_start_is_reported_with_its_own_words() {
    let options = Options { api_server_flags: vec!["--no-such-flag".into()], ..Options::default() };
    let error = Cluster::start(&ClusterBinaries::ensure().unwrap(), &options).await.err().unwrap().to_string();
    assert!(error.contains("kube-apiserver ended unexpectedly") && error.contains("no-such-flag"), "{error}");
}

#[tokio::test]
async fn a_child_outlives_the_thread_that_spawned_it() {
    let spawn = || Process::spawn(Command::new("sleep").arg("1"), None).unwrap();
    let mut child = std::thread::spawn(spawn).join().unwrap();
    assert!(child.wait().await.unwrap().success());
}
