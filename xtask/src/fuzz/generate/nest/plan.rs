//! Plans for trees of loops like those of real models and kernels, with the twists that make a
//! check necessary or a transformation wrong. Each array is just large enough.

use crate::fuzz::generate::builder::Builder;
use crate::fuzz::model::Dialect;
use crate::fuzz::number::{F32, F64, I8, I16, I32, I64, INDEX, Scalar, U8, U16};

/// The subscripts of a store, and then those of its loads. A `~` adds a small constant, a `?` is
/// any small sum of `i` and `j`, and a `g` is a row that a table gives for `i`.
const SHAPES: [&str; 24] = [
    "i,j i,k k,j",
    "i,j i,k k,j",
    "i,j i,k k,j",
    "i,j i,k j,k",
    "i,j k,i k,j",
    "c,i,j c,i,k c,k,j",
    "i,j i+k,c k,c,j",
    "i,j i+i+k,c k,c,j",
    "i,j i+k,j k,j",
    "j j,k k",
    "j k,j k",
    "j j,k",
    "0 j j",
    "i,j i,j j",
    "i,j i j",
    "i,j j,i",
    "i~,j~ i~,j~ i~,j~",
    "i~,j~ i~,j~ i~,j~",
    "i~,j~ i~,j~ i~,j~ i~,j~",
    "j~ j~ j~",
    "i,j g,j",
    "g,j i,j",
    "? ? ?",
    "?,? ?,? ?",
];

/// The most times that one statement runs.
const MOST_POINTS: i128 = 2_400;

/// The most elements of an array. One that is read in several shapes grows to hold them all.
const MOST_ELEMENTS: i128 = 100_000;

/// The arrays that the host passes, which come first.
pub const HOST_ARRAYS: usize = 3;

/// The greatest index in a gather's table, but for the few that are out of range.
pub const TABLE_LIMIT: i128 = 3;

pub struct Plan {
    pub arrays: Vec<Array>,
    pub loops: Vec<Loop>,
    pub accesses: Vec<Access>,
    pub body: Vec<Node>,
    /// The percentage of choices that are unusual. Half of the plans are as regular as a model's,
    /// so that every transformation is tried.
    pub oddity: u8,
    /// Whether sums of floats may be reordered.
    pub is_relaxed: bool,
    is_vm: bool,
    /// How many more nests may be put inside others.
    spare_nests: u8,
}

#[derive(Clone)]
pub struct Array {
    pub source: Source,
    pub element: Scalar,
    /// Empty until something touches it.
    pub sizes: Vec<i128>,
    /// Whether it holds the rows of a gather.
    pub is_table: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Host,
    Fresh,
    Constant,
}

/// Its numbers are places in [`Plan::loops`] and [`Plan::accesses`].
pub enum Node {
    Loop(usize, Vec<Node>),
    If(Linear, [Vec<Node>; 2]),
    /// A load for the next assignment to use.
    Hoist(usize),
    /// The nodes inside carry a sum, which is then stored.
    Carry(usize, Vec<Node>),
    Assign {
        target: usize,
        sources: Vec<usize>,
        sum: Sum,
    },
}

/// What the value of an assignment is combined with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sum {
    Nothing,
    InMemory,
    Carried,
}

#[derive(Clone, Copy)]
pub struct Loop {
    pub ty: Scalar,
    pub start: i128,
    pub step: i128,
    pub turns: i128,
    /// What narrows its first and its last turn.
    pub ties: [Option<Tie>; 2],
}

/// A bound that follows the counter of an outer loop.
#[derive(Clone, Copy)]
pub struct Tie {
    pub counter: usize,
    pub shift: i128,
    /// Whether the loop's own bound is still needed, as in a band and unlike in a triangle.
    pub is_clamped: bool,
}

#[derive(Clone)]
pub struct Access {
    pub array: usize,
    pub subscripts: Vec<Linear>,
    /// The load of a row number, and its factor in the first subscript.
    pub gather: Option<(usize, i128)>,
}

