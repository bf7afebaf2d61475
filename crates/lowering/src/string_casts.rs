//! Rewrites pointer types that are spelled as strings into pointer type attributes.
//!
//! Among the arguments and template arguments of an opaque call, `#emitc.opaque<"state_t**">`
//! becomes `!emitc.ptr<!emitc.ptr<!emitc.opaque<"state_t">>>`. No expression ends in a star, so text
//! that does, after a type's name, can only be a type. All other text is left alone, and so are
//! pointers to arrays and functions, whose spellings could be calls of macros.

use cranelift_entity::EntityRef;
use plainc_ir::ops::emitc;
use plainc_ir::types::c::{Qualifiers, is_identifier};
use plainc_ir::{Attr, AttrKind, Body, Content, Context, Item, Module, Op, Type, key, limits};
use rayon::prelude::*;

/// Words that combine with each other to make a type.
const SPECIFIERS: [&str; 11] = [
    "void", "char", "short", "int", "long", "float", "double", "signed", "unsigned", "_Complex",
    "__int128",
];
/// Words that come before a name.
const INTRODUCERS: [&str; 5] = ["struct", "union", "enum", "class", "typename"];
/// Qualifiers that stay in the pointee's text, because as types they would need another language.
const FOREIGN_QUALIFIERS: [&str; 6] =
    ["_Atomic", "__global", "__local", "__constant", "__private", "__generic"];
/// Keywords that a star can follow in something other than a type.
const OPERATORS: [&str; 9] =
    ["sizeof", "return", "operator", "delete", "throw", "case", "goto", "else", "do"];

/// Runs the pass on every function of `module`.
pub fn run(ctx: &Context, module: &mut Module) {
    run_on_item(ctx, &mut module.root);
}

fn run_on_item(ctx: &Context, item: &mut Item) {
    match &mut item.content {
        Content::None => {}
        Content::Body(body) => run_on_body(ctx, body),
        Content::Items(items) => items.par_iter_mut().for_each(|item| run_on_item(ctx, item)),
    }
}

fn run_on_body(ctx: &Context, body: &mut Body) {
    for op in (0..body.op_count()).map(Op::new) {
        if [emitc::CALL_OPAQUE, emitc::MEMBER_CALL_OPAQUE].contains(&body.kind(op)) {
            for key in [key::ARGS, key::TEMPLATE_ARGS] {
                if let Some(typed) = body.attr(op, key).and_then(|list| typed_list(ctx, list)) {
                    body.set_attr(op, key, typed);
                }
            }
        }
    }
}

/// `list` with its pointer spellings replaced, if it has any.
fn typed_list(ctx: &Context, list: Attr) -> Option<Attr> {
    let typed = |arg: Attr| match ctx.attr_kind(arg) {
        AttrKind::Opaque(text) => pointer_type(ctx, text).map(|ty| ctx.type_attr(ty)),
        _ => None,
    };
    let args = ctx.as_array(list)?;
    args.iter().copied().find_map(typed)?;
    let list = ctx.array_attr(args.iter().map(|&arg| typed(arg).unwrap_or(arg)));
    ctx.check_attr(list).is_ok().then_some(list)
}

/// The pointer type that `text` spells, if it spells one.
pub fn pointer_type(ctx: &Context, text: &str) -> Option<Type> {
    // Stars inside template arguments belong to the pointee's name.
    let name_end = text.rfind('>').unwrap_or(0);
    let (pointee, stars) = text.split_at(name_end + text[name_end..].find('*')?);
    let levels = stars.split('*').skip(1).take(limits::NESTING).map(|words| {
        let mut words = words.split_ascii_whitespace();
        words.try_fold(Qualifiers::NONE, |all, word| Some(all | qualifier(word)?))
    });
    let levels = levels.collect::<Option<Vec<_>>>()?;
    let point = |ty, qualifiers| ctx.qualified(ctx.pointer(ty), qualifiers);
    let ty = levels.into_iter().fold(pointee_type(ctx, pointee)?, point);
    ctx.check_type(ty).is_ok().then_some(ty)
}

fn qualifier(word: &str) -> Option<Qualifiers> {
    match word {
        "const" => Some(Qualifiers::CONST),
        "volatile" => Some(Qualifiers::VOLATILE),
        "restrict" | "__restrict" | "__restrict__" => Some(Qualifiers::RESTRICT),
        _ => None,
    }
}

/// The type that the text before the first star spells.
fn pointee_type(ctx: &Context, text: &str) -> Option<Type> {
    let words = words(text)?;
    let is_core = |word: &&str| qualifier(word).is_none() && !FOREIGN_QUALIFIERS.contains(word);
    let core: Vec<&str> = words.iter().copied().filter(is_core).collect();
    // A macro can stand for `int *`, and then `T const` is not `const T`.
    let may_be_macro = match core[..] {
        [_, ..] if core.iter().all(|word| SPECIFIERS.contains(word)) => false,
        [introducer, name] if INTRODUCERS.contains(&introducer) && is_name(name) => false,
        [name] if is_name(name) => is_identifier(name) && !name.ends_with("_t"),
        _ => return None,
    };
    let (mut qualifiers, mut kept) = (Qualifiers::NONE, Vec::new());
    for word in words {
        match qualifier(word) {
            Some(added) if kept.is_empty() || !may_be_macro => qualifiers = qualifiers | added,
            _ => kept.push(word),
        }
    }
    Some(ctx.qualified(ctx.opaque(kept.join(" ")), qualifiers))
}

/// Splits `text` at the white space outside angle brackets, which must balance.
fn words(text: &str) -> Option<Vec<&str>> {
    let mut depth = 0isize;
    let mut is_balanced = true;
    let words = text.split(|character: char| {
        depth += isize::from(character == '<') - isize::from(character == '>');
        is_balanced &= depth >= 0;
        depth == 0 && character.is_ascii_whitespace()
    });
    let words = words.filter(|word| !word.is_empty()).collect();
    (is_balanced && depth == 0).then_some(words)
}

/// Whether `word` can name a type: `state_t`, `std::vector<int *>`.
fn is_name(word: &str) -> bool {
    let (path, arguments) = word.split_at(word.find('<').unwrap_or(word.len()));
    let is_plain = |part: &str| {
        is_identifier(part) && !OPERATORS.contains(&part) && !INTRODUCERS.contains(&part)
    };
    let in_arguments = |byte: u8| byte.is_ascii_alphanumeric() || b"_:<>,*& ".contains(&byte);
    path.strip_prefix("::").unwrap_or(path).split("::").all(is_plain)
        && arguments.bytes().all(in_arguments)
}
