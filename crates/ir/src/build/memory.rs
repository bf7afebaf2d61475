//! Variables, globals, pointers, elements and fields.

use rustc_hash::FxHashSet;

use super::{Attempt, FunctionBuilder, Global, Place, Value};
use crate::ops::emitc;
use crate::types::emitc::Array;
use crate::{Context, Type, key};

/// Memory. As in C, an index is not checked, and a pointer must point to an object.
impl FunctionBuilder<'_, '_> {
    /// A local variable that starts as `initial`, and has its type.
    #[track_caller]
    pub fn variable(&mut self, name: &str, initial: Value) -> Place {
        self.place(|this| {
            let (initial, ty) = this.open_typed(initial)?;
            let variable = if this.ctx.is::<Array>(ty) {
                let parts = this.parts_of(initial, ty)?;
                this.compound(ty, &parts)
            } else {
                let variable = this.cursor().variable(ty, None);
                this.cursor().assign(variable, initial);
                this.scoped(variable)
            };
            Ok(this.cursor().named(variable, name))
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
            // An initialiser sets only the first field of a union.
            if holds_union(ctx, ty) {
                let address = at.op(emitc::ADDRESS_OF).operands(&[variable]).value(ctx.pointer(ty));
                let (address, zero) =
                    (at.cast(address, ctx.pointer(Type::VOID)), at.int(0, Type::I32));
                let size = super::constants::size_of(&mut at, ty);
                at.call_opaque("memset", &[address, zero, size]).flag(key::PLAINC_SUPPORT).build();
            }
            at.named(variable, name);
            Ok(this.scoped(variable))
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
            let (place, ty) = this.open_place(place)?;
            let value = this.open_as(value, ty, "the value stored")?;
            if !this.ctx.is::<Array>(ty) {
                this.cursor().assign(place, value);
                return Ok(());
            }
            for (path, part) in this.parts_of(value, ty)? {
                let mut at = this.cursor();
                let indices: Vec<_> =
                    path.iter().map(|&index| at.constant(index, Type::I64)).collect();
                let element = at.subscript(place, &indices);
                at.assign(element, part);
            }
            Ok(())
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

    /// `pointer + count`, which counts elements.
    #[track_caller]
    pub fn offset(&mut self, pointer: Value, count: Value) -> Value {
        self.value(|this| {
            let (pointer, count) = (this.pointer(pointer)?, this.integer(count)?);
            let ty = this.ctx.unqualified(this.body.ty(pointer));
            Ok(this.cursor().op(emitc::ADD).operands(&[pointer, count]).value(ty))
        })
    }

    /// `to - from`, in elements, as a [`Type::PTRDIFF_T`]. Both point into one array.
    #[track_caller]
    pub fn pointer_difference(&mut self, to: Value, from: Value) -> Value {
        self.value(|this| {
            let (to, from, _) = this.pointer(to).and_then(|_| this.pair(to, from))?;
            Ok(this.cursor().op(emitc::SUB).operands(&[to, from]).value(Type::PTRDIFF_T))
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

    /// The place of the field `name` of the struct or union in `place`. With [`deref`](Self::deref), it is
    /// `pointer->name`.
    #[track_caller]
    pub fn field(&mut self, place: Place, name: &str) -> Place {
        self.place(|this| {
            let (ctx, (place, ty)) = (this.ctx, this.open_place(place)?);
            let field = this.field_type(ty, name)?;
            Ok(this.cursor().member(place, name, ctx.qualified(field, ctx.qualifiers(ty))))
        })
    }

    /// Makes the module's memory untyped, if converting `value` to a `ty` may let one object be
    /// reached as two types.
    pub(super) fn note_conversion(&mut self, value: crate::Value, ty: Type) {
        let ctx = self.ctx;
        let [from, to] =
            [self.body.ty(value), ty].map(|ty| ctx.pointee(ty).map(|it| ctx.unqualified(it)));
        let is_typed =
            |to: Type| ctx.is_sized(to) && ctx.bit_width(to) != Some(8) && to != ctx.opaque("char");
        if from == to || !to.is_some_and(is_typed) {
            return;
        }
        let callee = self.body.defining_op(value).and_then(|op| self.body.attr(op, key::CALLEE));
        let callee =
            callee.and_then(|it| ctx.as_symbol(it).map(|name| ctx.text(name)).or(ctx.as_str(it)));
        // New memory has no type until it is first given one.
        let is_new = from == Some(Type::VOID) && matches!(callee, Some("malloc" | "calloc"));
        self.module.is_untyped |= !(is_new && self.typed_allocations.insert(value));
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

/// Whether `ty` is a union, or has one among its elements or fields at any depth.
fn holds_union(ctx: &Context, ty: Type) -> bool {
    let (mut pending, mut seen) = (vec![ty], FxHashSet::default());
    while let Some(ty) = pending.pop() {
        let ty = ctx.unqualified(ctx.get::<Array>(ty).map_or(ty, |array| array.element));
        match ctx.record(ty).filter(|_| seen.insert(ty)) {
            Some(record) if record.is_union() => return true,
            Some(record) => pending.extend(record.fields().into_iter().flatten().map(|it| it.ty)),
            None => {}
        }
    }
    false
}
