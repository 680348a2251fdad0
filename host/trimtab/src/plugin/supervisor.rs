//! One plugin's life: each change of its definition is loaded in the background, then swapped in.

use std::time::Duration;

use futures::FutureExt;
use futures::future::{BoxFuture, OptionFuture, join_all};
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, sleep_until};
use tracing::info;

use super::document::{Source, Spec};
use super::kept::Kept;
use super::load::{Findings, Load, Loaded};
use super::placement::Placement;
use super::reporter::Reporter;
use super::status::Phase;
use super::versions::{Setback, Versions};
use super::{Definition, Origin, Services, fetch};

/// How often a plugin is looked at while its kinds sync, and otherwise.
const EAGER: Duration = Duration::from_millis(20);
const IDLE: Duration = Duration::from_millis(500);
/// How often tags are looked up, and a service account's rights reviewed.
const REFRESH: Duration = Duration::from_secs(60);
const FIRST_RETRY: Duration = Duration::from_millis(500);
/// A load that has failed rests this many times as long as it took, since all plugins share one compiler.
const REST_FACTOR: u32 = 4;

/// Returns when the plugin's definition is gone or has another origin, and the plugin is removed.
pub async fn supervise(services: &Services, name: &str, mut definitions: watch::Receiver<Option<Definition>>) {
    let Some(mut definition) = definitions.borrow_and_update().clone() else { return };
    let has_object = matches!(definition.origin, Origin::Object(_));
    let kept = Kept::new(services.state_dir.as_deref(), name, &definition.origin);
    let mut saved = match definition.origin {
        Origin::Object(_) => definition.stored_status.history.clone(),
        _ => kept.history().unwrap_or_default(),
    };
    let mut placement =
        Placement::new(services, name, has_object, Versions { history: saved.clone(), ..Versions::default() });
    let mut reporter = Reporter::new(services, name);
    let source_changed = Notify::new();

    // The last spec that could be read. Its terms hold while a later one is broken.
    let mut spec: Option<Spec> = None;
    let mut following: BoxFuture<()> = std::future::pending().boxed();
    let mut loading: Option<BoxFuture<Loaded>> = None;
    let (mut load_at, mut retry, mut load_began) = (None, FIRST_RETRY, Instant::now());
    let (mut findings, mut is_outdated) = (Findings::default(), false);
    let (mut is_new, mut unloaded, mut unsettled) = (true, false, false);
    loop {
        if std::mem::take(&mut is_new) {
            (loading, load_at, retry, unloaded) = (None, None, FIRST_RETRY, definition.spec.is_ok());
            is_outdated = true;
            match &definition.spec {
                Ok(new) => {
                    following = follow_sources(services, new.clone(), &source_changed).boxed();
                    (spec, load_at, unsettled) = (Some(new.clone()), Some(Instant::now()), true);
                }
                Err(cause) => placement.versions.setback = Some(Setback::LoadFailed(cause.clone())),
            }
        }
        if let Some(spec) = &spec {
            if placement.observe() | std::mem::take(&mut unsettled) {
                placement.settle(spec, definition.trusted, unloaded);
            }
            let versions = &placement.versions;
            if loading.is_none() && load_at.take_if(|at| *at <= Instant::now()).is_some() && definition.spec.is_ok() {
                let known = versions.all().cloned().collect();
                let fallback = versions.history.last_good.clone().filter(|_| versions.current.is_none());
                let (origin, spec, trusted, kept) =
                    (definition.origin.clone(), spec.clone(), definition.trusted, kept.clone());
                let findings = if std::mem::take(&mut is_outdated) { Findings::default() } else { findings.clone() };
                let load = Load { services, name, origin, spec, trusted, kept, known, fallback, findings };
                (loading, load_began) = (Some(load.run().boxed()), Instant::now());
            }
            if saved != versions.history {
                saved = versions.history.clone();
                kept.save_history(&saved);
            }
        }
        let phase = reporter.report(&definition, &placement, unloaded);
        if has_object && placement.set_must_report(reporter.is_unreported(&definition, phase)) {
            continue;
        }

        let next_load = load_at.filter(|_| loading.is_none() && definition.spec.is_ok());
        tokio::select! {
            _ = definitions.changed() => {
                let Some(new) = definitions.borrow_and_update().clone().filter(|new| new.origin == definition.origin) else { break };
                is_new = (new.revision, &new.spec) != (definition.revision, &definition.spec);
                definition = new;
                if has_object && placement.term().is_none() {
                    placement.versions.history = definition.stored_status.history.clone();
                }
            }
            Some(loaded) = OptionFuture::from(loading.as_mut()) => {
                let refreshes = spec.iter().any(|spec| spec.service_account.is_some() || spec.sources().any(Source::may_move));
                let pause = if loaded.worth_retrying { Some(retry.max(load_began.elapsed() * REST_FACTOR)) } else { refreshes.then_some(REFRESH) };
                retry = if loaded.worth_retrying { (retry * 2).min(REFRESH / 2) } else { FIRST_RETRY };
                load_at = load_at.or(pause.map(|pause| Instant::now() + pause));
                findings = loaded.findings.clone();
                placement.versions.absorb(loaded);
                let in_use = placement.versions.all().map(|code| &code.release).chain(&saved.last_good);
                kept.retain(in_use.filter_map(|release| release.source.digest.as_deref()).chain(findings.digests()));
                (loading, unloaded, unsettled) = (None, false, true);
            }
            () = placement.term_changed() => unsettled = true,
            () = source_changed.notified() => (load_at, is_outdated) = (Some(Instant::now()), true),
            () = &mut following => {}
            Some(()) = OptionFuture::from(next_load.map(sleep_until)) => {}
            () = sleep(if phase == Phase::Syncing { EAGER } else { IDLE }) => {}
        }
    }
    kept.remove();
    crate::hub::lock(&services.hub.incidents).forget(name);
    info!("removed");
}

/// Never returns.
async fn follow_sources(services: &Services, spec: Spec, changed: &Notify) {
    join_all(spec.sources().map(|source| fetch::follow(&services.api, source, || changed.notify_one()))).await;
}
