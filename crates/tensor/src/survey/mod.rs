//! Walks a function once, in order, and makes its [`Graph`]. On the way it expands ops, works out
//! sizes, and folds what is constant. Then it removes dead `channels`.
//!
//! A tensor's type is made as static as its sizes are, and a cast that adds nothing is dropped. So
//! afterwards a tensor's type may be more exact than its user states.

mod blocks;
mod channels;
mod constants;
mod control;
mod gathers;
mod generic;
mod numbers;
mod tensors;

use cranelift_entity::SecondaryMap;
use plainc_ir::ops::{Dialect, StructuredFamily, arith, bufferization, func, ub};
use plainc_ir::types::{DYNAMIC, builtin::Tensor as TensorType};
use plainc_ir::{Block, Body, Context, Cursor, Family, Op, Region, Value};

use crate::build::{Build, Size, shape_of};
use crate::expand::Expansion;
use crate::graph::{Graph, Node, Tensor, count};
use crate::renames::Renames;
use crate::{Options, Outcome, is_tensor, refusal, stand_for};

/// The most dimensions of a tensor, and loops of an op. Each becomes a level of nesting.
const MAX_RANK: usize = 64;

struct Survey<'a> {
    at: Cursor<'a>,
    options: Options<'a>,
    graph: Graph,
    renames: Renames,
    origins: control::Origins,
    /// How often the input uses each value.
    uses: SecondaryMap<Value, u32>,
    /// A block in no region, where expansions are built.
    scratch: Block,
    /// The op that the input has where the walk is, for messages.
    source_op: Option<Op>,
}

pub(crate) fn run(ctx: &Context, body: &mut Body, options: Options) -> Outcome<Graph> {
    let (uses, scratch) = (body.use_counts(), body.create_block());
    let (graph, renames, origins, source_op) = Default::default();
    let at = Cursor::new(ctx, body, scratch);
    let mut survey = Survey { at, options, graph, renames, origins, uses, scratch, source_op };
    survey.region(Body::ROOT)?;
    if options.optimise {
        survey.remove_dead_channels()?;
    }
    Ok(survey.graph)
}

