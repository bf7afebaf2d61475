//! Finds what each function needs, with all that it calls, and what of the module is used.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use plainc_ir::graph::Cfg;
use plainc_ir::ops::vm::{self, Instance, Memory, Slot, VmFamily};
use plainc_ir::{Body, Context, Family, Item, Op, Scalar, Type, Value, key};
use rayon::prelude::*;

use super::c;
use super::hal::Builtin;
use super::names::Names;
use super::plan::{Function, Plan, Symbol};
use super::prepare::INIT;
use super::stack::frame_bytes;
use crate::Abi;

/// An import may fail, and may call back into the instance.
const CALL_OF_HOST: Memory = Memory::reading(&[]).showing_the_host();

/// What the ops of one function do, apart from the functions that they call.
#[derive(Default)]
struct Summary {
    cfg: Option<Cfg>,
    needs_state: bool,
    can_fail: bool,
    sets_ref_globals: bool,
    /// Whether it stores a ref in a global itself.
    stores_refs: bool,
    /// Whether it may own a ref, or take one out of a list, and so run a destructor of the host's.
    may_free: bool,
    nests_lists: bool,
    frame_bytes: u64,
    callees: Vec<usize>,
    called_imports: Vec<usize>,
    queried_imports: Vec<usize>,
    rodata: Vec<usize>,
    /// The C types of the globals that it reaches by address.
    addressed: Vec<Type>,
}

/// Fills in the plan's functions, and names the helpers that they need.
pub(super) fn summarise(plan: &mut Plan, functions: &[&Item], names: &mut Names) {
    let summarise = |(item, function): (&&Item, &Function)| match function.is_bypassed() {
        true => Summary::default(),
        false => Summary::of(plan, item),
    };
    let mut summaries: Vec<Summary> =
        (functions.par_iter().zip(&plan.functions)).map(summarise).collect();
    if mark_used(plan, &summaries) {
        // A destructor may call the export that does so.
        summaries.iter_mut().for_each(|summary| summary.sets_ref_globals |= summary.may_free);
    }
    propagate(plan, &summaries);
    choose_public(plan, &summaries);
    for (index, summary) in summaries.into_iter().enumerate() {
        if plan.functions[index].is_used {
            record_uses(plan, &summary, names);
        }
        plan.functions[index].cfg = summary.cfg;
    }
}

/// Whether the division or remainder `op` must test its divisor.
pub(super) fn may_divide_by_zero(ctx: &Context, body: &Body, op: Op) -> bool {
    let Family::Vm(VmFamily::Scalar(Scalar::Div(_) | Scalar::Rem(_), ..)) = body.kind(op).family()
    else {
        return false;
    };
    !is_proved(body, op) && body.fold_int(ctx, body.operands(op)[1]).is_none_or(|it| it == 0)
}

/// Whether the optimiser has shown that `op` needs no check.
pub(super) fn is_proved(body: &Body, op: Op) -> bool {
    body.attr(op, key::PLAINC_PROVED).is_some()
}

/// The name of the type that the cast `op` must check for, if it must.
pub(super) fn cast_check<'c>(ctx: &'c Context, body: &Body, op: Op) -> Option<&'c str> {
    c::ref_type_name(ctx, body.ty(body.result(op)))
}

/// The index of the rodata that `value` is a buffer over, if it plainly is one.
pub(super) fn rodata_of(plan: &Plan, body: &Body, value: Value) -> Option<usize> {
    let source = body.defining_op(value).filter(|&op| body.kind(op) == vm::CONST_REF_RODATA)?;
    let Symbol::Rodata(index) = plan.symbol(body.attr(source, key::RODATA))? else { return None };
    Some(index)
}

impl Summary {
    fn of(plan: &Plan, function: &Item) -> Self {
        let mut summary = Self { frame_bytes: frame_bytes(plan.ctx, function), ..Self::default() };
        let Some(body) = function.body() else {
            return summary;
        };
        let cfg = Cfg::new(body, Body::ROOT);
        for &block in cfg.blocks() {
            body.ops(block).iter().for_each(|&op| summary.add(plan, body, op));
        }
        Self { cfg: Some(cfg), ..summary }
    }

    fn add(&mut self, plan: &Plan, body: &Body, op: Op) {
        let kind = body.kind(op);
        let mut asserts = false;
        match plan.symbol(body.attr(op, key::CALLEE)) {
            Some(Symbol::Function(callee)) => self.callees.push(callee),
            Some(Symbol::Import(import)) => {
                let builtin = plan.imports[import].builtin;
                self.called_imports.extend(builtin.is_none().then_some(import));
                self.add_memory(builtin.map_or(CALL_OF_HOST, Builtin::memory), false);
                asserts = builtin == Some(Builtin::Assert);
            }
            _ => {}
        }
        if kind != vm::DISCARD_REFS && !plan.rodata.is_empty() {
            // The name in an assertion becomes a part of its message.
            let used = body.inputs(op).enumerate().filter(|it| !(asserts && it.0 == 1));
            self.rodata.extend(used.filter_map(|(_, value)| rodata_of(plan, body, value)));
        }
        if let Family::Vm(family) = kind.family() {
            self.add_memory(family.memory(), is_proved(body, op));
            self.add_special(plan, body, op, family);
        }
    }

    fn add_memory(&mut self, memory: Memory, is_proved: bool) {
        self.needs_state |= memory.instance != Instance::Unused;
        self.can_fail |= memory.may_fail && !is_proved;
        self.sets_ref_globals |= memory.instance == Instance::Changed;
        self.stores_refs |= memory.instance == Instance::Changed && memory.keeps.is_some();
        self.may_free |= memory.allocates || memory.keeps.is_some();
    }

