//! Durations as Go reads them. Unlike other parsers, it lets each part have a fraction and come in any order.

use std::time::Duration;

/// In nanoseconds.
const UNITS: [(&str, f64); 8] =
    [("ns", 1.0), ("us", 1e3), ("µs", 1e3), ("μs", 1e3), ("ms", 1e6), ("s", 1e9), ("m", 60e9), ("h", 3600e9)];

/// Reads text such as `1h30m` or `10.5s`. A negative duration gives zero.
pub fn parse(text: &str) -> Option<Duration> {
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    if rest == "0" {
        return Some(Duration::ZERO);
    }
    let is_numeric = |character: char| character.is_ascii_digit() || character == '.';
    let mut sum = None;
    while !rest.is_empty() {
        let (number, tail) = rest.split_at(rest.find(|character| !is_numeric(character))?);
        let (unit, tail) = tail.split_at(tail.find(is_numeric).unwrap_or(tail.len()));
        let (_, length) = UNITS.iter().find(|(name, _)| *name == unit)?;
        *sum.get_or_insert(0.0) += (number.parse::<f64>().ok()? * length).round();
        rest = tail;
    }
    let nanos = sum.filter(|nanos| *nanos < i64::MAX as f64)?;
    Some(if text.starts_with('-') { Duration::ZERO } else { Duration::from_nanos(nanos as u64) })
}
