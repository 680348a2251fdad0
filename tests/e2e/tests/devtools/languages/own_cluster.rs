//! `trimtab dev` against a cluster that it has not started.

use anyhow::Context;
use rustix::process::Signal;
use serde_json::json;
use trimtab_harness::kinds::{CONFIG_MAP, POD, REPLICA_SET};
use trimtab_harness::plugins::complaint;
use trimtab_harness::{TestCluster, eventually, workloads};
use trimtab_local::{ADMIN, Port, Process};
use trimtab_toolchain::Language;

use super::support::{Workdir, stdout};

#[tokio::test]
async fn dev_runs_several_projects_and_nothing_else_against_a_cluster_of_ones_own() {
    let (workdir, cluster, port) =
        (Workdir::for_language(Language::TypeScript), TestCluster::start().await, Port::reserve().unwrap());
    for name in ["one", "two"] {
        stdout(&mut workdir.trimtab(&format!("new {name} --lang typescript")));
    }
    workdir.edit("two/src/plugin.ts", "greeting, greeting.metadata.name", "greeting, \"second\"");
    let dev = |more: &str| {
        let mut dev = workdir.trimtab(&format!("dev one two --listen={} -n default{more}", port.address()));
        dev.env("KUBECONFIG", "/nowhere").arg("--kubeconfig").arg(cluster.kubeconfig(ADMIN).unwrap());
        dev
    };
    assert!(complaint(&mut dev(" --config={}")).contains("once for each project"));

    cluster.create(REPLICA_SET, workloads::replica_set("web", 1)).await;
    let mut dev = Process::spawn(&mut dev(""), Some(&workdir.path("dev.log"))).unwrap();
    for name in ["world", "second"] {
        cluster.wait_for(CONFIG_MAP, name, "/data", json!({"message": "Hello, World!"})).await;
    }
    let status = stdout(&mut workdir.trimtab(&format!("status --host={}", port.address())));
    assert_eq!(Vec::from_iter(status.lines().skip(1).map(|line| &line[..3])), ["one", "two"]);
    assert!(cluster.list(POD, "").await.is_empty());

    dev.signal(Signal::INT).unwrap();
    assert!(dev.wait().await.unwrap().success(), "{}", dev.log());
    let is_stopped = async || tokio::net::TcpStream::connect(port.address()).await.err().context("it still listens");
    eventually("the host has stopped", is_stopped).await;
}
