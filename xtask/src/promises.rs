//! Shows that each promise's tests can fail: takes one mechanism out at a time, in a copy of the
//! sources, and expects its test to notice.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use crate::workspace::{Workspace, run};

/// The promise, the test, the file under `host`, the text to replace, and its replacement.
type Mutation = (u8, &'static str, &'static str, &'static str, &'static str);

#[rustfmt::skip]
const MUTATIONS: &[Mutation] = &[
    (1, "the_host_names_no_kind_that_a_plugin_controls", "core/src/validate/actions.rs", "if part != Some(\"scale\") {", "if part != Some(\"scale\") && object.kind.kind != \"ReplicaSet\" {"),
    (2, "a_key_never_runs_twice_at_once_even_across_a_swap", "core/src/coordinator/mod.rs", "Some(controller) => controller.index = Some(index),", "Some(controller) => *controller = Controller::new(&spec.name, index),"),
    (3, "a_change_between_the_snapshot_and_its_first_read_runs_the_key_again", "core/src/coordinator/mod.rs", "store.changes_since(then)", "then.changes_since(then)"),
    (3, "a_relist_reports_what_vanished", "core/src/cache/scans.rs", "vanished.iter()", "vanished.iter().take(0)"),
    (4, "a_key_waits_for_the_watch_to_pass_its_write_whatever_the_lag", "core/src/execute/expectation.rs", "watch.progress >= *version", "*version > 0"),
    (4, "an_overdue_wait_forces_a_relist_and_only_a_later_one_ends_it", "core/src/execute/expectation.rs", "watch.listed_after(since)", "watch.listed_after(since + RELIST_AFTER * 9)"),
    (5, "an_unsettled_create_lends_its_name_until_it_is_settled", "core/src/execute/key_state.rs", "self.unsettled.push(create);", "drop(create);"),
    (5, "a_named_create_that_came_and_went_unseen_is_not_repeated", "core/src/execute/unanswered.rs", "create.has_appeared = true", "create.has_appeared = false"),
    (6, "a_slow_plugin_delays_no_other", "sandbox/src/component.rs", "Semaphore::new(share.calls_at_once as usize)", "Semaphore::new(1000)"),
    (6, "a_slow_plugin_delays_no_task", "sandbox/src/component.rs", "tokio::task::block_in_place(job)", "job()"),
    (7, "a_recording_gives_back_the_same_inputs", "core/src/reconcile/recording.rs", "snapshot.memo = self.memo.clone();", ""),
    (7, "all_randomness_follows_from_the_seed", "sandbox/src/random.rs", "from_seed(self.seed)", "from_seed(rand::random())"),
    (8, "a_long_loop_ends_at_the_deadline_wherever_it_runs", "sandbox/src/call.rs", "store.data().deadline.check()?;", "let _ = store;"),
    (8, "memories_and_tables_share_one_limit", "sandbox/src/memory.rs", "if wanted > self.limit {", "if false {"),
    (9, "one_action_outside_the_grant_refuses_the_whole_plan", "core/src/validate/request.rs", "Some(scope) if scope.contains(object.key.namespace.as_deref()) => Ok(()),", "Some(_) => Ok(()),"),
    (9, "what_is_seen_in_part_cannot_be_overwritten", "core/src/validate/patch.rs", "self.seen.is_some_and(|seen| seen.sees(path))", "self.seen.is_some() || !path.0.is_empty()"),
    (10, "a_plugin_sees_and_is_woken_by_only_its_own_fields", "core/src/cache/view.rs", "old.looks_like(new, &self.waking)", "old == new"),
    (10, "an_apply_is_left_out_while_its_body_and_fields_stay_as_they_were", "core/src/execute/execution.rs", "std::mem::take(&mut key_state.applied)", "HashMap::new()"),
];

/// Fails if a mutation's text or its test is no longer in the source. It compiles nothing.
pub fn still_apply(workspace: &Workspace) -> Result<()> {
    for (promise, test, file, mechanism, _) in MUTATIONS {
        let host = workspace.root.join("host");
        let source = fs::read_to_string(host.join(file)).with_context(|| format!("promise {promise}: no {file}"))?;
        ensure!(source.matches(mechanism).count() == 1, "{file} must have {mechanism:?} once; update this mutation");
        let (package, suite) = suite_of(file);
        let mut tests = String::new();
        for entry in fs::read_dir(host.join(package).join("tests").join(suite))? {
            tests += &fs::read_to_string(entry?.path())?;
        }
        ensure!(tests.contains(&format!("fn {test}(")), "{suite} has no test {test}; update this mutation");
    }
    Ok(())
}

/// The folder of the file's crate, and the test program that covers it.
fn suite_of(file: &str) -> (&'static str, &'static str) {
    if file.starts_with("core") { ("core", "core_decisions") } else { ("sandbox", "sandbox_guests") }
}

/// Fails unless every test passes as it is, and fails without its mechanism.
pub fn check(workspace: &Workspace) -> Result<()> {
    still_apply(workspace)?;
    let copy = workspace.target.join("promises");
    copy_sources(workspace, &copy)?;
    let passes = |test: &str, file: &str| -> Result<bool> {
        let (_, suite) = suite_of(file);
        let mut cargo = workspace.cargo();
        cargo.current_dir(&copy).env("CARGO_TARGET_DIR", &workspace.target);
        let output = cargo.args(["test", "--quiet", "--workspace", "--test", suite, test]).output()?;
        match String::from_utf8_lossy(&output.stdout) {
            report if report.contains("1 passed; 0 failed") => Ok(true),
            report if report.contains("0 passed; 1 failed") => Ok(false),
            report => bail!("{test} did not run:\n{report}{}", String::from_utf8_lossy(&output.stderr)),
        }
    };
    for (_, test, file, ..) in MUTATIONS {
        ensure!(passes(test, file)?, "{test} fails with its mechanism in place");
    }
    for (promise, test, file, mechanism, replacement) in MUTATIONS {
        let path = copy.join("host").join(file);
        let source = fs::read_to_string(&path)?;
        fs::write(&path, source.replace(mechanism, replacement))?;
        let survived = passes(test, file)?;
        fs::write(&path, source)?;
        ensure!(!survived, "promise {promise}: {test} passes without its mechanism");
        println!("promise {promise:2}: without its mechanism, {test} fails");
    }
    Ok(fs::remove_dir_all(copy)?)
}

/// Copies the last commit. Another version number keeps its artifacts apart from the real ones,
/// while the dependencies are shared.
fn copy_sources(workspace: &Workspace, copy: &Path) -> Result<()> {
    let _ = fs::remove_dir_all(copy);
    run(Command::new("git").args(["clone", "--quiet"]).arg(&workspace.root).arg(copy))?;
    let manifest = fs::read_to_string(copy.join("Cargo.toml")).context("the last commit has no workspace")?;
    let version = concat!("version = \"", env!("CARGO_PKG_VERSION"));
    let manifest = manifest.replacen(version, &format!("{version}-mutant"), 1);
    Ok(fs::write(copy.join("Cargo.toml"), manifest)?)
}
