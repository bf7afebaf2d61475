//! Plans for loop nests like those of real models, with the twists that make a check necessary or
//! a transformation wrong. A plan knows exactly how many bytes each buffer needs.

use super::builder::Builder;
use super::vm::ELEMENTS;
use crate::fuzz::number::{F32, I8, I32, I64, Scalar, U8};

#[derive(Default)]
pub struct Plan {
    /// The first three are the host's.
    pub buffers: Vec<Buffer>,
    pub nests: Vec<Nest>,
    /// The value that the plan assumes of each integer parameter that it uses.
    pub parameters: [Option<i128>; 4],
}

#[derive(Clone, Copy)]
pub struct Buffer {
    pub source: Source,
    pub element: Scalar,
    /// The bytes up to the end of the last element that is touched.
    pub need: usize,
    /// Whether it holds the indices of a gather.
    pub is_table: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Host,
    Fresh,
    Rodata,
}

pub struct Nest {
    pub loops: Vec<Loop>,
    /// The loops, from the outermost in.
    pub order: Vec<usize>,
    /// The store, then the loads.
    pub accesses: Vec<Access>,
    pub sum: Sum,
    /// The body runs only if the sum of these two counters is less than this.
    pub guard: Option<(usize, usize, i128)>,
    pub extras: Vec<Extra>,
}

/// An access besides the main ones, in the body of the loop before place `depth` of the order.
pub struct Extra {
    pub depth: usize,
    /// It comes after the loops inside that one, not before.
    pub is_after: bool,
    pub access: Access,
}

/// How the values that the body computes reach the store.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sum {
    Overwrite,
    /// Each is combined with what is in memory.
    InMemory,
    /// They are combined in a block argument of the loops from this depth on, and then stored.
    Carried(usize),
}

#[derive(Clone, Copy)]
pub struct Loop {
    pub ty: Scalar,
    pub start: i128,
    pub step: i128,
    pub turns: i128,
    pub bound: Bound,
    /// It is two loops, the inner of which has at most this many turns.
    pub tile: Option<i128>,
}

#[derive(Clone, Copy)]
pub enum Bound {
    Constant,
    Parameter(usize),
    /// The counter of the loop around it.
    Triangular,
}

#[derive(Clone)]
pub struct Access {
    pub buffer: usize,
    pub element: Scalar,
    pub terms: Vec<Term>,
    pub offset: i128,
    /// The parameter that holds the offset, if one does.
    pub offset_parameter: Option<usize>,
    /// The type that the index is computed in.
    pub ty: Scalar,
    /// Added to the index: a table, the loop that runs through it, and a factor.
    pub gather: Option<(usize, usize, i128)>,
}

#[derive(Clone, Copy)]
pub struct Term {
    pub counter: usize,
    pub factor: i128,
    /// The parameter that holds the factor, if one does.
    pub parameter: Option<usize>,
    /// An op to apply to the counter and a constant first.
    pub twist: Option<(&'static str, i128)>,
}

/// The greatest index in a gather's table, but for the few that are out of range.
pub const TABLE_LIMIT: i128 = 3;

impl Loop {
    pub fn end(&self) -> i128 {
        self.start + self.step * self.turns
    }
}

impl Term {
    fn values(self, loops: &[Loop]) -> impl Iterator<Item = i128> {
        let Loop { start, step, turns, .. } = loops[self.counter];
        (0..turns.max(1)).map(move |turn| {
            let counter = start + step * turn;
            self.factor
                * match self.twist {
                    None => counter,
                    Some(("div.#.s", by)) => counter / by,
                    Some(("rem.#.s", by)) => counter % by,
                    Some(("min.#.s", limit)) => counter.min(limit),
                    Some(("max.#.s", limit)) => counter.max(limit),
                    Some(("and.#", mask)) => counter & mask,
                    Some(("xor.#", mask)) => counter ^ mask,
                    Some((_, count)) => counter >> count,
                }
        })
    }
}

/// The factor of each counter in an index, and a constant to add.
type Index = (Vec<i128>, i128);

/// The turns of each loop, then the index of the store and those of the loads.
struct Shape(Vec<i128>, Vec<Index>);

impl Plan {
    pub fn new(b: &mut Builder) -> Self {
        let mut plan = Self::default();
        let element = if b.chance(60) { F32 } else { b.choose(&ELEMENTS) };
        for _ in 0..3 {
            let element = if b.chance(85) { element } else { b.choose(&ELEMENTS) };
            plan.buffer(Source::Host, element);
        }
        let mut previous = None;
        for _ in 0..b.choose(&[1, 1, 1, 2]) {
            let target = if b.chance(55) { plan.buffer(Source::Fresh, element) } else { 2 };
            plan.nest(b, target, previous);
            previous = Some(target);
        }
        plan
    }

