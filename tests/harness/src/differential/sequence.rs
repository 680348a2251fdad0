//! Random sequences, and the shrinking of one that fails.

use futures::future::join_all;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::Scenario;
use super::comparison::{Comparison, Failure};

/// A source of sequences.
pub struct Generator {
    /// It starts with a controller, as a scenario's name does.
    pub name: &'static str,
    /// How many seeds an ordinary test run tries.
    pub quick_seeds: u64,
    moves: fn(&mut SeededRng) -> Vec<Scenario>,
}

/// Every generator.
pub const GENERATORS: &[Generator] = &[
    // Each has a file of its own.
    Generator { name: "replicaset-job-endpoints", quick_seeds: 8, moves: super::generator::moves },
    Generator { name: "daemonset", quick_seeds: 3, moves: super::daemonset_generator::moves },
    Generator { name: "deployment", quick_seeds: 3, moves: super::deployment_generator::moves },
    Generator { name: "disruption", quick_seeds: 3, moves: super::budgets::moves },
    Generator { name: "podgc", quick_seeds: 0, moves: super::podgc::moves },
];

impl Generator {
    /// The sequence of a seed, which is the same on every machine.
    pub fn generate(&self, seed: u64) -> Sequence {
        let moves = (self.moves)(&mut SeededRng(Xoshiro256PlusPlus::seed_from_u64(seed)));
        Sequence { name: format!("{} seed {seed}", self.name), moves }
    }
}

/// A scenario in moves, any of which can be left out.
#[derive(Clone)]
pub struct Sequence {
    name: String,
    moves: Vec<Scenario>,
}

impl Sequence {
    /// The moves as one scenario.
    pub fn scenario(&self) -> Scenario {
        let mut scenario = Scenario::new(&self.name, "");
        scenario.groups = self.moves.iter().flat_map(|part| part.groups.iter().cloned()).collect();
        scenario.lenient = true;
        scenario.alone = self.moves.iter().any(|part| part.alone);
        scenario
    }

    /// How many moves it has.
    pub fn moves(&self) -> usize {
        self.moves.len()
    }

    /// Leaves out moves for as long as the rest still fails, and returns what is left with its failure.
    pub async fn shrink(mut self, comparison: &Comparison, mut failure: Failure) -> (Self, Failure) {
        loop {
            let mut groups = 0;
            self.moves.retain(|part| {
                let reached = groups <= failure.passed;
                groups += part.groups.len();
                reached
            });
            eprintln!("shrinking {}: {} moves", self.name, self.moves());
            let attempt = async |left_out: &[usize]| {
                let kept = self.moves.iter().enumerate().filter(|(at, _)| !left_out.contains(at));
                let shorter = Self { name: self.name.clone(), moves: kept.map(|(_, part)| part.clone()).collect() };
                comparison.run(&shorter.scenario()).await.err().map(|failure| (shorter, failure))
            };
            // Attempts mostly wait, so they run side by side: each move alone, then ever more of the needless ones.
            let singles = join_all((0..self.moves()).map(async |at| Some((at, attempt(&[at]).await?)))).await;
            let (needless, singles): (Vec<usize>, Vec<_>) = singles.into_iter().flatten().unzip();
            let several = join_all((2..=needless.len()).map(|count| attempt(&needless[..count]))).await;
            match singles.into_iter().chain(several.into_iter().flatten()).min_by_key(|(shorter, _)| shorter.moves()) {
                Some(shortest) => (self, failure) = shortest,
                None => return (self, failure),
            }
        }
    }
}

/// A move that has no steps yet.
pub(super) fn steps() -> Scenario {
    Scenario::new("", "")
}

/// The randomness of one sequence.
pub(super) struct SeededRng(Xoshiro256PlusPlus);

impl SeededRng {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0.random_range(0..limit)
    }

    pub fn chance(&mut self, probability: f64) -> bool {
        self.0.random_bool(probability)
    }

    pub fn one_of<T, const N: usize>(&mut self, choices: [T; N]) -> T {
        choices.into_iter().nth(self.below(N)).expect("the roll is in range")
    }
}
