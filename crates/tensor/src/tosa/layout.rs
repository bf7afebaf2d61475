//! The ops that move elements without changing them.

use plainc_ir::ops::{arith, scf};
use plainc_ir::{AffineExpr, AffineOp, Cursor, Type, Value, key};

use super::numbers::Numbers;
use super::{Layer, element_of, named_layer};
use crate::build::{Build, Size, Slice, dim, dims};

/// A tensor whose elements `element_at` makes from their indices.
pub(super) fn generated(
    c: &mut Cursor,
    sizes: &[Size],
    element: Type,
    element_at: impl FnOnce(&mut Cursor, &[Value]) -> Value,
) -> Value {
    c.compute(&[], sizes, element, |c, _| {
        let indices: Vec<_> = (0..sizes.len()).map(|dimension| c.loop_index(dimension)).collect();
        element_at(c, &indices)
    })
}

/// A tensor whose elements are those of `source` at `map`.
fn rearranged(c: &mut Cursor, source: Value, map: Vec<AffineExpr>, sizes: &[Size]) -> Value {
    c.compute(&[(source, map)], sizes, element_of(c, source), |_, args| args[0])
}

/// `tensor` with the dimensions `axes` backwards.
pub(super) fn reversed(c: &mut Cursor, tensor: Value, axes: &[usize]) -> Value {
    let sizes = c.sizes(tensor);
    let binary =
        |op, left, right| AffineExpr::Binary(op, Box::new([left, AffineExpr::Constant(right)]));
    let index = |(at, &size): (usize, &Size)| match size {
        _ if !axes.contains(&at) => Some(dim(at)),
        Size::Fixed(size) => {
            Some(binary(AffineOp::Add, binary(AffineOp::Mul, dim(at), -1), size - 1))
        }
        Size::Value(_) => None,
    };
    if let Some(map) = sizes.iter().enumerate().map(index).collect() {
        return rearranged(c, tensor, map, &sizes);
    }
    generated(c, &sizes, element_of(c, tensor), |c, indices| {
        let mut indices = indices.to_vec();
        for &axis in axes {
            let last = c.size_op(arith::SUBI, sizes[axis], 1.into());
            let last = c.size_value(last);
            indices[axis] = c.apply(arith::SUBI, last, indices[axis]);
        }
        c.extract(tensor, &indices)
    })
}

/// The row that `lists[batch, position]` names. One that does not exist, for which the
/// specification promises nothing, is the last.
fn row(c: &mut Cursor, lists: Value, batch: Value, position: Value, last: Size) -> Value {
    let number = c.extract(lists, &[batch, position]);
    let (number, last) = (c.convert(number, Type::INDEX), c.size_value(last));
    c.apply(arith::MINUI, number, last)
}

/// Loops over `sizes` that pass `tensor` through `update`, which also gets the counters.
fn updated(
    c: &mut Cursor,
    tensor: Value,
    sizes: &[Size],
    counters: &[Value],
    update: &impl Fn(&mut Cursor, Value, &[Value]) -> Value,
) -> Value {
    let Some((&size, inner)) = sizes.split_first() else { return update(c, tensor, counters) };
    let (operands, ty) = ([c.index(0), c.size_value(size), c.index(1), tensor], c.ty(tensor));
    let region = c.region(&[Type::INDEX, ty], |c| {
        let args = c.body.args(c.block).to_vec();
        let result = updated(c, args[1], inner, &[counters, &args[..1]].concat(), update);
        c.op(scf::YIELD).operands(&[result]).build();
    });
    c.op(scf::FOR).operands(&operands).region(region).value(ty)
}

impl Layer<'_> {
    pub(super) fn pad(&self, c: &mut Cursor) -> Value {
        let (amounts, value) = (self.shape_operand(c, 1), self.single(c, 2));
        let [low, high] = [0, 1]
            .map(|side| amounts.chunks(2).map(|pair| pair[side].into()).collect::<Vec<Size>>());
        c.pad(self.inputs[0], &low, &high, value)
    }

    pub(super) fn slice(&self, c: &mut Cursor) -> Value {
        let starts = self.shape_operand(c, 1).into_iter().map(Size::from).collect();
        c.extract_slice(self.inputs[0], &Slice::new(starts, self.sizes.clone()))
    }

    pub(super) fn tile(&self, c: &mut Cursor) -> Value {
        let pairs = self.shape_operand(c, 1).into_iter().zip(c.sizes(self.inputs[0]));
        let sizes: Vec<_> = pairs.flat_map(|(multiple, size)| [multiple.into(), size]).collect();
        let copies = rearranged(c, self.inputs[0], dims((1..sizes.len()).step_by(2)), &sizes);
        c.reshape(copies, &self.sizes)
    }

    pub(super) fn transpose(&self, c: &mut Cursor) -> Value {
        let order: Vec<_> = self.list(key::PERMS).into_iter().map(|it| it as usize).collect();
        c.transpose(self.inputs[0], &order)
    }

    fn last_row(&self, c: &mut Cursor) -> Size {
        let rows = c.size(self.inputs[0], 1);
        c.size_op(arith::SUBI, rows, 1.into())
    }

    pub(super) fn gather(&self, c: &mut Cursor) -> Value {
        let last = self.last_row(c);
        let gathered = generated(c, &self.sizes, self.element, |c, at| {
            let row = row(c, self.inputs[1], at[0], at[1], last);
            c.extract(self.inputs[0], &[at[0], row, at[2]])
        });
        named_layer(c, gathered, "gather")
    }

    pub(super) fn scatter(&self, c: &mut Cursor) -> Value {
        let (last, sizes) = (self.last_row(c), c.sizes(self.inputs[2]));
        updated(c, self.inputs[0], &sizes, &[], &|c, rows, at| {
            let (row, element) =
                (row(c, self.inputs[1], at[0], at[1], last), c.extract(self.inputs[2], at));
            c.insert(element, rows, &[at[0], row, at[2]])
        })
    }
}
