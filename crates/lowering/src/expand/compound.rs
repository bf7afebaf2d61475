//! Vectors and complex numbers inside other types.
//!
//! As the element of a memref, each adds its own dimensions: `memref<8xcomplex<f32>>` becomes
//! `memref<8x2xf32>`. A function takes a vector as a memref, and gives one by filling a memref that
//! follows its other parameters. It takes and gives a complex number as two floats.

use plainc_ir::ops::{Dialect, Layout, func, memref, scf, vector};
use plainc_ir::types::builtin::{Complex, Function, MemRef, Tensor, Vector};
use plainc_ir::{
    Attr, AttrKind, Attrs, Body, Context, Dense, Item, Language, Op, Type, Value, key,
};
use rayon::prelude::*;

use super::{Outcome, has_op};

/// Which compound values a module has to take apart.
#[derive(Clone, Copy)]
pub(super) struct Compounds<'c> {
    ctx: &'c Context,
    /// Whether vectors are among them. In a module that leaves all computing with them to EmitC, they
    /// stay the C compiler's own.
    pub(super) has_vectors: bool,
}

/// The memref that holds the lanes of a vector of this shape.
pub(super) fn array_type(ctx: &Context, shape: &[i64], element: Type) -> Type {
    ctx.intern(MemRef { shape: Some(shape.to_vec()), element, layout: None, space: None })
}

/// The types that `item` is declared with, and those of its values.
fn types_in<'i>(ctx: &'i Context, item: &'i Item) -> impl Iterator<Item = Type> + 'i {
    let signature = item.signature(ctx).into_iter();
    let declared = signature.flat_map(|it| it.inputs.iter().chain(&it.results).copied());
    let values = item.body().into_iter().flat_map(|body| values_of(body).map(|it| body.ty(it)));
    declared.chain(item.ty(ctx)).chain(values).filter(|ty| !ty.is_common())
}

pub(super) fn values_of(body: &Body) -> impl Iterator<Item = Value> + use<> {
    (0..body.value_count() as u32).map(Value::from_u32)
}

/// Whether `op` does more with vectors than hand them on.
fn computes_with_vectors(ctx: &Context, body: &Body, op: Op) -> bool {
    let is_vector =
        |&value: &Value| !body.ty(value).is_common() && ctx.is::<Vector>(body.ty(value));
    match body.kind(op).dialect() {
        Dialect::Vector => true,
        Dialect::Arith | Dialect::Math => body.operands(op).first().is_some_and(is_vector),
        _ => false,
    }
}

/// Whether `ty` has a vector that not every machine's C compiler can pass in a register.
fn is_beyond_c(ctx: &Context, ty: Type) -> bool {
    const REGISTER_BYTES: u64 = 16;
    let Some(Vector { shape, element }) = ctx.get(ty) else {
        return ctx.get::<MemRef>(ty).is_some_and(|memref| ctx.is::<Vector>(memref.element));
    };
    let is_plain =
        matches!(*element, Type::I8 | Type::I16 | Type::I32 | Type::I64 | Type::F32 | Type::F64);
    let bytes = ctx
        .element_count(ty)
        .zip(ctx.byte_size(*element))
        .map_or(0, |(count, size)| count.saturating_mul(size as u64));
    !(is_plain && shape.len() == 1 && bytes.is_power_of_two() && bytes <= REGISTER_BYTES)
}

impl<'c> Compounds<'c> {
    pub(super) fn new(ctx: &'c Context, root: &Item, language: Language) -> Self {
        let mut items = Vec::new();
        root.walk(&mut |item| items.push(item));
        let any_op = |is_wanted: &(dyn Fn(&Body, Op) -> bool + Sync)| {
            let bodies = items
                .par_iter()
                .filter(|item| item.kind == func::FUNC)
                .filter_map(|item| item.body());
            bodies.any(|body| has_op(body, is_wanted))
        };
        let has_emitc = || {
            items.iter().any(|item| item.kind.dialect() == Dialect::EmitC)
                || any_op(&|body, op| body.kind(op).dialect() == Dialect::EmitC)
        };
        let needs_arrays = |item: &&Item| {
            matches!(item.kind, func::FUNC | memref::GLOBAL)
                && types_in(ctx, item).any(|ty| is_beyond_c(ctx, ty))
        };
        let has_vectors = any_op(&|body, op| computes_with_vectors(ctx, body, op))
            || (language == Language::C && items.par_iter().any(needs_arrays) && !has_emitc());
        Self { ctx, has_vectors }
    }

