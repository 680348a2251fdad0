//! A real control plane on loopback.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};
use serde_json::json;
use tokio::net::TcpStream;
use trimtab_toolchain::ClusterBinaries;

use crate::credentials::{ADMIN, Credentials, User};
use crate::folder::Folder;
use crate::port::Port;
use crate::process::Process;

const CONTROLLER_MANAGER: &str = "system:kube-controller-manager";
const SERVICE_RANGE: &str = "--service-cluster-ip-range=10.96.0.0/16,fd00:10:96::/112";
const AUDIT_LOG: &str = "audit.log";

/// How to set a cluster up.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Users besides [`ADMIN`] and `system:kube-controller-manager`.
    pub users: Vec<User>,
    /// The users whose requests go into the [audit log](Cluster::audit_log). With none there is no log.
    pub audited_users: Vec<String>,
    /// Leaves the API server down until [`Cluster::start_api_server`].
    pub defer_api_server: bool,
    /// For a cluster that runs only some controllers. It turns off the admission plugins ServiceAccount and
    /// TaintNodesByCondition, which rely on others, and takes no client certificates, which nobody would issue.
    pub partial: bool,
    /// Further flags for kube-apiserver.
    pub api_server_flags: Vec<String>,
}

/// etcd and kube-apiserver, with RBAC and dual-stack Services. Dropping it ends them and removes their files.
pub struct Cluster {
    // Fields drop in this order: clients before their servers, and the folder last.
    controller_manager: Option<Process>,
    scheduler: Option<Process>,
    api_server: Option<Process>,
    etcd: Process,
    client: Client,
    credentials: Credentials,
    api_server_flags: Vec<String>,
    binaries: ClusterBinaries,
    api_port: Port,
    etcd_port: Port,
    etcd_peer_port: Port,
    folder: Folder,
}

impl Cluster {
    /// Starts a cluster and waits until it takes objects in the `default` namespace.
    pub async fn start(binaries: &ClusterBinaries, options: &Options) -> Result<Self> {
        // A program that knows nothing of our reservations can still take a port first.
        for _ in 0..3 {
            match Self::start_once(binaries, options).await {
                Err(error) if format!("{error:#}").contains("address already in use") => {}
                result => return result,
            }
        }
        Self::start_once(binaries, options).await
    }

    async fn start_once(binaries: &ClusterBinaries, options: &Options) -> Result<Self> {
        let folder = Folder::create()?;
        let (api_port, etcd_port, etcd_peer_port) = (Port::reserve()?, Port::reserve()?, Port::reserve()?);
        let users = [&[User::admin(ADMIN), User::admin(CONTROLLER_MANAGER)], &options.users[..]].concat();
        let credentials = Credentials::issue(&folder, &format!("https://{}", api_port.address()), &users)?;
        let of_controllers = match options.partial {
            true => "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition".to_owned(),
            false => format!("--client-ca-file={}", folder.path().join("ca.crt").display()),
        };
        let api_server_flags = [
            &credentials.server_flags[..],
            &[of_controllers],
            &audit_flags(&folder, &options.audited_users)?,
            &options.api_server_flags,
        ]
        .concat();
        let client = connect(credentials.kubeconfig(ADMIN)?).await?;
        let etcd = start_etcd(&binaries.etcd, &folder, &etcd_port, &etcd_peer_port).await?;
        let mut cluster = Self {
            controller_manager: None,
            scheduler: None,
            api_server: None,
            etcd,
            client,
            credentials,
            api_server_flags,
            binaries: binaries.clone(),
            api_port,
            etcd_port,
            etcd_peer_port,
            folder,
        };
        if !options.defer_api_server {
            cluster.start_api_server().await?;
        }
        Ok(cluster)
    }

