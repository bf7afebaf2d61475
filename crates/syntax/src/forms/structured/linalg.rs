//! The forms of `linalg`.

use plainc_ir::ops::{
    Iteration, LinalgFamily, LoopsFamily as F, Structure, implied_region, keyword_of, linalg,
};
use plainc_ir::types::builtin::Tensor;
use plainc_ir::{Attr, Block, Context, Cursor, Name, OpKind, OpSpec, Type, Value, key};

use crate::forms::Piece::{self, *};
use crate::forms::upstream::{COLON, SQUARE, read_mixed, set_segments};
use crate::forms::{Form, Present, core};
use crate::parser::{Draft, Parser};
use crate::printer::{Entry, OpView, Writer, Written};
use crate::scanner::Parse;

const OPERANDS: Piece =
    custom!(read_operands, write_operands, key::OPERAND_SEGMENT_SIZES, key::MEMOIZED_INDEXING_MAPS);
const RESULTS: Piece = custom!(read_results, write_results);
const IMPLIED_REGION: Piece = custom!(read_implied_region, |_, _| Some(()));
const MAPS: Piece = custom!(read_maps, write_maps, key::INDEXING_MAPS);
const DIMENSIONS: Form = &[Text(" dimensions = "), list!(key::DIMENSIONS)];

#[rustfmt::skip]
pub(super) fn loops(family: F) -> Form {
    match family {
        F::Generic => &[
            custom!(read_traits, write_traits, key::INDEXING_MAPS, key::ITERATOR_TYPES), OPERANDS,
            custom!(read_generic_region, write_generic_region), RESULTS,
        ],
        F::Map => &[custom!(|parser, op| read_combined(parser, op, &[]), |writer, op| write_combined(writer, op, &[]))],
        F::Reduce => &[custom!(
            |parser, op| read_combined(parser, op, DIMENSIONS),
            |writer, op| write_combined(writer, op, DIMENSIONS),
            key::DIMENSIONS
        )],
        F::Transpose => &[
            OPERANDS, Text(" permutation = "), list!(key::PERMUTATION), Attributes, IMPLIED_REGION,
        ],
        F::Broadcast => &[
            OPERANDS, Text(" dimensions = "), list!(key::DIMENSIONS), Attributes, IMPLIED_REGION,
        ],
        F::Elementwise => &[
            Text("kind="), Attr(key::KIND), MAPS, Attributes, OPERANDS, RESULTS, IMPLIED_REGION,
        ],
        _ => &[MAPS, Attributes, OPERANDS, RESULTS, IMPLIED_REGION],
    }
}

#[rustfmt::skip]
pub(super) fn form(kind: OpKind, family: LinalgFamily) -> Form {
    match family {
        LinalgFamily::Yield if kind == linalg::YIELD => core::RETURN,
        LinalgFamily::Yield => &[Operand(0), Attributes, COLON, TypeOf(0)],
        LinalgFamily::Index => &[integer!(key::DIM), Attributes, COLON, ResultType],
        LinalgFamily::Softmax => &[
            Attributes, Text(" dimension("), integer!(key::DIMENSION), Text(") ins("), Operand(0),
            COLON, TypeOf(0), Text(") outs("), Operand(1), COLON, TypeOf(1), Text(")"), RESULTS,
        ],
        LinalgFamily::Pack | LinalgFamily::Unpack => &[
            // The destination is written later, and its place is kept until then.
            Operand(0), custom!(read_padding, write_padding),
            Maybe(Present::Attr(key::OUTER_DIMS_PERM), &[
                Text(" outer_dims_perm = "), list!(key::OUTER_DIMS_PERM),
            ]),
            Text(" inner_dims_pos = "), list!(key::INNER_DIMS_POS), Text(" inner_tiles = "),
            list!(key::STATIC_INNER_TILES), Text(" into "), Operand(1),
            custom!(count_tiles, |_, _| Some(()), key::OPERAND_SEGMENT_SIZES), Attributes, COLON,
            TypeOf(0), Text(" -> "), TypeOf(1), GivesTypeOf(1),
        ],
    }
}

/// Whether MLIR tells the op's inputs from its outputs by `operandSegmentSizes`, and spells out
/// its results. The other ops have a result for each output that is a tensor.
fn has_segments(kind: OpKind) -> bool {
    !matches!(kind, linalg::MAP | linalg::REDUCE | linalg::TRANSPOSE | linalg::BROADCAST)
}

