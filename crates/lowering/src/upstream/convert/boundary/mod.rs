//! Parameters, calls and returns, by the [convention](crate::upstream::convention) of each function.

mod descriptors;
mod entry;

pub(super) use entry::Output;
use plainc_ir::ops::{emitc, func};
use plainc_ir::types::builtin::Function;
use plainc_ir::types::c::Qualifiers;
use plainc_ir::{Context, Op, OpSpec, Relation, Type, Value, key};

use super::descriptor::Origin;
use super::{Binding, Lowering};
use crate::support::{Calls, Helper};
use crate::upstream::convention::{Convention, Kind};
use crate::upstream::types::Types;
use crate::upstream::{Outcome, helpers};

/// C's `int`, which is not `int32_t` on every target.
fn status_type(ctx: &Context) -> Type {
    ctx.opaque("int")
}

impl Types<'_> {
    /// The C type of a function that is defined elsewhere.
    pub(super) fn declaration(self, source: &Function, convention: &Convention) -> Outcome<Type> {
        let (mut inputs, mut results) = (Vec::new(), Vec::new());
        if convention.kind == Kind::Descriptors {
            inputs.extend(self.mlir_results(&source.results)?.map(|it| self.ctx.pointer(it)));
        }
        if inputs.is_empty() {
            results = source.results.iter().map(|&ty| self.value(ty)).collect::<Outcome<_>>()?;
        }
        for (position, &ty) in source.inputs.iter().enumerate() {
            match convention.kind {
                Kind::Runner => inputs.extend([Type::I64, self.ctx.pointer(Type::VOID)]),
                Kind::Descriptors => inputs.push(self.mlir_parameter(ty)?),
                _ => inputs.push(self.plain_parameter(ty, convention, position)?),
            }
        }
        Ok(self.ctx.function(inputs, results))
    }

    fn plain_parameter(self, ty: Type, convention: &Convention, position: usize) -> Outcome<Type> {
        if convention.restricted.binary_search(&position).is_err() {
            return self.parameter(ty);
        }
        Ok(self.ctx.qualified(self.form(ty)?.pointer(self.ctx), Qualifiers::RESTRICT))
    }

    /// The results in C of a function with a body.
    pub(super) fn results(self, source: &[Type], kind: Kind) -> Outcome<Vec<Type>> {
        match kind {
            Kind::Status | Kind::Entry => Ok(vec![status_type(self.ctx)]),
            Kind::Descriptors if self.mlir_results(source)?.is_some() => Ok(Vec::new()),
            _ => source.iter().map(|&ty| self.value(ty)).collect(),
        }
    }
}

