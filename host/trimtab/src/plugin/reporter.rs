//! Tells the log, the board and the Plugin object how a plugin is doing.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::watch;
use tokio::task::JoinSet;
use tracing::{Instrument, error, info, warn};
use trimtab_core::events::Occurrence;
use trimtab_core::names::{Key, ObjectRef, clip};

use super::placement::Placement;
use super::status::{Phase, Status};
use super::{Definition, Entry, Origin, Services, document, objects};
use crate::api::{Channel, Throttle};
use crate::election::Term;
use crate::hub::lock;
use crate::informer::Trouble;
use crate::logging::one_line;
use crate::recorder::Recorder;
use crate::runner::Comparison;

/// Counters and errors of a busy plugin reach its object no more often than this.
const ROUTINE_EVERY: Duration = Duration::from_secs(2);

pub struct Reporter<'a> {
    services: &'a Services,
    name: &'a str,
    status: Status,
    /// The last phase, message and digest that were announced.
    announced: Option<(Phase, String, Option<String>)>,
    /// For a Plugin object, during a term.
    writer: Option<Writer>,
    /// The last message of this host's that the object was seen to have.
    stored_message: String,
}

/// Writes one object's status and Events.
struct Writer {
    channel: Arc<Channel>,
    recorder: Arc<Recorder>,
    /// What the object has, or is about to.
    status: watch::Sender<Status>,
    last_written: Instant,
    _task: JoinSet<()>,
}

impl Writer {
    fn new(services: &Services, name: &str, uid: &str, term: &Term, stored: &Status) -> Self {
        let channel = || Channel::new(services.api.clone(), term.fence.clone(), Throttle::new([services.rate]), None);
        let (recorder, channel) = (Recorder::new(channel()), Arc::new(channel()));
        let ((status, statuses), mut task) = (watch::channel(stored.clone()), JoinSet::new());
        task.spawn(write_each(channel.clone(), name.to_owned(), uid.to_owned(), statuses).in_current_span());
        Self { channel, recorder, status, last_written: Instant::now(), _task: task }
    }

    fn offer(&mut self, status: &Status, is_passing: bool) {
        let written = self.status.borrow().clone();
        // After a restart, the status that is there will most likely be right again in a moment.
        if written == *status || (is_passing && written.observed_generation == status.observed_generation) {
            return;
        }
        let is_urgent = (&written.conditions, &written.digest, &written.history)
            != (&status.conditions, &status.digest, &status.history);
        if is_urgent || self.last_written.elapsed() > ROUTINE_EVERY {
            self.status.send_replace(status.clone());
            self.last_written = Instant::now();
        }
    }
}

impl<'a> Reporter<'a> {
    pub fn new(services: &'a Services, name: &'a str) -> Self {
        Self { services, name, status: Status::default(), announced: None, writer: None, stored_message: String::new() }
    }

