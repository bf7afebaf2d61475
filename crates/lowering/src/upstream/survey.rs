//! What is known of the functions of one module, before any is changed.

use petgraph::graph::{DiGraph, NodeIndex};
use plainc_ir::ops::{Dialect, builtin, cf, emitc, func, memref, ub};
use plainc_ir::types::builtin::MemRef;
use plainc_ir::{Body, Context, Family, Item, Name, Op, OpKind, Type, key};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::types::Types;
use super::{Member, constants};
use crate::Options;

/// What lowering one function must know of the others. Functions go by their places among the
/// module's members.
#[derive(Default)]
pub(super) struct Survey {
    pub(super) functions: Vec<Findings>,
    /// The functions that the module itself defines or declares.
    pub(super) by_name: FxHashMap<Name, usize>,
    /// Every function after those that it calls, but for recursion.
    pub(super) callees_first: Vec<usize>,
    /// The element types that some `memref.view` gives to bytes. A memref of one of these may be
    /// misaligned, or read as another type too, which C allows only through `memcpy`.
    pub(super) viewed: FxHashSet<Type>,
    /// Whether any buffer is freed, copied, or seen as another memref.
    pub(super) shares_buffers: bool,
    /// Whether any memref holds memrefs, so that a callee may keep its arguments.
    pub(super) stores_memrefs: bool,
    /// Whether EmitC ops handle `bf16`, which must then be the compiler's own type.
    pub(super) needs_native_bf16: bool,
}

/// What is known of one function.
#[derive(Default)]
pub(super) struct Findings {
    /// Whether it has anything to lower.
    pub(super) has_work: bool,
    /// Whether it makes or frees a buffer, or calls or returns with one.
    pub(super) moves_buffers: bool,
    /// Whether something other than a call refers to it, so that its C type cannot change.
    pub(super) is_pinned: bool,
    pub(super) is_recursive: bool,
    /// What it or a function that it calls does.
    pub(super) needs: Needs,
    pub(super) callees: Vec<Name>,
    /// The memref globals that it uses.
    pub(super) globals: Vec<Name>,
    pub(super) has_casts: bool,
    addresses: Vec<Name>,
    calls_indirectly: bool,
    viewed: Vec<Type>,
    shares_buffers: bool,
    stores_memrefs: bool,
    needs_native_bf16: bool,
}

/// What a function needs of an entry point that calls it.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Needs {
    /// A way to report that an assertion or an allocation failed.
    pub(super) status: bool,
    /// A list of heap buffers, to free on a failure.
    pub(super) heap: bool,
    /// The constants of the weights file.
    pub(super) weights: bool,
}

impl Needs {
    pub(super) fn any(self) -> bool {
        self != Self::default()
    }

    fn add(&mut self, other: Self) {
        self.status |= other.status;
        self.heap |= other.heap;
        self.weights |= other.weights;
    }
}

impl Survey {
    pub(super) fn new(types: Types, options: &Options, members: &[Member]) -> Self {
        let look = |member: &Member| Findings::new(types, options, member.item);
        let functions: Vec<Findings> = members.par_iter().map(look).collect();
        let mut survey = Self {
            viewed: functions.iter().flat_map(|it| &it.viewed).copied().collect(),
            shares_buffers: functions.iter().any(|it| it.shares_buffers),
            stores_memrefs: functions.iter().any(|it| it.stores_memrefs),
            needs_native_bf16: functions.iter().any(|it| it.needs_native_bf16),
            functions,
            ..Self::default()
        };
        if survey.has_work() {
            survey.find_references(types.ctx, options, members);
            survey.follow_calls();
        }
        survey
    }

    pub(super) fn has_work(&self) -> bool {
        self.functions.iter().any(|function| function.has_work)
    }

    /// The functions that function `caller` calls.
    pub(super) fn callees(&self, caller: usize) -> impl Iterator<Item = usize> {
        self.functions[caller].callees.iter().filter_map(|name| self.by_name.get(name).copied())
    }

    fn find_references(&mut self, ctx: &Context, options: &Options, members: &[Member]) {
        let own = members.iter().zip(0..).filter(|it| it.0.is_direct);
        self.by_name = own.filter_map(|(member, index)| Some((member.item.name?, index))).collect();
        let is_weights = |name: &Name| {
            self.by_name.get(name).is_some_and(|&it| constants::suits_file(ctx, members[it].item))
        };
        let mut pinned = Vec::new();
        for (function, member) in self.functions.iter_mut().zip(members) {
            function.needs.weights = options.weights && function.globals.iter().any(is_weights);
            pinned.append(&mut function.addresses);
            if !member.is_direct {
                pinned.append(&mut function.callees);
            }
        }
        for &index in pinned.iter().filter_map(|name| self.by_name.get(name)) {
            self.functions[index].is_pinned = true;
        }
    }

