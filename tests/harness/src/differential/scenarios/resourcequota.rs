//! Resource quotas. Most scenarios make their objects first, so that the controller counts them and not admission.

use super::prelude::*;
use crate::Kind;

const RUNTIME_CLASS: Kind = Kind::cluster_wide("node.k8s.io/v1", "RuntimeClass", "runtimeclasses");

const PODS: &str = "ResourceQuota: Pods and their resources";
const SCOPES: &str = "ResourceQuota: scopes";
const SERVICES: &str = "ResourceQuota: Services";
const CLAIMS: &str = "ResourceQuota: storage and devices";
const COUNTS: &str = "ResourceQuota: object counts";
const LIMITS: &str = "ResourceQuota: changes of spec.hard";

pub fn scenarios() -> Vec<Scenario> {
    vec![
        compute(),
        ending_pods(),
        sidecars_and_overhead(),
        resized_pods(),
        pod_scopes(),
        attributes_classes(),
        services(),
        storage(),
        devices(),
        object_counts(),
        uncountable_names(),
        changed_limits(),
    ]
}

impl Scenario {
    /// Creates a quota with this in its spec and an ample limit for each name, and expects this usage.
    fn create_counting(self, name: &str, spec: Value, used: Value) -> Self {
        let names = used.as_object().expect("the usage is a map").keys();
        let hard: Value = names.map(|name| (name.as_str(), "1Ti")).collect();
        let quota = json!({ "metadata": { "name": name }, "spec": with(json!({ "hard": hard }), spec) });
        self.create(RESOURCE_QUOTA, quota).expect_used(name, used)
    }

    fn expect_used(self, name: &str, used: Value) -> Self {
        self.expect(RESOURCE_QUOTA, name, "/status/used", used)
    }
}

fn called(name: &str) -> Value {
    json!({ "metadata": { "name": name } })
}

fn pod_with(name: &str, spec: Value) -> Value {
    with(pod(name, name), json!({ "spec": spec }))
}

fn cpu_container(name: &str, cpu: &str) -> Value {
    json!({ "name": name, "image": "none", "resources": { "requests": { "cpu": cpu }, "limits": { "cpu": cpu } } })
}

fn volume_claim(name: &str, size: &str, spec: Value) -> Value {
    let plain = json!({ "accessModes": ["ReadWriteOnce"], "resources": { "requests": { "storage": size } } });
    with(called(name), json!({ "spec": with(plain, spec) }))
}

fn scope(name: &str, operator: &str, values: &[&str]) -> Value {
    json!({ "scopeSelector": { "matchExpressions": [{ "scopeName": name, "operator": operator, "values": values }] } })
}

fn compute() -> Scenario {
    let resources = json!({
        "requests": { "cpu": "250m", "memory": "512Mi", "ephemeral-storage": "1G" },
        "limits": {
            "cpu": "1", "memory": "768Mi", "ephemeral-storage": "2G", "hugepages-2Mi": "2Mi", "example.com/gpu": "1",
        },
    });
    let spec = json!({ "containers": [{ "name": "main", "image": "none", "resources": resources }] });
    let of_two = json!({
        "pods": "2", "cpu": "500m", "limits.cpu": "2", "requests.memory": "1Gi", "limits.memory": "1536Mi",
        "requests.ephemeral-storage": "2G", "limits.ephemeral-storage": "4G", "hugepages-2Mi": "4Mi",
        "requests.hugepages-2Mi": "4Mi", "requests.example.com/gpu": "2", "requests.example.com/unused": "0",
    });
    Scenario::new("resourcequota-compute", PODS)
        .create_pods(2, pod_with("web", spec.clone()))
        .create_counting("quota", json!({}), of_two.clone())
        .wait(3)
        .and()
        .create(POD, pod_with("late", spec))
        .expect(RESOURCE_QUOTA, "quota", "/status/used/cpu", "750m")
        .wait(4)
        .expect(RESOURCE_QUOTA, "quota", "/status/used/pods", "3")
        .on(pods("late"), remove())
        .expect_used("quota", of_two)
}

