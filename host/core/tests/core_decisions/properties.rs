//! Seeded comparisons of the fast paths with the obvious way.

use std::collections::{BTreeMap, BTreeSet};

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Map, Value, json};
use trimtab_core::api::{Inputs, Key, Operator, Query, Requirement};
use trimtab_core::cache::{Object, Selector, Store};
use trimtab_core::execute::Report;
use trimtab_core::json::{FieldPath, FieldSet};

use crate::harness::*;

const WORDS: [&str; 3] = ["a", "b", "c"];

fn word(random: &mut StdRng) -> &'static str {
    WORDS.choose(random).unwrap()
}

fn any_value(random: &mut StdRng, depth: u32) -> Value {
    match random.random_range(if depth == 0 { 0..3 } else { 0..9 }) {
        0 => [json!(null), json!(1), json!(true), json!("\"é\n")].choose(random).unwrap().clone(),
        1 | 2 => word(random).into(),
        3 | 4 => (0..random.random_range(0..4)).map(|_| any_value(random, depth - 1)).collect(),
        _ => Map::from_iter((0..3).map(|_| (word(random).to_owned(), any_value(random, depth - 1)))).into(),
    }
}

fn any_paths(random: &mut StdRng) -> Vec<FieldPath> {
    let step = |random: &mut StdRng| match random.random_ratio(1, 4) {
        true => format!(".{}[{}={}]", word(random), word(random), word(random)),
        false => format!(".{}", word(random)),
    };
    let path = |random: &mut StdRng| (0..random.random_range(1..4)).map(|_| step(random)).collect::<String>();
    (0..random.random_range(1..4)).map(|_| FieldPath::parse(&format!("spec{}", path(random))).unwrap()).collect()
}

#[test]
fn a_view_has_the_same_fields_whatever_else_is_cached() {
    let mut with_values = 0;
    for seed in 0..3000 {
        let random = &mut StdRng::seed_from_u64(seed);
        let whole = object("Part", "p", any_value(random, 5)).to_string();
        let paths = any_paths(random);
        let (mine, theirs) = (FieldSet::of(paths.clone()), FieldSet::of(any_paths(random)));
        let view = |cached: &FieldSet| Object::parse(&whole, cached).unwrap().view(&kind("Part"), &mine);
        assert_eq!(view(&mine.union(&theirs)), view(&mine), "seed {seed}");
        assert_eq!(view(&FieldSet::whole()), view(&mine), "seed {seed}");
        for path in paths {
            assert_eq!(path.values(&view(&mine)), path.values(&whole), "seed {seed}, {path}");
            assert_eq!(FieldPath::parse(&path.to_string()).as_ref(), Ok(&path));
            with_values += usize::from(!path.values(&whole).is_empty());
        }
    }
    assert!(with_values > 500, "only {with_values} paths found anything");
}

#[test]
fn trimming_keeps_the_declared_fields_and_nothing_else() {
    let fields = [
        "status.conditions[type=Ready].status",
        "spec.containers.ports",
        "metadata.annotations[\"a.b/c\"]",
        "spec.gone.x",
    ];
    let field_set = FieldSet::of(fields.map(|field| FieldPath::parse(field).unwrap()));
    let whole = json!({
        "metadata": {"name": "p", "resourceVersion": "7", "annotations": {"a.b/c": "1", "z": "2"}, "managedFields": [{}]},
        "spec": {"containers": [{"image": "i"}, {"image": "j", "ports": [{"port": 1}]}], "gone": {"y": 1}},
        "status": {"conditions": [{"type": "Other", "status": "True"}, {"type": "Ready", "status": "False", "reason": "r"}]},
    });
    let view = |field_set| Object::parse(&whole.to_string(), field_set).unwrap().view(&kind("Part"), field_set);
    let expected = json!({
        "apiVersion": "example.com/v1", "kind": "Part",
        "metadata": {"name": "p", "resourceVersion": "7", "annotations": {"a.b/c": "1"}},
        "spec": {"containers": [{}, {"ports": [{"port": 1}]}]},
        "status": {"conditions": [{"type": "Ready", "status": "False"}]},
    });
    assert_eq!(serde_json::from_str::<Value>(&view(&field_set)).unwrap(), expected);
    assert!(!view(&FieldSet::whole()).contains("managedFields"));
}

