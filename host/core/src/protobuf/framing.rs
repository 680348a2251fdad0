//! How Kubernetes wraps messages: in a reply, in a page of a list, and in a watch.

use super::descriptors::Descriptor;
use super::transcoder::known_fields;
use super::wire::{self, bytes_or_empty, first_fields, text_or_empty, varint};
use super::{Result, Unreadable};

const MAGIC: &[u8] = b"k8s\0";
/// The tag of an envelope's message, which is also that of a list's items.
const SECOND_FIELD: u64 = 2 << 3 | 2;

/// The type and the message in an envelope.
fn open(envelope: &[u8]) -> Result<(&[u8], &[u8])> {
    let [r#type, message] = first_fields(envelope.strip_prefix(MAGIC).ok_or(Unreadable)?)?.map(bytes_or_empty);
    Ok((r#type?, message?))
}

/// The JSON of a Status or of an object's metadata, without `managedFields` and what a later Kubernetes has added.
pub fn reply_as_json(reply: &[u8]) -> Result<String> {
    let (r#type, message) = open(reply)?;
    let [api_version, kind] = first_fields(r#type)?.map(text_or_empty);
    let (api_version, kind) = (api_version?, kind?);
    let descriptor = Descriptor::of_kind(api_version, kind).ok_or(Unreadable)?;
    known_fields(descriptor, message, [("kind", kind), ("apiVersion", api_version)])
}

/// One event of a watch.
pub struct Event<'a> {
    /// For example `ADDED`.
    pub r#type: &'a str,
    /// Its object in an envelope, as in a reply.
    pub envelope: &'a [u8],
    /// The object itself.
    pub message: &'a [u8],
}

/// Takes the first event off the bytes of a watch, if it is complete.
pub fn next_event<'a>(bytes: &mut &'a [u8]) -> Result<Option<Event<'a>>> {
    let frame = bytes
        .split_first_chunk()
        .and_then(|(length, rest)| rest.split_at_checked(u32::from_be_bytes(*length) as usize));
    let Some((frame, rest)) = frame else { return Ok(None) };
    *bytes = rest;
    let [r#type, object] = first_fields(frame)?;
    let [envelope] = first_fields(bytes_or_empty(object)?)?.map(bytes_or_empty);
    let (r#type, envelope) = (text_or_empty(r#type)?, envelope?);
    Ok(Some(Event { r#type, envelope, message: open(envelope)?.1 }))
}

/// A part of a page.
#[derive(Debug, PartialEq)]
pub enum PageEntry<'a> {
    /// The list's resourceVersion, and the token of the next page. It comes first.
    Metadata(&'a str, &'a str),
    /// An object.
    Item(&'a [u8]),
}

/// Takes a page of a list apart as it arrives.
#[derive(Default)]
pub struct PageSplitter {
    has_begun: bool,
    /// How many bytes of the list are yet to come, once the envelope has said so.
    remaining: Option<u64>,
}

impl PageSplitter {
    /// Takes the next entry off the bytes, if it is complete. What stays must come again, with what follows it.
    pub fn next<'a>(&mut self, bytes: &mut &'a [u8]) -> Result<Option<PageEntry<'a>>> {
        if !self.has_begun {
            let Some(magic) = bytes.split_off(..MAGIC.len()) else { return Ok(None) };
            (magic == MAGIC).then_some(()).ok_or(Unreadable)?;
            self.has_begun = true;
        }
        while !self.is_complete() {
            let mut rest = *bytes;
            let Some((tag, length)) = varint(&mut rest).zip(varint(&mut rest)) else { break };
            if self.remaining.is_none() && tag == SECOND_FIELD {
                (self.remaining, *bytes) = (Some(length), rest);
                continue;
            }
            if length > rest.len() as u64 {
                break;
            }
            let before = bytes.len();
            let content = wire::field(bytes)?.1.bytes()?;
            let Some(remaining) = &mut self.remaining else { continue };
            *remaining = remaining.checked_sub((before - bytes.len()) as u64).ok_or(Unreadable)?;
            if tag == SECOND_FIELD {
                return Ok(Some(PageEntry::Item(content)));
            }
            let [_, version, token] = first_fields(content)?.map(text_or_empty);
            return Ok(Some(PageEntry::Metadata(version?, token?)));
        }
        Ok(None)
    }

    /// Whether the whole list has been taken.
    pub fn is_complete(&self) -> bool {
        self.remaining == Some(0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PAGE: &[u8] = b"k8s\0\x0a\x02\x0a\x00\x12\x0f\x0a\x06\x12\x017\x1a\x01t\x12\x03one\x12\x00";

    #[test]
    fn the_entries_are_the_same_wherever_a_page_is_cut_and_a_short_page_is_noticed() {
        for cut in 0..PAGE.len() {
            let (mut splitter, mut entries, mut bytes) = (PageSplitter::default(), Vec::new(), &PAGE[..cut]);
            entries.extend(std::iter::from_fn(|| splitter.next(&mut bytes).unwrap()));
            assert!(!splitter.is_complete());
            bytes = &PAGE[cut - bytes.len()..];
            entries.extend(std::iter::from_fn(|| splitter.next(&mut bytes).unwrap()));
            assert_eq!(entries, [PageEntry::Metadata("7", "t"), PageEntry::Item(b"one"), PageEntry::Item(b"")]);
            assert!(splitter.is_complete());
        }
    }
}
