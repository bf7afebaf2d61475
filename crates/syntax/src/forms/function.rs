//! The signature and body of a function, which several dialects write alike.

use plainc_ir::ops::vm;
use plainc_ir::{Attr, AttrKind, Attrs, Body, Context, Name, Type, key};

use super::Piece::{self, *};
use crate::parser::{Argument, Draft, Parser};
use crate::printer::{OpView, Writer, Written};
use crate::scanner::Parse;

pub(super) const FUNCTION: super::Form = &[Visibility, SymbolName, SIGNATURE_AND_BODY];

/// `(%a: i32) -> i32 attributes {...} { ... }`, where a declaration has only types and no body.
/// An import keeps the names of its parameters, and marks the variadic ones with `...`.
pub(super) const SIGNATURE_AND_BODY: Piece =
    custom!(read, write, key::FUNCTION_TYPE, key::ARG_ATTRS, key::RES_ATTRS);

fn read<'s>(parser: &mut Parser<'s>, op: &mut Draft) -> Parse {
    let ctx = parser.ctx;
    let is_import = op.kind == vm::IMPORT;
    let mut named: Vec<Argument<'s>> = Vec::new();
    parser.expect("(")?;
    let inputs = parser.collect_until(")", |parser| {
        let argument = (parser.peek() == b'%').then(|| parser.typed_argument()).transpose()?;
        let ty = argument.map_or_else(|| parser.ty(), |argument| Ok(argument.ty))?;
        let mut attrs = Attrs::default();
        match argument {
            Some(argument) if is_import => attrs.set(key::VM_NAME, ctx.string_attr(argument.name)),
            _ => named.extend(argument),
        }
        if is_import && parser.eat("...") {
            attrs.set(key::VM_VARIADIC, ctx.unit_attr());
        }
        parser.attributes(&mut attrs)?;
        parser.trailing_location().map(|_| (ty, attrs))
    })?;
    if !named.is_empty() && named.len() != inputs.len() {
        return op.error("must name all of its parameters or none");
    }
    let results = if parser.eat("->") { read_results(parser)? } else { Vec::new() };
    let types = |list: &[(Type, Attrs)]| list.iter().map(|it| it.0).collect::<Vec<_>>();
    op.attrs.set(key::FUNCTION_TYPE, ctx.type_attr(ctx.function(types(&inputs), types(&results))));
    for (key, list) in [(key::ARG_ATTRS, inputs), (key::RES_ATTRS, results)] {
        if list.iter().any(|(_, attrs)| !attrs.0.is_empty()) {
            let dictionaries = list.into_iter().map(|(_, attrs)| ctx.attr(AttrKind::Dict(attrs)));
            op.attrs.set(key, ctx.array_attr(dictionaries));
        }
    }
    parser.pieces(&[Properties(&[]), AttributesAfterKeyword], op)?;
    if parser.is_at_brace() {
        op.content = parser.function_body(op.kind, &named)?;
        if matches!(op.content, plainc_ir::Content::None) {
            return op.error("expected non-empty function body");
        }
    }
    Ok(())
}

fn read_results(parser: &mut Parser) -> Parse<Vec<(Type, Attrs)>> {
    if !parser.eat("(") {
        return Ok(vec![(parser.ty()?, Attrs::default())]);
    }
    parser.collect_until(")", |parser| {
        let (ty, mut attrs) = (parser.ty()?, Attrs::default());
        parser.attributes(&mut attrs).map(|()| (ty, attrs))
    })
}

fn write(writer: &mut Writer, op: &OpView) -> Written {
    let (ctx, item) = (writer.ctx, op.item?);
    let signature = item.signature(ctx)?;
    let params = item.body().map(|body| body.blocks(Body::ROOT).first().map(|&it| body.args(it)));
    let params = params.map_or(Some(None), |params| params.map(Some))?;
    let param_attrs = dictionaries(ctx, op.attr(key::ARG_ATTRS), signature.inputs.len())?;
    writer.text("(");
    for (index, (&ty, mut attrs)) in signature.inputs.iter().zip(param_attrs).enumerate() {
        writer.text(if index > 0 { ", " } else { "" });
        if let Some(params) = params {
            writer.value(*params.get(index)?);
            writer.text(": ");
        }
        let mut take = |key: Name| (op.kind == vm::IMPORT).then(|| attrs.remove(key)).flatten();
        if let Some(name) = take(key::VM_NAME) {
            let name = ctx.as_str(name).filter(|name| crate::printer::is_value_name(name))?;
            writer.display(format_args!("%{name} : "));
        }
        let is_variadic = take(key::VM_VARIADIC).is_some();
        writer.ty(ty);
        writer.text(if is_variadic { " ..." } else { "" });
        write_dictionary(writer, &attrs);
    }
    writer.text(")");
    write_results(writer, &signature.results, op.attr(key::RES_ATTRS))?;
    writer.other_attributes(op, " attributes ");
    if params.is_some() {
        writer.region(Body::ROOT, crate::printer::Entry::Implied, None);
    }
    Some(())
}

fn write_results(writer: &mut Writer, results: &[Type], attrs: Option<Attr>) -> Written {
    let attrs = dictionaries(writer.ctx, attrs, results.len())?;
    if attrs.iter().any(|attrs| !attrs.0.is_empty()) {
        writer.text(" -> (");
        for (index, (&ty, attrs)) in results.iter().zip(&attrs).enumerate() {
            writer.text(if index > 0 { ", " } else { "" });
            writer.ty(ty);
            write_dictionary(writer, attrs);
        }
        writer.text(")");
    } else if !results.is_empty() {
        writer.text(" -> ");
        writer.result_types(results);
    }
    Some(())
}

fn write_dictionary(writer: &mut Writer, attrs: &Attrs) {
    if !attrs.0.is_empty() {
        writer.text(" ");
        writer.dictionary(&attrs.0);
    }
}

/// The attributes of each of `count` parameters or results.
fn dictionaries(ctx: &Context, list: Option<Attr>, count: usize) -> Option<Vec<Attrs>> {
    let Some(list) = list else { return Some(vec![Attrs::default(); count]) };
    let list = ctx.as_array(list).filter(|list| list.len() == count)?;
    list.iter().map(|&attrs| ctx.as_dict(attrs).cloned()).collect()
}