    /// Starts the API server, or restarts it on the same port with the same data, and waits until it is ready.
    pub async fn start_api_server(&mut self) -> Result<()> {
        self.stop_api_server();
        let mut command = Command::new(&self.binaries.api_server);
        command
            .arg(format!("--etcd-servers={}", self.etcd_url()))
            .arg(format!("--secure-port={}", self.api_port.address().port()))
            .arg(format!("--cert-dir={}", self.dir().display()))
            .args([
                "--bind-address=127.0.0.1",
                "--advertise-address=127.0.0.1",
                // Endpoints cannot hold a loopback address.
                "--endpoint-reconciler-type=none",
                "--authorization-mode=RBAC",
                "--service-account-issuer=https://kubernetes.default.svc",
                SERVICE_RANGE,
            ])
            .args(&self.api_server_flags);
        let mut server = Process::spawn(&mut command, Some(&self.dir().join("kube-apiserver.log")))?;
        // The `default` namespace and the Service allocator can lag behind /readyz. This Service needs both.
        let serves = async |path| match http::Request::get(path).body(Vec::new()) {
            Ok(request) => self.client.send(request.map(Into::into)).await.is_ok_and(|reply| reply.status() == 200),
            Err(_) => false,
        };
        let ready =
            || async { serves("/readyz").await && serves("/api/v1/namespaces/default/services/kubernetes").await };
        let started = server.wait_until_ready(ready).await;
        self.etcd.check().and(started)?;
        self.api_server = Some(server);
        Ok(())
    }

    /// Kills the API server. Its port stays reserved.
    pub fn stop_api_server(&mut self) {
        self.api_server = None;
    }

    /// Restarts the control plane with an empty etcd, so that resourceVersions go back as after a restore.
    pub async fn wipe_etcd(&mut self) -> Result<()> {
        self.stop_api_server();
        self.etcd.signal(rustix::process::Signal::KILL)?;
        self.etcd.wait().await?;
        std::fs::remove_dir_all(self.dir().join("etcd"))?;
        self.etcd = start_etcd(&self.binaries.etcd, &self.folder, &self.etcd_port, &self.etcd_peer_port).await?;
        self.start_api_server().await
    }

    /// Starts or restarts the real kube-controller-manager with only these controllers, and any further flags.
    pub fn start_controller_manager(&mut self, controllers: &[&str], flags: &[&str]) -> Result<()> {
        self.stop_controller_manager();
        let program = self.binaries.controller_manager.as_ref();
        let mut command = Command::new(program.context("kube-controller-manager is not installed; put it on PATH")?);
        command
            .arg(format!("--kubeconfig={}", self.kubeconfig(CONTROLLER_MANAGER)?.display()))
            .arg(format!("--controllers={}", controllers.join(",")))
            .args(["--leader-elect=false", "--secure-port=0"])
            .args(flags);
        let log = self.dir().join("kube-controller-manager.log");
        self.controller_manager = Some(Process::spawn(&mut command, Some(&log))?);
        Ok(())
    }

    /// The flags that give either controller manager the cluster's keys and address ranges, as kubeadm's do.
    pub fn controller_flags(&self) -> Vec<String> {
        let files = [
            ("root-ca-file", "ca.crt"),
            ("cluster-signing-cert-file", "ca.crt"),
            ("cluster-signing-key-file", "ca.key"),
            ("service-account-private-key-file", "accounts.key"),
        ];
        let files = files.map(|(flag, name)| format!("--{flag}={}", self.dir().join(name).display()));
        let ranges = ["--allocate-node-cidrs=true", "--cluster-cidr=10.128.0.0/9", SERVICE_RANGE];
        files.into_iter().chain(ranges.map(str::to_owned)).collect()
    }

    /// Kills kube-controller-manager.
    pub fn stop_controller_manager(&mut self) {
        self.controller_manager = None;
    }

    /// Starts or restarts the real kube-scheduler. Run the simulated node without [`bind`](crate::Behaviour::bind).
    pub fn start_scheduler(&mut self) -> Result<()> {
        self.stop_scheduler();
        let program = self.binaries.scheduler.as_ref();
        let mut command = Command::new(program.context("kube-scheduler is not installed; put it on PATH")?);
        command
            .arg(format!("--kubeconfig={}", self.kubeconfig(ADMIN)?.display()))
            .args(["--leader-elect=false", "--secure-port=0"]);
        self.scheduler = Some(Process::spawn(&mut command, Some(&self.dir().join("kube-scheduler.log")))?);
        Ok(())
    }

    /// Kills kube-scheduler.
    pub fn stop_scheduler(&mut self) {
        self.scheduler = None;
    }

