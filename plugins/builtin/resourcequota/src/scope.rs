//! The scopes that narrow a quota to some Pods or claims.

use serde::Deserialize;

#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Scope {
    pub scope_name: String,
    operator: String,
    values: Vec<String>,
}

impl Scope {
    /// What an entry of `spec.scopes` stands for.
    pub fn exists(name: &str) -> Self {
        Self { scope_name: name.to_owned(), operator: "Exists".to_owned(), values: Vec::new() }
    }

    /// Whether it takes an object of this class, which is empty if the object has none.
    pub fn takes(&self, class: &str) -> bool {
        let is_listed = !class.is_empty() && self.values.iter().any(|value| value == class);
        match self.operator.as_str() {
            "In" => is_listed,
            "NotIn" => !is_listed,
            "Exists" => !class.is_empty(),
            "DoesNotExist" => class.is_empty(),
            _ => false,
        }
    }
}
