//! From a manifest's `reads` to views.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::api::{
    CLUSTER_LABEL, Filter, Grant, Kind, Manifest, ManifestFlaw, Operator, Permission, Read, Requirement, Scope,
    validate_label,
};
use crate::cache::{Collection, View, WatchSelector};
use crate::json::{FieldPath, FieldSet};

/// It holds a copy of the whole object, a Secret's values included.
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// One view for each kind that the manifest reads in the host's own cluster, `*` included.
pub(super) fn views_of(manifest: &Manifest, grant: &Grant) -> Result<Vec<View>, ManifestFlaw> {
    let (own, of_members): (Vec<_>, Vec<_>) = by_kind(manifest).into_iter().partition(|it| it.0.cluster().is_none());
    // So that a flaw shows before any cluster has joined.
    for (kind, reads) in of_members {
        view(kind.in_cluster("any"), &reads, &Grant::asked_by(manifest))?;
    }
    own.into_iter().map(|(kind, reads)| view(kind, &reads, grant)).collect()
}

/// One view for each kind that the manifest reads in member clusters, and that the grant gives in this one.
pub(super) fn member_views(manifest: &Manifest, grant: &Grant, cluster: &str) -> Vec<View> {
    let of_members = by_kind(manifest).into_iter().filter(|(kind, _)| kind.cluster().is_some());
    let here = of_members.map(|(kind, reads)| (kind.in_cluster(cluster), reads));
    let granted = here.filter(|(kind, _)| grant.scope(kind, None, Permission::Watch).is_some());
    granted.filter_map(|(kind, reads)| view(kind, &reads, grant).ok()).collect()
}

fn by_kind(manifest: &Manifest) -> Vec<(Kind, Vec<&Read>)> {
    let mut entries: Vec<(Kind, Vec<&Read>)> = Vec::new();
    for read in &manifest.reads {
        let kind = Kind::new(&read.api_version, &read.kind);
        match entries.iter_mut().find(|(other, _)| *other == kind) {
            Some((_, reads)) => reads.push(read),
            None => entries.push((kind, vec![read])),
        }
    }
    entries
}

fn view(kind: Kind, reads: &[&Read], grant: &Grant) -> Result<View, ManifestFlaw> {
    let granted = grant.named_clusters().filter(|_| kind == Kind::of_clusters()).map(|names| {
        let (key, values) = (CLUSTER_LABEL.to_owned(), names.into_iter().cloned().collect());
        Filter { labels: vec![Requirement { key, operator: Operator::OneOf, values }], fields: Vec::new() }
    });
    let selector = WatchSelector::new(reads.iter().filter_map(|read| read.selector.as_ref()).chain(&granted))?;
    // One member's trouble stops no plugin.
    let is_optional = kind.cluster().is_some() || reads.iter().any(|read| read.optional);
    let fields: Option<Vec<_>> = reads.iter().map(|read| read.fields.as_ref()).collect();
    let listed = || reads.iter().flat_map(|read| read.fields.iter().flatten());
    let quiet = reads.iter().flat_map(|read| &read.quiet);
    // The labels of all of a cluster's objects would be a quarter of the cache.
    let set_of = if kind.is_wildcard() { FieldSet::only } else { FieldSet::of };
    let (waking, field_set) = (set_of(paths(listed())?), set_of(paths(listed().chain(quiet))?));
    let (waking, field_set) =
        if fields.is_some() { (waking, field_set) } else { (FieldSet::whole(), FieldSet::whole()) };
    if kind.is_wildcard() {
        check_wildcard_fields(&field_set)?;
    } else {
        kind.validate()?;
    }
    if (kind.is_wildcard() || kind.is_discovery()) && selector.is_some() {
        return Err(ManifestFlaw::NeedlessSelector(kind));
    }

    let mut scope = match grant.scope(&kind, None, Permission::Watch) {
        _ if kind.is_discovery() => Scope::Everywhere,
        scope => scope.unwrap_or(Scope::Namespaces(BTreeSet::new())),
    };
    for namespaces in reads.iter().filter_map(|read| read.namespaces.as_ref()) {
        namespaces.iter().try_for_each(|namespace| validate_label("namespace", namespace))?;
        scope = Scope::Namespaces(namespaces.iter().filter(|name| scope.contains(Some(name))).cloned().collect());
        if scope == Scope::Namespaces(BTreeSet::new()) {
            return Err(ManifestFlaw::NoNamespace(kind));
        }
    }
    Ok(View {
        is_optional: is_optional && !kind.is_discovery() && kind != Kind::of_clusters(),
        collection: Collection { kind, selector: selector.map(Arc::new) },
        field_set: Arc::new(field_set),
        waking: Arc::new(waking),
        scope,
    })
}

/// The set of these paths.
pub(crate) fn declared<'a>(fields: impl Iterator<Item = &'a String>) -> Result<FieldSet, ManifestFlaw> {
    paths(fields).map(FieldSet::of)
}

fn paths<'a>(fields: impl Iterator<Item = &'a String>) -> Result<Vec<FieldPath>, ManifestFlaw> {
    let path = |field: &String| match FieldPath::parse(field)? {
        path if path.starts_with(&["metadata", "managedFields"]) => Err(ManifestFlaw::ManagedFields),
        path => Ok(path),
    };
    fields.map(path).collect()
}

/// Refuses fields through which a plugin that may see every kind would see more than their metadata.
pub(crate) fn check_wildcard_fields(fields: &FieldSet) -> Result<(), ManifestFlaw> {
    if fields.is_within_metadata() && !fields.sees(&FieldPath::of_members(["metadata", "annotations", LAST_APPLIED])) {
        return Ok(());
    }
    Err(ManifestFlaw::WildcardFields)
}
