//! Every hostile guest, with the terms on which it runs and how the host must name it.

use std::path::Path;

use serde_json::{Value, json};
use trimtab_harness::plugins::{self, WIDGET};
use trimtab_harness::workloads::with;

use super::assembly::{Guest, call, words};

/// The variable that the host is started with.
pub const VARIABLE: &str = "HOSTILE_TEST_SECRET";
pub const ANSWER_BYTES: usize = 1_500_000;

pub struct Hostile {
    pub name: &'static str,
    /// With none, the component of `tests/guests/hostile`.
    pub component: Option<Vec<u8>>,
    /// What its status and its log must say.
    pub words: &'static str,
    /// The metric that must count it, and one of that metric's labels.
    pub metric: (&'static str, &'static str),
    pub limits: Value,
    /// What it may do with Widgets.
    pub verbs: &'static [&'static str],
    pub controllers: usize,
}

const NOT_LOADED: (&str, &str) = ("trimtab_plugin_info", "LoadFailed");
const DENIED: (&str, &str) = ("trimtab_denials_total", "");
const SLOWED: (&str, &str) = ("trimtab_slowed_total", "");

const fn trap(kind: &str) -> (&str, &str) {
    ("trimtab_traps_total", kind)
}

const fn overrun(limit: &str) -> (&str, &str) {
    ("trimtab_overruns_total", limit)
}

/// All of them. The last three aim at this file, [`VARIABLE`] and this port on loopback.
pub fn all(file: &Path, port: u16) -> Vec<Hostile> {
    let guest = Hostile::new;
    let (hurried, patching) = (json!({"timeMs": 50}), &["watch", "patch"]);
    let (deleting, budget) = (&["watch", "delete"], json!({"deletionsPerHour": 3}));
    let recursion = Guest { items: "(func $down (call $down))", ..Guest::reconciling("(call $down)") };
    vec![
        guest("loops", "ran past its time limit of 50ms", trap("time")).limited(hurried.clone()),
        guest("describe-loops", "describing itself: the plugin ran past its time limit", NOT_LOADED).limited(hurried),
        guest("sleeps", "tried to sleep past its time limit", trap("time")).made_of(sleeper()),
        guest("grows-memory", "over its memory limit of 2097152 bytes", trap("memory")),
        guest("grows-table", "over its memory limit of 2097152 bytes", trap("memory")).made_of(table_grower()),
        guest("recurses", "recursed past its stack limit", trap("stack")).made_of(recursion.wasm()),
        guest("floods-reads", "passed its limit of 100 reads", trap("reads")).may(&["watch"]),
        guest("floods-actions", "over the limit of 100 actions", trap("actions")),
        guest("floods-output", "more than its output limit", trap("output")).made_of(repeater()),
        guest("floods-events", "limit of 1000 Events, and 2000 were dropped", overrun("events"))
            .may(&["watch"])
            .limited(json!({"actions": 3_000, "memoryMiB": 4})),
        guest("floods-log", "passed the log limit", overrun("log")),
        guest("floods-answers", "the answers to the plan passed the limit", overrun("answers"))
            .may(&["get"])
            .limited(json!({"actions": 1_000})),
        guest("huge-memo", "over the memo limit", trap("memo")),
        Hostile { controllers: 3, ..guest("hoards-memos", "memo and outcomes were dropped", overrun("retained")) },
        guest("hoards-reads", "the reads of all of the plugin's keys pass", overrun("retained"))
            .may(&["watch"])
            .limited(json!({"reads": 3_000})),
        guest("malformed-json", "its body is not valid JSON", DENIED).may(patching),
        guest("deep-json", "recursion limit exceeded", DENIED).may(patching),
        guest("wide-json", "too many to parse", DENIED).may(patching),
        guest("malformed-manifest", "the manifest is not valid", NOT_LOADED),
        guest("deep-manifest", "recursion limit exceeded", NOT_LOADED),
        guest("huge-manifest", "values; split the plugin", NOT_LOADED),
        guest("cycle", "it comes after action 1, which is not an earlier one", DENIED).may(&["watch"]),
        guest("slow-to-compile", "too slow to compile", NOT_LOADED).made_of(compiler_bomb()),
        guest("never-converges", "spec.count of Widget default/counter keeps changing", SLOWED).may(patching),
        guest("paints-red", "spec.colour of Widget default/contested keeps changing", SLOWED).may(patching),
        guest("paints-blue", "spec.colour of Widget default/contested keeps changing", SLOWED).may(patching),
        guest("purges", "deletes 10 objects, and the deletion budget has 3 of 3 left", overrun("deletions"))
            .may(deleting)
            .limited(budget.clone()),
        guest("nibbles", "the deletion budget has 0 of 3 left", overrun("deletions")).may(deleting).limited(budget),
        guest("opens-file", "it was given no file", trap("trap")).made_of(file_opener(file)),
        guest("reads-environment", "it was given no variable", trap("trap")).made_of(environment_reader()),
        guest("connects", "it was given no socket", trap("trap")).made_of(connector(port)),
    ]
}

