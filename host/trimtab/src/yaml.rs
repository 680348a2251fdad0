//! The one place where files that people write are read.

#[cfg(test)]
mod tests;

use std::path::Path;

use anyhow::{Result, anyhow};
use serde::de::DeserializeOwned;

/// Reads every document of a YAML or JSON file. Errors name the file and the place.
pub fn read<T: DeserializeOwned>(file: &Path) -> Result<Vec<T>> {
    let bytes = std::fs::read(file).map_err(|error| error.to_string());
    bytes.and_then(|bytes| parse(&decode(&bytes)?)).map_err(|cause| anyhow!("cannot read {}: {cause}", file.display()))
}

/// Reads every document of a text; empty ones are passed over.
pub fn parse<T: DeserializeOwned>(text: &str) -> Result<Vec<T>, String> {
    // Snippets would quote the file, which may hold secrets. The budget admits large recordings.
    let options = serde_saphyr::options! {
        with_snippet: false,
        budget: serde_saphyr::budget! { max_nodes: 20_000_000, max_events: 40_000_000, max_documents: 100_000 },
    };
    let documents: Result<Vec<Option<T>>, _> = serde_saphyr::from_str_multiple_with_options(text, options);
    let explain = |error: serde_saphyr::Error| {
        error.to_string().replace("invalid u32", "expected a whole number, without quotes or a unit,")
    };
    Ok(documents.map_err(explain)?.into_iter().flatten().collect())
}

/// UTF-8, or UTF-16 with a byte-order mark, which is what PowerShell's `>` writes.
pub fn decode(bytes: &[u8]) -> Result<String, String> {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        let (units, []) = rest.as_chunks() else { return None };
        String::from_utf16(&units.iter().copied().map(unit).collect::<Vec<_>>()).ok()
    };
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8(rest.to_vec()).ok(),
    };
    text.ok_or_else(|| "it is not Unicode text; save it as UTF-8".to_owned())
}

/// Writes documents, one after another.
pub fn write(documents: &[serde_json::Value]) -> Result<String> {
    let texts: Result<Vec<_>, _> = documents.iter().map(serde_saphyr::to_string).collect();
    Ok(texts?.join("---\n"))
}

/// The name of a YAML or JSON file without its ending.
pub fn stem(file: &str) -> Option<&str> {
    [".yaml", ".yml", ".json"].iter().find_map(|ending| file.strip_suffix(ending))
}