fn ending_pods() -> Scenario {
    let used = |active: &str, stored: &str| json!({ "pods": active, "count/pods": stored });
    Scenario::new("resourcequota-ending-pods", PODS)
        .create_pods(4, pod_with("web", json!({ "terminationGracePeriodSeconds": 3600 })))
        .and()
        .on(pods("web"), start())
        .create_counting("quota", json!({}), used("4", "4"))
        .on(pod_named("web-0"), succeed())
        .expect_used("quota", used("3", "4"))
        .on(pod_named("web-1"), fail(1))
        .expect_used("quota", used("2", "4"))
        .on(pod_named("web-2"), delete())
        .and()
        .wait(4)
        .expect_used("quota", used("2", "4"))
        .on(pod_named("web-2"), remove())
        .expect_used("quota", used("1", "3"))
        .on(pods("web"), remove())
        .expect_used("quota", used("0", "0"))
}

fn sidecars_and_overhead() -> Scenario {
    let used = |request: &str, limit: &str| json!({ "requests.cpu": request, "limits.cpu": limit });
    let sidecar = with(cpu_container("proxy", "1"), json!({ "restartPolicy": "Always" }));
    let with_init = |init: Value| json!({ "containers": [cpu_container("main", "2")], "initContainers": init });
    let class = json!({ "handler": "sandbox", "overhead": { "podFixed": { "cpu": "100m" } } });
    let own = json!({ "resources": { "requests": { "cpu": "10" }, "limits": { "cpu": "20" } } });
    Scenario::new("resourcequota-sidecars-and-overhead", PODS)
        .create(RUNTIME_CLASS, with(called("resourcequota-sandbox"), class))
        .create(POD, pod_with("early", with_init(json!([sidecar, cpu_container("init", "5")]))))
        .and()
        .create(POD, pod_with("late", with_init(json!([cpu_container("init", "1"), sidecar]))))
        .and()
        .create(POD, pod_with("own", own))
        .and()
        .create(POD, pod_with("sandboxed", json!({ "runtimeClassName": "resourcequota-sandbox" })))
        .create_counting("quota", json!({}), used("19100m", "29"))
        .on(pods("early"), remove())
        .expect_used("quota", used("13100m", "23"))
        .on(pods("own"), remove())
        .expect_used("quota", used("3100m", "3"))
}

fn resized_pods() -> Scenario {
    let wanting = |name: &str, cpu: &str| pod_with(name, json!({ "containers": [cpu_container("main", cpu)] }));
    let holding = with(cpu_container("main", "2"), json!({ "imageID": "", "ready": true, "restartCount": 0 }));
    let infeasible = json!([{ "type": "PodResizePending", "status": "True", "reason": "Infeasible" }]);
    Scenario::new("resourcequota-resized-pods", PODS)
        .create(POD, wanting("shrinking", "1"))
        .and()
        .create(POD, wanting("growing", "4"))
        .and()
        .create(POD, wanting("infeasible", "100"))
        .and()
        .on(all_pods(), start().status(json!({ "containerStatuses": [holding] })))
        .on(pods("infeasible"), status(json!({ "conditions": infeasible })))
        .create_counting("quota", json!({}), json!({ "requests.cpu": "8", "limits.cpu": "8" }))
}

