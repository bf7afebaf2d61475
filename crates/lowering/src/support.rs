//! Support code for generated programs, of which only the parts that a module uses are printed.
//!
//! Support code is written as ordinary C files. Blank lines outside braces and `#if`s cut a file
//! into parts. Every name that it defines starts with `pc_` or `PC_`, and belongs to the first
//! part that mentions it. A later part that brings no new name, such as the body of a struct or a
//! function declared earlier, belongs to the name that it completes. A part with neither, such as
//! a file's opening comment or its `#include`s, is never printed: the emitter adds the standard
//! headers that the printed text needs.

use plainc_ir::ops::emitc;
use plainc_ir::{Attr, AttrKind, Body, Context, Item, Loc, Type, key};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

/// Some support files, cut into parts.
#[derive(Default)]
pub(crate) struct Library<'s> {
    parts: Vec<Part<'s>>,
    /// The support names in each part.
    mentions: Vec<Vec<&'s str>>,
    /// The parts that declare and complete each name.
    providers: FxHashMap<&'s str, Vec<usize>>,
}

/// One declaration or definition, with the comment above it.
pub(crate) struct Part<'s> {
    /// The position of the part's file among those given to [`Library::new`].
    pub(crate) file: usize,
    pub(crate) text: &'s str,
}

impl<'s> Library<'s> {
    /// Cuts up `files`, which are in the order that C would read them.
    pub(crate) fn new(files: &[&'s str]) -> Self {
        let mut library = Self::default();
        let cut = |(file, source): (usize, &&'s str)| -> Vec<_> {
            let with_names = |text| (Part { file, text }, support_names(text).collect());
            paragraphs(source).map(with_names).collect()
        };
        let files: Vec<_> = files.par_iter().enumerate().map(cut).collect();
        files.into_iter().flatten().for_each(|(part, names)| library.add(part, names));
        library
    }

    fn add(&mut self, part: Part<'s>, names: Vec<&'s str>) {
        let is_new = |name: &&str| !self.providers.contains_key(name);
        let mut provided: Vec<&str> = names.iter().copied().filter(is_new).collect();
        if provided.is_empty() {
            let head = code_of(part.text).flat_map(|code| code.split_inclusive(['(', '{']));
            for piece in head {
                provided = support_names(piece).last().map_or(provided, |name| vec![name]);
                if piece.ends_with(['(', '{']) {
                    break;
                }
            }
        }
        for name in provided {
            self.providers.entry(name).or_default().push(self.parts.len());
        }
        self.parts.push(part);
        self.mentions.push(names);
    }

    /// The parts that provide `names` and all that those need in turn, in file order.
    pub(crate) fn parts_for<'n>(&self, names: impl IntoIterator<Item = &'n str>) -> Vec<&Part<'s>> {
        let providers = |name: &str| self.providers.get(name).into_iter().flatten().copied();
        let mut needed = vec![false; self.parts.len()];
        let mut pending: Vec<usize> = names.into_iter().flat_map(providers).collect();
        while let Some(index) = pending.pop() {
            if !std::mem::replace(&mut needed[index], true) {
                pending.extend(self.mentions[index].iter().copied().flat_map(providers));
            }
        }
        self.parts.iter().zip(needed).filter_map(|(part, needed)| needed.then_some(part)).collect()
    }
}

/// An item that prints `text` as support code.
pub(crate) fn support_item(ctx: &Context, text: &str) -> Item {
    Item::new(emitc::VERBATIM, Loc::UNKNOWN)
        .with_attr(key::VALUE, ctx.string_attr(text))
        .with_attr(key::PLAINC_SUPPORT, ctx.unit_attr())
}

/// The support names that `items` mention in callees, literals, verbatim text and opaque types.
pub(crate) fn names_used(ctx: &Context, items: &[Item]) -> FxHashSet<String> {
    let (attrs, types) = (items.par_iter().fold(Mentions::default, gather)).reduce(
        Mentions::default,
        |mut all, (attrs, types)| {
            all.0.extend(attrs);
            all.1.extend(types);
            all
        },
    );
    let mut printer = plainc_ir::Printer::new(ctx);
    let mut names = FxHashSet::default();
    for attr in attrs {
        match ctx.attr_kind(attr) {
            AttrKind::String(_) | AttrKind::Opaque(_) => {
                let text = match ctx.attr_kind(attr) {
                    AttrKind::Opaque(text) => text,
                    _ => ctx.as_str(attr).unwrap_or_default(),
                };
                names.extend(support_names(text).map(String::from));
            }
            AttrKind::Array(_) | AttrKind::Type(_) => printer.attr(attr),
            _ => {}
        }
        printer.text(" ");
    }
    types.into_iter().for_each(|ty| printer.ty(ty));
    let mut next = 0;
    while let Some(&ty) = printer.defined_types.get_index(next) {
        printer.type_definition(ty);
        next += 1;
    }
    names.extend(words(&printer.out).filter(|word| is_support_name(word)).map(String::from));
    names
}