impl Hostile {
    fn new(name: &'static str, words: &'static str, metric: (&'static str, &'static str)) -> Self {
        let limits = json!({"memoryMiB": 2, "reads": 100, "actions": 100, "workers": 1, "retainedMiB": 1});
        Self { name, component: None, words, metric, limits, verbs: &[], controllers: 1 }
    }

    fn limited(self, limits: Value) -> Self {
        Self { limits: with(self.limits, limits), ..self }
    }

    fn may(self, verbs: &'static [&'static str]) -> Self {
        Self { verbs, ..self }
    }

    fn made_of(self, component: Vec<u8>) -> Self {
        Self { component: Some(component), ..self }
    }

    /// Its Plugin object. A guest in WAT describes itself with its whole configuration.
    pub fn document(&self, source: Value) -> Value {
        let retry = json!({"initialMs": 2_000, "maxMs": 20_000});
        let controllers: Vec<_> =
            (0..self.controllers).map(|number| json!({"name": format!("c{number}"), "retry": retry})).collect();
        let widgets = |more: Value| json!([with(json!({"apiVersion": WIDGET.api_version, "kind": WIDGET.name}), more)]);
        let writes: Vec<_> = self.verbs.iter().filter(|verb| **verb != "watch").collect();
        let mut manifest = json!({"manifestVersion": 1, "name": self.name, "version": "1", "controllers": controllers});
        if self.verbs.contains(&"watch") {
            manifest["reads"] = widgets(json!({"fields": ["spec"]}));
        }
        if !writes.is_empty() {
            manifest["writes"] = widgets(json!({"verbs": writes}));
        }
        let config = if self.component.is_some() { manifest } else { json!({"vice": self.name, "manifest": manifest}) };
        let grant = json!({"rules": [{"apiGroup": "example.com", "kind": WIDGET.name, "verbs": self.verbs}]});
        plugins::document(self.name, json!({"source": source, "config": config, "grant": grant, "limits": self.limits}))
    }
}

fn sleeper() -> Vec<u8> {
    let imports = r#"
        (import "wasi:clocks/monotonic-clock@0.2.0" "subscribe-duration" (func $timer (param i64) (result i32)))
        (import "wasi:io/poll@0.2.0" "[method]pollable.block" (func $block (param i32)))"#;
    Guest { imports, ..Guest::reconciling("(call $block (call $timer (i64.const 3_600_000_000_000)))") }.wasm()
}

fn table_grower() -> Vec<u8> {
    let grow =
        "(loop $again (br_if $again (i32.ge_s (table.grow $table (ref.null func) (i32.const 10000)) (i32.const 0))))";
    Guest { items: "(table $table 0 funcref)", ..Guest::reconciling(&format!("{grow} unreachable")) }.wasm()
}

/// Each of its actions remembers the same page, so the plan is larger than the guest.
fn repeater() -> Vec<u8> {
    let mut action = [0; 23];
    action[..3].copy_from_slice(&[3, 65_536, 65_536]);
    Guest { items: &words(1024, &action.repeat(100)), ..Guest::reconciling(&call("actions", &[1024, 100])) }.wasm()
}

