//! Short chains of quantised TOSA layers, with odd shapes, dead channels, and extreme weights, zero
//! points and shifts. The meanings follow the pseudocode of the TOSA specification.

use super::builder::{Builder, placeholders};
use super::layers::{MOST_PRODUCTS, Sweep, chain, channels, image, sweeps};
use super::tensor::{compute, type_of};
use crate::fuzz::model::{Id, Program, Stop, commas, dense};
use crate::fuzz::number::{I8, I32, I64, Number, Scalar};
use crate::fuzz::tensor::{Tensor, TensorType};

pub fn program(mut b: Builder) -> Program {
    // Noise, the two ends of the range at random, and each end alone.
    const ENDS: [&[i8]; 4] = [&[], &[-128, 127], &[-128], &[127]];
    let input = TensorType::new(I8, &image(&mut b));
    let bytes = |b: &mut Builder, call: usize| {
        vec![if ENDS[call].is_empty() { b.rng.i8(..) } else { b.choose(ENDS[call]) } as u8]
    };
    chain(b, input, ENDS.len(), bytes, layer)
}

fn zero_point(b: &mut Builder) -> i64 {
    let any = b.rng.i64(-128..128);
    b.choose(&[-128, -128, 127, 0, any, any])
}

fn constant(b: &mut Builder, element: Scalar, sizes: &[i64], values: &[i64]) -> Id {
    let (ty, numbers) =
        (TensorType::new(element, sizes), Vec::from_iter(values.iter().map(|&it| element.int(it))));
    let syntax = format!("\"tosa.const\"() <{{values = {} : {ty}}}> : () -> {ty}", dense(&numbers));
    let tensor = Tensor { sizes: sizes.to_vec(), numbers };
    compute(b, syntax, &[], ty, move |_| Ok(tensor.clone()))
}

fn signature(
    b: &Builder,
    name: &str,
    operands: &[Id],
    attributes: &str,
    result: &TensorType,
) -> String {
    let (list, types) = (placeholders(0, operands.len()), commas(b.types(operands)));
    format!("tosa.{name} {list} {{{attributes}}} : ({types}) -> {result}")
}

fn int(tensor: &Tensor, at: &[i64]) -> Result<i64, Stop> {
    Ok(tensor.at(at)?.signed() as i64)
}

/// `value`, which the specification requires to fit `ty`.
fn exact(ty: Scalar, value: i64) -> Result<Number, Stop> {
    ty.range(true).contains(&value.into()).then(|| ty.int(value)).ok_or(Stop::Undefined)
}

/// A layer that takes the last of `activations`.
fn layer(b: &mut Builder, activations: &[Id]) -> Id {
    let (&input, earlier) = activations.split_last().expect("the input is an activation");
    let skipped = earlier.iter().copied().find(|&other| b.ty(other) == b.ty(input));
    let result = match (b.rng.u8(..11), skipped) {
        (0..7, Some(skipped)) => residual(b, [skipped, input]),
        (0, _) => return pool(b, input),
        (10, _) => return flatten(b, input),
        (choice, _) => convolution(b, input, choice < 4),
    };
    if b.chance(50) { clamp(b, result) } else { result }
}

fn placement([y, x]: [Sweep; 2]) -> String {
    let pad = commas([y.before, y.after, x.before, x.after]);
    format!("pad = array<i64: {pad}>, stride = array<i64: {}, {}>", y.stride, x.stride)
}

/// The taps of the window for the output `at`: its row and column, then those of the input.
fn window([y, x]: [Sweep; 2], at: &[i64], input: &Tensor) -> Vec<[i64; 4]> {
    let columns = x.taps(at[2], input.sizes[2]);
    let row = |(ky, iy)| columns.clone().map(move |(kx, ix)| [ky, kx, iy, ix]);
    y.taps(at[1], input.sizes[1]).flat_map(row).collect()
}

