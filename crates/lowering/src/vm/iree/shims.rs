//! The functions between the runtime's packed calls and plain C ones.

use plainc_ir::ops::emitc;
use plainc_ir::{Cursor, Item, Type, Value, key};
use rustc_hash::FxHashMap;

use super::{convention, import_place, imports};
use crate::vm::c::{self, Build};
use crate::vm::frame::Frame;
use crate::vm::names::Names;
use crate::vm::pc;
use crate::vm::plan::{Function, Import, Plan};
use crate::vm::record::tuple_member;

/// The functions through which the module calls its imports and asks for them.
pub(super) fn of_imports(plan: &Plan) -> Vec<Item> {
    let (ctx, types, count) = (plan.ctx, plan.types, imports(plan).count());
    let mut items = Vec::new();
    for (ordinal, import) in imports(plan).enumerate() {
        let start = |frame: &mut Frame| {
            let (state, at) = (frame.param("state", types.state), &mut frame.at);
            let ordinal = at.int(ordinal as i64, Type::I32);
            let function = import_place(at, plan, state, count, ordinal);
            (state, at.address_of(function))
        };
        items.extend(import.resolved_name.as_ref().map(|name| {
            Frame::define(ctx, types, name, Some(Type::I1), |frame| {
                let (_, function) = start(frame);
                let answer = frame.at.get(pc::IS_RESOLVED, &[function], Type::I1);
                frame.succeed(Some(answer));
            })
        }));
        items.extend(import.c_name.as_ref().map(|name| {
            Frame::define(ctx, types, name, Some(types.status), |frame| {
                let (state, function) = start(frame);
                let mut args = vec![types.context_of(&mut frame.at, state), function];
                args.extend(import_args(frame, plan, import));
                let status = frame.at.get(pc::CALL_IMPORT, &args, types.status);
                frame.leave_with(status);
            })
        }));
    }
    items
}

/// Adds the parameters of `import` to `frame`, and gives what `pc_call_import` takes for them.
fn import_args(frame: &mut Frame, plan: &Plan, import: &Import) -> Vec<Value> {
    let ctx = plan.ctx;
    let texts = [import.name.clone(), convention::of_import(ctx, import)];
    let [name, convention] = texts.map(|text| frame.at.string(Some(text.as_bytes())));
    let fixed = import.params.iter().map(|it| if it.is_variadic { 1 } else { it.types.len() });
    let fixed = fixed.sum::<usize>() + import.results.len();
    let (mut args, mut total) = (Vec::new(), frame.at.int(fixed as i64, Type::SIZE_T));
    let pointer = |frame: &mut Frame, name: &str, pointee| {
        let pointer = frame.param(name, ctx.pointer(pointee));
        frame.at.cast_pointer(pointer, ctx.pointer(Type::VOID))
    };
    for param in &import.params {
        if param.is_variadic {
            args.push(pointer(frame, &param.name, plan.item_type(param)));
            let (count, at) =
                (frame.param(&format!("{}_count", param.name), Type::SIZE_T), &mut frame.at);
            let width =
                (param.types.len() > 1).then(|| at.int(param.types.len() as i64, Type::SIZE_T));
            let values = width.map_or(count, |width| at.binary(emitc::MUL, count, width));
            total = at.binary(emitc::ADD, total, values);
            args.push(count);
            continue;
        }
        for &ty in &param.types {
            let (value, at) = (frame.param(&param.name, plan.c_type(ty)), &mut frame.at);
            args.push(match ty {
                Type::F32 => at.get(pc::ARGUMENT.of("f32"), &[value], Type::I32),
                Type::F64 => at.get(pc::ARGUMENT.of("f64"), &[value], Type::I64),
                _ => value,
            });
        }
    }
    for (index, &ty) in import.results.iter().enumerate() {
        args.push(pointer(frame, &c::result_name(index, import.results.len()), plan.c_type(ty)));
    }
    [vec![name, convention, total], args].concat()
}

