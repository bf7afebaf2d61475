//! What the generators of chains of layers share: their function, their sizes and their windows.

use super::builder::Builder;
use crate::fuzz::model::{Call, Id, PARAMETERS, Program, Window, commas};
use crate::fuzz::number::{I8, I64};
use crate::fuzz::tensor::TensorType;

/// About the most products that a convolution takes.
pub const MOST_PRODUCTS: i64 = 40_000;

/// A program of a few layers, each of which is given the activations so far. `bytes` gives an
/// element of the input for one of its `calls`.
pub fn chain(
    mut builder: Builder,
    input: TensorType,
    calls: usize,
    bytes: impl Fn(&mut Builder, usize) -> Vec<u8>,
    layer: impl Fn(&mut Builder, &[Id]) -> Id,
) -> Program {
    let (b, spare, mut results) = (&mut builder, TensorType::new(I8, &[1]), Vec::new());
    let parameters = [input.clone().into(), spare.clone().into(), spare.into()];
    super::entry(b, "func", &parameters, &[], |b, parameters| {
        let mut activations = vec![parameters[PARAMETERS.len()]];
        for _ in 0..b.choose(&[1, 2, 2, 3, 3, 4, 5]) {
            activations.push(layer(b, &activations));
        }
        let values =
            [b.int(I64, 0), activations[activations.len() - 1], parameters[PARAMETERS.len() + 1]];
        results = b.types(&values);
        b.leave("func.return", &values);
    });
    b.program.functions[0].heading.1 = format!(" -> ({})", commas(results));
    for call in 0..calls {
        let window = Window::Bytes { start: b.program.memory.len(), length: 0, writable: false };
        let elements = Vec::from_iter((0..input.count()).flat_map(|_| bytes(b, call)));
        b.program.memory.extend(elements);
        b.program
            .calls
            .push(Call { numbers: PARAMETERS.map(|ty| ty.int(0)), windows: [window; 3] });
    }
    builder.program
}

/// A batch, a height, a width and a number of channels.
pub fn image(b: &mut Builder) -> [i64; 4] {
    let sides = [1, 1, 2, 3, 4, 5, 7, 8, 9, 18];
    [b.choose(&[1, 1, 1, 2, 3]), b.choose(&sides[..9]), b.choose(&sides), channels(b)]
}

pub fn channels(b: &mut Builder) -> i64 {
    b.choose(&[1, 2, 3, 4, 5, 7, 8, 8, 12, 13, 16, 16, 17, 24, 33])
}

/// A window on an image of this height and width. Only a layer that keeps its input's shape can be
/// added to it.
pub fn sweeps(b: &mut Builder, sides: [i64; 2], keeps_shape: bool) -> [Sweep; 2] {
    let windows =
        b.choose(&[[1, 1], [1, 1], [3, 3], [3, 3], [3, 3], [5, 5], [1, 7], [2, 4], [3, 1]]);
    [0, 1].map(|axis| {
        let dilation = b.choose(&[1, 1, 1, 1, 2]);
        loop {
            let sweep = Sweep::new(b, sides[axis], windows[axis], dilation);
            if !keeps_shape || sweep.outputs == sides[axis] {
                return sweep;
            }
        }
    })
}

/// How a window moves along one dimension.
#[derive(Clone, Copy)]
pub struct Sweep {
    pub window: i64,
    pub stride: i64,
    pub dilation: i64,
    pub before: i64,
    pub after: i64,
    pub outputs: i64,
}

impl Sweep {
    /// Each pad is smaller than the window, and the last window ends with the padded input.
    pub fn new(b: &mut Builder, size: i64, window: i64, dilation: i64) -> Self {
        let span = (window - 1) * dilation + 1;
        loop {
            let [before, after] = if b.chance(50) {
                [(span - 1) / 2, span / 2]
            } else {
                [(); 2].map(|()| b.rng.i64(0..span))
            };
            let (stride, room) = (b.choose(&[1, 1, 1, 2, 2, 3]), size + before + after - span);
            if room >= 0 && room % stride == 0 {
                return Self {
                    window,
                    stride,
                    dilation,
                    before,
                    after,
                    outputs: room / stride + 1,
                };
            }
        }
    }

    /// The place in the window and the place in the input of each element that is not padding.
    pub fn taps(self, output: i64, size: i64) -> impl Iterator<Item = (i64, i64)> + Clone {
        let taps = (0..self.window)
            .map(move |tap| (tap, output * self.stride - self.before + tap * self.dilation));
        taps.filter(move |(_, at)| (0..size).contains(at))
    }
}
