//! Takes credentials out of what a server answers, in case it echoes them.

use std::collections::VecDeque;

use aho_corasick::{AhoCorasick, MatchKind};
use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};

/// A server may show a request later, in a log or a history. So this many credentials are remembered.
const MAX_SECRETS: usize = 64;
/// A shorter part of an encoding would be found by chance.
const MIN_PART_BYTES: usize = 6;

/// Finds some credentials, in each of their usual encodings.
#[derive(Clone)]
pub(super) struct Redactor(AhoCorasick);

/// The credentials that a plugin's latest requests had.
#[derive(Default)]
pub(super) struct RecentSecrets {
    secrets: VecDeque<String>,
    redactor: Option<Redactor>,
}

impl RecentSecrets {
    /// Adds these, and returns what finds all of them.
    pub fn with(&mut self, secrets: Vec<String>) -> Result<Redactor> {
        for secret in secrets {
            match self.secrets.iter().position(|known| *known == secret) {
                Some(place) => drop(self.secrets.remove(place)),
                None => self.redactor = None,
            }
            self.secrets.push_front(secret);
        }
        self.secrets.truncate(MAX_SECRETS);
        let redactor = self.redactor.take().map_or_else(|| Redactor::of(&self.secrets), Ok)?;
        Ok(self.redactor.insert(redactor).clone())
    }
}

impl Redactor {
    pub fn of<'a>(secrets: impl IntoIterator<Item = &'a String>) -> Result<Self> {
        let forms = secrets.into_iter().flat_map(|secret| encodings(secret)).filter(|form| !form.is_empty());
        Ok(Self(
            AhoCorasick::builder().ascii_case_insensitive(true).match_kind(MatchKind::LeftmostLongest).build(forms)?,
        ))
    }

    pub fn redact(&self, bytes: &[u8]) -> Vec<u8> {
        let mut redacted = Vec::with_capacity(bytes.len());
        self.0.replace_all_with_bytes(bytes, &mut redacted, |_, _, redacted| {
            redacted.extend(b"redacted");
            true
        });
        redacted
    }
}

fn encodings(secret: &str) -> Vec<String> {
    let json = serde_json::json!(secret).to_string();
    let json = &json[1..json.len() - 1];
    let form: String = form_urlencoded::byte_serialize(secret.as_bytes()).collect();
    let mut forms = vec![
        secret.to_owned(),
        json.to_owned(),
        json.replace('/', r"\/"),
        json.replace('&', r"\u0026").replace('<', r"\u003c").replace('>', r"\u003e"),
        secret.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;"),
        form.replace('+', "%20"),
        form,
    ];
    // Within a longer text, its base64 depends on where it starts.
    let parts = (0..3).filter_map(|start| secret.as_bytes().get(start..)).map(|part| &part[..part.len() / 3 * 3]);
    for bytes in parts.filter(|part| part.len() >= MIN_PART_BYTES).chain([secret.as_bytes()]) {
        forms.extend([STANDARD_NO_PAD.encode(bytes), URL_SAFE_NO_PAD.encode(bytes)]);
    }
    forms
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECRET: &str = "s3cr/t \"<pa&ss>\" w0rd";

    fn redacted(redactor: &Redactor, text: &str) -> String {
        String::from_utf8(redactor.redact(text.as_bytes())).unwrap()
    }

    #[test]
    fn a_credential_is_found_in_each_usual_encoding() {
        let redactor = Redactor::of([&SECRET.to_owned()]).unwrap();
        for echo in [
            SECRET,
            r#"s3cr\/t \"<pa&ss>\" w0rd"#,
            r#"s3cr/t \"\u003cpa\u0026ss\u003e\" w0rd"#,
            "s3cr%2ft%20%22%3cpa%26ss%3e%22%20w0rd",
            "s3cr/t &quot;&lt;pa&amp;ss&gt;&quot; w0rd",
        ] {
            assert_eq!(redacted(&redactor, &format!("a {echo} b")), "a redacted b");
        }
        for before in ["", "a", "ab", "Bearer "] {
            let rest =
                redacted(&redactor, &STANDARD_NO_PAD.encode(format!("{before}{SECRET}"))).replace("redacted", "");
            assert!(rest.len() <= (before.len() + 4).div_ceil(3) * 4, "{rest}");
        }
    }

    #[test]
    fn a_credential_in_use_outlasts_any_number_of_tokens_and_an_earlier_one_is_still_found() {
        let mut recent = RecentSecrets::default();
        let last = (0..MAX_SECRETS + 2).map(|at| recent.with(vec![SECRET.to_owned(), format!("token-{at}!")]).unwrap());
        let last = last.collect::<Vec<_>>().pop().unwrap();
        assert_eq!(redacted(&last, &format!("{SECRET} token-9! token-0!")), "redacted redacted token-0!");
    }
}
