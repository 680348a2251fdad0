//! Runs guests, and gives them something to read.

use std::ffi::OsString;
use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use trimtab_core::api::{Effect, Inputs, Key, Kind, Limits, ObjectRef, Query, ReadError};
use trimtab_sandbox::{Component, Fault, FaultKind, Run, Sandbox, SandboxOptions};

pub use crate::assembly::*;

pub const COMPILER: &str = env!("CARGO_BIN_EXE_sandbox-compiler");
/// How long a test waits for something that should happen at once.
pub const PATIENCE: Duration = Duration::from_secs(30);

pub const STDIO: &str = r#"
    (import "wasi:cli/stdout@0.2.0" "get-stdout" (func $stdout (result i32)))
    (import "wasi:cli/stderr@0.2.0" "get-stderr" (func $stderr (result i32)))
    (import "wasi:io/streams@0.2.0" "[method]output-stream.blocking-write-and-flush" (func $print (param i32 i32 i32 i32)))"#;

impl Guest<'_> {
    pub async fn load(&self) -> Component {
        sandbox().load(&self.wasm()).await.unwrap()
    }

    pub async fn run(&self, limits: Limits) -> Run<Snapshot> {
        self.load().await.reconcile(Snapshot::default(), &limits).await
    }
}

/// WAT that runs `body` this many times.
pub fn repeat(times: usize, body: &str) -> String {
    format!(
        "(local.set $count (i32.const {times}))
         (loop $again {body} (br_if $again (local.tee $count (i32.sub (local.get $count) (i32.const 1)))))"
    )
}

pub fn options(cache_dirs: &[&Path], compiler: &[&str]) -> SandboxOptions {
    SandboxOptions {
        cache_dirs: cache_dirs.iter().map(|dir| dir.to_path_buf()).collect(),
        compiler: compiler.iter().map(OsString::from).collect(),
    }
}

/// One sandbox without a cache, for the tests that need none of their own.
pub fn sandbox() -> &'static Sandbox {
    static SHARED: LazyLock<Sandbox> = LazyLock::new(|| Sandbox::new(options(&[], &[COMPILER])).unwrap());
    &SHARED
}

/// The defaults, with time to spare on a busy machine.
pub fn roomy() -> Limits {
    Limits { time: PATIENCE * 4, ..Limits::default() }
}

pub async fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let waiting = async {
        while !holds() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    assert!(tokio::time::timeout(PATIENCE, waiting).await.is_ok(), "gave up waiting until {what}");
}

#[track_caller]
pub fn assert_fault<T>(result: &Result<T, Fault>, kind: FaultKind, words: &str) {
    let Err(fault) = result else { panic!("expected a {kind:?} fault, but the call succeeded") };
    assert_eq!(fault.kind, kind, "{fault}");
    assert!(fault.message.contains(words), "{fault}");
}

/// What the guest passed to `$remember`.
#[track_caller]
pub fn remembered(run: &Run<Snapshot>) -> Vec<u8> {
    match &run.result.as_ref().unwrap().actions[0].effect {
        Effect::Remember(memo) => memo.clone(),
        other => panic!("expected a memo, got {other:?}"),
    }
}

/// Fixed answers, and a note of the questions.
#[derive(Default)]
pub struct Snapshot {
    pub key: Key,
    pub now_ms: u64,
    pub seed: [u8; 32],
    /// Runs inside the guest's call to `target`.
    pub on_target: Option<Arc<dyn Fn() + Send + Sync>>,
    pub gets: Vec<ObjectRef>,
    pub selects: Vec<(Kind, Query)>,
}

impl Snapshot {
    pub fn on_target(hook: impl Fn() + Send + Sync + 'static) -> Self {
        Self { on_target: Some(Arc::new(hook)), ..Self::default() }
    }
}

impl Inputs for Snapshot {
    fn controller(&self) -> &str {
        "the controller"
    }
    fn key(&self) -> &Key {
        &self.key
    }
    fn target(&mut self) -> Option<String> {
        if let Some(hook) = &self.on_target {
            hook();
        }
        Some("the target".into())
    }
    fn get(&mut self, object: ObjectRef) -> Result<Option<String>, ReadError> {
        self.gets.push(object);
        Err(ReadError::TooMany(0))
    }
    fn select(&mut self, kind: Kind, query: Query) -> Result<Vec<String>, ReadError> {
        self.selects.push((kind, query));
        Ok(vec!["the match".into()])
    }
    fn now_ms(&self) -> u64 {
        self.now_ms
    }
    fn monotonic_ms(&self) -> u64 {
        0
    }

    fn seed(&self) -> [u8; 32] {
        self.seed
    }
    fn config(&self) -> &str {
        "the config"
    }
    fn memo(&self) -> &[u8] {
        b"the memo"
    }
    fn outcomes(&self) -> Vec<String> {
        vec!["the outcome".into()]
    }
}
