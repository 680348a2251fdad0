//! Tells the log, the probes and the Plugin object how a plugin is doing.

use std::sync::Arc;
use std::time::Instant;

use tracing::{error, info, warn};
use trimtab_core::api::{Key, ObjectRef};
use trimtab_core::reconcile::EventRecord;
use trimtab_core::text::{clip, one_line};
use trimtab_runtime::Comparison;

use super::rollout::Rollout;
use super::status_writer::StatusWriter;
use crate::catalog::{Definition, Origin};
use crate::manager::{Manager, PluginState};
use crate::spec::{Phase, Status, plugin_kind};

pub(super) struct Reporter<'a> {
    manager: &'a Manager,
    name: &'a str,
    status: Status,
    /// The last phase, message and digest that were announced.
    announced: Option<(Phase, String, Option<String>)>,
    /// For a Plugin object, during a leadership.
    writer: Option<StatusWriter>,
    /// The last message of this host's that the object was seen to have.
    stored_message: String,
    /// When to report again, if the object is to be spared until then.
    pub due: Option<Instant>,
}

impl<'a> Reporter<'a> {
    pub fn new(manager: &'a Manager, name: &'a str) -> Self {
        Self {
            manager,
            name,
            status: Status::default(),
            announced: None,
            writer: None,
            stored_message: String::new(),
            due: None,
        }
    }

    /// Returns the plugin's phase.
    pub fn report(&mut self, definition: &Definition, rollout: &Rollout, loading: bool) -> Phase {
        let (phase, message) =
            if loading { (Phase::Loading, "it is being loaded".to_owned()) } else { rollout.phase() };
        let message = clip(&message, 4096);
        let (is_running, leadership) = (rollout.is_running(), rollout.leadership());
        self.writer.take_if(|writer| {
            leadership.as_ref().is_none_or(|leadership| !Arc::ptr_eq(&leadership.fence, &writer.client.fence))
        });
        if let (Origin::Object(uid), Some(leadership), None) = (&definition.origin, &leadership, &self.writer) {
            self.writer = Some(StatusWriter::new(self.manager, self.name, uid, leadership, &definition.stored_status));
        }
        // A condition that the object already has keeps its time, whatever this host passed through.
        if let Some(writer) = &self.writer {
            self.status.conditions = writer.status.borrow().conditions.clone();
        }
        self.describe(definition, rollout, phase, message, is_running);
        // A plugin that goes on running during an upgrade has nothing to do with readiness.
        let shown = if is_running && matches!(phase, Phase::Loading | Phase::Syncing) { Phase::Active } else { phase };
        let is_started = !rollout.is_lease_unknown()
            && match (shown, &definition.origin) {
                (Phase::Loading | Phase::Syncing, _) | (Phase::WaitingForKinds | Phase::LoadFailed, Origin::Flag) => {
                    false
                }
                // The folder is deployed with the host, so a rollout must stop at a replica that has lost a plugin.
                (Phase::LoadFailed, Origin::Folder(_)) => rollout.can_run(),
                _ => true,
            };
        self.manager.states.lock().insert(
            self.name.to_owned(),
            PluginState {
                origin: definition.origin.clone(),
                phase: shown,
                status: self.status.clone(),
                leads: leadership.is_some_and(|leadership| leadership.since.is_some()),
                is_started,
            },
        );

        let is_passing = matches!(phase, Phase::Loading | Phase::Syncing);
        if !is_passing {
            self.log(phase, message);
            self.record_event(definition, phase, message);
        }
        self.due = self.writer.as_mut().and_then(|writer| writer.offer(&self.status, is_passing));
        phase
    }

    /// Whether the object's status lacks what was last reported. Replicas may fail in different words, so each has
    /// its say once.
    pub fn is_unreported(&mut self, definition: &Definition, phase: Phase) -> bool {
        let (stored, own) = (&definition.stored_status, &self.status);
        if stored.message() == own.message() {
            self.stored_message = own.message().to_owned();
        }
        match phase {
            _ if stored.observed_generation != own.observed_generation => true,
            Phase::Loading => self.writer.is_some(),
            _ => stored.state() != own.state() || self.stored_message != own.message(),
        }
    }

