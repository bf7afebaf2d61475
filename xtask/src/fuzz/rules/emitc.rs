//! EmitC's operators. Each means what C says, and then its result takes its IR type.

use super::{RELATIONS, Rule, doubles, operand_list, truncate};
use crate::fuzz::model::{Stop, commas};
use crate::fuzz::number::{F32, F64, I1, I32, Number, Scalar, U16, U32};

pub const PREDICATES: [&str; 6] = ["eq", "ne", "lt", "le", "gt", "ge"];

/// The name of a macro in `host/opaque.h`, and what it computes.
type Macro = (&'static str, fn(i128) -> i128);

pub const MACROS: [Macro; 4] = [
    ("square", |x| x * x),
    ("times_three", |x| x * 3),
    ("low_byte", |x| x & 255),
    ("NEGATED", |x| -x),
];

pub fn careless_macro(which: usize) -> Rule {
    let (name, function) = MACROS[which];
    let syntax = format!("emitc.call_opaque \"{name}\"($0) : (ui32) -> ui32");
    Rule::new(syntax, &[U32], U32, move |x| Ok(U32.int(function(x[0].unsigned()))))
}

/// `add`, `bitwise_not` and the like.
pub fn arithmetic(name: &'static str, operands: &[Scalar], result: Scalar) -> Rule {
    let (list, types) = (operand_list(operands.len()), commas(operands));
    let syntax = format!("emitc.{name} {list} : ({types}) -> {result}");
    Rule::new(syntax, operands, result, move |x| convert(operate(name, x, result)?, result))
}

pub fn compare(predicate: usize, left: Scalar, right: Scalar) -> Rule {
    let syntax = format!("emitc.cmp {}, $0, $1 : ({left}, {right}) -> i1", PREDICATES[predicate]);
    Rule::new(syntax, &[left, right], I1, move |x| {
        let [a, b] = balance(x[0], x[1])?;
        let order = if a.ty.is_float() {
            a.float().partial_cmp(&b.float())
        } else {
            Some(a.value().cmp(&b.value()))
        };
        Ok(I1.int(order.map_or(PREDICATES[predicate] == "ne", RELATIONS[predicate])))
    })
}

/// `not`, `and` or `or`.
pub fn logical(name: &'static str, operands: &[Scalar]) -> Rule {
    let syntax =
        format!("emitc.logical_{name} {} : {}", operand_list(operands.len()), commas(operands));
    Rule::new(syntax, operands, I1, move |x| {
        Ok(I1.int(match name {
            "not" => !x[0].is_true(),
            "and" => x[0].is_true() && x[1].is_true(),
            _ => x[0].is_true() || x[1].is_true(),
        }))
    })
}

pub fn conditional(ty: Scalar) -> Rule {
    Rule::new(format!("emitc.conditional $0, $1, $2 : {ty}"), &[I1, ty, ty], ty, |x| {
        Ok(if x[0].is_true() { x[1] } else { x[2] })
    })
}

pub fn cast(from: Scalar, to: Scalar) -> Rule {
    Rule::new(format!("emitc.cast $0 : {from} to {to}"), &[from], to, move |x| convert(x[0], to))
}

fn convert(number: Number, to: Scalar) -> Result<Number, Stop> {
    match (number.ty.is_float(), to.is_float()) {
        _ if to == I1 => Ok(I1.int(number.is_true())),
        (true, true) => Ok(to.float(number.float())),
        (true, false) => truncate(number, to, to.is_signed()),
        (false, _) => Ok(to.int(number.value())),
    }
}

fn promote(ty: Scalar) -> Scalar {
    if ty.width() < 32 { I32 } else { ty }
}

/// The usual arithmetic conversions.
fn balance(a: Number, b: Number) -> Result<[Number; 2], Stop> {
    let rank = |ty: &Scalar| (*ty == F64, *ty == F32, ty.width(), !ty.is_signed());
    let common = std::cmp::max_by_key(promote(a.ty), promote(b.ty), rank);
    Ok([convert(a, common)?, convert(b, common)?])
}

fn operate(name: &str, x: &[Number], result: Scalar) -> Result<Number, Stop> {
    if name.ends_with("shift") {
        return shift(name == "bitwise_left_shift", x[0], x[1].value());
    }
    let operands = balance(x[0], x[x.len() - 1])?;
    let ty = operands[0].ty;
    if ty.is_float() {
        let [a, b, _] = doubles(&operands);
        return Ok(ty.float(match name {
            "add" => a + b,
            "sub" => a - b,
            "mul" => a * b,
            "div" => a / b,
            "unary_minus" => -a,
            _ => a,
        }));
    }
    let [a, b] = operands.map(Number::value);
    let fits = |exact: i128| !ty.is_signed() || ty.range(true).contains(&exact);
    let exact = match name {
        "add" => a + b,
        "sub" => a - b,
        "mul" => a.wrapping_mul(b),
        "div" | "rem" if b == 0 || !fits(a / b) => return Err(Stop::Undefined),
        "div" => a / b,
        "rem" => a % b,
        "bitwise_and" => a & b,
        "bitwise_or" => a | b,
        "bitwise_xor" => a ^ b,
        "bitwise_not" => !a,
        "unary_minus" => -a,
        _ => a,
    };
    // Unsigned arithmetic wraps, although C would have promoted it to `int`.
    let wraps = result == U16 && x.iter().all(|operand| operand.ty == U16);
    if wraps || fits(exact) { Ok(ty.int(exact)) } else { Err(Stop::Undefined) }
}

fn shift(left: bool, number: Number, count: i128) -> Result<Number, Stop> {
    let ty = promote(number.ty);
    if !(0..number.ty.width().into()).contains(&count) {
        return Err(Stop::Undefined);
    }
    let exact = if left { number.value() << count } else { number.value() >> count };
    let overflows = left && ty.is_signed() && !(0..=*ty.range(true).end()).contains(&exact);
    if overflows { Err(Stop::Undefined) } else { Ok(ty.int(exact)) }
}
