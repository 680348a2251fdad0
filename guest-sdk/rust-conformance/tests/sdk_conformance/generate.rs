//! Random objects, paths and queries. Few names and values are used, so that they often meet.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use trimtab_core::api::{Operator, Requirement};

const NAMES: [&str; 4] = ["a", "b", "type", "x.io/y"];
const TEXTS: [&str; 6] = ["on", "off", "1", "true", "null", "say \"é\""];
const NAMESPACES: [&str; 2] = ["one", "two"];
const SPECIAL_PATHS: [&str; 13] = [
    "controller.uid",
    "controller.kind",
    "controller.name",
    "controller.apiVersion",
    "apiVersion",
    "kind",
    "metadata",
    "metadata.name",
    "metadata.labels.a",
    "metadata.annotations[\"x.io/y\"]",
    "metadata.resourceVersion",
    "metadata.ownerReferences[controller=true].uid",
    "metadata.managedFields.manager",
];

/// What a plugin declares, and one query of it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Read {
    /// None to read whole objects.
    pub declared: Option<Vec<String>>,
    pub namespace: Option<String>,
    pub labels: Vec<Requirement>,
    pub fields: Vec<Requirement>,
}

pub struct Generator(StdRng);

impl Generator {
    pub fn new(seed: u64) -> Self {
        Self(StdRng::seed_from_u64(seed))
    }

    pub fn one_of<T: Copy>(&mut self, choices: &[T]) -> T {
        *choices.choose(&mut self.0).unwrap()
    }

    pub fn several<T, C: FromIterator<T>>(&mut self, most: usize, mut make: impl FnMut(&mut Self) -> T) -> C {
        (0..self.0.random_range(0..=most)).map(|_| make(self)).collect()
    }

    pub fn object(&mut self, number: usize) -> Value {
        let mut map = || -> Value { self.several(3, |it| (it.one_of(&NAMES), it.one_of(&TEXTS))) };
        let (labels, annotations) = (map(), map());
        // The API server allows one controller at most.
        let owners =
            [self.one_of(&[None, Some(false)]), self.one_of(&[None, Some(true), Some(true)])].map(|controller| {
                let [kind, name, uid] = [(); 3].map(|()| self.one_of(&TEXTS));
                json!({"apiVersion": "v1", "kind": kind, "name": name, "uid": uid, "controller": controller})
            });
        json!({
            "apiVersion": "example.com/v1",
            "kind": "Widget",
            "metadata": {
                "namespace": self.one_of(&NAMESPACES),
                "name": format!("{}-{number}", self.one_of(&["p", "q"])),
                "uid": number.to_string(),
                "resourceVersion": number.to_string(),
                "labels": labels,
                "annotations": annotations,
                "ownerReferences": owners,
                "managedFields": [{"manager": "on"}],
            },
            "a": self.value(3),
            "b": self.value(3),
        })
    }

    fn value(&mut self, depth: usize) -> Value {
        let members = |it: &mut Self| it.several(4, |it| (it.one_of(&NAMES), it.value(depth - 1)));
        match self.0.random_range(0..if depth == 0 { 3 } else { 9 }) {
            0 | 1 => self.one_of(&TEXTS).into(),
            2 => [json!(1), json!(true), json!(null)].choose(&mut self.0).unwrap().clone(),
            3 => self.several(3, |it| it.value(depth - 1)),
            4 | 5 => members(self),
            _ => self.several(4, |it| {
                let mut element: Value = members(it);
                element["type"] = it.one_of(&TEXTS[..2]).into();
                element
            }),
        }
    }

    fn path(&mut self) -> String {
        if self.0.random_ratio(1, 5) {
            return self.one_of(&SPECIAL_PATHS).to_owned();
        }
        let mut path = self.one_of(&["a", "b"]).to_owned();
        for _ in 0..self.0.random_range(0..3) {
            path += self.one_of(&["", "", "", "[type=on]", "[type=off]", "[a=1]", "[b=null]"]);
            path += self.one_of(&[".a", ".b", ".type", "['a']", "[\"x.io/y\"]"]);
        }
        path + self.one_of(&["", "", "", "", "[type=on]"])
    }

    /// Text that is often nearly a path.
    pub fn garbled_path(&mut self) -> String {
        let pieces = ["a", "a", "b", ".", ".", "[", "]", "=", "\"", "'", " ", "*", "/", "[a=b]", "['a']", "[\"a\"]"];
        let deep = self.one_of(&[0, 0, 0, 0, 0, 31]);
        "a.".repeat(deep) + &self.several::<_, String>(5, |it| it.one_of(&pieces))
    }

    pub fn read(&mut self) -> Read {
        let mut declared: Vec<_> = self.several(4, Self::path);
        // The host refuses such a manifest.
        declared.retain(|path| !path.contains("managedFields"));
        let fields = self.several(2, |it| {
            let known = declared.choose(&mut it.0).filter(|_| it.0.random_ratio(2, 3)).cloned();
            let key = known.unwrap_or_else(|| it.path());
            it.requirement(key)
        });
        let labels = self.several(1, |it| {
            let key = it.one_of(&NAMES).to_owned();
            it.requirement(key)
        });
        let namespace = self.one_of(&[None, None, Some(NAMESPACES[0])]).map(str::to_owned);
        Read { declared: self.0.random_ratio(4, 5).then_some(declared), namespace, labels, fields }
    }

    fn requirement(&mut self, key: String) -> Requirement {
        let operator = self.one_of(&[Operator::OneOf, Operator::NoneOf, Operator::Exists, Operator::Absent]);
        let most = if matches!(operator, Operator::OneOf | Operator::NoneOf) { 4 } else { 0 };
        Requirement { key, operator, values: self.several(most, |it| it.one_of(&TEXTS).to_owned()) }
    }
}
