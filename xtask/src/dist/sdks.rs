//! The SDKs as packages of their ecosystems.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::Result;
use trimtab_toolchain::{runtimes, tools};

use super::{VERSION, archive, copy, output, write};
use crate::workspace::Workspace;

const GO_MODULE: &str = "trimtab.dev/trimtab";

/// Writes the four packages into `out`, and returns their names.
pub(super) fn pack(workspace: &Workspace, out: &Path) -> Result<[String; 4]> {
    let names = [
        format!("trimtab-sdk-{VERSION}.crate"),
        format!("trimtab_sdk-{VERSION}-py3-none-any.whl"),
        format!("trimtab-sdk-{VERSION}.tgz"),
        format!("trimtab-sdk-{VERSION}-goproxy.tar.gz"),
    ];
    fs::create_dir_all(out)?;
    let (sdks, stage, python) =
        (workspace.root.join("guest-sdk"), tempfile::tempdir()?, tools::WHEEL.ensure()?.join("python"));

    let mut cargo = workspace.cargo();
    cargo.args(["package", "--quiet", "--package=trimtab-sdk", "--no-verify", "--no-metadata", "--allow-dirty"]);
    output(cargo.args(["--exclude-lockfile", "--target-dir"]).arg(stage.path()))?;
    copy(&stage.path().join("package").join(&names[0]), &out.join(&names[0]))?;

    let mut flit = Command::new(&python);
    flit.args(["-c", "import sys, flit_core.buildapi as flit; flit.build_wheel(sys.argv[1])"]).arg(out);
    output(flit.current_dir(sdks.join("python")).env("SOURCE_DATE_EPOCH", "315532800"))?;

    let path = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths([runtimes::ensure_node()?].into_iter().chain(env::split_paths(&path)))?;
    let mut npm = Command::new("npm");
    output(
        npm.env("PATH", path)
            .current_dir(sdks.join("typescript"))
            .args(["pack", "--silent", "--pack-destination"])
            .arg(out),
    )?;

    // The files of a module proxy, which `GOPROXY=file://` reads.
    let (versions, module) =
        (stage.path().join("goproxy").join(GO_MODULE).join("@v"), format!("{GO_MODULE}@v{VERSION}"));
    write(&versions.join("list"), format!("v{VERSION}\n"))?;
    write(&versions.join(format!("v{VERSION}.info")), format!("{{\"Version\": \"v{VERSION}\"}}\n"))?;
    copy(&sdks.join("go/go.mod"), &versions.join(format!("v{VERSION}.mod")))?;
    let mut zip = Command::new(&python);
    output(
        zip.current_dir(sdks.join("go")).args(["-c", ZIP]).arg(versions.join(format!("v{VERSION}.zip"))).arg(module),
    )?;
    archive::tar(stage.path(), &["goproxy"], &stage.path().join("goproxy.tar"))?;
    archive::gzip(&stage.path().join("goproxy.tar"), &out.join(&names[3]))?;
    Ok(names)
}

/// Packs the current folder, without its tests, under a prefix.
const ZIP: &str = "
import pathlib, sys, zipfile
with zipfile.ZipFile(sys.argv[1], 'w') as archive:
    for file in sorted(pathlib.Path().rglob('*')):
        if file.is_file() and not file.name.endswith('_test.go'):
            archive.writestr(zipfile.ZipInfo(f'{sys.argv[2]}/{file}'), file.read_bytes())
";
