//! Queries, checked and made ready for matching.

use crate::object::Object;
use crate::path::FieldPath;
use crate::projection::Projection;
use crate::query::{Operator, Requirement};
use crate::term::{Subject, Term};

const MAX_TERMS: usize = 10_000;

/// A checked query.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Selector {
    pub(crate) namespace: Option<String>,
    tests: Vec<Test>,
    /// The requirements in words, since terms cannot be read back.
    text: Box<str>,
}

/// Holds if the object has one of the terms or, negated, none.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Test {
    /// Terms of fields are worked out on demand; all others come with the object.
    field: Option<FieldPath>,
    /// Sorted: a query may list every Node of a cluster.
    any_of: Vec<Term>,
    negated: bool,
    indexable: bool,
}

impl Selector {
    /// Checks requirements against the fields that their author sees.
    pub fn new(
        namespace: Option<String>,
        labels: &[Requirement],
        fields: &[Requirement],
        seen: &Projection,
    ) -> Result<Self, String> {
        if labels.iter().chain(fields).map(|requirement| requirement.values.len() + 1).sum::<usize>() > MAX_TERMS {
            return Err(format!("a query may hold {MAX_TERMS} requirements and values; split it"));
        }
        let text = labels.iter().chain(fields).take(8).map(Requirement::to_string).collect::<Vec<_>>().join(", ");
        let text = crate::names::clip(&text, 200).into();
        let labels = labels.iter().map(|requirement| Test::new(Subject::Label(&requirement.key), requirement));
        let fields = fields.iter().map(|requirement| Test::on_field(requirement, seen));
        Ok(Self { namespace, tests: labels.chain(fields).collect::<Result<_, _>>()?, text })
    }

    /// Whether the object meets every requirement.
    pub fn matches(&self, object: &Object) -> bool {
        (self.namespace.is_none() || self.namespace == object.key.namespace)
            && self.tests.iter().all(|test| test.holds(object))
    }

    /// Sets of terms, each of which every match has one of, given the indexed fields.
    pub(crate) fn anchors<'a>(&'a self, indexed: &'a [FieldPath]) -> impl Iterator<Item = &'a [Term]> {
        let usable = |test: &&Test| test.indexable && test.field.as_ref().is_none_or(|path| indexed.contains(path));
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
        paths + self.text.len() + self.namespace.as_ref().map_or(0, String::len)
    }
}

impl std::fmt::Display for Selector {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.namespace.iter().try_for_each(|namespace| write!(f, " in {namespace}"))?;
        if self.text.is_empty() { Ok(()) } else { write!(f, " with {}", self.text) }
    }
}

impl Test {
    fn new(subject: Subject, requirement: &Requirement) -> Result<Self, String> {
        let Requirement { key, operator, values } = requirement;
        let mut any_of: Vec<_> = match operator {
            Operator::OneOf | Operator::NoneOf => values.iter().map(|value| Term::equals(subject, value)).collect(),
            _ if values.is_empty() => vec![Term::exists(subject)],
            _ => return Err(format!("the requirement on {key:?} tests presence, so it takes no values")),
        };
        any_of.sort_unstable();
        let negated = matches!(operator, Operator::NoneOf | Operator::Absent);
        Ok(Self { field: None, any_of, negated, indexable: *operator == Operator::OneOf })
    }

    fn on_field(requirement: &Requirement, seen: &Projection) -> Result<Self, String> {
        if let Some(member @ ("uid" | "kind" | "name")) = requirement.key.strip_prefix("controller.") {
            let test = Self::new(Subject::Controller(member), requirement)?;
            return Ok(match requirement.operator {
                Operator::OneOf | Operator::NoneOf => Self { indexable: test.indexable && member == "uid", ..test },
                _ => Self { field: None, any_of: vec![Term::ORPHAN], negated: !test.negated, indexable: test.negated },
            });
        }
        let path = FieldPath::parse(&requirement.key)?;
        if [&["apiVersion"][..], &["kind"], &["metadata", "resourceVersion"]].iter().any(|name| path.starts_with(name))
        {
            return Err(format!("a query cannot test {path}; leave that requirement out"));
        }
        if !seen.sees(&path) {
            return Err(format!("the query tests {path}, which is not declared; add it to the manifest's fields"));
        }
        let test = Self::new(Subject::Field(&path), requirement)?;
        Ok(Self { field: Some(path), ..test })
    }

    fn holds(&self, object: &Object) -> bool {
        let is_listed = |term: &Term| self.any_of.binary_search(term).is_ok();
        let found = match &self.field {
            None => object.terms().iter().any(is_listed),
            Some(path) => object.values(path).iter().any(|value| {
                let field = Subject::Field(path);
                is_listed(&Term::equals(field, value)) || is_listed(&Term::exists(field))
            }),
        };
        found != self.negated
    }
}