    fn buffer(&mut self, source: Source, element: Scalar) -> usize {
        self.buffers.push(Buffer { source, element, need: 0, is_table: false });
        self.buffers.len() - 1
    }

    /// Makes a free parameter of type `ty` stand for `value`.
    fn parameter(&mut self, ty: Scalar, value: i128) -> Option<usize> {
        let mut candidates = if ty == I32 { 0..2 } else { 2..4 };
        let free =
            candidates.find(|&index| self.parameters[index].is_none_or(|held| held == value))?;
        self.parameters[free] = Some(value);
        Some(free)
    }

    fn nest(&mut self, b: &mut Builder, target: usize, previous: Option<usize>) {
        let kind = b.rng.u8(..12);
        let Shape(turns, indices) = shape(b, kind);
        // Half of the nests are as regular as a model's, so that every transformation is tried.
        let oddity = b.choose(&[0, 0, 5, 20]);
        let ty = b.choose(&[I64, I64, I32]);
        let loops: Vec<Loop> =
            turns.iter().map(|&turns| self.counted(b, ty, turns, oddity)).collect();
        let mut order: Vec<usize> = (0..loops.len()).collect();
        if b.chance(30) {
            b.rng.shuffle(&mut order);
        }
        let in_place = b.chance(if matches!(kind, 6..9) { 65 } else { 8 });
        let scatters = kind == 9 && b.chance(25);
        let mut accesses = vec![self.access(b, target, (&loops, &indices[0]), scatters, oddity)];
        for (place, index) in indices.iter().enumerate().skip(1) {
            let (buffer, index) =
                self.input(b, (target, in_place), previous.filter(|_| place == 1), index);
            accesses.push(self.access(b, buffer, (&loops, &index), kind == 9, oddity));
        }
        let varies = |counter: &usize| {
            accesses[0].terms.iter().any(|term| term.counter == *counter)
                || accesses[0].gather.is_some()
        };
        let depth = order.iter().rposition(varies).map_or(0, |last| last + 1);
        let sum = match b.rng.u8(..10) {
            0..3 if depth < order.len() => Sum::Carried(depth),
            choice if choice < if kind < 6 { 9 } else { 3 } => Sum::InMemory,
            _ => Sum::Overwrite,
        };
        let guard =
            b.chance(oddity + 4).then(|| (order[0], order[order.len() - 1], b.rng.i128(1..7)));
        if sum == Sum::InMemory && b.chance(30) {
            self.nests.push(clearing(&loops, &order, &accesses[0]));
        }
        let mut nest = Nest { loops, order, accesses, sum, guard, extras: Vec::new() };
        while b.chance(22) {
            let extra = self.extra(b, &nest, &indices[0], depth);
            nest.extras.push(extra);
        }
        let follower = b.chance(30).then(|| self.follower(b, &nest, &indices[0]));
        self.nests.extend([nest].into_iter().chain(follower));
    }

    /// The buffer and index of a load. Compilers put several tensors in one buffer, so it may lie
    /// just after what is stored to `target`, or overlap that by one element.
    fn input(
        &mut self,
        b: &mut Builder,
        (target, in_place): (usize, bool),
        previous: Option<usize>,
        index: &Index,
    ) -> (usize, Index) {
        let Buffer { need, element, .. } = self.buffers[target];
        let buffer = match previous {
            _ if in_place && b.chance(75) => target,
            Some(previous) => previous,
            None if b.chance(8) => {
                let after = (need / element.bytes()) as i128 - b.rng.i128(0..2);
                return (target, (index.0.clone(), index.1 + after));
            }
            None if b.chance(20) => self.buffer(Source::Rodata, self.buffers[1].element),
            None => b.rng.usize(..2),
        };
        (buffer, index.clone())
    }

