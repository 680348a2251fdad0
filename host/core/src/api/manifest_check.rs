//! Reading a manifest, and what can be wrong with one.

use super::manifest::{MANIFEST_VERSION, Manifest, Permission, Write};
use super::names::{InvalidName, Kind, validate_label};
use super::query::InvalidQuery;
use super::url_prefix::{InvalidUrl, UrlPrefix};
use crate::json::{InvalidPath, count_values};
use crate::text::clip;

const MAX_ENTRIES: usize = 256;
const MAX_FIELDS: usize = 2_000;
const MAX_BYTES: usize = 1 << 20;
const MAX_VALUES: usize = 20_000;

/// Why a manifest cannot be used.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum ManifestError {
    #[error("the manifest has over {MAX_BYTES} bytes or {MAX_VALUES} values; split the plugin")]
    TooLarge,
    #[error("the manifest has version {0} and this host reads {MANIFEST_VERSION}; upgrade Trimtab")]
    Version(String),
    #[error("the manifest is not valid: {0}")]
    Invalid(ManifestFlaw),
    #[error("the manifest is not valid: controller {0}: {1}")]
    InvalidController(String, ManifestFlaw),
}

/// What makes a manifest, or one of its controllers, invalid.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum ManifestFlaw {
    #[error("{0}")]
    Json(String),
    #[error(transparent)]
    Name(#[from] InvalidName),
    #[error(transparent)]
    Path(#[from] InvalidPath),
    #[error(transparent)]
    Filter(#[from] InvalidQuery),
    #[error(transparent)]
    Url(#[from] InvalidUrl),
    #[error("{0} {1:?}: {2}")]
    Entry(&'static str, String, String),
    #[error("`writes` has {0}; declare a webhook instead")]
    WebhookInWrites(Permission),
    #[error("it may have {MAX_ENTRIES} entries and {MAX_FIELDS} fields; split the plugin")]
    TooManyEntries,
    #[error("it has no controller")]
    NoController,
    #[error("two controllers are named {0}")]
    DuplicateController(String),
    #[error("`writes` has watch on {0}; list the kind under `reads`")]
    WatchInWrites(String),
    #[error(
        "the kind * may be used only for get, list, patch, delete and deletecollection, for get on a subresource, \
         and for update on scale"
    )]
    Wildcard,
    #[error("query goes with the kind * and one API group other than the core group, and with no other verb")]
    Query,
    #[error(
        "the kind * is limited to metadata: list fields within it, name each annotation, and leave out kubectl's \
         last-applied-configuration"
    )]
    WildcardFields,
    #[error("`wakeBy` does not go with the kind *; use `danglingOwners`, or read what should wake the key")]
    WildcardWakeBy,
    #[error(
        "{0:?} does not fit a selector; test a label for values that a label can have, or a field for exactly one value"
    )]
    Selector(String),
    #[error("a read of {0} takes no selector; use a query or a filter")]
    NeedlessSelector(Kind),
    #[error("none of the namespaces in which it reads {0} is granted; grant one, or correct `namespaces`")]
    NoNamespace(Kind),
    #[error(
        "{0} names a cluster; only `reads` and `writes` may, as `*:` before a named kind, and the grant says which"
    )]
    Cluster(Kind),
    #[error("metadata.managedFields is never cached; leave it out")]
    ManagedFields,
    #[error("{0} is not under `reads`")]
    NotRead(Kind),
    #[error("retry needs an initialMs above 0 and a maxMs of at least that")]
    BackOff,
    #[error("`filter` and `wakeBy` need a target, and so does `danglingOwners`")]
    NoTarget,
}

/// Reads what `describe` returned.
pub fn parse_manifest(json: &str) -> Result<Manifest, ManifestError> {
    if json.len() > MAX_BYTES || count_values(json) > MAX_VALUES {
        return Err(ManifestError::TooLarge);
    }
    let invalid = |error: serde_json::Error| ManifestError::Invalid(ManifestFlaw::Json(error.to_string()));
    let value: serde_json::Value = serde_json::from_str(json).map_err(invalid)?;
    match value.get("manifestVersion") {
        Some(version) if version != MANIFEST_VERSION => Err(ManifestError::Version(version.to_string())),
        _ => serde_json::from_value(value).map_err(invalid),
    }
}

