//! The forms of `affine`.

use plainc_ir::ops::{AffineFamily as F, PARALLEL_REDUCTIONS, affine};
use plainc_ir::{AffineExpr, AffineMap, AttrKind, IntegerSet, Name, OpKind, Type, Value, key};

use crate::forms::Piece::{self, *};
use crate::forms::upstream::control::{
    RESULTS, read_carried, read_counters, write_assignments, write_results,
};
use crate::forms::upstream::memory::PREFETCH_HINTS;
use crate::forms::upstream::{
    COLON, ROUND, SQUARE, read_indices, read_inputs, read_mixed, read_operand, set_segments,
    write_indices, write_mixed,
};
use crate::forms::{Form, core};
use crate::parser::{Draft, Parser};
use crate::printer::{Entry, OpView, Writer, Written};
use crate::scanner::Parse;

const SUBSCRIPTS: Piece = custom!(read_subscripts, write_subscripts, key::MAP);
const BODY_OF_IF: Piece = custom!(read_branches, write_branches);

/// The text before each bound of a loop, the word that combines several, and its key.
const BOUNDS: [(&str, &str, Name); 2] =
    [(" = ", "max", key::LOWER_BOUND_MAP), (" to ", "min", key::UPPER_BOUND_MAP)];
/// The same for a parallel loop, with the key of the groups.
const PARALLEL_BOUNDS: [(&str, &str, Name, Name); 2] = [
    (" = (", "max", key::LOWER_BOUNDS_MAP, key::LOWER_BOUNDS_GROUPS),
    (" to (", "min", key::UPPER_BOUNDS_MAP, key::UPPER_BOUNDS_GROUPS),
];

#[rustfmt::skip]
pub(super) fn form(kind: OpKind, family: F) -> Form {
    match family {
        F::Apply(_) => &[custom!(read_apply, write_apply, key::MAP), Attributes, Gives(Type::INDEX)],
        F::For => &[
            custom!(
                read_for, write_for, key::LOWER_BOUND_MAP, key::UPPER_BOUND_MAP, key::STEP,
                key::OPERAND_SEGMENT_SIZES
            ),
            Attributes,
        ],
        F::If => &[custom!(read_set, write_set, key::CONDITION), RESULTS, BODY_OF_IF, Attributes],
        F::Parallel => &[
            custom!(
                read_parallel, write_parallel, key::LOWER_BOUNDS_MAP, key::LOWER_BOUNDS_GROUPS,
                key::UPPER_BOUNDS_MAP, key::UPPER_BOUNDS_GROUPS, key::STEPS, key::REDUCTIONS
            ),
            Attributes,
        ],
        F::Yield => core::RETURN,
        F::Load if kind == affine::LOAD => &[
            Operand(0), SUBSCRIPTS, Attributes, COLON, TypeOf(0),
            Infers(|ctx, _, memref| Some(ctx.shape(memref)?.1)),
        ],
        F::Load => &[Operand(0), SUBSCRIPTS, Attributes, COLON, TypeOf(0), Text(", "), ResultType],
        F::Store if kind == affine::STORE => &[FirstOperands(2), SUBSCRIPTS, Attributes, COLON, TypeOf(1)],
        F::Store => &[FirstOperands(2), SUBSCRIPTS, Attributes, COLON, TypeOf(1), Text(", "), TypeOf(0)],
        F::Prefetch => &[
            Operand(0), SUBSCRIPTS,
            PREFETCH_HINTS,
            Attributes, COLON, TypeOf(0),
        ],
        F::Delinearize => &[
            custom!(read_delinearize, write_delinearize, key::STATIC_BASIS), Attributes, COLON, ResultTypes,
        ],
        F::Linearize => &[
            Flag("disjoint", key::DISJOINT),
            custom!(read_linearize, write_linearize, key::STATIC_BASIS, key::OPERAND_SEGMENT_SIZES),
            Attributes, COLON, ResultType,
        ],
    }
}

fn map_of<'c>(writer: &Writer<'c>, op: &OpView, key: Name) -> Option<&'c AffineMap> {
    AffineMap::of(writer.ctx, op.attr(key)?)
}

