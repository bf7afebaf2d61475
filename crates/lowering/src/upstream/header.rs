//! What the header says beside the prototypes: comments, and the macros of entry points.

use plainc_ir::types::DYNAMIC;
use plainc_ir::types::builtin::{Function, MemRef};
use plainc_ir::types::c::clean_name;
use plainc_ir::{Context, Item, Module, Type, key};
use rustc_hash::FxHashSet;

use super::convention::Kind;
use super::memory_plan::Owner;
use super::{Exports, FunctionInterface, Passing, Shared, Slot};
use crate::Options;
use crate::support::support_item;

const STATUSES: &str = "Returns 0, or an error: 3 (sizes too large), 8 (out of memory), \
                        9 (failed assertion)\nor 11 (an output is too small).";

/// `4x?xf32`, for a memref type.
pub(super) fn shape(ctx: &Context, ty: Type) -> String {
    let Some(MemRef { shape, element, .. }) = ctx.get(ty) else { return ctx.show(ty) };
    let size = |&size: &i64| if size == DYNAMIC { "?x".into() } else { format!("{size}x") };
    let sizes = shape.as_ref().map_or("*x".into(), |it| it.iter().map(size).collect::<String>());
    sizes + &ctx.show(*element)
}

/// The size of an arena that suits every one of `functions`.
pub(super) fn arena_size(functions: &[FunctionInterface]) -> u64 {
    let sizes = functions.iter().filter_map(|function| function.entry.as_ref()?.arena_size);
    // C has no empty arrays.
    sizes.fold(1, u64::max)
}

/// The name of one of the module's macros.
fn macro_name(options: &Options, name: &str) -> String {
    let name = clean_name(&format!("{}_{name}", options.prefix.as_deref().unwrap_or_default()));
    let start = if name.starts_with(|first: char| first.is_ascii_digit()) { "F" } else { "" };
    [start, &name.to_ascii_uppercase()].concat()
}

/// The tensors of an entry point, with the names of their parameters.
fn arrays(function: &FunctionInterface) -> impl Iterator<Item = (String, &Slot)> {
    let sides = [("input", &function.params), ("output", &function.results)].into_iter();
    let slots = sides.flat_map(|(side, slots)| {
        slots.iter().enumerate().map(move |(position, slot)| (format!("{side}{position}"), slot))
    });
    slots.filter(|(_, slot)| slot.passing == Passing::Array)
}

/// Gives the exported function `item`, whose type was `source`, its comment.
pub(super) fn comment(
    shared: &Shared,
    index: usize,
    item: &mut Item,
    source: &Function,
    interface: Option<&FunctionInterface>,
) {
    let ctx = shared.ctx;
    let lines = match interface.filter(|interface| interface.entry.is_some()) {
        Some(interface) => entry_comment(shared, index, interface),
        None => results_comment(shared, index, source),
    };
    if !lines.is_empty() {
        let own = item.attr(key::PLAINC_COMMENT).and_then(|it| ctx.as_str(it)).map(String::from);
        let text = own.into_iter().chain(lines).collect::<Vec<_>>().join("\n");
        item.attrs.set(key::PLAINC_COMMENT, ctx.string_attr(text));
    }
}

fn entry_comment(shared: &Shared, index: usize, function: &FunctionInterface) -> Vec<String> {
    let Shared { ctx, options, .. } = *shared;
    let describe =
        |(name, slot): (String, &Slot)| format!("{name} is {}.", shape(ctx, slot.source));
    let mut lines: Vec<String> = arrays(function).map(describe).collect();
    lines.push("Arrays are row-major, and an output overlaps no other array.".into());
    let is_dynamic =
        |slot: &Slot| slot.passing == Passing::Array && ctx.element_count(slot.source).is_none();
    if function.results.iter().any(is_dynamic) {
        let line = "A capacity counts elements. If it is too small, dimensions are still written.";
        lines.push(line.into());
    }
    if options.weights {
        let size = macro_name(options, "WEIGHTS_SIZE");
        lines.push(format!("weights is the weights file's {size} bytes, aligned as by malloc."));
    }
    if options.no_malloc {
        let size = macro_name(options, "ARENA_SIZE");
        lines.push(format!("arena is {size} bytes, of any alignment and content."));
    }
    let can_fail = shared.survey.functions[index].needs.status
        || arrays(function).any(|(_, slot)| is_dynamic(slot));
    lines.push(if can_fail { STATUSES } else { "Returns 0." }.into());
    lines
}

