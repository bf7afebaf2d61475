//! The shape of a TOSA op's results, from its operands. The verifier and lowering both ask.

use super::TosaFamily as F;
use crate::ops::{arith, tosa};
use crate::types::DYNAMIC;
use crate::{Body, Context, Family, Name, Op, OpKind, Value, key};

/// The size of a dimension.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent<V> {
    /// It is known when translating.
    Fixed(i64),
    /// It is known at run time.
    Dynamic(V),
}

use Extent::Fixed;

/// Arithmetic on sizes of which at least one is known only at run time.
pub trait Dynamic {
    /// What stands for such a size.
    type Size: Copy + PartialEq;

    /// The context and the function.
    fn parts(&self) -> (&Context, &Body);

    /// The size of a dimension that the type of an operand leaves open.
    fn size(&mut self, operand: usize, dimension: usize) -> Extent<Self::Size>;

    /// The result of an `arith` op on two sizes.
    fn apply(&mut self, kind: OpKind, sides: [Extent<Self::Size>; 2]) -> Extent<Self::Size>;

    /// Makes the program fail with `message` unless `least <= most`.
    fn require_order(&mut self, least: Extent<Self::Size>, most: Extent<Self::Size>, message: &str);
}

/// Follows only the sizes that types state.
pub struct Static<'a>(pub &'a Context, pub &'a Body);

impl Dynamic for Static<'_> {
    type Size = ();

    fn parts(&self) -> (&Context, &Body) {
        (self.0, self.1)
    }

    fn size(&mut self, _: usize, _: usize) -> Extent<()> {
        Extent::Dynamic(())
    }

    fn apply(&mut self, _: OpKind, _: [Extent<()>; 2]) -> Extent<()> {
        Extent::Dynamic(())
    }

    fn require_order(&mut self, _: Extent<()>, _: Extent<()>, _: &str) {}
}

/// How a window moves along one dimension of an image.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    /// The padding before the image.
    pub before: i64,
    /// The padding after it.
    pub after: i64,
    /// How far one window is from the next.
    pub stride: i64,
    /// How far one element of a window is from the next.
    pub dilation: i64,
}

impl Window {
    /// The windows of a convolution or pool with `count` spatial dimensions.
    pub fn all(ctx: &Context, body: &Body, op: Op, count: usize) -> Result<Vec<Self>, String> {
        let list = |key, length, least| bounded_list(ctx, body, op, key, length, least);
        let pad = match body.kind(op) {
            tosa::TRANSPOSE_CONV2D => list(key::OUT_PAD, 2 * count, i32::MIN.into())?,
            _ => list(key::PAD, 2 * count, 0)?,
        };
        let stride = list(key::STRIDE, count, 1)?;
        let dilation =
            match tosa::properties(body.kind(op)).iter().any(|it| it.key == key::DILATION) {
                true => list(key::DILATION, count, 1)?,
                false => vec![1; count],
            };
        let window = |at: usize| Self {
            before: pad[2 * at],
            after: pad[2 * at + 1],
            stride: stride[at],
            dilation: dilation[at],
        };
        Ok((0..count).map(window).collect())
    }
}

/// The attribute `key`: `length` 32-bit integers, none under `least`.
fn bounded_list(
    ctx: &Context,
    body: &Body,
    op: Op,
    key: Name,
    length: usize,
    least: i64,
) -> Result<Vec<i64>, String> {
    let allowed = least..=i32::MAX.into();
    let list = body.attr(op, key).and_then(|attr| ctx.as_ints(attr));
    list.filter(|list| list.len() == length && list.iter().all(|it| allowed.contains(it)))
        .ok_or_else(|| format!("needs {length} numbers from {least} up in '{}'", ctx.text(key)))
}

/// The sizes in a `!tosa.shape`, if it is a constant.
pub fn shape_values(ctx: &Context, body: &Body, shape: Value) -> Option<Vec<i64>> {
    let op = body.defining_op(shape).filter(|&op| body.kind(op) == tosa::CONST_SHAPE)?;
    ctx.as_ints(body.attr(op, key::VALUES)?)
}

/// The shape of each result of `op`, or why the operands do not fit it. The op has the operands
/// of its family and no regions.
pub fn result_shape<D: Dynamic>(sizes: &mut D, op: Op) -> Result<Shape<D>, String> {
    let (_, body) = sizes.parts();
    let (kind, operands) = (body.kind(op), body.operands(op).to_vec());
    let Family::Tosa(family) = kind.family() else { return Err("is not of TOSA".into()) };
    Inference { sizes, op, kind, operands }.result(family)
}

