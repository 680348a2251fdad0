//! A manifest that has been checked, held against its grant and made ready for use.

use std::sync::Arc;

use super::triggers::Triggers;
use crate::api::{
    Grant, InvalidGrant, InvalidName, Kind, Limits, Manifest, ManifestError, ManifestFlaw, Permission, Rule, Scope,
    check_manifest, validate_label,
};
use crate::cache::View;
use crate::json::{FieldPath, FieldSet};

/// One version of a plugin with its grant, configuration and limits: all that the host needs to know of it.
#[derive(Debug)]
pub struct ResolvedPlugin {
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
    pub(crate) controllers: Vec<Triggers>,
    asked: Grant,
}

/// Why a version of a plugin may not run.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum ResolveError {
    #[error(transparent)]
    Name(#[from] InvalidName),
    #[error(transparent)]
    Manifest(#[from] ManifestError),
    #[error(transparent)]
    Grant(#[from] InvalidGrant),
    #[error(
        "it asks for more than its grant: {}. If that is intended, add it to the grant",
        .0.iter().map(Rule::to_string).collect::<Vec<_>>().join("; ")
    )]
    NotGranted(Vec<Rule>),
}

impl ResolvedPlugin {
    /// Checks a manifest, and that the grant gives all that it asks for.
    pub fn new(
        name: &str,
        manifest: Manifest,
        grant: Grant,
        config: String,
        limits: Limits,
    ) -> Result<Self, ResolveError> {
        validate_label("plugin name", name)?;
        check_manifest(&manifest).map_err(ManifestError::Invalid)?;
        grant.validate()?;
        let asked = Grant::asked_by(&manifest);
        let lacking = grant.lacks(&asked);
        if !lacking.is_empty() {
            return Err(ResolveError::NotGranted(lacking));
        }
        let views = views(&manifest, &grant).map_err(ManifestError::Invalid)?;
        let controllers = manifest.controllers.iter().map(|controller| {
            Triggers::new(controller, &views)
                .map_err(|flaw| ManifestError::InvalidController(controller.name.clone(), flaw))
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

    /// Whether the manifest asks for this verb.
    pub(crate) fn asks_for(&self, kind: &Kind, subresource: Option<&str>, verb: Permission) -> bool {
        self.asked.scope(kind, subresource, verb).is_some()
    }
}

fn views(manifest: &Manifest, grant: &Grant) -> Result<Vec<View>, ManifestFlaw> {
    let mut views: Vec<View> = Vec::new();
    for read in &manifest.reads {
        let kind = Kind::new(&read.api_version, &read.kind);
        kind.validate()?;
        let field_set = match &read.fields {
            None => FieldSet::whole(),
            Some(fields) => FieldSet::of(fields.iter().map(|field| declared(field)).collect::<Result<Vec<_>, _>>()?),
        };
        if let Some(view) = views.iter_mut().find(|view| view.kind == kind) {
            view.field_set = Arc::new(view.field_set.union(&field_set));
        } else {
            let scope = grant.scope(&kind, None, Permission::Watch).unwrap_or(Scope::Namespaces(Default::default()));
            views.push(View { kind, field_set: Arc::new(field_set), scope });
        }
    }
    Ok(views)
}

fn declared(field: &str) -> Result<FieldPath, ManifestFlaw> {
    let path = FieldPath::parse(field)?;
    if path.starts_with(&["metadata", "managedFields"]) {
        return Err(ManifestFlaw::ManagedFields);
    }
    Ok(path)
}
