//! The rules of IREE's VM dialect.

mod calls;
pub(super) mod items;

use super::check::{Attributes, OpCheck, Rule, ensure};
use super::core;
use crate::ops::vm::{self, CheckKind, Slot, VmFamily as F};
use crate::types::vm::{GlobalPointer, List};
use crate::{Context, Family, Name, Scalar, Type, key};

/// What an operand or result must be.
#[derive(Clone, Copy)]
enum Want {
    Is(Type),
    Holds(Slot),
    AnyList,
    /// The address of a global that holds this, or its number.
    Address(Slot),
}

use Want::*;

const I32: Want = Is(Type::I32);
const I64: Want = Is(Type::I64);
const BUFFER: Want = Is(Type::VM_BUFFER);
const REF: Want = Holds(Slot::Ref);

fn is_value_type(ctx: &Context, ty: Type) -> bool {
    let is_storable =
        |ty| matches!(ty, Type::I32 | Type::I64 | Type::F32 | Type::F64) || ctx.is_vm_ref(ty);
    is_storable(ty) || ctx.get::<GlobalPointer>(ty).is_some_and(|pointer| is_storable(pointer.0))
}

fn holds(ctx: &Context, slot: Slot, ty: Type) -> bool {
    match slot {
        Slot::Number(number) => ty == number,
        Slot::Ref => ctx.is_vm_ref(ty),
    }
}

/// Whether a `from` can be used as a `to`: any ref is also a `!vm.ref<?>`.
pub(super) fn fits(ctx: &Context, from: Type, to: Type) -> bool {
    from == to || (to == Type::VM_ANY_REF && ctx.is_vm_ref(from))
}

impl Want {
    fn accepts(self, ctx: &Context, ty: Type) -> bool {
        match self {
            Is(wanted) => ty == wanted,
            Holds(slot) => holds(ctx, slot, ty),
            AnyList => ctx.is::<List>(ty),
            Address(slot) => {
                ty == Type::I32
                    || ctx.get(ty).is_some_and(|GlobalPointer(to)| holds(ctx, slot, *to))
            }
        }
    }

    fn describe(self, ctx: &Context) -> String {
        match self {
            Is(ty) | Holds(Slot::Number(ty)) => format!("'{}'", ctx.show(ty)),
            Holds(Slot::Ref) => "a ref".into(),
            AnyList => "a list".into(),
            Address(slot) => format!("the address of {}", Holds(slot).describe(ctx)),
        }
    }
}

/// The op has just these operands and results, and no edges.
fn signature(check: &OpCheck, operands: &[Want], results: &[Want]) -> Rule {
    check.counts(operands.len(), results.len())?;
    wanted_types(check, operands.iter().copied(), results)
}

fn wanted_types(check: &OpCheck, operands: impl Iterator<Item = Want>, results: &[Want]) -> Rule {
    let ctx = check.ctx;
    for (index, want) in operands.enumerate().take(check.operands().len()) {
        if !want.accepts(ctx, check.operand(index)) {
            return check.operand_is(index, &want.describe(ctx), |_| false);
        }
    }
    for (result, want) in check.body.results(check.op).zip(results) {
        if !want.accepts(ctx, check.body.ty(result)) {
            return check.results_are(&want.describe(ctx), |ty| want.accepts(ctx, ty));
        }
    }
    Ok(())
}

