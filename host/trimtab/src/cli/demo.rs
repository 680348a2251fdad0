//! `trimtab demo`: three workloads converge on a local cluster. Every line is read back from the API server.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use kube::api::{DeleteParams, Patch};
use serde_json::{Value, json};
use trimtab_local::kinds::{CONFIG_MAP, ENDPOINTS, JOB, POD, REPLICA_SET, SERVICE};
use trimtab_local::{ClusterBinaries, Collection, Host, Kind};

use crate::builtins;
use trimtab_core::api::{Grant, Limits};
use trimtab_manager::{API_VERSION, describe};

use super::compiled::CacheArgs;
use super::dev::{HOST_USER, LocalCluster, start_host, unless_interrupted};
use super::output::say;

const PLUGIN: Kind = Kind::cluster_wide(API_VERSION, "Plugin", "plugins");
const REPLICAS: usize = 3;
const COMPLETIONS: usize = 4;
const PARALLELISM: usize = 2;
const PATIENCE: Duration = Duration::from_secs(120);

/// The flags of `trimtab demo`.
#[derive(clap::Args)]
pub struct Args {}

/// Runs the demo, and fails if the cluster does not do what it says.
pub async fn run(_: Args) -> Result<()> {
    let binaries = ClusterBinaries::ensure()?;
    let demo = async {
        let local = LocalCluster::start(&binaries).await?;
        say("Starting Trimtab with 2 Wasm plugins (the first run compiles them)");
        let (flags, log) = (local.host_flags(&["endpoints", "job"]), local.cluster.dir().join("trimtab.log"));
        let host = start_host(local.cluster.kubeconfig(HOST_USER)?, &flags, Some(&log)).await?;
        let mut demo = Demo { host, local, step: Instant::now() };
        demo.play().await.map_err(|error| anyhow!("{error:#}{}", demo.host.process.log_tail(30)))
    };
    unless_interrupted(demo).await?.context("the demo was interrupted")?;
    say(
        "\nAll three workloads converged, and the cluster is gone again. `trimtab dev` starts one to use with kubectl.",
    );
    Ok(())
}

struct Demo {
    /// Before the cluster, so that it ends first.
    host: Host,
    local: LocalCluster,
    /// When the current step began.
    step: Instant,
}

/// What the cluster shows, and the value that a step was waiting for once it is there.
type Sight<T> = (String, Option<T>);
/// Pods' addresses by their names.
type Addresses = BTreeMap<String, String>;

impl Demo {
    async fn play(&mut self) -> Result<()> {
        self.begin("The replicaset plugin is loaded into the running host, from a ConfigMap");
        let first_build = builtins::find("replicaset")?.wasm;
        self.install(first_build).await?;
        self.follow(async |demo| demo.plugin_running(first_build).await).await?;

        self.begin(&format!("A ReplicaSet asks for {REPLICAS} Pods"));
        let selector = json!({ "app": "web" });
        let spec = json!({ "replicas": REPLICAS, "selector": { "matchLabels": selector }, "template": template("web", "Always") });
        self.create(REPLICA_SET, "web", spec).await?;
        let pods = self.follow(Self::ready_replicas).await?;
        list(&pods);

        self.begin("A Service selects them");
        self.create(SERVICE, "web", json!({ "selector": selector, "ports": [{ "port": 80 }] })).await?;
        self.follow(async |demo| demo.endpoints_for(&pods).await).await?;

        self.begin(&format!("A Job runs {COMPLETIONS} Pods, {PARALLELISM} at a time"));
        let spec =
            json!({ "completions": COMPLETIONS, "parallelism": PARALLELISM, "template": template("work", "Never") });
        self.create(JOB, "work", spec).await?;
        self.follow(Self::completed_job).await?;

        self.begin("Another build of the replicaset plugin is swapped in");
        // A custom section gives the same code another digest.
        let second_build = [first_build, b"\0\x07\x05build2"].concat();
        self.objects(CONFIG_MAP).patch("replicaset", &Patch::Merge(holding(&second_build))).await?;
        self.follow(async |demo| demo.plugin_running(&second_build).await).await?;

        let victim = pods.keys().next().context("the ReplicaSet has no Pod")?;
        self.begin(&format!("Pod {victim} is deleted"));
        self.objects(POD).delete(victim, &DeleteParams::default()).await?;
        let after = self.follow(async |demo| demo.replicas_without(victim).await).await?;
        let kept = after.keys().filter(|name| pods.contains_key(*name)).count();
        ensure!(kept == REPLICAS - 1, "Pods other than {victim} were replaced too: {after:?}");
        self.follow(async |demo| demo.endpoints_for(&after).await).await?;
        list(&after);
        Ok(())
    }

    async fn install(&self, wasm: &[u8]) -> Result<()> {
        let component = CacheArgs::default().sandbox()?.load(wasm).await?;
        let grant = Grant::asked_by(&describe(&component, &Default::default(), &Limits::default()).await?);
        self.objects(CONFIG_MAP).create(holding(wasm)).await?;
        let source = json!({ "configMap": { "namespace": "default", "name": "replicaset" } });
        self.create(PLUGIN, "replicaset", json!({ "source": source, "grant": grant })).await.map(drop)
    }

