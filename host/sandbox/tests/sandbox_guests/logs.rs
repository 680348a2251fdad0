//! What a guest says is kept within a budget, and explains its traps.

use trimtab_core::api::Limits;
use trimtab_sandbox::{FaultKind, Level};

use crate::support::*;

/// "one" at 1024, "two\nthr" at 1027, "ee\n" at 1034, "boom" at 1037 and "éé" at 1041.
const TEXT: &str = r#"(data (i32.const 1024) "onetwo\nthree\nbooméé")"#;
const ZEROS: usize = 65_536;

fn print(pipe: &str, at: usize, length: usize) -> String {
    format!("(call $print (call ${pipe}) (i32.const {at}) (i32.const {length}) (i32.const 256))")
}

async fn run(steps: &[String], log_bytes: usize) -> trimtab_sandbox::Run<Snapshot> {
    let guest = Guest { imports: STDIO, items: TEXT, describe: "", reconcile: &steps.concat() };
    guest.run(Limits { log_bytes, ..roomy() }).await
}

#[tokio::test]
async fn the_log_stdout_and_stderr_become_lines() {
    let steps =
        [call("log", &[0, 1024, 3]), print("stdout", 1027, 7), print("stdout", 1034, 3), print("stderr", 1037, 4)];
    let run = run(&steps, 1000).await;
    let lines: Vec<_> = run.logs.iter().map(|line| (line.level, line.message.as_str())).collect();
    assert_eq!(lines, [(Level::Debug, "one"), (Level::Info, "two"), (Level::Info, "three"), (Level::Warn, "boom")]);
    assert_eq!(run.log_bytes_dropped, 0);
}

#[tokio::test]
async fn a_flood_is_cut_at_one_budget_and_fails_nothing() {
    let each = [call("log", &[1, ZEROS, 100]), print("stdout", ZEROS, 100), print("stderr", ZEROS, 100)];
    let run = run(&[repeat(100, &each.concat())], 1050).await;
    assert_eq!(run.logs.iter().map(|line| line.message.len()).sum::<usize>(), 1050);
    assert_eq!(run.log_bytes_dropped, 30_000 - 1050);
    run.result.unwrap();
}

#[tokio::test]
async fn tiny_lines_are_not_free() {
    for line in [call("log", &[1, 0, 0]), print("stdout", 1035, 2)] {
        assert_eq!(run(&[repeat(1000, &line)], 320).await.logs.len(), 10);
    }
}

#[tokio::test]
async fn a_line_is_cut_between_characters() {
    let run = run(&[call("log", &[1, 1041, 4])], 3).await;
    assert_eq!((run.logs[0].message.as_str(), run.log_bytes_dropped), ("é", 2));
}

#[tokio::test]
async fn a_trap_reports_the_last_error_line_even_past_the_budget() {
    let errors = [call("log", &[3, 1024, 3]), call("log", &[3, 1037, 4])];
    let steps = [call("log", &[1, ZEROS, 500]), errors.concat(), print("stderr", 1027, 3), "unreachable".into()];
    let fault = run(&steps, 100).await.result.unwrap_err();
    assert_eq!(fault.kind, FaultKind::Trap);
    assert!(fault.message.starts_with("boom (") && fault.message.contains("unreachable"), "{fault}");
}

#[tokio::test]
async fn a_trap_reports_the_tail_of_stderr_even_past_the_budget() {
    let steps = [repeat(10, &print("stderr", ZEROS, 4000)), print("stderr", 1027, 14), "unreachable".into()];
    let result = run(&steps, 100).await.result;
    assert_fault(&result, FaultKind::Trap, "two\nthree\nboom");
    assert!(result.unwrap_err().message.len() < 5000);
}
