//! EmitC that reaches into what `host/opaque.h` defines, which plainc cannot see: a device's
//! registers, a bit-field, careless macros, and C++ objects that log their lifetime.
//!
//! It keeps to what `mlir-translate` reads, since that tool's output is the standard.

use super::builder::Builder;
use super::emitc::{self, EmitC};
use super::{Basic, Vocabulary};
use crate::fuzz::model::{Action, Id, Initial, Program, Type};
use crate::fuzz::number::{I32, Scalar, U32, U64};
use crate::fuzz::rules::emitc as c;

const GUARD: &str = "!emitc.opaque<\"Guard\">";
const VIEW: &str = "!emitc.opaque<\"View\">";
const DEVICE: &str = "!emitc.ptr<!emitc.opaque<\"struct device\">>";

/// The members of the device that hold what is stored: the name, the type in the IR, and the bits
/// that are kept. They are the program's globals.
const MEMBERS: [(&str, Scalar, u32); 2] = [("data", U32, 32), ("frame", U64, 24)];

struct Opaque {
    has_objects: bool,
}

pub fn program(mut builder: Builder, has_objects: bool) -> Program {
    let (b, vocabulary) = (&mut builder, Opaque { has_objects });
    b.program.preamble = "emitc.include \"opaque.h\"\n";
    vocabulary.declare_global(b);
    super::entry(b, "emitc", &EmitC.buffers(), &[U64.into()], |b, parameters| {
        b.scope.clear();
        emitc::cast(b, parameters[0], U32);
        emitc::cast(b, parameters[2], U64);
        vocabulary.statements(b, 9, 2);
        let digest = vocabulary.settle(b, 0, None);
        b.leave("emitc.return", &[digest]);
    });
    super::add_calls(b);
    builder.program
}

impl Vocabulary for Opaque {
    fn digest(&self) -> Scalar {
        U64
    }

    fn functions(&self, _: &mut Builder, _: usize) -> &'static str {
        "emitc"
    }

    fn buffers(&self) -> [Type; 3] {
        EmitC.buffers()
    }

    fn declare_global(&self, b: &mut Builder) {
        for (_, ty, bits) in MEMBERS {
            b.global(ty.into(), Initial::Number(Scalar::Unsigned(bits).int(0)), |_| String::new());
        }
    }

    fn passable(&self, _: &mut Builder) -> Type {
        U32.into()
    }

    fn statement(&self, b: &mut Builder, depth: u32) {
        match b.rng.u8(..100) {
            0..50 if self.has_objects => object(b),
            0..20 => ticks(b),
            20..40 => member(b),
            40..62 => call(b),
            62..70 => {
                let value = arithmetic(b, U64);
                emitc::note(b, value);
            }
            70..78 if depth > 0 => emitc::branch(self, b, depth - 1),
            78..84 if depth > 0 => emitc::count(self, b, depth - 1),
            _ => _ = arithmetic(b, U32),
        }
    }

    fn condition(&self, b: &mut Builder) -> Id {
        let (operands, predicate) =
            ([b.number(U32), b.number(U32)], b.rng.usize(..c::PREDICATES.len()));
        b.apply(&c::compare(predicate, U32, U32), &operands)
    }

    fn widen(&self, b: &mut Builder, value: Id) -> Id {
        EmitC.widen(b, value)
    }

    fn basic(&self, b: &mut Builder, operation: Basic, left: Id, right: Id) -> Id {
        EmitC.basic(b, operation, left, right)
    }

    fn select(&self, b: &mut Builder, condition: Id, then: Id, otherwise: Id) -> Id {
        EmitC.select(b, condition, then, otherwise)
    }
}

fn arithmetic(b: &mut Builder, ty: Scalar) -> Id {
    let name = b.choose(&["add", "add", "sub", "mul", "bitwise_xor", "bitwise_or"]);
    let operands = [b.number(ty), b.number(ty)];
    b.apply(&c::arithmetic(name, &[ty, ty], ty), &operands)
}

