//! What the simulated node does next with a Pod, and the status that it writes.

use std::net::{Ipv4Addr, Ipv6Addr};
use std::time::Duration;

use serde_json::{Value, json};

/// The name of the simulated node's Node object.
pub const NODE_NAME: &str = "simulated";
pub(crate) const NODE_IP: &str = "192.0.2.1";
const FIRST_POD_IP: Ipv4Addr = Ipv4Addr::new(10, 128, 0, 1);
const FIRST_POD_IPV6: Ipv6Addr = Ipv6Addr::new(0xfd00, 0x10, 0x128, 0, 0, 0, 0, 1);

/// What the simulated node does. By default, everything.
#[derive(Clone, Copy, Debug)]
pub struct Behaviour {
    /// Binds Pods that have no node and no scheduling gate.
    pub bind: bool,
    /// Gives bound Pods an IPv4 and an IPv6 address and the phase Running.
    pub start: bool,
    /// Starts Pods as Ready. Readiness is written only then, so others can change it later.
    pub ready: bool,
    /// How long a Pod that is not always restarted, such as a Job's, runs until it succeeds. `None` is for ever.
    pub finish_after: Option<Duration>,
    /// Completes the graceful deletion of bound Pods.
    pub complete_deletions: bool,
    /// How often the Lease of every Node is renewed, unless the Node has the label [`SILENT`](crate::SILENT).
    pub heartbeat: Option<Duration>,
    /// Attaches every VolumeAttachment, and reports each Node's CSI volumes as in use while a Pod there needs them.
    pub volumes: bool,
}

impl Default for Behaviour {
    fn default() -> Self {
        let finish_after = Some(Duration::from_secs(1));
        let heartbeat = Some(Duration::from_secs(10));
        Self { bind: true, start: true, ready: true, finish_after, complete_deletions: true, heartbeat, volumes: true }
    }
}

/// One write to a Pod.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Step {
    Bind,
    Start { ready: bool },
    Succeed { after: Duration },
    Kill,
    Remove,
}

impl Behaviour {
    /// Nothing at all.
    pub const IDLE: Self = Self {
        bind: false,
        start: false,
        ready: false,
        finish_after: None,
        complete_deletions: false,
        heartbeat: None,
        volumes: false,
    };

    pub(crate) fn next_step(&self, pod: &Value) -> Option<Step> {
        let (metadata, spec) = (&pod["metadata"], &pod["spec"]);
        let phase = pod["status"]["phase"].as_str().unwrap_or("Pending");
        let deleting = metadata["deletionTimestamp"].is_string();
        if !spec["nodeName"].is_string() {
            let schedulable = phase == "Pending" && !deleting && spec["schedulingGates"][0].is_null();
            return (self.bind && schedulable).then_some(Step::Bind);
        }
        if deleting {
            // Only a Pod that a finalizer holds stays long enough for its last phase to matter.
            let step = match phase {
                "Pending" | "Running" if metadata["finalizers"][0].is_string() => Some(Step::Kill),
                _ => (metadata["deletionGracePeriodSeconds"] != 0).then_some(Step::Remove),
            };
            return step.filter(|_| self.complete_deletions);
        }
        match phase {
            "Pending" => self.start.then_some(Step::Start { ready: self.ready }),
            "Running" if spec["restartPolicy"] != "Always" => self.finish_after.map(|after| Step::Succeed { after }),
            _ => None,
        }
    }
}

/// The status of a Pod that has just started and is the `ordinal`th to get addresses.
pub(crate) fn running(pod: &Value, ready: bool, ordinal: u32, now: &str) -> Value {
    let ip = Ipv4Addr::from_bits(FIRST_POD_IP.to_bits().wrapping_add(ordinal));
    let ipv6 = Ipv6Addr::from_bits(FIRST_POD_IPV6.to_bits() + u128::from(ordinal));
    json!({
        "phase": "Running",
        "startTime": now,
        "hostIP": NODE_IP,
        "podIP": ip,
        "podIPs": [{ "ip": ip }, { "ip": ipv6 }],
        "conditions": [
            condition("Initialized", true, now),
            condition("ContainersReady", ready, now),
            condition("Ready", ready, now),
        ],
        "containerStatuses": containers(pod, ready, &json!({ "running": { "startedAt": now } })),
    })
}

