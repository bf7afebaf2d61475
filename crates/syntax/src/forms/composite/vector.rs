//! The forms of the `vector` ops that do not touch memory.

use plainc_ir::ops::{VectorFamily as F, enum_case, vector};
use plainc_ir::types::builtin::Vector;
use plainc_ir::{Name, OpKind, OpSpec, key};

use super::{CAST, case_attr, operand_type, read_case, transfers, write_case};
use crate::forms::Piece::{self, *};
use crate::forms::upstream::arith::{FASTMATH, SHARED_TYPE};
use crate::forms::upstream::{COLON, SQUARE, read_mixed, write_mixed};
use crate::forms::{Form, Present, core};
use crate::parser::{Draft, Parser};
use crate::printer::{Entry, OpView, Writer, Written};
use crate::scanner::Parse;

/// `[1, %i]`, as the attribute `$key`. Its operands follow the first `$skipped`.
macro_rules! list {
    ($key:expr, $skipped:literal) => {
        custom!(
            |parser, op| read_mixed(parser, op, $key, SQUARE).map(drop),
            |writer, op| write_list(writer, op, $key, $skipped),
            $key
        )
    };
}

/// `<word>`, as the attribute `$key`, which is `$name<word>` in full.
macro_rules! case {
    ($key:expr, $name:literal) => {
        custom!(
            |parser, op| read_bracketed_case(parser, op, $key, $name),
            |writer, op| {
                writer.text("<");
                write_case(writer, op, $key).map(|()| writer.text(">"))
            },
            $key
        )
    };
}

const KIND: Piece = case!(key::KIND, "vector.kind");
const COMMA: Piece = Text(", ");
/// MLIR reads the comma before an optional operand even if no operand follows.
const SPARE_COMMA: Piece = custom!(
    |parser, _| {
        parser.eat(",");
        Ok(())
    },
    |_, _| Some(())
);
const INTO: Piece = Text(" into ");
const SPACE: Piece = Text(" ");

#[rustfmt::skip]
pub(super) fn form(kind: OpKind, family: F) -> Form {
    match family {
        F::Broadcast if kind == vector::SPLAT => &[Operand(0), Attributes, COLON, ResultType],
        F::Broadcast | F::ShapeCast | F::Bitcast | F::TypeCast | F::ExtractSlice => CAST,
        F::Extract => &[
            Operand(0), list!(key::STATIC_POSITION, 1), Attributes, COLON, ResultType, Text(" from "), TypeOf(0),
        ],
        F::Insert => &[
            FirstOperands(2), list!(key::STATIC_POSITION, 2), Attributes, COLON, TypeOf(0), INTO, TypeOf(1),
            GivesTypeOf(1),
        ],
        F::Element if kind == vector::EXTRACTELEMENT => &[
            Operand(0), Text("["), Maybe(Present::Operand(1), &[Operand(1), COLON, TypeOf(1)]), Text("]"),
            Attributes, COLON, TypeOf(0), Infers(|ctx, _, ty| Some(ctx.shape(ty)?.1)),
        ],
        F::Element => &[
            FirstOperands(2), Text("["), Maybe(Present::Operand(2), &[Operand(2), COLON, TypeOf(2)]), Text("]"),
            Attributes, COLON, TypeOf(1), GivesTypeOf(1),
        ],
        F::InsertSlice => &[FirstOperands(2), Attributes, COLON, TypeOf(0), INTO, TypeOf(1), GivesTypeOf(1)],
        F::Transpose => &[
            Operand(0), COMMA, list!(key::PERMUTATION, 1), Attributes, COLON, TypeOf(0), Text(" to "), ResultType,
        ],
        F::Shuffle => &[
            FirstOperands(2), SPACE, list!(key::MASK, 2), Attributes, COLON, TypesFrom(0),
            custom!(infer_shuffled, |_, _| Some(())),
        ],
        F::Interleave => &[FirstOperands(2), Attributes, COLON, SHARED_TYPE, Text(" -> "), ResultType],
        F::Deinterleave => &[
            Operand(0), Attributes, COLON, TypeOf(0), Text(" -> "), ResultType,
            custom!(repeat_result, |_, _| Some(())),
        ],
        F::FromElements | F::CreateMask | F::Step => &[OperandsFrom(0), Attributes, COLON, ResultType],
        F::ToElements => &[Operand(0), Attributes, COLON, TypeOf(0), custom!(infer_lanes, |_, _| Some(()))],
        F::ConstantMask => &[list!(key::MASK_DIM_SIZES, 0), Attributes, COLON, ResultType],
        F::Fma => &[FirstOperands(3), Attributes, COLON, SHARED_TYPE, GivesTypeOf(0)],
        F::Reduction => &[
            KIND, COMMA, OperandsFrom(0), SPARE_COMMA, FASTMATH, Attributes, COLON, TypeOf(0), INTO, ResultType,
        ],
        F::MultiReduction => &[
            KIND, COMMA, FirstOperands(2), Attributes, SPACE, list!(key::REDUCTION_DIMS, 2), COLON, TypeOf(0),
            Text(" to "), ResultType,
        ],
        F::Scan => &[KIND, COMMA, FirstOperands(2), Attributes, COLON, TypesFrom(0), GivesTypeOf(0), GivesTypeOf(1)],
        F::Contract => &[
            custom!(read_traits, write_traits, key::INDEXING_MAPS, key::ITERATOR_TYPES, key::KIND), SPACE,
            FirstOperands(3), Attributes, COLON, TypeOf(0), COMMA, TypeOf(1), INTO, ResultType,
        ],
        F::OuterProduct => &[
            OperandsFrom(0), Attributes, COLON, TypeOf(0), COMMA, TypeOf(1),
            custom!(infer_outer_product, |_, _| Some(())),
        ],
        F::Access(access) => transfers::form(access),
        F::Mask => &[
            OperandsFrom(0), custom!(read_masked, write_masked), Attributes, COLON, TypeOf(0),
            crate::forms::upstream::control::RESULTS,
        ],
        F::Yield => core::RETURN,
        F::Print => &[
            Maybe(Present::Operand(0), &[Operand(0), COLON, TypeOf(0)]),
            Maybe(Present::Attr(key::STRING_LITERAL), &[Text(" str "), String(key::STRING_LITERAL)]),
            Maybe(Present::Attr(key::PUNCTUATION), &[
                Text(" punctuation "), case!(key::PUNCTUATION, "vector.punctuation"),
            ]),
            Attributes,
        ],
    }
}

