//! What a guest says during one call: log lines, stdout and stderr, under one budget.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use trimtab_core::text::clip;

/// A line costs at least this much, or a budget would buy thousands of empty ones.
const LEAST_LINE_BYTES: usize = 32;
/// Kept outside the budget, for the fault.
const LAST_ERROR_BYTES: usize = 4 << 10;

/// How much a line matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// Detail for the plugin's author.
    Debug,
    /// Ordinary news, and all of stdout.
    Info,
    /// Something odd, and all of stderr.
    Warn,
    /// A failure.
    Error,
}

/// One thing that a guest said.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LogLine {
    /// How much it matters.
    pub level: Level,
    /// The guest's text, control characters included.
    pub message: String,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Pipe {
    Stdout,
    Stderr,
}

#[derive(Default)]
pub(crate) struct GuestOutput {
    lines: Vec<LogLine>,
    budget: usize,
    dropped: usize,
    unfinished: [Vec<u8>; 2],
    last_error: String,
    stderr_tail: VecDeque<u8>,
}

/// The output as the store and its WASI streams share it.
#[derive(Clone)]
pub(crate) struct SharedOutput(Arc<Mutex<GuestOutput>>);

impl SharedOutput {
    pub(crate) fn new(budget: usize) -> Self {
        Self(Arc::new(Mutex::new(GuestOutput { budget, ..GuestOutput::default() })))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, GuestOutput> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl GuestOutput {
    pub(crate) fn log(&mut self, level: Level, message: &str) {
        if level == Level::Error {
            clip(message, LAST_ERROR_BYTES).clone_into(&mut self.last_error);
        }
        let kept = clip(message, self.budget);
        self.dropped = self.dropped.saturating_add(message.len() - kept.len());
        if self.budget > 0 {
            self.budget = self.budget.saturating_sub(message.len().max(LEAST_LINE_BYTES));
            self.lines.push(LogLine { level, message: kept.to_owned() });
        }
    }

    pub(crate) fn write(&mut self, pipe: Pipe, mut bytes: &[u8]) {
        if pipe == Pipe::Stderr {
            self.stderr_tail.extend(&bytes[bytes.len().saturating_sub(LAST_ERROR_BYTES)..]);
            self.stderr_tail.drain(..self.stderr_tail.len().saturating_sub(LAST_ERROR_BYTES));
        }
        while !bytes.is_empty() && self.budget > 0 {
            let affordable = &bytes[..bytes.len().min(self.budget)];
            let newline = affordable.iter().position(|&byte| byte == b'\n');
            let text = &affordable[..newline.unwrap_or(affordable.len())];
            self.unfinished[pipe as usize].extend(text);
            self.budget -= text.len();
            bytes = &bytes[text.len()..];
            if newline.is_some() {
                bytes = &bytes[1..];
                self.end_line(pipe);
            }
        }
        self.dropped = self.dropped.saturating_add(bytes.len());
    }

    fn end_line(&mut self, pipe: Pipe) {
        let line = std::mem::take(&mut self.unfinished[pipe as usize]);
        if !line.is_empty() {
            self.budget = self.budget.saturating_sub(LEAST_LINE_BYTES.saturating_sub(line.len()));
            let level = if pipe == Pipe::Stderr { Level::Warn } else { Level::Info };
            self.lines.push(LogLine { level, message: String::from_utf8_lossy(&line).into_owned() });
        }
    }

    /// The guest's own account of a failure.
    pub(crate) fn last_error(&mut self) -> Option<String> {
        let stderr = String::from_utf8_lossy(self.stderr_tail.make_contiguous());
        [self.last_error.trim(), stderr.trim()].into_iter().find(|words| !words.is_empty()).map(str::to_owned)
    }

    /// The lines, and how many bytes were dropped.
    pub(crate) fn finish(&mut self) -> (Vec<LogLine>, usize) {
        self.end_line(Pipe::Stdout);
        self.end_line(Pipe::Stderr);
        (std::mem::take(&mut self.lines), self.dropped)
    }
}