/// The status of a Pod whose containers have all just exited with this code.
pub(crate) fn exited(pod: &Value, code: i32, now: &str) -> Value {
    let (phase, reason) = if code == 0 { ("Succeeded", "Completed") } else { ("Failed", "Error") };
    let started = pod["status"]["startTime"].as_str().unwrap_or(now);
    let state =
        json!({ "terminated": { "exitCode": code, "reason": reason, "startedAt": started, "finishedAt": now } });
    json!({
        "phase": phase,
        "conditions": [condition("ContainersReady", false, now), condition("Ready", false, now)],
        "containerStatuses": containers(pod, false, &state),
    })
}

/// The ordinal that [`running`] turned into this Pod's address, if it did.
pub(crate) fn ordinal(pod: &Value) -> Option<u32> {
    let ip: Ipv4Addr = pod["status"]["podIP"].as_str()?.parse().ok()?;
    ip.to_bits().checked_sub(FIRST_POD_IP.to_bits()).filter(|_| ip.octets()[0] == FIRST_POD_IP.octets()[0])
}

pub(crate) fn condition(kind: &str, holds: bool, now: &str) -> Value {
    json!({ "type": kind, "status": if holds { "True" } else { "False" }, "lastTransitionTime": now })
}

fn containers(pod: &Value, ready: bool, state: &Value) -> Vec<Value> {
    let status = |container: &Value| {
        let (name, image) = (&container["name"], &container["image"]);
        json!({ "name": name, "image": image, "imageID": "", "ready": ready, "restartCount": 0, "state": state })
    };
    pod["spec"]["containers"].as_array().into_iter().flatten().map(status).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bound(phase: &str, restart: &str, metadata: Value) -> Value {
        json!({ "metadata": metadata, "spec": { "nodeName": "n", "restartPolicy": restart }, "status": { "phase": phase } })
    }

    #[test]
    fn each_state_has_one_next_step_and_each_step_a_switch() {
        let deleting = |grace: u32, finalizers: &[&str]| json!({ "deletionTimestamp": "t", "deletionGracePeriodSeconds": grace, "finalizers": finalizers });
        let cases = [
            (json!({ "spec": {} }), Some(Step::Bind)),
            (json!({ "spec": { "schedulingGates": [{ "name": "g" }] } }), None),
            (json!({ "metadata": deleting(0, &["f"]), "spec": {} }), None),
            (bound("Pending", "Always", json!({})), Some(Step::Start { ready: true })),
            (bound("Running", "Always", json!({})), None),
            (bound("Running", "Never", json!({})), Some(Step::Succeed { after: Duration::from_secs(1) })),
            (bound("Succeeded", "Never", json!({})), None),
            (bound("Running", "Always", deleting(30, &[])), Some(Step::Remove)),
            (bound("Running", "Never", deleting(30, &["f"])), Some(Step::Kill)),
            (bound("Failed", "Never", deleting(30, &["f"])), Some(Step::Remove)),
            (bound("Failed", "Never", deleting(0, &["f"])), None),
        ];
        for (pod, step) in cases {
            assert_eq!(Behaviour::default().next_step(&pod), step, "{pod}");
            assert_eq!(Behaviour::IDLE.next_step(&pod), None, "{pod}");
        }
    }

    #[test]
    fn an_address_gives_back_its_ordinal() {
        for number in [0, 255, 70_000] {
            assert_eq!(ordinal(&json!({ "status": running(&Value::Null, true, number, "t") })), Some(number));
        }
        assert_eq!(ordinal(&json!({ "status": { "podIP": "192.168.0.1" } })), None);
    }
}
