//! `builtin.unrealized_conversion_cast`, between types that are the same in C.

use plainc_ir::types::emitc::Array;
use plainc_ir::{Op, Type, Value};

use super::descriptor::{Descriptor, Index, Origin};
use super::{Binding, Lowering};
use crate::upstream::{Outcome, Passing};

impl Lowering<'_> {
    pub(super) fn unrealized_cast(&mut self, op: Op) -> Outcome {
        let (operands, results) = (self.operands(op), self.results(op));
        let types = |values: &[Value]| {
            let types: Vec<_> = values.iter().map(|&it| self.ctx.show(self.at.ty(it))).collect();
            types.join(", ")
        };
        let refusal = |from, to| format!("'{from}' and '{to}' are not the same in C");
        let refusal = refusal(types(&operands), types(&results));
        if operands.len() != results.len() {
            return Err(refusal);
        }
        for (operand, result) in operands.into_iter().zip(results) {
            if self.at.ty(operand) == self.at.ty(result) {
                self.alias(&[result], &[operand]);
            } else if !self.cast_number(operand, result)? && !self.cast_buffer(operand, result)? {
                return Err(refusal);
            }
        }
        Ok(())
    }

    /// Casts between integers of one width, or types that are lowered alike. Says if it could.
    fn cast_number(&mut self, operand: Value, result: Value) -> Outcome<bool> {
        let (ctx, from, to) = (self.ctx, self.at.ty(operand), self.at.ty(result));
        if self.is_memref(operand) || self.is_memref(result) {
            return Ok(false);
        }
        let (value, lowered) = (self.single(operand), self.types.value(to)?);
        let fits = match ctx.is_integer(from) && ctx.is_integer(to) {
            true => ctx.bit_width(from) == ctx.bit_width(to),
            false => self.at.ty(value) == lowered,
        };
        if fits {
            let cast = self.at.cast(value, lowered);
            self.bind_single(result, cast);
        }
        Ok(fits)
    }

    /// Casts among memrefs, arrays, pointers and places of one element type. Says if it could.
    fn cast_buffer(&mut self, operand: Value, result: Value) -> Outcome<bool> {
        let (ctx, to) = (self.ctx, self.at.ty(result));
        if let (Ok(memref), Some(element)) = (self.memref(operand), ctx.pointee(to))
            && c_type(ctx.unqualified(element)) == c_type(memref.element)
        {
            let first = self.start(&memref);
            let first = match ctx.converts(self.at.ty(first), to) {
                true => self.at.implicit_cast(first, to),
                false => Descriptor { base: first, ..(*memref).clone() }.base_as(to, &mut self.at),
            };
            self.bind_single(result, first);
            return Ok(true);
        }
        let Some(source) = self.as_buffer(operand) else { return Ok(false) };
        let holds_the_same = |element| c_type(ctx.unqualified(element)) == c_type(source.element);
        if self.is_memref(result) {
            let form = self.form_of(result)?;
            let sizes = form.layout.sizes.iter().copied().map(Index::Static).collect();
            let fits = form.passing == Passing::Elements && holds_the_same(form.element);
            let buffer = Descriptor::dense(source.base, form.element, sizes, source.origin);
            let buffer = Descriptor { points_to: source.points_to, ..buffer };
            return if fits { self.bind_memref(result, buffer).map(|()| true) } else { Ok(false) };
        }
        let array = ctx.get::<Array>(to).map(|array| array.element);
        let cast = match array.or(ctx.stored(to)).or(ctx.pointee(to)) {
            Some(element) if !holds_the_same(element) => return Ok(false),
            None => return Ok(false),
            _ if self.at.ty(source.base) == to => source.base,
            _ if ctx.pointee(to).is_some() => source.base_as(to, &mut self.at),
            _ => {
                let pointer =
                    source.base_as(ctx.pointer(ctx.stored(to).unwrap_or(to)), &mut self.at);
                self.at.dereference(pointer)
            }
        };
        self.bind_single(result, cast);
        Ok(true)
    }

    /// `value` as a buffer whose elements start at its base and have no gaps.
    fn as_buffer(&mut self, value: Value) -> Option<Descriptor> {
        let (ctx, ty) = (self.ctx, self.at.ty(value));
        let mut base = match self.binding(value) {
            Binding::Single(base, _) => base,
            Binding::MemRef(memref) => {
                let is_plain = memref.is_contiguous() && memref.offset == Index::Static(0);
                return is_plain.then(|| (*memref).clone());
            }
        };
        if ctx.stored(ty).is_some() {
            base = self.at.address_of(base);
        }
        let held = ctx.pointee(self.at.ty(base)).or(ctx.is::<Array>(ty).then_some(ty))?;
        let element = ctx.unqualified(ctx.get::<Array>(held).map_or(held, |array| array.element));
        Some(Descriptor::dense(base, element, Vec::new(), Origin::Unknown))
    }
}

/// One of the types that C spells as it does `ty`.
fn c_type(ty: Type) -> Type {
    match ty {
        Type::SIZE_T => Type::INDEX,
        Type::SI8 => Type::I8,
        Type::SI16 => Type::I16,
        Type::SI32 => Type::I32,
        Type::SI64 => Type::I64,
        _ => ty,
    }
}
