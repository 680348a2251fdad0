//! `cargo xtask lag`: the Pods that a manager creates while its Pod watch lags by six minutes. The arguments are the
//! managers, which run side by side.

use std::process::ExitCode;
use std::time::Duration;

use futures::future::join_all;
use trimtab_tests::faults::{Manager, lag};

const LAG: Duration = Duration::from_secs(6 * 60);

#[tokio::main]
async fn main() -> ExitCode {
    println!("Each namespace needs {} Pods.", lag::WANTED);
    let passed = join_all(std::env::args().skip(1).map(|name| measure(Manager::named(&name)))).await;
    if passed.contains(&false) { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}

async fn measure(manager: Manager) -> bool {
    let verdict = lag::run(manager, LAG).await;
    println!("{manager:?} created {:?}, with the faults {:?}", verdict.created, verdict.faults);
    if manager == Manager::Upstream {
        return true;
    }
    verdict.violations.iter().for_each(|violation| println!("  {violation}"));
    eprint!("{}", verdict.chronicle);
    verdict.violations.is_empty() && verdict.created.values().all(|created| *created == lag::WANTED)
}