fn any_part(random: &mut StdRng) -> Value {
    let mut part = object(
        "Part",
        &format!("p{}", random.random_range(0..40)),
        json!({"size": word(random), "colour": word(random)}),
    );
    part["spec"]["tags"] = (0..random.random_range(0..3)).map(|_| word(random)).collect();
    part["metadata"]["namespace"] = word(random).into();
    part["metadata"]["labels"] = Map::from_iter((0..2).map(|_| (word(random).to_owned(), word(random).into()))).into();
    if random.random() {
        part["metadata"]["ownerReferences"] =
            json!([{"uid": word(random), "name": word(random), "controller": random.random::<bool>()}]);
    }
    part
}

fn any_query(random: &mut StdRng) -> Query {
    let mut requirements = |keys: &[&str]| {
        let requirement = |random: &mut StdRng| {
            let operators = [Operator::OneOf, Operator::OneOf, Operator::NoneOf, Operator::Exists, Operator::Absent];
            let operator = *operators.choose(random).unwrap();
            let count =
                if matches!(operator, Operator::OneOf | Operator::NoneOf) { random.random_range(1..3) } else { 0 };
            let values = (0..count).map(|_| word(random).to_owned()).collect();
            Requirement { key: keys.choose(random).unwrap().to_string(), operator, values }
        };
        (0..random.random_range(0..3)).map(|_| requirement(random)).collect()
    };
    let (labels, fields) =
        (requirements(&WORDS), requirements(&["spec.size", "spec.tags", "controller.uid", "controller.name"]));
    Query { namespace: random.random::<bool>().then(|| word(random).to_owned()), labels, fields }
}

/// What the plugin should get, worked out on parsed trees by a scan.
fn expected(query: &Query, parts: &BTreeMap<String, Value>) -> Vec<Value> {
    let holds = |requirement: &Requirement, value: &Value| {
        let values = value.as_array().cloned().unwrap_or_else(|| Vec::from_iter(value.as_str().map(Value::from)));
        let listed = values.iter().any(|value| requirement.values.iter().any(|wanted| value == wanted));
        match requirement.operator {
            Operator::OneOf => listed,
            Operator::NoneOf => !listed,
            Operator::Exists => !values.is_empty(),
            Operator::Absent => values.is_empty(),
        }
    };
    let field = |part: &Value, key: &str| match (key.split_once('.').unwrap(), &part["metadata"]["ownerReferences"][0])
    {
        (("spec", name), _) => part["spec"][name].clone(),
        ((_, name), owner) if owner["controller"] == true => owner[name].clone(),
        _ => Value::Null,
    };
    let matching = parts.values().filter(|part| {
        query.namespace.as_ref().is_none_or(|namespace| part["metadata"]["namespace"] == **namespace)
            && query.labels.iter().all(|test| holds(test, &part["metadata"]["labels"][&test.key]))
            && query.fields.iter().all(|test| holds(test, &field(part, &test.key)))
    });
    matching.map(visible).collect()
}

/// As text, since a change in the order of members is a change too.
fn visible(part: &Value) -> Value {
    let mut metadata = part["metadata"].clone();
    metadata.as_object_mut().unwrap().shift_remove("resourceVersion");
    json!([metadata.to_string(), part["spec"]["size"], part["spec"]["tags"]])
}

#[test]
fn exactly_the_keys_whose_answers_changed_are_woken() {
    for seed in 0..25 {
        let random = &mut StdRng::seed_from_u64(seed);
        let mut harness = Harness::new(&[]);
        let mut queries = BTreeMap::from([("w".to_owned(), any_query(random))]);
        for name in ["x", "y", "z"] {
            harness.put(&object("Widget", name, json!({})));
            queries.insert(name.to_owned(), any_query(random));
        }
        let mut parts = BTreeMap::new();
        let mut answers = BTreeMap::new();
        for _ in 0..120 {
            harness.calm_down();
            let due = harness.due();
            let woken: BTreeSet<_> = due.iter().map(|work| work.snapshot.key().name.to_string()).collect();
            let changed = queries.iter().filter(|(name, query)| answers.get(*name) != Some(&expected(query, &parts)));
            assert_eq!(woken, changed.map(|(name, _)| name.clone()).collect(), "seed {seed}");
            let then = parts.clone();

            // The change lands while the due keys run, and some of them ask something new.
            let part = any_part(random);
            let key = format!("{} {}", part["metadata"]["namespace"], part["metadata"]["name"].as_str().unwrap());
            if random.random_ratio(1, 4) {
                parts.remove(&key);
                harness.remove(&part);
            } else {
                harness.put(&part);
                parts.insert(key, part);
            }
            for mut work in due {
                let name = work.snapshot.key().name.to_string();
                if expected(&queries[&name], &then) == expected(&queries[&name], &parts) {
                    queries.insert(name.clone(), any_query(random));
                }
                let answer = work.snapshot.select(kind("Part"), queries[&name].clone()).unwrap();
                let answer: Vec<_> = answer.iter().map(|json| visible(&serde_json::from_str(json).unwrap())).collect();
                assert_eq!(answer, expected(&queries[&name], &then), "seed {seed}");
                answers.insert(name, answer);
                harness.conclude(work, Report::default());
            }
        }
    }
}

