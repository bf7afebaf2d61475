//! Refs, globals, buffers and lists.

use plainc_ir::ops::emitc;
use plainc_ir::ops::vm::{Element, Instance, Slot, VmFamily};
use plainc_ir::types::vm::List;
use plainc_ir::{Op, Relation, Sign, Type, Value, key};

use super::locals::Local;
use super::{Lowering, Values};
use crate::support::{Calls, Helper};
use crate::vm::c::{self, Build};
use crate::vm::pc;
use crate::vm::plan::Symbol;
use crate::vm::{effects, shortcut};

impl Lowering<'_> {
    pub(super) fn memory(&mut self, op: Op, family: VmFamily, operands: &[Value]) {
        use VmFamily::*;
        match family {
            DiscardRefs | AssignRef => {}
            NullRef | RodataRef | RefCast | RefEqual(_) | RefNonNull => {
                self.reference(op, family, operands);
            }
            GlobalAddress | GlobalLoad(_) | GlobalStore(_) => self.global(op, family, operands),
            GlobalLoadIndirect(_) | GlobalStoreIndirect(_) => self.indirect_global(op, operands),
            BufferLoad(element) => self.load(op, element, operands),
            BufferStore(element) => self.store(op, element, operands),
            BufferLength => self.length(op, operands[0]),
            ListAlloc | ListGet(Slot::Ref) => self.typed_list_op(op, family, operands),
            _ => {
                let Some(callee) = support_function(family) else { return };
                let takes_context = family.memory().instance != Instance::Unused;
                let mut args = Values::from_iter(takes_context.then(|| self.context()));
                args.extend(self.values(operands));
                self.attempt(op, callee, args);
            }
        }
    }

    fn reference(&mut self, op: Op, family: VmFamily, operands: &[Value]) {
        let (plan, args) = (self.plan, self.values(operands));
        let symbol = plan.symbol(self.body().attr(op, key::RODATA));
        let at = &mut self.frame.at;
        let result = match (family, symbol) {
            (VmFamily::NullRef, _) => at.own_literal(&pc::NULL, plan.types.reference),
            (VmFamily::RodataRef, Some(Symbol::Rodata(index))) => {
                if !plan.rodata[index].is_used {
                    return;
                }
                self.boundary.rodata_ref(at, plan, self.state, &plan.rodata[index])
            }
            (VmFamily::RefNonNull, _) => at.get(pc::IS_SET, &args, Type::I1),
            (VmFamily::RefEqual(when_same), _) => {
                let same = at.get(pc::SAME, &args, Type::I1);
                if when_same { same } else { at.unary(emitc::LOGICAL_NOT, same) }
            }
            _ => {
                let Some(name) = effects::cast_check(self.ctx, self.body(), op) else { return };
                let args = [self.context(), args[0], self.frame.at.string(Some(name.as_bytes()))];
                return self.frame.attempt(pc::CHECK_TYPE, &args);
            }
        };
        self.define(op, result);
    }

    fn global(&mut self, op: Op, family: VmFamily, operands: &[Value]) {
        let Some(Symbol::Global(index)) = self.plan.symbol(self.body().attr(op, key::GLOBAL))
        else {
            return;
        };
        let global = &self.plan.globals[index];
        if family == VmFamily::GlobalAddress {
            let address = self.frame.at.int(global.address.into(), Type::I32);
            return self.define(op, address);
        }
        let state = self.state();
        let place = global.place(&mut self.frame.at, state);
        self.access(op, place, operands.first().copied());
    }

    fn indirect_global(&mut self, op: Op, operands: &[Value]) {
        let Some((&address, stored)) = operands.split_last() else { return };
        let stored = stored.first().copied();
        let value = stored.unwrap_or_else(|| self.body().result(op));
        let ty = self.plan.c_type(self.body().ty(value));
        let args = [self.state(), self.value(address)];
        let (accessor, at) = (self.plan.accessors.get(&ty), &mut self.frame.at);
        let found = accessor.and_then(|name| at.call(name, &args, Some(at.ctx.pointer(ty))));
        let Some(pointer) = found.map(|pointer| at.named(pointer, "global")) else { return };
        let exists = at.is_set(pointer);
        self.frame.exit_if(exists, false, |frame| frame.fail(pc::NO_SUCH_GLOBAL));
        let place = self.frame.at.dereference(pointer);
        self.access(op, place, stored);
    }

    /// Writes `stored` to the global at `place`, or else reads it as the result of `op`.
    fn access(&mut self, op: Op, place: Value, stored: Option<Value>) {
        let Some(stored) = stored else {
            let value = self.frame.at.load(place);
            return self.define(op, value);
        };
        let (value, at) = (self.value(stored), &mut self.frame.at);
        if at.ty(value) == self.plan.types.reference {
            let address = at.address_of(place);
            at.run(pc::ASSIGN, &[address, value]);
        } else {
            at.assign(place, value);
        }
    }

    fn length(&mut self, op: Op, buffer: Value) {
        if !effects::is_proved(self.body(), op) {
            let buffer = self.value(buffer);
            self.frame.attempt(pc::CHECK_BUFFER, &[buffer]);
        }
        let (buffer, at) = (self.value(buffer), &mut self.frame.at);
        let length = at.get(pc::BUFFER_LENGTH, &[buffer], Type::SIZE_T);
        let length = at.cast(length, at.ty(at.body.result(op)));
        self.define(op, length);
    }

    fn load(&mut self, op: Op, element: Element, operands: &[Value]) {
        let args = self.element(op, pc::CHECK_READ, element, operands);
        let callee = pc::LOAD.of(element_suffix(element));
        let value = self.frame.at.get(callee, &args, element.value);
        self.define(op, value);
    }

    fn store(&mut self, op: Op, element: Element, operands: &[Value]) {
        let [data, index] = self.element(op, pc::CHECK_WRITE, element, operands);
        let value = self.value(operands[2]);
        self.frame.at.run(pc::STORE.of(element_suffix(element)), &[data, index, value]);
    }

    /// The data and the index of a load or a store, once `check` has passed them.
    ///
    /// Where a local says how many elements may be accessed, `check` only has to find the error.
    fn element(
        &mut self,
        op: Op,
        check: Helper,
        element: Element,
        operands: &[Value],
    ) -> [Value; 2] {
        let status = |this: &mut Self| {
            let mut args = this.values(&operands[..2]);
            args.extend([1, element.bytes].map(|it| this.frame.small_number(it)));
            this.frame.at.get(check, &args, this.plan.types.status)
        };
        let (index, count) =
            (self.value(operands[1]), Local::count_for(self.plan, self.body(), op));
        if let Some(count) = count.and_then(|count| self.locals.get(operands[0], count)) {
            let unsigned = self.frame.at.cast(index, Type::U64);
            let is_outside = self.frame.at.compare(Relation::Ge, unsigned, count);
            let inside = self.frame.fork(is_outside, true);
            let error = status(self);
            self.frame.leave_with(error);
            self.frame.at.block = inside;
        } else if !effects::is_proved(self.body(), op) {
            let status = status(self);
            self.frame.check(status);
        }
        let data = self.locals.get(operands[0], Local::Data).unwrap_or_else(|| {
            let buffer = self.value(operands[0]);
            shortcut::data(&mut self.frame.at, buffer)
        });
        [data, index]
    }

    /// The two list ops that tell the support code of their result's type.
    fn typed_list_op(&mut self, op: Op, family: VmFamily, operands: &[Value]) {
        let (ctx, result) = (self.ctx, self.body().ty(self.body().result(op)));
        let name = |ty| c::ref_type_name(ctx, ty).map(str::as_bytes);
        let mut args = Values::from_slice(&[self.context()]);
        if family != VmFamily::ListAlloc {
            args.extend(self.values(operands));
            args.push(self.frame.at.string(name(result)));
            return self.attempt(op, pc::LIST_GET.of("ref"), args);
        }
        let element = ctx.get::<List>(result).and_then(|list| list.0);
        let kind = match element.map(|ty| (ctx.is_integer(ty), ctx.bit_width(ty))) {
            None => "ANY".into(),
            Some((true, Some(width))) => format!("I{width}"),
            Some((false, Some(width))) => format!("F{}", width.max(32)),
            Some((_, None)) => "REF".into(),
        };
        args.push(self.frame.at.own_literal(&pc::ITEM.of(&kind), Type::I32));
        args.push(self.frame.at.string(element.and_then(name)));
        args.push(self.value(operands[0]));
        self.attempt(op, pc::LIST_ALLOC, args);
    }
}

