//! Globals, and the data members of classes.

use std::fmt::Write;

use plainc_ir::types::Role;
use plainc_ir::types::c::{AddressSpace, Qualifiers};
use plainc_ir::types::emitc::Array;
use plainc_ir::{Attr, AttrKind, Item, Language, OpenClVersion, Type, key};

use super::{Piece, Shared};
use crate::literal::{Literals, Site, value_of};
use crate::names::symbols::{Linkage, Scope, SymbolId};
use crate::needs::{Feature, Needs};
use crate::types::{Class, Types};
use crate::{data, text};

/// Prints the global or field `id` at column `indent`.
pub(super) fn print(
    shared: &Shared,
    types: &mut Types,
    id: SymbolId,
    scope: Scope,
    indent: usize,
) -> Result<Piece, String> {
    let (ctx, symbol) = (shared.ctx, &shared.symbols.list[id]);
    let (item, string) = (symbol.item, shared.string_data(id));
    let own = item.ty(ctx).ok_or("this global has no type")?;
    let padded = string.map_or(own, |bytes| ctx.array([bytes.len() as i64 + 1], Type::U8));
    let ty = qualify(shared, types, item, padded)?;
    let ty = types.get(ty);
    let declarator = types[ty].spelling.as_ref().map_err(Clone::clone)?.declare(&symbol.name);
    let (interface, is_const) = (types[ty].needs.clone(), types[ty].qualifiers.is_const);
    let storage = if symbol.linkage == Linkage::Internal { "static" } else { "extern" };
    let declaration = format!("{storage} {declarator};\n");
    let mut piece = Piece { declaration, needs: interface.clone(), interface, ..Piece::default() };
    if symbol.linkage == Linkage::Imported {
        return Ok(piece);
    }
    ctx.check_role(types[ty].ty, Role::Global, shared.options.language)?;
    let is_cpp = shared.options.language == Language::Cpp;
    let mut head = " ".repeat(indent);
    head.push_str(match symbol.linkage {
        Linkage::Internal => "static ",
        Linkage::Exported if is_cpp && is_const => "extern ",
        _ => "",
    });
    placement(shared, item, &mut head, &mut piece.needs)?;
    head.push_str(&declarator);
    let value = match string {
        Some(bytes) => {
            piece.needs.features.insert(Feature::Extension);
            data::string(bytes)
        }
        None => match (item.attr(key::INITIAL_VALUE), item.attr(key::PLAINC_INITIALISER)) {
            (Some(value), _) => initialiser(shared, types, value, own, indent, &mut piece.needs)?,
            (_, Some(pieces)) => joined(shared, types, pieces, scope, &mut piece.needs)?,
            _ => Vec::new(),
        },
    };
    head.push_str(match (value.is_empty(), string) {
        (true, _) if is_cpp && is_const => "{}",
        (true, _) if types[ty].needs_initialiser(ctx) && shared.options.language != Language::C => {
            (types[ty].class != Class::Unknown)
                .then_some(" = {0}")
                .ok_or("a global of this type needs an initial value")?
        }
        (true, _) => "",
        (false, Some(_)) => " =",
        (false, None) => " = ",
    });
    piece.text = [head].into_iter().chain(value).chain([";\n".to_owned()]).collect();
    Ok(piece)
}

/// `ty` with the qualifiers that the global `item` has.
fn qualify(shared: &Shared, types: &mut Types, item: &Item, ty: Type) -> Result<Type, String> {
    let known = types.get(ty);
    let own = types[known].qualifiers;
    let is_const = item.has(key::CONST_SPECIFIER) && !own.is_const;
    let added = match shared.options.language {
        Language::OpenCl(_) if own.space == AddressSpace::Constant => Qualifiers::NONE,
        Language::OpenCl(_)
            if own.space == AddressSpace::Unstated && (is_const || own.is_const) =>
        {
            Qualifiers::in_space(AddressSpace::Constant)
        }
        Language::OpenCl(OpenClVersion::V1_2) => {
            return Err("a global must be constant in OpenCL C 1.2; others need version 2.0".into());
        }
        _ => Qualifiers { is_const, ..Qualifiers::NONE },
    };
    Ok(shared.ctx.qualified(ty, added))
}

