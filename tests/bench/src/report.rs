//! The samples as a table and as JSON, with the targets that they are held to.

use std::fmt::Write;
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::json;
use trimtab_harness::{Manager, usage};

use crate::bench::Programs;
use crate::figure::{self, Figure, Sample, quantile, rounded};
use crate::loads::Load;
use crate::reconcile;

/// The version of `results.json`.
const FORMAT: u32 = 1;
/// With the tests' older etcd, the API server cannot serve a consistent list from its cache.
const ETCD: &str = "etcd 3.5.16";

/// The most that the median of the pairs' ratios may be.
const RATIO_TARGETS: &[(Load, Figure, f64)] = &[
    (Load::Whole, figure::PEAK, 0.25),
    (Load::Whole, figure::IDLE, 0.5),
    (Load::Whole, figure::MANAGER_CPU, 0.4),
    (Load::Whole, figure::QUIET_CPU, 0.5),
    (Load::Whole, figure::RESTART, 1.0),
    (Load::Main, figure::PEAK, 0.15),
    (Load::Main, figure::IDLE, 0.45),
    (Load::Main, figure::MANAGER_CPU, 0.35),
    (Load::Main, figure::API_CPU, 0.9),
    (Load::Main, figure::WRITES, 0.75),
    (Load::Main, figure::CREATION, 1.0),
    (Load::Main, figure::FLIP_MEDIAN, 0.95),
    (Load::Main, figure::RESTART, 0.9),
    (Load::OneNamespace, figure::MANAGER_CPU, 0.12),
    (Load::Jobs, figure::NEXT_POD_MEDIAN, 0.1),
    (Load::Jobs, figure::MANAGER_CPU, 0.5),
    (Load::Jobs, figure::API_CPU, 1.0),
    (Load::Large, figure::PEAK, 0.15),
    (Load::Large, figure::RESTART, 1.0),
    (Load::Owned, figure::PEAK, 0.25),
    (Load::Owned, figure::CASCADE, 1.0),
    (Load::Nodes, figure::PEAK, 0.25),
    (Load::Nodes, figure::MANAGER_CPU, 0.5),
];
/// The most that Trimtab's own median may be, where upstream has no such figure.
const OWN_TARGETS: &[(Load, Figure, f64)] = &[
    (Load::Large, figure::LOCK_HOLD, 50.0),
    (Load::Large, figure::LOST_LEASES, 0.0),
    (Load::Webhook, figure::WEBHOOK_MEDIAN, 1.0),
    (Load::Webhook, figure::FAILED_CALLS, 0.0),
    (Load::Plugins, figure::PER_PLUGIN, 1.0),
    (Load::Clusters, figure::PER_CLUSTER, 2.0),
    (Load::Plugins, figure::FURTHER_WATCHES, 0.0),
    (Load::Reconcile, reconcile::OVERHEAD, 1.5),
];
/// The most that ten times the Pods may multiply CPU and memory by.
const GROWTH: f64 = 12.0;
/// A plugin with less CPU time than this in the larger load has had too little to do for a ratio.
const LEAST_SECONDS: f64 = 0.02;

pub struct Report {
    setting: String,
    pub rows: Vec<Row>,
}

/// One figure of one load.
pub struct Row {
    pub load: Load,
    pub figure: Figure,
    upstream: Vec<f64>,
    trimtab: Vec<f64>,
}

impl Row {
    fn medians(&self) -> [Option<f64>; 2] {
        [&self.upstream, &self.trimtab].map(|values| quantile(values, 0.5))
    }

    /// Each of Trimtab's runs against the run of upstream next to it, since the machine's speed drifts.
    fn ratios(&self) -> Vec<f64> {
        self.trimtab.iter().zip(&self.upstream).map(|(trimtab, upstream)| trimtab / upstream).collect()
    }

    pub fn ratio(&self) -> Option<f64> {
        quantile(&self.ratios(), 0.5)
    }

    pub fn target(&self) -> Option<f64> {
        let targets = if self.upstream.is_empty() { OWN_TARGETS } else { RATIO_TARGETS };
        targets.iter().find(|(load, figure, _)| (*load, *figure) == (self.load, self.figure)).map(|target| target.2)
    }

    pub fn meets_target(&self) -> Option<bool> {
        Some(self.ratio().or(self.medians()[1])? <= self.target()?)
    }
}

impl Report {
    pub fn new(programs: &Programs) -> Result<Self> {
        let version = |program: &std::path::Path| {
            let output = Command::new(program).arg("--version").output()?;
            anyhow::Ok(String::from_utf8_lossy(&output.stdout).lines().next().unwrap_or_default().to_owned())
        };
        let upstream = programs.cluster.controller_manager.as_ref().context("kube-controller-manager is missing")?;
        let etcd = version(&programs.cluster.etcd)?.replace(" Version:", "");
        if etcd != ETCD {
            eprintln!("The manual's figures are for {ETCD}, and this is {etcd}; see docs/performance.md#method.");
        }
        let processors = std::fs::read_to_string("/proc/cpuinfo")?;
        let model = processors.lines().find_map(|line| line.strip_prefix("model name")?.split(": ").nth(1));
        let setting = format!(
            "{}, {} and {etcd}, on {} cores ({}) with {:.0} GiB. Medians, with the range in brackets.",
            version(&programs.host)?,
            version(upstream)?,
            std::thread::available_parallelism()?,
            model.unwrap_or(std::env::consts::ARCH),
            usage::kibibytes("/proc/meminfo", "MemTotal:").unwrap_or_default() / f64::from(1 << 20),
        );
        Ok(Self { setting, rows: Vec::new() })
    }

