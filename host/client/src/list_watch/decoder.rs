//! Makes objects and events of the bytes of lists and watches, in JSON or in protobuf.

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::value::RawValue;
use trimtab_core::api::Kind;
use trimtab_core::cache::{Compressor, Object, ResourceVersion, Store, WatchEvent, parse_version};
use trimtab_core::execute::Reply;
use trimtab_core::json::FieldSet;
use trimtab_core::protobuf::{self, PageEntry, PageSplitter, Transcoder};

use super::error::{ListWatchError, broken};
use super::pages::Splitter;
use crate::request::ApiRequest;

/// What an event says, and the version from which a later watch would miss nothing.
type Progress = (WatchEvent, ResourceVersion);

#[derive(Deserialize)]
pub(super) struct Versioned {
    pub metadata: Position,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Position {
    pub resource_version: String,
    pub r#continue: Option<String>,
}

#[derive(Deserialize)]
struct RawEvent<'a> {
    r#type: &'a str,
    #[serde(borrow)]
    object: &'a RawValue,
}

pub(super) struct Decoder<'a> {
    pub fields: &'a FieldSet,
    /// Absent if only JSON is asked for.
    transcoder: Option<Transcoder>,
    held: Store,
    compressor: &'a Mutex<Compressor>,
}

/// One page on its way in.
pub(super) struct Page<'a> {
    fields: &'a FieldSet,
    held: &'a Store,
    compressor: &'a Mutex<Compressor>,
    encoding: Encoding<'a>,
    /// Present as soon as it is known.
    pub position: Option<Position>,
}

enum Encoding<'a> {
    Json { splitter: Splitter, has_items: bool },
    Protobuf { splitter: PageSplitter, unfinished: Vec<u8>, transcoder: &'a mut Transcoder },
}

impl<'a> Decoder<'a> {
    pub fn new(kind: &Kind, fields: &'a FieldSet, needs_json: bool, compressor: &'a Mutex<Compressor>) -> Self {
        let transcoder = match fields.is_within_metadata() {
            _ if needs_json => None,
            true => Transcoder::of_metadata(fields),
            false => Transcoder::new(&kind.local().api_version, &kind.kind, fields),
        };
        Self { fields, transcoder, held: Store::default(), compressor }
    }

    /// Has listed objects share their memory with their equals in this store.
    pub fn sharing(self, held: Store) -> Self {
        Self { held, ..self }
    }

    /// Has the request ask for protobuf, if that can be read. The answer may be JSON all the same.
    pub fn asking(&self, request: ApiRequest) -> ApiRequest {
        if self.transcoder.is_some() { request.in_protobuf() } else { request }
    }

