//! The VM's scalar ops, keyed by their names without `vm.`.

use std::sync::LazyLock;

use super::{
    EXACT, FloatFn, INEXACT, RELATIONS, Rule, Table, bitcast, coarse, doubles, inexact_bits,
    leading_zeros, operand_list, power,
};
use crate::fuzz::eval::status::INVALID_ARGUMENT;
use crate::fuzz::model::Stop;
use crate::fuzz::number::{F32, F64, I32, I64, Number, Scalar};

pub static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let mut table = Table::default();
    for ty in [I32, I64] {
        integers(&mut table, ty);
        [true, false].into_iter().for_each(|signed| signed_or_not(&mut table, ty, signed));
    }
    for ty in [F32, F64] {
        floats(&mut table, ty);
        inexact_floats(&mut table, ty);
        float_comparisons(&mut table, ty);
    }
    integer_conversions(&mut table);
    float_conversions(&mut table);
    table
});

const RELATION_NAMES: [&str; 6] = ["eq", "ne", "lt", "lte", "gt", "gte"];

/// Adds an op that is spelled with the type of its first operand, and of its result if the name
/// says that it converts.
fn add(
    table: &mut Table,
    name: String,
    operands: &[Scalar],
    result: Scalar,
    meaning: impl Fn(&[Number]) -> Result<Number, Stop> + Send + Sync + 'static,
) {
    let mut syntax = format!("vm.{name} {} : {}", operand_list(operands.len()), operands[0]);
    if ["ext", "trunc", "cast", "bitcast"].iter().any(|stem| name.starts_with(stem)) {
        syntax += &format!(" -> {result}");
    }
    table.add(name, Rule::new(syntax, operands, result, meaning));
}

