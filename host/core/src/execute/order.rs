//! Which of a plan's actions may start: their ordering, and the slow start of generated creates.

use std::collections::{HashMap, VecDeque};

use crate::api::{Kind, OutcomeState};
use crate::validate::ValidatedAction;

pub(crate) struct Order {
    /// For each action, how many of its predecessors have yet to succeed.
    blockers: Vec<usize>,
    successors: Vec<Vec<usize>>,
    /// For each generated create, its place in `slow_starts`: one for each kind.
    paced_by: Vec<Option<usize>>,
    slow_starts: Vec<SlowStart>,
    ready: VecDeque<usize>,
    /// How many actions may still be handed out.
    left: usize,
}

/// Batches of 1, 2, 4...: a create that fails for one Pod usually fails for all of them.
#[derive(Default)]
struct SlowStart {
    held: VecDeque<usize>,
    batches: u32,
    in_flight: usize,
    refused: bool,
}

impl Order {
    pub fn new(actions: &[ValidatedAction]) -> Self {
        let mut kinds: HashMap<&Kind, usize> = HashMap::new();
        let mut successors = vec![Vec::new(); actions.len()];
        let mut paced_by = Vec::new();
        for (index, action) in actions.iter().enumerate() {
            action.after.iter().for_each(|earlier| successors[*earlier].push(index));
            let next = kinds.len();
            let generated = action.call().filter(|call| call.generate_name.is_some());
            paced_by.push(generated.map(|call| *kinds.entry(&call.object.kind).or_insert(next)));
        }
        let blockers = actions.iter().map(|action| action.after.len()).collect();
        let slow_starts = kinds.keys().map(|_| SlowStart::default()).collect();
        let mut order =
            Self { blockers, successors, paced_by, slow_starts, ready: VecDeque::new(), left: actions.len() };
        (0..actions.len()).filter(|index| actions[*index].after.is_empty()).for_each(|index| order.release(index));
        order
    }

    /// An action that may start now. Actions that are never handed out have been skipped.
    pub fn next(&mut self) -> Option<usize> {
        for pace in self.slow_starts.iter_mut().filter(|pace| pace.in_flight == 0 && !pace.refused) {
            pace.in_flight = pace.held.len().min(1 << pace.batches.min(20));
            pace.batches += u32::from(pace.in_flight > 0);
            self.ready.extend(pace.held.drain(..pace.in_flight));
        }
        self.ready.pop_front().filter(|_| self.left > 0).inspect(|_| self.left -= 1)
    }

    /// Hands out no more actions. Returns whether there were any.
    pub fn close(&mut self) -> bool {
        std::mem::take(&mut self.left) > 0
    }

    pub fn finish(&mut self, index: usize, state: OutcomeState) {
        if let Some(pace) = self.paced_by[index] {
            self.slow_starts[pace].in_flight -= 1;
            self.slow_starts[pace].refused |= state != OutcomeState::Succeeded;
        }
        if matches!(state, OutcomeState::Succeeded | OutcomeState::Tolerated) {
            for successor in std::mem::take(&mut self.successors[index]) {
                self.blockers[successor] -= 1;
                if self.blockers[successor] == 0 {
                    self.release(successor);
                }
            }
        }
    }

    fn release(&mut self, index: usize) {
        match self.paced_by[index] {
            Some(pace) => self.slow_starts[pace].held.push_back(index),
            None => self.ready.push_back(index),
        }
    }
}
