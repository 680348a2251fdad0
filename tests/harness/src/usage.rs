//! What a process uses, with its children, as Linux reports it.

use std::fs;

use anyhow::{Context, Result};

/// The unit of the times in `/proc`, on every architecture that Kubernetes runs on.
const TICKS_PER_SECOND: f64 = 100.0;

/// CPU time so far, user and system, with that of its children, living or ended.
pub fn cpu_seconds(pid: u32) -> Result<f64> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).context("the process has ended")?;
    let after_name = stat.rsplit_once(')').context("/proc has an unknown format")?.1;
    let ticks = after_name.split_whitespace().skip(11).take(4).map(str::parse::<f64>).sum::<Result<f64, _>>()?;
    Ok(ticks / TICKS_PER_SECOND + children(pid).filter_map(|child| cpu_seconds(child).ok()).sum::<f64>())
}

/// Resident memory now. Pages that it shares with a child count twice.
pub fn resident_mib(pid: u32) -> Result<f64> {
    Ok(memory_mib(pid, "VmRSS")? + children(pid).filter_map(|child| resident_mib(child).ok()).sum::<f64>())
}

/// The most resident memory that the process itself has had.
pub fn peak_mib(pid: u32) -> Result<f64> {
    memory_mib(pid, "VmHWM")
}

/// The part of its resident memory that the kernel could not drop and read again.
pub fn private_mib(pid: u32) -> Result<f64> {
    memory_mib(pid, "RssAnon")
}

/// One of the sizes in `/proc/PID/status`, such as `VmRSS`.
pub fn memory_bytes(pid: u32, name: &str) -> Result<usize> {
    let kib = kibibytes(&format!("/proc/{pid}/status"), &format!("{name}:")).context("the process has ended")?;
    Ok(kib as usize * 1024)
}

fn memory_mib(pid: u32, name: &str) -> Result<f64> {
    Ok(memory_bytes(pid, name)? as f64 / f64::from(1 << 20))
}

/// The number after a label in one of `/proc`'s files.
pub fn kibibytes(file: &str, label: &str) -> Option<f64> {
    let text = fs::read_to_string(file).ok()?;
    text.lines().find_map(|line| line.strip_prefix(label)?.split_whitespace().next()?.parse().ok())
}

/// Found by their parent, since not every kernel lists a process's children.
fn children(pid: u32) -> impl Iterator<Item = u32> {
    let all = fs::read_dir("/proc").into_iter().flatten().flatten();
    let all = all.filter_map(|entry| entry.file_name().to_str()?.parse::<u32>().ok());
    all.filter(move |other| {
        let stat = fs::read_to_string(format!("/proc/{other}/stat")).unwrap_or_default();
        stat.rsplit_once(')').and_then(|(_, rest)| rest.split_whitespace().nth(1)?.parse().ok()) == Some(pid)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_child_counts_with_its_parent() {
        let mut child = std::process::Command::new("sleep").arg("30").spawn().unwrap();
        let found = children(std::process::id()).any(|pid| pid == child.id());
        child.kill().and_then(|()| child.wait()).unwrap();
        assert!(found);
    }
}
