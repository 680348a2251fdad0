//! What a kubelet and a container runtime would do with the image and a Pod, done with skopeo and bubblewrap.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;
use trimtab_harness::TestCluster;
use trimtab_harness::plugins::stdout;
use trimtab_local::Process;

use super::tools::{NAMESPACE, released_image, tool};

const TOKEN_DIR: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

/// The image, unpacked.
pub struct Image {
    dir: TempDir,
    /// Its configuration: user, entry point and variables.
    pub config: Value,
    /// Its files, as `tar --list --verbose` shows them.
    pub listing: String,
}

impl Image {
    /// Unpacks the released archive. skopeo checks each digest on the way.
    pub fn unpack() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let (blobs, root) = (dir.path().join("blobs"), dir.path().join("root"));
        let from = format!("oci-archive:{}:{}", released_image("trimtab").display(), env!("CARGO_PKG_VERSION"));
        // The policy is about signatures, and the archive has none.
        stdout(tool("skopeo").args(["--insecure-policy", "copy", &from, &format!("dir:{}", blobs.display())]));
        let read = |file: &Path| serde_json::from_slice::<Value>(&fs::read(file).unwrap()).unwrap();
        let blob = |descriptor: &Value| blobs.join(text(&descriptor["digest"]).trim_start_matches("sha256:"));
        let manifest = read(&blobs.join("manifest.json"));
        fs::create_dir(&root).unwrap();
        let mut listing = String::new();
        for layer in items(&manifest["layers"]) {
            listing +=
                &stdout(Command::new("tar").args(["--numeric-owner", "-xvvzf"]).arg(blob(layer)).current_dir(&root));
        }
        Self { config: read(&blob(&manifest["config"]))["config"].take(), listing, dir }
    }

    /// Where its files are.
    pub fn root(&self) -> PathBuf {
        self.dir.path().join("root")
    }

    /// Starts a Pod's container as its spec says. `on_node` are the files that stand for its other volumes.
    pub fn start(&self, cluster: &TestCluster, pod: &Value, on_node: &[(&str, &Path)]) -> Container {
        let (spec, container) = (&pod["spec"], &pod["spec"]["containers"][0]);
        let dir = tempfile::tempdir().unwrap();
        let ids = ["runAsUser", "runAsGroup"].map(|member| spec["securityContext"][member].to_string());
        assert_eq!(container["securityContext"]["readOnlyRootFilesystem"], true);

        let mut bwrap = tool("bwrap");
        bwrap.args(["--unshare-user", "--unshare-pid", "--unshare-ipc", "--die-with-parent", "--as-pid-1"]);
        bwrap.args(["--uid", &ids[0], "--gid", &ids[1], "--cap-drop", "ALL", "--clearenv", "--chdir", "/"]);
        // A runtime makes the mount points before it seals the root.
        bwrap.arg("--bind").arg(self.root()).args(["/", "--proc", "/proc", "--dev", "/dev"]);
        for mount in items(&container["volumeMounts"]) {
            let volume = items(&spec["volumes"]).find(|volume| volume["name"] == mount["name"]).unwrap();
            match on_node.iter().find(|(name, _)| volume["name"] == *name) {
                Some((_, file)) => bwrap.arg("--ro-bind").arg(file),
                None => {
                    assert!(volume["emptyDir"].is_object(), "{volume}");
                    let empty = dir.path().join(text(&volume["name"]));
                    fs::create_dir(&empty).unwrap();
                    bwrap.arg("--bind").arg(empty)
                }
            };
            bwrap.arg(text(&mount["mountPath"]));
        }
        if let Some((_, token_dir)) = on_node.iter().find(|(name, _)| *name == "token") {
            bwrap.arg("--ro-bind").arg(token_dir).arg(TOKEN_DIR);
        }
        bwrap.args(["--remount-ro", "/", "--remount-ro", "/dev"]);

        let port = cluster.url().rsplit(':').next().unwrap().to_owned();
        let of_image = items(&self.config["Env"]).map(|variable| text(variable).split_once('=').unwrap());
        let of_kubelet = [("KUBERNETES_SERVICE_HOST", "127.0.0.1"), ("KUBERNETES_SERVICE_PORT", &*port)];
        let of_pod = items(&container["env"]).map(|variable| (text(&variable["name"]), text(&variable["value"])));
        for (name, value) in of_image.chain(of_kubelet).chain(of_pod) {
            bwrap.args(["--setenv", name, value]);
        }
        bwrap.args(items(&self.config["Entrypoint"]).chain(items(&container["args"])).map(text));
        let process = Process::spawn(&mut bwrap, Some(&dir.path().join("log"))).unwrap();
        Container { process, spec: container.clone(), dir }
    }
}

