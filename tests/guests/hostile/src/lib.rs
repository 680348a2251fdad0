//! A plugin that misbehaves as its configuration's `vice` says, and describes itself with the
//! configuration's `manifest`. It uses the bare interface, since the SDK prevents much of this.

use std::hint::black_box;

use serde_json::{Value, json};
use trimtab_sdk::component::bindings;
use trimtab_sdk::component::bindings::trimtab::plugin::types::{
    Action, Effect, Event, ObjectKey, ObjectRef, Operator, Plan, Query, Request, Requirement, ResourceKind, Verb,
    Verdict,
};
use trimtab_sdk::component::bindings::trimtab::plugin::{log, snapshot};

/// The plugin.
pub struct Hostile;

impl bindings::Guest for Hostile {
    fn describe(config: String) -> Result<String, String> {
        let config = parse(&config);
        Ok(match vice(&config) {
            "describe-loops" => spin(),
            "malformed-manifest" => "{\"name\": ".to_owned(),
            "deep-manifest" => nested(10_000),
            "huge-manifest" => format!("[{}0]", "[],".repeat(30_000)),
            _ => config["manifest"].to_string(),
        })
    }

    fn reconcile() -> Plan {
        let actions = act(vice(&parse(&snapshot::config())));
        Plan { actions, verdict: Verdict::Done, requeue_after_ms: None }
    }
}

fn act(vice: &str) -> Vec<Action> {
    let patch = |name: &str, body: String| request(Verb::MergePatch, name, body);
    let read = |name: &str| snapshot::get(&widget(name)).ok().flatten().map(|json| parse(&json)).unwrap_or_default();
    match vice {
        "loops" => spin(),
        "grows-memory" => loop {
            black_box(vec![1_u8; 100_000].leak());
        },
        "floods-reads" | "hoards-reads" => {
            (0..3_000).for_each(|number| drop(read(&format!("w{number}"))));
            Vec::new()
        }
        "floods-actions" => (0..1_000).map(|_| action(Effect::Remember(Vec::new()))).collect(),
        "floods-events" => (0..3_000).map(event).collect(),
        "floods-log" => {
            (0..10_000).for_each(|number| log::log(log::Level::Info, &format!("chatter\nERROR forged {number}")));
            Vec::new()
        }
        "floods-answers" => {
            let get =
                |number: u32| Action { id: Some(number.to_string()), ..request(Verb::Get, "large", String::new()) };
            (0..1_000).map(get).collect()
        }
        "huge-memo" => vec![action(Effect::Remember(vec![0; 300_000]))],
        "hoards-memos" => vec![action(Effect::Remember(vec![0; 250_000]))],
        "malformed-json" => vec![patch("counter", "{\"spec\": ".to_owned())],
        "deep-json" => vec![patch("counter", format!("{{\"spec\": {}}}", nested(2_000)))],
        "wide-json" => vec![patch("counter", format!("{{\"spec\": [{}0]}}", "[[]],".repeat(10_000)))],
        "cycle" => vec![Action { after: vec![1], ..event(0) }, Action { after: vec![0], ..event(1) }],
        "never-converges" => {
            let count = read("counter")["spec"]["count"].as_u64().unwrap_or_default();
            vec![patch("counter", json!({"spec": {"count": count + 1}}).to_string())]
        }
        "paints-red" | "paints-blue" if read("contested")["spec"]["colour"] != vice => {
            vec![patch("contested", json!({"spec": {"colour": vice}}).to_string())]
        }
        "follows-a-script" => follow(&parse(&snapshot::config())["script"]),
        "uses-extensions" => use_extensions(&parse(&snapshot::config())),
        "purges" => deletes(vice).collect(),
        "nibbles" => deletes(vice).take(1).collect(),
        _ => Vec::new(),
    }
}

