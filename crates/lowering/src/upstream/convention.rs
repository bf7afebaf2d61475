//! How each function is called in C.
//!
//! A function over tensors is an entry point, which reports a failure with a status. So must all
//! that it calls. A function that is also called from elsewhere, where a failure stops the
//! program, is copied, so that each copy has one convention.

use plainc_ir::ops::{func, memref};
use plainc_ir::types::builtin::MemRef;
use plainc_ir::{Body, Context, Cursor, Diagnostic, Item, Name, Type, Value, Visibility, key};
use rustc_hash::{FxHashMap, FxHashSet};

use super::rename::{self, Names, Renames};
use super::survey::{Findings, Survey};
use super::{Member, interface};
use crate::Options;

/// What MLIR puts before the name of a function that takes its descriptors.
pub(super) const C_INTERFACE: &str = "_mlir_ciface_";

/// How the names start of the functions in MLIR's runner library that take unranked memrefs.
const RUNNER_FUNCTIONS: [&str; 2] = ["printMemref", "verifyMemRef"];

/// How a function is called.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Convention {
    pub(super) kind: Kind,
    /// It takes the weights first.
    pub(super) weights: bool,
    /// It takes the list of heap buffers after its results.
    pub(super) heap: bool,
    /// It takes its part of the arena last.
    pub(super) arena: bool,
    /// The positions of the parameters that are `restrict` pointers.
    pub(super) restricted: Vec<usize>,
}

/// How a function's own parameters and results are passed.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Kind {
    /// Each as one C value.
    #[default]
    Plain,
    /// It returns a status, and its results through pointers.
    Status,
    /// The same, with tensors as arrays and their sizes.
    Entry,
    /// As MLIR's `llvm.emit_c_interface` has it: memrefs as pointers to descriptors.
    Descriptors,
    /// As MLIR calls a function without that: an unranked memref as a rank and a pointer.
    Runner,
}

impl Kind {
    pub(super) fn returns_status(self) -> bool {
        matches!(self, Self::Status | Self::Entry)
    }
}

impl Convention {
    /// `is_inner` says that only entry points call `function`, directly or not. The memory plan
    /// decides who takes an arena.
    pub(super) fn of(
        ctx: &Context,
        options: &Options,
        function: &Member,
        findings: &Findings,
        is_inner: bool,
    ) -> Self {
        let (item, needs) = (&*function.item, findings.needs);
        let kind = match () {
            _ if !function.is_direct => return Self::default(),
            _ if is_entry(item) => {
                let (weights, arena) = (options.weights, options.no_malloc);
                return Self { kind: Kind::Entry, weights, arena, ..Self::default() };
            }
            _ if item.has(key::LLVM_EMIT_C_INTERFACE) => Kind::Descriptors,
            _ if is_runner_function(ctx, item) => Kind::Runner,
            _ if findings.is_pinned => return Self::default(),
            _ if is_inner && needs.status => Kind::Status,
            _ => Kind::Plain,
        };
        let (weights, heap) = (is_inner && needs.weights, is_inner && needs.heap);
        Self { kind, weights, heap, arena: false, restricted: restricted(ctx, item) }
    }
}

pub(super) fn is_entry(item: &Item) -> bool {
    item.has(key::PLAINC_TENSOR_TYPE) && item.body().is_some()
}

fn is_runner_function(ctx: &Context, item: &Item) -> bool {
    let is_unranked = |&ty: &Type| ctx.get::<MemRef>(ty).is_some_and(|it| it.shape.is_none());
    item.body().is_none()
        && RUNNER_FUNCTIONS.iter().any(|start| item.symbol(ctx).starts_with(start))
        && item.signature(ctx).is_some_and(|it| it.inputs.iter().all(is_unranked))
}

fn restricted(ctx: &Context, item: &Item) -> Vec<usize> {
    let dictionaries = item.attr(key::ARG_ATTRS).and_then(|list| ctx.as_array(list));
    let inputs = item.signature(ctx).map_or(&[][..], |it| &it.inputs);
    let is_restricted = |&(_, (&attrs, &ty)): &(usize, _)| {
        ctx.as_dict(attrs).is_some_and(|attrs| attrs.get(key::LLVM_NOALIAS).is_some())
            && super::types::passing(ctx, ty) == interface::Passing::Elements
    };
    let params = dictionaries.into_iter().flatten().zip(inputs).enumerate();
    params.filter(is_restricted).map(|(position, _)| position).collect()
}

/// Gives each function with `llvm.emit_c_interface` the name that MLIR links by: a declaration is
/// renamed, and a definition gets a wrapper. Only those keep the attribute.
pub(super) fn add_c_interfaces(
    ctx: &Context,
    options: &Options,
    items: &mut Vec<Item>,
    found: &mut Vec<Diagnostic>,
) {
    if !items.iter().any(|item| item.has(key::LLVM_EMIT_C_INTERFACE)) {
        return;
    }
    let (mut names, mut renames, mut wrappers) =
        (Names::new(&*items), Renames::default(), Vec::new());
    for item in items.iter_mut().filter(|item| item.has(key::LLVM_EMIT_C_INTERFACE)) {
        let name = ctx.name(&[C_INTERFACE, item.symbol(ctx)].concat());
        if !names.claim(name) {
            let message = format!("its C interface needs the name '{}'", ctx.text(name));
            found.push(Diagnostic::error(item.loc, message));
        } else if item.body().is_none() {
            renames.extend(item.name.replace(name).map(|old| (old, name)));
        } else {
            item.attrs.remove(key::LLVM_EMIT_C_INTERFACE);
            // MLIR's interface has no place for weights, and returns tensors from the heap.
            if !(is_entry(item) && (options.weights || options.no_malloc)) {
                wrappers.extend(wrapper(ctx, item, name));
            }
        }
    }
    items.iter_mut().for_each(|item| rename::redirect(ctx, item, &renames));
    items.append(&mut wrappers);
}