/// The member `name` of the device, as an lvalue.
fn place(b: &mut Builder, name: &str, ty: Scalar) -> Id {
    let lvalue = Type::Opaque(format!("!emitc.lvalue<{ty}>"));
    b.find(|other| *other == lvalue).filter(|_| b.chance(60)).unwrap_or_else(|| {
        let syntax = format!(
            "$t_p = emitc.call_opaque \"the_device\"() : () -> {DEVICE}\n\
             $t_v = \"emitc.variable\"() <{{value = #emitc.opaque<\"\">}}> : () -> !emitc.lvalue<{DEVICE}>\n\
             emitc.assign $t_p : {DEVICE} to $t_v : !emitc.lvalue<{DEVICE}>\n\
             $=\"emitc.member_of_ptr\"($t_v) <{{member = \"{name}\"}}> : (!emitc.lvalue<{DEVICE}>) -> {lvalue}"
        );
        b.value(syntax, Action::Same, &[], lvalue)
    })
}

/// Reads of a register that notes each read. Some are never used.
fn ticks(b: &mut Builder) {
    let place = place(b, "device_ticks", I32);
    for _ in 0..b.rng.u8(1..3) {
        let value = b.value("emitc.load $0 : !emitc.lvalue<i32>", Action::Note, &[place], I32);
        b.scope.pop();
        if b.chance(75) {
            emitc::cast(b, value, U32);
        }
    }
}

fn member(b: &mut Builder) {
    let global = b.rng.usize(..MEMBERS.len());
    let (name, ty, _) = MEMBERS[global];
    let (place, lvalue) = (place(b, name, ty), format!("!emitc.lvalue<{ty}>"));
    if b.chance(70) {
        let value = b.number(ty);
        b.effect(
            format!("emitc.assign $0 : {ty} to $1 : {lvalue}"),
            Action::SetGlobal(global),
            &[value, place],
        );
    }
    let loaded = b.value(format!("emitc.load $0 : {lvalue}"), Action::Global(global), &[place], ty);
    if b.chance(50) {
        let count = b.int(ty, 12);
        b.apply(&c::arithmetic("bitwise_left_shift", &[ty, ty], ty), &[loaded, count]);
    }
}

/// A macro, a function with the kind of name that plainc's helpers have, or a store behind
/// plainc's back.
fn call(b: &mut Builder) {
    let value = if b.chance(60) { arithmetic(b, U32) } else { b.number(U32) };
    let syntax = |name: &str| format!("emitc.call_opaque \"{name}\"($0) : (ui32) -> ");
    match b.rng.u8(..6) {
        0 => b.effect(syntax("set_data") + "()", Action::SetGlobal(0), &[value]),
        1 => _ = b.value(syntax("pc_record") + "i32", Action::Note, &[value], I32),
        2 => {
            let syntax =
                "\"emitc.constant\"() <{value = #emitc.opaque<\"three_and_four\">}> : () -> ui32";
            b.value(syntax, Action::Constant(U32.int(7)), &[], U32);
        }
        _ => {
            let rule = c::careless_macro(b.rng.usize(..c::MACROS.len()));
            b.apply(&rule, &[value]);
        }
    }
}

/// Makes an object or a view of one, or reads through a view.
fn object(b: &mut Builder) {
    let (guard, view) = (Type::Opaque(GUARD.into()), Type::Opaque(VIEW.into()));
    match (b.rng.u8(..8), b.find(|ty| *ty == guard), b.find(|ty| *ty == view)) {
        (0..3, _, Some(view)) => {
            b.value(
                format!("emitc.call_opaque \"peek\"($0) : ({VIEW}) -> ui32"),
                Action::Same,
                &[view],
                U32,
            );
        }
        (0..5, Some(guard), _) => {
            b.value(format!("emitc.cast $0 : {GUARD} to {VIEW}"), Action::Same, &[guard], view);
        }
        (5, ..) => {
            let value = arithmetic(b, U32);
            b.value(
                format!("emitc.call_opaque \"refer_to\"($0) : (ui32) -> {VIEW}"),
                Action::Same,
                &[value],
                view,
            );
        }
        (6, ..) => {
            let syntax = format!(
                "\"emitc.constant\"() <{{value = #emitc.opaque<\"Guard(0)\">}}> : () -> {GUARD}"
            );
            b.value(syntax, Action::Construct, &[], guard);
        }
        _ => {
            let value = b.number(U32);
            b.value(
                format!("emitc.call_opaque \"guard\"($0) : (ui32) -> {GUARD}"),
                Action::Construct,
                &[value],
                guard,
            );
        }
    }
}
