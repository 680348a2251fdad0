//! Copies the fields of a field set from JSON text to JSON text, in one pass and without a tree.

use std::borrow::Cow;
use std::cell::Cell;
use std::fmt::Write;

use super::cursor::{Cursor, as_text};
use super::field_set::{FieldSet, FieldTree};
use super::path::is_picked;

/// An object without its apiVersion, kind and resourceVersion: equal text means no relevant change.
pub(crate) struct Pruned<'a> {
    pub json: String,
    pub version: Option<Cow<'a, str>>,
}

/// The members that make a stored object complete again.
#[derive(Clone, Copy)]
pub(crate) struct Stamp<'a> {
    pub api_version: &'a str,
    pub kind: &'a str,
    pub version: u128,
}

/// Prunes an object, which must be valid JSON.
pub(crate) fn prune<'a>(json: &'a str, field_set: &FieldSet, stamp: Option<Stamp>) -> Pruned<'a> {
    // The result is a copy of exact size: guessing its room would leave holes all over the heap.
    thread_local!(static DRAFT: Cell<String> = const { Cell::new(String::new()) });
    let mut copier = Copier { input: Cursor::new(json), output: DRAFT.take(), version: None, stamp };
    copier.value(&field_set.root, Depth::Root);
    let Copier { mut output, version, .. } = copier;
    let json = output.clone();
    output.clear();
    output.shrink_to(16 << 10);
    DRAFT.set(output);
    Pruned { json, version }
}

#[derive(Clone, Copy, PartialEq)]
enum Depth {
    Root,
    Metadata,
    Inner,
}

/// Each of its steps copies one value, and says whether any wanted field was there.
struct Copier<'a, 'k> {
    input: Cursor<'a>,
    output: String,
    version: Option<Cow<'a, str>>,
    stamp: Option<Stamp<'k>>,
}

impl Copier<'_, '_> {
    fn value(&mut self, tree: &FieldTree, depth: Depth) -> bool {
        if tree.whole && depth == Depth::Inner {
            self.output.push_str(self.input.value());
            true
        } else if self.input.take(b'{') {
            self.members(tree, depth)
        } else if depth == Depth::Inner && self.input.take(b'[') {
            self.elements(tree)
        } else {
            self.input.value();
            false
        }
    }

    fn members(&mut self, tree: &FieldTree, depth: Depth) -> bool {
        self.output.push('{');
        self.push_stamp(depth);
        let mut found = false;
        while let Some(quoted) = self.input.next_member() {
            let name = as_text(quoted).unwrap_or_default();
            let (wanted, depth) = match (depth, &*name) {
                (Depth::Root, "apiVersion" | "kind") | (Depth::Metadata, "managedFields") => (None, Depth::Inner),
                (Depth::Root, "metadata") => (tree.member(&name), Depth::Metadata),
                (Depth::Metadata, "resourceVersion") => {
                    self.version = as_text(self.input.value());
                    continue;
                }
                _ => (tree.member(&name), Depth::Inner),
            };
            let Some(wanted) = wanted else {
                self.input.value();
                continue;
            };
            let start = self.output.len();
            self.push_comma();
            self.output.push_str(quoted);
            self.output.push(':');
            if self.value(wanted, depth) {
                found = true;
            } else {
                self.output.truncate(start);
            }
            // The rest, which is most of an object, has nothing for a reader of metadata.
            if depth == Depth::Metadata && tree.members.len() == 1 && !tree.whole {
                break;
            }
        }
        self.output.push('}');
        found
    }

    fn elements(&mut self, list: &FieldTree) -> bool {
        self.output.push('[');
        let mut found = false;
        while self.input.next_element() {
            match element_tree(list, self.input) {
                Some(tree) => {
                    self.push_comma();
                    found |= self.value(&tree, Depth::Inner);
                }
                None => _ = self.input.value(),
            }
        }
        self.output.push(']');
        found
    }

    fn push_comma(&mut self) {
        if !self.output.ends_with(['{', '[']) {
            self.output.push(',');
        }
    }

    /// The kind needs no escapes, since it has been validated with its manifest.
    fn push_stamp(&mut self, depth: Depth) {
        match (self.stamp, depth) {
            (Some(Stamp { api_version, kind, .. }), Depth::Root) => {
                self.output.extend([r#""apiVersion":""#, api_version, r#"","kind":""#, kind, "\""]);
            }
            (Some(Stamp { version, .. }), Depth::Metadata) => {
                let _ = write!(self.output, r#""resourceVersion":"{version}""#);
            }
            _ => {}
        }
    }
}

/// What to keep of one element, if anything. Elements with none of the wanted members stay as
/// `{}`, so that positions hold.
fn element_tree<'a>(list: &'a FieldTree, mut element: Cursor) -> Option<Cow<'a, FieldTree>> {
    if element.peek() != Some(b'{') {
        return None;
    }
    let mut tree = (!list.members.is_empty()).then_some(Cow::Borrowed(list));
    for (_, _, picked) in list.picks.iter().filter(|(name, value, _)| is_picked(element, name, value)) {
        match &mut tree {
            Some(tree) => tree.to_mut().merge(picked),
            None => tree = Some(Cow::Borrowed(picked)),
        }
    }
    tree
}
