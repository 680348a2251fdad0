//! The commands of `docs/writing-plugins.md`, run as they stand, and what `trimtab dev DIR` does on a save.

use std::fs;
use std::os::unix::fs::symlink;

use anyhow::Context;
use rustix::process::Signal;
use trimtab_harness::eventually;
use trimtab_harness::plugins::stdout;
use trimtab_local::{ClusterBinaries, Process};
use trimtab_toolchain::Language;

use super::support::{Workdir, checkout};

/// The rest of the first line of the output that has `marker`.
async fn printed(dev: &mut Process, marker: &str) -> String {
    eventually(&format!("dev prints {marker:?}"), async || {
        dev.check().unwrap();
        let output = dev.log();
        let rest = output.split_once(marker).and_then(|(_, rest)| rest.split_once('\n'));
        Ok(rest.with_context(|| format!("it has printed:\n{output}"))?.0.to_owned())
    })
    .await
}

#[tokio::test]
async fn the_manuals_commands_work_and_dev_survives_a_broken_save() {
    let manual = fs::read_to_string(checkout("docs/writing-plugins.md")).unwrap();
    let blocks = |fence| manual.split(fence).skip(1).map(|rest| rest.split_once("```").unwrap().0).collect::<Vec<_>>();
    let [start, serve, in_another_terminal @ ..] = &blocks("```sh\n")[..] else {
        panic!("the manual lacks its commands")
    };

    let kubectl = ClusterBinaries::ensure_all().unwrap().kubectl.unwrap();
    let workdir = Workdir::for_language(Language::Rust);
    symlink(kubectl, workdir.path("bin/kubectl")).unwrap();
    // The project is made inside a Cargo workspace that knows nothing of it.
    fs::write(workdir.path("Cargo.toml"), "[workspace]\n").unwrap();
    let shell = |dir: &str, script: &str| {
        let mut shell = workdir.command("sh".as_ref());
        shell.args(["-ec", script]).current_dir(workdir.path(dir)).env("KUBECACHEDIR", workdir.path("kubectl"));
        shell
    };

    stdout(&mut shell("", start));
    fs::write(workdir.path("hello/cases/moon.yaml"), blocks("```yaml\n")[0]).unwrap();
    let mut dev =
        Process::spawn(&mut shell("hello", &format!("exec {serve}")), Some(&workdir.path("dev.log"))).unwrap();
    let kubeconfig = printed(&mut dev, "export KUBECONFIG=").await;
    let host = printed(&mut dev, "trimtab status --host ").await;
    let run = |script: &str| stdout(shell("hello", script).env("KUBECONFIG", &kubeconfig).env("TRIMTAB_HOST", &host));
    let output: String = in_another_terminal.iter().map(|block| run(block)).collect();
    assert!(output.contains("Howdy, World!"), "{output}");
    assert!(workdir.read("hello/cases/moon.yaml").contains("Howdy, the Moon!"));
    run(&format!("trimtab explain {}", printed(&mut dev, "  trimtab explain ").await));

    let greets = |text: &str| {
        run(&format!("kubectl wait configmap/world --timeout=120s --for=jsonpath='{{.data.message}}={text}'"))
    };
    workdir.edit("hello/src/lib.rs", "\"Howdy, ", "Hi, ");
    printed(&mut dev, "The previous version keeps running").await;
    workdir.edit("hello/sample.yaml", "who: World", "who: Moon");
    greets("Howdy, Moon!");
    workdir.edit("hello/src/lib.rs", "Hi, ", "\"Hi, ");
    greets("Hi, Moon!");

    dev.signal(Signal::INT).unwrap();
    assert!(dev.wait().await.unwrap().success(), "{}", dev.log());
}
