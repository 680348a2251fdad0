//! The values that every SDK must agree on.

use serde_json::{Value, json};
use trimtab_sdk::{Labels, Quantity, Selector, content_hash};

fn vectors(name: &str) -> Vec<Value> {
    let all: Value = serde_json::from_str(include_str!("../../vectors.json")).unwrap();
    all[name].as_array().unwrap().clone()
}

#[test]
fn hashes() {
    vectors("hashes").iter().for_each(|it| assert_eq!(content_hash(&it[0]).unwrap(), it[1]));
}

#[test]
fn selectors() {
    let parse = |text: &Value| Selector::parse(text.as_str().unwrap());
    vectors("selectors").iter().for_each(|it| assert_eq!(parse(&it[0]).unwrap().to_text().unwrap(), it[1]));
    vectors("badSelectors").iter().for_each(|it| assert!(parse(it).is_err(), "{it}"));
    assert!(Selector::from(Labels::from([("a".into(), "b,c=d".into())])).to_text().is_err());
}

#[test]
fn quantities() {
    let parse = |text: &Value| Quantity::parse(text.as_str().unwrap());
    for vector in vectors("quantities") {
        let quantity = parse(&vector[0]).unwrap();
        assert_eq!(json!([vector[0], quantity.units(), quantity.millis()]), vector);
    }
    vectors("badQuantities").iter().for_each(|it| assert!(parse(it).is_none(), "{it}"));
}
