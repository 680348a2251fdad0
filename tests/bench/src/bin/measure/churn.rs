//! The host's memory, tasks, threads and files over a long run.

use std::process::ExitCode;

use trimtab_harness::faults::churn::{self, Sample};

pub async fn run(minutes: u64, history_mib: Option<u16>) -> ExitCode {
    let row = |title: String, samples: &[Sample]| {
        let [anonymous, resident, tasks, threads, files] = churn::medians(samples);
        let [anonymous, resident] = [anonymous, resident].map(|bytes| bytes / f64::from(1 << 20));
        println!("{title:>12} {anonymous:>14.1} {resident:>13.1} {tasks:>6} {threads:>8} {files:>6}");
    };
    println!("   Median of  Anonymous MiB  Resident MiB  Tasks  Threads  Files");
    let mut samples = Vec::new();
    let metrics = churn::run(minutes * 60, history_mib, |sample| {
        samples.push(sample);
        if samples.len() % 60 == 0 {
            row(format!("minute {}", samples.len() / 60), &samples[samples.len() - 60..]);
        }
    })
    .await;
    for (number, period) in samples.chunks(churn::period(&samples)).enumerate() {
        row(format!("period {}", number + 1), period);
    }
    for metric in ["workqueue_adds_total", "rest_client_requests_total", "process_cpu_seconds_total"] {
        println!("{metric}: {}", churn::total(&metrics, metric).expect("the host has the metric"));
    }
    let rising = churn::rising(&samples);
    if rising.is_empty() {
        println!("All are flat.");
        return ExitCode::SUCCESS;
    }
    println!("Still rising: {}", rising.join(", "));
    ExitCode::FAILURE
}