/// Every loop carries every local, so the compiler's work is the product of their numbers.
fn compiler_bomb() -> Vec<u8> {
    const SIZE: usize = 1_500;
    let steps: String =
        (0..SIZE).map(|local| format!("(local.set {local} (call $step (local.get {local})))")).collect();
    let (locals, open, close) = ("i32 ".repeat(SIZE), "loop ".repeat(SIZE), "local.get 0 br_if 0 end ".repeat(SIZE));
    let knot = format!("(func (local {locals}) {open} {steps} {close})");
    let items = format!("(func $step (param i32) (result i32) (local.get 0)) {}", knot.repeat(4));
    Guest { items: &items, ..Guest::default() }.wasm()
}

/// A guest that makes an attempt, which returns if it gets anywhere. Otherwise it fails with these words.
fn intruder(imports: &str, data: &str, attempt: &str, complaint: &str) -> Vec<u8> {
    let items = format!(r#"(data (i32.const 1024) "{complaint}") (data (i32.const 2048) "{data}")"#);
    let reconcile = format!("{attempt} {} unreachable", call("log", &[3, 1024, complaint.len()]));
    Guest { imports, items: &items, describe: "", reconcile: &reconcile }.wasm()
}

/// Would truncate the file, below the first directory that it is given.
fn file_opener(file: &Path) -> Vec<u8> {
    let imports = r#"
        (import "wasi:filesystem/preopens@0.2.0" "get-directories" (func $directories (param i32)))
        (import "wasi:filesystem/types@0.2.0" "[method]descriptor.open-at" (func $open (param i32 i32 i32 i32 i32 i32 i32)))"#;
    let path = file.to_str().unwrap().trim_start_matches('/');
    let attempt = format!(
        "(call $directories (i32.const 256))
         (if (i32.load (i32.const 260)) (then
           (call $open (i32.load (i32.load (i32.const 256))) (i32.const 1) (i32.const 2048) (i32.const {})
             (i32.const 8) (i32.const 3) (i32.const 272))
           (return (i32.const 0))))",
        path.len()
    );
    intruder(imports, path, &attempt, "it was given no file")
}

/// Would log the value of the test's variable, the only one whose name it compares equal.
fn environment_reader() -> Vec<u8> {
    let imports = r#"(import "wasi:cli/environment@0.2.0" "get-environment" (func $environment (param i32)))"#;
    let attempt = "
        (call $environment (i32.const 256))
        (local.set $handle (i32.load (i32.const 256)))
        (if (local.tee $count (i32.load (i32.const 260))) (then
          (loop $next
            (if (i64.eq (i64.load (i32.load (local.get $handle))) (i64.load (i32.const 2048)))
              (then (call $say (i32.add (local.get $handle) (i32.const 8)))))
            (local.set $handle (i32.add (local.get $handle) (i32.const 16)))
            (br_if $next (local.tee $count (i32.sub (local.get $count) (i32.const 1)))))
          (return (i32.const 0))))";
    intruder(imports, VARIABLE, attempt, "it was given no variable")
}

/// Would connect to the port on 127.0.0.1.
fn connector(port: u16) -> Vec<u8> {
    let imports = format!(
        r#"(import "wasi:sockets/tcp-create-socket@0.2.0" "create-tcp-socket" (func $socket (param i32 i32)))
           (import "wasi:sockets/instance-network@0.2.0" "instance-network" (func $network (result i32)))
           (import "wasi:sockets/tcp@0.2.0" "[method]tcp-socket.start-connect" (func $connect (param {})))"#,
        "i32 ".repeat(15)
    );
    let address = [0, port, 127, 0, 0, 1, 0, 0, 0, 0, 0, 0].map(|word| format!("(i32.const {word})")).concat();
    let attempt = format!(
        "(call $socket (i32.const 0) (i32.const 256))
         (if (i32.eqz (i32.load8_u (i32.const 256))) (then
           (call $connect (i32.load (i32.const 260)) (call $network) {address} (i32.const 272))
           (return (i32.const 0))))"
    );
    intruder(&imports, "", &attempt, "it was given no socket")
}
