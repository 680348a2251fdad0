//! Values cross the WIT unchanged, in both directions.

use trimtab_core::api::{
    Action, Effect, Event, Key, Kind, ObjectRef, Operator, Plan, Query, ReadError, Request, Requirement, Verb, Verdict,
};
use trimtab_sandbox::FaultKind;

use crate::support::*;

/// Letter `n` is the one-byte string at `1024 + n`.
const LETTERS: &str = r#"(data (i32.const 1024) "abcdefgh")"#;
/// The flat form of [`object`].
const OBJECT: [u32; 9] = [1024, 1, 1025, 1, 1, 1026, 1, 1027, 1];

fn object() -> ObjectRef {
    ObjectRef { kind: Kind::new("a", "b"), key: Key::new(Some("c"), "d") }
}

#[tokio::test]
async fn describe_returns_the_manifest_or_the_objection() {
    assert_eq!(Guest::default().load().await.describe("{}", &roomy()).await, Ok(Ok("{}".into())));
    let objecting = Guest { describe: "(i32.store (i32.const 0) (i32.const 1))", ..Guest::default() };
    assert_eq!(objecting.load().await.describe("no", &roomy()).await, Ok(Err("no".into())));
}

#[tokio::test]
async fn describe_cannot_read_the_snapshot() {
    for describe in [call("target", &[256]), call("random-bytes", &[1, 256]), "(drop (call $now-ms))".into()] {
        let component = Guest { describe: &describe, ..Guest::default() }.load().await;
        assert_fault(&component.describe("{}", &roomy()).await, FaultKind::Trap, "may not read the snapshot");
    }
}

#[tokio::test]
async fn a_guest_sees_its_inputs() {
    let reconcile = "
        (call $controller (i32.const 256)) (call $say (i32.const 256))
        (call $current-key (i32.const 256)) (call $say (i32.const 260)) (call $say (i32.const 268))
        (call $target (i32.const 256)) (call $say (i32.const 260))
        (call $config (i32.const 256)) (call $say (i32.const 256))
        (call $memo (i32.const 256)) (call $say (i32.const 256))
        (call $outcomes (i32.const 256)) (call $say (i32.load (i32.const 256)))";
    let inputs = Snapshot { key: Key::parse("shop/web"), ..Snapshot::default() };
    let run = Guest::reconciling(reconcile).load().await.reconcile(inputs, &roomy()).await;
    let said: Vec<&str> = run.logs.iter().map(|line| line.message.as_str()).collect();
    assert_eq!(said, ["the controller", "shop", "web", "the target", "the config", "the memo", "the outcome"]);
}

#[tokio::test]
async fn reads_reach_the_inputs_and_survive_a_trap() {
    let requirements: Vec<u32> = (0..4).flat_map(|operator| [1028, 1, operator, 1100, 1]).collect();
    let items = [LETTERS.into(), words(1100, &[1029, 1]), words(1200, &requirements)].concat();
    let reconcile = [
        call("get", &[1024, 1, 1025, 1, 1, 1026, 1, 1027, 1, 256]),
        call("say", &[260]),
        call("select", &[1024, 1, 1025, 1, 1, 1026, 1, 1200, 3, 1260, 1, 256]),
        "(call $say (i32.load (i32.const 260))) unreachable".into(),
    ];
    let run = Guest { items: &items, ..Guest::reconciling(&reconcile.concat()) }.run(roomy()).await;

    let requirement = |operator| Requirement { key: "e".into(), operator, values: vec!["f".into()] };
    let labels = [Operator::OneOf, Operator::NoneOf, Operator::Exists].map(requirement).into();
    let query = Query { namespace: Some("c".into()), labels, fields: vec![requirement(Operator::Absent)] };
    assert_fault(&run.result, FaultKind::Trap, "unreachable");
    assert_eq!(run.inputs.gets, [object()]);
    assert_eq!(run.inputs.selects, [(object().kind, query)]);
    assert_eq!([&run.logs[0].message, &run.logs[1].message], [&ReadError::TooMany(0).to_string(), "the match"]);
}

#[tokio::test]
async fn every_verb_and_effect_arrives_in_the_plan() {
    use Verb::*;
    let verbs = [Get, Create, Replace, Apply, MergePatch, StrategicPatch, JsonPatch, Delete];
    let request = |verb| {
        let (subresource, body, options) = (Some("e".into()), "f".into(), "g".into());
        Effect::Request(Request { verb, object: object(), subresource, body, options })
    };
    let event = Event { about: Some(object()), warning: true, reason: "e".into(), message: "f".into() };
    let mut effects: Vec<(Effect, Vec<u32>)> = (0..)
        .zip(verbs)
        .map(|(number, verb)| (request(verb), [&[0, number][..], &OBJECT, &[1, 1028, 1, 1029, 1, 1030, 1]].concat()))
        .collect();
    effects.extend([
        (Effect::Confirm(object(), Some("e".into())), [&[1][..], &OBJECT, &[1, 1028, 1]].concat()),
        (Effect::Event(event), [&[2, 1][..], &OBJECT, &[1, 1028, 1, 1029, 1]].concat()),
        (Effect::Remember(b"ab".into()), vec![3, 1024, 2]),
        (Effect::Extension("a".into(), "b".into()), vec![4, 1024, 1, 1025, 1]),
    ]);
    let mut items = [LETTERS.into(), words(1100, &[7]), words(0, &[2048, 12, 2, 1024, 3, 1, 500])].concat();
    for (index, (_, flat)) in effects.iter().enumerate() {
        items += &words(2048 + 92 * index, flat);
        items += &words(2048 + 92 * index + 72, &[1100, 1, 1, 1031, 1]);
    }

    let run = Guest { items: &items, ..Guest::default() }.run(roomy()).await;

    let actions = effects.into_iter().map(|(effect, _)| Action { effect, after: vec![7], id: Some("h".into()) });
    let verdict = Verdict::Terminal("abc".into());
    assert_eq!(run.result, Ok(Plan { actions: actions.collect(), verdict, requeue_after_ms: Some(500) }));
}

#[tokio::test]
async fn a_malformed_plan_is_a_trap() {
    let out_of_bounds = call("actions", &[1 << 30, 1]);
    let unknown_verdict = "(i32.store (i32.const 8) (i32.const 9))";
    for reconcile in [&out_of_bounds, unknown_verdict] {
        assert_fault(&Guest::reconciling(reconcile).run(roomy()).await.result, FaultKind::Trap, "trapped");
    }
}
