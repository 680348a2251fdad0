//! Cutting down Endpoints that would be too large.

use crate::subsets::{Address, Subset};

/// The most addresses in one object, ready or not, summed over its subsets.
const CAPACITY: usize = 1000;

pub fn is_exceeded(subsets: &[Subset]) -> bool {
    size(subsets) > CAPACITY
}

fn size(subsets: &[Subset]) -> usize {
    subsets.iter().map(|subset| subset.addresses.len() + subset.not_ready_addresses.len()).sum()
}

/// How many ready and not-ready addresses each subset keeps. Ready ones come first, and subsets
/// share the room in proportion to their size.
fn quotas(subsets: &[Subset]) -> Vec<(usize, usize)> {
    let ready = share(subsets.iter().map(|subset| subset.addresses.len()).collect(), CAPACITY);
    let room = CAPACITY - ready.iter().sum::<usize>();
    ready
        .into_iter()
        .zip(share(subsets.iter().map(|subset| subset.not_ready_addresses.len()).collect(), room))
        .collect()
}

fn share(mut sizes: Vec<usize>, room: usize) -> Vec<usize> {
    let (total, mut left) = (sizes.iter().sum::<usize>(), room);
    if total > room {
        for size in &mut sizes {
            *size = (*size * room).div_ceil(total).min(left);
            left -= *size;
        }
    }
    sizes
}

pub fn truncate(subsets: &mut Vec<Subset>) {
    let quotas = quotas(subsets);
    for (subset, (ready, not_ready)) in subsets.iter_mut().zip(quotas) {
        subset.addresses.truncate(ready);
        subset.not_ready_addresses.truncate(not_ready);
    }
    subsets.retain(|subset| !subset.addresses.is_empty() || !subset.not_ready_addresses.is_empty());
}

/// Whether `held` is `full` truncated, by us or by a writer that orders subsets differently. Shares
/// are rounded up and the last subsets pay for it, so each may differ by one for every other subset.
pub fn is_truncation(held: &[Subset], full: &[Subset]) -> bool {
    let quotas = quotas(full);
    let fits = |held: &[Address], all: &[Address], quota: usize| {
        all.starts_with(held) && held.len().abs_diff(quota) < full.len()
    };
    let (none, mut kept_ready, mut kept_not_ready) = (Subset::default(), 0, 0);
    for (all, &(ready, not_ready)) in full.iter().zip(&quotas) {
        let kept = held.iter().find(|kept| kept.ports == all.ports).unwrap_or(&none);
        if !fits(&kept.addresses, &all.addresses, ready)
            || !fits(&kept.not_ready_addresses, &all.not_ready_addresses, not_ready)
        {
            return false;
        }
        kept_ready += kept.addresses.len();
        kept_not_ready += kept.not_ready_addresses.len();
    }
    kept_ready == quotas.iter().map(|(ready, _)| ready).sum::<usize>()
        && kept_ready + kept_not_ready == CAPACITY
        && size(held) == CAPACITY
}
