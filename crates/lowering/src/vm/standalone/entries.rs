//! The entry points of exports, beside the functions that serve as their own.

use plainc_ir::{Item, Type, Value};

use super::{documented, tensors};
use crate::vm::c::{self, Build};
use crate::vm::frame::Frame;
use crate::vm::names::Names;
use crate::vm::plan::{Function, Plan};

pub(super) fn functions(plan: &Plan, names: &mut Names) -> Vec<Item> {
    let (ctx, types) = (plan.ctx, plan.types);
    let mut items = Vec::new();
    for export in &plan.exports {
        let (Some(name), function) = (&export.c_name, &plan.functions[export.function]) else {
            continue;
        };
        let define = |name: &str, fill: &dyn Fn(&mut Frame)| {
            Frame::define(ctx, types, name, Some(types.status), fill)
        };
        if function.c_name != *name {
            let entry = define(name, &|frame| {
                let state = frame.param("state", types.state);
                forward(frame, plan, function, state);
            });
            items.push(c::public(ctx, entry));
        }
        if let Some((name, declaration)) = &export.arrays {
            let entry = define(name, &|frame| tensors::call(frame, plan, function, declaration));
            items.push(documented(ctx, entry, &declaration.comment()));
        }
        let server =
            define(&names.claim(&plan.prefix, &format!("serve_{}", export.name)), &|frame| {
                let user = frame.param("state", ctx.pointer(Type::VOID));
                let state = frame.at.cast_pointer(user, types.state);
                forward(frame, plan, function, state);
            });
        items.push(documented(ctx, server, &format!("{name}, as another module's import.")));
    }
    items
}

/// Adds the parameters and results of `function` to `frame`, and calls it with them.
fn forward(frame: &mut Frame, plan: &Plan, function: &Function, state: Value) {
    let arg = |(name, &ty): (&String, _)| frame.param(name, plan.c_type(ty));
    let args: Vec<Value> = function.param_names.iter().zip(&function.params).map(arg).collect();
    let result = |(index, &ty)| {
        let name = c::result_name(index, function.results.len());
        frame.param(&name, plan.ctx.pointer(plan.c_type(ty)))
    };
    let results: Vec<Value> = function.results.iter().enumerate().map(result).collect();
    match plan.call(&mut frame.at, function, state, &args, &results) {
        Some(status) => frame.leave_with(status),
        None => frame.succeed(None),
    }
}