/// The support function that takes an op's operands as they are, after the context if it uses the
/// instance.
fn support_function(family: VmFamily) -> Option<Helper> {
    use VmFamily::*;
    let suffix = |slot| if let Slot::Number(ty) = slot { c::suffix(ty) } else { "ref" };
    Some(match family {
        BufferAlloc => pc::BUFFER_ALLOC,
        BufferClone => pc::BUFFER_CLONE,
        BufferCopy => pc::BUFFER_COPY,
        BufferCompare => pc::BUFFER_COMPARE,
        BufferHash => pc::BUFFER_HASH,
        BufferFill(element) => pc::FILL.of(element_suffix(element)),
        ListReserve => pc::LIST_RESERVE,
        ListSize => pc::LIST_LENGTH,
        ListResize => pc::LIST_RESIZE,
        ListGet(slot) => pc::LIST_GET.of(suffix(slot)),
        ListSet(slot) => pc::LIST_SET.of(suffix(slot)),
        _ => return None,
    })
}

fn element_suffix(element: Element) -> &'static str {
    match (element.bytes, element.sign) {
        (1, Sign::Signed) => "i8",
        (1, Sign::Unsigned) => "u8",
        (2, Sign::Signed) => "i16",
        (2, Sign::Unsigned) => "u16",
        _ => c::suffix(element.value),
    }
}
