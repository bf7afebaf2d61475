//! The rules of `scf`. An op checks the terminators of its own regions.

use super::{indices_from, mixed_lists};
use crate::ops::{ControlFamily as F, Dialect, memref, scf};
use crate::types::builtin::{Integer, Tensor};
use crate::verify::check::{Attributes, OpCheck, Rule, ensure};
use crate::verify::core;
use crate::{Block, Context, Op, OpKind, Type, key};

pub(super) fn op(check: &OpCheck, family: F) -> Rule {
    let results = check.result_types();
    match family {
        F::For => for_loop(check, &results),
        F::If => {
            check.counts_with(1, .., 0, 2)?;
            core::condition(check)?;
            yields(check, 0, &[], scf::YIELD, &results)?;
            match check.body.blocks(check.regions()[1]) {
                [] if results.is_empty() => Ok(()),
                [] => Err("must have an else block if defining values".into()),
                _ => yields(check, 1, &[], scf::YIELD, &results),
            }
        }
        F::While => {
            check.counts_with(.., .., 0, 2)?;
            let initial = check.types_of(check.operands());
            yields(check, 0, &initial, scf::CONDITION, &[&[Type::I1], &results[..]].concat())?;
            yields(check, 1, &results, scf::YIELD, &initial)
        }
        F::Switch => {
            check.counts_with(1, .., 0, 1..)?;
            indices_from(check, 0)?;
            let cases = check.required(key::CASES, "a list of integers", Context::as_ints)?;
            core::case_values(check, &cases, check.regions().len() - 1)?;
            (0..=cases.len()).try_for_each(|case| yields(check, case, &[], scf::YIELD, &results))
        }
        F::Once => once(check, &results),
        F::Parallel => parallel(check, &results),
        F::Forall => forall(check, &results),
        F::Reduce => {
            check.counts_with(.., 0, 0, check.operands().len())?;
            ends(check, &[scf::PARALLEL])?;
            let mut types = check.types_of(check.operands()).into_iter().enumerate();
            types.try_for_each(|(at, ty)| yields(check, at, &[ty, ty], scf::REDUCE_RETURN, &[ty]))
        }
        F::InParallel => {
            check.counts_with(0, 0, 0, 1)?;
            ends(check, &[scf::FORALL])?;
            let inserts = |&op: &Op| check.body.kind(op).dialect() == Dialect::Tensor;
            let ops = check.body.ops(check.only_block(0)?);
            ensure!(ops.iter().all(inserts), "expected only 'tensor.parallel_insert_slice' ops");
            Ok(())
        }
        F::Condition => check.counts(1.., 0).and_then(|()| ends(check, &[scf::WHILE])),
        F::Yield => {
            check.counts(.., 0)?;
            match check.kind() {
                scf::YIELD => ends(check, &YIELDING),
                scf::REDUCE_RETURN => ends(check, &[scf::REDUCE]),
                memref::ATOMIC_YIELD => ends(check, &[memref::GENERIC_ATOMIC_RMW]),
                _ => ends(check, &[memref::ALLOCA_SCOPE]),
            }
        }
        F::Unreachable => check.counts(0, 0),
    }
}

const YIELDING: [OpKind; 5] =
    [scf::FOR, scf::IF, scf::WHILE, scf::INDEX_SWITCH, scf::EXECUTE_REGION];

/// The op is in a region of one of `parents`.
pub(in crate::verify) fn ends(check: &OpCheck, parents: &[OpKind]) -> Rule {
    let parent = check.parent_kind();
    ensure!(parents.contains(&parent), "cannot end a region of '{parent}'");
    Ok(())
}

/// Region `index` is one block that takes `args`, and ends in an `end` of the types `yielded`.
pub(in crate::verify) fn yields(
    check: &OpCheck,
    index: usize,
    args: &[Type],
    end: OpKind,
    yielded: &[Type],
) -> Rule {
    let block = check.only_block(index)?;
    takes(check, block, args)?;
    match check.body.terminator(block).filter(|&last| check.body.kind(last) == end) {
        Some(last) => passes(check, last, yielded),
        None => Err(format!("expects region #{index} to end with '{end}'")),
    }
}

fn takes(check: &OpCheck, block: Block, args: &[Type]) -> Rule {
    check.same_types("region argument", &check.types_of(check.body.args(block)), args)
}

fn passes(check: &OpCheck, terminator: Op, yielded: &[Type]) -> Rule {
    check.same_types("yielded value", &check.types_of(check.body.operands(terminator)), yielded)
}

fn for_loop(check: &OpCheck, results: &[Type]) -> Rule {
    check.counts_with(3.., .., 0, 1)?;
    let counter = check.operand(0);
    let is_integer = |ty| ty == Type::INDEX || check.ctx.is::<Integer>(ty);
    check.operand_is(0, "signless integer or index", is_integer)?;
    let expected = [&[counter; 3], results].concat();
    check.same_types("operand", &check.types_of(check.operands()), &expected)?;
    yields(check, 0, &expected[2..], scf::YIELD, results)
}

fn once(check: &OpCheck, results: &[Type]) -> Rule {
    check.counts_with(0, .., 0, 1)?;
    if check.kind().dialect() == Dialect::MemRef {
        return yields(check, 0, &[], memref::ALLOCA_SCOPE_RETURN, results);
    }
    let (body, blocks) = (check.body, check.body.blocks(check.regions()[0]));
    takes(check, *blocks.first().ok_or("region needs to have at least one block")?, &[])?;
    let ends = blocks.iter().filter_map(|&block| body.terminator(block));
    ends.filter(|&end| body.kind(end) == scf::YIELD).try_for_each(|end| passes(check, end, results))
}

fn parallel(check: &OpCheck, results: &[Type]) -> Rule {
    check.counts_with(.., .., 0, 1)?;
    let counters = vec![Type::INDEX; check.body.args(check.only_block(0)?).len()];
    ensure!(!counters.is_empty(), "needs at least one induction variable");
    let expected = [&counters, &counters, &counters, results].concat();
    check.same_types("operand", &check.types_of(check.operands()), &expected)?;
    yields(check, 0, &counters, scf::REDUCE, results)
}

fn forall(check: &OpCheck, results: &[Type]) -> Rule {
    let keys = [key::STATIC_LOWER_BOUND, key::STATIC_UPPER_BOUND, key::STATIC_STEP];
    let ([bounds, ..], dynamic) = mixed_lists(check, keys)?;
    check.counts_with(.., .., 0, 1)?;
    check.results_are("a ranked tensor", |ty| {
        check.ctx.get::<Tensor>(ty).is_some_and(|tensor| tensor.shape.is_some())
    })?;
    let after_indices = |count| [&vec![Type::INDEX; count][..], results].concat();
    check.same_types("operand", &check.types_of(check.operands()), &after_indices(dynamic))?;
    yields(check, 0, &after_indices(bounds.len()), scf::IN_PARALLEL, &[])
}
