//! The stand-in for the host's snapshot.

use std::cell::Cell;
use std::time::Duration;

use serde_json::Value;

use super::fields::FieldSet;
use super::{Scenario, place_of};
use crate::manifest::Read;
use crate::query::Requirement;
use crate::snapshot::Source;
use crate::{Is, Key, Kind, Manifest, ObjectRef, Query, Time};

pub(super) struct Host<'a> {
    pub scenario: &'a Scenario,
    pub manifest: &'a Manifest,
    pub controller: &'a crate::Controller,
    pub key: Key,
    pub random: Cell<u64>,
}

/// The entries of `reads` through which a kind is read.
struct View<'a> {
    kind: &'a Kind,
    reads: Vec<&'a Read>,
}

impl Host<'_> {
    fn view<'v>(&'v self, kind: &'v Kind, namespace: Option<&str>) -> Result<View<'v>, String> {
        let entries = |kind: &Kind| Vec::from_iter(self.manifest.reads.iter().filter(|read| read.kind == *kind));
        let reads = [entries(kind), entries(&Kind::ANY)].into_iter().find(|reads| !reads.is_empty());
        let name = format!("{} {}", kind.api_version, kind.kind);
        let view = View { kind, reads: reads.ok_or_else(|| format!("the manifest does not read {name}; declare it"))? };
        if self.scenario.unreadable.contains(kind) {
            return Err(format!("{name} cannot be read now"));
        }
        if view.reaches(namespace) { Ok(view) } else { Err(format!("{name} is not read in {namespace:?}")) }
    }

    fn objects<'v>(&'v self, view: &'v View) -> impl Iterator<Item = (ObjectRef, &'v Value)> {
        let placed = self.scenario.objects.iter().map(|object| (place_of(object), object));
        placed.filter(|(place, object)| view.holds(place, object) && !self.scenario.unreadable.contains(&place.kind))
    }
}

impl<'a> View<'a> {
    fn fields(&self) -> FieldSet<'a> {
        let lists: Option<Vec<_>> = self.reads.iter().map(|read| read.fields.as_ref()).collect();
        let quiet = self.reads.iter().flat_map(|read| &read.quiet);
        lists.map_or_else(FieldSet::whole, |lists| {
            let labels = (self.reads[0].kind != Kind::ANY).then_some("metadata.labels");
            FieldSet::of(lists.into_iter().flatten().chain(quiet).map(String::as_str).chain(labels))
        })
    }

    fn reaches(&self, namespace: Option<&str>) -> bool {
        let mut lists = self.reads.iter().filter_map(|read| read.namespaces.as_ref());
        namespace.is_none_or(|namespace| lists.all(|list| list.iter().any(|listed| listed == namespace)))
    }

    fn holds(&self, ObjectRef { kind, key }: &ObjectRef, object: &Value) -> bool {
        let is_of_kind = match self.reads[0].kind == Kind::ANY {
            true if *self.kind == Kind::ANY => kind.group() != "trimtab.dev" || !kind.kind.starts_with("API"),
            true => kind.kind == self.kind.kind && kind.group() == self.kind.group(),
            false => kind == self.kind,
        };
        let mut selectors = self.reads.iter().filter_map(|read| read.selector.as_ref());
        is_of_kind
            && self.reaches(key.namespace.as_deref())
            && selectors.all(|selector| {
                has_labels(object, &selector.labels) && selector.fields.iter().all(|test| is_selected(object, test))
            })
    }
}

fn has_labels(object: &Value, tests: &[Requirement]) -> bool {
    tests.iter().all(|test| test.is.holds_for(&object["metadata"]["labels"][&test.key].as_str().map(str::to_owned)))
}

/// To a field selector, an absent field has its type's zero value.
fn is_selected(object: &Value, Requirement { key, is }: &Requirement) -> bool {
    match key.split('.').fold(object, |value, name| &value[name]) {
        Value::Null => is.holds_for(&["", "false", "0"].map(str::to_owned)) && *is != Is::Present,
        Value::String(text) => is.holds_for([text]),
        other => is.holds_for([&other.to_string()]),
    }
}

impl Source for Host<'_> {
    fn controller(&self) -> String {
        self.controller.name.clone()
    }

    fn key(&self) -> Key {
        self.key.clone()
    }

    fn target(&self) -> Option<String> {
        let view = self.view(self.controller.target.as_ref()?, self.key.namespace.as_deref()).ok()?;
        let name = |place: &ObjectRef| match *view.kind == Kind::ANY {
            true => format!("{}/{}", place.kind.qualified_name(), place.key.name),
            false => place.key.name.clone(),
        };
        let is_target = |place: &ObjectRef| place.key.namespace == self.key.namespace && name(place) == self.key.name;
        let (_, target) = self.objects(&view).find(|(place, _)| is_target(place))?;
        Some(view.fields().prune(target).to_string())
    }

    fn get(&self, ObjectRef { kind, key }: ObjectRef) -> Result<Option<String>, String> {
        let view = self.view(&kind, key.namespace.as_deref())?;
        let found = self.objects(&view).find(|(place, _)| place.key == key);
        Ok(found.map(|(_, object)| view.fields().prune(object).to_string()))
    }

    fn select(&self, kind: Kind, Query { namespace, filter }: Query) -> Result<Vec<String>, String> {
        let view = self.view(&kind, namespace.as_deref())?;
        let declared = view.fields();
        let tested: Result<Vec<_>, _> = filter.fields.iter().map(|test| declared.tested(&test.key)).collect();
        let refusal = |cause| format!("a query of {} is refused: {cause}", kind.kind);
        let tested = tested.map_err(refusal)?;
        for Requirement { key, .. } in filter.labels.iter().filter(|_| view.reads[0].kind == Kind::ANY) {
            declared.tested(&format!("metadata.labels[\"{key}\"]")).map_err(refusal)?;
        }
        let mut found: Vec<_> = self.objects(&view).collect();
        found.retain(|(place, object)| {
            (namespace.is_none() || namespace == place.key.namespace)
                && has_labels(object, &filter.labels)
                && filter.fields.iter().zip(&tested).all(|(test, field)| test.is.holds_for(&field.values(object)))
        });
        found.sort_by(|(a, _), (b, _)| {
            (&a.key, &a.kind.kind, &a.kind.api_version).cmp(&(&b.key, &b.kind.kind, &b.kind.api_version))
        });
        Ok(found.iter().map(|(_, object)| declared.prune(object).to_string()).collect())
    }

    fn now(&self) -> Time {
        self.scenario.now
    }

    fn monotonic(&self) -> Duration {
        self.scenario.monotonic
    }

    /// The same in every run, so that tests can assert on the result.
    fn random_bytes(&self, length: u32) -> Vec<u8> {
        let next = |_| {
            self.random.update(|state| state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1));
            self.random.get().to_be_bytes()[0]
        };
        (0..length).map(next).collect()
    }

    fn memo(&self) -> Vec<u8> {
        self.scenario.memo.clone()
    }

    fn outcomes(&self) -> Vec<String> {
        self.scenario.outcomes.iter().map(Value::to_string).collect()
    }
}
