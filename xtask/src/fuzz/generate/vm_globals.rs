//! VM globals that change where no direct store shows it: in a call back into the instance, or
//! through an address that is a plain number.

use super::builder::Builder;
use super::vm::{self, op};
use crate::fuzz::model::{Action, Function, Type};
use crate::fuzz::number::{I32, I64, U8};

/// The bytes of each buffer here.
const LENGTH: usize = 64;

/// The globals that the hook changes, which are the program's first.
const HELD: usize = 0;
const CALLS: usize = 1;

/// Defines the export that the host's hooks call. It drops a buffer, and counts its calls.
pub fn define_hook(b: &mut Builder) {
    vm::declare_state(b, LENGTH);
    vm::declare_number(b, I32.int(0));
    let body = b.region(&[], |b, _| {
        let null = vm::null(b);
        vm::store_global(b, HELD, null);
        let operands = [vm::load_global(b, CALLS), b.int(I32, 1)];
        let more = op(b, "add.i32", &operands);
        vm::store_global(b, CALLS, more);
        b.leave("vm.return", &[]);
    });
    b.hook = Some(b.program.functions.len());
    let heading = (format!("vm.func @p{}_hook", b.program.seed), String::new());
    b.program.functions.push(Function { heading, body });
}

/// Lets the host call the instance between the load of a global and its use.
pub fn reenter(b: &mut Builder) {
    let Some(hook) = b.hook else { return };
    if b.chance(80) {
        let length = b.int(I64, LENGTH as u64);
        let fresh = vm::allocate(b, length);
        b.scope.pop();
        vm::store_global(b, HELD, fresh);
    }
    let (held, calls) = (vm::load_global(b, HELD), vm::load_global(b, CALLS));
    let syntax = b.choose(&[
        "vm.print \"hook\"($0) : i32",
        "vm.trace \"hook\"($0) : i32",
        "vm.call @host.reenter() : () -> ()",
    ]);
    b.effect(syntax, Action::Call(hook), &[calls]);
    let index = b.int(I64, 1);
    vm::load(b, held, index, I32);
    vm::load_global(b, CALLS);
}

/// Replaces a buffer that only an initializer seems to set, and reads what would be its end.
pub fn replace_by_ordinal(b: &mut Builder) {
    // One such store hides what is known of every ref global, so some batches must have none.
    const SEEDS_IN_A_RUN: u64 = 1000;
    if !(b.program.seed / SEEDS_IN_A_RUN).is_multiple_of(2) {
        return;
    }
    let (global, other) = (vm::declare_state(b, 2 * LENGTH), b.pick(&Type::Buffer));
    let syntax = "$t = vm.const.i32 $o\nvm.global.store.indirect.ref $0, $t : !vm.buffer -> i32";
    b.effect(syntax, Action::SetGlobal(global), &[other]);
    let (buffer, index) = (vm::load_global(b, global), b.rng.usize(..2 * LENGTH));
    let index = b.int(I64, index as u64);
    vm::load(b, buffer, index, U8);
}
