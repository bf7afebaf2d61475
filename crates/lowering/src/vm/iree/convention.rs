//! IREE's calling conventions: their strings, and the C structs that are laid out as they say.

use plainc_ir::{Context, Type};

use crate::vm::plan::{Function, Import, Param, Plan};

/// A letter for each of `types`.
pub(super) fn letters(ctx: &Context, types: &[Type]) -> String {
    let letter = |&ty: &Type| match ty {
        Type::I64 => 'I',
        Type::F32 => 'f',
        Type::F64 => 'F',
        _ if ctx.is_vm_ref(ty) => 'r',
        _ => 'i',
    };
    types.iter().map(letter).collect()
}

pub(super) fn of_function(ctx: &Context, function: &Function) -> String {
    join(&letters(ctx, &function.params), &letters(ctx, &function.results))
}

pub(super) fn of_import(ctx: &Context, import: &Import) -> String {
    let param = |param: &Param| match letters(ctx, &param.types) {
        item if param.is_variadic => format!("C{item}D"),
        fixed => fixed,
    };
    join(&import.params.iter().map(param).collect::<String>(), &letters(ctx, &import.results))
}

fn join(args: &str, results: &str) -> String {
    let [args, results] = [args, results].map(|side| if side.is_empty() { "v" } else { side });
    format!("0{args}_{results}")
}

/// The definition of a struct with the members `f0`, `f1` and so on. The runtime aligns numbers
/// of 64 bits to their size, which not every C compiler does unasked.
pub(super) fn record(plan: &Plan, name: &str, types: &[Type]) -> String {
    let aligned = |ty| if matches!(ty, Type::I64 | Type::F64) { "iree_alignas(8) " } else { "" };
    plan.tuple(types, aligned).typedef(name)
}