fn integers(table: &mut Table, ty: Scalar) {
    type IntFn = (&'static str, usize, fn(&[Number]) -> i128);
    let functions: [IntFn; 10] = [
        ("add", 2, |x| x[0].signed() + x[1].signed()),
        ("sub", 2, |x| x[0].signed() - x[1].signed()),
        ("mul", 2, |x| x[0].signed() * x[1].signed()),
        ("fma", 3, |x| x[0].signed() * x[1].signed() + x[2].signed()),
        ("abs", 1, |x| x[0].signed().abs()),
        ("not", 1, |x| !x[0].signed()),
        ("and", 2, |x| x[0].signed() & x[1].signed()),
        ("or", 2, |x| x[0].signed() | x[1].signed()),
        ("xor", 2, |x| x[0].signed() ^ x[1].signed()),
        ("ctlz", 1, |x| leading_zeros(x[0])),
    ];
    for (name, arity, function) in functions {
        add(table, format!("{name}.{ty}"), &vec![ty; arity], ty, move |x| Ok(ty.int(function(x))));
    }
    add(table, format!("shl.{ty}"), &[ty, I32], ty, move |x| Ok(ty.int(x[0].signed() << count(x))));
    add(table, format!("cmp.nz.{ty}"), &[ty], I32, |x| Ok(I32.int(x[0].bits != 0)));
    add(table, format!("cmp.eq.{ty}"), &[ty, ty], I32, |x| Ok(I32.int(x[0] == x[1])));
    add(table, format!("cmp.ne.{ty}"), &[ty, ty], I32, |x| Ok(I32.int(x[0] != x[1])));
}

fn count(shift: &[Number]) -> u64 {
    shift[1].bits % u64::from(shift[0].ty.width())
}

fn signed_or_not(table: &mut Table, ty: Scalar, signed: bool) {
    type IntFn = (&'static str, fn(i128, i128) -> Option<i128>);
    let suffix = format!("{ty}.{}", if signed { 's' } else { 'u' });
    let functions: [IntFn; 4] = [
        ("div", i128::checked_div),
        ("rem", i128::checked_rem),
        ("min", |a, b| Some(a.min(b))),
        ("max", |a, b| Some(a.max(b))),
    ];
    for (name, function) in functions {
        add(table, format!("{name}.{suffix}"), &[ty, ty], ty, move |x| {
            let result = function(x[0].read(signed), x[1].read(signed));
            result.map(|result| ty.int(result)).ok_or(Stop::Status(INVALID_ARGUMENT))
        });
    }
    add(table, format!("shr.{suffix}"), &[ty, I32], ty, move |x| {
        Ok(ty.int(x[0].read(signed) >> count(x)))
    });
    for (name, holds) in RELATION_NAMES.into_iter().zip(RELATIONS).skip(2) {
        add(table, format!("cmp.{name}.{suffix}"), &[ty, ty], I32, move |x| {
            Ok(I32.int(holds(x[0].read(signed).cmp(&x[1].read(signed)))))
        });
    }
}

fn floats(table: &mut Table, ty: Scalar) {
    let functions: [FloatFn; 9] = [
        ("add", 2, |x| x[0] + x[1]),
        ("sub", 2, |x| x[0] - x[1]),
        ("mul", 2, |x| x[0] * x[1]),
        ("div", 2, |x| x[0] / x[1]),
        ("rem", 2, |x| remainder(x[0], x[1])),
        ("abs", 1, |x| x[0].abs()),
        ("neg", 1, |x| -x[0]),
        ("min", 2, |x| if x[1] < x[0] { x[1] } else { x[0] }),
        ("max", 2, |x| if x[0] < x[1] { x[1] } else { x[0] }),
    ];
    for (name, arity, function) in functions.into_iter().chain(EXACT) {
        add(table, format!("{name}.{ty}"), &vec![ty; arity], ty, move |x| {
            Ok(ty.float(function(doubles(x))))
        });
    }
    add(table, format!("round.{ty}.even"), &[ty], ty, move |x| {
        Ok(ty.float(x[0].float().round_ties_even()))
    });
    add(table, format!("fma.{ty}"), &[ty; 3], ty, move |x| {
        Ok(ty.float(ty.float(x[0].float() * x[1].float()).float() + x[2].float()))
    });
}

/// IEEE 754's remainder: the quotient is rounded to the nearest whole number, with ties to even.
fn remainder(dividend: f64, divisor: f64) -> f64 {
    let divisor = divisor.abs();
    let left = dividend.abs() % divisor;
    let odd = dividend.abs() % (2.0 * divisor) >= divisor;
    let round_up = left > divisor - left || left == divisor - left && odd;
    dividend.signum() * if round_up { left - divisor } else { left }
}

/// Each is followed by ops that compute [`coarse`].
fn inexact_floats(table: &mut Table, ty: Scalar) {
    let (int, low) = (Scalar::Int(ty.width()), inexact_bits(ty));
    let syntax = |name: &str, arity: usize| {
        let (operands, half) = (operand_list(arity), 1 << (low - 1));
        format!(
            "$t_v = vm.{name}.{ty} {operands} : {ty}\n\
             $t_half = vm.const.{int} {half}\n\
             $t_low = vm.const.i32 {low}\n\
             $t_zero = vm.const.{int}.zero\n\
             $t_nan = vm.cmp.nan.{ty} $t_v : {ty}\n\
             $t_bits = vm.bitcast.{ty}.{int} $t_v : {ty} -> {int}\n\
             $t_sum = vm.add.{int} $t_bits, $t_half : {int}\n\
             $t_high = vm.shr.{int}.u $t_sum, $t_low : {int}\n\
             $=vm.select.{int} $t_nan, $t_zero, $t_high : {int}"
        )
    };
    let pow: FloatFn = ("pow", 2, |x| x[0].powf(x[1]));
    for (name, arity, function) in INEXACT.into_iter().chain([pow]) {
        let meaning = move |x: &[Number]| coarse(ty.float(function(doubles(x))));
        table.add(
            format!("{name}.{ty}"),
            Rule::new(syntax(name, arity), &vec![ty; arity], int, meaning),
        );
    }
    table.add(format!("fpowi.{ty}"), Rule::new(syntax("fpowi", 2), &[ty, I64], int, power));
}

fn float_comparisons(table: &mut Table, ty: Scalar) {
    for (order, if_nan) in [('o', false), ('u', true)] {
        let relations =
            RELATION_NAMES.into_iter().zip(RELATIONS).map(|(name, holds)| (name, 2, holds));
        for (name, arity, holds) in relations.chain([("nz", 1, RELATIONS[1])]) {
            add(table, format!("cmp.{name}.{ty}.{order}"), &vec![ty; arity], I32, move |x| {
                let [a, b, _] = doubles(x);
                // IREE's runtime computes the ordered `ne` with C's `!=`, which holds of a NaN.
                Ok(I32.int(a.partial_cmp(&b).map_or(if_nan || name.starts_with('n'), holds)))
            });
        }
    }
    add(table, format!("cmp.nan.{ty}"), &[ty], I32, |x| Ok(I32.int(x[0].float().is_nan())));
    add(table, format!("cmp.eq.{ty}.near"), &[ty, ty], I32, move |x| {
        let [a, b, _] = doubles(x);
        // IREE's folder and its lowering disagree on NaNs and on the two zeros.
        if a.is_nan() || b.is_nan() || x.iter().any(|x| x.bits == ty.float(-0.0).bits) {
            return Err(Stop::Undefined);
        }
        let limit = if ty == F32 { 100 } else { 50_000_000_000 };
        Ok(I32.int((a < 0.0) == (b < 0.0) && x[0].bits.abs_diff(x[1].bits) < limit))
    });
}

fn integer_conversions(table: &mut Table) {
    for (from, to) in [(8, I32), (16, I32), (8, I64), (16, I64), (32, I64)] {
        for (suffix, signed) in [('s', true), ('u', false)] {
            add(table, format!("ext.i{from}.{to}.{suffix}"), &[I32], to, move |x| {
                Ok(to.int(Scalar::Int(from).with_bits(x[0].bits).read(signed)))
            });
        }
    }
    for (from, to) in [(16, 8), (32, 8), (32, 16), (64, 8), (64, 16), (64, 32)] {
        add(table, format!("trunc.i{from}.i{to}"), &[Scalar::Int(from.max(32))], I32, move |x| {
            Ok(I32.int(x[0].bits % (1 << to)))
        });
    }
}

fn float_conversions(table: &mut Table) {
    for (float, int) in [(F32, I32), (F32, I64), (F64, I64)] {
        for (prefix, signed) in [('s', true), ('u', false)] {
            add(table, format!("cast.{prefix}{int}.{float}"), &[int], float, move |x| {
                Ok(float.int(x[0].read(signed)))
            });
            add(table, format!("cast.{float}.{prefix}{int}"), &[float], int, move |x| {
                let (least, greatest) = int.range(signed).into_inner();
                Ok(int.int((x[0].float().round() as i128).clamp(least, greatest)))
            });
        }
    }
    for (from, to) in [(F32, I32), (I32, F32), (F64, I64), (I64, F64)] {
        add(table, format!("bitcast.{from}.{to}"), &[from], to, move |x| bitcast(x[0], to));
    }
    for (name, from, to) in [("ext", F32, F64), ("trunc", F64, F32)] {
        add(table, format!("{name}.{from}.{to}"), &[from], to, move |x| Ok(to.float(x[0].float())));
    }
}
