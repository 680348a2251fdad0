//! A fresh control plane with one manager on it.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use tokio::time::sleep;
use trimtab_harness::{Harness, Manager, checkout, host_binary, target_dir, usage};
use trimtab_local::{Cluster, ClusterBinaries, Options};
use trimtab_toolchain::WasmRust;

use crate::driver::Driver;

const CONTROLLERS: [&str; 3] = ["replicaset-controller", "job-controller", "endpoints-controller"];
/// A manager that uses less than this share of a core for this long has nothing left to do.
const AT_REST: (f64, Duration) = (0.015, Duration::from_secs(1));
/// Far more than any step takes.
pub const PATIENCE: Duration = Duration::from_secs(1200);

/// What the benchmark runs.
pub struct Programs {
    pub cluster: ClusterBinaries,
    /// The binary that `TRIMTAB_BIN` names, else the one beside this program.
    pub host: PathBuf,
    /// The checkout's target folder.
    pub target: PathBuf,
}

impl Programs {
    pub fn find() -> Result<Self> {
        let (host, target) = (host_binary(), target_dir());
        let cluster = ClusterBinaries::ensure_all()?;
        cluster.controller_manager.iter().chain([&host]).try_for_each(|program| evict(program))?;
        Ok(Self { cluster, host, target })
    }

    /// The compile cache that stays warm.
    pub fn warm_cache(&self) -> PathBuf {
        self.target.join("bench-cache")
    }

    /// The component of another of the workspace's plugins, built as for a release.
    pub fn build(&self, package: &str) -> Result<Vec<u8>> {
        let built = WasmRust::ensure()?.build(&checkout(""), &[package.to_owned()], &self.target.join("wasm"))?;
        Ok(built.into_iter().next().context("nothing was built")?.bytes)
    }

    /// The component of a built-in plugin.
    pub fn builtin(&self, name: &str) -> Result<Vec<u8>> {
        let file = self.target.join(format!("plugins/{name}.wasm"));
        std::fs::read(&file).with_context(|| format!("cannot read {}; run `cargo xtask plugins`", file.display()))
    }
}

/// Has a program read from the disk again. One that was just written is cached, and so mapped, in larger pieces.
fn evict(program: &Path) -> Result<()> {
    let file = std::fs::File::open(program)?;
    file.sync_all()?;
    Ok(rustix::fs::fadvise(&file, 0, None, rustix::fs::Advice::DontNeed)?)
}

/// A [`Harness`], and the benchmark's own requests to it.
pub struct Bench<'a> {
    pub harness: Harness,
    programs: &'a Programs,
    pub driver: Driver,
    pub controllers: Controllers,
    /// Further flags for either manager, if it runs all controllers.
    pub flags: Vec<&'static str>,
}

/// What a manager is started with.
#[derive(Clone, Copy)]
pub enum Controllers {
    /// Those of ReplicaSets, Jobs and Endpoints.
    Three,
    /// The 41 that kubeadm runs.
    All,
}

impl<'a> Bench<'a> {
    /// A control plane with no manager yet.
    pub async fn start(programs: &'a Programs) -> Result<Self> {
        // Neither an earlier load nor an audit log may add to what the API server uses.
        let cluster = Cluster::start(&programs.cluster, &Options { partial: true, ..Options::default() }).await?;
        let (driver, controllers) = (Driver::new(cluster.client().clone()), Controllers::Three);
        Ok(Self { driver, controllers, flags: Vec::new(), harness: Harness::new(cluster.into()), programs })
    }

    /// Starts the controllers, with client throttling off. Does not wait for them.
    pub fn launch(&mut self, manager: Manager) -> Result<()> {
        match manager {
            Manager::Upstream => self.start_manager(manager, &["--kube-api-qps=100000", "--kube-api-burst=100000"]),
            Manager::Trimtab => self.launch_host(&self.programs.warm_cache(), &[]),
        }
    }

    /// Starts Trimtab with this compile cache and these further flags.
    pub fn launch_host(&mut self, cache: &Path, flags: &[&str]) -> Result<()> {
        let cache = format!("--cache-dir={}", cache.display());
        self.start_manager(Manager::Trimtab, &[&["--kube-api-qps=0", &cache], flags].concat())
    }

    fn start_manager(&mut self, manager: Manager, flags: &[&str]) -> Result<()> {
        let all: &[_] = match (self.controllers, manager) {
            (Controllers::Three, _) => return self.harness.start_manager(manager, &CONTROLLERS, flags),
            (Controllers::All, Manager::Upstream) => &["*", "bootstrapsigner", "tokencleaner"],
            (Controllers::All, Manager::Trimtab) => &["all"],
        };
        let further = self.harness.cluster.controller_flags();
        let further = Vec::from_iter(further.iter().map(String::as_str));
        self.harness.start_manager(manager, all, &[flags, &further, &self.flags].concat())
    }

    /// Has Trimtab compile its plugins, if it has yet to.
    pub async fn warm_up(&mut self) -> Result<()> {
        self.launch(Manager::Trimtab)?;
        self.harness.host()?.wait_until_ready().await?;
        self.harness.kill_manager();
        Ok(())
    }

    /// The most that Trimtab and its compiler hold together, from a start with an empty compile cache until rest.
    pub async fn cold_peak_mib(&mut self) -> Result<f64> {
        let cache = TempDir::new()?;
        self.launch_host(cache.path(), &[])?;
        let (pid, mut peak) = (self.pid()?, 0.0_f64);
        let sample = async {
            while let Ok(now) = usage::resident_mib(pid) {
                peak = peak.max(now);
                sleep(Duration::from_millis(10)).await;
            }
        };
        let start = async {
            self.harness.host()?.wait_until_ready().await?;
            self.rest().await
        };
        tokio::select! {
            () = sample => anyhow::bail!("Trimtab ended while it started"),
            started = start => started?,
        }
        Ok(peak.max(usage::peak_mib(pid)?))
    }

    /// The manager's process.
    pub fn pid(&mut self) -> Result<u32> {
        let process = self.harness.process()?;
        process.check().map(|()| process.pid())
    }

    pub fn api_cpu_seconds(&mut self) -> Result<f64> {
        usage::cpu_seconds(self.harness.cluster.api_server().context("the API server is not running")?.pid())
    }

    /// The labels and the value of each series of one of Trimtab's metrics.
    pub async fn host_metric(&mut self, name: &str) -> Result<Vec<(String, f64)>> {
        let (_, text) = self.harness.host()?.get("/metrics").await?;
        let series = text.lines().filter_map(|line| line.strip_prefix(name)?.rsplit_once(' '));
        series.map(|(labels, value)| Ok((labels.to_owned(), value.parse()?))).collect()
    }

    /// Gives the API server up to a minute to take in what was stored behind its back.
    pub async fn let_api_server_settle(&mut self) -> Result<()> {
        for _ in 0..60 {
            let before = self.api_cpu_seconds()?;
            sleep(Duration::from_secs(1)).await;
            if self.api_cpu_seconds()? - before < 0.15 {
                break;
            }
        }
        Ok(())
    }

    /// Waits until the manager has nothing left to do.
    pub async fn rest(&mut self) -> Result<()> {
        let (started, (share, period)) = (Instant::now(), AT_REST);
        loop {
            let before = usage::cpu_seconds(self.pid()?)?;
            sleep(period).await;
            if usage::cpu_seconds(self.pid()?)? - before < share * period.as_secs_f64() {
                return Ok(());
            }
            ensure!(started.elapsed() < PATIENCE, "the manager was still busy after {PATIENCE:?}");
        }
    }
}
