//! Tail calls, which C does not promise.
//!
//! Only a cycle of them can use stack without bound. So the functions on each cycle become one
//! function, in which those calls are jumps. Any other tail call is a plain call.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use rustc_hash::FxHashMap;

use super::aggregates::zero;
use super::{Func, FunctionBuilder, Handle, ModuleBuilder, Value};
use crate::ops::{cf, func};
use crate::{
    Block, Body, Context, Cursor, Diagnostic, Item, Name, Op, OpSpec, Relation, Type, Visibility,
    key,
};

/// A call whose results the next op returns.
#[derive(Debug)]
pub(super) struct TailCall {
    caller: Name,
    callee: Name,
    op: Op,
    loc: crate::Loc,
}

/// Tail calls. Any number of them in a row take bounded stack, with every compiler and at every
/// level of optimisation. The caller's variables end at the call.
impl FunctionBuilder<'_, '_> {
    /// Returns what `function` returns. It is defined in this module, is not weak, and has the same
    /// results as this function.
    #[track_caller]
    pub fn tail_call(&mut self, function: Func, args: &[Value]) {
        self.terminate(func::RETURN, |this, end| {
            let (op, ctx) = (this.direct_call(function, args)?, this.ctx);
            end.operands.extend(this.body.results(op));
            if !end.operands.iter().map(|&it| this.body.ty(it)).eq(this.results.iter().copied()) {
                return Err(
                    "a tail call needs a function with the same results as its caller".into()
                );
            }
            let callee = this.body.attr(op, key::CALLEE).and_then(|it| ctx.as_symbol(it));
            let (caller, loc) = (ctx.name(this.name), this.module.loc);
            this.module.tail_calls.extend(callee.map(|callee| TailCall {
                caller,
                callee,
                op,
                loc,
            }));
            Ok(())
        });
    }

    /// Returns what the function at `pointer` returns. It is a [`tail_call`](Self::tail_call) if
    /// that function is among `candidates`, and otherwise a plain call, which takes stack.
    #[track_caller]
    pub fn tail_call_indirect(&mut self, pointer: Value, candidates: &[Func], args: &[Value]) {
        for &candidate in candidates {
            let is_candidate = self.value(|this| {
                let (ctx, (pointer, ty)) = (this.ctx, this.open_typed(pointer)?);
                let (symbol, types) = this.module.pointer_types(candidate)?;
                let Some(own) =
                    types.into_iter().flatten().next().filter(|_| types.contains(&Some(ty)))
                else {
                    return Err(
                        format!("a candidate is no function of type '{}'", ctx.show(ty)).into()
                    );
                };
                let mut at = this.cursor();
                let known = at.op(func::CONSTANT).attr(key::VALUE, symbol).value(own);
                let known = at.cast(known, ty);
                Ok(at.compare(Relation::Eq, pointer, known))
            });
            self.if_then(is_candidate, |this| this.tail_call(candidate, args));
        }
        let call = self.attempt(|this| this.indirect_call(pointer, args));
        let results =
            call.map(|call| self.body.results(call).map(|it| Value(Handle::Made(it, self.stamp))));
        self.ret(
            &results.map_or(vec![Value(Handle::Failed); self.results.len()], Iterator::collect),
        );
    }
}

impl ModuleBuilder<'_> {
    /// Turns each cycle of tail calls into jumps.
    pub(super) fn join_tail_calls(&mut self) {
        let calls = std::mem::take(&mut self.tail_calls);
        if calls.is_empty() {
            return;
        }
        let named =
            self.items.iter().enumerate().filter_map(|(index, item)| Some((item.name?, index)));
        let places: FxHashMap<Name, usize> = named.collect();
        // Two symbols of one name are for the verifier to report.
        if places.len() != self.items.iter().filter(|item| item.name.is_some()).count() {
            return;
        }
        let mut callees: FxHashMap<(usize, Op), usize> = FxHashMap::default();
        let mut edges = Vec::new();
        for call in calls {
            let (caller, callee) = (places[&call.caller], places[&call.callee]);
            if self.items[callee].body().is_none() || self.items[callee].has(key::PLAINC_WEAK) {
                let message = format!(
                    "'{}' may be defined in another file, so C cannot promise a tail call of it",
                    self.ctx.text(call.callee)
                );
                self.errors.push(
                    Diagnostic::error(call.loc, message).note("call it, and return its result"),
                );
                continue;
            }
            callees.insert((caller, call.op), callee);
            edges.push((caller as u32, callee as u32));
        }
        let graph = DiGraph::<(), ()>::from_edges(edges);
        for cycle in kosaraju_scc(&graph) {
            if cycle.len() > 1 || graph.contains_edge(cycle[0], cycle[0]) {
                let mut members: Vec<usize> = cycle.iter().map(|node| node.index()).collect();
                members.sort_unstable();
                Cycle { ctx: self.ctx, members, callees: &callees }.join(&mut self.items);
            }
        }
    }
}