fn write_list(writer: &mut Writer, op: &OpView, key: Name, skipped: usize) -> Written {
    let entries = writer.ctx.as_ints(op.attr(key)?)?;
    write_mixed(writer, &entries, &mut op.operands.iter().copied().skip(skipped), SQUARE)
}

fn read_bracketed_case(parser: &mut Parser, op: &mut Draft, key: Name, name: &str) -> Parse {
    parser.name_after(b'#');
    parser.expect("<")?;
    read_case(parser, op, key, &format!("#{name}<"))?;
    parser.expect(">")
}

fn vector_operand<'s>(parser: &mut Parser<'s>, op: &Draft, index: usize) -> Parse<&'s Vector> {
    let (ctx, ty) = (parser.ctx, operand_type(parser, op, index));
    ctx.get(ty)
        .map_or_else(|| op.error(format_args!("needs a vector, but got '{}'", ctx.show(ty))), Ok)
}

fn infer_shuffled(parser: &mut Parser, op: &mut Draft) -> Parse {
    let Vector { shape, element } = vector_operand(parser, op, 0)?;
    let rows =
        op.attrs.get(key::MASK).and_then(|mask| parser.ctx.as_ints(mask)).unwrap_or_default();
    let shape = [&[rows.len() as i64], shape.get(1..).unwrap_or_default()].concat();
    op.results.push(parser.ctx.intern(Vector { shape, element: *element }));
    Ok(())
}

fn infer_outer_product(parser: &mut Parser, op: &mut Draft) -> Parse {
    let Vector { shape, element } = vector_operand(parser, op, 0)?;
    let columns = vector_operand(parser, op, 1).map_or(&[][..], |other| &other.shape);
    op.results
        .push(parser.ctx.intern(Vector { shape: [shape, columns].concat(), element: *element }));
    Ok(())
}

fn repeat_result(_: &mut Parser, op: &mut Draft) -> Parse {
    let first = op.results.first().copied();
    op.results.extend(first);
    Ok(())
}

fn infer_lanes(parser: &mut Parser, op: &mut Draft) -> Parse {
    /// So few words could otherwise ask for any number of results.
    const MOST_RESULTS: u64 = 1 << 12;
    let (ctx, element) = (parser.ctx, vector_operand(parser, op, 0)?.element);
    match ctx.element_count(operand_type(parser, op, 0)).filter(|&count| count <= MOST_RESULTS) {
        Some(count) => op.results.extend((0..count).map(|_| element)),
        None => return op.error(format_args!("is past the limit of {MOST_RESULTS} lanes")),
    }
    Ok(())
}

/// The dictionary that a contraction starts with, which has its iterator types as strings.
fn read_traits(parser: &mut Parser, op: &mut Draft) -> Parse {
    let (ctx, traits) = (parser.ctx, parser.attr()?);
    let Some(traits) = ctx.as_dict(traits) else { return op.error("needs a dictionary of traits") };
    op.attrs = traits.clone();
    if let Some(types) = traits.get(key::ITERATOR_TYPES).and_then(|types| ctx.as_array(types)) {
        let case =
            |&it| ctx.as_str(it).map_or(it, |word| case_attr(ctx, "#vector.iterator_type<", word));
        op.attrs.set(key::ITERATOR_TYPES, ctx.array_attr(types.iter().map(case)));
    }
    Ok(())
}

fn write_traits(writer: &mut Writer, op: &OpView) -> Written {
    let ctx = writer.ctx;
    let types = ctx.as_array(op.attr(key::ITERATOR_TYPES).filter(|_| op.operands.len() == 3)?)?;
    let types: Option<Vec<_>> =
        types.iter().map(|&it| Some(ctx.string_attr(enum_case(ctx, it)?))).collect();
    writer.dictionary(&[
        (key::INDEXING_MAPS, op.attr(key::INDEXING_MAPS)?),
        (key::ITERATOR_TYPES, ctx.array_attr(types?)),
        (key::KIND, op.attr(key::KIND).unwrap_or_else(|| case_attr(ctx, "#vector.kind<", "add"))),
    ]);
    Some(())
}

/// The region may leave out that it yields the results of its op.
fn read_masked(parser: &mut Parser, op: &mut Draft) -> Parse {
    let region = parser.region(op.kind, &[])?;
    let (block, body) = (parser.last_block(region), parser.body());
    if body.terminator(block).is_none() {
        let mut end = OpSpec::new(vector::YIELD, op.loc);
        end.operands.extend(body.ops(block).last().into_iter().flat_map(|&it| body.results(it)));
        let end = body.create_op(&end);
        body.ops_mut(block).push(end);
    }
    op.regions.push(region);
    Ok(())
}

fn write_masked(writer: &mut Writer, op: &OpView) -> Written {
    writer.region(op.region(0)?, Entry::Implied, None);
    Some(())
}
