//! Rewrites TOSA as `linalg.generic`, `tensor` and `scf` ops, one op at a time and in the plainest
//! way. Fusing them is left to the passes that follow.

mod control;
mod elementwise;
mod fourier;
mod layout;
mod numbers;
mod reductions;
mod resize;
mod windows;

use cranelift_entity::SecondaryMap;
use plainc_ir::ops::tosa::{self, Dynamic, Enumeration, Extent, TosaFamily as F};
use plainc_ir::ops::{Dialect, arith, builtin, cf};
use plainc_ir::types::DYNAMIC;
use plainc_ir::types::builtin::{Integer, Signedness, Tensor};
use plainc_ir::{
    Attr, AttrKind, Block, Body, Context, Cursor, Diagnostic, Family, Item, Name, Op, OpKind,
    Region, Type, Value, key,
};
use rustc_hash::FxHashMap;

use crate::Options;
use crate::build::{Build, Size};
use numbers::Numbers;

/// Rewrites the TOSA in every function of `item`.
pub(crate) fn legalise(
    ctx: &Context,
    item: &mut Item,
    options: Options,
    found: &mut Vec<Diagnostic>,
) {
    for inner in item.items_mut().into_iter().flatten() {
        legalise(ctx, inner, options, found);
    }
    let Some(body) = item.body_mut() else { return };
    let mut has_tosa = false;
    body.walk(Body::ROOT, &mut |op| has_tosa |= body.kind(op).dialect() == Dialect::Tosa);
    if !has_tosa {
        return;
    }
    let mut pass =
        Legaliser { ctx, options, replacements: SecondaryMap::new(), sizes: FxHashMap::default() };
    match pass.region(body, Body::ROOT) {
        Ok(()) => body.replace_uses(|value| pass.stated(value)),
        Err(error) => found.push(*error),
    }
}

type Outcome = Result<(), Box<Diagnostic>>;

/// What stands for a result of a TOSA op.
#[derive(Clone, Copy)]
struct Replacement {
    /// With the sizes that were inferred, and elements that `arith` works on quickly.
    working: Value,
    /// With the type that the input states, for the ops of other dialects.
    stated: Value,
}

struct Legaliser<'a> {
    ctx: &'a Context,
    options: Options<'a>,
    replacements: SecondaryMap<Value, Option<Replacement>>,
    /// The sizes at hand in each block. Ops that share a dynamic size need not compare theirs.
    sizes: FxHashMap<(Block, Value), Vec<Size>>,
}