    pub(super) fn occur_in(self, item: &Item) -> bool {
        let prints = |body| has_op(body, |body, op| body.kind(op) == vector::PRINT);
        types_in(self.ctx, item).any(|ty| self.are_in(ty))
            || (self.has_vectors && item.body().is_some_and(prints))
    }

    fn are_in(self, ty: Type) -> bool {
        match (self.ctx.get::<Function>(ty), self.ctx.get::<MemRef>(ty)) {
            (Some(it), _) => it.inputs.iter().chain(&it.results).any(|&part| self.are_in(part)),
            (_, Some(memref)) => self.are_in(memref.element),
            _ => self.parts(ty).is_some(),
        }
    }

    /// Whether `op` is a parallel loop that reduces compound values.
    pub(super) fn are_reduced_by(self, body: &Body, op: Op) -> bool {
        body.kind(op) == scf::PARALLEL
            && body.results(op).any(|it| self.parts(body.ty(it)).is_some())
    }

    /// The dimensions and the numbers of `ty`, if it is compound.
    pub(super) fn parts(self, ty: Type) -> Option<(&'c [i64], Type)> {
        match self.ctx.get::<Vector>(ty) {
            Some(vector) => self.has_vectors.then_some((&vector.shape, vector.element)),
            None => Some((&[2], self.ctx.get::<Complex>(ty)?.0)),
        }
    }

    /// `ty` with no compound type inside it.
    pub(super) fn flattened(self, ty: Type) -> Type {
        let ctx = self.ctx;
        let extended =
            |shape: &Option<Vec<i64>>, inner| Some([&shape.as_ref()?[..], inner].concat());
        if let Some(function) = ctx.get::<Function>(ty) {
            self.function_type(function)
        } else if let Some(tensor) = ctx.get::<Tensor>(ty) {
            let Some((inner, element)) = self.parts(tensor.element) else { return ty };
            ctx.intern(Tensor { shape: extended(&tensor.shape, inner), element, ..*tensor })
        } else if let Some(memref) = ctx.get::<MemRef>(ty) {
            let Some((inner, element)) = self.parts(memref.element) else {
                return ctx
                    .intern(MemRef { element: self.flattened(memref.element), ..memref.clone() });
            };
            let layout = match Layout::of(ctx, ty) {
                Some(Layout { is_identity: true, .. }) => None,
                Some(Layout { strides, offset, .. }) => {
                    let (count, inner) = strides_of(inner);
                    let outer = strides.iter().map(|&stride| Layout::product(stride, count));
                    let strides = outer.chain(inner).collect();
                    Some(ctx.attr(AttrKind::Strided(strides, Layout::product(offset, count))))
                }
                None => memref.layout,
            };
            ctx.intern(MemRef { shape: extended(&memref.shape, inner), element, layout, ..*memref })
        } else {
            ty
        }
    }

    fn function_type(self, function: &Function) -> Type {
        let (mut inputs, mut results) = (Vec::new(), Vec::new());
        let outputs = function.results.iter().map(|ty| (ty, true));
        for (&ty, is_result) in function.inputs.iter().map(|ty| (ty, false)).chain(outputs) {
            let list = if is_result { &mut results } else { &mut inputs };
            match self.parts(ty) {
                Some((_, part)) if self.ctx.is::<Complex>(ty) => list.extend([part; 2]),
                Some((shape, element)) => inputs.push(array_type(self.ctx, shape, element)),
                None => list.push(self.flattened(ty)),
            }
        }
        self.ctx.function(inputs, results)
    }

    /// Gives the memrefs and functions of `body` their flattened types.
    pub(super) fn retype(self, body: &mut Body) {
        for value in values_of(body) {
            if !body.ty(value).is_common() && self.are_in(body.ty(value)) {
                body.set_type(value, self.flattened(body.ty(value)));
            }
        }
    }

