//! Calls of functions and imports.

use plainc_ir::{Op, Type, Value, key};

use super::{Lowering, Values};
use crate::support::{Calls, Helper};
use crate::vm::c::{self, Build};
use crate::vm::hal::Builtin;
use crate::vm::pc;
use crate::vm::plan::{Function, Import, Param, Symbol};
use crate::vm::record::tuple_member;
use crate::vm::shortcut::{Shortcut, Writer};
use crate::vm::{effects, hal};

type Group<'g> = (&'g Param, &'g [Value]);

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

    /// Leaves with the results of the function's kernel, if its guard passes.
    pub(super) fn try_shortcut(&mut self, shortcut: &Shortcut, params: &[Value]) {
        let mut writer = Writer::new(shortcut, params);
        let Some(passes) = writer.test(&mut self.frame.at) else { return };
        let (checked, kernel) =
            (self.frame.fork(passes, true), &self.plan.kernel_names[shortcut.kernel]);
        let results = writer.call(&mut self.frame.at, kernel, &self.function.results);
        self.return_values(&results);
        self.frame.at.block = checked;
    }

    fn call_function(&mut self, op: Op, callee: &Function, operands: &[Value]) {
        if let Some(shortcut) = callee.shortcut.as_ref().filter(|it| it.is_certain()) {
            let (args, kernel) = (self.values(operands), &self.plan.kernel_names[shortcut.kernel]);
            let given =
                Writer::new(shortcut, &args).call(&mut self.frame.at, kernel, &callee.results);
            return self
                .body()
                .results(op)
                .zip(given)
                .for_each(|(result, it)| self.bind(result, it));
        }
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
        self.frame.attempt(pc::ENTER, &entering);
        let mut args = Values::from_slice(&[self.state()]);
        args.extend(self.values(operands));
        self.with_results(op, args, |this, args| {
            let status = this.frame.at.call(&callee.c_name, args, Some(this.plan.types.status));
            status.map(|status| this.frame.set_status(status));
            let leaving = charge(this);
            this.frame.at.run(pc::LEAVE, &leaving);
            this.frame.check_status();
        });
    }

    fn call_import(&mut self, op: Op, import: &Import, operands: &[Value]) {
        let mut groups = self.group_operands(op, import, operands);
        let Some(builtin) = import.builtin else {
            let name = import.c_name.as_deref().unwrap_or_default();
            let mut args = self.import_args(&groups);
            args.insert(0, self.state());
            return self.with_results(op, args, |this, args| {
                if let Some(status) = this.frame.at.call(name, args, Some(this.plan.types.status)) {
                    this.frame.check(status);
                }
            });
        };
        if builtin == Builtin::Assert {
            groups.remove(1);
        }
        let mut args = self.import_args(&groups);
        if builtin.takes_tensor_type() {
            self.name_tensor_type(&mut args);
        }
        if builtin.takes_context() {
            args.insert(0, self.context());
        }
        if builtin == Builtin::Assert {
            let mismatch = self.mismatch(operands[1], &operands[4..]);
            args.push(self.frame.at.own_literal(&mismatch, self.plan.types.status));
        }
        self.attempt(op, builtin.helper(), args);
    }

    /// Spells the element type and the encoding, which come before the shape, with their macros.
    fn name_tensor_type(&mut self, args: &mut [Value]) {
        let [.., element, encoding, _, _] = args else { return };
        let known = |value: &Value| self.body().fold_int(self.ctx, *value);
        let element_name = known(element).and_then(hal::element_macro);
        let encoding_name = (known(encoding) == Some(1)).then_some(pc::ROW_MAJOR);
        for (arg, name) in [(element, element_name), (encoding, encoding_name)] {
            *arg = name.map_or(*arg, |name| self.frame.at.own_literal(&name, Type::I32));
        }
    }

    /// The error of a failed assertion, which names the tensor and the shape that was expected.
    fn mismatch(&self, name: Value, shape: &[Value]) -> Helper {
        let known = |&dim: &Value| self.body().fold_int(self.ctx, dim);
        let show = |dim| known(dim).map_or("?".into(), |dim| dim.to_string());
        let shape = shape.iter().map(show).collect::<Vec<_>>().join(", ");
        let rodata = effects::rodata_of(self.plan, self.body(), name);
        let name = rodata.and_then(|index| self.plan.rodata[index].bytes(self.ctx));
        let problem = format!(": shape or element type mismatch; expected [{shape}]");
        c::error(c::Code::InvalidArgument, [name.unwrap_or(b"tensor"), problem.as_bytes()].concat())
    }

    /// Each parameter of `import`, with the operands that the call `op` has for it.
    fn group_operands<'g>(
        &self,
        op: Op,
        import: &'g Import,
        mut operands: &'g [Value],
    ) -> Vec<Group<'g>> {
        let sizes = self.body().attr(op, key::SEGMENT_SIZES).and_then(|it| self.ctx.as_ints(it));
        let group = |(index, param): (usize, &'g Param)| {
            let size = sizes.as_ref().and_then(|sizes| usize::try_from(*sizes.get(index)?).ok());
            (param, operands.split_off(..size.unwrap_or(1) * param.types.len()).unwrap_or_default())
        };
        import.params.iter().enumerate().map(group).collect()
    }

    /// A variadic group is an array and a count. Arrays come first, so that the rest can be
    /// written in the call itself.
    fn import_args(&mut self, groups: &[Group]) -> Values {
        let array = |&(param, operands): &Group| {
            let values = param.is_variadic.then(|| self.values(operands))?;
            Some(self.variadic_items(param, &values))
        };
        let arrays: Vec<Option<Value>> = groups.iter().map(array).collect();
        let mut args = Values::new();
        for (&(param, operands), array) in groups.iter().zip(arrays) {
            let count = (operands.len() / param.types.len()) as i64;
            match array {
                Some(array) => args.extend([array, self.frame.at.int(count, Type::SIZE_T)]),
                None => args.extend(self.values(operands)),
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
                let member = at.member(item, &tuple_member(index), at.ty(value));
                at.assign(member, value);
            }
            at.load(item)
        };
        let items: Values = values.chunks(param.types.len()).map(tuple).collect();
        at.array_of(&items, ty, &param.name)
    }
}
