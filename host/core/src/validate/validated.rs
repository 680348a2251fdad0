//! A plan that may run, ready for its execution.

use std::collections::BTreeMap;
use std::sync::Arc;

use http::HeaderMap;
use serde_json::Value;
use url::Url;

use super::deletion_budget::is_deletion;
use crate::api::{CertificateTemplate, Method, MetricSpec, ObjectRef, Options, Verb, Verdict};
use crate::cache::Object;
use crate::json::FieldSet;
use crate::reconcile::EventRecord;

/// Events of one plan. The rest are dropped, since an Event is never worth failing a plan for.
pub const MAX_EVENTS: usize = 1_000;

/// A plan of which every action is allowed. Only [`validate`](super::validate) makes one.
#[derive(Debug)]
pub struct ValidatedPlan {
    pub(crate) actions: Vec<ValidatedAction>,
    /// The plugin's judgement.
    pub verdict: Verdict,
    /// The key's new timer.
    pub requeue_after_ms: Option<u32>,
    /// How many Events it had beyond [`MAX_EVENTS`].
    pub events_dropped: usize,
}

#[derive(Debug)]
pub(crate) struct ValidatedAction {
    pub work: Work,
    /// Earlier actions that must succeed first.
    pub after: Vec<usize>,
    pub id: Option<String>,
}

#[derive(Debug)]
pub(crate) enum Work {
    Call(Box<Call>),
    /// With none, the event has nothing to be about.
    Event(Option<EventRecord>),
    Remember(Vec<u8>),
    /// With the ids of the outcomes to keep.
    Continue(Vec<String>),
    /// It is taken out when its turn comes.
    Metric(Option<Sample>),
}

/// A value for one series of a metric.
#[derive(Clone, Debug, PartialEq)]
pub struct Sample {
    /// The metric.
    pub metric: Arc<MetricSpec>,
    /// The values of its labels, in its order.
    pub labels: Vec<String>,
    /// The number.
    pub value: f64,
}

/// An HTTP request that may be sent.
#[derive(Debug, PartialEq)]
pub struct HttpCall {
    /// The place of its rule in the grant's `http`.
    pub rule: usize,
    /// Its method.
    pub method: Method,
    /// Its URL.
    pub url: Url,
    /// The plugin's headers.
    pub headers: HeaderMap,
    /// Its body.
    pub body: Vec<u8>,
    pub(crate) any_status: bool,
}

#[derive(Debug)]
pub(crate) struct Call {
    pub verb: Verb,
    /// The name is empty until the host has generated one.
    pub object: ObjectRef,
    pub subresource: Option<String>,
    /// Kept as text: 500 parsed Pod bodies would take ten times the room.
    pub body: Arc<str>,
    /// Whether the text is just what was checked, written out: it has no repeated member and no odd escape.
    pub is_plain: bool,
    pub options: Options,
    pub generate_name: Option<String>,
    pub confirm: Option<Confirm>,
    /// With one, the verb only tells a read from a write, and the name may be empty.
    pub extension: Option<Arc<ExtensionCall>>,
    pub seen: Option<Arc<Object>>,
    /// Whether it carries the resourceVersion on which the plan was based.
    pub conditional: bool,
    /// The plan's previous write to the same object.
    pub follows: Option<usize>,
}

/// What a live read must find.
#[derive(Debug)]
pub(crate) enum Confirm {
    /// The object with this uid, not being deleted.
    Live(String),
    /// No object.
    Absent,
    /// No object with this uid.
    Gone(String),
}

impl Call {
    /// With no body and no precondition.
    pub(super) fn new(verb: Verb, object: ObjectRef) -> Self {
        let (subresource, body, options, generate_name, confirm, extension, seen, follows) = Default::default();
        let (is_plain, conditional) = (true, false);
        Self {
            verb,
            object,
            subresource,
            body,
            is_plain,
            options,
            generate_name,
            confirm,
            extension,
            seen,
            conditional,
            follows,
        }
    }

    /// Its HTTP request, if it is one.
    pub fn http(&self) -> Option<&HttpCall> {
        match self.extension.as_deref()? {
            ExtensionCall::Http(http) => Some(http),
            _ => None,
        }
    }
}

impl ValidatedPlan {
    /// The object of every write.
    pub(super) fn written(&self) -> impl Iterator<Item = &ObjectRef> {
        self.actions
            .iter()
            .filter_map(ValidatedAction::call)
            .filter(|call| call.verb != Verb::Get)
            .map(|call| &call.object)
    }

    /// How many of its requests count against the deletion budget.
    pub fn deletions(&self) -> usize {
        let calls = self.actions.iter().filter_map(ValidatedAction::call);
        calls.filter(|call| is_deletion(call.verb, call.subresource.as_deref())).count()
    }
}

impl ValidatedAction {
    pub fn call(&self) -> Option<&Call> {
        match &self.work {
            Work::Call(call) => Some(call),
            _ => None,
        }
    }
}

/// An extension that may run. Its kind and namespace are those of its request's object.
#[derive(Debug, PartialEq)]
pub enum ExtensionCall {
    /// A live list.
    List {
        /// The URL's query.
        parameters: Vec<(String, String)>,
        /// What the answer keeps of each object.
        fields: FieldSet,
        /// Whether the grant allows a list over all namespaces.
        may_span_namespaces: bool,
    },
    /// A GET below the kind's API group.
    Query {
        /// The segments after the namespace.
        path: Vec<String>,
        /// The URL's query.
        parameters: Vec<(String, String)>,
    },
    /// A nameless create.
    Review,
    /// A deletion of one object or, without a name, of all.
    DeleteCollection {
        /// It must still be terminating, under this uid.
        namespace: (ObjectRef, String),
    },
    /// A proof that the cache is fresh.
    Sync {
        /// Indexes into the snapshot's views.
        views: Vec<usize>,
    },
    /// A certificate, from the key that the object's name stands for.
    SignCertificate(CertificateTemplate),
    /// A token with these claims, likewise.
    SignToken(BTreeMap<String, Value>),
    /// An HTTP request. Whatever its status, an answer comes back as the JSON of a successful reply.
    Http(HttpCall),
}

impl ExtensionCall {
    /// The name that plans use.
    pub fn name(&self) -> &'static str {
        match self {
            Self::List { .. } => "list",
            Self::Query { .. } => "query",
            Self::Http(_) => "http",
            Self::Review => "review",
            Self::DeleteCollection { .. } => "delete-collection",
            Self::Sync { .. } => "sync",
            Self::SignCertificate(_) | Self::SignToken(_) => "sign",
        }
    }
}