fn convolution(b: &mut Builder, input: Id, is_depthwise: bool) -> Id {
    let sizes = type_of(b, input).sizes;
    let keeps_shape = b.chance(30);
    let (depth, sweeps) = (sizes[3], sweeps(b, [sizes[1], sizes[2]], keeps_shape));
    let ([y, x], multiplier) = (sweeps, b.choose(&[1, 1, 1, 2, 3]));
    let terms = y.window * x.window * if is_depthwise { 1 } else { depth };
    let most = (MOST_PRODUCTS / (sizes[0] * y.outputs * x.outputs * terms)).max(1);
    let wanted = if keeps_shape { depth } else { channels(b) };
    let count = if is_depthwise { depth * multiplier } else { wanted.min(most) };
    let shape = if is_depthwise {
        [y.window, x.window, depth, multiplier]
    } else {
        [count, y.window, x.window, depth]
    };

    let (input_zero, weight_zero) = (zero_point(b), if b.chance(15) { zero_point(b) } else { 0 });
    let mut filters: Vec<Vec<i64>> = (0..count).map(|_| filter(b, terms)).collect();
    prune(b, &mut filters, if is_depthwise { 0 } else { depth as usize }, weight_zero);
    let weights = match is_depthwise {
        true => Vec::from_iter(
            (0..terms as usize).flat_map(|tap| filters.iter().map(move |it| it[tap])),
        ),
        false => filters.concat(),
    };
    let bias =
        |_| if b.chance(8) { b.rng.i64(-(1 << 30)..1 << 30) } else { b.rng.i64(-3000..3000) };
    let biases: Vec<i64> = (0..count).map(bias).collect();
    let bound = |(filter, bias): (&Vec<i64>, &i64)| {
        bias.abs() + filter.iter().map(|it| (it - weight_zero).abs() * 255).sum::<i64>()
    };
    let bounds: Vec<i64> = filters.iter().zip(&biases).map(bound).collect();

    let operands = [
        input,
        constant(b, I8, &shape, &weights),
        constant(b, I32, &[count], &biases),
        constant(b, I8, &[1], &[input_zero]),
        constant(b, I8, &[1], &[weight_zero]),
    ];
    let result = TensorType::new(I32, &[sizes[0], y.outputs, x.outputs, count]);
    let attributes = format!(
        "acc_type = i32, dilation = array<i64: {}, {}>, {}",
        y.dilation,
        x.dilation,
        placement(sweeps)
    );
    let syntax = signature(
        b,
        if is_depthwise { "depthwise_conv2d" } else { "conv2d" },
        &operands,
        &attributes,
        &result,
    );
    let sums = compute(b, syntax, &operands, result.clone(), move |x| {
        Tensor::from_fn(&result.sizes, |at| {
            let (channel, mut sum) = (at[3], int(x[2], &at[3..])?);
            let inputs = if is_depthwise {
                channel / multiplier..channel / multiplier + 1
            } else {
                0..depth
            };
            for [ky, kx, iy, ix] in window(sweeps, at, x[0]) {
                for c in inputs.clone() {
                    let weight = if is_depthwise {
                        [ky, kx, c, channel % multiplier]
                    } else {
                        [channel, ky, kx, c]
                    };
                    sum += (int(x[0], &[at[0], iy, ix, c])? - input_zero)
                        * (int(x[1], &weight)? - weight_zero);
                }
            }
            exact(I32, sum)
        })
    });
    let bounds = if b.chance(75) { bounds } else { Vec::from_iter(bounds.into_iter().max()) };
    narrow(b, sums, &bounds)
}

/// The weights of one output channel.
fn filter(b: &mut Builder, count: i64) -> Vec<i64> {
    let only: &[i64] =
        b.choose(&[&[][..], &[], &[], &[], &[-128], &[127], &[-128, 127], &[0], &[0, 0, 0, 1, -1]]);
    (0..count)
        .map(|_| if only.is_empty() { b.rng.i64(-128..128) } else { b.choose(only) })
        .collect()
}

