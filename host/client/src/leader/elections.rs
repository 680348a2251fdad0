//! Winning, holding and giving up Leases.

use std::mem::discriminant;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::runtime::{Builder, Handle, Runtime};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tracing::{Instrument, Span, info, warn};
use trimtab_core::execute::ApiError;
use trimtab_core::text::one_line;

use super::lease::Lease;
use crate::client::Client;
use crate::fence::Fence;
use crate::log::LogDedup;

/// How long requests in flight have to finish when a Lease is given up.
const GRACE: Duration = Duration::from_secs(10);
const RELEASE_TIMEOUT: Duration = Duration::from_secs(2);
/// For each Lease that it holds, a replica lets others go first for this long, so that plugins spread.
const SPREAD_DELAY: Duration = Duration::from_millis(40);
const MAX_SPREAD_DELAY: Duration = Duration::from_millis(400);

/// Upstream's settings.
#[derive(Clone)]
pub struct ElectionSettings {
    /// Where the Leases are.
    pub namespace: String,
    /// What each Lease's name starts with.
    pub prefix: String,
    /// Whether all plugins share one Lease, whose name is the prefix.
    pub is_single: bool,
    /// How long others wait for a silent leader.
    pub lease_duration: Duration,
    /// How long a leader acts on one renewal. The difference is the margin for requests in flight.
    pub renew_deadline: Duration,
    /// How often a Lease is renewed, or looked at.
    pub retry_period: Duration,
}

/// This host's candidacies.
pub struct Elections {
    /// Absent if every candidacy wins at once.
    pub settings: Option<ElectionSettings>,
    client: Arc<Client>,
    /// Absent without elections.
    runtime: Option<Runtime>,
    /// Each candidacy holds a receiver until it has cleaned up.
    stopping: watch::Sender<bool>,
    held: AtomicU32,
    /// The candidacy for a single Lease, which lasts from the first plugin until the host stops.
    single: OnceLock<Candidacy>,
}

/// A time in which this host acts for a plugin.
#[derive(Clone)]
pub struct Leadership {
    /// When it was won. Its predecessor's writes show only in lists begun later.
    pub since: Option<std::time::Instant>,
    /// What every request of the plugin has to pass.
    pub fence: Arc<Fence>,
}

/// How a candidacy is going.
#[derive(Clone)]
pub enum Role {
    /// The Lease has not been read yet, or cannot be read or taken.
    Unknown,
    /// Another replica holds the Lease.
    Standby,
    /// This host acts for the plugin.
    Leading(Leadership),
}

/// Dropping this ends the candidacy.
pub type Candidacy = watch::Receiver<Role>;

impl Elections {
    /// Leases get a thread and a client of their own, so that no other work of the host delays a renewal.
    pub fn start(settings: Option<ElectionSettings>, shared: &Arc<Client>) -> Result<Arc<Self>> {
        let (stopping, held, single) = Default::default();
        let mut this = Self { settings, client: shared.clone(), runtime: None, stopping, held, single };
        if this.settings.is_some() {
            let runtime = Builder::new_multi_thread().worker_threads(1).thread_name("leases").enable_all().build();
            let runtime = this.runtime.insert(runtime.context("cannot start the thread for leader election")?);
            let _inside = runtime.enter();
            this.client = Arc::new(shared.with_own_connections()?);
        }
        Ok(Arc::new(this))
    }

    /// Stands for a plugin. One that writes nothing needs no Lease, and must not block one that does.
    pub fn stand(self: &Arc<Self>, plugin: &str, needs_lease: bool) -> Candidacy {
        match self.settings.clone().filter(|_| needs_lease) {
            Some(settings) if settings.is_single => {
                self.single.get_or_init(|| self.spawn_candidacy(plugin, Some(settings), Span::none())).clone()
            }
            settings => self.spawn_candidacy(plugin, settings, Span::current()),
        }
    }

    fn spawn_candidacy(self: &Arc<Self>, plugin: &str, settings: Option<ElectionSettings>, span: Span) -> Candidacy {
        let unopposed = || Role::Leading(Leadership { since: None, fence: Arc::default() });
        let (role, candidacy) = watch::channel(if settings.is_some() { Role::Unknown } else { unopposed() });
        let (this, plugin, mut stopping) = (self.clone(), plugin.to_owned(), self.stopping.subscribe());
        let task = async move {
            let mut lease = settings.as_ref().map(|settings| {
                Lease::new(
                    this.client.clone(),
                    &settings.namespace,
                    &settings.lease_name(&plugin),
                    settings.lease_duration,
                )
            });
            let campaign = async {
                match settings.as_ref().zip(lease.as_mut()) {
                    Some((settings, lease)) => this.campaign(settings, lease, &role).await,
                    None => std::future::pending().await,
                }
            };
            tokio::select! {
                () = campaign => {}
                () = role.closed() => {}
                _ = stopping.wait_for(|stopping| *stopping) => {}
            }
            if let Role::Leading(leadership) = role.send_replace(Role::Unknown) {
                this.resign(&leadership.fence, lease).await;
            }
        };
        self.runtime
            .as_ref()
            .map_or_else(Handle::current, |runtime| runtime.handle().clone())
            .spawn(task.instrument(span));
        candidacy
    }

