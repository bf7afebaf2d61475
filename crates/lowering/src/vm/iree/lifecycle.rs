//! `NAME_create`, and the functions through which the runtime manages a module and its states.

use plainc_ir::{Cursor, Item, Type, Value, key};

use super::descriptor::Tables;
use super::{constants, import_place, imports, module_pointer};
use crate::support::Helper;
use crate::vm::c::{self, Build};
use crate::vm::frame::Frame;
use crate::vm::names::Names;
use crate::vm::pc;
use crate::vm::plan::Plan;

type Fill = fn(&Lifecycle, &mut Frame);

/// Each member of `iree_vm_module_t` that a module fills in, and whether it returns a status.
const HOOKS: [(&str, bool, Fill); 5] = [
    ("destroy", false, |it, frame| it.destroy(frame)),
    ("alloc_state", true, |it, frame| it.alloc_state(frame)),
    ("free_state", false, |it, frame| it.free_state(frame)),
    ("fork_state", true, |it, frame| it.fork_state(frame)),
    ("resolve_import", true, |it, frame| it.resolve_import(frame)),
];

const CREATE: &str = "Creates the module, for iree_vm_context_create_with_modules.";

/// The last one is `create`.
pub(super) fn functions(
    plan: &Plan,
    names: &mut Names,
    tables: &Tables,
    create: &str,
) -> Vec<Item> {
    let (ctx, types) = (plan.ctx, plan.types);
    let hooks = HOOKS.map(|(hook, ..)| match hook {
        "destroy" => format!("{}_destroy", plan.prefix),
        _ => names.claim(&plan.prefix, hook),
    });
    let lifecycle = Lifecycle {
        plan,
        tables,
        hooks: &hooks,
        any: ctx.pointer(Type::VOID),
        allocator: ctx.opaque("iree_allocator_t"),
        instance: ctx.pointer(ctx.opaque("iree_vm_instance_t")),
        any_state: ctx.pointer(ctx.opaque("iree_vm_module_state_t")),
    };
    let define = |((_, can_fail, fill), name): ((&str, bool, Fill), &String)| {
        Frame::define(ctx, types, name, can_fail.then_some(types.status), |it| fill(&lifecycle, it))
    };
    let mut items: Vec<Item> = HOOKS.into_iter().zip(&hooks).map(define).collect();
    // The header has none of the support code, so it spells a status as IREE does.
    let types = c::CTypes { status: ctx.opaque("iree_status_t"), ..types };
    let fill = |frame: &mut Frame| lifecycle.create(frame, types.status);
    let create = c::public(ctx, Frame::define(ctx, types, create, Some(types.status), fill));
    items.push(create.with_attr(key::PLAINC_COMMENT, ctx.string_attr(CREATE)));
    items
}

struct Lifecycle<'a> {
    plan: &'a Plan<'a>,
    tables: &'a Tables,
    /// The C function for each of [`HOOKS`].
    hooks: &'a [String; HOOKS.len()],
    any: Type,
    allocator: Type,
    instance: Type,
    any_state: Type,
}