/// A running container, whose log is shown if the test fails.
pub struct Container {
    /// Its bubblewrap.
    pub process: Process,
    spec: Value,
    dir: TempDir,
}

impl Container {
    /// Waits until both of its probes succeed.
    pub async fn ready(&mut self) {
        for probe in ["readinessProbe", "livenessProbe"] {
            let get = &self.spec[probe]["httpGet"];
            let (port, path) = (self.port(&get["port"]), text(&get["path"]));
            self.process.wait_until_ready(|| async { fetch(port, path).await.is_some() }).await.unwrap();
        }
    }

    /// What Prometheus would scrape.
    pub async fn metrics(&self) -> String {
        fetch(self.port(&"http".into()), "/metrics").await.expect("the host serves metrics")
    }

    /// The folder behind one of its emptyDir volumes.
    pub fn volume(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    /// Sends its first process SIGTERM, and returns its exit code.
    pub async fn terminate(&mut self) -> Option<i32> {
        let bwrap = self.process.pid();
        let child = fs::read_to_string(format!("/proc/{bwrap}/task/{bwrap}/children")).unwrap();
        let child = rustix::process::Pid::from_raw(child.trim().parse().unwrap()).unwrap();
        rustix::process::kill_process(child, rustix::process::Signal::TERM).unwrap();
        self.process.wait().await.unwrap().code()
    }

    fn port(&self, port: &Value) -> u16 {
        let named = items(&self.spec["ports"]).find(|named| named["name"] == *port);
        serde_json::from_value(named.map_or(port, |named| &named["containerPort"]).clone()).unwrap()
    }
}

impl Drop for Container {
    fn drop(&mut self) {
        eprintln!("{}", self.process.log_tail(100));
    }
}

async fn fetch(port: u16, path: &str) -> Option<String> {
    let client = kube::Client::try_from(kube::Config::new(format!("http://127.0.0.1:{port}").parse().ok()?)).ok()?;
    client.request_text(http::Request::get(path).body(Vec::new()).ok()?).await.ok()
}

/// A service account's projected volume.
pub struct Token(TempDir);

impl Token {
    /// A volume with a first token. Each token lasts as long as the Secret of its name.
    pub fn issue(cluster: &TestCluster, pod: &Value, name: &str) -> Self {
        let token = Self(tempfile::tempdir().unwrap());
        for file in ["token", "ca.crt", "namespace"] {
            symlink(format!("..data/{file}"), token.dir().join(file)).unwrap();
        }
        token.replace(cluster, pod, name);
        token
    }

    /// Puts a new token in place as the kubelet does, by renaming a link.
    pub fn replace(&self, cluster: &TestCluster, pod: &Value, name: &str) {
        let create =
            |arguments: &[&str]| stdout(cluster.kubectl(&["--namespace", NAMESPACE, "create"]).args(arguments));
        create(&["secret", "generic", name]);
        let account = text(&pod["spec"]["serviceAccountName"]);
        let token = create(&["token", account, "--bound-object-kind=Secret", "--bound-object-name", name]);
        let version = self.dir().join(name);
        fs::create_dir(&version).unwrap();
        fs::write(version.join("token"), token.trim()).unwrap();
        fs::write(version.join("namespace"), NAMESPACE).unwrap();
        fs::copy(cluster.dir().join("ca.crt"), version.join("ca.crt")).unwrap();
        symlink(name, self.dir().join("..next")).unwrap();
        fs::rename(self.dir().join("..next"), self.dir().join("..data")).unwrap();
    }

    /// The volume's folder.
    pub fn dir(&self) -> &Path {
        self.0.path()
    }
}

/// The members of an array that may be absent.
pub fn items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

/// A value that must be a string.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is no string"))
}
