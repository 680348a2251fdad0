//! What a load ended in, without what differs by chance: uids, times and generated names.

use std::collections::BTreeMap;
use std::time::Instant;

use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};
use trimtab_local::kinds::{ENDPOINTS, JOB, POD, REPLICA_SET};

use crate::bench::{Bench, PATIENCE};
use crate::driver::{Detail, Driver, place};

/// By kind, namespace and name.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct State(BTreeMap<String, Value>);

impl State {
    pub async fn read(driver: &Driver) -> Result<Self> {
        let mut state = BTreeMap::new();
        for kind in [REPLICA_SET, ENDPOINTS, JOB] {
            for object in driver.list(kind, Detail::Whole).await? {
                let (namespace, name) = place(&object);
                state.insert(format!("{} {namespace}/{name}", kind.name), essence(object));
            }
        }
        for pod in driver.list(POD, Detail::Metadata).await? {
            let (owner, finalizers) = (&pod["metadata"]["ownerReferences"][0]["name"], &pod["metadata"]["finalizers"]);
            let entry = format!("Pods of {}/{owner} with the finalizers {finalizers}", place(&pod).0);
            let count = state.entry(entry).or_insert(json!(0));
            *count = json!(count.as_u64().unwrap_or_default() + 1);
        }
        Ok(Self(state))
    }

    /// Fails with the first difference.
    pub fn ensure_equals(&self, other: &Self) -> Result<()> {
        match self.0.keys().chain(other.0.keys()).find(|key| self.0.get(*key) != other.0.get(*key)) {
            Some(key) => {
                bail!("the runs ended differently: {key} is {} and {}", json!(self.0.get(key)), json!(other.0.get(key)))
            }
            None => Ok(()),
        }
    }
}

fn essence(mut object: Value) -> Value {
    let mut status = object["status"].take();
    if let Some(status) = status.as_object_mut() {
        status.retain(|name, _| !name.ends_with("Time"));
        for condition in status.get_mut("conditions").and_then(Value::as_array_mut).into_iter().flatten() {
            *condition = json!([condition["type"], condition["status"], condition["reason"]]);
        }
    }
    let ports: Vec<_> = elements(&object["subsets"]).map(|subset| &subset["ports"]).collect();
    // Which addresses a Service over capacity keeps is the manager's choice.
    let is_cut = object["metadata"]["annotations"]["endpoints.kubernetes.io/over-capacity"].is_string();
    let lists = ["addresses", "notReadyAddresses"].map(|list| addresses(&object, list));
    json!([status, ports, lists.map(|list| if is_cut { json!(list.len()) } else { json!(list) })])
}

/// The sorted IPs in one of the lists of an Endpoints object.
pub fn addresses<'a>(endpoints: &'a Value, list: &str) -> Vec<&'a str> {
    let entries = elements(&endpoints["subsets"]).flat_map(|subset| elements(&subset[list]));
    let mut found: Vec<_> = entries.filter_map(|entry| entry["ip"].as_str()).collect();
    found.sort_unstable();
    found
}

fn elements(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// Waits until the manager rests, and every object of a kind passes a test.
pub async fn settle(bench: &mut Bench<'_>, kind: trimtab_local::Kind, is_done: impl Fn(&Value) -> bool) -> Result<()> {
    let started = Instant::now();
    loop {
        bench.rest().await?;
        let objects = bench.driver.list(kind, Detail::Whole).await?;
        let Some(late) = objects.iter().find(|object| !is_done(object)) else { return Ok(()) };
        ensure!(started.elapsed() < PATIENCE, "{} {:?} did not converge", kind.name, place(late));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn order_and_times_are_no_difference_but_a_count_or_an_address_is() {
        let state = |ips: [&str; 2], ready: u32, time: &str| {
            let subsets = json!([{"addresses": ips.map(|ip| json!({"ip": ip}))}]);
            let object = json!({"subsets": subsets, "status": {"ready": ready, "startTime": time}});
            State([("it".to_owned(), essence(object))].into())
        };
        let first = state(["a", "b"], 1, "noon");
        assert!(first.ensure_equals(&state(["b", "a"], 1, "dusk")).is_ok());
        assert!(first.ensure_equals(&state(["a", "c"], 1, "noon")).is_err());
        assert!(first.ensure_equals(&state(["a", "b"], 2, "noon")).is_err());
        assert!(first.ensure_equals(&State::default()).is_err());
    }
}
