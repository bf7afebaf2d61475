//! Creating and destroying modules and states.

use plainc_ir::{Cursor, Item, Type, Value};

use super::{documented, imports};
use crate::vm::c::{self, Build};
use crate::vm::frame::Frame;
use crate::vm::names::Names;
use crate::vm::pc;
use crate::vm::plan::Plan;
use crate::vm::prepare::{DEINIT, INIT};

/// The functions that create and destroy, with the two private ones that they share.
pub(super) fn functions(plan: &Plan, names: &mut Names) -> Vec<Item> {
    let (ctx, prefix) = (plan.ctx, &plan.prefix);
    let instance = Instance {
        plan,
        module: ctx.opaque(format!("{prefix}_module")),
        options: ctx.opaque(format!("{prefix}_options")),
        resolve: names.claim(prefix, "resolve"),
        free: names.claim(prefix, "free_state"),
    };
    let status = Some(plan.types.status);
    let define = |name: &str, result, fill: fn(&Instance, &mut Frame)| {
        Frame::define(ctx, plan.types, name, result, |frame| fill(&instance, frame))
    };
    let public = |name, result, fill, comment| {
        documented(ctx, define(&format!("{prefix}_{name}"), result, fill), comment)
    };
    let mut items = vec![
        define(&instance.resolve, status, |it, frame| it.resolve(frame)),
        define(&instance.free, None, |it, frame| it.free(frame)),
    ];
    if plan.no_malloc {
        // An arena serves one instance, so there is no module for several to share.
        let name = format!("{prefix}_state_create");
        items.push(define(&name, status, |it, frame| it.state_create(frame)));
    } else {
        items.extend([
            public("module_create", status, |it, frame| it.module_create(frame), MODULE_CREATE),
            public("module_destroy", None, |it, frame| it.module_destroy(frame), MODULE_DESTROY),
            public("state_create", status, |it, frame| it.state_create(frame), STATE_CREATE),
        ]);
    }
    items.push(public("create", status, |it, frame| it.create(frame), CREATE));
    items.push(public("destroy", None, |it, frame| it.destroy(frame), DESTROY));
    items
}

const MODULE_CREATE: &str = "Checks the options, which may be null, and keeps a copy of them.";
const MODULE_DESTROY: &str = "Frees a module, which may be null. Its states live on.";
const STATE_CREATE: &str = "Creates an instance of a module, and runs its initializers.";
const CREATE: &str = "Creates an instance in one step. If this fails, *result is null.";
const DESTROY: &str = "Frees an instance, which may be null.";

struct Instance<'p> {
    plan: &'p Plan<'p>,
    module: Type,
    options: Type,
    /// The function that fills in a module from options.
    resolve: String,
    /// The function that frees a state without running `__deinit`.
    free: String,
}

