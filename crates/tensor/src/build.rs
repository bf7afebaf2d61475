//! Builds `linalg.generic` and `tensor` ops, for the ops that stand for several of them.

pub(crate) use plainc_ir::ops::Iteration;
use plainc_ir::ops::{INT_PREDICATES, Structure, arith, linalg, memref, tensor};
use plainc_ir::types::DYNAMIC;
use plainc_ir::{
    AffineExpr, AffineOp, Attr, Context, Cursor, Name, OpKind, OpSpec, Type, Value, Values, key,
};

/// A size, offset or stride.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Size {
    Fixed(i64),
    /// A value of type `index`.
    Value(Value),
}

impl From<i64> for Size {
    fn from(size: i64) -> Self {
        Self::Fixed(size)
    }
}

impl Size {
    /// What a type has for this size.
    pub(crate) fn in_type(self) -> i64 {
        self.fixed().unwrap_or(DYNAMIC)
    }

    pub(crate) fn fixed(self) -> Option<i64> {
        if let Self::Fixed(size) = self { Some(size) } else { None }
    }

    pub(crate) fn value(self) -> Option<Value> {
        if let Self::Value(value) = self { Some(value) } else { None }
    }
}

/// What a type has for these sizes.
pub(crate) fn shape_of(sizes: &[Size]) -> Vec<i64> {
    sizes.iter().map(|size| size.in_type()).collect()
}

/// A part of a tensor. Each list has an entry for each dimension.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Slice {
    pub(crate) offsets: Vec<Size>,
    pub(crate) sizes: Vec<Size>,
    pub(crate) strides: Vec<Size>,
}

impl Slice {
    /// A slice with no gaps.
    pub(crate) fn new(offsets: Vec<Size>, sizes: Vec<Size>) -> Self {
        Self { strides: vec![Size::Fixed(1); sizes.len()], offsets, sizes }
    }

    /// The lists, under the keys that ops have them.
    pub(crate) fn lists(&self) -> [(Name, &[Size]); 3] {
        [
            (key::STATIC_OFFSETS, &self.offsets),
            (key::STATIC_SIZES, &self.sizes),
            (key::STATIC_STRIDES, &self.strides),
        ]
    }
}

/// Gives `op` these lists, with an operand for each dynamic entry.
pub(crate) fn add_lists(ctx: &Context, op: &mut OpSpec, lists: &[(Name, &[Size])]) {
    for &(key, list) in lists {
        op.attrs.set(key, ctx.dense_array_attr(Type::I64, shape_of(list)));
        op.operands.extend(list.iter().filter_map(|size| size.value()));
    }
}

/// An operand of a `linalg.generic`, and an expression over the loops for each of its dimensions.
pub(crate) type Operand = (Value, Vec<AffineExpr>);

/// The counter of a loop.
pub(crate) fn dim(number: usize) -> AffineExpr {
    AffineExpr::Dim(number as u32)
}

/// The counters of these loops.
pub(crate) fn dims(numbers: impl IntoIterator<Item = usize>) -> Vec<AffineExpr> {
    numbers.into_iter().map(dim).collect()
}

/// `outer * stride + inner * dilation`, of the counters of two loops.
pub(crate) fn window(outer: usize, stride: i64, inner: usize, dilation: i64) -> AffineExpr {
    let term = |(number, factor)| {
        AffineExpr::Binary(AffineOp::Mul, Box::new([dim(number), AffineExpr::Constant(factor)]))
    };
    AffineExpr::Binary(AffineOp::Add, Box::new([(outer, stride), (inner, dilation)].map(term)))
}

/// The permutation that undoes `order`.
pub(crate) fn inverse(order: &[usize]) -> Vec<usize> {
    let mut positions: Vec<usize> = (0..order.len()).collect();
    positions.sort_by_key(|&position| order[position]);
    positions
}

/// `left kind right`, for the ops of `arith` that sizes are worked out with, unless it overflows.
pub(crate) fn fold_binary(kind: OpKind, left: i64, right: i64) -> Option<i64> {
    let is_natural = left >= 0 && right > 0;
    match kind {
        arith::ADDI => left.checked_add(right),
        arith::SUBI => left.checked_sub(right),
        arith::MULI => left.checked_mul(right),
        arith::MINSI => Some(left.min(right)),
        arith::MAXSI => Some(left.max(right)),
        arith::ANDI => Some(left & right),
        arith::ORI => Some(left | right),
        arith::XORI => Some(left ^ right),
        arith::DIVSI | arith::DIVUI | arith::FLOORDIVSI if is_natural => Some(left / right),
        arith::REMSI | arith::REMUI if is_natural => Some(left % right),
        arith::CEILDIVSI | arith::CEILDIVUI if is_natural => Some(-(-left).div_euclid(right)),
        _ => None,
    }
    .filter(|&result| result != DYNAMIC)
}

