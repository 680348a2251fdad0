//! The checkout, and the builds that tasks share.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use trimtab_toolchain::{WasmRust, build_builtins};

/// The checkout that this program was built from.
pub struct Workspace {
    /// The folder of the workspace's `Cargo.toml`.
    pub root: PathBuf,
    /// Cargo's target folder.
    pub target: PathBuf,
}

impl Workspace {
    /// Finds the checkout, and its target folder from this program's own place in it.
    pub fn locate() -> Result<Self> {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().context("xtask is outside its workspace")?;
        let program = env::current_exe()?;
        let target = program.ancestors().nth(2).context("xtask is outside the target folder")?;
        Ok(Self { root: root.to_owned(), target: target.to_owned() })
    }

    /// The cargo that started this program, as if it were typed in the workspace's root.
    pub fn cargo(&self) -> Command {
        let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
        // `cargo run` describes xtask in these. Some build scripts watch them, and would rebuild their dependants.
        for (name, _) in env::vars_os() {
            if name.to_str().is_some_and(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")) {
                cargo.env_remove(name);
            }
        }
        cargo.current_dir(&self.root);
        cargo
    }

    /// Writes `target/plugins/NAME.wasm`. The host's build script reuses this build, which it would do in silence.
    pub fn build_plugins(&self, rust: &WasmRust) -> Result<()> {
        let dir = self.target.join("plugins");
        fs::create_dir_all(&dir).with_context(|| format!("cannot create {}", dir.display()))?;
        for (name, component) in build_builtins(rust, &self.root, &self.target)? {
            let file = dir.join(format!("{name}.wasm"));
            fs::write(&file, &component.bytes).with_context(|| format!("cannot write {}", file.display()))?;
            eprintln!("Built {} ({} KiB)", file.display(), component.bytes.len() / 1024);
        }
        Ok(())
    }

    /// Runs one of the measuring programs in `tests/examples`.
    pub fn run_example(&self, name: &str, arguments: &[&str]) -> Result<()> {
        self.build_host()?;
        run(self.cargo().args(["build", "--workspace", "--example", name]))?;
        run(Command::new(self.target.join("debug/examples").join(name)).args(arguments))
    }

    /// Builds the host and a program in the release profile, and returns the program's path.
    pub fn build_release(&self, program: &str) -> Result<PathBuf> {
        // With the whole workspace, all programs share one build of the dependencies.
        run(self.cargo().args(["build", "--locked", "--release", "--workspace", "--bin=trimtab", "--bin", program]))?;
        Ok(self.target.join("release").join(program))
    }

    /// Builds the host in the dev profile and returns its path.
    pub fn build_host(&self) -> Result<PathBuf> {
        // Selecting the whole workspace and a test target gives dependencies the features that they have under
        // `cargo test`, so that the demo and the tests share one build of them.
        run(self.cargo().args(["build", "--workspace", "--bin", "trimtab", "--test", "local_cluster"]))?;
        Ok(self.target.join("debug/trimtab"))
    }
}

/// Runs a command to its end, and fails if it does.
pub fn run(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("cannot run `{}`", spell(command)))?;
    ensure!(status.success(), "`{}` failed ({status})", spell(command));
    Ok(())
}

/// Becomes the command, so that signals reach it and its exit status is ours. Returns only on failure.
pub fn replace_with(command: &mut Command) -> Result<()> {
    Err(command.exec()).with_context(|| format!("cannot run `{}`", spell(command)))
}

fn spell(command: &Command) -> String {
    let program = Path::new(command.get_program()).file_name().unwrap_or_default();
    let words: Vec<_> = [program].into_iter().chain(command.get_args()).map(|word| word.to_string_lossy()).collect();
    words.join(" ")
}
