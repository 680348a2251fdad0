//! The languages that `trimtab new` and `trimtab build` know.

mod bindings;
mod c;
mod go;
mod lookup;
mod python;
mod rust;
mod typescript;
mod world;

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Error, Result};

pub use self::world::World;
use crate::rust::WasmRust;
use crate::{runtimes, tools};

/// A language that a plugin project can be written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Language {
    /// Rust.
    Rust,
    /// Python.
    Python,
    /// TypeScript.
    TypeScript,
    /// Go.
    Go,
    /// C.
    C,
}

impl Language {
    /// Every language.
    pub const ALL: [Self; 5] = [Self::Rust, Self::Python, Self::TypeScript, Self::Go, Self::C];

    /// What `--lang` and `trimtab.yaml` call it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Rust => "rust",
            Self::Python => "python",
            Self::TypeScript => "typescript",
            Self::Go => "go",
            Self::C => "c",
        }
    }

    /// Builds the project called `name` in `dir` into a component, with scratch files under `dir/target` and the
    /// toolchain's output on stderr. If the toolchain is missing, the error has the command that installs it.
    pub fn build(self, dir: &Path, name: &str, world: World) -> Result<Vec<u8>> {
        let dir = dir.canonicalize().with_context(|| format!("cannot find {}", dir.display()))?;
        match self {
            Self::Rust => rust::build(&dir, name),
            Self::Python => python::build(&dir, world),
            Self::TypeScript => typescript::build(&dir, world),
            Self::Go => go::build(&dir, world),
            Self::C => c::build(&dir, world),
        }
    }

    /// Puts the toolchain into the user's cache, unless the machine has it. That of C is only looked for, since
    /// it comes as system packages.
    pub fn install(self) -> Result<()> {
        match self {
            Self::Rust => WasmRust::ensure().map(drop),
            Self::Python => tools::COMPONENTIZE_PY.ensure().map(drop),
            Self::TypeScript => runtimes::ensure_node().and_then(|_| tools::TYPESCRIPT.ensure()).map(drop),
            Self::Go => runtimes::ensure_go().map(drop),
            Self::C => c::clang().map(drop),
        }
    }
}

impl fmt::Display for Language {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for Language {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|language| language.name() == name).with_context(|| {
            format!("{name:?} is not a known language; choose one of {}", Self::ALL.map(Self::name).join(", "))
        })
    }
}