fn results_comment(shared: &Shared, index: usize, source: &Function) -> Vec<String> {
    let (ctx, kind) = (shared.ctx, shared.conventions[index].kind);
    let mut lines = Vec::new();
    for (position, &ty) in source.results.iter().enumerate().filter(|it| ctx.is::<MemRef>(*it.1)) {
        let name = match source.results.len() {
            1 => "The result".into(),
            _ => format!("Result r{position}"),
        };
        let pointer = match super::types::passing(ctx, ty) {
            _ if kind == Kind::Descriptors => "`allocated`",
            Passing::Elements => "it",
            _ => "`data`",
        };
        let owner = match shared.buffers.owners[index].get(position) {
            Some(Owner::Caller) => format!("It is new: the caller releases {pointer} with free()."),
            Some(Owner::Another) => "It lies in an argument or a global: do not free it.".into(),
            _ => "It is the caller's to free() only where the function allocated it.".into(),
        };
        lines.push(format!("{name} is {}. {owner}", shape(ctx, ty)));
    }
    if shared.constants.arena(index).is_some() {
        lines.push("Its buffers are static, so only one call can run at a time.".into());
    }
    lines
}

/// Ends the header with the macros of the entry points, and says where they came from.
pub(super) fn add_macros(ctx: &Context, options: &Options, module: &mut Module, exports: &Exports) {
    let entries: Vec<_> = exports.functions.iter().filter(|it| it.entry.is_some()).collect();
    if entries.is_empty() {
        return;
    }
    let mut sizes = Vec::new();
    sizes.extend(options.no_malloc.then(|| ("ARENA_SIZE".into(), arena_size(&exports.functions))));
    sizes.extend(options.weights.then(|| ("WEIGHTS_SIZE".into(), exports.weights.len() as u64)));
    let mut groups = vec![sizes];
    for function in entries {
        let macros = |(name, slot): (String, &Slot)| {
            let sizes = ctx.shape(slot.source).map_or(&[][..], |(sizes, _)| sizes);
            let dim = |(axis, &size): (usize, &i64)| (format!("DIM{axis}"), size.try_into().ok());
            let count = ("COUNT".into(), ctx.element_count(slot.source));
            let all = [("RANK".into(), Some(sizes.len() as u64)), count].into_iter();
            let all = all.chain(sizes.iter().enumerate().map(dim));
            all.filter_map(move |(what, it)| {
                Some((format!("{}_{name}_{what}", function.name), it?))
            })
        };
        groups.push(arrays(function).flat_map(macros).collect());
    }
    let mut taken = FxHashSet::default();
    let mut define = |(name, value): (String, u64)| {
        let mut name = macro_name(options, &name);
        while !taken.insert(name.clone()) {
            name.push('_');
        }
        format!("#define {name} {value}")
    };
    let from = module.source.as_ref().and_then(|source| source.name().rsplit(['/', '\\']).next());
    let from = from.map_or(String::new(), |name| format!(" from {name}"));
    let notice = ctx.string_attr(format!("Generated by plainc{from}. Do not edit."));
    module.root.attrs.set(key::PLAINC_COMMENT, notice);
    for group in groups.into_iter().filter(|group| !group.is_empty()) {
        let text = group.into_iter().map(&mut define).collect::<Vec<_>>().join("\n");
        let item = support_item(ctx, &text).with_attr(key::PLAINC_HEADER, ctx.unit_attr());
        module.root.items_mut().into_iter().for_each(|items| items.push(item.clone()));
    }
}
