//! Plugin documents, cases and kubeconfigs, as people save them and as a fuzzer mangles them.

#[path = "../../../core/tests/core_fuzz/mutate.rs"]
mod mutate;

use std::path::Path;

use serde_json::{Value, json};

use self::mutate::fuzz;
use crate::api::connect;
use crate::case::Case;
use crate::plugin::document::Document;
use crate::registry::{Access, Credentials, Registry};

const PLUGIN: &str = "\
apiVersion: trimtab.dev/v1alpha1
kind: Plugin
metadata:
  name: shop
spec:
  config: {replicas: 2}
  grant:
    namespaces: [shop]
    rules:
      - {kind: Pod, verbs: [watch]}
  limits:
    memoryMiB: 64
";
const CASE: &str = "\
apiVersion: trimtab.dev/v1alpha1
kind: Case
limits:
  memoryMiB: 64
outcomes:
  - {index: 0, state: failed}
objects:
  - apiVersion: v1
    kind: Pod
    metadata: {name: shop, namespace: shop}
expect:
  retry: later
";
const KUBECONFIG: &str = "\
apiVersion: v1
kind: Config
current-context: main
clusters:
  - name: shop
    cluster:
      server: https://127.0.0.1:6443
contexts:
  - name: main
    context: {cluster: shop, user: me}
users:
  - name: me
    user:
      token: hush
";

type Reader = fn(&Path) -> anyhow::Result<Value>;

const SAMPLES: [(&str, Reader); 3] = [(PLUGIN, plugin), (CASE, case), (KUBECONFIG, kubeconfig)];

fn plugin(file: &Path) -> anyhow::Result<Value> {
    Ok(json!(Document::read(file, "shop")?))
}

fn case(file: &Path) -> anyhow::Result<Value> {
    Ok(json!(Case::read(file)?))
}

fn kubeconfig(file: &Path) -> anyhow::Result<Value> {
    let config = tokio::runtime::Builder::new_current_thread().build()?.block_on(connect::configure(Some(file)))?;
    Ok(json!([config.cluster_url.to_string(), config.auth_info]))
}

/// What a file with these bytes is read as. A refusal must name the file.
fn read(reader: Reader, bytes: impl AsRef<[u8]>) -> Result<Value, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let result = reader(file.path()).map_err(|error| format!("{error:#}"));
    result.inspect_err(|message| assert!(message.contains(file.path().to_str().unwrap()), "{message}"))
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn every_form_of_a_file_gives_the_same_result() {
    for (text, reader) in SAMPLES {
        let (expected, tree) = (read(reader, text).unwrap(), super::parse::<Value>(text).unwrap().remove(0));
        assert!(expected.to_string().contains("64"));
        let crlf = text.replace('\n', "\r\n");
        let forms = [
            format!("\u{feff}{crlf}"),
            format!("# Why.\n\n{}", text.replace('\n', "  # note\n")),
            format!("---\n---\n# Nothing here.\n---\n{text}...\n---\n"),
            text.trim_end().to_owned(),
            text.replacen("shop", "&it first", 1).replace("shop", "*it ").replace("first", "shop"),
            text.replace("memoryMiB: 64", "<<: {memoryMiB: 64}").replace("token: hush", "<<: {token: hush}"),
            tree.to_string(),
            format!("\u{feff}{tree:#}").replace("  ", "\t").replace('\n', "\r\n"),
        ];
        for form in forms {
            assert_eq!(read(reader, &form).as_ref(), Ok(&expected), "{form}");
        }
        assert_eq!(read(reader, utf16(&crlf)), Ok(expected));
    }
}

#[test]
fn a_number_with_the_wrong_quoting_is_understood_or_its_place_is_named() {
    assert!(read(plugin, PLUGIN.replace("64", "\"64\"")).unwrap_err().contains("without quotes or a unit, at line 12"));
    assert!(read(case, CASE.replace("64", "\"64\"")).unwrap_err().contains("in `limits`: invalid type: string \"64\""));
    assert_eq!(read(kubeconfig, KUBECONFIG.replace("hush", "1234")).unwrap()[1]["token"], "1234");
}

#[test]
fn a_misspelt_or_repeated_field_is_named() {
    let fields = [
        &["metadata", "name", "spec", "grant", "namespaces", "verbs", "memoryMiB"][..],
        &["limits", "memoryMiB", "state", "objects", "expect"],
    ];
    for ((text, reader), fields) in SAMPLES.into_iter().zip(fields) {
        for field in fields {
            let message = read(reader, text.replacen(&format!("{field}:"), &format!("{field}x:"), 1)).unwrap_err();
            assert!(message.contains(&format!("unknown field `{field}x`")), "{message}");
        }
    }
    for (text, reader) in SAMPLES {
        let message = read(reader, format!("{text}kind: Again\n")).unwrap_err();
        assert!(message.contains("duplicate") && message.contains("kind"), "{message}");
    }
    assert!(read(case, CASE.replace("64", "0")).unwrap_err().contains("limits.memoryMiB is 0; it must be from 1"));
}

#[test]
fn what_is_commented_out_neither_widens_a_grant_nor_passes_as_a_case() {
    let spec = read(plugin, PLUGIN.replace("[shop]", "\n    # - shop")).unwrap();
    assert_eq!(spec["grant"]["namespaces"], json!([]), "an empty list is refused on loading");
    for (_, reader) in SAMPLES {
        read(reader, "# Nothing yet.\n").unwrap_err();
    }
}

#[test]
fn bytes_that_are_not_text_are_refused() {
    for (text, reader) in SAMPLES {
        let whole = utf16(text);
        for bytes in [&whole[..whole.len() - 1], &[b"# caf\xe9\n", text.as_bytes()].concat()] {
            assert!(read(reader, bytes).unwrap_err().contains("save it as UTF-8"));
        }
    }
}

#[test]
fn a_mangled_file_is_read_or_named() {
    for (text, reader) in SAMPLES {
        let as_json = super::parse::<Value>(text).unwrap()[0].to_string();
        fuzz(&[text, &as_json], 500, |text| read(reader, text).is_ok());
    }
}

#[test]
fn updating_a_mangled_case_changes_nothing_but_its_expectation() {
    let expect = json!({"actions": [{"event": "yes", "message": "a: #b\n- 1"}]});
    fuzz(&[CASE], 200, |text| {
        let Ok(updated) = Case::with_expectation(text, &expect) else { return false };
        let [before, after] = [text, &updated].map(|text| super::parse::<Value>(text).unwrap());
        assert_eq!(before.len(), after.len());
        for (mut before, after) in before.into_iter().zip(after).filter(|(before, after)| before != after) {
            before["expect"] = expect.clone();
            assert_eq!(before, after);
        }
        true
    });
}

#[test]
fn any_reference_with_any_logins_is_taken_or_refused() {
    let logins = json!({"auths": {"https://127.0.0.1:5000/v2": {"auth": "bWU6aHVzaA=="}}});
    let seed = json!(["oci://127.0.0.1:5000/plugins/shop:1.2", logins]).to_string();
    fuzz(&[&seed], 100, |text| {
        let Ok((reference, logins)) = serde_json::from_str::<(String, Value)>(text) else { return false };
        let Some(credentials) = Credentials::parse(logins.to_string().as_bytes()) else { return false };
        // This only prepares a client.
        Registry::new(&reference, Access { credentials, ca_bundle: None, plain_http: true }).is_ok()
    });
}
