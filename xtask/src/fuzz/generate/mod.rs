//! Seeded generators of valid programs.

mod builder;
mod emitc;
mod graph;
mod layers;
mod linalg;
mod memref;
mod nest;
mod network;
mod opaque;
mod range;
mod source;
mod tensor;
mod tosa;
mod upstream;
mod vm;
mod vm_globals;

use std::fmt;

use builder::{Builder, Callee};
use fastrand::Rng;

use super::edit;
use super::eval::Expected;
use super::model::{
    ARRAY_LENGTH, Call, Dialect, Function, Id, PARAMETERS, Program, Type, Window, commas,
};
use super::number::{F32, I32, Scalar};

/// The kinds of program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Kind {
    /// VM scalar ops, graphs, calls, globals, refs and lists.
    Vm,
    /// VM loop nests over buffers.
    Nest,
    /// VM integer arithmetic in a loop, used as indices.
    Range,
    /// EmitC.
    Emitc,
    /// arith, math, scf, cf and memref.
    Upstream,
    /// The same, with f16.
    Half,
    /// EmitC with opaque members and macros.
    Opaque,
    /// EmitC with C++ objects.
    Objects,
    /// affine and scf loop nests over memrefs that may overlap.
    Affine,
    /// tensor and linalg.
    Tensor,
    /// Quantised TOSA layers.
    Tosa,
    /// Layers in linalg, on floats or bytes, with their channels first or last.
    Network,
}

impl Kind {
    /// How many programs share a C file. The kinds take turns, so this is also its share of all.
    pub fn batch(self) -> u64 {
        match self {
            Self::Range | Self::Emitc | Self::Upstream => 250,
            Self::Vm | Self::Opaque => 150,
            Self::Nest | Self::Affine => 100,
            Self::Tensor | Self::Half | Self::Objects => 50,
            Self::Tosa | Self::Network => 4,
        }
    }

