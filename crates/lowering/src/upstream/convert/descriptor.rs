//! A memref inside a function: a pointer, and numbers that are each static or a value.

use std::rc::Rc;
use std::sync::Arc;

use plainc_ir::ops::emitc;
use plainc_ir::types::DYNAMIC;
use plainc_ir::types::c::{Field, Struct};
use plainc_ir::types::emitc::Array;
use plainc_ir::{Cursor, Name, Op, OpKind, Type, Value, key};

use super::{Binding, Lowering};
use crate::support::Calls;
use crate::upstream::types::Form;
use crate::upstream::{Outcome, Passing, helpers};

/// A size, stride, offset or subscript. Arithmetic on it wraps, as `size_t` does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Index {
    Static(i64),
    Dynamic(Value),
}

use Index::{Dynamic, Static};

impl Index {
    pub(super) fn value(self, at: &mut Cursor) -> Value {
        match self {
            Dynamic(value) => value,
            Static(number) if i32::try_from(number).is_ok() => at.int(number, Type::INDEX),
            // The cast keeps a compiler for a 32-bit target from warning of the cut.
            Static(number) => {
                let wide = at.int(number, Type::I64);
                at.cast(wide, Type::INDEX)
            }
        }
    }

    /// As a value of the integer type `ty`.
    pub(super) fn typed(self, ty: Type, at: &mut Cursor) -> Value {
        let value = match self {
            Static(small) if i32::try_from(small).is_ok() => at.int(small, ty),
            _ => self.value(at),
        };
        at.cast(value, ty)
    }

    pub(super) fn plus(self, other: Self, at: &mut Cursor) -> Self {
        match (self, other) {
            (Static(a), Static(b)) => Static(a.wrapping_add(b)),
            (Static(0), it) | (it, Static(0)) => it,
            _ => self.operator(emitc::ADD, other, at),
        }
    }

    pub(super) fn times(self, other: Self, at: &mut Cursor) -> Self {
        match (self, other) {
            (Static(a), Static(b)) => Static(a.wrapping_mul(b)),
            (Static(0), _) | (_, Static(0)) => Static(0),
            (Static(1), it) | (it, Static(1)) => it,
            _ => self.operator(emitc::MUL, other, at),
        }
    }

    fn operator(self, kind: OpKind, other: Self, at: &mut Cursor) -> Self {
        let (left, right) = (self.value(at), other.value(at));
        Dynamic(at.binary(kind, left, right))
    }

    pub(super) fn product(factors: &[Self], at: &mut Cursor) -> Self {
        factors.iter().fold(Static(1), |product, &factor| product.times(factor, at))
    }

    /// `known`, unless it is dynamic.
    fn refined(self, known: i64) -> Self {
        if known == DYNAMIC { self } else { Static(known) }
    }
}

/// Where a memref's buffer is known to come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    /// `memref.alloc`, on the heap.
    Heap,
    /// An `alloca`.
    Local,
    Global,
    /// The memory plan, or the caller of an entry point.
    Given,
    /// The block that this pointer frees, which may start before the memref's buffer does.
    Inside(Value),
    Unknown,
}

/// What a memref's base points to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Base {
    /// If the memref's type is that of a C array, it is the array or a pointer to its rows.
    /// Otherwise it points to an element.
    Rows,
    /// An element, which may be `const`, or it is an array of one dimension.
    Element,
    /// The bytes that the memref is a view of, which may be misaligned.
    Bytes,
}

/// The parts of a memref.
#[derive(Clone)]
pub(super) struct Descriptor {
    /// The buffer.
    pub(super) base: Value,
    pub(super) points_to: Base,
    /// The C type of an element.
    pub(super) element: Type,
    pub(super) offset: Index,
    pub(super) sizes: Vec<Index>,
    /// `None` if the elements are in row-major order with no gaps.
    pub(super) strides: Option<Vec<Index>>,
    /// The number of sizes, unless the memref is unranked.
    pub(super) rank: Index,
    pub(super) origin: Origin,
    /// The struct that the memref came in, to pass on as it is.
    pub(super) packed: Option<Value>,
}

impl Descriptor {
    /// A row-major memref at the start of `base`.
    pub(super) fn dense(base: Value, element: Type, sizes: Vec<Index>, origin: Origin) -> Self {
        let (offset, rank) = (Static(0), Static(sizes.len() as i64));
        let points_to = Base::Rows;
        Self { base, points_to, element, offset, sizes, strides: None, rank, origin, packed: None }
    }

