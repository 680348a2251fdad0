//! The release files, and the parts of `deploy` that follow from the source.

mod archive;
mod generated;
mod image;
mod node;
mod sdks;

use std::env::consts::ARCH;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use trimtab_toolchain::tools::RELEASE;

use self::image::Image;
use crate::workspace::{Workspace, run};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The tasks that make and check what is released.
#[derive(clap::Subcommand)]
pub enum Task {
    /// Make the release files: a tarball of the binary, the packaged chart, two OCI image archives and the SDKs.
    Dist {
        /// Pack this binary instead of making a release build.
        #[arg(long, value_name = "FILE")]
        binary: Option<PathBuf>,
        /// Where to put them [default: target/dist].
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
    },
    /// Make only the SDKs' packages: a crate, a wheel, an npm package and a Go module.
    Sdks {
        /// Where to put their folder, `sdks` [default: target/dist].
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
    },
    /// Install and run the release files on a local control plane.
    CheckDist {
        /// Where they are [default: target/dist].
        dir: Option<PathBuf>,
    },
    /// Have kubeadm make a cluster of two emulated machines with Trimtab as its controller manager, and test it.
    Node {
        /// The release files to use [default: new ones, in target/dist].
        dir: Option<PathBuf>,
    },
    /// Lay out the image's files in a new folder, as the Dockerfile does.
    ImageRoot {
        /// The folder.
        dir: PathBuf,
        /// Use this binary instead of making a release build.
        #[arg(long, value_name = "FILE")]
        binary: Option<PathBuf>,
        /// The CA certificates to include.
        #[arg(long, value_name = "FILE")]
        ca_bundle: PathBuf,
    },
    /// Rewrite what `deploy` derives from the source: the built-in plugins' RBAC, the CRD and the plain manifests.
    Manifests {
        /// Ask this binary instead of building one.
        #[arg(long, value_name = "FILE")]
        binary: Option<PathBuf>,
        /// Change nothing, and fail if a file is out of date.
        #[arg(long)]
        check: bool,
    },
}

impl Task {
    /// Does it.
    pub fn perform(self, workspace: &Workspace) -> Result<()> {
        let given =
            |binary: PathBuf| binary.canonicalize().with_context(|| format!("cannot find {}", binary.display()));
        let release = || {
            workspace.build_plugins()?;
            workspace.build_release("trimtab")
        };
        let or_dist = |dir: Option<PathBuf>| std::path::absolute(dir.unwrap_or_else(|| workspace.target.join("dist")));
        match self {
            Self::Dist { binary, out } => {
                let tools = RELEASE.ensure()?;
                pack(workspace, &tools, &binary.map_or_else(release, given)?, &or_dist(out)?)
            }
            Self::Sdks { out } => sdks::pack(workspace, &or_dist(out)?.join("sdks")).map(drop),
            Self::CheckDist { dir } => {
                let test = ["test", "--workspace", "--test", "release", "--", "in_cluster::released::"];
                run(workspace.cargo().args(test).env("TRIMTAB_DIST", or_dist(dir)?))
            }
            Self::Node { dir } => {
                let (is_given, dir) = (dir.is_some(), or_dist(dir)?);
                if !is_given {
                    pack(workspace, &RELEASE.ensure()?, &release()?, &dir)?;
                }
                node::test(workspace, &dir)
            }
            Self::ImageRoot { dir, binary, ca_bundle } => {
                image::lay_out(workspace, &binary.map_or_else(release, given)?, &ca_bundle, &dir)
            }
            Self::Manifests { binary, check } => {
                let helm = RELEASE.ensure()?.join("helm");
                generated::update(workspace, &helm, &binary.map_or_else(|| workspace.build_host(), given)?, check)
            }
        }
    }
}

fn pack(workspace: &Workspace, tools: &Path, binary: &Path, out: &Path) -> Result<()> {
    let helm = tools.join("helm");
    generated::update(workspace, &helm, binary, true)?;
    fs::create_dir_all(out).with_context(|| format!("cannot create {}", out.display()))?;
    let stage = tempfile::tempdir_in(out)?;
    let stem = format!("trimtab-{VERSION}-linux-{ARCH}");
    let image_file = |image: Image| format!("{}-{VERSION}-linux-{ARCH}.oci.tar", image.repository());
    let (host, manager) = (image_file(Image::Host), image_file(Image::ControllerManager));
    let images = [(Image::Host, &*out.join(&host)), (Image::ControllerManager, &*out.join(&manager))];
    let names = [format!("{stem}.tar.gz"), host, manager, format!("trimtab-{VERSION}.tgz")];

    let folder = stage.path().join(&stem);
    copy(binary, &folder.join("trimtab"))?;
    for file in ["LICENSE", "README.md"] {
        copy(&workspace.root.join(file), &folder.join(file))?;
    }
    for (shell, file) in [("bash", "trimtab.bash"), ("fish", "trimtab.fish"), ("zsh", "_trimtab")] {
        write(&folder.join("completions").join(file), output(Command::new(binary).args(["completions", shell]))?)?;
    }
    let tarball = stage.path().join("binary.tar");
    archive::tar(stage.path(), &[&stem], &tarball)?;

    // The build machine's own bundle may hold private authorities.
    let (root, ca_bundle) = (stage.path().join("root"), tools.join("../ssl/cacert.pem"));
    std::thread::scope(|scope| {
        let zipped = scope.spawn(|| archive::gzip(&tarball, &out.join(&names[0])));
        image::lay_out(workspace, binary, &ca_bundle, &root)?;
        image::archive(&root, &stage.path().join("layout"), &images)?;
        zipped.join().expect("compressing does not panic")
    })?;

    output(Command::new(helm).arg("package").arg(workspace.root.join("deploy/chart")).arg("--destination").arg(out))?;
    let mut sums = String::new();
    let sdks = sdks::pack(workspace, &out.join("sdks"))?.map(|name| format!("sdks/{name}"));
    for name in names.iter().chain(&sdks) {
        let file = out.join(name);
        sums += &format!("{}  {name}\n", archive::sha256(&file)?);
        eprintln!("Made {} ({} KiB)", file.display(), fs::metadata(&file)?.len() / 1024);
    }
    write(&out.join("SHA256SUMS"), sums)
}

/// What a command that must succeed prints.
fn output(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{command:?} failed ({})", output.status);
    Ok(String::from_utf8(output.stdout)?)
}

fn write(file: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let made = file.parent().map_or(Ok(()), fs::create_dir_all);
    made.and_then(|()| fs::write(file, content)).with_context(|| format!("cannot write {}", file.display()))
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    write(to, "")?;
    fs::copy(from, to).map(drop).with_context(|| format!("cannot copy {} to {}", from.display(), to.display()))
}
