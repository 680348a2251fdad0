//! Reads the types that a Go program carries for its reflection. The layout is that of Go's `internal/abi`.

use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection};

pub const BOOL: u8 = 1;
pub const INT32: u8 = 5;
pub const INT64: u8 = 6;
pub const UINT8: u8 = 8;
pub const MAP: u8 = 21;
pub const POINTER: u8 = 22;
pub const SLICE: u8 = 23;
pub const STRING: u8 = 24;
pub const STRUCT: u8 = 25;

pub struct Program<'a> {
    /// The section of the types, and its address.
    types: &'a [u8],
    base: usize,
    links: &'a [u8],
}

#[derive(Clone, Copy)]
pub struct Type<'a> {
    program: &'a Program<'a>,
    at: usize,
}

impl<'a> Program<'a> {
    pub fn parse(file: &'a [u8]) -> Self {
        let elf = ElfFile64::<Endianness>::parse(file).unwrap();
        let section = |names: [&str; 2]| names.iter().find_map(|name| elf.section_by_name(name)).unwrap();
        let (types, links) = (section([".data.rel.ro", ".rodata"]), section([".data.rel.ro.typelink", ".typelink"]));
        Self { types: types.data().unwrap(), base: types.address() as usize, links: links.data().unwrap() }
    }

    /// The structs that it has a pointer type for.
    pub fn structs(&'a self) -> impl Iterator<Item = Type<'a>> {
        let linked = self
            .links
            .as_chunks()
            .0
            .iter()
            .map(|offset| Type { program: self, at: u32::from_le_bytes(*offset) as usize });
        linked.filter(|it| it.kind() == POINTER).map(Type::element).filter(|it| it.kind() == STRUCT)
    }

    fn number(&self, at: usize, size: usize) -> usize {
        self.types[at..at + size].iter().rev().fold(0, |number, byte| number << 8 | usize::from(*byte))
    }

    fn pointer(&self, at: usize) -> usize {
        self.number(at, 8) - self.base
    }

    /// A name and its tag. Each is preceded by its length, as a varint.
    fn name(&self, at: usize) -> [&'a str; 2] {
        let (has_tag, mut rest) = (self.types[at] & 2 != 0, &self.types[at + 1..]);
        [true, has_tag].map(|is_there| {
            let digits = if is_there { rest.iter().position(|byte| *byte < 0x80).unwrap() + 1 } else { 0 };
            let length =
                rest.split_off(..digits).unwrap().iter().rev().fold(0, |sum, byte| sum << 7 | usize::from(byte & 0x7f));
            str::from_utf8(rest.split_off(..length).unwrap()).unwrap()
        })
    }
}

impl<'a> Type<'a> {
    pub fn kind(self) -> u8 {
        self.program.types[self.at + 23] & 31
    }

    pub fn name(self) -> &'a str {
        self.program.name(self.program.number(self.at + 40, 4))[0].rsplit('.').next().unwrap()
    }

    /// Of a struct; empty if it has no name.
    pub fn package(self) -> &'a str {
        let is_named = self.program.types[self.at + 20] & 5 == 5;
        if is_named { self.program.name(self.program.number(self.at + 80, 4))[0] } else { "" }
    }

    /// Of a pointer, a slice or a map.
    pub fn element(self) -> Self {
        Self { at: self.program.pointer(self.at + if self.kind() == MAP { 56 } else { 48 }), ..self }
    }

    /// Of a struct: each field's name, tag and type.
    pub fn fields(self) -> impl Iterator<Item = (&'a str, &'a str, Self)> {
        (0..self.program.number(self.at + 64, 8)).map(move |place| {
            let at = self.program.pointer(self.at + 56) + 24 * place;
            let [name, tag] = self.program.name(self.program.pointer(at));
            (name, tag, Self { at: self.program.pointer(at + 8), ..self })
        })
    }
}
