//! Gives a project its SDK from the packages that a release has.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use trimtab_harness::compile_cache;
use trimtab_toolchain::{Language, runtimes, tools};

use super::support::{Workdir, checkout, stdout};

const VERSION: &str = env!("CARGO_PKG_VERSION");

static PACKAGES: LazyLock<PathBuf> = LazyLock::new(|| {
    let out = Path::new(env!("CARGO_TARGET_TMPDIR")).join("packages");
    stdout(
        Command::new(compile_cache().with_file_name("xtask"))
            .args(["sdks", "--out"])
            .arg(&out)
            .current_dir(checkout("")),
    );
    out.join("sdks")
});

/// Runs a script in the project, with its language's tools on `PATH`.
pub fn shell(workdir: &Workdir, project: &str, language: Language, script: &str) {
    let tools = match language {
        Language::Go => runtimes::ensure_go().unwrap().with_file_name(""),
        Language::TypeScript => runtimes::ensure_node().unwrap(),
        _ => tools::COMPONENTIZE_PY.ensure().unwrap(),
    };
    let mut shell = workdir.command("sh".as_ref());
    shell.args(["-ec", &format!("PATH=$TOOLS:$PATH\n{script}")]).env("TOOLS", tools).env("DIST", &*PACKAGES);
    stdout(shell.current_dir(workdir.path(project)));
}

/// Runs the manual's command for this language.
pub fn add_sdk(workdir: &Workdir, project: &str, language: Language) {
    let manual = fs::read_to_string(checkout("docs/sdks.md")).unwrap();
    let commands = manual.split(&format!("# {language}\n")).nth(1).unwrap().split(['#', '`']).next().unwrap();
    assert!(commands.contains(VERSION), "{commands}");
    shell(workdir, project, language, commands);
}