pub(super) fn op(check: &OpCheck, family: F) -> Rule {
    let mut values = check.body.inputs(check.op).map(|value| check.body.ty(value));
    if let Some(ty) = values.find(|&ty| !is_value_type(check.ctx, ty)) {
        return Err(format!("uses a value of type '{}', which is not a VM type", check.show(ty)));
    }
    check.results_are("a VM type", |ty| is_value_type(check.ctx, ty))?;
    check.optional(key::MESSAGE, "a string", Context::as_bytes)?;
    match family {
        F::GlobalAddress | F::GlobalLoad(_) | F::GlobalStore(_) => global(check, family),
        F::GlobalLoadIndirect(slot) => {
            signature(check, &[Address(slot)], &[Holds(slot)])?;
            pointee(check, 0).map_or(Ok(()), |held| flows(check, held, check.result()))
        }
        F::GlobalStoreIndirect(slot) => {
            signature(check, &[Holds(slot), Address(slot)], &[])?;
            pointee(check, 1).map_or(Ok(()), |held| flows(check, check.operand(0), held))
        }
        F::Select(_) | F::Switch(_) => choice(check, family),
        F::Call => calls::call(check, false, false),
        F::CallVariadic => calls::call(check, true, false),
        F::CallYieldable => calls::call(check, false, true),
        F::CallVariadicYieldable => calls::call(check, true, true),
        F::Return => core::return_from(check, check.function.kind),
        F::Branch | F::Yield | F::Break => check.counts_with(0, 0, 1, 0),
        F::CondBranch => branch_on_i32(check, 2),
        F::CondBreak => branch_on_i32(check, 1),
        F::BranchTable => branch_on_i32(check, 1..),
        _ => data_op(check, family),
    }
}

#[rustfmt::skip]
fn data_op(check: &OpCheck, family: F) -> Rule {
    let ctx = check.ctx;
    let signature = |operands: &[Want], results: &[Want]| signature(check, operands, results);
    match family {
        F::Constant(ty) => {
            let of_its_type = |ctx: &Context, attr| (ctx.attr_type(attr) == Some(ty)).then_some(());
            check.required(key::VALUE, "a number of the op's type", of_its_type)?;
            signature(&[], &[Is(ty)])
        }
        F::Zero(ty) => signature(&[], &[Is(ty)]),
        F::NullRef => signature(&[], &[REF]),
        F::RodataRef => {
            check.referent(key::RODATA, "vm.rodata", |kind| kind == vm::RODATA)?;
            signature(&[], &[BUFFER])
        }
        F::RodataInline => {
            check.optional(key::NAME, "a UTF-8 string", Context::as_str)?;
            items::read_only_data(check, key::VALUE).and_then(|()| signature(&[], &[BUFFER]))
        }
        F::RodataTable => {
            let ty = check.type_attr(key::TABLE_TYPE)?;
            ensure!(matches!(ty, Type::I32 | Type::I64), "needs a table of i32 or i64");
            items::read_only_data(check, key::DATA_ARRAY).and_then(|()| signature(&[], &[BUFFER, BUFFER]))
        }
        F::DiscardRefs => check.counts(.., 0).and_then(|()| wanted_types(check, std::iter::repeat(REF), &[])),
        F::AssignRef => signature(&[REF], &[REF]).and_then(|()| flows(check, check.operand(0), check.result())),
        F::RefCast => signature(&[REF], &[REF]),
        F::RefEqual(_) => signature(&[REF, REF], &[I32]),
        F::RefNonNull => signature(&[REF], &[I32]),
        F::BufferAlloc => signature(&[I64, I32], &[BUFFER]),
        F::BufferClone => signature(&[BUFFER, I64, I64, I32], &[BUFFER]),
        F::BufferLength => signature(&[BUFFER], &[I64]),
        F::BufferCopy => signature(&[BUFFER, I64, BUFFER, I64, I64], &[]),
        F::BufferCompare => signature(&[BUFFER, I64, BUFFER, I64, I64], &[I32]),
        F::BufferHash => signature(&[BUFFER, I64, I64], &[I64]),
        F::BufferFill(element) => signature(&[BUFFER, I64, I64, Is(element.value)], &[]),
        F::BufferLoad(element) => signature(&[BUFFER, I64], &[Is(element.value)]),
        F::BufferStore(element) => signature(&[BUFFER, I64, Is(element.value)], &[]),
        F::ListAlloc => signature(&[I32], &[AnyList]),
        F::ListReserve | F::ListResize => signature(&[AnyList, I32], &[]),
        F::ListSize => signature(&[AnyList], &[I32]),
        F::ListGet(slot) => signature(&[AnyList, I32], &[Holds(slot)]),
        F::ListSet(slot) => signature(&[AnyList, I32, Holds(slot)], &[]),
        F::Scalar(Scalar::Shl | Scalar::Shr(_), ty, _) => signature(&[Is(ty), I32], &[Is(ty)]),
        F::Scalar(Scalar::PowInt, ty, _) => signature(&[Is(ty), I64], &[Is(ty)]),
        F::Scalar(operation, from, to) => signature(&[Is(from); 3][..operation.arity()], &[Is(to)]),
        F::Barrier => {
            check.counts(.., ..)?;
            check.same_types("result", &check.result_types(), &check.types_of(check.operands()))
        }
        F::Fail => signature(&[I32], &[]),
        F::CondFail => signature(&[I32, I32], &[]),
        F::Check(kind) => {
            check.counts(if kind == CheckKind::NonZero { 1 } else { 2 }, 0)?;
            let (first, last) = (check.operand(0), check.operand(check.operands().len() - 1));
            ensure!(first == last, "requires both operands to have the same type");
            let is_float = matches!(first, Type::F32 | Type::F64);
            ensure!(is_float || kind != CheckKind::NearlyEqual, "requires floats");
            ensure!(!ctx.is::<GlobalPointer>(first), "cannot test an address");
            Ok(())
        }
        F::ImportResolved => {
            check.referent(key::IMPORT, "vm.import", |kind| kind == vm::IMPORT)?;
            signature(&[], &[I32])
        }
        F::Trace => text_and_values(check, key::EVENT_NAME),
        F::Print => text_and_values(check, key::MESSAGE),
        _ => Err("cannot be part of a module's input".into()),
    }
}

