//! What each SDK declared in a release. `TRIMTAB_BLESS=VERSION` writes the list for a new one.

use std::collections::BTreeSet;
use std::{env, fs};

use crate::{checkout, read, releases};

/// A folder under `guest-sdk`, the extension of its sources, and whether a line begins a public declaration.
type Sdk = (&'static str, &'static str, fn(&str) -> bool);

const SDKS: [Sdk; 4] = [
    ("rust/src", "rs", |line| line.trim_start().starts_with("pub ") && !line.starts_with("pub use")),
    ("python/trimtab", "py", |line| {
        let name = ["def ", "    def ", "class "].iter().find_map(|start| line.strip_prefix(start));
        name.is_some_and(|name| !name.starts_with('_') || name.starts_with("__init__"))
    }),
    ("typescript/trimtab", "ts", |line| {
        let member = line.strip_prefix("  ").filter(|rest| rest.starts_with(char::is_lowercase));
        let name = member.map(|rest| rest.trim_start_matches("static ").trim_start_matches("get "));
        let is_method = name.is_some_and(|name| name.trim_start_matches(char::is_alphanumeric).starts_with(['(', '<']));
        is_method || (line.starts_with("export ") && !line.starts_with("export {") && !line.starts_with("export type {"))
    }),
    ("go", "go", |line| {
        let method = line.strip_prefix("func (").and_then(|rest| rest.split_once(") ")).map(|(_, name)| name);
        let name = method.or(line.strip_prefix("func ")).or(line.strip_prefix("type "));
        name.is_some_and(|name| name.starts_with(char::is_uppercase))
    }),
];

/// These join an SDK to the WIT, and authors do not call them.
const GLUE: [&str; 5] = ["component", "_component", "component_wasip1", "_entropy", "wire"];

/// The declarations of one source, each on one line and without its body.
fn declarations(source: &str, is_public: fn(&str) -> bool) -> Vec<String> {
    let (mut lines, mut found) = (source.lines(), Vec::new());
    while let Some(first) = lines.find(|line| is_public(line)) {
        let mut declaration = first.trim().to_owned();
        while declaration.matches('(').count() > declaration.matches(')').count()
            && let Some(line) = lines.next()
        {
            declaration = format!("{declaration} {}", line.trim());
        }
        let declaration = declaration.replace("( ", "(").replace(", )", ")").replace(" )", ")");
        // Go puts short bodies on the same line.
        let end = declaration.find(" { return ").unwrap_or(declaration.len());
        found.push(declaration[..end].trim_end_matches([' ', '{', ':', ',', ';']).to_owned());
    }
    found
}

fn declared() -> BTreeSet<String> {
    let mut all = BTreeSet::new();
    for (folder, extension, is_public) in SDKS {
        let mut waiting = vec![checkout("guest-sdk").join(folder)];
        while let Some(path) = waiting.pop() {
            if path.is_dir() && !path.ends_with("internal") {
                waiting.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
            } else if path.extension().is_some_and(|it| it == extension)
                && !GLUE.iter().any(|name| path.file_stem().unwrap() == *name)
            {
                for line in declarations(&read(path), is_public) {
                    // These languages may add optional parameters, so only their names are held.
                    let end = line.find(['(', '<', '=']).filter(|_| matches!(extension, "py" | "ts"));
                    all.insert(format!("{extension}: {}", line[..end.unwrap_or(line.len())].trim_end()));
                }
            }
        }
    }
    all
}

#[test]
fn every_declaration_of_the_sdks_is_still_there() {
    let declared = declared();
    if let Ok(version) = env::var("TRIMTAB_BLESS")
        && let Ok(mut file) = fs::File::create_new(checkout("tests/frozen").join(version).join("sdks.txt"))
    {
        declared.iter().for_each(|line| std::io::Write::write_all(&mut file, format!("{line}\n").as_bytes()).unwrap());
    }
    for release in releases() {
        let frozen = read(release.join("sdks.txt"));
        assert!(SDKS.iter().all(|(_, extension, _)| frozen.contains(&format!("{extension}: "))));
        let gone: Vec<_> = frozen.lines().filter(|line| !declared.contains(*line)).collect();
        assert!(gone.is_empty(), "{} had these:\n{}", release.display(), gone.join("\n"));
    }
}

#[test]
fn a_declaration_is_its_signature_however_that_is_wrapped() {
    let of = |source| declarations(source, SDKS[0].2);
    assert_eq!(of("pub fn a(\n  b: u8,\n) -> u8 {\n  b\n}\nfn c() {}\npub(crate) fn d() {}"), ["pub fn a(b: u8) -> u8"]);
    assert_eq!(of("pub fn a(b: u8) -> u8 {\n  1\n}"), ["pub fn a(b: u8) -> u8"]);
}
