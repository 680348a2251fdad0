//! Plugin documents, cases and kubeconfigs, as people save them and as a fuzzer mangles them.

#[path = "../../../core/tests/core_fuzz/mutate.rs"]
mod mutate;

mod kubectl;

use std::path::Path;

use serde_json::{Value, json};
use trimtab_client::Login;
use trimtab_manager::{Access, Credentials, Document, Registry};
use trimtab_yaml as yaml;
use trimtab_yaml::Limit;

use self::mutate::fuzz;
use crate::case::Case;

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
    let config = tokio::runtime::Builder::new_current_thread().build()?.block_on(Login::load(Some(file), None))?.config;
    Ok(json!([config.cluster_url.to_string(), config.auth_info]))
}

/// What a file with these bytes is read as. A refusal must name the file.
fn read(reader: Reader, bytes: impl AsRef<[u8]>) -> Result<Value, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let result = reader(file.path()).map_err(|error| format!("{error:#}"));
    result.inspect_err(|message| assert!(message.contains(file.path().to_str().unwrap()), "{message}"))
}

fn values(text: &str) -> Result<Vec<Value>, String> {
    Ok(yaml::parse(text, Limit::OBJECTS).map_err(|error| error.to_string())?.into_iter().map(Value::from).collect())
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn every_form_of_a_file_gives_the_same_result() {
    for (text, reader) in SAMPLES {
        let (expected, tree) = (read(reader, text).unwrap(), values(text).unwrap().remove(0));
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
    for (text, reader, line) in [(PLUGIN, plugin as Reader, 12), (CASE, case, 4)] {
        let message = read(reader, text.replace("64", "\"64\"")).unwrap_err();
        assert!(message.contains(&format!("at line {line},")) && message.contains("without quotes"), "{message}");
        for spelling in ["6.4e+01", "64.0", "0100", "6_4"] {
            assert_eq!(read(reader, text.replace("64", spelling)), read(reader, text));
        }
    }
    let spec = read(plugin, PLUGIN.replace("[shop]", "[2024, no, 010, 1e3]")).unwrap();
    assert_eq!(spec["grant"]["namespaces"], json!(["2024", "no", "010", "1e3"]));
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
fn a_member_without_a_value_counts_as_left_out() {
    let bare = "apiVersion: trimtab.dev/v1alpha1\nkind: Plugin\n";
    for members in [
        "metadata:\nspec:\nstatus:",
        "metadata:\n  name:",
        "spec:\n  source:\n  candidate:\n  config:\n  grant:\n  serviceAccount:\n  limits:\n  mode:",
        "spec: {config: null, limits: {timeMs: ~}, source: {file: null}}",
    ] {
        assert_eq!(read(plugin, format!("{bare}{members}")), read(plugin, bare), "{members}");
    }
    let members =
        "spec: {source: {oci: {reference: r, plainHttp: }}, grant: {rules: [{apiGroup: , kind: K, verbs: [get]}]}}";
    let spec = read(plugin, format!("{bare}{members}")).unwrap();
    assert_eq!(spec["source"], json!({"oci": {"reference": "r"}}));
    assert_eq!(spec["grant"], json!({"rules": [{"kind": "K", "verbs": ["get"]}]}));

    let bare = bare.replace("Plugin", "Case");
    let members = "description:\nconfig:\nlimits:\nobjects:\nobjectsFrom:\noutcomes:\nmemo:\nexpect:";
    assert_eq!(read(case, format!("{bare}{members}")), read(case, &bare));
}

#[test]
fn a_plugin_is_found_in_a_list_and_among_other_objects() {
    let document = values(PLUGIN).unwrap().remove(0);
    let role = json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": {"name": "shop"}});
    let item = json!({"metadata": document["metadata"], "spec": document["spec"]});
    let list = |items| json!({"apiVersion": "v1", "kind": "List", "metadata": {}, "items": items}).to_string();
    for form in [
        list(json!([document])),
        format!("{}\n---\n{role}\n---\n{PLUGIN}", list(Value::Null)),
        json!({"apiVersion": document["apiVersion"], "kind": "PluginList", "items": [item]}).to_string(),
    ] {
        assert_eq!(read(plugin, &form), read(plugin, PLUGIN), "{form}");
    }
    // Half a document must not pass for another object.
    for form in [list(json!([document, document])), role.to_string(), PLUGIN.replace("spec:", "---\nspec:")] {
        assert!(read(plugin, form).unwrap_err().contains("exactly one Plugin"));
    }
}

#[test]
fn files_are_read_up_to_their_limits_and_refused_plainly_past_them() {
    let memo = |value: &str| read(case, format!("{CASE}memo: {value}\n")).map(|mut case| case["memo"].take());
    let aliases = memo(&format!("[&a {{x: 1}}{}]", ", *a, {<<: *a}".repeat(20_000))).unwrap();
    assert_eq!(aliases, json!(vec![json!({"x": 1}); 40_001]));

    let flow = |levels: usize| format!("{}1{}", "[".repeat(levels), "]".repeat(levels));
    let block = |levels: usize| (1..=levels).map(|level| format!("\n{}a:", " ".repeat(level))).collect::<String>();
    assert_eq!(memo(&flow(159)).unwrap().to_string(), flow(159));
    assert_eq!(memo(&block(159)).unwrap().to_string().matches('{').count(), 159);
    let by_alias = format!("[&a {}, {}]", flow(100), flow(100).replace('1', "*a"));
    for deep in [flow(160), flow(100_000), block(160), block(1000), by_alias] {
        let message = memo(&deep).unwrap_err();
        assert!(message.contains("nested deeper than the limit of 160 levels at line"), "{message}");
    }

    let tenfold = |level: usize| format!("&a{level} [{}]", format!("*a{}, ", level - 1).repeat(10));
    let message = memo(&format!("[&a0 x, {}]", (1..12).map(tenfold).collect::<Vec<_>>().join(", "))).unwrap_err();
    assert!(message.contains("repeat more than the limit of 1000000 values"), "{message}");
    assert!(memo("&a [*a]").unwrap_err().contains("inside the value that it stands for"));

    let refusal = |config: String| read(plugin, PLUGIN.replace("2}", &format!("{config}}}"))).unwrap_err();
    assert!(refusal(format!("[{}]", "1,".repeat(50_000))).contains("limit of 50000 keys and values"));
    let repeated = refusal(format!("[&a {}{}]", "x".repeat(100_000), ", *a".repeat(20)));
    assert!(repeated.contains("written out, it is larger than the limit of 1 MiB"), "{repeated}");
    assert_eq!(read(plugin, format!("{PLUGIN}{}", "#".repeat((1 << 20) - PLUGIN.len()))), read(plugin, PLUGIN));
}

#[test]
fn a_file_that_is_too_large_is_not_parsed() {
    for ((_, reader), mib) in SAMPLES.into_iter().zip([1, 256, 16]) {
        // All zeros, which the parser would refuse in other words.
        let file = tempfile::NamedTempFile::new().unwrap();
        file.as_file().set_len((mib << 20) + 1).unwrap();
        let message = reader(file.path()).unwrap_err().to_string();
        assert!(message.contains(&format!("larger than the limit of {mib} MiB")), "{message}");
    }
    assert!(plugin(Path::new("/dev/zero")).unwrap_err().to_string().contains("larger than the limit"));
}

#[test]
fn a_refused_kubeconfig_is_not_quoted() {
    for (from, to, words) in [
        ("user:\n      token: hush", "user: hush", "at line 13, column 5: expected a mapping"),
        ("token: hush", "token: \"hush\\nhush\"", "its token has a line break"),
        ("token: hush", "client-key-data: hush!", "its client-key-data is not base64"),
        (
            "token: hush",
            "auth-provider: {name: oidc, config: {id-token: \"hush\\rhush\"}}",
            "its id-token has a line break",
        ),
        ("{cluster: shop, ", "{", "it has no cluster"),
    ] {
        let message = read(kubeconfig, KUBECONFIG.replace(from, to)).unwrap_err();
        assert!(message.contains(words) && !message.contains("hush"), "{message}");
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
        let as_json = values(text).unwrap()[0].to_string();
        fuzz(&[text, &as_json], 500, |text| read(reader, text).is_ok());
    }
}

#[test]
fn updating_a_mangled_case_changes_nothing_but_its_expectation() {
    let expect = json!({"actions": [{"event": "yes", "message": "a: #b\n- 1"}]});
    fuzz(&[CASE], 200, |text| {
        let Ok(updated) = Case::with_expectation(text, &expect) else { return false };
        let [before, after] = [text, &updated].map(|text| values(text).unwrap());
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
