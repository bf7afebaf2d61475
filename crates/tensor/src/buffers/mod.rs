//! Rewrites a function over tensors as one over memrefs, in one walk.
//!
//! Each stored tensor gets a buffer where it is defined. A buffer counts the tensors in it that are
//! still needed. The op that brings the count to zero may overwrite it, and if it does not, the
//! buffer is freed right after. A block only ever writes to buffers that it holds.

mod calls;
mod control;
mod element;
mod index;
mod layers;
mod memory;
mod nests;
mod slices;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use plainc_ir::ops::{BufferFamily, StructuredFamily, func, memref, tensor};
use plainc_ir::types::builtin::Function;
use plainc_ir::{
    Attr, Block, Body, Context, Cursor, Effect, Family, Name, Op, Region, Type, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::build::{Build, Size};
use crate::constants::Constants;
use crate::fusion::{Fate, Fates};
use crate::graph::{Graph, Node};
use crate::liveness::{Liveness, runs};
use crate::renames::Renames;
use crate::{Options, Outcome, buffer_type, is_output, refusal};
use control::Target;
use memory::{Buffer, BufferData, Holdings, Stored};

/// The type over tensors of each function that has one.
pub(crate) type Signatures = FxHashMap<Name, Callee>;

#[derive(Clone, Copy)]
pub(crate) struct Callee {
    pub(crate) ty: Type,
    pub(crate) has_body: bool,
}

struct Lowering<'a> {
    at: Cursor<'a>,
    options: Options<'a>,
    signatures: &'a Signatures,
    graph: &'a Graph,
    fates: &'a Fates,
    liveness: &'a Liveness,
    /// The op being lowered.
    op: Option<Op>,
    /// Counts the ops that have been begun.
    clock: usize,
    /// The clock when `op` was begun.
    op_start: usize,
    buffers: PrimaryMap<Buffer, BufferData>,
    places: FxHashMap<Value, Stored>,
    holdings: Holdings,
    nest: element::Nest<'a>,
    renames: Renames,
    /// A block whose ops will start the function.
    prologue: Block,
    indices: FxHashMap<i64, Value>,
    globals: FxHashMap<Attr, Value>,
    constants: Constants,
    /// The blocks that have been put on edges, and are in no region yet.
    edge_blocks: Vec<Block>,
    /// The type that each value of a function type had.
    function_types: FxHashMap<Value, Type>,
    escaping: FxHashSet<Value>,
}

/// Lowers `body`, whose function returns `results`. Gives the constants that it reads.
pub(crate) fn lower(
    ctx: &Context,
    body: &mut Body,
    graph: &Graph,
    results: &[Type],
    signatures: &Signatures,
    options: Options,
) -> Outcome<Constants> {
    let fates = &crate::fusion::plan(ctx, body, graph, options.optimise);
    let liveness = &Liveness::new(body, graph, fates);
    let (escaping, prologue) = (calls::escaping(ctx, body), body.create_block());
    let (op, clock, op_start, buffers, places, holdings, nest, renames) = Default::default();
    let (indices, globals, constants, edge_blocks, function_types) = Default::default();
    let at = Cursor::new(ctx, body, prologue);
    let mut lowering = Lowering {
        at,
        options,
        signatures,
        graph,
        fates,
        liveness,
        op,
        clock,
        op_start,
        buffers,
        places,
        holdings,
        nest,
        renames,
        prologue,
        indices,
        globals,
        constants,
        edge_blocks,
        function_types,
        escaping,
    };
    lowering.function(results)?;
    Ok(lowering.constants)
}

impl<'a> Lowering<'a> {
    fn function(&mut self, results: &[Type]) -> Outcome {
        let ctx = self.at.ctx;
        let target = |&ty: &Type| match is_output(ctx, ty) {
            true => {
                let memref = self.at.body.add_arg(self.prologue, buffer_type(ctx, ty));
                Target::Buffer(self.output(memref))
            }
            false => Target::Operand(ty),
        };
        let targets: Vec<Target> = results.iter().map(target).collect();
        self.region(Body::ROOT, &targets)?;
        let body = &mut *self.at.body;
        let entry = body.entry();
        body.set_args(entry, &[body.args(entry), body.args(self.prologue)].concat());
        let prologue = std::mem::take(body.ops_mut(self.prologue));
        body.ops_mut(entry).splice(..0, prologue);
        self.renames.apply(body);
        let mut uses = body.use_counts();
        remove_unused(body, Body::ROOT, &mut uses);
        Ok(())
    }

    /// Begins `op`. The tensors that it reads for the last time no longer hold their buffers.
    fn start(&mut self, op: Op) {
        self.clock += 1;
        (self.op, self.op_start, self.at.loc) = (Some(op), self.clock, self.at.body.loc(op));
        for tensor in self.liveness.last_uses.get(&op).into_iter().flatten() {
            self.places.get(tensor).copied().into_iter().for_each(|stored| self.release(stored));
        }
    }

    fn lower(&mut self, op: Op) -> Outcome {
        let graph = self.graph;
        if !runs(self.at.body, graph, self.fates, op) {
            return Ok(());
        }
        self.start(op);
        let result = self.at.body.results(op).next().filter(|&result| graph.has(result));
        match (graph.generics.get(&op), result) {
            (Some(generic), _) => self.store_generic(generic)?,
            (_, Some(result)) if !graph.node(result).is_opaque() => self.define(op, result)?,
            _ => self.other(op)?,
        }
        self.free_unused();
        Ok(())
    }

