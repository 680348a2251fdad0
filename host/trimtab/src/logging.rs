//! The log, and the means to keep it short.

use std::collections::HashMap;
use std::io::IsTerminal;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use tracing_subscriber::EnvFilter;

use crate::hub::lock;

/// The form of log lines.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

/// Sends the log to stderr. `RUST_LOG` overrides its level.
pub fn init(verbosity: u8, format: Format) {
    let level = if verbosity >= 4 { "debug" } else { "info" };
    // The client library logs every failed request, which the host reports better, and once.
    let filter =
        EnvFilter::try_from_default_env().unwrap_or_else(|_| format!("warn,trimtab={level},kube_client=off").into());
    let log = tracing_subscriber::fmt().with_env_filter(filter).with_target(false).with_writer(std::io::stderr);
    match format {
        Format::Text => log.with_ansi(std::io::stderr().is_terminal()).init(),
        Format::Json => log.json().flatten_event(true).with_span_list(false).init(),
    }
}

/// Text from a plugin or a cluster, made fit for one log line.
pub fn one_line(text: &str) -> String {
    let escaped = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.to_string() };
    trimtab_core::names::clip(text.trim_end(), 4096).chars().map(escaped).collect()
}

/// Lets each cause through once in a while.
#[derive(Default)]
pub struct Repeats(Mutex<HashMap<String, Instant>>);

impl Repeats {
    const PAUSE: Duration = Duration::from_secs(300);
    const CAUSES: usize = 256;

    /// Whether this cause is news.
    pub fn is_news(&self, cause: String) -> bool {
        let mut reported = lock(&self.0);
        reported.retain(|_, when| when.elapsed() < Self::PAUSE);
        let is_news = !reported.contains_key(&cause);
        if is_news && reported.len() < Self::CAUSES {
            reported.insert(cause, Instant::now());
        }
        is_news
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn foreign_text_cannot_start_a_line_or_colour_the_terminal() {
        assert_eq!(one_line("a\nINFO b\x1b[31m é\n"), "a\\nINFO b\\u{1b}[31m é");
    }
}
