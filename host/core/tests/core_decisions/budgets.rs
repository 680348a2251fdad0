//! What a plugin may spend over all of its keys.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use trimtab_core::api::{Effect, Inputs, Limits, Plan, Verb};
use trimtab_core::execute::Execution;
use trimtab_core::validate::DeletionBudget;

use crate::harness::*;

#[test]
fn deletes_and_evictions_count_and_nothing_else() {
    let to_part = |verb, body| request(verb, reference("Part", "a"), body);
    let eviction = on("eviction", to_part(Verb::Create, json!({})));
    let plan =
        plan([generated_part(), to_part(Verb::MergePatch, json!({})), eviction, to_part(Verb::Delete, Value::Null)]);
    assert_eq!(check(plan, &mut Harness::new(&[part("a", 1)]).take().snapshot).unwrap().deletions(), 2);
}

#[test]
fn a_plan_gets_all_of_its_deletions_or_none_and_the_budget_refills_in_an_hour() {
    let (mut budget, start) = (DeletionBudget::default(), Instant::now());
    let minutes = |count: u64| start + Duration::from_secs(60 * count);
    assert!(
        budget
            .take(61, 60, start)
            .unwrap_err()
            .to_string()
            .contains("61 objects, and the deletion budget has 60 of 60")
    );
    budget.take(50, 60, start).unwrap();
    assert!(budget.take(11, 60, start).unwrap_err().to_string().contains("has 10 of 60"));
    budget.give_back(5);
    budget.take(15, 60, start).unwrap();
    budget.take(0, 60, start).unwrap();
    assert!(budget.take(31, 60, minutes(30)).unwrap_err().to_string().contains("has 30 of 60"));
    assert!(budget.take(61, 60, minutes(600)).unwrap_err().to_string().contains("has 60 of 60"));
}

#[test]
fn the_default_budget_admits_a_day_of_upstreams_highest_churn_with_a_large_owner_removed_every_ten_minutes() {
    let (mut budget, start) = (DeletionBudget::default(), Instant::now());
    for second in 0..86_400 {
        let count = 20 + if second % 600 == 0 { 5_000 } else { 0 };
        budget.take(count, Limits::default().deletions_per_hour, start + Duration::from_secs(second)).unwrap();
    }
}

/// With the Widgets `w` and `x`, and room for 10,000 bytes of reads and as many of memos.
fn cramped() -> Harness {
    let mut harness =
        Harness::with(resolved_within(&manifest(), None, Limits { retained_bytes: 20_000, ..Limits::default() }), &[]);
    harness.put(&object("Widget", "x", json!({})));
    harness
}

#[test]
fn the_reads_of_all_keys_share_their_room_and_a_key_that_ends_frees_its_part() {
    let mut harness = cramped();
    let [mut first, mut second] = <[Work; 2]>::try_from(harness.due()).ok().unwrap();
    for work in [&mut first, &mut second] {
        for number in 0..30 {
            work.snapshot.get(reference("Part", &format!("p{number}"))).unwrap();
        }
    }
    let subscribe = |harness: &mut Harness, work: &Work| {
        harness.state.subscribe(&work.snapshot, &work.in_flight, true, harness.now)
    };
    assert!(subscribe(&mut harness, &first) && subscribe(&mut harness, &first));
    assert!(!subscribe(&mut harness, &second));

    let name = first.snapshot.key().name.clone();
    harness.conclude(first, Default::default());
    harness.remove(&object("Widget", &name, json!({})));
    harness.run_idle();
    assert!(subscribe(&mut harness, &second));
}

#[test]
fn a_memo_is_dropped_if_the_other_keys_leave_no_room_for_it() {
    let mut harness = cramped();
    let remember = Plan { actions: vec![action(Effect::Remember(vec![1; 6_000]), &[])], ..Plan::default() };
    let run_both = |harness: &mut Harness| {
        let due = harness.due();
        let finish = |mut work: Work| {
            let had = work.snapshot.memo().len();
            execute(&mut work, remember.clone(), |_| unreachable!());
            (had, harness.state.finish(&work.snapshot, work.in_flight, Default::default(), harness.now))
        };
        let mut results: Vec<_> = due.into_iter().map(finish).collect();
        results.sort();
        results
    };
    assert_eq!(run_both(&mut harness), [(0, false), (0, true)]);
    ["w", "x"].iter().for_each(|name| harness.put(&object("Widget", name, json!({"poked": true}))));
    let again = run_both(&mut harness);
    assert_eq!((again[0].0, again[1].0), (0, 6_000));
    assert_ne!(again[0].1, again[1].1);
}

#[test]
fn a_plan_that_is_cut_short_starts_nothing_more_and_ends_what_it_began() {
    let mut work = Harness::new(&[]).take();
    let gets = ["a", "b", "c"].map(|name| request(Verb::Get, reference("Part", name), Value::Null));
    let checked = check(plan(gets), &mut work.snapshot).unwrap();
    let mut execution = Execution::new(checked, &work.snapshot, &mut work.in_flight.key_state);
    let begun = execution.next_request().unwrap();
    assert!(execution.skip_the_rest());
    assert_eq!(execution.next_request(), None);
    execution.reply(begun.action, refused(403, "Forbidden"));
    assert_eq!(execution.finish().failures.len(), 1);
}