    /// Mostly an access of the element that `nest` stores at `index`, at the `depth` where that is settled.
    fn extra(
        &mut self,
        b: &mut Builder,
        nest: &Nest,
        (factors, shift): &Index,
        depth: usize,
    ) -> Extra {
        let depth = if b.chance(65) { depth } else { b.rng.usize(..=nest.order.len()) };
        let is_outer = |counter: usize| nest.order[..depth].contains(&counter);
        let factors = factors
            .iter()
            .enumerate()
            .map(|(counter, &factor)| factor * i128::from(is_outer(counter)));
        let index = (factors.collect(), shift + b.choose(&[0, 0, 0, 1]));
        let buffer = b.choose(&[nest.accesses[0].buffer, nest.accesses[0].buffer, 0, 2]);
        Extra {
            depth,
            is_after: b.chance(50),
            access: self.access(b, buffer, (&nest.loops, &index), false, 0),
        }
    }

    /// A nest that reads each element that `first` stores at `index`, so that the two can be
    /// fused; or the next element, so that they cannot.
    fn follower(&mut self, b: &mut Builder, first: &Nest, index: &Index) -> Nest {
        let source = first.accesses[0].buffer;
        let target = match b.rng.u8(..4) {
            0 => source,
            1 => self.buffer(Source::Fresh, self.buffers[source].element),
            host => b.choose(&[2, 2, usize::from(host) - 2]),
        };
        let read = (index.0.clone(), index.1 + b.choose(&[0, 0, 0, 0, 1]));
        let accesses = [(target, index), (source, &read), (b.rng.usize(..2), index)];
        let accesses = accesses
            .map(|(buffer, index)| self.access(b, buffer, (&first.loops, index), false, 0))
            .to_vec();
        let frame = clearing(&first.loops, &first.order, &accesses[0]);
        Nest { accesses, ..frame }
    }

    fn counted(&mut self, b: &mut Builder, ty: Scalar, turns: i128, oddity: u8) -> Loop {
        let ty = if b.chance(oddity) { b.choose(&[I32, I64]) } else { ty };
        let step = if b.chance(oddity) { b.choose(&[2, 3, -1, -1, -2]) } else { 1 };
        let start = match step {
            _ if b.chance(oddity) => {
                b.choose(&[1, 1, 2, -2, -5, (1 << 31) - 3, *ty.range(true).end() - turns])
            }
            ..0 => -step * (turns - 1),
            _ => 0,
        };
        let turns = if b.chance(oddity / 4) { 0 } else { turns };
        let mut counted = Loop {
            ty,
            start,
            step,
            turns,
            bound: Bound::Constant,
            tile: (step == 1 && b.chance(6)).then(|| b.choose(&[2, 4, 8])),
        };
        if b.chance(20) {
            counted.bound =
                self.parameter(ty, counted.end()).map_or(Bound::Constant, Bound::Parameter);
        } else if b.chance(oddity / 2) {
            counted.bound = Bound::Triangular;
        }
        counted
    }

    fn access(
        &mut self,
        b: &mut Builder,
        buffer: usize,
        (loops, (factors, shift)): (&[Loop], &Index),
        gathers: bool,
        oddity: u8,
    ) -> Access {
        let twists = ["div.#.s", "rem.#.s", "min.#.s", "max.#.s", "and.#", "xor.#", "shr.#.s"];
        let ty = if b.chance(oddity) { b.choose(&[I32, I64]) } else { loops[0].ty };
        let mut terms = Vec::new();
        for (counter, &factor) in factors.iter().enumerate().filter(|(_, factor)| **factor != 0) {
            let twist = b.chance(oddity).then(|| (b.choose(&twists), b.rng.i128(1..4)));
            let factor = if b.chance(oddity / 2) { -factor } else { factor };
            let parameter =
                (factor > 1 && b.chance(12)).then(|| self.parameter(ty, factor)).flatten();
            terms.push(Term { counter, factor, parameter, twist });
        }
        let least: i128 = terms.iter().filter_map(|term| term.values(loops).min()).sum();
        let greatest: i128 = terms.iter().filter_map(|term| term.values(loops).max()).sum();
        let element =
            if b.chance(oddity) { b.choose(&ELEMENTS) } else { self.buffers[buffer].element };
        let gather = gathers.then(|| (self.table(b, &loops[0]), 0, loops[loops.len() - 1].turns));
        let last =
            greatest - least + shift + gather.map_or(0, |(_, _, factor)| factor * TABLE_LIMIT);
        let need = &mut self.buffers[buffer].need;
        *need = (*need).max((last as usize + 1) * element.bytes());
        // An index that is negative, or that wraps when it is scaled to bytes or cut to 32 bits.
        let slip = if b.chance(oddity / 4 + 1) {
            b.choose(&[-1, -1 - shift, 1 << 32, 1 << 62, 1 << 61])
        } else {
            0
        };

        let offset = shift - least + slip;
        let offset_parameter = b.chance(10).then(|| self.parameter(ty, offset)).flatten();
        Access { buffer, element, terms, offset, offset_parameter, ty, gather }
    }

