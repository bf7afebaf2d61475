//! Short chains of `linalg` layers on floats or bytes, with their channels first or last. No op may
//! be reordered or fused, so floats keep their bits.

use super::builder::Builder;
use super::layers::{MOST_PRODUCTS, Sweep, chain, channels, image, sweeps};
use super::tensor::{compute, type_of};
use crate::fuzz::model::{Id, Program, commas, dense};
use crate::fuzz::number::{F32, I8, I32, Number, Scalar};
use crate::fuzz::tensor::{Tensor, TensorType};

/// For each dimension of an operand, the loops whose counters it adds up, each times a factor.
type Map = Vec<Vec<(usize, i64)>>;

/// The ops of a `linalg.generic` that make `$t_r` of `$t_x0` and so on, and what they mean.
type Payload = (&'static str, fn(&[Number]) -> Number);

const PRODUCT: [Payload; 2] = [
    ("$t_p = arith.mulf $t_x0, $t_x1 : f32\n$t_r = arith.addf $t_x2, $t_p : f32", |x| {
        F32.float(x[2].float() + F32.float(x[0].float() * x[1].float()).float())
    }),
    (
        "$t_a = arith.extsi $t_x0 : i8 to i32\n$t_b = arith.extsi $t_x1 : i8 to i32\n\
         $t_p = arith.muli $t_a, $t_b : i32\n$t_r = arith.addi $t_x2, $t_p : i32",
        |x| I32.int(x[2].signed() + x[0].signed() * x[1].signed()),
    ),
];
const SUM: [Payload; 2] = [
    ("$t_r = arith.addf $t_x0, $t_x1 : f32", |x| F32.float(x[0].float() + x[1].float())),
    ("$t_r = arith.addi $t_x0, $t_x1 : i8", |x| I8.int(x[0].signed() + x[1].signed())),
];
const GREATER: [Payload; 2] = [
    (
        "$t_c = arith.cmpf ogt, $t_x0, $t_x2 : f32\n$t_r = arith.select $t_c, $t_x0, $t_x2 : f32",
        |x| {
            if x[0].float() > x[2].float() { x[0] } else { x[2] }
        },
    ),
    ("$t_r = arith.maxsi $t_x0, $t_x2 : i8", |x| I8.int(x[0].signed().max(x[2].signed()))),
];
/// What ends a convolution: a bias, and for integers a way back to bytes.
const FINISH: [Payload; 2] = [
    SUM[0],
    (
        "$t_k = arith.constant 7 : i32\n$t_s = arith.addi $t_x0, $t_x1 : i32\n\
         $t_q = arith.shrsi $t_s, $t_k : i32\n$t_r = arith.trunci $t_q : i32 to i8",
        |x| I8.int((x[0].signed() + x[1].signed()) >> 7),
    ),
];

#[derive(Clone, Copy)]
struct Network {
    element: Scalar,
    has_channels_first: bool,
}

pub fn program(mut b: Builder) -> Program {
    let network = Network { element: b.choose(&[F32, F32, I8]), has_channels_first: b.chance(65) };
    let input = TensorType::new(network.element, &network.arranged(image(&mut b)));
    let bytes = |b: &mut Builder, _| noise(b, network.element).bytes().collect();
    chain(b, input, 2, bytes, |b, activations| network.layer(b, activations))
}

fn noise(b: &mut Builder, element: Scalar) -> Number {
    if element == F32 { F32.float(b.rng.f64() - 0.5) } else { element.int(b.rng.i8(..)) }
}

fn constant(b: &mut Builder, element: Scalar, sizes: &[i64], is_zero: bool) -> Id {
    let ty = TensorType::new(element, sizes);
    let number = |_| if is_zero { element.with_bits(0) } else { noise(b, element) };
    let tensor = Tensor { sizes: sizes.to_vec(), numbers: (0..ty.count()).map(number).collect() };
    let syntax = format!("arith.constant {} : {ty}", dense(&tensor.numbers));
    compute(b, syntax, &[], ty, move |_| Ok(tensor.clone()))
}

fn plain(loops: impl IntoIterator<Item = usize>) -> Map {
    loops.into_iter().map(|counter| vec![(counter, 1)]).collect()
}

/// A `linalg.generic` over the dimensions of `output` and then `reductions`, which starts from zeros.
fn generic(
    b: &mut Builder,
    inputs: &[(Id, Map)],
    output: TensorType,
    reductions: &[i64],
    (text, meaning): Payload,
) -> Id {
    let (rank, loops) = (output.sizes.len(), [&output.sizes[..], reductions].concat());
    let zeros = (constant(b, output.element, &output.sizes, true), plain(0..rank));
    let (operands, maps): (Vec<Id>, Vec<Map>) = inputs.iter().cloned().chain([zeros]).unzip();
    let sum = |terms: &Vec<(usize, i64)>| {
        Vec::from_iter(terms.iter().map(|(counter, by)| format!("d{counter} * {by}"))).join(" + ")
    };
    let counters = commas((0..loops.len()).map(|counter| format!("d{counter}")));
    let shown = commas(
        maps.iter()
            .map(|map| format!("affine_map<({counters}) -> ({})>", commas(map.iter().map(sum)))),
    );
    let iterators =
        commas((0..loops.len()).map(|at| if at < rank { "\"parallel\"" } else { "\"reduction\"" }));
    let parameter =
        |(at, &operand): (usize, &Id)| format!("$t_x{at}: {}", type_of(b, operand).element);
    let syntax = format!(
        "linalg.generic {{indexing_maps = [{shown}], iterator_types = [{iterators}]}} ins({}) outs(${} : {output}) {{\n\
         ^bb0({}):\n{text}\nlinalg.yield $t_r : {}\n}} -> {output}",
        b.typed(&operands[..inputs.len()], 0),
        inputs.len(),
        commas(operands.iter().enumerate().map(parameter)),
        output.element
    );
    compute(b, syntax, &operands, output, move |x| {
        let mut result = x[x.len() - 1].clone();
        for at in Tensor::points(&loops) {
            let index = |terms: &Vec<(usize, i64)>| {
                terms.iter().map(|&(counter, by)| at[counter] * by).sum()
            };
            let tensors = x[..x.len() - 1].iter().copied().chain([&result]);
            let read =
                |(tensor, map): (&Tensor, &Map)| tensor.at(&Vec::from_iter(map.iter().map(index)));
            let numbers = tensors.zip(&maps).map(read).collect::<Result<Vec<_>, _>>()?;
            result.set(&at[..rank], meaning(&numbers))?;
        }
        Ok(result)
    })
}

impl Network {
    /// A batch, a row, a column and a channel, in the order of its tensors.
    fn arranged<T>(self, [n, y, x, c]: [T; 4]) -> [T; 4] {
        if self.has_channels_first { [n, c, y, x] } else { [n, y, x, c] }
    }

    /// Where each of those is.
    fn places(self) -> [usize; 4] {
        if self.has_channels_first { [0, 2, 3, 1] } else { [0, 1, 2, 3] }
    }

    fn of(self, payloads: [Payload; 2]) -> Payload {
        payloads[usize::from(self.element != F32)]
    }

    fn layer(self, b: &mut Builder, activations: &[Id]) -> Id {
        let (&input, earlier) = activations.split_last().expect("the input is an activation");
        let (ty, [n, y, x, c]) = (type_of(b, input), self.places());
        if let Some(&skipped) =
            earlier.iter().find(|&&other| b.ty(other) == b.ty(input)).filter(|_| b.chance(70))
        {
            return generic(
                b,
                &[skipped, input].map(|it| (it, plain(0..4))),
                ty,
                &[],
                self.of(SUM),
            );
        }
        let keeps_shape = b.chance(30);
        let ([down, across], choice) =
            (sweeps(b, [ty.sizes[y], ty.sizes[x]], keeps_shape), b.rng.u8(..10));
        let (padded, is_pool, is_dense) =
            (self.pad(b, input, [down, across]), choice < 2, choice >= 5);
        let each =
            ty.sizes[n] * down.outputs * across.outputs * down.window * across.window * ty.sizes[c];
        let count = if is_dense && !keeps_shape {
            channels(b).min(MOST_PRODUCTS / each).max(1)
        } else {
            ty.sizes[c]
        };
        let sizes = self.arranged([ty.sizes[n], down.outputs, across.outputs, count]);

        // The loops of the sum are in the order of the tensors too, and follow the output's four.
        let [_, row, column, depth] = self.places().map(|place| place + 3);
        let depths = if is_dense { ty.sizes[c] } else { 1 };
        let filters = self.arranged([count, down.window, across.window, depths]);
        let taps = |at, tap, sweep: Sweep| vec![(at, sweep.stride), (tap, sweep.dilation)];
        let channel = vec![(if is_dense { depth } else { c }, 1)];
        let window =
            self.arranged([vec![(n, 1)], taps(y, row, down), taps(x, column, across), channel]);
        let weights = (constant(b, self.element, &filters, false), plain([c, 4, 5, 6]));
        let (inputs, output) =
            ([(padded, window.into()), weights], TensorType::new(self.element, &sizes));
        if is_pool {
            return generic(b, &inputs, output, &filters[1..], self.of(GREATER));
        }
        let wide = if self.element == F32 { F32 } else { I32 };
        let sums =
            generic(b, &inputs, TensorType::new(wide, &sizes), &filters[1..], self.of(PRODUCT));
        let inputs = [(sums, plain(0..4)), (constant(b, wide, &[count], false), plain([c]))];
        generic(b, &inputs, output, &[], self.of(FINISH))
    }

    fn pad(self, b: &mut Builder, input: Id, [down, across]: [Sweep; 2]) -> Id {
        let (ty, value) = (type_of(b, input), noise(b, self.element));
        let low = self.arranged([0, down.before, across.before, 0]);
        let high = self.arranged([0, down.after, across.after, 0]);
        let sizes = Vec::from_iter((0..4).map(|at| low[at] + ty.sizes[at] + high[at]));
        let (padded, operands) =
            (TensorType::new(self.element, &sizes), [input, b.constant(value)]);
        let syntax = format!(
            "tensor.pad $0 low{low:?} high{high:?} {{\n\
             ^bb0($t_n: index, $t_a: index, $t_b: index, $t_c: index):\n\
             tensor.yield $1 : {}\n}} : {ty} to {padded}",
            self.element
        );
        compute(b, syntax, &operands, padded, move |x| {
            let inner = |at: &[i64]| Vec::from_iter(at.iter().zip(low).map(|(at, low)| at - low));
            Tensor::from_fn(&sizes, |at| x[0].at(&inner(at)).or_else(|_| x[1].at(&[])))
        })
    }
}
