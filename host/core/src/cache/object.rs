//! One cached object.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;

use super::index::{IndexKey, Subject};
use super::stored_json::{Compressor, StoredJson};
use crate::api::{Key, Kind};
use crate::json::prune;
use crate::json::{Cursor, FieldPath, FieldSet, Stamp, Text, as_text};
use crate::text::clip;

/// A resourceVersion. Kubernetes allows them to grow to 128 bits.
pub type ResourceVersion = u128;

/// An object, pruned to the fields that some plugin declared.
#[derive(Clone, Debug)]
pub struct Object {
    pub(crate) key: Arc<Key>,
    /// As bytes, since the number's alignment would waste 8 more in each object.
    version: [u8; 16],
    json: StoredJson,
    /// The first `indexed` are worth an index entry.
    index_keys: Box<[IndexKey]>,
    indexed: usize,
}

/// Why an object cannot be cached.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum InvalidObject {
    #[error("its JSON or its metadata is not valid: {0}")]
    Json(serde_json::Error),
    #[error("it has no metadata.name")]
    Nameless,
    #[error("the resourceVersion {0:?} is not a number, so changes cannot be ordered")]
    Version(String),
}

/// Two states of one object are the same if they are the same version, pruned alike.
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
    pub uid: Cow<'a, str>,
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

    pub fn owners(&self) -> &[Owner<'a>] {
        self.owner_references.as_deref().unwrap_or_default()
    }

    pub fn controller(&self) -> Option<&Owner<'a>> {
        self.owners().iter().find(|owner| owner.controller == Some(true))
    }
}

impl Object {
    /// Prunes an object as the API server sent it. Only what is kept is checked to be JSON.
    pub fn parse(json: &str, field_set: &FieldSet) -> Result<Self, InvalidObject> {
        let pruned = prune(json, field_set, None);
        let version = pruned.version.as_deref().map_or(Ok(0), parse_version)?;
        let metadata = Metadata::of(&pruned.json).map_err(InvalidObject::Json)?;
        if metadata.name.is_empty() {
            return Err(InvalidObject::Nameless);
        }
        let namespace = metadata.namespace.as_ref().map(|text| &*text.0).filter(|name| !name.is_empty());
        let key = Arc::new(Key::new(namespace, &metadata.name));

        let labels = || metadata.labels.iter().flatten().map(|(name, value)| (Subject::Label(&name.0), &*value.0));
        let owner = metadata.controller();
        let mut index_keys: Vec<_> = labels().map(|(label, value)| IndexKey::equals(label, value)).collect();
        index_keys
            .push(owner.map_or(IndexKey::ORPHAN, |owner| IndexKey::equals(Subject::Controller("uid"), &owner.uid)));
        let others = metadata.owners().iter().filter(|other| owner.is_none_or(|owner| owner.uid != other.uid));
        index_keys.extend(others.map(|other| IndexKey::equals(Subject::OtherOwner, &other.uid)));
        let indexed = index_keys.len();
        index_keys.extend(labels().map(|(label, _)| IndexKey::exists(label)));
        if let Some(owner) = owner {
            index_keys.push(IndexKey::equals(Subject::Controller("kind"), &owner.kind));
            index_keys.push(IndexKey::equals(Subject::Controller("name"), &owner.name));
        }
        // Copies of exact size: shrinking in place would leave holes all over the heap.
        let (json, index_keys) = (StoredJson::Plain(pruned.json.into()), index_keys.as_slice().into());
        Ok(Self { key, version: version.to_ne_bytes(), json, index_keys, indexed })
    }

    /// The same object in less memory.
    pub fn compressed(self, compressor: &mut Compressor) -> Self {
        Self { json: compressor.compress(self.json), ..self }
    }

    /// Its place within its kind.
    pub fn key(&self) -> &Key {
        &self.key
    }

    /// Its resourceVersion.
    pub fn version(&self) -> ResourceVersion {
        ResourceVersion::from_ne_bytes(self.version)
    }

    /// Its uid.
    pub fn uid(&self) -> Cow<'_, str> {
        fn uid_in(json: &str) -> Cow<'_, str> {
            let uid = Cursor::new(json).member("metadata").and_then(|metadata| metadata.member("uid"));
            uid.and_then(|mut uid| as_text(uid.value())).unwrap_or_default()
        }
        match self.json.text() {
            Cow::Borrowed(json) => uid_in(json),
            Cow::Owned(json) => uid_in(&json).into_owned().into(),
        }
    }

    /// Whether it has a deletion timestamp.
    pub(crate) fn is_deleting(&self) -> bool {
        let json = self.json.text();
        let time = Cursor::new(&json).member("metadata").and_then(|metadata| metadata.member("deletionTimestamp"));
        time.is_some_and(|mut time| time.value() != "null")
    }

    /// The length of its pruned JSON, before any compression.
    pub fn size(&self) -> usize {
        self.json.size()
    }

    /// The object as a plugin with these fields sees it.
    pub fn view(&self, kind: &Kind, field_set: &FieldSet) -> String {
        self.pruned(
            field_set,
            Some(Stamp { api_version: &kind.api_version, kind: &kind.kind, version: self.version() }),
        )
    }

    /// Whether a plugin with these fields sees no difference.
    pub fn looks_like(&self, other: &Object, field_set: &FieldSet) -> bool {
        self.json == other.json || self.pruned(field_set, None) == other.pruned(field_set, None)
    }

    pub(crate) fn pruned(&self, field_set: &FieldSet, stamp: Option<Stamp>) -> String {
        prune(&self.json.text(), field_set, stamp).json
    }

    pub(crate) fn with_metadata<T>(&self, read: impl FnOnce(Metadata) -> T) -> T {
        let json = self.json.text();
        let metadata = Cursor::new(&json).member("metadata").map(|mut metadata| metadata.value());
        read(metadata.and_then(|metadata| serde_json::from_str(metadata).ok()).unwrap_or_default())
    }

    pub(crate) fn index_keys(&self) -> &[IndexKey] {
        &self.index_keys
    }

    /// The index keys to file it under, given the indexed fields.
    pub(crate) fn filed_under(&self, fields: &[FieldPath]) -> Vec<IndexKey> {
        let mut index_keys = self.index_keys[..self.indexed].to_vec();
        let json = LazyCell::new(|| self.json.text());
        index_keys.extend(fields.iter().flat_map(|field| field_keys(field, &json)));
        index_keys
    }

    pub(crate) fn field_keys(&self, field: &FieldPath) -> Vec<IndexKey> {
        field_keys(field, &self.json.text()).collect()
    }

    pub(crate) fn values(&self, path: &FieldPath) -> Vec<Cow<'_, str>> {
        match self.json.text() {
            Cow::Borrowed(json) => path.values(json),
            Cow::Owned(json) => path.values(&json).into_iter().map(|value| value.into_owned().into()).collect(),
        }
    }
}

fn field_keys(field: &FieldPath, json: &str) -> impl Iterator<Item = IndexKey> {
    field.values(json).into_iter().map(move |value| IndexKey::equals(Subject::Field(field), &value))
}

/// Reads a resourceVersion. Ordering them is how the host knows that a watch has passed a write.
pub fn parse_version(text: &str) -> Result<ResourceVersion, InvalidObject> {
    text.parse().map_err(|_| InvalidObject::Version(clip(text, 256).to_owned()))
}
