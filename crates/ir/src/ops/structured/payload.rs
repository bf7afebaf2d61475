//! The regions that the custom forms of named ops leave out.

use super::structure::{Statement, Structure, keyword_of};
use super::{LoopsFamily as F, linalg};
use crate::types::builtin::{Complex, Float};
use crate::{Cursor, OpKind, OpSpec, Region, Sign, Type, Value, key, ops::arith};

type Outcome<T> = Result<T, String>;

/// A function of elements that a named op can apply.
#[derive(Clone, Copy)]
pub(super) struct Function {
    name: &'static str,
    pub(super) arity: usize,
    /// The op that computes it on floats, integers, `i1` and complex numbers, where there is one.
    ops: [&'static str; 4],
}

#[rustfmt::skip]
const FUNCTIONS: &[(&str, usize, [&str; 4])] = &[
    ("exp", 1, ["math.exp", "", "", ""]),
    ("log", 1, ["math.log", "", "", ""]),
    ("abs", 1, ["math.absf", "", "", ""]),
    ("ceil", 1, ["math.ceil", "", "", ""]),
    ("floor", 1, ["math.floor", "", "", ""]),
    ("negf", 1, ["arith.negf", "", "", ""]),
    ("reciprocal", 1, ["arith.divf", "", "", ""]),
    ("round", 1, ["math.round", "", "", ""]),
    ("sqrt", 1, ["math.sqrt", "", "", ""]),
    ("rsqrt", 1, ["math.rsqrt", "", "", ""]),
    ("square", 1, ["arith.mulf", "", "", ""]),
    ("tanh", 1, ["math.tanh", "", "", ""]),
    ("erf", 1, ["math.erf", "", "", ""]),
    ("add", 2, ["arith.addf", "arith.addi", "arith.ori", "complex.add"]),
    ("sub", 2, ["arith.subf", "arith.subi", "", "complex.sub"]),
    ("mul", 2, ["arith.mulf", "arith.muli", "arith.andi", "complex.mul"]),
    ("div", 2, ["arith.divf", "arith.divsi", "", "complex.div"]),
    ("div_unsigned", 2, ["", "arith.divui", "", ""]),
    ("max_signed", 2, ["arith.maximumf", "arith.maxsi", "arith.maxsi", ""]),
    ("min_signed", 2, ["arith.minimumf", "arith.minsi", "arith.minsi", ""]),
    ("max_unsigned", 2, ["arith.maximumf", "arith.maxui", "arith.maxui", ""]),
    ("min_unsigned", 2, ["arith.minimumf", "arith.minui", "arith.minui", ""]),
    ("powf", 2, ["math.powf", "", "", ""]),
    ("select", 3, ["arith.select"; 4]),
];

fn named(name: &str) -> Outcome<Function> {
    let row = FUNCTIONS.iter().find(|row| row.0 == name);
    let function = row.map(|&(name, arity, ops)| Function { name, arity, ops });
    function.ok_or_else(|| format!("has the unknown function '{}'", name.escape_debug()))
}

/// The function that an elementwise op applies.
pub(super) fn function(op: &Statement) -> Outcome<Function> {
    let stated = |key| keyword_of(op.ctx, op.attr(key)?);
    named(match op.family {
        F::Apply(name) => name,
        F::CastAndApply(default) => stated(key::FUN).unwrap_or(default),
        _ => stated(key::KIND).ok_or("requires attribute 'kind'")?,
    })
}

/// Builds the region of the named op `op`, or says why its elements cannot be combined.
pub fn implied_region(at: &mut Cursor, op: &OpSpec) -> Outcome<Region> {
    let (ctx, types) = (at.ctx, op.operands.iter().map(|&it| at.ty(it)).collect::<Vec<_>>());
    let statement = Statement::new(ctx, op.kind, &op.attrs.0, &types)?;
    statement.inputs()?;
    let elements: Vec<Type> = types.iter().map(|&ty| Structure::shape(ctx, ty).1).collect();
    let mut outcome = Ok(());
    let region = at.region(&elements, |at| {
        let args = at.body.args(at.block).to_vec();
        outcome = element(at, &statement, &args).map(|value| {
            at.op(linalg::YIELD).operands(&[value]).build();
        });
    });
    outcome.map(|()| region)
}

/// The new element of the output. `args` has the old one last.
fn element(at: &mut Cursor, op: &Statement, args: &[Value]) -> Outcome<Value> {
    let (&old, inputs) = args.split_last().ok_or("needs an output")?;
    let sign = match (op.attr(key::CAST).map(|cast| keyword_of(op.ctx, cast)), op.family) {
        (Some(Some("cast_signed")), _) => Sign::Signed,
        (Some(Some("cast_unsigned")), _) => Sign::Unsigned,
        (Some(_), _) => return Err("expected 'cast_signed' or 'cast_unsigned' as its cast".into()),
        (None, F::Product(_, sign)) => sign,
        (None, F::Pool(_, function)) if function.ends_with("unsigned") => Sign::Unsigned,
        (None, _) => Sign::Signed,
    };
    let ty = at.ty(old);
    let converted = |at: &mut Cursor, values: &[Value]| -> Outcome<Vec<Value>> {
        values.iter().map(|&value| convert(at, value, ty, sign)).collect()
    };
    match op.family {
        F::Generic | F::Map | F::Reduce => Err("needs a region".into()),
        F::Transpose | F::Broadcast => Ok(inputs[0]),
        F::Copy => convert(at, inputs[0], ty, sign),
        F::Apply(_) | F::Elementwise => apply(at, function(op)?.name, inputs),
        F::CastAndApply(_) => {
            let inputs = converted(at, inputs)?;
            apply(at, function(op)?.name, &inputs)
        }
        F::Random => random(at, inputs).and_then(|value| convert(at, value, ty, sign)),
        F::Pool(_, function) => {
            let value = convert(at, inputs[0], ty, sign)?;
            apply(at, function, &[old, value])
        }
        F::Product(..) | F::Quantized(_) => {
            let mut factors = converted(at, inputs)?;
            if let [left, right, left_zero, right_zero] = factors[..] {
                factors = vec![apply(at, "sub", &[left, left_zero])?];
                factors.push(apply(at, "sub", &[right, right_zero])?);
            }
            let product = apply(at, "mul", &factors)?;
            apply(at, "add", &[old, product])
        }
    }
}

fn apply(at: &mut Cursor, name: &str, args: &[Value]) -> Outcome<Value> {
    let (ctx, ty) = (at.ctx, at.ty(args[args.len() - 1]));
    let [float, integer, bit, complex] = named(name)?.ops;
    let kind = OpKind::named(match ty {
        Type::I1 => bit,
        _ if ctx.is::<Float>(ty) => float,
        _ if ctx.is::<Complex>(ty) => complex,
        _ => integer,
    });
    let kind = kind.ok_or_else(|| format!("cannot apply '{name}' to '{}'", ctx.show(ty)))?;
    let operands = match name {
        "reciprocal" => &[float_constant(at, 1.0, ty), args[0]],
        "square" => &[args[0]; 2],
        _ => args,
    };
    Ok(at.op(kind).operands(operands).value(ty))
}

fn float_constant(at: &mut Cursor, value: f64, ty: Type) -> Value {
    let value = at.ctx.float_attr(value, ty);
    at.op(arith::CONSTANT).attr(key::VALUE, value).value(ty)
}

fn convert(at: &mut Cursor, value: Value, to: Type, sign: Sign) -> Outcome<Value> {
    let (ctx, from) = (at.ctx, at.ty(value));
    let refusal = || format!("cannot convert '{}' to '{}'", ctx.show(from), ctx.show(to));
    let by_sign = |signed, unsigned| if sign == Sign::Signed { signed } else { unsigned };
    let widens = ctx.bit_width(from) < ctx.bit_width(to);
    let kind = match (ctx.is::<Float>(from), ctx.is::<Float>(to)) {
        _ if from == to => return Ok(value),
        _ if ctx.is::<Complex>(to) => return to_complex(at, value, to, sign)?.ok_or_else(refusal),
        (true, true) if widens => arith::EXTF,
        (true, true) => arith::TRUNCF,
        (true, false) if ctx.is_integer(to) => by_sign(arith::FPTOSI, arith::FPTOUI),
        (false, true) if ctx.is_integer(from) => by_sign(arith::SITOFP, arith::UITOFP),
        _ if !ctx.is_integer(from) || !ctx.is_integer(to) => return Err(refusal()),
        _ if from == Type::INDEX || to == Type::INDEX => arith::INDEX_CAST,
        _ if widens => by_sign(arith::EXTSI, arith::EXTUI),
        _ => arith::TRUNCI,
    };
    Ok(at.op(kind).operands(&[value]).value(to))
}

fn to_complex(at: &mut Cursor, value: Value, to: Type, sign: Sign) -> Outcome<Option<Value>> {
    let kinds = ["complex.re", "complex.im", "complex.create"].map(OpKind::named);
    let (Some(&Complex(part)), [Some(re), Some(im), Some(create)]) = (at.ctx.get(to), kinds) else {
        return Ok(None);
    };
    let [real, imaginary] = match at.ctx.get(at.ty(value)) {
        Some(&Complex(from)) => [re, im].map(|kind| at.op(kind).operands(&[value]).value(from)),
        None => [value, float_constant(at, 0.0, part)],
    };
    let parts = [convert(at, real, part, sign)?, convert(at, imaginary, part, sign)?];
    Ok(Some(at.op(create).operands(&parts).value(to)))
}

/// MLIR's generator: a linear congruential step for each index, scaled to the range.
fn random(at: &mut Cursor, inputs: &[Value]) -> Outcome<Value> {
    const MULTIPLIER: i64 = 1_103_515_245;
    const INCREMENT: i64 = 12_345;
    /// One over the number of states, to the digits that MLIR has.
    const SCALE: f64 = 2.328_306_4e-10;
    let ctx = at.ctx;
    let [multiplier, increment] = [MULTIPLIER, INCREMENT].map(|value| {
        at.op(arith::CONSTANT).attr(key::VALUE, ctx.int_attr(value, Type::I32)).value(Type::I32)
    });
    let (least, greatest, mut state) = (inputs[0], inputs[1], inputs[2]);
    for dimension in 0..2 {
        let dimension = ctx.int_attr(dimension, Type::I64);
        let index = at.op(linalg::INDEX).attr(key::DIM, dimension).value(Type::INDEX);
        let index = convert(at, index, Type::I32, Sign::Signed)?;
        for (function, operand) in [("add", index), ("mul", multiplier), ("add", increment)] {
            state = apply(at, function, &[state, operand])?;
        }
    }
    let [middle, scale] = [i32::MAX.into(), SCALE].map(|it| float_constant(at, it, Type::F64));
    let range = apply(at, "sub", &[greatest, least])?;
    let step = apply(at, "mul", &[range, scale])?;
    let mut value = convert(at, state, Type::F64, Sign::Signed)?;
    for (function, operand) in [("add", middle), ("mul", step), ("add", least)] {
        value = apply(at, function, &[value, operand])?;
    }
    Ok(value)
}
