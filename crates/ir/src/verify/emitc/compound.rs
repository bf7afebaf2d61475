//! Structs, unions and arrays as values.

use rustc_hash::FxHashMap;

use super::super::check::{Attributes, OpCheck, Rule, ensure};
use crate::types::emitc::Array;
use crate::{Attr, Context, Type, key};

pub(super) fn op(check: &OpCheck) -> Rule {
    check.counts(1.., 1)?;
    super::supported_results(check)?;
    let ctx = check.ctx;
    let paths = check.required(key::DESIGNATORS, "an array", Context::as_array)?;
    ensure!(paths.len() == check.operands().len(), "requires a designator for each operand");
    // For each part that is named, the step that was last taken from it, unless it is given whole.
    let mut steps: FxHashMap<&[Attr], Option<Attr>> = FxHashMap::default();
    for (index, &path) in paths.iter().enumerate() {
        let path =
            ctx.as_array(path).filter(|path| (1..=crate::limits::NESTING).contains(&path.len()));
        let path = path.ok_or("requires each designator to be a list of fields and indices")?;
        let mut ty = check.result();
        for (depth, &step) in path.iter().enumerate() {
            let is_union = ctx.record(ctx.unqualified(ty)).is_some_and(|it| it.is_union());
            let earlier = steps.insert(&path[..depth], Some(step));
            let is_free = earlier.is_none_or(|it| it.is_some_and(|it| !is_union || it == step));
            ensure!(is_free, "gives a part of its result twice");
            ty = part(ctx, ty, step).ok_or_else(|| {
                format!("type '{}' has no part {}", check.show(ty), ctx.show_attr(step))
            })?;
        }
        ensure!(steps.insert(path, None).is_none(), "gives a part of its result twice");
        ensure!(!ctx.is::<Array>(ty), "requires an array to be given by its elements");
        check.operand_is(index, "of the type of its part", |given| ctx.converts(given, ty))?;
    }
    Ok(())
}

/// The type of the field or element of a `ty` that `step` names.
fn part(ctx: &Context, ty: Type, step: Attr) -> Option<Type> {
    match ctx.get::<Array>(ty) {
        Some(array) => {
            ctx.as_int(step).filter(|index| (0..array.shape[0]).contains(index))?;
            ctx.pointee(ctx.decayed(ty)?)
        }
        None => Some(ctx.record(ctx.unqualified(ty))?.field(ctx.as_str(step)?)?.ty),
    }
}
