//! Many seeds at once on one stage, with the faults that strike them all.

use std::ops::Range;
use std::time::Duration;

use futures::future::join_all;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use tokio::time::sleep;

use super::proxy::{FeedFault, Proxy};
use super::stage::{Stage, Verdict};
use crate::Manager;
use super::story::{Dice, Story};

/// The watches that are disturbed, in groups that have one fault at a time.
const FEEDS: [&[&str]; 4] = [
    &["pods"],
    &["replicasets", "jobs"],
    &["deployments", "daemonsets", "replicationcontrollers", "controllerrevisions"],
    &["services", "endpoints", "endpointslices", "poddisruptionbudgets", "nodes"],
];

#[derive(Clone, Copy)]
enum Outage {
    Kill,
    Restart,
    Compaction,
}

/// Runs these seeds together. The first also seeds the faults of watches and processes.
pub async fn run(manager: Manager, seeds: Range<u64>) -> Verdict {
    let mut stage = Stage::start(manager).await;
    let mut dice = Dice::seed_from_u64(!seeds.start);
    let stories: Vec<_> = seeds.map(Story::of).collect();
    for story in &stories {
        stage.open(&story.namespace).await;
        stage.proxy.set_weather(&story.namespace, story.weather.clone());
    }
    let (proxy, client, history) = (stage.proxy.clone(), stage.client.clone(), stage.history.clone());
    let feeds = join_all(FEEDS.map(|group| disturb(&proxy, group, Dice::seed_from_u64(dice.random()))));
    let storm = async {
        tokio::join!(join_all(stories.iter().map(|story| story.tell(&client, &history))), outages(&mut stage, dice));
        // The last moves get their share of faults.
        sleep(Duration::from_secs(3)).await;
    };
    tokio::select! {
        () = storm => {}
        _ = feeds => {}
    }
    stage.conclude().await
}

/// Never returns.
async fn disturb(proxy: &Proxy, group: &[&str], mut dice: Dice) {
    loop {
        sleep(Duration::from_millis(dice.random_range(0..2500))).await;
        let (fault, longest) = match dice.random_range(0..7) {
            0..=2 => (FeedFault::Lag(Duration::from_millis(dice.random_range(300..4000))), 6000),
            3 => (FeedFault::Silence, 12_000),
            4 => (FeedFault::Cut, 600),
            5 => (FeedFault::Refuse(410), 1500),
            _ => (FeedFault::Refuse([429, 500, 504][dice.random_range(0..3)]), 2500),
        };
        let resource = group.choose(&mut dice).expect("no group is empty");
        proxy.set_feed(resource, Some(fault));
        sleep(Duration::from_millis(dice.random_range(500..longest))).await;
        proxy.set_feed(resource, None);
    }
}

async fn outages(stage: &mut Stage, mut dice: Dice) {
    let mut outages = [Outage::Kill, Outage::Kill, Outage::Restart, Outage::Compaction];
    outages.shuffle(&mut dice);
    for outage in outages {
        sleep(Duration::from_millis(dice.random_range(2000..4500))).await;
        match outage {
            Outage::Kill => {
                stage.kill_manager();
                // A create that outlives its sender is beyond any manager; `tests/e2e/tests/controllers/faults.rs` shows it.
                stage.proxy.drain().await;
                stage.start_manager();
            }
            Outage::Restart => stage.restart_api_server().await,
            Outage::Compaction => stage.compact().await,
        }
    }
}
