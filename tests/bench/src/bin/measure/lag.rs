//! The Pods that a manager creates while its Pod watch lags by six minutes. Both managers run side by side.

use std::process::ExitCode;
use std::time::Duration;

use futures::future::join_all;
use trimtab_harness::Manager;
use trimtab_harness::faults::lag;

const LAG: Duration = Duration::from_secs(6 * 60);

pub async fn run() -> ExitCode {
    println!("Each namespace needs {} Pods.", lag::WANTED);
    let passed = join_all([Manager::Trimtab, Manager::Upstream].map(measure)).await;
    if passed.contains(&false) { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}

async fn measure(manager: Manager) -> bool {
    let verdict = lag::run(manager, LAG).await;
    println!("{manager:?} created {:?}, with the faults {:?}", verdict.created, verdict.faults);
    if manager == Manager::Upstream {
        return true;
    }
    verdict.violations.iter().for_each(|violation| println!("  {violation}"));
    eprint!("{}", verdict.timeline);
    verdict.violations.is_empty() && verdict.created.values().all(|created| *created == lag::WANTED)
}
