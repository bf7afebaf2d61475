//! The forms of `scf`.

use plainc_ir::ops::{ControlFamily as F, memref, scf};
use plainc_ir::{Name, OpKind, OpSpec, Region, Type, Value, key};

use super::{COLON, ROUND, read_indices, read_mixed, set_segments, write_indices, write_mixed};
use crate::forms::Piece::{self, *};
use crate::forms::{Form, Present, core, emitc};
use crate::parser::{Argument, Draft, Parser};
use crate::printer::{Entry, OpView, Writer, Written};
use crate::scanner::Parse;

pub(in crate::forms) const RESULTS: Piece = custom!(read_results, write_results);
const CONDITION: Piece = typed_operand!(0, Type::I1);
pub(super) const LABELLED_REGIONS: Piece = custom!(read_labelled_regions, write_labelled_regions);
const BOUND_KEYS: [Name; 3] = [key::STATIC_LOWER_BOUND, key::STATIC_UPPER_BOUND, key::STATIC_STEP];
const BOUND_LABELS: [&str; 3] = [" = ", " to ", " step "];

#[rustfmt::skip]
pub(super) fn form(kind: OpKind, family: F) -> Form {
    match family {
        F::For => &[Flag("unsigned", key::UNSIGNED_CMP), custom!(read_for, write_for), Attributes],
        F::If => &[CONDITION, RESULTS, custom!(emitc::read_if, emitc::write_if), Attributes],
        F::While => &[custom!(read_while, write_while), AttributesAfterKeyword],
        F::Condition => &[
            Text("("), CONDITION, Text(")"), Attributes, Text(" "),
            Maybe(Present::Operand(1), &[OperandsFrom(1), COLON, TypesFrom(1)]),
        ],
        F::Switch => &[
            typed_operand!(0, Type::INDEX), Attributes, RESULTS,
            custom!(emitc::read_cases, emitc::write_cases, key::CASES),
        ],
        F::Once if kind == memref::ALLOCA_SCOPE => &[RESULTS, custom!(read_scope, write_scope), Attributes],
        F::Once => &[RESULTS, Flag("no_inline", key::NO_INLINE), LABELLED_REGIONS, Attributes],
        F::Parallel => &[custom!(read_parallel, write_parallel, key::OPERAND_SEGMENT_SIZES), Attributes],
        F::Reduce => &[
            Maybe(Present::Operand(0), &[
                Text("("), OperandsFrom(0), COLON, TypesFrom(0), Text(")"), LABELLED_REGIONS,
            ]),
            Attributes,
        ],
        F::Forall => &[
            custom!(
                read_forall, write_forall, key::STATIC_LOWER_BOUND, key::STATIC_UPPER_BOUND,
                key::STATIC_STEP, key::OPERAND_SEGMENT_SIZES
            ),
            Attributes,
        ],
        F::InParallel => &[custom!(read_in_parallel, write_scope), Attributes],
        F::Yield if matches!(kind, scf::REDUCE_RETURN | memref::ATOMIC_YIELD) => &[
            Operand(0), Attributes, COLON, TypeOf(0),
        ],
        F::Yield => core::RETURN,
        F::Unreachable => &[Attributes],
    }
}

/// `-> (types)`, if it is next. Only `scf.index_switch` has several without parentheses.
pub(in crate::forms) fn read_results(parser: &mut Parser, op: &mut Draft) -> Parse {
    if parser.eat("->") {
        let is_bare = op.kind == scf::INDEX_SWITCH;
        op.results.extend(if is_bare { parser.types() } else { parser.result_types() }?);
    }
    Ok(())
}

pub(in crate::forms) fn write_results(writer: &mut Writer, op: &OpView) -> Written {
    match op.kind {
        _ if op.results.is_empty() => Some(()),
        scf::INDEX_SWITCH => writer.pieces(&[Text(" -> "), ResultTypes], op),
        _ => writer.pieces(&[Text(" -> ("), ResultTypes, Text(")")], op),
    }
}

/// Reads `(%argument = %operand, ...)`. The arguments have no types yet.
fn read_assignments<'s>(parser: &mut Parser<'s>, op: &mut Draft) -> Parse<Vec<Argument<'s>>> {
    parser.expect("(")?;
    parser.collect_until(")", |parser| {
        let argument = parser.argument(Type::NONE)?;
        parser.expect("=")?;
        op.operands.push(parser.value()?);
        Ok(argument)
    })
}