/// Appends what says where the global `item` lies in memory.
fn placement(
    shared: &Shared,
    item: &Item,
    out: &mut String,
    needs: &mut Needs,
) -> Result<(), String> {
    if let Some(align) = super::alignment(shared.ctx, item.attr(key::PLAINC_ALIGN), needs)? {
        let _ = write!(out, "PLAINC_ALIGN({align}) ");
    }
    if let Ok(section) = super::text_of(shared.ctx, item, key::PLAINC_SECTION) {
        if !text::is_identifier(section) {
            return Err(format!("{section:?} is not the name of a macro"));
        }
        needs.scan(section);
        out.extend([section, " "]);
    }
    Ok(())
}

/// The text of the `pieces` of a [`key::PLAINC_INITIALISER`], as one chunk.
fn joined(
    shared: &Shared,
    types: &mut Types,
    pieces: Attr,
    scope: Scope,
    needs: &mut Needs,
) -> Result<Vec<String>, String> {
    let ctx = shared.ctx;
    let mut pieces = ctx.as_array(pieces).ok_or("an initialiser must be a list of pieces")?.iter();
    let mut out = String::new();
    while let Some(&piece) = pieces.next() {
        let (value, ty) = match *ctx.attr_kind(piece) {
            AttrKind::Symbol(name) => {
                let id = shared.symbols.lookup(scope, name);
                let id = id.ok_or_else(|| format!("there is no symbol '{}'", ctx.text(name)))?;
                needs.symbols.insert(id);
                out.push_str(&shared.symbols.list[id].name);
                continue;
            }
            AttrKind::Opaque(_) => (piece, Type::VOID),
            AttrKind::Type(ty) if let Some(&value) = pieces.next() => (value, ty),
            _ => return Err(format!("'{}' is no piece of an initialiser", ctx.show_attr(piece))),
        };
        if ctx.is::<Array>(ty)
            && ctx.element_count(ty) != ctx.attr_type(value).and_then(|it| ctx.element_count(it))
        {
            return Err(format!(
                "an initialiser has a piece that does not fill its '{}'",
                ctx.show(ty)
            ));
        }
        out.extend(initialiser(shared, types, value, ty, 2, needs)?);
    }
    Ok(Vec::from_iter((!out.is_empty()).then_some(out)))
}

/// The initial `value` of an object of type `ty`, in chunks. There are none if it is left out.
fn initialiser(
    shared: &Shared,
    types: &mut Types,
    value: Attr,
    ty: Type,
    indent: usize,
    needs: &mut Needs,
) -> Result<Vec<String>, String> {
    let (ctx, language) = (shared.ctx, shared.options.language);
    let mut class_of = |ty| {
        let ty = types.get(ty);
        types[ty].class
    };
    let (mut out, mut literals) = (String::new(), Literals { language, needs });
    match (ctx.attr_kind(value), class_of(ty)) {
        (&AttrKind::Int(value, _), Class::Bool) => literals.bool(&mut out, value != 0),
        (&AttrKind::Int(value, _), Class::Int(int)) => {
            literals.converted_int(&mut out, value_of(value, int), int)
        }
        (&AttrKind::Int(value, _), _) => out = value.to_string(),
        (&AttrKind::Float(bits, ty), _) => literals.float(&mut out, bits, ty, Site::Initialiser),
        (AttrKind::Opaque(text), _) => {
            needs.scan_value(text);
            out.push_str(text);
        }
        (AttrKind::Dense(dense), class) => {
            let element = class_of(ctx.shape(dense.ty).map_or(Type::I8, |shape| shape.1));
            let shape = ctx.shape(ty).filter(|_| class == Class::Array).map(|shape| shape.0);
            let list = data::List::new(ctx, dense, element, shape.unwrap_or_default(), language);
            return Ok(match shape {
                Some(_) => list.array(indent, needs),
                None => list.whole(indent, needs),
            });
        }
        (AttrKind::Unit, _) => {}
        _ => return Err(format!("the value '{}' has no spelling in C", ctx.show_attr(value))),
    }
    Ok(Vec::from_iter((!out.is_empty()).then_some(out)))
}