/// A function called `name` that calls `function`, and returns every tensor as a new buffer.
fn wrapper(ctx: &Context, function: &Item, name: Name) -> Option<Item> {
    let signature = function.signature(ctx)?;
    let filled = interface::filled_results(ctx, function);
    let count = filled.iter().filter(|&&is_filled| is_filled).count();
    let (inputs, outputs) = signature.inputs.split_at(signature.inputs.len().checked_sub(count)?);
    let mut body = Body::with_params(inputs);
    let entry = body.entry();
    let mut args = body.args(entry).to_vec();
    let mut at = Cursor { loc: function.loc, ..Cursor::new(ctx, &mut body, entry) };
    let buffers: Vec<Value> = outputs.iter().map(|&ty| at.op(memref::ALLOC).value(ty)).collect();
    args.extend(&buffers);
    let call = at.op(func::CALL).attr(key::CALLEE, ctx.symbol_attr(function.name?));
    let call = call.operands(&args).results(&signature.results).build();
    let (mut buffers, mut returned) = (buffers.into_iter(), at.body.results(call));
    let next = |&is_filled: &bool| if is_filled { buffers.next() } else { returned.next() };
    let mut results: Vec<Value> = filled.iter().filter_map(next).collect();
    results.extend(returned);
    at.op(func::RETURN).operands(&results).build();
    let ty = ctx.function(inputs, Vec::from_iter(results.iter().map(|&it| body.ty(it))));
    let wrapper = Item::new(func::FUNC, function.loc).named(name, Visibility::Public).with(body);
    let wrapper = wrapper.with_attr(key::FUNCTION_TYPE, ctx.type_attr(ty));
    Some(wrapper.with_attr(key::LLVM_EMIT_C_INTERFACE, ctx.unit_attr()))
}

/// Who calls a function.
#[derive(Clone, Copy, Default)]
pub(super) struct Callers {
    /// An entry point does, and the function needs something of it.
    entries: bool,
    /// Code that no entry point leads to may.
    others: bool,
}

/// The callers of each function of the module.
pub(super) fn callers(survey: &Survey, members: &[Member]) -> FxHashMap<Name, Callers> {
    let is_entry = |index: usize| is_entry(members[index].item);
    let mut callers = vec![Callers::default(); members.len()];
    let mut pending: Vec<usize> = (0..members.len()).filter(|&it| is_entry(it)).collect();
    while let Some(caller) = pending.pop() {
        for callee in survey.callees(caller) {
            let depends = survey.functions[callee].needs.any() || is_entry(callee);
            if depends && !std::mem::replace(&mut callers[callee].entries, true) {
                pending.push(callee);
            }
        }
    }
    for (index, member) in members.iter().enumerate() {
        let is_open = member.item.visibility == Visibility::Public || !callers[index].entries;
        callers[index].others = survey.functions[index].is_pinned || (is_open && !is_entry(index));
        pending.extend(callers[index].others.then_some(index));
    }
    while let Some(caller) = pending.pop() {
        let is_new = |&callee: &usize| !std::mem::replace(&mut callers[callee].others, true);
        pending.extend(survey.callees(caller).filter(is_new));
    }
    survey.by_name.iter().map(|(&name, &index)| (name, callers[index])).collect()
}

/// Copies the functions that would need two conventions. Gives those that only entry points call.
pub(super) fn separate(
    ctx: &Context,
    items: &mut Vec<Item>,
    callers: &FxHashMap<Name, Callers>,
) -> FxHashSet<Name> {
    let (mut names, mut inner) = (Names::new(&*items), FxHashSet::default());
    let (mut for_entries, mut for_others) = (Renames::default(), Renames::default());
    for item in std::mem::take(items) {
        let Some((name, callers)) = item.name.and_then(|it| Some((it, *callers.get(&it)?))) else {
            items.push(item);
            continue;
        };
        let mut copy = |ending: &str| {
            let new = names.fresh(ctx, &[ctx.text(name), ending].concat());
            let mut copy = item.clone().named(new, Visibility::Private);
            copy.attrs.remove(key::PLAINC_TENSOR_TYPE);
            items.push(copy);
            new
        };
        if callers.entries && (callers.others || is_entry(&item)) {
            let copy = copy("_checked");
            for_entries.insert(name, copy);
            inner.insert(copy);
        } else if callers.entries {
            inner.insert(name);
        }
        if callers.others && is_entry(&item) {
            for_others.insert(name, copy("_local"));
        }
        items.push(item);
    }
    for item in items {
        let serves_entries = is_entry(item) || item.name.is_some_and(|it| inner.contains(&it));
        let renames = if serves_entries { &for_entries } else { &for_others };
        rename::redirect_where(ctx, item, renames, |kind| kind != func::CONSTANT);
        rename::redirect_where(ctx, item, &for_others, |kind| kind == func::CONSTANT);
    }
    inner
}
