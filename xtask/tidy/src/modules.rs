//! Reads a crate's modules: what each defines, imports and mentions. Code for tests is left out.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use proc_macro2::{Ident, TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Attribute, Expr, Item, Meta, UseTree, Visibility};

/// An index of [`Crate::modules`].
pub type ModuleId = usize;
/// The crate's root.
pub const ROOT: ModuleId = 0;

/// A library or a program.
pub struct Crate {
    pub modules: Vec<Module>,
}

/// One module, with a file of its own or inline.
#[derive(Default)]
pub struct Module {
    pub name: String,
    pub parent: Option<ModuleId>,
    pub file: PathBuf,
    pub is_inline: bool,
    pub children: BTreeMap<String, ModuleId>,
    /// The names of its items.
    pub defined: BTreeSet<String>,
    /// The path behind each name that a `use` brings in.
    pub aliases: BTreeMap<String, Vec<String>>,
    /// The path before each `::*`.
    pub globs: Vec<Vec<String>>,
    pub mentions: Vec<Mention>,
}

/// A path that is written in a module.
pub struct Mention {
    pub path: Vec<String>,
    pub line: usize,
    pub is_reexport: bool,
}

impl Crate {
    /// Reads the crate whose root is this file.
    pub fn read(root: &Path) -> Result<Self> {
        let mut tree = Self { modules: Vec::new() };
        let module = Module { file: root.to_owned(), ..Module::default() };
        tree.add(module, &parse(root)?, root.parent().unwrap_or(root))?;
        Ok(tree)
    }

    /// The modules from the root down to this one.
    pub fn lineage(&self, module: ModuleId) -> Vec<ModuleId> {
        let mut lineage: Vec<_> = std::iter::successors(Some(module), |module| self.modules[*module].parent).collect();
        lineage.reverse();
        lineage
    }

    /// `folder` holds the files of the module's children.
    fn add(&mut self, mut module: Module, items: &[Item], folder: &Path) -> Result<ModuleId> {
        let items: Vec<_> = items.iter().filter(|item| !is_for_tests(attributes(item))).collect();
        module.defined = items.iter().filter_map(|item| Some(name(item)?.to_string())).collect();
        for item in &items {
            Reader { module: &mut module, locals: BTreeSet::new() }.visit_item(item);
        }
        let (id, file) = (self.modules.len(), module.file.clone());
        self.modules.push(module);

        for item in items {
            let Item::Mod(declaration) = item else { continue };
            let name = declaration.ident.to_string();
            let inner = folder.join(name.trim_start_matches("r#"));
            let child = Module { name: name.clone(), parent: Some(id), ..Module::default() };
            let child = if let Some((_, items)) = &declaration.content {
                self.add(Module { file: file.clone(), is_inline: true, ..child }, items, &inner)?
            } else if let Some(path) = path_attribute(&declaration.attrs) {
                let file = file.with_file_name(path);
                self.add(Module { file: file.clone(), ..child }, &parse(&file)?, &file.with_file_name(""))?
            } else {
                let file = Some(inner.join("mod.rs")).filter(|file| file.exists());
                let file = file.unwrap_or_else(|| inner.with_extension("rs"));
                self.add(Module { file: file.clone(), ..child }, &parse(&file)?, &inner)?
            };
            self.modules[id].children.insert(name, child);
        }
        Ok(id)
    }
}

fn parse(file: &Path) -> Result<Vec<Item>> {
    let text = fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
    let parsed = syn::parse_file(&text).with_context(|| format!("cannot parse {}", file.display()))?;
    Ok(if is_for_tests(&parsed.attrs) { Vec::new() } else { parsed.items })
}

fn is_for_tests(attributes: &[Attribute]) -> bool {
    attributes.iter().any(|attribute| match &attribute.meta {
        Meta::List(list) if list.path.is_ident("cfg") => {
            let condition = list.tokens.to_string().replace(' ', "");
            condition == "test" || condition.starts_with("all(test,")
        }
        _ => false,
    })
}

fn path_attribute(attributes: &[Attribute]) -> Option<String> {
    let attribute = attributes.iter().find(|attribute| attribute.path().is_ident("path"))?;
    match &attribute.meta.require_name_value().ok()?.value {
        Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(path), .. }) => Some(path.value()),
        _ => None,
    }
}

fn attributes(item: &Item) -> &[Attribute] {
    match item {
        Item::Const(item) => &item.attrs,
        Item::Enum(item) => &item.attrs,
        Item::Fn(item) => &item.attrs,
        Item::Impl(item) => &item.attrs,
        Item::Macro(item) => &item.attrs,
        Item::Mod(item) => &item.attrs,
        Item::Static(item) => &item.attrs,
        Item::Struct(item) => &item.attrs,
        Item::Trait(item) => &item.attrs,
        Item::Type(item) => &item.attrs,
        Item::Union(item) => &item.attrs,
        Item::Use(item) => &item.attrs,
        _ => &[],
    }
}

