//! Where the log goes, and in which form.

use std::io::IsTerminal;

use tracing_subscriber::EnvFilter;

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

/// For a command that reports by itself. Only warnings are logged.
pub fn init_quietly() {
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| "warn,kube_client=off".into());
    tracing_subscriber::fmt().with_env_filter(filter).with_target(false).with_writer(std::io::stderr).init();
}
