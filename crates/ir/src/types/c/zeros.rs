//! The initialiser that makes an object all zeros.

use crate::types::builtin::Vector;
use crate::types::c::{Definer, UnsizedArray};
use crate::types::emitc::{Array, Opaque};
use crate::{Context, Type};

/// How many types are written out. Structs can nest without end, and double at each level.
const MOST_PARTS: usize = 256;

impl Context {
    /// The C initialiser that makes a `ty` all zeros, with every brace and field. The short form,
    /// `{0}`, draws warnings in C++, on a scalar, and inside another initialiser.
    pub fn zeros(&self, ty: Type) -> String {
        let mut parts = MOST_PARTS;
        written_out(self, ty, &mut parts).unwrap_or_else(|| "{0}".into())
    }
}

fn written_out(ctx: &Context, ty: Type, parts: &mut usize) -> Option<String> {
    *parts = parts.checked_sub(1)?;
    let ty = ctx.unqualified(ty);
    if let Some(Array { shape, element }) = ctx.get(ty) {
        let first = written_out(ctx, *element, parts)?;
        return Some(["{".repeat(shape.len()), first, "}".repeat(shape.len())].concat());
    }
    let Some(definition) = ctx.record(ty) else {
        let is_unknown = ctx.get(ty).is_some_and(|Opaque(text)| !is_scalar(text));
        return Some(if is_unknown || ctx.is::<Vector>(ty) { "{0}" } else { "0" }.into());
    };
    // Only the header that defines a type knows the order of its fields.
    let count = match definition.definer() {
        Definer::Module if definition.is_union() => 1,
        Definer::Module => usize::MAX,
        _ => 0,
    };
    let fields =
        definition.fields()?.iter().take(count).filter(|field| !ctx.is::<UnsizedArray>(field.ty));
    let fields = fields.map(|field| written_out(ctx, field.ty, parts));
    let list = fields.collect::<Option<Vec<_>>>()?.join(", ");
    Some(format!("{{{}}}", if list.is_empty() { "0" } else { &list }))
}

/// Whether the C type `text` is sure to be a number or a pointer.
fn is_scalar(text: &str) -> bool {
    const WORDS: [&str; 11] = [
        "bool", "char", "short", "int", "long", "float", "double", "signed", "unsigned", "const",
        "volatile",
    ];
    text.ends_with('*') || text.contains("(*)") || text.split(' ').all(|it| WORDS.contains(&it))
}
