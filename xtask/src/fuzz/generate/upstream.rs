//! Statements of `arith`, `math` and `scf`.

use super::builder::Builder;
use super::{Basic, Vocabulary, graph, memref};
use crate::fuzz::model::{ARRAY_LENGTH, Action, Id, Op, Region, Type, commas};
use crate::fuzz::number::{F16, F32, F64, I1, I8, I16, I32, I64, INDEX, Scalar};
use crate::fuzz::rules::upstream::{INTEGERS, TABLE};
use crate::fuzz::rules::{self, Rule};

const NUMBERS: [Scalar; 9] = [I1, I8, I16, I32, I32, I64, INDEX, F32, F64];

pub struct Upstream;

impl Vocabulary for Upstream {
    fn digest(&self) -> Scalar {
        I64
    }

    fn functions(&self, _: &mut Builder, _: usize) -> &'static str {
        "func"
    }

    fn buffers(&self) -> [Type; 3] {
        [I32, I32, F32].map(|element| memref::plain(element, &[ARRAY_LENGTH]).into())
    }

    fn declare_global(&self, b: &mut Builder) {
        memref::declare_global(b);
    }

    fn passable(&self, b: &mut Builder) -> Type {
        let memref = b.find(|ty| ty.scalar().is_none()).filter(|_| b.chance(25));
        memref.map(|value| b.ty(value)).unwrap_or_else(|| b.choose(&NUMBERS).into())
    }

    fn statement(&self, b: &mut Builder, depth: u32) {
        match b.rng.u8(..100) {
            0..42 => _ = scalar(b, |_| true),
            42..46 => {
                let (ty, condition) = (self.passable(b), self.condition(b));
                let values = b.pick_each(&[ty.clone(), ty]);
                self.select(b, condition, values[0], values[1]);
            }
            46..76 => memref::statement(b, depth),
            76..79 => {
                let value = b.number(I64);
                b.value("func.call @note($0) : (i64) -> i32", Action::Note, &[value], I32);
            }
            79..85 => self.call_something(b),
            _ if depth == 0 => memref::statement(b, depth),
            85..90 => count(self, b, depth - 1),
            90..94 => branch(self, b, depth - 1),
            94..97 => repeat(self, b, depth - 1),
            97..99 => cases(self, b, depth - 1),
            _ => execute(b),
        }
    }

    fn condition(&self, b: &mut Builder) -> Id {
        scalar(b, |rule| rule.result == I1)
    }

    fn widen(&self, b: &mut Builder, value: Id) -> Id {
        let double = match b.scalar(value) {
            F64 => value,
            ty @ (F16 | F32) => b.apply(TABLE.get(&format!("extf {ty} f64")), &[value]),
            _ => return resize(b, value, I64),
        };
        b.apply(&rules::bits("func.call @bits", I64), &[double])
    }

    fn basic(&self, b: &mut Builder, operation: Basic, left: Id, right: Id) -> Id {
        op(b, ["addi", "muli", "andi", "ori", "slt"][operation as usize], left, right)
    }

    fn select(&self, b: &mut Builder, condition: Id, then: Id, otherwise: Id) -> Id {
        let ty = b.ty(then);
        b.value(
            format!("arith.select $0, $1, $2 : {ty}"),
            Action::Select,
            &[condition, then, otherwise],
            ty,
        )
    }
}

pub fn op(b: &mut Builder, name: &str, left: Id, right: Id) -> Id {
    b.apply(TABLE.get(&format!("{name} {}", b.scalar(left))), &[left, right])
}

/// An integer as another integer type.
pub fn resize(b: &mut Builder, value: Id, to: Scalar) -> Id {
    let from = b.scalar(value);
    let name = match from {
        _ if from == to => return value,
        _ if from == INDEX || to == INDEX => "index_cast",
        _ if from.width() > to.width() => "trunci",
        _ => b.choose(&["extsi", "extui"]),
    };
    b.apply(TABLE.get(&format!("{name} {from} {to}")), &[value])
}

