//! Divides replicas among clusters.

use crate::kinds::Preference;

/// Hands the replicas out one by one, to whoever is furthest below its weight (the Sainte-Laguë method). So a replica
/// more moves no other, and a cluster that leaves or joins moves only its own. Minimums come first.
pub fn spread(replicas: u32, clusters: &[Preference]) -> Vec<u32> {
    let mut shares = vec![0; clusters.len()];
    for _ in 0..replicas {
        let has_room = |at: &usize| {
            let Preference { weight, min, max } = clusters[*at];
            max.is_none_or(|max| shares[*at] < max) && (weight > 0 || shares[*at] < min)
        };
        // Two quotients are compared by multiplying across.
        let claim = |own: usize, other: usize| {
            let Preference { weight, min, .. } = clusters[own];
            (shares[own] < min, u64::from(weight) * (2 * u64::from(shares[other]) + 1))
        };
        let next = (0..clusters.len()).filter(has_room).min_by(|a, b| claim(*b, *a).cmp(&claim(*a, *b)));
        let Some(next) = next else { break };
        shares[next] += 1;
    }
    shares
}

#[cfg(test)]
mod tests {
    use super::*;

    fn weighted(weights: &[u32]) -> Vec<Preference> {
        weights.iter().map(|&weight| Preference { weight, min: 0, max: None }).collect()
    }

    #[test]
    fn minimums_and_maximums_go_before_weights() {
        let mut clusters = weighted(&[1, 2, 3, 0]);
        assert_eq!(spread(12, &clusters), [2, 4, 6, 0]);
        (clusters[3].min, clusters[2].max) = (2, Some(1));
        assert_eq!(spread(12, &clusters), [3, 6, 1, 2]);
        assert_eq!(spread(1, &clusters), [0, 0, 0, 1]);
        assert_eq!(spread(12, &clusters[2..]), [1, 2]);
    }

    #[test]
    fn neither_a_replica_more_nor_a_cluster_less_takes_one_from_a_cluster_that_stays() {
        for number in 0..625 {
            let clusters = weighted(&[1, 5, 25, 125].map(|place| number / place % 5 * 2 + 1));
            for replicas in 0..20 {
                let before = spread(replicas, &clusters);
                assert_eq!(before.iter().sum::<u32>(), replicas);
                for after in [spread(replicas + 1, &clusters), spread(replicas, &clusters[..3])] {
                    assert!(after.iter().zip(&before).all(|(after, before)| after >= before), "{before:?} {after:?}");
                }
            }
        }
    }
}
