//! What a Website's children should look like.

use serde_json::Value;
use trimtab_sdk::prelude::*;

use crate::kinds::{ConfigMap, Website};

/// On the Deployment: which spec and which content it was made from.
pub const REVISION: &str = "example.com/revision";

pub fn revision(site: &Website, content: &ConfigMap) -> String {
    format!("{}-{}", site.generation(), checksum(content))
}

pub fn deployment(site: &Website, content: &ConfigMap) -> Value {
    let container = json!({
        "name": "web",
        "image": site.spec.image,
        "ports": [{"containerPort": 80}],
        "envFrom": [{"secretRef": {"name": secret_name(site)}}],
        "volumeMounts": [{"name": "content", "mountPath": "/usr/share/nginx/html"}],
    });
    json!({
        "metadata": {"annotations": {REVISION: revision(site, content)}},
        "spec": {
            "replicas": site.spec.replicas,
            "selector": {"matchLabels": labels(site)},
            "template": {
                // New content changes the template, which replaces the Pods.
                "metadata": {"labels": labels(site), "annotations": {"example.com/content": checksum(content)}},
                "spec": {
                    "containers": [container],
                    "volumes": [{"name": "content", "configMap": {"name": site.spec.content}}],
                },
            },
        },
    })
}

pub fn service(site: &Website) -> Value {
    json!({"spec": {"selector": labels(site), "ports": [{"port": 80, "targetPort": 80}]}})
}

pub fn secret_name(site: &Website) -> String {
    format!("{}-token", site.name())
}

pub fn secret(random: &[u8]) -> Value {
    let token: String = random.iter().map(|byte| format!("{byte:02x}")).collect();
    json!({"stringData": {"TOKEN": token}})
}

fn labels(site: &Website) -> Value {
    json!({"example.com/website": site.name()})
}

/// 32-bit FNV-1a of each key and value, in the order of the keys, with a zero byte after each.
fn checksum(content: &ConfigMap) -> String {
    let texts = content.data.iter().chain(&content.binary_data).flat_map(|(key, value)| [key, value]);
    let bytes = texts.flat_map(|text| text.bytes().chain([0]));
    let hash = bytes.fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    format!("{hash:08x}")
}
