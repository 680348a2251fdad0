//! Lists the public items of the Rust SDK.

use std::collections::BTreeSet;
use std::path::Path;

use quote::ToTokens;
use syn::punctuated::Punctuated;
use syn::{Attribute, Field, Fields, FnArg, ImplItem, Item, Signature, Token, TraitItem, Type, UseTree, Visibility};

use super::read;

/// One line for each fact that a plugin's source may rely on.
pub fn list(sdk: &Path) -> BTreeSet<String> {
    let mut walk = Walk::default();
    walk.module(&sdk.join("src"), "crate", true, parse(&sdk.join("src/lib.rs")));
    let is_reachable = |owners: &[String]| owners.iter().all(|it| walk.exported.contains(it) || !walk.own.contains(it));
    walk.facts.iter().filter(|(owners, _)| is_reachable(owners)).map(|(_, line)| line.clone()).collect()
}

#[derive(Default)]
struct Walk {
    /// Each line, with the names that must be public for it to count.
    facts: Vec<(Vec<String>, String)>,
    /// The names that the SDK declares, and those of them that a public module offers.
    own: BTreeSet<String>,
    exported: BTreeSet<String>,
}

impl Walk {
    fn module(&mut self, folder: &Path, path: &str, is_open: bool, items: Vec<Item>) {
        for item in items {
            let (name, visibility, attributes, lines) = match item {
                Item::Mod(it) if !is_hidden(&it.attrs) && it.ident != "tests" => {
                    let inner = folder.join(it.ident.to_string());
                    let file = Some(inner.with_extension("rs")).filter(|file| file.exists());
                    let items = it.content.map_or_else(|| parse(&file.unwrap_or(inner.join("mod.rs"))), |it| it.1);
                    self.module(&inner, &format!("{path}::{}", it.ident), is_open && is_public(&it.vis), items);
                    continue;
                }
                Item::Use(it) if is_open && is_public(&it.vis) && !is_hidden(&it.attrs) => {
                    used(&it.tree).iter().for_each(|name| self.export(path, name));
                    continue;
                }
                Item::Impl(it) if !is_hidden(&it.attrs) => {
                    self.implementation(it);
                    continue;
                }
                Item::Macro(it) if it.attrs.iter().any(|it| it.path().is_ident("macro_export")) => {
                    // A rule is four tokens: its pattern, `=`, `>` and its body.
                    let rules = it.mac.tokens.into_iter().filter(|token| token.to_string() != ";").step_by(4);
                    let name = it.ident.unwrap();
                    self.facts.extend(rules.map(|pattern| (Vec::new(), format!("macro {name}!{}", text(&pattern)))));
                    continue;
                }
                Item::Fn(it) => (it.sig.ident.clone(), it.vis, it.attrs, vec![signature(&it.sig)]),
                Item::Const(it) => (it.ident, it.vis, it.attrs, vec![format!("const {}", text(&it.ty))]),
                Item::Static(it) => (it.ident, it.vis, it.attrs, vec![format!("static {}", text(&it.ty))]),
                Item::Type(it) => {
                    (it.ident, it.vis, it.attrs, vec![format!("type{} = {}", text(&it.generics), text(&it.ty))])
                }
                Item::Struct(it) => {
                    let members = it.fields.iter().filter(|it| is_public(&it.vis)).map(field).collect();
                    let is_whole = it.fields.iter().all(|it| is_public(&it.vis));
                    let lines = data(format!("struct{}", text(&it.generics)), &it.attrs, members, is_whole);
                    (it.ident, it.vis, it.attrs, lines)
                }
                Item::Enum(it) => {
                    let members = it.variants.iter().map(|it| format!("{}{}", it.ident, fields(&it.fields))).collect();
                    let lines = data(format!("enum{}", text(&it.generics)), &it.attrs, members, true);
                    (it.ident, it.vis, it.attrs, lines)
                }
                Item::Trait(it) => {
                    let members: Vec<_> = it.items.iter().map(trait_member).collect();
                    let needed: BTreeSet<_> = members.iter().filter(|it| it.1).map(|it| &it.0).collect();
                    let head = format!("trait{}: {} needs {needed:?}", text(&it.generics), text(&it.supertraits));
                    let lines = members.iter().map(|it| it.0.clone()).chain([head]).collect();
                    (it.ident, it.vis, it.attrs, lines)
                }
                _ => continue,
            };
            let name = name.to_string();
            self.own.insert(name.clone());
            if is_public(&visibility) && !is_hidden(&attributes) {
                self.facts.extend(lines.iter().map(|line| (vec![name.clone()], format!("{name}: {line}"))));
                if is_open {
                    self.export(path, &name);
                }
            }
        }
    }

    fn export(&mut self, path: &str, name: &str) {
        self.exported.insert(name.to_owned());
        self.facts.push((Vec::new(), format!("use {path}::{name}")));
    }