fn set_map(parser: &Parser, op: &mut Draft, key: Name, map: AffineMap) {
    op.attrs.set(key, parser.ctx.attr(AttrKind::AffineMap(map)));
}

/// Reads a map or set as the attribute `key`, and then `(dimensions)[symbols]`.
fn read_applied(parser: &mut Parser, op: &mut Draft, key: Name) -> Parse {
    let (ctx, attr) = (parser.ctx, parser.attr()?);
    op.attrs.set(key, attr);
    let [dims, symbols] = read_inputs(parser, op)?;
    // The verifier sees how many operands there are, but not which are dimensions.
    match AffineMap::of(ctx, attr).or_else(|| Some(&IntegerSet::of(ctx, attr)?.map)) {
        Some(map) if dims + symbols == map.input_count() && dims != map.dims as usize => {
            op.error(format_args!("needs {} dimension operands, but has {dims}", map.dims))
        }
        _ => Ok(()),
    }
}

/// Writes `(dimensions)[symbols]`, and takes them from the start of `operands`.
fn write_inputs(writer: &mut Writer, map: &AffineMap, operands: &mut &[Value]) -> Written {
    write_indices(writer, operands.split_off(..map.dims as usize)?, ROUND);
    if map.symbols > 0 {
        write_indices(writer, operands.split_off(..map.symbols as usize)?, SQUARE);
    }
    Some(())
}

fn read_apply(parser: &mut Parser, op: &mut Draft) -> Parse {
    read_applied(parser, op, key::MAP)
}

fn write_apply(writer: &mut Writer, op: &OpView) -> Written {
    writer.attr(op.attr(key::MAP)?);
    write_inputs(writer, map_of(writer, op, key::MAP)?, &mut { op.operands })
}

fn read_set(parser: &mut Parser, op: &mut Draft) -> Parse {
    read_applied(parser, op, key::CONDITION)
}

fn write_set(writer: &mut Writer, op: &OpView) -> Written {
    let set = op.attr(key::CONDITION)?;
    writer.attr(set);
    write_inputs(writer, &IntegerSet::of(writer.ctx, set)?.map, &mut { op.operands })
}

fn read_branches(parser: &mut Parser, op: &mut Draft) -> Parse {
    let then = parser.region_ending_in(affine::YIELD, op, &[])?;
    let otherwise = match parser.eat_word("else") {
        true => parser.region_ending_in(affine::YIELD, op, &[])?,
        false => parser.body().create_region(),
    };
    op.regions.extend([then, otherwise]);
    Ok(())
}

fn write_branches(writer: &mut Writer, op: &OpView) -> Written {
    for (lead, &region) in ["", " else"].into_iter().zip(op.regions) {
        if writer.entry_args(region).is_some() {
            writer.text(lead);
            writer.region(region, Entry::Implied, Some(affine::YIELD));
        }
    }
    Some(())
}

/// Writes `results`, which belong to `map`, with its `inputs` in place.
fn write_in_place(
    writer: &mut Writer,
    map: &AffineMap,
    results: &[AffineExpr],
    inputs: &[Value],
) -> Written {
    let (dims, symbols) = inputs.split_at_checked(map.dims as usize)?;
    let text = |writer: &mut Writer, text: &str| {
        writer.text(text);
        Ok(())
    };
    let leaf = |writer: &mut Writer, leaf: &AffineExpr| {
        let input =
            |values: &[Value], at: u32| values.get(at as usize).copied().ok_or(std::fmt::Error);
        match *leaf {
            AffineExpr::Dim(at) => writer.value(input(dims, at)?),
            AffineExpr::Symbol(at) => {
                write_indices(writer, &[input(symbols, at)?], ["symbol(", ")"])
            }
            _ => writer.display(format_args!("{leaf}")),
        }
        Ok(())
    };
    for (position, result) in results.iter().enumerate() {
        writer.text(if position > 0 { ", " } else { "" });
        result.spell(writer, &text, &leaf).ok()?;
    }
    Some(())
}

fn read_subscripts(parser: &mut Parser, op: &mut Draft) -> Parse {
    parser.expect("[")?;
    let (map, inputs, _) = parser.map_of_operands("]", None)?;
    op.operands.extend(inputs);
    set_map(parser, op, key::MAP, map);
    Ok(())
}

