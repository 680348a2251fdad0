//! The usual `process_*` metrics, from `/proc`.

use std::fs;

use rustix::process::{Resource, getrlimit};

use super::samples::Samples;

/// The unit of times in `/proc`, which Linux fixes whatever the kernel's own tick.
const TICKS_PER_SECOND: f64 = 100.0;

pub(super) fn sample_process(samples: &Samples) {
    let read = |file: &str| fs::read_to_string(format!("/proc/{file}")).unwrap_or_default();
    let (stat, status, system) = (read("self/stat"), read("self/status"), read("stat"));
    // Fields are numbered from 1, and the second, the name, may hold spaces.
    let seconds = |field: usize| {
        Some(stat.rsplit_once(')')?.1.split_whitespace().nth(field - 3)?.parse::<f64>().ok()? / TICKS_PER_SECOND)
    };
    let number = |text: &str, name: &str| {
        text.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse::<f64>().ok())
    };
    for (name, help, value) in [
        ("process_cpu_seconds_total", "CPU time, that of finished compilers included.", (14..=17).map(seconds).sum()),
        ("process_resident_memory_bytes", "Resident memory.", number(&status, "VmRSS:").map(|kib| kib * 1024.0)),
        (
            "process_virtual_memory_bytes",
            "Address space, most of it merely reserved for guests.",
            number(&status, "VmSize:").map(|kib| kib * 1024.0),
        ),
        ("process_threads", "Threads.", number(&status, "Threads:")),
        (
            "process_open_fds",
            "Open file descriptors.",
            fs::read_dir("/proc/self/fd").ok().map(|files| files.count() as f64),
        ),
        (
            "process_max_fds",
            "The limit on open file descriptors.",
            getrlimit(Resource::Nofile).current.map(|limit| limit as f64),
        ),
        (
            "process_start_time_seconds",
            "When the process started, since the Unix epoch.",
            [number(&system, "btime"), seconds(22)].into_iter().sum(),
        ),
    ] {
        value.into_iter().for_each(|value| samples.add(name, help, &[], value));
    }
}