fn pod_scopes() -> Scenario {
    const CRITICAL: &str = "system-cluster-critical";
    let term = json!({ "topologyKey": "zone", "namespaceSelector": {} });
    let affinity = json!({ "podAntiAffinity": { "requiredDuringSchedulingIgnoredDuringExecution": [term] } });
    let scenario = Scenario::new("resourcequota-pod-scopes", SCOPES)
        .create(POD, pod_with("deadline", json!({ "activeDeadlineSeconds": 3600 })))
        .and()
        .create(POD, pod_with("burstable", json!({ "containers": [cpu_container("main", "1")] })))
        .and()
        .create(POD, pod_with("critical", json!({ "priorityClassName": CRITICAL })))
        .and()
        .create(POD, pod_with("apart", json!({ "affinity": affinity })))
        .wait(1);
    let quotas = [
        ("terminating", json!({ "scopes": ["Terminating"] }), "1"),
        ("not-terminating", json!({ "scopes": ["NotTerminating"] }), "3"),
        ("best-effort", json!({ "scopes": ["BestEffort"] }), "3"),
        ("not-best-effort", json!({ "scopes": ["NotBestEffort"] }), "1"),
        ("both", json!({ "scopes": ["BestEffort", "NotTerminating"] }), "2"),
        ("critical", scope("PriorityClass", "In", &[CRITICAL]), "1"),
        ("not-critical", scope("PriorityClass", "NotIn", &[CRITICAL]), "3"),
        ("classless", scope("PriorityClass", "DoesNotExist", &[]), "3"),
        ("apart", scope("CrossNamespacePodAffinity", "Exists", &[]), "1"),
    ];
    let add = |scenario: Scenario, (name, spec, count): (&str, Value, &str)| {
        scenario.and().create_counting(name, spec, json!({ "pods": count }))
    };
    quotas
        .into_iter()
        .fold(scenario, add)
        .on(pods("critical"), remove())
        .expect_used("critical", json!({ "pods": "0" }))
        .expect_used("not-terminating", json!({ "pods": "2" }))
        .expect_used("best-effort", json!({ "pods": "2" }))
        .expect_used("both", json!({ "pods": "1" }))
}

fn attributes_classes() -> Scenario {
    let used = |size: &str| json!({ "requests.storage": size });
    Scenario::new("resourcequota-volume-attributes-classes", SCOPES)
        .create(PERSISTENT_VOLUME_CLAIM, volume_claim("fast", "1Gi", json!({ "volumeAttributesClassName": "fast" })))
        .and()
        .create(PERSISTENT_VOLUME_CLAIM, volume_claim("plain", "2Gi", json!({})))
        .create_counting("fast", scope("VolumeAttributesClass", "In", &["fast"]), used("1Gi"))
        .and()
        .create_counting("classless", scope("VolumeAttributesClass", "DoesNotExist", &[]), used("2Gi"))
}

fn services() -> Scenario {
    let of_type = |name: &str, spec: Value| {
        let ports = json!({ "ports": [{ "name": "a", "port": 80 }, { "name": "b", "port": 81 }] });
        with(service(name), json!({ "spec": with(ports, spec) }))
    };
    let used = |all: &str, balancers: &str, ports: &str| {
        json!({
            "services": all, "services.loadbalancers": balancers, "services.nodeports": ports,
        })
    };
    Scenario::new("resourcequota-services", SERVICES)
        .create(SERVICE, service("inner"))
        .and()
        .create(SERVICE, of_type("ported", json!({ "type": "NodePort" })))
        .and()
        .create(SERVICE, of_type("balanced", json!({ "type": "LoadBalancer" })))
        .and()
        .create(SERVICE, of_type("direct", json!({ "type": "LoadBalancer", "allocateLoadBalancerNodePorts": false })))
        .create_counting("quota", json!({}), used("4", "2", "4"))
        .patch_spec(SERVICE, "ported", json!({ "type": "ClusterIP" }))
        .expect_used("quota", used("4", "2", "2"))
        .delete(SERVICE, "balanced")
        .expect_used("quota", used("3", "1", "0"))
}

fn storage() -> Scenario {
    let used = |[claims, size, gold_claims, gold_size]: [&str; 4]| {
        json!({
            "persistentvolumeclaims": claims,
            "requests.storage": size,
            "gold.storageclass.storage.k8s.io/persistentvolumeclaims": gold_claims,
            "gold.storageclass.storage.k8s.io/requests.storage": gold_size,
        })
    };
    let annotated = json!({ "metadata": { "annotations": { "volume.beta.kubernetes.io/storage-class": "gold" } } });
    Scenario::new("resourcequota-storage", CLAIMS)
        .create(PERSISTENT_VOLUME_CLAIM, volume_claim("gold", "1Gi", json!({ "storageClassName": "gold" })))
        .and()
        .create(PERSISTENT_VOLUME_CLAIM, with(volume_claim("annotated", "4Gi", json!({})), annotated))
        .and()
        .create(PERSISTENT_VOLUME_CLAIM, volume_claim("plain", "8Gi", json!({})))
        .and()
        .patch_status(PERSISTENT_VOLUME_CLAIM, "gold", json!({ "allocatedResources": { "storage": "2Gi" } }))
        .create_counting("quota", json!({}), used(["3", "14Gi", "2", "6Gi"]))
        // No controller lifts the claim's protection here.
        .patch(PERSISTENT_VOLUME_CLAIM, "annotated", json!({ "metadata": { "finalizers": null } }))
        .and()
        .delete(PERSISTENT_VOLUME_CLAIM, "annotated")
        .expect_used("quota", used(["2", "10Gi", "1", "2Gi"]))
}