fn write_subscripts(writer: &mut Writer, op: &OpView) -> Written {
    let map = map_of(writer, op, key::MAP)?;
    let inputs = &op.operands[op.operands.len().checked_sub(map.input_count())?..];
    writer.text("[");
    write_in_place(writer, map, &map.results, inputs)?;
    writer.text("]");
    Some(())
}

/// Reads a number, a value, or a map with its inputs, which needs `combiner` for several results.
fn read_bound(parser: &mut Parser, op: &mut Draft, combiner: &str, key: Name) -> Parse {
    let is_combined = parser.eat_word(combiner);
    let (symbols, bound) = match parser.peek() {
        b'%' => {
            read_operand(parser, op, Type::INDEX)?;
            (1, AffineExpr::Symbol(0))
        }
        b'-' | b'0'..=b'9' => (0, AffineExpr::Constant(parser.integer()?)),
        _ => {
            read_applied(parser, op, key)?;
            let map = op.attrs.get(key).and_then(|map| AffineMap::of(parser.ctx, map));
            return match map.is_some_and(|map| map.results.len() > 1) && !is_combined {
                true => {
                    op.error(format_args!("needs '{combiner}' before a bound of several results"))
                }
                false => Ok(()),
            };
        }
    };
    set_map(parser, op, key, AffineMap { dims: 0, symbols, results: vec![bound] });
    Ok(())
}

fn read_for(parser: &mut Parser, op: &mut Draft) -> Parse {
    let mut arguments = vec![parser.argument(Type::INDEX)?];
    let mut segments = [0; 3];
    for ((label, combiner, key), segment) in BOUNDS.into_iter().zip(&mut segments) {
        let before = op.operands.len();
        parser.literal(label)?;
        read_bound(parser, op, combiner, key)?;
        *segment = op.operands.len() - before;
    }
    let step = if parser.eat_word("step") { parser.integer()? } else { 1 };
    op.attrs.set(key::STEP, parser.ctx.int_attr(step, Type::INDEX));
    arguments.extend(read_carried(parser, op, "iter_args")?);
    segments[2] = op.results.len();
    set_segments(parser, op, &segments);
    let region = parser.region_ending_in(affine::YIELD, op, &arguments)?;
    op.regions.push(region);
    Ok(())
}

fn write_for(writer: &mut Writer, op: &OpView) -> Written {
    let (region, mut operands) = (op.region(0)?, op.operands);
    let (&counter, carried) = writer.entry_args(region)?.split_first()?;
    writer.value(counter);
    for (label, combiner, key) in BOUNDS {
        writer.text(label);
        let map = map_of(writer, op, key)?;
        match (map.dims, map.symbols, &map.results[..]) {
            (0, 0, [bound @ AffineExpr::Constant(_)]) => writer.display(format_args!("{bound}")),
            (0, 1, [AffineExpr::Symbol(0)]) => writer.value(*operands.split_off_first()?),
            (.., results) => {
                if results.len() > 1 {
                    writer.word(combiner);
                }
                writer.attr(op.attr(key)?);
                write_inputs(writer, map, &mut operands)?;
            }
        }
    }
    match writer.ctx.as_int(op.attr(key::STEP)?)? {
        1 => {}
        step => writer.display(format_args!(" step {step}")),
    }
    if !carried.is_empty() {
        writer.text(" iter_args");
        write_assignments(writer, carried, operands);
        write_results(writer, op)?;
    }
    writer.region(region, Entry::Implied, Some(affine::YIELD));
    Some(())
}

