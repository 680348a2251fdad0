//! The WIT's types, and their translation to and from the core's.

#[allow(unsafe_code, reason = "generated")]
mod generated {
    wasmtime::component::bindgen!({
        path: "../../wit/reconciler.wit",
        world: "reconciler",
        imports: { default: trappable },
    });
}

pub(crate) use generated::trimtab::plugin::{log, snapshot, types as wit};
pub(crate) use generated::{Reconciler, ReconcilerPre};

use trimtab_core::api::{
    Action, Effect, Event, Key, Kind, ObjectRef, Operator, Plan, Query, Request, Requirement, Verb, Verdict,
};

impl From<wit::ResourceKind> for Kind {
    fn from(kind: wit::ResourceKind) -> Self {
        Self { api_version: kind.api_version, kind: kind.kind }
    }
}

impl From<&Key> for wit::ObjectKey {
    fn from(key: &Key) -> Self {
        Self { namespace: key.namespace.as_deref().map(str::to_owned), name: key.name.to_string() }
    }
}

impl From<wit::ObjectRef> for ObjectRef {
    fn from(object: wit::ObjectRef) -> Self {
        Self { kind: object.kind.into(), key: Key::new(object.key.namespace.as_deref(), &object.key.name) }
    }
}

impl From<wit::Requirement> for Requirement {
    fn from(requirement: wit::Requirement) -> Self {
        let operator = match requirement.operator {
            wit::Operator::OneOf => Operator::OneOf,
            wit::Operator::NoneOf => Operator::NoneOf,
            wit::Operator::Exists => Operator::Exists,
            wit::Operator::Absent => Operator::Absent,
        };
        Self { key: requirement.key, operator, values: requirement.values }
    }
}

impl From<wit::Query> for Query {
    fn from(query: wit::Query) -> Self {
        Self {
            namespace: query.namespace,
            labels: query.labels.into_iter().map(Into::into).collect(),
            fields: query.fields.into_iter().map(Into::into).collect(),
        }
    }
}

impl From<wit::Verb> for Verb {
    fn from(verb: wit::Verb) -> Self {
        match verb {
            wit::Verb::Get => Self::Get,
            wit::Verb::Create => Self::Create,
            wit::Verb::Replace => Self::Replace,
            wit::Verb::Apply => Self::Apply,
            wit::Verb::MergePatch => Self::MergePatch,
            wit::Verb::StrategicPatch => Self::StrategicPatch,
            wit::Verb::JsonPatch => Self::JsonPatch,
            wit::Verb::Delete => Self::Delete,
        }
    }
}

impl From<wit::Effect> for Effect {
    fn from(effect: wit::Effect) -> Self {
        match effect {
            wit::Effect::Request(request) => Self::Request(Request {
                verb: request.verb.into(),
                object: request.object.into(),
                subresource: request.subresource,
                body: request.body,
                options: request.options,
            }),
            wit::Effect::Confirm((object, uid)) => Self::Confirm(object.into(), uid),
            wit::Effect::Event(event) => Self::Event(Event {
                about: event.about.map(Into::into),
                warning: event.warning,
                reason: event.reason,
                message: event.message,
            }),
            wit::Effect::Remember(memo) => Self::Remember(memo),
            wit::Effect::Extension((name, argument)) => Self::Extension(name, argument),
        }
    }
}

impl From<wit::Plan> for Plan {
    fn from(plan: wit::Plan) -> Self {
        let action = |action: wit::Action| Action { effect: action.effect.into(), after: action.after, id: action.id };
        let verdict = match plan.verdict {
            wit::Verdict::Done => Verdict::Done,
            wit::Verdict::Retry(reason) => Verdict::Retry(reason),
            wit::Verdict::Terminal(reason) => Verdict::Terminal(reason),
        };
        Self {
            actions: plan.actions.into_iter().map(action).collect(),
            verdict,
            requeue_after_ms: plan.requeue_after_ms,
        }
    }
}
