//! The HTTP client, which is built anew whenever its credentials have been renewed.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use http::header::{AUTHORIZATION, USER_AGENT};
use http::{HeaderValue, Request, Response, StatusCode};
use jiff::{SignedDuration, Timestamp};
use kube::client::Body;
use kube::config::AuthInfo;
use parking_lot::Mutex;
use tracing::{info, warn};

use crate::cause::root_cause;
use crate::config::{Login, has_credentials, settings_digest};
use crate::connections;
use crate::log::LogDedup;

/// How often the files are read while requests succeed.
const PERIOD: Duration = Duration::from_secs(10);
/// How often they are read, or an exec plugin is run, while requests fail.
const PAUSE: Duration = Duration::from_secs(2);
/// How long before their end an exec plugin's credentials are replaced, unless that is more than half their life.
const MARGIN: SignedDuration = SignedDuration::from_secs(60);

/// Sends requests with the latest credentials. Those in flight, watches too, go on with the ones that they had.
#[derive(Clone)]
pub(crate) struct Transport(Arc<Shared>);

struct Shared {
    current: Mutex<Arc<Session>>,
    /// When the last look for newer credentials ended. It is held during one.
    looked: Arc<tokio::sync::Mutex<Instant>>,
    dedup: LogDedup,
}

/// The connections that use one set of credentials.
struct Session {
    login: Login,
    /// As the kubeconfig's user, or as whoever that impersonates.
    own: kube::Client,
    /// For requests that name a user themselves, who must not get the kubeconfig's `as-groups`.
    impersonating: kube::Client,
    /// For requests that bring a token, since a client certificate would win over that. It is made on first use.
    anonymous: OnceLock<Result<kube::Client, String>>,
    config: kube::Config,
    renew_at: Option<Timestamp>,
    /// Whether the latest answer was a 401.
    refused: AtomicBool,
    /// Whether the latest request got no answer, as when either side refuses the other's certificate.
    unanswered: AtomicBool,
}

impl Transport {
    /// Prepares it; nothing is sent yet.
    pub fn new(login: Login) -> Result<Self> {
        let current = Mutex::new(Arc::new(Session::new(login)?));
        let looked = Arc::new(tokio::sync::Mutex::new(Instant::now()));
        Ok(Self(Arc::new(Shared { current, looked, dedup: LogDedup::default() })))
    }

    /// The latest credentials.
    pub fn login(&self) -> Login {
        self.0.session().login.clone()
    }

    /// Sends a request, once.
    pub async fn send(&self, request: Request<Body>) -> kube::Result<Response<Body>> {
        let session = self.session().await;
        if request.headers().contains_key(AUTHORIZATION) {
            return session.anonymous()?.send(request).await;
        }
        let client =
            if request.headers().contains_key("impersonate-user") { &session.impersonating } else { &session.own };
        let response = client.send(request).await;
        session.unanswered.store(response.is_err(), Relaxed);
        if let Ok(response) = &response {
            session.refused.store(response.status() == StatusCode::UNAUTHORIZED, Relaxed);
        }
        response
    }

    /// Starts a look for newer credentials if one is due, and waits for it only if the present ones are of no use.
    async fn session(&self) -> Arc<Session> {
        let session = self.0.session();
        let is_spent = session.refused.load(Relaxed) || has_come(session.login.expires);
        let is_urgent = is_spent || session.unanswered.load(Relaxed) || has_come(session.renew_at);
        if let Ok(mut looked) = self.0.looked.clone().try_lock_owned()
            && looked.elapsed() >= if is_urgent { PAUSE } else { PERIOD }
        {
            // In a task, so that a request which is given up does not end a slow plugin.
            let shared = self.0.clone();
            tokio::spawn(async move {
                // Credentials are renewed under the last kubeconfig that was of use, too.
                for with_kubeconfigs in [true, false] {
                    let Err(error) = shared.renew(with_kubeconfigs).await else { break };
                    if shared.dedup.is_new(error.to_string()) {
                        warn!("the previous credentials stay in use: {error}");
                    }
                }
                *looked = Instant::now();
            });
        }
        if is_spent {
            drop(self.0.looked.lock().await);
        }
        self.0.session()
    }
}

impl Shared {
    fn session(&self) -> Arc<Session> {
        self.current.lock().clone()
    }

    async fn renew(&self, with_kubeconfigs: bool) -> Result<()> {
        let session = self.session();
        let old = &session.login;
        let mut source = old.source.clone();
        let read = move || {
            if with_kubeconfigs {
                source.read_kubeconfigs()?;
            }
            source.config().map(|config| (source, config))
        };
        let (source, config) = tokio::task::spawn_blocking(read).await??;
        let has_changed = settings_digest(&config) != old.digest;
        let wants_plugin = session.refused.load(Relaxed) || has_come(session.renew_at);
        if !(has_changed || wants_plugin && config.auth_info.exec.is_some()) {
            return Ok(());
        }
        // What is cached, and the Leases that are held, belong to one cluster.
        ensure!(
            config.cluster_url == old.config.cluster_url,
            "the kubeconfig now names another server; restart the host to move it there"
        );
        // A file that is half written can be valid.
        if has_credentials(&old.config.auth_info) && !has_credentials(&config.auth_info) {
            return Err(source.unusable(&anyhow!("its user no longer has credentials")));
        }
        let login = source.log_in(config).await?;
        let renewed = tokio::task::spawn_blocking(|| Session::new(login)).await??;
        *self.current.lock() = Arc::new(renewed);
        if has_changed {
            info!("the credentials or certificates for the API server have changed; using the new ones");
        }
        Ok(())
    }
}

impl Session {
    fn new(login: Login) -> Result<Self> {
        let mut config = login.config.clone();
        // The library would repeat a create that was answered 504, and so may have been stored.
        config.default_retry = false;
        config.disable_compression |= login.source.is_uncompressed;
        config.connect_timeout = Some(Duration::from_secs(10));
        config.read_timeout = None;
        config.headers.push((USER_AGENT, HeaderValue::from_static(concat!("trimtab/", env!("CARGO_PKG_VERSION")))));
        let build = |config| {
            connections::client(config).map_err(|error| {
                login
                    .source
                    .unusable(&anyhow!("its credentials or certificates are not valid: {}", root_cause(&*error)))
            })
        };
        let own = build(config.clone())?;
        let AuthInfo { impersonate, impersonate_uid, impersonate_groups, impersonate_user_extra, .. } =
            &mut config.auth_info;
        let was_set = [
            impersonate.take().is_some(),
            impersonate_uid.take().is_some(),
            impersonate_groups.take().is_some(),
            impersonate_user_extra.take().is_some(),
        ];
        let impersonating = if was_set.contains(&true) { build(config.clone())? } else { own.clone() };
        config.auth_info = AuthInfo::default();
        let renew_at = login.expires.map(|end| {
            let margin = (end.duration_since(Timestamp::now()) / 2).clamp(SignedDuration::ZERO, MARGIN);
            end.checked_sub(margin).unwrap_or(end)
        });
        let (anonymous, refused, unanswered) = Default::default();
        Ok(Self { login, own, impersonating, anonymous, config, renew_at, refused, unanswered })
    }

    fn anonymous(&self) -> kube::Result<&kube::Client> {
        let client =
            self.anonymous.get_or_init(|| connections::client(self.config.clone()).map_err(|it| it.to_string()));
        client.as_ref().map_err(|cause| kube::Error::Service(cause.clone().into()))
    }
}

fn has_come(time: Option<Timestamp>) -> bool {
    time.is_some_and(|time| time <= Timestamp::now())
}
