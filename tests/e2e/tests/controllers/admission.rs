//! The built-in controllers where admission denies or changes what they write, and with objects that others wrote.

use std::collections::BTreeSet;
use std::panic::AssertUnwindSafe;
use std::time::Duration;

use anyhow::ensure;
use futures::FutureExt;
use futures::future::join_all;
use serde_json::{Value, json};
use trimtab_harness::kinds::*;
use trimtab_harness::workloads::{self, edition, memory, rolling, with};
use trimtab_harness::{Behaviour, HOST_USER, Kind, Options, TestCluster, eventually, name_of};

const STABLE: &str = "admissionregistration.k8s.io/v1";
const BETA: &str = "admissionregistration.k8s.io/v1beta1";
const VALIDATING: [Kind; 2] = [
    Kind::cluster_wide(STABLE, "ValidatingAdmissionPolicy", "validatingadmissionpolicies"),
    Kind::cluster_wide(STABLE, "ValidatingAdmissionPolicyBinding", "validatingadmissionpolicybindings"),
];
const MUTATING: [Kind; 2] = [
    Kind::cluster_wide(BETA, "MutatingAdmissionPolicy", "mutatingadmissionpolicies"),
    Kind::cluster_wide(BETA, "MutatingAdmissionPolicyBinding", "mutatingadmissionpolicybindings"),
];
/// With the simulated node, which sorts after them, there are three.
const NODES: [&str; 2] = ["a0", "a1"];

#[tokio::test]
async fn the_controllers_work_around_what_is_denied_changed_or_written_otherwise() {
    let flags = ["--feature-gates=MutatingAdmissionPolicy=true".into(), format!("--runtime-config={BETA}=true")];
    let mut cluster = TestCluster::start_with(Options { api_server_flags: flags.into(), ..Options::default() }).await;
    cluster.start_scheduler().unwrap();
    for name in NODES {
        let status = json!({"allocatable": {"cpu": "4", "memory": "8Gi", "pods": "110"}});
        cluster.create(NODE, json!({"metadata": {"name": name}, "status": status})).await;
    }
    let finish_after = Some(Duration::from_millis(100));
    let _kubelet = cluster.node(Behaviour { bind: false, finish_after, ..Behaviour::default() }).await;
    let respelled = respell_under_upstream(&mut cluster).await;
    cluster.start_controller_manager(&["garbage-collector-controller"], &[]).unwrap();
    install_policies(&cluster).await;
    let _host = cluster.host(&["--controllers=deployment,replicaset,daemonset,job,endpointslice"]).await;

    let checks = [
        ("a denied Node", a_denied_node_starves_no_other(&cluster).boxed_local()),
        ("a denied index", a_denied_index_starves_no_other(&cluster).boxed_local()),
        ("a denied slice", a_denied_slice_starves_no_other(&cluster).boxed_local()),
        ("a denied adoption", a_denied_adoption_holds_up_nothing(&cluster).boxed_local()),
        ("a frozen ReplicaSet", a_frozen_replica_set_leaves_the_status_true(&cluster).boxed_local()),
        ("an altered ReplicaSet", an_altered_replica_set_stops_the_rollout(&cluster).boxed_local()),
        ("an altered revision", an_altered_revision_is_made_once(&cluster).boxed_local()),
        ("a revision with spaces", a_revision_with_spaces_is_rolled_back_to(&cluster).boxed_local()),
        ("a namesake's Pods", the_orphans_of_a_namesake_are_rolled(&cluster).boxed_local()),
        ("a takeover", a_takeover_rolls_nothing(&cluster, respelled).boxed_local()),
    ];
    let ended = checks.map(async |(name, check)| AssertUnwindSafe(check).catch_unwind().await.err().map(|_| name));
    let failed: Vec<_> = join_all(ended).await.into_iter().flatten().collect();
    assert!(failed.is_empty(), "these checks failed: {failed:?}");
}