    /// Other elements of the same buffer.
    pub(super) fn with(
        &self,
        offset: Index,
        sizes: Vec<Index>,
        strides: Option<Vec<Index>>,
    ) -> Self {
        let points_to = self.points_to;
        Self {
            points_to,
            offset,
            strides,
            ..Self::dense(self.base, self.element, sizes, self.origin)
        }
    }

    pub(super) fn strides(&self, at: &mut Cursor) -> Vec<Index> {
        self.strides.clone().unwrap_or_else(|| row_major(&self.sizes, Static(1), at))
    }

    /// Whether the elements are known to be in row-major order with no gaps.
    pub(super) fn is_contiguous(&self) -> bool {
        let mut expected = Some(1i64);
        self.strides.as_deref().unwrap_or_default().iter().zip(&self.sizes).rev().all(
            |(&stride, &size)| {
                let fits = size == Static(1) || Some(stride) == expected.map(Static);
                expected = expected
                    .and_then(|it| if let Static(by) = size { it.checked_mul(by) } else { None });
                fits
            },
        )
    }

    /// The buffer as a pointer of type `ty`.
    pub(super) fn base_as(&self, ty: Type, at: &mut Cursor) -> Value {
        let decayed = at.ctx.decayed(at.ty(self.base));
        let mut pointer = decayed.map_or(self.base, |decayed| at.cast(self.base, decayed));
        let ctx = at.ctx;
        let is_const = |ty| ctx.pointee(ty).is_some_and(|it| ctx.qualifiers(it).is_const);
        if self.points_to != Base::Rows && is_const(at.ty(pointer)) && !is_const(ty) {
            pointer = at.helper(helpers::WRITABLE, &[pointer]).value(ctx.pointer(Type::VOID));
        }
        at.cast(pointer, ty)
    }

    /// The buffer as a pointer to an element.
    pub(super) fn data(&self, at: &mut Cursor) -> Value {
        self.base_as(at.ctx.pointer(self.element), at)
    }

    /// The same, which may be `const`.
    pub(super) fn elements(&self, at: &mut Cursor) -> Value {
        let (ctx, ty) = (at.ctx, at.ty(self.base));
        let pointer = ctx.decayed(ty).unwrap_or(ty);
        match ctx.pointee(pointer).map(|it| ctx.unqualified(it)) == Some(self.element) {
            true => at.implicit_cast(self.base, pointer),
            false => self.data(at),
        }
    }

    /// The buffer as a pointer of whatever type needs no cast to be printed.
    pub(super) fn any_pointer(&self, at: &mut Cursor) -> Value {
        at.ctx.decayed(at.ty(self.base)).map_or(self.base, |ty| self.base_as(ty, at))
    }

    /// How many elements into the buffer the one at `indices` is.
    pub(super) fn position(&self, indices: &[Index], at: &mut Cursor) -> Index {
        let Some(strides) = &self.strides else {
            let step = |row: Index, (&index, &size)| row.times(size, at).plus(index, at);
            return self.offset.plus(indices.iter().zip(&self.sizes).fold(Static(0), step), at);
        };
        let step =
            |sum: Index, (index, &stride): (&Index, _)| sum.plus(index.times(stride, at), at);
        indices.iter().zip(strides).fold(self.offset, step)
    }

    /// The place of the element at `indices`.
    pub(super) fn place(&self, indices: &[Index], at: &mut Cursor) -> Value {
        let (ctx, ty) = (at.ctx, at.ty(self.base));
        let has_rows = ctx.pointee(ty).is_some_and(|it| ctx.is::<Array>(it));
        let is_array = ctx.is::<Array>(ty);
        if self.points_to != Base::Rows || !(has_rows || is_array) {
            let base = if is_array { self.base } else { self.elements(at) };
            let position = self.position(indices, at).value(at);
            return at.subscript(base, &[position]);
        }
        let indices: Vec<Value> = indices.iter().map(|index| index.value(at)).collect();
        let (first, rest) = indices.split_at(usize::from(has_rows));
        let array = if has_rows { at.subscript(self.base, first) } else { self.base };
        at.subscript(array, rest)
    }

