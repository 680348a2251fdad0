//! The text of a cached object. Half of an object's metadata is member names that all objects share, so where only
//! metadata is kept, each of the usual ones takes one byte.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};

use aho_corasick::{AhoCorasick, MatchKind};

/// What is abbreviated, and the control character that stands for it. Valid JSON has none of those.
const ABBREVIATIONS: [(&str, &str); 14] = [
    (r#"{"metadata":{"name":""#, "\x0e"),
    (r#"","namespace":""#, "\x0f"),
    (r#"","uid":""#, "\x10"),
    (r#"","labels":{""#, "\x11"),
    (r#","ownerReferences":[{"apiVersion":""#, "\x12"),
    (r#"","kind":""#, "\x13"),
    (r#"","name":""#, "\x14"),
    (r#"","controller":true"#, "\x15"),
    (r#","blockOwnerDeletion":true"#, "\x16"),
    (r#","finalizers":[""#, "\x17"),
    (r#","annotations":{""#, "\x18"),
    (r#","deletionTimestamp":""#, "\x19"),
    ("app.kubernetes.io/", "\x1a"),
    ("kubernetes.io/", "\x1b"),
];

/// Valid JSON, which may be abbreviated.
#[derive(Clone, Debug)]
pub(super) struct StoredJson(Arc<str>);

impl StoredJson {
    /// Keeps it as it is, which is quicker to read.
    pub fn plain(json: String) -> Self {
        Self(json.into())
    }

    /// Abbreviates it, if it begins as the API server writes metadata.
    pub fn abbreviated(json: String) -> Self {
        static PHRASES: LazyLock<AhoCorasick> = LazyLock::new(|| {
            let phrases = ABBREVIATIONS.map(|(phrase, _)| phrase);
            AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(phrases).expect("they are few and short")
        });
        if !json.starts_with(ABBREVIATIONS[0].0) {
            return Self::plain(json);
        }
        // A copy of exact size: shrinking in place would leave holes all over the heap.
        Self(PHRASES.replace_all(&json, &ABBREVIATIONS.map(|(_, short)| short)).as_str().into())
    }

    /// The JSON in full.
    pub fn text(&self) -> Cow<'_, str> {
        if !self.0.starts_with(ABBREVIATIONS[0].1) {
            return Cow::Borrowed(&self.0);
        }
        let (mut json, mut copied) = (String::with_capacity(self.0.len() + 256), 0);
        for (at, byte) in self.0.bytes().enumerate() {
            let place = byte.wrapping_sub(ABBREVIATIONS[0].1.as_bytes()[0]);
            if let Some((phrase, _)) = ABBREVIATIONS.get(usize::from(place)) {
                json.extend([&self.0[copied..at], *phrase]);
                copied = at + 1;
            }
        }
        Cow::Owned(json + &self.0[copied..])
    }

    /// The bytes that it takes.
    pub fn size(&self) -> usize {
        self.0.len()
    }
}

impl PartialEq for StoredJson {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.text() == other.text()
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::seq::IndexedRandom;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn any_run_of_phrases_and_of_their_parts_reads_back_as_it_was() {
        let mut random = StdRng::seed_from_u64(1);
        for _ in 0..500 {
            let mut json = ABBREVIATIONS[0].0.to_owned();
            for _ in 0..random.random_range(0..12) {
                let (phrase, _) = ABBREVIATIONS.choose(&mut random).unwrap();
                let cut = random.random_range(0..phrase.len());
                let pieces = [phrase, &phrase[cut..], &phrase[..cut], "é", "\\u000e", "\n\t\r"];
                json += pieces.choose(&mut random).unwrap();
            }
            let stored = StoredJson::abbreviated(json.clone());
            assert!(stored.size() < json.len());
            assert_eq!(stored.text(), json);
            assert_eq!(stored, StoredJson::plain(json));
        }
    }

    #[test]
    fn metadata_in_another_order_is_kept_whole() {
        let json = r#"{"metadata":{"namespace":"a","name":"b","uid":"c"}}"#;
        assert_eq!(StoredJson::abbreviated(json.to_owned()).text(), json);
    }
}
