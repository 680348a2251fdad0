//! Queries as plugins write them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::json::{FieldPath, InvalidPath};

/// Selects the objects that meet every requirement.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Query {
    /// With none: wherever the plugin may read.
    pub namespace: Option<String>,
    /// Requirements on labels.
    pub labels: Vec<Requirement>,
    /// Requirements on fields.
    pub fields: Vec<Requirement>,
}

/// One test of a label or a field.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Requirement {
    /// The label's name or the field's path.
    pub key: String,
    /// How it is tested.
    pub operator: Operator,
    /// For `one-of` and `none-of`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<String>,
}

/// How a requirement tests its key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Operator {
    /// It has one of the values.
    OneOf,
    /// It is absent or has none of the values.
    NoneOf,
    /// It is present.
    Exists,
    /// It is absent.
    Absent,
}

/// Why a query or a filter cannot be used.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum InvalidQuery {
    #[error("a query may hold {0} requirements and values; split it")]
    TooLarge(usize),
    #[error("the requirement on {0:?} tests presence, so it takes no values")]
    NeedlessValues(String),
    #[error(transparent)]
    Path(#[from] InvalidPath),
    #[error("a query cannot test {0}; leave that requirement out")]
    Untestable(FieldPath),
    #[error("the query tests {0}, which is not declared; add it to the manifest's fields")]
    Undeclared(FieldPath),
}

/// As a label selector would put it.
impl std::fmt::Display for Requirement {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { key, operator, values } = self;
        match (operator, &values[..]) {
            (Operator::OneOf, [value]) => write!(f, "{key}={value}"),
            (Operator::OneOf, _) => write!(f, "{key} in ({})", values.join(",")),
            (Operator::NoneOf, _) => write!(f, "{key} notin ({})", values.join(",")),
            (Operator::Exists, _) => f.write_str(key),
            (Operator::Absent, _) => write!(f, "!{key}"),
        }
    }
}
