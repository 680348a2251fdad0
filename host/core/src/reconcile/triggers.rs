//! How objects turn into a controller's keys.

use crate::api::{ControllerSpec, Filter, Key, Kind, ManifestFlaw, Mapping, group_of};
use crate::cache::{Object, Selector, View};

/// How objects turn into one controller's keys. Kinds are indexes into the plugin's views.
#[derive(Debug)]
pub(crate) struct Triggers {
    pub target: Option<usize>,
    pub filter: Selector,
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
            Mapping::Label(label) => {
                let labels = object.metadata().labels?;
                Key::new(namespace, &labels.iter().find(|(name, _)| &name.0 == label)?.1.0)
            }
            Mapping::Owner => {
                let metadata = object.metadata();
                let owner = metadata.controller()?;
                let same = owner.kind == target.kind.kind && group_of(&owner.api_version) == target.kind.group();
                same.then(|| Key::new(namespace, &owner.name))?
            }
        };
        (!key.name.is_empty() && target.reaches(&key)).then_some(key)
    }
}

impl Triggers {
    pub fn new(controller: &ControllerSpec, views: &[View]) -> Result<Self, ManifestFlaw> {
        let watched = |kind: &Kind, filter: &Filter| {
            let view = views.iter().position(|view| &view.kind == kind).ok_or(ManifestFlaw::NotRead(kind.clone()))?;
            Ok::<_, ManifestFlaw>((view, Selector::new(None, &filter.labels, &filter.fields, &views[view].field_set)?))
        };
        if controller.retry.initial_ms == 0 || controller.retry.max_ms < controller.retry.initial_ms {
            return Err(ManifestFlaw::BackOff);
        }
        let Some(target) = &controller.target else {
            if !controller.wake_by.is_empty() || controller.filter != Filter::default() {
                return Err(ManifestFlaw::NoTarget);
            }
            return Ok(Self { target: None, filter: Selector::default(), wake_by: Vec::new() });
        };
        let (target, filter) = watched(target, &controller.filter)?;
        let wake_by = controller.wake_by.iter().map(|wake| {
            let (view, filter) = watched(&Kind::new(&wake.api_version, &wake.kind), &wake.filter)?;
            Ok(Trigger { view, filter, by: wake.by.clone(), at_start_only: wake.at_start_only })
        });
        Ok(Self { target: Some(target), filter, wake_by: wake_by.collect::<Result<_, ManifestFlaw>>()? })
    }
}
