//! Random moves on a Deployment.
//!
//! A sequence keeps clear of what upstream leaves to chance:
//! - After the first, a move starts one Pod, since the rollout may remove the others meanwhile. Each is ranked.
//! - A sequence with a progress deadline never returns to a template, uses Recreate or removes an active Pod. There,
//!   whether upstream sees progress depends on which of a ReplicaSet's passing counts it happens to catch.
//! - `SuccessfulDelete` is not compared. Scaling in a rollout gives a ReplicaSet a size that it loses at once, and either
//!   manager may or may not act on that.
//!
//! Nor does it pause Recreate under a short history, where the managers differ on purpose.

use serde_json::{Value, json};
use trimtab_local::kinds::DEPLOYMENT;

use super::sequence::{SeededRng, steps};
use super::{Scenario, all_pods, ready, remove, start, unready};
use crate::workloads::{deployment, with};

const MOVES: usize = 12;

pub(super) fn moves(rng: &mut SeededRng) -> Vec<Scenario> {
    let only_forward = rng.chance(0.5);
    let (first_strategy, history) = (strategy(rng, only_forward), rng.one_of([0, 1, 10]));
    let may_pause = only_forward || history == 10;
    let spec = json!({
        "strategy": first_strategy,
        "revisionHistoryLimit": history,
        "progressDeadlineSeconds": if only_forward { 6000 } else { i32::MAX },
    });
    let web = with(deployment("web", rng.one_of([1, 2, 3, 4, 6])), json!({ "spec": spec }));
    let created = steps()
        .create(DEPLOYMENT, web)
        .expect_that("whether there are Pods", true, |view| !view.pods(&all_pods()).is_empty());
    let mut moves = vec![created, steps().on(all_pods(), start().ranked())];
    let change = |spec| steps().patch_spec(DEPLOYMENT, "web", spec);
    let mut paused = false;
    for number in 0..MOVES {
        let one = rng.below(12);
        // The first move begins a rollout.
        moves.push(match if number == 0 { 0 } else { rng.below(20) } {
            0..=2 => {
                let version = if only_forward { Some(number) } else { rng.one_of([None, Some(1), Some(2)]) };
                let labels = json!({ "version": version.map(|version| version.to_string()) });
                change(json!({ "template": { "metadata": { "labels": labels } } }))
            }
            3..=6 => change(json!({ "replicas": rng.below(9) })),
            roll @ 7..=9 if paused || (roll == 7 && may_pause) => {
                paused = !paused;
                change(json!({ "paused": paused }))
            }
            8 if !paused => change(json!({ "strategy": strategy(rng, only_forward) })),
            9 if !only_forward => steps().on(all_pods().active().nth(one), remove()),
            10 => steps().on(all_pods().ready().nth(one), unready()),
            11 => steps().on(all_pods().running().unready().nth(one), ready()),
            12 => steps().on(all_pods().terminating(), remove()).then_wake_deployment(number),
            _ => steps().on(all_pods().pending().nth(one), start().ranked()),
        });
    }
    moves.into_iter().map(|steps| steps.overlooking_event("SuccessfulDelete")).collect()
}

impl Scenario {
    /// Relabels `web`, once the step before has been seen. Under Recreate, upstream overlooks the last old Pod's going
    /// while the Deployment has any other Pod.
    pub(super) fn then_wake_deployment(self, serial: usize) -> Self {
        self.and().wait(2).and().patch(
            DEPLOYMENT,
            "web",
            json!({ "metadata": { "labels": { "woken": serial.to_string() } } }),
        )
    }
}

fn strategy(rng: &mut SeededRng, only_rolling: bool) -> Value {
    if !only_rolling && rng.chance(0.3) {
        return json!({ "type": "Recreate", "rollingUpdate": null });
    }
    let surge = rng.one_of([json!(0), json!(1), json!(3), json!("25%"), json!("100%")]);
    let none = json!(i32::from(surge == 0));
    let unavailable = rng.one_of([none, json!(1), json!(2), json!("25%"), json!("50%")]);
    json!({ "type": "RollingUpdate", "rollingUpdate": { "maxSurge": surge, "maxUnavailable": unavailable } })
}