/// Each check's objects are told apart by their label `app`.
async fn install_policies(cluster: &TestCluster) {
    let matching = |operations: &[&str], resources: &[&str]| json!({"resourceRules": [{"apiGroups": ["*"], "apiVersions": ["*"], "operations": operations, "resources": resources}]});
    let is = |app: &str| format!("object.metadata.?labels.app.orValue('') == '{app}'");
    let pin = "object.spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[0]";
    let creates = |kind: &str, app: &str| format!("oldObject == null && request.kind.kind == '{kind}' && {}", is(app));
    let denied = [
        creates("ConfigMap", "probe"),
        format!("{} && {pin}.matchFields[0].values[0] == '{}'", creates("Pod", "picky"), NODES[0]),
        format!("{} && object.spec.hostname == 'indexed-0'", creates("Pod", "indexed")),
        format!("{} && object.addressType == 'IPv4'", creates("EndpointSlice", "dual")),
        format!(
            "request.userInfo.username == '{HOST_USER}' && oldObject != null && oldObject.metadata.?annotations.frozen.hasValue()"
        ),
    ];
    let policy = json!({
        "matchConstraints": matching(&["CREATE", "UPDATE"], &["configmaps", "pods", "replicasets", "endpointslices"]),
        "validations": denied.map(|test| json!({"expression": format!("!({test})"), "message": "not this one"})),
    });
    let named = |spec| json!({"metadata": {"name": "test"}, "spec": spec});
    cluster.create(VALIDATING[0], named(policy)).await;
    cluster.create(VALIDATING[1], named(json!({"policyName": "test", "validationActions": ["Deny"]}))).await;

    let path =
        "request.kind.kind == 'ReplicaSet' ? '/spec/template/spec/hostname' : '/data/spec/template/spec/hostname'";
    let patch = json!({"expression": format!("[JSONPatch{{op: 'add', path: {path}, value: 'other'}}]")});
    let policy = json!({
        "matchConstraints": matching(&["CREATE"], &["replicasets", "controllerrevisions"]),
        "matchConditions": [{"name": "altered", "expression": "object.metadata.name.startsWith('altered')"}],
        "reinvocationPolicy": "Never",
        "mutations": [{"patchType": "JSONPatch", "jsonPatch": patch}],
    });
    cluster.create(MUTATING[0], named(policy)).await;
    cluster.create(MUTATING[1], named(json!({"policyName": "test"}))).await;

    eventually("admission knows the policies", async || {
        let probe = json!({"metadata": {"generateName": "probe-", "labels": {"app": "probe"}}});
        let reply = cluster.objects(CONFIG_MAP).create(probe).await;
        ensure!(reply.is_err_and(|error| error.to_string().contains("not this one")), "nothing is denied");
        let set = cluster.objects(REPLICA_SET).create(workloads::replica_set("altered-probe", 0)).await?;
        cluster.delete(REPLICA_SET, "altered-probe").await;
        ensure!(set["spec"]["template"]["spec"]["hostname"] == "other", "nothing is changed");
        Ok(())
    })
    .await;
}

fn spec(spec: Value) -> Value {
    json!({"spec": spec})
}

fn frozen() -> Value {
    json!({"metadata": {"annotations": {"frozen": "yes"}}})
}

async fn names(cluster: &TestCluster, kind: Kind, app: &str) -> BTreeSet<String> {
    cluster.list(kind, &format!("app={app}")).await.iter().map(|object| name_of(object).to_owned()).collect()
}

