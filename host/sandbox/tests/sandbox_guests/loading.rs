//! Bytes that are no plugin are refused with their cause.

use trimtab_sandbox::{LoadError, digest};

use crate::support::*;

async fn refusal(wasm: &[u8]) -> LoadError {
    sandbox().load(wasm).await.unwrap_err()
}

fn built_for(version: &str) -> Vec<u8> {
    let versioned = |text: &str| text.replace("@0.1.0", &format!("@{version}"));
    component(&versioned(&Guest::default().module()), &[&versioned(WIT)])
}

#[tokio::test]
async fn a_component_is_named_by_its_sha256() {
    assert_eq!(digest(b"abc"), "sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    assert_eq!(Guest::default().load().await.digest(), digest(&Guest::default().wasm()));
}

#[tokio::test]
async fn other_files_are_told_apart() {
    let wasm = Guest::default().wasm();
    assert_eq!(refusal(b"").await, LoadError::Empty);
    assert_eq!(refusal(b"<html>\n\xff...").await, LoadError::NotWasm(r"<html>\n\xff".into()));
    assert_eq!(refusal(&wat::parse_str("(module)").unwrap()).await, LoadError::CoreModule);
    for length in [2, 6, 9, wasm.len() / 2, wasm.len() - 1] {
        assert_eq!(refusal(&wasm[..length]).await, LoadError::Truncated(length));
    }
}

#[tokio::test]
async fn invalid_code_is_refused_with_the_compilers_reason() {
    let error = refusal(&wat::parse_str("(component (core module (func (result i32))))").unwrap()).await;
    assert!(matches!(&error, LoadError::Invalid(cause) if cause.contains("type mismatch")), "{error}");
}

#[tokio::test]
async fn a_feature_that_is_off_is_named_with_the_remedy() {
    for (items, cause, remedy) in [
        ("(core module (tag))", "exception", "exception handling"),
        ("(core module (type (struct)))", "gc", "garbage-collected types"),
        ("(core module (memory 1 1 shared))", "threads", "threads"),
        ("(type (stream u8))", "async", "WASI 0.3"),
    ] {
        let error = refusal(&wat::parse_str(format!("(component {items})")).unwrap()).await;
        assert!(matches!(&error, LoadError::Invalid(why) if why.contains(cause)), "{error}");
        assert!(error.to_string().split_once("build it again, without").unwrap().1.contains(remedy), "{error}");
    }
}

#[tokio::test]
async fn another_world_is_refused() {
    let error = refusal(&wat::parse_str("(component)").unwrap()).await;
    assert_eq!(error, LoadError::WrongWorld("it does not export `describe`".into()));

    let module = r#"(module (func (export "describe")) (func (export "reconcile")))"#;
    let world = "package a:b; world other { export describe: func(); export reconcile: func(); }";
    let error = refusal(&component(module, &[world])).await;
    assert!(matches!(error, LoadError::WrongWorld(_)), "{error}");
}

#[tokio::test]
async fn only_the_hosts_version_track_is_accepted() {
    sandbox().load(&built_for("0.1.7")).await.unwrap();
    for version in ["0.2.0", "0.10.0", "1.0.0", "0.1.0-rc.1"] {
        let error = refusal(&built_for(version)).await;
        assert_eq!(error, LoadError::WrongVersion(version.into()));
        assert!(error.to_string().contains("supports 0.1.x"));
    }
}

#[tokio::test]
async fn an_unknown_import_is_named() {
    let world = "package acme:mail; interface outbox { send: func(); }
                 world mailer { include trimtab:plugin/reconciler@0.1.0; import outbox; }";
    let module = Guest { imports: r#"(import "acme:mail/outbox" "send" (func))"#, ..Guest::default() }.module();
    let error = refusal(&component(&module, &[WIT, world])).await;
    assert!(matches!(&error, LoadError::UnknownImport { name, .. } if name == "acme:mail/outbox"), "{error}");

    let later_wit = WIT.replace("  memo: func()", "  horoscope: func();\n  memo: func()");
    let imports = r#"(import "trimtab:plugin/snapshot@0.1.0" "horoscope" (func))"#;
    let error = refusal(&component(&Guest { imports, ..Guest::default() }.module(), &[&later_wit])).await;
    assert!(matches!(&error, LoadError::UnknownImport { cause, .. } if cause.contains("horoscope")), "{error}");
}

#[tokio::test]
async fn what_fits_a_slot_runs_and_what_does_not_is_refused() {
    let large = "(memory 1)".repeat(7) + &"(table 100000 funcref)".repeat(30);
    Guest { items: &large, ..Guest::default() }.run(roomy()).await.result.unwrap();
    for items in ["(memory 1)".repeat(8), "(table 1 funcref)".repeat(32), "(table 500001 funcref)".into()] {
        let error = refusal(&Guest { items: &items, ..Guest::default() }.wasm()).await;
        assert!(matches!(error, LoadError::TooLarge(_)), "{error}");
    }
}
