//! A user's machine, as far as a test needs one.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
pub use trimtab_harness::checkout;
use trimtab_harness::plugins;
pub use trimtab_harness::plugins::stdout;
use trimtab_harness::{compile_cache, host_binary};
use trimtab_toolchain::Language;

/// A temporary folder outside the checkout, with the binary installed in its `bin`.
pub struct Workdir(TempDir);

impl Workdir {
    pub fn new() -> Self {
        let workdir = Self(tempfile::tempdir().unwrap());
        for folder in ["bin", "cache"] {
            fs::create_dir(workdir.path(folder)).unwrap();
        }
        let installed = workdir.path("bin/trimtab");
        // Written from this process, it could be held open by another test's fork, and so refuse to run.
        if fs::hard_link(host_binary(), &installed).is_err() {
            stdout(Command::new("cp").arg(host_binary()).arg(installed));
        }
        // The toolchains are the user's, and the compiled components the tests'.
        fs::create_dir_all(compile_cache()).unwrap();
        symlink(compile_cache(), workdir.path("cache/compiled")).unwrap();
        for entry in fs::read_dir(trimtab_toolchain::cache_dir().unwrap()).into_iter().flatten().flatten() {
            if entry.file_name() != "compiled" {
                symlink(entry.path(), workdir.path("cache").join(entry.file_name())).unwrap();
            }
        }
        workdir
    }

    /// With this language's toolchain installed.
    pub fn for_language(language: Language) -> Self {
        language.install().unwrap();
        Self::new()
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.0.path().join(relative)
    }

    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.path(file)).unwrap()
    }

    /// Replaces text that the file has once.
    pub fn edit(&self, file: &str, from: &str, to: &str) {
        let text = self.read(file);
        assert_eq!(text.matches(from).count(), 1, "{file} should have {from:?} once:\n{text}");
        fs::write(self.path(file), text.replace(from, to)).unwrap();
    }

    pub fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        let path = std::env::var_os("PATH").unwrap_or_default();
        let path = std::env::join_paths([self.path("bin")].into_iter().chain(std::env::split_paths(&path)));
        command.current_dir(self.0.path()).env("PATH", path.unwrap()).env("TRIMTAB_CACHE_DIR", self.path("cache"));
        // Projects in Rust share one build of their dependencies, so each test's needs a name of its own.
        command.env("CARGO_TARGET_DIR", compile_cache().join("projects"));
        command
    }

    /// The installed binary, with these space-separated arguments.
    pub fn trimtab(&self, arguments: &str) -> Command {
        let mut command = self.command(&self.path("bin/trimtab"));
        command.args(arguments.split(' '));
        command
    }
}

/// Every file under `dir` that no build has made, sorted. Links are followed.
pub fn sources(dir: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for path in fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_name().unwrap().to_string_lossy();
        if path.is_file() && !name.ends_with(".wasm") {
            files.push(path);
        } else if path.is_dir()
            && !name.starts_with('.')
            && !["target", "node_modules", "__pycache__"].contains(&&*name)
        {
            files.extend(sources(&path));
        }
    }
    files.sort();
    files
}

/// The component of one of the checkout's projects. It is built again only if its sources or its builder change,
/// since some toolchains never give the same bytes twice, and new bytes are slow to compile.
pub fn example(language: Language, project: &str, name: &str) -> Vec<u8> {
    if language == Language::Rust {
        return plugins::build(&format!("trimtab-plugin-{name}"));
    }
    let mut hasher = DefaultHasher::new();
    for file in [project, &format!("guest-sdk/{language}"), "wit", "host/toolchain"]
        .iter()
        .flat_map(|dir| sources(&checkout(dir)))
    {
        (&file, fs::read(&file).unwrap()).hash(&mut hasher);
    }
    let (folder, hash) = (compile_cache().join(project), hasher.finish());
    let kept = folder.join(format!("{hash:016x}.wasm"));
    fs::read(&kept).unwrap_or_else(|_| {
        stdout(Workdir::for_language(language).trimtab("build").arg(checkout(project)));
        let component = fs::read(checkout(project).join(format!("{name}.wasm"))).unwrap();
        let _ = fs::remove_dir_all(&folder);
        fs::create_dir_all(&folder).unwrap();
        let aside = folder.join("incoming");
        fs::write(&aside, &component).and_then(|()| fs::rename(aside, kept)).unwrap();
        component
    })
}

/// Runs the cases in a folder of the checkout, and asserts that all of them ran and passed.
pub fn assert_passes(component: &Path, cases: &str) {
    let report = stdout(Workdir::new().trimtab("test --plugin").arg(component).arg(checkout(cases)));
    assert!(report.contains(&format!("\n{} passed, 0 failed", sources(&checkout(cases)).len())), "{report}");
}
