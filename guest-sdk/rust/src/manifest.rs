//! What a plugin asks for.

use std::time::Duration;

use serde::Serialize;

use crate::plan::millis;
use crate::{Fields, Filter, Kind, Object, Webhook};

/// What a plugin reads, what it may do, and its controllers. The manifest asks; the operator grants.
///
/// Declarations add up. Each helper of [`Plan`](crate::Plan) names the method here that declares
/// all that it needs.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[must_use]
pub struct Manifest {
    manifest_version: u32,
    name: String,
    version: String,
    pub(crate) reads: Vec<Read>,
    pub(crate) writes: Vec<Write>,
    pub(crate) controllers: Vec<Controller>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) signing_keys: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    extra_rules: Vec<serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    memo_version: Option<u32>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    http: Vec<serde_json::Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) metrics: Vec<serde_json::Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    webhooks: Vec<Webhook>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) defines: Vec<serde_json::Value>,
    #[serde(skip)]
    narrowed: Vec<Kind>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Read {
    #[serde(flatten)]
    pub kind: Kind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fields: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub quiet: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selector: Option<Filter>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespaces: Option<Vec<String>>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub optional: bool,
}

impl Read {
    fn new(kind: Kind, fields: Option<Vec<String>>) -> Self {
        Self { kind, fields, quiet: Vec::new(), selector: None, namespaces: None, optional: false }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Write {
    #[serde(flatten)]
    pub kind: Kind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subresource: Option<String>,
    pub verbs: Vec<Permission>,
}

/// A verb, as in RBAC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Permission {
    /// For live reads and confirms.
    Get,
    /// For creates and applies.
    Create,
    /// For replaces.
    Update,
    /// For patches and applies.
    Patch,
    /// For deletes.
    Delete,
    /// For live lists.
    List,
    /// For emptying a Namespace that is being deleted.
    DeleteCollection,
    /// For GETs below an API group; see [`Manifest::queries`].
    Query,
}

impl Manifest {
    /// The name is a DNS label, and the version is for people.
    pub fn new(name: impl Into<String>, version: impl Into<String>) -> Self {
        Self {
            manifest_version: 1,
            name: name.into(),
            version: version.into(),
            reads: Vec::new(),
            writes: Vec::new(),
            controllers: Vec::new(),
            signing_keys: Vec::new(),
            extra_rules: Vec::new(),
            memo_version: None,
            http: Vec::new(),
            metrics: Vec::new(),
            webhooks: Vec::new(),
            defines: Vec::new(),
            narrowed: Vec::new(),
        }
    }

    /// Adds a controller, and reads its target and the kinds that wake it.
    pub fn controller(mut self, mut controller: Controller) -> Self {
        let reads = std::mem::take(&mut controller.reads);
        self.controllers.push(controller);
        reads.into_iter().fold(self, |manifest, (kind, fields)| manifest.reads_kind(kind, fields))
    }

    /// Adds a webhook. The plugin needs `export!(YourPlugin, webhooks)`.
    pub fn webhook(mut self, webhook: Webhook) -> Self {
        self.webhooks.push(webhook);
        self
    }

    /// For [`Plan::call`](crate::Plan::call) and [`Plan::http`](crate::Plan::http) to URLs that start so.
    pub fn calls(mut self, url: &str, methods: &[&str]) -> Self {
        self.http.push(serde_json::json!({"url": url, "methods": methods}));
        self
    }

    /// Reads `T`'s kind, with [`Object::FIELDS`].
    pub fn reads<T: Object>(self) -> Self {
        self.reads_kind(T::KIND, T::FIELDS)
    }

    /// Reads these paths of `T`'s kind, besides those declared elsewhere. A type that asks for the
    /// whole object, as k8s-openapi's do, no longer gets it.
    pub fn reads_fields<T: Object>(mut self, paths: &[&str]) -> Self {
        self.reads.retain(|read| read.kind != T::KIND || read.fields.is_some());
        self.narrowed.push(T::KIND);
        self.reads::<T>().read(T::KIND, Some(paths))
    }

    /// Reads a kind chosen at run time.
    pub fn reads_kind(self, kind: Kind, fields: Fields) -> Self {
        match fields {
            Fields::All if self.narrowed.contains(&kind) => self,
            Fields::All => self.read(kind, None),
            Fields::Only(paths) => self.read(kind, Some(paths)),
            Fields::Typed(fields) => match fields.paths() {
                Some(paths) => self.read(kind, Some(&Vec::from_iter(paths.iter().map(String::as_str)))),
                None => self.reads_kind(kind, Fields::All),
            },
        }
    }

