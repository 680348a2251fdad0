//! Writes single values as the API server does, byte for byte.

use std::fmt::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::Timestamp;

use super::descriptors::Type;
use super::wire::{Value, bytes_or_empty, first_fields, number_or_zero};
use super::{Result, Unreadable};

/// An absent value is its type's zero.
pub(super) fn write(r#type: Type, value: Option<Value>, json: &mut String) -> Result<()> {
    match r#type {
        Type::Bool => json.push_str(if number_or_zero(value)? == 0 { "false" } else { "true" }),
        Type::Integer => _ = write!(json, "{}", number_or_zero(value)?),
        Type::String => write_string(bytes_or_empty(value)?, json)?,
        Type::Bytes if value.is_none() => json.push_str("null"),
        Type::Bytes => json.extend(["\"", &STANDARD.encode(bytes_or_empty(value)?), "\""]),
        Type::Time | Type::MicroTime if bytes_or_empty(value)?.is_empty() => json.push_str("null"),
        Type::Time | Type::MicroTime => {
            let [seconds, nanos] = first_fields(bytes_or_empty(value)?)?.map(number_or_zero);
            let time = Timestamp::new(seconds?, nanos? as i32).map_err(|_| Unreadable)?;
            let _ = write!(json, "\"{time:.*}\"", if matches!(r#type, Type::Time) { 0 } else { 6 });
        }
        Type::Quantity => {
            let [text] = first_fields(bytes_or_empty(value)?)?;
            write_string(text.map_or(Ok(b"0".as_slice()), Value::bytes)?, json)?;
        }
        Type::IntOrString => match first_fields(bytes_or_empty(value)?)? {
            [is_string, number, _] if number_or_zero(is_string)? == 0 => write(Type::Integer, number, json)?,
            [_, _, text] => write(Type::String, text, json)?,
        },
        Type::Message(_) | Type::Opaque => return Err(Unreadable),
    }
    Ok(())
}

/// Go escapes more than JSON demands, and a plugin may hash what it is shown.
pub(super) fn write_string(bytes: &[u8], json: &mut String) -> Result<()> {
    let text = str::from_utf8(bytes).map_err(|_| Unreadable)?;
    json.push('"');
    let is_special = |byte: &u8| matches!(byte, ..b' ' | b'"' | b'\\' | b'<' | b'>' | b'&' | 0xe2);
    // Without an early exit, this takes many bytes at a time.
    if !bytes.iter().fold(false, |found, byte| found | is_special(byte)) {
        json.extend([text, "\""]);
        return Ok(());
    }
    for character in text.chars() {
        match character {
            '"' | '\\' => json.extend(['\\', character]),
            '\u{8}' => json.push_str("\\b"),
            '\u{c}' => json.push_str("\\f"),
            '\n' => json.push_str("\\n"),
            '\r' => json.push_str("\\r"),
            '\t' => json.push_str("\\t"),
            ..' ' | '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => _ = write!(json, "\\u{:04x}", u32::from(character)),
            _ => json.push(character),
        }
    }
    json.push('"');
    Ok(())
}
