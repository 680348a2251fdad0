//! What is read and written here, held to the real kubectl.

use std::process::Command;

use serde_json::{Value, json};
use trimtab_toolchain::ClusterBinaries;
use trimtab_yaml::{with_whole_numbers, write};

use super::values;

const WORDS: &str = "\
    0644 -0644 +0644 0o644 0O644 00 0 -0 07 08 09 -089 0089.5 0x1F 0X1f -0x1F 0x 0xG 0b11 -0b11 0b2 1_000 1_000.5 1__0 1_ _1 0_7 \
    1e+06 1e6 1E6 1.5e3 1e-3 1.0 1. .5 -.5 +1 1.10 -0.0 1e18 1e21 1e-400 1.2345678901234567e18 1e e1 1.2.3 1,000 12:30 1:20:30.5 \
    1234e567 -1234E567 0e12345 12e4567a 9223372036854775807 -9223372036854775808 18446744073709551616 \
    123456789012345678901234567890123456789012 0x1234567890abcdef1234 0x1234567890abcdef1234567890abcdef12345678 \
    0100000000000000000000000 inf -inf +Infinity NaN .iNf -.nan 100m 1Gi 50% 2025-01-01 2025-01-01T00:00:00Z \
    y Y n N yes Yes YES yEs no No NO nO on On ON oN off Off OFF oFF OfF true True TRUE tRUE false False FALSE fALSE t f \
    ~ null Null NULL nULL = << a:b a#b é";

const FORMS: &[&str] = &[
    "",
    "'0644'",
    "\"yes\"",
    "\"09\"",
    "!!str 09",
    "!!str on",
    "!!int \"7\"",
    "!!float 1",
    "!!binary aGk=",
    "2025-01-01 00:00:00",
    "[é, oN, 1234e567, 09, 0644]",
    "[&a oN, *a, &b 1234e567, *b, &c 09, *c]",
    "[&base {a: oN, b: 2}, {<<: *base, b: 3}, {<<: [*base, {a: 0, c: 4}]}]",
    "{a: , b: [], c: {}, 80: http, 1.5: x, true: x, oN: x, 1234e567: x, \"y\": x}",
    "[a, b, ]",
    "[\n1,\n2\n]",
    "09 # why",
    "09\n  10",
    "|\n  09\n",
    "|-\n  09",
    ">-\n  one\n  two\n\n  three",
    "|+\n  kept\n\n",
    "'it''s\n  folded'",
    "\"\\t\\x41\\u00e9\\U0001F600\\\n  \\ b\"",
    "\n- a\n- - b\n  - c\n-\n- k: v",
];

/// The documents as kubectl reads them, unless it refuses them.
fn kubectl(text: &str) -> Result<Vec<Value>, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let mut command = Command::new(ClusterBinaries::ensure_all().unwrap().kubectl.unwrap());
    command.args(["--kubeconfig=/dev/null", "patch", "--local", "--type=json", "--patch=[]", "--output=json", "-f"]);
    let output = command.arg(file.path()).output().unwrap();
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into_owned());
    }
    Ok(serde_json::Deserializer::from_slice(&output.stdout).into_iter().map(Result::unwrap).collect())
}

fn document(value: &str) -> String {
    format!("---\napiVersion: example.com/v1\nkind: Widget\nmetadata: {{name: w}}\nvalue: {value}\n")
}

fn assert_same(sources: &[impl std::fmt::Debug], got: &[Value], right: &[Value]) {
    assert_eq!([got.len(), right.len()], [sources.len(); 2]);
    let pairs = sources.iter().zip(got.iter().zip(right)).filter(|(_, (got, right))| got != right);
    let wrong: Vec<_> =
        pairs.map(|(source, (got, right))| format!("{source:?}: {}, not {}", got["value"], right["value"])).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn scalars_and_forms_mean_what_they_mean_to_kubectl() {
    let forms: Vec<_> = WORDS.split(' ').chain(FORMS.iter().copied()).collect();
    let text: String = forms.iter().map(|form| document(form)).collect();
    for text in [format!("\u{feff}{}", text.replace('\n', "\r\n")), text] {
        assert_same(&forms, &values(&text).unwrap(), &kubectl(&text).unwrap());
    }
    let value = r#"["\/\ud83d\ude00", 1e+06, 1.0, -0, 0.1, "on", {"y":null}]"#;
    let json =
        format!(r#"{{"apiVersion":"example.com/v1","kind":"Widget","metadata":{{"name":"w"}},"value":{value}}}"#);
    assert_same(&[value], &values(&json).unwrap(), &kubectl(&json).unwrap());

    for refused in [".inf", "-.INF", ".nan", "*absent", "{~: 1}", "a: b", "\n\t- a"] {
        let text = document(refused);
        assert!(kubectl(&text).is_err() && values(&text).is_err(), "{refused}");
    }
}

/// Stored documents have keys such as `y`, which kubectl would turn into `true`.
#[test]
fn a_key_stays_as_it_was_written() {
    assert_eq!(values("{x: 1, y: 2, on: 3, 010: 4}"), Ok(vec![json!({"x": 1, "y": 2, "on": 3, "010": 4})]));
}

#[test]
fn what_is_written_is_read_back_the_same_by_both() {
    let awkward = [
        " a",
        "a ",
        "a\n",
        "\n",
        " a\nb",
        "a \n\n",
        "\ta\n\tb",
        "a\r\nb",
        "---",
        "a\n---\nb",
        "? a",
        "- a",
        "\u{85}\u{2028}\u{7f}\0",
    ];
    let long = ["word ".repeat(60), "word  ".repeat(60).trim().to_owned(), "x".repeat(1100)];
    let texts = WORDS.split(' ').chain(FORMS.iter().copied()).chain(awkward).chain(long.iter().map(String::as_str));
    let mut written: Vec<_> = texts.flat_map(|text| [json!(text), json!([[text]]), json!({text: {text: 1}})]).collect();
    written.push(json!([0, -1, i64::MAX, i64::MIN, 0.1, 1.0, 1e6, 1e21, 1e-7, true, null, [], {}, [[]], [{}]]));
    written.push((0..150).fold(json!(1), |inner, _| json!({"a": inner})));
    let wrap =
        |value| json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "w"}, "value": value});
    let documents: Vec<_> = written.iter().map(wrap).collect();
    let text = write(&documents).unwrap();
    let right: Vec<_> = documents.into_iter().map(with_whole_numbers).collect();
    assert_same(&written, &values(&text).unwrap(), &right);
    // Its JSON is deeper than serde_json reads.
    let text = &text[..text.rfind("\n---\n").unwrap() + 1];
    assert_same(&written[..right.len() - 1], &kubectl(text).unwrap(), &right[..right.len() - 1]);
}
