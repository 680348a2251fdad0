//! The judge of Nodes and volumes, on histories made by hand.

use serde_json::{Value, json};
use trimtab_harness::faults::{Change, ClusterJudge, Rule};
use trimtab_harness::storage::unique_name;

/// Each write is a kind, a name, and the rest of the object or null for its removal.
fn broken(history: &[(&str, &str, Value)]) -> Vec<Rule> {
    let mut judge = ClusterJudge::default();
    for (kind, name, rest) in history {
        let mut object = rest.clone();
        (object["kind"], object["metadata"]["name"]) = (json!(kind), json!(name));
        let object = (!rest.is_null()).then(|| object.to_string());
        judge.observe(Change { revision: 1, key: format!("{kind}/{name}"), object }).unwrap();
    }
    judge.violations().iter().map(|violation| violation.rule).collect()
}

fn attachment(node: &str) -> Value {
    json!({"spec": {"attacher": "csi", "nodeName": node, "source": {"persistentVolumeName": "v"}}})
}

#[test]
fn nothing_is_held_by_two_at_once_but_may_pass_from_one_to_the_next() {
    for (kind, first, second, rule) in [
        ("Node", json!({"spec": {"podCIDR": "10.0.0.0/24"}}), None, Rule::SharedBlock),
        ("PersistentVolumeClaim", json!({"spec": {"volumeName": "v"}}), None, Rule::TwoClaims),
        ("VolumeAttachment", attachment("a"), Some(attachment("b")), Rule::AttachedTwice),
    ] {
        let (second, first) = ((kind, "two", second.unwrap_or(first.clone())), (kind, "one", first));
        assert_eq!(broken(&[first.clone(), second.clone()]), [rule]);
        assert_eq!(broken(&[first.clone(), first, (kind, "one", Value::Null), second]), []);
    }
}

#[test]
fn a_volume_counts_as_mounted_from_its_listing_until_the_kubelet_lets_go() {
    let node = |is_listed: bool, is_in_use: bool| {
        let (listed, in_use) =
            (is_listed.then(|| [json!({"name": unique_name("v")})]), is_in_use.then(|| [unique_name("v")]));
        ("Node", "a", json!({"status": {"volumesAttached": listed, "volumesInUse": in_use}}))
    };
    let detached_after = |reports: &[(&str, &str, Value)]| {
        broken(
            &[&[("VolumeAttachment", "x", attachment("a"))], reports, &[("VolumeAttachment", "x", Value::Null)]]
                .concat(),
        )
    };
    assert_eq!(detached_after(&[node(true, true), node(false, true)]), [Rule::DetachedInUse]);
    assert_eq!(detached_after(&[node(true, true), node(true, false), node(false, false)]), []);
    assert_eq!(detached_after(&[node(false, true)]), []);
}

#[test]
fn no_node_is_ever_unreachable() {
    let node = |status| ("Node", "a", json!({"status": {"conditions": [{"type": "Ready", "status": status}]}}));
    assert_eq!(broken(&[node("True"), node("Unknown"), node("True")]), [Rule::Unreachable]);
}