impl Legaliser<'_> {
    fn stated(&self, value: Value) -> Value {
        self.replacements[value].map_or(value, |it| it.stated)
    }

    fn working(&self, c: &mut Cursor, value: Value) -> Value {
        match (self.replacements[value], c.ctx.get::<Tensor>(c.ty(value))) {
            (Some(replacement), _) => replacement.working,
            (None, Some(tensor)) => converted(c, value, working_element(c.ctx, tensor.element)),
            (None, None) => value,
        }
    }

    fn region(&mut self, body: &mut Body, region: Region) -> Outcome {
        body.blocks(region).to_vec().into_iter().try_for_each(|block| self.block(body, block))
    }

    fn block(&mut self, body: &mut Body, block: Block) -> Outcome {
        for op in std::mem::take(body.ops_mut(block)) {
            let loc = body.loc(op);
            let c = &mut Cursor { ctx: self.ctx, body, block, loc };
            match c.body.kind(op).family() {
                Family::Tosa(F::ConstantShape) => {}
                Family::Tosa(F::If) => self.branch(c, op)?,
                Family::Tosa(F::While) => self.repeat(c, op)?,
                Family::Tosa(F::Yield) => c.keep(op),
                Family::Tosa(family) => {
                    let first = c.body.ops(block).len();
                    self.op(c, op, family).map_err(|why| self.error(c, op, &why))?;
                    let ops = body.ops(block)[first..].to_vec();
                    crate::stand_for(self.ctx, body, &ops, op);
                }
                _ => {
                    c.keep(op);
                    let regions = body.regions(op).to_vec();
                    regions.into_iter().try_for_each(|region| self.region(body, region))?;
                }
            }
        }
        Ok(())
    }

    fn error(&self, c: &Cursor, op: Op, why: &str) -> Box<Diagnostic> {
        let shapes = self.options.input_shapes.iter().map(|shape| {
            let sizes: Vec<_> = shape.iter().map(i64::to_string).collect();
            format!(" --input-shape {}", sizes.join("x"))
        });
        let shapes: String = shapes.collect();
        let given = if shapes.is_empty() { "" } else { ", given" };
        Box::new(Diagnostic::error(c.loc, format!("'{}' op {why}{given}{shapes}", c.body.kind(op))))
    }

    fn op(&mut self, c: &mut Cursor, op: Op, family: F) -> Result<(), String> {
        let (ctx, stated) = (c.ctx, c.body.operands(op).to_vec());
        let result = c.ty(c.body.result(op));
        let element = ctx.get::<Tensor>(result).map_or(result, |tensor| tensor.element);
        let inputs: Vec<_> = stated.iter().map(|&value| self.working(c, value)).collect();
        let sizes_of =
            |&input| self.sizes.entry((c.block, input)).or_insert_with(|| c.sizes(input)).clone();
        let input_sizes = inputs.iter().map(sizes_of).collect();
        let mut layer = Layer {
            ctx,
            op,
            kind: c.body.kind(op),
            attrs: c.body.attrs(op).to_vec(),
            input_sizes,
            inputs,
            has_unsigned_input: stated.first().is_some_and(|&it| is_unsigned(ctx, c.ty(it))),
            has_unsigned_result: is_unsigned(ctx, result),
            sizes: Vec::new(),
            element: working_element(ctx, element),
        };
        if family != F::Constant && ctx.is::<Tensor>(result) {
            c.body.set_operands(op, &layer.inputs);
            let shape = tosa::result_shape(&mut RunTime { cursor: c, layer: &layer }, op)?;
            layer.sizes = shape.into_iter().map(size_of).collect();
        }
        for (old, inferred) in c.body.results(op).zip(layer.lower(c, family)?) {
            let stated = as_stated(c, inferred, c.ty(old))?;
            let working = sharpened(c, inferred, c.ty(old));
            if working == inferred && family != F::Constant {
                self.sizes.insert((c.block, working), layer.sizes.clone());
            }
            c.body.inherit_hint(working, old);
            self.replacements[old] = Some(Replacement { working, stated });
        }
        Ok(())
    }
}

/// One op, with its operands in their working form.
struct Layer<'a> {
    ctx: &'a Context,
    op: Op,
    kind: OpKind,
    attrs: Vec<(Name, Attr)>,
    inputs: Vec<Value>,
    input_sizes: Vec<Vec<Size>>,
    /// Whether the type of the first operand, such as `ui8`, says so.
    has_unsigned_input: bool,
    has_unsigned_result: bool,
    /// The shape of the results.
    sizes: Vec<Size>,
    /// The type of their elements.
    element: Type,
}

