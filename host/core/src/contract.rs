//! A manifest that has been checked, held against its grant and made ready for use.

use std::sync::Arc;

use crate::grant::{Grant, Rule, Scope};
use crate::limits::{Limits, count_values};
use crate::manifest::{self, Filter, MANIFEST_VERSION, Manifest, Mapping, Permission};
use crate::names::{Key, Kind, ObjectRef, group_of, validate_label};
use crate::object::Object;
use crate::path::FieldPath;
use crate::projection::Projection;
use crate::selector::Selector;
use crate::store::Change;

const MAX_ENTRIES: usize = 256;
const MAX_FIELDS: usize = 2_000;
const MAX_BYTES: usize = 1 << 20;
const MAX_VALUES: usize = 20_000;

/// The terms on which one version of a plugin runs.
#[derive(Debug)]
pub struct Contract {
    /// The name that the operator runs it under.
    pub name: Arc<str>,
    /// What it asked for.
    pub manifest: Manifest,
    /// What the operator allows.
    pub grant: Grant,
    /// The operator's configuration, as JSON.
    pub config: String,
    /// What it may use.
    pub limits: Limits,
    /// What it sees of each kind that it reads.
    pub views: Vec<View>,
    pub(crate) controllers: Vec<Wiring>,
    asked: Grant,
}

/// What a plugin sees of one kind.
#[derive(Clone, Debug, PartialEq)]
pub struct View {
    /// The kind.
    pub kind: Kind,
    /// Which fields.
    pub projection: Arc<Projection>,
    /// Which namespaces.
    pub scope: Scope,
}

/// How objects turn into one controller's keys. Kinds are places in [`Contract::views`].
#[derive(Debug)]
pub(crate) struct Wiring {
    pub target: Option<usize>,
    pub filter: Selector,
    pub triggers: Vec<Trigger>,
}

#[derive(Debug)]
pub(crate) struct Trigger {
    pub view: usize,
    pub filter: Selector,
    pub by: Mapping,
    pub at_start_only: bool,
}

impl Manifest {
    /// Reads what `describe` returned.
    pub fn parse(json: &str) -> Result<Self, String> {
        if json.len() > MAX_BYTES || count_values(json) > MAX_VALUES {
            return Err(format!("the manifest has over {MAX_BYTES} bytes or {MAX_VALUES} values; split the plugin"));
        }
        let invalid = |error| format!("the manifest is not valid: {error}");
        let value: serde_json::Value = serde_json::from_str(json).map_err(invalid)?;
        match value.get("manifestVersion") {
            Some(version) if version != MANIFEST_VERSION => Err(format!(
                "the manifest has version {version} and this host reads {MANIFEST_VERSION}; upgrade Trimtab"
            )),
            _ => serde_json::from_value(value).map_err(invalid),
        }
    }
}

impl Contract {
    /// Checks a manifest, and that the grant gives all that it asks for.
    pub fn new(name: &str, manifest: Manifest, grant: Grant, config: String, limits: Limits) -> Result<Self, String> {
        let invalid = |cause| format!("the manifest is not valid: {cause}");
        validate_label("plugin name", name)?;
        validate(&manifest).map_err(invalid)?;
        grant.validate()?;
        let asked = Grant::asked_by(&manifest);
        let lacking: Vec<_> = grant.lacks(&asked).iter().map(Rule::to_string).collect();
        if !lacking.is_empty() {
            return Err(format!(
                "it asks for more than its grant: {}. If that is intended, add it to the grant",
                lacking.join("; ")
            ));
        }
        let views = views(&manifest, &grant).map_err(invalid)?;
        let controllers = manifest.controllers.iter().map(|controller| {
            wire(controller, &views).map_err(|cause| invalid(format!("controller {}: {cause}", controller.name)))
        });
        let controllers = controllers.collect::<Result<_, _>>()?;
        Ok(Self { name: name.into(), manifest, grant, config, limits, views, controllers, asked })
    }

    /// Whether the plugin may have seen a Secret's values, so that any of its output could hold them.
    pub fn handles_secrets(&self) -> bool {
        self.asked.rules.iter().any(|rule| rule.api_group.is_empty() && Kind::new("v1", &rule.kind).holds_secrets())
    }

    pub(crate) fn view_of(&self, kind: &Kind) -> Option<usize> {
        self.views.iter().position(|view| &view.kind == kind)
    }

    /// Refuses a verb that the manifest did not ask for, or that the grant does not give here.
    pub(crate) fn permit(&self, object: &ObjectRef, subresource: Option<&str>, verb: Permission) -> Result<(), String> {
        let on = || subresource.map_or(object.kind.to_string(), |part| format!("{}/{part}", object.kind));
        if self.asked.scope(&object.kind, subresource, verb).is_none() {
            return Err(format!("the manifest does not ask for {verb} on {}; add it to `writes`", on()));
        }
        let namespace = object.key.namespace.as_deref();
        match self.grant.scope(&object.kind, subresource, verb) {
            Some(scope) if scope.contains(namespace) => Ok(()),
            _ => Err(format!("the grant does not give {verb} on {} in {}", on(), namespace.unwrap_or("the cluster"))),
        }
    }
}

