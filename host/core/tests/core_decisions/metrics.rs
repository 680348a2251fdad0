//! Plugins' own metrics.

use serde_json::{Value, json};
use trimtab_core::api::{Effect, Limits, Plan};

use crate::harness::*;

fn measuring(series: usize) -> Harness {
    let mut manifest = manifest();
    manifest["metrics"] = json!([
        {"name": "size", "type": "gauge", "help": "Size.", "labels": ["colour"]},
        {"name": "runs_total", "type": "counter", "help": "Runs."},
        {"name": "seconds", "type": "histogram", "help": "Time.", "buckets": [1, 10]},
    ]);
    Harness::with(resolved_within(&manifest, None, Limits { series, ..Limits::default() }), &[])
}

fn size(colour: &str, value: u32) -> Value {
    json!({"name": "size", "value": value, "labels": {"colour": colour}})
}

/// Runs the due key, and returns how many of its values found no room.
fn record(harness: &mut Harness, values: &[Value]) -> usize {
    let actions = values.iter().map(|value| action(Effect::Extension("metric".into(), value.to_string()), &[]));
    harness.calm_down();
    let mut work = harness.take();
    let (_, mut report) =
        execute(&mut work, Plan { actions: actions.collect(), ..Plan::default() }, |_| unreachable!());
    let dropped = harness.state.record_samples(&work.snapshot, report.samples.take().unwrap());
    harness.conclude(work, report);
    dropped
}

fn shown(harness: &Harness) -> Vec<String> {
    let all = harness.state.series().remove(0).1.into_iter();
    all.map(|((name, labels), series)| format!("{name}[{}] {} {:?}", labels.concat(), series.sum, series.counts))
        .collect()
}

#[test]
fn a_plan_replaces_its_keys_gauges_and_adds_to_the_rest() {
    let (mut harness, run) = (measuring(100), json!({"name": "runs_total", "value": 1}));
    record(&mut harness, &[size("red", 1), run.clone(), json!({"name": "seconds", "value": 1})]);
    harness.poke();
    record(&mut harness, &[size("blue", 2), run, json!({"name": "seconds", "value": 20})]);
    harness.put(&object("Widget", "other", json!({})));
    record(&mut harness, &[size("blue", 3)]);
    assert_eq!(shown(&harness), ["runs_total[] 2 []", "seconds[] 21 [1, 1, 2]", "size[blue] 5 []"]);

    harness.remove(&object("Widget", "other", json!({})));
    record(&mut harness, &[]);
    assert_eq!(shown(&harness)[2], "size[blue] 2 []");
}

#[test]
fn series_beyond_the_limit_are_dropped_until_there_is_room() {
    let mut harness = measuring(2);
    assert_eq!(record(&mut harness, &[size("a", 1), size("b", 1), size("c", 1)]), 1);
    harness.poke();
    assert_eq!(record(&mut harness, &[size("c", 1)]), 0);
    assert_eq!(shown(&harness), ["size[c] 1 []"]);
}

#[test]
fn a_value_must_fit_its_declaration() {
    let mut work = measuring(1).take();
    for (value, words) in [
        (json!({"name": "other", "value": 1}), "does not declare"),
        (json!({"name": "size", "value": 1}), "exactly the labels"),
        (size(&"x".repeat(257), 1), "up to 256 bytes"),
        (json!({"name": "runs_total", "value": -1}), "cannot shrink"),
    ] {
        let denial = check(extension("metric", value), &mut work.snapshot).err().unwrap();
        assert!(denial.contains(words), "{denial}");
    }
    let mut manifest = manifest();
    manifest["metrics"] = json!([{"name": "a\nb", "type": "gauge", "help": "Size."}]);
    assert!(flaw(&manifest).contains("a name must be"));
}