fn read_operands(parser: &mut Parser, op: &mut Draft) -> Parse {
    let inputs = read_group(parser, op, "ins")?;
    let outputs = read_group(parser, op, "outs")?;
    if has_segments(op.kind) {
        set_segments(parser, op, &[inputs, outputs]);
    } else {
        let ctx = parser.ctx;
        let types = op.operands[inputs..].iter().map(|&output| parser.body().ty(output));
        op.results = types.filter(|&ty| ctx.is::<Tensor>(ty)).collect();
    }
    Ok(())
}

/// Reads `word(operands : types)`, if it is next, and says how many operands there were.
pub(super) fn read_group(parser: &mut Parser, op: &mut Draft, word: &str) -> Parse<usize> {
    if !parser.eat_word(word) {
        return Ok(0);
    }
    parser.expect("(")?;
    let values = parser.values()?;
    if parser.eat(":") || !values.is_empty() {
        parser.types_of(&values)?;
    }
    op.operands.extend_from_slice(&values);
    parser.expect(")").map(|()| values.len())
}

pub(super) fn write_group(writer: &mut Writer, word: &str, values: &[Value]) {
    if !values.is_empty() {
        writer.spaced(word);
        writer.text("(");
        writer.values(values);
        writer.text(" : ");
        writer.types_of(values);
        writer.text(")");
    }
}

fn structure(writer: &Writer, op: &OpView, attrs: &[(Name, Attr)]) -> Option<Structure> {
    let types: Vec<Type> = op.operands.iter().map(|&it| writer.type_of(it)).collect();
    Structure::of(writer.ctx, op.kind, attrs, &types).ok()
}

fn write_operands(writer: &mut Writer, op: &OpView) -> Written {
    let (inputs, outputs) = op.operands.split_at(structure(writer, op, op.attrs)?.inputs);
    write_group(writer, " ins", inputs);
    write_group(writer, " outs", outputs);
    Some(())
}

/// Attributes may also come here, as they do in `linalg.contract`.
fn read_results(parser: &mut Parser, op: &mut Draft) -> Parse {
    parser.attributes(&mut op.attrs)?;
    if parser.eat("->") {
        op.results.extend(parser.result_types()?);
    }
    Ok(())
}

fn write_results(writer: &mut Writer, op: &OpView) -> Written {
    if !op.results.is_empty() {
        writer.text(" -> ");
        writer.result_types(&op.results);
    }
    Some(())
}

fn read_implied_region(parser: &mut Parser, op: &mut Draft) -> Parse {
    let region = implied_region(&mut cursor(parser, op), op).or_else(|error| op.error(error))?;
    op.regions.push(region);
    Ok(())
}

/// A cursor that is only for building regions.
fn cursor<'p>(parser: &'p mut Parser, op: &Draft) -> Cursor<'p> {
    Cursor { ctx: parser.ctx, body: parser.body(), block: Block::from_u32(0), loc: op.loc }
}

fn read_maps(parser: &mut Parser, op: &mut Draft) -> Parse {
    if parser.eat_word("indexing_maps") {
        parser.pieces(&[Text("="), Attr(key::INDEXING_MAPS)], op)?;
    }
    Ok(())
}

/// Leaves out the maps that the op would have anyway.
fn write_maps(writer: &mut Writer, op: &OpView) -> Written {
    let others: Vec<_> = op.attrs.iter().copied().filter(|it| it.0 != key::INDEXING_MAPS).collect();
    if structure(writer, op, op.attrs) == structure(writer, op, &others) {
        return Some(());
    }
    writer.pieces(&[Text(" indexing_maps = "), Attr(key::INDEXING_MAPS)], op)
}

/// `iterator_types`, with each entry passed through `spell`.
fn respell(ctx: &Context, list: Attr, spell: impl Fn(Attr) -> Option<Attr>) -> Option<Attr> {
    let entries: Option<Vec<Attr>> = ctx.as_array(list)?.iter().copied().map(spell).collect();
    Some(ctx.array_attr(entries?))
}

/// The dictionary that starts a `linalg.generic`, which may be an alias.
fn read_traits(parser: &mut Parser, op: &mut Draft) -> Parse {
    let ctx = parser.ctx;
    if parser.peek() == b'#' {
        let Some(traits) = ctx.as_dict(parser.attr()?) else {
            return op.error("expected a dictionary with its maps and iterator types");
        };
        op.attrs = traits.clone();
    } else {
        parser.expect("{")?;
        parser.entries_until("}", &mut op.attrs)?;
    }
    let as_enum = |entry| Some(Iteration::of(ctx, entry)?.attr(ctx));
    if let Some(list) = op.attrs.get(key::ITERATOR_TYPES).and_then(|it| respell(ctx, it, as_enum)) {
        op.attrs.set(key::ITERATOR_TYPES, list);
    }
    Ok(())
}