fn devices() -> Scenario {
    let claim = |name: &str, request: Value| {
        let request = with(json!({ "name": "main" }), request);
        with(called(name), json!({ "spec": { "devices": { "requests": [request] } } }))
    };
    let gpus = |name: &str, count: u32| json!({ "name": name, "deviceClassName": "gpu", "count": count });
    let used = |claims: &str, devices: &str| {
        json!({
            "count/resourceclaims.resource.k8s.io": claims, "gpu.deviceclass.resource.k8s.io/devices": devices,
        })
    };
    let all = json!({ "exactly": { "deviceClassName": "gpu", "allocationMode": "All" } });
    Scenario::new("resourcequota-devices", CLAIMS)
        .create(RESOURCE_CLAIM, claim("one", json!({ "exactly": { "deviceClassName": "gpu" } })))
        .and()
        .create(RESOURCE_CLAIM, claim("all", all))
        .and()
        .create(RESOURCE_CLAIM, claim("either", json!({ "firstAvailable": [gpus("few", 2), gpus("many", 4)] })))
        .create_counting("quota", json!({}), used("3", "37"))
        .delete(RESOURCE_CLAIM, "all")
        .expect_used("quota", used("2", "5"))
}

fn object_counts() -> Scenario {
    let used = |maps: &str, deployments: &str| {
        json!({
            "configmaps": maps, "count/configmaps": maps, "count/deployments.apps": deployments, "secrets": "1",
            "resourcequotas": "1", "replicationcontrollers": "0",
        })
    };
    Scenario::new("resourcequota-object-counts", COUNTS)
        .create(CONFIG_MAP, called("one"))
        .and()
        .create(SECRET, called("one"))
        .and()
        .create(DEPLOYMENT, deployment("web", 0))
        .create_counting("quota", json!({}), used("1", "1"))
        .wait(3)
        .and()
        .create(CONFIG_MAP, called("two"))
        .expect_used("quota", used("2", "1"))
        .delete(CONFIG_MAP, "one")
        .expect_used("quota", used("1", "1"))
        .delete(DEPLOYMENT, "web")
        .expect_used("quota", used("1", "0"))
}

fn uncountable_names() -> Scenario {
    let hard = json!({
        "pods": "1", "count/widgets.unserved.example.com": "1", "count/events": "1", "count/nodes": "1",
        "limits.example.com/gpu": "1",
    });
    Scenario::new("resourcequota-uncountable-names", COUNTS)
        .create(RESOURCE_QUOTA, with(called("quota"), json!({ "spec": { "hard": hard } })))
        .expect_status(RESOURCE_QUOTA, "quota", json!({ "hard": hard, "used": { "pods": "0" } }))
}

fn changed_limits() -> Scenario {
    let changed = json!({ "hard": { "pods": "1", "configmaps": "5" }, "used": { "pods": "2", "configmaps": "1" } });
    Scenario::new("resourcequota-changed-limits", LIMITS)
        .create_pods(2, pod("web", "web"))
        .and()
        .create(CONFIG_MAP, called("one"))
        .create_counting("quota", json!({}), json!({ "pods": "2", "secrets": "0" }))
        .patch_spec(RESOURCE_QUOTA, "quota", json!({ "hard": { "pods": "1", "secrets": null, "configmaps": "5" } }))
        .expect_status(RESOURCE_QUOTA, "quota", changed)
        .patch_spec(RESOURCE_QUOTA, "quota", json!({ "hard": null }))
        .expect_status(RESOURCE_QUOTA, "quota", json!({ "hard": null, "used": null }))
}