impl Lifecycle<'_> {
    fn create(&self, frame: &mut Frame, status_type: Type) {
        let (plan, ctx) = (self.plan, self.plan.ctx);
        let interface_type = ctx.opaque("iree_vm_module_t");
        let instance = frame.param("instance", self.instance);
        let allocator = frame.param("allocator", self.allocator);
        let result = frame.param("result", ctx.pointer(ctx.pointer(interface_type)));
        let null = frame.at.literal("NULL", ctx.pointer(interface_type));
        frame.at.store(result, null);
        let (memory, module) = self.allocate(frame, allocator, "module", module_pointer(plan));
        set(&mut frame.at, module, "allocator", allocator);
        set(&mut frame.at, module, "instance", instance);

        let failed = frame.at.body.create_block();
        let attempt = |frame: &mut Frame, callee: Helper, args: &[Value]| {
            let status = frame.at.get(callee, args, status_type);
            let (variable, next) = (frame.set_status(status), frame.new_block());
            let status = frame.at.load(variable);
            let is_error = frame.at.is_set(status);
            frame.at.branch_if(is_error, (failed, &[]), (next, &[]));
            frame.at.block = next;
            variable
        };
        for rodata in constants(plan) {
            let at = &mut frame.at;
            let bytes = at.literal(&rodata.array, ctx.pointer(ctx.const_of(Type::VOID)));
            let buffer = at.member(module, &rodata.c_name, plan.types.reference);
            let args = [
                allocator,
                bytes,
                at.int(rodata.length as i64, Type::SIZE_T),
                at.address_of(buffer),
            ];
            attempt(frame, pc::WRAP_CONSTANT, &args);
        }
        let hooks = frame.at.variable(interface_type, None);
        frame.at.named(hooks, "hooks");
        let interface = frame.at.address_of(hooks);
        attempt(frame, c::external("iree_vm_module_initialize"), &[interface, memory]);
        for ((hook, ..), name) in HOOKS.iter().zip(self.hooks) {
            let function = frame.at.literal(name, self.any);
            set(&mut frame.at, hooks, hook, function);
        }
        let descriptor =
            ctx.pointer(ctx.const_of(ctx.opaque("iree_vm_native_module_descriptor_t")));
        let descriptor = frame.at.literal(&format!("&{}", self.tables.descriptor), descriptor);
        let args = [interface, descriptor, instance, allocator, result];
        let status = attempt(frame, c::external("iree_vm_native_module_create"), &args);
        frame.succeed(None);

        let at = &mut frame.at;
        at.body.blocks_mut(plainc_ir::Body::ROOT).push(failed);
        at.body.set_block_hint(failed, "failed");
        at.block = failed;
        at.call(&self.hooks[0], &[memory], None);
        let status = at.load(status);
        at.leave(Some(status));
    }

    fn destroy(&self, frame: &mut Frame) {
        let (module, at) = (self.module_param(frame), &mut frame.at);
        for rodata in constants(self.plan) {
            let buffer = get(at, module, &rodata.c_name, self.plan.types.reference);
            at.run(pc::RELEASE, &[buffer]);
        }
        self.free(at, module, module);
        frame.succeed(None);
    }

    fn alloc_state(&self, frame: &mut Frame) {
        let module = self.module_param(frame);
        self.new_state(frame, |at, state| {
            let context = self.context_of(at, state);
            let instance = get(at, module, "instance", self.instance);
            set(at, context, "instance", instance);
            set(at, state, "module", module);
            self.plan.set_globals(at, state);
        });
    }

    fn free_state(&self, frame: &mut Frame) {
        frame.param("self", self.any);
        let (state, at) = (self.state_param(frame, "state"), &mut frame.at);
        self.plan.release_globals(at, state);
        if self.plan.nests_lists {
            let context = self.plan.types.context_of(at, state);
            at.run(pc::FORGET_LISTS, &[context]);
        }
        let context = self.context_of(at, state);
        self.free(at, context, state);
        frame.succeed(None);
    }

    /// The child starts with the parent's imports and numbers, and shares its objects.
    fn fork_state(&self, frame: &mut Frame) {
        let plan = self.plan;
        frame.param("self", self.any);
        let parent = self.state_param(frame, "parent");
        self.new_state(frame, |at, state| {
            let whole = at.dereference(parent);
            let whole = at.load(whole);
            at.store(state, whole);
            let context = plan.types.context_of(at, state);
            at.run(pc::FORK_CONTEXT, &[context]);
            for global in plan.globals.iter().filter(|it| it.c_type == plan.types.reference) {
                let place = global.place(at, state);
                let shared = at.load(place);
                at.run(pc::RETAIN, &[shared]);
            }
        });
    }

    fn resolve_import(&self, frame: &mut Frame) {
        let (plan, ctx) = (self.plan, self.plan.ctx);
        let constant = |name: &str| ctx.pointer(ctx.const_of(ctx.opaque(name)));
        frame.param("self", self.any);
        let state = self.state_param(frame, "state");
        let ordinal = frame.param("ordinal", ctx.opaque("iree_host_size_t"));
        let function = frame.param("function", constant("iree_vm_function_t"));
        let signature = frame.param("signature", constant("iree_vm_function_signature_t"));
        let Some(conventions) = &self.tables.conventions else {
            return frame.fail(c::error(c::Code::OutOfRange, "the module has no imports"));
        };
        let at = &mut frame.at;
        let import = import_place(at, plan, state, imports(plan).count(), ordinal);
        let conventions = at.literal(conventions, ctx.pointer(constant("char")));
        let expected = at.subscript(conventions, &[ordinal]);
        let args = [at.address_of(import), at.load(expected), function, signature];
        let status = at.get(pc::RESOLVE_IMPORT, &args, plan.types.status);
        frame.leave_with(status);
    }

    /// The rest of a function that makes a state from its allocator, which `fill` sets up.
    fn new_state(&self, frame: &mut Frame, fill: impl FnOnce(&mut Cursor, Value)) {
        let allocator = frame.param("allocator", self.allocator);
        let result = frame.param("result", self.plan.ctx.pointer(self.any_state));
        let (_, state) = self.allocate(frame, allocator, "state", self.plan.types.state);
        let at = &mut frame.at;
        fill(at, state);
        let context = self.context_of(at, state);
        set(at, context, "allocator", allocator);
        let state = at.cast_pointer(state, self.any_state);
        at.store(result, state);
        frame.succeed(None);
    }

    /// A zeroed `PREFIX_what`, as a `void *` and as a `pointer`.
    fn allocate(
        &self,
        frame: &mut Frame,
        allocator: Value,
        what: &str,
        pointer: Type,
    ) -> (Value, Value) {
        let at = &mut frame.at;
        let memory = at.variable(self.any, Some(self.plan.ctx.opaque_attr("NULL")));
        at.named(memory, "memory");
        let size = at.literal(&format!("sizeof({}_{what})", self.plan.prefix), Type::SIZE_T);
        let args = [allocator, size, at.address_of(memory)];
        frame.attempt(c::external("iree_allocator_malloc"), &args);
        let memory = frame.at.load(memory);
        let object = frame.at.cast_pointer(memory, pointer);
        (memory, frame.at.named(object, what))
    }

    /// Frees `object` with the allocator in `holder`.
    fn free(&self, at: &mut Cursor, holder: Value, object: Value) {
        let args =
            [get(at, holder, "allocator", self.allocator), at.cast_pointer(object, self.any)];
        at.run(c::external("iree_allocator_free"), &args);
    }

    fn module_param(&self, frame: &mut Frame) -> Value {
        let given = frame.param("self", self.any);
        let module = frame.at.cast_pointer(given, module_pointer(self.plan));
        frame.at.named(module, "module")
    }

    fn state_param(&self, frame: &mut Frame, hint: &str) -> Value {
        let given = frame.param("module_state", self.any_state);
        let state = frame.at.cast_pointer(given, self.plan.types.state);
        frame.at.named(state, hint)
    }

    fn context_of(&self, at: &mut Cursor, state: Value) -> Value {
        at.member(state, "context", self.plan.types.context)
    }
}

/// `base.name` or `base->name`.
fn get(at: &mut Cursor, base: Value, name: &str, ty: Type) -> Value {
    let place = at.member(base, name, ty);
    at.load(place)
}

/// `base.name = value` or `base->name = value`.
fn set(at: &mut Cursor, base: Value, name: &str, value: Value) {
    let place = at.member(base, name, at.ty(value));
    at.assign(place, value);
}
