//! Plugins in every language: scaffolded, built, tested, run and replayed.

mod commands;
mod manual;
mod own_cluster;
mod packages;
mod parts_of_go_and_c;
mod released;
mod scaffolds;
pub mod support;
mod typescript;
mod website;

use trimtab_harness::plugins::PluginDir;
use trimtab_toolchain::Language;

use self::scaffolds::{Bug, go_all_the_way};
use self::support::{Workdir, assert_passes, example};

#[tokio::test]
async fn a_new_rust_project_converges_and_its_panic_replays() {
    let statement = r#"assert!(greeting.spec.who != "nobody", "cannot greet {}", greeting.spec.who);"#;
    go_all_the_way(Language::Rust, Some(Bug { file: "src/lib.rs", before: "let message", statement }), |_, _| {}).await;
}

#[tokio::test]
async fn a_new_python_project_converges_and_its_exception_replays() {
    let statement = r#"if (who := greeting["spec"]["who"]) == "nobody":
        raise ValueError(f"cannot greet {who}")
    "#;
    let with_typed_objects = |workdir: &Workdir, name: &str| {
        packages::shell(workdir, name, Language::Python, ".venv/bin/pip install --quiet lightkube-models==1.37.0.8");
        let imports = "from lightkube.models.core_v1 import ConfigMap\nfrom trimtab import as_json, content_hash\nfrom trimtab import";
        let body = r#"as_json(ConfigMap(data={"message": message}))["data"]})
    assert TypedKind("v1", ConfigMap).parse(greeting).metadata.name == greeting.name and len(content_hash(1)) == 64"#;
        workdir.edit(&format!("{name}/src/plugin.py"), "from trimtab import", imports);
        workdir.edit(&format!("{name}/src/plugin.py"), r#"{"message": message}})"#, body);
    };
    let bug = Bug { file: "src/plugin.py", before: "message = ", statement };
    go_all_the_way(Language::Python, Some(bug), with_typed_objects).await;
}

#[tokio::test]
async fn a_new_typescript_project_converges_and_its_throw_replays() {
    let statement = r#"if (greeting.spec.who === "nobody") throw new Error(`cannot greet ${greeting.spec.who}`);"#;
    go_all_the_way(
        Language::TypeScript,
        Some(Bug { file: "src/plugin.ts", before: "const message", statement }),
        |_, _| {},
    )
    .await;
}

#[tokio::test]
async fn the_website_operators_pass_the_shared_cases_and_run_a_site() {
    website::pass_the_cases_and_run_a_site(&[Language::Rust, Language::Python, Language::TypeScript]).await;
}

#[test]
fn the_first_releases_projects_build_with_their_own_sdk_and_with_the_updated_one() {
    [Language::Rust, Language::TypeScript, Language::Python].into_iter().for_each(released::build_and_update);
}

#[test]
fn the_same_source_gives_the_same_component_in_rust() {
    released::assert_reproducible(Language::Rust);
}

#[test]
fn webhooks_in_typescript_pass_the_shared_cases() {
    pass_the_shared_cases(Language::TypeScript, "webhooks", "guard");
}

#[test]
fn member_clusters_in_typescript_and_python_pass_the_shared_cases() {
    for language in [Language::TypeScript, Language::Python] {
        pass_the_shared_cases(language, "clusters", "copier");
    }
}

fn pass_the_shared_cases(language: Language, guest: &str, name: &str) {
    let folder = PluginDir::default();
    folder.put("guest.wasm", example(language, &format!("tests/guests/{guest}/{language}"), name));
    assert_passes(&folder.path().join("guest.wasm"), &format!("tests/guests/{guest}/cases"));
}

/// Without `--all`, `cargo xtask test` leaves out the modules whose names end in this one's.
mod go_and_c {
    use super::*;

    #[tokio::test]
    async fn a_new_go_project_converges_and_its_panic_replays() {
        let statement = r#"if greeting.Spec.Who == "nobody" { panic("cannot greet " + greeting.Spec.Who) }; "#;
        go_all_the_way(Language::Go, Some(Bug { file: "main.go", before: "data :=", statement }), |_, _| {}).await;
    }

    #[test]
    fn the_first_releases_project_in_go_builds_and_updates() {
        released::build_and_update(Language::Go);
    }

    #[test]
    fn the_same_source_gives_the_same_component() {
        [Language::Go, Language::C].into_iter().for_each(released::assert_reproducible);
    }

    #[test]
    fn webhooks_in_go_pass_the_shared_cases() {
        pass_the_shared_cases(Language::Go, "webhooks", "guard");
    }

    #[test]
    fn member_clusters_in_go_pass_the_shared_cases() {
        pass_the_shared_cases(Language::Go, "clusters", "copier");
    }

    #[tokio::test]
    async fn a_new_c_project_converges() {
        go_all_the_way(Language::C, None, |_, _| {}).await;
    }

    #[tokio::test]
    async fn the_website_operator_in_go_passes_the_shared_cases_and_runs_a_site() {
        website::pass_the_cases_and_run_a_site(&[Language::Go]).await;
    }
}
