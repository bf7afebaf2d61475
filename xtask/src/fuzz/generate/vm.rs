//! VM statements: scalar ops, globals, refs, buffers, lists, calls and failures.

use super::builder::{Builder, placeholders};
use super::{Basic, Vocabulary, vm_globals};
use crate::fuzz::eval::status::FAILED_PRECONDITION;
use crate::fuzz::model::{Action, Id, Initial, Op, Slot, Type, VmAction, commas};
use crate::fuzz::number::{F32, F64, I8, I16, I32, I64, Number, Scalar, U8, U16};
use crate::fuzz::rules::{self, Rule, vm::TABLE};

const NUMBERS: [Scalar; 4] = [I32, I64, F32, F64];
/// What a buffer may be read as.
pub const ELEMENTS: [Scalar; 8] = [I8, U8, I16, U16, I32, I64, F32, F64];

pub struct Vm;

impl Vocabulary for Vm {
    fn digest(&self) -> Scalar {
        I64
    }

    fn functions(&self, _: &mut Builder, _: usize) -> &'static str {
        "vm"
    }

    fn buffers(&self) -> [Type; 3] {
        [const { Type::Buffer }; 3]
    }

    fn results(&self) -> Vec<Type> {
        vec![Type::Buffer]
    }

    fn declare_global(&self, b: &mut Builder) {
        if b.globals.is_empty() && b.chance(20) {
            vm_globals::define_hook(b);
        } else if b.chance(40) {
            let ty = b.choose(&[Type::Buffer, Type::Buffer, Type::List(Slot::Variant)]);
            declare_ref(b, &ty);
        } else {
            let ty = b.choose(&NUMBERS);
            let number = ty.sample(&mut b.rng);
            declare_number(b, number);
        }
    }

    fn passable(&self, b: &mut Builder) -> Type {
        let reference = b.find(|ty| ty.scalar().is_none()).filter(|_| b.chance(30));
        reference.map(|value| b.ty(value)).unwrap_or_else(|| b.choose(&NUMBERS).into())
    }

    fn statement(&self, b: &mut Builder, _: u32) {
        match b.rng.u8(..100) {
            0..8 if b.hook.is_some() => vm_globals::reenter(b),
            8 => vm_globals::replace_by_ordinal(b),
            0..52 => {
                let rule = &TABLE.rules[b.rng.usize(..TABLE.rules.len())];
                scalar(b, rule);
            }
            52..60 => choice(b),
            60..68 => global(b),
            68..80 => buffer(b),
            80..85 => list(b),
            85..88 => reference(b),
            88..90 => check(b),
            90..93 => {
                let value = b.number(I64);
                b.value("vm.call @host.note($0) : (i64) -> i32", Action::Note, &[value], I32);
            }
            _ => self.call_something(b),
        }
    }

    fn condition(&self, b: &mut Builder) -> Id {
        loop {
            let rule = &TABLE.rules[b.rng.usize(..TABLE.rules.len())];
            if rule.name().starts_with("vm.cmp") || rule.name() == "vm.and.i32" {
                return scalar(b, rule);
            }
        }
    }

    fn widen(&self, b: &mut Builder, value: Id) -> Id {
        match b.scalar(value) {
            I64 => value,
            F64 => b.apply(&rules::bits("vm.call @host.bits", I64), &[value]),
            ty => {
                let wider =
                    op(b, if ty == F32 { "ext.f32.f64" } else { "ext.i32.i64.s" }, &[value]);
                self.widen(b, wider)
            }
        }
    }

    fn basic(&self, b: &mut Builder, operation: Basic, left: Id, right: Id) -> Id {
        let name = ["add.#", "mul.#", "and.#", "or.#", "cmp.lt.#.s"][operation as usize];
        op(b, name, &[left, right])
    }

    fn select(&self, b: &mut Builder, condition: Id, then: Id, otherwise: Id) -> Id {
        let ty = b.ty(then);
        let syntax = format!("vm.select.{} $0, $1, $2 : {ty}", suffix(&ty));
        b.value(syntax, Action::Select, &[condition, then, otherwise], ty)
    }

    fn fail(&self, b: &mut Builder) -> bool {
        let (fails, status) = (b.chance(8), b.rng.u32(1..=16));
        if fails {
            let code = b.int(I32, status);
            b.effect("vm.fail $0, \"stop\"", Action::FailIf(status), &[code]);
        }
        fails
    }
}

