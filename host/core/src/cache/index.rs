//! Facts about objects, as hashes.

use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::LazyLock;

use crate::json::FieldPath;

/// A fact such as "has the label app=web". Equal index keys are taken for equal facts: the hash has 64
/// bits and a key that is secret to the process, so nobody can aim at a collision.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct IndexKey(u64);

/// What a fact is about.
#[derive(Clone, Copy, Hash)]
pub(crate) enum Subject<'a> {
    Label(&'a str),
    /// `uid`, `kind` or `name` of the controlling owner.
    Controller(&'a str),
    /// The uid of an owner other than that.
    OtherOwner,
    Field(&'a FieldPath),
}

impl IndexKey {
    pub fn equals(subject: Subject, value: &str) -> Self {
        Self(fingerprint(&(subject, Some(value))))
    }

    pub fn exists(subject: Subject) -> Self {
        Self(fingerprint(&(subject, None::<&str>)))
    }

    pub const ORPHAN: Self = Self(0);
    pub const ANY: Self = Self(1);

    pub fn named(name: &str) -> Self {
        Self(fingerprint(&name))
    }
}

impl From<IndexKey> for u64 {
    fn from(index_key: IndexKey) -> Self {
        index_key.0
    }
}

/// A hash that holds within this process.
pub(crate) fn fingerprint(value: &impl Hash) -> u64 {
    static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    HASHER.hash_one(value)
}
