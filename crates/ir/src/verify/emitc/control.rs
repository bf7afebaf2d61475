//! The EmitC ops that have regions.

use rustc_hash::FxHashMap;

use super::super::check::{Attributes, OpCheck, Rule, ensure};
use super::super::core;
use super::operators::is_integer_like;
use crate::ops::emitc::{self, EmitCFamily as F};
use crate::types::emitc::LValue;
use crate::{Block, Body, Context, Family, Op, Type, Value, key};

const INTEGER: &str = "integer, index or opaque type supported by EmitC";

pub(super) fn op(check: &OpCheck, family: F) -> Rule {
    match family {
        F::Expression => expression(check),
        F::For => for_loop(check),
        F::If => {
            check.counts_with(1, 0, 0, 2)?;
            core::condition(check)?;
            let has_else = !check.body.blocks(check.regions()[1]).is_empty();
            (0..=usize::from(has_else)).try_for_each(|index| statements(check, index))
        }
        F::Switch => {
            check.counts_with(1, 0, 0, 1..)?;
            check.operand_is(0, INTEGER, |ty| is_integer_like(check.ctx, ty))?;
            let values = check.required(key::CASES, "a list of integers", Context::as_ints)?;
            core::case_values(check, &values, check.regions().len() - 1)?;
            (0..check.regions().len()).try_for_each(|index| statements(check, index))
        }
        F::Do => do_loop(check),
        _ => yield_to_parent(check),
    }
}

/// Region `index` is one block that takes nothing and ends in a yield.
fn statements(check: &OpCheck, index: usize) -> Rule {
    let block = check.only_block(index)?;
    ensure!(check.body.args(block).is_empty(), "expects region #{index} to have no arguments");
    ends_in_yield(check, block)
}

fn ends_in_yield(check: &OpCheck, block: Block) -> Rule {
    match check.body.ops(block).last().map(|&op| check.body.kind(op)) {
        Some(emitc::YIELD) => Ok(()),
        Some(other) => Err(format!("expected region to end with emitc.yield, but got {other}")),
        None => Err("expected region to end with emitc.yield, but it is empty".into()),
    }
}

fn yield_to_parent(check: &OpCheck) -> Rule {
    check.counts(0..=1, 0)?;
    match check.parent_kind() {
        emitc::EXPRESSION | emitc::DO => Ok(()),
        emitc::FOR | emitc::IF | emitc::SWITCH => {
            ensure!(check.operands().is_empty(), "yields a value not returned by parent");
            Ok(())
        }
        _ => Err("expects parent op to be one of 'emitc.do, emitc.expression, emitc.for, \
                  emitc.if, emitc.switch'"
            .into()),
    }
}

fn for_loop(check: &OpCheck) -> Rule {
    check.counts_with(3, 0, 0, 1)?;
    let block = check.body.blocks(check.regions()[0]).first();
    let Some(&[counter]) = block.map(|&block| check.body.args(block)) else {
        return Err(
            "expected body to have a single block argument for the induction variable".into()
        );
    };
    check.operand_is(0, INTEGER, |ty| is_integer_like(check.ctx, ty))?;
    let same = (0..3).all(|index| check.operand(index) == check.body.ty(counter));
    ensure!(same, "expected induction variable to be same type as bounds and step");
    ends_in_yield(check, check.only_block(0)?)
}

fn do_loop(check: &OpCheck) -> Rule {
    check.counts_with(0, 0, 0, 2)?;
    let (body, statements, condition) = (check.body, check.only_block(0)?, check.only_block(1)?);
    let takes_nothing = body.args(statements).is_empty() && body.args(condition).is_empty();
    ensure!(takes_nothing, "expects its regions to have no arguments");
    let [test, last] = *body.ops(condition) else {
        return Err(format!(
            "condition region must contain exactly two operations: 'emitc.expression' followed by \
             'emitc.yield', but found {} operations",
            body.ops(condition).len()
        ));
    };
    let (first_kind, last_kind) = (body.kind(test), body.kind(last));
    ensure!(
        first_kind == emitc::EXPRESSION,
        "expected first op in condition region to be 'emitc.expression', but got {first_kind}"
    );
    let result = body.results(test).next();
    let ty = result.map_or(Type::NONE, |result| body.ty(result));
    ensure!(
        ty == Type::I1,
        "emitc.expression in condition region must return 'i1', but returns '{}'",
        check.show(ty)
    );
    ensure!(
        last_kind == emitc::YIELD,
        "expected last op in condition region to be 'emitc.yield', but got {last_kind}"
    );
    let count = body.operands(last).len();
    ensure!(
        count == 1,
        "expected condition region to return 1 value, but it returns {count} values"
    );
    ensure!(
        body.operands(last) == result.as_slice(),
        "'emitc.yield' must return result of 'emitc.expression' from this condition region"
    );
    ensure!(body.terminator(statements).is_none(), "body region must not contain terminator");
    Ok(())
}

fn expression(check: &OpCheck) -> Rule {
    check.counts_with(.., 1, 0, 1)?;
    super::supported_operands_or_places(check)?;
    let body = check.body;
    let block = body.blocks(check.regions()[0]).first().map(|_| check.only_block(0)).transpose()?;
    let last = block.and_then(|block| body.terminator(block));
    let yielded = last.filter(|&op| body.kind(op) == emitc::YIELD).map(|op| body.operands(op));
    let (Some(block), Some(&[yielded])) = (block, yielded) else {
        return Err("must yield a value at termination".into());
    };
    let (arguments, operands) =
        (check.types_of(body.args(block)), check.types_of(check.operands()));
    check.same_types("block argument", &arguments, &operands)?;
    ensure!(body.defining_op(yielded).is_some(), "yielded value has no defining op");
    ensure!(body.ty(yielded) == check.result(), "requires yielded type to match return type");
    expression_tree(body, block)?;
    if check.ctx.is::<LValue>(check.result()) { Ok(()) } else { super::supported_results(check) }
}

/// The ops of `block` make one C expression of its arguments.
fn expression_tree(body: &Body, block: Block) -> Rule {
    let ops = body.ops(block);
    let parts = &ops[..ops.len() - 1];
    // For each value, how often C would evaluate it: a shared part is printed at each use.
    let mut evaluations: FxHashMap<Value, u32> =
        body.args(block).iter().map(|&it| (it, 0)).collect();
    for &op in parts {
        ensure!(is_expression_part(body, op), "contains an unsupported operation");
        ensure!(body.results(op).len() == 1, "requires exactly one result for each operation");
        evaluations.insert(body.result(op), 0);
    }
    for &op in ops.iter().rev() {
        let count = body.results(op).next().map_or(1, |result| evaluations[&result]);
        ensure!(count > 0, "contains an unused operation");
        let once = count == 1 || !has_side_effects(body, op);
        ensure!(once, "requires exactly one use for operations with side effects");
        for operand in body.operands(op) {
            let total =
                evaluations.get_mut(operand).ok_or("uses a value that is not an operand")?;
            *total = total.saturating_add(count);
        }
    }
    Ok(())
}

fn is_expression_part(body: &Body, op: Op) -> bool {
    use F::*;
    let Family::EmitC(family) = body.kind(op).family() else { return false };
    !matches!(family, Variable | CompoundLiteral | Verbatim | Include | Assign(_))
        && body.regions(op).is_empty()
        && !body.kind(op).is_terminator()
}

fn has_side_effects(body: &Body, op: Op) -> bool {
    body.kind(op).effect() == crate::Effect::Write && body.attr(op, key::PLAINC_PURE).is_none()
}
