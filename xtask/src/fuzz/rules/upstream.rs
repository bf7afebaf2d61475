//! The scalar ops of `arith` and `math`, keyed by name and types: `addi i32`, `extsi i8 i32`,
//! `slt index`. Poison is [`Stop::Undefined`].

use std::sync::LazyLock;

use super::{
    EXACT, FloatFn, INEXACT, RELATIONS, Rule, Table, bitcast, coarse, doubles, inexact_bits,
    leading_zeros, operand_list, power, truncate,
};
use crate::fuzz::model::Stop;
use crate::fuzz::number::{F16, F32, F64, I1, I8, I16, I32, I64, INDEX, Number, Scalar};

/// The integer types, with two that C lacks.
pub const INTEGERS: [Scalar; 7] = [I1, I8, I16, I32, I64, Scalar::Int(5), Scalar::Int(41)];

pub static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let mut table = Table::default();
    for ty in INTEGERS.into_iter().chain([INDEX]) {
        integers(&mut table, ty);
        [true, false].into_iter().for_each(|signed| signed_or_not(&mut table, ty, signed));
    }
    for ty in [F16, F32, F64] {
        floats(&mut table, ty);
        float_comparisons(&mut table, ty);
    }
    for ty in [F32, F64] {
        inexact_floats(&mut table, ty);
        relaxed_floats(&mut table, ty);
    }
    INTEGERS.into_iter().for_each(|ty| extended(&mut table, ty));
    affine(&mut table);
    conversions(&mut table);
    table
});

const RELATION_NAMES: [&str; 6] = ["eq", "ne", "lt", "le", "gt", "ge"];

/// Adds an op whose operands and result have one type.
fn closed(
    table: &mut Table,
    name: &str,
    (arity, ty): (usize, Scalar),
    meaning: impl Fn(&[Number]) -> Result<Number, Stop> + Send + Sync + 'static,
) {
    let syntax = format!("{name} {} : {ty}", operand_list(arity));
    let stem = name.rsplit('.').next().unwrap_or(name);
    table.add(format!("{stem} {ty}"), Rule::new(syntax, &vec![ty; arity], ty, meaning));
}

/// An integer result. An `index` must be the same on 32-bit and 64-bit targets.
fn portable(ty: Scalar, value: Option<i128>) -> Result<Number, Stop> {
    let value = value.filter(|value| ty != INDEX || I32.range(true).contains(value));
    value.map(|value| ty.int(value)).ok_or(Stop::Undefined)
}

/// Both operands, unless that would depend on the width of `index`.
fn read_both(x: &[Number], signed: bool) -> Option<[i128; 2]> {
    let depends = !signed && x.iter().any(|x| x.ty == INDEX && x.signed() < 0);
    (!depends).then(|| [x[0].read(signed), x[1].read(signed)])
}

fn count(x: &[Number]) -> Option<u64> {
    let width = if x[0].ty == INDEX { 32 } else { x[0].ty.width() };
    (x[1].bits < width.into()).then_some(x[1].bits)
}

