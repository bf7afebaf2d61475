//! Turns a [`Plan`] into VM ops, and into calls whose buffers just fit, or just do not.

use super::plan::{HOST_ARRAYS, Plan, Source};
use super::vm_loops::VmWriter;
use super::{Place, Writer};
use crate::fuzz::generate::builder::{Builder, Callee};
use crate::fuzz::generate::vm::{self, Vm, op};
use crate::fuzz::generate::{Vocabulary, entry};
use crate::fuzz::model::{
    Action, Call, Function, Id, PARAMETERS, Program, Type, VmAction, Window, commas,
};
use crate::fuzz::number::{I32, I64};

pub fn program(mut builder: Builder) -> Program {
    let b = &mut builder;
    let (plan, results) = (Plan::new(b), [I64.into(), Type::Buffer]);
    let mut assumed = [None; 4];
    entry(b, "vm", &Vm.buffers(), &results, |b, parameters| assumed = body(b, &plan, parameters));
    if b.chance(10) {
        call_indirectly(b, &results);
    }
    let zone = (0..HOST_ARRAYS).map(|array| plan.need(array)).max().unwrap_or(0);
    let zone = zone.next_multiple_of(8) + 32;
    for array in &plan.arrays[..HOST_ARRAYS] {
        let bytes = super::bytes(b, &plan, array, zone);
        b.program.memory.extend(bytes);
    }
    b.program.calls = (0..6).map(|call| host_call(b, (&plan, assumed), zone, call > 0)).collect();
    builder.program
}

/// Makes the entry a private function, which a new entry calls with any of its buffers.
fn call_indirectly(b: &mut Builder, results: &[Type]) {
    let symbol = format!("@p{}_nest", b.program.seed);
    let heading = (format!("vm.func private {symbol}"), format!(" -> ({})", commas(results)));
    let body = std::mem::take(&mut b.program.functions[0].body);
    let parameters = b.types(&body[0].parameters);
    b.program.functions.push(Function { heading, body });
    let callee = Callee {
        function: 1,
        call: format!("vm.call {symbol}"),
        parameters,
        results: results.to_vec(),
    };
    entry(b, "vm", &Vm.buffers(), results, |b, parameters| {
        let mut arguments = parameters.to_vec();
        let size = b.int(I64, 4096);
        let fresh = vm::allocate(b, size);
        for argument in &mut arguments[PARAMETERS.len()..] {
            *argument = b.choose(&[*argument, *argument, fresh]);
        }
        let results = b.call(&callee, &arguments);
        b.leave("vm.return", &results);
    });
}

fn host_call(
    b: &mut Builder,
    (plan, assumed): (&Plan, [Option<i128>; 4]),
    zone: usize,
    upset: bool,
) -> Call {
    let (mut numbers, needs) =
        (super::numbers(b, assumed), [0, 1, 2].map(|array| plan.need(array)));
    let used: Vec<usize> = (0..4).filter(|&index| assumed[index].is_some()).collect();
    let whole =
        |which: usize, length: usize| Window::Bytes { start: which * zone, length, writable: true };
    let mut windows = [0, 1, 2].map(|which| whole(which, needs[which]));
    let touched: Vec<usize> = (0..3).filter(|&which| needs[which] > 0).collect();
    let which = b.rng.choice(touched).unwrap_or(0);
    let (need, element) = (needs[which], plan.arrays[which].element);
    let other = (which + b.rng.usize(1..3)) % 3;
    match b.rng.u8(..16) {
        _ if !upset => {}
        0..5 if !used.is_empty() => {
            let number = &mut numbers[b.choose(&used)];
            let (near, edge) = (number.signed(), number.ty.sample(&mut b.rng).signed());
            *number = number.ty.int(b.choose(&[
                near - 1,
                near + 1,
                near + 1,
                0,
                -1,
                edge,
                near + (1 << 32),
                near + (1 << 62),
            ]));
        }
        0..3 | 5 | 6 => {
            windows[which] = whole(which, need.saturating_sub(b.choose(&[1, element.bytes()])))
        }
        3 | 7 => windows[which] = whole(which, b.choose(&[0, need / 2])),
        8 => windows[which] = Window::Null,
        9 => windows[which] = Window::Bytes { start: which * zone, length: need, writable: false },
        10..13 => {
            windows[which.min(other)] = whole(which, zone - 32);
            windows[which.max(other)] = Window::Again(which.min(other));
        }
        _ => {
            let start = other * zone + b.choose(&[0, 1, 4, 8, 8, 16, 24]);
            windows[which] = Window::Bytes { start, length: need, writable: true };
        }
    }
    Call { numbers, windows }
}

