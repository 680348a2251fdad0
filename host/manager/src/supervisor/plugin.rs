//! One plugin's life: each change of its definition is loaded in the background, then swapped in.

use std::time::Duration;

use futures::FutureExt;
use futures::future::{BoxFuture, OptionFuture, join_all, select_all};
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, sleep_until};
use tracing::info;

use super::load::{Findings, LoadFailure, Loaded, Loader};
use super::reporter::Reporter;
use super::rollout::Rollout;
use super::versions::{RolloutError, Versions};
use crate::catalog::{Definition, Origin};
use crate::manager::Manager;
use crate::source::{StateStore, follow_source};
use crate::spec::{Source, Spec};

/// A busy plugin's reconciles are looked at no more often than this.
const OBSERVE_EVERY: Duration = Duration::from_millis(500);
/// How often tags are looked up, and a service account's rights reviewed.
const REFRESH: Duration = Duration::from_secs(60);
const FIRST_RETRY: Duration = Duration::from_millis(500);
/// The longest pause while a kind is not served.
const KIND_RETRY: Duration = Duration::from_secs(4);
/// A load that has failed rests this many times as long as it took, since all plugins share one compiler.
const REST_FACTOR: u32 = 4;

/// Returns when the plugin's definition is gone or has another origin, and the plugin is removed.
pub(super) async fn supervise(manager: &Manager, name: &str, mut definitions: watch::Receiver<Option<Definition>>) {
    let Some(mut definition) = definitions.borrow_and_update().clone() else { return };
    let has_object = matches!(definition.origin, Origin::Object(_));
    let store = StateStore::new(manager.options.state_dir.as_deref(), name, &definition.origin);
    let mut saved = match definition.origin {
        Origin::Object(_) => definition.stored_status.history.clone(),
        _ => store.history().unwrap_or_default(),
    };
    let mut rollout =
        Rollout::new(manager, name, has_object, Versions { history: saved.clone(), ..Versions::default() });
    let mut reporter = Reporter::new(manager, name);
    let source_changed = Notify::new();
    let mut synced = manager.runtime.state.sync_signal();
    let mut members = manager.runtime.members.subscribe();
    let mut webhooks = manager.webhooks.signal();

    // The last spec that could be read. Its grant and limits hold while a later one is broken.
    let mut spec: Option<Spec> = None;
    let mut following: BoxFuture<()> = std::future::pending().boxed();
    let mut loading: Option<BoxFuture<Loaded>> = None;
    let (mut load_at, mut retry, mut load_began) = (None, FIRST_RETRY, Instant::now());
    let (mut findings, mut is_outdated) = (Findings::default(), false);
    let (mut is_new, mut unloaded, mut must_apply) = (true, false, false);
    loop {
        synced.mark_unchanged();
        if std::mem::take(&mut is_new) {
            (loading, load_at, retry, unloaded) = (None, None, FIRST_RETRY, definition.spec.is_ok());
            findings = Findings::default();
            match &definition.spec {
                Ok(new) => {
                    following = follow_sources(manager, name, new.clone(), &source_changed).boxed();
                    (spec, load_at, must_apply) = (Some(new.clone()), Some(Instant::now()), true);
                }
                Err(cause) => rollout.versions.error = Some(RolloutError::LoadFailed(cause.to_string())),
            }
        }
        if let Some(spec) = &spec {
            if rollout.observe() | std::mem::take(&mut must_apply) {
                rollout.apply(spec, definition.trusted, unloaded);
            }
            let versions = &rollout.versions;
            if loading.is_none() && load_at.take_if(|at| *at <= Instant::now()).is_some() && definition.spec.is_ok() {
                let known = versions.all().cloned().collect();
                let fallback = versions.history.last_good.clone().filter(|_| versions.current.is_none());
                let (origin, spec, trusted, store) =
                    (definition.origin.clone(), spec.clone(), definition.trusted, store.clone());
                let findings =
                    if std::mem::take(&mut is_outdated) { findings.after_source_change() } else { findings.clone() };
                let load = Loader { manager, name, origin, spec, trusted, store, known, fallback, findings };
                (loading, load_began) = (Some(load.run().boxed()), Instant::now());
            }
            if saved != versions.history {
                saved = versions.history.clone();
                store.save_history(&saved);
            }
        }
        let phase = reporter.report(&definition, &rollout, unloaded);
        if has_object && rollout.set_must_report(reporter.is_unreported(&definition, phase)) {
            continue;
        }

        let next_load = load_at.filter(|_| loading.is_none() && definition.spec.is_ok());
        let deadlines = [rollout.next_deadline(), reporter.due].into_iter().flatten().map(Instant::from);
        let (deadline, running) = (deadlines.chain(next_load).min(), Vec::from_iter(rollout.reconcilers().cloned()));
        let follows_members = rollout.follows_members();
        let observed = (!running.is_empty()).then_some(async {
            select_all(running.iter().map(|reconciler| reconciler.observed().boxed())).await;
            sleep(OBSERVE_EVERY).await;
        });
        tokio::select! {
            _ = definitions.changed() => {
                let Some(new) = definitions.borrow_and_update().clone().filter(|new| new.origin == definition.origin) else { break };
                is_new = (new.revision, &new.spec) != (definition.revision, &definition.spec);
                definition = new;
                if has_object && rollout.leadership().is_none() {
                    rollout.versions.history = definition.stored_status.history.clone();
                }
            }
            Some(loaded) = OptionFuture::from(loading.as_mut()) => {
                let refreshes = manager.options.identities.of(name).is_reviewed
                    || spec.iter().any(|spec| spec.service_account.is_some() || spec.sources().any(Source::may_move));
                let pause = if loaded.worth_retrying { Some(retry.max(load_began.elapsed() * REST_FACTOR)) } else { refreshes.then_some(REFRESH) };
                let longest = if loaded.wanted.as_ref().is_err_and(LoadFailure::is_missing_kind) { KIND_RETRY } else { REFRESH / 2 };
                retry = if loaded.worth_retrying { (retry * 2).min(longest) } else { FIRST_RETRY };
                load_at = load_at.or(pause.map(|pause| Instant::now() + pause));
                findings = loaded.findings.clone();
                rollout.versions.take_in(loaded);
                let in_use = rollout.versions.all().map(|version| &version.release).chain(&saved.last_good);
                store.retain(in_use.filter_map(|release| release.source.digest.as_deref()).chain(findings.digests()));
                (loading, unloaded, must_apply) = (None, false, true);
            }
            () = rollout.role_changed() => must_apply = true,
            () = source_changed.notified() => (load_at, is_outdated) = (Some(Instant::now()), true),
            () = &mut following => {}
            _ = synced.changed() => {}
            Ok(()) = members.changed(), if follows_members => must_apply = true,
            _ = webhooks.changed() => {}
            Some(()) = OptionFuture::from(observed) => {}
            Some(()) = OptionFuture::from(deadline.map(sleep_until)) => {}
        }
    }
    store.remove();
    info!("removed");
}

/// Never returns.
async fn follow_sources(manager: &Manager, name: &str, spec: Spec, changed: &Notify) {
    let notify = || changed.notify_one();
    let client = &manager.options.identities.of(name).client;
    let sources = join_all(spec.sources().map(|source| follow_source(client, source, notify)));
    tokio::join!(sources, manager.options.config_files.follow(&spec.config_from, notify));
}