impl Survey<'_> {
    fn region(&mut self, region: Region) -> Outcome {
        if self.at.body.blocks(region).len() > 1 {
            blocks::pass_tensors_along_edges(self.at.ctx, self.at.body, region, &self.renames);
        }
        self.at.body.blocks(region).to_vec().into_iter().try_for_each(|block| self.block(block))
    }

    fn block(&mut self, block: Block) -> Outcome {
        let ops = std::mem::take(self.at.body.ops_mut(block));
        let outer = (std::mem::replace(&mut self.at.block, block), self.at.loc, self.source_op);
        for arg in self.at.body.args(block).to_vec() {
            self.define_opaque(arg, Node::Given)?;
        }
        for op in ops {
            self.source_op = Some(op);
            self.op(op)?;
        }
        (self.at.block, self.at.loc, self.source_op) = outer;
        Ok(())
    }

    fn op(&mut self, op: Op) -> Outcome {
        self.at.loc = self.at.body.loc(op);
        self.at.body.map_inputs(op, |value| self.renames.resolve(value));
        if self.fold_number(op) || self.rewrite(op, |expansion| expansion.expand())? {
            return Ok(());
        }
        let (body, kind) = (&*self.at.body, self.at.body.kind(op));
        let gives_tensor = body.results(op).any(|result| self.is_tensor(result));
        let first_tensor = body.operands(op).iter().copied().find(|&it| self.is_tensor(it));
        match (kind.family(), first_tensor) {
            (Family::Structured(StructuredFamily::Loops(_)), _) => self.generic(op),
            (Family::Structured(StructuredFamily::Tensor(family)), _) => self.tensor_op(op, family),
            _ if !body.regions(op).is_empty() => self.control(op),
            (_, None) if !gives_tensor => {
                self.at.keep(op);
                Ok(())
            }
            _ if kind == arith::CONSTANT => self.constant(op),
            _ if kind == ub::POISON => {
                let shape = self.at.shape(self.at.body.result(op)).0;
                let sizes = shape.iter().map(|&size| Size::Fixed(size.max(0))).collect();
                self.define_result(op, sizes, Node::Empty)
            }
            (_, Some(updated)) if kind.dialect() == Dialect::Vector && gives_tensor => {
                self.define_result(op, self.graph.sizes(updated).to_vec(), Node::Updated(updated))
            }
            _ if kind.is_terminator()
                || matches!(kind, func::CALL | func::CALL_INDIRECT | bufferization::TO_TENSOR)
                || (!gives_tensor
                    && matches!(kind.dialect(), Dialect::Vector | Dialect::Bufferization)) =>
            {
                self.at.keep(op);
                self.at.body.results(op).try_for_each(|it| self.define_opaque(it, Node::Given))
            }
            _ if matches!(
                kind.dialect(),
                Dialect::Arith | Dialect::Math | Dialect::Bufferization
            ) =>
            {
                self.refuse("needs tensors of known rank")
            }
            _ => self.refuse("cannot take or give a tensor here"),
        }
    }

    /// Lets `build` append ops in place of `op`, and surveys those. Says whether it did.
    fn rewrite(
        &mut self,
        op: Op,
        build: impl FnOnce(&mut Expansion) -> Option<Vec<Value>>,
    ) -> Outcome<bool> {
        let block = std::mem::replace(&mut self.at.block, self.scratch);
        let mut values = build(&mut Expansion { at: &mut self.at, renames: &mut self.renames, op });
        for (value, result) in values.iter_mut().flatten().zip(self.at.body.results(op)) {
            if self.is_tensor(result) {
                *value = self.at.tensor_cast(*value, self.at.ty(result));
            }
        }
        self.at.block = block;
        let ops = std::mem::take(self.at.body.ops_mut(self.scratch));
        let Some(values) = values else { return Ok(false) };
        if self.options.needs_static_shapes {
            stand_for(self.at.ctx, self.at.body, &ops, op);
        }
        ops.into_iter().try_for_each(|op| self.op(op))?;
        self.at.body.results(op).zip(values).for_each(|(old, new)| self.replace(old, new));
        Ok(true)
    }

    fn replace(&mut self, old: Value, new: Value) {
        let new = self.renames.resolve(new);
        self.renames.insert(old, new);
        if self.is_tensor(new) {
            if !matches!(self.graph.node(new), Node::Constant(_)) {
                self.at.body.inherit_hint(new, old);
            }
            self.uses[new] = (self.uses[new] + self.uses[old]).saturating_sub(1);
        }
    }

    fn is_tensor(&self, value: Value) -> bool {
        is_tensor(self.at.ctx, self.at.ty(value))
    }

    fn is_ranked(&self, value: Value) -> bool {
        self.at.ctx.shape(self.at.ty(value)).is_some()
    }

    /// The sizes of a tensor, a memref or a number.
    fn sizes(&mut self, value: Value) -> Vec<Size> {
        if self.is_tensor(value) { self.graph.sizes(value).to_vec() } else { self.at.sizes(value) }
    }

    /// Records `value`, if it is a tensor and is not known yet, with sizes that its buffer has.
    fn define_opaque(&mut self, value: Value, node: Node) -> Outcome {
        if !self.is_tensor(value) || self.graph.has(value) {
            return Ok(());
        }
        let sizes = self.at.sizes(value);
        self.define(value, sizes, node)
    }

    /// Keeps `op`, and records its result.
    fn define_result(&mut self, op: Op, sizes: Vec<Size>, node: Node) -> Outcome {
        self.at.keep(op);
        self.define(self.at.body.result(op), sizes, node)
    }

    fn define(&mut self, value: Value, sizes: Vec<Size>, node: Node) -> Outcome {
        let sizes = self.refined(value, sizes)?;
        if let Some(TensorType { element, .. }) = self.at.ctx.get(self.at.ty(value))
            && self.at.shape(value).0.contains(&DYNAMIC)
        {
            self.at.body.set_type(value, self.at.ctx.tensor(shape_of(&sizes), *element));
        }
        self.graph.tensors.insert(value, Tensor { sizes, node });
        Ok(())
    }

    /// `sizes`, with those that the type of `value` states.
    fn refined(&mut self, value: Value, mut sizes: Vec<Size>) -> Outcome<Vec<Size>> {
        let (ctx, stated) = (self.at.ctx, self.at.ty(value));
        let (shape, element) = self.at.shape(value);
        if is_tensor(ctx, element) && element != stated {
            return self.refuse("has a tensor of tensors");
        }
        if sizes.len() > MAX_RANK {
            return self.refuse(format!("has a tensor of more than {MAX_RANK} dimensions"));
        }
        if let Some(size) = sizes.iter().filter_map(|size| size.fixed()).find(|&size| size < 0) {
            return self.misfit(format!("gives a tensor with the size {size}"));
        }
        if sizes.iter().all(|size| size.fixed() > Some(0)) && count(&sizes).is_none() {
            return self.refuse("has a tensor with too many elements to count");
        }
        let differ = |(size, &stated): (&Size, &i64)| {
            size.fixed().is_some_and(|size| stated != DYNAMIC && size != stated)
        };
        if shape.len() != sizes.len() || sizes.iter().zip(shape).any(differ) {
            let found = ctx.show(ctx.tensor(shape_of(&sizes), element));
            return self.misfit(format!("has '{found}' where it needs '{}'", ctx.show(stated)));
        }
        let known = sizes.iter_mut().zip(shape).filter(|(_, stated)| **stated != DYNAMIC);
        known.for_each(|(size, &stated)| *size = Size::Fixed(stated));
        Ok(sizes)
    }

    fn refuse<T>(&self, message: impl std::fmt::Display) -> Outcome<T> {
        Err(refusal(self.at.ctx, self.at.body, self.source_op, message))
    }

    /// Refuses sizes that contradict each other.
    fn misfit<T>(&self, message: String) -> Outcome<T> {
        match self.options.input_shapes {
            [] => self.refuse(message),
            _ => self.refuse(format!("{message}, given --input-shape")),
        }
    }
}