pub(in crate::forms) fn write_assignments(
    writer: &mut Writer,
    arguments: &[Value],
    operands: &[Value],
) {
    writer.text("(");
    for (position, (&argument, &operand)) in arguments.iter().zip(operands).enumerate() {
        writer.text(if position > 0 { ", " } else { "" });
        writer.value(argument);
        writer.text(" = ");
        writer.value(operand);
    }
    writer.text(")");
}

/// Reads `word(assignments) -> (types)`, if it is next, for the values that a loop carries.
pub(in crate::forms) fn read_carried<'s>(
    parser: &mut Parser<'s>,
    op: &mut Draft,
    word: &str,
) -> Parse<Vec<Argument<'s>>> {
    let first = op.operands.len();
    let mut carried =
        if parser.eat_word(word) { read_assignments(parser, op)? } else { Vec::new() };
    read_results(parser, op)?;
    if carried.len() != op.results.len() {
        return op.error("mismatch in number of loop-carried values and defined values");
    }
    for ((argument, &operand), &ty) in
        carried.iter_mut().zip(&op.operands[first..]).zip(&op.results)
    {
        argument.ty = ty;
        parser.state_type(operand, ty, argument.loc);
    }
    Ok(carried)
}

fn read_for(parser: &mut Parser, op: &mut Draft) -> Parse {
    let mut arguments = vec![parser.argument(Type::INDEX)?];
    parser.pieces(emitc::BOUNDS, op)?;
    arguments.extend(read_carried(parser, op, "iter_args")?);
    if parser.eat(":") {
        arguments[0].ty = parser.ty()?;
    }
    op.operands[..3].iter().for_each(|&bound| parser.state_type(bound, arguments[0].ty, op.loc));
    let region = parser.region_ending_in(scf::YIELD, op, &arguments)?;
    op.regions.push(region);
    Ok(())
}

fn write_for(writer: &mut Writer, op: &OpView) -> Written {
    let region = op.region(0)?;
    let (&counter, carried) = writer.entry_args(region)?.split_first()?;
    writer.value(counter);
    writer.pieces(emitc::BOUNDS, op)?;
    if !carried.is_empty() {
        writer.text(" iter_args");
        write_assignments(writer, carried, op.operands.get(3..)?);
        write_results(writer, op)?;
    }
    if writer.type_of(counter) != Type::INDEX {
        writer.text(" : ");
        writer.types_of(&[counter]);
    }
    writer.region(region, Entry::Implied, Some(scf::YIELD));
    Some(())
}

fn read_while(parser: &mut Parser, op: &mut Draft) -> Parse {
    let mut arguments =
        if parser.peek() == b'(' { read_assignments(parser, op)? } else { Vec::new() };
    parser.expect(":")?;
    parser.signature(op, 0)?;
    for (argument, &operand) in arguments.iter_mut().zip(&op.operands) {
        argument.ty = parser.body().ty(operand);
    }
    let before = parser.region(op.kind, &arguments)?;
    parser.expect_word("do")?;
    let after = parser.region(op.kind, &[])?;
    op.regions.extend([before, after]);
    Ok(())
}

fn write_while(writer: &mut Writer, op: &OpView) -> Written {
    let [before, after] = *op.regions else { return None };
    if !op.operands.is_empty() {
        write_assignments(writer, writer.entry_args(before)?, op.operands);
    }
    writer.pieces(&[COLON, Signature(0)], op)?;
    writer.region(before, Entry::Implied, None);
    writer.text(" do");
    writer.region(after, Entry::Labelled, None);
    Some(())
}

fn read_labelled_regions(parser: &mut Parser, op: &mut Draft) -> Parse {
    loop {
        let region = parser.region(op.kind, &[])?;
        op.regions.push(region);
        if !parser.eat(",") {
            return Ok(());
        }
    }
}

fn write_labelled_regions(writer: &mut Writer, op: &OpView) -> Written {
    for (position, &region) in op.regions.iter().enumerate() {
        writer.text(if position > 0 { "," } else { "" });
        writer.region(region, Entry::Labelled, None);
    }
    Some(())
}

fn read_scope(parser: &mut Parser, op: &mut Draft) -> Parse {
    let region = parser.region_ending_in(memref::ALLOCA_SCOPE_RETURN, op, &[])?;
    op.regions.push(region);
    Ok(())
}

fn write_scope(writer: &mut Writer, op: &OpView) -> Written {
    writer.region(op.region(0)?, Entry::Implied, Some(memref::ALLOCA_SCOPE_RETURN));
    Some(())
}

