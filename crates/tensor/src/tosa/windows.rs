//! Convolutions and pools: the ops that slide a window over an image.

use plainc_ir::ops::tosa::{self, Window};
use plainc_ir::ops::{arith, math};
use plainc_ir::{AffineExpr, Cursor, Type, Value, key};

use super::layout::reversed;
use super::numbers::{ADD, Numbers};
use super::reductions::{loops, sum_of_products, with_element};
use super::{Layer, element_of, named_layer, working_element};
use crate::build::{Build, Size, Slice, dim, dims, window};

/// `image` with `value` added before and after each spatial dimension.
fn padded(c: &mut Cursor, image: Value, amounts: &[[Size; 2]], value: Value) -> Value {
    let none = Size::Fixed(0);
    if amounts.iter().all(|&amounts| amounts == [none; 2]) {
        return image;
    }
    let [low, high] = [0, 1].map(|side| {
        [none]
            .into_iter()
            .chain(amounts.iter().map(|it| it[side]))
            .chain([none])
            .collect::<Vec<_>>()
    });
    c.pad(image, &low, &high, value)
}

fn padding(windows: &[Window]) -> Vec<[Size; 2]> {
    windows.iter().map(|window| [window.before.into(), window.after.into()]).collect()
}

/// Where an image is read: the first loops are over the result, and those from `first_tap` on
/// over the window.
fn image_map(windows: &[Window], first_tap: usize, channel: usize) -> Vec<AffineExpr> {
    let spatial = windows.iter().enumerate();
    let spatial = spatial.map(|(at, it)| window(1 + at, it.stride, first_tap + at, it.dilation));
    [dim(0)].into_iter().chain(spatial).chain([dim(channel)]).collect()
}

impl Layer<'_> {
    fn sum_type(&self) -> Type {
        let stated = self.attr(key::ACC_TYPE).and_then(|attr| self.ctx.as_type(attr));
        stated.map_or(self.element, |ty| working_element(self.ctx, ty))
    }

    pub(super) fn convolution(&self, c: &mut Cursor, spatial: usize) -> Result<Value, String> {
        let (mut image, mut weights, mut biases) = (self.inputs[0], self.inputs[1], self.inputs[2]);
        let mut windows = Window::all(c.ctx, c.body, self.op, spatial)?;
        let zero_points = [3, 4].map(|operand| self.single(c, operand));
        let ty = element_of(c, image);
        let outside = if c.ctx.is_integer(ty) { zero_points[0] } else { c.whole(0, ty) };
        let (kernel, channel, mut amounts) = (c.sizes(weights), spatial + 1, padding(&windows));
        if self.kind == tosa::TRANSPOSE_CONV2D {
            // It is a convolution of the image spread out, with the kernel turned round.
            image = spread(c, image, &windows, outside);
            weights = reversed(c, weights, &[1, 2]);
            for ((amounts, window), &taps) in amounts.iter_mut().zip(&mut windows).zip(&kernel[1..])
            {
                let reach = c.size_op(arith::SUBI, taps, 1.into());
                *amounts = amounts.map(|amount| c.size_op(arith::ADDI, reach, amount));
                window.stride = 1;
            }
        }
        let image = padded(c, image, &amounts, outside);

        let mut sizes = self.sizes.clone();
        let is_depthwise = self.kind == tosa::DEPTHWISE_CONV2D;
        let is_shared = c.sizes(biases) == [Size::Fixed(1)];
        if is_depthwise && kernel[3] == Size::Fixed(1) {
            weights = c.reshape(weights, &kernel[..3]);
        } else if is_depthwise {
            sizes.splice(channel.., kernel[2..].iter().copied());
            biases = if is_shared { biases } else { c.reshape(biases, &kernel[2..]) };
        }
        let (rank, taps) = (sizes.len(), sizes.len()..sizes.len() + spatial);
        let (input_channel, weights_map, reducing) = match is_depthwise {
            true => (channel, dims(taps.chain(channel..rank)), spatial),
            false => (taps.end, dims([channel].into_iter().chain(rank..=taps.end)), spatial + 1),
        };
        let ty = self.sum_type();
        let bias_map = if is_shared { vec![AffineExpr::Constant(0)] } else { dims(channel..rank) };
        let start = c.compute(&[(biases, bias_map)], &sizes, ty, |c, args| c.convert(args[0], ty));
        let factors = [(image, image_map(&windows, rank, input_channel)), (weights, weights_map)];
        let sums = sum_of_products(c, factors, zero_points, start, reducing);
        let sums = named_layer(c, sums, self.kind.name().trim_start_matches("tosa."));
        let sums = with_element(c, sums, self.element);
        Ok(if rank == self.sizes.len() { sums } else { c.reshape(sums, &self.sizes) })
    }

    pub(super) fn pool(&self, c: &mut Cursor) -> Result<Value, String> {
        const RANK: usize = 4;
        /// This many differences of bytes add up within 16 bits, which puts more in a vector.
        const SHORT_SUM: i64 = i16::MAX as i64 / u8::MAX as i64;
        let (windows, kernel) = (Window::all(c.ctx, c.body, self.op, 2)?, self.list(key::KERNEL));
        let is_maximum = self.kind == tosa::MAX_POOL2D;
        let is_short = self.element == Type::I8 && kernel[0].saturating_mul(kernel[1]) <= SHORT_SUM;
        let ty = if is_short && !is_maximum { Type::I16 } else { self.sum_type() };
        let (outside, first) = match is_maximum {
            true => [self.extreme(c, ty, true); 2].into(),
            false if c.ctx.is_integer(ty) => (self.single(c, 1), c.whole(0, ty)),
            false => (c.whole(0, self.element), c.whole(0, ty)),
        };
        let image = padded(c, self.inputs[0], &padding(&windows), outside);
        let taps = c.empty(&[kernel[0].into(), kernel[1].into()], ty);
        let inputs = [(image, image_map(&windows, RANK, RANK - 1)), (taps, dims(RANK..RANK + 2))];
        let start = c.fill(first, &self.sizes);
        let pooled = c.generic(&inputs, &[(start, dims(0..RANK))], &loops(RANK, 2), |c, args| {
            if is_maximum {
                return vec![c.either(self.greater(), args[2], args[0])];
            }
            let value = c.centred(args[0], outside, ty);
            vec![c.loosely(ADD, args[2], value)]
        });
        let name = self.kind.name().trim_start_matches("tosa.");
        let pooled = named_layer(c, pooled.last().unwrap_or(start), name);
        if is_maximum {
            return Ok(pooled);
        }
        let (image_sizes, zero_point) = (c.sizes(self.inputs[0]), self.single(c, 2));
        Ok(c.elementwise(&[pooled], self.element, |c, args| {
            let [rows, columns] = [0, 1]
                .map(|at| taps_inside(c, 1 + at, windows[at], kernel[at], image_sizes[1 + at]));
            let count = c.apply(arith::MULI, rows, columns);
            mean(c, args[0], count, zero_point)
        }))
    }
}

