//! Label selectors, and the queries and filters that they are part of.

use serde::{Deserialize, Serialize};

use crate::{Labels, Object};

/// A test of one label or field.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "operator", content = "values", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Is {
    /// It has one of these values.
    OneOf(Vec<String>),
    /// It is absent or has none of these values.
    NoneOf(Vec<String>),
    /// It is there.
    #[serde(rename = "exists")]
    Present,
    /// It is not there.
    Absent,
}

impl Is {
    /// It has this value.
    pub fn equal(value: impl Into<String>) -> Self {
        Is::OneOf(vec![value.into()])
    }

    /// It has one of these values.
    pub fn one_of(values: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Is::OneOf(values.into_iter().map(Into::into).collect())
    }

    /// It is absent or has none of these values.
    pub fn none_of(values: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Is::NoneOf(values.into_iter().map(Into::into).collect())
    }

    /// A label has at most one value, and a path through a list has one for each element.
    pub(crate) fn holds_for<'a>(&self, found: impl IntoIterator<Item = &'a String>) -> bool {
        let mut found = found.into_iter();
        match self {
            Is::OneOf(values) => found.any(|value| values.contains(value)),
            Is::NoneOf(values) => !found.any(|value| values.contains(value)),
            Is::Present => found.next().is_some(),
            Is::Absent => found.next().is_none(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Requirement {
    pub key: String,
    #[serde(flatten)]
    pub is: Is,
}

/// A label selector. It is read from `matchLabels` and `matchExpressions`, or made from a plain
/// map such as a Service's. An empty one matches everything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "WrittenSelector")]
pub struct Selector(pub(crate) Vec<Requirement>);

impl Selector {
    /// Whether an object with these labels is selected.
    pub fn matches(&self, labels: &Labels) -> bool {
        self.0.iter().all(|requirement| requirement.is.holds_for(labels.get(&requirement.key)))
    }

    /// Whether it requires nothing.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl From<Labels> for Selector {
    fn from(labels: Labels) -> Self {
        Self(labels.into_iter().map(|(key, value)| Requirement { key, is: Is::equal(value) }).collect())
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct WrittenSelector {
    match_labels: Labels,
    match_expressions: Vec<Expression>,
}

#[derive(Deserialize)]
struct Expression {
    key: String,
    operator: Operator,
    #[serde(default)]
    values: Vec<String>,
}

#[derive(Deserialize)]
enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
}

impl From<WrittenSelector> for Selector {
    fn from(written: WrittenSelector) -> Self {
        let mut selector = Selector::from(written.match_labels);
        for Expression { key, operator, values } in written.match_expressions {
            let is = match operator {
                Operator::In => Is::OneOf(values),
                Operator::NotIn => Is::NoneOf(values),
                Operator::Exists => Is::Present,
                Operator::DoesNotExist => Is::Absent,
            };
            selector.0.push(Requirement { key, is });
        }
        selector
    }
}

/// Requirements that must all hold, wherever the object is. The default takes everything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[must_use]
pub struct Filter {
    pub(crate) labels: Vec<Requirement>,
    pub(crate) fields: Vec<Requirement>,
}

impl Filter {
    /// Takes everything.
    pub fn new() -> Self {
        Self::default()
    }

    /// Tests a label.
    pub fn label(mut self, key: impl Into<String>, is: Is) -> Self {
        self.labels.push(Requirement { key: key.into(), is });
        self
    }

    /// Tests a declared field, or `controller.uid`, `controller.kind` or `controller.name`.
    pub fn field(mut self, path: impl Into<String>, is: Is) -> Self {
        self.fields.push(Requirement { key: path.into(), is });
        self
    }

    /// Requires that no owner controls the object.
    pub fn without_controller(self) -> Self {
        self.field("controller.uid", Is::Absent)
    }
}

/// Selects objects. The narrower it is, the less often the key is woken.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Query {
    pub(crate) namespace: Option<String>,
    pub(crate) filter: Filter,
}

impl Query {
    /// Wherever the plugin may read.
    pub fn everywhere() -> Self {
        Self { namespace: None, filter: Filter::new() }
    }

    /// In one namespace.
    pub fn in_namespace(namespace: impl Into<String>) -> Self {
        Self { namespace: Some(namespace.into()), filter: Filter::new() }
    }

    /// In this object's namespace; everywhere if it is cluster-scoped.
    pub fn beside(object: &impl Object) -> Self {
        object.namespace().map_or_else(Self::everywhere, Self::in_namespace)
    }

    /// The objects that `owner` controls.
    pub fn controlled_by(owner: &impl Object) -> Self {
        Self::beside(owner).field("controller.uid", Is::equal(owner.uid()))
    }

    /// As [`Filter::label`].
    pub fn label(self, key: impl Into<String>, is: Is) -> Self {
        Self { filter: self.filter.label(key, is), ..self }
    }

    /// As [`Filter::field`].
    pub fn field(self, path: impl Into<String>, is: Is) -> Self {
        Self { filter: self.filter.field(path, is), ..self }
    }

    /// Adds a label selector's requirements.
    pub fn matching(mut self, selector: &Selector) -> Self {
        self.filter.labels.extend_from_slice(&selector.0);
        self
    }

    /// Adds a filter's requirements.
    pub fn filter(mut self, filter: Filter) -> Self {
        self.filter.labels.extend(filter.labels);
        self.filter.fields.extend(filter.fields);
        self
    }
}