/// Entering and leaving the function at hand.
impl Lowering<'_> {
    /// Adds a parameter.
    fn parameter(&mut self, name: &str, ty: Type) -> Value {
        let value = self.at.body.add_arg(self.at.body.entry(), ty);
        self.at.named(value, name)
    }

    /// Gives the function its parameters in C, and binds `params` to them.
    pub(super) fn parameters(&mut self, params: &[Value]) -> Outcome {
        let (ctx, convention) = (self.ctx, self.convention);
        let bytes = ctx.pointer(Type::VOID);
        if convention.weights {
            self.frame.weights =
                Some(self.parameter("weights", ctx.pointer(ctx.const_of(Type::VOID))));
        }
        match convention.kind {
            Kind::Entry => self.entry_parameters(params)?,
            Kind::Descriptors => self.mlir_parameters(params)?,
            _ => self.plain_parameters(params)?,
        }
        if convention.heap {
            self.frame.heap = Some(self.parameter("heap", ctx.pointer(bytes)));
        }
        let arena = convention.arena.then(|| self.parameter("arena", bytes));
        self.open_scratch(arena);
        Ok(())
    }

    fn plain_parameters(&mut self, params: &[Value]) -> Outcome {
        for (position, &param) in params.iter().enumerate() {
            let ty = self.types.plain_parameter(self.at.ty(param), self.convention, position)?;
            let whole = self.at.body.add_arg(self.at.block, ty);
            self.at.body.inherit_hint(whole, param);
            let is_restricted = self.convention.restricted.binary_search(&position).is_ok();
            let plain = if is_restricted { self.ctx.unqualified(ty) } else { ty };
            let whole = self.at.implicit_cast(whole, plain);
            self.bind_whole(param, whole)?;
        }
        for (position, &ty) in self.source.results.iter().enumerate() {
            if self.convention.kind == Kind::Status {
                let pointer = self.ctx.pointer(self.types.value(ty)?);
                let pointer = self.parameter(&format!("result{position}"), pointer);
                self.outputs.push(Output::Value(pointer));
            }
        }
        Ok(())
    }

    /// Finds the aligned start of the function's memory plan, if it has one.
    fn open_scratch(&mut self, arena: Option<Value>) {
        let (ctx, size) = (self.ctx, self.shared.buffers.arena_size(self.index));
        let bytes = ctx.pointer(Type::VOID);
        let arena = match (arena, self.shared.constants.arena(self.index)) {
            _ if size == 0 => return,
            (Some(_), _) if self.convention.kind != Kind::Entry => {
                return self.frame.scratch = arena;
            }
            (Some(arena), _) => arena,
            (None, Some(name)) => {
                let array = self.at.global(name, ctx.array([size as i64], Type::U8));
                self.at.implicit_cast(array, ctx.pointer(Type::U8))
            }
            (None, None) => {
                let size = self.at.int(size as i64, Type::INDEX);
                let arena = self.at.helper(helpers::MALLOC, &[size]).value(bytes);
                self.at.named(arena, "arena");
                self.require_memory(arena);
                // So far there is nothing to release.
                self.frame.exits.clear();
                *self.frame.owned_arena.insert(arena)
            }
        };
        let alignment = self.at.int(self.shared.buffers.alignment as i64, Type::INDEX);
        let scratch = self.at.helper(helpers::ALIGNED, &[arena, alignment]).value(bytes);
        self.frame.scratch = Some(self.at.named(scratch, "scratch"));
    }

    pub(super) fn leave(&mut self, op: Op) -> Outcome {
        let values = self.operands(op);
        if values.iter().any(|&it| self.memref(it).is_ok_and(|it| it.origin == Origin::Local)) {
            return Err("an 'alloca' ends with its function, so it cannot be returned".into());
        }
        let results = match self.convention.kind {
            Kind::Status | Kind::Entry => {
                self.write_outputs(&values)?;
                vec![self.success()]
            }
            Kind::Descriptors if !self.outputs.is_empty() => {
                self.write_mlir_results(&values).map(|()| Vec::new())?
            }
            _ => values.iter().map(|&value| self.whole(value)).collect::<Outcome<_>>()?,
        };
        self.at.body.set_operands(op, &results);
        self.at.keep(op);
        self.frame.exits.push(self.at.block);
        Ok(())
    }

    pub(super) fn success(&mut self) -> Value {
        self.at.own_literal(&helpers::SUCCESS, status_type(self.ctx))
    }

    /// Returns the status that `status` makes if `condition` is `fatal`.
    fn return_if(
        &mut self,
        (condition, fatal): (Value, bool),
        status: impl FnOnce(&mut Self) -> Value,
    ) -> Op {
        let [failed, passed] = [(); 2].map(|()| self.at.body.create_block());
        let (yes, no) = if fatal { (failed, passed) } else { (passed, failed) };
        self.at.branch_if(condition, (yes, &[]), (no, &[]));
        self.enter(failed);
        let status = status(self);
        let op = self.at.op(self.return_kind).operands(&[status]).build();
        self.frame.exits.push(failed);
        self.enter(passed);
        op
    }

    /// Returns the status `code` unless `condition` holds. Gives the op that returns.
    pub(super) fn fail_unless(&mut self, condition: Value, code: &Helper) -> Op {
        self.return_if((condition, false), |it| it.at.own_literal(code, status_type(it.ctx)))
    }

    /// Fails if the allocation that gave `pointer` did.
    pub(super) fn require_memory(&mut self, pointer: Value) {
        let null = self.at.constant(self.ctx.opaque_attr("NULL"), self.at.ty(pointer));
        let has_memory = self.at.compare(Relation::Ne, pointer, null);
        self.fail_unless(has_memory, &helpers::RESOURCE_EXHAUSTED);
    }

    /// Makes all the function's exits go through one block, which it gives.
    pub(super) fn join_exits(&mut self, exits: &[plainc_ir::Block]) -> plainc_ir::Block {
        let done = self.at.body.create_block();
        self.at.body.set_block_hint(done, "done");
        for &exit in exits {
            let end = self.at.body.ops_mut(exit).pop();
            let status = end.map_or(Vec::new(), |end| self.operands(end));
            self.at.block = exit;
            let comment = end.and_then(|end| self.at.body.attr(end, key::PLAINC_COMMENT));
            let branch = self.at.branch(done, &status);
            comment
                .into_iter()
                .for_each(|it| self.at.body.set_attr(branch, key::PLAINC_COMMENT, it));
        }
        self.enter(done);
        let status = self.at.body.add_arg(done, status_type(self.ctx));
        self.at.named(status, "status");
        self.at.op(self.return_kind).operands(&[status]).build();
        done
    }
}

