//! What one store holds: a kind's objects, or those of them that a selector takes.

use std::fmt;
use std::sync::Arc;

use crate::api::{Filter, Kind, ManifestFlaw, Operator, Requirement};
use crate::json::FieldPath;
use crate::text::clip;

/// The objects that share a store and its watches.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Collection {
    /// Their kind.
    pub kind: Kind,
    /// With none, all objects of the kind.
    pub selector: Option<Arc<WatchSelector>>,
}

/// A label selector and a field selector, which the API server applies.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct WatchSelector {
    labels: Vec<Requirement>,
    fields: Vec<Requirement>,
}

impl From<Kind> for Collection {
    fn from(kind: Kind) -> Self {
        Self { kind, selector: None }
    }
}

impl Collection {
    /// The query parameters of its lists and watches.
    pub fn parameters(&self) -> Vec<(&'static str, String)> {
        let Some(WatchSelector { labels, fields }) = self.selector.as_deref() else { return Vec::new() };
        let field = |Requirement { key, operator, values }: &Requirement| {
            let value = values.concat().replace('\\', "\\\\").replace(',', "\\,").replace('=', "\\=");
            format!("{key}{}={value}", if *operator == Operator::NoneOf { "!" } else { "" })
        };
        let labels = labels.iter().map(Requirement::to_string).collect::<Vec<_>>().join(",");
        let fields = fields.iter().map(field).collect::<Vec<_>>().join(",");
        [("labelSelector", labels), ("fieldSelector", fields)].into_iter().filter(|it| !it.1.is_empty()).collect()
    }

    /// Whether the selector takes this whole object.
    pub fn takes(&self, json: &str) -> bool {
        let Some(WatchSelector { labels, fields }) = self.selector.as_deref() else { return true };
        let label = |requirement: &Requirement| {
            let found = FieldPath::of_members(["metadata", "labels", &requirement.key]).values(json);
            holds(requirement, found.iter().map(|value| &**value))
        };
        let field = |requirement: &Requirement| match FieldPath::of_members(requirement.key.split('.')).values(json) {
            // To a field selector, an absent field has its type's zero value.
            found if found.is_empty() => holds(requirement, ["", "false", "0"].into_iter()),
            found => holds(requirement, found.iter().map(|value| &**value)),
        };
        labels.iter().all(label) && fields.iter().all(field)
    }
}

impl fmt::Display for Collection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.kind.fmt(f)?;
        self.parameters().iter().try_for_each(|(_, selector)| write!(f, " with {selector}"))
    }
}

fn holds<'a>(Requirement { operator, values, .. }: &Requirement, mut found: impl Iterator<Item = &'a str>) -> bool {
    let is_listed = |value: &str| values.iter().any(|listed| listed == value);
    match operator {
        Operator::OneOf => found.any(is_listed),
        Operator::NoneOf => !found.any(is_listed),
        Operator::Exists => found.next().is_some(),
        Operator::Absent => found.next().is_none(),
    }
}

impl WatchSelector {
    /// What all of these filters take. Absent if that is everything.
    pub(crate) fn new<'a>(filters: impl Iterator<Item = &'a Filter> + Clone) -> Result<Option<Self>, ManifestFlaw> {
        // In one order, so that plugins which mean the same share a watch.
        let sorted = |part: fn(&Filter) -> &Vec<Requirement>, is_fit: fn(&Requirement) -> bool| {
            let mut all: Vec<_> = filters.clone().flat_map(part).cloned().collect();
            if let Some(unfit) = all.iter().find(|requirement| !is_fit(requirement)) {
                return Err(ManifestFlaw::Selector(clip(&unfit.to_string(), 200).to_owned()));
            }
            all.sort_by_cached_key(Requirement::to_string);
            all.dedup();
            Ok(all)
        };
        let (labels, fields) = (sorted(|it| &it.labels, is_label_test)?, sorted(|it| &it.fields, is_field_test)?);
        Ok((labels.len() + fields.len() > 0).then_some(Self { labels, fields }))
    }
}

fn is_made_of(text: &str, signs: &str) -> bool {
    text.chars().all(|character| character.is_ascii_alphanumeric() || signs.contains(character))
}

/// A label selector has no escapes, so text that no label can have would change its meaning.
fn is_label_test(Requirement { key, operator, values }: &Requirement) -> bool {
    !key.is_empty()
        && is_made_of(key, "-_./")
        && values.iter().all(|value| is_made_of(value, "-_."))
        && values.is_empty() == matches!(operator, Operator::Exists | Operator::Absent)
}

fn is_field_test(Requirement { key, operator, values }: &Requirement) -> bool {
    !key.is_empty()
        && is_made_of(key, "-_.")
        && values.len() == 1
        && matches!(operator, Operator::OneOf | Operator::NoneOf)
}
