//! The requests that carry out an [`Act`].

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use jiff::{SignedDuration, Timestamp};
use kube::api::{DeleteParams, Patch};
use serde_json::{Value, json};
use trimtab_local::Collection;

use super::act::{Act, Deletion, Phase};
use super::pick::PIN;
use crate::name_of;
use crate::workloads::with;

const FIRST_IPV4: u32 = Ipv4Addr::new(10, 128, 0, 1).to_bits();
const FIRST_IPV6: u128 = Ipv6Addr::new(0xfd00, 0x10, 0x128, 0, 0, 0, 0, 1).to_bits();

/// Whether [`perform`] could have given a Pod this address.
pub(super) fn assigned(address: &str) -> bool {
    match address.parse() {
        Ok(IpAddr::V4(address)) => address.to_bits() >> 16 == FIRST_IPV4 >> 16,
        Ok(IpAddr::V6(address)) => address.to_bits() >> 16 == FIRST_IPV6 >> 16,
        Err(_) => false,
    }
}

/// A time before another, as the API writes it.
pub(super) fn time(now: Timestamp, seconds_ago: u32) -> String {
    format!("{:.0}", now - SignedDuration::from_secs(seconds_ago.into()))
}

/// Acts on a Pod. `serial` is used once in a scenario, and gives the Pod its addresses and its rank.
pub(super) async fn perform(
    pods: &Collection,
    pod: &Value,
    act: &Act,
    serial: u32,
    now: Timestamp,
) -> kube::Result<()> {
    let (name, mut act) = (name_of(pod), act.clone());
    if act.ranks {
        // Scrambled, so that the order of removal is not simply that of the steps.
        let rank = serial * 389 % 1009 + 1;
        if pod["metadata"]["ownerReferences"][0]["kind"] == "Job" {
            act.restarts = Some(rank);
        } else {
            let cost = json!({ "controller.kubernetes.io/pod-deletion-cost": rank.to_string() });
            act.edit.get_or_insert_default()["metadata"]["annotations"] = cost;
        }
    }
    if let Some(patch) = &act.edit {
        pods.patch(name, &Patch::Merge(patch.clone())).await?;
    }
    if let Some(node) = act.node.as_ref().filter(|_| pod["spec"]["nodeName"].is_null()) {
        let node = pod.pointer(PIN).and_then(Value::as_str).unwrap_or(node);
        let target = json!({ "kind": "Node", "name": node });
        let binding = json!({ "apiVersion": "v1", "kind": "Binding", "metadata": { "name": name }, "target": target });
        pods.post(name, "binding", &binding).await?;
    }
    let status = status(pod, &act, serial, &time(now, act.ago.unwrap_or(0)));
    if status != json!({}) {
        pods.patch_status(name, &Patch::Strategic(json!({ "status": status }))).await?;
    }
    match act.deletion {
        Some(Deletion::Graceful) => pods.delete(name, &DeleteParams::default()).await.map(drop),
        Some(Deletion::Immediate) => pods.delete(name, &DeleteParams::default().grace_period(0)).await.map(drop),
        Some(Deletion::Eviction) => {
            let eviction = json!({ "apiVersion": "policy/v1", "kind": "Eviction", "metadata": { "name": name } });
            pods.post(name, "eviction", &eviction).await.map(drop)
        }
        None => Ok(()),
    }
}

fn status(pod: &Value, act: &Act, serial: u32, time: &str) -> Value {
    let mut status = json!({});
    let mut container = json!({});
    match act.phase {
        Some(Phase::Running) => {
            status["phase"] = "Running".into();
            container["state"] = json!({ "running": { "startedAt": time } });
            let brings_addresses = act.status.as_ref().is_some_and(|status| status.get("podIPs").is_some());
            if pod["status"]["podIP"].is_null() && !brings_addresses {
                let ipv4 = Ipv4Addr::from_bits(FIRST_IPV4 + serial);
                let ipv6 = Ipv6Addr::from_bits(FIRST_IPV6 + u128::from(serial));
                status["podIP"] = json!(ipv4);
                status["podIPs"] = json!([{ "ip": ipv4 }, { "ip": ipv6 }]);
            }
        }
        Some(Phase::Exited(code)) => {
            status["phase"] = if code == 0 { "Succeeded" } else { "Failed" }.into();
            container["state"] = json!({ "running": null, "terminated": { "exitCode": code, "finishedAt": time } });
        }
        None => {}
    }
    if let Some(count) = act.restarts {
        container["restartCount"] = count.into();
    }
    if container != json!({}) {
        let updated = |(at, spec): (usize, &Value)| {
            let new = json!({ "name": spec["name"], "image": spec["image"], "imageID": "", "restartCount": 0 });
            with(pod["status"]["containerStatuses"].get(at).cloned().unwrap_or(new), container.clone())
        };
        status["containerStatuses"] =
            pod["spec"]["containers"].as_array().into_iter().flatten().enumerate().map(updated).collect();
    }
    let mut conditions = Vec::new();
    if let Some(ready) = act.ready {
        let ready = if ready { "True" } else { "False" };
        conditions.push(json!({ "type": "Ready", "status": ready, "lastTransitionTime": time }));
    }
    for (key, member) in act.status.iter().filter_map(Value::as_object).flatten() {
        match member.as_array().filter(|_| key == "conditions") {
            Some(more) => conditions.extend(more.iter().cloned()),
            None => status[key] = member.clone(),
        }
    }
    if !conditions.is_empty() {
        status["conditions"] = conditions.into();
    }
    status
}
