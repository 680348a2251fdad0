//! Seeded fault runs.

use std::collections::{BTreeMap, BTreeSet};
use std::process::ExitCode;
use std::time::Instant;

use trimtab_harness::Manager;
use trimtab_harness::faults::{Violation, round};

const SEEDS_IN_A_ROUND: u64 = 50;

pub async fn run(first: u64, count: u64, managers: &[Manager]) -> ExitCode {
    let mut passed = true;
    for &manager in managers {
        let violations = measure(manager, first, first.saturating_add(count), managers.len() == 1).await;
        passed &= manager == Manager::Upstream || violations.is_empty();
    }
    if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Upstream's violations are expected, so they are explained only if it runs alone.
async fn measure(manager: Manager, first: u64, end: u64, explain: bool) -> Vec<Violation> {
    let (began, mut violations, mut faults, mut created, mut revived) = (Instant::now(), vec![], BTreeMap::new(), 0, 0);
    let (mut collected, mut detached) = (0, 0);
    for start in (first..end).step_by(SEEDS_IN_A_ROUND as usize) {
        let seeds = start..end.min(start.saturating_add(SEEDS_IN_A_ROUND));
        let verdict = round::run(manager, seeds.clone()).await;
        println!("{manager:?}, seeds {seeds:?}: {} violations, {:.0?}", verdict.violations.len(), began.elapsed());
        verdict.violations.iter().for_each(|violation| println!("  {violation}"));
        if manager == Manager::Trimtab || explain {
            eprint!("{}", verdict.timeline);
        }
        verdict.faults.into_iter().for_each(|(fault, times)| *faults.entry(fault).or_insert(0) += times);
        created += verdict.created.values().sum::<usize>();
        collected += verdict.collected;
        detached += verdict.detached;
        revived += verdict.revived;
        violations.extend(verdict.violations);
    }
    let mut by_rule: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for violation in &violations {
        by_rule.entry(violation.rule).or_default().insert(&violation.namespace);
    }
    let failed = by_rule.values().flatten().collect::<BTreeSet<_>>().len();
    println!("{manager:?}: {failed} of {} seeds broke a rule; {created} Pods, {revived} of them revived", end - first);
    println!("  {collected} other objects were collected, and {detached} volumes detached");
    by_rule.iter().for_each(|(rule, seeds)| println!("  {rule:?}: {} seeds", seeds.len()));
    faults.iter().for_each(|(fault, times)| println!("  {times:>6} × {fault}"));
    violations
}
