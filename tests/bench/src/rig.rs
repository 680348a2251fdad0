//! A fresh control plane with one manager on it.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use tokio::time::sleep;
use trimtab_local::{Cluster, ClusterBinaries, Host, Options, User};

use crate::driver::Driver;
use crate::usage;

const USER: &str = "trimtab";
/// A manager that uses less than this share of a core for this long has nothing left to do.
const AT_REST: (f64, Duration) = (0.015, Duration::from_secs(1));
/// Far more than any step takes.
pub const PATIENCE: Duration = Duration::from_secs(1200);

/// Who runs the controllers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Manager {
    Upstream,
    Trimtab,
}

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
        let this = std::env::current_exe()?;
        let host = std::env::var_os("TRIMTAB_BIN").map_or_else(|| this.with_file_name("trimtab"), PathBuf::from);
        ensure!(host.is_file(), "{} is missing; run `cargo xtask bench`", host.display());
        let target = this.ancestors().nth(2).context("the benchmark is outside the target folder")?.to_owned();
        let cluster = ClusterBinaries::ensure_all()?;
        cluster.controller_manager.iter().chain([&host]).try_for_each(|program| evict(program))?;
        Ok(Self { cluster, host, target })
    }

    /// The compile cache that stays warm.
    pub fn warm_cache(&self) -> PathBuf {
        self.target.join("bench-cache")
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

/// A control plane, and the manager while it runs.
pub struct Rig<'a> {
    host: Option<Host>,
    cluster: Cluster,
    programs: &'a Programs,
    pub driver: Driver,
}

impl<'a> Rig<'a> {
    /// A control plane with no manager yet.
    pub async fn start(programs: &'a Programs) -> Result<Self> {
        let options = Options { users: vec![User::admin(USER)], ..Options::default() };
        let cluster = Cluster::start(&programs.cluster, &options).await?;
        Ok(Self { host: None, driver: Driver::new(cluster.client().clone()), cluster, programs })
    }

    /// Starts the three controllers, with client throttling off. Does not wait for them.
    pub fn launch(&mut self, manager: Manager) -> Result<()> {
        self.stop();
        match manager {
            Manager::Upstream => self.cluster.start_controller_manager(
                &["replicaset-controller", "job-controller", "endpoints-controller"],
                &["--kube-api-qps=100000", "--kube-api-burst=100000"],
            ),
            Manager::Trimtab => self.launch_host(&self.programs.warm_cache(), &[]),
        }
    }

    /// Starts Trimtab with this compile cache and these further flags.
    pub fn launch_host(&mut self, cache: &Path, flags: &[&str]) -> Result<()> {
        self.stop();
        let cache = format!("--cache-dir={}", cache.display());
        let flags = [&["--controllers=replicaset,job,endpoints", "--kube-api-qps=0", &cache], flags].concat();
        let log = self.cluster.dir().join("trimtab.log");
        self.host = Some(Host::spawn(&self.programs.host, self.cluster.kubeconfig(USER)?, &flags, Some(&log))?);
        Ok(())
    }

    /// Has Trimtab compile its plugins, if it has yet to.
    pub async fn warm_up(&mut self) -> Result<()> {
        self.launch(Manager::Trimtab)?;
        self.host()?.wait_until_ready().await?;
        self.stop();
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
            self.host()?.wait_until_ready().await?;
            self.rest().await
        };
        tokio::select! {
            () = sample => anyhow::bail!("Trimtab ended while it started"),
            started = start => started?,
        }
        Ok(peak.max(usage::peak_mib(pid)?))
    }

    /// Kills the manager.
    pub fn stop(&mut self) {
        self.host = None;
        self.cluster.stop_controller_manager();
    }

    pub fn host(&mut self) -> Result<&mut Host> {
        self.host.as_mut().context("Trimtab is not running")
    }

    /// The manager's process.
    pub fn pid(&mut self) -> Result<u32> {
        let process = self.host.as_mut().map(|host| &mut host.process).or(self.cluster.controller_manager());
        let process = process.context("no manager is running")?;
        process.check().map(|()| process.pid())
    }

    pub fn api_cpu_seconds(&mut self) -> Result<f64> {
        usage::cpu_seconds(self.cluster.api_server().context("the API server is not running")?.pid())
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
