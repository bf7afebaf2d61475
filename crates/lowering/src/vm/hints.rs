//! Names what a function takes out of its tensor arguments, which IREE only numbers.

use plainc_ir::ops::vm;
use plainc_ir::{Body, Context, Item, Name, Value, key};
use rustc_hash::FxHashMap;

use super::{c, hal_function};

/// Whether `hint` is only IREE's `ref_3`, `buffer_6` or `arg0`.
pub(crate) fn is_bare(hint: &str) -> bool {
    matches!(hint.trim_end_matches(|c: char| !c.is_alphabetic()), "" | "ref" | "buffer" | "arg")
}

pub(super) fn name_inputs(ctx: &Context, items: &mut [Item]) {
    let imports = items.iter().filter(|item| item.kind == vm::IMPORT);
    let hal: FxHashMap<Name, &str> =
        imports.filter_map(|item| item.name.zip(hal_function(ctx, item))).collect();
    if !hal.is_empty() {
        items.iter_mut().filter_map(Item::body_mut).for_each(|it| name_in(ctx, it, &hal));
    }
}

fn name_in(ctx: &Context, body: &mut Body, hal: &FxHashMap<Name, &str>) {
    let params = body.args(body.entry());
    // The parameter that each ref comes from.
    let mut origins: FxHashMap<Value, usize> = params.iter().copied().zip(0..).collect();
    let mut names = Vec::new();
    let mut name = |op| {
        let function = *hal.get(&ctx.as_symbol(body.attr(op, key::CALLEE)?)?)?;
        let (operands, result) = (body.operands(op), body.results(op).next()?);
        let index = *origins.get(operands.first()?)?;
        let part = match function {
            "buffer_view.buffer" => "hal".into(),
            "buffer.storage" => "buffer".into(),
            "buffer_view.dim" => format!("dim{}", body.fold_int(ctx, operands[1])?.max(0)),
            _ => return None,
        };
        origins.insert(result, index);
        let own = body.hint(params[index]).filter(|it| !is_bare(it));
        let input = own.map_or_else(|| c::input_name(index), String::from);
        body.hint(result).is_none_or(is_bare).then(|| (result, format!("{input}_{part}")))
    };
    body.walk(Body::ROOT, &mut |op| names.extend(name(op)));
    names.iter().for_each(|(value, name)| body.set_hint(*value, name));
}
