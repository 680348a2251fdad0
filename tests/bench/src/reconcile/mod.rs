//! What one reconcile costs: in the sandbox, natively, and in each guest language.

mod native;
mod offline_host;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use trimtab_harness::Manager;
use trimtab_local::kinds::{POD, REPLICA_SET};
use trimtab_sandbox::{Component, Sandbox, SandboxOptions};
use trimtab_toolchain::Language;

use self::offline_host::OfflineHost;
use crate::bench::{Bench, Programs};
use crate::driver::Detail;
use crate::figure::{Figure, Sample};
use crate::loads::{announce, apps};
use crate::objects::App;

const fn microseconds(name: &'static str) -> Figure {
    Figure { name, unit: "µs" }
}

pub const SANDBOXED: Figure = microseconds("Converged ReplicaSet of 20 Pods");
const NATIVE: Figure = microseconds("The same plugin compiled natively");
pub const OVERHEAD: Figure = Figure { name: "The first divided by the second", unit: "" };

/// Each language's example, with a case in which it has nothing new to do.
const EXAMPLES: [(Figure, Language, &str, &str); 5] = [
    (microseconds("Settled Website, Rust"), Language::Rust, "website/rust", "website/cases/settled.yaml"),
    (microseconds("Settled Website, Go"), Language::Go, "website/go", "website/cases/settled.yaml"),
    (
        microseconds("Settled Website, TypeScript"),
        Language::TypeScript,
        "website/typescript",
        "website/cases/settled.yaml",
    ),
    (microseconds("Settled Website, Python"), Language::Python, "website/python", "website/cases/settled.yaml"),
    (microseconds("ConfigMap that has yet to expire, C"), Language::C, "expiry-c", "expiry-c/cases/young.yaml"),
];

pub async fn run(programs: &Programs, repeats: usize) -> Result<Vec<Sample>> {
    let compiler = vec![programs.host.clone().into(), "compile-component".into()];
    let sandbox = Sandbox::new(SandboxOptions { cache_dirs: vec![programs.warm_cache()], compiler })?;
    let mut builtins = Vec::new();
    for name in ["replicaset", "job", "endpoints"] {
        builtins.push(sandbox.load(&programs.builtin(name)?).await?);
    }
    let set = converged_set(programs).await?;
    let mut samples = Vec::new();
    for _ in 0..repeats {
        let (sandboxed, plan) = OfflineHost::new(&builtins, &set, 0).await?.time_in_sandbox().await?;
        ensure!(plan.actions.is_empty(), "the ReplicaSet is not converged");
        let mut host = OfflineHost::new(&builtins, &set, 0).await?;
        let (native, _) = host.time(|_, snapshot| async { native::reconcile(snapshot) }).await?;
        samples.extend(announce(
            Manager::Trimtab,
            vec![(SANDBOXED, sandboxed), (NATIVE, native), (OVERHEAD, sandboxed / native)],
        ));
    }
    for (figure, language, project, case) in EXAMPLES {
        let component = sandbox.load(&build(programs, language, project)?).await?;
        for _ in 0..repeats {
            let host = host_for(component.clone(), case).await?;
            samples.extend(announce(Manager::Trimtab, vec![(figure, host.time_in_sandbox().await?.0)]));
        }
    }
    Ok(samples)
}

/// A ReplicaSet of the main load and its Pods, as a real API server writes them.
async fn converged_set(programs: &Programs) -> Result<Vec<String>> {
    let (mut bench, apps) = (Bench::start(programs).await?, App::many(1, 20, 1));
    bench.launch(Manager::Upstream)?;
    apps::create(&mut bench, &apps).await?;
    apps::make_ready(&mut bench, &apps).await?;
    let mut objects = Vec::new();
    for kind in [REPLICA_SET, POD] {
        for object in bench.driver.list(kind, Detail::Metadata).await? {
            objects.push(bench.driver.text(kind, &object["metadata"]).await?);
        }
    }
    eprintln!("  A Pod has {} bytes of JSON", objects.last().map_or(0, String::len));
    Ok(objects)
}

fn examples() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../plugins/examples")
}

fn build(programs: &Programs, language: Language, project: &str) -> Result<Vec<u8>> {
    if language == Language::Rust {
        return programs.build("trimtab-plugin-website");
    }
    language.install()?;
    let output = Command::new(&programs.host).arg("build").arg(examples().join(project)).output()?;
    ensure!(output.status.success(), "cannot build {project}: {}", String::from_utf8_lossy(&output.stderr));
    let name = project.split(['/', '-']).next().unwrap_or_default();
    Ok(std::fs::read(examples().join(project).join(format!("{name}.wasm")))?)
}

async fn host_for(component: Component, case: &str) -> Result<OfflineHost> {
    let case: Value = serde_saphyr::from_str(&std::fs::read_to_string(examples().join(case))?)?;
    let objects: Vec<_> = case["objects"].as_array().into_iter().flatten().map(Value::to_string).collect();
    let now: jiff::Timestamp = case["now"].as_str().context("the case has no time")?.parse()?;
    OfflineHost::new(&[component], &objects, now.as_millisecond().try_into()?).await
}
