//! Text from plugins and clusters, made fit for messages.

/// The start of a text: at most this many bytes, and whole characters.
pub fn clip(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// Text from a plugin or a cluster, made fit for one log line.
pub fn one_line(text: &str) -> String {
    let text = clip(text.trim_end(), 4096);
    let mut line = String::with_capacity(text.len());
    text.chars().for_each(|c| if c.is_control() { line.extend(c.escape_default()) } else { line.push(c) });
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn foreign_text_cannot_start_a_line_or_colour_the_terminal() {
        assert_eq!(one_line("a\nINFO b\x1b[31m é\n"), "a\\nINFO b\\u{1b}[31m é");
    }
}
