//! Calls of functions and imports.

use plainc_ir::{Op, Type, Value, key};

use super::{Lowering, Values};
use crate::vm::c::{self, Build};
use crate::vm::effects;
use crate::vm::plan::{Function, Import, Param, Symbol};

impl Lowering<'_> {
    pub(super) fn call(&mut self, op: Op, operands: &[Value]) {
        let plan = self.plan;
        match plan.symbol(self.body().attr(op, key::CALLEE)) {
            Some(Symbol::Function(index)) => {
                self.call_function(op, &plan.functions[index], operands)
            }
            Some(Symbol::Import(index)) => self.call_import(op, &plan.imports[index], operands),
            _ => {}
        }
    }

    pub(super) fn import_resolved(&mut self, op: Op) {
        let query = match self.plan.symbol(self.body().attr(op, key::IMPORT)) {
            Some(Symbol::Import(index)) => self.plan.imports[index].resolved_name.as_deref(),
            _ => None,
        };
        let answer = query.and_then(|query| {
            let state = self.state();
            self.frame.at.call(query, &[state], Some(Type::I1))
        });
        let answer = answer.unwrap_or_else(|| self.frame.at.int(1, Type::I32));
        self.define(op, answer);
    }

    fn call_function(&mut self, op: Op, callee: &Function, operands: &[Value]) {
        let result = self.plan.c_result(callee);
        let mut args = Values::from_iter(callee.needs_state.then(|| self.state()));
        if callee.cycle.is_some() && callee.cycle == self.function.cycle {
            return self.recurse(op, callee, operands);
        }
        args.extend(self.values(operands));
        if !callee.returns_result() {
            return self.with_results(op, args, |this, args| {
                if let Some(status) = this.frame.at.call(&callee.c_name, args, result) {
                    this.frame.check(status);
                }
            });
        }
        if let Some(value) = self.frame.at.call(&callee.c_name, &args, result) {
            let result = self.body().result(op);
            match self.owner(result) {
                Some(owner) => _ = self.frame.at.assign(owner, value),
                None => self.bind(result, value),
            }
        }
    }

    /// A call that may lead back here is charged its frame, so that the stack cannot overflow.
    fn recurse(&mut self, op: Op, callee: &Function, operands: &[Value]) {
        let bytes = callee.frame_bytes.min(i32::MAX as u64) as i64;
        let charge = |this: &mut Self| [this.context(), this.frame.at.int(bytes, Type::I32)];
        let entering = charge(self);
        self.frame.attempt("pc_enter", &entering);
        let mut args = Values::from_slice(&[self.state()]);
        args.extend(self.values(operands));
        self.with_results(op, args, |this, args| {
            let status = this.frame.at.call(&callee.c_name, args, Some(this.plan.types.status));
            status.map(|status| this.frame.set_status(status));
            let leaving = charge(this);
            this.frame.at.run("pc_leave", &leaving);
            this.frame.check_status();
        });
    }

    fn call_import(&mut self, op: Op, import: &Import, operands: &[Value]) {
        let name = import.c_name.as_deref().unwrap_or_default();
        let mut args = self.import_args(op, import, operands);
        let Some(builtin) = import.builtin else {
            args.insert(0, self.state());
            return self.with_results(op, args, |this, args| {
                if let Some(status) = this.frame.at.call(name, args, Some(this.plan.types.status)) {
                    this.frame.check(status);
                }
            });
        };
        if builtin.takes_context {
            args.insert(0, self.context());
        }
        if builtin.is_assertion() {
            args.remove(1);
            let mismatch = self.mismatch(op, operands);
            args.push(self.frame.at.literal(&mismatch, self.plan.types.status));
        }
        self.attempt(op, name, args);
    }

    /// The error of a failed assertion, which names the tensor and the shape that was expected.
    fn mismatch(&self, op: Op, operands: &[Value]) -> String {
        let known = |&dim: &Value| self.body().fold_int(self.ctx, dim);
        let show = |dim| known(dim).map_or("?".into(), |dim| dim.to_string());
        let shape: Vec<String> = operands.iter().skip(4).map(show).collect();
        let mut message =
            effects::asserted_name(self.plan, self.body(), op).unwrap_or(b"tensor").to_vec();
        let expected = format!(": shape or element type mismatch; expected [{}]", shape.join(", "));
        message.extend(expected.bytes());
        c::error("PC_INVALID_ARGUMENT", message)
    }

    /// The operands of a call of `import`, with each variadic group as an array and a count.
    fn import_args(&mut self, op: Op, import: &Import, operands: &[Value]) -> Values {
        let sizes = self.body().attr(op, key::SEGMENT_SIZES).and_then(|it| self.ctx.as_ints(it));
        let (mut args, mut rest) = (Values::new(), operands);
        for (index, param) in import.params.iter().enumerate() {
            let size = sizes.as_ref().and_then(|sizes| usize::try_from(*sizes.get(index)?).ok());
            let length = size.unwrap_or(1).saturating_mul(param.types.len());
            let group = rest.split_off(..length.min(rest.len())).unwrap_or_default();
            let values = self.values(group);
            if param.is_variadic {
                args.push(self.variadic_items(param, &values));
                args.push(
                    self.frame.at.int((group.len() / param.types.len()) as i64, Type::SIZE_T),
                );
            } else {
                args.extend(values);
            }
        }
        args
    }

    fn variadic_items(&mut self, param: &Param, values: &[Value]) -> Value {
        let (ty, at) = (self.plan.item_type(param), &mut self.frame.at);
        if param.tuple.is_none() {
            return at.array_of(values, ty, &param.name);
        }
        let tuple = |members: &[Value]| {
            let item = at.variable(ty, None);
            at.named(item, "item");
            for (index, &value) in members.iter().enumerate() {
                let member = at.member(item, &format!("f{index}"), at.ty(value));
                at.assign(member, value);
            }
            at.load(item)
        };
        let items: Values = values.chunks(param.types.len()).map(tuple).collect();
        at.array_of(&items, ty, &param.name)
    }
}
