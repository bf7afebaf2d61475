//! Calls and function pointers.

use super::{Attempt, Func, FunctionBuilder, Handle, Value};
use crate::ops::{cf, func};
use crate::types::builtin::Function;
use crate::{Attr, Op, Type, key};

/// Calls. One that returns nothing gives a [`Value`] that is a mistake to use.
impl<'c> FunctionBuilder<'_, 'c> {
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
    /// its parameters and results.
    #[track_caller]
    pub fn function_pointer(&mut self, function: Func) -> Value {
        self.value(|this| {
            let (symbol, Function { inputs, results }, _) = this.callee(function)?;
            let ty = this.ctx.function(&inputs[..], &results[..]);
            Ok(this.cursor().op(func::CONSTANT).attr(key::VALUE, symbol).value(ty))
        })
    }

    /// Calls the function that `pointer` points to, and gives its first result.
    #[track_caller]
    pub fn call_indirect(&mut self, pointer: Value, args: &[Value]) -> Value {
        let call = self.attempt(|this| {
            let (pointer, ty) = this.open_typed(pointer)?;
            let Some(Function { inputs, results }) = this.ctx.get(ty) else {
                return this.refuse("call", ty);
            };
            let args = this.open_all(args, inputs, "argument")?;
            let mut at = this.cursor();
            Ok(at
                .op(func::CALL_INDIRECT)
                .operands(&[pointer])
                .operands(&args)
                .results(results)
                .build())
        });
        self.first_result(call)
    }

    /// Calls a function or macro that a header declares, such as `printf`, on trust. Its result is
    /// a `result`, which may be [`Type::VOID`]. A standard header is included as needed.
    #[track_caller]
    pub fn call_c(&mut self, name: &str, args: &[Value], result: Type) -> Value {
        let call = self.attempt(|this| {
            let is_word = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
            if !is_word || !name.starts_with(|c: char| !c.is_ascii_digit()) {
                return Err(format!("'{}' is not a C identifier", name.escape_debug()).into());
            }
            let result = Some(this.module.checked(result)?).filter(|&ty| ty != Type::VOID);
            let args = args.iter().map(|&arg| this.open(arg)).collect::<Attempt<Vec<_>>>()?;
            Ok(this.cursor().call_opaque(name, &args).results(result.as_slice()).build())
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

    /// A reference to `function`, its type, and whether it is variadic.
    fn callee(&self, function: Func) -> Attempt<(Attr, &'c Function, bool)> {
        let item = &self.module.items[self.module.function_index(function)?];
        let (name, signature) =
            item.name.zip(item.signature(self.ctx)).ok_or("that is not a function")?;
        Ok((self.ctx.symbol_attr(name), signature, item.has(key::PLAINC_VARIADIC)))
    }

    fn direct_call(&mut self, function: Func, args: &[Value]) -> Attempt<Op> {
        let (symbol, Function { inputs, results }, is_variadic) = self.callee(function)?;
        let (fixed, further) =
            args.split_at(if is_variadic { inputs.len().min(args.len()) } else { args.len() });
        let mut args = self.open_all(fixed, inputs, "argument")?;
        for &arg in further {
            args.push(self.open(arg)?);
        }
        Ok(self
            .cursor()
            .op(func::CALL)
            .attr(key::CALLEE, symbol)
            .operands(&args)
            .results(results)
            .build())
    }
}