fn operand(b: &mut Builder, ty: Scalar) -> Id {
    // Few values have the rarer types, so many are made from others.
    let is_rare = INTEGERS.contains(&ty) && ty != I32 && ty != I64;
    if is_rare && b.chance(50) {
        let wide = b.number(I64);
        return resize(b, wide, ty);
    }
    if ty == F16 && b.chance(50) { awkward_half(b) } else { b.number(ty) }
}

/// An `f16` that is rounded from a number very near to halfway between two, where rounding first
/// to `f32` goes wrong; or from any `f64`.
fn awkward_half(b: &mut Builder) -> Id {
    let bits = b.rng.u64(0x2000..0x5000);
    let halfway = F16.with_bits(bits).float().midpoint(F16.with_bits(bits + 1).float());
    let value = halfway * b.choose(&[1.0 - 1e-10, 1.0 + 1e-10]);
    let double = match b.rng.u8(..3) {
        0 => {
            return b.value(
                format!("arith.constant {value:?} : f16"),
                Action::Constant(F16.float(value)),
                &[],
                F16,
            );
        }
        1 => b.constant(F64.float(value)),
        _ => b.number(F64),
    };
    b.apply(TABLE.get("truncf f64 f16"), &[double])
}

/// Applies a random rule that passes `test`, mostly to operands that keep it from poison.
fn scalar(b: &mut Builder, test: fn(&Rule) -> bool) -> Id {
    let wants_half = b.has_halves && b.chance(70);
    let rule = loop {
        let rule = &TABLE.rules[b.rng.usize(..TABLE.rules.len())];
        if test(rule) && wants_half == (rule.result == F16 || rule.operands.contains(&F16)) {
            break rule;
        }
    };
    let mut operands: Vec<Id> = rule.operands.iter().map(|&ty| operand(b, ty)).collect();
    let ty = rule.result;
    if rule.name().starts_with("arith.sh") {
        operands[1] = Upstream.masked(b, ty, (1 << ty.width().ilog2()) - 1);
    } else if !ty.is_float()
        && ["div", "rem"].iter().any(|stem| rule.name().contains(stem))
        && b.chance(60)
    {
        let one = b.int(ty, 1);
        operands[1] = Upstream.basic(b, Basic::Or, operands[1], one);
    }
    b.apply(rule, &operands)
}

/// A digest, then up to two other types.
fn carried(vocabulary: &dyn Vocabulary, b: &mut Builder) -> Vec<Type> {
    [vec![I64.into()], vocabulary.passables(b, 2)].concat()
}

/// Adds statements, and gives a value of each of `types`. The first is a digest of the values from
/// place `start` of the scope on.
fn work(
    vocabulary: &dyn Vocabulary,
    b: &mut Builder,
    start: usize,
    types: &[Type],
    depth: u32,
) -> Vec<Id> {
    vocabulary.statements(b, 2, depth);
    let others = b.pick_each(&types[1..]);
    [vec![vocabulary.settle(b, start, None)], others].concat()
}

/// A region that takes `parameters` and yields `results`.
fn yielding(
    vocabulary: &dyn Vocabulary,
    b: &mut Builder,
    parameters: &[Type],
    results: &[Type],
    depth: u32,
) -> Region {
    let start = b.scope.len();
    b.region(parameters, |b, _| {
        let values = work(vocabulary, b, start, results, depth);
        b.leave("scf.yield", &values);
    })
}

/// `$p1 = $3, $p2 = $4` and so on.
pub fn bindings(first_parameter: usize, first_operand: usize, count: usize) -> String {
    commas((0..count).map(|i| format!("$p{} = ${}", first_parameter + i, first_operand + i)))
}