    fn describe(&mut self, definition: &Definition, rollout: &Rollout, phase: Phase, message: &str, is_running: bool) {
        let (status, versions, reconciler) = (&mut self.status, &rollout.versions, rollout.reconcilers().next());
        let current = versions.current.as_ref().filter(|_| reconciler.is_some());
        status.observed_generation = matches!(definition.origin, Origin::Object(_)).then_some(definition.revision);
        status.digest = current.map(|version| version.component.digest().to_owned());
        status.version = current.map(|version| clip(&version.manifest.version, 128).to_owned());
        status.clusters = rollout.clusters();
        status.history = versions.history.clone();
        status.shadow = reconciler.and_then(|reconciler| reconciler.shadowed());
        status.candidate = match &versions.candidate {
            Some(Err(cause)) => {
                Some(Comparison { error: Some(clip(&cause.to_string(), 4096).to_owned()), ..Comparison::default() })
            }
            _ => reconciler.and_then(|reconciler| reconciler.comparison()),
        };
        status.last_error = match phase {
            Phase::LoadFailed | Phase::RolledBack | Phase::WaitingForKinds => Some(message.to_owned()),
            _ => rollout.last_problem().or_else(|| self.manager.webhooks.last_problem(self.name)),
        };
        let is_ready = matches!(phase, Phase::Active | Phase::Shadowing);
        status.set_condition("Ready", is_ready, &format!("{phase:?}"), message);
        match is_running {
            true if is_ready || phase == Phase::WaitingForWebhooks => {
                status.set_condition("Running", true, "AsSpecified", "the version in the spec is running")
            }
            true => status.set_condition("Running", true, "EarlierVersion", "an earlier version is running"),
            false => status.set_condition("Running", false, "Stopped", "no version is running"),
        }
    }

    fn log(&mut self, phase: Phase, message: &str) {
        let announcement = Some((phase, message.to_owned(), self.status.digest.clone()));
        if std::mem::replace(&mut self.announced, announcement.clone()) == announcement {
            return;
        }
        let (digest, version) = (self.status.digest.as_deref(), self.status.version.as_deref().map(one_line));
        let line = one_line(message);
        match phase {
            Phase::LoadFailed => error!(running = digest, "cannot load the plugin: {line}"),
            Phase::RolledBack => error!(running = digest, "rolled back: {line}"),
            // The informer has said why.
            Phase::WaitingForKinds => warn!("waiting for the kinds that it reads"),
            Phase::WaitingForWebhooks => info!("waiting for its webhooks: {line}"),
            Phase::Paused => info!("paused"),
            Phase::Standby => info!("standing by"),
            _ => info!(digest, version, shadow = (phase == Phase::Shadowing).then_some(true), "loaded"),
        }
    }

    fn record_event(&self, definition: &Definition, phase: Phase, message: &str) {
        let digest = self.status.digest.as_deref();
        let is_known = |writer: &&StatusWriter| {
            let written = writer.status.borrow();
            (&written.conditions, &written.digest) == (&self.status.conditions, &self.status.digest)
        };
        if let (Origin::Object(uid), Some(writer)) =
            (&definition.origin, self.writer.as_ref().filter(|writer| !is_known(writer)))
        {
            writer.recorder.record(vec![EventRecord {
                source: "trimtab".to_owned(),
                about: ObjectRef { kind: plugin_kind(), key: Key::new(None, self.name) },
                uid: uid.clone(),
                warning: matches!(phase, Phase::LoadFailed | Phase::RolledBack | Phase::WaitingForKinds),
                reason: format!("{phase:?}"),
                message: format!(
                    "{}{}",
                    clip(message, 900),
                    digest.map(|digest| format!(" (running {digest})")).unwrap_or_default()
                ),
            }]);
        }
    }
}

impl Drop for Reporter<'_> {
    fn drop(&mut self) {
        self.manager.states.lock().remove(self.name);
    }
}
