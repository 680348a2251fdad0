//! The workqueue alone.

use std::sync::Arc;
use std::time::{Duration, Instant};

use trimtab_core::api::{Key, Retry};
use trimtab_core::controller::{Requeue, WorkQueue};
use trimtab_core::token_bucket::TokenBucket;

fn key(name: &str) -> Arc<Key> {
    Arc::new(Key::parse(name))
}

fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

fn drain(queue: &mut WorkQueue, now: Instant) -> String {
    std::iter::from_fn(|| queue.pop(now)).map(|key| key.name.clone()).collect()
}

#[test]
fn keys_run_once_in_the_order_of_their_first_change() {
    let (mut queue, now) = (WorkQueue::default(), Instant::now());
    ["b", "a", "b", "c", "a"].iter().for_each(|name| queue.wake(&key(name), now));
    assert_eq!(drain(&mut queue, now), "bac");
}

#[test]
fn changes_go_ahead_of_the_backlog_without_starving_it() {
    let (mut queue, now) = (WorkQueue::default(), Instant::now());
    "XYZ".chars().for_each(|name| queue.add_to_backlog(&key(&name.to_string())));
    "Zabcdefgh".chars().for_each(|name| queue.wake(&key(&name.to_string()), now));
    assert_eq!(drain(&mut queue, now), "ZabcdefXghY");
}

#[test]
fn the_back_off_doubles_to_its_cap_and_a_success_resets_it() {
    let (mut queue, mut now, key) = (WorkQueue::default(), Instant::now(), key("a"));
    let mut delays = Vec::new();
    for fails in [true, true, true, true, false, true] {
        queue.wake(&key, now);
        queue.pop(now).unwrap();
        queue.finish(
            &key,
            Requeue { retry: fails.then_some(Retry { initial_ms: 5, max_ms: 30 }), ..Requeue::default() },
            now,
        );
        let due = queue.next_due(now).unwrap_or(now);
        delays.push((due - now).as_millis());
        now = due;
    }
    assert_eq!(delays, [5, 10, 20, 30, 0, 5]);
}

#[test]
fn a_first_change_runs_at_once_and_the_following_ones_are_folded() {
    let (mut queue, start, key) = (WorkQueue::default(), Instant::now(), key("a"));
    let mut runs = Vec::new();
    for time in 0..1000 {
        let now = start + ms(time);
        if [0, 10, 20, 90, 500].contains(&time) {
            queue.wake(&key, now);
        }
        if queue.pop(now).is_some() {
            runs.push(time);
            queue.finish(&key, Requeue { batch: ms(100), ..Requeue::default() }, now);
        }
    }
    assert_eq!(runs, [0, 100, 500]);
}

#[test]
fn a_burst_is_folded_and_a_pause_ends_that() {
    let (mut queue, start, key) = (WorkQueue::default(), Instant::now(), key("a"));
    let mut runs = Vec::new();
    for time in 0..1000 {
        let now = start + ms(time);
        if (time < 300 && time % 5 == 0) || [700, 760].contains(&time) {
            queue.wake(&key, now);
        }
        if queue.pop(now).is_some() {
            runs.push(time);
            queue.finish(&key, Requeue::default(), now);
        }
    }
    assert_eq!(runs, [0, 5, 105, 205, 305, 700, 760]);
}

#[test]
fn each_run_replaces_the_timer() {
    let (mut queue, now, key) = (WorkQueue::default(), Instant::now(), key("a"));
    for (now, timer) in [(now, Some(now + ms(500))), (now + ms(100), Some(now + ms(900))), (now + ms(200), None)] {
        queue.wake(&key, now);
        queue.pop(now).unwrap();
        queue.finish(&key, Requeue { timer, ..Requeue::default() }, now);
        assert_eq!(queue.next_due(now), timer);
    }
}

#[test]
fn a_key_that_keeps_asking_to_run_at_once_is_slowed() {
    let (mut queue, start, key) = (WorkQueue::default(), Instant::now(), key("a"));
    queue.wake(&key, start);
    let (mut now, mut runs) = (start, 0);
    while now < start + Duration::from_secs(600) && runs < 1000 {
        queue.pop(now).unwrap();
        queue.finish(&key, Requeue { timer: Some(now), ..Requeue::default() }, now);
        (now, runs) = (queue.next_due(now).unwrap(), runs + 1);
    }
    assert_eq!(runs, 58);
}

#[test]
fn a_bucket_allows_its_burst_and_then_its_rate() {
    let (mut bucket, now) = (TokenBucket::new(ms(100), 3), Instant::now());
    let reconciles: Vec<_> = (0..5).map(|_| (bucket.reserve(now) - now).as_millis()).collect();
    assert_eq!(reconciles, [0, 0, 0, 100, 200]);
    assert!(!bucket.take(now + ms(299)) && bucket.take(now + ms(300)));
}
