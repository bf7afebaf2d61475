//! Short forms for the EmitC-level IR that VM lowering builds.

use plainc_ir::ops::{cf, emitc, func};
use plainc_ir::types::vm::{GlobalPointer, List, Ref};
use plainc_ir::{
    Body, Context, Cursor, Edge, Effect, Item, Loc, OpSpec, Type, Value, Visibility, key,
};

use super::pc;
use crate::support::{Calls, Helper, Part, support_item};

/// C99 promises no longer string literal than 4095 characters, and a status adds its code.
pub(super) const LONGEST_STRING: usize = 3900;

/// The C types that one module's code uses.
#[derive(Clone, Copy)]
pub(super) struct CTypes {
    /// `pc_status`.
    pub(super) status: Type,
    /// `pc_ref`.
    pub(super) reference: Type,
    /// `pc_context`.
    pub(super) context: Type,
    /// `PREFIX_state *`.
    pub(super) state: Type,
}

impl CTypes {
    pub(super) fn new(ctx: &Context, prefix: &str) -> Self {
        Self {
            status: pc::STATUS.ty(ctx),
            reference: pc::REF.ty(ctx),
            context: pc::CONTEXT.ty(ctx),
            state: ctx.pointer(ctx.opaque(format!("{prefix}_state"))),
        }
    }

    /// What holds a VM value of type `ty`. The address of a global is a number.
    pub(super) fn of(&self, ctx: &Context, ty: Type) -> Type {
        if ctx.is_vm_ref(ty) {
            self.reference
        } else if !ty.is_common() && ctx.is::<GlobalPointer>(ty) {
            Type::I32
        } else {
            ty
        }
    }

    /// `&state->context`.
    pub(super) fn context_of(&self, at: &mut Cursor, state: Value) -> Value {
        let context = at.member(state, "context", self.context);
        at.address_of(context)
    }
}

/// How the names of support functions spell the number type `ty`.
pub(super) fn suffix(ty: Type) -> &'static str {
    match ty {
        Type::I64 => "i64",
        Type::F32 => "f32",
        Type::F64 => "f64",
        _ => "i32",
    }
}

/// The name that objects of the ref type `ty` have at run time. `!vm.ref<?>` has none.
pub(super) fn ref_type_name(ctx: &Context, ty: Type) -> Option<&str> {
    match ty {
        Type::VM_BUFFER => Some("vm.buffer"),
        _ if ctx.is::<List>(ty) => Some("vm.list"),
        _ => ctx.get::<Ref>(ty)?.0.as_deref(),
    }
}

/// A C string literal that holds `bytes`, as far as compilers must accept them.
pub(super) fn string_literal(bytes: impl AsRef<[u8]>) -> String {
    let bytes = bytes.as_ref();
    plainc_ir::types::c::string_literal(&bytes[..bytes.len().min(LONGEST_STRING)])
}

/// Why a call failed.
#[derive(Clone, Copy)]
pub(super) enum Code {
    InvalidArgument,
    NotFound,
    FailedPrecondition,
    OutOfRange,
    /// The module's own.
    Number(i64),
}

/// A constant error.
pub(super) fn error(code: Code, message: impl AsRef<[u8]>) -> Helper {
    let code = match code {
        Code::InvalidArgument => "PC_INVALID_ARGUMENT",
        Code::NotFound => "PC_NOT_FOUND",
        Code::FailedPrecondition => "PC_FAILED_PRECONDITION",
        Code::OutOfRange => "PC_OUT_OF_RANGE",
        Code::Number(number) => &number.to_string(),
    };
    pc::ERROR.with(format_args!("{code}, {}", string_literal(message)))
}

/// A function of the C library or of IREE's runtime.
pub(super) const fn external(name: &'static str) -> Helper {
    Helper::new(name, Effect::Write)
}

/// An item that prints `text` as it is.
pub(super) fn verbatim(ctx: &Context, text: &str) -> Item {
    Item::new(emitc::VERBATIM, Loc::UNKNOWN).with_attr(key::VALUE, ctx.string_attr(text))
}

/// The items that `print` makes of `parts`. If they access buffers, GCC is kept from warning of
/// accesses that their checks prevent.
pub(super) fn support_items(
    ctx: &Context,
    parts: &[&Part],
    print: impl Fn(&Part) -> Item,
) -> Vec<Item> {
    let has_checks = parts.iter().any(|part| part.name == pc::CHECK_READ.name());
    let [before, after] = [include_str!("c/quiet_begin.h"), include_str!("c/quiet_end.h")]
        .map(|text| has_checks.then(|| support_item(ctx, text.trim_end())));
    before.into_iter().chain(parts.iter().map(|part| print(part))).chain(after).collect()
}

/// A private function, whose parameters are those of the entry block of `body`.
pub(super) fn function(ctx: &Context, name: &str, body: Body, result: Option<Type>) -> Item {
    let params: Vec<Type> = body.args(body.entry()).iter().map(|&arg| body.ty(arg)).collect();
    let signature = ctx.function(params, Vec::from_iter(result));
    Item::new(func::FUNC, Loc::UNKNOWN)
        .named(ctx.name(name), Visibility::Private)
        .with_attr(key::FUNCTION_TYPE, ctx.type_attr(signature))
        .with_attr(key::SPECIFIERS, ctx.array_attr([ctx.string_attr("static")]))
        .with_attr(key::PLAINC_SUPPORT, ctx.unit_attr())
        .with(body)
}

