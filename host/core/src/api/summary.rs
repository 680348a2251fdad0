//! Long lists of actions or reads, in a few lines.

/// Every key keeps its last plan, so only the start of a long one is kept.
pub(crate) const MAX_LINES: usize = 20;

/// Joins runs of equal lines, and cuts a long list short.
pub fn abridge(lines: &[String]) -> Vec<String> {
    let runs = lines.chunk_by(|a, b| a == b).map(|run| match run {
        [single] => single.clone(),
        _ => format!("{} ({} times)", run[0], run.len()),
    });
    let mut runs: Vec<_> = runs.take(MAX_LINES + 1).collect();
    if let Some(last) = runs.get_mut(MAX_LINES) {
        *last = format!("and more, {} in all", lines.len());
    }
    runs
}