#[derive(Clone, Default)]
pub struct Linear {
    pub terms: Vec<Term>,
    pub offset: i128,
}

#[derive(Clone, Copy)]
pub struct Term {
    pub counter: usize,
    pub factor: i128,
    /// An operation to apply to the counter and a constant first.
    pub twist: Option<(Twist, i128)>,
}

/// The name of a VM op or of an affine operator, and what it computes.
pub type Twist = (&'static str, fn(i128, i128) -> i128);

const VM_TWISTS: [Twist; 7] = [
    ("div.#.s", |counter, by| counter / by),
    ("rem.#.s", |counter, by| counter % by),
    ("min.#.s", i128::min),
    ("max.#.s", i128::max),
    ("and.#", |counter, mask| counter & mask),
    ("xor.#", |counter, mask| counter ^ mask),
    ("shr.#.s", |counter, count| counter >> count),
];

const AFFINE_TWISTS: [Twist; 2] = [("floordiv", i128::div_euclid), ("mod", i128::rem_euclid)];

impl Loop {
    pub fn end(&self) -> i128 {
        self.start + self.step * self.turns
    }
}

impl Term {
    pub fn value(self, counter: i128) -> i128 {
        self.factor * self.twist.map_or(counter, |((_, apply), constant)| apply(counter, constant))
    }
}

impl Linear {
    /// The least and the greatest value, as far as each term alone shows.
    fn range(&self, loops: &[Loop]) -> (i128, i128) {
        self.terms.iter().fold((self.offset, self.offset), |(least, greatest), term| {
            let Loop { start, step, turns, .. } = loops[term.counter];
            let values = (0..turns.max(1)).map(|turn| term.value(start + step * turn));
            (least + values.clone().min().unwrap_or(0), greatest + values.max().unwrap_or(0))
        })
    }

    /// `self * size + minor`.
    fn followed_by(mut self, size: i128, minor: &Self) -> Self {
        self.terms.iter_mut().for_each(|term| term.factor *= size);
        self.terms.extend(&minor.terms);
        Self { offset: self.offset * size + minor.offset, ..self }
    }
}

impl Plan {
    pub fn new(b: &mut Builder) -> Self {
        let is_small = |array: &Array| array.sizes.iter().product::<i128>() <= MOST_ELEMENTS;
        loop {
            let plan = Self::of_any_size(b);
            if plan.arrays.iter().all(is_small) {
                return plan;
            }
        }
    }

    fn of_any_size(b: &mut Builder) -> Self {
        let is_vm = b.program.dialect == Dialect::Vm;
        let (arrays, loops, accesses, body) = Default::default();
        let (oddity, is_relaxed) = (b.choose(&[0, 0, 5, 20]), !is_vm && b.chance(12));
        let mut plan =
            Self { arrays, loops, accesses, body, oddity, is_relaxed, is_vm, spare_nests: 2 };
        let usual = if b.chance(50) { F32 } else { plan.some_element(b) };
        let elements = match b.rng.u8(..10) {
            0 => [I8, I8, I32],
            1 | 2 => [plan.some_element(b), usual, usual],
            _ => [usual; HOST_ARRAYS],
        };
        elements.into_iter().for_each(|element| _ = plan.array(Source::Host, element));
        // As in a solver, the nests may be repeated for some steps of time.
        let time = Vec::from_iter(b.chance(12).then(|| plan.counted(b, &[], 2)));
        let mut body = Vec::new();
        for _ in 0..b.choose(&[1, 1, 1, 2]) {
            body.extend(plan.nest(b, &time));
        }
        plan.body = around(&time, body);
        plan
    }

    /// The index of `access` among all the elements of its array, and the factor of its gather.
    pub fn flat(&self, access: usize) -> (Linear, i128) {
        let Access { array, subscripts, gather } = &self.accesses[access];
        let sizes = &self.arrays[*array].sizes;
        let dimensions = subscripts.iter().zip(sizes);
        let index = dimensions
            .fold(Linear::default(), |major, (minor, &size)| major.followed_by(size, minor));
        (index, gather.map_or(0, |(_, factor)| factor * sizes[1..].iter().product::<i128>()))
    }

    /// The bytes of `array` up to the end of the last element that may be touched.
    pub fn need(&self, array: usize) -> usize {
        let own = (0..self.accesses.len()).filter(|&access| self.accesses[access].array == array);
        let ends = own.map(|access| {
            let (index, row) = self.flat(access);
            index.range(&self.loops).1 + row * TABLE_LIMIT + 1
        });
        ends.max().unwrap_or(0) as usize * self.arrays[array].element.bytes()
    }

    pub fn element(&self, access: usize) -> Scalar {
        self.arrays[self.accesses[access].array].element
    }

    /// Whether the element that `access` names depends on `counter`.
    fn uses(&self, access: usize, counter: usize) -> bool {
        let Access { subscripts, gather, .. } = &self.accesses[access];
        subscripts.iter().flat_map(|it| &it.terms).any(|term| term.counter == counter)
            || gather.is_some_and(|(row, _)| self.uses(row, counter))
    }

    fn some_element(&self, b: &mut Builder) -> Scalar {
        let elements = [F32, F64, F64, I8, I16, I32, I64, U8, U16];
        b.choose(if self.is_vm { &elements } else { &elements[..7] })
    }

    fn array(&mut self, source: Source, element: Scalar) -> usize {
        self.arrays.push(Array { source, element, sizes: Vec::new(), is_table: false });
        self.arrays.len() - 1
    }

    /// A statement of some shape inside the loops `outer`, with its own loops and their siblings.
    fn nest(&mut self, b: &mut Builder, outer: &[usize]) -> Vec<Node> {
        let shape = b.choose(&SHAPES);
        let (scope, letters) = self.bind(b, shape, outer);
        let written = match b.rng.u8(..20) {
            0..6 => self.array(Source::Fresh, self.arrays[2].element),
            6 | 7 => b.rng.usize(..2),
            _ => 2,
        };
        let in_place = b.chance(if shape.contains('~') { 60 } else { 12 });
        let mut accesses = Vec::new();
        for (place, text) in shape.split(' ').enumerate() {
            let is_written = place == 0 || in_place && b.chance(75);
            let array = if is_written { written } else { self.input(b, place) };
            let access = self.parse(b, text, array, &letters);
            accesses.push(self.fit(b, access));
        }
        let (target, sources) = (accesses[0], accesses.split_off(1));

        let varies = |&counter: &usize| self.uses(target, counter);
        let settled = scope.iter().rposition(varies).map_or(0, |last| last + 1).max(outer.len());
        let reduces = !scope[outer.len()..].iter().all(varies);
        let sum = match b.rng.u8(..10) {
            0..4 if settled < scope.len() => Sum::Carried,
            choice if choice < if reduces { 9 } else { 3 } => Sum::InMemory,
            _ => Sum::Nothing,
        };
        let mut body = vec![Node::Assign { target, sources, sum }];
        for depth in (outer.len()..=scope.len()).rev() {
            if depth < scope.len() {
                body = vec![Node::Loop(scope[depth], body)];
            }
            if depth > 0 && b.chance(self.oddity / 2 + 3) {
                body = self.guard(b, &scope[..depth], body);
            }
            if sum == Sum::Carried && depth == settled {
                body = vec![Node::Carry(target, body)];
            }
            let odds = if depth == outer.len() || depth == settled { 25 } else { 10 };
            body = self.siblings(b, (&scope, depth), target, body, odds);
        }
        // Only the VM can return a buffer, so elsewhere a new one has to be read.
        if !self.is_vm && self.arrays[written].source == Source::Fresh {
            body.extend(self.follower(b, &scope[outer.len()..], target, 2));
        }
        body
    }

    /// Gives each letter of `shape` a loop: one of `outer`, or a new one inside them. Returns all
    /// the loops from the outermost in.
    fn bind(
        &mut self,
        b: &mut Builder,
        shape: &str,
        outer: &[usize],
    ) -> (Vec<usize>, Vec<(char, usize)>) {
        let implied = |letter| "ij".contains(letter) && shape.contains(['?', 'g']);
        let mut letters =
            Vec::from_iter("ijkc".chars().filter(|&it| shape.contains(it) || implied(it)));
        if b.chance(35) {
            b.rng.shuffle(&mut letters);
        }
        let (mut scope, mut unused) = (outer.to_vec(), outer.iter().copied());
        // Tiles and vectors need long loops.
        let long_letters = b.choose(&["", "j", "j", "ij", "ij", "jk", "ijk", "ijk"]);
        let bound = letters.into_iter().map(|letter| {
            let counter = unused.next().filter(|_| b.chance(60)).unwrap_or_else(|| {
                let long = b.choose(&[8, 8, 9, 12, 16, 16, 17, 19, 24, 32, 35, 67, 130]);
                let short = b.choose(&[1, 2, 2, 3, 3, 4, 4, 5]);
                let counter = self.counted(
                    b,
                    &scope,
                    if long_letters.contains(letter) { long } else { short },
                );
                scope.push(counter);
                counter
            });
            (letter, counter)
        });
        let bound = bound.collect();
        (scope, bound)
    }

    /// A loop of about `turns` turns inside `scope`.
    fn counted(&mut self, b: &mut Builder, scope: &[usize], turns: i128) -> usize {
        let points: i128 = scope.iter().map(|&outer| self.loops[outer].turns.max(1)).product();
        let most = (MOST_POINTS / points).max(1);
        let turns = if b.chance(self.oddity / 4) { 0 } else { turns.min(most) };
        let ty = match self.loops.first() {
            _ if !self.is_vm => INDEX,
            Some(first) if !b.chance(self.oddity) => first.ty,
            _ => b.choose(&[I64, I64, I32]),
        };
        let (steps, starts) =
            ([2, 3, -1, -1, -2], [1, 1, 2, -2, -5, (1 << 31) - 3, ty.range(true).end() - turns]);
        let (steps, starts) =
            if self.is_vm { (&steps[..], &starts[..]) } else { (&steps[..2], &starts[..5]) };
        let step = if b.chance(self.oddity) { b.choose(steps) } else { 1 };
        let start = match step {
            _ if b.chance(self.oddity) => b.choose(starts),
            ..0 => -step * (turns - 1),
            _ => 0,
        };
        let mut counted = Loop { ty, start, step, turns, ties: [None; 2] };
        let is_plain = |it: &Loop| (it.start, it.step) == (0, 1);
        let outer = b.rng.choice(scope.iter().copied()).filter(|&it| is_plain(&self.loops[it]));
        if let Some(counter) = outer.filter(|_| is_plain(&counted) && b.chance(18)) {
            let side = self.loops[counter].turns;
            if side <= most && b.chance(80) {
                counted.turns = side;
                counted.ties[b.rng.usize(..2)] =
                    Some(Tie { counter, shift: b.rng.i128(0..2), is_clamped: false });
            } else {
                let shifts = [b.rng.i128(-2..1), b.rng.i128(1..4)];
                counted.ties = shifts.map(|shift| Some(Tie { counter, shift, is_clamped: true }));
            }
        }
        self.loops.push(counted);
        self.loops.len() - 1
    }

    /// The array for the load at `place` of a shape.
    fn input(&mut self, b: &mut Builder, place: usize) -> usize {
        let earlier =
            self.arrays.iter().position(|it| it.source == Source::Fresh && !it.sizes.is_empty());
        match earlier {
            Some(earlier) if b.chance(30) => earlier,
            _ if b.chance(15) => self.array(Source::Constant, self.arrays[1].element),
            _ if b.chance(20) => b.rng.usize(..HOST_ARRAYS),
            _ => (place + 1) % 2,
        }
    }

    /// The access that `text`, a part of a shape, stands for.
    fn parse(
        &mut self,
        b: &mut Builder,
        text: &str,
        array: usize,
        letters: &[(char, usize)],
    ) -> Access {
        let counter = |letter| letters.iter().find(|bound| bound.0 == letter).map(|bound| bound.1);
        let subscripts = text.split(',').map(|text| {
            let mut factors: Vec<_> = text.chars().filter_map(counter).map(|it| (it, 1)).collect();
            if text == "?" {
                factors.extend(
                    "ij".chars().filter_map(counter).map(|it| (it, b.choose(&[0, 1, 1, 2, 3]))),
                );
            }
            let shift = if text.ends_with(['~', '?']) { b.rng.i128(0..3) } else { 0 };
            self.subscript(b, &factors, shift)
        });
        let subscripts = subscripts.collect();
        let over = counter('i').filter(|_| text.starts_with('g'));
        Access { array, subscripts, gather: over.map(|over| (self.row(b, over), 1)) }
    }

    /// A sum of counters with these factors, whose least value is `shift`.
    fn subscript(&self, b: &mut Builder, factors: &[(usize, i128)], shift: i128) -> Linear {
        let twists: &[Twist] = if self.is_vm { &VM_TWISTS } else { &AFFINE_TWISTS };
        let term = |&(counter, factor): &(usize, i128)| Term {
            counter,
            factor: if b.chance(self.oddity / 2) { -factor } else { factor },
            twist: b.chance(self.oddity).then(|| (b.choose(twists), b.rng.i128(1..4))),
        };
        let terms = factors.iter().filter(|(_, factor)| *factor != 0).map(term).collect();
        let sum = Linear { terms, offset: 0 };
        Linear { offset: shift - sum.range(&self.loops).0, ..sum }
    }

    /// The load of a row number for each turn of the loop `over`.
    fn row(&mut self, b: &mut Builder, over: usize) -> usize {
        let from_host = !self.arrays[1].element.is_float() && b.chance(60);
        let array =
            if from_host { 1 } else { self.array(Source::Constant, b.choose(&[I32, I8, I64])) };
        self.arrays[array].is_table = true;
        let subscripts = vec![self.subscript(b, &[(over, 1)], 0)];
        self.fit(b, Access { array, subscripts, gather: None })
    }

    /// Adds `access`, with as many subscripts as its array has, and makes the array hold it.
    fn fit(&mut self, b: &mut Builder, mut access: Access) -> usize {
        let (sizes, subscripts) = (&mut self.arrays[access.array].sizes, &mut access.subscripts);
        if sizes.is_empty() {
            sizes.resize(if b.chance(12) { 1 } else { subscripts.len() }, 1);
        } else if b.chance(4) {
            // Compilers put several tensors in one array: side by side, or sharing a row.
            subscripts[0].offset += sizes[0] - b.rng.i128(0..2);
        }
        while subscripts.len() > sizes.len() {
            let minor = subscripts.remove(1);
            let size = minor.range(&self.loops).1 + 1;
            subscripts[0] = subscripts[0].clone().followed_by(size, &minor);
            access.gather = access.gather.map(|(row, factor)| (row, factor * size));
        }
        while subscripts.len() < sizes.len() {
            let first = usize::from(access.gather.is_some());
            subscripts.insert(b.rng.usize(first..=subscripts.len()), Linear::default());
        }
        let mut rows = access.gather.map(|(_, factor)| factor * TABLE_LIMIT);
        for (size, subscript) in sizes.iter_mut().zip(subscripts) {
            *size = (*size).max(subscript.range(&self.loops).1 + rows.take().unwrap_or(0) + 1);
        }
        self.accesses.push(access);
        self.accesses.len() - 1
    }

    /// Puts `body` under a condition on one or two of the counters of `scope`.
    fn guard(&mut self, b: &mut Builder, scope: &[usize], body: Vec<Node>) -> Vec<Node> {
        let mut factors = vec![(scope[scope.len() - 1], b.choose(&[1, -1]))];
        factors.extend((scope.len() > 1 && b.chance(60)).then(|| (scope[0], b.choose(&[1, -1]))));
        let shift = -b.rng.i128(1..6);
        let condition = self.subscript(b, &factors, shift);
        let otherwise = if b.chance(25) { self.another(b, scope) } else { Vec::new() };
        vec![Node::If(condition, [body, otherwise])]
    }

    fn another(&mut self, b: &mut Builder, scope: &[usize]) -> Vec<Node> {
        let Some(left) = self.spare_nests.checked_sub(1) else { return Vec::new() };
        self.spare_nests = left;
        self.nest(b, scope)
    }

    /// Adds statements before and after `body`, which is inside the first `depth` loops of `scope`
    /// and stores to `target`.
    fn siblings(
        &mut self,
        b: &mut Builder,
        (scope, depth): (&[usize], usize),
        target: usize,
        body: Vec<Node>,
        odds: u8,
    ) -> Vec<Node> {
        let (outer, inner) = scope.split_at(depth);
        let own = self.loops_of(target, inner);
        let before = match b.rng.u8(..8) {
            _ if !b.chance(odds) => Vec::new(),
            0 => self.another(b, outer),
            1 | 2 if own.is_empty() => vec![Node::Hoist(target)],
            _ => {
                let sum = b.choose(&[Sum::Nothing, Sum::Nothing, Sum::InMemory]);
                around(&own, vec![Node::Assign { target, sources: Vec::new(), sum }])
            }
        };
        let after = match b.rng.u8(..8) {
            _ if !b.chance(odds) => Vec::new(),
            0..3 => self.another(b, outer),
            _ => {
                let array = b.choose(&[self.accesses[target].array, 2, 2, 0]);
                self.follower(b, inner, target, array)
            }
        };
        [before, body, after].into_iter().flatten().collect()
    }

    fn loops_of(&self, access: usize, loops: &[usize]) -> Vec<usize> {
        loops.iter().copied().filter(|&counter| self.uses(access, counter)).collect()
    }

    /// Loops that read each element that `stored` names, so that the two can be fused; or the next
    /// element, so that they cannot. They write to `array`.
    fn follower(
        &mut self,
        b: &mut Builder,
        loops: &[usize],
        stored: usize,
        array: usize,
    ) -> Vec<Node> {
        let like = self.accesses[stored].clone();
        let mut read = like.clone();
        let dimension = b.rng.usize(..read.subscripts.len());
        read.subscripts[dimension].offset += i128::from(b.chance(20));
        let mut sources = vec![self.fit(b, read)];
        sources.extend(b.chance(50).then(|| self.fit(b, Access { array: 1, ..like.clone() })));
        let target = self.fit(b, Access { array, ..like });
        around(
            &self.loops_of(stored, loops),
            vec![Node::Assign { target, sources, sum: Sum::Nothing }],
        )
    }

    /// The accesses that `nodes` make.
    pub fn accesses_in(&self, nodes: &[Node]) -> Vec<usize> {
        let direct = nodes.iter().flat_map(|node| match node {
            Node::Loop(_, body) => self.accesses_in(body),
            Node::If(_, arms) => arms.iter().flat_map(|arm| self.accesses_in(arm)).collect(),
            Node::Hoist(access) => vec![*access],
            Node::Carry(target, body) => [vec![*target], self.accesses_in(body)].concat(),
            Node::Assign { target, sources, .. } => [&[*target], &sources[..]].concat(),
        });
        let rows = |access: usize| self.accesses[access].gather.map(|(row, _)| row);
        let mut all: Vec<usize> =
            direct.flat_map(|access| rows(access).into_iter().chain([access])).collect();
        all.sort_unstable();
        all.dedup();
        all
    }
}

/// `body` inside `loops`.
fn around(loops: &[usize], body: Vec<Node>) -> Vec<Node> {
    loops.iter().rev().fold(body, |body, &counter| vec![Node::Loop(counter, body)])
}
