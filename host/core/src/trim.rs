//! Copies the fields of a projection from JSON text to JSON text, in one pass and without a tree.

use std::borrow::Cow;
use std::cell::Cell;
use std::fmt::Write;

use crate::names::Kind;
use crate::object::ResourceVersion;
use crate::path::is_picked;
use crate::projection::{Node, Projection};
use crate::scan::{Cursor, as_text};

/// An object without its apiVersion, kind and resourceVersion: equal text means no relevant change.
pub(crate) struct Trimmed<'a> {
    pub json: String,
    pub version: Option<Cow<'a, str>>,
}

/// Trims an object, which must be valid JSON. With a stamp, the result is a complete object again.
pub(crate) fn trim<'a>(json: &'a str, projection: &Projection, stamp: Option<(&Kind, ResourceVersion)>) -> Trimmed<'a> {
    // The result is a copy of exact size: guessing its room would leave holes all over the heap.
    thread_local!(static DRAFT: Cell<String> = const { Cell::new(String::new()) });
    let mut copier = Copier { input: Cursor::new(json), output: DRAFT.take(), version: None, stamp };
    copier.value(&projection.root, Level::Root);
    let Copier { mut output, version, .. } = copier;
    let json = output.clone();
    output.clear();
    output.shrink_to(16 << 10);
    DRAFT.set(output);
    Trimmed { json, version }
}

#[derive(Clone, Copy, PartialEq)]
enum Level {
    Root,
    Metadata,
    Inner,
}

/// Each of its steps copies one value, and says whether any wanted field was there.
struct Copier<'a, 'k> {
    input: Cursor<'a>,
    output: String,
    version: Option<Cow<'a, str>>,
    stamp: Option<(&'k Kind, ResourceVersion)>,
}

impl Copier<'_, '_> {
    fn value(&mut self, node: &Node, level: Level) -> bool {
        if node.whole && level == Level::Inner {
            self.output.push_str(self.input.value());
            true
        } else if self.input.take(b'{') {
            self.members(node, level)
        } else if level == Level::Inner && self.input.take(b'[') {
            self.elements(node)
        } else {
            self.input.value();
            false
        }
    }

    fn members(&mut self, node: &Node, level: Level) -> bool {
        self.output.push('{');
        self.push_stamp(level);
        let mut found = false;
        while let Some(quoted) = self.input.next_member() {
            let name = as_text(quoted).unwrap_or_default();
            let (wanted, level) = match (level, &*name) {
                (Level::Root, "apiVersion" | "kind") | (Level::Metadata, "managedFields") => (None, Level::Inner),
                (Level::Root, "metadata") => (node.member(&name), Level::Metadata),
                (Level::Metadata, "resourceVersion") => {
                    self.version = as_text(self.input.value());
                    continue;
                }
                _ => (node.member(&name), Level::Inner),
            };
            let Some(wanted) = wanted else {
                self.input.value();
                continue;
            };
            let start = self.output.len();
            self.push_comma();
            self.output.push_str(quoted);
            self.output.push(':');
            if self.value(wanted, level) {
                found = true;
            } else {
                self.output.truncate(start);
            }
        }
        self.output.push('}');
        found
    }

    fn elements(&mut self, list: &Node) -> bool {
        self.output.push('[');
        let mut found = false;
        while self.input.next_element() {
            match element_node(list, self.input) {
                Some(node) => {
                    self.push_comma();
                    found |= self.value(&node, Level::Inner);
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

    /// The kind needs no escapes, since a contract has validated it.
    fn push_stamp(&mut self, level: Level) {
        match (self.stamp, level) {
            (Some((Kind { api_version, kind }, _)), Level::Root) => {
                self.output.extend([r#""apiVersion":""#, api_version, r#"","kind":""#, kind, "\""]);
            }
            (Some((_, version)), Level::Metadata) => {
                let _ = write!(self.output, r#""resourceVersion":"{version}""#);
            }
            _ => {}
        }
    }
}

/// What to keep of one element, if anything. Elements with none of the wanted members stay as
/// `{}`, so that positions hold.
fn element_node<'a>(list: &'a Node, mut element: Cursor) -> Option<Cow<'a, Node>> {
    if element.peek() != Some(b'{') {
        return None;
    }
    let mut node = (!list.members.is_empty()).then_some(Cow::Borrowed(list));
    for (_, _, picked) in list.picks.iter().filter(|(name, value, _)| is_picked(element, name, value)) {
        match &mut node {
            Some(node) => node.to_mut().merge(picked),
            None => node = Some(Cow::Borrowed(picked)),
        }
    }
    node
}