    pub fn page(&mut self, is_protobuf: bool) -> Result<Page<'_>, ListWatchError> {
        let Self { fields, transcoder, held, compressor } = self;
        let encoding = match is_protobuf {
            true => Encoding::Protobuf {
                splitter: PageSplitter::default(),
                unfinished: Vec::new(),
                transcoder: expected(transcoder)?,
            },
            false => Encoding::Json { splitter: Splitter::default(), has_items: false },
        };
        Ok(Page { fields, held, compressor, encoding, position: None })
    }

    /// Takes the first event off the bytes, if it is complete.
    pub fn next_event(&mut self, bytes: &mut &[u8], is_protobuf: bool) -> Result<Option<Progress>, ListWatchError> {
        Ok(self.next_plain_event(bytes, is_protobuf)?.map(|(event, resume_at)| match event {
            WatchEvent::Applied(object) => {
                (WatchEvent::Applied(object.compressed(&mut self.compressor.lock())), resume_at)
            }
            other => (other, resume_at),
        }))
    }

    fn next_plain_event(&mut self, bytes: &mut &[u8], is_protobuf: bool) -> Result<Option<Progress>, ListWatchError> {
        let fields = self.fields;
        if is_protobuf {
            let Some(protobuf::Event { r#type, envelope, message }) = protobuf::next_event(bytes)? else {
                return Ok(None);
            };
            return match r#type {
                "ERROR" => event(r#type, &protobuf::reply_as_json(envelope)?, fields),
                _ => event(r#type, expected(&mut self.transcoder)?.json(message)?, fields),
            }
            .map(Some);
        }
        *bytes = bytes.trim_ascii_start();
        let Some(line) = memchr::memchr(b'\n', bytes).and_then(|end| bytes.split_off(..end)) else { return Ok(None) };
        parse_event(str::from_utf8(line).map_err(broken)?, fields).map(Some)
    }
}

fn expected(transcoder: &mut Option<Transcoder>) -> Result<&mut Transcoder, ListWatchError> {
    transcoder.as_mut().ok_or_else(|| broken("it sent protobuf, although JSON was asked for"))
}

impl Page<'_> {
    /// Adds the objects that these bytes complete.
    pub fn push(&mut self, bytes: &[u8], objects: &mut Vec<Object>) -> Result<(), ListWatchError> {
        let (before, fields, held, compressor) = (objects.len(), self.fields, self.held, self.compressor);
        let stored = |object| held.deduplicate(object).compressed(&mut compressor.lock());
        let mut add = |json: &str| parse_object(json, fields).map(|object| objects.push(stored(object)));
        match &mut self.encoding {
            Encoding::Json { splitter, has_items } => {
                splitter.push(bytes, |item| add(str::from_utf8(item).map_err(broken)?))?;
                if objects.len() > before && !std::mem::replace(has_items, true) {
                    // Custom resources have their metadata last, so this can fail.
                    self.position = position_in(&splitter.head()).ok();
                }
            }
            Encoding::Protobuf { splitter, unfinished, transcoder } => {
                unfinished.extend_from_slice(bytes);
                let mut rest = unfinished.as_slice();
                while let Some(entry) = splitter.next(&mut rest)? {
                    match entry {
                        PageEntry::Item(message) => add(transcoder.json(message)?)?,
                        PageEntry::Metadata(version, token) => {
                            self.position =
                                Some(Position { resource_version: version.into(), r#continue: Some(token.into()) });
                        }
                    }
                }
                unfinished.drain(..unfinished.len() - rest.len());
            }
        }
        Ok(())
    }

    /// Fails if the page was cut short.
    pub fn finish(self) -> Result<Position, ListWatchError> {
        match self.encoding {
            Encoding::Json { splitter, .. } => position_in(splitter.outline()),
            Encoding::Protobuf { splitter, .. } => {
                self.position.filter(|_| splitter.is_complete()).ok_or_else(|| broken("the list ended early"))
            }
        }
    }
}

fn position_in(outline: &[u8]) -> Result<Position, ListWatchError> {
    serde_json::from_slice(outline).map(|Versioned { metadata }| metadata).map_err(broken)
}

fn parse_event(line: &str, field_set: &FieldSet) -> Result<Progress, ListWatchError> {
    let RawEvent { r#type, object } = serde_json::from_str(line).map_err(broken)?;
    event(r#type, object.get(), field_set)
}

fn event(r#type: &str, object: &str, field_set: &FieldSet) -> Result<Progress, ListWatchError> {
    let wrap = match r#type {
        "ADDED" | "MODIFIED" => WatchEvent::Applied,
        "DELETED" => WatchEvent::Deleted,
        "BOOKMARK" => {
            let Versioned { metadata } = serde_json::from_str(object).map_err(broken)?;
            let version = parse_version(&metadata.resource_version).map_err(broken)?;
            return Ok((WatchEvent::Bookmark(version), version));
        }
        _ => {
            let status: serde_json::Value = serde_json::from_str(object).map_err(broken)?;
            let code = status["code"].as_u64().and_then(|code| u16::try_from(code).ok()).unwrap_or(500);
            return Err(Reply::Answer(code, object.to_owned()).into_result().map_or_else(ListWatchError::from, broken));
        }
    };
    let object = parse_object(object, field_set)?;
    // Objects that expire together are deleted at one version, and a watch may break off among them.
    let resume_at = object.version().saturating_sub((r#type == "DELETED").into());
    Ok((wrap(object), resume_at))
}

fn parse_object(json: &str, field_set: &FieldSet) -> Result<Object, ListWatchError> {
    Object::parse(json, field_set).map_err(|cause| broken(format!("an object is unfit: {cause}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_watch_resumes_before_a_deletion_since_others_may_share_its_version() {
        for (r#type, resume_at) in [("MODIFIED", 7), ("DELETED", 6)] {
            let event =
                serde_json::json!({"type": r#type, "object": {"metadata": {"name": "a", "resourceVersion": "7"}}});
            assert_eq!(parse_event(&event.to_string(), &FieldSet::whole()).unwrap().1, resume_at);
        }
    }

    #[test]
    fn an_event_is_read_in_any_form() {
        let object = r#"{"metadata":{"name":"}","resourceVersion":"7"}}"#;
        let version = |line: String| parse_event(&line, &FieldSet::whole()).ok().map(|(_, version)| version);
        for line in [
            format!(r#"{{"type":"ADDED","object":{object}}}"#),
            format!(r#"{{"object":{object},"type":"ADDED"}}"#),
            format!(r#"{{ "type": "ADDED", "object": {object} }}"#),
            format!(r#"{{"type":"ADDED","object":{object},"later":1}}"#),
        ] {
            assert_eq!(version(line), Some(7));
        }
        assert_eq!(version(r#"{"type":"ADDED","object":{"a":"#.into()), None);
    }
}