    /// Stores `tensor`, which is the result of `op`.
    fn define(&mut self, op: Op, tensor: Value) -> Outcome {
        let stored = match *self.graph.node(tensor) {
            Node::Constant(_) => return Ok(()),
            Node::Listed => self.list(tensor, op)?,
            Node::Inserted { part, whole, ref window } => self.insert(part, whole, window)?,
            Node::Reshaped { source, .. } => {
                let source = self.hold(source);
                let ty = buffer_type(self.at.ctx, self.at.ty(tensor));
                match self.at.body.kind(op) == tensor::CAST
                    && self.at.ctx.shape(self.at.ty(source.memref)).is_none()
                {
                    true => Stored { memref: self.at.memref_cast(source.memref, ty), ..source },
                    false => self.reshaped(source, tensor),
                }
            }
            Node::Updated(whole) => {
                let (target, mut spec) = (self.writable(whole)?, self.at.body.spec(op));
                spec.operands
                    .iter_mut()
                    .filter(|it| **it == whole)
                    .for_each(|it| *it = target.memref);
                spec.results.clear();
                spec.kind = if spec.kind == tensor::INSERT { memref::STORE } else { spec.kind };
                self.at.append(&spec);
                target
            }
            _ => self.materialise(tensor)?,
        };
        self.bind(tensor, stored);
        Ok(())
    }

    /// An op that gives no tensor, or none that the graph describes.
    fn other(&mut self, op: Op) -> Outcome {
        let (kind, operands) = (self.at.body.kind(op), self.at.body.operands(op).to_vec());
        match kind.family() {
            Family::Structured(StructuredFamily::Buffer(BufferFamily::ToBuffer)) => {
                return self.expose(op, operands[0]);
            }
            Family::Structured(StructuredFamily::Buffer(BufferFamily::ToTensor)) => {
                self.borrow(operands[0], self.at.body.result(op));
                return Ok(());
            }
            Family::Structured(StructuredFamily::Buffer(_)) => {
                return self.refuse("needs a known rank");
            }
            _ if !self.at.body.regions(op).is_empty() => return self.control(op),
            _ => {}
        }
        match kind {
            func::CALL | func::CALL_INDIRECT => return self.call(op),
            tensor::EXTRACT => {
                self.nest = Default::default();
                let index: Vec<_> = operands[1..].iter().map(|&it| self.index_of(it)).collect();
                let (old, new) = (self.at.body.result(op), self.element(operands[0], &index));
                self.at.body.inherit_hint(new, old);
                self.renames.insert(old, new);
                return Ok(());
            }
            tensor::DIM => self.at.body.set_kind(op, memref::DIM),
            tensor::RANK => self.at.body.set_kind(op, memref::RANK),
            _ => {}
        }
        for (position, operand) in
            operands.into_iter().enumerate().filter(|it| self.graph.has(it.1))
        {
            self.at.body.operands_mut(op)[position] = match self.graph.node(operand) {
                Node::Sliced { source, window } if self.fates[operand] == Fate::Fused => {
                    let whole = self.stored(*source).memref;
                    self.subview(whole, &window.slice)
                }
                _ => self.stored(operand).memref,
            };
        }
        self.at.body.results(op).for_each(|result| self.retype(result));
        self.at.keep(op);
        Ok(())
    }

    /// Gives a value that is a function over tensors the type of that function over memrefs.
    fn retype(&mut self, value: Value) {
        let ty = self.at.ty(value);
        if !ty.is_common() && self.at.ctx.is::<Function>(ty) {
            self.function_types.insert(value, ty);
            self.at.body.set_type(value, buffer_type(self.at.ctx, ty));
        }
    }

    /// Calls `build` to append to another block.
    fn in_block<T>(&mut self, block: Block, build: impl FnOnce(&mut Self) -> T) -> T {
        let block = std::mem::replace(&mut self.at.block, block);
        let built = build(self);
        self.at.block = block;
        built
    }

    fn size_value(&mut self, size: Size) -> Value {
        let Size::Fixed(size) = size else { return self.at.size_value(size) };
        self.indices.get(&size).copied().unwrap_or_else(|| {
            let value = self.in_block(self.prologue, |this| this.at.index(size));
            *self.indices.entry(size).or_insert(value)
        })
    }

    /// The memref of `tensor`, which is the constant `value`.
    fn global(&mut self, tensor: Value, value: Attr) -> Value {
        self.globals.get(&value).copied().unwrap_or_else(|| {
            let ty = buffer_type(self.at.ctx, self.at.ty(tensor));
            let memref =
                self.in_block(self.prologue, |this| this.at.op(memref::GET_GLOBAL).value(ty));
            self.constants.add(value, memref, self.at.body.hint(tensor));
            *self.globals.entry(value).or_insert(memref)
        })
    }

    fn refuse<T>(&self, message: &str) -> Outcome<T> {
        Err(refusal(self.at.ctx, self.at.body, self.op, message))
    }
}

/// Removes the ops that only give values which nothing uses.
fn remove_unused(body: &mut Body, region: Region, uses: &mut SecondaryMap<Value, u32>) {
    for block in body.blocks(region).to_vec().into_iter().rev() {
        let mut kept = Vec::new();
        for op in std::mem::take(body.ops_mut(block)).into_iter().rev() {
            let kind = body.kind(op);
            let is_idle =
                matches!(kind.effect(), Effect::Constant | Effect::Pure) || kind == memref::LOAD;
            if is_idle
                && body.results(op).len() > 0
                && body.results(op).all(|result| uses[result] == 0)
            {
                body.inputs(op).for_each(|input| uses[input] -= 1);
                continue;
            }
            body.regions(op)
                .to_vec()
                .into_iter()
                .for_each(|inner| remove_unused(body, inner, uses));
            kept.push(op);
        }
        kept.reverse();
        *body.ops_mut(block) = kept;
    }
}
