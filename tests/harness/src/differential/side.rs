//! One scenario's namespace on one of the two clusters.

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use kube::Client;
use kube::api::Patch;
use serde_json::Value;
use tokio::time::{Duration, Instant, sleep};
use trimtab_local::kinds::{NAMESPACE, POD};
use trimtab_local::{Collection, Kind};

use super::act::{Act, Deletion};
use super::kubelet;
use super::mirror::{self, Contents, Mirror, metadata};
use super::normalise::{Rules, normalise};
use super::pick::Pick;
use super::scenario::{AGO, OWN, Step, UID_OF};
use super::view::View;
use crate::name_of;

const PODS_AT_ONCE: usize = 4;

pub(super) struct Side {
    pub client: Client,
    pub mirror: Mirror,
    pub namespace: String,
    pub rules: Rules,
    /// How many Pods have been acted on.
    pub serial: u32,
}

impl Side {
    pub fn view(&self) -> View {
        normalise(&self.mirror.contents(&self.namespace), &self.rules).view
    }

    pub fn changed(&self) -> Option<Instant> {
        self.mirror.changed(&self.namespace)
    }

    /// Takes a step. Unless it follows a quiet point, the mirror may be behind, and the cluster is asked instead.
    pub async fn take(&mut self, step: &Step, now: Timestamp, after_quiet: bool) -> Result<()> {
        let mut contents = self.mirror.contents(&self.namespace);
        let needs_uids = step.to_string().contains(UID_OF);
        let needed = |kind: &Kind| (needs_uids && kind.namespaced) || (*kind == POD && matches!(step, Step::Pods(..)));
        for kind in mirror::kinds().filter(|kind| !after_quiet && needed(kind)) {
            contents.refresh(kind, self.objects(kind).list("").await?);
        }
        let own = |text: &str| text.replace(OWN, &self.namespace);
        let filled = |value: &Value| fill(serde_json::from_str(&own(&value.to_string()))?, &contents, now);
        let place = |kind: &Kind, name: &str| match name.split_once('/') {
            Some((namespace, name)) => (Collection::new(&self.client, *kind, Some(namespace)), name.to_owned()),
            None => (self.objects(*kind), self.real_name(&contents, *kind, &own(name))),
        };
        match step {
            Step::Create(kind, object) => {
                let namespace = object["metadata"]["namespace"].as_str().or(Some(&self.namespace));
                let created = Collection::new(&self.client, *kind, namespace).create(filled(object)?).await?;
                if mirror::kinds().all(|followed| followed != *kind) {
                    self.mirror.note_unfollowed(&self.namespace, *kind, &created);
                }
                created
            }
            Step::Patch(kind, name, patch) => {
                let (objects, name) = place(kind, name);
                objects.patch(&name, &Patch::Merge(filled(patch)?)).await?
            }
            Step::PatchSubresource(kind, name, subresource, patch) => {
                let (objects, name) = place(kind, name);
                objects.patch_subresource(&name, subresource, &Patch::Merge(filled(patch)?)).await?
            }
            Step::Delete(kind, name, options) => {
                let (objects, name) = place(kind, name);
                objects.delete(&name, options).await?
            }
            Step::Pods(pick, act) => {
                let edit = act.edit.as_ref().map(filled).transpose()?;
                let status = act.status.as_ref().map(filled).transpose()?;
                return self.act(&contents, pick, &Act { edit, status, ..*act.clone() }, now).await;
            }
            Step::Wait(seconds) => {
                sleep(Duration::from_secs((*seconds).into())).await;
                return Ok(());
            }
        };
        Ok(())
    }

    async fn act(&mut self, contents: &Contents, pick: &Pick, act: &Act, now: Timestamp) -> Result<()> {
        let normalised = normalise(contents, &self.rules);
        let picked = normalised.view.pods(pick);
        ensure!(!picked.is_empty(), "it picks no Pod");
        if let Some(Deletion::Eviction) = act.deletion {
            // The client would repeat a refused eviction for many minutes.
            let budgets = normalised.view.all(crate::kinds::POD_DISRUPTION_BUDGET);
            ensure!(budgets.iter().all(|budget| budget["status"]["disruptionsAllowed"] != 0), "a budget forbids it");
        }
        let (pods, first) = (self.objects(POD), self.serial);
        self.serial += u32::try_from(picked.len())?;
        let perform = |(pod, serial): (&Value, u32)| {
            let mut key = (POD.name, name_of(pod).to_owned());
            if let Some(name) = normalised.real_names.get(&key) {
                key.1.clone_from(name);
            }
            kubelet::perform(&pods, &contents.objects[&key], act, serial, now)
        };
        let writes = stream::iter(picked.into_iter().zip(first..)).map(perform);
        Ok(writes.buffer_unordered(PODS_AT_ONCE).try_collect().await?)
    }

    fn real_name(&self, contents: &Contents, kind: Kind, name: &str) -> String {
        if kind == NAMESPACE && name.is_empty() {
            return self.namespace.clone();
        }
        let is_real = contents.objects.contains_key(&(kind.name, name.into()));
        let real = (!is_real).then(|| normalise(contents, &self.rules).real_names.remove(&(kind.name, name.into())));
        real.flatten().unwrap_or_else(|| name.to_owned())
    }

    pub fn objects(&self, kind: Kind) -> Collection {
        Collection::new(&self.client, kind, Some(&self.namespace))
    }
}

/// Puts in the values that [`ago`](super::ago) and [`uid_of`](super::uid_of) stand for.
fn fill(mut value: Value, contents: &Contents, now: Timestamp) -> Result<Value> {
    let parts: Vec<&mut Value> = match &mut value {
        Value::Object(members) => members.values_mut().collect(),
        Value::Array(items) => items.iter_mut().collect(),
        Value::String(text) => {
            if let Some(seconds) = text.strip_prefix(AGO) {
                *text = kubelet::time(now, seconds.parse()?);
            } else if let Some(wanted) = text.strip_prefix(UID_OF) {
                let found = contents.objects.iter().find(|((kind, name), _)| format!("{kind} {name}") == wanted);
                let former = contents.former.iter().find(|(_, (kind, name))| format!("{kind} {name}") == wanted);
                let uid = found.map(|(_, object)| metadata(object, "uid")).or(former.map(|(uid, _)| uid.as_str()));
                *text = uid.with_context(|| format!("there is no {wanted}"))?.to_owned();
            }
            Vec::new()
        }
        _ => Vec::new(),
    };
    for part in parts {
        *part = fill(part.take(), contents, now)?;
    }
    Ok(value)
}
