//! What is measured.

use trimtab_harness::Manager;

/// One quantity. Less is always better.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Figure {
    pub name: &'static str,
    pub unit: &'static str,
}

/// The unit of one plugin's CPU time, which is shown only as growth.
const IN_GUESTS: &str = "s in its guests";

impl Figure {
    pub fn of_plugin(name: &str) -> Self {
        Self { name: format!("CPU of {name}").leak(), unit: IN_GUESTS }
    }

    pub fn is_of_plugin(self) -> bool {
        self.unit == IN_GUESTS
    }
}

macro_rules! figures {
    ($($constant:ident = $name:literal in $unit:literal;)*) => {
        $(pub const $constant: Figure = Figure { name: $name, unit: $unit };)*
    };
}

figures! {
    PEAK = "Peak memory" in "MiB";
    COLD_PEAK = "Peak memory, empty compile cache" in "MiB";
    PRIVATE = "Memory at rest that no file backs" in "MiB";
    IDLE = "Idle memory" in "MiB";
    MANAGER_CPU = "Manager CPU" in "s";
    QUIET_CPU = "Manager CPU in a quiet minute" in "s";
    API_CPU = "API server CPU" in "s";
    WRITES = "Write requests" in "";
    EVENTS = "Of those, Events" in "";
    LOCK_HOLD = "Longest hold of the lock" in "ms";
    LOST_LEASES = "Leases lost" in "";
    CREATION = "Time until all Pods exist" in "s";
    FLIP_MEDIAN = "Pod change to Endpoints change, median" in "ms";
    FLIP_P99 = "Pod change to Endpoints change, p99" in "ms";
    NEXT_POD_MEDIAN = "Finished Pod to next Pod, median" in "ms";
    NEXT_POD_P99 = "Finished Pod to next Pod, p99" in "ms";
    RESTART = "Restart to first new reconcile" in "s";
    CASCADE = "Cascade of 10,000 objects" in "s";
    RENEWALS = "Time for 30,000 renewals" in "s";
    WEBHOOK_MEDIAN = "Time in the host, median" in "ms";
    WEBHOOK_MEAN = "Time in the host, mean" in "ms";
    WEBHOOK_WAIT = "Time that the API server waits, mean" in "ms";
    SWAP_CALLS = "Calls during 50 swaps and rotations" in "";
    FAILED_CALLS = "Failed calls" in "";
    PER_PLUGIN = "Memory for each further plugin" in "MiB";
    PER_CLUSTER = "Memory for each further cluster" in "MiB";
    FURTHER_WATCHES = "Further watches" in "";
}

/// One measurement.
#[derive(Clone, Copy, Debug)]
pub struct Sample {
    pub manager: Manager,
    pub figure: Figure,
    pub value: f64,
}

/// The value that this share of the values does not exceed; between two values, a point between them.
pub fn quantile(values: &[f64], share: f64) -> Option<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let rank = share * sorted.len().checked_sub(1)? as f64;
    let (below, above) = (sorted[rank.floor() as usize], sorted[rank.ceil() as usize]);
    Some(below + (above - below) * rank.fract())
}

/// Three digits or more.
pub fn rounded(value: f64) -> String {
    let decimals = [100.0, 10.0].into_iter().take_while(|limit| value.abs() < *limit && value != 0.0).count();
    format!("{value:.decimals$}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_median_is_the_middle_value_or_between_two() {
        assert_eq!(quantile(&[9.0, 1.0, 2.0], 0.5), Some(2.0));
        assert_eq!(quantile(&[4.0, 1.0], 0.5), Some(2.5));
        assert_eq!(quantile(&[], 0.5), None);
        assert_eq!([247.4, 13.04, 0.171, 0.0].map(rounded), ["247", "13.0", "0.17", "0"]);
    }
}
