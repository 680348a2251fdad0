//! How objects turn into a controller's keys.

use super::owners::has_dangling_owner;
use super::views::{ANY, Views};
use crate::api::{ControllerSpec, Filter, Key, Kind, ManifestFlaw, Mapping, group_of};
use crate::cache::{Object, Selector, Store, View};

/// How objects turn into one controller's keys. Kinds are indexes into the plugin's views.
#[derive(Debug)]
pub(crate) struct Triggers {
    pub target: Option<usize>,
    pub filter: Selector,
    pub dangling_owners: bool,
    pub wake_by: Vec<Trigger>,
}

#[derive(Debug)]
pub(crate) struct Trigger {
    pub view: usize,
    pub filter: Selector,
    pub by: Mapping,
    pub at_start_only: bool,
}

impl Trigger {
    /// The key that this object stands for, if any.
    pub fn key_for(&self, object: &Object, target: &View, namespaced: bool) -> Option<Key> {
        if !self.filter.matches(object) {
            return None;
        }
        let namespace = if namespaced { Some(object.key().namespace.as_deref()?) } else { None };
        let key = match &self.by {
            Mapping::Name => Key::new(namespace, &object.key().name),
            Mapping::Label(label) => object.with_metadata(|metadata| {
                Some(Key::new(namespace, &metadata.labels?.iter().find(|(name, _)| &name.0 == label)?.1.0))
            })?,
            Mapping::Owner => object.with_metadata(|metadata| {
                let owner = metadata.controller()?;
                let same = owner.kind == target.kind().kind && group_of(&owner.api_version) == target.kind().group();
                same.then(|| Key::new(namespace, &owner.name))
            })?,
        };
        (!key.name.is_empty() && target.reaches(&key)).then_some(key)
    }
}

impl Triggers {
    pub fn new(controller: &ControllerSpec, views: &[View], wildcard: Option<&View>) -> Result<Self, ManifestFlaw> {
        let watched = |kind: &Kind, filter: &Filter| {
            let mut all = views.iter().enumerate().chain(wildcard.map(|wildcard| (ANY, wildcard)));
            let (index, view) = all.find(|(_, view)| view.kind() == kind).ok_or(ManifestFlaw::NotRead(kind.clone()))?;
            if index == ANY && !controller.wake_by.is_empty() {
                return Err(ManifestFlaw::WildcardWakeBy);
            }
            Ok((index, Selector::new(None, &filter.labels, &filter.fields, &view.waking)?))
        };
        if controller.retry.initial_ms == 0 || controller.retry.max_ms < controller.retry.initial_ms {
            return Err(ManifestFlaw::BackOff);
        }
        let Some(target) = &controller.target else {
            if !controller.wake_by.is_empty() || controller.dangling_owners || controller.filter != Filter::default() {
                return Err(ManifestFlaw::NoTarget);
            }
            return Ok(Self { target: None, filter: Selector::default(), dangling_owners: false, wake_by: Vec::new() });
        };
        let (target, filter) = watched(target, &controller.filter)?;
        let wake_by = controller.wake_by.iter().map(|wake| {
            let (view, filter) = watched(&Kind::new(&wake.api_version, &wake.kind), &wake.filter)?;
            Ok(Trigger { view, filter, by: wake.by.clone(), at_start_only: wake.at_start_only })
        });
        let wake_by = wake_by.collect::<Result<_, ManifestFlaw>>()?;
        Ok(Self { target: Some(target), filter, dangling_owners: controller.dangling_owners, wake_by })
    }

    /// Whether the controller wants this target.
    pub fn takes<'s>(&self, object: &Object, views: &Views, store_of: &impl Fn(usize) -> Option<&'s Store>) -> bool {
        self.filter.matches(object) && (!self.dangling_owners || has_dangling_owner(object, views, store_of))
    }
}