type Size<D> = Extent<<D as Dynamic>::Size>;
type Shape<D> = Vec<Size<D>>;
type Inferred<T> = Result<T, String>;

struct Inference<'a, D> {
    sizes: &'a mut D,
    op: Op,
    kind: OpKind,
    operands: Vec<Value>,
}

impl<D: Dynamic> Inference<'_, D> {
    fn result(&mut self, family: F) -> Inferred<Shape<D>> {
        let mut shape = self.shape(0)?;
        match family {
            F::Binary(_) | F::Compare | F::Multiply => return self.broadcast(shape, 2),
            F::Select | F::ApplyScale => return self.broadcast(shape, 3),
            F::Rescale => self.check_channels(&shape)?,
            F::Reduce(_) => {
                let axis = self.axis(shape.len())?;
                shape[axis] = Fixed(1);
            }
            F::ArgMax => drop(shape.remove(self.axis(shape.len())?)),
            F::Reverse => drop(self.axis(shape.len())?),
            F::Convolution(spatial) => return self.convolution(spatial),
            F::MaxPool | F::AveragePool => return self.pool(),
            F::MatMul => {
                let ([batch, rows, depth], right) = (self.ranked(0)?, self.ranked::<3>(1)?);
                self.same(depth, right[1], "inner sizes")?;
                return Ok(vec![self.same(batch, right[0], "batch sizes")?, rows, right[2]]);
            }
            F::Fourier(parts) => return self.fourier(parts),
            F::Concat => return self.concat(shape),
            F::Pad => {
                let amounts = self.sizes_in(1, 2 * shape.len(), 0)?;
                for (size, amounts) in shape.iter_mut().zip(amounts.chunks(2)) {
                    let padded = self.add(*size, Fixed(amounts[0]))?;
                    *size = self.add(padded, Fixed(amounts[1]))?;
                }
            }
            F::Reshape => return self.reshape(&shape),
            F::Slice => return self.slice(&shape),
            F::Tile => {
                let multiples = self.sizes_in(1, shape.len(), 1)?;
                for (size, multiple) in shape.iter_mut().zip(multiples) {
                    *size = self.apply(arith::MULI, *size, Fixed(multiple))?;
                }
            }
            F::Transpose => return self.transpose(&shape),
            F::Gather | F::Scatter => return self.indexed(family),
            F::Resize => return self.resize(),
            _ => {}
        }
        Ok(shape)
    }

    fn shape(&mut self, operand: usize) -> Inferred<Shape<D>> {
        let ((ctx, body), tensor) = (self.sizes.parts(), self.operands[operand]);
        let Some((stated, _)) = ctx.shape(body.ty(tensor)) else {
            return Err(format!("needs the rank of operand #{operand}"));
        };
        if stated.contains(&0) {
            return Err(format!("cannot take operand #{operand}, which has no elements"));
        }
        let stated = stated.to_vec();
        let size = |(dimension, size)| match size {
            DYNAMIC => self.sizes.size(operand, dimension),
            size => Fixed(size),
        };
        Ok(stated.into_iter().enumerate().map(size).collect())
    }

    fn of_rank(&mut self, operand: usize, rank: usize) -> Inferred<Shape<D>> {
        let shape = self.shape(operand)?;
        match shape.len() {
            found if found == rank => Ok(shape),
            found => Err(format!("needs rank {rank} in operand #{operand}, but got {found}")),
        }
    }

    fn ranked<const RANK: usize>(&mut self, operand: usize) -> Inferred<[Size<D>; RANK]> {
        let shape = self.of_rank(operand, RANK)?;
        Ok(std::array::from_fn(|dimension| shape[dimension]))
    }

    fn int(&self, key: Name) -> Option<i64> {
        let (ctx, body) = self.sizes.parts();
        ctx.as_int(body.attr(self.op, key)?)
    }

    fn list(&self, key: Name, length: usize, least: i64) -> Inferred<Vec<i64>> {
        let (ctx, body) = self.sizes.parts();
        bounded_list(ctx, body, self.op, key, length, least)
    }

    fn windows(&self, count: usize) -> Inferred<Vec<Window>> {
        let (ctx, body) = self.sizes.parts();
        Window::all(ctx, body, self.op, count)
    }

    fn axis(&self, rank: usize) -> Inferred<usize> {
        let axis = self.int(key::AXIS).and_then(|axis| usize::try_from(axis).ok());
        axis.filter(|&axis| axis < rank).ok_or(format!("needs an axis under the rank, {rank}"))
    }

    fn constant_shape(&self, operand: usize) -> Inferred<Vec<i64>> {
        let (ctx, body) = self.sizes.parts();
        shape_values(ctx, body, self.operands[operand])
            .ok_or(format!("needs a 'tosa.const_shape' as operand #{operand}"))
    }

    fn sizes_in(&self, operand: usize, length: usize, least: i64) -> Inferred<Vec<i64>> {
        Some(self.constant_shape(operand)?)
            .filter(|sizes| sizes.len() == length && sizes.iter().all(|&size| size >= least))
            .ok_or(format!("needs {length} numbers from {least} up in operand #{operand}"))
    }

    fn apply(&mut self, kind: OpKind, left: Size<D>, right: Size<D>) -> Inferred<Size<D>> {
        let (Fixed(left), Fixed(right)) = (left, right) else {
            return Ok(self.sizes.apply(kind, [left, right]));
        };
        let result = match kind {
            arith::ADDI => left.checked_add(right),
            arith::SUBI => left.checked_sub(right),
            arith::MULI => left.checked_mul(right),
            _ => left.checked_div(right),
        };
        result.map(Fixed).ok_or("has a size that is too large".into())
    }

    fn add(&mut self, left: Size<D>, right: Size<D>) -> Inferred<Size<D>> {
        self.apply(arith::ADDI, left, right)
    }

    /// `(size - 1) * factor + extra`: the distance from the first element to the last, and more.
    fn stretched(&mut self, size: Size<D>, factor: i64, extra: i64) -> Inferred<Size<D>> {
        let gaps = self.apply(arith::SUBI, size, Fixed(1))?;
        let distance = self.apply(arith::MULI, gaps, Fixed(factor))?;
        self.add(distance, Fixed(extra))
    }

    fn ordered(&mut self, least: Size<D>, most: Size<D>, message: &str) -> Inferred<()> {
        match (least, most) {
            (Fixed(least), Fixed(most)) if least > most => {
                return Err(format!("{message}: {least} is more than {most}"));
            }
            (Fixed(_), Fixed(_)) => {}
            _ => self.sizes.require_order(least, most, message),
        }
        Ok(())
    }

    /// The size that two must share.
    fn same(&mut self, left: Size<D>, right: Size<D>, what: &str) -> Inferred<Size<D>> {
        let message = format!("needs equal {what}");
        match (left, right) {
            _ if left == right => {}
            (Fixed(left), Fixed(right)) => {
                return Err(format!("{message}, but got {left} and {right}"));
            }
            _ => {
                self.sizes.require_order(left, right, &message);
                self.sizes.require_order(right, left, &message);
            }
        }
        Ok(if matches!(left, Fixed(_)) { left } else { right })
    }

    /// The quotient of a division that must leave nothing over.
    fn exact_quotient(&mut self, whole: Size<D>, part: Size<D>, what: &str) -> Inferred<Size<D>> {
        let quotient = self.apply(arith::DIVSI, whole, part)?;
        let covered = self.apply(arith::MULI, quotient, part)?;
        match (whole, part) {
            (Fixed(size), Fixed(part)) if covered != whole => {
                Err(format!("{what}: {size} is not a multiple of {part}"))
            }
            _ => self.ordered(whole, covered, what).map(|()| quotient),
        }
    }

    /// How many steps of `stride` stand in `distance`, with both ends.
    fn positions(&mut self, distance: Size<D>, stride: i64) -> Inferred<Size<D>> {
        self.ordered(Fixed(0), distance, "has too small an input for one result")?;
        let steps =
            self.exact_quotient(distance, Fixed(stride), "has a stride that does not fit")?;
        self.add(steps, Fixed(1))
    }

    fn broadcast(&mut self, mut shape: Shape<D>, count: usize) -> Inferred<Shape<D>> {
        const WHAT: &str = "sizes, or a size of 1";
        for operand in 1..count {
            for (dimension, other) in self.of_rank(operand, shape.len())?.into_iter().enumerate() {
                shape[dimension] = match (shape[dimension], other) {
                    (Fixed(1), size) | (size, Fixed(1)) => size,
                    (left @ Fixed(_), right @ Fixed(_)) => self.same(left, right, WHAT)?,
                    (left, right) if left == right => left,
                    (left, right) => self.broadcast_at_run_time(left, right)?,
                };
            }
        }
        Ok(shape)
    }

    fn broadcast_at_run_time(&mut self, left: Size<D>, right: Size<D>) -> Inferred<Size<D>> {
        const MESSAGE: &str = "needs equal sizes, or a size of 1";
        let most = self.sizes.apply(arith::MAXSI, [left, right]);
        let least = self.sizes.apply(arith::MINSI, [left, right]);
        // One of these factors is 0 just when the sizes fit.
        let factors = [(most, least), (least, Fixed(1))];
        let [apart, over_one] = factors.map(|(a, b)| self.sizes.apply(arith::SUBI, [a, b]));
        let misfit = self.sizes.apply(arith::MINUI, [apart, over_one]);
        self.ordered(misfit, Fixed(0), MESSAGE)?;
        self.ordered(Fixed(0), misfit, MESSAGE)?;
        let fixed = [left, right].into_iter().find(|size| matches!(size, Fixed(_)));
        let size = fixed.unwrap_or(most);
        self.ordered(most, size, MESSAGE).map(|()| size)
    }

    fn check_channels(&mut self, shape: &[Size<D>]) -> Inferred<()> {
        let channels = match self.int(key::PER_CHANNEL) {
            Some(1) => *shape.last().ok_or("has no dimension of channels")?,
            _ => Fixed(1),
        };
        for operand in [1, 2] {
            let [count] = self.ranked(operand)?;
            self.same(count, channels, "numbers of scales and channels")?;
        }
        Ok(())
    }

    fn convolution(&mut self, spatial: usize) -> Inferred<Shape<D>> {
        let (mut shape, weights) = (self.of_rank(0, spatial + 2)?, self.of_rank(1, spatial + 2)?);
        let last = spatial + 1;
        let (kernel, inputs, outputs) = match self.kind {
            tosa::DEPTHWISE_CONV2D => {
                (&weights[..2], weights[2], self.apply(arith::MULI, weights[2], weights[3])?)
            }
            _ => (&weights[1..last], weights[last], weights[0]),
        };
        self.same(shape[last], inputs, "numbers of channels in the input and the weights")?;
        shape[last] = match self.ranked(2)? {
            [Fixed(1)] => outputs,
            [biases] => self.same(outputs, biases, "numbers of biases and channels")?,
        };
        for (at, window) in self.windows(spatial)?.into_iter().enumerate() {
            let (size, taps) = (shape[at + 1], kernel[at]);
            shape[at + 1] = match self.kind {
                tosa::TRANSPOSE_CONV2D => self.spread(size, taps, window)?,
                _ => self.slide(size, taps, window)?,
            };
        }
        Ok(shape)
    }

    fn slide(&mut self, size: Size<D>, taps: Size<D>, window: Window) -> Inferred<Size<D>> {
        let padded = self.add(size, Fixed(window.before + window.after))?;
        let reach = self.stretched(taps, window.dilation, 1)?;
        let distance = self.apply(arith::SUBI, padded, reach)?;
        self.positions(distance, window.stride)
    }

    fn spread(&mut self, size: Size<D>, taps: Size<D>, window: Window) -> Inferred<Size<D>> {
        let cut = Fixed(1 - window.before.min(window.after));
        self.ordered(cut, taps, "cuts more from its result than the kernel adds")?;
        let spread = self.stretched(size, window.stride, window.before + window.after)?;
        let size = self.add(spread, taps)?;
        self.ordered(Fixed(1), size, "has an empty result").map(|()| size)
    }

    fn pool(&mut self) -> Inferred<Shape<D>> {
        let (mut shape, kernel) = (self.of_rank(0, 4)?, self.list(key::KERNEL, 2, 1)?);
        for (at, window) in self.windows(2)?.into_iter().enumerate() {
            if window.before.max(window.after) >= kernel[at] {
                return Err("needs less padding than the size of its kernel".into());
            }
            shape[at + 1] = self.slide(shape[at + 1], Fixed(kernel[at]), window)?;
        }
        Ok(shape)
    }

    fn fourier(&mut self, parts: usize) -> Inferred<Shape<D>> {
        let mut shape = self.of_rank(0, 3)?;
        for (dimension, other) in self.of_rank(parts - 1, 3)?.into_iter().enumerate() {
            shape[dimension] = self.same(shape[dimension], other, "shapes in both parts")?;
        }
        if shape[1..].iter().any(|size| matches!(size, Fixed(size) if size.count_ones() != 1)) {
            return Err("needs a height and a width that are powers of two".into());
        }
        if parts == 1 {
            let half = self.apply(arith::DIVSI, shape[2], Fixed(2))?;
            shape[2] = self.add(half, Fixed(1))?;
        }
        Ok(shape)
    }

    fn concat(&mut self, mut shape: Shape<D>) -> Inferred<Shape<D>> {
        let axis = self.axis(shape.len())?;
        for operand in 1..self.operands.len() {
            for (dimension, other) in self.of_rank(operand, shape.len())?.into_iter().enumerate() {
                shape[dimension] = match dimension == axis {
                    true => self.add(shape[dimension], other)?,
                    false => self.same(shape[dimension], other, "sizes off its axis")?,
                };
            }
        }
        Ok(shape)
    }

    fn product(&mut self, sizes: impl IntoIterator<Item = Size<D>>) -> Inferred<Size<D>> {
        sizes.into_iter().try_fold(Fixed(1), |product, size| self.apply(arith::MULI, product, size))
    }

    fn reshape(&mut self, old: &[Size<D>]) -> Inferred<Shape<D>> {
        let stated = self.constant_shape(1)?;
        let open: Vec<_> = (0..stated.len()).filter(|&at| stated[at] < 1).collect();
        let mut shape: Shape<D> = stated.iter().map(|&size| Fixed(size.max(1))).collect();
        let (count, known) = (self.product(old.iter().copied())?, self.product(shape.clone())?);
        match open[..] {
            [] => drop(self.same(count, known, "numbers of elements")?),
            [at] if stated[at] == -1 => {
                shape[at] = self.exact_quotient(count, known, "has a shape that does not fit")?;
            }
            _ => return Err("needs positive sizes, of which one may be -1".into()),
        }
        Ok(shape)
    }

    fn slice(&mut self, whole: &[Size<D>]) -> Inferred<Shape<D>> {
        const MESSAGE: &str = "takes a part that is not inside its input";
        let (starts, sizes) =
            (self.sizes_in(1, whole.len(), 0)?, self.sizes_in(2, whole.len(), -1)?);
        let part = |((&whole, start), size)| {
            let rest = self.apply(arith::SUBI, whole, Fixed(start))?;
            let size = if size == -1 { rest } else { Fixed(size) };
            self.ordered(Fixed(1), size, MESSAGE)?;
            self.ordered(size, rest, MESSAGE).map(|()| size)
        };
        whole.iter().zip(starts).zip(sizes).map(part).collect()
    }

    fn transpose(&mut self, shape: &[Size<D>]) -> Inferred<Shape<D>> {
        let mut left: Vec<_> = shape.iter().copied().map(Some).collect();
        let order = self.list(key::PERMS, shape.len(), 0)?.into_iter();
        let taken = order.map(|dimension| left.get_mut(dimension as usize)?.take());
        taken.collect::<Option<_>>().ok_or("needs a permutation in 'perms'".into())
    }

    fn indexed(&mut self, family: F) -> Inferred<Shape<D>> {
        let ([batch, rows, channels], [lists, count]) = (self.ranked(0)?, self.ranked(1)?);
        let batch = self.same(batch, lists, "batch sizes")?;
        self.ordered(Fixed(1), rows, "has no rows")?;
        if family == F::Gather {
            return Ok(vec![batch, count, channels]);
        }
        for (size, given) in [batch, count, channels].into_iter().zip(self.ranked::<3>(2)?) {
            self.same(size, given, "sizes in its indices and its new rows")?;
        }
        Ok(vec![batch, rows, channels])
    }

    fn resize(&mut self) -> Inferred<Shape<D>> {
        const MOST_NUMERATOR: i64 = 1 << 11;
        const MOST_RATIO: i64 = 16;
        let (mut shape, scale) = (self.of_rank(0, 4)?, self.sizes_in(1, 4, 1)?);
        let least = -MOST_RATIO * MOST_NUMERATOR;
        let (offsets, borders) = (self.sizes_in(2, 2, least)?, self.sizes_in(3, 2, least)?);
        for at in 0..2 {
            let (numerator, denominator) = (scale[2 * at], scale[2 * at + 1]);
            let reach = numerator.saturating_mul(MOST_RATIO);
            if numerator > MOST_NUMERATOR
                || denominator >= reach
                || !(-numerator..reach).contains(&offsets[at])
                || !(-reach..numerator).contains(&borders[at])
            {
                return Err("has a scale, an offset or a border that is out of range".into());
            }
            self.ordered(Fixed(1), shape[at + 1], "has an empty input")?;
            let distance = self.stretched(shape[at + 1], numerator, borders[at] - offsets[at])?;
            shape[at + 1] = self.positions(distance, denominator)?;
        }
        Ok(shape)
    }
}
