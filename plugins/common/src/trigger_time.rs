//! When the change behind a write of endpoints happened. Proxies measure their latency from it.

use std::collections::BTreeSet;

use trimtab_sdk::prelude::*;

use crate::service::{Backend, Service};

/// The annotation that holds it.
pub const ANNOTATION: &str = "endpoints.kubernetes.io/last-change-trigger-time";
/// The field that a writer of the annotation declares.
pub const FIELD: &str = r#"metadata.annotations["endpoints.kubernetes.io/last-change-trigger-time"]"#;

/// The memo is this byte, then four for each Pod: a hash of its name and its last transition.
const FORMAT: u8 = 1;
/// More would not fit the host's default limit. Transitions beyond it look new each time.
const MOST_PODS: usize = 60_000;

/// The trigger time of one reconcile.
pub struct TriggerTime {
    /// The Service's creation on its first run; later the earliest change of readiness since the
    /// run before, if there was one.
    pub time: Option<Time>,
    /// What to remember once the writes have succeeded, so that a retry reports the same time.
    pub memo: Vec<u8>,
}

impl TriggerTime {
    /// Compares the Pods with the [`memo`](Self::memo) of the run before.
    pub fn observe(before: &[u8], service: &Service, pods: &[Backend]) -> Self {
        let transitions: Vec<([u8; 4], Time)> =
            pods.iter().filter_map(|pod| pod.readiness().since.map(|at| (hash(pod.name(), at), at))).collect();
        let mut memo = vec![FORMAT];
        memo.extend(transitions.iter().take(MOST_PODS).flat_map(|(hash, _)| *hash));

        let time = match before.split_first() {
            _ if before == memo => None,
            Some((&FORMAT, hashes)) => {
                let mut known = BTreeSet::<&[u8; 4]>::new();
                known.extend(hashes.as_chunks::<4>().0);
                transitions.iter().filter(|(hash, _)| !known.contains(hash)).map(|(_, at)| *at).min()
            }
            _ => service.metadata.creation_timestamp,
        };
        Self { time, memo }
    }
}

/// FNV-1a. A collision costs one annotation.
fn hash(name: &str, at: Time) -> [u8; 4] {
    let bytes = name.bytes().chain(at.unix_ms().to_le_bytes());
    bytes.fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)).to_le_bytes()
}