fn read_in_parallel(parser: &mut Parser, op: &mut Draft) -> Parse {
    let region = parser.region(op.kind, &[])?;
    parser.last_block(region);
    op.regions.push(region);
    Ok(())
}

pub(in crate::forms) fn read_counters<'s>(parser: &mut Parser<'s>) -> Parse<Vec<Argument<'s>>> {
    parser.expect("(")?;
    parser.collect_until(")", |parser| parser.argument(Type::INDEX))
}

fn read_parallel(parser: &mut Parser, op: &mut Draft) -> Parse {
    let counters = read_counters(parser)?;
    for label in BOUND_LABELS {
        parser.literal(label)?;
        if read_indices(parser, op, ROUND)? != counters.len() {
            return op.error("needs two bounds and a step for each induction variable");
        }
    }
    if parser.eat_word("init") {
        parser.expect("(")?;
        op.operands.extend(parser.values()?);
        parser.expect(")")?;
    }
    read_results(parser, op)?;
    let initial = &op.operands[3 * counters.len()..];
    initial.iter().zip(&op.results).for_each(|(&value, &ty)| parser.state_type(value, ty, op.loc));
    let segments = [counters.len(), counters.len(), counters.len(), initial.len()];
    set_segments(parser, op, &segments);
    let region = parser.region_ending_in(scf::REDUCE, op, &counters)?;
    op.regions.push(region);
    Ok(())
}

fn write_parallel(writer: &mut Writer, op: &OpView) -> Written {
    let region = op.region(0)?;
    let (counters, mut operands) = (writer.entry_args(region)?, op.operands);
    write_indices(writer, counters, ROUND);
    for label in BOUND_LABELS {
        writer.text(label);
        write_indices(writer, operands.split_off(..counters.len())?, ROUND);
    }
    if !operands.is_empty() {
        write_indices(writer, operands, [" init (", ")"]);
    }
    write_results(writer, op)?;
    writer.region(region, Entry::Implied, None);
    Some(())
}

fn read_forall(parser: &mut Parser, op: &mut Draft) -> Parse {
    let mut arguments = read_counters(parser)?;
    let mut segments = [0; 4];
    if parser.eat_word("in") {
        segments[1] = read_mixed(parser, op, key::STATIC_UPPER_BOUND, ROUND)?;
        for (key, value) in [(key::STATIC_LOWER_BOUND, 0), (key::STATIC_STEP, 1)] {
            op.attrs.set(key, parser.ctx.dense_array_attr(Type::I64, vec![value; arguments.len()]));
        }
    } else {
        for ((label, key), segment) in BOUND_LABELS.into_iter().zip(BOUND_KEYS).zip(&mut segments) {
            parser.literal(label)?;
            *segment = read_mixed(parser, op, key, ROUND)?;
        }
    }
    arguments.extend(read_carried(parser, op, "shared_outs")?);
    segments[3] = op.results.len();
    set_segments(parser, op, &segments);
    let region = parser.region(op.kind, &arguments)?;
    end_forall(parser, op, region);
    op.regions.push(region);
    Ok(())
}

/// Adds the `scf.forall.in_parallel` that the text may leave out.
fn end_forall(parser: &mut Parser, op: &Draft, region: Region) {
    let (block, body) = (parser.last_block(region), parser.body());
    if body.terminator(block).is_none() {
        let mut end = OpSpec::new(scf::IN_PARALLEL, op.loc);
        end.regions.push(body.create_region());
        body.append_block(end.regions[0], &[]);
        let end = body.create_op(&end);
        body.ops_mut(block).push(end);
    }
}

fn write_forall(writer: &mut Writer, op: &OpView) -> Written {
    let region = op.region(0)?;
    let arguments = writer.entry_args(region)?;
    let (counters, shared) = arguments.split_at(arguments.len().checked_sub(op.results.len())?);
    write_indices(writer, counters, ROUND);
    let mut operands = op.operands.iter().copied();
    for (label, key) in BOUND_LABELS.into_iter().zip(BOUND_KEYS) {
        writer.text(label);
        write_mixed(writer, &writer.ctx.as_ints(op.attr(key)?)?, &mut operands, ROUND)?;
    }
    if !shared.is_empty() {
        writer.text(" shared_outs");
        write_assignments(writer, shared, &operands.collect::<Vec<_>>());
        write_results(writer, op)?;
    }
    writer.region(region, Entry::Implied, None);
    Some(())
}
