//! The ReplicaSet plugin compiled into this program, reading the same snapshot as its component does.

use std::cell::RefCell;

use anyhow::{Result, ensure};
use trimtab_core::api::{self, Inputs, Operator, Plan, Query, Requirement};
use trimtab_core::reconcile::Snapshot;
use trimtab_plugin_replicaset::ReplicaSets;
use trimtab_sdk::component::bindings::trimtab::plugin::types as wit;
use trimtab_sdk::component::{Source, run};
use trimtab_sdk::{Key, Kind, ObjectRef, Time};

/// Fails unless there is nothing to do.
pub fn reconcile(snapshot: Snapshot) -> Result<(Plan, Snapshot)> {
    let source = Native(RefCell::new(snapshot));
    let plan = wit::Plan::from(run::<ReplicaSets>("{}", &source));
    ensure!(plan.actions.is_empty() && matches!(plan.verdict, wit::Verdict::Done), "the native plan is {plan:?}");
    Ok((Plan::default(), source.0.into_inner()))
}

struct Native(RefCell<Snapshot>);

impl Source for Native {
    fn controller(&self) -> String {
        self.0.borrow().controller().to_owned()
    }

    fn key(&self) -> Key {
        let api::Key { namespace, name } = self.0.borrow().key().clone();
        Key { namespace: namespace.map(Into::into), name: name.into() }
    }

    fn target(&self) -> Option<String> {
        self.0.borrow_mut().target()
    }

    fn get(&self, ObjectRef { kind, key }: ObjectRef) -> Result<Option<String>, String> {
        let key = api::Key::new(key.namespace.as_deref(), &key.name);
        self.0.borrow_mut().get(api::ObjectRef { kind: kind_of(kind), key }).map_err(|error| error.to_string())
    }

    fn select(&self, kind: Kind, query: trimtab_sdk::Query) -> Result<Vec<String>, String> {
        let wit::Query { namespace, labels, fields } = query.into();
        let [labels, fields] = [labels, fields].map(|list| list.into_iter().map(requirement_of).collect());
        self.0
            .borrow_mut()
            .select(kind_of(kind), Query { namespace, labels, fields })
            .map_err(|error| error.to_string())
    }

    fn now(&self) -> Time {
        Time::from_unix_ms(self.0.borrow().now_ms() as i64)
    }

    fn random_bytes(&self, length: u32) -> Vec<u8> {
        self.0.borrow().seed().into_iter().cycle().take(length as usize).collect()
    }

    fn memo(&self) -> Vec<u8> {
        self.0.borrow().memo().to_vec()
    }

    fn outcomes(&self) -> Vec<String> {
        self.0.borrow().outcomes()
    }
}

fn kind_of(kind: Kind) -> api::Kind {
    api::Kind::new(&*kind.api_version, &*kind.kind)
}

fn requirement_of(wit::Requirement { key, operator, values }: wit::Requirement) -> Requirement {
    let operator = match operator {
        wit::Operator::OneOf => Operator::OneOf,
        wit::Operator::NoneOf => Operator::NoneOf,
        wit::Operator::Exists => Operator::Exists,
        wit::Operator::Absent => Operator::Absent,
    };
    Requirement { key, operator, values }
}
