//! What every function of a module may rely on: its rodata, the HAL's imports, and the globals
//! that are set once, when an instance is created.

use plainc_ir::graph::Node;
use plainc_ir::ops::vm::{self, VmFamily};
use plainc_ir::{AttrKind, Body, Context, Item, Name, Op, SymbolTable, key};
use rustc_hash::{FxHashMap, FxHashSet};

use super::buffers::Buffer;
use super::facts::Facts;
use super::flow::{Flow, family, symbol};
use plainc_ir::range::Range;

/// Facts about the symbols of one `vm.module`.
#[derive(Default)]
pub(super) struct Globals {
    rodata_lengths: FxHashMap<Name, i64>,
    hal_calls: HalCalls,
    settled: FxHashMap<Name, Settled>,
    /// The functions that may run before the globals have settled.
    early: FxHashSet<Name>,
}

/// What an import of `hal_inline` gives.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum HalCall {
    /// New storage, as its second result. Its length is the last operand.
    Allocates,
    /// A ref to the memory of its first operand.
    Aliases,
    /// The same, as a VM buffer.
    Storage,
}

pub(super) type HalCalls = FxHashMap<Name, HalCall>;

/// What a global holds from start-up on.
#[derive(Clone, Copy)]
pub(super) struct Settled {
    pub(super) range: Range,
    pub(super) buffer: Buffer,
}

impl Globals {
    pub(super) fn new(ctx: &Context, items: &[Item], hal_calls: HalCalls) -> Self {
        let rodata = items.iter().filter(|item| item.kind == vm::RODATA);
        let rodata_lengths = rodata.filter_map(|it| it.name.zip(length(ctx, it))).collect();
        let mut globals = Self { rodata_lengths, hal_calls, ..Self::default() };
        if let Some(init) = exported_as(ctx, items, "__init") {
            globals.settle(ctx, items, init);
        }
        globals
    }

    pub(super) fn rodata_length(&self, name: Name) -> i64 {
        self.rodata_lengths.get(&name).copied().unwrap_or(0)
    }

    pub(super) fn hal_call(&self, callee: Name) -> Option<HalCall> {
        self.hal_calls.get(&callee).copied()
    }

    /// What `function` finds in `global`, if start-up decides that for good.
    pub(super) fn settled(&self, global: Name, function: Name) -> Option<Settled> {
        self.settled.get(&global).copied().filter(|_| !self.early.contains(&function))
    }

    /// Finds the globals whose only store is one that a successful `init` must have made.
    fn settle(&mut self, ctx: &Context, items: &[Item], init: Name) {
        let symbols = SymbolTable::new(items);
        // A host may run `__deinit` after an `__init` that failed half-way.
        let roots = [init].into_iter().chain(exported_as(ctx, items, "__deinit"));
        self.early = reachable(ctx, &symbols, roots.collect());
        let writers = writer_counts(ctx, items);
        let mut seen = FxHashSet::from_iter([init]);
        let mut pending = vec![init];
        while let Some(function) = pending.pop() {
            let Some(mut body) = symbols.get(function).and_then(Item::body).cloned() else {
                continue;
            };
            let flow = Flow::tidied(ctx, &mut body);
            let facts = Facts::prove(ctx, &mut body, &flow, self, function);
            for (node, op) in certain_ops(&body, &flow, &facts) {
                pending.extend(symbol(ctx, &body, op, key::CALLEE).filter(|&it| seen.insert(it)));
                if let Some(VmFamily::GlobalStore(_)) = family(&body, op)
                    && let Some(global) = symbol(ctx, &body, op, key::GLOBAL)
                    && writers.get(&global) == Some(&1)
                {
                    let value = body.operands(op)[0];
                    let (range, buffer) = (facts.range(value, node), facts.buffers.get(value));
                    self.settled.insert(global, Settled { range, buffer });
                }
            }
        }
    }
}

fn length(ctx: &Context, rodata: &Item) -> Option<i64> {
    let AttrKind::Dense(dense) = ctx.attr_kind(rodata.attr(key::VALUE)?) else { return None };
    dense.byte_length(ctx).try_into().ok()
}

/// The imports that are the HAL's. One with such a name and another signature may do anything.
pub(super) fn hal_calls(ctx: &Context, items: &[Item]) -> HalCalls {
    let meaning = |import: &Item| match crate::vm::hal_function(ctx, import)? {
        "buffer.allocate" | "buffer.allocate.initialized" => Some(HalCall::Allocates),
        "buffer.subspan" | "buffer_view.buffer" => Some(HalCall::Aliases),
        "buffer.storage" => Some(HalCall::Storage),
        _ => None,
    };
    let imports = items.iter().filter(|item| item.kind == vm::IMPORT);
    imports.filter_map(|it| it.name.zip(meaning(it))).collect()
}

/// The function that is exported as `wanted`.
fn exported_as(ctx: &Context, items: &[Item], wanted: &str) -> Option<Name> {
    items.iter().filter(|item| item.kind == vm::EXPORT).find_map(|export| {
        let function = ctx.as_symbol(export.attr(key::FUNCTION_REF)?)?;
        let name =
            export.attr(key::EXPORT_NAME).map_or(Some(ctx.text(function)), |it| ctx.as_str(it));
        (name == Some(wanted)).then_some(function)
    })
}

/// The functions in `pending`, and all that they may call.
fn reachable(ctx: &Context, symbols: &SymbolTable, mut pending: Vec<Name>) -> FxHashSet<Name> {
    let mut found: FxHashSet<Name> = pending.iter().copied().collect();
    while let Some(function) = pending.pop() {
        let Some(body) = symbols.get(function).and_then(Item::body) else { continue };
        body.walk(Body::ROOT, &mut |op| {
            pending.extend(symbol(ctx, body, op, key::CALLEE).filter(|&it| found.insert(it)));
        });
    }
    found
}

/// How many ops store to each global or take its address.
fn writer_counts(ctx: &Context, items: &[Item]) -> FxHashMap<Name, usize> {
    let mut counts = FxHashMap::default();
    for body in items.iter().filter_map(Item::body) {
        body.walk(Body::ROOT, &mut |op| {
            if let Some(VmFamily::GlobalStore(_) | VmFamily::GlobalAddress) = family(body, op)
                && let Some(global) = symbol(ctx, body, op, key::GLOBAL)
            {
                *counts.entry(global).or_default() += 1;
            }
        });
    }
    counts
}

/// The ops that have run whenever the function succeeds.
fn certain_ops(body: &Body, flow: &Flow, facts: &Facts) -> Vec<(Node, Op)> {
    const ERROR_CODES: Range = Range::new(1, 31);
    let ops_of = |node| body.ops(flow.cfg.block(node)).iter().map(move |&op| (node, op));
    let mut last_shared = None;
    for (node, op) in flow.cfg.nodes().flat_map(ops_of) {
        match (body.kind(op), body.operands(op).last()) {
            // Failing with the status 0 is a success, and may come before any store.
            (vm::FAIL | vm::COND_FAIL, Some(&status))
                if !facts.range(status, node).is_within(ERROR_CODES) =>
            {
                return Vec::new();
            }
            (vm::RETURN, _) => {
                let mut above = dominators(flow, last_shared.or(Some(node)));
                last_shared = above.find(|&it| flow.cfg.dominates(it, node));
            }
            _ => {}
        }
    }
    dominators(flow, last_shared).flat_map(ops_of).collect()
}

fn dominators(flow: &Flow, node: Option<Node>) -> impl Iterator<Item = Node> {
    std::iter::successors(node, |&it| flow.cfg.immediate_dominator(it))
}
