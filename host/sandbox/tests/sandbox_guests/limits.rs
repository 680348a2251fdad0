//! Each limit lets a guest reach it, and stops one that passes it.

use std::time::Duration;

use trimtab_core::api::Limits;
use trimtab_sandbox::FaultKind;

use crate::support::*;

const PAGE: usize = 65_536;

fn hurried() -> Limits {
    Limits { time: Duration::from_millis(50), ..roomy() }
}

/// WAT that traps if this `memory.grow` or `table.grow` is refused, as an allocator would.
fn or_trap(grow: &str) -> String {
    format!("(if (i32.eq {grow} (i32.const -1)) (then unreachable))")
}

#[tokio::test]
async fn a_long_loop_ends_at_the_deadline_wherever_it_runs() {
    let looping = Guest { describe: "(call $spin)", ..Guest::reconciling("(call $spin)") }.load().await;
    assert_fault(
        &looping.reconcile(Snapshot::default(), &hurried()).await.result,
        FaultKind::Time,
        "time limit of 50ms",
    );
    assert_fault(&looping.describe("{}", &hurried()).await, FaultKind::Time, "time limit");
    let starting = Guest { items: "(start $spin)", ..Guest::default() };
    assert_fault(&starting.run(hurried()).await.result, FaultKind::Time, "time limit");
}

#[tokio::test]
async fn costly_steps_without_a_loop_end_at_the_deadline() {
    let fill = "(memory.fill (i32.const 65536) (i32.const 1) (i32.const 100_000_000))";
    let reconcile = format!("(drop (memory.grow (i32.const 1600))) {}", fill.repeat(300));
    assert_fault(&Guest::reconciling(&reconcile).run(hurried()).await.result, FaultKind::Time, "time limit");
}