/// May make outputs constant, and ignore some of the `depth` channels of the input. A few of those
/// keep one weight, and so are not dead.
fn prune(b: &mut Builder, filters: &mut [Vec<i64>], depth: usize, zero: i64) {
    let [constant, ignored] = [(); 2].map(|()| b.choose(&[0, 0, 40, 70, 90]));
    for channel in 0..depth {
        if b.chance(ignored) {
            let weights = filters.iter_mut().flat_map(|it| it[channel..].iter_mut().step_by(depth));
            weights.for_each(|weight| *weight = zero);
            if b.chance(10) {
                filters[b.rng.usize(..filters.len())][channel] = b.rng.i64(-128..128);
            }
        }
    }
    filters.iter_mut().filter(|_| b.chance(constant)).for_each(|filter| filter.fill(zero));
}

/// Rescales to `i8`. `bounds` has the greatest magnitude in each channel, or in all.
fn narrow(b: &mut Builder, input: Id, bounds: &[i64]) -> Id {
    let scale = |&bound: &i64| {
        let bits = i64::from((bound + 1).ilog2()) + 1;
        let (usual, least) = (b.rng.i64(1 << 30..1 << 31), bits + 1);
        // The usual shift leaves results that neither all saturate nor all vanish.
        let shift = (bits + b.rng.i64(18..25)).min(62);
        match b.rng.u8(..16) {
            0 => (usual, 62),
            1 => (usual, least),
            2 => (b.rng.i64(0..300), least),
            3 => (usual, b.rng.i64(31..=33).max(least)),
            4 => (b.choose(&[0, 1 << 30, (1 << 31) - 1]), shift),
            _ => (usual, shift),
        }
    };
    let scales: Vec<(i64, i64)> = bounds.iter().map(scale).collect();
    let output_zero = zero_point(b);
    rescale(b, input, &scales, [0, output_zero], I8)
}

fn apply_scale(
    value: i64,
    (multiplier, shift): (i64, i64),
    rounds_twice: bool,
) -> Result<i64, Stop> {
    let half = 1 << (shift - 1);
    let nudge =
        if rounds_twice && shift > 31 { if value < 0 { -1 << 30 } else { 1 << 30 } } else { 0 };
    let scaled = (i128::from(value) * i128::from(multiplier) + i128::from(half + nudge)) >> shift;
    (-half..half).contains(&value).then_some(scaled as i64).ok_or(Stop::Undefined)
}

/// `scales` has a multiplier and a shift for each channel, or for all.
fn rescale(
    b: &mut Builder,
    input: Id,
    scales: &[(i64, i64)],
    [input_zero, output_zero]: [i64; 2],
    to: Scalar,
) -> Id {
    let (from, count, rounds_twice) = (type_of(b, input), scales.len() as i64, b.chance(70));
    let (multipliers, shifts): (Vec<i64>, Vec<i64>) = scales.iter().copied().unzip();
    let operands = [
        input,
        constant(b, I32, &[count], &multipliers),
        constant(b, I8, &[count], &shifts),
        constant(b, from.element, &[1], &[input_zero]),
        constant(b, to, &[1], &[output_zero]),
    ];
    let attributes = format!(
        "input_unsigned = false, output_unsigned = false, per_channel = {}, rounding_mode = {}_ROUND, scale32 = true",
        count > 1,
        if rounds_twice { "DOUBLE" } else { "SINGLE" }
    );
    let (result, scales) = (TensorType::new(to, &from.sizes), scales.to_vec());
    let (least, greatest) = to.range(true).into_inner();
    compute(
        b,
        signature(b, "rescale", &operands, &attributes, &result),
        &operands,
        result,
        move |x| {
            Tensor::from_fn(&x[0].sizes, |at| {
                let scaled = apply_scale(
                    int(x[0], at)? - input_zero,
                    scales[(at[3] % count) as usize],
                    rounds_twice,
                )?;
                Ok(to.int(exact(I32, scaled + output_zero)?.signed().clamp(least, greatest)))
            })
        },
    )
}

