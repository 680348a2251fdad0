//! `cargo xtask bench`: the same loads against kube-controller-manager and Trimtab. `docs/performance.md` has the method.

mod bench;
mod chart;
mod custom;
mod driver;
mod figure;
mod loads;
mod objects;
mod reconcile;
mod report;
mod state;

use std::fs;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result};
use clap::{Parser, ValueEnum};
use trimtab_harness::Manager;

use crate::bench::Programs;
use crate::loads::Load;
use crate::report::Report;

/// Measures Trimtab beside kube-controller-manager. Keep the machine otherwise idle.
#[derive(Parser)]
#[command(bin_name = "cargo xtask bench")]
struct Args {
    /// The loads to run. One that is named again is run again [default: all].
    loads: Vec<Load>,
    /// How often to run each.
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    repeats: u32,
    /// Leave kube-controller-manager out, as when profiling.
    #[arg(long)]
    trimtab_only: bool,
    /// Where to write results.json, table.md and chart.svg.
    #[arg(long, value_name = "DIR", default_value = "target/bench")]
    out: PathBuf,
}

#[tokio::main]
async fn main() -> Result<()> {
    let Args { loads, repeats, trimtab_only, out } = Args::parse();
    let loads = if loads.is_empty() { Load::value_variants().to_vec() } else { loads };
    fs::create_dir_all(&out).with_context(|| format!("cannot create {}", out.display()))?;
    let (programs, started) = (Programs::find()?, Instant::now());
    let mut report = Report::new(&programs)?;
    for (place, load) in loads.iter().enumerate() {
        // They take turns at going first, so that a machine that drifts favours neither.
        let orders = [[Manager::Upstream, Manager::Trimtab], [Manager::Trimtab, Manager::Upstream]];
        let turns = orders.into_iter().cycle().skip(place).take(repeats as usize).flatten();
        let turns: Vec<_> = turns.filter(|manager| !trimtab_only || *manager == Manager::Trimtab).collect();
        eprintln!("[{}/{}] {} ({:.0?} so far)", place + 1, loads.len(), load.title(), started.elapsed());
        report.add(*load, load.run(&programs, &turns).await.with_context(|| format!("in {:?}", load.title()))?);
        // After each load, so that an interrupted run keeps what it has.
        for (name, text) in
            [("results.json", report.json()), ("table.md", report.table()), ("chart.svg", chart::draw(&report))]
        {
            fs::write(out.join(name), text).with_context(|| format!("cannot write {name} in {}", out.display()))?;
        }
    }
    println!("{}\nWritten to {}", report.table(), out.display());
    Ok(())
}
