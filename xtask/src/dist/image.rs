//! The container image: its files, and the OCI archive around them.

use std::env::consts::ARCH;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use trimtab_toolchain::one_plugin_of_each_component;

use super::archive::{gzip, sha256, tar};
use super::{VERSION, copy, output, write};
use crate::workspace::{Workspace, run};

const BINARY: &str = "usr/bin/trimtab";
const CACHE: &str = "var/cache/trimtab";
const PRECOMPILED: &str = "usr/lib/trimtab/precompiled";
const USER: u32 = 65532;

/// The name under which the binary takes kube-controller-manager's flags.
const CONTROLLER_MANAGER: &str = "usr/bin/kube-controller-manager";

/// The two images, which have the same files.
#[derive(Clone, Copy)]
pub enum Image {
    /// For the chart.
    Host,
    /// For kubeadm's static Pod, which names no user and mounts keys that only root may read.
    ControllerManager,
}

impl Image {
    /// Its name, without the tag.
    pub fn repository(self) -> &'static str {
        match self {
            Self::Host => "trimtab",
            Self::ControllerManager => "trimtab-controller-manager",
        }
    }

    /// The name that the archive gives it.
    pub fn name(self) -> String {
        format!("{}:{VERSION}", self.repository())
    }
}

/// Creates `root` with the binary, its libraries, CA certificates and the compiled built-in plugins.
pub fn lay_out(workspace: &Workspace, binary: &Path, ca_bundle: &Path, root: &Path) -> Result<()> {
    fs::create_dir(root).with_context(|| format!("cannot create {}, which must be new", root.display()))?;
    copy(binary, &root.join(BINARY))?;
    std::os::unix::fs::symlink("trimtab", root.join(CONTROLLER_MANAGER))?;
    copy_libraries(binary, root)?;
    copy(ca_bundle, &root.join("etc/ssl/certs/ca-certificates.crt"))?;
    copy(&workspace.root.join("LICENSE"), &root.join("usr/share/doc/trimtab/LICENSE"))?;
    write(&root.join("etc/passwd"), format!("trimtab:x:{USER}:{USER}::/{CACHE}:/sbin/nologin\n"))?;
    write(&root.join("etc/group"), format!("trimtab:x:{USER}:\n"))?;
    write(&root.join("etc/nsswitch.conf"), "hosts: files dns\n")?;
    for mount_point in ["dev", "proc", CACHE, "var/run"] {
        fs::create_dir_all(root.join(mount_point))?;
    }
    for plugin in one_plugin_of_each_component() {
        let mut inspect = Command::new(binary);
        inspect.args(["inspect", plugin, "--manifest", "--cache-dir"]).arg(root.join(PRECOMPILED));
        output(inspect.env_remove("TRIMTAB_PRECOMPILED_DIR"))?;
    }
    // The host writes its cache for itself alone, and takes no code that another user than root could change.
    run(Command::new("chmod").args(["-R", "u=rwX,go=rX"]).arg(root))
}

/// The loader keeps its path, which is in the binary. The libraries go where that loader looks without a cache.
fn copy_libraries(binary: &Path, root: &Path) -> Result<()> {
    let listing = output(Command::new("ldd").arg(binary).env_remove("LD_LIBRARY_PATH").env_remove("LD_PRELOAD"))?;
    ensure!(!listing.contains("not found"), "{} lacks a library:\n{listing}", binary.display());
    for library in listing.split_whitespace().filter(|word| word.starts_with('/')) {
        let relative = &library[1..];
        ensure!(
            relative.starts_with("lib") || relative.starts_with("usr/lib"),
            "{library} is not among the system's libraries; build with the system's C compiler, or use the Dockerfile"
        );
        copy(Path::new(library), &root.join(relative))?;
    }
    // Debian's and Ubuntu's notices for those libraries.
    for notice in ["usr/share/doc/libc6/copyright", "usr/share/doc/libgcc-s1/copyright"] {
        let source = Path::new("/").join(notice);
        if source.exists() {
            copy(&source, &root.join(notice))?;
        }
    }
    Ok(())
}

/// Writes `root` as each of these images, which share their one layer. `layout` is a folder to work in.
pub fn archive(root: &Path, layout: &Path, files: &[(Image, &Path)]) -> Result<()> {
    let architecture = match ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        other => bail!("there is no image for {other}; build on x86_64 or aarch64"),
    };
    let (plain, draft) = (layout.join("layer.tar"), layout.join("draft"));
    fs::create_dir_all(layout.join("blobs/sha256"))?;
    let keep_draft = |media_type: &str| {
        let (hash, size) = (sha256(&draft)?, fs::metadata(&draft)?.len());
        let path = format!("blobs/sha256/{hash}");
        fs::rename(&draft, layout.join(&path))?;
        anyhow::Ok((json!({"mediaType": media_type, "digest": format!("sha256:{hash}"), "size": size}), path))
    };
    let keep = |media_type: &str, mut document: Value| {
        // The order of members would otherwise depend on how this program was built.
        document.sort_all_objects();
        write(&draft, document.to_string()).and_then(|()| keep_draft(media_type))
    };

    tar(root, &["."], &plain)?;
    gzip(&plain, &draft)?;
    let (layer, layer_path) = keep_draft("application/vnd.oci.image.layer.v1.tar+gzip")?;
    let diff_id = format!("sha256:{}", sha256(&plain)?);
    files.iter().try_for_each(|&(image, file)| {
    let (user, program) = match image {
        Image::Host => (USER, BINARY),
        Image::ControllerManager => (0, CONTROLLER_MANAGER),
    };
    let config = json!({
        "architecture": architecture,
        "os": "linux",
        "config": {
            "User": format!("{user}:{user}"),
            "Entrypoint": [format!("/{program}")],
            "Cmd": ["--help"],
            "Env": ["PATH=/usr/bin", format!("TRIMTAB_CACHE_DIR=/{CACHE}"), format!("TRIMTAB_PRECOMPILED_DIR=/{PRECOMPILED}")],
            "Labels": {"org.opencontainers.image.title": "trimtab", "org.opencontainers.image.version": VERSION},
        },
        "rootfs": {"type": "layers", "diff_ids": [diff_id]},
    });
    let (config, config_path) = keep("application/vnd.oci.image.config.v1+json", config)?;
    let media_type = "application/vnd.oci.image.manifest.v1+json";
    let manifest = json!({"schemaVersion": 2, "mediaType": media_type, "config": config, "layers": [layer]});
    let (mut manifest, manifest_path) = keep(media_type, manifest)?;
    // containerd stores the first as it is, and its CRI looks a Pod's image up by the full name. skopeo reads the second.
    manifest["annotations"] = json!({
        "io.containerd.image.name": format!("docker.io/library/{}", image.name()),
        "org.opencontainers.image.ref.name": VERSION,
    });

    write(&layout.join("oci-layout"), json!({"imageLayoutVersion": "1.0.0"}).to_string())?;
    write(&layout.join("index.json"), json!({"schemaVersion": 2, "manifests": [manifest]}).to_string())?;
    // `docker load` reads this one.
    let for_docker = json!([{"Config": config_path, "RepoTags": [image.name()], "Layers": [layer_path]}]);
    write(&layout.join("manifest.json"), for_docker.to_string())?;
    tar(layout, &["oci-layout", "index.json", "manifest.json", &layer_path, &config_path, &manifest_path], file)
    })
}
