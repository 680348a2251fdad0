//! A plugin reaches nothing outside its instance, and holds up nobody else.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use tokio::task::JoinSet;
use trimtab_core::api::Limits;
use trimtab_sandbox::{Component, FaultKind, Run, Sandbox};

use crate::support::*;

const READ_TARGET: &str = "(call $target (i32.const 256))";
const ENDLESS: &str = "(call $target (i32.const 256)) (loop $again (br $again))";

/// Keeps guests in the middle of their calls, without using the CPU.
#[derive(Default)]
struct Gate {
    open: Mutex<bool>,
    opened: Condvar,
    arrived: AtomicUsize,
    gave_up: AtomicUsize,
}

impl Gate {
    fn hold(self: &Arc<Self>, component: &Component, calls: usize, runs: &mut JoinSet<Run<Snapshot>>) {
        for _ in 0..calls {
            let (gate, component) = (self.clone(), component.clone());
            let inputs = Snapshot::on_target(move || gate.wait());
            runs.spawn(async move { component.reconcile_in_place(inputs, &roomy()).await });
        }
    }

    fn wait(&self) {
        self.arrived.fetch_add(1, SeqCst);
        let (mut open, waited) =
            self.opened.wait_timeout_while(self.open.lock().unwrap(), PATIENCE, |open| !*open).unwrap();
        if waited.timed_out() {
            self.gave_up.fetch_add(1, SeqCst);
            *open = true;
        }
    }

    async fn release(&self, runs: JoinSet<Run<Snapshot>>) {
        *self.open.lock().unwrap() = true;
        self.opened.notify_all();
        for run in runs.join_all().await {
            run.result.unwrap();
        }
        assert_eq!(self.gave_up.load(SeqCst), 0, "the test could not go on until the slow calls ended");
    }
}