    /// Has the API server send only the objects of a kind that match. All others read as absent. A test of a field must
    /// have one value, and the kind must support that field in field selectors.
    pub fn selecting(self, kind: Kind, selector: Filter) -> Self {
        self.narrow(Read { selector: Some(selector), ..Read::new(kind, Some(Vec::new())) })
    }

    /// Watches a kind only in these of the granted namespaces.
    pub fn in_namespaces(self, kind: Kind, namespaces: &[&str]) -> Self {
        let namespaces = Some(namespaces.iter().map(|name| (*name).to_owned()).collect());
        self.narrow(Read { namespaces, ..Read::new(kind, Some(Vec::new())) })
    }

    /// Sees these paths of a kind without being woken by them, unless they are also declared elsewhere.
    pub fn reads_quietly(self, kind: Kind, paths: &[&str]) -> Self {
        let quiet = paths.iter().map(|path| (*path).to_owned()).collect();
        self.narrow(Read { quiet, ..Read::new(kind, Some(Vec::new())) })
    }

    /// Runs whether or not this kind is served. While it is not, reading it is an error, so ask
    /// [`Snapshot::is_served`](crate::Snapshot::is_served) first. This declares what that needs.
    pub fn optional(self, kind: Kind) -> Self {
        self.reads::<crate::ApiResource>().narrow(Read { optional: true, ..Read::new(kind, Some(Vec::new())) })
    }

    /// For [`Plan::query`](crate::Plan::query) below this API group.
    pub fn queries(self, api_version: &str) -> Self {
        self.may_on(Kind::named(api_version, "*"), None, &[Permission::Query])
    }

    /// For [`Plan::sign_certificate`](crate::Plan::sign_certificate) and [`Plan::sign_token`](crate::Plan::sign_token)
    /// with the host's key of this name.
    pub fn signs_with(mut self, key: &str) -> Self {
        add(&mut self.signing_keys, key.to_owned());
        self
    }

    /// Adds a right that is no request to the plugin's roles: `approve`, `sign`, `attest`, `escalate` or `bind`. With no
    /// names, it is for every object of the resource.
    pub fn extra_rule(mut self, verb: &str, api_group: &str, resource: &str, names: &[&str]) -> Self {
        let rule =
            serde_json::json!({"verb": verb, "apiGroup": api_group, "resource": resource, "resourceNames": names});
        add(&mut self.extra_rules, rule);
        self
    }

    /// Lets memos outlive a swap with any version that gives the same number. Raise it when their format changes.
    pub fn memo_version(self, version: u32) -> Self {
        Self { memo_version: Some(version), ..self }
    }

    /// Asks for these verbs on `T`'s kind.
    pub fn may<T: Object>(self, verbs: &[Permission]) -> Self {
        self.may_on(T::KIND, None, verbs)
    }

    /// Asks for these verbs on a subresource, or on a kind chosen at run time.
    pub fn may_on(mut self, kind: Kind, subresource: Option<&str>, verbs: &[Permission]) -> Self {
        let same = |write: &Write| write.kind == kind && write.subresource.as_deref() == subresource;
        let at = self.writes.iter().position(same).unwrap_or_else(|| {
            self.writes.push(Write { kind, subresource: subresource.map(str::to_owned), verbs: Vec::new() });
            self.writes.len() - 1
        });
        for verb in verbs {
            add(&mut self.writes[at].verbs, *verb);
        }
        self
    }

    /// For [`Plan::apply`](crate::Plan::apply) and [`Plan::apply_child`](crate::Plan::apply_child). The
    /// kind is read too, which lets the host repair edits and skip applies that change nothing.
    pub fn applies<T: Object>(self) -> Self {
        self.reads::<T>().may::<T>(&[Permission::Create, Permission::Patch])
    }

    /// For [`Plan::set_status`](crate::Plan::set_status) and [`Object::generation`].
    pub fn writes_status<T: Object>(self) -> Self {
        let manifest = self.reads::<T>().read(T::KIND, Some(&["metadata.generation", "status"]));
        manifest.may_on(T::KIND, Some("status"), &[Permission::Patch])
    }

    /// For [`Plan::add_finalizer`](crate::Plan::add_finalizer),
    /// [`Plan::remove_finalizer`](crate::Plan::remove_finalizer) and [`Object::has_finalizer`].
    pub fn finalizes<T: Object>(self) -> Self {
        self.reads::<T>().read(T::KIND, Some(&["metadata.finalizers"])).may::<T>(&[Permission::Patch])
    }

    /// For a [`Claim`](crate::Claim) of `Child`ren by an `Owner`.
    pub fn claims<Owner: Object, Child: Object>(self) -> Self {
        self.may::<Owner>(&[Permission::Get]).reads::<Child>().may::<Child>(&[Permission::Patch])
    }