/// Names of which each begins another, or sorts right beside it, so that a range has to end exactly.
const NEIGHBOURS: [&str; 5] = ["a", "a-", "a-a", "aa", "b"];

#[test]
fn a_range_of_the_index_holds_what_a_scan_finds_also_in_an_earlier_snapshot() {
    let (whole, mut found) = (FieldSet::whole(), 0);
    for seed in 0..20 {
        let random = &mut StdRng::seed_from_u64(seed);
        let mut states = vec![(Store::default(), BTreeMap::new())];
        for _ in 0..150 {
            let (mut store, mut parts) = states.last().unwrap().clone();
            let [namespace, name, asked] = [(); 3].map(|()| *NEIGHBOURS.choose(random).unwrap());
            let (key, mut part) = (Key::new(Some(namespace), name), any_part(random));
            (part["metadata"]["namespace"], part["metadata"]["name"]) = (namespace.into(), name.into());
            if random.random_ratio(1, 4) {
                assert_eq!(store.remove(&key).is_some(), parts.remove(&format!("{namespace} {name}")).is_some());
            } else {
                store.insert(Object::parse(&part.to_string(), &whole).unwrap());
                parts.insert(format!("{namespace} {name}"), part);
            }
            states.push((store, parts));

            let (store, parts) = states.choose(random).unwrap();
            let query = Query { namespace: random.random::<bool>().then(|| asked.to_owned()), ..any_query(random) };
            let selector = Selector::new(query.namespace.clone(), &query.labels, &query.fields, &whole).unwrap();
            let views = store.select(&selector).into_iter().map(|object| object.view(&kind("Part"), &whole));
            let answer: Vec<_> = views.map(|json| visible(&serde_json::from_str(&json).unwrap())).collect();
            assert_eq!(answer, expected(&query, parts), "seed {seed}");
            assert_eq!(store.size(), (parts.len(), store.within(None).map(|object| object.size()).sum()));
            found += answer.len();
        }
    }
    assert!(found > 1000, "only {found} objects were found");
}

#[test]
fn a_get_wakes_its_key_exactly_when_its_answer_changes() {
    let random = &mut StdRng::seed_from_u64(0);
    let mut harness = Harness::new(&[]);
    let (mut sizes, mut asked) = (BTreeMap::new(), Vec::new());
    let (mut is_due, mut wakes) = (true, 0);
    for step in 0..2000 {
        if is_due {
            let mut work = harness.take();
            asked = (0..2).map(|_| *NEIGHBOURS.choose(random).unwrap()).collect();
            for name in &asked {
                assert_eq!(work.snapshot.get(reference("Part", name)).unwrap().is_some(), sizes.contains_key(name));
            }
            harness.conclude(work, Report::default());
            wakes += 1;
        }
        harness.calm_down();
        harness.assert_idle();
        let (name, size) = (*NEIGHBOURS.choose(random).unwrap(), random.random_range(0..3));
        // The plugin does not see the colour.
        let part = object("Part", name, json!({"size": size, "colour": step}));
        let changed = if size == 0 {
            harness.remove(&part);
            sizes.remove(name).is_some()
        } else {
            harness.put(&part);
            sizes.insert(name, size) != Some(size)
        };
        is_due = changed && asked.contains(&name);
    }
    assert!(wakes > 200, "only {wakes} changes woke the key");
}