pub fn count(vocabulary: &dyn Vocabulary, b: &mut Builder, depth: u32) {
    let (ty, types) = (b.choose(&[INDEX, INDEX, I32, I64, I8]), carried(vocabulary, b));
    let (first, step) = (b.rng.i8(-2..3), b.rng.u8(1..4));
    let mut operands = vec![b.int(ty, first), vocabulary.masked(b, ty, 7), b.int(ty, step)];
    if ty != INDEX && b.chance(15) {
        // The last step would take the counter past its type's greatest value.
        let greatest = *ty.range(true).end();
        operands = [greatest - 5, greatest, 4].map(|bound| b.int(ty, bound)).into();
    }
    operands.extend(b.pick_each(&types));
    let body = yielding(vocabulary, b, &[vec![ty.into()], types.clone()].concat(), &types, depth);
    let syntax = format!(
        "scf.for $p0 = $0 to $1 step $2 iter_args({}) -> ({}) : {ty} $g0",
        bindings(1, 3, types.len()),
        commas(&types)
    );
    b.add(Op::new(syntax, Action::For, &operands).with_regions(vec![body]), &types);
}

pub fn branch(vocabulary: &dyn Vocabulary, b: &mut Builder, depth: u32) {
    let (condition, types) = (vocabulary.condition(b), carried(vocabulary, b));
    let regions = (0..2).map(|_| yielding(vocabulary, b, &[], &types, depth)).collect();
    let syntax = format!("scf.if $0 -> ({}) $g0 else $g1", commas(&types));
    b.add(Op::new(syntax, Action::If, &[condition]).with_regions(regions), &types);
}

/// An `scf.while` whose two regions carry different types, after their fuel.
pub fn repeat(vocabulary: &dyn Vocabulary, b: &mut Builder, depth: u32) {
    let (before, after) = (carried(vocabulary, b), carried(vocabulary, b));
    let operands = [vec![vocabulary.masked(b, I32, 3)], b.pick_each(&before)].concat();
    let [takes, gives] = [&before, &after].map(|types| [&[I32.into()], &types[..]].concat());
    let start = b.scope.len();
    let test = b.region(&takes, |b, parameters| {
        let values = work(vocabulary, b, start, &after, 0);
        let (left, again) = graph::spend(vocabulary, b, parameters[0]);
        let values = [vec![again, left], values].concat();
        b.effect(format!("scf.condition($0) {}", b.typed(&values[1..], 1)), Action::Yield, &values);
    });
    let body = b.region(&gives, |b, parameters| {
        let values = [vec![parameters[0]], work(vocabulary, b, start + 1, &before, depth)].concat();
        b.leave("scf.yield", &values);
    });
    let syntax = format!(
        "scf.while ({}) : ({}) -> ({}) $g0 do $h1",
        bindings(0, 0, takes.len()),
        commas(&takes),
        commas(&gives)
    );
    b.add(Op::new(syntax, Action::While, &operands).with_regions(vec![test, body]), &gives);
}

fn cases(vocabulary: &dyn Vocabulary, b: &mut Builder, depth: u32) {
    let (selector, types) = (vocabulary.masked(b, INDEX, 3), carried(vocabulary, b));
    let cases = b.choose(&[&[1][..], &[2, 0], &[-1, 3]]).to_vec();
    let regions = (0..=cases.len()).map(|_| yielding(vocabulary, b, &[], &types, depth)).collect();
    let syntax =
        format!("scf.index_switch $0 -> {}{}", commas(&types), super::case_regions(&cases));
    b.add(Op::new(syntax, Action::Cases(cases), &[selector]).with_regions(regions), &types);
}

fn execute(b: &mut Builder) {
    let digest = b.number(I64);
    let region = b.region(&[], |b, _| {
        graph::random(&Upstream, b, 4, digest, &|b, digest| b.leave("scf.yield", &[digest]));
    });
    b.add(
        Op::new("scf.execute_region -> i64 $g0", Action::Inline, &[]).with_regions(vec![region]),
        &[I64.into()],
    );
}
