//! Follows each path that a module mentions to the file that defines its item.

use std::collections::BTreeMap;

use crate::modules::{Crate, ModuleId, ROOT};

/// One file uses an item of another.
pub struct Import {
    pub from: ModuleId,
    pub to: ModuleId,
    /// The first place where it does, for messages.
    pub example: String,
}

/// What a path names, if that is in the crate.
#[derive(Clone, Copy)]
enum Target {
    Module(ModuleId),
    ItemOf(ModuleId),
    External,
}

/// One import for each pair of files that has any. Naming a module, or re-exporting a descendant's item, is none.
pub fn between_files(tree: &Crate) -> Vec<Import> {
    let file_of = |module| tree.lineage(module).into_iter().rfind(|it| !tree.modules[*it].is_inline).unwrap_or(ROOT);
    let mut examples = BTreeMap::new();
    for (id, module) in tree.modules.iter().enumerate() {
        for mention in &module.mentions {
            let target = Resolver { tree, open: Vec::new() }.resolve(id, &mention.path, false);
            let Some(Target::ItemOf(owner)) = target else { continue };
            let (from, to) = (file_of(id), file_of(owner));
            if from == to || (mention.is_reexport && tree.lineage(to).contains(&from)) {
                continue;
            }
            examples.entry((from, to)).or_insert_with(|| {
                let (file, defining) = (module.file.display(), tree.modules[to].file.display());
                format!("{file}:{} uses {} of {defining}", mention.line, mention.path.join("::"))
            });
        }
    }
    examples.into_iter().map(|((from, to), example)| Import { from, to, example }).collect()
}

struct Resolver<'a> {
    tree: &'a Crate,
    /// The look-ups in progress, since `use` items may lead in a circle.
    open: Vec<(ModuleId, &'a str, bool)>,
}

impl<'a> Resolver<'a> {
    /// A function may share its name with a module; `wants_module` says which is meant at the path's end.
    fn resolve(&mut self, mut module: ModuleId, path: &'a [String], wants_module: bool) -> Option<Target> {
        for (index, name) in path.iter().enumerate() {
            module = match name.as_str() {
                "crate" => ROOT,
                "self" => module,
                "super" => self.tree.modules[module].parent?,
                name => match self.look_up(module, name, wants_module || index + 1 < path.len()) {
                    Some(Target::Module(inner)) => inner,
                    Some(target) => return Some(target),
                    // A macro may have defined it.
                    None => return (index > 0).then_some(Target::ItemOf(module)),
                },
            };
        }
        Some(Target::Module(module))
    }

    fn look_up(&mut self, id: ModuleId, name: &'a str, wants_module: bool) -> Option<Target> {
        if self.open.contains(&(id, name, wants_module)) {
            return None;
        }
        let module = &self.tree.modules[id];
        let child = module.children.get(name).map(|child| Target::Module(*child));
        if wants_module && child.is_some() {
            return child;
        }
        // Only a type can have more of a path after it.
        let is_defined = module.defined.contains(name) && (!wants_module || name.starts_with(char::is_uppercase));
        if is_defined {
            return Some(Target::ItemOf(id));
        }
        self.open.push((id, name, wants_module));
        let found = match module.aliases.get(name) {
            Some(path) => self.resolve(id, path, wants_module).or(Some(Target::External)),
            None => child.or_else(|| {
                module.globs.iter().find_map(|glob| match self.resolve(id, glob, true)? {
                    Target::Module(source) => self.look_up(source, name, wants_module),
                    _ => None,
                })
            }),
        };
        self.open.pop();
        found
    }
}
