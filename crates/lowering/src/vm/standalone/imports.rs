//! Imports: the function pointers that the host fills in, and the functions that call them.

use plainc_ir::ops::func;
use plainc_ir::{Cursor, Item, Type, Value};

use crate::support::Calls;
use crate::vm::c::{self, Build};
use crate::vm::frame::Frame;
use crate::vm::names;
use crate::vm::pc;
use crate::vm::plan::{Import, Plan};
use crate::vm::record::{Record, declaration};

/// The imports that are not built in.
pub(super) fn of_host<'p>(plan: &'p Plan) -> impl Iterator<Item = &'p Import> {
    plan.imports.iter().filter(|import| import.builtin.is_none())
}

/// The struct with a member for each import, if there are any.
pub(super) fn definition<'p>(plan: &Plan<'p>) -> Option<String> {
    let ctx = plan.ctx;
    let add = |all: Record<'p>, import: &Import| {
        let name: Vec<String> = import.name.split('.').map(names::identifier).collect();
        let params: Vec<String> = params(plan, import).into_iter().map(|it| it.name).collect();
        let optional = if import.is_optional() { ", which is optional" } else { "" };
        let entry =
            Record::new(ctx).with_function(plan.types.status, "call", &host_params(plan, import));
        all.comment(&format!("{}({}){optional}", name.join("."), params.join(", ")))
            .with_record(entry.with([(ctx.pointer(Type::VOID), "user")]), &import.member)
    };
    of_host(plan).next()?;
    let typedef = of_host(plan).fold(Record::new(ctx), add).typedef(&plan.type_name("imports"));
    Some(format!(
        "/* The host's functions. Each `call` is given the `user` beside it first. */\n{typedef}"
    ))
}

/// The member of the options, and of the state, that holds the imports, if there are any.
pub(super) fn member(plan: &Plan) -> Option<(Type, &'static str)> {
    of_host(plan).next().map(|_| (plan.ctx.opaque(plan.type_name("imports")), "imports"))
}

/// The parameters of the host's function, as C spells their types.
pub(super) fn c_params(plan: &Plan, import: &Import) -> Vec<String> {
    host_params(plan, import).into_iter().map(|ty| declaration(plan.ctx, ty, "")).collect()
}

/// The types of the parameters of the host's function.
fn host_params(plan: &Plan, import: &Import) -> Vec<Type> {
    let own = params(plan, import).into_iter().map(|param| param.for_host);
    [plan.ctx.pointer(Type::VOID)].into_iter().chain(own).collect()
}

/// The functions through which the module calls its imports and asks for them.
pub(super) fn functions(plan: &Plan) -> Vec<Item> {
    let (ctx, types) = (plan.ctx, plan.types);
    let mut items = Vec::new();
    for import in of_host(plan) {
        items.extend(import.resolved_name.as_ref().map(|name| {
            Frame::define(ctx, types, name, Some(Type::I1), |frame| {
                let state = frame.param("state", types.state);
                let is_supplied = is_supplied(&mut frame.at, plan, state, import);
                frame.succeed(Some(is_supplied));
            })
        }));
        items.extend(import.c_name.as_ref().map(|name| {
            Frame::define(ctx, types, name, Some(types.status), |frame| call(frame, plan, import))
        }));
    }
    items
}

/// The place of the imports in `holder`, which is a state or options.
pub(super) fn table(at: &mut Cursor, plan: &Plan, holder: Value) -> Value {
    at.member(holder, "imports", plan.ctx.opaque(plan.type_name("imports")))
}

/// Leaves with an error that names `import`, unless `holder` has it.
pub(super) fn require(frame: &mut Frame, plan: &Plan, holder: Value, import: &Import) {
    let kind = if import.is_optional() { "optional" } else { "required" };
    let error =
        c::error(c::Code::NotFound, format!("the {kind} import '{}' is missing", import.name));
    let is_supplied = is_supplied(&mut frame.at, plan, holder, import);
    frame.exit_if(is_supplied, false, |frame| frame.fail(error));
}

fn is_supplied(at: &mut Cursor, plan: &Plan, holder: Value, import: &Import) -> Value {
    let callee = read(at, plan, holder, import, "call", pointer_type(plan, import));
    at.is_set(callee)
}

fn read(
    at: &mut Cursor,
    plan: &Plan,
    holder: Value,
    import: &Import,
    what: &str,
    ty: Type,
) -> Value {
    let table = table(at, plan, holder);
    let entry = at.member(table, &import.member, plan.ctx.opaque("struct"));
    let place = at.member(entry, what, ty);
    at.load(place)
}

/// Calls the host's function until it no longer defers.
fn call(frame: &mut Frame, plan: &Plan, import: &Import) {
    let types = plan.types;
    let state = frame.param("state", types.state);
    let args: Vec<Value> =
        params(plan, import).iter().map(|it| frame.param(&it.name, it.ty)).collect();
    if import.is_optional() {
        require(frame, plan, state, import);
    }
    let charge =
        |at: &mut Cursor| [types.context_of(at, state), at.own_literal(&pc::HOST_FRAME, Type::I32)];
    let entering = charge(&mut frame.at);
    frame.attempt(pc::ENTER, &entering);
    let (again, done) = (frame.new_block(), frame.new_block());
    let at = &mut frame.at;
    at.branch(again, &[]);
    at.block = again;
    let callee = read(at, plan, state, import, "call", pointer_type(plan, import));
    let user = read(at, plan, state, import, "user", plan.ctx.pointer(Type::VOID));
    let status =
        at.op(func::CALL_INDIRECT).operands(&[callee, user]).operands(&args).value(types.status);
    let (status, at) = (frame.set_status(status), &mut frame.at);
    let resume_args = [types.context_of(at, state), at.address_of(status)];
    let resumes = at.get(pc::RESUME, &resume_args, Type::I1);
    at.branch_if(resumes, (again, &[]), (done, &[]));
    at.block = done;
    let leaving = charge(at);
    at.run(pc::LEAVE, &leaving);
    let status = at.load(status);
    at.leave(Some(status));
}

fn pointer_type(plan: &Plan, import: &Import) -> Type {
    let ctx = plan.ctx;
    let own = params(plan, import).into_iter().map(|param| param.ty);
    let params: Vec<Type> = [ctx.pointer(Type::VOID)].into_iter().chain(own).collect();
    ctx.pointer(ctx.c_function(plan.types.status, params, false))
}

struct CParam {
    name: String,
    ty: Type,
    /// The same, but that an array of items is `const`.
    for_host: Type,
}

/// The parameters of the C function that calls `import`, after the state.
fn params(plan: &Plan, import: &Import) -> Vec<CParam> {
    let (ctx, mut all) = (plan.ctx, Vec::new());
    let plain = |name, ty| CParam { name, ty, for_host: ty };
    for param in &import.params {
        if param.is_variadic {
            let (name, item) = (param.name.clone(), plan.item_type(param));
            all.push(CParam {
                name,
                ty: ctx.pointer(item),
                for_host: ctx.pointer(ctx.const_of(item)),
            });
            all.push(plain(format!("{}_count", param.name), Type::SIZE_T));
        } else {
            all.extend(param.types.iter().map(|&ty| plain(param.name.clone(), plan.c_type(ty))));
        }
    }
    for (index, &ty) in import.results.iter().enumerate() {
        all.push(plain(c::result_name(index, import.results.len()), ctx.pointer(plan.c_type(ty))));
    }
    all
}
