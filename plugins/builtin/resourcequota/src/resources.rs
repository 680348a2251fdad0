//! Lists of amounts, such as a container's requests or a quota's limits.

use std::collections::BTreeMap;

use trimtab_sdk::Quantity;

/// Quantities by name, as they are written.
pub type Resources = BTreeMap<String, String>;

/// The API server takes quantities that are too large to be read here, and those must not count as nothing.
pub fn read(text: &str) -> Quantity {
    Quantity::parse(text).unwrap_or(Quantity::from_units(i64::MAX))
}

/// Zero if the list lacks the name.
pub fn amount(resources: &Resources, name: &str) -> Quantity {
    resources.get(name).map(String::as_str).map(read).unwrap_or_default()
}

/// Of two that are equal it is the first, whose format then prevails.
pub fn larger(first: Quantity, second: Quantity) -> Quantity {
    if second > first { second } else { first }
}

/// A number of things as a quantity.
pub fn number(count: usize) -> Quantity {
    Quantity::from_units(count.try_into().unwrap_or(i64::MAX))
}

/// Whether two texts stand for the same amount.
pub fn is_same(one: &str, other: &str) -> bool {
    one == other || Quantity::parse(one).is_some_and(|one| Quantity::parse(other) == Some(one))
}
