//! Trimtab beside the real kube-controller-manager.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::{env, fs};

use serde_json::json;
use trimtab_harness::differential::{self, Comparison, GENERATORS, Generator, Scenario, Sequence, pods, scenarios};
use trimtab_harness::kinds::REPLICA_SET;
use trimtab_harness::workloads::replica_set;
use trimtab_harness::{checkout, plugins};
use trimtab_toolchain::BUILTIN_PLUGINS;

const FEATURES: &str = "| Feature | Scenarios |\n|---|---|\n";

/// `TRIMTAB_SCENARIOS=job-,slice` and `TRIMTAB_SEEDS=0..300` each ask for only that. Together, the names
/// choose among the generators too. Without them, `TRIMTAB_SAMPLE` asks for a scenario of each feature and a sequence
/// of each generator.
#[tokio::test(flavor = "multi_thread")]
async fn the_managers_agree_on_written_and_generated_scenarios() {
    let (names, seeds) = (env::var("TRIMTAB_SCENARIOS").ok(), env::var("TRIMTAB_SEEDS").ok());
    let seeds = seeds.map(|seeds| range(&seeds).expect("TRIMTAB_SEEDS is a range such as 0..300"));
    let named = |name: &str| names.as_ref().map(|names| names.split(',').any(|part| name.contains(part)));
    let sample = names.is_none() && env::var_os("TRIMTAB_SAMPLE").is_some();
    let mut written = if sample { scenarios::sample() } else { scenarios::all() };
    written.retain(|scenario| named(&scenario.name).unwrap_or(seeds.is_none()));
    let sequences_of = |generator: &'static Generator| {
        let quick =
            if names.is_some() { 0..0 } else { 0..generator.quick_seeds.min(if sample { 1 } else { u64::MAX }) };
        seeds.clone().unwrap_or(quick).map(|seed| generator.generate(seed))
    };
    let generators = GENERATORS.iter().filter(|generator| named(generator.name).unwrap_or(true));
    let sequences: Vec<_> = generators.flat_map(sequences_of).collect();
    assert!(written.len() + sequences.len() > 0, "no scenario's name contains {names:?}");
    let summary = format!("{} written scenarios and {} generated sequences", written.len(), sequences.len());
    let failures = differential::run(written, sequences).await;
    assert!(
        failures.is_empty(),
        "\n{}\n\n{} of {summary} failed. Repeat one with `cargo xtask differential NAME` or \
         `cargo xtask differential --seeds 1 --first-seed SEED`.",
        failures.join("\n\n"),
        failures.len(),
    );
    eprintln!("The managers agree on {summary}.");
}

fn range(text: &str) -> Option<Range<u64>> {
    let (start, end) = text.split_once("..")?;
    Some(start.parse().ok()?..end.parse().ok()?).filter(|range| !range.is_empty())
}

#[tokio::test(flavor = "multi_thread")]
async fn a_broken_plugin_fails_the_comparison_and_its_sequence_shrinks() {
    let broken = plugins::build("trimtab-broken-plugin");
    let plugins = tempfile::tempdir().unwrap();
    fs::write(plugins.path().join("broken.wasm"), broken).unwrap();

    // Nothing is expected of the scale-down, so only the comparison can object to it.
    let grows = Scenario::new("scales", "").create(REPLICA_SET, replica_set("web", 2)).expect_pods(pods("web"), 2);
    let shrinks = grows.clone().patch_spec(REPLICA_SET, "web", json!({ "replicas": 1 }));
    let (seed, sequence) =
        (0..).map(|seed| (seed, GENERATORS[0].generate(seed))).find(|(_, it)| soon_scales_to_zero(it)).unwrap();
    let flags = [&format!("--plugin-dir={}", plugins.path().display()), "--trust-plugin-dir"];
    Comparison::with(&["replicaset"], &flags, async |comparison| {
        comparison.patience.set(3);
        let generated = sequence.scenario();
        let (grown, shrunk, generated) =
            tokio::join!(comparison.run(&grows), comparison.run(&shrinks), comparison.run(&generated));
        grown.expect("the plugin is sound until it has to scale down");
        let report = shrunk.expect_err("the fault is found").to_string();
        for part in ["2. patch ReplicaSet web", "Pod web-#1 differs", "-  \"SuccessfulDelete\"", "+    \"replicas\": 2"]
        {
            assert!(report.contains(part), "{part:?} is not in: {report}");
        }
        let (shortest, failure) =
            sequence.shrink(comparison, generated.expect_err("the generator finds the fault")).await;
        assert_eq!(shortest.moves(), 2, "one move creates and one scales down: {failure}");
        assert!(failure.to_string().contains(&format!(" seed {seed} failed")), "{failure}");
    })
    .await;
}

/// Whether its fourth step scales a ReplicaSet to nothing, which keeps the test short.
fn soon_scales_to_zero(sequence: &Sequence) -> bool {
    let steps = sequence.scenario().to_string();
    !steps.contains("create Service")
        && !steps.contains("create ReplicationController")
        && steps.contains(" 3. on Pods")
        && steps.contains(r#" 4. patch ReplicaSet set {"spec":{"replicas":0}}"#)
}

#[test]
fn every_scenario_has_a_name_of_its_own_and_expects_something() {
    let mut names = BTreeSet::new();
    for scenario in scenarios::all() {
        assert!(scenario.expects_something(), "two idle managers would pass {}", scenario.name);
        assert!(names.insert(scenario.name.clone()), "two scenarios are named {}", scenario.name);
    }
}

#[test]
fn the_sample_has_a_scenario_of_each_built_in_plugin() {
    let sample = scenarios::sample();
    for plugin in BUILTIN_PLUGINS {
        assert!(sample.iter().any(|scenario| scenario.name.starts_with(&format!("{plugin}-"))), "{plugin} has none");
    }
}

/// `TRIMTAB_BLESS=1` writes the table anew.
#[test]
fn the_manual_lists_every_scenario_and_every_difference() {
    let file = checkout("docs/scenarios.md");
    let (manual, page) =
        (fs::read_to_string(checkout("docs/compatibility.md")).unwrap(), fs::read_to_string(&file).unwrap());
    let mut features: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for scenario in scenarios::all() {
        for difference in scenario.differences() {
            assert!(manual.contains(&format!("\n| `{difference}` |")), "the manual does not explain {difference}");
        }
        features.entry(scenario.feature).or_default().push(format!("`{}`", scenario.name));
    }
    let table: String =
        features.iter().map(|(feature, names)| format!("| {feature} | {} |\n", names.join(", "))).collect();
    let (before, listed) = page.split_once(FEATURES).expect("the manual ends with the table of features");
    if env::var_os("TRIMTAB_BLESS").is_some() {
        return fs::write(&file, [before, FEATURES, &table].concat()).unwrap();
    }
    assert!(listed == table, "docs/scenarios.md is out of date; run this test with TRIMTAB_BLESS=1");
}
