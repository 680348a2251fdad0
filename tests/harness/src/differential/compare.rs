//! The judgement at a quiet point.

use std::collections::BTreeSet;

use serde_json::Value;
use similar::TextDiff;

use super::scenario::StepGroup;
use super::view::View;

/// What the two sides are called, in the order in which every pair holds them.
pub(super) const SIDES: [&str; 2] = ["upstream", "Trimtab"];
const OBJECTS_SHOWN: usize = 6;

/// Everything that is wrong with the two views.
pub(super) fn faults(group: &StepGroup, mut views: [View; 2]) -> Vec<String> {
    let mut faults = Vec::new();
    for (at, (side, view)) in SIDES.iter().zip(&mut views).enumerate() {
        for expectation in group.expectations.iter().chain(group.divergences.iter().map(|(_, sides)| &sides[at])) {
            let found = (expectation.find)(view);
            if found != expectation.value {
                faults.push(format!("{side}: {} is {found}, not {}", expectation.what, expectation.value));
            }
        }
        for difference in &group.differences {
            let (name, pointer) = (difference.name, &difference.pointer);
            let declared = [&difference.upstream, &difference.trimtab][at];
            let found = view.0.pointer(pointer).unwrap_or(&Value::Null);
            if found != declared {
                faults.push(format!("{side}: {pointer} is {found}, but the difference {name} declares {declared}"));
            }
        }
        for difference in group.differences.iter().rev() {
            cut(&mut view.0, &difference.pointer);
        }
        for reason in &group.overlooked_events {
            let pointers: Vec<_> =
                members(&view.0["Event"]).map(|(subject, _)| format!("/Event/{subject}/{reason}")).collect();
            pointers.iter().for_each(|pointer| cut(&mut view.0, pointer));
        }
    }
    if !group.divergences.is_empty() {
        return faults;
    }
    let [View(upstream), View(trimtab)] = &views;
    let objects: BTreeSet<(&String, &String)> = [upstream, trimtab]
        .into_iter()
        .flat_map(members)
        .flat_map(|(kind, objects)| members(objects).map(move |(name, _)| (kind, name)))
        .filter(|(kind, name)| upstream[kind][name] != trimtab[kind][name])
        .collect();
    for (kind, name) in objects.iter().take(OBJECTS_SHOWN) {
        let [old, new] = [upstream, trimtab].map(|view| format!("{:#}\n", view[kind][name]));
        let diff = TextDiff::from_lines(&old, &new).unified_diff().header(SIDES[0], SIDES[1]).to_string();
        faults.push(format!("{kind} {name} differs:\n{}", diff.trim_end()));
    }
    if objects.len() > OBJECTS_SHOWN {
        faults.push(format!("{} more objects differ", objects.len() - OBJECTS_SHOWN));
    }
    faults
}

fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// Removes what a JSON pointer names, and then its parents if they are empty, as the other side may lack them.
fn cut(value: &mut Value, pointer: &str) {
    let Some((parent, last)) = pointer.rsplit_once('/') else { return };
    let is_empty = match value.pointer_mut(parent) {
        Some(Value::Object(members)) => {
            members.shift_remove(&last.replace("~1", "/").replace("~0", "~"));
            members.is_empty()
        }
        Some(Value::Array(items)) => {
            if let Some(at) = last.parse().ok().filter(|at| *at < items.len()) {
                items.remove(at);
            }
            items.is_empty()
        }
        _ => true,
    };
    if is_empty {
        cut(value, parent);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::differential::Scenario;
    use crate::kinds::JOB;

    fn judge(scenario: Scenario, statuses: [Value; 2]) -> String {
        faults(&scenario.groups[0], statuses.map(|status| View(json!({ "Job": { "pi": { "status": status } } }))))
            .join("\n")
    }

    #[test]
    fn a_declared_difference_is_checked_on_both_sides_and_hides_nothing_else() {
        let declared = || Scenario::new("", "").wait(0).differs("d", (JOB, "pi", "/status/active"), Value::Null, 1);
        assert_eq!(judge(declared(), [json!({}), json!({ "active": 1 })]), "");
        assert!(judge(declared(), [json!({}), json!({})]).starts_with("Trimtab: /Job/pi/status/active is null"));
        assert!(judge(declared(), [json!({ "active": 1 }), json!({ "active": 1 })]).starts_with("upstream: "));
        let also_ready = judge(declared(), [json!({ "ready": 0 }), json!({ "active": 1, "ready": 1 })]);
        assert!(also_ready.contains("-    \"ready\": 0\n+    \"ready\": 1"), "{also_ready}");
    }

    #[test]
    fn a_divergence_is_checked_on_both_sides() {
        let active = |view: &View| view.at(JOB, "pi", "/status/active").clone();
        let faults = |counts: [u8; 2]| {
            let declared = Scenario::new("", "").wait(0).diverges("d", "active", [0, 1], active);
            judge(declared, counts.map(|count| json!({ "active": count }))).lines().count()
        };
        assert_eq!([[0, 1], [1, 1], [0, 0], [1, 0]].map(faults), [0, 1, 1, 2]);
    }

    #[test]
    fn an_overlooked_event_hides_no_other() {
        let scenario = Scenario::new("", "").wait(0).overlooking_event("Deleted");
        let judge = |events: [Value; 2]| {
            faults(&scenario.groups[0], events.map(|it| View(json!({ "Event": { "Job pi": it } }))))
        };
        assert!(judge([json!({ "Created": "", "Deleted": "" }), json!({ "Created": "" })]).is_empty());
        assert_eq!(judge([json!({ "Created": "", "Deleted": "" }), json!({ "Deleted": "" })]).len(), 1);
    }

    #[test]
    fn agreement_does_not_meet_an_expectation() {
        let expecting = Scenario::new("", "").wait(0).expect(JOB, "pi", "/status/active", 1);
        assert_eq!(judge(expecting, [json!({}), json!({})]).lines().count(), 2);
    }
}
