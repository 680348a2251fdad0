//! Work for each of the controllers of Nodes, volumes, accounts and certificates, in a cluster with a simulated node.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, ensure};
use serde_json::{Value, json};
use trimtab_local::kinds::*;
use trimtab_local::{Collection, Kind, NODE_NAME};
use trimtab_toolchain::BUILTINS;

use crate::pki::{NODE_SUBJECT, request, signing_request, token_secret};
use crate::storage::{claim, node, pod_with_claim, readiness, unique_name, volume};
use crate::workloads::{pod, with};
use crate::{TestCluster, eventually, name_of};

const TEMPLATE: Kind = Kind::namespaced("resource.k8s.io/v1", "ResourceClaimTemplate", "resourceclaimtemplates");
const SERVICE_CIDR: Kind = Kind::cluster_wide("networking.k8s.io/v1", "ServiceCIDR", "servicecidrs");
const POLICY: Kind =
    Kind::cluster_wide("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy", "validatingadmissionpolicies");
/// What those controllers write.
pub const KINDS: [Kind; 13] = [
    CERTIFICATE_SIGNING_REQUEST,
    CLUSTER_ROLE,
    CONFIG_MAP,
    NODE,
    PERSISTENT_VOLUME,
    PERSISTENT_VOLUME_CLAIM,
    POD,
    POLICY,
    RESOURCE_CLAIM,
    SECRET,
    SERVICE_ACCOUNT,
    SERVICE_CIDR,
    VOLUME_ATTACHMENT,
];

/// The plugins that [`the_clusters_own`] needs.
pub fn plugins() -> Vec<&'static str> {
    let components = ["accounts", "certificates", "cidrs", "nodes", "policies", "resourceclaim", "volumes"];
    BUILTINS.iter().filter(|builtin| components.contains(&builtin.component)).map(|builtin| builtin.name).collect()
}

/// Creates the objects, and waits until the manager has done all that they ask for.
pub async fn the_clusters_own(cluster: &TestCluster) {
    cluster.wait_for(SERVICE_ACCOUNT, "default", "/metadata/name", "default").await;
    cluster.wait_for(CONFIG_MAP, "kube-root-ca.crt", "/metadata/name", "kube-root-ca.crt").await;
    futures::join!(nodes(cluster), volumes(cluster), accounts(cluster), others(cluster));
}

/// Each object of these kinds, with its resourceVersion.
pub async fn versions(cluster: &TestCluster, kinds: &[Kind]) -> BTreeMap<String, Value> {
    let mut versions = BTreeMap::new();
    for kind in kinds {
        for mut object in Collection::new(cluster.client(), *kind, None).list("").await.expect("the kind is served") {
            let place = format!(
                "{} {}/{}",
                kind.name,
                object["metadata"]["namespace"].as_str().unwrap_or_default(),
                name_of(&object)
            );
            versions.insert(place, object["metadata"]["resourceVersion"].take());
        }
    }
    versions
}

/// Waits until an object has anything at a JSON pointer.
async fn filled(cluster: &TestCluster, kind: Kind, (namespace, name): (&str, &str), pointer: &str) {
    let objects = Collection::new(cluster.client(), kind, Some(namespace));
    let has_it = async || {
        ensure!(objects.get(name).await?.context("it does not exist")?.pointer(pointer).is_some(), "it has not");
        Ok(())
    };
    eventually(&format!("{} {name} has {pointer}", kind.name), has_it).await;
}

