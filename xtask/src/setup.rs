//! Installs what [`tools`] lists. Only this runs a system package manager; the `trimtab` binary never does.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{env, io};

use anyhow::{Context, Result, ensure};
use trimtab_toolchain::{ClusterBinaries, Source, ToolInstall, WasmRust, find_on_path, runtimes, tools};

use crate::workspace::run;

/// The tools that go onto the machine as Debian packages.
const SYSTEM: [(&str, &[&str]); 2] = [("c", tools::C_PACKAGES), ("lint-c", tools::LINT_C_PACKAGES)];

/// Unpacks into the current folder the first of its arguments that Debian has. With folders of its own, apt needs no
/// root, and no service is started.
const UNPACK: &str = r#"
mkdir -p apt/partial
apt() { apt-get -qq -o "Dir::State::Lists=$PWD/apt" -o "Dir::Cache=$PWD/apt" "$@"; }
apt update
for package; do ! apt download "$package" || break; done
dpkg-deb --extract ./*.deb .
rm -r apt ./*.deb
"#;

/// What `cargo xtask setup` takes.
pub fn names() -> Vec<&'static str> {
    tools::ALL.iter().map(|tool| tool.name).chain(SYSTEM.map(|(name, _)| name)).collect()
}

/// Installs the tools with these names, and prints the folders to put on `PATH` for them.
pub fn named(names: &[String]) -> Result<()> {
    let is_named = |name: &str| names.iter().any(|named| named == name);
    let packages = SYSTEM.iter().filter(|(name, _)| is_named(name)).flat_map(|(_, packages)| packages.iter().copied());
    install_on_machine(&Vec::from_iter(packages))?;
    let mut folders = Vec::new();
    for tool in tools::ALL.iter().filter(|tool| is_named(tool.name)) {
        folders.push(install(tool)?);
        if tool.source == Source::Npm {
            folders.push(runtimes::ensure_node()?);
        }
    }
    println!("{}", env::join_paths(folders)?.display());
    Ok(())
}

/// Installs what the tests need and the machine lacks: with `all`, also the toolchains of Go and C.
pub fn for_tests(all: bool) -> Result<()> {
    WasmRust::ensure()?;
    ClusterBinaries::ensure_all()?;
    runtimes::ensure_node()?;
    for tool in [
        tools::COMPONENTIZE_PY,
        tools::TYPESCRIPT,
        tools::RELEASE,
        tools::DEPLOY,
        tools::WHEEL,
        tools::REGISTRY,
        tools::COSIGN,
        tools::CADDY,
        tools::MOTO,
        tools::OPENSSL,
        tools::FAKETIME,
        tools::SDK_PARSERS,
    ] {
        tool.ensure()?;
    }
    // A machine without apt can still run every test but the two that need these.
    for (program, tool) in [("promtool", tools::PROMETHEUS), ("docker-registry", tools::DISTRIBUTION)] {
        if find_on_path(program).is_none() && find_on_path("apt-get").is_some() {
            install(&tool)?;
        }
    }
    if all {
        runtimes::ensure_go()?;
        if env::var_os("WASI_SDK_PATH").is_none() && find_on_path("apt-get").is_some() {
            install_on_machine(tools::C_PACKAGES)?;
        }
    }
    Ok(())
}

fn install(tool: &ToolInstall) -> Result<PathBuf> {
    if tool.source != Source::Debian {
        return tool.ensure();
    }
    tool.ensure_with(|folder| {
        let mut unpack = Command::new("sh");
        unpack.current_dir(folder).args(["-euc", UNPACK, "unpack"]).args(tool.packages);
        Ok(vec![unpack])
    })
}

/// Installs those of Debian's packages that are missing.
pub fn install_on_machine(packages: &[&str]) -> Result<()> {
    let mut missing = Vec::new();
    for package in packages {
        let query = Command::new("dpkg-query").args(["--show", "--showformat=${db:Status-Status}", package]).output();
        let query = query.with_context(|| format!("cannot run dpkg-query; {package} is one of Debian's packages"))?;
        if query.stdout != b"installed" {
            missing.push(*package);
        }
    }
    if missing.is_empty() {
        return Ok(());
    }
    let is_root = Command::new("id").arg("-u").output().is_ok_and(|id| id.stdout.trim_ascii() == b"0");
    ensure!(is_root, "some packages are missing; run `sudo apt-get install {}`", missing.join(" "));
    eprintln!("Installing {} with apt-get (needed once)", missing.join(" "));
    for arguments in [vec!["update"], [&["install", "--yes", "--no-install-recommends"], &missing[..]].concat()] {
        let mut apt = Command::new("apt-get");
        apt.args(["-o", "DPkg::Lock::Timeout=600"]).args(arguments).env("DEBIAN_FRONTEND", "noninteractive");
        run(apt.stdin(Stdio::null()).stdout(io::stderr()))?;
    }
    Ok(())
}