/// Applies the scalar op `name`, in which `#` stands for the type of the first operand.
pub fn op(b: &mut Builder, name: &str, operands: &[Id]) -> Id {
    b.apply(TABLE.get(&name.replace('#', &b.scalar(operands[0]).to_string())), operands)
}

/// How the name of an op ends when it moves a value of type `ty`.
fn suffix(ty: &Type) -> String {
    ty.scalar().map_or("ref".to_owned(), |scalar| scalar.to_string())
}

/// The type of the values that elements are loaded as.
pub fn register(element: Scalar) -> Scalar {
    if element.width() < 32 { I32 } else { element }
}

fn scalar(b: &mut Builder, rule: &Rule) -> Id {
    let mut operands: Vec<Id> = rule.operands.iter().map(|&ty| b.number(ty)).collect();
    if ["vm.div.i", "vm.rem.i"].iter().any(|stem| rule.name().starts_with(stem)) && b.chance(60) {
        let one = b.int(rule.result, 1);
        operands[1] = Vm.basic(b, Basic::Or, operands[1], one);
    }
    b.apply(rule, &operands)
}

fn choice(b: &mut Builder) {
    let ty = Vm.passable(b);
    let values = b.pick_each(&[ty.clone(), ty.clone()]);
    match b.rng.u8(..6) {
        0 => {
            _ = b.value(
                format!("vm.optimization_barrier $0 : {ty}"),
                Action::Same,
                &values[..1],
                ty,
            )
        }
        1 | 2 => {
            let index = if b.chance(60) { Vm.masked(b, I32, 3) } else { b.number(I32) };
            let operands = [index, b.pick(&ty), values[0], values[1]];
            let syntax =
                format!("vm.switch.{} $0[{}] else $1 : {ty}", suffix(&ty), placeholders(2, 2));
            b.value(syntax, Action::Choose, &operands, ty);
        }
        _ => {
            let condition = Vm.condition(b);
            Vm.select(b, condition, values[0], values[1]);
        }
    }
}

pub fn declare_number(b: &mut Builder, number: Number) {
    let ty = number.ty;
    b.global(ty.into(), Initial::Number(number), |symbol| {
        format!("vm.global.{ty} private mutable {symbol} = {number} : {ty}")
    });
}

pub fn declare_ref(b: &mut Builder, ty: &Type) -> usize {
    b.global(ty.clone(), Initial::Null, |symbol| {
        format!("vm.global.ref private mutable {symbol} : {ty}")
    })
}

/// Ops that put the address of `global` in `$t_at`, and the type of that address.
fn address(b: &Builder, global: usize) -> (String, String) {
    let (symbol, ty) = &b.globals[global];
    let pointer = format!("!util.ptr<{ty}>");
    (format!("$t_at = vm.global.address {symbol} : {pointer}"), pointer)
}

pub fn load_global(b: &mut Builder, global: usize) -> Id {
    let ((symbol, ty), (address, pointer)) = (b.globals[global].clone(), address(b, global));
    let syntax = if b.chance(15) {
        format!("{address}\n$=vm.global.load.indirect.{} $t_at : {pointer} -> {ty}", suffix(&ty))
    } else {
        format!("vm.global.load.{} {symbol} : {ty}", suffix(&ty))
    };
    b.value(syntax, Action::Global(global), &[], ty)
}

pub fn store_global(b: &mut Builder, global: usize, value: Id) {
    let ((symbol, ty), (address, pointer)) = (b.globals[global].clone(), address(b, global));
    let syntax = if b.chance(15) {
        format!("{address}\nvm.global.store.indirect.{} $0, $t_at : {ty} -> {pointer}", suffix(&ty))
    } else {
        format!("vm.global.store.{} $0, {symbol} : {ty}", suffix(&ty))
    };
    b.effect(syntax, Action::SetGlobal(global), &[value]);
}