    /// Takes over all that `form` says.
    fn fit(&mut self, form: &Form, at: &mut Cursor) {
        let (ctx, layout, ty) = (at.ctx, &form.layout, at.ty(self.base));
        let refine = |indices: &mut [Index], known: &[i64]| {
            indices.iter_mut().zip(known).for_each(|(index, &known)| *index = index.refined(known));
        };
        refine(&mut self.sizes, &layout.sizes);
        self.offset = self.offset.refined(layout.offset);
        match &mut self.strides {
            Some(strides) if !layout.is_identity => refine(strides, &layout.strides),
            strides => *strides = None,
        }
        let is_the_array =
            form.array.is_some() && ctx.shape(ty).is_some_and(|it| it.0 == layout.sizes);
        if !is_the_array && self.points_to == Base::Rows {
            self.base = self.base_as(form.pointer(ctx), at);
        }
    }

    /// The pointer, and each number that `form` leaves dynamic.
    pub(super) fn parts(&self, form: &Form, at: &mut Cursor) -> Vec<Value> {
        let layout = &form.layout;
        let mut numbers = vec![(self.offset, layout.offset)];
        numbers.extend(self.sizes.iter().copied().zip(layout.sizes.iter().copied()));
        if !layout.is_identity {
            numbers.extend(self.strides(at).into_iter().zip(layout.strides.iter().copied()));
        }
        numbers.extend((form.passing == Passing::Unranked).then_some((self.rank, DYNAMIC)));
        let mut parts = vec![self.base_as(form.pointer(at.ctx), at)];
        parts.extend(numbers.into_iter().filter(|it| it.1 == DYNAMIC).map(|it| it.0.value(at)));
        parts
    }

    /// The reverse of [`Descriptor::parts`]. `next` gives each part, from its type.
    pub(super) fn from_parts(
        form: &Form,
        at: &mut Cursor,
        next: &mut impl FnMut(&mut Cursor, Type) -> Value,
    ) -> Self {
        let base = next(at, form.pointer(at.ctx));
        Self::read(base, form, |_, _| next(at, Type::INDEX))
    }

    /// `read` gives each dynamic number, from its field in a struct and its position there.
    fn read(base: Value, form: &Form, mut read: impl FnMut(&str, Option<usize>) -> Value) -> Self {
        let layout = &form.layout;
        let mut number = |known, field, position| match known {
            DYNAMIC => Dynamic(read(field, position)),
            _ => Static(known),
        };
        let offset = number(layout.offset, "offset", None);
        let mut list = |known: &[i64], field| {
            known.iter().enumerate().map(|(at, &it)| number(it, field, Some(at))).collect()
        };
        let sizes = list(&layout.sizes, "sizes");
        let strides = (!layout.is_identity).then(|| list(&layout.strides, "strides"));
        let mut descriptor = Self::dense(base, form.element, sizes, Origin::Unknown);
        if form.passing == Passing::Unranked {
            descriptor.rank = number(DYNAMIC, "rank", None);
        }
        Self { offset, strides, ..descriptor }
    }

    /// The memref as a value of type `ty`: a pointer to its elements, or a struct.
    pub(super) fn pack(&self, ty: Type, at: &mut Cursor) -> Value {
        if !at.ctx.is::<Struct>(ty) {
            return self.data(at);
        } else if let Some(packed) = self.packed.filter(|&packed| at.ty(packed) == ty) {
            return packed;
        }
        let variable = at.variable(ty, None);
        at.named(variable, "memref");
        self.fill(variable, at);
        at.load(variable)
    }

    /// Sets the fields of the struct at `place`, which is plainc's descriptor or MLIR's.
    pub(super) fn fill(&self, place: Value, at: &mut Cursor) {
        let ctx = at.ctx;
        let fields = ctx.stored(at.ty(place)).and_then(|ty| ctx.get::<Struct>(ty)?.fields());
        let listed = |numbers: Vec<Index>| (0..).map(Static).zip(numbers).collect();
        for Field { name, ty } in fields.unwrap_or_default() {
            let entries: Vec<(Index, Index)> = match (name.as_str(), self.origin) {
                ("allocated", Origin::Inside(block)) => listed(vec![Dynamic(block)]),
                ("data" | "allocated" | "aligned", _) => listed(vec![Dynamic(self.data(at))]),
                ("rank", _) => listed(vec![self.rank]),
                ("offset", _) => listed(vec![self.offset]),
                ("sizes", _) => listed(self.sizes.clone()),
                ("strides", _) => listed(self.strides(at)),
                _ => self.sizes_and_strides(at),
            };
            let element = ctx.shape(*ty).map(|(_, element)| element);
            for (position, number) in entries {
                let mut place = at.member(place, name, *ty);
                if element.is_some() {
                    let position = position.value(at);
                    place = at.subscript(place, &[position]);
                }
                let value = number.typed(element.unwrap_or(*ty), at);
                at.assign(place, value);
            }
        }
    }

