//! The published JSON Schemas are those of the types that the host reads and writes.

use std::fs;
use std::path::Path;

use schemars::schema_for;
use trimtab_core::api::{Extension, Manifest, Options, Outcome};

#[test]
fn the_published_schemas_are_current() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../wit/schemas");
    for (name, schema) in [
        ("manifest", schema_for!(Manifest)),
        ("options", schema_for!(Options)),
        ("outcome", schema_for!(Outcome)),
        ("extensions", schema_for!(Extension)),
    ] {
        let file = folder.join(format!("{name}.json"));
        if std::env::var_os("UPDATE_SCHEMAS").is_some() {
            fs::write(&file, format!("{:#}\n", schema.as_value())).unwrap();
        }
        let published: serde_json::Value = serde_json::from_str(&fs::read_to_string(&file).unwrap()).unwrap();
        assert!(&published == schema.as_value(), "{name}.json is out of date; run this test with UPDATE_SCHEMAS=1");
    }
}