/// Adds a shim for each export to `items`, and gives their names.
pub(super) fn of_exports(plan: &Plan, names: &mut Names, items: &mut Vec<Item>) -> Vec<String> {
    let (ctx, types) = (plan.ctx, plan.types);
    let mut records: FxHashMap<String, String> = FxHashMap::default();
    let mut shims = Vec::new();
    for export in &plan.exports {
        let function = &plan.functions[export.function];
        let records = [&function.params, &function.results].map(|types| {
            let letters = Some(convention::letters(ctx, types)).filter(|it| !it.is_empty())?;
            let name = records.entry(letters).or_insert_with_key(|letters| {
                let name = names.claim(&plan.prefix, &format!("values_{letters}"));
                items.push(c::verbatim(ctx, &convention::record(plan, &name, types)));
                name
            });
            Some(name.clone())
        });
        let name = names.claim(&plan.prefix, &format!("{}_shim", export.name));
        let fill = |frame: &mut Frame| export_shim(frame, plan, function, &records);
        items.push(Frame::define(ctx, types, &name, Some(types.status), fill));
        shims.push(name);
    }
    shims
}

/// `records` name the structs of the arguments and of the results, where there are any.
fn export_shim(frame: &mut Frame, plan: &Plan, function: &Function, records: &[Option<String>; 2]) {
    let (ctx, types) = (plan.ctx, plan.types);
    let (stack_type, any) = (ctx.pointer(ctx.opaque("iree_vm_stack_t")), ctx.pointer(Type::VOID));
    let stack = frame.param("stack", stack_type);
    let flags = frame.param("flags", ctx.opaque("iree_vm_native_function_flags_t"));
    let spans =
        ["args_span", "results_span"].map(|it| frame.param(it, ctx.opaque("iree_byte_span_t")));
    frame.param("target", ctx.opaque("iree_vm_native_function_target_t"));
    frame.param("self", any);
    let module_state = frame.param("module_state", any);

    let sizes = records.each_ref().map(|record| {
        let size = record.as_ref().map_or("0".into(), |name| format!("sizeof({name})"));
        frame.at.literal(&size, Type::SIZE_T)
    });
    frame.attempt(pc::BEGIN_EXPORT, &[flags, spans[0], sizes[0], spans[1], sizes[1]]);
    let at = &mut frame.at;
    let state = at.cast_pointer(module_state, types.state);
    at.named(state, "state");
    let args = members(at, plan, spans[0], records[0].as_deref(), "args", &function.params);
    let args: Vec<Value> = args.into_iter().map(|arg| at.load(arg)).collect();
    let results = members(at, plan, spans[1], records[1].as_deref(), "results", &function.results);
    let results: Vec<Value> = results.into_iter().map(|result| at.address_of(result)).collect();

    // An import may call back into this state, on a stack of its own.
    let uses_stack = function.needs_state && imports(plan).next().is_some();
    let saved = uses_stack.then(|| {
        let context = at.member(state, "context", types.context);
        let place = at.member(context, "stack", stack_type);
        let outer = at.load(place);
        at.assign(place, stack);
        (place, at.named(outer, "outer"))
    });
    let status = plan.call(at, function, state, &args, &results);
    if let Some((place, outer)) = saved {
        at.assign(place, outer);
    }
    if plan.nests_lists {
        let context = types.context_of(at, state);
        at.run(pc::END_EXPORT, &[context]);
    }
    match status {
        Some(status) => frame.leave_with(status),
        None => frame.succeed(None),
    }
}

/// The places of the members of the struct `record`, which is the data of `span`.
fn members(
    at: &mut Cursor,
    plan: &Plan,
    span: Value,
    record: Option<&str>,
    hint: &str,
    types: &[Type],
) -> Vec<Value> {
    let (ctx, Some(record)) = (plan.ctx, record) else { return Vec::new() };
    let data = at.op(emitc::MEMBER).attr(key::MEMBER, ctx.string_attr("data"));
    let data = data.operands(&[span]).value(ctx.pointer(Type::U8));
    let values = at.cast_pointer(data, ctx.pointer(ctx.opaque(record)));
    at.named(values, hint);
    let member = |(index, &ty)| at.member(values, &tuple_member(index), plan.c_type(ty));
    types.iter().enumerate().map(member).collect()
}