fn integers(table: &mut Table, ty: Scalar) {
    type IntFn = (&'static str, usize, fn(&[Number]) -> Option<i128>);
    let functions: [IntFn; 11] = [
        ("arith.addi", 2, |x| Some(x[0].signed() + x[1].signed())),
        ("arith.subi", 2, |x| Some(x[0].signed() - x[1].signed())),
        ("arith.muli", 2, |x| Some(x[0].signed() * x[1].signed())),
        ("arith.andi", 2, |x| Some(x[0].signed() & x[1].signed())),
        ("arith.ori", 2, |x| Some(x[0].signed() | x[1].signed())),
        ("arith.xori", 2, |x| Some(x[0].signed() ^ x[1].signed())),
        ("arith.shli", 2, |x| Some(x[0].signed() << count(x)?)),
        ("math.absi", 1, |x| Some(x[0].signed().abs())),
        ("math.ctlz", 1, |x| Some(leading_zeros(x[0]))),
        ("math.cttz", 1, |x| Some(x[0].bits.trailing_zeros().min(x[0].ty.width()).into())),
        ("math.ctpop", 1, |x| Some(x[0].bits.count_ones().into())),
    ];
    for (name, arity, function) in functions {
        if ty != INDEX || name.starts_with("arith") {
            closed(table, name, (arity, ty), move |x| portable(ty, function(x)));
        }
    }
}

fn signed_or_not(table: &mut Table, ty: Scalar, signed: bool) {
    type IntFn = (&'static str, fn(i128, i128) -> i128);
    let sign = if signed { 's' } else { 'u' };
    fn floor(a: i128, b: i128) -> i128 {
        (a * b.signum()).div_euclid(b.abs())
    }
    let functions: [IntFn; 6] = [
        ("min", i128::min),
        ("max", i128::max),
        ("div", |a, b| a / b),
        ("rem", |a, b| a % b),
        ("ceildiv", |a, b| -floor(-a, b)),
        ("floordiv", floor),
    ];
    for (name, function) in functions.into_iter().take(if signed { 6 } else { 5 }) {
        closed(table, &format!("arith.{name}{sign}i"), (2, ty), move |x| {
            let divides = |&[a, b]: &[i128; 2]| b != 0 && ty.range(signed).contains(&(a / b));
            let operands =
                read_both(x, signed).filter(|both| name.starts_with('m') || divides(both));
            portable(ty, operands.map(|[a, b]| function(a, b)))
        });
    }
    closed(table, &format!("arith.shr{sign}i"), (2, ty), move |x| {
        portable(ty, read_both(x, signed).zip(count(x)).map(|([a, _], count)| a >> count))
    });
    for (name, holds) in RELATION_NAMES.into_iter().zip(RELATIONS).skip(if signed { 0 } else { 2 })
    {
        let name = if RELATION_NAMES[..2].contains(&name) {
            name.to_owned()
        } else {
            format!("{sign}{name}")
        };
        let rule =
            Rule::new(format!("arith.cmpi {name}, $0, $1 : {ty}"), &[ty, ty], I1, move |x| {
                Ok(I1.int(holds(x[0].read(signed).cmp(&x[1].read(signed)))))
            });
        table.add(format!("{name} {ty}"), rule);
    }
}

/// The second result of the ops that have two.
fn extended(table: &mut Table, ty: Scalar) {
    for (name, signed) in [("mulsi", true), ("mului", false)] {
        let syntax = format!("$t, $r0 = arith.{name}_extended $0, $1 : {ty}");
        let high = move |x: &[Number]| {
            Ok(ty.int(x[0].read(signed).wrapping_mul(x[1].read(signed)) >> ty.width()))
        };
        table.add(format!("{name}_extended {ty}"), Rule::new(syntax, &[ty, ty], ty, high));
    }
    let syntax = format!("$t, $r0 = arith.addui_extended $0, $1 : {ty}, i1");
    let carry = move |x: &[Number]| Ok(I1.int((x[0].unsigned() + x[1].unsigned()) >> ty.width()));
    table.add(format!("addui_extended {ty}"), Rule::new(syntax, &[ty, ty], I1, carry));
}

fn affine(table: &mut Table) {
    type Map = (&'static str, &'static str, fn(i128, i128) -> i128);
    let maps: [Map; 5] = [
        ("apply", "d floordiv 3 - s", |d, s| d.div_euclid(3) - s),
        ("apply", "(d - s) ceildiv 4", |d, s| -(s - d).div_euclid(4)),
        ("apply", "(d + s) mod 5 * -2", |d, s| (d + s).rem_euclid(5) * -2),
        ("min", "4, s - d, d", |d, s| (s - d).min(d).min(4)),
        ("max", "0, -d + s", |d, s| (s - d).max(0)),
    ];
    for (name, map, function) in maps {
        let syntax = format!("affine.{name} affine_map<(d)[s] -> ({map})>($0)[$1]");
        let rule = Rule::new(syntax, &[INDEX; 2], INDEX, move |x| {
            let [d, s] = [x[0].signed(), x[1].signed()];
            portable(INDEX, (d.abs() + s.abs() < 1 << 30).then(|| function(d, s)))
        });
        table.add(map.to_owned(), rule);
    }
}

fn floats(table: &mut Table, ty: Scalar) {
    let functions: [FloatFn; 12] = [
        ("arith.addf", 2, |x| x[0] + x[1]),
        ("arith.subf", 2, |x| x[0] - x[1]),
        ("arith.mulf", 2, |x| x[0] * x[1]),
        ("arith.divf", 2, |x| x[0] / x[1]),
        ("arith.remf", 2, |x| x[0] % x[1]),
        ("arith.negf", 1, |x| -x[0]),
        ("arith.minimumf", 2, |x| minimum(x[0], x[1])),
        ("arith.maximumf", 2, |x| -minimum(-x[0], -x[1])),
        ("math.absf", 1, |x| x[0].abs()),
        ("math.roundeven", 1, |x| x[0].round_ties_even()),
        ("math.trunc", 1, |x| x[0].trunc()),
        ("math.fma", 3, |x| x[0].mul_add(x[1], x[2])),
    ];
    for (name, arity, function) in functions.into_iter().chain(EXACT) {
        let name = if name.contains('.') { name.to_owned() } else { format!("math.{name}") };
        closed(table, &name, (arity, ty), move |x| {
            let [a, b, c] = doubles(x).map(|double| double as f32);
            // A fused sum is the one case in which rounding twice differs from rounding once.
            Ok(ty.float(if arity == 3 && ty == F32 {
                a.mul_add(b, c).into()
            } else {
                function(doubles(x))
            }))
        });
    }
    for (name, function) in
        [("arith.minnumf", f64::min as fn(_, _) -> _), ("arith.maxnumf", f64::max)]
    {
        closed(table, name, (2, ty), move |x| {
            // Either zero may be chosen, and C libraries differ on signalling NaNs.
            let open = x[0].float() == x[1].float() && x[0] != x[1]
                || x.iter().any(|x| x.exact_bits().is_none());
            if open {
                Err(Stop::Undefined)
            } else {
                Ok(ty.float(function(x[0].float(), x[1].float())))
            }
        });
    }
    closed(table, "math.copysign", (2, ty), move |x| {
        x[1].exact_bits()
            .map(|_| ty.float(x[0].float().copysign(x[1].float())))
            .ok_or(Stop::Undefined)
    });
}

/// Sums that may be reordered and products that may be fused. They have one right result on small
/// whole numbers, which no order rounds.
fn relaxed_floats(table: &mut Table, ty: Scalar) {
    const LARGEST: f64 = 4096.0;
    let functions: [FloatFn; 2] = [("addf", 2, |x| x[0] + x[1]), ("mulf", 2, |x| x[0] * x[1])];
    for ((name, _, function), flags) in functions.into_iter().zip(["reassoc,contract", "contract"])
    {
        let syntax = format!("arith.{name} $0, $1 fastmath<{flags}> : {ty}");
        let rule = Rule::new(syntax, &[ty, ty], ty, move |x| {
            let ([left, right, _], result) = (doubles(x), function(doubles(x)));
            let is_exact =
                [left, right, result].iter().all(|it| it.fract() == 0.0 && it.abs() < LARGEST);
            if is_exact { Ok(ty.float(result)) } else { Err(Stop::Undefined) }
        });
        table.add(format!("relaxed {name} {ty}"), rule);
    }
}

fn minimum(a: f64, b: f64) -> f64 {
    if a.is_nan() || b.is_nan() { f64::NAN } else { std::cmp::min_by(a, b, f64::total_cmp) }
}

/// Each is followed by ops that compute [`coarse`].
fn inexact_floats(table: &mut Table, ty: Scalar) {
    let (int, low) = (Scalar::Int(ty.width()), inexact_bits(ty));
    let syntax = |head: String| {
        let half = 1 << (low - 1);
        format!(
            "$t_v = math.{head}\n\
             $t_half = arith.constant {half} : {int}\n\
             $t_low = arith.constant {low} : {int}\n\
             $t_zero = arith.constant 0 : {int}\n\
             $t_nan = arith.cmpf uno, $t_v, $t_v : {ty}\n\
             $t_bits = arith.bitcast $t_v : {ty} to {int}\n\
             $t_sum = arith.addi $t_bits, $t_half : {int}\n\
             $t_high = arith.shrui $t_sum, $t_low : {int}\n\
             $=arith.select $t_nan, $t_zero, $t_high : {int}"
        )
    };
    let more: [FloatFn; 7] = [
        ("powf", 2, |x| x[0].powf(x[1])),
        ("tan", 1, |x| x[0].tan()),
        ("asin", 1, |x| x[0].asin()),
        ("acos", 1, |x| x[0].acos()),
        ("sinh", 1, |x| x[0].sinh()),
        ("cosh", 1, |x| x[0].cosh()),
        ("cbrt", 1, |x| x[0].cbrt()),
    ];
    for (name, arity, function) in INEXACT.into_iter().chain(more) {
        let syntax = syntax(format!("{name} {} : {ty}", operand_list(arity)));
        let meaning = move |x: &[Number]| coarse(ty.float(function(doubles(x))));
        table.add(format!("{name} {ty}"), Rule::new(syntax, &vec![ty; arity], int, meaning));
    }
    let fpowi = Rule::new(syntax(format!("fpowi $0, $1 : {ty}, i32")), &[ty, I32], int, power);
    table.add(format!("fpowi {ty}"), fpowi);
}

fn float_comparisons(table: &mut Table, ty: Scalar) {
    type Predicate = (String, bool, fn(std::cmp::Ordering) -> bool);
    let mut predicates: Vec<Predicate> = vec![
        ("false".into(), false, |_| false),
        ("true".into(), true, |_| true),
        ("ord".into(), false, |_| true),
        ("uno".into(), true, |_| false),
    ];
    for (name, holds) in RELATION_NAMES.into_iter().zip(RELATIONS) {
        predicates.extend([(format!("o{name}"), false, holds), (format!("u{name}"), true, holds)]);
    }
    for (name, if_nan, holds) in predicates {
        let rule =
            Rule::new(format!("arith.cmpf {name}, $0, $1 : {ty}"), &[ty, ty], I1, move |x| {
                Ok(I1.int(x[0].float().partial_cmp(&x[1].float()).map_or(if_nan, holds)))
            });
        table.add(format!("{name} {ty}"), rule);
    }
}

fn conversions(table: &mut Table) {
    type Conversion = fn(Number, Scalar) -> Result<Number, Stop>;
    let mut add = |name: &str, from: Scalar, to: Scalar, convert: Conversion| {
        let syntax = format!("arith.{name} $0 : {from} to {to}");
        table.add(
            format!("{name} {from} {to}"),
            Rule::new(syntax, &[from], to, move |x| convert(x[0], to)),
        );
    };
    let signed: Conversion = |number, to| portable(to, Some(number.signed()));
    let unsigned: Conversion =
        |number, to| portable(to, read_both(&[number; 2], false).map(|both| both[0]));
    for int in INTEGERS {
        for wider in INTEGERS.into_iter().filter(|wider| wider.width() > int.width()) {
            add("extsi", int, wider, signed);
            add("extui", int, wider, unsigned);
            add("trunci", wider, int, signed);
        }
        for (from, to) in [(int, INDEX), (INDEX, int)] {
            add("index_cast", from, to, signed);
            add("index_castui", from, to, unsigned);
        }
        for float in [F16, F32, F64] {
            add("sitofp", int, float, signed);
            add("uitofp", int, float, unsigned);
            add("fptosi", float, int, |number, to| truncate(number, to, true));
            add("fptoui", float, int, |number, to| truncate(number, to, false));
        }
    }
    for (from, to) in [(F32, I32), (I32, F32), (F64, I64), (I64, F64), (F16, I16), (I16, F16)] {
        add("bitcast", from, to, bitcast);
    }
    let rounded: Conversion = |number, to| Ok(to.float(number.float()));
    for (narrow, wide) in [(F32, F64), (F16, F32), (F16, F64)] {
        add("extf", narrow, wide, rounded);
        add("truncf", wide, narrow, rounded);
    }
}