fn global(b: &mut Builder) {
    let variables = b
        .program
        .globals
        .iter()
        .take_while(|global| !matches!(global.initial, Initial::ReadOnly(_)));
    let global = b.rng.usize(..variables.count());
    let ty = b.globals[global].1.clone();
    // A ref global starts null, so it is mostly set before it is read.
    if b.chance(if ty.scalar().is_some() { 50 } else { 80 }) {
        let value = if let Type::List(slot) = ty { new_list(b, slot) } else { b.pick(&ty) };
        store_global(b, global, value);
    }
    if b.chance(60) {
        load_global(b, global);
    }
}

pub fn rodata(b: &mut Builder, bytes: Vec<u8>) -> Id {
    let data = format!(
        "dense<[{}]> : tensor<{}xi8>",
        commas(bytes.iter().map(|&byte| byte as i8)),
        bytes.len()
    );
    let alignment = b.choose(&["", "", "<alignment = 64>  "]);
    let global = b.global(Type::Buffer, Initial::ReadOnly(bytes), |symbol| {
        format!("vm.rodata private {symbol} {alignment}{data}")
    });
    let syntax = format!("vm.const.ref.rodata {} : !vm.buffer", b.globals[global].0);
    b.value(syntax, Action::Global(global), &[], Type::Buffer)
}

/// How models allocate. `$t_hal` is the `hal.buffer`.
const HAL_ALLOCATE: &str = "$t_hal, $r0 = vm.call @hal_inline.buffer.allocate($t_align, $0) : \
                            (i32, i64) -> (!vm.ref<!hal.buffer>, !vm.buffer)";

pub fn allocate(b: &mut Builder, length: Id) -> Id {
    let syntax = b.choose(&["$=vm.buffer.alloc $0, $t_align : !vm.buffer", HAL_ALLOCATE]);
    let syntax = format!("$t_align = vm.const.i32 {}\n{syntax}", b.choose(&[1, 4, 16, 64]));
    b.value(syntax, Action::Vm(VmAction::Allocate), &[length], Type::Buffer)
}

/// Two buffers over the same new bytes.
pub fn allocate_twins(b: &mut Builder, length: Id) -> Vec<Id> {
    let storage = "@hal_inline.buffer.storage($t_hal) : (!vm.ref<!hal.buffer>) -> !vm.buffer";
    let syntax = format!("$t_align = vm.const.i32 64\n{HAL_ALLOCATE}\n$r1 = vm.call {storage}");
    b.add(Op::new(syntax, Action::Vm(VmAction::Allocate), &[length]), &[Type::Buffer, Type::Buffer])
}

/// A buffer that an initializer allocates, as models do for their state.
pub fn state(b: &mut Builder, length: usize) -> Id {
    let global = declare_state(b, length);
    load_global(b, global)
}

pub fn declare_state(b: &mut Builder, length: usize) -> usize {
    b.global(Type::Buffer, Initial::Zeros(length), |symbol| {
        format!(
            "vm.global.ref private mutable {symbol} : !vm.buffer\n\
             vm.initializer {{\n  \
               %length = vm.const.i64 {length}\n  \
               %alignment = vm.const.i32 16\n  \
               %buffer = vm.buffer.alloc %length, %alignment : !vm.buffer\n  \
               vm.global.store.ref %buffer, {symbol} : !vm.buffer\n  \
               vm.return\n\
             }}"
        )
    })
}

pub fn null(b: &mut Builder) -> Id {
    b.value("vm.const.ref.zero : !vm.buffer", Action::Vm(VmAction::Null), &[], Type::Buffer)
}

/// The element's name in a store or a fill.
fn signless(element: Scalar) -> Scalar {
    if element.is_float() { element } else { Scalar::Int(element.width()) }
}

pub fn load(b: &mut Builder, buffer: Id, index: Id, element: Scalar) -> Id {
    let ty = register(element);
    let sign = if ty == element {
        ""
    } else if element.is_signed() {
        ".s"
    } else {
        ".u"
    };
    let syntax = format!("vm.buffer.load.{}{sign} $0[$1] : !vm.buffer -> {ty}", signless(element));
    b.value(syntax, Action::Vm(VmAction::Load(element)), &[buffer, index], ty)
}

