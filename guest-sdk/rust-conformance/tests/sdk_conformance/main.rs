//! The SDK has its own field paths, pruning, selection and checks of names, since plugins cannot link the host.
//! Given the same seeded inputs, both must answer alike.

mod generate;

use serde::Deserialize;
use serde_json::Value;
use trimtab_core::api::{self, Operator, Requirement};
use trimtab_core::{cache, json};
use trimtab_sdk::prelude::*;
use trimtab_sdk::testing::Scenario;

use self::generate::{Generator, Read};

/// The selected objects as the plugin sees them, or none if the query is refused.
type Answer = Option<Vec<Value>>;

#[derive(Deserialize)]
struct Widget {
    metadata: Meta,
}

object!(Widget, "example.com/v1");

/// A plugin that makes its one query, and remembers the answer.
impl Plugin for Read {
    fn describe(&self) -> Result<Manifest> {
        let manifest = Manifest::new("reader", "1.0.0").controller(Controller::singleton("reader"));
        Ok(match &self.declared {
            Some(paths) => manifest.reads_fields::<Widget>(&Vec::from_iter(paths.iter().map(String::as_str))),
            None => manifest.reads::<Widget>(),
        })
    }

    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result {
        let is = |Requirement { operator, values, .. }: &Requirement| match operator {
            Operator::OneOf => Is::one_of(values),
            Operator::NoneOf => Is::none_of(values),
            Operator::Exists => Is::Present,
            Operator::Absent => Is::Absent,
        };
        let query = self.namespace.as_ref().map_or_else(Query::everywhere, Query::in_namespace);
        let query = self.labels.iter().fold(query, |query, test| query.label(&test.key, is(test)));
        let query = self.fields.iter().fold(query, |query, test| query.field(&test.key, is(test)));
        let answer: Answer = snapshot.select_as(Widget::KIND, query).ok();
        plan.remember_bytes(serde_json::to_vec(&answer)?);
        Ok(())
    }
}

fn ask_the_sdk(objects: &[Value], read: &Read) -> Answer {
    let planned = Scenario::new().with_all(objects).config(json!(read)).reconcile::<Read>("reader");
    serde_json::from_slice(&planned.memo.expect("the plugin remembers its answer")).unwrap()
}

fn ask_core(objects: &[Value], read: &Read) -> Answer {
    let fields = read.declared.as_ref().map_or_else(json::FieldSet::whole, |paths| {
        json::FieldSet::of(paths.iter().map(|path| json::FieldPath::parse(path).unwrap()))
    });
    let selector = cache::Selector::new(read.namespace.clone(), &read.labels, &read.fields, &fields).ok()?;
    let mut store = cache::Store::default();
    for object in objects {
        store.insert(cache::Object::parse(&object.to_string(), &fields).unwrap());
    }
    let kind = api::Kind::new("example.com/v1", "Widget");
    Some(store.select(&selector).iter().map(|object| object.view(&kind, &fields).parse().unwrap()).collect())
}

#[test]
fn the_test_host_selects_and_prunes_as_the_host_does() {
    let (mut refused, mut narrowed) = (0, 0);
    for seed in 0..200 {
        let mut generator = Generator::new(seed);
        let objects: Vec<_> = (1..=4).map(|number| generator.object(number)).collect();
        for _ in 0..10 {
            let read = generator.read();
            let answer = ask_core(&objects, &read);
            assert_eq!(
                json!(ask_the_sdk(&objects, &read)),
                json!(answer),
                "seed {seed}: {read:?} of {}",
                json!(objects)
            );
            refused += usize::from(answer.is_none());
            narrowed += usize::from(!read.fields.is_empty() && answer.is_some_and(|it| (1..4).contains(&it.len())));
        }
    }
    assert!(refused > 100 && narrowed > 100, "the inputs are too tame: {refused} refused, {narrowed} narrowed");
}

#[test]
fn the_test_host_takes_the_same_field_paths_as_the_host() {
    let (mut generator, mut valid) = (Generator::new(0), 0);
    for _ in 0..3000 {
        let fields = vec![Requirement { key: generator.garbled_path(), operator: Operator::Exists, values: vec![] }];
        let read = Read { declared: None, namespace: None, labels: vec![], fields };
        let answer = ask_core(&[], &read);
        assert_eq!(ask_the_sdk(&[], &read), answer, "{read:?}");
        valid += usize::from(answer.is_some());
    }
    assert!((200..2800).contains(&valid), "{valid}");
}

#[test]
fn an_object_is_addressable_exactly_if_the_host_takes_its_names() {
    let (mut generator, mut valid) = (Generator::new(0), 0);
    let long = ["x".repeat(62), "x".repeat(252)];
    let pieces = ["a", "a", "a", "a", "7", "Z", "-", ".", "/", "%", "\n", "é", " ", &long[0], &long[1]];
    for _ in 0..2000 {
        let odd: String = generator.several(3, |it| it.one_of(&pieces));
        for at in 0..4 {
            let mut parts = ["apps/v1", "Deployment", "shop", "web"];
            parts[at] = &odd;
            let [api_version, kind, namespace, name] = parts;
            let taken = api::Kind::new(api_version, kind).validate().is_ok()
                && api::validate_label("namespace", namespace).is_ok()
                && api::validate_segment("name", name).is_ok();
            let key = trimtab_sdk::Key::new(Some(namespace), name);
            assert_eq!(ObjectRef { kind: Kind::named(api_version, kind), key }.is_addressable(), taken, "{parts:?}");
            valid += usize::from(taken);
        }
    }
    assert!((800..7200).contains(&valid), "{valid}");
}