/// `image` with its pixels a stride apart, and `between` in the gaps.
fn spread(c: &mut Cursor, image: Value, windows: &[Window], between: Value) -> Value {
    if windows.iter().all(|window| window.stride == 1) {
        return image;
    }
    let mut sizes = c.sizes(image);
    let mut places = Slice::new(vec![Size::Fixed(0); sizes.len()], sizes.clone());
    for (at, window) in (1..).zip(windows) {
        let strides = c.size_op(arith::MULI, sizes[at], window.stride.into());
        sizes[at] = c.size_op(arith::SUBI, strides, (window.stride - 1).into());
        places.strides[at] = window.stride.into();
    }
    let gaps = c.fill(between, &sizes);
    c.insert_slice(image, gaps, &places)
}

/// How many of the window's elements along `dimension` are in the image and not in its padding.
fn taps_inside(c: &mut Cursor, dimension: usize, window: Window, taps: i64, size: Size) -> Value {
    if window.before == 0 && window.after == 0 {
        return c.whole(taps, Type::I32);
    }
    let [position, size] =
        [c.loop_index(dimension), c.size_value(size)].map(|it| c.convert(it, Type::I32));
    let padded = c.apply_whole(arith::MULI, position, window.stride);
    let start = c.apply_whole(arith::SUBI, padded, window.before);
    let end = c.apply_whole(arith::ADDI, start, taps);
    let (start, end) = (c.apply_whole(arith::MAXSI, start, 0), c.apply(arith::MINSI, end, size));
    c.apply(arith::SUBI, end, start)
}

/// `sum / count`, in the type of the zero point.
fn mean(c: &mut Cursor, sum: Value, count: Value, zero_point: Value) -> Value {
    /// The specification's `reciprocal_scale` gives a multiplier of about this many bits.
    const PRECISION: i64 = 30;
    if c.is_float(sum) {
        let count = c.convert(count, c.ty(sum));
        let mean = c.apply(arith::DIVF, sum, count);
        return c.convert(mean, c.ty(zero_point));
    }
    let below = c.apply_whole(arith::SUBI, count, 1);
    let zeros = match c.body.fold_int(c.ctx, below) {
        Some(known) => c.whole((known as u32).leading_zeros().into(), Type::I32),
        None => c.unary(math::CTLZ, below),
    };
    let width = c.whole(u32::BITS.into(), Type::I32);
    let bits = c.apply(arith::SUBI, width, zeros);
    let [count, bits] = [count, bits].map(|it| c.convert(it, Type::I64));
    let unit = c.whole((1 << PRECISION) + 1, Type::I64);
    let numerator = c.apply(arith::SHLI, unit, bits);
    let (multiplier, shift) =
        (c.apply(arith::DIVSI, numerator, count), c.apply_whole(arith::ADDI, bits, PRECISION));
    let mean = c.scaled(sum, multiplier, shift, false);
    c.quantised(mean, zero_point, false)
}
