//! The regions that the custom forms of named ops leave out.

use super::structure::{Statement, Structure, keyword_of};
use super::{LoopsFamily as F, linalg};
use crate::ops::{arith, complex, math};
use crate::types::builtin::{Complex, Float};
use crate::{Cursor, OpKind, OpSpec, Region, Sign, Type, Value, key};

type Outcome<T> = Result<T, String>;

/// The kinds of element that a function may have different ops for.
#[derive(Clone, Copy, PartialEq)]
enum Class {
    Real,
    Integer,
    Bit,
    Pair,
}

/// A function of elements that a named op can apply.
pub(super) struct Function {
    name: &'static str,
    pub(super) arity: usize,
    ops: &'static [(Class, OpKind)],
}

const fn row(name: &'static str, arity: usize, ops: &'static [(Class, OpKind)]) -> Function {
    Function { name, arity, ops }
}

#[rustfmt::skip]
const FUNCTIONS: &[Function] = {
    use Class::*;
    use arith::*;
    &[
        row("exp", 1, &[(Real, math::EXP)]),
        row("log", 1, &[(Real, math::LOG)]),
        row("abs", 1, &[(Real, math::ABSF)]),
        row("ceil", 1, &[(Real, math::CEIL)]),
        row("floor", 1, &[(Real, math::FLOOR)]),
        row("negf", 1, &[(Real, NEGF)]),
        row("reciprocal", 1, &[(Real, DIVF)]),
        row("round", 1, &[(Real, math::ROUND)]),
        row("sqrt", 1, &[(Real, math::SQRT)]),
        row("rsqrt", 1, &[(Real, math::RSQRT)]),
        row("square", 1, &[(Real, MULF)]),
        row("tanh", 1, &[(Real, math::TANH)]),
        row("erf", 1, &[(Real, math::ERF)]),
        row("add", 2, &[(Real, ADDF), (Integer, ADDI), (Bit, ORI), (Pair, complex::ADD)]),
        row("sub", 2, &[(Real, SUBF), (Integer, SUBI), (Pair, complex::SUB)]),
        row("mul", 2, &[(Real, MULF), (Integer, MULI), (Bit, ANDI), (Pair, complex::MUL)]),
        row("div", 2, &[(Real, DIVF), (Integer, DIVSI), (Pair, complex::DIV)]),
        row("div_unsigned", 2, &[(Integer, DIVUI)]),
        row("max_signed", 2, &[(Real, MAXIMUMF), (Integer, MAXSI), (Bit, MAXSI)]),
        row("min_signed", 2, &[(Real, MINIMUMF), (Integer, MINSI), (Bit, MINSI)]),
        row("max_unsigned", 2, &[(Real, MAXIMUMF), (Integer, MAXUI), (Bit, MAXUI)]),
        row("min_unsigned", 2, &[(Real, MINIMUMF), (Integer, MINUI), (Bit, MINUI)]),
        row("powf", 2, &[(Real, math::POWF)]),
        row("select", 3, &[(Real, SELECT), (Integer, SELECT), (Bit, SELECT), (Pair, SELECT)]),
    ]
};

fn named(name: &str) -> Outcome<&'static Function> {
    let function = FUNCTIONS.iter().find(|function| function.name == name);
    function.ok_or_else(|| format!("has the unknown function '{}'", name.escape_debug()))
}

/// The function that an elementwise op applies.
pub(super) fn function(op: &Statement) -> Outcome<&'static Function> {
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
    let class = match ty {
        Type::I1 => Class::Bit,
        _ if ctx.is::<Float>(ty) => Class::Real,
        _ if ctx.is::<Complex>(ty) => Class::Pair,
        _ => Class::Integer,
    };
    let kind = named(name)?.ops.iter().find(|op| op.0 == class).map(|op| op.1);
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
    if let Some(&Complex(part)) = ctx.get(to).filter(|_| from != to) {
        let [real, imaginary] = match ctx.get(from) {
            Some(&Complex(from)) => {
                [complex::RE, complex::IM].map(|it| at.op(it).operands(&[value]).value(from))
            }
            None => [value, float_constant(at, 0.0, part)],
        };
        let parts = [convert(at, real, part, sign)?, convert(at, imaginary, part, sign)?];
        return Ok(at.op(complex::CREATE).operands(&parts).value(to));
    }
    let refusal = || format!("cannot convert '{}' to '{}'", ctx.show(from), ctx.show(to));
    let by_sign = |signed, unsigned| if sign == Sign::Signed { signed } else { unsigned };
    let widens = ctx.bit_width(from) < ctx.bit_width(to);
    let kind = match (ctx.is::<Float>(from), ctx.is::<Float>(to)) {
        _ if from == to => return Ok(value),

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