/// A delete of each Widget with the label `prey=VICE`.
/// Logs the target, and sends the script's requests: about the target, unless they name another kind or object.
fn follow(script: &Value) -> Vec<Action> {
    let Some(json) = snapshot::target() else { return Vec::new() };
    log::log(log::Level::Info, &format!("saw {json}"));
    let (target, key) = (parse(&json), snapshot::current_key());
    let text = |value: &Value| value.as_str().map(str::to_owned);
    let send = |step: &Value, number: u64| {
        let member = |name: &str| text(&step[name]).or(text(&target[name])).unwrap_or_default();
        let kind = ResourceKind { api_version: member("apiVersion"), kind: member("kind") };
        let name = text(&step["name"]).map_or(key.name.clone(), |prefix| format!("{prefix}{number}"));
        let verb = match step["verb"].as_str() {
            Some("get") => Verb::Get,
            Some("create") => Verb::Create,
            Some("delete") => Verb::Delete,
            _ => Verb::MergePatch,
        };
        let body = step.get("body").map(Value::to_string).unwrap_or_default();
        let (object, subresource) =
            (ObjectRef { kind, key: ObjectKey { name, ..key.clone() } }, text(&step["subresource"]));
        action(Effect::Request(Request { verb, object, subresource, body, options: String::new() }))
    };
    let steps = script.as_array().into_iter().flatten();
    steps.flat_map(|step| (0..step["times"].as_u64().unwrap_or(1)).map(|number| send(step, number))).collect()
}

/// Logs what it reads of the configured kind, and plans each extension until it has their outcomes to log.
fn use_extensions(config: &Value) -> Vec<Action> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let kind = ResourceKind { api_version: text(&config["reads"]["apiVersion"]), kind: text(&config["reads"]["kind"]) };
    let found = snapshot::select(&kind, &Query { namespace: None, labels: Vec::new(), fields: Vec::new() });
    let names = found.map(|found| Vec::from_iter(found.iter().map(|json| text(&parse(json)["metadata"]["name"]))));
    log::log(
        log::Level::Info,
        &format!("read {}", names.map_or_else(|error| error, |names| format!("[{}]", names.join(" ")))),
    );
    let outcomes = snapshot::outcomes();
    outcomes.iter().for_each(|outcome| log::log(log::Level::Info, &format!("outcome {outcome}")));
    let extension = |step: &Value| Action {
        id: Some(text(&step["id"])),
        ..action(Effect::Extension((text(&step["name"]), step["argument"].to_string())))
    };
    config["extensions"].as_array().into_iter().flatten().filter(|_| outcomes.is_empty()).map(extension).collect()
}

fn deletes(vice: &str) -> impl Iterator<Item = Action> {
    let prey = Requirement { key: "prey".to_owned(), operator: Operator::OneOf, values: vec![vice.to_owned()] };
    let found = snapshot::select(&widget("").kind, &Query { namespace: None, labels: vec![prey], fields: Vec::new() });
    let delete = |json: String| {
        request(Verb::Delete, parse(&json)["metadata"]["name"].as_str().unwrap_or_default(), String::new())
    };
    found.unwrap_or_default().into_iter().map(delete)
}

fn spin() -> ! {
    loop {
        black_box(());
    }
}

fn parse(json: &str) -> Value {
    serde_json::from_str(json).unwrap_or_default()
}

fn vice(config: &Value) -> &str {
    config["vice"].as_str().unwrap_or_default()
}

fn nested(depth: usize) -> String {
    "[".repeat(depth) + &"]".repeat(depth)
}

fn widget(name: &str) -> ObjectRef {
    ObjectRef {
        kind: ResourceKind { api_version: "example.com/v1".to_owned(), kind: "Widget".to_owned() },
        key: ObjectKey { namespace: Some("default".to_owned()), name: name.to_owned() },
    }
}

fn action(effect: Effect) -> Action {
    Action { effect, after: Vec::new(), id: None }
}

fn request(verb: Verb, name: &str, body: String) -> Action {
    action(Effect::Request(Request { verb, object: widget(name), subresource: None, body, options: String::new() }))
}

fn event(number: u32) -> Action {
    let (reason, message) = (format!("Noise{number}"), "Look at me".to_owned());
    action(Effect::Event(Event { about: Some(widget("noisy")), warning: false, reason, message }))
}

#[cfg(target_family = "wasm")]
bindings::export_reconciler!(Hostile with_types_in bindings);
