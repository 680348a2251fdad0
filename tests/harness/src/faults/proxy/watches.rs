//! Faults of lists and watches, for one resource at a time.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::{StreamExt, stream};
use http::{Request, Response};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Frame;
use kube::client::Body;
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep_until};

use super::route::Route;
use super::{Answer, Shared, refusal};

/// What is wrong with the watches on a resource.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WatchFault {
    /// They deliver everything this much later. Lists are current.
    Lag(Duration),
    /// They stay open and deliver nothing. When the fault ends, they are cut.
    Silence,
    /// The open ones end, once.
    Cut,
    /// The open ones end, and new ones get this code. So do lists, unless it is 410.
    Refuse(u16),
    /// Nothing, but lists get a 500.
    RefuseLists,
    /// Nothing, but every page of a list after the first gets a 410.
    ExpirePages,
}

impl WatchFault {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Lag(_) => "watch lags",
            Self::Silence => "watch is silent",
            Self::Cut => "watch is cut",
            Self::Refuse(410) => "watch gets 410",
            Self::RefuseLists => "list gets 500",
            Self::ExpirePages => "next page gets 410",
            Self::Refuse(_) => "watch and list get 429, 500 or 504",
        }
    }
}

#[derive(Default)]
pub(super) struct Watches(HashMap<String, Watch>);

#[derive(Clone, Copy, Default)]
struct Watch {
    fault: Option<WatchFault>,
    cuts: u64,
}

impl Watches {
    pub fn set(&mut self, resource: &str, fault: Option<WatchFault>) {
        self.0.entry(resource.to_owned()).or_default().set(fault);
    }

    pub fn heal(&mut self) {
        self.0.values_mut().for_each(|watch| watch.set(None));
    }

    fn of(&self, resource: &str) -> Watch {
        self.0.get(resource).copied().unwrap_or_default()
    }
}

impl Watch {
    fn set(&mut self, fault: Option<WatchFault>) {
        let cut = matches!(fault, Some(WatchFault::Cut | WatchFault::Refuse(_)));
        self.cuts += u64::from(cut || self.fault == Some(WatchFault::Silence));
        self.fault = fault;
    }
}

impl Shared {
    pub(super) async fn list_or_watch(self: Arc<Self>, route: Route, request: Request<Bytes>) -> Answer {
        let Watch { fault, cuts } = self.watches.borrow().of(&route.resource);
        match fault {
            Some(WatchFault::Refuse(code)) if route.is_watch || code != 410 => return refusal(code),
            Some(WatchFault::RefuseLists) if !route.is_watch => return refusal(500),
            Some(WatchFault::ExpirePages) if request.uri().to_string().contains("continue=") => return refusal(410),
            // A list within a namespace is also one of that namespace's requests.
            _ if !route.is_watch && !route.namespace.is_empty() => return self.request(route, request).await,
            _ if !route.is_watch => return self.forward(request).await,
            _ => {}
        }
        let (head, body) = self.server.send(request.map(Into::into)).await?.into_parts();
        let (sender, chunks) = mpsc::unbounded_channel();
        tokio::spawn(receive(body, sender));
        let delivery = Delivery { chunks, watches: self.watches.subscribe(), resource: route.resource, cuts };
        let chunks = stream::unfold(delivery, |mut delivery| async { Some((delivery.next().await?, delivery)) });
        Ok(Response::from_parts(head, StreamBody::new(chunks.map(|chunk| Ok(Frame::data(chunk)))).boxed_unsync()))
    }
}

/// Reads at the API server's pace, which would drop a slow watcher. The end is a chunk too, so that it lags as well.
async fn receive(mut body: Body, sender: mpsc::UnboundedSender<(Instant, Option<Bytes>)>) {
    loop {
        let frame = tokio::select! {
            frame = body.frame() => frame,
            () = sender.closed() => return,
        };
        let chunk = frame.and_then(|frame| frame.ok()?.into_data().ok());
        let is_end = chunk.is_none();
        if sender.send((Instant::now(), chunk)).is_err() || is_end {
            return;
        }
    }
}

struct Delivery {
    chunks: mpsc::UnboundedReceiver<(Instant, Option<Bytes>)>,
    watches: watch::Receiver<Watches>,
    resource: String,
    cuts: u64,
}

impl Delivery {
    async fn next(&mut self) -> Option<Bytes> {
        let mut held: Option<(Instant, Option<Bytes>)> = None;
        loop {
            let watch = self.watches.borrow_and_update().of(&self.resource);
            if watch.cuts != self.cuts {
                return None;
            }
            let due = held.as_ref().and_then(|(arrived, _)| match watch.fault {
                Some(WatchFault::Silence) => None,
                Some(WatchFault::Lag(lag)) => Some(*arrived + lag),
                _ => Some(*arrived),
            });
            if due.is_some_and(|due| due <= Instant::now()) {
                return held?.1;
            }
            tokio::select! {
                changed = self.watches.changed() => changed.ok()?,
                chunk = self.chunks.recv(), if held.is_none() => held = Some(chunk?),
                () = sleep_until(due.unwrap_or_else(Instant::now)), if due.is_some() => {}
            }
        }
    }
}