    fn narrow(mut self, read: Read) -> Self {
        add(&mut self.reads, read);
        self
    }

    pub(crate) fn read(mut self, kind: Kind, paths: Option<&[&str]>) -> Self {
        let same = |read: &Read| read.kind == kind && read.fields.is_some() == paths.is_some();
        let at = self.reads.iter().position(same).unwrap_or_else(|| {
            self.reads.push(Read::new(kind, paths.map(|_| Vec::new())));
            self.reads.len() - 1
        });
        if let (Some(fields), Some(paths)) = (&mut self.reads[at].fields, paths) {
            paths.iter().for_each(|path| add(fields, (*path).to_owned()));
        }
        self
    }
}

fn add<T: PartialEq>(set: &mut Vec<T>, item: T) {
    if !set.contains(&item) {
        set.push(item);
    }
}

/// One workqueue.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[must_use]
pub struct Controller {
    pub(crate) name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) target: Option<Kind>,
    filter: Filter,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    dangling_owners: bool,
    wake_by: Vec<WakeBy>,
    batch_ms: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    period_ms: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    retry: Option<Retry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    event_source: Option<String>,
    #[serde(skip)]
    reads: Vec<(Kind, Fields)>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Retry {
    initial_ms: u32,
    max_ms: u32,
}

impl Controller {
    /// Each object of `T`'s kind is a key. The name is a DNS label; keep it across versions, since
    /// field managers are named by it.
    pub fn of<T: Object>(name: impl Into<String>) -> Self {
        Self::of_kind(name, T::KIND, T::FIELDS)
    }

    /// As [`of`](Self::of), for a kind chosen at run time.
    pub fn of_kind(name: impl Into<String>, kind: Kind, fields: Fields) -> Self {
        Self { target: Some(kind.clone()), reads: vec![(kind, fields)], ..Self::singleton(name) }
    }

    /// A controller with no target and one key.
    pub fn singleton(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// Which targets are queued. One that leaves the filter is run once more.
    pub fn filter(self, filter: Filter) -> Self {
        Self { filter, ..self }
    }

    /// Queues only the targets that name an owner which the plugin's cache lacks, or which is being deleted.
    pub fn dangling_owners(self) -> Self {
        Self { dangling_owners: true, ..self }
    }

    /// Lets objects wake a key that has not read them, which finds leftovers whose target is gone.
    pub fn wake_by(mut self, rule: WakeBy) -> Self {
        self.reads.push((rule.kind.clone(), rule.fields));
        self.wake_by.push(rule);
        self
    }

    /// A key's first change runs at once; later ones within this period are folded into one run.
    pub fn batch(self, period: Duration) -> Self {
        Self { batch_ms: millis(period), ..self }
    }

    /// Runs every key at least this often.
    pub fn every(self, period: Duration) -> Self {
        Self { period_ms: Some(millis(period)), ..self }
    }

    /// The back-off, which doubles from `initial` to `max` with each failure in a row.
    pub fn retry(self, initial: Duration, max: Duration) -> Self {
        Self { retry: Some(Retry { initial_ms: millis(initial), max_ms: millis(max) }), ..self }
    }

    /// The component that Events name as their source. By default, the controller's name.
    pub fn event_source(self, component: impl Into<String>) -> Self {
        Self { event_source: Some(component.into()), ..self }
    }
}

/// Maps the objects of one kind to a controller's keys.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[must_use]
pub struct WakeBy {
    #[serde(flatten)]
    kind: Kind,
    by: Mapping,
    filter: Filter,
    at_start_only: bool,
    #[serde(skip)]
    fields: Fields,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
enum Mapping {
    Owner,
    Name,
    Label(String),
}

impl WakeBy {
    /// A `T` wakes its controlling owner, if that is of the target's kind.
    pub fn owner_of<T: Object>() -> Self {
        Self::new::<T>(Mapping::Owner)
    }

    /// A `T` wakes the key with its own name.
    pub fn name_of<T: Object>() -> Self {
        Self::new::<T>(Mapping::Name)
    }

    /// A `T` wakes the key that this label names.
    pub fn label_of<T: Object>(label: impl Into<String>) -> Self {
        Self::new::<T>(Mapping::Label(label.into()))
    }

    /// Which objects count.
    pub fn filter(self, filter: Filter) -> Self {
        Self { filter, ..self }
    }

    /// Only the objects that exist when the plugin starts count.
    pub fn at_start_only(self) -> Self {
        Self { at_start_only: true, ..self }
    }

    fn new<T: Object>(by: Mapping) -> Self {
        Self { kind: T::KIND, by, filter: Filter::new(), at_start_only: false, fields: T::FIELDS }
    }
}