/// A Node that is not ready, with a Pod that has five minutes left on it and one that had none.
async fn nodes(cluster: &TestCluster) {
    cluster.create(NODE, with(node("down"), json!({ "status": readiness("False") }))).await;
    let at_once = json!([{ "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 0 }]);
    for (name, tolerations) in [("waiting", Value::Null), ("evicted", at_once)] {
        cluster
            .create(POD, with(pod(name, name), json!({ "spec": { "nodeName": "down", "tolerations": tolerations } })))
            .await;
    }
    cluster.wait_for_count(POD, "app=evicted", 0).await;
    cluster.wait_for(NODE, NODE_NAME, "/spec/taints", Value::Null).await;
    for pointer in ["/spec/podCIDR", "/metadata/annotations/node.alpha.kubernetes.io~1ttl"] {
        filled(cluster, NODE, ("", "down"), pointer).await;
    }
}

/// One volume stays mounted. Another is mounted, detached and released.
async fn volumes(cluster: &TestCluster) {
    for name in ["leaving", "mounted"] {
        cluster.create(PERSISTENT_VOLUME, volume(name, name, "1Gi")).await;
        cluster.create(PERSISTENT_VOLUME_CLAIM, claim(name, name, "1Gi")).await;
        cluster.create(POD, pod_with_claim(name, NODE_NAME, name)).await;
        cluster.wait_for(NODE, NODE_NAME, "/status/volumesAttached/0/name", unique_name(name)).await;
        cluster.wait_for(NODE, NODE_NAME, "/status/volumesInUse/0", unique_name(name)).await;
        if name == "leaving" {
            cluster.delete(PERSISTENT_VOLUME_CLAIM, name).await;
            cluster.delete(POD, name).await;
            cluster.wait_for(PERSISTENT_VOLUME, name, "/status/phase", "Released").await;
            cluster.wait_for_count(VOLUME_ATTACHMENT, "", 0).await;
            cluster.delete(PERSISTENT_VOLUME, name).await;
            cluster.wait_for_count(PERSISTENT_VOLUME, "", 0).await;
        }
    }
    cluster
        .create(STORAGE_CLASS, json!({ "metadata": { "name": "scratch" }, "provisioner": "example.com/none" }))
        .await;
    let volumes = json!([{ "name": "tmp", "ephemeral": { "volumeClaimTemplate": { "spec": claim("", "scratch", "1Gi")["spec"] } } }]);
    cluster
        .create(POD, with(pod("scratch", "scratch"), json!({ "spec": { "nodeName": NODE_NAME, "volumes": volumes } })))
        .await;
    let provisioner = "/metadata/annotations/volume.kubernetes.io~1storage-provisioner";
    filled(cluster, PERSISTENT_VOLUME_CLAIM, ("default", "scratch-tmp"), provisioner).await;
}

async fn accounts(cluster: &TestCluster) {
    cluster.create(SECRET, token_secret("token", "default")).await;
    cluster
        .create(SECRET, with(token_secret("nobodys", "nobody"), json!({ "metadata": { "labels": { "goes": "" } } })))
        .await;
    let pem = request(NODE_SUBJECT, &[], Path::new("/dev/null"));
    let joining =
        signing_request("joining", "kube-apiserver-client-kubelet", &pem, &["digital signature", "client auth"]);
    cluster.create(CERTIFICATE_SIGNING_REQUEST, joining).await;
    for (id, expiration) in [("abcdef", "2099-01-01T00:00:00Z"), ("oldone", "2020-01-01T00:00:00Z")] {
        let data = json!({ "token-id": id, "token-secret": "0123456789abcdef", "usage-bootstrap-signing": "true", "expiration": expiration });
        let metadata = json!({ "namespace": "kube-system", "name": format!("bootstrap-token-{id}") });
        cluster
            .create(
                SECRET,
                json!({ "metadata": metadata, "type": "bootstrap.kubernetes.io/token", "stringData": data }),
            )
            .await;
    }
    let info =
        json!({ "metadata": { "namespace": "kube-public", "name": "cluster-info" }, "data": { "kubeconfig": "a" } });
    cluster.create(CONFIG_MAP, info).await;
    filled(cluster, SECRET, ("default", "token"), "/data/token").await;
    cluster.wait_for_count(SECRET, "goes", 0).await;
    filled(cluster, CERTIFICATE_SIGNING_REQUEST, ("", "joining"), "/status/certificate").await;
    filled(cluster, CONFIG_MAP, ("kube-public", "cluster-info"), "/data/jws-kubeconfig-abcdef").await;
}

async fn others(cluster: &TestCluster) {
    cluster.create(TEMPLATE, json!({ "metadata": { "name": "gpu" }, "spec": { "spec": {} } })).await;
    let claims = json!([{ "name": "gpu", "resourceClaimTemplateName": "gpu" }]);
    cluster
        .create(
            POD,
            with(pod("device", "device"), json!({ "spec": { "nodeName": NODE_NAME, "resourceClaims": claims } })),
        )
        .await;
    let rule = json!({ "apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"] });
    let spec = json!({ "matchConstraints": { "resourceRules": [rule] }, "validations": [{ "expression": "true" }] });
    cluster.create(POLICY, json!({ "metadata": { "name": "allows" }, "spec": spec })).await;
    filled(cluster, POD, ("default", "device"), "/status/resourceClaimStatuses/0").await;
    cluster.wait_for(POLICY, "allows", "/status/observedGeneration", 1).await;
    filled(cluster, SERVICE_CIDR, ("", "kubernetes"), "/metadata/finalizers/0").await;
    filled(cluster, CLUSTER_ROLE, ("", "admin"), "/rules/0").await;
}
