//! Tensors that pass to other functions, and into memrefs.

use plainc_ir::ops::{Layout, func, memref, scf};
use plainc_ir::types::DYNAMIC;
use plainc_ir::types::builtin::{Function, MemRef};
use plainc_ir::{Body, Context, Op, Type, Value, key};
use rustc_hash::FxHashSet;

use super::Lowering;
use super::control::Target;
use super::memory::Stored;
use crate::build::Build;
use crate::{Outcome, buffer_type, is_output, is_tensor};

impl Lowering<'_> {
    pub(super) fn call(&mut self, op: Op) -> Outcome {
        let (ctx, mut spec) = (self.at.ctx, self.at.body.spec(op));
        let first = usize::from(spec.kind == func::CALL_INDIRECT);
        let callee = spec
            .attrs
            .get(key::CALLEE)
            .and_then(|it| self.signatures.get(&ctx.as_symbol(it)?).copied());
        let stated = |&it: &Value| self.function_types.get(&it).copied().unwrap_or(self.at.ty(it));
        let signature =
            if first == 0 { callee.map(|it| it.ty) } else { spec.operands.first().map(stated) };
        let Some(Function { inputs, results: types }) = signature.and_then(|ty| ctx.get(ty)) else {
            let has_tensor = spec
                .operands
                .iter()
                .copied()
                .chain(self.at.body.results(op))
                .any(|it| self.graph.has(it));
            self.at.keep(op);
            return if has_tensor {
                self.refuse("cannot pass a tensor to this function")
            } else {
                Ok(())
            };
        };
        for (operand, &ty) in spec.operands[first..].iter_mut().zip(inputs) {
            if self.graph.has(*operand) {
                let memref = self.stored(*operand).memref;
                *operand = self.at.memref_cast(memref, buffer_type(ctx, ty));
            }
        }
        let (results, mut targets): (Vec<Value>, _) =
            (self.at.body.results(op).collect(), Vec::new());
        spec.results.clear();
        for (&result, &ty) in results.iter().zip(types) {
            if is_output(ctx, ty) {
                let stored = self.allocate(result)?;
                spec.operands.push(stored.memref);
                targets.push(Target::Buffer(stored));
            } else {
                spec.results.push(buffer_type(ctx, ty));
                targets.push(Target::Operand(ty));
            }
        }
        for key in [key::ARG_ATTRS, key::RES_ATTRS] {
            spec.attrs.remove(key);
        }
        let mut call = self.at.append(&spec);
        if !callee.is_some_and(|it| it.has_body) && !self.options.needs_static_shapes {
            let returned = Vec::from_iter(types.iter().filter(|&&ty| !is_output(ctx, ty)));
            call = self.moved_home(call, &returned);
        }
        self.take_results(&results, &targets, call);
        Ok(())
    }

    /// An op that gives the results of `call`, which had these `types`, with each tensor moved to a
    /// buffer of this function's. A failure frees only those.
    fn moved_home(&mut self, call: Op, types: &[&Type]) -> Op {
        let ctx = self.at.ctx;
        let sizes = |ty: Type| ctx.shape(ty).filter(|_| is_tensor(ctx, ty)).map(|(sizes, _)| sizes);
        if types.iter().all(|&&ty| sizes(ty).is_none()) {
            return call;
        }
        let mut results = Vec::from_iter(self.at.body.results(call));
        let region = self.at.region(&[], |at| {
            for (result, sizes) in results.iter_mut().zip(types.iter().map(|&&ty| sizes(ty))) {
                let Some(sizes) = sizes else { continue };
                let size = |(axis, _)| {
                    let axis = at.index(axis);
                    at.op(memref::DIM).operands(&[*result, axis]).value(Type::INDEX)
                };
                let dynamic = Vec::from_iter(
                    (0..).zip(sizes).filter(|(_, size)| **size == DYNAMIC).map(size),
                );
                let ty = at.ty(*result);
                let own = at.op(memref::ALLOC).operands(&dynamic).value(ty);
                at.op(memref::COPY).operands(&[*result, own]).build();
                at.op(memref::DEALLOC).operands(&[*result]).build();
                *result = own;
            }
            at.op(scf::YIELD).operands(&results).build();
        });
        let types = Vec::from_iter(results.iter().map(|&result| self.at.ty(result)));
        self.at.op(scf::EXECUTE_REGION).region(region).results(&types).build()
    }

    /// `bufferization.to_buffer`. The buffer lasts until its block ends, unless the program takes
    /// charge of it.
    pub(super) fn expose(&mut self, op: Op, tensor: Value) -> Outcome {
        let result = self.at.body.result(op);
        let (ty, escapes) = (self.at.ty(result), self.escaping.contains(&result));
        let is_unranked = self.at.ctx.shape(self.at.ty(tensor)).is_none();
        let is_read_only = self.at.body.attr(op, key::READ_ONLY).is_some() && !escapes;
        let memref = if (is_read_only || is_unranked) && self.buffer_of(tensor).is_none() {
            self.stored(tensor).memref
        } else {
            let memref = self.give_away(tensor, self.at.ty(tensor), &FxHashSet::default())?;
            self.holdings.exposed.extend((!escapes).then_some(memref));
            memref
        };
        let layouts = [self.at.ty(memref), ty].map(|ty| Layout::of(self.at.ctx, ty));
        if let [Some(own), Some(wanted)] = layouts {
            let own = own.strides.into_iter().chain([0]);
            let mut pairs = own.zip(wanted.strides.into_iter().chain([wanted.offset]));
            if pairs.any(|(own, wanted)| own != wanted && ![own, wanted].contains(&DYNAMIC)) {
                return self.refuse("can only give a memref that is row-major, with no gaps");
            }
        }
        let memref = self.at.memref_cast(memref, ty);
        self.renames.insert(result, memref);
        Ok(())
    }

    /// `bufferization.to_tensor` of a memref of unknown rank, which cannot be copied.
    pub(super) fn borrow(&mut self, memref: Value, tensor: Value) {
        let memref = self.at.memref_cast(memref, buffer_type(self.at.ctx, self.at.ty(tensor)));
        self.bind(tensor, Stored { memref, buffer: None });
    }
}

/// The memrefs that the program may free, or pass out of the block that defines them.
pub(super) fn escaping(ctx: &Context, body: &Body) -> FxHashSet<Value> {
    let is_memref = |value: &Value| ctx.is::<MemRef>(body.ty(*value));
    let (mut ops, mut escaping) = (Vec::new(), FxHashSet::default());
    body.walk(Body::ROOT, &mut |op| ops.push(op));
    for op in ops.into_iter().rev() {
        let kind = body.kind(op);
        let leaves = kind.is_terminator()
            || matches!(kind, memref::DEALLOC | memref::EXTRACT_ALIGNED_POINTER_AS_INDEX)
            || body.results(op).any(|result| escaping.contains(&result));
        let stored = body.operands(op).first().filter(|_| kind == memref::STORE);
        escaping
            .extend(body.inputs(op).filter(|it| leaves || stored == Some(it)).filter(is_memref));
    }
    escaping
}
