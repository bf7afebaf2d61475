//! Globals, and the data members of classes.

use std::fmt::Write;

use plainc_ir::types::Role;
use plainc_ir::types::c::{AddressSpace, Qualifiers};
use plainc_ir::types::emitc::Array;
use plainc_ir::{Attr, AttrKind, Item, Language, OpenClVersion, Type, key};

use crate::attrs::{Form, NOT_UTF8, alignment, attributes, text_of};
use crate::data::Packing;
use crate::literal::{Literals, Site, value_of};
use crate::names::symbols::{Linkage, Scope};
use crate::needs::{Definition, Feature, Needs};
use crate::piece::Piece;
use crate::shared::Shared;
use crate::symbol_id::SymbolId;
use crate::types::{Class, Types};
use crate::{data, names, text};

/// Prints the global or field `id` at column `indent`.
pub(super) fn print(
    shared: &Shared,
    types: &mut Types,
    id: SymbolId,
    scope: Scope,
    indent: usize,
) -> Result<Piece, String> {
    let (ctx, symbol) = (shared.ctx, &shared.symbols.list[id]);
    let (item, language, packing) = (symbol.item, shared.options.language, shared.packing(id));
    let own = item.ty(ctx).ok_or("this global has no type")?;
    let ty = match packing {
        Some((Packing::Padded, bytes)) => ctx.array([bytes.len() as i64 + 1], Type::U8),
        _ => own,
    };
    let ty = qualify(shared, types, item, ty)?;
    let ty = types.get(ty);
    let spelling = types[ty].spelling.clone()?;
    let (mut interface, is_const) = (types[ty].needs.clone(), types[ty].qualifiers.is_const);
    let mut needs = interface.clone();
    let mut declarator = spelling.declare(&symbol.name);
    let mut defined = declarator.clone();
    if let Some((packing @ (Packing::Union | Packing::Labelled), bytes)) = packing {
        let (name, constness) = (&symbol.name, if is_const { "const " } else { "" });
        let (size, values) = (bytes.len() + 1, spelling.declare(data::VALUES));
        let mark = needs.extension_mark();
        let ty = format!("union plainc_{name}");
        let text = format!("{mark}{ty} {{\n  unsigned char bytes[{size}];\n  {values};\n}};");
        needs.definitions.insert(Definition::Text(text));
        needs.features.insert(Feature::LittleEndian);
        if packing == Packing::Union {
            declarator = format!("{constness}{ty} {name}");
            (defined, interface) = (declarator.clone(), needs.clone());
        } else {
            defined = format!("{constness}{ty} plainc_{name} PLAINC_LINK_AS(\"{name}\")");
            needs.features.insert(Feature::LinkName);
        }
    }
    let is_imported = symbol.linkage == Linkage::Imported;
    let storage = if symbol.is_static() { "static" } else { "extern" };
    let form = if is_imported { Form::Import } else { Form::Declaration };
    let declaration =
        format!("{storage} {}{declarator};\n", attributes(ctx, item, form, language)?);
    let mut piece = Piece { declaration, needs, interface, ..Piece::default() };
    if is_imported {
        return Ok(piece);
    }
    ctx.check_role(types[ty].ty, Role::Global, language)?;
    let is_cpp = language == Language::Cpp;
    let mut head = " ".repeat(indent);
    if symbol.is_static() {
        head.push_str("static ");
    } else if is_cpp && is_const && symbol.linkage != Linkage::Class {
        head.push_str("extern ");
    }
    head.push_str(&attributes(ctx, item, Form::Definition, language)?);
    placement(shared, item, &mut head, &mut piece.needs)?;
    head.push_str(&defined);
    let value = match (packing, item.attr(key::INITIAL_VALUE), item.attr(key::PLAINC_INITIALISER)) {
        (Some((packing, bytes)), ..) => {
            packed(packing, bytes, ctx.shape(own).map_or(&[], |shape| shape.0), &mut piece.needs)
        }
        (_, Some(value), _) => initialiser(shared, types, value, own, indent, &mut piece.needs)?,
        (.., Some(pieces)) => joined(shared, types, pieces, scope, &mut piece.needs)?,
        _ => Vec::new(),
    };
    head.push_str(match value.first() {
        None if is_cpp && is_const => "{}",
        None if types[ty].needs_initialiser(ctx) && language != Language::C => (types[ty].class
            != Class::Unknown)
            .then_some(" = {0}")
            .ok_or("a global of this type needs an initial value")?,
        None => "",
        Some(first) if first.starts_with('\n') => " =",
        Some(_) => " = ",
    });
    piece.text = [head].into_iter().chain(value).chain([";\n".to_owned()]).collect();
    if shared.is_packed(id, Packing::Labelled) {
        piece.text.extend([piece.interface.extension_mark().into(), piece.declaration.clone()]);
    }
    Ok(piece)
}

/// The initial value of an array of this `shape` that has these `bytes`, in chunks.
fn packed(packing: Packing, bytes: &[u8], shape: &[i64], needs: &mut Needs) -> Vec<String> {
    needs.features.insert(Feature::Extension);
    needs.features.extend((packing == Packing::Rows).then_some(Feature::Unterminated));
    match packing {
        Packing::Rows if shape.len() > 1 => data::rows(bytes, shape),
        Packing::Padded | Packing::Rows => data::string(bytes),
        _ => ["{".into()].into_iter().chain(data::string(bytes)).chain(["}".into()]).collect(),
    }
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
    if let Some(align) = alignment(shared.ctx, item.attr(key::PLAINC_ALIGN), needs)? {
        let _ = write!(out, "PLAINC_ALIGN({align}) ");
    }
    if let Ok(section) = text_of(shared.ctx, item, key::PLAINC_SECTION) {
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
                let symbol = &shared.symbols.list[id];
                if let Some(ty) = symbol.disputed_type(ctx) {
                    for ty in [ty, ctx.function([], [])] {
                        cast(types, ty, &mut out, needs)?;
                    }
                }
                out.push_str(&symbol.name);
                if shared.is_packed(id, Packing::Union) {
                    out.extend([".", data::VALUES]);
                }
                continue;
            }
            AttrKind::String(_) => {
                let name = ctx.as_str(piece).ok_or(NOT_UTF8)?;
                out.push_str(&names::member(name, shared.options.language));
                continue;
            }
            AttrKind::Opaque(_) => (piece, Type::VOID),
            AttrKind::Type(ty) if let Some(&value) = pieces.next() => (value, ty),
            _ => return Err(format!("'{}' is no piece of an initialiser", ctx.show_attr(piece))),
        };
        if value == ctx.unit_attr() {
            cast(types, ty, &mut out, needs)?;
            continue;
        } else if ctx.is::<Array>(ty)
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

/// Appends a cast to `ty`.
fn cast(types: &mut Types, ty: Type, out: &mut String, needs: &mut Needs) -> Result<(), String> {
    let ty = types.get(ty);
    out.extend(["(", &types[ty].spelling.clone()?.declare(""), ")"]);
    needs.extend(&types[ty].needs);
    Ok(())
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