    /// The positions and values of one list of both. Past a dynamic rank, strides overwrite sizes.
    fn sizes_and_strides(&self, at: &mut Cursor) -> Vec<(Index, Index)> {
        let count = if let Static(rank) = self.rank { rank } else { self.sizes.len() as i64 };
        let mut entries: Vec<_> = (0..count).map(Static).zip(self.sizes.iter().copied()).collect();
        for (axis, stride) in (0..count).zip(self.strides(at)) {
            entries.push((self.rank.plus(Static(axis), at), stride));
        }
        entries
    }

    /// The reverse of [`Descriptor::pack`], which also takes an array.
    pub(super) fn unpack(whole: Value, form: &Form, at: &mut Cursor) -> Self {
        let fields =
            at.ctx.get::<Struct>(at.ty(whole)).and_then(Struct::fields).unwrap_or_default();
        let pointer = if fields.iter().any(|it| it.name == "aligned") { "aligned" } else { "data" };
        let mut read = |name: &str, position: Option<usize>| {
            let Some(field) = fields.iter().find(|field| field.name == name) else { return whole };
            let member = at.ctx.string_attr(name);
            let mut value =
                at.op(emitc::MEMBER).attr(key::MEMBER, member).operands(&[whole]).value(field.ty);
            if let Some(position) = position {
                let position = at.int(position as i64, Type::INDEX);
                let place = at.subscript(value, &[position]);
                value = at.load(place);
            }
            if name != pointer {
                value = at.cast(value, Type::INDEX);
            }
            let owner = at.body.hint(whole).map_or(String::new(), |owner| format!("{owner}_"));
            let number = position.map_or(String::new(), |position| position.to_string());
            at.named(value, &format!("{owner}{}{number}", name.trim_end_matches('s')))
        };
        let base = read(pointer, None);
        Self { packed: Some(whole), ..Self::read(base, form, read) }
    }
}

/// The strides of dimensions of these `sizes` that have no gaps between them.
pub(super) fn row_major(sizes: &[Index], innermost: Index, at: &mut Cursor) -> Vec<Index> {
    let mut strides = vec![innermost; sizes.len()];
    for dimension in (1..sizes.len()).rev() {
        strides[dimension - 1] = strides[dimension].times(sizes[dimension], at);
    }
    strides
}

impl Lowering<'_> {
    /// The form of the memref `value`.
    pub(super) fn form_of(&self, value: Value) -> Outcome<Arc<Form>> {
        self.types.form(self.at.ty(value))
    }

    pub(super) fn bind_memref(&mut self, value: Value, mut descriptor: Descriptor) -> Outcome {
        descriptor.fit(&*self.form_of(value)?, &mut self.at);
        self.bind(value, Binding::MemRef(Rc::new(descriptor)));
        Ok(())
    }

    /// What the `index` `value` has become.
    pub(super) fn index(&self, value: Value) -> Index {
        let value = self.single(value);
        self.at.body.fold_int(self.ctx, value).map_or(Dynamic(value), Static)
    }

    /// `entries`, with the next of `operands` for each that is dynamic.
    pub(super) fn mixed(
        &self,
        entries: &[i64],
        operands: &mut impl Iterator<Item = Value>,
    ) -> Vec<Index> {
        let entry = |&entry: &i64| match (entry == DYNAMIC).then(|| operands.next()).flatten() {
            Some(operand) => self.index(operand),
            None => Static(entry),
        };
        entries.iter().map(entry).collect()
    }

    /// The list of integers `key` of `op`.
    pub(super) fn ints(&self, op: Op, key: Name) -> Vec<i64> {
        self.at.body.attr(op, key).and_then(|list| self.ctx.as_ints(list)).unwrap_or_default()
    }

    /// The integer `key` of `op`, or 0.
    pub(super) fn int(&self, op: Op, key: Name) -> i64 {
        self.at.body.attr(op, key).and_then(|number| self.ctx.as_int(number)).unwrap_or(0)
    }
}
