//! Joins a plugin to the component interface. Public only for [`export!`](crate::export) and Trimtab's own
//! benchmark: it may change in any release.

use std::marker::PhantomData;

use self::bindings::trimtab::plugin::{snapshot as host, types as wit};
use crate::plan::{Action, Effect};
pub use crate::plugin::run;
use crate::query::Requirement;
pub use crate::snapshot::Source;
use crate::{Is, Key, Kind, ObjectRef, Plan, Plugin, Query, Time, Verb, Verdict, log, plugin};

#[allow(missing_docs, unsafe_code, clippy::all, reason = "generated")]
pub mod bindings {
    wit_bindgen::generate!({
        path: "wit",
        world: "reconciler",
        pub_export_macro: true,
        export_macro_name: "export_reconciler",
    });
}

#[allow(missing_docs, unsafe_code, clippy::all, reason = "generated")]
pub mod webhook_bindings {
    wit_bindgen::generate!({
        path: "wit",
        world: "webhooks",
        pub_export_macro: true,
        export_macro_name: "export_webhooks",
    });
}

/// The exports of the component made from `P`.
pub struct Component<P>(PhantomData<P>);

impl<P: Plugin> bindings::Guest for Component<P> {
    fn describe(config: String) -> Result<String, String> {
        log_panics();
        let manifest = plugin::configure::<P>(&config).and_then(|plugin| plugin.describe());
        manifest.and_then(|manifest| Ok(serde_json::to_string(&manifest)?)).map_err(|error| error.message)
    }

    fn reconcile() -> wit::Plan {
        log_panics();
        run::<P>(&host::config(), &Host).into()
    }
}

impl<P: Plugin> webhook_bindings::Guest for Component<P> {
    fn webhook(name: String, config: String, request: String) -> Result<String, String> {
        log_panics();
        plugin::answer::<P>(&name, &config, &request).map_err(|error| error.message)
    }
}

/// On this target a panic's text would otherwise vanish.
fn log_panics() {
    std::panic::set_hook(Box::new(|panic| log::error(panic)));
}

struct Host;

impl Source for Host {
    fn controller(&self) -> String {
        host::controller()
    }

    fn key(&self) -> Key {
        let wit::ObjectKey { namespace, name } = host::current_key();
        Key { namespace, name }
    }

    fn target(&self) -> Option<String> {
        host::target()
    }

    fn get(&self, object: ObjectRef) -> Result<Option<String>, String> {
        host::get(&object.into())
    }

    fn select(&self, kind: Kind, query: Query) -> Result<Vec<String>, String> {
        host::select(&kind.into(), &query.into())
    }

    fn now(&self) -> Time {
        Time::from_unix_ms(host::now_ms().try_into().unwrap_or(i64::MAX))
    }

    fn random_bytes(&self, length: u32) -> Vec<u8> {
        host::random_bytes(length)
    }

    fn memo(&self) -> Vec<u8> {
        host::memo()
    }

    fn outcomes(&self) -> Vec<String> {
        host::outcomes()
    }
}

impl From<Kind> for wit::ResourceKind {
    fn from(kind: Kind) -> Self {
        Self { api_version: kind.api_version.into_owned(), kind: kind.kind.into_owned() }
    }
}

impl From<ObjectRef> for wit::ObjectRef {
    fn from(ObjectRef { kind, key }: ObjectRef) -> Self {
        Self { kind: kind.into(), key: wit::ObjectKey { namespace: key.namespace, name: key.name } }
    }
}

impl From<Query> for wit::Query {
    fn from(Query { namespace, filter }: Query) -> Self {
        let all = |requirements: Vec<Requirement>| requirements.into_iter().map(Into::into).collect();
        Self { namespace, labels: all(filter.labels), fields: all(filter.fields) }
    }
}

impl From<Requirement> for wit::Requirement {
    fn from(Requirement { key, is }: Requirement) -> Self {
        let (operator, values) = match is {
            Is::OneOf(values) => (wit::Operator::OneOf, values),
            Is::NoneOf(values) => (wit::Operator::NoneOf, values),
            Is::Present => (wit::Operator::Exists, Vec::new()),
            Is::Absent => (wit::Operator::Absent, Vec::new()),
        };
        Self { key, operator, values }
    }
}

impl From<Verb> for wit::Verb {
    fn from(verb: Verb) -> Self {
        match verb {
            Verb::Get => Self::Get,
            Verb::Create => Self::Create,
            Verb::Replace => Self::Replace,
            Verb::Apply => Self::Apply,
            Verb::MergePatch => Self::MergePatch,
            Verb::StrategicPatch => Self::StrategicPatch,
            Verb::JsonPatch => Self::JsonPatch,
            Verb::Delete => Self::Delete,
        }
    }
}

impl From<Action> for wit::Action {
    fn from(Action { effect, options, after, id }: Action) -> Self {
        let effect = match effect {
            Effect::Request { verb, object, subresource, body } => wit::Effect::Request(wit::Request {
                verb: verb.into(),
                object: object.into(),
                subresource,
                body,
                options: options.to_json(),
            }),
            Effect::Confirm(object, uid) => wit::Effect::Confirm((object.into(), uid)),
            Effect::Event { about, warning, reason, message } => {
                wit::Effect::Event(wit::Event { about: about.map(Into::into), warning, reason, message })
            }
            Effect::Remember(memo) => wit::Effect::Remember(memo),
            Effect::Extension(name, argument) => wit::Effect::Extension((name, options.added_to(argument).to_string())),
        };
        Self { effect, after, id }
    }
}

impl From<Plan> for wit::Plan {
    fn from(plan: Plan) -> Self {
        Self {
            requeue_after_ms: plan.requeue_after_ms(),
            actions: plan.actions.into_iter().map(Into::into).collect(),
            verdict: match plan.verdict {
                Verdict::Done => wit::Verdict::Done,
                Verdict::Retry(why) => wit::Verdict::Retry(why),
                Verdict::Terminal(why) => wit::Verdict::Terminal(why),
            },
        }
    }
}
