//! Names what a function takes out of its tensor arguments, which IREE only numbers.

use plainc_ir::{Body, Context, Item, Value};
use rustc_hash::FxHashMap;

use super::c;
use super::hal::{Builtin, Hal};

/// Whether `hint` is only IREE's `ref_3`, `buffer_6` or `arg0`.
pub(super) fn is_bare(hint: &str) -> bool {
    matches!(hint.trim_end_matches(|c: char| !c.is_alphabetic()), "" | "ref" | "buffer" | "arg")
}

pub(super) fn name_inputs(ctx: &Context, items: &mut [Item]) {
    let hal = Hal::new(ctx, items);
    if hal.is_used() {
        items.iter_mut().filter_map(Item::body_mut).for_each(|it| name_in(ctx, it, &hal));
    }
}

fn name_in(ctx: &Context, body: &mut Body, hal: &Hal) {
    let params = body.args(body.entry());
    // The parameter that each ref comes from.
    let mut origins: FxHashMap<Value, usize> = params.iter().copied().zip(0..).collect();
    let mut names = Vec::new();
    let mut name = |op| {
        let function = hal.called_by(body, op)?;
        let (operands, result) = (body.operands(op), body.results(op).next()?);
        let index = *origins.get(operands.first()?)?;
        let part = match function {
            Builtin::ViewBuffer => "hal".into(),
            Builtin::Storage => "buffer".into(),
            Builtin::Dim => format!("dim{}", body.fold_int(ctx, operands[1])?.max(0)),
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