/// Appends ops over tensors. Every tensor that it is given is ranked.
pub(crate) trait Build<'a> {
    fn cursor(&mut self) -> &mut Cursor<'a>;

    /// The constant `value`: a number or dense elements.
    fn number(&mut self, value: Attr) -> Value {
        let at = self.cursor();
        let ty = at.ctx.attr_type(value).unwrap_or(Type::NONE);
        at.op(arith::CONSTANT).attr(key::VALUE, value).value(ty)
    }

    fn index(&mut self, value: i64) -> Value {
        let value = self.cursor().ctx.int_attr(value, Type::INDEX);
        self.number(value)
    }

    /// The counter of a loop, directly in the body of [`Build::generic`].
    fn loop_index(&mut self, number: usize) -> Value {
        let at = self.cursor();
        let number = at.ctx.int_attr(number as i64, Type::I64);
        at.op(linalg::INDEX).attr(key::DIM, number).value(Type::INDEX)
    }

    /// What the type of `tensor` says of its sizes, and its element type.
    fn shape(&mut self, tensor: Value) -> (&'a [i64], Type) {
        let at = self.cursor();
        Structure::shape(at.ctx, at.ty(tensor))
    }

    /// The op for `value`, which is a tensor or a memref.
    fn by_type(&mut self, value: Value, for_tensor: OpKind, for_memref: OpKind) -> OpKind {
        let at = self.cursor();
        if crate::is_tensor(at.ctx, at.ty(value)) { for_tensor } else { for_memref }
    }

    fn size(&mut self, tensor: Value, dimension: usize) -> Size {
        match self.shape(tensor).0.get(dimension) {
            Some(&size) if size != DYNAMIC => Size::Fixed(size),
            _ => {
                let operands = [tensor, self.index(dimension as i64)];
                let kind = self.by_type(tensor, tensor::DIM, memref::DIM);
                Size::Value(self.cursor().op(kind).operands(&operands).value(Type::INDEX))
            }
        }
    }

    fn sizes(&mut self, tensor: Value) -> Vec<Size> {
        (0..self.shape(tensor).0.len()).map(|dimension| self.size(tensor, dimension)).collect()
    }

    fn size_value(&mut self, size: Size) -> Value {
        size.value().unwrap_or_else(|| self.index(size.in_type()))
    }

    /// A binary op of `arith` on sizes.
    fn size_op(&mut self, kind: OpKind, left: Size, right: Size) -> Size {
        match (kind, left, right) {
            (arith::ADDI | arith::SUBI, same, Size::Fixed(0))
            | (arith::ADDI, Size::Fixed(0), same)
            | (arith::MULI | arith::DIVSI | arith::DIVUI, same, Size::Fixed(1))
            | (arith::MULI, Size::Fixed(1), same) => return same,
            (_, Size::Fixed(left), Size::Fixed(right)) => {
                if let Some(result) = fold_binary(kind, left, right) {
                    return Size::Fixed(result);
                }
            }
            _ => {}
        }
        let (left, right) = (self.size_value(left), self.size_value(right));
        Size::Value(self.cursor().binary(kind, left, right))
    }

    /// Appends an op that gives a tensor, with lists whose dynamic entries follow `operands`.
    fn with_lists(&mut self, mut op: OpSpec, lists: &[(Name, &[Size])]) -> Value {
        let at = self.cursor();
        add_lists(at.ctx, &mut op, lists);
        let op = at.append(&op);
        at.body.result(op)
    }

    /// An op that takes `operands` and gives a tensor.
    fn spec(&mut self, kind: OpKind, operands: &[Value], sizes: &[Size], element: Type) -> OpSpec {
        let at = self.cursor();
        let results = [at.ctx.tensor(shape_of(sizes), element)].into_iter().collect();
        OpSpec { operands: operands.into(), results, ..OpSpec::new(kind, at.loc) }
    }

    /// A `linalg.generic`. `body` takes an element of each operand and gives those of the outputs.
    fn generic(
        &mut self,
        inputs: &[Operand],
        outputs: &[Operand],
        loops: &[Iteration],
        body: impl FnOnce(&mut Cursor<'a>, &[Value]) -> Vec<Value>,
    ) -> Values {
        let (operands, maps): (Vec<Value>, _) = inputs.iter().chain(outputs).cloned().unzip();
        let elements: Vec<Type> = operands.iter().map(|&operand| self.shape(operand).1).collect();
        let at = self.cursor();
        let ctx = at.ctx;
        let region = at.region(&elements, |at| {
            let args = at.body.args(at.block).to_vec();
            let yielded = body(at, &args);
            at.op(linalg::YIELD).operands(&yielded).build();
        });
        let structure = Structure { inputs: inputs.len(), loops: loops.len(), maps };
        let types = outputs.iter().map(|output| at.ty(output.0));
        let results: Vec<Type> = types.filter(|&ty| crate::is_tensor(ctx, ty)).collect();
        let segments = [inputs.len() as i64, outputs.len() as i64];
        let op = (at.op(linalg::GENERIC).operands(&operands).results(&results).region(region))
            .attr(key::INDEXING_MAPS, structure.maps_attr(ctx))
            .attr(key::ITERATOR_TYPES, ctx.array_attr(loops.iter().map(|it| it.attr(ctx))))
            .attr(key::OPERAND_SEGMENT_SIZES, ctx.dense_array_attr(Type::I32, segments))
            .build();
        at.body.results(op)
    }

    /// A new tensor with a loop for each size, whose elements `body` gives from those of `inputs`.
    fn compute(
        &mut self,
        inputs: &[Operand],
        sizes: &[Size],
        element: Type,
        body: impl FnOnce(&mut Cursor<'a>, &[Value]) -> Value,
    ) -> Value {
        let output = (self.empty(sizes, element), dims(0..sizes.len()));
        let (fallback, loops) = (output.0, vec![Iteration::Parallel; sizes.len()]);
        let body = |at: &mut Cursor<'a>, args: &[Value]| vec![body(at, &args[..inputs.len()])];
        self.generic(inputs, &[output], &loops, body).next().unwrap_or(fallback)
    }

    /// `body` of the elements of numbers and of tensors of one rank. A size of 1 is broadcast.
    fn elementwise(
        &mut self,
        inputs: &[Value],
        element: Type,
        body: impl FnOnce(&mut Cursor<'a>, &[Value]) -> Value,
    ) -> Value {
        let shapes: Vec<&[i64]> = inputs.iter().map(|&input| self.shape(input).0).collect();
        let rank = shapes.iter().map(|shape| shape.len()).max().unwrap_or(0);
        let size = |dimension: usize| {
            let stated = |&at: &usize| shapes[at].get(dimension).filter(|&&size| size != 1);
            let widest = (0..inputs.len()).filter(|at| stated(at).is_some()).max_by_key(stated);
            widest.map_or(Size::Fixed(1), |input| self.size(inputs[input], dimension))
        };
        let sizes: Vec<Size> = (0..rank).map(size).collect();
        let operand = |(&input, shape): (&Value, &&[i64])| {
            let expr = |number: usize| match shape[number] == 1 && sizes[number] != Size::Fixed(1) {
                true => AffineExpr::Constant(0),
                false => dim(number),
            };
            (input, (0..shape.len()).map(expr).collect())
        };
        let operands: Vec<Operand> = inputs.iter().zip(&shapes).map(operand).collect();
        self.compute(&operands, &sizes, element, body)
    }

    fn empty(&mut self, sizes: &[Size], element: Type) -> Value {
        let dynamic: Vec<Value> = sizes.iter().filter_map(|size| size.value()).collect();
        let op = self.spec(tensor::EMPTY, &dynamic, sizes, element);
        self.with_lists(op, &[])
    }

    /// A tensor that repeats `value`.
    fn fill(&mut self, value: Value, sizes: &[Size]) -> Value {
        let element = self.cursor().ty(value);
        let mut op = self.spec(tensor::SPLAT, &[value], sizes, element);
        op.operands.extend(sizes.iter().filter_map(|size| size.value()));
        self.with_lists(op, &[])
    }

    fn padded_sizes(&mut self, sizes: &[Size], low: &[Size], high: &[Size]) -> Vec<Size> {
        let padded = |dimension: usize| {
            let added = self.size_op(arith::ADDI, low[dimension], high[dimension]);
            self.size_op(arith::ADDI, sizes[dimension], added)
        };
        (0..sizes.len()).map(padded).collect()
    }

    fn pad(&mut self, source: Value, low: &[Size], high: &[Size], value: Value) -> Value {
        let sizes = self.sizes(source);
        let sizes = self.padded_sizes(&sizes, low, high);
        let element = self.shape(source).1;
        let mut op = self.spec(tensor::PAD, &[source], &sizes, element);
        op.regions.push(self.cursor().region(&vec![Type::INDEX; sizes.len()], |at| {
            at.op(tensor::YIELD).operands(&[value]).build();
        }));
        self.with_lists(op, &[(key::STATIC_LOW, low), (key::STATIC_HIGH, high)])
    }

    /// The elements of `source`, in row-major order, in another shape.
    fn reshape(&mut self, source: Value, sizes: &[Size]) -> Value {
        let values: Vec<Value> = sizes.iter().map(|&size| self.size_value(size)).collect();
        let rank = [Size::Fixed(sizes.len() as i64)];
        let list = self.spec(tensor::FROM_ELEMENTS, &values, &rank, Type::INDEX);
        let (list, element) = (self.with_lists(list, &[]), self.shape(source).1);
        let op = self.spec(tensor::RESHAPE, &[source, list], sizes, element);
        self.with_lists(op, &[])
    }

    /// Dimension `i` of the result is dimension `order[i]` of `source`.
    fn transpose(&mut self, source: Value, order: &[usize]) -> Value {
        let sizes: Vec<Size> = order.iter().map(|&from| self.size(source, from)).collect();
        let element = self.shape(source).1;
        self.compute(&[(source, dims(inverse(order)))], &sizes, element, |_, args| args[0])
    }

    /// One or more tensors, joined along `axis`.
    fn concat(&mut self, parts: &[Value], axis: usize) -> Value {
        let all: Vec<Vec<Size>> = parts.iter().map(|&part| self.sizes(part)).collect();
        let common = |dimension: usize| {
            let fixed =
                all.iter().map(|sizes| sizes[dimension]).find(|size| size.fixed().is_some());
            fixed.unwrap_or(all[0][dimension])
        };
        let mut sizes: Vec<Size> = (0..all[0].len()).map(common).collect();
        let (mut offsets, mut slices) = (vec![Size::Fixed(0); sizes.len()], Vec::new());
        for own in &all {
            sizes[axis] = own[axis];
            slices.push(Slice::new(offsets.clone(), sizes.clone()));
            offsets[axis] = self.size_op(arith::ADDI, offsets[axis], own[axis]);
        }
        sizes[axis] = offsets[axis];
        let element = self.shape(parts[0]).1;
        let (empty, at) = (self.empty(&sizes, element), self.cursor());
        if let Some(op) = at.body.defining_op(empty) {
            at.body.set_attr(op, key::PLAINC_OVERWRITTEN, at.ctx.unit_attr());
        }
        parts
            .iter()
            .zip(&slices)
            .fold(empty, |whole, (&part, at)| self.insert_slice(part, whole, at))
    }

    /// `source` as a tensor of type `ty`.
    fn tensor_cast(&mut self, source: Value, ty: Type) -> Value {
        let at = self.cursor();
        if at.ty(source) == ty { source } else { at.op(tensor::CAST).operands(&[source]).value(ty) }
    }

    /// `source` as a memref of type `ty`.
    fn memref_cast(&mut self, source: Value, ty: Type) -> Value {
        let at = self.cursor();
        if at.ty(source) == ty { source } else { at.op(memref::CAST).operands(&[source]).value(ty) }
    }

    /// `arith.cmpi` with one of [`INT_PREDICATES`].
    fn compare_integers(&mut self, predicate: &str, left: Value, right: Value) -> Value {
        let at = self.cursor();
        let number = INT_PREDICATES.iter().take_while(|&&known| known != predicate).count();
        let number = at.ctx.int_attr(number as i64, Type::I64);
        at.op(arith::CMPI).attr(key::PREDICATE, number).operands(&[left, right]).value(Type::I1)
    }

    fn extract_slice(&mut self, whole: Value, slice: &Slice) -> Value {
        let element = self.shape(whole).1;
        let op = self.spec(tensor::EXTRACT_SLICE, &[whole], &slice.sizes, element);
        self.with_lists(op, &slice.lists())
    }

    fn insert_slice(&mut self, part: Value, whole: Value, slice: &Slice) -> Value {
        let element = self.shape(whole).1;
        let mut op = self.spec(tensor::INSERT_SLICE, &[part, whole], &[], element);
        op.results[0] = self.cursor().ty(whole);
        self.with_lists(op, &slice.lists())
    }

    fn extract(&mut self, source: Value, indices: &[Value]) -> Value {
        let element = self.shape(source).1;
        let kind = self.by_type(source, tensor::EXTRACT, memref::LOAD);
        self.cursor().op(kind).operands(&[source]).operands(indices).value(element)
    }

    fn insert(&mut self, value: Value, whole: Value, indices: &[Value]) -> Value {
        let at = self.cursor();
        let ty = at.ty(whole);
        at.op(tensor::INSERT).operands(&[value, whole]).operands(indices).value(ty)
    }
}

impl<'a> Build<'a> for Cursor<'a> {
    fn cursor(&mut self) -> &mut Cursor<'a> {
        self
    }
}