    /// A buffer with an index for each turn of `over`.
    fn table(&mut self, b: &mut Builder, over: &Loop) -> usize {
        let table = if b.chance(50) {
            1
        } else {
            self.buffer(Source::Rodata, b.choose(&[I32, U8, I8, I64]))
        };
        let table_buffer = &mut self.buffers[table];
        if table_buffer.element.is_float() {
            table_buffer.element = I32;
        }
        table_buffer.is_table = true;
        table_buffer.need =
            table_buffer.need.max(over.turns as usize * table_buffer.element.bytes());
        table
    }
}

/// A nest that stores a constant wherever `target` will be summed into.
fn clearing(loops: &[Loop], order: &[usize], target: &Access) -> Nest {
    let varies = |counter: &usize| target.terms.iter().any(|term| term.counter == *counter);
    let order = order.iter().copied().filter(varies).collect();
    let accesses = vec![Access { gather: None, ..target.clone() }];
    Nest {
        loops: loops.to_vec(),
        order,
        accesses,
        sum: Sum::Overwrite,
        guard: None,
        extras: Vec::new(),
    }
}

fn shape(b: &mut Builder, kind: u8) -> Shape {
    let [m, mut n, k, c] = std::array::from_fn(|_| b.choose(&[1, 2, 2, 3, 3, 4, 4, 5]));
    // Blocking and vectorising need one long loop.
    if b.chance(35) {
        n = b.choose(&[8, 8, 9, 12, 16, 16, 17, 19, 24, 32, 35]);
    }
    let at = |factors: &[i128]| (factors.to_vec(), 0);
    match kind {
        // A matrix product, whose second matrix may be transposed.
        0..3 => {
            let (m, k) = (b.choose(&[m, m, m, 8]), b.choose(&[k, k, k, 9]));
            let right = b.choose(&[[0, 1, n], [0, 1, n], [0, k, 1]]);
            Shape(vec![m, n, k], vec![at(&[n, 1, 0]), at(&[k, 0, 1]), at(&right)])
        }
        // A convolution, plain or depthwise.
        3 => {
            let input = [c * b.rng.i128(1..3), 0, c, 1];
            Shape(
                vec![m, n, k.min(3), c],
                vec![at(&[n, 1, 0, 0]), at(&input), at(&[0, 1, c * n, n])],
            )
        }
        4 => Shape(vec![m, n, k], vec![at(&[n, 1, 0]), at(&[n, 1, n]), at(&[0, 1, n])]),
        // A reduction of rows, of columns or of everything.
        5 => {
            let (target, input) =
                (b.choose(&[[1, 0], [1, 0], [0, 0]]), b.choose(&[[k, 1], [1, n]]));
            Shape(vec![n, k], vec![at(&target), at(&input)])
        }
        // A stencil. In place, its neighbours forbid some orders of the loops.
        6..9 => {
            let width = n + 2;
            let mut near = || (vec![width, 1], b.rng.i128(0..3) * width + b.rng.i128(0..3));
            let neighbours = [near(), near()];
            Shape(vec![m + 1, n], [&[(vec![width, 1], width + 1)], &neighbours[..]].concat())
        }
        // A gather or a scatter of rows.
        9 => Shape(vec![m, n], vec![at(&[n, 1]), at(&[0, 1])]),
        // Any small factors, so that stores collide.
        _ => {
            let turns = [n, m, k][..b.rng.usize(1..=3)].to_vec();
            let mut index = || {
                (turns.iter().map(|_| b.choose(&[0, 1, 1, 2, m, n])).collect(), b.rng.i128(0..3))
            };
            let indices = vec![index(), index(), index()];
            Shape(turns, indices)
        }
    }
}