    fn implementation(&mut self, block: syn::ItemImpl) {
        let last = |path: &syn::Path| path.segments.last().unwrap().ident.to_string();
        let of_trait = block.trait_.as_ref().map(|it| &it.1);
        let mut owners = Vec::from_iter(of_trait.map(last));
        if let Type::Path(ty) = &*block.self_ty {
            owners.push(last(&ty.path));
        }
        let head = format!(
            "impl{} {}{}{}",
            text(&block.generics),
            of_trait.map_or(String::new(), |it| format!("{} for ", text(it))),
            text(&block.self_ty),
            text(&block.generics.where_clause)
        );
        let members = block.items.iter().filter_map(|member| match member {
            ImplItem::Fn(it) if is_public(&it.vis) && !is_hidden(&it.attrs) => Some(signature(&it.sig)),
            ImplItem::Const(it) if is_public(&it.vis) => Some(format!("const {}: {}", it.ident, text(&it.ty))),
            ImplItem::Type(it) => Some(format!("type {} = {}", it.ident, text(&it.ty))),
            _ => None,
        });
        let lines = members.map(|member| format!("{head}: {member}")).chain(of_trait.map(|_| head.clone()));
        self.facts.extend(lines.map(|line| (owners.clone(), line)));
    }
}

/// A struct or an enum. Where users can spell out all of its members, a further one is a break.
fn data(head: String, attributes: &[Attribute], members: Vec<String>, is_whole: bool) -> Vec<String> {
    let named = |name: &'static str| attributes.iter().filter(move |it| it.path().is_ident(name));
    let derives =
        named("derive").flat_map(|it| it.parse_args_with(Punctuated::<syn::Path, Token![,]>::parse_terminated));
    let mut lines: Vec<_> =
        derives.flatten().map(|it| format!("derives {}", it.segments.last().unwrap().ident)).collect();
    if is_whole && named("non_exhaustive").next().is_none() {
        lines.push(format!("{head} {{ {} }}", members.join(", ")));
    } else {
        lines.extend(members.iter().map(|member| format!("has {member}")).chain([head]));
    }
    lines
}

/// A trait's member, and whether an implementation must have it.
fn trait_member(member: &TraitItem) -> (String, bool) {
    match member {
        TraitItem::Fn(it) => (signature(&it.sig), it.default.is_none()),
        TraitItem::Const(it) => (format!("const {}: {}", it.ident, text(&it.ty)), it.default.is_none()),
        TraitItem::Type(it) => (format!("type {}: {}", it.ident, text(&it.bounds)), true),
        other => panic!("teach this test to list {}", text(other)),
    }
}

/// Without the names of parameters, which no caller uses.
fn signature(signature: &Signature) -> String {
    let parameters = signature.inputs.iter().map(|input| match input {
        FnArg::Receiver(it) => text(&it.ty),
        FnArg::Typed(it) => text(&it.ty),
    });
    let Signature { constness, unsafety, ident, generics, output, .. } = signature;
    let parameters = parameters.collect::<Vec<_>>().join(", ");
    let (generics, bounds) = (text(generics), text(&generics.where_clause));
    let line =
        format!("{} {}fn {ident}{generics}({parameters}) {} {bounds}", text(constness), text(unsafety), text(output));
    line.trim().to_owned()
}

fn field(field: &Field) -> String {
    field.ident.as_ref().map_or(String::new(), |name| format!("{name}: ")) + &text(&field.ty)
}

fn fields(fields: &Fields) -> String {
    if fields.is_empty() {
        String::new()
    } else {
        format!("({})", fields.iter().map(field).collect::<Vec<_>>().join(", "))
    }
}

fn used(tree: &UseTree) -> Vec<String> {
    match tree {
        UseTree::Path(it) => used(&it.tree),
        UseTree::Name(it) => vec![it.ident.to_string()],
        UseTree::Rename(it) => vec![it.rename.to_string()],
        UseTree::Group(it) => it.items.iter().flat_map(used).collect(),
        UseTree::Glob(_) => panic!("name each item that the SDK exports"),
    }
}

fn parse(file: &Path) -> Vec<Item> {
    syn::parse_file(&read(file)).unwrap().items
}

fn is_public(visibility: &Visibility) -> bool {
    matches!(visibility, Visibility::Public(_))
}

fn is_hidden(attributes: &[Attribute]) -> bool {
    attributes.iter().any(|it| text(it) == "#[doc(hidden)]")
}

/// Tokens with a space only between words, so that neither the layout nor the printer's version shows.
fn text(tokens: &impl ToTokens) -> String {
    let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let mut text = String::new();
    for token in tokens.to_token_stream().to_string().split_whitespace() {
        if text.ends_with(is_word) && token.starts_with(is_word) {
            text.push(' ');
        }
        text += token;
    }
    text.trim_end_matches(',').to_owned()
}