    /// What depends on more than an op's family.
    fn add_special(&mut self, plan: &Plan, body: &Body, op: Op, family: VmFamily) {
        use VmFamily::*;
        let c_type = |slot| if let Slot::Number(ty) = slot { ty } else { plan.types.reference };
        match family {
            GlobalLoadIndirect(slot) | GlobalStoreIndirect(slot) => {
                self.addressed.push(c_type(slot))
            }
            ImportResolved => {
                if let Some(Symbol::Import(index)) = plan.symbol(body.attr(op, key::IMPORT))
                    && plan.imports[index].is_optional()
                    && plan.imports[index].builtin.is_none()
                {
                    self.queried_imports.push(index);
                    self.needs_state = true;
                }
            }
            RefCast if cast_check(plan.ctx, body, op).is_some() => {
                (self.needs_state, self.can_fail) = (true, true);
            }
            RodataRef => self.needs_state |= plan.abi != Abi::Standalone,
            ListReserve | ListResize => self.needs_state |= plan.no_malloc,
            ListGet(Slot::Ref) => self.may_free = true,
            ListSet(Slot::Ref) => self.nests_lists = true,
            Scalar(..) => self.can_fail |= may_divide_by_zero(plan.ctx, body, op),
            _ => {}
        }
    }
}

/// Marks the functions that the exports lead to. Says whether one may replace a global's ref once
/// the instance has been created.
fn mark_used(plan: &mut Plan, summaries: &[Summary]) -> bool {
    let mut mark_from = |is_start_up: bool| {
        let exports = plan.exports.iter().filter(|it| (it.name == INIT) == is_start_up);
        let mut pending: Vec<usize> = exports.map(|export| export.function).collect();
        let mut stores_refs = false;
        while let Some(index) = pending.pop() {
            if !std::mem::replace(&mut plan.functions[index].is_used, true) {
                pending.extend(&summaries[index].callees);
                stores_refs |= summaries[index].stores_refs;
            }
        }
        stores_refs
    };
    let stores_later = mark_from(false);
    mark_from(true);
    stores_later
}

/// Gives each function the needs of its callees. A recursive one counts its stack in the state.
fn propagate(plan: &mut Plan, summaries: &[Summary]) {
    let mut graph = DiGraph::<(), ()>::new();
    summaries.iter().for_each(|_| _ = graph.add_node(()));
    for (caller, summary) in summaries.iter().enumerate() {
        for &callee in &summary.callees {
            graph.add_edge(NodeIndex::new(caller), NodeIndex::new(callee), ());
        }
    }
    // Callees come first. Those in the same group still have no needs, so they add none.
    for (number, group) in kosaraju_scc(&graph).into_iter().enumerate() {
        let is_cycle = group.len() > 1 || graph.contains_edge(group[0], group[0]);
        let (mut needs_state, mut can_fail, mut sets_ref_globals) = (is_cycle, is_cycle, false);
        let mut frames = Vec::new();
        for summary in group.iter().map(|member| &summaries[member.index()]) {
            let callees = || summary.callees.iter().map(|&callee| &plan.functions[callee]);
            needs_state |= summary.needs_state || callees().any(|it| it.needs_state);
            can_fail |= summary.can_fail || callees().any(|it| it.can_fail);
            sets_ref_globals |= summary.sets_ref_globals || callees().any(|it| it.sets_ref_globals);
            frames
                .push(summary.frame_bytes + callees().map(|it| it.frame_bytes).max().unwrap_or(0));
        }
        for (member, frame_bytes) in group.iter().zip(frames) {
            let function = &mut plan.functions[member.index()];
            (function.needs_state, function.can_fail) = (needs_state, can_fail);
            (function.sets_ref_globals, function.frame_bytes) = (sets_ref_globals, frame_bytes);
            function.cycle = is_cycle.then_some(number);
        }
    }
}

/// An entry point takes the state and returns a status. A function can be its own entry point if
/// it does so anyway, or if nothing else calls it.
fn choose_public(plan: &mut Plan, summaries: &[Summary]) {
    let mut is_called = vec![false; summaries.len()];
    summaries.iter().flat_map(|it| &it.callees).for_each(|&callee| is_called[callee] = true);
    for export in &plan.exports {
        let (Some(name), function) = (&export.c_name, &mut plan.functions[export.function]) else {
            continue;
        };
        let fits = function.needs_state && function.can_fail;
        if !function.is_public && (fits || !is_called[export.function]) {
            (function.is_public, function.needs_state, function.can_fail) = (true, true, true);
            function.c_name = name.clone();
        }
    }
}

fn record_uses(plan: &mut Plan, summary: &Summary, names: &mut Names) {
    let mut claim = |what: &str, whose: &str| names.claim(&plan.prefix, &format!("{what}_{whose}"));
    for &index in &summary.called_imports {
        let import = &mut plan.imports[index];
        import.c_name.get_or_insert_with(|| claim("call", &import.name));
    }
    for &index in &summary.queried_imports {
        let import = &mut plan.imports[index];
        import.resolved_name.get_or_insert_with(|| claim("has", &import.name));
    }
    for &ty in &summary.addressed {
        let kind = if ty == plan.types.reference { "ref" } else { c::suffix(ty) };
        plan.accessors.entry(ty).or_insert_with(|| claim("find_global", kind));
    }
    summary.rodata.iter().for_each(|&index| plan.rodata[index].is_used = true);
    plan.nests_lists |= summary.nests_lists;
}

/// Whether `op` may take memory or time enough that dead refs are worth releasing before it.
pub(super) fn may_allocate(body: &Body, op: Op) -> bool {
    matches!(body.kind(op).family(), Family::Vm(family) if family.memory().allocates)
}