/// Checks what needs neither a grant nor the meaning of its fields.
pub(crate) fn check_manifest(manifest: &Manifest) -> Result<(), ManifestFlaw> {
    validate_label("name", &manifest.name)?;
    let triggers: usize = manifest.controllers.iter().map(|controller| controller.wake_by.len() + 1).sum();
    let fields: usize =
        manifest.reads.iter().map(|read| read.fields.as_ref().map_or(0, Vec::len) + read.quiet.len()).sum();
    let further = manifest.signing_keys.len() + manifest.extra_rules.len() + manifest.http.len();
    let further = further + manifest.metrics.len() + manifest.webhooks.len() + manifest.defines.len();
    if manifest.reads.len() + manifest.writes.len() + triggers + further > MAX_ENTRIES || fields > MAX_FIELDS {
        return Err(ManifestFlaw::TooManyEntries);
    }
    if manifest.controllers.is_empty() && manifest.webhooks.is_empty() {
        return Err(ManifestFlaw::NoController);
    }
    for (index, controller) in manifest.controllers.iter().enumerate() {
        validate_label("controller name", &controller.name)?;
        if manifest.controllers[..index].iter().any(|other| other.name == controller.name) {
            return Err(ManifestFlaw::DuplicateController(controller.name.clone()));
        }
    }
    manifest.signing_keys.iter().try_for_each(|key| validate_label("signing key", key))?;
    manifest.http.iter().try_for_each(|http| UrlPrefix::parse(&http.url).map(drop))?;
    manifest.webhooks.iter().try_for_each(|webhook| validate_label("webhook name", &webhook.name))?;
    check_entries("webhook", manifest.webhooks.iter().map(|webhook| (&webhook.name, webhook.flaw())))?;
    check_entries("metric", manifest.metrics.iter().map(|metric| (&metric.name, metric.flaw())))?;
    let defined: Vec<_> = manifest.defines.iter().map(|resource| resource.target().to_string()).collect();
    check_entries("custom resource", defined.iter().zip(manifest.defines.iter().map(|resource| resource.flaw())))?;
    let reads = manifest.reads.iter().map(|read| (&read.api_version, &read.kind));
    let used = reads.chain(manifest.writes.iter().map(|write| (&write.api_version, &write.kind)));
    let used = used.map(|(api_version, kind)| Kind::new(api_version, kind));
    let is_of_members = |kind: &Kind| {
        kind.cluster() == Some("*") && kind.local().validate().is_ok() && kind.local().cluster().is_none()
    };
    let own = manifest.webhooks.iter().map(|it| it.target()).chain(manifest.defines.iter().map(|it| it.target()));
    let own = own.chain(manifest.controllers.iter().flat_map(|controller| controller.target.clone()));
    if let Some(kind) = used.filter(|kind| !is_of_members(kind)).chain(own).find(|kind| kind.cluster().is_some()) {
        return Err(ManifestFlaw::Cluster(kind));
    }
    for write in &manifest.writes {
        if let Some(verb) = write.verbs.iter().find(|verb| verb.is_for_webhook()) {
            return Err(ManifestFlaw::WebhookInWrites(*verb));
        }
        if write.verbs.contains(&Permission::Watch) {
            return Err(ManifestFlaw::WatchInWrites(write.kind.clone()));
        }
        write.subresource.iter().try_for_each(|subresource| validate_label("subresource", subresource))?;
        check_verbs(write)?;
    }
    Ok(())
}

/// Takes each entry's name and flaw.
fn check_entries<'a>(
    what: &'static str,
    entries: impl Iterator<Item = (&'a String, Option<String>)>,
) -> Result<(), ManifestFlaw> {
    let mut names = std::collections::HashSet::new();
    for (name, flaw) in entries {
        if let Some(flaw) = flaw.or((!names.insert(name)).then(|| "another has the same name".to_owned())) {
            return Err(ManifestFlaw::Entry(what, clip(name, 100).to_owned(), flaw));
        }
    }
    Ok(())
}

fn check_verbs(Write { api_version, kind, subresource, verbs }: &Write) -> Result<(), ManifestFlaw> {
    use Permission::{Delete, DeleteCollection, Get, List, Patch, Query, Update};
    if verbs.contains(&Query) {
        Kind::new(api_version, "Any").validate()?;
        let is_fit = kind == "*" && api_version.contains('/') && subresource.is_none() && verbs.len() == 1;
        return if is_fit { Ok(()) } else { Err(ManifestFlaw::Query) };
    }
    let kind = Kind::new(api_version, kind);
    if !kind.is_wildcard() {
        return Ok(kind.local().validate()?);
    }
    let allowed: &[_] = match subresource.as_deref() {
        None => &[Get, List, Patch, Delete, DeleteCollection],
        Some("scale") => &[Get, Update],
        Some(_) => &[Get],
    };
    if verbs.iter().all(|verb| allowed.contains(verb)) { Ok(()) } else { Err(ManifestFlaw::Wildcard) }
}