fn clamp(b: &mut Builder, input: Id) -> Id {
    let (ty, least) = (type_of(b, input), zero_point(b).min(60));
    let greatest = if b.chance(70) { 127 } else { b.rng.i64(least..128) };
    let syntax = signature(
        b,
        "clamp",
        &[input],
        &format!("max_val = {greatest} : i8, min_val = {least} : i8"),
        &ty,
    );
    compute(b, syntax, &[input], ty, move |x| {
        Tensor::from_fn(&x[0].sizes, |at| Ok(I8.int(int(x[0], at)?.clamp(least, greatest))))
    })
}

/// The sum of two activations, as TFLite's converter writes it.
fn residual(b: &mut Builder, inputs: [Id; 2]) -> Id {
    let wide = inputs.map(|input| {
        let (scale, input_zero) = ((b.rng.i64(1 << 30..1 << 31), b.rng.i64(11..14)), zero_point(b));
        rescale(b, input, &[scale], [input_zero, 0], I32)
    });
    let ty = type_of(b, wide[0]);
    let sum = compute(b, signature(b, "add", &wide, "", &ty), &wide, ty, |x| {
        Tensor::from_fn(&x[0].sizes, |at| exact(I32, int(x[0], at)? + int(x[1], at)?))
    });
    narrow(b, sum, &[1 << 29])
}

/// Joins the channels with the columns, or with all the pixels.
fn flatten(b: &mut Builder, input: Id) -> Id {
    let from = type_of(b, input);
    let (batch, rows) = (from.sizes[0], b.choose(&[1, from.sizes[1]]));
    let result = TensorType::new(I8, &[batch, rows, 1, from.count() / batch / rows]);
    let (shape, ty) = (constant(b, I64, &[4], &result.sizes), result.clone());
    let syntax = format!("tensor.reshape $0($1) : ({from}, {}) -> {result}", b.ty(shape));
    compute(b, syntax, &[input, shape], result, move |x| {
        Ok(Tensor { sizes: ty.sizes.clone(), numbers: x[0].numbers.clone() })
    })
}

fn pool(b: &mut Builder, input: Id) -> Id {
    let sizes = type_of(b, input).sizes;
    let sweeps = [1, 2].map(|axis| {
        let window = b.choose(&[2, 3, sizes[axis]]);
        Sweep::new(b, sizes[axis], window, 1)
    });
    let ([y, x], zeros) = (sweeps, b.chance(60).then(|| [zero_point(b), zero_point(b)]));
    let result = TensorType::new(I8, &[sizes[0], y.outputs, x.outputs, sizes[3]]);
    let mut operands = vec![input];
    operands.extend(zeros.into_iter().flatten().map(|zero| constant(b, I8, &[1], &[zero])));
    let (name, accumulator) =
        if zeros.is_some() { ("avg_pool2d", "acc_type = i32, ") } else { ("max_pool2d", "") };
    let attributes = format!(
        "{accumulator}kernel = array<i64: {}, {}>, {}",
        y.window,
        x.window,
        placement(sweeps)
    );
    compute(
        b,
        signature(b, name, &operands, &attributes, &result),
        &operands,
        result.clone(),
        move |x| {
            Tensor::from_fn(&result.sizes, |at| {
                let taps = window(sweeps, at, x[0])
                    .into_iter()
                    .map(|[_, _, iy, ix]| int(x[0], &[at[0], iy, ix, at[3]]));
                let values = taps.collect::<Result<Vec<i64>, Stop>>()?;
                let Some([input_zero, output_zero]) = zeros else {
                    return Ok(I8.int(values.into_iter().fold(-128, i64::max)));
                };
                let count = values.len() as i64;
                let bits = i64::from((count as u64).next_power_of_two().ilog2());
                let reciprocal = ((((1 << 30) + 1) << bits) / count, 30 + bits);
                let mean = apply_scale(
                    values.iter().sum::<i64>() - count * input_zero,
                    reciprocal,
                    false,
                )?;
                Ok(I8.int((mean + output_zero).clamp(-128, 127)))
            })
        },
    )
}