    fn dialect(self) -> Dialect {
        match self {
            Self::Vm | Self::Nest | Self::Range => Dialect::Vm,
            Self::Emitc | Self::Opaque | Self::Objects => Dialect::EmitC,
            Self::Upstream | Self::Half | Self::Affine => Dialect::Upstream,
            Self::Tensor | Self::Tosa | Self::Network => Dialect::Tensor,
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// The program that `seed` stands for, and what it must do.
pub fn generate(kind: Kind, seed: u64) -> (Program, Expected) {
    let mut rng = Rng::with_seed(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ kind as u64);
    loop {
        let mut builder = Builder::new(seed, kind.dialect(), rng.fork());
        builder.has_halves = kind == Kind::Half;
        let mut program = match kind {
            Kind::Vm => mixed(&vm::Vm, builder),
            Kind::Nest => nest::vm::program(builder),
            Kind::Range => range::program(builder),
            Kind::Emitc => mixed(&emitc::EmitC, builder),
            Kind::Upstream | Kind::Half => mixed(&upstream::Upstream, builder),
            Kind::Opaque | Kind::Objects => opaque::program(builder, kind == Kind::Objects),
            Kind::Affine => nest::memref::program(builder),
            Kind::Tensor => mixed(&tensor::Tensors, builder),
            Kind::Tosa => tosa::program(builder),
            Kind::Network => network::program(builder),
        };
        if let Some(expected) = edit::repair(&mut program, &mut rng) {
            return (program, expected);
        }
    }
}

/// What the shared generators of functions and graphs need from a dialect.
trait Vocabulary {
    /// The type of the hash through which a program's values reach its result.
    fn digest(&self) -> Scalar;

    /// The dialect that has the `func`, `call` and `return` of a function with these results.
    fn functions(&self, b: &mut Builder, results: usize) -> &'static str;

    /// The types of the entry's three buffers.
    fn buffers(&self) -> [Type; 3];

    /// What the entry returns after its digest.
    fn results(&self) -> Vec<Type> {
        Vec::new()
    }

    fn declare_global(&self, b: &mut Builder);

    /// A type that a block or function may take. Unless it is a number, a value in scope has it.
    fn passable(&self, b: &mut Builder) -> Type;

    /// Adds a few ops, with regions no more than `depth` deep.
    fn statement(&self, b: &mut Builder, depth: u32);

    fn condition(&self, b: &mut Builder) -> Id;

    /// `value` as a digest.
    fn widen(&self, b: &mut Builder, value: Id) -> Id;

    /// Applies a small operation on integers that every dialect has.
    fn basic(&self, b: &mut Builder, operation: Basic, left: Id, right: Id) -> Id;

    fn select(&self, b: &mut Builder, condition: Id, then: Id, otherwise: Id) -> Id;

    /// Ends a block with a failure in place of a return, now and then, if the dialect has them.
    fn fail(&self, _: &mut Builder) -> bool {
        false
    }

    /// Makes numbers that depend on the other values from place `start` of the scope on.
    fn observe(&self, _: &mut Builder, _start: usize) {}

    /// Adds up to `most` statements.
    fn statements(&self, b: &mut Builder, most: usize, depth: u32) {
        for _ in 0..b.rng.usize(most.div_ceil(3)..=most) {
            self.statement(b, depth);
        }
    }

    /// Mixes a number into `digest`, or starts a digest with it.
    fn mix(&self, b: &mut Builder, digest: Option<Id>, value: Id) -> Id {
        let value = self.widen(b, value);
        let Some(digest) = digest else { return value };
        let factor = b.int(self.digest(), 33);
        let scaled = self.basic(b, Basic::Multiply, digest, factor);
        self.basic(b, Basic::Add, scaled, value)
    }

    /// Mixes most of the unused numbers, from place `start` of the scope on, into `digest`.
    fn settle(&self, b: &mut Builder, start: usize, mut digest: Option<Id>) -> Id {
        self.observe(b, start);
        for value in b.unused_numbers(start) {
            if Some(value) == digest || b.chance(8) {
                continue;
            }
            digest = Some(self.mix(b, digest, value));
        }
        digest.unwrap_or_else(|| b.number(self.digest()))
    }

    /// A number in scope, masked to be from 0 to `mask`.
    fn masked(&self, b: &mut Builder, ty: Scalar, mask: i64) -> Id {
        let (value, mask) = (b.number(ty), b.int(ty, mask));
        self.basic(b, Basic::And, value, mask)
    }

    fn passables(&self, b: &mut Builder, most: usize) -> Vec<Type> {
        let mut types: Vec<Type> = Vec::new();
        for _ in 0..b.rng.usize(..=most) {
            // Values of one type can be permuted.
            let again = types.last().cloned().filter(|_| b.chance(50));
            types.push(again.unwrap_or_else(|| self.passable(b)));
        }
        types
    }

    fn call_something(&self, b: &mut Builder) {
        if let Some(callee) = b.rng.choice(&b.callees).cloned() {
            let mut arguments = vec![self.masked(b, I32, 3)];
            arguments.extend(b.pick_each(&callee.parameters[1..]));
            b.call(&callee, &arguments);
        }
    }
}

#[derive(Clone, Copy)]
enum Basic {
    Add,
    Multiply,
    And,
    Or,
    /// Signed `<`.
    Less,
}

/// A program of assorted statements, in a few functions.
fn mixed(vocabulary: &dyn Vocabulary, mut builder: Builder) -> Program {
    let b = &mut builder;
    for _ in 0..b.rng.usize(1..4) {
        vocabulary.declare_global(b);
    }
    let helpers = b.choose(&[0, 0, 0, 1, 1, 2]);
    for _ in 0..helpers {
        helper(vocabulary, b);
    }
    let results = [vec![vocabulary.digest().into()], vocabulary.results()].concat();
    let dialect = vocabulary.functions(b, 1);
    entry(b, dialect, &vocabulary.buffers(), &results, |b, _| {
        let start = b.scope.len();
        body(vocabulary, b, dialect, &results, (start, 10 - 3 * helpers));
    });
    add_calls(b);
    builder.program
}

fn add_calls(b: &mut Builder) {
    b.program.memory = host_memory(&mut b.rng);
    b.program.calls = (0..6).map(|_| host_call(b)).collect();
}

/// Defines the function that the host calls.
fn entry(
    b: &mut Builder,
    dialect: &str,
    buffers: &[Type],
    results: &[Type],
    body: impl FnOnce(&mut Builder, &[Id]),
) {
    let parameters = [&PARAMETERS.map(Type::from), buffers].concat();
    let heading =
        (format!("{dialect}.func @p{}", b.program.seed), format!(" -> ({})", commas(results)));
    b.program.functions[0] = Function { heading, body: b.region(&parameters, body) };
}

/// Defines a function for later ones to call. Its first parameter bounds its recursion.
fn helper(vocabulary: &dyn Vocabulary, b: &mut Builder) {
    let numbers = vocabulary.passables(b, 3);
    let parameters = [vec![I32.into()], numbers, vec![b.choose(&vocabulary.buffers())]].concat();
    let mut results = vec![vocabulary.digest().into()];
    if b.chance(40) {
        results.extend((0..b.rng.usize(1..3)).map(|_| b.choose(&parameters)));
    }
    let (function, dialect) = (b.program.functions.len(), vocabulary.functions(b, results.len()));
    let symbol = format!("@p{}_f{function}", b.program.seed);
    let heading =
        (format!("{dialect}.func private {symbol}"), format!(" -> ({})", commas(&results)));
    let callee = Callee { function, call: format!("{dialect}.call {symbol}"), parameters, results };
    // An earlier helper may need a buffer that this one lacks.
    let earlier = std::mem::take(&mut b.callees);
    let callable = |other: &&Callee| other.parameters.last() == callee.parameters.last();
    b.callees = earlier.iter().filter(callable).cloned().collect();
    let body = b.region(&callee.parameters, |b, parameters| {
        if b.chance(25) {
            recurse(vocabulary, b, &callee, parameters[0]);
        }
        body(vocabulary, b, dialect, &callee.results, (0, 3));
    });
    b.program.functions.push(Function { heading, body });
    b.callees = [earlier, vec![callee]].concat();
}

fn recurse(vocabulary: &dyn Vocabulary, b: &mut Builder, callee: &Callee, depth: Id) {
    let (again, done) = (b.block(&[]), b.block(&callee.results));
    let (left, deeper) = graph::spend(vocabulary, b, depth);
    let otherwise = b.pick_each(&callee.results);
    b.branch(deeper, [(again, &[]), (done, &otherwise)]);
    let scope = b.scope.clone();
    b.enter(again);
    vocabulary.statement(b, 0);
    let arguments = [vec![left], b.pick_each(&callee.parameters[1..])].concat();
    let results = b.call(callee, &arguments);
    b.jump(done, &results);
    b.scope = scope;
    b.enter(done);
}

/// The body of a function: about `size` statements, which observe the scope from `start` on.
fn body(
    vocabulary: &dyn Vocabulary,
    b: &mut Builder,
    dialect: &str,
    results: &[Type],
    (start, size): (usize, usize),
) {
    let leave = |b: &mut Builder, digest: Id| {
        let mut values = [vec![digest], b.pick_each(&results[1..])].concat();
        // Any memref but the parameter, which comes first, may be on the stack.
        for value in values.iter_mut().filter(|value| matches!(b.ty(**value), Type::MemRef(_))) {
            *value = b
                .scope
                .iter()
                .copied()
                .find(|&other| b.ty(other) == b.ty(*value))
                .unwrap_or(*value);
        }
        b.leave(&format!("{dialect}.return"), &values);
    };
    let has_blocks = b.chance(if size > 3 { 60 } else { 20 });
    vocabulary.statements(b, if has_blocks { size / 3 } else { size }, 2);
    let mut digest = vocabulary.settle(b, start, None);
    if has_blocks && b.chance(60) {
        return graph::random(vocabulary, b, size, digest, &leave);
    } else if has_blocks {
        digest = source::random(vocabulary, b, digest);
    }
    leave(b, digest);
}

/// The regions of a structured switch, whose first region is its default.
fn case_regions(cases: &[i128]) -> String {
    let arms = cases.iter().zip(1..).map(|(case, region)| format!("\ncase {case} $g{region}"));
    arms.collect::<String>() + "\ndefault $g0"
}

/// Three zones of this many bytes: integers, floats, then anything.
const ZONE: usize = 96;

fn host_memory(rng: &mut Rng) -> Vec<u8> {
    let word = |word: usize| [I32, F32, I32][word * 4 / ZONE].sample(rng).bits as u32;
    (0..3 * ZONE / 4).map(word).flat_map(u32::to_le_bytes).collect()
}

fn host_call(b: &mut Builder) -> Call {
    let numbers = PARAMETERS.map(|ty| ty.sample(&mut b.rng));
    let windows = std::array::from_fn(|window| {
        let start = 8 * b.rng.usize(..=(ZONE - 4 * ARRAY_LENGTH as usize) / 8);
        if b.program.dialect != Dialect::Vm {
            // The first two buffers hold integers and may overlap. The third holds floats.
            return Window::Bytes { start: start + window / 2 * ZONE, length: 0, writable: true };
        }
        let start = start + b.rng.usize(..2) * ZONE;
        match b.rng.u8(..30) {
            0 => Window::Null,
            1..=4 if window > 0 => Window::Again(b.rng.usize(..window)),
            5 | 6 => Window::Bytes { start, length: b.rng.usize(..40), writable: true },
            _ => Window::Bytes { start, length: b.rng.usize(64..=ZONE), writable: b.chance(95) },
        }
    });
    Call { numbers, windows }
}