    /// Ends every leadership: no request starts, those in flight finish, and the Leases are released.
    pub async fn stop(&self) {
        self.stopping.send_replace(true);
        self.stopping.closed().await;
    }

    async fn campaign(&self, settings: &ElectionSettings, lease: &mut Lease, role: &watch::Sender<Role>) {
        loop {
            let fence = Arc::new(Fence::default());
            fence.extend(self.win(settings, lease, role).await + settings.renew_deadline);
            info!("leading");
            self.held.fetch_add(1, Ordering::Relaxed);
            role.send_replace(Role::Leading(Leadership {
                since: Some(std::time::Instant::now()),
                fence: fence.clone(),
            }));

            let cause = fence.while_valid(hold(settings, lease, &fence)).await;
            fence.revoke();
            role.send_replace(Role::Unknown);
            self.held.fetch_sub(1, Ordering::Relaxed);
            warn!(
                "no longer leading: {}",
                one_line(cause.as_deref().unwrap_or("the Lease could not be renewed in time"))
            );
        }
    }

    /// Returns when the winning request was sent, which is no later than others can have seen it.
    async fn win(&self, settings: &ElectionSettings, lease: &mut Lease, role: &watch::Sender<Role>) -> Instant {
        let failures = LogDedup::default();
        loop {
            let next_look = Instant::now() + settings.retry_period;
            let attempt = async {
                lease.refresh().await?;
                if lease.held_until().is_some() {
                    return Ok(None);
                }
                sleep(
                    (SPREAD_DELAY * self.held.load(Ordering::Relaxed)).min(MAX_SPREAD_DELAY)
                        + SPREAD_DELAY.mul_f64(rand::random()),
                )
                .await;
                let sent = Instant::now();
                lease.claim().await.map(|()| Some(sent))
            };
            let no_answer = |_| Err(ApiError::new(0, "NoAnswer", "the API server does not answer"));
            let next = match timeout(settings.renew_deadline, attempt).await.unwrap_or_else(no_answer) {
                Ok(Some(sent)) => return sent,
                Err(refusal) if refusal.code != 409 => {
                    failures.warn(&explain(settings, &refusal));
                    Role::Unknown
                }
                _ => {
                    failures.clear();
                    Role::Standby
                }
            };
            role.send_if_modified(|now| discriminant(&std::mem::replace(now, next)) != discriminant(now));
            sleep_until(lease.held_until().map_or(next_look, |expiry| expiry.min(next_look))).await;
        }
    }

    async fn resign(&self, fence: &Fence, lease: Option<Lease>) {
        fence.close();
        let drained = matches!(fence.while_valid(timeout(GRACE, fence.drained())).await, Some(Ok(())));
        fence.revoke();
        let Some(mut lease) = lease else { return };
        self.held.fetch_sub(1, Ordering::Relaxed);
        // With a write still on its way, the successor had better wait out the Lease.
        if drained && matches!(timeout(RELEASE_TIMEOUT, lease.release()).await, Ok(Ok(()))) {
            info!("released the Lease");
        }
    }
}

impl Drop for Elections {
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

/// Renews until somebody else has the Lease, and says who.
async fn hold(settings: &ElectionSettings, lease: &mut Lease, fence: &Fence) -> String {
    loop {
        sleep(settings.retry_period).await;
        let renew = async {
            // The second attempt follows a conflict, or a renewal whose answer was lost.
            for _ in 0..2 {
                let sent = Instant::now();
                if lease.claim().await.is_ok() {
                    return fence.extend(sent + settings.renew_deadline);
                }
                if lease.refresh().await.is_err() || !lease.is_ours() {
                    return;
                }
            }
        };
        let _ = timeout(settings.renew_deadline / 2, renew).await;
        if !lease.is_ours() {
            return format!("the Lease is now held by {}", lease.holder().unwrap_or("nobody"));
        }
    }
}

fn explain(ElectionSettings { namespace, .. }: &ElectionSettings, refusal: &ApiError) -> String {
    let remedy = match refusal.code {
        401 => "renew the host's credentials".to_owned(),
        403 => format!("grant get, create and update on leases in {namespace} with RBAC, or pass --leader-elect=false"),
        404 => "create that namespace, or pass another as --leader-elect-resource-namespace".to_owned(),
        _ => "trying again".to_owned(),
    };
    format!("not ready, because it cannot take the Lease: {}; {remedy}", refusal.message())
}

impl ElectionSettings {
    /// The name of a plugin's Lease.
    pub fn lease_name(&self, plugin: &str) -> String {
        if self.is_single { self.prefix.clone() } else { format!("{}-{plugin}", self.prefix) }
    }
}
