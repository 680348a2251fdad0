//! The checkout, and the builds that tasks share.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, thread};

use anyhow::{Context, Result, ensure};
use trimtab_toolchain::{BUILTIN_COMPONENTS, WasmRust, builtin_packages};

/// The plugins that `trimtab demo` runs.
const DEMO_PLUGINS: [&str; 3] = ["endpoints", "job", "replicaset"];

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

    /// Writes `target/plugins/NAME.wasm` as they are released. The build script of a released host reuses this build,
    /// which it would do in silence.
    pub fn build_plugins(&self) -> Result<()> {
        WasmRust::ensure()?;
        run(Command::new(self.build_program("write-builtins")?).arg(&self.root).arg(&self.target))
    }

    /// Builds the host and a program in the release profile, and returns the program's path.
    pub fn build_release(&self, program: &str) -> Result<PathBuf> {
        // With the whole workspace, all programs share one build of the dependencies.
        run(self.cargo().args(["build", "--locked", "--release", "--workspace", "--bin=trimtab", "--bin", program]))?;
        Ok(self.target.join("release").join(program))
    }

    /// Builds the host in the dev profile and returns its path.
    pub fn build_host(&self) -> Result<PathBuf> {
        self.build_host_while(|| Ok(()))
    }

    /// Like [`build_host`](Self::build_host), and meanwhile calls `install`, whose failure ends the build.
    pub fn build_host_while(&self, install: impl FnOnce() -> Result<()> + Send) -> Result<PathBuf> {
        self.build_with_plugins(self.cargo_build("trimtab"), BUILTIN_COMPONENTS, install)
    }

    /// Like [`build_host_while`](Self::build_host_while), for a host that is quick to build and can run only the demo.
    pub fn build_demo_while(&self, install: impl FnOnce() -> Result<()> + Send) -> Result<PathBuf> {
        let mut command = self.cargo_build("trimtab");
        command.args(["--config", "xtask/demo.toml"]).env("TRIMTAB_ONLY_PLUGINS", DEMO_PLUGINS.join(","));
        self.build_with_plugins(command, &DEMO_PLUGINS, install)
    }

    fn build_with_plugins(
        &self,
        mut command: Command,
        plugins: &[&str],
        install: impl FnOnce() -> Result<()> + Send,
    ) -> Result<PathBuf> {
        // The host's build script then waits for the Wasm toolchain, instead of failing without it.
        let mut cargo = command.env("TRIMTAB_INSTALL_WASM_RUST", "1").spawn().context("cannot run cargo")?;
        let prepared = WasmRust::ensure().and_then(|rust| {
            thread::scope(|scope| {
                let installing = scope.spawn(install);
                // The build script would do this too, but late, and without showing the compiler's output.
                let compiled =
                    rust.for_development().compile(&self.root, &builtin_packages(plugins), &self.target.join("wasm"));
                installing.join().expect("installing does not panic").and(compiled)
            })
        });
        if prepared.is_err() {
            cargo.kill()?;
        }
        let status = cargo.wait()?;
        prepared?;
        ensure!(status.success(), "`{}` failed ({status})", spell(&command));
        Ok(self.target.join("debug/trimtab"))
    }

    /// Builds one of the workspace's programs in the dev profile, and returns its path.
    pub fn build_program(&self, program: &str) -> Result<PathBuf> {
        run(&mut self.cargo_build(program))?;
        Ok(self.target.join("debug").join(program))
    }

    fn cargo_build(&self, program: &str) -> Command {
        // Selecting the whole workspace and a test target gives dependencies the features that they have under
        // `cargo test`, so that the demo and the tests share one build of them. This test needs nothing of its own.
        let mut cargo = self.cargo();
        cargo.args(["build", "--workspace", "--bin", program, "--test", "toolchain_lists"]);
        cargo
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