    pub fn add(&mut self, load: Load, samples: Vec<Sample>) {
        for Sample { manager, figure, value } in samples {
            let place =
                self.rows.iter().position(|row| (row.load, row.figure) == (load, figure)).unwrap_or_else(|| {
                    self.rows.push(Row { load, figure, upstream: Vec::new(), trimtab: Vec::new() });
                    self.rows.len() - 1
                });
            let row = &mut self.rows[place];
            if manager == Manager::Upstream { &mut row.upstream } else { &mut row.trimtab }.push(value);
        }
        self.rows.sort_by_key(|row| row.load as usize);
    }

    /// By how much each manager's CPU and memory, and each plugin's CPU, grow from the tenth of a load to all of it.
    fn growth(&self, all: Load, tenth: Load) -> impl Iterator<Item = (Figure, Option<f64>, f64)> {
        let grows = |row: &&Row| match row.figure.is_of_plugin() {
            true => row.medians()[1] >= Some(LEAST_SECONDS),
            false => [figure::MANAGER_CPU, figure::PEAK].contains(&row.figure),
        };
        self.rows.iter().filter(move |row| row.load == all).filter(grows).filter_map(move |all| {
            let tenth = self.rows.iter().find(|row| (row.load, row.figure) == (tenth, all.figure))?;
            let times = |manager: usize| Some(all.medians()[manager]? / tenth.medians()[manager]?);
            Some((all.figure, times(0), times(1)?))
        })
    }

    pub fn table(&self) -> String {
        let verdict = |target: f64, met: bool| format!("≤ {target}{}", if met { "" } else { ", **missed**" });
        let mut text =
            format!("{}\n\n| | Upstream | Trimtab | Ratio | Target |\n|---|---|---|---|---|\n", self.setting);
        for rows in self.rows.chunk_by(|a, b| a.load == b.load) {
            let _ = writeln!(text, "| **{}** (n = {}) | | | | |", rows[0].load.title(), rows[0].trimtab.len());
            for row in rows.iter().filter(|row| !row.figure.is_of_plugin()) {
                let Figure { name, unit } = row.figure;
                let unit = if unit.is_empty() { String::new() } else { format!(" ({unit})") };
                let [upstream, trimtab] = [&row.upstream, &row.trimtab].map(|values| spread(values));
                let ratio = spread(&row.ratios());
                let target = row.target().zip(row.meets_target()).map(|(target, met)| verdict(target, met));
                let _ = writeln!(
                    text,
                    "| {name}{unit} | {upstream} | {trimtab} | {ratio} | {} |",
                    target.unwrap_or_default()
                );
            }
        }
        for (controllers, all, tenth) in [("All", Load::Whole, Load::WholeTenth), ("Three", Load::Main, Load::Tenth)] {
            for (place, (Figure { name, .. }, upstream, trimtab)) in self.growth(all, tenth).enumerate() {
                if place == 0 {
                    let _ = writeln!(text, "| **{controllers} controllers, from 1,000 to 10,000 Pods** | | | | |");
                }
                let upstream = upstream.map(|times| format!("{times:.1}")).unwrap_or_default();
                let target = verdict(GROWTH, trimtab <= GROWTH);
                let _ = writeln!(text, "| {name} (times) | {upstream} | {trimtab:.1} | | {target} |");
            }
        }
        text
    }

    pub fn json(&self) -> String {
        let row = |row: &Row| {
            let [upstream, trimtab] = row.medians();
            json!({
                "load": row.load.title(),
                "figure": row.figure.name,
                "unit": row.figure.unit,
                "upstream": {"median": upstream, "samples": row.upstream},
                "trimtab": {"median": trimtab, "samples": row.trimtab},
                "ratio": row.ratio(),
                "ratios": row.ratios(),
                "target": row.target(),
                "met": row.meets_target(),
            })
        };
        let rows: Vec<_> = self.rows.iter().map(row).collect();
        format!("{:#}\n", json!({"version": FORMAT, "setting": self.setting, "figures": rows}))
    }
}

fn spread(values: &[f64]) -> String {
    match [0.5, 0.0, 1.0].map(|share| quantile(values, share).map(rounded)) {
        [Some(median), Some(least), Some(most)] if least != most => format!("{median} ({least}–{most})"),
        [median, ..] => median.unwrap_or_default(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_median_of_the_pairs_ratios_is_held_to_the_target() {
        let table = |ours: f64| {
            let mut report = Report { setting: String::new(), rows: Vec::new() };
            let pairs = [[100.0, ours], [10.0, 9.0], [900.0, 9.0]].into_iter();
            let values = pairs.flat_map(|pair| [Manager::Upstream, Manager::Trimtab].into_iter().zip(pair));
            report.add(
                Load::Main,
                values.map(|(manager, value)| Sample { manager, figure: figure::PEAK, value }).collect(),
            );
            report.table()
        };
        assert!(
            table(15.0).contains("| 100 (10.0–900) | 9.00 (9.00–15.0) | 0.15 (0.01–0.90) | ≤ 0.15 |"),
            "{}",
            table(15.0)
        );
        assert!(table(16.0).contains("| 0.16 (0.01–0.90) | ≤ 0.15, **missed** |"));
    }

    #[test]
    fn without_upstream_only_trimtabs_own_targets_are_judged() {
        let mut report = Report { setting: String::new(), rows: Vec::new() };
        let samples =
            [figure::PEAK, figure::LOCK_HOLD].map(|figure| Sample { manager: Manager::Trimtab, figure, value: 60.0 });
        report.add(Load::Large, samples.into());
        assert_eq!(Vec::from_iter(report.rows.iter().map(Row::meets_target)), [None, Some(false)]);
    }
}