fn write_traits(writer: &mut Writer, op: &OpView) -> Written {
    let ctx = writer.ctx;
    let as_string = |entry| Some(ctx.string_attr(keyword_of(ctx, entry)?));
    let iterators = respell(ctx, op.attr(key::ITERATOR_TYPES)?, as_string)?;
    let maps = op.attr(key::INDEXING_MAPS)?;
    writer.dictionary(&[(key::INDEXING_MAPS, maps), (key::ITERATOR_TYPES, iterators)]);
    Some(())
}

fn read_generic_region(parser: &mut Parser, op: &mut Draft) -> Parse {
    if parser.eat_word("attrs") {
        parser.literal("= {")?;
        parser.entries_until("}", &mut op.attrs)?;
    }
    let region = parser.region(op.kind, &[])?;
    op.regions.push(region);
    Ok(())
}

fn write_generic_region(writer: &mut Writer, op: &OpView) -> Written {
    writer.other_attributes(op, " attrs = ");
    writer.region(op.region(0)?, Entry::Labelled, None);
    Some(())
}

/// `linalg.map` or `linalg.reduce`, with a region or with the name of the one op in it.
fn read_combined(parser: &mut Parser, op: &mut Draft, after_operands: Form) -> Parse {
    let mut combiner = None;
    if parser.eat("{") {
        let here = **parser;
        let Some(kind) = OpKind::named(&parser.key()?).filter(|kind| !kind.is_item()) else {
            return here.expected("the name of an op on numbers");
        };
        parser.attributes(&mut combiner.insert(OpSpec::new(kind, op.loc)).attrs)?;
        parser.expect("}")?;
    }
    read_operands(parser, op)?;
    parser.pieces(after_operands, op)?;
    parser.attributes(&mut op.attrs)?;
    let Some(mut combiner) = combiner else {
        parser.expect("(")?;
        let args = parser.collect_until(")", Parser::typed_argument)?;
        let region = parser.region(op.kind, &args)?;
        op.regions.push(region);
        return Ok(());
    };
    let mut at = cursor(parser, op);
    let element = |&operand: &Value| Structure::shape(at.ctx, at.ty(operand)).1;
    let elements: Vec<Type> = op.operands.iter().map(element).collect();
    let region = at.region(&elements, |at| {
        combiner.operands = at.body.args(at.block).into();
        combiner.results.extend(elements.last().copied());
        // A reduction has its running value first, and a map does not read its output.
        if let (Some(output), linalg::REDUCE) = (combiner.operands.pop(), op.kind) {
            combiner.operands.insert(0, output);
        }
        let combined = at.append(&combiner);
        let results: Vec<Value> = at.body.results(combined).collect();
        at.op(linalg::YIELD).operands(&results).build();
    });
    op.regions.push(region);
    Ok(())
}

fn write_combined(writer: &mut Writer, op: &OpView, after_operands: Form) -> Written {
    write_operands(writer, op)?;
    writer.pieces(after_operands, op)?;
    writer.other_attributes(op, " ");
    writer.text(" (");
    for (position, &arg) in writer.entry_args(op.region(0)?)?.iter().enumerate() {
        writer.text(if position > 0 { ", " } else { "" });
        writer.value(arg);
        writer.text(": ");
        writer.types_of(&[arg]);
    }
    writer.text(")");
    writer.region(op.region(0)?, Entry::Implied, None);
    Some(())
}

fn read_padding(parser: &mut Parser, op: &mut Draft) -> Parse {
    let source = op.operands[0];
    op.operands.push(source);
    read_group(parser, op, "padding_value").map(drop)
}

/// How many operands give the sizes of tiles.
fn dynamic_tiles(ctx: &Context, tiles: Option<Attr>) -> usize {
    let tiles = tiles.and_then(|tiles| ctx.as_ints(tiles)).unwrap_or_default();
    tiles.into_iter().filter(|&tile| tile == plainc_ir::types::DYNAMIC).count()
}

fn write_padding(writer: &mut Writer, op: &OpView) -> Written {
    let tiles = dynamic_tiles(writer.ctx, op.attr(key::STATIC_INNER_TILES));
    let padding = op.operands.get(2..op.operands.len().checked_sub(tiles)?)?;
    write_group(writer, " padding_value", padding);
    Some(())
}

fn count_tiles(parser: &mut Parser, op: &mut Draft) -> Parse {
    if matches!(op.kind, linalg::PACK | plainc_ir::ops::tensor::PACK) {
        let tiles = dynamic_tiles(parser.ctx, op.attrs.get(key::STATIC_INNER_TILES));
        let padding = (op.operands.len() - 2).saturating_sub(tiles);
        set_segments(parser, op, &[1, 1, padding, tiles]);
    }
    Ok(())
}