impl Layer<'_> {
    fn lower(&self, c: &mut Cursor, family: F) -> Result<Vec<Value>, String> {
        Ok(vec![match family {
            F::Constant => self.constant(c),
            F::Reduce(_) => self.reduce(c),
            F::ArgMax => self.arg_max(c),
            F::MatMul => self.matrix_product(c),
            F::Convolution(spatial) => self.convolution(c, spatial)?,
            F::MaxPool | F::AveragePool => self.pool(c)?,
            F::Fourier(_) => return self.fourier(c),
            F::Concat => c.concat(&self.inputs, self.axis()),
            F::Pad => self.pad(c),
            F::Reshape => c.reshape(self.inputs[0], &self.sizes),
            F::Reverse => layout::reversed(c, self.inputs[0], &[self.axis()]),
            F::Slice => self.slice(c),
            F::Tile => self.tile(c),
            F::Transpose => self.transpose(c),
            F::Gather => self.gather(c),
            F::Scatter => self.scatter(c),
            F::Resize => self.resize(c),
            _ if self.kind == tosa::IDENTITY => self.inputs[0],
            _ => self.elementwise(c, family),
        }])
    }

    fn attr(&self, key: Name) -> Option<Attr> {
        self.attrs.iter().find(|entry| entry.0 == key).map(|entry| entry.1)
    }

    fn int(&self, key: Name) -> i64 {
        self.attr(key).and_then(|attr| self.ctx.as_int(attr)).unwrap_or(0)
    }

    fn flag(&self, key: Name) -> bool {
        self.int(key) != 0
    }

    fn list(&self, key: Name) -> Vec<i64> {
        self.attr(key).and_then(|attr| self.ctx.as_ints(attr)).unwrap_or_default()
    }

    fn axis(&self) -> usize {
        self.int(key::AXIS) as usize
    }

    fn says(&self, key: Name, words: Enumeration, word: &str) -> bool {
        self.attr(key).and_then(|attr| words.word(self.ctx, attr)) == Some(word)
    }

    fn ignores_nan(&self) -> bool {
        self.says(key::NAN_MODE, Enumeration::NAN, "IGNORE")
    }

    /// The sizes in an operand that is a `!tosa.shape`.
    fn shape_operand(&self, c: &Cursor, operand: usize) -> Vec<i64> {
        tosa::shape_values(c.ctx, c.body, self.inputs[operand]).unwrap_or_default()
    }

    /// The only element of an operand.
    fn single(&self, c: &mut Cursor, operand: usize) -> Value {
        only_element(c, self.inputs[operand])
    }

    fn constant(&self, c: &mut Cursor) -> Value {
        let values = self.attr(key::VALUES).unwrap_or(self.ctx.unit_attr());
        let AttrKind::Dense(dense) = self.ctx.attr_kind(values) else { return c.number(values) };
        let (shape, stated) = self.ctx.shape(dense.ty).unwrap_or((&[], self.element));
        if stated == self.element {
            return c.number(values);
        }
        let width = self.ctx.byte_size(self.element).unwrap_or(8);
        let elements = dense.elements(self.ctx).take(if dense.splat { 1 } else { usize::MAX });
        let bytes = elements.flat_map(|bits| {
            self.ctx.wrap_int(bits as i64, stated).to_le_bytes().into_iter().take(width)
        });
        let (ty, bytes) = (self.ctx.tensor(shape, self.element), bytes.collect());
        let dense = plainc_ir::Dense { ty, bytes, splat: dense.splat, resource: None };
        c.number(self.ctx.attr(AttrKind::Dense(dense)))
    }
}

/// Names the layer that gives `result`.
fn named_layer(c: &mut Cursor, result: Value, name: &str) -> Value {
    if let Some(op) = c.body.defining_op(result) {
        c.body.set_attr(op, key::PLAINC_LAYER, c.ctx.string_attr(name));
    }
    result
}

fn element_of(c: &Cursor, tensor: Value) -> Type {
    c.ctx.get::<Tensor>(c.ty(tensor)).map_or(c.ty(tensor), |tensor| tensor.element)
}

fn rank_of(c: &Cursor, tensor: Value) -> usize {
    c.ctx.shape(c.ty(tensor)).map_or(0, |(shape, _)| shape.len())
}

/// The element of a tensor that has one, as a constant if the tensor is.
fn only_element(c: &mut Cursor, tensor: Value) -> Value {
    let (ctx, element) = (c.ctx, element_of(c, tensor));
    if let Some(AttrKind::Dense(dense)) = c.body.fold(ctx, tensor).map(|it| ctx.attr_kind(it))
        && let Some(bits) = dense.elements(ctx).next()
    {
        return match ctx.is_integer(element) {
            true => c.whole(bits as i64, element),
            false => c.number(ctx.attr(AttrKind::Float(bits, element))),
        };
    }
    let indices = vec![c.index(0); rank_of(c, tensor)];
    c.extract(tensor, &indices)
}

fn is_unsigned(ctx: &Context, tensor: Type) -> bool {
    let integer = ctx.get::<Tensor>(tensor).and_then(|tensor| ctx.get::<Integer>(tensor.element));
    integer.is_some_and(|integer| integer.signedness == Signedness::Unsigned)
}

