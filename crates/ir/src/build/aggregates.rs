//! Structs, unions and arrays as values.

use super::{Attempt, FunctionBuilder, Value};
use crate::ops::emitc;
use crate::types::emitc::Array;
use crate::{Attr, Type, key};

/// A value that is no array, and the fields and indices that lead to it in a larger one.
type Part = (Vec<Attr>, crate::Value);

/// Structs, unions and arrays as values. A struct or union can be passed, returned and stored as a
/// number can. An array can be stored, start a variable, or be part of another value.
impl FunctionBuilder<'_, '_> {
    /// The struct or union of type `ty` that has these `fields`, and zeros in the others. A union is
    /// given one.
    #[track_caller]
    pub fn struct_value(&mut self, ty: Type, fields: &[(&str, Value)]) -> Value {
        self.value(|this| {
            let (ctx, ty) = (this.ctx, this.ctx.unqualified(this.module.checked(ty)?));
            this.module.check_named_fields(ty, fields.iter().map(|field| field.0))?;
            let mut parts = Vec::new();
            for &(name, value) in fields {
                let field = this.field_type(ty, name)?;
                this.add_parts(&mut parts, ctx.string_attr(name), value, field)?;
            }
            Ok(match parts.is_empty() {
                true => zero(&mut this.cursor(), ty),
                false => this.compound(ty, &parts),
            })
        })
    }

    /// The array that has these `elements`, of which there is at least one. Each is an `element`,
    /// which may be an array.
    #[track_caller]
    pub fn array_value(&mut self, element: Type, elements: &[Value]) -> Value {
        self.value(|this| {
            let (ctx, element) = (this.ctx, this.module.checked(element)?);
            if elements.is_empty() {
                return Err("an array needs at least one element".into());
            }
            let (rows, last) =
                ctx.get::<Array>(element).map_or((&[][..], element), |it| (&it.shape, it.element));
            let ty =
                this.module.checked(ctx.array([&[elements.len() as i64], rows].concat(), last))?;
            let mut parts = Vec::new();
            for (index, &value) in (0..).zip(elements) {
                this.add_parts(&mut parts, ctx.int_attr(index, Type::I64), value, element)?;
            }
            Ok(this.compound(ty, &parts))
        })
    }

    /// The field `name` of the struct or union `value`. To reach a field that is an array, put the
    /// value in a [variable](Self::variable).
    #[track_caller]
    pub fn extract(&mut self, value: Value, name: &str) -> Value {
        self.value(|this| {
            let (ctx, (value, ty)) = (this.ctx, this.open_typed(value)?);
            let field = ctx.unqualified(this.field_type(ty, name)?);
            if ctx.is::<Array>(field) || !ctx.is_sized(field) {
                return Err(format!(
                    "field '{name}' is an array, so it is reached through a place"
                )
                .into());
            }
            let mut at = this.cursor();
            Ok(at
                .op(emitc::MEMBER)
                .attr(key::MEMBER, ctx.string_attr(name))
                .operands(&[value])
                .value(field))
        })
    }

    /// The type of the field `name` of `ty`.
    pub(super) fn field_type(&self, ty: Type, name: &str) -> Attempt<Type> {
        match self.ctx.record(self.ctx.unqualified(ty)) {
            Some(owner) => super::module::field_type(owner, name),
            None => self.refuse("take a field of", ty),
        }
    }

    /// Adds `value`, which must be usable as a `ty`, to `parts` under `step`.
    fn add_parts(&self, parts: &mut Vec<Part>, step: Attr, value: Value, ty: Type) -> Attempt {
        let value = self.open_as(value, ty, "a field or an element")?;
        let inner = self.parts_of(value, ty)?.into_iter();
        parts.extend(inner.map(|(path, part)| ([step].into_iter().chain(path).collect(), part)));
        Ok(())
    }

    /// The elements of `value` if `ty` is an array, and otherwise `value` itself.
    pub(super) fn parts_of(&self, value: crate::Value, ty: Type) -> Attempt<Vec<Part>> {
        let (ctx, body) = (self.ctx, &self.body);
        if !ctx.is::<Array>(ty) {
            return Ok(vec![(Vec::new(), value)]);
        }
        let made = body
            .defining_op(value)
            .and_then(|op| Some((op, ctx.as_array(body.attr(op, key::DESIGNATORS)?)?)));
        let (op, paths) = made.ok_or("an array that is a parameter is a pointer, and no value")?;
        let paths = paths.iter().map(|&path| ctx.as_array(path).unwrap_or_default().to_vec());
        Ok(paths.zip(body.operands(op).iter().copied()).collect())
    }

    pub(super) fn compound(&mut self, ty: Type, parts: &[Part]) -> crate::Value {
        let ctx = self.ctx;
        let paths = ctx.array_attr(parts.iter().map(|part| ctx.array_attr(part.0.iter().copied())));
        let operands: Vec<_> = parts.iter().map(|part| part.1).collect();
        let mut at = self.cursor();
        let value = at
            .op(emitc::COMPOUND_LITERAL)
            .attr(key::DESIGNATORS, paths)
            .operands(&operands)
            .value(ty);
        self.scoped(value)
    }
}

/// The value of type `ty` that is all zeros.
pub(super) fn zero(at: &mut crate::Cursor, ty: Type) -> crate::Value {
    at.constant(at.ctx.opaque_attr(&at.ctx.zeros(ty)), ty)
}
