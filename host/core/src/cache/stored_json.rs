//! The text of a cached object. Objects of one kind have most of their text in common, so each is compressed against a
//! *dictionary*, which is a sample of the others.

use std::borrow::Cow;
use std::sync::Arc;

use lz4_flex::block::{compress_prepend_size_with_dict, decompress_size_prepended_with_dict, uncompressed_size};

/// Compressing an object takes longer the longer its dictionary is.
const DICTIONARY_BYTES: usize = 4 << 10;
/// A watch that has delivered less text than this would not save as much as a dictionary takes.
const WORTHWHILE_BYTES: u64 = 16 << 10;
/// Larger objects stay as they are, since one field is read under the lock and must not cost a copy of all.
const LARGEST_BYTES: usize = 16 << 10;

/// Valid JSON.
#[derive(Clone, Debug)]
pub(super) enum StoredJson {
    Plain(Arc<str>),
    /// An LZ4 block and its dictionary. That has a second pointer, which makes each object 8 bytes smaller.
    Compressed(Arc<[u8]>, Arc<Box<[u8]>>),
}

/// Compresses the objects of one watch.
#[derive(Default)]
pub struct Compressor {
    dictionary: Arc<Box<[u8]>>,
    /// The bytes of all objects so far.
    seen: u64,
    dictionaries: u32,
}

impl Compressor {
    pub(super) fn compress(&mut self, json: StoredJson) -> StoredJson {
        let text = match &json {
            StoredJson::Plain(text) if text.len() <= LARGEST_BYTES => text.as_bytes(),
            _ => return json,
        };
        self.seen += text.len() as u64;
        if self.seen < WORTHWHILE_BYTES {
            return json;
        }
        let mut block = compress_prepend_size_with_dict(text, &self.dictionary);
        if block.len() > text.len() / 4 && self.learn(text) {
            block = compress_prepend_size_with_dict(text, &self.dictionary);
        }
        if block.len() < text.len() { StoredJson::Compressed(block.into(), self.dictionary.clone()) } else { json }
    }

    /// Makes a dictionary that begins with this text, unless there are enough. One object can keep its dictionary alive
    /// for ever, so there is only one more for each doubling of what has been seen.
    fn learn(&mut self, text: &[u8]) -> bool {
        let may_learn = self.dictionaries <= (self.seen / WORTHWHILE_BYTES).ilog2();
        if may_learn {
            self.dictionary = Arc::new(text.iter().chain(&**self.dictionary).take(DICTIONARY_BYTES).copied().collect());
            self.dictionaries += 1;
        }
        may_learn
    }
}

impl StoredJson {
    /// The JSON in full.
    pub fn text(&self) -> Cow<'_, str> {
        match self {
            Self::Plain(text) => Cow::Borrowed(text),
            Self::Compressed(block, dictionary) => {
                let bytes = decompress_size_prepended_with_dict(block, dictionary).expect("the block is our own");
                Cow::Owned(String::from_utf8(bytes).expect("it was text"))
            }
        }
    }

    /// The length of that.
    pub fn size(&self) -> usize {
        match self {
            Self::Plain(text) => text.len(),
            Self::Compressed(block, _) => uncompressed_size(block).expect("the block is our own").0,
        }
    }
}

impl PartialEq for StoredJson {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            // One text and one dictionary always give the same block.
            (Self::Compressed(block, ours), Self::Compressed(other, theirs)) if Arc::ptr_eq(ours, theirs) => {
                block == other
            }
            _ => self.size() == other.size() && self.text() == other.text(),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use rand::distr::{Alphanumeric, SampleString};
    use rand::rngs::StdRng;
    use rand::seq::IndexedRandom;
    use rand::{RngExt, SeedableRng};

    use super::*;

    fn plain(text: &str) -> StoredJson {
        StoredJson::Plain(text.into())
    }

    fn room(stored: &StoredJson) -> usize {
        match stored {
            StoredJson::Plain(text) => text.len(),
            StoredJson::Compressed(block, _) => block.len(),
        }
    }

    #[test]
    fn any_text_reads_back_and_compares_as_it_was() {
        let (mut random, mut compressor) = (StdRng::seed_from_u64(1), Compressor::default());
        let mut all = Vec::new();
        for _ in 0..600 {
            let (piece, other) = (["é", r#"{"name":"a"}"#, "\n", "🦀"].choose(&mut random).unwrap(), random.random());
            let mut text = piece.repeat(*[0, 1, 50, 51, 1_000, 5_000].choose(&mut random).unwrap());
            text += &Alphanumeric.sample_string(&mut random, if other { 100 } else { 0 });
            all.push((compressor.compress(plain(&text)), text));
        }
        assert!(compressor.dictionaries > 3);
        for (stored, text) in &all {
            assert_eq!((&*stored.text(), stored.size()), (&**text, text.len()));
            assert!(room(stored) <= text.len());
            assert_eq!(*stored, plain(text));
            for (other, other_text) in all.sample(&mut random, 30) {
                assert_eq!(stored == other, text == other_text);
            }
        }
    }

    #[test]
    fn objects_take_little_more_than_what_sets_them_apart_also_once_their_shape_has_changed() {
        let (mut random, mut compressor) = (StdRng::seed_from_u64(1), Compressor::default());
        for _shape in 0..3 {
            let [head, tail] = [(); 2].map(|()| Alphanumeric.sample_string(&mut random, 500));
            let own = || plain(&format!("{head}{}{tail}", Alphanumeric.sample_string(&mut random, 40)));
            let stored = Vec::from_iter(std::iter::repeat_with(own).take(200).map(|json| compressor.compress(json)));
            assert!(stored[20..].iter().all(|stored| room(stored) < 100));
        }
    }

    #[test]
    fn objects_with_nothing_in_common_keep_few_dictionaries_alive() {
        let (mut random, mut compressor) = (StdRng::seed_from_u64(1), Compressor::default());
        let own = || plain(&Alphanumeric.sample_string(&mut random, 512).repeat(2));
        let stored = Vec::from_iter(std::iter::repeat_with(own).take(2048).map(|json| compressor.compress(json)));
        let dictionaries = stored.iter().filter_map(|stored| match stored {
            StoredJson::Compressed(_, dictionary) => Some((Arc::as_ptr(dictionary), dictionary.len())),
            StoredJson::Plain(_) => None,
        });
        let dictionaries: HashSet<_> = dictionaries.collect();
        assert_eq!(dictionaries.len(), 8);
        assert!(dictionaries.iter().all(|(_, bytes)| *bytes <= DICTIONARY_BYTES));
    }
}
