//! The release files, installed and run.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use anyhow::ensure;
use base64::prelude::*;
use serde_json::{Value, json};
use trimtab_harness::checkout;
use trimtab_harness::kinds::{CLUSTER_ROLE, CONFIG_MAP, NAMESPACE as NAMESPACES, POD, REPLICA_SET};
use trimtab_harness::plugins::{self, PLUGIN, complaint, stdout, trimtab};
use trimtab_harness::webhooks::VALIDATING;
use trimtab_harness::workloads::{self, with};
use trimtab_harness::{RESTRICTED_USER, TestCluster, eventually};
use trimtab_local::{ClusterBinaries, Port};
use trimtab_toolchain::{BUILTIN_COMPONENTS, BUILTIN_PLUGINS, default_plugins};

use super::container::{Container, Image, Token, items, text};
use super::fairness::{assert_level, assert_ranks_as_a_controller_manager};
use super::installation::{ACCOUNT, assert_nothing_was_denied, cluster, converge, may, pod, scale_web};
use super::monitoring;
use super::tools::{NAMESPACE, helm, released, released_image};

const ASSIGNED_USER: u32 = 1_000_680_000;

/// Installs the packaged chart with the built-in plugins that `*` stands for. Only the address differs from what a user would set.
fn install(cluster: &TestCluster, port: &Port, values: Value) {
    let listen = json!({"address": "127.0.0.1", "port": port.address().port()});
    let common = json!({"controllers": default_plugins(), "networkNeedsDaemonSets": false, "listen": listen});
    let file = cluster.dir().join("values.json");
    // A null must reach Helm, so this is no merge patch.
    let merged: serde_json::Map<_, _> =
        [common, values].iter().flat_map(|it| it.as_object().unwrap().clone()).collect();
    fs::write(&file, json!(merged).to_string()).unwrap();
    stdout(helm(cluster, &["lint", "--strict"]).arg(released(".tgz")).arg("--values").arg(&file));
    stdout(helm(cluster, &["install", "trimtab", "--wait"]).arg(released(".tgz")).arg("--values").arg(&file));
}

async fn start(cluster: &TestCluster, image: &Image) -> (Container, Token, Value) {
    let mut pod = pod(cluster, "trimtab-0").await;
    // As OpenShift does where a Pod names no user.
    let context = pod["spec"]["securityContext"].as_object_mut().unwrap();
    context.entry("runAsUser").or_insert(ASSIGNED_USER.into());
    context.entry("runAsGroup").or_insert(0.into());
    assert_eq!(pod["spec"]["containers"][0]["image"], concat!("trimtab:", env!("CARGO_PKG_VERSION")));
    let token = Token::issue(cluster, &pod, "first");
    let mut host = image.start(cluster, &pod, &[("token", token.dir())]);
    host.ready().await;
    (host, token, pod)
}

fn tokens_seen(cluster: &TestCluster) -> usize {
    let log = fs::read_to_string(cluster.audit_log()).unwrap();
    let events = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let id = |event: Value| event["user"]["extra"]["authentication.kubernetes.io/credential-id"].to_string();
    events.map(id).collect::<BTreeSet<_>>().len()
}

