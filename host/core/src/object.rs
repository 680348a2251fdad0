//! One cached object.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;

use crate::names::{Key, Kind};
use crate::path::FieldPath;
use crate::projection::Projection;
use crate::scan::{Cursor, Text, as_text};
use crate::term::{Subject, Term};
use crate::trim::trim;

/// A resourceVersion. Kubernetes allows them to grow to 128 bits.
pub type ResourceVersion = u128;

/// An object, trimmed to the fields that some plugin declared.
#[derive(Debug)]
pub struct Object {
    pub(crate) key: Arc<Key>,
    version: ResourceVersion,
    json: Box<str>,
    /// The first `indexed` are worth an index entry.
    terms: Box<[Term]>,
    indexed: usize,
}

/// Two states of one object are the same if they are the same version, trimmed alike.
impl PartialEq for Object {
    fn eq(&self, other: &Self) -> bool {
        self.version == other.version && self.json == other.json
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Metadata<'a> {
    #[serde(borrow)]
    name: Cow<'a, str>,
    #[serde(borrow)]
    namespace: Option<Text<'a>>,
    #[serde(borrow)]
    pub labels: Option<BTreeMap<Text<'a>, Text<'a>>>,
    #[serde(borrow)]
    owner_references: Option<Vec<Owner<'a>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Owner<'a> {
    #[serde(borrow)]
    pub api_version: Cow<'a, str>,
    #[serde(borrow)]
    pub kind: Cow<'a, str>,
    #[serde(borrow)]
    pub name: Cow<'a, str>,
    #[serde(borrow)]
    uid: Cow<'a, str>,
    controller: Option<bool>,
}

impl<'a> Metadata<'a> {
    fn of(json: &'a str) -> serde_json::Result<Self> {
        #[derive(Deserialize)]
        struct Envelope<'a> {
            #[serde(borrow)]
            metadata: Metadata<'a>,
        }
        serde_json::from_str::<Envelope>(json).map(|envelope| envelope.metadata)
    }

    pub fn controller(&self) -> Option<&Owner<'a>> {
        self.owner_references.iter().flatten().find(|owner| owner.controller == Some(true))
    }
}

impl Object {
    /// Trims an object as the API server sent it. Only what is kept is checked to be JSON.
    pub fn parse(json: &str, projection: &Projection) -> Result<Self, String> {
        let trimmed = trim(json, projection, None);
        let version = trimmed.version.as_deref().map_or(Ok(0), parse_version)?;
        let metadata =
            Metadata::of(&trimmed.json).map_err(|error| format!("its JSON or its metadata is not valid: {error}"))?;
        if metadata.name.is_empty() {
            return Err("it has no metadata.name".to_owned());
        }
        let namespace = metadata.namespace.as_ref().map(|text| &*text.0).filter(|name| !name.is_empty());
        let key = Arc::new(Key::new(namespace, &metadata.name));

        let labels = || metadata.labels.iter().flatten().map(|(name, value)| (Subject::Label(&name.0), &*value.0));
        let owner = metadata.controller();
        let mut terms: Vec<_> = labels().map(|(label, value)| Term::equals(label, value)).collect();
        terms.push(owner.map_or(Term::ORPHAN, |owner| Term::equals(Subject::Controller("uid"), &owner.uid)));
        let indexed = terms.len();
        terms.extend(labels().map(|(label, _)| Term::exists(label)));
        if let Some(owner) = owner {
            terms.push(Term::equals(Subject::Controller("kind"), &owner.kind));
            terms.push(Term::equals(Subject::Controller("name"), &owner.name));
        }
        // A copy of exact size: shrinking in place would leave holes all over the heap.
        Ok(Self { key, version, json: trimmed.json.into(), terms: terms.as_slice().into(), indexed })
    }

    /// Its place within its kind.
    pub fn key(&self) -> &Key {
        &self.key
    }

    /// Its resourceVersion.
    pub fn version(&self) -> ResourceVersion {
        self.version
    }

    /// Its uid.
    pub fn uid(&self) -> Cow<'_, str> {
        let uid = Cursor::new(&self.json).member("metadata").and_then(|metadata| metadata.member("uid"));
        uid.and_then(|mut uid| as_text(uid.value())).unwrap_or_default()
    }

    /// The length of its trimmed JSON.
    pub fn size(&self) -> usize {
        self.json.len()
    }

    /// The object as a plugin with these fields sees it.
    pub fn view(&self, kind: &Kind, projection: &Projection) -> String {
        self.trimmed(projection, Some((kind, self.version)))
    }

    /// Whether a plugin with these fields sees no difference.
    pub fn looks_like(&self, other: &Object, projection: &Projection) -> bool {
        self.json == other.json || self.trimmed(projection, None) == other.trimmed(projection, None)
    }

    pub(crate) fn trimmed(&self, projection: &Projection, stamp: Option<(&Kind, ResourceVersion)>) -> String {
        trim(&self.json, projection, stamp).json
    }

    pub(crate) fn metadata(&self) -> Metadata<'_> {
        Metadata::of(&self.json).unwrap_or_default()
    }

    pub(crate) fn terms(&self) -> &[Term] {
        &self.terms
    }

    /// The terms to file it under, given the indexed fields.
    pub(crate) fn index_terms(&self, fields: &[FieldPath]) -> Vec<Term> {
        let mut terms = self.terms[..self.indexed].to_vec();
        terms.extend(fields.iter().flat_map(|field| self.field_terms(field)));
        terms
    }

    pub(crate) fn field_terms(&self, field: &FieldPath) -> impl Iterator<Item = Term> {
        self.values(field).into_iter().map(move |value| Term::equals(Subject::Field(field), &value))
    }

    pub(crate) fn values(&self, path: &FieldPath) -> Vec<Cow<'_, str>> {
        path.values(&self.json)
    }
}

/// Reads a resourceVersion. Ordering them is how the host knows that a watch has passed a write.
pub fn parse_version(text: &str) -> Result<ResourceVersion, String> {
    text.parse().map_err(|_| format!("the resourceVersion {text:?} is not a number, so changes cannot be ordered"))
}