/// Functions that can reach each other by tail calls.
struct Cycle<'a> {
    ctx: &'a Context,
    /// Their places among the items, in order.
    members: Vec<usize>,
    /// The place of the callee of each tail call.
    callees: &'a FxHashMap<(usize, Op), usize>,
}

impl Cycle<'_> {
    fn join(&self, items: &mut Vec<Item>) {
        let ctx = self.ctx;
        let signature = |member: usize| items[member].signature(ctx);
        let params: Vec<&[Type]> =
            self.members.iter().map(|&it| signature(it).map_or(&[][..], |it| &it.inputs)).collect();
        let results = signature(self.members[0]).map_or(&[][..], |it| &it.results);
        let (types, slots) = share_parameters(&params);
        let (first, is_alone) = (self.members[0], self.members.len() == 1);
        let loc = items[first].loc;

        let mut body = Body::with_params(&types);
        let given = body.args(body.entry()).to_vec();
        let starts: Vec<Block> =
            params.iter().map(|it| body.append_block(Body::ROOT, it)).collect();
        let entry = body.entry();
        let which = (!is_alone).then(|| body.add_arg(entry, Type::I32));
        let mut at = Cursor { loc, ..Cursor::new(ctx, &mut body, entry) };
        let mut dispatch =
            at.op(if is_alone { cf::BR } else { cf::SWITCH }).operands(which.as_slice());
        for (&start, slots) in starts.iter().zip(&slots) {
            dispatch =
                dispatch.edge(start, &slots.iter().map(|&slot| given[slot]).collect::<Vec<_>>());
        }
        if !is_alone {
            let cases: Vec<u8> = (1..starts.len() as i32).flat_map(i32::to_le_bytes).collect();
            let ty = ctx.vector(starts.len() as i64 - 1, Type::I32);
            dispatch = dispatch.attr(key::CASE_VALUES, ctx.dense_attr(ty, cases));
        }
        dispatch.build();
        for (&member, &start) in self.members.iter().zip(&starts) {
            body.set_block_hint(start, items[member].symbol(ctx));
            self.copy(member, &items[member], &mut body, start, &starts);
        }
        let Some(which) = which else {
            for (&param, inner) in given.iter().zip(body.args(starts[0]).to_vec()) {
                body.inherit_hint(param, inner);
            }
            items[first].content = body.into();
            return;
        };
        body.set_hint(which, "function");

        let name = ctx.name(&format!("{} and its tail calls", items[first].symbol(ctx)));
        for (number, (&member, slots)) in (0..).zip(self.members.iter().zip(&slots)) {
            let item = &mut items[member];
            let mut entry = Body::with_params(params[number as usize]);
            let (block, own) = (entry.entry(), entry.args(entry.entry()).to_vec());
            if let Some(old) = item.body() {
                own.iter()
                    .zip(old.args(old.entry()))
                    .for_each(|(&new, &it)| copy_hint(&mut entry, new, old, it));
            }
            let mut at = Cursor { loc: item.loc, ..Cursor::new(ctx, &mut entry, block) };
            let mut args = vec![None; types.len()];
            slots.iter().zip(own).for_each(|(&slot, value)| args[slot] = Some(value));
            let mut args: Vec<_> = args
                .iter()
                .zip(&types)
                .map(|(arg, &ty)| arg.unwrap_or_else(|| zero(&mut at, ty)))
                .collect();
            args.push(at.int(number, Type::I32));
            let call = at
                .op(func::CALL)
                .attr(key::CALLEE, ctx.symbol_attr(name))
                .operands(&args)
                .results(results)
                .build();
            let returned: Vec<_> = at.body.results(call).collect();
            at.op(func::RETURN).operands(&returned).build();
            item.content = entry.into();
        }
        let ty = ctx.function([&types[..], &[Type::I32]].concat(), results);
        let joined = Item::new(func::FUNC, loc).named(name, Visibility::Private);
        items.push(joined.with_attr(key::FUNCTION_TYPE, ctx.type_attr(ty)).with(body));
    }

    /// Copies the code of `item`, which is at the place `member`, into `body` from `start` on. Each
    /// member's code has its block in `starts`.
    fn copy(&self, member: usize, item: &Item, body: &mut Body, start: Block, starts: &[Block]) {
        let Some(old) = item.body() else { return };
        let mut values: SecondaryMap<crate::Value, PackedOption<crate::Value>> =
            SecondaryMap::new();
        let mut blocks: FxHashMap<Block, Block> = FxHashMap::default();
        let mut pair = |body: &mut Body, new: crate::Value, value: crate::Value| {
            values[value] = new.into();
            copy_hint(body, new, old, value);
        };
        for &block in old.blocks(Body::ROOT) {
            let types: Vec<Type> = old.args(block).iter().map(|&arg| old.ty(arg)).collect();
            let new =
                if block == old.entry() { start } else { body.append_block(Body::ROOT, &types) };
            old.block_hint(block).into_iter().for_each(|hint| body.set_block_hint(new, hint));
            body.args(new)
                .to_vec()
                .into_iter()
                .zip(old.args(block))
                .for_each(|(new, &arg)| pair(body, new, arg));
            blocks.insert(block, new);
        }
        let mut copied = Vec::new();
        let mut jumps = Vec::new();
        for &block in old.blocks(Body::ROOT) {
            let mut at = Cursor::new(self.ctx, body, blocks[&block]);
            for &op in old.ops(block) {
                let callee = self.callees.get(&(member, op));
                if let Some(number) = callee.and_then(|it| self.members.binary_search(it).ok()) {
                    jumps.push((at.block, op, starts[number]));
                    break;
                }
                let mut spec: OpSpec = old.spec(op);
                spec.edges.iter_mut().for_each(|edge| edge.target = blocks[&edge.target]);
                let new = at.append(&spec);
                at.body
                    .results(new)
                    .zip(old.results(op))
                    .for_each(|(new, value)| pair(at.body, new, value));
                copied.push(new);
            }
        }
        // A value from a block that was dropped has no copy, and is for the verifier to report.
        let missing = body.placeholder(Type::NONE);
        let copy_of = |value| values[value].expand().unwrap_or(missing);
        copied.into_iter().for_each(|op| body.map_inputs(op, copy_of));
        for (block, call, target) in jumps {
            let types: Vec<Type> = body.args(target).iter().map(|&arg| body.ty(arg)).collect();
            let mut at = Cursor { loc: old.loc(call), ..Cursor::new(self.ctx, body, block) };
            let args = old.operands(call).iter().zip(types);
            let args: Vec<_> = args.map(|(&arg, ty)| at.cast(copy_of(arg), ty)).collect();
            at.branch(target, &args);
        }
    }
}

fn copy_hint(body: &mut Body, new: crate::Value, old: &Body, value: crate::Value) {
    old.hint(value).into_iter().for_each(|hint| body.set_hint(new, hint));
}

/// The fewest parameters that can carry those of any one of `functions`, and for each function
/// which of them it uses.
fn share_parameters(functions: &[&[Type]]) -> (Vec<Type>, Vec<Vec<usize>>) {
    let (mut types, mut slots) = (Vec::new(), FxHashMap::default());
    let of_function = |params: &&[Type]| {
        let mut counts: FxHashMap<Type, usize> = FxHashMap::default();
        let slot = |&ty: &Type| {
            let count = *counts.entry(ty).and_modify(|count| *count += 1).or_insert(0);
            *slots.entry((ty, count)).or_insert_with(|| {
                types.push(ty);
                types.len() - 1
            })
        };
        params.iter().map(slot).collect()
    };
    let used = functions.iter().map(of_function).collect();
    (types, used)
}