impl View {
    /// Whether a plugin with this view can tell the two states apart.
    pub(crate) fn notices(&self, change: &Change) -> bool {
        change.states().any(|object| self.reaches(object.key()))
            && !matches!((&change.old, &change.new), (Some(old), Some(new)) if old.looks_like(new, &self.projection))
    }

    pub(crate) fn reaches(&self, key: &Key) -> bool {
        self.scope.contains(key.namespace.as_deref())
    }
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

fn validate(manifest: &Manifest) -> Result<(), String> {
    validate_label("name", &manifest.name)?;
    let triggers: usize = manifest.controllers.iter().map(|controller| controller.wake_by.len() + 1).sum();
    let fields: usize = manifest.reads.iter().map(|read| read.fields.as_ref().map_or(0, Vec::len)).sum();
    if manifest.reads.len() + manifest.writes.len() + triggers > MAX_ENTRIES || fields > MAX_FIELDS {
        return Err(format!("it may have {MAX_ENTRIES} entries and {MAX_FIELDS} fields; split the plugin"));
    }
    if manifest.controllers.is_empty() {
        return Err("it has no controller".to_owned());
    }
    for (place, controller) in manifest.controllers.iter().enumerate() {
        validate_label("controller name", &controller.name)?;
        if manifest.controllers[..place].iter().any(|other| other.name == controller.name) {
            return Err(format!("two controllers are named {}", controller.name));
        }
    }
    for write in &manifest.writes {
        if write.verbs.contains(&Permission::Watch) {
            return Err(format!("`writes` has watch on {}; list the kind under `reads`", write.kind));
        }
        write.subresource.iter().try_for_each(|subresource| validate_label("subresource", subresource))?;
        if (&*write.api_version, &*write.kind) != ("*", "*") {
            Kind::new(&write.api_version, &write.kind).validate()?;
        } else if write.subresource.is_none() || write.verbs != [Permission::Get] {
            return Err("the kind * may be used only for get on a subresource".to_owned());
        }
    }
    Ok(())
}

fn views(manifest: &Manifest, grant: &Grant) -> Result<Vec<View>, String> {
    let mut views: Vec<View> = Vec::new();
    for read in &manifest.reads {
        let kind = Kind::new(&read.api_version, &read.kind);
        kind.validate()?;
        let projection = match &read.fields {
            None => Projection::whole(),
            Some(fields) => Projection::of(fields.iter().map(|field| declared(field)).collect::<Result<Vec<_>, _>>()?),
        };
        if let Some(view) = views.iter_mut().find(|view| view.kind == kind) {
            view.projection = Arc::new(view.projection.union(&projection));
        } else {
            let scope = grant.scope(&kind, None, Permission::Watch).ok_or(format!("{kind} is not granted"))?;
            views.push(View { kind, projection: Arc::new(projection), scope });
        }
    }
    Ok(views)
}

fn declared(field: &str) -> Result<FieldPath, String> {
    let path = FieldPath::parse(field)?;
    if path.starts_with(&["metadata", "managedFields"]) {
        return Err("metadata.managedFields is never cached; leave it out".to_owned());
    }
    Ok(path)
}

fn wire(controller: &manifest::Controller, views: &[View]) -> Result<Wiring, String> {
    let watched = |kind: &Kind, filter: &Filter| {
        let view = views.iter().position(|view| &view.kind == kind).ok_or(format!("{kind} is not under `reads`"))?;
        Ok::<_, String>((view, Selector::new(None, &filter.labels, &filter.fields, &views[view].projection)?))
    };
    if controller.retry.initial_ms == 0 || controller.retry.max_ms < controller.retry.initial_ms {
        return Err("retry needs an initialMs above 0 and a maxMs of at least that".to_owned());
    }
    let Some(target) = &controller.target else {
        if !controller.wake_by.is_empty() || controller.filter != Filter::default() {
            return Err("`filter` and `wakeBy` need a target".to_owned());
        }
        return Ok(Wiring { target: None, filter: Selector::default(), triggers: Vec::new() });
    };
    let (target, filter) = watched(target, &controller.filter)?;
    let triggers = controller.wake_by.iter().map(|wake| {
        let (view, filter) = watched(&Kind::new(&wake.api_version, &wake.kind), &wake.filter)?;
        Ok(Trigger { view, filter, by: wake.by.clone(), at_start_only: wake.at_start_only })
    });
    Ok(Wiring { target: Some(target), filter, triggers: triggers.collect::<Result<_, String>>()? })
}
