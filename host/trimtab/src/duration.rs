//! Durations in flags and in cases.

use std::time::Duration;

use anyhow::{Result, anyhow};

/// Reads one as Go writes it. It may be as long as a certificate's life.
pub fn long_duration(text: &str) -> Result<Duration> {
    let parsed = if text == "0" { Ok(jiff::SignedDuration::ZERO) } else { text.parse() };
    let fitting = parsed.ok().filter(|parsed| parsed.as_hours() < 2_000_000).and_then(|parsed| parsed.try_into().ok());
    fitting.ok_or_else(|| anyhow!("write a duration such as 500ms, 1m30s or 8760h"))
}
