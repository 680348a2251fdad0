//! The same inputs give the same plan.

use crate::support::*;

fn numbers(bytes: &[u8]) -> Vec<u64> {
    bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect()
}

#[tokio::test]
async fn nothing_carries_over_between_calls() {
    let reconcile = "
        (drop (memory.grow (i32.const 1)))
        (i32.store8 (i32.const 1024) (i32.add (i32.load8_u (i32.const 1024)) (i32.const 1)))
        (i32.store8 (i32.const 1025) (i32.load8_u (i32.const 140000)))
        (i32.store8 (i32.const 140000) (i32.const 9))
        (call $remember (i32.const 1024) (i32.const 2))";
    let component = Guest { items: &words(1024, &[5]), ..Guest::reconciling(reconcile) }.load().await;
    for _ in 0..3 {
        assert_eq!(remembered(&component.reconcile(Snapshot::default(), &roomy()).await), [6, 0]);
    }
}

#[tokio::test]
async fn clocks_stand_still_at_the_snapshots_time() {
    let imports = r#"
        (import "wasi:clocks/wall-clock@0.2.0" "now" (func $wall (param i32)))
        (import "wasi:clocks/monotonic-clock@0.2.0" "now" (func $monotonic (result i64)))"#;
    let reconcile = "
        (i64.store (i32.const 1024) (call $now-ms))
        (call $wall (i32.const 1032))
        (i64.store (i32.const 1048) (call $monotonic))
        (i64.store (i32.const 1056) (call $monotonic))
        (call $remember (i32.const 1024) (i32.const 40))";
    let component = Guest { imports, ..Guest::reconciling(reconcile) }.load().await;
    let run = component.reconcile(Snapshot { now_ms: 1_234_567, ..Snapshot::default() }, &roomy()).await;
    assert_eq!(numbers(&remembered(&run)), [1_234_567, 1_234, 567_000_000, 1_000_000_000, 1_000_000_000]);
}

#[tokio::test]
async fn all_randomness_follows_from_the_seed() {
    let imports = r#"
        (import "wasi:random/random@0.2.0" "get-random-bytes" (func $secure-bytes (param i64 i32)))
        (import "wasi:random/random@0.2.0" "get-random-u64" (func $secure (result i64)))
        (import "wasi:random/insecure@0.2.0" "get-insecure-random-u64" (func $insecure (result i64)))
        (import "wasi:random/insecure-seed@0.2.0" "insecure-seed" (func $insecure-seed (param i32)))"#;
    let reconcile = "
        (call $random-bytes (i32.const 8) (i32.const 256))
        (i64.store (i32.const 1024) (i64.load (i32.load (i32.const 256))))
        (call $secure-bytes (i64.const 8) (i32.const 256))
        (i64.store (i32.const 1032) (i64.load (i32.load (i32.const 256))))
        (i64.store (i32.const 1040) (call $secure))
        (i64.store (i32.const 1048) (call $insecure))
        (call $insecure-seed (i32.const 1056))
        (call $remember (i32.const 1024) (i32.const 48))";
    let component = Guest { imports, ..Guest::reconciling(reconcile) }.load().await;
    let draw = async |seed| {
        let run = component.reconcile(Snapshot { seed, ..Snapshot::default() }, &roomy()).await;
        numbers(&remembered(&run))
    };

    // Recordings depend on these: ChaCha20 with a key of zeros and the nonces 0 to 3, as OpenSSL gives it.
    let expected: [u64; 6] = [
        0x903d_f1a0_ade0_b876,
        0xfb78_15c6_d6df_3fef,
        0x803b_d33d_bd35_cff5,
        0x7270_2844_b7b9_c5d0,
        0x4317_5876_f02b_2f02,
        0x1c04_f4e3_130c_14ff,
    ];
    assert_eq!(draw([0; 32]).await, expected);
    let other = draw([1; 32]).await;
    assert!(other.iter().all(|number| !expected.contains(number)));
    assert_eq!(draw([1; 32]).await, other);
}

/// CPUs differ in the NaNs that they make and in what the relaxed instructions give.
#[tokio::test]
async fn floating_point_results_do_not_depend_on_the_cpu() {
    let nan_with_payload = 0x7fc0_1234;
    let reconcile = "
        (f32.store (i32.const 1040) (f32.add (f32.load (i32.const 1024)) (f32.const 1)))
        (i32.store (i32.const 1044) (i32x4.extract_lane 0 (i32x4.relaxed_trunc_f32x4_s (v128.load (i32.const 1024)))))
        (call $remember (i32.const 1040) (i32.const 8))";
    let run = Guest { items: &words(1024, &[nan_with_payload]), ..Guest::reconciling(reconcile) }.run(roomy()).await;
    assert_eq!(remembered(&run), [0x7fc0_0000_u32.to_le_bytes(), [0; 4]].concat());
}
