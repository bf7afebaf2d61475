//! Imports: the function pointers that the host fills in, and the functions that call them.

use plainc_ir::ops::func;
use plainc_ir::{Cursor, Item, Type, Value};

use crate::vm::c::{self, Build};
use crate::vm::frame::Frame;
use crate::vm::names;
use crate::vm::pc;
use crate::vm::plan::{Import, Plan};

/// The stack that a call of the host is charged, since it may lead back into the instance.
const REENTRY_BYTES: i64 = 1024;

/// The imports that are not built in.
pub(super) fn of_host<'p>(plan: &'p Plan) -> impl Iterator<Item = &'p Import> {
    plan.imports.iter().filter(|import| import.builtin.is_none())
}

/// The struct with a member for each import, if there are any.
pub(super) fn definition(plan: &Plan) -> Option<String> {
    let member = |import: &Import| {
        let params: Vec<String> = params(plan, import).into_iter().map(|it| it.name).collect();
        let name: Vec<String> = import.name.split('.').map(names::identifier).collect();
        format!(
            "  /* {}({}){} */\n  struct {{\n    pc_status (*call)({});\n    void *user;\n  }} {};\n",
            name.join("."),
            params.join(", "),
            if import.is_optional() { ", which is optional" } else { "" },
            c_params(plan, import).join(", "),
            import.member,
        )
    };
    let (prefix, members) = (&plan.prefix, of_host(plan).map(member).collect::<String>());
    (!members.is_empty()).then(|| {
        format!(
            "/* The host's functions. Each `call` is given the `user` beside it first. */\n\
             typedef struct {prefix}_imports {{\n{members}}} {prefix}_imports;"
        )
    })
}

/// The C types of the parameters of the host's function.
pub(super) fn c_params(plan: &Plan, import: &Import) -> Vec<String> {
    let own = params(plan, import).into_iter().map(|param| param.spelling);
    ["void *".into()].into_iter().chain(own).collect()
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
    at.member(holder, "imports", plan.ctx.opaque(format!("{}_imports", plan.prefix)))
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
    let charge = |at: &mut Cursor| [types.context_of(at, state), at.int(REENTRY_BYTES, Type::I32)];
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
    spelling: String,
}

/// The parameters of the C function that calls `import`, after the state.
fn params(plan: &Plan, import: &Import) -> Vec<CParam> {
    let ctx = plan.ctx;
    let mut all = Vec::new();
    let mut add = |name, ty, spelling| all.push(CParam { name, ty, spelling });
    for param in &import.params {
        if param.is_variadic {
            let item = param.tuple.as_deref().unwrap_or(c::spelling(ctx, param.types[0]));
            add(param.name.clone(), ctx.pointer(plan.item_type(param)), format!("const {item} *"));
            add(format!("{}_count", param.name), Type::SIZE_T, "size_t".into());
        } else {
            for &ty in &param.types {
                add(param.name.clone(), plan.c_type(ty), c::spelling(ctx, ty).into());
            }
        }
    }
    for (index, &ty) in import.results.iter().enumerate() {
        let name = c::result_name(index, import.results.len());
        add(name, ctx.pointer(plan.c_type(ty)), format!("{} *", c::spelling(ctx, ty)));
    }
    all
}
