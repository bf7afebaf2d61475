//! The attributes that functions, globals and variables share.

use plainc_ir::types::c::string_literal;
use plainc_ir::{Attr, Context, Item, Language, Name, key};

use crate::needs::{Feature, Needs};

pub(crate) const NOT_UTF8: &str = "this text is not valid UTF-8; write other bytes as C escapes";

/// The text of the attribute `key` of `item`.
pub(crate) fn text_of<'c>(ctx: &'c Context, item: &Item, key: Name) -> Result<&'c str, String> {
    item.attr(key).and_then(|text| ctx.as_str(text)).ok_or_else(|| NOT_UTF8.into())
}

/// The alignment in bytes that `attr` asks for, which `needs` a macro.
pub(crate) fn alignment(
    ctx: &Context,
    attr: Option<Attr>,
    needs: &mut Needs,
) -> Result<Option<u32>, String> {
    const MOST: u32 = 1 << 28;
    let Some(attr) = attr else { return Ok(None) };
    needs.features.insert(Feature::Align);
    let bytes = ctx.as_int(attr).and_then(|bytes| u32::try_from(bytes).ok());
    let bytes = bytes.filter(|&bytes| bytes.is_power_of_two() && bytes <= MOST);
    bytes.map(Some).ok_or_else(|| format!("an alignment is a power of two, up to {MOST}"))
}

/// Whether text is the definition of a symbol, or only declares it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    Definition,
    /// A declaration of what this module defines.
    Declaration,
    /// A declaration of what another defines.
    Import,
}

/// What goes before the type of the function or global `item` in this `form`, to state its
/// attributes. `__attribute` has no closing underscores, as glibc hides that spelling from tcc.
pub(crate) fn attributes(
    ctx: &Context,
    item: &Item,
    form: Form,
    language: Language,
) -> Result<String, String> {
    let is_function = item.has(key::FUNCTION_TYPE);
    let is_definition = form == Form::Definition;
    let flags = [
        (key::PLAINC_NO_RETURN, "__noreturn__", is_function),
        (key::PLAINC_COLD, "__cold__", is_function),
        // A weak declaration would let the users of the header link without a definition.
        (key::PLAINC_WEAK, "__weak__", form != Form::Declaration),
    ];
    let stated = flags.into_iter().filter(|&(key, _, applies)| applies && item.has(key));
    let mut list: Vec<String> = stated.map(|flag| flag.1.into()).collect();
    if is_definition && item.has(key::PLAINC_SECTION_NAME) {
        let name = text_of(ctx, item, key::PLAINC_SECTION_NAME)?;
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"._,$".contains(&byte);
        if name.is_empty() || !name.bytes().all(is_plain) {
            return Err(format!("{name:?} is not the name of a section"));
        }
        list.push(format!("__section__({})", string_literal(name)));
    }
    if is_definition && is_function {
        let bytes = alignment(ctx, item.attr(key::PLAINC_ALIGN), &mut Needs::default())?;
        list.extend(bytes.map(|bytes| format!("__aligned__({bytes})")));
    }
    let is_per_thread = !is_function && item.has(key::PLAINC_THREAD_LOCAL);
    let mut text = String::from(if is_per_thread { "__thread " } else { "" });
    if !list.is_empty() {
        text.extend(["__attribute((", &list.join(", "), ")) "]);
    }
    match language {
        Language::OpenCl(_) if !text.is_empty() => Err("OpenCL C has no such attribute".into()),
        _ => Ok(text),
    }
}
