//! Every hostile guest in one host: each is contained and named, and a healthy plugin goes on.

#[path = "../../../../../host/sandbox/tests/sandbox_guests/assembly.rs"]
mod assembly;
mod guests;

use std::fs;
use std::io::ErrorKind;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::ensure;
use base64::Engine;
use serde_json::{Value, json};
use trimtab_harness::kinds::{CONFIG_MAP, EVENT, POD, REPLICA_SET};
use trimtab_harness::plugins::{self, PLUGIN, WIDGET, trimtab};
use trimtab_harness::{HOST_USER, TestCluster, compile_cache, eventually, host_binary, workloads};
use trimtab_local::Host;

use self::guests::{ANSWER_BYTES, Hostile, VARIABLE};

const SECRET: &str = "what-no-plugin-may-know";
const MIB: usize = 1 << 20;

#[tokio::test]
async fn hostile_guests_are_contained_and_named_while_a_healthy_plugin_converges() {
    let dir = tempfile::tempdir().unwrap();
    let (file, listener) = (dir.path().join("private"), TcpListener::bind("127.0.0.1:0").unwrap());
    fs::write(&file, SECRET).unwrap();
    let guests = guests::all(&file, listener.local_addr().unwrap().port());
    let configurable = plugins::build("trimtab-hostile-plugin");

    let cluster = TestCluster::start().await;
    cluster.install_plugin_crd().await;
    create_widgets(&cluster).await;
    precompile(Path::new("replicaset"));
    let shared = publish(&cluster, "configurable", &configurable, dir.path()).await;
    for guest in &guests {
        let source = match &guest.component {
            Some(component) => publish(&cluster, guest.name, component, dir.path()).await,
            None => shared.clone(),
        };
        cluster.create(PLUGIN, guest.document(source)).await;
    }
    let mut host = start_host(&cluster, dir.path());
    host.wait_until_ready().await.unwrap();

    cluster.create(REPLICA_SET, workloads::replica_set("web", 20)).await;
    cluster.wait_for(REPLICA_SET, "web", "/status/replicas", 20).await;
    for guest in &guests {
        assert_named(&cluster, &host, guest).await;
    }
    cluster.patch(REPLICA_SET, "web", json!({"spec": {"replicas": 2}})).await;
    cluster.wait_for_count(POD, "app=web", 2).await;

    let log = host.process.log();
    assert_eq!(fs::read_to_string(&file).unwrap(), SECRET);
    listener.set_nonblocking(true).unwrap();
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    assert!(!log.contains(SECRET) && !log.contains("\nERROR forged"));
    assert!((1..=400).contains(&log.matches("chatter").count()));
    let events = cluster.list(EVENT, "").await;
    assert!((1..=25).contains(&events.iter().filter(|event| event["involvedObject"]["name"] == "noisy").count()));

    let (peak, bound) = (trimtab_harness::memory_bytes(&host, "VmHWM"), stated_bound(&guests));
    eprintln!("{} guests: the peak was {} MiB, and the bound is {} MiB", guests.len(), peak / MIB, bound / MIB);
    assert!(peak < bound);

    the_deletion_budget_outlives_a_swap_until_it_is_raised(&cluster).await;
    an_object_of_one_and_a_half_megabytes_works(&cluster).await;
    assert_eq!(host.get("/healthz").await.unwrap().0, 200);
    let complaints: Vec<_> = lines_of(&host, "replicaset").into_iter().filter(|line| line.contains("WARN")).collect();
    assert_eq!(complaints, [""; 0]);
}

async fn the_deletion_budget_outlives_a_swap_until_it_is_raised(cluster: &TestCluster) {
    let left = async |vice: &str| cluster.list(WIDGET, &format!("prey={vice}")).await.len();
    assert_eq!((left("purges").await, left("nibbles").await), (10, 7));
    cluster.patch(PLUGIN, "nibbles", json!({"spec": {"config": {"manifest": {"version": "2"}}}})).await;
    eventually("the next version is refused too", async || {
        let status = cluster.get(PLUGIN, "nibbles").await.unwrap()["status"].take();
        ensure!(status["version"] == "2" && status["lastError"].to_string().contains("0 of 3 left"), "{status}");
        Ok(())
    })
    .await;
    assert_eq!(left("nibbles").await, 7);
    cluster.patch(PLUGIN, "purges", json!({"spec": {"limits": {"deletionsPerHour": 10}}})).await;
    cluster.wait_for_count(WIDGET, "prey=purges", 0).await;
}

