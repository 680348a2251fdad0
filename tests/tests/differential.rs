//! Trimtab beside the real kube-controller-manager.

use std::env;
use std::ops::Range;

use trimtab_tests::differential::{self, scenarios};

const QUICK_SEEDS: Range<u64> = 0..8;

/// `TRIMTAB_SCENARIOS=job-,slice` and `TRIMTAB_SEEDS=0..300` each ask for only that.
#[tokio::test(flavor = "multi_thread")]
async fn the_managers_agree_on_written_and_generated_scenarios() {
    let (names, seeds) = (env::var("TRIMTAB_SCENARIOS").ok(), env::var("TRIMTAB_SEEDS").ok());
    let mut written = scenarios::all();
    match &names {
        Some(names) => {
            written.retain(|scenario| names.split(',').any(|part| scenario.name.contains(part)));
            assert!(!written.is_empty(), "no scenario's name contains {names:?}");
        }
        None if seeds.is_some() => written.clear(),
        None => {}
    }
    let seeds = match seeds {
        Some(seeds) => range(&seeds).expect("TRIMTAB_SEEDS is a range such as 0..300"),
        None if names.is_some() => 0..0,
        None => QUICK_SEEDS,
    };
    let summary = format!("{} written scenarios and {} generated sequences", written.len(), seeds.end - seeds.start);
    let failures = differential::run(written, seeds).await;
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