    /// Orders the functions, finds recursion, and passes needs on to callers.
    fn follow_calls(&mut self) {
        // One more node stands for whatever an indirect call reaches.
        let unknown = self.functions.len();
        let (mut direct, mut possible) = (Vec::new(), vec![(unknown, unknown)]);
        for (caller, function) in self.functions.iter().enumerate() {
            direct.extend(self.callees(caller).map(|callee| (caller, callee)));
            possible.extend(function.calls_indirectly.then_some((caller, unknown)));
            possible.extend(function.is_pinned.then_some((unknown, caller)));
        }
        for cycle in cycles(unknown + 1, direct.iter().chain(&possible)) {
            for &member in cycle.iter().filter(|&&it| it != unknown) {
                let calls_itself = self.callees(member).any(|callee| callee == member);
                self.functions[member].is_recursive = cycle.len() > 1 || calls_itself;
            }
        }
        for cycle in cycles(unknown, &direct) {
            let mut needs = Needs::default();
            for function in cycle.iter().flat_map(|&it| self.callees(it).chain([it])) {
                needs.add(self.functions[function].needs);
            }
            cycle.iter().for_each(|&member| self.functions[member].needs = needs);
            self.callees_first.extend(cycle);
        }
    }
}

/// The strongly connected components of a graph, each after those that it reaches.
fn cycles<'e>(
    nodes: usize,
    edges: impl IntoIterator<Item = &'e (usize, usize)>,
) -> Vec<Vec<usize>> {
    let mut graph = DiGraph::<(), ()>::new();
    (0..nodes).for_each(|_| _ = graph.add_node(()));
    for &(from, to) in edges {
        graph.add_edge(NodeIndex::new(from), NodeIndex::new(to), ());
    }
    let numbers = |nodes: Vec<NodeIndex>| nodes.into_iter().map(NodeIndex::index).collect();
    petgraph::algo::kosaraju_scc(&graph).into_iter().map(numbers).collect()
}

impl Findings {
    fn new(types: Types, options: &Options, item: &Item) -> Self {
        let ctx = types.ctx;
        let signature = item.attr(key::FUNCTION_TYPE).and_then(|it| ctx.as_type(it));
        let has_memrefs = signature.is_some_and(|ty| types.changes(ty));
        let has_work = has_memrefs
            || item.kind == memref::GLOBAL
            || item.has(key::PLAINC_TENSOR_TYPE)
            || item.has(key::LLVM_EMIT_C_INTERFACE);
        let mut found = Self { has_work, moves_buffers: has_memrefs, ..Self::default() };
        if let Some(body) = item.body() {
            body.walk(Body::ROOT, &mut |op| found.note(types, body, op));
        }
        found.needs.heap &= !options.no_malloc;
        found.needs.status |= found.needs.heap;
        found
    }

    fn note(&mut self, types: Types, body: &Body, op: Op) {
        let (ctx, kind) = (types.ctx, body.kind(op));
        let symbol = |key| body.attr(op, key).and_then(|it| ctx.as_symbol(it));
        self.has_work = self.has_work || needs_lowering(types, body, op);
        self.needs_native_bf16 |= needs_native_bf16(ctx, body, op);
        self.shares_buffers |= shares_buffers(kind);
        match kind {
            func::CALL | emitc::CALL => {
                self.callees.extend(symbol(key::CALLEE));
                self.moves_buffers = true;
            }
            builtin::UNREALIZED_CONVERSION_CAST => self.has_casts = true,
            func::CALL_INDIRECT => self.calls_indirectly = true,
            func::CONSTANT => self.addresses.extend(symbol(key::VALUE)),
            cf::ASSERT | ub::UNREACHABLE => self.needs.status = true,
            memref::GET_GLOBAL => self.globals.extend(symbol(key::NAME)),
            memref::ALLOC | memref::ALLOCA | memref::REALLOC | memref::DEALLOC => {
                self.needs.heap = true;
                self.moves_buffers = true;
            }
            memref::STORE if ctx.is::<MemRef>(body.ty(body.operands(op)[0])) => {
                self.stores_memrefs = true;
                self.moves_buffers = true;
            }
            memref::VIEW => {
                let shape = ctx.shape(body.ty(body.result(op)));
                self.viewed.extend(shape.and_then(|(_, element)| types.value(element).ok()));
            }
            _ => {}
        }
    }
}

fn needs_lowering(types: Types, body: &Body, op: Op) -> bool {
    match body.kind(op) {
        cf::ASSERT | builtin::UNREALIZED_CONVERSION_CAST => true,
        func::CALL | func::CONSTANT => body.results(op).any(|it| types.changes(body.ty(it))),
        kind => matches!(kind.family(), Family::Upstream(_)),
    }
}

fn shares_buffers(kind: OpKind) -> bool {
    use memref::{ALLOCA, DIM, GET_GLOBAL, LOAD, STORE};
    kind.dialect() == Dialect::MemRef && !matches!(kind, ALLOCA | DIM | GET_GLOBAL | LOAD | STORE)
}

/// Whether `op` shows a `bf16` to EmitC, other than as a pointer to its bits.
pub(crate) fn needs_native_bf16(ctx: &Context, body: &Body, op: Op) -> bool {
    let mut types = body.results(op).chain(body.operands(op).iter().copied()).map(|it| body.ty(it));
    if body.kind(op) != builtin::UNREALIZED_CONVERSION_CAST {
        return body.kind(op).dialect() == Dialect::EmitC && types.any(|ty| ty == Type::BF16);
    }
    let is_bits = |it| ctx.pointee(body.ty(it)).is_some_and(|ty| ctx.unqualified(ty) == Type::U16);
    types.any(|ty| ctx.shape(ty).map_or(ty, |(_, element)| element) == Type::BF16)
        && !body.results(op).any(is_bits)
}