pub fn store(b: &mut Builder, value: Id, buffer: Id, index: Id, element: Scalar) {
    let syntax = format!(
        "vm.buffer.store.{} $0, $1[$2] : {} -> !vm.buffer",
        signless(element),
        register(element)
    );
    b.effect(syntax, Action::Vm(VmAction::Store(element)), &[value, buffer, index]);
}

pub fn length(b: &mut Builder, buffer: Id) -> Id {
    b.value("vm.buffer.length $0 : !vm.buffer -> i64", Action::Vm(VmAction::Length), &[buffer], I64)
}

pub fn hash(b: &mut Builder, operands: [Id; 3]) -> Id {
    b.value(
        "vm.buffer.hash $0, $1, $2 : !vm.buffer -> i64",
        Action::Vm(VmAction::Hash),
        &operands,
        I64,
    )
}

/// An offset, length or index that is mostly no more than `mask`.
fn small(b: &mut Builder, ty: Scalar, mask: i64) -> Id {
    let fixed = b.rng.i64(0..=mask);
    match b.rng.u8(..20) {
        0 => b.number(ty),
        1..10 => Vm.masked(b, ty, mask),
        _ => b.int(ty, fixed),
    }
}

fn buffer(b: &mut Builder) {
    let (buffer, element, index) = (b.pick(&Type::Buffer), b.choose(&ELEMENTS), small(b, I64, 7));
    let ty = register(element);
    match b.rng.u8(..12) {
        0..4 => _ = load(b, buffer, index, element),
        4..8 => {
            let value = b.number(ty);
            store(b, value, buffer, index, element);
        }
        8 => {
            let operands = [buffer, index, small(b, I64, 3), b.number(ty)];
            let syntax =
                format!("vm.buffer.fill.{} $0, $1, $2, $3 : {ty} -> !vm.buffer", signless(element));
            b.effect(syntax, Action::Vm(VmAction::Fill(element)), &operands);
        }
        9 => {
            let operands = [buffer, index, small(b, I64, 31)];
            hash(b, operands);
        }
        which => {
            let operands =
                [buffer, index, b.pick(&Type::Buffer), small(b, I64, 7), small(b, I64, 15)];
            if which == 10 {
                b.effect(
                    "vm.buffer.copy $0, $1, $2, $3, $4 : !vm.buffer -> !vm.buffer",
                    Action::Vm(VmAction::Copy),
                    &operands,
                );
            } else {
                b.value(
                    "vm.buffer.compare $0, $1, $2, $3, $4 : !vm.buffer, !vm.buffer",
                    Action::Vm(VmAction::Compare),
                    &operands,
                    I32,
                );
            }
        }
    }
}

fn reference(b: &mut Builder) {
    let (buffer, size) = (b.pick(&Type::Buffer), b.rng.u8(40..64));
    match b.rng.u8(..12) {
        0 => _ = null(b),
        1 => _ = length(b, buffer),
        2 => {
            _ = b.value(
                "vm.cmp.nz.ref $0 : !vm.buffer",
                Action::Vm(VmAction::IsSet),
                &[buffer],
                I32,
            )
        }
        3 => {
            let operands = [buffer, b.pick(&Type::Buffer)];
            b.value(
                "vm.cmp.eq.ref $0, $1 : !vm.buffer",
                Action::Vm(VmAction::SameRef),
                &operands,
                I32,
            );
        }
        4 => {
            let syntax = "$t = vm.cast.ref.any $0 : !vm.buffer -> !vm.ref<?>\n\
                          $=vm.cast.any.ref $t : !vm.ref<?> -> !vm.buffer";
            b.value(syntax, Action::Same, &[buffer], Type::Buffer);
        }
        5 | 6 => {
            let bytes = (0..size).map(|_| b.rng.u8(..)).collect();
            rodata(b, bytes);
        }
        7 | 8 => {
            let operands = [buffer, small(b, I64, 7), b.int(I64, size), b.int(I32, 8)];
            let syntax = "vm.buffer.clone $0, $1, $2, $3 : !vm.buffer -> !vm.buffer";
            b.value(syntax, Action::Vm(VmAction::Clone), &operands, Type::Buffer);
        }
        _ => {
            let size = if b.chance(70) { b.int(I64, size) } else { Vm.masked(b, I64, 127) };
            allocate(b, size);
        }
    }
}

