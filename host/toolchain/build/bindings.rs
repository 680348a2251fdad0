//! Generates the Go and C bindings to the WIT, so that neither users nor the host's binary need the generators.

use std::fs;
use std::path::Path;

use anyhow::Result;
use wit_bindgen_core::Files;
use wit_bindgen_core::wit_parser::Resolve;
use wit_component::{StringEncoding, embed_component_metadata};

const WIT: &str = "../../wit/reconciler.wit";
const GO_PACKAGE: &str = "trimtab.dev/trimtab/internal/wit";

pub fn generate(out: &Path) -> Result<()> {
    println!("cargo::rerun-if-changed={WIT}");
    let mut resolve = Resolve::default();
    let package = resolve.push_file(WIT)?;
    for name in ["reconciler", "webhook-server"] {
        let world = resolve.select_world(&[package], Some(name))?;
        let mut section = Vec::new();
        embed_component_metadata(&mut section, &resolve, world, StringEncoding::UTF8)?;

        let c = wit_bindgen_c::Opts { no_object_file: true, ..Default::default() };
        let (format, pkg_name) = (wit_bindgen_go::Format::False, Some(GO_PACKAGE.to_owned()));
        let go = wit_bindgen_go::Opts { format, pkg_name, ..Default::default() };
        let [c, go] = [c.build(), go.build()].map(|mut generator| {
            let mut files = Files::default();
            generator.generate(&mut resolve.clone(), world, &mut files)?;
            // Go's bindings import a module that would have to be downloaded. The helper has what they need of it.
            let local = |text| String::from_utf8_lossy(text).replace("go.bytecodealliance.org/pkg/wit", GO_PACKAGE);
            anyhow::Ok(Vec::from_iter(files.iter().map(|(path, text)| (path.to_owned(), local(text)))))
        });
        fs::write(
            out.join(format!("{name}.rs")),
            format!("Bindings {{ c: &{:?}, go: &{:?}, section: &{section:?} }}", c?, go?),
        )?;
    }
    Ok(())
}
