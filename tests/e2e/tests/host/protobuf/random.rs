//! Objects with random values in any of their fields. No validation would let them in, so they go straight into etcd.

use std::collections::HashMap;

use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use serde_json::{Map, Value, json};

pub struct Generator<'a> {
    messages: HashMap<&'a str, &'a str>,
    random: StdRng,
}

impl<'a> Generator<'a> {
    pub fn new(descriptors: &'a str, random: StdRng) -> Self {
        Self {
            messages: descriptors.split("\n\n").map(|block| block.split_once('\n').unwrap_or((block, ""))).collect(),
            random,
        }
    }

    /// `share` is the chance of each field to be there. Absent if there is no such message.
    pub fn message(&mut self, name: &str, share: f64) -> Option<Map<String, Value>> {
        let mut members = Map::new();
        for line in self.messages.get(name)?.lines() {
            let [_, name, shape, r#type, ..] = Vec::from_iter(line.split_whitespace())[..] else { panic!("{line}") };
            if r#type == "opaque" || name == "managedFields" || !self.random.random_bool(share) {
                continue;
            }
            let count = self.random.random_range(0..3);
            let value = match shape {
                "inline" => {
                    members.extend(self.message(r#type, share)?);
                    continue;
                }
                // The API server stores protobuf, in which an empty list is an absent one.
                "list" | "map" if count == 0 => continue,
                "list" => (0..count).map(|_| self.value(r#type, share)).collect(),
                "map" => (0..count).map(|at| (["b", "A.b/c"][at], self.value(r#type, share))).collect(),
                _ => self.value(r#type, share),
            };
            members.insert(name.to_owned(), value);
        }
        Some(members)
    }

    fn value(&mut self, r#type: &str, share: f64) -> Value {
        let choices = match r#type {
            "bool" => json!([true, false]),
            "integer" => json!([0, 1, -1, 300, i32::MAX]),
            "string" => json!(["", "a", "<b> & \"c\" \\", "é€\u{2028}\u{1F600}", "\n\t\r\u{8}\u{c}\u{0}\u{1f}\u{7f}"]),
            "bytes" => json!(["", "YQ==", "//79/A=="]),
            "Time" => json!([null, "1970-01-01T00:00:00Z", "2026-02-03T04:05:06Z", "1960-01-01T00:00:01Z"]),
            "MicroTime" => json!([null, "2026-02-03T04:05:06.000000Z", "2026-02-03T04:05:06.012340Z"]),
            "Quantity" => json!(["0", "1500m", "1.5Gi", "1e3", "0.1"]),
            "IntOrString" => json!([0, -5, "", "25%"]),
            message => return self.message(message, share).unwrap().into(),
        };
        choices.as_array().unwrap().choose(&mut self.random).unwrap().clone()
    }
}
