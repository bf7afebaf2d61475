//! What every function of a module may rely on: its rodata, the HAL's imports, and the globals
//! that are set once, when an instance is created.

use plainc_ir::graph::Node;
use plainc_ir::ops::vm::{self, Slot, VmFamily};
use plainc_ir::{AttrKind, Body, Context, Item, Name, Op, SymbolTable, key};
use rustc_hash::{FxHashMap, FxHashSet};

use super::buffers::Buffer;
use super::facts::Facts;
use super::flow::{Flow, family, symbol};
use crate::vm::hal::Hal;
use crate::vm::prepare::{self, DEINIT, INIT};
use plainc_ir::range::Range;

/// Facts about the symbols of one `vm.module`.
pub(super) struct Globals<'c> {
    rodata: FxHashMap<Name, Buffer>,
    pub(super) hal: Hal<'c>,
    settled: FxHashMap<Name, Settled>,
    /// The functions that may run before the globals have settled.
    early: FxHashSet<Name>,
}

/// What a global holds from start-up on.
#[derive(Clone, Copy)]
pub(super) struct Settled {
    pub(super) range: Range,
    pub(super) buffer: Buffer,
}

impl<'c> Globals<'c> {
    pub(super) fn new(ctx: &Context, items: &[Item], hal: Hal<'c>) -> Self {
        let rodata = items.iter().filter(|item| item.kind == vm::RODATA);
        let rodata = rodata.filter_map(|it| it.name.zip(buffer(ctx, it))).collect();
        let (settled, early) = Default::default();
        let mut globals = Self { rodata, hal, settled, early };
        if let Some(init) = exported_as(ctx, items, INIT) {
            globals.settle(ctx, items, init);
        }
        globals
    }

    pub(super) fn rodata(&self, name: Name) -> Option<Buffer> {
        self.rodata.get(&name).copied()
    }

    /// What `function` finds in `global`, if start-up decides that for good.
    pub(super) fn settled(&self, global: Name, function: Name) -> Option<Settled> {
        self.settled.get(&global).copied().filter(|_| !self.early.contains(&function))
    }

    /// Finds the globals whose only store is one that a successful `init` must have made.
    fn settle(&mut self, ctx: &Context, items: &[Item], init: Name) {
        let symbols = SymbolTable::new(items);
        // A host may run `__deinit` after an `__init` that failed half-way.
        let roots = [init].into_iter().chain(exported_as(ctx, items, DEINIT));
        self.early = reachable(ctx, &symbols, roots.collect());
        let writers = Writers::new(ctx, items);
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
                if let Some(VmFamily::GlobalStore(slot)) = family(&body, op)
                    && let Some(global) = symbol(ctx, &body, op, key::GLOBAL)
                    && writers.has_only_one(global, slot)
                {
                    let value = body.operands(op)[0];
                    let (range, buffer) = (facts.range(value, node), facts.buffers.get(value));
                    self.settled.insert(global, Settled { range, buffer });
                }
            }
        }
    }
}

fn buffer(ctx: &Context, rodata: &Item) -> Option<Buffer> {
    let bytes = rodata.attr(key::VALUE)?;
    let AttrKind::Dense(dense) = ctx.attr_kind(bytes) else { return None };
    Some(Buffer::rodata(dense.byte_length(ctx).try_into().ok()?, bytes))
}

/// The function that is exported as `wanted`.
fn exported_as(ctx: &Context, items: &[Item], wanted: &str) -> Option<Name> {
    prepare::exported(ctx, &items[prepare::find_export(ctx, items, wanted)?])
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

/// The ops of a module that may change globals.
#[derive(Default)]
struct Writers {
    /// How many store to each global by name.
    counts: FxHashMap<Name, usize>,
    /// What is stored through addresses. An address is a number, so it may be that of any global.
    indirect: Vec<Slot>,
}

impl Writers {
    fn new(ctx: &Context, items: &[Item]) -> Self {
        let mut writers = Self::default();
        for body in items.iter().filter_map(Item::body) {
            body.walk(Body::ROOT, &mut |op| match family(body, op) {
                Some(VmFamily::GlobalStore(_)) => {
                    let global = symbol(ctx, body, op, key::GLOBAL);
                    global.into_iter().for_each(|it| *writers.counts.entry(it).or_default() += 1);
                }
                Some(VmFamily::GlobalStoreIndirect(slot)) if !writers.indirect.contains(&slot) => {
                    writers.indirect.push(slot);
                }
                _ => {}
            });
        }
        writers
    }

    fn has_only_one(&self, global: Name, slot: Slot) -> bool {
        self.counts.get(&global) == Some(&1) && !self.indirect.contains(&slot)
    }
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