    async fn plugin_running(&self, wasm: &[u8]) -> Result<Sight<()>> {
        let plugin = self.objects(PLUGIN).get("replicaset").await?.unwrap_or_default();
        let digest = plugin["status"]["digest"].as_str().filter(|_| holds(&plugin, "Ready"));
        let line = digest.map_or("loading".to_owned(), |digest| format!("running {digest:.19}"));
        Ok((format!("plugin/replicaset  {line}"), (digest == Some(&trimtab_sandbox::digest(wasm))).then_some(())))
    }

    async fn ready_replicas(&self) -> Result<Sight<Addresses>> {
        let set = self.objects(REPLICA_SET).get("web").await?.unwrap_or_default();
        let (replicas, ready) = (count(&set, "replicas"), count(&set, "readyReplicas"));
        let pods = self.objects(POD).list("app=web").await?;
        let addresses: Addresses = (pods.iter())
            .filter(|pod| pod["metadata"]["ownerReferences"][0]["uid"] == set["metadata"]["uid"] && holds(pod, "Ready"))
            .filter_map(|pod| address(&pod["metadata"]["name"], &pod["status"]["podIP"]))
            .collect();
        let done = [replicas, ready, pods.len(), addresses.len()] == [REPLICAS; 4];
        Ok((format!("replicaset/web  {replicas} Pods, {ready} ready"), done.then_some(addresses)))
    }

    async fn replicas_without(&self, victim: &str) -> Result<Sight<Addresses>> {
        let (line, pods) = self.ready_replicas().await?;
        let pods = pods.filter(|pods| !pods.contains_key(victim));
        Ok((if pods.is_some() { format!("{line}, one of them new") } else { line }, pods))
    }

    async fn endpoints_for(&self, pods: &Addresses) -> Result<Sight<()>> {
        let endpoints = self.objects(ENDPOINTS).get("web").await?.unwrap_or_default();
        let addresses: Addresses = items(&endpoints["subsets"])
            .flat_map(|subset| items(&subset["addresses"]))
            .filter_map(|entry| address(&entry["targetRef"]["name"], &entry["ip"]))
            .collect();
        let mut ips: Vec<&str> = addresses.values().map(String::as_str).collect();
        ips.sort_unstable();
        let shown = if ips.is_empty() { "no addresses".to_owned() } else { ips.join(", ") };
        Ok((format!("endpoints/web   {shown}"), (addresses == *pods).then_some(())))
    }

    async fn completed_job(&self) -> Result<Sight<()>> {
        let job = self.objects(JOB).get("work").await?.unwrap_or_default();
        let (active, succeeded) = (count(&job, "active"), count(&job, "succeeded"));
        let line = format!("job/work        {active} running, {succeeded} of {COMPLETIONS} succeeded");
        ensure!(active <= PARALLELISM, "the Job ran {active} Pods at once");
        if !holds(&job, "Complete") {
            return Ok((line, None));
        }
        let pods = self.objects(POD).list("app=work").await?.len();
        ensure!([succeeded, pods] == [COMPLETIONS; 2], "the Job ran {pods} Pods and counted {succeeded}");
        Ok((format!("{line}, Complete"), Some(())))
    }

    /// Prints each change of what `look` sees, until it sees its goal.
    async fn follow<T>(&mut self, look: impl AsyncFn(&Self) -> Result<Sight<T>>) -> Result<T> {
        let mut shown = String::new();
        loop {
            self.local.cluster.check().and_then(|()| self.host.process.check())?;
            let (line, goal) = look(self).await?;
            if line != shown || goal.is_some() {
                let mark = if goal.is_some() { "✓" } else { " " };
                say(&format!("  {mark} {:5.2} s  {line}", self.step.elapsed().as_secs_f32()));
                shown = line;
            }
            if let Some(goal) = goal {
                return Ok(goal);
            }
            ensure!(self.step.elapsed() < PATIENCE, "the cluster did not converge within {PATIENCE:?}: {shown}");
            tokio::time::sleep(Duration::from_millis(25)).await;
        }
    }

    fn begin(&mut self, title: &str) {
        say(&format!("\n{title}"));
        self.step = Instant::now();
    }

    async fn create(&self, kind: Kind, name: &str, spec: Value) -> Result<Value> {
        let object = json!({ "metadata": { "name": name }, "spec": spec });
        self.objects(kind).create(object).await.with_context(|| format!("cannot create the {} {name}", kind.name))
    }

    fn objects(&self, kind: Kind) -> Collection {
        Collection::new(self.local.cluster.client(), kind, Some("default"))
    }
}

fn holding(wasm: &[u8]) -> Value {
    json!({ "metadata": { "name": "replicaset" }, "binaryData": { "plugin.wasm": STANDARD.encode(wasm) } })
}

fn template(app: &str, restart_policy: &str) -> Value {
    let spec = json!({ "restartPolicy": restart_policy, "containers": [{ "name": app, "image": "simulated" }] });
    json!({ "metadata": { "labels": { "app": app } }, "spec": spec })
}

fn list(pods: &Addresses) {
    for (name, ip) in pods {
        say(&format!("             pod/{name}   {ip}"));
    }
}

fn address(name: &Value, ip: &Value) -> Option<(String, String)> {
    Some((name.as_str()?.to_owned(), ip.as_str()?.to_owned()))
}

fn count(object: &Value, field: &str) -> usize {
    object["status"][field].as_u64().unwrap_or_default() as usize
}

fn holds(object: &Value, condition: &str) -> bool {
    items(&object["status"]["conditions"]).any(|found| found["type"] == condition && found["status"] == "True")
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
