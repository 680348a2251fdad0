//! Sets of completion indexes, and the text that a Job's status holds them in.

use std::fmt;
use std::ops::Range;

/// Ascending ranges that are not empty and do not touch, so that a billion indexes cost no more than one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Indexes(Vec<Range<usize>>);

impl Indexes {
    /// Reads text such as `0,1,3-5`, without malformed items and without indexes from `completions` on.
    pub fn parse(text: &str, completions: usize) -> Self {
        let mut indexes = Self::default();
        for item in text.split(',') {
            let (first, last) = item.split_once('-').unwrap_or((item, item));
            if let (Ok(first), Ok(last)) = (first.parse(), last.parse::<usize>()) {
                indexes.add(first..last.saturating_add(1).min(completions));
            }
        }
        indexes
    }

    pub fn insert(&mut self, index: usize) {
        self.add(index..index + 1);
    }

    pub fn contains(&self, index: usize) -> bool {
        self.0.get(self.0.partition_point(|range| range.end <= index)).is_some_and(|range| range.start <= index)
    }

    pub fn len(&self) -> usize {
        self.0.iter().map(Range::len).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn union(mut self, other: &Self) -> Self {
        other.0.iter().for_each(|range| self.add(range.clone()));
        self
    }

    /// How many indexes are in both.
    pub fn overlap(&self, other: &Self) -> usize {
        self.len() + other.len() - self.clone().union(other).len()
    }

    /// The indexes below `completions` that are not in the set, lowest first.
    pub fn missing(&self, completions: usize) -> impl Iterator<Item = usize> {
        let starts = [0].into_iter().chain(self.0.iter().map(|range| range.end));
        let ends = self.0.iter().map(|range| range.start).chain([completions]);
        starts.zip(ends).flat_map(move |(start, end)| start..end.min(completions))
    }

    fn add(&mut self, new: Range<usize>) {
        if new.is_empty() {
            return;
        }
        let from = self.0.partition_point(|range| range.end < new.start);
        let to = self.0.partition_point(|range| range.start <= new.end);
        let merged = self.0.drain(from..to).fold(new, |all, range| all.start.min(range.start)..all.end.max(range.end));
        self.0.insert(from, merged);
    }
}

impl fmt::Display for Indexes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (place, range) in self.0.iter().enumerate() {
            write!(f, "{}{}", if place == 0 { "" } else { "," }, range.start)?;
            if range.len() > 1 {
                write!(f, "{}{}", if range.len() == 2 { ',' } else { '-' }, range.end - 1)?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn text_is_read_leniently_and_written_in_one_way() {
        let cases = [
            ("", 9, ""),
            ("0,1,3-5", 9, "0,1,3-5"),
            ("0-1,3,4,5", 9, "0,1,3-5"),
            ("7,2-4,3-6", 9, "2-7"),
            ("x,1,-2,3-,5-4,6-y,,8", 9, "1,8"),
            ("0-5,8", 2, "0,1"),
            ("1-2000000000", 2_000_000_000, "1-1999999999"),
            ("0-18446744073709551615", 3, "0-2"),
        ];
        for (text, completions, expected) in cases {
            assert_eq!(Indexes::parse(text, completions).to_string(), expected, "{text}");
        }
    }

    /// The text of a plain set, worked out index by index.
    fn spelled(set: &BTreeSet<usize>) -> String {
        let sorted: Vec<_> = set.iter().collect();
        let item = |run: &[&usize]| match run {
            [first, _, .., last] => format!("{first}-{last}"),
            _ => run.iter().map(ToString::to_string).collect::<Vec<_>>().join(","),
        };
        sorted.chunk_by(|a, b| **a + 1 == **b).map(item).collect::<Vec<_>>().join(",")
    }

    #[test]
    fn ranges_behave_like_a_plain_set() {
        for seed in 0..2000_u64 {
            let mut state = seed;
            let mut below = |bound: usize| {
                state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
                (state >> 33) as usize % bound
            };
            let completions = below(48);
            let [(a, plain_a), (b, plain_b)] = [(); 2].map(|()| {
                let items: Vec<_> = (0..below(8)).map(|_| (below(40), below(6))).collect();
                let text: Vec<_> = items.iter().map(|(first, more)| format!("{first}-{}", first + more)).collect();
                let mut indexes = Indexes::parse(&text.join(","), completions);
                let mut plain: BTreeSet<_> = items.iter().flat_map(|&(first, more)| first..=first + more).collect();
                plain.retain(|index| *index < completions);
                for _ in 0..below(10) {
                    let index = below(48);
                    indexes.insert(index);
                    plain.insert(index);
                }
                (indexes, plain)
            });
            assert_eq!((a.to_string(), a.len()), (spelled(&plain_a), plain_a.len()), "seed {seed}");
            assert_eq!(Indexes::parse(&a.to_string(), 48), a, "seed {seed}");
            assert!((0..50).all(|index| a.contains(index) == plain_a.contains(&index)), "seed {seed}");
            assert!(a.missing(completions).eq((0..completions).filter(|i| !plain_a.contains(i))), "seed {seed}");
            assert_eq!(a.overlap(&b), (&plain_a & &plain_b).len(), "seed {seed}");
            assert_eq!(a.union(&b).to_string(), spelled(&(&plain_a | &plain_b)), "seed {seed}");
        }
    }
}