#[tokio::test]
async fn imports_refuse_an_overdue_guest() {
    let imports =
        format!(r#"{STDIO} (import "wasi:io/streams@0.2.0" "[resource-drop]output-stream" (func $close (param i32)))"#);
    for next_import in ["(drop (call $now-ms))", "(call $close (local.get $handle))"] {
        let reconcile = format!("(local.set $handle (call $stdout)) (call $target (i32.const 256)) {next_import}");
        let component = Guest { imports: &imports, ..Guest::reconciling(&reconcile) }.load().await;
        let slow = Snapshot::on_target(|| std::thread::sleep(hurried().time));
        assert_fault(&component.reconcile(slow, &hurried()).await.result, FaultKind::Time, "time limit");
    }
}

#[tokio::test]
async fn sleeps_take_no_time_but_count_against_the_limit() {
    let limits = Limits { time: Duration::from_secs(20), ..roomy() };
    for (function, nanoseconds) in [("subscribe-duration", 10_000_000_000_u64), ("subscribe-instant", 11_000_000_000)] {
        let imports = format!(
            r#"(import "wasi:clocks/monotonic-clock@0.2.0" "{function}" (func $timer (param i64) (result i32)))
               (import "wasi:io/poll@0.2.0" "[method]pollable.block" (func $block (param i32)))"#
        );
        let sleep_ten_seconds = format!("(call $block (call $timer (i64.const {nanoseconds})))");
        let sleeping = async |times| {
            Guest { imports: &imports, ..Guest::reconciling(&sleep_ten_seconds.repeat(times)) }.run(limits).await.result
        };
        sleeping(2).await.unwrap();
        assert_fault(&sleeping(3).await, FaultKind::Time, "sleep past its time limit of 20s");
    }
}

#[tokio::test]
async fn memories_and_tables_share_one_limit() {
    let reconcile = [
        or_trap("(memory.grow (i32.const 3))"),
        or_trap("(memory.grow $second (i32.const 4))"),
        or_trap("(table.grow $table (ref.null func) (i32.const 8192))"),
    ];
    let items = "(memory $second 1) (table $table 0 funcref)";
    let component = Guest { items, ..Guest::reconciling(&reconcile.concat()) }.load().await;
    let within =
        async |memory_bytes| component.reconcile(Snapshot::default(), &Limits { memory_bytes, ..roomy() }).await;

    let needed = within(12 * PAGE).await.memory_bytes;
    assert!((11 * PAGE..12 * PAGE).contains(&needed), "{needed}");
    within(needed).await.result.unwrap();
    for limit in [needed - 1, 8 * PAGE, PAGE] {
        assert_fault(&within(limit).await.result, FaultKind::Memory, &format!("memory limit of {limit} bytes"));
    }
}

#[tokio::test]
async fn a_table_cannot_outgrow_its_slot() {
    let reconcile = or_trap("(table.grow $table (ref.null func) (i32.const 500001))");
    let run = Guest { items: "(table $table 0 funcref)", ..Guest::reconciling(&reconcile) }.run(roomy()).await;
    assert_fault(&run.result, FaultKind::Memory, "table of 500001 elements");
}

#[tokio::test]
async fn a_guest_that_copes_with_a_refusal_succeeds() {
    let run = Guest::reconciling("(drop (memory.grow (i32.const 60000)))").run(roomy()).await;
    assert!(run.result.is_ok() && run.memory_bytes < 3 * PAGE);
}

#[tokio::test]
async fn endless_recursion_names_the_function() {
    let guest = Guest { items: "(func $descend (call $descend))", ..Guest::reconciling("(call $descend)") };
    assert_fault(&guest.run(roomy()).await.result, FaultKind::Stack, "stack limit of 1048576 bytes in `descend`");
}

#[tokio::test]
async fn reads_are_counted() {
    let get_and_select =
        call("get", &[0, 0, 0, 0, 0, 0, 0, 0, 0, 256]) + &call("select", &[0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 256]);
    let component = Guest::reconciling(&repeat(5, &get_and_select)).load().await;
    let within = async |reads| component.reconcile(Snapshot::default(), &Limits { reads, ..roomy() }).await;
    within(10).await.result.unwrap();
    let run = within(9).await;
    assert_fault(&run.result, FaultKind::Reads, "limit of 9 reads");
    assert_eq!(run.inputs.gets.len() + run.inputs.selects.len(), 9);
}

#[tokio::test]
async fn huge_queries_are_not_kept() {
    let reconcile = repeat(50, &call("get", &[0, 0, 0, 0, 0, 0, 0, PAGE, PAGE, 256]));
    let run = Guest::reconciling(&reconcile).run(Limits { reads: 100, ..roomy() }).await;
    assert_fault(&run.result, FaultKind::Reads, "queries passed the 1048576 bytes");
    assert_eq!(run.inputs.gets.len(), 16);
}

#[tokio::test]
async fn actions_are_counted() {
    let component = Guest::reconciling(&call("actions", &[PAGE, 100])).load().await;
    let within = async |actions| component.reconcile(Snapshot::default(), &Limits { actions, ..roomy() }).await.result;
    assert_eq!(within(100).await.unwrap().actions.len(), 100);
    assert_fault(&within(99).await, FaultKind::Actions, "limit of 99 actions");
}

#[tokio::test]
async fn the_memo_and_the_output_are_measured() {
    let component = Guest::reconciling(&call("remember", &[PAGE, 1000])).load().await;
    let within = async |memo_bytes, output_bytes| {
        component.reconcile(Snapshot::default(), &Limits { memo_bytes, output_bytes, ..roomy() }).await.result
    };
    within(1000, 1000).await.unwrap();
    assert_fault(&within(999, 1000).await, FaultKind::Memo, "memo limit of 999 bytes");
    assert_fault(&within(1000, 999).await, FaultKind::Output, "output limit of 999 bytes");

    let tight = Limits { output_bytes: 2, ..roomy() };
    component.describe("{}", &tight).await.unwrap().unwrap();
    assert_fault(&component.describe("{ }", &tight).await, FaultKind::Output, "output limit of 2 bytes");
}

#[tokio::test]
async fn a_plan_that_repeats_the_same_bytes_is_stopped_while_it_is_copied() {
    let page = PAGE as u32;
    let items: String = (0..300).map(|index| words(1024 + 92 * index, &[3, page, page])).collect();
    let reconcile = call("actions", &[1024, 300]);
    let run =
        Guest { items: &items, ..Guest::reconciling(&reconcile) }.run(Limits { output_bytes: PAGE, ..roomy() }).await;
    assert_fault(&run.result, FaultKind::Output, "handed over more than its output limit of 65536 bytes");
}

#[tokio::test]
async fn random_bytes_come_in_bounded_amounts() {
    Guest::reconciling(&call("random-bytes", &[65_536, 256])).run(roomy()).await.result.unwrap();
    let run = Guest::reconciling(&call("random-bytes", &[65_537, 256])).run(roomy()).await;
    assert_fault(&run.result, FaultKind::Trap, "over the limit of 65536");
}

#[tokio::test]
async fn handles_cannot_pile_up() {
    let opening = async |times| {
        Guest { imports: STDIO, ..Guest::reconciling(&repeat(times, "(drop (call $stdout))")) }
            .run(roomy())
            .await
            .result
    };
    opening(1_000).await.unwrap();
    assert_fault(&opening(10_001).await, FaultKind::Trap, "trapped");
}
