//! Queries, checked and made ready for matching.

use compact_str::CompactString;

use super::index::{IndexKey, Subject};
use super::object::Object;
use crate::api::{InvalidQuery, Operator, Requirement};
use crate::json::{FieldPath, FieldSet};
use crate::text::clip;

const MAX_VALUES: usize = 10_000;

/// A checked query.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Selector {
    pub(crate) namespace: Option<CompactString>,
    tests: Vec<Predicate>,
    /// The requirements in words, since index keys cannot be read back.
    text: Box<str>,
}

/// Holds if the object has one of the index keys or, negated, none.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Predicate {
    /// Index keys of fields are worked out on demand; all others come with the object.
    field: Option<FieldPath>,
    /// Sorted: a query may list every Node of a cluster.
    any_of: Vec<IndexKey>,
    negated: bool,
    indexable: bool,
}

impl Selector {
    /// Checks requirements against the fields that their author sees.
    pub fn new(
        namespace: Option<String>,
        labels: &[Requirement],
        fields: &[Requirement],
        seen: &FieldSet,
    ) -> Result<Self, InvalidQuery> {
        if labels.iter().chain(fields).map(|requirement| requirement.values.len() + 1).sum::<usize>() > MAX_VALUES {
            return Err(InvalidQuery::TooLarge(MAX_VALUES));
        }
        let text = labels.iter().chain(fields).take(8).map(Requirement::to_string).collect::<Vec<_>>().join(", ");
        let text = clip(&text, 200).into();
        let labels = labels.iter().map(|requirement| Predicate::on_label(requirement, seen));
        let fields = fields.iter().map(|requirement| Predicate::on_field(requirement, seen));
        let namespace = namespace.map(|name| name.as_str().into());
        Ok(Self { namespace, tests: labels.chain(fields).collect::<Result<_, _>>()?, text })
    }

    /// The dependents of this object.
    pub(crate) fn owned_by(owner: &Object) -> Self {
        let tests = vec![Predicate::owned_by(&[owner.uid().into_owned()])];
        Self { namespace: owner.key.namespace.clone(), tests, text: Box::default() }
    }

    /// Whether the object meets every requirement.
    pub fn matches(&self, object: &Object) -> bool {
        (self.namespace.is_none() || self.namespace == object.key.namespace)
            && self.tests.iter().all(|test| test.holds(object))
    }

    /// Sets of index keys, each of which every match has one of, given the indexed fields.
    pub(crate) fn anchors<'a>(&'a self, indexed: &'a [FieldPath]) -> impl Iterator<Item = &'a [IndexKey]> {
        let usable =
            |test: &&Predicate| test.indexable && test.field.as_ref().is_none_or(|path| indexed.contains(path));
        self.tests.iter().filter(usable).map(|test| &test.any_of[..])
    }

    /// The field whose index would spare this query a scan.
    pub(crate) fn wanted_index(&self) -> Option<&FieldPath> {
        self.tests.iter().filter(|test| test.indexable).map(|test| test.field.as_ref()).min().flatten()
    }

    pub(crate) fn size(&self) -> usize {
        self.tests.iter().map(|test| test.any_of.len() + 1).sum()
    }

    /// The bytes of its names and paths.
    pub(crate) fn text_bytes(&self) -> usize {
        let paths: usize = self.tests.iter().flat_map(|test| &test.field).map(FieldPath::size).sum();
        paths + self.text.len() + self.namespace.as_ref().map_or(0, CompactString::len)
    }
}

impl std::fmt::Display for Selector {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.namespace.iter().try_for_each(|namespace| write!(f, " in {namespace}"))?;
        if self.text.is_empty() { Ok(()) } else { write!(f, " with {}", self.text) }
    }
}

impl Predicate {
    fn new(subject: Subject, requirement: &Requirement) -> Result<Self, InvalidQuery> {
        let Requirement { key, operator, values } = requirement;
        let mut any_of: Vec<_> = match operator {
            Operator::OneOf | Operator::NoneOf => values.iter().map(|value| IndexKey::equals(subject, value)).collect(),
            _ if values.is_empty() => vec![IndexKey::exists(subject)],
            _ => return Err(InvalidQuery::NeedlessValues(key.clone())),
        };
        any_of.sort_unstable();
        let negated = matches!(operator, Operator::NoneOf | Operator::Absent);
        Ok(Self { field: None, any_of, negated, indexable: *operator == Operator::OneOf })
    }

    fn owned_by(uids: &[String]) -> Self {
        let index_keys =
            |uid| [Subject::Controller("uid"), Subject::OtherOwner].map(|as_a| IndexKey::equals(as_a, uid));
        let mut any_of: Vec<_> = uids.iter().map(String::as_str).flat_map(index_keys).collect();
        any_of.sort_unstable();
        Self { field: None, any_of, negated: false, indexable: true }
    }

    fn on_label(requirement: &Requirement, seen: &FieldSet) -> Result<Self, InvalidQuery> {
        let path = FieldPath::of_members(["metadata", "labels", &requirement.key]);
        if !seen.sees(&path) {
            return Err(InvalidQuery::Undeclared(path));
        }
        Self::new(Subject::Label(&requirement.key), requirement)
    }

    fn on_field(requirement: &Requirement, seen: &FieldSet) -> Result<Self, InvalidQuery> {
        if let Some(member @ ("uid" | "kind" | "name")) = requirement.key.strip_prefix("controller.") {
            let test = Self::new(Subject::Controller(member), requirement)?;
            return Ok(match requirement.operator {
                Operator::OneOf | Operator::NoneOf => Self { indexable: test.indexable && member == "uid", ..test },
                _ => Self {
                    field: None,
                    any_of: vec![IndexKey::ORPHAN],
                    negated: !test.negated,
                    indexable: test.negated,
                },
            });
        }
        if requirement.key == "metadata.ownerReferences.uid" && requirement.operator == Operator::OneOf {
            return Ok(Self::owned_by(&requirement.values));
        }
        let path = FieldPath::parse(&requirement.key)?;
        if [&["apiVersion"][..], &["kind"], &["metadata", "resourceVersion"]].iter().any(|name| path.starts_with(name))
        {
            return Err(InvalidQuery::Untestable(path));
        }
        if !seen.sees(&path) {
            return Err(InvalidQuery::Undeclared(path));
        }
        let test = Self::new(Subject::Field(&path), requirement)?;
        Ok(Self { field: Some(path), ..test })
    }

    fn holds(&self, object: &Object) -> bool {
        let is_listed = |index_key: &IndexKey| self.any_of.binary_search(index_key).is_ok();
        let found = match &self.field {
            None => object.index_keys().iter().any(is_listed),
            Some(path) => object.values(path).iter().any(|value| {
                let field = Subject::Field(path);
                is_listed(&IndexKey::equals(field, value)) || is_listed(&IndexKey::exists(field))
            }),
        };
        found != self.negated
    }
}
