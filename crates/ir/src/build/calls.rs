//! Calls and function pointers.

use std::slice;

use smallvec::SmallVec;

use super::{Attempt, Func, FunctionBuilder, Handle, ModuleBuilder, Value};
use crate::ops::{cf, func};
use crate::types::builtin::Function;
use crate::types::c::{Atomic, BlockPointer, CFunction, is_identifier};
use crate::types::emitc::Opaque;
use crate::{Attr, Op, Type, key};

/// The keywords of C99 that cannot start an expression.
const STATEMENT_WORDS: &str = "auto break case char const continue default do double else enum \
    extern float for goto if inline int long register restrict return short signed static struct \
    switch typedef union unsigned void volatile while _Bool _Complex _Imaginary";

/// The functions of `<stdatomic.h>` that work on an object. gcc takes any, but clang does not.
const ATOMIC_FUNCTIONS: [&str; 11] = [
    "atomic_compare_exchange_strong",
    "atomic_compare_exchange_weak",
    "atomic_exchange",
    "atomic_fetch_add",
    "atomic_fetch_and",
    "atomic_fetch_or",
    "atomic_fetch_sub",
    "atomic_fetch_xor",
    "atomic_init",
    "atomic_load",
    "atomic_store",
];

/// Calls. One that returns nothing gives a [`Value`] that is a mistake to use.
impl FunctionBuilder<'_, '_> {
    /// Calls `function`, and gives its first result.
    #[track_caller]
    pub fn call(&mut self, function: Func, args: &[Value]) -> Value {
        let call = self.attempt(|this| this.direct_call(function, args));
        self.first_result(call)
    }

    /// Calls `function`, which has `N` results, and gives them all.
    #[track_caller]
    pub fn call_for<const N: usize>(&mut self, function: Func, args: &[Value]) -> [Value; N] {
        let mut results = self.attempt(|this| {
            let call = this.direct_call(function, args)?;
            match this.body.results(call) {
                results if results.len() == N => Ok(results),
                results => {
                    Err(format!("the function has {} results, not {N}", results.len()).into())
                }
            }
        });
        std::array::from_fn(|_| {
            Value(Handle::new(results.as_mut().and_then(Iterator::next), self.stamp))
        })
    }

    /// Calls `function`, and gives all its results. There are none after a mistake.
    #[track_caller]
    pub fn call_for_all(&mut self, function: Func, args: &[Value]) -> Vec<Value> {
        let call = self.attempt(|this| this.direct_call(function, args));
        let results = call.into_iter().flat_map(|call| self.body.results(call));
        results.map(|result| Value(Handle::Made(result, self.stamp))).collect()
    }

    /// A pointer to `function`, whose type is [`Context::function`](crate::Context::function) of
    /// its parameters and results. For a variadic one, it is a pointer to a
    /// [`Context::c_function`](crate::Context::c_function).
    #[track_caller]
    pub fn function_pointer(&mut self, function: Func) -> Value {
        self.value(|this| {
            let (symbol, [own, in_c]) = this.module.pointer_types(function)?;
            let ty =
                own.or(in_c).ok_or("a variadic function with several results has no pointer")?;
            Ok(this.cursor().op(func::CONSTANT).attr(key::VALUE, symbol).value(ty))
        })
    }

    /// Calls the function that `pointer` points to, and gives its first result. `pointer` has
    /// either type that [`function_pointer`](Self::function_pointer) can give, or is a block.
    #[track_caller]
    pub fn call_indirect(&mut self, pointer: Value, args: &[Value]) -> Value {
        let call = self.attempt(|this| this.indirect_call(pointer, args));
        self.first_result(call)
    }

    /// Calls a function or macro that a header declares, such as `printf`, on trust. Its result is
    /// a `result`, which may be [`Type::VOID`]. A standard header is included as needed.
    #[track_caller]
    pub fn call_c(&mut self, name: &str, args: &[Value], result: Type) -> Value {
        let call = self.attempt(|this| {
            if !is_identifier(name) {
                return Err(format!("'{}' is not a C identifier", name.escape_debug()).into());
            }
            if STATEMENT_WORDS.split(' ').any(|word| word == name) {
                return Err(format!("'{name}' is a keyword of C, and cannot be called").into());
            }
            let result = Some(this.module.checked(result)?).filter(|&ty| ty != Type::VOID);
            let args = args.iter().map(|&arg| this.open(arg)).collect::<Attempt<Vec<_>>>()?;
            let pointee = args.first().and_then(|&it| this.ctx.pointee(this.body.ty(it)));
            let is_plain = |ty| !this.ctx.is::<Atomic>(ty) && !this.ctx.is::<Opaque>(ty);
            if ATOMIC_FUNCTIONS.contains(&name.trim_end_matches("_explicit"))
                && pointee.is_none_or(|it| is_plain(this.ctx.unqualified(it)))
            {
                return Err(format!("'{name}' takes a pointer to an atomic type first").into());
            }
            let call = this.cursor().call_opaque(name, &args).results(result.as_slice()).build();
            this.body.results(call).for_each(|result| _ = this.scoped(result));
            Ok(call)
        });
        self.first_result(call)
    }