    /// Returns the plugin's phase.
    pub fn report(&mut self, definition: &Definition, placement: &Placement, loading: bool) -> Phase {
        let (phase, message) =
            if loading { (Phase::Loading, "it is being loaded".to_owned()) } else { placement.phase() };
        let message = clip(&message, 4096);
        let (is_running, term) = (placement.is_running(), placement.term());
        self.writer.take_if(|writer| term.as_ref().is_none_or(|term| !Arc::ptr_eq(&term.fence, &writer.channel.fence)));
        if let (Origin::Object(uid), Some(term), None) = (&definition.origin, &term, &self.writer) {
            self.writer = Some(Writer::new(self.services, self.name, uid, term, &definition.stored_status));
        }
        // A condition that the object already has keeps its time, whatever this host passed through.
        if let Some(writer) = &self.writer {
            self.status.conditions = writer.status.borrow().conditions.clone();
        }
        self.describe(definition, placement, phase, message, is_running);
        // A plugin that goes on running during an upgrade has nothing to do with readiness.
        let shown = if is_running && matches!(phase, Phase::Loading | Phase::Syncing) { Phase::Active } else { phase };
        let is_started = !placement.is_lease_unknown()
            && match (shown, &definition.origin) {
                (Phase::Loading | Phase::Syncing, _) | (Phase::WaitingForKinds | Phase::LoadFailed, Origin::Flag) => {
                    false
                }
                // The folder is deployed with the host, so a rollout must stop at a replica that has lost a plugin.
                (Phase::LoadFailed, Origin::Folder(_)) => placement.can_run(),
                _ => true,
            };
        lock(&self.services.board.entries).insert(
            self.name.to_owned(),
            Entry {
                origin: definition.origin.clone(),
                phase: shown,
                status: self.status.clone(),
                leads: term.is_some_and(|term| term.since.is_some()),
                is_started,
            },
        );

        let is_passing = matches!(phase, Phase::Loading | Phase::Syncing);
        if !is_passing {
            self.log(phase, message);
            self.record_event(definition, phase, message);
        }
        self.writer.iter_mut().for_each(|writer| writer.offer(&self.status, is_passing));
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

    fn describe(
        &mut self,
        definition: &Definition,
        placement: &Placement,
        phase: Phase,
        message: &str,
        is_running: bool,
    ) {
        let (status, versions, runner) = (&mut self.status, &placement.versions, placement.runner());
        let current = versions.current.as_ref().filter(|_| runner.is_some());
        status.observed_generation = matches!(definition.origin, Origin::Object(_)).then_some(definition.revision);
        status.digest = current.map(|code| code.component.digest().to_owned());
        status.version = current.map(|code| clip(&code.manifest.version, 128).to_owned());
        status.history = versions.history.clone();
        status.shadow = runner.and_then(|runner| runner.shadowed());
        status.candidate = match &versions.candidate {
            Some(Err(cause)) => Some(Comparison { error: Some(clip(cause, 4096).to_owned()), ..Comparison::default() }),
            _ => runner.and_then(|runner| runner.comparison()),
        };
        status.last_error = match phase {
            Phase::LoadFailed | Phase::RolledBack | Phase::WaitingForKinds => Some(message.to_owned()),
            _ => runner.and_then(|runner| runner.last_problem()),
        };
        let is_ready = matches!(phase, Phase::Active | Phase::Shadowing);
        status.set_condition("Ready", is_ready, &format!("{phase:?}"), message);
        match is_running {
            true if is_ready => {
                status.set_condition("Running", true, "AsSpecified", "the version in the spec is running")
            }
            true => status.set_condition("Running", true, "EarlierVersion", "an earlier version is running"),
            false => status.set_condition("Running", false, "Stopped", "no version is running"),
        }
    }

    fn log(&mut self, phase: Phase, message: &str) {
        let news = Some((phase, message.to_owned(), self.status.digest.clone()));
        if std::mem::replace(&mut self.announced, news.clone()) == news {
            return;
        }
        let (digest, version) = (self.status.digest.as_deref(), self.status.version.as_deref().map(one_line));
        let line = one_line(message);
        match phase {
            Phase::LoadFailed => error!(running = digest, "cannot load the plugin: {line}"),
            Phase::RolledBack => error!(running = digest, "rolled back: {line}"),
            // The informer has said why.
            Phase::WaitingForKinds => warn!("waiting for the kinds that it reads"),
            Phase::Paused => info!("paused"),
            Phase::Standby => info!("standing by"),
            _ => info!(digest, version, shadow = (phase == Phase::Shadowing).then_some(true), "loaded"),
        }
    }

    fn record_event(&self, definition: &Definition, phase: Phase, message: &str) {
        let digest = self.status.digest.as_deref();
        let is_known = |writer: &&Writer| {
            let written = writer.status.borrow();
            (&written.conditions, &written.digest) == (&self.status.conditions, &self.status.digest)
        };
        if let (Origin::Object(uid), Some(writer)) =
            (&definition.origin, self.writer.as_ref().filter(|writer| !is_known(writer)))
        {
            writer.recorder.record(vec![Occurrence {
                source: "trimtab".to_owned(),
                about: ObjectRef { kind: document::kind(), key: Key::new(None, self.name) },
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
        lock(&self.services.board.entries).remove(self.name);
    }
}

async fn write_each(channel: Arc<Channel>, name: String, uid: String, mut statuses: watch::Receiver<Status>) {
    let mut trouble = Trouble::default();
    while statuses.changed().await.is_ok() {
        let status = statuses.borrow_and_update().clone();
        if let Err(cause) = objects::write_status(&channel, &name, &uid, &status).await {
            trouble.report(&format!("cannot write the Plugin's status: {cause}"));
            tokio::time::sleep(ROUTINE_EVERY).await;
            statuses.mark_changed();
        }
    }
}
