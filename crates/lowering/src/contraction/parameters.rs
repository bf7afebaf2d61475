//! What a kernel takes: the nest's own memories, and constants and scratch that only it uses.

use plainc_ir::ops::emitc;
use plainc_ir::types::c::Qualifiers;
use plainc_ir::{Attr, Body, Context, Cursor, Type, Value, key};
use plainc_loops::contraction::{Kind, Source, rounded_up};
use plainc_loops::{ArrayId, Home};

use super::primitives::{IS_WIDE, WIDE};
use super::{Tiler, describe};
use crate::kernel::{Argument, Wide};
use crate::support::Calls;

/// A memory that only the kernel uses.
pub(crate) enum Extra {
    /// A constant, and what to call it.
    Constant(Attr, &'static str),
    /// This many elements of a type, with any content, aligned to [`SCRATCH_ALIGNMENT`].
    Scratch(i64, Type),
}

impl Extra {
    pub(crate) fn into_constant(self) -> Option<(Attr, &'static str)> {
        if let Self::Constant(value, name) = self { Some((value, name)) } else { None }
    }

    fn name(&self) -> &'static str {
        if let Self::Constant(_, name) = self { name } else { "copy" }
    }

    /// Makes it serve for `other` too, if it can. Bytes may be kept in memory of any type.
    fn absorb(&mut self, ctx: &Context, other: &Self) -> bool {
        match (self, other) {
            (Self::Constant(value, _), Self::Constant(wanted, _)) => value == wanted,
            (Self::Scratch(count, element), &Self::Scratch(wanted, ty))
                if ty == *element || ty == Type::U8 =>
            {
                let [own, other] = [*element, ty].map(|ty| ctx.byte_size(ty).unwrap_or(1) as i64);
                *count = (*count).max(rounded_up(wanted * other, own) / own);
                true
            }
            _ => false,
        }
    }
}

/// Four 16-bit integers are loaded at once.
pub(crate) const SCRATCH_ALIGNMENT: i64 = 8;

impl Tiler<'_> {
    /// Writes `if (pc_is_wide()) { wide(...); return; }`.
    pub(super) fn hand_over(&mut self, at: &mut Cursor, mut wide: Self) -> Wide {
        wide.extras = std::mem::take(&mut self.extras);
        let kernel = wide.kernel(at.ctx, at.loc, false, None);
        self.extras = wide.extras;
        let blocks = [(); 2].map(|()| at.body.append_block(Body::ROOT, &[]));
        let test = at.helper(IS_WIDE, &[]).value(Type::I1);
        at.branch_if(test, (blocks[0], &[]), (blocks[1], &[]));
        at.block = blocks[0];
        let mut operands = Vec::new();
        for (argument, ty) in kernel.arguments.iter().zip(kernel.parameters()) {
            let extra = match *argument {
                Argument::Memory(number) => number.checked_sub(self.caller.contents.len()),
                _ => None,
            };
            let name =
                extra.map_or("n".into(), |extra| format!("wide_{}", self.extras[extra].name()));
            let parameter = self.writer.parameter(at, argument.clone(), ty, &name);
            let is_same = at.ctx.unqualified(at.ty(parameter)) == at.ctx.unqualified(ty);
            operands.push(if is_same {
                parameter
            } else {
                at.cast(parameter, at.ctx.unqualified(ty))
            });
        }
        let call = at.op(emitc::CALL).operands(&operands).build();
        at.op(emitc::RETURN).build();
        at.block = blocks[1];
        let mut comment = format!("The next kernel, for wide vectors. {}", describe(wide.plan));
        let [own, other] = [self.plan.lanes, wide.plan.lanes];
        if own.counter == other.counter && own.count < other.count {
            comment += &format!("\nA vector holds {} pixels.", other.count / own.count);
        }
        Wide { kernel, call, specifier: WIDE, comment }
    }

    /// Adds the parameters: the output, what is read, and then the extras.
    pub(super) fn declare(&mut self, at: &mut Cursor, overlaps: bool) {
        let (contraction, sources) = (&self.plan.contraction, &self.plan.sources);
        self.memory(at, contraction.output.array, "out", !overlaps);
        for (side, name) in ["in", "other"].into_iter().enumerate() {
            if let Source::Packed(packed) = &sources[side] {
                self.copies[side] = Some(self.extra(
                    at,
                    Extra::Constant(packed.constant, "packed"),
                    packed.element,
                ));
            } else {
                let name =
                    if contraction.factors[side].contents.is_some() { "weights" } else { name };
                self.memory(at, contraction.factors[side].element.array, name, !overlaps);
            }
        }
        for id in contraction.epilogue() {
            if let Kind::Load(element, _) = &contraction.graph[id].kind {
                let is_bias = contraction.initial == Some(id);
                self.memory(at, element.array, if is_bias { "bias" } else { "operand" }, true);
            }
        }
        self.declare_tables(at);
    }

    pub(super) fn declare_copies(&mut self, at: &mut Cursor) {
        for (side, &element) in self.plan.staged.iter().enumerate() {
            let Some(size) = self.scratch_size(side) else { continue };
            self.copies[side] = Some(if self.caller.has_scratch() {
                self.extra(at, Extra::Scratch(size, element), element)
            } else {
                let array = at.variable(at.ctx.array(vec![size], element), None);
                let alignment =
                    at.ctx.int_attr(self.target.vector_bytes.max(SCRATCH_ALIGNMENT), Type::I64);
                at.body
                    .defining_op(array)
                    .into_iter()
                    .for_each(|op| at.body.set_attr(op, key::PLAINC_ALIGN, alignment));
                at.named(array, "copy")
            });
        }
    }

    fn memory(&mut self, at: &mut Cursor, array: ArrayId, name: &str, is_alone: bool) {
        let (ctx, tree) = (at.ctx, self.writer.tree);
        let Home::Outside(memory) = tree.arrays[array].home else { return };
        let (element, is_written) =
            (tree.arrays[array].element, array == self.plan.contraction.output.array);
        let element = (self.writer.style.stored)(ctx, element);
        let pointer = ctx.pointer(if is_written { element } else { ctx.const_of(element) });
        let ty = if is_alone { ctx.qualified(pointer, Qualifiers::RESTRICT) } else { pointer };
        self.writer.arrays[array] =
            Some(self.writer.parameter(at, Argument::Memory(memory), ty, name));
    }

    pub(super) fn extra(&mut self, at: &mut Cursor, extra: Extra, element: Type) -> Value {
        let (ctx, name, first) = (at.ctx, extra.name(), self.caller.contents.len());
        let stored = ctx.const_of((self.writer.style.stored)(ctx, element));
        let element = if let Extra::Constant(..) = extra { stored } else { element };
        let ty = ctx.qualified(ctx.pointer(element), Qualifiers::RESTRICT);
        // The kernel that hands over to this one may have it already.
        let is_free = |at: usize| !self.writer.arguments.contains(&Argument::Memory(first + at));
        let mut free = self.extras.iter_mut().enumerate().filter(|it| is_free(it.0));
        let known =
            free.find_map(|(position, known)| known.absorb(ctx, &extra).then_some(position));
        let position = known.unwrap_or_else(|| {
            self.extras.push(extra);
            self.extras.len() - 1
        });
        self.writer.parameter(at, Argument::Memory(first + position), ty, name)
    }

    /// The parameter that points to `array`.
    pub(super) fn pointer(&self, array: ArrayId) -> Value {
        self.writer.arrays[array].expect("every array of the contraction is declared")
    }
}