    /// Changes the type that a function or global is declared with.
    pub(super) fn declare(self, item: &mut Item) -> Outcome {
        let ctx = self.ctx;
        types_in(ctx, item).try_for_each(|ty| self.check_size(ty))?;
        if let Some(ty) = item.ty(ctx) {
            item.attrs.set(key::TYPE, ctx.type_attr(self.flattened(ty)));
        }
        if let Some(AttrKind::Dense(dense)) =
            item.attr(key::INITIAL_VALUE).map(|it| ctx.attr_kind(it))
        {
            item.attrs.set(key::INITIAL_VALUE, self.flattened_elements(dense));
        }
        let Some(source) = item.signature(ctx) else { return Ok(()) };
        let ty = self.function_type(source);
        let Some(flat) = ctx.get::<Function>(ty).filter(|&flat| flat != source) else {
            return Ok(());
        };
        let is_unranked = |&ty: &Type| ctx.is::<MemRef>(ty) && ctx.shape(ty).is_none();
        if item.has(ctx.name("llvm.emit_c_interface")) && !source.inputs.iter().all(is_unranked) {
            return Err("'llvm.emit_c_interface' cannot pass vectors or complex numbers".into());
        }
        item.attrs.set(key::FUNCTION_TYPE, ctx.type_attr(ty));
        item.attrs.remove(key::RES_ATTRS);
        if let Some(given) = item.attrs.remove(key::ARG_ATTRS).and_then(|it| ctx.as_array(it)) {
            let repeated = |(&attrs, &ty)| vec![attrs; if ctx.is::<Complex>(ty) { 2 } else { 1 }];
            let given = given.iter().zip(&source.inputs).flat_map(repeated);
            let empty = std::iter::repeat(ctx.attr(AttrKind::Dict(Attrs::default())));
            item.attrs
                .set(key::ARG_ATTRS, ctx.array_attr(given.chain(empty).take(flat.inputs.len())));
        }
        let written = item.attr(key::PLAINC_TENSOR_TYPE).and_then(|it| ctx.get(ctx.as_type(it)?));
        if let Some(written) = written {
            item.attrs.set(key::PLAINC_TENSOR_TYPE, ctx.type_attr(self.tensor_function(written)?));
        }
        Ok(())
    }

    fn check_size(self, ty: Type) -> Outcome {
        /// As many as a C array can have on a 32-bit target.
        const MOST_LANES: u64 = (1 << 28) - 1;
        let ctx = self.ctx;
        let ty = ctx.get::<MemRef>(ty).map_or(ty, |memref| memref.element);
        match ctx.is::<Vector>(ty)
            && !ctx.element_count(ty).is_some_and(|it| (1..=MOST_LANES).contains(&it))
        {
            true => {
                Err(format!("a vector needs 1 to {MOST_LANES} lanes, unlike '{}'", ctx.show(ty)))
            }
            false => Ok(()),
        }
    }

    /// The type of a function over tensors, in which a vector passes as a tensor does.
    fn tensor_function(self, written: &Function) -> Outcome<Type> {
        let ctx = self.ctx;
        let after_vectors = written.results.iter().skip_while(|&&ty| !ctx.is::<Vector>(ty));
        if after_vectors.into_iter().any(|&ty| ctx.is::<Tensor>(ty)) {
            return Err("a public function must give its tensors before its vectors".into());
        }
        let as_tensor = |&ty: &Type| {
            ctx.get::<Vector>(ty).map_or(ty, |it| ctx.tensor(&it.shape[..], it.element))
        };
        let [inputs, results] =
            [&written.inputs, &written.results].map(|it| it.iter().map(as_tensor).collect());
        Ok(self.function_type(&Function { inputs, results }))
    }

    fn flattened_elements(self, dense: &Dense) -> Attr {
        let (ctx, ty) = (self.ctx, self.flattened(dense.ty));
        let (real, imaginary) = dense.bytes.split_at(dense.bytes.len() / 2);
        let (bytes, splat) = match dense.splat {
            true if real == imaginary => (real.into(), true),
            true => (
                dense.bytes.repeat(ctx.element_count(dense.ty).unwrap_or(0) as usize).into(),
                false,
            ),
            false => (dense.bytes.clone(), false),
        };
        ctx.attr(AttrKind::Dense(Dense { ty, bytes, splat, resource: None }))
    }
}

/// How many elements a row-major array of this shape has, and its strides.
pub(super) fn strides_of(shape: &[i64]) -> (i64, Vec<i64>) {
    let (mut count, mut strides) = (1, vec![0; shape.len()]);
    for (stride, &size) in strides.iter_mut().zip(shape).rev() {
        *stride = count;
        count = Layout::product(count, size);
    }
    (count, strides)
}