async fn kubectl(cluster: &TestCluster, arguments: &[&str]) {
    let output = tokio::process::Command::from(cluster.kubectl(arguments)).kill_on_drop(true).output().await.unwrap();
    assert!(output.status.success(), "{arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
}

/// Waits for a Warning about the object of this name, and returns its message.
async fn warning(cluster: &TestCluster, name: &str, reason: &str) -> String {
    eventually(&format!("{name} has the Warning {reason}"), async || {
        let mut events = cluster.list(EVENT, "").await;
        events.retain(|it| it["involvedObject"]["name"] == name && it["reason"] == reason && it["type"] == "Warning");
        ensure!(!events.is_empty(), "it has not");
        Ok(events[0]["message"].to_string())
    })
    .await
}

/// Waits until the Deployment's rollout has stopped for this reason, and returns its status.
async fn stopped(cluster: &TestCluster, name: &str, reason: &str) -> Value {
    eventually(&format!("{name} reports {reason}"), async || {
        let status = cluster.get(DEPLOYMENT, name).await.unwrap()["status"].take();
        let says = |it: &Value| it["type"] == "Progressing" && it["status"] == "False" && it["reason"] == reason;
        ensure!(status["conditions"].as_array().is_some_and(|all| all.iter().any(says)), "it has {status}");
        Ok(status)
    })
    .await
}

/// Waits until the DaemonSet has just so many Pods, all available and with this value.
async fn daemons(cluster: &TestCluster, name: &str, count: usize, pointer: &str, value: &Value) {
    eventually(&format!("{count} Pods of {name} have {value}"), async || {
        let pods = cluster.list(POD, &format!("app={name}")).await;
        let found: Vec<_> = pods.iter().map(|pod| pod.pointer(pointer)).collect();
        ensure!(found == vec![Some(value); count], "they have {found:?}");
        Ok(())
    })
    .await;
    cluster.wait_for(DAEMON_SET, name, "/status/numberAvailable", count).await;
}

async fn daemons_of_edition(cluster: &TestCluster, name: &str, count: usize, number: usize) {
    let annotations = &edition(number)["template"]["metadata"]["annotations"];
    daemons(cluster, name, count, "/metadata/annotations", annotations).await;
}

async fn a_denied_node_starves_no_other(cluster: &TestCluster) {
    cluster.create(DAEMON_SET, with(workloads::daemon_set("picky"), spec(with(edition(0), rolling(2, 0))))).await;
    daemons_of_edition(cluster, "picky", 2, 0).await;
    assert!(warning(cluster, "picky", "FailedCreate").await.contains("not this one"));
    cluster.patch(DAEMON_SET, "picky", spec(edition(1))).await;
    daemons_of_edition(cluster, "picky", 2, 1).await;
}

async fn a_denied_index_starves_no_other(cluster: &TestCluster) {
    cluster.create(JOB, with(workloads::job("indexed", 4, 1), spec(json!({"completionMode": "Indexed"})))).await;
    cluster.wait_for(JOB, "indexed", "/status/completedIndexes", "1-3").await;
}

async fn a_denied_slice_starves_no_other(cluster: &TestCluster) {
    let publishes = async |pod: &str| {
        eventually(&format!("a slice has {pod}"), async || {
            let mut slices = cluster.list(ENDPOINT_SLICE, "app=dual").await;
            slices.retain(|slice| slice["endpoints"].to_string().contains(pod));
            ensure!(slices.len() == 1, "{} have", slices.len());
            Ok(name_of(&slices[0]).to_owned())
        })
        .await
    };
    cluster.create(POD, workloads::pod("dual-first", "dual")).await;
    cluster.wait_for(POD, "dual-first", "/status/phase", "Running").await;
    let families = json!({"ipFamilyPolicy": "RequireDualStack", "ipFamilies": ["IPv4", "IPv6"]});
    let dual = json!({"metadata": {"labels": {"app": "dual"}}, "spec": families});
    cluster.create(SERVICE, with(workloads::service("dual"), dual)).await;
    let slice = publishes("dual-first").await;
    cluster.patch(ENDPOINT_SLICE, &slice, frozen()).await;
    cluster.create(POD, workloads::pod("dual-second", "dual")).await;
    assert_ne!(publishes("dual-second").await, slice);
}

async fn a_denied_adoption_holds_up_nothing(cluster: &TestCluster) {
    cluster.create(POD, with(workloads::pod("orphan", "adopter"), frozen())).await;
    cluster.wait_for(POD, "orphan", "/status/phase", "Running").await;
    cluster.create(REPLICA_SET, workloads::replica_set("adopter", 2)).await;
    cluster.wait_for(REPLICA_SET, "adopter", "/status/readyReplicas", 2).await;
    assert!(warning(cluster, "adopter", "FailedAdopt").await.contains("default/orphan"));
}

async fn a_frozen_replica_set_leaves_the_status_true(cluster: &TestCluster) {
    cluster.create(DEPLOYMENT, workloads::deployment("stuck", 2)).await;
    cluster.wait_for(DEPLOYMENT, "stuck", "/status/availableReplicas", 2).await;
    let old = names(cluster, REPLICA_SET, "stuck").await.pop_first().unwrap();
    cluster.patch(REPLICA_SET, &old, frozen()).await;
    cluster.patch(DEPLOYMENT, "stuck", spec(with(edition(1), json!({"progressDeadlineSeconds": 2})))).await;
    cluster.wait_for(DEPLOYMENT, "stuck", "/status/availableReplicas", 3).await;
    let status = stopped(cluster, "stuck", "ProgressDeadlineExceeded").await;
    assert_eq!([&status["replicas"], &status["updatedReplicas"], &status["observedGeneration"]], [3, 1, 2]);
    let message = warning(cluster, "stuck", "ReplicaSetUpdateError").await;
    assert!(message.contains(&old) && message.contains("not this one"), "{message}");
}

async fn an_altered_replica_set_stops_the_rollout(cluster: &TestCluster) {
    cluster.create(DEPLOYMENT, workloads::deployment("altered", 0)).await;
    stopped(cluster, "altered", "ReplicaSetAltered").await;
    assert!(warning(cluster, "altered", "ReplicaSetAltered").await.contains("spec.template.spec.hostname"));
    for replicas in [1, 2] {
        cluster.patch(DEPLOYMENT, "altered", spec(json!({"replicas": replicas}))).await;
        cluster.wait_for(DEPLOYMENT, "altered", "/status/availableReplicas", replicas).await;
    }
    assert_eq!(names(cluster, REPLICA_SET, "altered").await.len(), 1);

    // A template that admission leaves as it is rolls out again.
    cluster.patch(DEPLOYMENT, "altered", spec(json!({"template": {"spec": {"hostname": "other"}}}))).await;
    cluster.wait_for(DEPLOYMENT, "altered", "/status/updatedReplicas", 2).await;
}

async fn an_altered_revision_is_made_once(cluster: &TestCluster) {
    cluster.create(DAEMON_SET, workloads::daemon_set("altered-agent")).await;
    cluster.wait_for(DAEMON_SET, "altered-agent", "/status/numberAvailable", 3).await;
    warning(cluster, "altered-agent", "RevisionAltered").await;
    assert_eq!(names(cluster, CONTROLLER_REVISION, "altered-agent").await.len(), 1);
}

async fn a_revision_with_spaces_is_rolled_back_to(cluster: &TestCluster) {
    cluster.create(DAEMON_SET, with(workloads::daemon_set("spaced"), spec(edition(0)))).await;
    daemons_of_edition(cluster, "spaced", 3, 0).await;
    let first = cluster.list(CONTROLLER_REVISION, "app=spaced").await.remove(0);
    cluster.patch(DAEMON_SET, "spaced", spec(edition(1))).await;
    daemons_of_edition(cluster, "spaced", 3, 1).await;

    // As a tool might restore it from a backup.
    cluster.delete(CONTROLLER_REVISION, name_of(&first)).await;
    let restored = with(first.clone(), json!({"metadata": {"resourceVersion": null, "uid": null}}));
    let post = http::Request::post("/apis/apps/v1/namespaces/default/controllerrevisions");
    let post = post.header("Content-Type", "application/json").body(format!("{restored:#}").into_bytes());
    cluster.client().request_text(post.unwrap()).await.unwrap();

    kubectl(cluster, &["rollout", "undo", "daemonset/spaced"]).await;
    daemons_of_edition(cluster, "spaced", 3, 0).await;
    let hash = first["metadata"]["labels"]["controller-revision-hash"].as_str().unwrap();
    eventually("one revision has that hash, and is the latest", async || {
        let revisions = cluster.list(CONTROLLER_REVISION, &format!("controller-revision-hash={hash}")).await;
        let numbers: Vec<_> = revisions.iter().map(|revision| revision["revision"].as_i64()).collect();
        ensure!(numbers == [Some(3)], "they are {numbers:?}");
        Ok(())
    })
    .await;
}

async fn the_orphans_of_a_namesake_are_rolled(cluster: &TestCluster) {
    for image in ["one", "two"] {
        let template = json!({"template": {"spec": {"containers": [{"name": "main", "image": image}]}}});
        cluster.create(DAEMON_SET, with(workloads::daemon_set("again"), spec(template))).await;
        daemons(cluster, "again", 3, "/spec/containers/0/image", &image.into()).await;
        kubectl(cluster, &["delete", "daemonset/again", "--cascade=orphan"]).await;
        assert_eq!(names(cluster, POD, "again").await.len(), 3);
    }
}

const RESPELLED: [(Kind, &str, &str); 2] = [
    (DEPLOYMENT, "respelled", "/status/availableReplicas"),
    (DAEMON_SET, "respelled-agent", "/status/numberAvailable"),
];

/// Returns the Pods of each workload.
async fn respell_under_upstream(cluster: &mut TestCluster) -> Vec<BTreeSet<String>> {
    let controllers = ["deployment-controller", "replicaset-controller", "daemonset-controller"];
    cluster.start_controller_manager(&controllers, &[]).unwrap();
    let mut pods = Vec::new();
    for (kind, name, available) in RESPELLED {
        let workload = if kind == DEPLOYMENT { workloads::deployment(name, 3) } else { workloads::daemon_set(name) };
        cluster.create(kind, with(workload, spec(memory("1Mi")))).await;
        cluster.wait_for(kind, name, available, 3).await;
        let generation = cluster.patch(kind, name, spec(memory("1048576"))).await["metadata"]["generation"].take();
        cluster.wait_for(kind, name, "/status/observedGeneration", generation).await;
        pods.push(names(cluster, POD, name).await);
    }
    pods
}

async fn a_takeover_rolls_nothing(cluster: &TestCluster, before: Vec<BTreeSet<String>>) {
    for ((kind, name, _), pods) in RESPELLED.into_iter().zip(before) {
        let poked = cluster.patch(kind, name, spec(json!({"revisionHistoryLimit": 9}))).await;
        let generation = poked["metadata"]["generation"].clone();
        let status = cluster.wait_for(kind, name, "/status/observedGeneration", generation).await["status"].take();
        assert_eq!(status[if kind == DEPLOYMENT { "updatedReplicas" } else { "updatedNumberScheduled" }], 3);
        assert_eq!(names(cluster, POD, name).await, pods);
    }
    assert_eq!(names(cluster, REPLICA_SET, "respelled").await.len(), 1);
}