/// Integers lose their sign, and `i48`, which must never overflow, becomes `i64`.
fn working_element(ctx: &Context, element: Type) -> Type {
    match ctx.get::<Integer>(element) {
        Some(Integer { width: 48, .. }) => Type::I64,
        Some(integer) => ctx.integer(integer.width, Signedness::Signless),
        None => element,
    }
}

/// `tensor` with its integers as `element`, of which one type is the other's working form.
fn converted(c: &mut Cursor, tensor: Value, element: Type) -> Value {
    let old = element_of(c, tensor);
    if old == element || c.ctx.shape(c.ty(tensor)).is_none() {
        return tensor;
    }
    c.elementwise(&[tensor], element, |c, args| {
        let signless = |ty| c.ctx.integer(c.ctx.bit_width(ty).unwrap_or(64), Signedness::Signless);
        let (from, to) = (signless(old), signless(element));
        let retype = |c: &mut Cursor, value, ty| match c.ty(value) == ty {
            true => value,
            false => c.op(builtin::UNREALIZED_CONVERSION_CAST).operands(&[value]).value(ty),
        };
        let value = retype(c, args[0], from);
        let value = c.convert(value, to);
        retype(c, value, element)
    })
}

/// `value` as the type that the input states for it.
fn as_stated(c: &mut Cursor, value: Value, stated: Type) -> Result<Value, String> {
    let Some(Tensor { shape, element, .. }) = c.ctx.get(stated) else { return Ok(value) };
    let inferred = c.ctx.shape(c.ty(value)).map_or(&[][..], |(shape, _)| shape);
    let differ = |(&a, &b): (&i64, &i64)| a != b && a != DYNAMIC && b != DYNAMIC;
    if shape
        .as_ref()
        .is_some_and(|it| it.len() != inferred.len() || it.iter().zip(inferred).any(differ))
    {
        let (found, stated) = (c.ctx.show(c.ty(value)), c.ctx.show(stated));
        return Err(format!("gives '{found}', but its result is '{stated}'"));
    }
    let value = converted(c, value, *element);
    Ok(c.tensor_cast(value, stated))
}

/// `value` with the sizes that only the type `stated` knows.
fn sharpened(c: &mut Cursor, value: Value, stated: Type) -> Value {
    let (Some((inferred, element)), Some((stated, _))) =
        (c.ctx.shape(c.ty(value)), c.ctx.shape(stated))
    else {
        return value;
    };
    let shape: Vec<_> = inferred.iter().zip(stated).map(|(&a, &b)| a.max(b)).collect();
    c.tensor_cast(value, c.ctx.tensor(shape, element))
}

fn size_of(extent: Extent<Value>) -> Size {
    match extent {
        Extent::Fixed(size) => Size::Fixed(size),
        Extent::Dynamic(size) => Size::Value(size),
    }
}

fn extent_of(size: Size) -> Extent<Value> {
    match size {
        Size::Fixed(size) => Extent::Fixed(size),
        Size::Value(size) => Extent::Dynamic(size),
    }
}

/// Works out and checks the dynamic sizes of an op as the program runs.
struct RunTime<'c, 'a> {
    cursor: &'c mut Cursor<'a>,
    layer: &'c Layer<'c>,
}

impl Dynamic for RunTime<'_, '_> {
    type Size = Value;

    fn parts(&self) -> (&Context, &Body) {
        (self.cursor.ctx, self.cursor.body)
    }

    fn size(&mut self, operand: usize, dimension: usize) -> Extent<Value> {
        extent_of(self.layer.input_sizes[operand][dimension])
    }

    fn apply(&mut self, kind: OpKind, [left, right]: [Extent<Value>; 2]) -> Extent<Value> {
        extent_of(self.cursor.size_op(kind, size_of(left), size_of(right)))
    }

    fn require_order(&mut self, least: Extent<Value>, most: Extent<Value>, message: &str) {
        let c = &mut *self.cursor;
        let [least, most] = [least, most].map(|size| c.size_value(size_of(size)));
        let holds = c.test(arith::CMPI, "sle", least, most);
        let message = c.ctx.string_attr(format!("'{}' {message}", self.layer.kind));
        c.op(cf::ASSERT).operands(&[holds]).attr(key::MSG, message).build();
    }
}
