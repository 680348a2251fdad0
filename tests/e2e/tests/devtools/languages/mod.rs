//! Plugins in every language: scaffolded, built, tested, run and replayed.

mod commands;
mod manual;
mod parts_of_go_and_c;
mod scaffolds;
pub mod support;
mod website;

use trimtab_harness::plugins::PluginDir;
use trimtab_toolchain::Language;

use self::scaffolds::{Bug, go_all_the_way};
use self::support::{assert_passes, example};

#[tokio::test]
async fn a_new_rust_project_converges_and_its_panic_replays() {
    let statement = r#"assert!(greeting.spec.who != "nobody", "cannot greet {}", greeting.spec.who);"#;
    go_all_the_way(Language::Rust, Some(Bug { file: "src/lib.rs", before: "let message", statement })).await;
}

#[tokio::test]
async fn a_new_python_project_converges_and_its_exception_replays() {
    let statement = r#"if (who := greeting["spec"]["who"]) == "nobody":
        raise ValueError(f"cannot greet {who}")
    "#;
    go_all_the_way(Language::Python, Some(Bug { file: "src/plugin.py", before: "message = ", statement })).await;
}

#[tokio::test]
async fn a_new_typescript_project_converges_and_its_throw_replays() {
    let statement = r#"if (greeting.spec.who === "nobody") throw new Error(`cannot greet ${greeting.spec.who}`);"#;
    go_all_the_way(Language::TypeScript, Some(Bug { file: "src/plugin.ts", before: "const message", statement })).await;
}

#[tokio::test]
async fn the_website_operators_pass_the_shared_cases_and_run_a_site() {
    website::pass_the_cases_and_run_a_site(&[Language::Rust, Language::Python, Language::TypeScript]).await;
}

#[test]
fn webhooks_in_typescript_pass_the_shared_cases() {
    pass_the_webhook_cases(Language::TypeScript);
}

fn pass_the_webhook_cases(language: Language) {
    let folder = PluginDir::default();
    folder.put("guard.wasm", example(language, &format!("tests/guests/webhooks/{language}"), "guard"));
    assert_passes(&folder.path().join("guard.wasm"), "tests/guests/webhooks/cases");
}

/// Without `--all`, `cargo xtask test` leaves out the modules whose names end in this one's.
mod go_and_c {
    use super::*;

    #[tokio::test]
    async fn a_new_go_project_converges_and_its_panic_replays() {
        let statement = r#"if greeting.Spec.Who == "nobody" { panic("cannot greet " + greeting.Spec.Who) }; "#;
        go_all_the_way(Language::Go, Some(Bug { file: "main.go", before: "data :=", statement })).await;
    }

    #[test]
    fn webhooks_in_go_pass_the_shared_cases() {
        pass_the_webhook_cases(Language::Go);
    }

    #[tokio::test]
    async fn a_new_c_project_converges() {
        go_all_the_way(Language::C, None).await;
    }

    #[tokio::test]
    async fn the_website_operator_in_go_passes_the_shared_cases_and_runs_a_site() {
        website::pass_the_cases_and_run_a_site(&[Language::Go]).await;
    }
}
