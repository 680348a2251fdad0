//! Faults of requests other than watches, for one namespace at a time.

use std::sync::Arc;
use std::time::Duration;

use anyhow::bail;
use bytes::Bytes;
use http::{Method, Request};
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use tokio::time::{Instant, sleep};

use super::route::Route;
use super::{Answer, Shared, refusal};

/// The field manager of a write that was delivered late, by which the judge knows it in the stored object.
pub const LATE_MARK: &str = "delivered-late";

/// Lists and deletes of collections come by the dozen, one for each kind. At the full rate, no such series would succeed.
const SWEEP_SHARE: f64 = 0.05;

/// What happens to one request.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RequestFault {
    /// It gets this code, and the API server never sees it.
    Refuse(u16),
    /// It takes effect, and gets this code all the same.
    Misreport(u16),
    /// It takes effect, and its stream is reset in place of the reply. With HTTP/1, the connection closes.
    LoseReply,
    /// It gets a 504 at once, and reaches the API server this much later.
    Late(Duration),
    /// It stays on its way until the proxy is healed.
    Held,
}

/// The faults in one namespace.
#[derive(Clone, Debug)]
pub enum FaultProfile {
    /// Each request meets one of these faults with this probability, or a twentieth of it if it is for a collection.
    Random {
        /// For the choices.
        seed: u64,
        /// From 0 to 1.
        rate: f64,
        /// Equally likely.
        faults: Vec<RequestFault>,
    },
    /// Every create of a Pod meets this fault, and no other request meets any.
    OnPodCreates(RequestFault),
}

pub(super) struct Injector {
    profile: FaultProfile,
    rng: Xoshiro256PlusPlus,
}

impl Injector {
    pub fn new(profile: FaultProfile) -> Self {
        let seed = if let FaultProfile::Random { seed, .. } = profile { seed } else { 0 };
        Self { profile, rng: Xoshiro256PlusPlus::seed_from_u64(seed) }
    }

    fn choose(&mut self, method: &Method, route: &Route) -> Option<RequestFault> {
        let share = if route.is_sweep { SWEEP_SHARE } else { 1.0 };
        match &self.profile {
            FaultProfile::Random { rate, faults, .. } if self.rng.random_bool(*rate * share) => {
                faults.choose(&mut self.rng).copied()
            }
            FaultProfile::OnPodCreates(fault) if method == Method::POST && route.rest == "pods" => Some(*fault),
            _ => None,
        }
    }
}

impl RequestFault {
    fn name(self) -> &'static str {
        match self {
            Self::Refuse(_) => "request gets 429, 500 or 504",
            Self::Misreport(_) => "request takes effect but gets 500 or 504",
            Self::LoseReply => "reply is lost",
            Self::Late(_) => "request is delivered late",
            Self::Held => "request is held",
        }
    }
}

impl Shared {
    pub(super) async fn request(self: Arc<Self>, route: Route, mut request: Request<Bytes>) -> Answer {
        let fault = self.choose_fault(request.method(), &route);
        let delay = match fault {
            Some(RequestFault::Refuse(code)) => return refusal(code),
            Some(RequestFault::Late(delay)) => Some(delay),
            _ => None,
        };
        if delay.is_some() && !route.rest.ends_with("/status") {
            // Of two values, the API server takes the first.
            let (path, query) = (request.uri().path(), request.uri().query().unwrap_or_default());
            *request.uri_mut() = format!("{path}?fieldManager={LATE_MARK}&{query}").parse()?;
        }
        // A task of its own, so that the request goes on when its sender has gone.
        let in_flight = self.in_flight.clone().read_owned().await;
        let delivery = tokio::spawn(async move {
            let _in_flight = in_flight;
            if let Some(delay) = delay {
                sleep(delay).await;
            } else if fault == Some(RequestFault::Held) {
                self.healed.subscribe().wait_for(|healed| *healed).await?;
            }
            self.forward(request).await
        });
        if delay.is_some() {
            return refusal(504);
        }
        let answer = delivery.await?;
        match fault {
            Some(RequestFault::Misreport(code)) => refusal(code),
            Some(RequestFault::LoseReply) => bail!("the reply is lost"),
            _ => answer,
        }
    }

    fn choose_fault(&self, method: &Method, route: &Route) -> Option<RequestFault> {
        // Events are retried by the clock and prove nothing, so they would only blur the silence.
        if route.resource == "events" {
            return None;
        }
        let mut state = self.state();
        // Discovery and the cache's lists are in no namespace either, and have faults of their own.
        let is_exempt = route.namespace.is_empty() && (route.resource.is_empty() || route.is_list_or_watch);
        let fault = state
            .injectors
            .get_mut(&route.namespace)
            .filter(|_| !is_exempt)
            .and_then(|injector| injector.choose(method, route));
        if let Some(fault) = fault {
            *state.faults.entry(fault.name()).or_default() += 1;
        }
        if method != Method::GET || fault.is_some() {
            let note = fault.map(|fault| format!(": {fault:?}")).unwrap_or_default();
            let requests = state.requests.entry(route.namespace.clone()).or_default();
            requests.push((Instant::now(), format!("{method} {}{note}", route.rest)));
        }
        fault
    }
}