#[tokio::test(flavor = "multi_thread")]
async fn the_image_runs_as_the_chart_says_and_outlives_its_token() {
    let (image, port) = (Image::unpack(), Port::reserve().unwrap());
    let (cluster, _node) = cluster().await;
    install(&cluster, &port, json!({}));
    let (mut host, token, pod) = start(&cluster, &image).await;
    let ids = ["runAsUser", "runAsGroup"].map(|member| pod["spec"]["securityContext"][member].to_string());
    assert_eq!(image.config["User"], ids.join(":"));
    assert_ranks_as_a_controller_manager(&cluster, ACCOUNT).await;
    let first = fs::read_to_string(token.dir().join("token")).unwrap();
    token.replace(&cluster, &pod, "second");
    // The Pod collector works on a period, which passes while the token is awaited.
    let held =
        json!({"metadata": {"finalizers": ["example.com/hold"]}, "spec": {"schedulingGates": [{"name": "never"}]}});
    cluster.create(POD, with(workloads::pod("stranded", "stranded"), held)).await;
    cluster.delete(POD, "stranded").await;

    converge(&cluster).await;
    monitoring::assert_scrape_serves_the_dashboard_and_alerts(&host.metrics().await);
    let compiled = fs::read_dir(host.volume("cache").join("v1")).into_iter().flatten().count();
    assert_eq!(compiled, 0, "a built-in plugin was compiled again");
    cluster.apply(
        &stdout(&mut trimtab(&["inspect", "job", "--document", "--name=second-job"]))
            .replace("mode: active", "mode: shadow"),
    );
    cluster.wait_for(PLUGIN, "second-job", "/status/conditions/0/reason", "Shadowing").await;
    for request in ["list secrets", "update leases --namespace=kube-system", "create clusterroles", "create plugins"] {
        assert!(!may(&cluster, ACCOUNT, request), "{request}");
    }

    eventually("the host uses the second token", async || {
        ensure!(tokens_seen(&cluster) == 2);
        Ok(())
    })
    .await;
    if BUILTIN_PLUGINS.contains(&"podgc") {
        cluster.wait_for(POD, "stranded", "/status/phase", "Failed").await;
    }
    stdout(&mut cluster.kubectl(&["--namespace", NAMESPACE, "delete", "secret", "first"]));
    eventually("the first token is refused", async || {
        let answer = cluster.kubectl(&["auth", "whoami", "--token", &first]).output()?;
        ensure!(String::from_utf8_lossy(&answer.stderr).contains("Unauthorized"), "{answer:?}");
        Ok(())
    })
    .await;
    scale_web(&cluster, 5).await;
    let metrics = host.metrics().await;
    let denials: Vec<_> = metrics.lines().filter(|line| line.starts_with("trimtab_denials_total")).collect();
    assert!(denials.len() >= default_plugins().len() && denials.iter().all(|line| line.ends_with(" 0")), "{denials:?}");
    assert_eq!(host.terminate().await, Some(0));
    assert_nothing_was_denied(&cluster);
    let log = host.process.log();
    assert!(!log.contains("WARN") && !log.contains("ERROR"), "{log}");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_roles_for_webhooks_suffice() {
    let (image, port, webhooks) = (Image::unpack(), Port::reserve().unwrap(), Port::reserve().unwrap());
    let (cluster, _node) = cluster().await;
    let webhooks = json!({"enabled": true, "port": webhooks.address().port()});
    let sources = json!({"configMapNamespaces": ["default"]});
    install(&cluster, &port, json!({"controllers": [], "webhooks": webhooks, "pluginObjects": sources}));
    let _running = start(&cluster, &image).await;
    let component = BASE64_STANDARD.encode(plugins::build("trimtab-caller-plugin"));
    cluster.create(CONFIG_MAP, json!({"metadata": {"name": "caller"}, "binaryData": {"plugin.wasm": component}})).await;
    // No kube-proxy runs, so this is a kind that the API server will not ask about.
    let spec = json!({
        "source": {"configMap": {"namespace": "default", "name": "caller"}},
        "config": {"validates": ["LimitRange"], "stamp": "1"},
        "grant": {"rules": [{"kind": "LimitRange", "verbs": ["validate"]}]},
    });
    cluster.create(PLUGIN, plugins::document("caller", spec)).await;
    cluster.wait_for(PLUGIN, "caller", "/status/conditions/0/reason", "Active").await;
    let webhook = &cluster.wait_for_count(VALIDATING, "", 1).await[0]["webhooks"][0];
    assert_eq!(webhook["namespaceSelector"]["matchExpressions"][0]["values"], json!([NAMESPACE, "kube-system"]));
    let service = format!("service/{}", text(&webhook["clientConfig"]["service"]["name"]));
    stdout(&mut cluster.kubectl(&["get", "--namespace", NAMESPACE, &service]));
    cluster.delete(PLUGIN, "caller").await;
    cluster.wait_for_count(VALIDATING, "", 0).await;
    assert!(cluster.requests().iter().all(|request| request.code != 403));
}

#[tokio::test(flavor = "multi_thread")]
async fn the_roles_of_the_controllers_of_every_kind_suffice() {
    use trimtab_harness::kinds::RESOURCE_QUOTA;
    let (image, port) = (Image::unpack(), Port::reserve().unwrap());
    let (cluster, _node) = cluster().await;
    let controllers = ["garbage-collector", "namespace", "resourcequota"];
    install(&cluster, &port, json!({"controllers": controllers, "useServiceAccountCredentials": true}));
    let _running = start(&cluster, &image).await;

    cluster.create(NAMESPACES, json!({"metadata": {"name": "going"}})).await;
    cluster.create(CONFIG_MAP, json!({"metadata": {"namespace": "going", "name": "content"}})).await;
    cluster.delete(NAMESPACES, "going").await;
    for cascade in ["orphan", "foreground"] {
        let owner = cluster.create(CONFIG_MAP, json!({"metadata": {"name": cascade}})).await;
        let owners =
            json!([{"apiVersion": "v1", "kind": "ConfigMap", "name": cascade, "uid": owner["metadata"]["uid"]}]);
        cluster.create(CONFIG_MAP, json!({"metadata": {"generateName": "child-", "ownerReferences": owners}})).await;
        stdout(
            cluster.kubectl(&["delete", "configmap", cascade, "--timeout=120s"]).arg(format!("--cascade={cascade}")),
        );
    }
    cluster.create(RESOURCE_QUOTA, json!({"metadata": {"name": "q"}, "spec": {"hard": {"configmaps": "9"}}})).await;
    cluster.wait_for(RESOURCE_QUOTA, "q", "/status/used/configmaps", "1").await;
    cluster.wait_for_count(NAMESPACES, "kubernetes.io/metadata.name=going", 0).await;
    let denied: Vec<_> = cluster.requests().into_iter().filter(|request| [401, 403].contains(&request.code)).collect();
    assert_eq!(denied, []);
    assert!(
        !may(&cluster, ACCOUNT, "delete secrets")
            && !may(&cluster, &format!("{ACCOUNT}-plugin-resourcequota"), "delete pods")
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn the_roles_of_the_workload_controllers_suffice() {
    use trimtab_harness::kinds::*;
    let (port, (mut cluster, _node)) = (Port::reserve().unwrap(), cluster().await);
    cluster.stop_controller_manager();
    let _metrics = trimtab_harness::metrics::MetricsServer::start(&cluster).await.unwrap();
    let controllers =
        ["statefulset", "cronjob", "job", "ttl-after-finished", "horizontal-pod-autoscaler", "endpointslice-mirroring"];
    install(&cluster, &port, json!({"controllers": controllers, "rbac": {"user": trimtab_harness::RESTRICTED_USER}}));
    let flags = [
        &format!("--controllers={}", controllers.join(",")),
        "--leader-elect=false",
        "--horizontal-pod-autoscaler-sync-period=1s",
    ];
    cluster.create(CONFIG_MAP, json!({"metadata": {"name": "metrics"}, "data": {"queue": "2"}})).await;
    let policy =
        json!({"spec": {"persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Delete", "whenScaled": "Delete"}}});
    cluster.create(STATEFUL_SET, with(workloads::stateful_set("db", 1), policy)).await;
    let metric = workloads::external_metric("queue", json!({"type": "AverageValue", "averageValue": "1"}));
    cluster.create(HORIZONTAL_POD_AUTOSCALER, workloads::autoscaler("db", "StatefulSet", json!([metric]))).await;
    let ttl = json!({"spec": {"jobTemplate": {"spec": {"ttlSecondsAfterFinished": 0}}}});
    cluster.create(CRON_JOB, with(workloads::cron_job("tick"), ttl)).await;
    cluster.patch_status(CRON_JOB, "tick", json!({"lastScheduleTime": "2021-03-01T00:00:00Z"})).await;
    cluster.create(SERVICE, with(workloads::service("ext"), json!({"spec": {"selector": null}}))).await;
    cluster
        .create(ENDPOINTS, json!({"metadata": {"name": "ext"}, "subsets": [{"addresses": [{"ip": "192.0.2.1"}]}]}))
        .await;

    let mut host = cluster.spawn_host(trimtab_harness::RESTRICTED_USER, &flags);
    host.ready().await;
    cluster.wait_for(PERSISTENT_VOLUME_CLAIM, "data-db-1", "/metadata/ownerReferences/0/name", "db").await;
    cluster.patch(HORIZONTAL_POD_AUTOSCALER, "db", json!({"spec": {"maxReplicas": 1}})).await;
    cluster.wait_for(PERSISTENT_VOLUME_CLAIM, "data-db-1", "/metadata/ownerReferences/0/name", "db-1").await;
    cluster.wait_for_count(ENDPOINT_SLICE, "kubernetes.io/service-name=ext", 1).await;
    let job = cluster.wait_for_count(JOB, "", 1).await.remove(0);
    cluster.wait_for(JOB, trimtab_harness::name_of(&job), "/metadata/finalizers/0", "foregroundDeletion").await;
    let denied: Vec<_> = cluster.requests().into_iter().filter(|request| [401, 403].contains(&request.code)).collect();
    assert_eq!(denied, []);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_roles_of_the_clusters_own_controllers_suffice() {
    use trimtab_harness::{Behaviour, Options, populate};
    let api_server_flags = vec!["--enable-admission-plugins=OwnerReferencesPermissionEnforcement".into()];
    let cluster = TestCluster::start_exactly(Options { api_server_flags, ..Options::default() }).await;
    let _node = cluster.node(Behaviour::default()).await;
    cluster.create(NAMESPACES, json!({"metadata": {"name": NAMESPACE}})).await;
    let values = json!({"controllers": populate::plugins(), "rbac": {"user": RESTRICTED_USER}});
    install(&cluster, &Port::reserve().unwrap(), values);
    let mut flags = cluster.controller_flags();
    flags.extend([format!("--controllers={}", populate::plugins().join(",")), "--leader-elect=false".to_owned()]);

    let mut host = cluster.spawn_host(RESTRICTED_USER, &Vec::from_iter(flags.iter().map(String::as_str)));
    host.ready().await;
    populate::the_clusters_own(&cluster).await;
    let denied: Vec<_> = cluster.requests().into_iter().filter(|request| [401, 403].contains(&request.code)).collect();
    assert_eq!(denied, []);
}

#[tokio::test(flavor = "multi_thread")]
async fn roles_in_one_namespace_and_an_account_for_each_plugin_suffice() {
    let (image, port) = (Image::unpack(), Port::reserve().unwrap());
    let (cluster, _node) = cluster().await;
    cluster.create(NAMESPACES, json!({"metadata": {"name": "other"}})).await;
    let elsewhere = with(workloads::replica_set("web", 1), json!({"metadata": {"namespace": "other"}}));
    cluster.create(REPLICA_SET, elsewhere).await;
    let values = json!({
        "namespaces": ["default"], "useServiceAccountCredentials": true, "flowSchemas": {"enabled": true},
        "runAsUser": null, "runAsGroup": null,
    });
    install(&cluster, &port, values);
    let (_host, _token, pod) = start(&cluster, &image).await;
    assert_eq!(pod["spec"]["securityContext"]["runAsUser"], ASSIGNED_USER);
    assert_level(&cluster, &format!("{ACCOUNT}-plugin-job"), "GET /api/v1/nodes", "workload-high").await;

    converge(&cluster).await;
    assert_nothing_was_denied(&cluster);
    assert_eq!(stdout(&mut cluster.kubectl(&["--namespace=other", "get", "pods", "--output=name"])), "");
    for request in ["create pods", "list pods --namespace=other", "update leases/other --namespace=trimtab-system"] {
        assert!(!may(&cluster, ACCOUNT, request), "{request}");
    }
    assert!(!may(&cluster, &format!("{ACCOUNT}-plugin-endpoints"), "create pods"));
    let roles = cluster.list(CLUSTER_ROLE, "app.kubernetes.io/name=trimtab").await;
    let rules = roles.iter().flat_map(|role| items(&role["rules"]));
    let cluster_wide: BTreeSet<_> = rules.flat_map(|rule| items(&rule["resources"])).map(text).collect();
    assert_eq!(cluster_wide, ["nodes"].into());
}

#[tokio::test(flavor = "multi_thread")]
async fn the_static_pod_runs_on_the_roles_that_the_chart_gives_its_user() {
    let (image, port) = (Image::unpack(), Port::reserve().unwrap());
    let (cluster, _node) = cluster().await;
    install(&cluster, &port, json!({"rbac": {"user": RESTRICTED_USER}}));
    assert_eq!(stdout(&mut cluster.kubectl(&["get", "statefulsets", "--all-namespaces", "--output=name"])), "");
    let mut create = cluster.kubectl(&["create", "--dry-run=server", "--output=json", "--filename"]);
    let pod =
        stdout(create.arg(checkout("deploy/static-pod.yaml"))).replace("10273", &port.address().port().to_string());
    let kubeconfig = cluster.kubeconfig(RESTRICTED_USER).unwrap();
    let mut host = image.start(&cluster, &serde_json::from_str(&pod).unwrap(), &[("kubeconfig", kubeconfig)]);
    host.ready().await;

    converge(&cluster).await;
    assert_nothing_was_denied(&cluster);
    assert_ranks_as_a_controller_manager(&cluster, RESTRICTED_USER).await;
}

/// containerd names an imported image by this annotation, unchanged. Its CRI completes a Pod's short name as Docker does.
#[test]
fn the_archive_imports_under_the_name_that_the_chart_asks_for() {
    let member = |name| -> Value {
        serde_json::from_str(&stdout(Command::new("tar").arg("-xOf").arg(released_image("trimtab")).arg(name))).unwrap()
    };
    let rendered = stdout(super::tools::tool("helm").arg("template").arg(released(".tgz")));
    let asked = rendered.lines().find_map(|line| line.trim().strip_prefix("image: ")).unwrap().trim_matches('"');
    let name = &member("index.json")["manifests"][0]["annotations"]["io.containerd.image.name"];
    assert_eq!(*name, format!("docker.io/library/{asked}"));
    assert_eq!(member("manifest.json")[0]["RepoTags"], json!([asked]));
}

/// The files stand for a container's cgroup. What stops the compiler is its real rlimit.
#[test]
fn the_compiler_gets_only_what_the_containers_limit_leaves() {
    let inspect = |held_mib: u64| {
        let dir = tempfile::tempdir().unwrap();
        fs::write(dir.path().join("memory.max"), format!("{}\n", 2u64 << 30)).unwrap();
        fs::write(dir.path().join("memory.stat"), format!("anon {}\nfile {}\n", held_mib << 20, 1 << 30)).unwrap();
        let mut bwrap = super::tools::tool("bwrap");
        bwrap.args(["--unshare-user", "--die-with-parent", "--dev-bind", "/", "/", "--ro-bind"]).arg(dir.path());
        bwrap.arg("/sys/fs/cgroup").arg(trimtab_harness::host_binary()).arg("inspect");
        bwrap.arg(checkout("tests/frozen/0.1.0/plugins/expiry.wasm")).arg("--cache-dir").arg(dir.path().join("cache"));
        (bwrap, dir)
    };
    stdout(&mut inspect(100).0);
    let complaint = complaint(&mut inspect(2040).0);
    assert!(complaint.contains("the container's memory limit leaves it 7 MiB"), "{complaint}");
}

#[test]
fn the_image_is_roots_alone_to_change_and_matches_the_dockerfile() {
    let image = Image::unpack();
    for line in image.listing.lines() {
        let modes = ["drwxr-xr-x 0/0 ", "-rwxr-xr-x 0/0 ", "-rw-r--r-- 0/0 "];
        let is_other_name = line.ends_with("usr/bin/kube-controller-manager -> trimtab");
        assert!(is_other_name || modes.iter().any(|mode| line.starts_with(mode)), "{line}");
    }
    assert_eq!(image.listing.matches(".cwasm").count(), BUILTIN_COMPONENTS.len());
    assert_eq!(fs::read_dir(image.root().join("usr/bin")).unwrap().count(), 2);
    let authorities = fs::read_to_string(image.root().join("etc/ssl/certs/ca-certificates.crt")).unwrap();
    assert!(authorities.matches("BEGIN CERTIFICATE").count() > 50);

    let config = &image.config;
    let mut expected: Vec<_> = items(&config["Env"]).map(|variable| format!("ENV {}", text(variable))).collect();
    expected.push(format!("USER {}", text(&config["User"])));
    expected.extend([format!("ENTRYPOINT {}", config["Entrypoint"]), format!("CMD {}", config["Cmd"])]);
    let dockerfile = fs::read_to_string(checkout("Dockerfile")).unwrap();
    assert_eq!(dockerfile.lines().skip_while(|line| !line.starts_with("ENV")).collect::<Vec<_>>(), expected);
}

#[test]
fn the_controller_managers_image_has_the_same_files_and_runs_as_root() {
    let read = |image, name: &str| -> Value {
        serde_json::from_str(&stdout(Command::new("tar").arg("-xOf").arg(released_image(image)).arg(name))).unwrap()
    };
    let [host, manager] = ["trimtab", "trimtab-controller-manager"].map(|image| read(image, "manifest.json")[0].take());
    assert_eq!(host["Layers"], manager["Layers"]);
    let config = read("trimtab-controller-manager", text(&manager["Config"]))["config"].take();
    assert_eq!([&config["User"], &config["Entrypoint"][0]], ["0:0", "/usr/bin/kube-controller-manager"]);
}

#[test]
fn the_binary_from_the_tarball_runs_the_demo_without_the_checkout() {
    let (dir, binaries) = (tempfile::tempdir().unwrap(), ClusterBinaries::ensure_all().unwrap());
    stdout(Command::new("tar").args(["--strip-components=1", "-xzf"]).arg(released(".tar.gz")).current_dir(&dir));
    let mut demo = super::tools::tool("bwrap");
    demo.args(["--unshare-user", "--die-with-parent", "--dev-bind", "/", "/", "--tmpfs"]).arg(checkout(""));
    demo.args(["./trimtab", "demo"]).current_dir(&dir);
    demo.env("KUBEBUILDER_ASSETS", binaries.api_server.parent().unwrap()).env("TRIMTAB_CACHE_DIR", dir.path());
    let output = stdout(&mut demo);
    assert!(output.contains("4 of 4 succeeded, Complete"), "{output}");
}
