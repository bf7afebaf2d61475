//! Constant numbers, pointers and strings.

use super::{FunctionBuilder, Init, Linkage, Value};
use crate::types::builtin::Function;
use crate::types::c::{LONGEST_STRING, string_literal};
use crate::{Cursor, Type, key};

/// Constants.
impl FunctionBuilder<'_, '_> {
    /// An integer of type `ty`, to whose width `value` wraps.
    #[track_caller]
    pub fn int(&mut self, ty: Type, value: i64) -> Value {
        self.value(|this| match this.ctx.is_integer(this.module.checked(ty)?) {
            true => Ok(this.cursor().int(value, ty)),
            false => this.refuse("make an integer constant as", ty),
        })
    }

    /// The float of type `ty` that is nearest to `value`.
    #[track_caller]
    pub fn float(&mut self, ty: Type, value: f64) -> Value {
        self.value(|this| {
            ty.float_value(0).map_or_else(|| this.refuse("make a float constant as", ty), Ok)?;
            let value = this.ctx.float_attr(value, ty);
            Ok(this.cursor().constant(value, ty))
        })
    }

    /// `true` or `false`, of type [`Type::I1`].
    pub fn bool(&mut self, value: bool) -> Value {
        self.int(Type::I1, value.into())
    }

    /// The null pointer of type `pointer`, which may be that of a function pointer.
    #[track_caller]
    pub fn null(&mut self, pointer: Type) -> Value {
        self.value(|this| {
            let (ctx, ty) = (this.ctx, this.ctx.unqualified(this.module.checked(pointer)?));
            match ctx.pointee(ty).is_some() || ctx.is::<Function>(ty) {
                true => Ok(this.cursor().literal("NULL", ty)),
                false => this.refuse("make a null pointer as", pointer),
            }
        })
    }

    /// `sizeof(ty)`, of type [`Type::SIZE_T`].
    #[track_caller]
    pub fn size_of(&mut self, ty: Type) -> Value {
        self.value(|this| {
            if !this.ctx.is_sized(this.module.checked(ty)?) {
                return this.refuse("take the size of", ty);
            }
            Ok(size_of(&mut this.cursor(), ty))
        })
    }

    /// A `const char *` to these bytes, with a zero after them. They can be any bytes.
    #[track_caller]
    pub fn string(&mut self, bytes: impl AsRef<[u8]>) -> Value {
        let (ctx, bytes) = (self.ctx, bytes.as_ref());
        let ty = ctx.pointer(ctx.const_of(ctx.opaque("char")));
        if bytes.len() <= LONGEST_STRING {
            return self.value(|this| Ok(this.cursor().literal(&string_literal(bytes), ty)));
        }
        let values: Vec<i64> = bytes.iter().map(|&byte| byte.into()).chain([0]).collect();
        let array = ctx.array([values.len() as i64], ctx.const_of(Type::U8));
        self.module.strings += 1;
        let name = format!("{} string {}", self.name, self.module.strings);
        let global = self.module.global(&name, Linkage::Private, array, Init::Ints(&values));
        let place = self.global(global);
        let first = self.first_element(place);
        self.convert(first, ty)
    }
}

pub(super) fn size_of(at: &mut Cursor, ty: Type) -> crate::Value {
    let args = at.ctx.array_attr([at.ctx.type_attr(ty)]);
    at.call_opaque("sizeof", &[]).attr(key::ARGS, args).flag(key::PLAINC_PURE).value(Type::SIZE_T)
}
