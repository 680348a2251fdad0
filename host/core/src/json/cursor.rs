//! Walks JSON text without building or checking anything, several times faster than a parser.
//!
//! On text that is not JSON it finds nonsense, but it always moves on and never panics.

use std::borrow::Cow;

use serde::Deserialize;

/// A JSON string, borrowed unless it has escapes.
#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Text<'a>(#[serde(borrow)] pub Cow<'a, str>);

/// A value as text: a string without its quotes, anything else but null as it is written.
pub(crate) fn as_text(json: &str) -> Option<Cow<'_, str>> {
    match json.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(plain) if plain.bytes().all(|byte| byte != b'\\') => Some(Cow::Borrowed(plain)),
        Some(_) => serde_json::from_str::<Text>(json).ok().map(|text| text.0),
        None => (json != "null").then_some(Cow::Borrowed(json)),
    }
}

/// A place in JSON text.
#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0 }
    }

    /// The next byte that is not white space.
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.text.as_bytes().get(self.at)? {
                b' ' | b'\n' | b'\r' | b'\t' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    /// Steps over this byte if it is the next.
    pub fn take(&mut self, byte: u8) -> bool {
        let is_next = self.peek() == Some(byte);
        self.at += usize::from(is_next);
        is_next
    }

    /// Inside an object: moves to the next member's value, and returns its name in quotes. Else leaves the object.
    pub fn next_member(&mut self) -> Option<&'a str> {
        self.take(b',');
        if self.peek() != Some(b'"') {
            self.take(b'}');
            return None;
        }
        let name = self.value();
        self.take(b':').then_some(name)
    }

    /// Inside a list: moves to the next element. Else leaves the list.
    pub fn next_element(&mut self) -> bool {
        self.take(b',');
        !self.take(b']') && self.peek().is_some()
    }

    /// At an object: the place of its member of this name.
    pub fn member(mut self, name: &str) -> Option<Self> {
        self.take(b'{').then_some(())?;
        while as_text(self.next_member()?)? != name {
            self.value();
        }
        Some(self)
    }

    /// At an object: each member's name in quotes, and its value.
    pub fn members(mut self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let is_object = self.take(b'{');
        std::iter::from_fn(move || Some((is_object.then(|| self.next_member())??, self.value())))
    }

    /// Steps over one value, and returns it.
    pub fn value(&mut self) -> &'a str {
        let (first, bytes) = (self.peek(), self.text.as_bytes());
        let start = self.at;
        self.at = match first {
            None => start,
            Some(b'"') => end_of_string(bytes, start + 1),
            Some(b'{' | b'[') => end_of_nest(bytes, start + 1),
            Some(_) => {
                let ends = |byte: &u8| matches!(byte, b',' | b'}' | b']' | ..=b' ');
                bytes[start + 1..].iter().position(ends).map_or(bytes.len(), |length| start + 1 + length)
            }
        };
        self.text.get(start..self.at).unwrap_or_default()
    }
}

/// From just inside an object or a list to just past it.
fn end_of_nest(bytes: &[u8], mut at: usize) -> usize {
    let mut depth = 1_usize;
    while let Some(byte) = bytes.get(at).filter(|_| depth > 0) {
        at += 1;
        match byte {
            b'"' => at = end_of_string(bytes, at),
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth -= 1,
            _ => {}
        }
    }
    at
}

/// From just inside a string to just past it. Most of an object is strings, so this takes eight bytes at a time.
#[inline]
fn end_of_string(bytes: &[u8], mut at: usize) -> usize {
    const ONES: u64 = u64::MAX / 255;
    // Its lowest set bit is in the first byte that is zero.
    let zeros = |word: u64| word.wrapping_sub(ONES) & !word & (ONES << 7);
    loop {
        if let Some(word) = bytes.get(at..).and_then(<[u8]>::first_chunk).map(|word| u64::from_le_bytes(*word)) {
            let marks = zeros(word ^ (ONES * u64::from(b'"'))) | zeros(word ^ (ONES * u64::from(b'\\')));
            if marks == 0 {
                at += 8;
                continue;
            }
            at += marks.trailing_zeros() as usize / 8;
        }
        match bytes.get(at) {
            Some(b'"') => return at + 1,
            Some(b'\\') => at += 2,
            Some(_) => at += 1,
            None => return bytes.len(),
        }
    }
}

/// At least as many as the values in a JSON text, and at most twice that. Nothing is parsed.
pub fn count_values(json: &str) -> usize {
    let (mut count, mut in_string, mut bytes) = (1, false, json.bytes());
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' if in_string => _ = bytes.next(),
            b',' | b'[' | b'{' if !in_string => count += 1,
            _ => {}
        }
    }
    count
}