fn text_and_values(check: &OpCheck, key: Name) -> Rule {
    check.required(key, "a string", Context::as_bytes)?;
    check.counts(.., 0)
}

fn flows(check: &OpCheck, from: Type, to: Type) -> Rule {
    let shown = |ty| check.show(ty);
    ensure!(fits(check.ctx, from, to), "cannot use a '{}' as a '{}'", shown(from), shown(to));
    Ok(())
}

fn pointee(check: &OpCheck, operand: usize) -> Option<Type> {
    check.ctx.get::<GlobalPointer>(check.operand(operand)).map(|pointer| pointer.0)
}

fn global(check: &OpCheck, family: F) -> Rule {
    let is_global = |kind: crate::OpKind| matches!(kind.family(), Family::Vm(F::Global(_)));
    let Some(held) = check.referent(key::GLOBAL, "global", is_global)?.ty(check.ctx) else {
        return Ok(());
    };
    match family {
        F::GlobalLoad(slot) => {
            signature(check, &[], &[Holds(slot)]).and_then(|()| flows(check, held, check.result()))
        }
        F::GlobalStore(slot) => signature(check, &[Holds(slot)], &[])
            .and_then(|()| flows(check, check.operand(0), held)),
        _ => {
            check.counts(0, 1)?;
            let is_address =
                |ty| ty == Type::I32 || check.ctx.get(ty) == Some(&GlobalPointer(held));
            check.results_are("a pointer to the global's type", is_address)
        }
    }
}

fn choice(check: &OpCheck, family: F) -> Rule {
    let slot = match family {
        F::Select(slot) => check.counts(3, 1).map(|()| slot)?,
        F::Switch(slot) => check.counts(2.., 1).map(|()| slot)?,
        _ => return Ok(()),
    };
    wanted_types(check, [I32].into_iter(), &[Holds(slot)])?;
    (1..check.operands().len()).try_for_each(|it| flows(check, check.operand(it), check.result()))
}

fn branch_on_i32(check: &OpCheck, edges: impl super::check::Count) -> Rule {
    check.counts_with(1, 0, edges, 0)?;
    wanted_types(check, [I32].into_iter(), &[])
}
