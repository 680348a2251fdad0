//! Folding Events.

use std::time::{Duration, Instant};

use trimtab_core::execute::{Correlator, EventSeries};
use trimtab_core::reconcile::EventRecord;

use crate::harness::reference;

fn event(message: impl ToString) -> EventRecord {
    let (source, about, uid, reason) = ("widget".into(), reference("Widget", "w"), "u".into(), "Made".into());
    EventRecord { source, about, uid, warning: false, reason, message: message.to_string() }
}

fn drain(correlator: &mut Correlator) -> Vec<EventSeries> {
    std::iter::from_fn(|| correlator.pop()).collect()
}

#[test]
fn a_repeat_updates_the_same_event() {
    let (mut correlator, now) = (Correlator::default(), Instant::now());
    correlator.record(event("a"), now, 1000);
    let first = drain(&mut correlator).remove(0);
    correlator.record(event("a"), now, 5000);
    assert_eq!(drain(&mut correlator), [EventSeries { count: 2, last_ms: 5000, is_update: true, ..first }]);
}

#[test]
fn from_the_tenth_message_on_similar_events_are_one_write() {
    let (mut correlator, now) = (Correlator::default(), Instant::now());
    (1..=500).for_each(|number| assert!(correlator.record(event(number), now, 0)));
    let writes = drain(&mut correlator);
    assert_eq!((writes.len(), writes[9].count), (10, 491));
    assert_eq!(writes[9].latest.message, "(combined from similar events): 500");
}

#[test]
fn a_flood_about_one_object_is_dropped_after_its_burst() {
    let (mut correlator, now) = (Correlator::default(), Instant::now());
    let mut writes = |at| {
        correlator.record(event("a"), at, 0);
        drain(&mut correlator).len()
    };
    assert_eq!((0..100).map(|_| writes(now)).sum::<usize>(), 25);
    assert_eq!(writes(now + Duration::from_secs(300)), 1);
}

#[test]
fn an_event_is_forgotten_after_ten_quiet_minutes() {
    let (mut correlator, start) = (Correlator::default(), Instant::now());
    let counts = [0, 600, 1200, 1801].map(|seconds| {
        correlator.record(event("a"), start + Duration::from_secs(seconds), 0);
        drain(&mut correlator)[0].count
    });
    assert_eq!(counts, [1, 2, 3, 1]);
}
