//! A seeded mutation fuzzer. `TRIMTAB_FUZZ=N` makes it N times as long; the inputs are always the same.

use std::panic::{AssertUnwindSafe, catch_unwind};

use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, IteratorRandom};
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

#[rustfmt::skip]
const TOKENS: &[&str] = &[
    "\"", "'", "\\", "[", "]", "{", "}", ",", ":", ".", "=", "/", "-", "+", "%", "*", "~1", "..", " ", "\t", "\n", "\r\n",
    "\0", "é", "😀", "\u{feff}", "\\\"", "\\\\", "\\u0061", "\\ud83d", "[\"", "\"]", "['", "']", "[]", "{}", "null", "true",
    "0", "9", "-1", "1e999", "0.5", "2147483647", "9223372036854775807", "18446744073709551615", "NaN", "#", "&a ", "*a",
    "---\n", "$patch",
];
/// Inputs that were accepted are mutated further, up to this many and this long.
const POOL: usize = 256;
const LONGEST: usize = 8 << 10;

/// Gives `target` mutations of the seeds. It panics on a fault, and says whether the input was accepted.
pub fn fuzz(seeds: &[&str], rounds: u64, mut target: impl FnMut(&str) -> bool) {
    let factor = std::env::var("TRIMTAB_FUZZ").map_or(1, |text| text.parse().expect("TRIMTAB_FUZZ is a number"));
    let (rounds, random) = (rounds * factor, &mut StdRng::seed_from_u64(0));
    let mut pool: Vec<String> = seeds.iter().map(|seed| seed.to_string()).collect();
    seeds.iter().for_each(|seed| assert!(target(seed), "the seed is refused: {seed}"));
    let mut accepted = 0;
    for round in 0..rounds {
        let among = if random.random() { seeds.len() } else { pool.len() };
        let mut input = pool[random.random_range(0..among)].clone();
        for _ in 0..random.random_range(1..3) {
            input = mutate(&input, seeds.choose(random).unwrap(), random);
        }
        let outcome = catch_unwind(AssertUnwindSafe(|| target(&input)));
        if outcome.unwrap_or_else(|_| panic!("round {round} failed on {input:?}")) {
            accepted += 1;
            pool.extend(Some(input).filter(|input| input.len() < LONGEST));
            if pool.len() > POOL {
                pool.swap_remove(random.random_range(seeds.len()..POOL));
            }
        }
    }
    eprintln!("{}: {accepted} of {rounds} inputs were accepted", std::thread::current().name().unwrap_or_default());
    assert!(accepted * 50 > rounds && accepted < rounds, "the inputs do not reach both sides of the parser");
}

fn mutate(input: &str, other: &str, random: &mut StdRng) -> String {
    let tree = |text| serde_json::from_str::<Value>(text).ok().filter(|tree| tree.is_object() || tree.is_array());
    match tree(input).zip(tree(other)).filter(|_| random.random_ratio(2, 3)) {
        Some((mut tree, mut other)) => {
            let graft = any_node(&mut other, random).take();
            let node = any_node(&mut tree, random);
            let odd = [json!(null), json!([]), json!({}), json!(""), json!(-1), json!(i32::MAX), json!(true)];
            match (random.random_range(0..6), &mut *node) {
                (0, _) => *node = odd.choose(random).unwrap().clone(),
                (1, _) => *node = graft,
                (_, Value::String(text)) => *text = mutate_text(text, graft.as_str().unwrap_or_default(), random),
                (_, Value::Object(members)) => members.retain(|_, _| random.random_ratio(3, 4)),
                (_, Value::Array(elements)) => elements.push(elements.first().cloned().unwrap_or(graft)),
                _ => *node = json!([node.take()]),
            }
            if random.random() { tree.to_string() } else { format!("{tree:#}") }
        }
        None => mutate_text(input, other, random),
    }
}

fn any_node<'a>(node: &'a mut Value, random: &mut StdRng) -> &'a mut Value {
    let children = node.as_array().map(Vec::len).or(node.as_object().map(|members| members.len())).unwrap_or(0);
    if children == 0 || random.random_ratio(1, 8) {
        return node;
    }
    let child = match node {
        Value::Array(elements) => elements.iter_mut().choose(random),
        _ => node.as_object_mut().unwrap().values_mut().choose(random),
    };
    any_node(child.unwrap(), random)
}

fn mutate_text(text: &str, other: &str, random: &mut StdRng) -> String {
    let mut span = |text: &str| {
        let start = text.floor_char_boundary(random.random_range(0..=text.len()));
        start..text.floor_char_boundary(start + [0, 1, 1, 3, 12].choose(random).unwrap())
    };
    let (cut, borrowed) = (span(text), span(other));
    let insert = match random.random_range(0..8) {
        0 | 1 => String::new(),
        2 => other[borrowed].to_owned(),
        3 => text[cut.clone()].repeat(*[2, 2, 40, 200].choose(random).unwrap()),
        _ => TOKENS.choose(random).unwrap().to_string(),
    };
    [&text[..cut.start], &insert, &text[cut.end..]].concat()
}
