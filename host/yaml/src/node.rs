//! A document that has been parsed, and still knows where its parts stand.

use serde_json::{Number, Value};

/// A value of a file.
#[derive(Debug)]
pub struct Node {
    /// Its line and column or, for a member, those of its key.
    pub(crate) place: (u64, u64),
    pub(crate) data: Data,
}

/// Numbers and booleans keep their spelling, for fields that want text.
#[derive(Debug)]
pub(crate) enum Data {
    Null,
    Bool(bool, Box<str>),
    Number(Number, Box<str>),
    Text(String),
    List(Vec<Node>),
    Map(Vec<(String, Node)>),
}

impl Node {
    /// Whether it has no value.
    pub fn is_null(&self) -> bool {
        matches!(self.data, Data::Null)
    }

    /// The member of this name.
    pub fn get(&self, name: &str) -> Option<&Node> {
        let Data::Map(members) = &self.data else { return None };
        members.iter().find(|(key, _)| key == name).map(|(_, value)| value)
    }

    /// The member of this name, to be changed.
    pub fn get_mut(&mut self, name: &str) -> Option<&mut Node> {
        let Data::Map(members) = &mut self.data else { return None };
        members.iter_mut().find(|(key, _)| key == name).map(|(_, value)| value)
    }

    /// The member of this name, if it is text.
    pub fn text(&self, name: &str) -> Option<&str> {
        match &self.get(name)?.data {
            Data::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The elements of the member of this name, if it is a list.
    pub fn list_mut(&mut self, name: &str) -> Option<&mut Vec<Node>> {
        match &mut self.get_mut(name)?.data {
            Data::List(elements) => Some(elements),
            _ => None,
        }
    }

    /// Gives a mapping this member, unless it has it.
    pub fn fill_in(&mut self, name: &str, text: &str) {
        if let (true, Data::Map(members)) = (self.get(name).is_none(), &mut self.data) {
            members.push((name.to_owned(), Node { place: self.place, data: Data::Text(text.to_owned()) }));
        }
    }

    /// The object itself or, if it is a List, its items.
    pub fn into_objects(mut self) -> Vec<Node> {
        let item_kind = self.text("kind").and_then(|kind| kind.strip_suffix("List")).map(str::to_owned);
        let Some(item_kind) = item_kind else { return vec![self] };
        if self.get("items").is_some_and(Node::is_null) {
            return Vec::new();
        }
        let Some(mut items) = self.list_mut("items").map(std::mem::take) else { return vec![self] };
        // The API server's own lists name the kind only once.
        for item in items.iter_mut().filter(|_| !item_kind.is_empty()) {
            item.fill_in("apiVersion", self.text("apiVersion").unwrap_or_default());
            item.fill_in("kind", &item_kind);
        }
        items.into_iter().flat_map(Node::into_objects).collect()
    }
}

impl From<Node> for Value {
    fn from(node: Node) -> Self {
        match node.data {
            Data::Null => Value::Null,
            Data::Bool(truth, _) => truth.into(),
            Data::Number(number, _) => number.into(),
            Data::Text(text) => text.into(),
            Data::List(elements) => elements.into_iter().map(Value::from).collect(),
            Data::Map(members) => members.into_iter().collect(),
        }
    }
}