async fn an_object_of_one_and_a_half_megabytes_works(cluster: &TestCluster) {
    let (mut large, ballast) = (workloads::replica_set("large", 2), json!(["x".repeat(1_500_000)]));
    large["spec"]["template"]["spec"]["containers"][0]["args"] = ballast.clone();
    cluster.create(REPLICA_SET, large).await;
    cluster.wait_for(REPLICA_SET, "large", "/status/replicas", 2).await;
    let pods = cluster.list(POD, "app=large").await;
    assert!(pods.len() == 2 && pods.iter().all(|pod| pod["spec"]["containers"][0]["args"] == ballast));
}

async fn create_widgets(cluster: &TestCluster) {
    cluster.install_crd(WIDGET).await;
    for name in ["counter", "contested", "noisy"] {
        cluster.create(WIDGET, json!({"metadata": {"name": name}, "spec": {"count": 0}})).await;
    }
    cluster.create(WIDGET, json!({"metadata": {"name": "large"}, "ballast": "x".repeat(ANSWER_BYTES)})).await;
    for vice in ["purges", "nibbles"].repeat(10) {
        cluster.create(WIDGET, json!({"metadata": {"generateName": "prey-", "labels": {"prey": vice}}})).await;
    }
}

/// Puts a component in a ConfigMap, and returns that as a source.
async fn publish(cluster: &TestCluster, name: &str, component: &[u8], dir: &Path) -> Value {
    if name != "slow-to-compile" {
        fs::write(dir.join(name), component).unwrap();
        precompile(&dir.join(name));
    }
    let entry = base64::engine::general_purpose::STANDARD.encode(component);
    cluster.create(CONFIG_MAP, json!({"metadata": {"name": name}, "binaryData": {"plugin.wasm": entry}})).await;
    json!({"configMap": {"namespace": "default", "name": name}})
}

/// The host allows a compile so little time that a busy machine could fail an honest one.
/// Without its configuration a guest has no manifest, so the command's own result says nothing.
fn precompile(component: &Path) {
    trimtab(&["inspect", "--cache-dir"]).arg(compile_cache()).arg(component).output().unwrap();
}

fn start_host(cluster: &TestCluster, dir: &Path) -> Host {
    let program = dir.join("host");
    fs::write(&program, format!("#!/bin/sh\n{VARIABLE}={SECRET} exec '{}' \"$@\"\n", host_binary().display())).unwrap();
    fs::set_permissions(&program, PermissionsExt::from_mode(0o700)).unwrap();
    let cache = format!("--cache-dir={}", compile_cache().display());
    let flags = ["--controllers=replicaset", "--compile-timeout=500ms", &cache];
    Host::spawn(&program, cluster.kubeconfig(HOST_USER).unwrap(), &flags, Some(&dir.join("host.log"))).unwrap()
}

async fn assert_named(cluster: &TestCluster, host: &Host, Hostile { name, words, metric, .. }: &Hostile) {
    eventually(&format!("{name} is reported with {words:?}"), async || {
        let status = cluster.get(PLUGIN, name).await.unwrap()["status"].take();
        ensure!(status["lastError"].as_str().is_some_and(|error| error.contains(words)), "its status is {status}");
        let lines = lines_of(host, name);
        ensure!(lines.iter().any(|line| line.contains(words)), "its log is {lines:#?}");
        let (plugin, label) = (format!("plugin=\"{name}\""), format!("{}\"", metric.1));
        let counts = |line: &str| {
            line.starts_with(metric.0) && line.contains(&plugin) && line.contains(&label) && !line.ends_with(" 0")
        };
        ensure!(host.get("/metrics").await?.1.lines().any(counts), "{metric:?} does not count it");
        Ok(())
    })
    .await;
}

fn lines_of(host: &Host, plugin: &str) -> Vec<String> {
    let marks = [" ", "}"].map(|end| format!("plugin={plugin}{end}"));
    host.process.log().lines().filter(|line| marks.iter().any(|mark| line.contains(mark))).map(str::to_owned).collect()
}

/// The formula of `docs/limits.md`. The healthy plugin's share, the code and the small objects are
/// left out, which only makes it stricter.
fn stated_bound(guests: &[Hostile]) -> usize {
    let share = |guest: &Hostile| {
        let limit = |name: &str| guest.limits[name].as_u64().unwrap() as usize;
        let memory = limit("memoryMiB") * MIB;
        let answer = if guest.verbs.contains(&"get") { ANSWER_BYTES } else { 0 };
        let turn =
            memory + 16 * memory.min(32 * MIB) + 4096 * (limit("actions") + limit("reads")) + 4 * MIB + 32 * answer;
        8 * MIB + limit("retainedMiB") * MIB + guest.controllers * limit("workers") * turn
    };
    64 * MIB + guests.iter().map(share).sum::<usize>()
}
