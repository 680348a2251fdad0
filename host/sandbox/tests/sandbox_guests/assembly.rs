//! Builds guests from WAT.

use wit_component::{ComponentEncoder, StringEncoding};

pub const WIT: &str = include_str!("../../../../wit/reconciler.wit");

/// Pieces of WAT that `prelude.wat` completes to a guest. `describe` returns its argument.
#[derive(Default)]
pub struct Guest<'a> {
    pub imports: &'a str,
    pub items: &'a str,
    pub describe: &'a str,
    pub reconcile: &'a str,
}

impl<'a> Guest<'a> {
    pub fn reconciling(reconcile: &'a str) -> Self {
        Self { reconcile, ..Self::default() }
    }

    pub fn module(&self) -> String {
        let Self { imports, items, describe, reconcile } = self;
        let prelude = include_str!("prelude.wat");
        format!(
            r#"(module {imports} {prelude} {items}
                (func (export "describe") (param i32 i32) (result i32)
                  (i32.store (i32.const 4) (local.get 0)) (i32.store (i32.const 8) (local.get 1))
                  {describe} (i32.const 0))
                (func (export "reconcile") (result i32) (local $count i32) (local $handle i32)
                  {reconcile} (i32.const 0)))"#
        )
    }

    pub fn wasm(&self) -> Vec<u8> {
        component(&self.module(), &[WIT, include_str!("wasi.wit")])
    }
}

/// Wraps a module in the first world of the last package.
pub fn component(module: &str, packages: &[&str]) -> Vec<u8> {
    let mut resolve = wit_parser::Resolve::default();
    let ids: Vec<_> = packages.iter().map(|package| resolve.push_source("test.wit", package).unwrap()).collect();
    let world = resolve.packages[ids[ids.len() - 1]].worlds[0];
    let mut module = wat::parse_str(module).unwrap();
    wit_component::embed_component_metadata(&mut module, &resolve, world, StringEncoding::UTF8).unwrap();
    ComponentEncoder::default().module(&module).unwrap().encode().unwrap()
}

/// WAT for a call with constant arguments.
pub fn call(function: &str, arguments: &[usize]) -> String {
    let arguments: String = arguments.iter().map(|argument| format!(" (i32.const {argument})")).collect();
    format!("(call ${function}{arguments})")
}

/// WAT that puts these 32-bit words in memory.
pub fn words(at: usize, words: &[u32]) -> String {
    let bytes: String = words.iter().flat_map(|word| word.to_le_bytes()).map(|byte| format!("\\{byte:02x}")).collect();
    format!(r#"(data (i32.const {at}) "{bytes}")"#)
}