fn new_list(b: &mut Builder, slot: Slot) -> Id {
    let (ty, capacity, size) = (Type::List(slot), small(b, I32, 3), b.rng.u8(2..6));
    let list = b.value(
        format!("vm.list.alloc $0 : (i32) -> {ty}"),
        Action::Vm(VmAction::NewList(slot)),
        &[capacity],
        ty,
    );
    let size = b.int(I32, size);
    list_op(b, "resize", VmAction::Resize, &[list, size], None);
    list
}

fn list_op(b: &mut Builder, name: &str, action: VmAction, operands: &[Id], result: Option<Type>) {
    let (list, types) = (placeholders(0, operands.len()), commas(b.types(operands)));
    let syntax = format!("vm.list.{name} {list} : ({types})");
    match result {
        Some(ty) => _ = b.value(format!("{syntax} -> {ty}"), Action::Vm(action), operands, ty),
        None => b.effect(syntax, Action::Vm(action), operands),
    }
}

fn list(b: &mut Builder) {
    let numbers = [I8, I16, I32, I64, F32, F64].map(Slot::Number);
    let slot = b.choose(&[&numbers[..], &[Slot::Buffer; 3], &[Slot::Variant; 3]].concat());
    let list = b.find(|ty| matches!(ty, Type::List(_))).unwrap_or_else(|| new_list(b, slot));
    let item = match b.ty(list) {
        Type::List(Slot::Number(ty)) => register(ty).into(),
        Type::List(Slot::Variant) if b.chance(60) => b.choose(&NUMBERS).into(),
        _ => Type::Buffer,
    };
    let index = small(b, I32, 1);
    if b.chance(80) {
        let operands = [list, index, b.pick(&item)];
        list_op(b, &format!("set.{}", suffix(&item)), VmAction::Set, &operands, None);
    }
    match b.rng.u8(..10) {
        0 => list_op(b, "size", VmAction::ListSize, &[list], Some(I32.into())),
        1 => list_op(b, "reserve", VmAction::Reserve, &[list, index], None),
        2 | 3 => {
            let size = small(b, I32, 7);
            list_op(b, "resize", VmAction::Resize, &[list, size], None);
        }
        _ => {
            list_op(b, &format!("get.{}", suffix(&item)), VmAction::Get, &[list, index], Some(item))
        }
    }
}

fn check(b: &mut Builder) {
    let (value, status) = (Vm.masked(b, I32, 7), b.rng.u32(1..=16));
    let three = b.int(I32, 3);
    let fails = op(b, "cmp.eq.i32", &[value, three]);
    if b.chance(50) {
        let code = b.int(I32, status);
        b.effect("vm.cond_fail $0, $1, \"three\"", Action::FailIf(status), &[fails, code]);
    } else {
        let zero = b.int(I32, 0);
        b.effect(
            "vm.check.eq $0, $1, \"three\" : i32",
            Action::FailIf(FAILED_PRECONDITION),
            &[fails, zero],
        );
    }
}

/// `value` as a number of another type.
pub fn convert(b: &mut Builder, value: Id, to: Scalar) -> Id {
    let name = match (b.scalar(value), to) {
        (from, to) if from == to => return value,
        (I32, F32) => "cast.si32.f32".to_owned(),
        (I32, _) => format!("ext.i32.i64.{}", if b.chance(90) { 's' } else { 'u' }),
        (I64, I32) => "trunc.i64.i32".to_owned(),
        (I64, _) => format!("cast.si64.{to}"),
        (F32, F64) => "ext.f32.f64".to_owned(),
        (F64, F32) => "trunc.f64.f32".to_owned(),
        (from, _) => format!("cast.{from}.si64"),
    };
    let nearer = op(b, &name, &[value]);
    convert(b, nearer, to)
}