impl Instance<'_> {
    fn resolve(&self, frame: &mut Frame) {
        let (given, module) =
            (self.options_param(frame), frame.param("module", self.pointer(self.module)));
        let at = &mut frame.at;
        let args =
            [self.void_pointer(at, module), at.int(0, Type::I32), self.size_of(at, "module")];
        at.run(c::external("memset"), &args);
        let is_given = at.is_set(given);
        at.when(is_given, |at| {
            let (source, target) = (at.dereference(given), self.options_of(at, module));
            let options = at.load(source);
            at.assign(target, options);
        });
        let host = self.host_of(at, module);
        let host = at.address_of(host);
        if let Some(arena) = &self.plan.arena {
            let options = self.options_of(at, module);
            arena.open(frame, options, host);
        } else {
            at.run(pc::DEFAULT_TO_HEAP, &[host]);
        }
        for import in imports::of_host(self.plan).filter(|import| !import.is_optional()) {
            let options = self.options_of(&mut frame.at, module);
            imports::require(frame, self.plan, options, import);
        }
        frame.succeed(None);
    }

    fn module_create(&self, frame: &mut Frame) {
        let options = self.options_param(frame);
        let result = self.result_param(frame, self.pointer(self.module));
        let resolved = self.resolve_on_stack(frame, options);
        let module = self.allocate(frame, resolved, "module", self.pointer(self.module));
        let contents = frame.at.load(resolved);
        frame.at.store(module, contents);
        frame.at.store(result, module);
        frame.succeed(None);
    }

    fn module_destroy(&self, frame: &mut Frame) {
        let module = frame.param("module", self.pointer(self.module));
        let exists = frame.at.is_set(module);
        frame.at.when(exists, |at| {
            let host = self.host_of(at, module);
            self.deallocate(at, host, module, "module");
        });
        frame.succeed(None);
    }

    fn state_create(&self, frame: &mut Frame) {
        let plan = self.plan;
        let module = frame.param("module", self.pointer(plan.ctx.const_of(self.module)));
        let result = self.result_param(frame, plan.types.state);
        let state = self.allocate(frame, module, "state", plan.types.state);
        let at = &mut frame.at;
        let mut copies = vec![(self.state_host(at, state), self.host_of(at, module))];
        if imports::of_host(plan).next().is_some() {
            let options = self.options_of(at, module);
            copies.push((imports::table(at, plan, state), imports::table(at, plan, options)));
        }
        for (target, source) in copies {
            let value = at.load(source);
            at.assign(target, value);
        }
        plan.set_globals(at, state);
        if plan.nests_lists && plan.no_malloc {
            let context = plan.types.context_of(at, state);
            at.run(pc::ARENA_START_COLLECTING, &[context]);
        }
        if let Some(status) = plan.exported(INIT).and_then(|it| plan.call(at, it, state, &[], &[]))
        {
            let status = at.named(status, "status");
            let failed = at.is_set(status);
            frame.exit_if(failed, true, |frame| {
                frame.at.call(&self.free, &[state], None);
                frame.leave_with(status);
            });
        }
        frame.at.store(result, state);
        frame.succeed(None);
    }

    fn create(&self, frame: &mut Frame) {
        let (plan, options) = (self.plan, self.options_param(frame));
        let result = self.result_param(frame, plan.types.state);
        let (module, at) = (self.resolve_on_stack(frame, options), &mut frame.at);
        let module = at.address_of(module);
        let module = at.cast_pointer(module, self.pointer(plan.ctx.const_of(self.module)));
        let name = format!("{}_state_create", plan.prefix);
        let status = at.call(&name, &[module, result], Some(plan.types.status));
        at.leave(status);
    }

    fn destroy(&self, frame: &mut Frame) {
        let plan = self.plan;
        let state = frame.param("state", plan.types.state);
        let exists = frame.at.is_set(state);
        frame.at.when(exists, |at| {
            plan.exported(DEINIT).and_then(|deinit| plan.call(at, deinit, state, &[], &[]));
            at.call(&self.free, &[state], None);
        });
        frame.succeed(None);
    }

    fn free(&self, frame: &mut Frame) {
        let plan = self.plan;
        let (state, at) = (frame.param("state", plan.types.state), &mut frame.at);
        plan.release_globals(at, state);
        if plan.nests_lists {
            let context = plan.types.context_of(at, state);
            at.run(pc::FORGET_LISTS, &[context]);
            if plan.no_malloc {
                let context = plan.types.context_of(at, state);
                at.run(pc::ARENA_STOP_COLLECTING, &[context]);
            }
        }
        let host = self.state_host(at, state);
        self.deallocate(at, host, state, "state");
        frame.succeed(None);
    }

    /// A local module that is filled in from `options`.
    fn resolve_on_stack(&self, frame: &mut Frame, options: Value) -> Value {
        let at = &mut frame.at;
        let module = at.variable(self.module, None);
        at.named(module, "resolved");
        let args = [options, at.address_of(module)];
        if let Some(status) = at.call(&self.resolve, &args, Some(self.plan.types.status)) {
            frame.check(status);
        }
        module
    }

    /// A zeroed `PREFIX_what` from the allocator of `module`, as a `pointer`.
    fn allocate(&self, frame: &mut Frame, module: Value, what: &str, pointer: Type) -> Value {
        let at = &mut frame.at;
        let host = self.host_of(at, module);
        let args = [at.load(host), self.size_of(at, what)];
        let memory = at.get(pc::HOST_ALLOCATE, &args, self.pointer(Type::VOID));
        at.named(memory, "memory");
        let object = at.cast_pointer(memory, pointer);
        let exists = at.is_set(object);
        frame.exit_if(exists, false, |frame| frame.fail(pc::NO_MEMORY));
        frame.at.named(object, what)
    }

    fn deallocate(&self, at: &mut Cursor, host: Value, object: Value, what: &str) {
        let args = [at.load(host), self.void_pointer(at, object), self.size_of(at, what)];
        at.run(pc::HOST_FREE, &args);
    }

    fn options_param(&self, frame: &mut Frame) -> Value {
        frame.param("options", self.pointer(self.plan.ctx.const_of(self.options)))
    }

    /// The parameter that a `pointer` is written through. It is set to null at once.
    fn result_param(&self, frame: &mut Frame, pointer: Type) -> Value {
        let result = frame.param("result", self.pointer(pointer));
        let null = frame.at.literal("NULL", pointer);
        frame.at.store(result, null);
        result
    }

    fn options_of(&self, at: &mut Cursor, module: Value) -> Value {
        at.member(module, "options", self.options)
    }

    fn host_of(&self, at: &mut Cursor, module: Value) -> Value {
        let options = self.options_of(at, module);
        at.member(options, "host", pc::HOST.ty(self.plan.ctx))
    }

    fn state_host(&self, at: &mut Cursor, state: Value) -> Value {
        let context = at.member(state, "context", self.plan.types.context);
        at.member(context, "host", pc::HOST.ty(self.plan.ctx))
    }

    fn size_of(&self, at: &mut Cursor, what: &str) -> Value {
        at.literal(&format!("sizeof({}_{what})", self.plan.prefix), Type::SIZE_T)
    }

    fn void_pointer(&self, at: &mut Cursor, pointer: Value) -> Value {
        at.cast_pointer(pointer, self.pointer(Type::VOID))
    }

    fn pointer(&self, ty: Type) -> Type {
        self.plan.ctx.pointer(ty)
    }
}