/// Calls.
impl<'a> Lowering<'a> {
    /// The convention of the function that `op` calls or names, unless it is the usual one.
    pub(super) fn special_callee(&self, op: Op) -> Option<&'a Convention> {
        let key = match self.at.body.kind(op) {
            func::CALL | emitc::CALL => key::CALLEE,
            func::CONSTANT => key::VALUE,
            _ => return None,
        };
        let name = self.ctx.as_symbol(self.at.body.attr(op, key)?)?;
        let convention = &self.shared.conventions[*self.shared.survey.by_name.get(&name)?];
        (*convention != Convention::default()).then_some(convention)
    }

    pub(super) fn call(&mut self, op: Op, callee: &Convention) -> Outcome {
        if self.at.body.kind(op) == func::CONSTANT {
            return Err("cannot take the address of a function over MLIR's descriptors".into());
        }
        let mut call = OpSpec::new(self.at.body.kind(op), self.at.loc);
        call.attrs.0.extend(self.at.body.attr(op, key::CALLEE).map(|it| (key::CALLEE, it)));
        if matches!(callee.kind, Kind::Descriptors | Kind::Runner) {
            return self.call_mlir(op, call, callee.kind);
        }
        call.operands.extend(self.frame.weights.filter(|_| callee.weights));
        for (position, operand) in self.operands(op).into_iter().enumerate() {
            let argument = self.argument(operand)?;
            let is_restricted = callee.restricted.binary_search(&position).is_ok();
            let decayed = self.ctx.decayed(self.at.ty(argument)).filter(|_| is_restricted);
            call.operands.push(decayed.map_or(argument, |ty| self.at.implicit_cast(argument, ty)));
        }
        let (results, mut variables) = (self.results(op), Vec::new());
        for &result in &results {
            let ty = self.types.value(self.at.ty(result))?;
            if callee.kind == Kind::Status {
                let variable = self.zeroed_variable(ty);
                self.at.body.inherit_hint(variable, result);
                call.operands.push(self.at.address_of(variable));
                variables.push(variable);
            } else {
                call.results.push(ty);
            }
        }
        call.operands.extend(callee.heap.then(|| self.heap_list()));
        call.operands.extend(self.planned(op)?);
        call.results.extend((callee.kind == Kind::Status).then(|| status_type(self.ctx)));
        let call = self.at.append(&call);
        let mut wholes = self.results(call);
        if callee.kind == Kind::Status {
            let (status, success) = (self.at.named(wholes[0], "status"), self.success());
            let has_failed = self.at.compare(Relation::Ne, status, success);
            self.return_if((has_failed, true), |_| status);
            wholes = variables.into_iter().map(|variable| self.at.load(variable)).collect();
        }
        results.into_iter().zip(wholes).try_for_each(|(result, it)| self.bind_whole(result, it))
    }

    pub(super) fn zeroed_variable(&mut self, ty: Type) -> Value {
        self.at.variable(ty, Some(self.ctx.opaque_attr(&self.ctx.zeros(ty))))
    }

    /// `value` as the argument of a plain call.
    pub(super) fn argument(&mut self, value: Value) -> Outcome<Value> {
        let Binding::MemRef(descriptor) = self.binding(value) else {
            return Ok(self.single(value));
        };
        let form = self.form_of(value)?;
        match form.array {
            Some(array) if array == self.at.ty(descriptor.base) => Ok(descriptor.base),
            Some(_) => Ok(descriptor.base_as(form.pointer(self.ctx), &mut self.at)),
            None => self.whole(value),
        }
    }
}