    /// Stops the program with `message` unless `condition` holds.
    #[track_caller]
    pub fn assert(&mut self, condition: Value, message: &str) {
        self.attempt(|this| {
            let (condition, message) = (this.condition(condition)?, this.ctx.string_attr(message));
            Ok(this.cursor().op(cf::ASSERT).operands(&[condition]).attr(key::MSG, message).build())
        });
    }

    fn first_result(&self, call: Option<Op>) -> Value {
        Value(match call.map(|call| self.body.results(call).next()) {
            Some(None) => Handle::Nothing,
            result => Handle::new(result.flatten(), self.stamp),
        })
    }

    fn arguments(
        &self,
        args: &[Value],
        params: &[Type],
        is_variadic: bool,
    ) -> Attempt<SmallVec<[crate::Value; 4]>> {
        let (fixed, further) =
            args.split_at(if is_variadic { params.len().min(args.len()) } else { args.len() });
        let mut args = self.open_all(fixed, params, "argument")?;
        for &arg in further {
            args.push(self.open(arg)?);
        }
        Ok(args)
    }

    pub(super) fn indirect_call(&mut self, pointer: Value, args: &[Value]) -> Attempt<Op> {
        let (ctx, (pointer, ty)) = (self.ctx, self.open_typed(pointer)?);
        let target = ctx.pointee(ty).or_else(|| ctx.get::<BlockPointer>(ty).map(|it| it.0));
        let (inputs, results, is_variadic) = match (ctx.get(ty), target.and_then(|it| ctx.get(it)))
        {
            (Some(Function { inputs, results }), _) => (inputs, &results[..], false),
            (_, Some(CFunction { result, params: Some(params), variadic })) => {
                let results = if *result == Type::VOID { &[] } else { slice::from_ref(result) };
                (params, results, *variadic)
            }
            _ => return self.refuse("call", ty),
        };
        let args = self.arguments(args, inputs, is_variadic)?;
        let mut at = self.cursor();
        // A call takes no qualified pointer.
        let pointer = at.cast(pointer, ty);
        Ok(at.op(func::CALL_INDIRECT).operands(&[pointer]).operands(&args).results(results).build())
    }

    pub(super) fn direct_call(&mut self, function: Func, args: &[Value]) -> Attempt<Op> {
        let (symbol, Function { inputs, results }, is_variadic) = self.module.callee(function)?;
        let args = self.arguments(args, inputs, is_variadic)?;
        Ok(self
            .cursor()
            .op(func::CALL)
            .attr(key::CALLEE, symbol)
            .operands(&args)
            .results(results)
            .build())
    }
}

impl<'c> ModuleBuilder<'c> {
    /// A reference to `function`, its type, and whether it is variadic.
    fn callee(&self, function: Func) -> Attempt<(Attr, &'c Function, bool)> {
        let item = self.item(function.0, "the function belongs to another module")?;
        let (name, signature) =
            item.name.zip(item.signature(self.ctx)).ok_or("that is not a function")?;
        Ok((self.ctx.symbol_attr(name), signature, item.has(key::PLAINC_VARIADIC)))
    }

    /// A reference to `function`, and the type of a pointer to it as MLIR and as C spell that.
    /// The first cannot be variadic, and the second cannot have several results.
    pub(super) fn pointer_types(&self, function: Func) -> Attempt<(Attr, [Option<Type>; 2])> {
        let (ctx, (symbol, Function { inputs, results }, is_variadic)) =
            (self.ctx, self.callee(function)?);
        let own = (!is_variadic).then(|| ctx.function(&inputs[..], &results[..]));
        let result = results.first().copied().unwrap_or(Type::VOID);
        let in_c = || ctx.pointer(ctx.c_function(result, &inputs[..], is_variadic));
        Ok((symbol, [own, (results.len() <= 1).then(in_c)]))
    }
}