/// The runtime has one worker, which must stay free to run the task that opens the gate.
#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_slow_plugin_delays_no_task() {
    let (gate, mut runs) = (Arc::new(Gate::default()), JoinSet::new());
    gate.hold(&Guest::reconciling(READ_TARGET).load().await, 1, &mut runs);
    eventually("the guest runs", || gate.arrived.load(SeqCst) == 1).await;
    tokio::spawn(async move { gate.release(runs).await }).await.unwrap();
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_slow_plugin_delays_no_other() {
    let (slow, healthy) = (Guest::reconciling(ENDLESS).load().await, Guest::default().load().await);
    let (begun, mut runs) = (Arc::new(AtomicUsize::new(0)), JoinSet::new());
    for _ in 0..200 {
        let (slow, begun) = (slow.clone(), begun.clone());
        let inputs = Snapshot::on_target(move || _ = begun.fetch_add(1, SeqCst));
        runs.spawn(async move { slow.reconcile(inputs, &roomy()).await });
    }
    eventually("the slow plugin runs", || begun.load(SeqCst) >= 4).await;
    for _ in 0..5 {
        let limits = roomy();
        tokio::select! {
            run = healthy.reconcile(Snapshot::default(), &limits) => drop(run.result.unwrap()),
            // With all slots taken, the wait would last for hours.
            () = eventually("the other plugin has run", || begun.load(SeqCst) > 4) => panic!("too many slow calls run"),
        }
    }
    assert!(runs.try_join_next().is_none(), "the other plugin had to wait for a slow call to end");
    assert_eq!(begun.load(SeqCst), 4);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn calls_wait_for_a_full_pool() {
    let cache = tempfile::tempdir().unwrap();
    let sandbox = Sandbox::new(options(&[cache.path()], &[COMPILER])).unwrap();
    let eight_memories = Guest { items: &"(memory 1)".repeat(7), ..Guest::reconciling(ENDLESS) }.wasm();
    // Each call lasts for several time slices, so all want their instances at once.
    let (limits, mut runs) = (Limits { time: Duration::from_millis(150), ..roomy() }, JoinSet::new());
    let loaded = futures::future::try_join_all((0..20).map(|_| sandbox.load(&eight_memories))).await.unwrap();
    for component in loaded {
        runs.spawn(async move { component.reconcile(Snapshot::default(), &limits).await });
    }
    for run in runs.join_all().await {
        assert_fault(&run.result, FaultKind::Time, "");
    }
}

#[tokio::test]
async fn a_dropped_call_stops_its_guest() {
    let endless = Guest::reconciling(ENDLESS).load().await;
    let calls = Arc::new(AtomicUsize::new(0));
    let held_by_guest = calls.clone();
    let inputs = Snapshot::on_target(move || held_by_guest.store(1, SeqCst));
    let call = tokio::spawn(async move { endless.reconcile(inputs, &roomy()).await });
    eventually("the guest runs", || calls.load(SeqCst) == 1).await;
    call.abort();
    eventually("the guest has stopped", || Arc::strong_count(&calls) == 1).await;
}

#[tokio::test]
async fn a_trap_fails_only_its_own_call() {
    let component = Guest::reconciling("(if (i64.eqz (call $now-ms)) (then unreachable))").load().await;
    // More traps than the pool has slots.
    for _ in 0..150 {
        assert_fault(&component.reconcile(Snapshot::default(), &roomy()).await.result, FaultKind::Trap, "unreachable");
    }
    component.reconcile(Snapshot { now_ms: 1, ..Snapshot::default() }, &roomy()).await.result.unwrap();
}

#[tokio::test]
async fn a_guest_has_no_environment_files_or_network() {
    let imports = r#"
        (import "wasi:cli/environment@0.2.0" "get-environment" (func $environment (param i32)))
        (import "wasi:cli/environment@0.2.0" "get-arguments" (func $arguments (param i32)))
        (import "wasi:filesystem/preopens@0.2.0" "get-directories" (func $directories (param i32)))
        (import "wasi:sockets/tcp-create-socket@0.2.0" "create-tcp-socket" (func $tcp (param i32 i32)))
        (import "wasi:sockets/udp-create-socket@0.2.0" "create-udp-socket" (func $udp (param i32 i32)))
        (import "wasi:sockets/instance-network@0.2.0" "instance-network" (func $network (result i32)))
        (import "wasi:sockets/ip-name-lookup@0.2.0" "resolve-addresses" (func $resolve (param i32 i32 i32 i32)))"#;
    let reconcile = "
        (call $environment (i32.const 256)) (call $arguments (i32.const 264)) (call $directories (i32.const 272))
        (call $tcp (i32.const 0) (i32.const 280)) (call $udp (i32.const 0) (i32.const 288))
        (call $resolve (call $network) (i32.const 1024) (i32.const 9) (i32.const 296))
        (call $remember (i32.const 256) (i32.const 48))";
    let items = r#"(data (i32.const 1024) "localhost")"#;
    let run = Guest { imports, items, describe: "", reconcile }.run(roomy()).await;
    assert!(run.logs.iter().any(|line| line.message.contains("plan an `http` action instead")));
    let answers = remembered(&run);
    let word = |index: usize| u32::from_le_bytes(answers.as_chunks().0[index]);
    assert_eq!([word(1), word(3), word(5)], [0; 3], "the lengths of the environment, arguments and directories");
    assert_eq!([word(6), word(8), word(10)], [1; 3], "TCP, UDP and DNS are refused");
}

/// Runs other tests in a process with too little address space for the pool.
#[test]
fn without_room_for_the_pool_plugins_still_run_within_limits() {
    let output = std::process::Command::new("sh")
        .args(["-c", r#"ulimit -v 67108864 && exec "$0" "$@""#])
        .arg(std::env::current_exe().unwrap())
        .args(["nothing_carries_over_between_calls", "memories_and_tables_share_one_limit"])
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains("ok. 2 passed"), "{report}");
}
