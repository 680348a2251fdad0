//! `cargo xtask measure`: long runs whose figures the manual quotes. Each fails if the host breaks a rule.

mod churn;
mod failover;
mod faults;
mod lag;
mod limits;
mod swaps;

use std::process::ExitCode;

use clap::{Parser, value_parser};
use trimtab_harness::Manager;

/// Measures a dev build of Trimtab, or the binary that TRIMTAB_BIN names.
#[derive(Parser)]
#[command(bin_name = "cargo xtask measure")]
enum Measurement {
    /// How soon a new plugin acts, and the host's memory over 200 swaps.
    Swaps,
    /// How soon a second replica takes over after SIGTERM and after SIGKILL.
    Failover,
    /// An owner on its way to 5,000 Pods and back, under the default limits.
    Limits,
    /// The rules that each manager breaks under seeded faults.
    Faults {
        /// How many seeds to run.
        #[arg(long, value_name = "N", default_value_t = 200, value_parser = value_parser!(u64).range(1..))]
        seeds: u64,
        /// The first seed; the others count up from it.
        #[arg(long, value_name = "SEED", default_value_t = 0)]
        first_seed: u64,
        /// Whom to run them against.
        #[arg(long, value_delimiter = ',', default_value = "trimtab,upstream")]
        managers: Vec<Manager>,
    },
    /// The Pods that both managers create while their Pod watch lags by six minutes.
    Lag,
    /// The host's memory, tasks, threads and files while its objects keep changing.
    Churn {
        /// For how long.
        #[arg(long, value_name = "N", default_value_t = 60, value_parser = value_parser!(u64).range(1..=10_000))]
        minutes: u64,
        /// The host's --history-size, if not its default. A history of 1 MiB is full within ten minutes.
        #[arg(long, value_name = "MIB")]
        history_size: Option<u16>,
    },
}

#[tokio::main]
async fn main() -> ExitCode {
    match Measurement::parse() {
        Measurement::Swaps => swaps::run().await,
        Measurement::Failover => failover::run().await,
        Measurement::Limits => limits::run().await,
        Measurement::Faults { seeds, first_seed, managers } => return faults::run(first_seed, seeds, &managers).await,
        Measurement::Lag => return lag::run().await,
        Measurement::Churn { minutes, history_size } => return churn::run(minutes, history_size).await,
    }
    ExitCode::SUCCESS
}
