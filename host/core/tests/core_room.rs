//! What a crafted plan makes the host allocate stays within the plan's share of the bound in `docs/limits.md`.

#[allow(dead_code, reason = "the other tests use the rest")]
#[path = "core_decisions/harness.rs"]
mod harness;

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use serde_json::{Map, Value, json};
use trimtab_core::api::{Effect, Limits, Plan, Request, Verb};

use crate::harness::*;

const MEMORY: usize = 2 << 20;

static LIVE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[allow(unsafe_code, reason = "it only counts, and hands each call on as it came")]
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        PEAK.fetch_max(LIVE.fetch_add(layout.size(), Relaxed) + layout.size(), Relaxed);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE.fetch_sub(layout.size(), Relaxed);
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// One test, since the counters are the whole process's.
#[test]
fn no_plan_takes_more_than_its_share() {
    let limits = Limits { memory_bytes: MEMORY, output_bytes: MEMORY, actions: 1_000, ..Limits::default() };
    let mut wide = manifest();
    wide["reads"][1] = json!({"apiVersion": "example.com/v1", "kind": "Part"});
    let to_part = |verb, body: Value| request(verb, reference("Part", "a"), body);
    let raw = |body: String| Request { body, ..to_part(Verb::MergePatch, Value::Null) };
    let under_a_long_name = |leaf: Value| {
        let leaves: Map<_, _> = (0..900).map(|number| (number.to_string(), leaf.clone())).collect();
        json!({"spec": {"n".repeat(200_000): leaves}})
    };
    let options = |options: Value| Request { options: options.to_string(), ..to_part(Verb::Delete, Value::Null) };
    let after_all = |count: u32| action(Effect::Remember(Vec::new()), &Vec::from_iter(0..count));
    let cases = [
        ("a merge patch of long paths", "", plan([to_part(Verb::MergePatch, under_a_long_name(Value::Null))])),
        ("a strategic patch of them", "", plan([to_part(Verb::StrategicPatch, under_a_long_name(Value::Null))])),
        ("an apply of them", "", plan([to_part(Verb::Apply, under_a_long_name(json!(1)))])),
        ("a body that grows when escaped", "", plan([to_part(Verb::MergePatch, json!({"a": "<".repeat(2_000_000)}))])),
        ("every action after all others", "", Plan { actions: (0..1_000).map(after_all).collect(), ..Plan::default() }),
        ("the most values", "", plan([raw(format!("{{\"a\":[{}0]}}", "{\"\":{\"\":{\"\":0}}},".repeat(1_000)))])),
        ("too many values", "too many to parse", plan([raw(format!("{{\"a\":[{}0]}}", "[[0]],".repeat(300_000)))])),
        ("long options", "its options have", plan([options(json!({"tolerate": [vec![[0]; 400_000]]}))])),
        ("many refusals", "tolerates more than 32", plan([options(json!({"tolerate": vec![0; 33]}))])),
        (
            "a long pointer",
            "more than 128 steps",
            plan([to_part(Verb::JsonPatch, json!([{"op": "remove", "path": "/".repeat(2_000_000)}]))]),
        ),
    ];
    for (name, refusal, plan) in cases {
        let mut work = Harness::with(resolved_within(&wide, None, limits), &[part("a", 1)]).take();
        let share = MEMORY + 16 * limits.output_bytes + 4096 * plan.actions.len();
        let before = LIVE.load(Relaxed);
        PEAK.store(before, Relaxed);
        match check(plan.clone(), &mut work.snapshot).map(drop) {
            Ok(()) => {
                assert_eq!(refusal, "", "{name}");
                execute(&mut work, plan, |_| stored(200));
            }
            Err(cause) => assert!(!refusal.is_empty() && cause.contains(refusal), "{name}: {cause}"),
        }
        let taken = PEAK.load(Relaxed) - before;
        assert!(taken < share, "{name} took {taken} bytes, and may take {share}");
    }
}
