//! Whether bytes are a plugin, and if not, what they are.

use trimtab_core::text::clip;
use wasmtime::component::{Component, Linker};

use crate::bindings::ReconcilerPre;
use crate::guest::Guest;
use crate::load_error::LoadError;

const MAGIC: &[u8] = b"\0asm";
const HEADER_BYTES: usize = 8;
const CORE_MODULE_VERSION: [u8; 4] = [1, 0, 0, 0];

/// Catches the common mistakes without starting a compiler.
pub(crate) fn check_framing(wasm: &[u8]) -> Result<(), LoadError> {
    if wasm.is_empty() {
        return Err(LoadError::Empty);
    }
    if !wasm.starts_with(MAGIC) && !MAGIC.starts_with(wasm) {
        return Err(LoadError::NotWasm(wasm[..wasm.len().min(HEADER_BYTES)].escape_ascii().to_string()));
    }
    let truncated = || LoadError::Truncated(wasm.len());
    let (header, sections) = wasm.split_at_checked(HEADER_BYTES).ok_or_else(truncated)?;
    if header.ends_with(&CORE_MODULE_VERSION) {
        return Err(LoadError::CoreModule);
    }
    // A section is an id and its contents.
    let mut sections = wasmtime::wasmparser::BinaryReader::new(sections, HEADER_BYTES as _);
    while !sections.eof() {
        sections.read_u8().and_then(|_| sections.read_reader()).map_err(|_| truncated())?;
    }
    Ok(())
}

/// Resolves the imports and exports once, for all later calls.
pub(crate) fn link(linker: &Linker<Guest>, component: &Component) -> Result<ReconcilerPre<Guest>, LoadError> {
    let signature = component.component_type();
    let imports = || signature.imports(linker.engine()).map(|(name, _)| name);
    if let Some(version) = imports().filter_map(interface_version).find(|version| !is_supported(version)) {
        return Err(LoadError::WrongVersion(clip(version, 80).to_owned()));
    }
    if let Some(name) = ["describe", "reconcile"].iter().find(|name| component.get_export_index(None, **name).is_none())
    {
        return Err(LoadError::WrongWorld(format!("it does not export `{name}`")));
    }
    let linked = linker.instantiate_pre(component).map_err(|error| {
        let summary = error.to_string();
        let name = imports().find(|name| summary.contains(&format!("`{name}`"))).unwrap_or(&summary);
        let causes: Vec<String> = error.chain().skip(1).map(ToString::to_string).collect();
        LoadError::UnknownImport { name: clip(name, 200).to_owned(), cause: clip(&causes.join(": "), 400).to_owned() }
    })?;
    ReconcilerPre::new(linked).map_err(|error| LoadError::WrongWorld(brief(&error)))
}

/// The error with its causes, short enough for a status.
pub(crate) fn brief(error: &wasmtime::Error) -> String {
    clip(&format!("{error:#}"), 600).to_owned()
}

fn interface_version(import: &str) -> Option<&str> {
    let interface = import.strip_prefix("trimtab:plugin/")?;
    Some(interface.split_once('@').map_or("(none)", |(_, version)| version))
}

/// A pre-release is on no track but its own.
fn is_supported(version: &str) -> bool {
    version.strip_prefix("0.1.").is_some_and(|patch| patch.parse::<u64>().is_ok())
}