fn name(item: &Item) -> Option<&Ident> {
    match item {
        Item::Const(item) => Some(&item.ident),
        Item::Enum(item) => Some(&item.ident),
        Item::Fn(item) => Some(&item.sig.ident),
        Item::Macro(item) => item.ident.as_ref(),
        Item::Static(item) => Some(&item.ident),
        Item::Struct(item) => Some(&item.ident),
        Item::Trait(item) => Some(&item.ident),
        Item::Type(item) => Some(&item.ident),
        Item::Union(item) => Some(&item.ident),
        _ => None,
    }
}

/// Notes the paths in one item.
struct Reader<'a> {
    module: &'a mut Module,
    /// Variables, which hide the module's names.
    locals: BTreeSet<String>,
}

impl Reader<'_> {
    fn mention(&mut self, path: Vec<String>, at: &Ident, is_reexport: bool) {
        if !matches!(&path[..], [name] if self.locals.contains(name)) {
            self.module.mentions.push(Mention { path, line: at.span().start().line, is_reexport });
        }
    }

    fn read_use(&mut self, mut path: Vec<String>, tree: &UseTree, is_reexport: bool) {
        let (name, rename) = match tree {
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.read_use(path, &step.tree, is_reexport);
            }
            UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.read_use(path.clone(), tree, is_reexport));
            }
            UseTree::Glob(glob) => {
                let line = glob.star_token.span.start().line;
                self.module.mentions.push(Mention { path: path.clone(), line, is_reexport });
                return self.module.globs.push(path);
            }
            UseTree::Name(leaf) => (&leaf.ident, None),
            UseTree::Rename(leaf) => (&leaf.ident, Some(leaf.rename.to_string())),
        };
        if name != "self" {
            path.push(name.to_string());
        }
        self.module.aliases.extend(rename.or_else(|| path.last().cloned()).map(|alias| (alias, path.clone())));
        self.mention(path, name, is_reexport);
    }

    /// The arguments of macros and attributes have no syntax tree, so paths are picked out of their tokens.
    fn read_tokens(&mut self, tokens: TokenStream) {
        let tokens: Vec<_> = tokens.into_iter().collect();
        let is = |at: usize, sign| matches!(tokens.get(at), Some(TokenTree::Punct(it)) if it.as_char() == sign);
        let mut at = 0;
        while let Some(token) = tokens.get(at) {
            let is_member = at > 0 && is(at - 1, '.') && !(at > 1 && is(at - 2, '.'));
            at += 1;
            match token {
                TokenTree::Group(group) => self.read_tokens(group.stream()),
                TokenTree::Ident(first) if !is_member => {
                    let mut path = vec![first.to_string()];
                    while let (true, Some(TokenTree::Ident(next))) =
                        (is(at, ':') && is(at + 1, ':'), tokens.get(at + 2))
                    {
                        path.push(next.to_string());
                        at += 3;
                    }
                    // Any other single word is likely a variable, a field or a keyword of the macro.
                    let is_called = matches!(tokens.get(at), Some(TokenTree::Group(_)));
                    if path.len() > 1 || is_called || path[0].starts_with(char::is_uppercase) {
                        self.mention(path, first, false);
                    }
                }
                _ => {}
            }
        }
    }
}

impl<'ast> Visit<'ast> for Reader<'_> {
    fn visit_item(&mut self, item: &'ast Item) {
        if !matches!(item, Item::Mod(_)) && !is_for_tests(attributes(item)) {
            visit::visit_item(self, item);
        }
    }

    fn visit_impl_item_fn(&mut self, function: &'ast syn::ImplItemFn) {
        if !is_for_tests(&function.attrs) {
            self.locals.clear();
            visit::visit_impl_item_fn(self, function);
        }
    }

    fn visit_field(&mut self, field: &'ast syn::Field) {
        if !is_for_tests(&field.attrs) {
            visit::visit_field(self, field);
        }
    }

    fn visit_item_use(&mut self, item: &'ast syn::ItemUse) {
        if item.leading_colon.is_none() {
            self.read_use(Vec::new(), &item.tree, !matches!(item.vis, Visibility::Inherited));
        }
    }

    fn visit_pat_ident(&mut self, pattern: &'ast syn::PatIdent) {
        self.locals.insert(pattern.ident.to_string());
        visit::visit_pat_ident(self, pattern);
    }

    fn visit_path(&mut self, path: &'ast syn::Path) {
        if let (None, Some(first)) = (path.leading_colon, path.segments.first()) {
            self.mention(path.segments.iter().map(|segment| segment.ident.to_string()).collect(), &first.ident, false);
        }
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &'ast syn::Macro) {
        if call.path.segments.len() > 1 {
            self.visit_path(&call.path);
        }
        self.read_tokens(call.tokens.clone());
    }

    fn visit_attribute(&mut self, attribute: &'ast Attribute) {
        if let Meta::List(list) = &attribute.meta {
            self.read_tokens(list.tokens.clone());
        }
    }

    fn visit_visibility(&mut self, _: &'ast Visibility) {}
}
