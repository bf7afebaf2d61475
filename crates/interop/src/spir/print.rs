//! Writes the readable form.

use plainc_ir::types::c::Qualifiers;
use plainc_ir::{Context, Type};

use super::view::{self, View};
use super::words::is_free_name;
use crate::Error;

/// `ty` in readable form. A pointee that states no address space is written as `__private`.
///
/// It is an error if a field of a struct in `ty` has a known type, since the form gives only a
/// struct's tag; [`print_by_tag`] accepts that loss.
pub fn print(ctx: &Context, ty: Type) -> Result<String, Error> {
    let text = print_by_tag(ctx, ty)?;
    crate::check_no_layout(ctx, ty, super::FORM).map(|()| text)
}

/// As [`print()`], but any struct is written as its tag, which is all that a symbol keeps of it.
pub fn print_by_tag(ctx: &Context, ty: Type) -> Result<String, Error> {
    ctx.check_type(ty)?;
    let mut out = String::new();
    match write_outermost(ctx, ty, &mut out) {
        Ok(()) => Ok(out),
        Err(lost) => Err(super::inexpressible(ctx, ty, lost)),
    }
}

/// Writes a type that no pointer leads to, so that there is no place for most qualifiers.
fn write_outermost(ctx: &Context, ty: Type, out: &mut String) -> Result<(), String> {
    let Qualifiers { is_const, is_volatile, space, .. } = ctx.qualifiers(ty);
    match is_const.then_some("const").or(is_volatile.then_some("volatile")).or(space.name()) {
        Some(word) => Err(format!("the outermost '{word}'")),
        None => write(ctx, ty, out),
    }
}

fn write(ctx: &Context, ty: Type, out: &mut String) -> Result<(), String> {
    match View::of(ctx, ty)? {
        View::Scalar(scalar) => out.push_str(scalar.readable),
        View::Builtin(builtin) => out.push_str(builtin.name()),
        View::Image(image) => out.extend([&view::image_stem(image), "_t"]),
        View::Pipe(pipe) if crate::plain_integer(ctx, pipe.packet) == Type::I32 => {
            out.extend(["pipe", view::access_suffix(pipe.access), "_t"]);
        }
        View::Pipe(pipe) => {
            out.extend([pipe.access.name(), " pipe "]);
            write(ctx, pipe.packet, out)?;
        }
        View::Vector(element, lanes) => out.extend([element.readable, &lanes.to_string()]),
        View::Struct(name) if is_free_name(ctx, name) => out.push_str(name),
        View::Struct(name) => out.extend(["struct ", name]),
        View::Atomic(value) => write_atomic(ctx, value, out)?,
        View::Pointer(pointee) => {
            let Qualifiers { is_const, is_volatile, space, .. } = ctx.qualifiers(pointee);
            out.extend(ctx.qualifiers(ty).is_restrict.then_some("restrict "));
            out.extend(is_volatile.then_some("volatile "));
            out.extend(is_const.then_some("const "));
            out.extend(["__", space.name().unwrap_or("private"), " "]);
            write(ctx, pointee, out)?;
            out.push_str(" *");
        }
        View::Block(params, variadic) => {
            out.push_str("void (");
            for (index, &param) in params.iter().enumerate() {
                write_outermost(ctx, param, out)?;
                out.extend((variadic || index + 1 < params.len()).then_some(", "));
            }
            out.push_str(if variadic { "...)*" } else { ")*" });
        }
    }
    Ok(())
}

fn write_atomic(ctx: &Context, value: Type, out: &mut String) -> Result<(), String> {
    out.push_str("atomic_");
    if let Ok(View::Struct("flag")) = View::of(ctx, value) {
        // `atomic_flag` is a type of its own.
        out.push_str("struct ");
    }
    write(ctx, value, out)
}
