//! Which fields of a kind are kept or seen.

use std::collections::BTreeSet;

use super::path::{FieldPath, Segment};

/// The members of `metadata` that every plugin sees. The resourceVersion is kept beside the JSON.
const ALWAYS: [&str; 5] = ["name", "namespace", "uid", "ownerReferences", "deletionTimestamp"];

/// A set of fields.
#[derive(Clone, Debug)]
pub struct FieldSet {
    paths: BTreeSet<FieldPath>,
    pub(crate) root: FieldTree,
}

/// The same set as a tree. A list passes its node on to each element.
#[derive(Clone, Debug, Default)]
pub(crate) struct FieldTree {
    pub whole: bool,
    pub members: Vec<(String, FieldTree)>,
    pub picks: Vec<(String, String, FieldTree)>,
}

impl FieldSet {
    /// Every field but `metadata.managedFields`.
    pub fn whole() -> Self {
        Self { paths: BTreeSet::new(), root: FieldTree { whole: true, ..FieldTree::default() } }
    }

    /// These fields, the labels, and those that are always seen.
    pub fn of(paths: impl IntoIterator<Item = FieldPath>) -> Self {
        Self::only(paths.into_iter().chain([FieldPath::of_members(["metadata", "labels"])]))
    }

    /// These fields, and those that are always seen.
    pub fn only(paths: impl IntoIterator<Item = FieldPath>) -> Self {
        let always = ALWAYS.map(|name| FieldPath::of_members(["metadata", name]));
        let paths: BTreeSet<_> = paths.into_iter().chain(always).collect();
        let mut root = FieldTree::default();
        for path in &paths {
            root.insert(&path.0);
        }
        Self { paths, root }
    }

    /// The fields of either.
    pub fn union(&self, other: &Self) -> Self {
        if self.is_whole() || other.is_whole() {
            return Self::whole();
        }
        Self::only(self.paths.union(&other.paths).cloned())
    }

    /// Whether this is the whole object.
    pub fn is_whole(&self) -> bool {
        self.root.whole
    }

    /// Whether all of it is metadata, which the API server can send alone.
    pub fn is_within_metadata(&self) -> bool {
        !self.is_whole() && self.paths.iter().all(|path| path.starts_with(&["metadata"]))
    }

    /// Whether every field of `other` is kept here.
    pub fn covers(&self, other: &Self) -> bool {
        self.is_whole() || (!other.is_whole() && other.paths.iter().all(|path| self.sees(path)))
    }

    /// Whether all that lies at this path is kept.
    pub fn sees(&self, path: &FieldPath) -> bool {
        !path.starts_with(&["metadata", "managedFields"]) && self.root.sees(&path.0)
    }
}

impl PartialEq for FieldSet {
    fn eq(&self, other: &Self) -> bool {
        self.covers(other) && other.covers(self)
    }
}

impl FieldTree {
    pub fn member(&self, name: &str) -> Option<&FieldTree> {
        if self.whole {
            return Some(self);
        }
        self.members.iter().find(|(member, _)| member == name).map(|(_, node)| node)
    }

    pub fn merge(&mut self, other: &FieldTree) {
        self.whole |= other.whole;
        for (name, node) in &other.members {
            self.member_mut(name).merge(node);
        }
        for (name, value, node) in &other.picks {
            self.pick_mut(name, value).merge(node);
        }
    }

    fn insert(&mut self, steps: &[Segment]) {
        match steps {
            [] => self.whole = true,
            [Segment::Member(name), rest @ ..] => self.member_mut(name).insert(rest),
            [Segment::Pick(name, value), rest @ ..] => {
                let picked = self.pick_mut(name, value);
                picked.member_mut(name).whole = true;
                picked.insert(rest);
            }
        }
    }

    fn member_mut(&mut self, name: &str) -> &mut FieldTree {
        let index = self.members.iter().position(|(member, _)| member == name).unwrap_or_else(|| {
            // Most nodes have one member, and every plugin has hundreds of them.
            self.members.reserve_exact(1);
            self.members.push((name.to_owned(), FieldTree::default()));
            self.members.len() - 1
        });
        &mut self.members[index].1
    }

    fn pick_mut(&mut self, name: &str, value: &str) -> &mut FieldTree {
        let index = self.picks.iter().position(|pick| pick.0 == name && pick.1 == value).unwrap_or_else(|| {
            self.picks.push((name.to_owned(), value.to_owned(), FieldTree::default()));
            self.picks.len() - 1
        });
        &mut self.picks[index].2
    }

    fn sees(&self, steps: &[Segment]) -> bool {
        match steps {
            _ if self.whole => true,
            [] => false,
            [Segment::Member(name), rest @ ..] => self.member(name).is_some_and(|node| node.sees(rest)),
            [Segment::Pick(name, value), rest @ ..] => {
                self.picks.iter().any(|pick| &pick.0 == name && &pick.1 == value && pick.2.sees(rest))
                    || (self.member(name).is_some_and(|node| node.whole) && self.sees(rest))
            }
        }
    }
}
