//! What code in TypeScript can count on.

use std::fs;

use trimtab_harness::plugins::complaint;
use trimtab_toolchain::Language::TypeScript;

use super::packages::shell;
use super::scaffolds::new_project;
use super::support::{Workdir, sources, stdout};

const IMPORTS: &str = r#"
import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils.js";
import { contentHash, pick } from "@trimtab/sdk";
import type { Deployment } from "kubernetes-types/apps/v1.js";

const Deployment = pick<Deployment>()("apps/v1", "Deployment", ["spec.template.spec.containers.image"]);
console.log("at the top", new TextEncoder().encode("é").length);
"#;

/// Valid characters of every length, and every way in which a sequence can be broken.
const BYTES: [u8; 27] = [
    0xef, 0xbb, 0xbf, b'a', 0xc3, 0xa9, 0xe2, 0x82, 0xac, 0xf0, 0x9f, 0x98, 0x80, 0xc0, 0x80, 0xe2, 0x82, b'b', 0xed,
    0xa0, 0x80, 0xf0, 0x9f, 0x98, 0xf4, 0x90, 0xe2,
];

#[test]
fn ordinary_packages_and_globals_work_in_typescript_and_a_build_edits_no_source() {
    let workdir = Workdir::for_language(TypeScript);
    new_project(&workdir, "web", TypeScript);
    shell(
        &workdir,
        "web",
        TypeScript,
        "npm install --ignore-scripts --no-audit @noble/hashes@2.0.1 kubernetes-types@1.30.0",
    );
    let statements = format!(
        r#"const decoded = new TextDecoder().decode(new Uint8Array({BYTES:?}));
        console.warn(decoded, [...new TextEncoder().encode("é😀")], atob(btoa("ok")));
        console.log(bytesToHex(sha256(utf8ToBytes('"é"'))) === contentHash("é"), Deployment.fields);
        plan.requeueAfter(90 * 24 * 3600 * 1000);
        const message"#
    );
    workdir.edit("web/src/plugin.ts", "const message", &statements);
    workdir.edit("web/src/plugin.ts", "const ConfigMap", &format!("{IMPORTS}const ConfigMap"));
    let contents = || Vec::from_iter(sources(&workdir.path("web")).iter().map(|file| fs::read(file).unwrap()));
    let before = contents();
    stdout(&mut workdir.trimtab("build web"));
    assert!(contents() == before);

    let replayed = complaint(&mut workdir.trimtab("replay web/cases/new.yaml web/web.wasm"));
    for words in [
        &format!("log Warn: {} [195,169,240,159,152,128] ok", String::from_utf8_lossy(&BYTES[3..])),
        r#"log Info: true ["spec.template.spec.containers.image"]"#,
        &format!("requeueAfterMs: {}", u32::MAX),
    ] {
        assert!(replayed.contains(words), "{words}: {replayed}");
    }

    fs::write(workdir.path("web/src/files.d.ts"), "declare module \"node:fs\";").unwrap();
    workdir.edit("web/src/plugin.ts", "const ConfigMap", "import \"node:fs\";\nconst ConfigMap");
    let refusal = complaint(&mut workdir.trimtab("build web"));
    assert!(refusal.contains("cannot find node:fs"), "{refusal}");
}