fn read_parallel(parser: &mut Parser, op: &mut Draft) -> Parse {
    let (ctx, counters) = (parser.ctx, read_counters(parser)?);
    for (label, combiner, map_key, groups_key) in PARALLEL_BOUNDS {
        parser.literal(label)?;
        let (map, inputs, groups) = parser.map_of_operands(")", Some(combiner))?;
        op.operands.extend(inputs);
        set_map(parser, op, map_key, map);
        let bytes: Vec<u8> = groups.iter().flat_map(|&it| (it as i32).to_le_bytes()).collect();
        let ty = ctx.tensor([groups.len() as i64], Type::I32);
        op.attrs.set(groups_key, ctx.dense_attr(ty, bytes));
    }
    let mut lists = [vec![1; counters.len()], Vec::new()];
    if parser.eat_word("step") {
        parser.expect("(")?;
        lists[0] = parser.collect_until(")", |parser| parser.integer())?;
    }
    if parser.eat_word("reduce") {
        parser.expect("(")?;
        lists[1] = parser.collect_until(")", |parser| {
            let (here, name) = (**parser, parser.string()?);
            let number = PARALLEL_REDUCTIONS.iter().position(|it| it.0 == name);
            number
                .map_or_else(|| here.expected("a reduction, such as \"addf\""), |it| Ok(it as i64))
        })?;
    }
    for (key, list) in [key::STEPS, key::REDUCTIONS].into_iter().zip(lists) {
        op.attrs.set(key, ctx.array_attr(list.iter().map(|&it| ctx.int_attr(it, Type::I64))));
    }
    parser.pieces(&[RESULTS], op)?;
    let region = parser.region_ending_in(affine::YIELD, op, &counters)?;
    op.regions.push(region);
    Ok(())
}

fn write_parallel(writer: &mut Writer, op: &OpView) -> Written {
    let (ctx, region, mut operands) = (writer.ctx, op.region(0)?, op.operands);
    write_indices(writer, writer.entry_args(region)?, ROUND);
    for (label, combiner, map_key, groups_key) in PARALLEL_BOUNDS {
        writer.text(label);
        let map = map_of(writer, op, map_key)?;
        let (inputs, mut results) = (operands.split_off(..map.input_count())?, &map.results[..]);
        for (position, length) in ctx.as_ints(op.attr(groups_key)?)?.into_iter().enumerate() {
            writer.text(if position > 0 { ", " } else { "" });
            let [word, open, close] = if length == 1 { [""; 3] } else { [combiner, "(", ")"] };
            writer.out.extend([word, open]);
            write_in_place(writer, map, results.split_off(..length as usize)?, inputs)?;
            writer.text(close);
        }
        writer.text(")");
    }
    let steps = ctx.as_ints(op.attr(key::STEPS)?)?;
    if steps.iter().any(|&step| step != 1) {
        write_mixed(writer, &steps, &mut std::iter::empty(), [" step (", ")"])?;
    }
    let name = |&it: &i64| Some(format!("\"{}\"", PARALLEL_REDUCTIONS.get(it as usize)?.0));
    let names: Option<Vec<_>> = ctx.as_ints(op.attr(key::REDUCTIONS)?)?.iter().map(name).collect();
    if !op.results.is_empty() {
        writer.display(format_args!(" reduce ({})", names?.join(", ")));
    }
    write_results(writer, op)?;
    writer.region(region, Entry::Implied, Some(affine::YIELD));
    Some(())
}

fn read_delinearize(parser: &mut Parser, op: &mut Draft) -> Parse {
    read_operand(parser, op, Type::INDEX)?;
    parser.expect_word("into")?;
    read_mixed(parser, op, key::STATIC_BASIS, ROUND).map(drop)
}

fn write_delinearize(writer: &mut Writer, op: &OpView) -> Written {
    let mut operands = op.operands.iter().copied();
    writer.value(operands.next()?);
    let basis = writer.ctx.as_ints(op.attr(key::STATIC_BASIS)?)?;
    write_mixed(writer, &basis, &mut operands, [" into (", ")"])
}

fn read_linearize(parser: &mut Parser, op: &mut Draft) -> Parse {
    let digits = read_indices(parser, op, SQUARE)?;
    parser.expect_word("by")?;
    let dynamic = read_mixed(parser, op, key::STATIC_BASIS, ROUND)?;
    set_segments(parser, op, &[digits, dynamic]);
    Ok(())
}

fn write_linearize(writer: &mut Writer, op: &OpView) -> Written {
    let basis = writer.ctx.as_ints(op.attr(key::STATIC_BASIS)?)?;
    let dynamic = basis.iter().filter(|&&size| size == plainc_ir::types::DYNAMIC).count();
    let (digits, sizes) = op.operands.split_at(op.operands.len().checked_sub(dynamic)?);
    write_indices(writer, digits, SQUARE);
    write_mixed(writer, &basis, &mut sizes.iter().copied(), [" by (", ")"])
}
