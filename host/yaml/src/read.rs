//! Reading and writing whole files, within limits.

use std::io::Read;
use std::path::Path;

use anyhow::{Result, anyhow};
use serde_saphyr::budget::BudgetBreach;
use serde_saphyr::{Error, NonFiniteFloatPolicy, UserMessageFormatter};

use crate::error::Unreadable;
use crate::node::Node;
use crate::scalars::{Parsed, resolve_scalars};

/// Room for the deepest body of a plan inside a case.
const MAX_DEPTH: usize = 160;
/// What all the aliases of a file may repeat. The parser counts both ends of a list or a mapping.
const MAX_REPEATED: usize = 1_000_000;
/// The parser recurses, in frames that are large in a development build. Only what is used is resident.
const STACK_BYTES: usize = 32 << 20;

/// How much a file may hold, with its aliases written out.
#[derive(Clone, Copy)]
pub struct Limit {
    mib: usize,
    /// Keys count too.
    values: usize,
}

impl Limit {
    /// A Plugin document, a project file or a configuration.
    pub const DOCUMENT: Self = Self { mib: 1, values: 50_000 };
    /// A kubeconfig, which may name hundreds of clusters.
    pub const KUBECONFIG: Self = Self { mib: 16, values: 250_000 };
    /// A case, a recording or a file of objects.
    pub const OBJECTS: Self = Self { mib: 256, values: 20_000_000 };
}

/// The [`documents`] of a file, with the items in place of each List.
pub fn read(file: &Path, limit: Limit) -> Result<Vec<Node>> {
    Ok(documents(file, limit)?.into_iter().flat_map(Node::into_objects).collect())
}

/// Reads every document of a YAML or JSON file. Errors name the file and the place.
pub fn documents(file: &Path, limit: Limit) -> Result<Vec<Node>> {
    let documents = text_of(file, limit).and_then(|text| parse(&text, limit));
    documents.map_err(|cause| anyhow!("cannot read {}: {cause}", file.display()))
}

/// The text of a file that is not too large.
pub fn text_of(file: &Path, limit: Limit) -> Result<String, Unreadable> {
    let most = (limit.mib as u64) << 20;
    let read = || {
        let (file, mut bytes) = (std::fs::File::open(file)?, Vec::new());
        // A pipe has no size until it has been read.
        let fits = file.metadata()?.len() <= most && file.take(most + 1).read_to_end(&mut bytes)? as u64 <= most;
        std::io::Result::Ok(fits.then_some(bytes))
    };
    let bytes = read()?;
    decode(bytes.ok_or(Unreadable::TooLarge(limit.mib))?)
}

/// Reads every document of a text; empty ones are passed over.
pub fn parse(text: &str, limit: Limit) -> Result<Vec<Node>, Unreadable> {
    let text = text.trim_start_matches('\u{feff}');
    let parse = || {
        let documents = serde_saphyr::from_str_multiple_with_options(text, options(limit));
        let documents: Vec<Parsed> = documents.map_err(|error| Unreadable::Invalid(explain(&error, limit)))?;
        let documents = documents.into_iter().map(|document| resolve_scalars(document, text));
        documents.filter(|document| !document.as_ref().is_ok_and(Node::is_null)).collect()
    };
    std::thread::scope(|scope| {
        let parser = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, parse);
        let parser = parser.map_err(Unreadable::Thread)?;
        parser.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn options(limit: Limit) -> serde_saphyr::Options {
    // The parser's other limits are off, so that only those of the manual can be met.
    let budget = serde_saphyr::budget! {
        max_depth: MAX_DEPTH,
        max_nodes: limit.values,
        max_total_scalar_bytes: limit.mib << 20,
        max_recorded_anchor_bytes: limit.mib << 22,
        max_recorded_anchor_events: 4 * MAX_REPEATED,
        enforce_alias_anchor_ratio: false,
        flow_nesting_limit: usize::from(u16::MAX),
        max_aliases: usize::MAX,
        max_anchors: usize::MAX,
        max_documents: usize::MAX,
        max_events: usize::MAX,
        max_merge_keys: usize::MAX,
    };
    serde_saphyr::options! {
        budget: budget,
        alias_limits: serde_saphyr::alias_limits! {
            max_total_replayed_events: MAX_REPEATED,
            max_replay_stack_depth: MAX_DEPTH,
        },
        legacy_octal_numbers: true,
        non_finite_float_policy: NonFiniteFloatPolicy::PassThrough,
        emit_comments: false,
        // Snippets would quote the file, which may hold secrets.
        with_snippet: false,
    }
}

fn explain(error: &Error, Limit { mib, values }: Limit) -> String {
    let place = error.location().map(|at| format!(" at line {}, column {}", at.line(), at.column()));
    let place = place.unwrap_or_default();
    match error.original_error() {
        Error::Budget { breach: BudgetBreach::Depth { .. }, .. } | Error::AliasReplayStackDepthExceeded { .. } => {
            format!("it is nested deeper than the limit of {MAX_DEPTH} levels{place}; flatten it")
        }
        Error::Budget { breach: BudgetBreach::Nodes { .. }, .. } => {
            format!("it has more than the limit of {values} keys and values; make it smaller")
        }
        Error::Budget {
            breach: BudgetBreach::ScalarBytes { .. } | BudgetBreach::RecordedAnchorBytes { .. }, ..
        } => {
            format!("with its aliases written out, it is larger than the limit of {mib} MiB; make it smaller")
        }
        Error::Budget { breach: BudgetBreach::RecordedAnchorEvents { .. }, .. }
        | Error::AliasReplayLimitExceeded { .. } => {
            format!("its anchors and aliases repeat more than the limit of {MAX_REPEATED} values; use fewer")
        }
        Error::DuplicateMappingKey { key, .. } => {
            format!("duplicate key `{}`{place}; remove one", key.as_deref().unwrap_or_default())
        }
        Error::RecursiveReferencesRequireWeakTypes { .. } => {
            format!("the alias{place} is inside the value that it stands for; write the value out")
        }
        _ => error.render_with_formatter(&UserMessageFormatter),
    }
}

/// UTF-8, or UTF-16 with a byte-order mark, which is what PowerShell's `>` writes.
fn decode(bytes: Vec<u8>) -> Result<String, Unreadable> {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        let (units, []) = rest.as_chunks() else { return None };
        String::from_utf16(&units.iter().copied().map(unit).collect::<Vec<_>>()).ok()
    };
    let text = match &bytes[..] {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] => String::from_utf8(rest.to_vec()).ok(),
        _ => String::from_utf8(bytes).ok(),
    };
    text.ok_or(Unreadable::NotUnicode)
}

/// Writes documents, one after another.
pub fn write(documents: &[serde_json::Value]) -> Result<String> {
    let texts: Result<Vec<_>, _> = documents.iter().map(serde_saphyr::to_string).collect();
    Ok(texts?.join("---\n"))
}

/// The name of a YAML or JSON file without its ending, which may be in capitals.
pub fn stem(file: &str) -> Option<&str> {
    let (stem, ending) = file.rsplit_once('.')?;
    ["yaml", "yml", "json"].iter().any(|known| ending.eq_ignore_ascii_case(known)).then_some(stem)
}