/// Returns what the loops assume of the parameters.
fn body(b: &mut Builder, plan: &Plan, parameters: &[Id]) -> [Option<i128>; 4] {
    let mut buffers: Vec<[Id; 2]> =
        parameters[PARAMETERS.len()..].iter().map(|&host| [host; 2]).collect();
    buffers.extend((HOST_ARRAYS..plan.arrays.len()).map(|array| make(b, plan, array, parameters)));
    let fresh = plan.arrays.iter().zip(&buffers).filter(|(array, _)| array.source == Source::Fresh);
    let fresh: Vec<Id> = fresh.map(|(_, names)| names[0]).collect();
    let mut digest = b.int(I64, 0);
    if let Some(&first) = fresh.first().filter(|_| b.chance(25)) {
        digest = keep(b, first);
    }
    let place = Place::new(b, plan, parameters);
    let mut writer = VmWriter::new(b, place, &buffers);
    writer.nodes(b, &plan.body, None);
    let returned = fresh.last().copied().filter(|_| b.chance(75)).unwrap_or_else(|| vm::null(b));
    if let [spent, _] = fresh[..] {
        b.effect("vm.discard.refs $0 : !vm.buffer", Action::Same, &[spent]);
    }
    b.leave("vm.return", &[digest, returned]);
    writer.place.assumed
}

/// A value to store through and one to load through, which are mostly the same.
fn make(b: &mut Builder, plan: &Plan, array: usize, parameters: &[Id]) -> [Id; 2] {
    let (need, array) = (plan.need(array), &plan.arrays[array]);
    let short = if b.chance(12) { b.choose(&[1, array.element.bytes()]) } else { 0 };
    let length = need.saturating_sub(short).max(1);
    if array.source == Source::Constant {
        let bytes = super::bytes(b, plan, array, length);
        return [vm::rodata(b, bytes); 2];
    }
    if b.chance(12) {
        return [vm::state(b, length); 2];
    }
    let (mut size, host) = (b.int(I64, length as u64), b.choose(&parameters[PARAMETERS.len()..]));
    if b.chance(15) {
        // A size that is known only at run time, and may be a byte short.
        let one = b.int(I64, 1);
        let bit = op(b, "and.i64", &[parameters[3], one]);
        size = op(b, "sub.i64", &[size, bit]);
    }
    if b.chance(10) {
        let twins = vm::allocate_twins(b, size);
        return [twins[0], twins[1]];
    }
    let fresh = vm::allocate(b, size);
    let mut names = [fresh; 2];
    if b.chance(12) {
        names[b.rng.usize(..2)] = Vm.select(b, parameters[1], fresh, host);
    }
    names
}

/// Puts `buffer` in a global, and gives the hash of the one that an earlier call put there, which
/// shows what that call stored before it failed.
fn keep(b: &mut Builder, buffer: Id) -> Id {
    let global = vm::declare_ref(b, &Type::Buffer);
    let old = vm::load_global(b, global);
    vm::store_global(b, global, buffer);
    let is_set = b.value("vm.cmp.nz.ref $0 : !vm.buffer", Action::Vm(VmAction::IsSet), &[old], I32);
    let stand_in = vm::rodata(b, vec![1]);
    let old = Vm.select(b, is_set, old, stand_in);
    let operands = [old, b.int(I64, 0), vm::length(b, old)];
    vm::hash(b, operands)
}
