//! Variables, globals, pointers, elements and fields.

use super::{Attempt, FunctionBuilder, Global, Place, Value};
use crate::Type;
use crate::ops::emitc;
use crate::types::emitc::Array;

/// Memory. As in C, an index is not checked, and a pointer must point to an object.
impl FunctionBuilder<'_, '_> {
    /// A local variable that starts as `initial`, and has its type.
    #[track_caller]
    pub fn variable(&mut self, name: &str, initial: Value) -> Place {
        self.place(|this| {
            let (initial, ty) = this.open_typed(initial)?;
            let mut at = this.cursor();
            let variable = at.variable(ty, None);
            at.assign(variable, initial);
            Ok(at.named(variable, name))
        })
    }

    /// A local variable of any type, arrays and structs included, that starts as all zeros.
    #[track_caller]
    pub fn zeroed(&mut self, name: &str, ty: Type) -> Place {
        self.place(|this| {
            let ctx = this.ctx;
            if !ctx.is_sized(this.module.checked(ty)?) {
                return this.refuse("make a variable for", ty);
            }
            let mut at = this.cursor();
            let variable = at.variable(ty, Some(ctx.opaque_attr(&ctx.zeros(ty))));
            Ok(at.named(variable, name))
        })
    }

    /// The place of a global.
    #[track_caller]
    pub fn global(&mut self, global: Global) -> Place {
        self.place(|this| {
            let (name, ty) = this.module.open_global(global)?;
            Ok(this.cursor().global(name, ty))
        })
    }

    /// The value that is in `place` now.
    #[track_caller]
    pub fn load(&mut self, place: Place) -> Value {
        self.value(|this| this.whole_value(place).map(|(place, _)| this.cursor().load(place)))
    }

    /// Puts `value` in `place`.
    #[track_caller]
    pub fn store(&mut self, place: Place, value: Value) {
        self.attempt(|this| {
            let (place, ty) = this.whole_value(place)?;
            let value = this.open_as(value, ty, "the value stored")?;
            Ok(this.cursor().assign(place, value))
        });
    }

    /// A pointer to `place`.
    #[track_caller]
    pub fn address_of(&mut self, place: Place) -> Value {
        self.value(|this| {
            let (place, ty) = this.open_place(place)?;
            let pointer = this.ctx.pointer(ty);
            Ok(this.cursor().op(emitc::ADDRESS_OF).operands(&[place]).value(pointer))
        })
    }

    /// A pointer to the first element, or the first row, of the array in `place`.
    #[track_caller]
    pub fn first_element(&mut self, place: Place) -> Value {
        self.value(|this| {
            let (place, ty) = this.open_place(place)?;
            match this.ctx.decayed(ty) {
                Some(pointer) => Ok(this.cursor().cast(place, pointer)),
                None => this.refuse("take an element of", ty),
            }
        })
    }

    /// The place `*pointer`.
    #[track_caller]
    pub fn deref(&mut self, pointer: Value) -> Place {
        self.place(|this| this.pointer(pointer).map(|pointer| this.cursor().dereference(pointer)))
    }

    /// The place `pointer[index]`.
    #[track_caller]
    pub fn index(&mut self, pointer: Value, index: Value) -> Place {
        self.place(|this| {
            let (pointer, index) = (this.pointer(pointer)?, this.integer(index)?);
            Ok(this.cursor().subscript(pointer, &[index]))
        })
    }

    /// The place `array[i][j]`, with one index for each dimension.
    #[track_caller]
    pub fn element(&mut self, array: Place, indices: &[Value]) -> Place {
        self.place(|this| {
            let (place, ty) = this.open_place(array)?;
            let Some(Array { shape, .. }) = this.ctx.get(ty) else {
                return this.refuse("take an element of", ty);
            };
            let (rank, count) = (shape.len(), indices.len());
            if count != rank {
                return Err(format!("the array takes {rank} indices, not {count}").into());
            }
            let indices =
                indices.iter().map(|&it| this.integer(it)).collect::<Attempt<Vec<_>>>()?;
            Ok(this.cursor().subscript(place, &indices))
        })
    }

    /// The place of the field `name` of the struct in `place`. With [`deref`](Self::deref), it is
    /// `pointer->name`.
    #[track_caller]
    pub fn field(&mut self, place: Place, name: &str) -> Place {
        self.place(|this| {
            let (ctx, (place, ty)) = (this.ctx, this.open_place(place)?);
            let Some(owner) = ctx.record(ctx.unqualified(ty)) else {
                return this.refuse("take a field of", ty);
            };
            let field = owner.field(name);
            let field =
                field.ok_or_else(|| format!("struct '{}' has no field '{name}'", owner.name))?;
            Ok(this.cursor().member(place, name, ctx.qualified(field.ty, ctx.qualifiers(ty))))
        })
    }

    fn whole_value(&self, place: Place) -> Attempt<(crate::Value, Type)> {
        match self.open_place(place)? {
            (_, ty) if self.ctx.is::<Array>(ty) => {
                Err("an array is read and written by its elements".into())
            }
            opened => Ok(opened),
        }
    }

    fn pointer(&self, value: Value) -> Attempt<crate::Value> {
        let (id, ty) = self.open_typed(value)?;
        if self.ctx.pointee(ty).is_some() { Ok(id) } else { self.refuse("follow", ty) }
    }

    pub(super) fn integer(&self, value: Value) -> Attempt<crate::Value> {
        let (id, ty) = self.open_typed(value)?;
        if self.ctx.is_integer(ty) { Ok(id) } else { self.refuse("count or index with", ty) }
    }
}
