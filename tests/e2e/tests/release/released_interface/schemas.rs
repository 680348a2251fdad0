//! What the host reads must stay readable and mean the same. What it writes may only gain members.

use serde_json::{Value, json};
use trimtab_harness::plugins::{stdout, trimtab};

use super::{checkout, read, releases};

#[derive(Clone, Copy, PartialEq)]
enum Writer {
    Users,
    Host,
}

/// Where `new` is no compatible growth of `old`. A change to a keyword that is not known here is one.
fn breaks(old: &Value, new: &Value, writer: Writer, path: &str) -> Vec<String> {
    let (Some(before), Some(after)) = (old.as_object(), new.as_object()) else {
        return Vec::from_iter((old != new).then(|| path.to_owned()));
    };
    let mut broken = Vec::new();
    for keyword in before.keys().chain(after.keys().filter(|keyword| !before.contains_key(*keyword))) {
        let (old, new, path) = (&old[keyword], &new[keyword], format!("{path}/{keyword}"));
        // All that `writers` may produce, `readers` must take.
        let (writers, readers) = if writer == Writer::Users { (old, new) } else { (new, old) };
        let holds = match keyword.as_str() {
            "description" | "title" => true,
            "properties" | "$defs" => {
                for (name, schema) in old.as_object().into_iter().flatten() {
                    broken.extend(breaks(schema, &new[name], writer, &format!("{path}/{name}")));
                }
                true
            }
            "items" | "additionalProperties" => {
                broken.extend(breaks(old, new, writer, &path));
                true
            }
            "anyOf" | "oneOf" => {
                let is_kept = |old: &Value| list(new).iter().any(|new| breaks(old, new, writer, "").is_empty());
                list(old).iter().all(is_kept) && (writer == Writer::Users || list(old).len() == list(new).len())
            }
            "required" => list(readers).iter().all(|name| list(writers).contains(name)),
            "enum" => {
                readers.is_null() || (writers.is_array() && list(writers).iter().all(|it| list(readers).contains(it)))
            }
            "minimum" => readers.as_f64().is_none_or(|least| writers.as_f64().is_some_and(|it| it >= least)),
            "maximum" => readers.as_f64().is_none_or(|most| writers.as_f64().is_some_and(|it| it <= most)),
            _ => old == new,
        };
        broken.extend((!holds).then_some(path));
    }
    broken
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

#[test]
fn the_schemas_have_only_grown() {
    for release in releases() {
        for file in release.join("schemas").read_dir().unwrap() {
            let name = file.unwrap().file_name().into_string().unwrap();
            let writer = if name == "outcome.json" { Writer::Host } else { Writer::Users };
            let [old, new] = [release.clone(), checkout("wit")]
                .map(|folder| serde_json::from_str(&read(folder.join("schemas").join(&name))).unwrap());
            assert_eq!(breaks(&old, &new, writer, &name), [""; 0], "against {}", release.display());
        }
    }
}

#[test]
fn stored_plugin_objects_stay_valid() {
    let current: Value = serde_saphyr::from_str(&stdout(&mut trimtab(&["crd"]))).unwrap();
    for release in releases() {
        let frozen: Value = serde_saphyr::from_str(&read(release.join("crd.yaml"))).unwrap();
        for member in ["group", "scope", "names"] {
            assert_eq!(frozen["spec"][member], current["spec"][member]);
        }
        assert!(!list(&frozen["spec"]["versions"]).is_empty());
        for old in list(&frozen["spec"]["versions"]) {
            let same = |new: &&Value| new["name"] == old["name"] && new["served"] == true;
            let new = list(&current["spec"]["versions"]).iter().find(same).expect("the version is still served");
            let [old, new] = [old, new].map(|version| &version["schema"]["openAPIV3Schema"]);
            assert_eq!(breaks(old, new, Writer::Users, "Plugin"), [""; 0], "against {}", release.display());
        }
    }
}

#[test]
fn only_growth_passes() {
    let mode = json!({"type": "string", "enum": ["on", "off"], "default": "on"});
    let old = json!({"required": ["mode"], "properties": {"mode": mode, "size": {"type": "integer", "maximum": 9}}});
    for (change, for_users, for_the_host) in [
        (json!({"description": "Other words", "properties": {"note": {"type": "string"}}}), true, true),
        (json!({"properties": {"mode": {"enum": ["on", "off", "auto"]}}}), true, false),
        (json!({"properties": {"mode": {"enum": ["on"]}}}), false, true),
        (json!({"properties": {"size": {"maximum": 10}}}), true, false),
        (json!({"properties": {"size": {"minimum": 1}}}), false, true),
        (json!({"required": null}), true, false),
        (json!({"required": ["mode", "size"]}), false, true),
        (json!({"properties": {"size": null}}), false, false),
        (json!({"properties": {"size": {"type": "string"}}}), false, false),
        (json!({"properties": {"mode": {"default": "off"}}}), false, false),
        (json!({"properties": {"mode": {"pattern": "^o"}}}), false, false),
    ] {
        let new = trimtab_harness::workloads::with(old.clone(), change.clone());
        let passes = [Writer::Users, Writer::Host].map(|writer| breaks(&old, &new, writer, "").is_empty());
        assert_eq!(passes, [for_users, for_the_host], "{change}");
    }
}