/// Declares the function `item` in the public header.
pub(super) fn public(ctx: &Context, mut item: Item) -> Item {
    item.attrs.remove(key::SPECIFIERS);
    Item { visibility: Visibility::Public, ..item }.with_attr(key::PLAINC_HEADER, ctx.unit_attr())
}

/// What to call parameter `index` of an entry point, as IREE's declarations do.
pub(super) fn input_name(index: usize) -> String {
    format!("input{index}")
}

/// What to call result `index` of `count`.
pub(super) fn result_name(index: usize, count: usize) -> String {
    if count == 1 { "result".into() } else { format!("result{index}") }
}

/// More short forms for a [`Cursor`].
pub(super) trait Build {
    /// Calls `helper` for its effect.
    fn run(&mut self, helper: Helper, args: &[Value]);
    /// Calls `helper`, which gives a `ty`.
    fn get(&mut self, helper: Helper, args: &[Value], ty: Type) -> Value;
    /// Calls the function that is the symbol `callee`.
    fn call(&mut self, callee: &str, args: &[Value], result: Option<Type>) -> Option<Value>;
    /// Converts between pointers. The target is a type attribute of the call.
    fn cast_pointer(&mut self, value: Value, ty: Type) -> Value;
    /// Whether a pointer or a status is not null.
    fn is_set(&mut self, value: Value) -> Value;
    /// A string literal, or `NULL`.
    fn string(&mut self, bytes: Option<&[u8]>) -> Value;
    /// `*pointer = value`.
    fn store(&mut self, pointer: Value, value: Value);
    /// A pointer to the first element of a new local array that holds `values`, which are `ty`s.
    fn array_of(&mut self, values: &[Value], ty: Type, hint: &str) -> Value;
    /// Takes the first edge unless `index` is one of `cases`, which each have a later edge.
    fn switch(&mut self, index: Value, cases: &[i32], edges: Vec<Edge>);
    /// Returns from a `func.func`.
    fn leave(&mut self, result: Option<Value>);
}

impl Build for Cursor<'_> {
    fn run(&mut self, helper: Helper, args: &[Value]) {
        self.helper(helper, args).build();
    }

    fn get(&mut self, helper: Helper, args: &[Value], ty: Type) -> Value {
        self.helper(helper, args).value(ty)
    }

    fn call(&mut self, callee: &str, args: &[Value], result: Option<Type>) -> Option<Value> {
        let callee = self.ctx.symbol_attr(self.ctx.name(callee));
        let call = self.op(func::CALL).attr(key::CALLEE, callee).operands(args);
        let op = call.results(result.as_slice()).build();
        self.body.results(op).next()
    }

    fn cast_pointer(&mut self, value: Value, ty: Type) -> Value {
        let ctx = self.ctx;
        let args = ctx.array_attr([ctx.int_attr(0, Type::INDEX), ctx.type_attr(ty)]);
        self.helper(pc::CAST, &[value]).attr(key::ARGS, args).value(ty)
    }

    fn is_set(&mut self, value: Value) -> Value {
        self.implicit_cast(value, Type::I1)
    }

    fn string(&mut self, bytes: Option<&[u8]>) -> Value {
        let ty = self.ctx.pointer(self.ctx.const_of(self.ctx.opaque("char")));
        self.literal(&bytes.map_or("NULL".into(), string_literal), ty)
    }

    fn store(&mut self, pointer: Value, value: Value) {
        let place = self.dereference(pointer);
        self.assign(place, value);
    }

    fn array_of(&mut self, values: &[Value], ty: Type, hint: &str) -> Value {
        let (ctx, shape) = (self.ctx, [values.len() as i64]);
        if values.is_empty() {
            return self.literal("NULL", ctx.pointer(ty));
        }
        let known: Vec<Option<i64>> =
            values.iter().map(|&value| self.body.fold_int(ctx, value)).collect();
        let initial = ctx.byte_size(ty).filter(|_| known.iter().any(Option::is_some)).map(|size| {
            let bytes =
                known.iter().flat_map(|it| it.unwrap_or(0).to_le_bytes().into_iter().take(size));
            ctx.dense_attr(ctx.tensor(shape, ty), bytes.collect::<Vec<u8>>())
        });
        let array = self.variable(ctx.array(shape, ty), initial);
        self.named(array, hint);
        for (index, &value) in values.iter().enumerate().filter(|it| known[it.0].is_none()) {
            let index = self.int(index as i64, Type::I32);
            let element = self.subscript(array, &[index]);
            self.assign(element, value);
        }
        self.implicit_cast(array, ctx.pointer(ty))
    }

    fn switch(&mut self, index: Value, cases: &[i32], edges: Vec<Edge>) {
        let mut spec = OpSpec { edges: edges.into(), ..OpSpec::new(cf::BR, self.loc) };
        if !cases.is_empty() {
            let ty = self.ctx.vector(cases.len() as i64, Type::I32);
            let bytes: Vec<u8> = cases.iter().flat_map(|case| case.to_le_bytes()).collect();
            spec.kind = cf::SWITCH;
            spec.operands.push(index);
            spec.attrs.set(key::CASE_VALUES, self.ctx.dense_attr(ty, bytes));
        }
        self.append(&spec);
    }

    fn leave(&mut self, result: Option<Value>) {
        self.op(func::RETURN).operands(result.as_slice()).build();
    }
}
