//! Seeded functions of loop nests, like those that tensor compilers write, and near misses of them.
//!
//! Each takes the buffers `a`, `b` and `c`, two counts `n` and `m` that are small, and an offset
//! `k` that may be anything.

use fastrand::Rng;

use crate::text::{Style, Text};

/// The elements in each buffer that a function allocates, and in the rodata.
const LOCAL_ELEMENTS: i64 = 2048;

/// A load's suffix, a store's, the type of the value, and the bytes of an element.
type Element = (&'static str, &'static str, &'static str, i64);

const FLOATS: [Element; 2] = [("f32", "f32", "f32", 4), ("f64", "f64", "f64", 8)];
const INTEGERS: [Element; 6] = [
    ("i64", "i64", "i64", 8),
    ("i32", "i32", "i32", 4),
    ("i16.s", "i16", "i32", 2),
    ("i16.u", "i16", "i32", 2),
    ("i8.s", "i8", "i32", 1),
    ("i8.u", "i8", "i32", 1),
];

/// A module that exports a function `fSEED` for each seed.
pub fn module(seeds: std::ops::Range<u64>) -> String {
    let bytes: String =
        (0..LOCAL_ELEMENTS * 8).map(|it| ["3F", "BD", "3E"][it as usize % 3]).collect();
    let weights = format!("dense<\"0x{bytes}\"> : tensor<{}xi8>", LOCAL_ELEMENTS * 8);
    let functions: String = seeds.map(function).collect();
    format!("vm.module @m {{\n  vm.rodata private @weights {weights}\n{functions}}}\n")
}

fn function(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let mut text = Text::new(if rng.u8(..3) == 0 { "i32" } else { "i64" });
    let ty = ["f32", "f32", "f32", "f64", "i32", "i32", "i64"][rng.usize(..7)];
    for name in ["n", "m", "k"] {
        let value = text.resize(&format!("%{name}64"), "i64", text.index);
        text.line(format_args!("%{name} = vm.optimization_barrier {value} : {}", { text.index }));
    }
    let (length, alignment) = (text.constant(LOCAL_ELEMENTS * 8, "i64"), text.constant(16, "i32"));
    text.line(format_args!("%weights = vm.const.ref.rodata @weights : !vm.buffer"));
    for name in ["kept", "scratch"] {
        text.line(format_args!("%{name} = vm.buffer.alloc {length}, {alignment} : !vm.buffer"));
    }
    let mut writer = Writer { rng, ty, loops: Vec::new(), last: None };
    let results: Vec<String> =
        (0..writer.rng.u8(1..=2)).flat_map(|_| writer.stages(&mut text)).collect();
    for (index, result) in results.iter().enumerate() {
        let index = text.constant(LOCAL_ELEMENTS - 1 - index as i64, "i64");
        text.line(format_args!(
            "vm.buffer.store.{ty} {result}, %kept[{index}] : {ty} -> !vm.buffer"
        ));
    }
    let zero = text.constant(0, "i64");
    let hash = text.value(format_args!("buffer.hash %kept, {zero}, {length} : !vm.buffer -> i64"));
    format!(
        "  vm.export @f{seed}\n  vm.func @f{seed}(%a: !vm.buffer, %b: !vm.buffer, %c: !vm.buffer, \
         %n64: i64, %m64: i64, %k64: i64) -> i64 {{\n{}    vm.return {hash} : i64\n  }}\n",
        text.out
    )
}

#[derive(Clone)]
struct Loop {
    count: String,
    style: Style,
    /// The number of the iteration, while the loop is being written.
    iteration: String,
}

/// A buffer, with the stride in it of some of the loops.
#[derive(Clone)]
struct Tensor {
    buffer: &'static str,
    element: Element,
    offset: String,
    strides: Vec<(usize, String)>,
}

struct Writer {
    rng: Rng,
    /// The type of all the function's data.
    ty: &'static str,
    loops: Vec<Loop>,
    /// What the stage before wrote.
    last: Option<Tensor>,
}

type Inside<'a> = &'a dyn Fn(&mut Writer, &mut Text, Vec<String>) -> Vec<String>;

impl Writer {
    fn one_in(&mut self, odds: u8) -> bool {
        self.rng.u8(..odds) == 0
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())].clone()
    }

    /// A few nests over the same outer loops. Gives the values that they leave.
    fn stages(&mut self, text: &mut Text) -> Vec<String> {
        let (outer, inner) = (self.pick(&[0, 1, 1, 1, 2, 2, 2]), self.pick(&[1, 1, 2]));
        self.loops = (0..outer + inner).map(|it| self.new_loop(text, it + 1 == outer)).collect();
        let (outer, inner) = (Vec::from_iter(0..outer), Vec::from_iter(outer..outer + inner));
        self.last = None;
        let mut results = Vec::new();
        for _ in 0..self.rng.u8(1..=4) {
            let reused = self.last.clone().filter(|_| self.one_in(2));
            let target = reused.unwrap_or_else(|| self.tensor(text, &outer, true));
            match self.rng.u8(..7) {
                0 | 1 => self.map(text, &outer, &target, 0),
                2 | 3 => self.map(text, &outer, &target, 2),
                4 | 5 => self.reduce_in_memory(text, &outer, &inner, &target),
                _ => results.extend(self.reduce_in_arguments(text, &outer, &inner, &target)),
            }
            self.last = Some(target);
        }
        results
    }

    fn new_loop(&mut self, text: &mut Text, is_long: bool) -> Loop {
        let count =
            self.pick(if is_long { &[2, 4, 7, 10, 16, 21, 33, 40, 63] } else { &[1, 2, 3, 8] });
        let (count, is_positive) = match self.rng.u8(..8) {
            0 => ("%n".into(), false),
            1 => ("%m".into(), false),
            2 => (text.with("min.s", "%n", count), false),
            _ => (text.constant(count, text.index), true),
        };
        let style = match self.rng.u8(..20) {
            0 if is_positive => Style::While("cmp.ne"),
            1 if is_positive => Style::While("cmp.lt.u"),
            2 => Style::Inclusive,
            3 => Style::Doubled,
            4 => Style::Down,
            5 => Style::Shifted,
            _ => Style::While("cmp.lt.s"),
        };
        Loop { count, style, iteration: String::new() }
    }

    /// A tensor over `loops`, which is mostly dense and in their order.
    fn tensor(&mut self, text: &mut Text, loops: &[usize], is_target: bool) -> Tensor {
        let buffer = match is_target {
            true => self.pick(&["%a", "%c", "%kept", "%scratch", "%scratch"]),
            false => self.pick(&["%a", "%b", "%b", "%c", "%kept", "%weights", "%weights"]),
        };
        let ty = self.ty;
        let element =
            self.pick(&Vec::from_iter(FLOATS.into_iter().chain(INTEGERS).filter(|it| it.2 == ty)));
        let mut loops = loops.to_vec();
        if self.one_in(3) {
            self.rng.shuffle(&mut loops);
        }
        let offset = self.pick(&[0, 0, 0, 1, 4, 600]);
        let mut offset =
            if self.one_in(8) { "%k".into() } else { text.constant(offset, text.index) };
        let (mut strides, mut stride) = (Vec::new(), text.constant(1, text.index));
        for &of in loops.iter().rev() {
            let extent = text.apply("mul", text.index, &[&stride, &self.loops[of].count]);
            match self.rng.u8(..if is_target { 30 } else { 15 }) {
                0 | 1 => continue,
                2 => strides.push((of, self.pick(&["%k", "%m"]).into())),
                3 => strides.push((of, text.with("sub", &stride, 1))),
                4 => {
                    offset = text.apply("add", text.index, &[&offset, &extent]);
                    strides.push((of, text.with("mul", &stride, -1)));
                }
                _ => strides.push((of, stride)),
            }
            stride = extent;
        }
        Tensor { buffer, element, offset, strides }
    }

    /// Writes `loops` around `inside`, and carries `values` through them.
    fn nest(
        &mut self,
        text: &mut Text,
        loops: &[usize],
        values: Vec<String>,
        inside: Inside,
    ) -> Vec<String> {
        let Some((&of, rest)) = loops.split_first() else { return inside(self, text, values) };
        let Loop { count, style, .. } = self.loops[of].clone();
        text.repeat((&count, style), (values, self.ty), |text, iteration, values| {
            self.loops[of].iteration = iteration;
            self.nest(text, rest, values, inside)
        })
    }

    fn map(&mut self, text: &mut Text, outer: &[usize], target: &Tensor, sources: usize) {
        let mut sources: Vec<Tensor> =
            (0..sources).map(|_| self.tensor(text, outer, false)).collect();
        sources.extend(self.last.clone().filter(|_| !sources.is_empty()));
        let second = self.one_in(6).then(|| self.tensor(text, outer, true));
        self.nest(text, outer, Vec::new(), &|this, text, nothing| {
            for target in [target].into_iter().chain(&second) {
                let value = this.combined(text, &sources, outer);
                this.store(text, target, &value);
            }
            nothing
        });
    }

    fn reduce_in_memory(
        &mut self,
        text: &mut Text,
        outer: &[usize],
        inner: &[usize],
        target: &Tensor,
    ) {
        let mut loops = [outer, inner].concat();
        let mut sources = self.factors(text, outer, inner);
        sources.push(target.clone());
        if self.one_in(3) {
            self.rng.shuffle(&mut loops);
        }
        self.nest(text, &loops, Vec::new(), &|this, text, nothing| {
            let value = this.combined(text, &sources, &loops);
            this.store(text, target, &value);
            nothing
        });
    }

    /// Gives the accumulators, if there is no loop around them.
    fn reduce_in_arguments(
        &mut self,
        text: &mut Text,
        outer: &[usize],
        inner: &[usize],
        target: &Tensor,
    ) -> Vec<String> {
        let sources = self.factors(text, outer, inner);
        let left = std::cell::RefCell::new(Vec::new());
        self.nest(text, outer, Vec::new(), &|this, text, nothing| {
            let mut firsts = vec![this.load(text, target)];
            firsts.extend(this.one_in(2).then(|| text.constant(1, this.ty)));
            let finals = this.nest(text, inner, firsts, &|this, text, mut values| {
                let term = this.combined(text, &sources, inner);
                values[0] = this.operation(text, &values[0], &term);
                values.reverse();
                values
            });
            let value = this.operation(text, &finals[0], &finals[finals.len() - 1]);
            this.store(text, target, &value);
            left.replace(if outer.is_empty() { finals } else { Vec::new() });
            nothing
        });
        left.into_inner()
    }

    /// Two tensors as a matrix product has them, or one that depends on every loop.
    fn factors(&mut self, text: &mut Text, outer: &[usize], inner: &[usize]) -> Vec<Tensor> {
        let (rows, columns) = outer.split_at(outer.len() / 2);
        let shapes = match self.one_in(4) {
            true => vec![[outer, inner].concat()],
            false => vec![[rows, inner].concat(), [inner, columns].concat()],
        };
        shapes.iter().map(|loops| self.tensor(text, loops, false)).collect()
    }

    /// Some function of an element of each of `sources`, and now and then of a counter.
    fn combined(&mut self, text: &mut Text, sources: &[Tensor], loops: &[usize]) -> String {
        let mut values: Vec<String> = sources.iter().map(|it| self.load(text, it)).collect();
        if !loops.is_empty() && self.one_in(8) {
            let of = self.pick(loops);
            let counter = text.resize(&self.loops[of].iteration, text.index, "i64");
            values.push(match self.ty {
                ty @ ("f32" | "f64") => {
                    text.value(format_args!("cast.si64.{ty} {counter} : i64 -> {ty}"))
                }
                ty => text.resize(&counter, "i64", ty),
            });
        }
        let combined = values.into_iter().reduce(|a, b| self.operation(text, &a, &b));
        combined.unwrap_or_else(|| text.constant(self.rng.i64(0..300), self.ty))
    }

    fn operation(&mut self, text: &mut Text, a: &str, b: &str) -> String {
        let ty = self.ty;
        match (self.rng.u8(..12), ty.starts_with('f')) {
            (0, is_float) => {
                let is_less =
                    text.apply(if is_float { "cmp.lt.u" } else { "cmp.lt.s" }, ty, &[a, b]);
                text.apply("select", ty, &[&is_less, a, b])
            }
            (1, true) => {
                let small = text.apply("tanh", ty, &[a]);
                text.apply("add", ty, &[&small, b])
            }
            (1, false) => {
                let divisor = text.resize("%k", text.index, ty);
                let quotient = text.apply(self.pick(&["div.s", "rem.u"]), ty, &[a, &divisor]);
                text.apply("xor", ty, &[&quotient, b])
            }
            _ => text.apply(self.pick(&["add", "add", "sub", "mul"]), ty, &[a, b]),
        }
    }

    fn load(&mut self, text: &mut Text, tensor: &Tensor) -> String {
        let (place, (suffix, _, ty, _)) = (self.place(text, tensor), tensor.element);
        text.value(format_args!("buffer.load.{suffix} {place} : !vm.buffer -> {ty}"))
    }

    fn store(&mut self, text: &mut Text, tensor: &Tensor, value: &str) {
        let (place, (_, suffix, ty, _)) = (self.place(text, tensor), tensor.element);
        text.line(format_args!("vm.buffer.store.{suffix} {value}, {place} : {ty} -> !vm.buffer"));
    }

    /// `buffer[index]`, which is now and then a neighbour, or chosen by the data.
    fn place(&mut self, text: &mut Text, tensor: &Tensor) -> String {
        let mut index = tensor.offset.clone();
        for (of, stride) in &tensor.strides {
            index = text.apply("fma", text.index, &[&self.loops[*of].iteration, stride, &index]);
        }
        index = match self.rng.u8(..60) {
            0 | 1 => text.with("add", &index, 1),
            2 => text.with("rem.s", &index, 5),
            3 => text.with("and", &index, 12),
            6 | 7 => {
                // A row that the data chooses, the same in every iteration.
                let at = text.resize(&tensor.offset, text.index, "i64");
                let from = self.pick(&["%b", "%weights", "%kept"]);
                let word =
                    text.value(format_args!("buffer.load.i32 {from}[{at}] : !vm.buffer -> i32"));
                let row = text.resize(&word, "i32", text.index);
                let small = text.with("and", &row, 7);
                let hidden = text.apply("add", text.index, &[&small, "%k"]);
                let unbounded = text.with("xor", &hidden, 1);
                text.apply("add", text.index, &[&index, &unbounded])
            }
            4 | 5 => {
                let at = text.resize(&index, text.index, "i64");
                let byte =
                    text.value(format_args!("buffer.load.i8.u %b[{at}] : !vm.buffer -> i32"));
                let byte = text.resize(&byte, "i32", text.index);
                let scale = if self.one_in(2) { "%k".into() } else { text.constant(2, text.index) };
                text.apply("mul", text.index, &[&byte, &scale])
            }
            _ => index,
        };
        if text.index == "i32" {
            // As IREE does: a byte offset in 32 bits, widened and divided.
            let offset = text.with("mul", &index, tensor.element.3);
            let wide = text.value(format_args!("ext.i32.i64.u {offset} : i32 -> i64"));
            let size = text.constant(tensor.element.3, "i64");
            index = text.apply("div.s", "i64", &[&wide, &size]);
        }
        format!("{}[{index}]", tensor.buffer)
    }
}