    /// Fails, quoting its log, if one of the cluster's programs has ended by itself.
    pub fn check(&mut self) -> Result<()> {
        self.etcd.check()?;
        let others = [&mut self.api_server, &mut self.controller_manager, &mut self.scheduler];
        others.into_iter().flatten().try_for_each(Process::check)
    }

    /// A client that acts as [`ADMIN`].
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// Replaces the [`client`](Self::client), which works only for as long as the Tokio runtime that it was made in.
    pub async fn reconnect(&mut self) -> Result<()> {
        self.client = connect(self.kubeconfig(ADMIN)?).await?;
        Ok(())
    }

    /// The owner-only kubeconfig of one of the cluster's users. It is JSON.
    pub fn kubeconfig(&self, user: &str) -> Result<&Path> {
        self.credentials.kubeconfig(user)
    }

    /// The API server's address, as `https://127.0.0.1:PORT`.
    pub fn url(&self) -> String {
        format!("https://{}", self.api_port.address())
    }

    /// etcd's address, as `http://127.0.0.1:PORT`.
    pub fn etcd_url(&self) -> String {
        format!("http://{}", self.etcd_port.address())
    }

    /// The cluster's owner-only folder, with its logs and `ca.crt`. Files put there go with the cluster.
    pub fn dir(&self) -> &Path {
        self.folder.path()
    }

    /// The API server's record of the audited users' requests: one JSON event a line, without bodies.
    pub fn audit_log(&self) -> PathBuf {
        self.dir().join(AUDIT_LOG)
    }

    /// etcd's process.
    pub fn etcd(&mut self) -> &mut Process {
        &mut self.etcd
    }

    /// The API server's process, while it runs.
    pub fn api_server(&mut self) -> Option<&mut Process> {
        self.api_server.as_mut()
    }

    /// kube-controller-manager's process, while it runs.
    pub fn controller_manager(&mut self) -> Option<&mut Process> {
        self.controller_manager.as_mut()
    }
}

async fn start_etcd(program: &Path, folder: &Folder, port: &Port, peer_port: &Port) -> Result<Process> {
    let (url, peer_url) = (format!("http://{}", port.address()), format!("http://{}", peer_port.address()));
    let mut command = Command::new(program);
    // etcd refuses to start when one of its variables shadows a flag.
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"ETCD_")) {
        command.env_remove(name);
    }
    command
        .env("ETCD_UNSUPPORTED_ARCH", "arm64")
        .arg("--data-dir")
        .arg(folder.path().join("etcd"))
        .args(["--listen-client-urls", &url, "--advertise-client-urls", &url])
        .args(["--listen-peer-urls", &peer_url, "--initial-advertise-peer-urls", &peer_url])
        .arg(format!("--initial-cluster=default={peer_url}"))
        // A lone member has nobody to disagree with, and would idle for up to a second before electing itself.
        .args(["--heartbeat-interval=20", "--election-timeout=100"])
        // The default is too little for the benchmark's largest cluster.
        .arg(format!("--quota-backend-bytes={}", 4_u64 << 30));
    let mut etcd = Process::spawn(&mut command, Some(&folder.path().join("etcd.log")))?;
    etcd.wait_until_ready(|| async { TcpStream::connect(port.address()).await.is_ok() }).await?;
    Ok(etcd)
}

fn audit_flags(folder: &Folder, users: &[String]) -> Result<Vec<String>> {
    if users.is_empty() {
        return Ok(Vec::new());
    }
    let policy = json!({
        "apiVersion": "audit.k8s.io/v1",
        "kind": "Policy",
        "omitStages": ["RequestReceived"],
        "rules": [{ "level": "Metadata", "users": users }],
    });
    Ok(vec![
        format!("--audit-policy-file={}", folder.write("audit-policy.json", policy.to_string())?.display()),
        format!("--audit-log-path={}", folder.path().join(AUDIT_LOG).display()),
        // In megabytes. A rotation would hide requests from whoever counts them.
        "--audit-log-maxsize=100000".to_owned(),
    ])
}

async fn connect(kubeconfig: &Path) -> Result<Client> {
    let kubeconfig = Kubeconfig::read_from(kubeconfig)?;
    let mut config = Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await?;
    // Loopback needs neither HTTPS_PROXY nor gzip.
    config.proxy_url = None;
    config.disable_compression = true;
    Ok(Client::try_from(config)?)
}