/// Attributes and types that may hold C text.
type Mentions = (FxHashSet<Attr>, FxHashSet<Type>);

fn gather((mut attrs, mut types): Mentions, item: &Item) -> Mentions {
    let is_c_text = |name| !matches!(name, key::PLAINC_COMMENT | key::MEMBER);
    item.walk(&mut |item| {
        attrs.extend(item.attrs.0.iter().filter(|it| is_c_text(it.0)).map(|it| it.1));
        let Some(body) = item.body() else { return };
        body.walk(Body::ROOT, &mut |op| {
            for &(_, attr) in body.attrs(op).iter().filter(|it| is_c_text(it.0)) {
                attrs.insert(attr);
            }
            for ty in body.results(op).map(|it| body.ty(it)).filter(|ty| !ty.is_common()) {
                types.insert(ty);
            }
        });
    });
    (attrs, types)
}

/// The runs of lines between blank ones, where braces and `#if`s are balanced.
fn paragraphs(source: &str) -> impl Iterator<Item = &str> {
    let (mut start, mut end, mut depth) = (0, 0, 0isize);
    source.split_inclusive('\n').chain(["\n"]).filter_map(move |line| {
        let line_start = end;
        end += line.len();
        let line = line.trim();
        let count = |brace| code_of(line).map(|code| code.matches(brace).count()).sum::<usize>();
        if line.contains('{') || line.contains('}') {
            depth += count('{') as isize - count('}') as isize;
        }
        depth += isize::from(line.starts_with("#if")) - isize::from(line.starts_with("#endif"));
        let from = (line.is_empty() && depth == 0).then(|| std::mem::replace(&mut start, end))?;
        Some(source[from..line_start].trim_end()).filter(|text| !text.is_empty())
    })
}

/// The stretches of C text that are outside comments, strings and character constants.
fn code_of(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let bytes = text.as_bytes();
        let opens =
            |&at: &usize| matches!(bytes[at..], [b'"' | b'\'', ..] | [b'/', b'*' | b'/', ..]);
        let start = (0..bytes.len()).find(opens).unwrap_or(bytes.len());
        let (code, rest) = text.split_at(start);
        let skipped = match rest.as_bytes() {
            [] if code.is_empty() => return None,
            [] => None,
            [b'/', b'*', ..] => rest[2..].find("*/").map(|at| at + 4),
            [b'/', ..] => rest.find('\n'),
            [quote, inside @ ..] => {
                let mut escaped = false;
                let closes = |byte: &u8| {
                    let is_end = !escaped && byte == quote;
                    escaped = !escaped && *byte == b'\\';
                    is_end
                };
                inside.iter().position(closes).map(|at| at + 2)
            }
        };
        text = &rest[skipped.unwrap_or(rest.len())..];
        Some(code)
    })
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_word_character(c))
}

fn is_word_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn is_support_name(word: &str) -> bool {
    word.starts_with("pc_") || word.starts_with("PC_")
}

/// The support names in C text.
pub(crate) fn support_names(text: &str) -> impl Iterator<Item = &str> {
    // Every run of the command scans all the support code, so this jumps from one `_` to the next.
    code_of(text).flat_map(|code| {
        code.match_indices('_').filter_map(|(at, _)| {
            let (before, rest) = code.split_at_checked(at.checked_sub(2)?)?;
            let starts_word = is_support_name(rest) && !before.ends_with(is_word_character);
            starts_word.then(|| words(rest).next()).flatten()
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILE: &str = "/* About pc_unused. */\n#include <stdint.h>\n\n\
        typedef struct pc_node pc_node;\n\n\
        static int pc_unused(void) {\n\n  return '{';\n}\n\n\
        /* Not pc_unused. */\nstruct pc_node { pc_node *next; };\n\n\
        static pc_node *pc_next(pc_node *n) { puts(\"pc_unused\\\"\"); return n->next; }\n";

    #[test]
    fn only_needed_parts_are_taken() {
        let library = Library::new(&[FILE]);
        let starts = |name| -> Vec<&str> {
            library.parts_for([name]).iter().map(|part| &part.text[..10]).collect()
        };
        assert_eq!(starts("pc_next"), ["typedef st", "/* Not pc_", "static pc_"]);
        assert_eq!(starts("pc_unused"), ["static int"]);
        assert!(starts("pc_absent").is_empty());
    }
}
