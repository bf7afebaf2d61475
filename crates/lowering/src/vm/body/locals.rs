//! Keeps a buffer's data pointer and length in locals, for the loops that are not kernels.
//!
//! Any store might change a buffer's fields, as far as a C compiler knows, so it would read them
//! again for each access.

use cranelift_entity::EntityRef;
use plainc_ir::graph::Cfg;
use plainc_ir::ops::vm::{Gives, VmFamily};
use plainc_ir::{Body, Family, Op, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Lowering;
use crate::vm::c::Build;
use crate::vm::effects::is_proved;
use crate::vm::hints::is_bare;
use crate::vm::plan::Plan;
use crate::vm::{pc, shortcut};

/// Something that is read from a buffer once, as soon as the buffer is defined.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Local {
    Data,
    /// How many elements of `size` bytes an access may reach.
    Count {
        size: u8,
        must_be_writable: bool,
    },
}

/// For each buffer that a loop accesses, its locals and the values that they have been given.
#[derive(Default)]
pub(super) struct Locals(FxHashMap<Value, SmallVec<[Given; 3]>>);

/// A local, and its value once it has one.
type Given = (Local, Option<Value>);

impl Local {
    /// The count that the load or store `op` is checked against, unless it is proved.
    pub(super) fn count_for(plan: &Plan, body: &Body, op: Op) -> Option<Self> {
        let (size, is_written) = access(body, op).filter(|_| !is_proved(body, op))?;
        let source = body.defining_op(body.operands(op)[0]);
        let is_new = source
            .is_some_and(|it| matches!(plan.hal.memory(body, it).gives, Gives::Buffer { .. }));
        Some(Self::Count { size, must_be_writable: is_written && !is_new })
    }
}

/// The size of the element that `op` loads or stores, and whether it stores.
fn access(body: &Body, op: Op) -> Option<(u8, bool)> {
    match body.kind(op).family() {
        Family::Vm(VmFamily::BufferLoad(element)) => Some((element.bytes, false)),
        Family::Vm(VmFamily::BufferStore(element)) => Some((element.bytes, true)),
        _ => None,
    }
}

impl Locals {
    pub(super) fn wanted_by(plan: &Plan, body: &Body, cfg: &Cfg) -> Self {
        let (mut locals, mut loop_start) = (Self::default(), usize::MAX);
        // A block is taken to be in a loop if an edge from it or a later one goes back to it or past it.
        for node in cfg.nodes().rev() {
            let targets = cfg.successors(node).iter().map(|target| target.index());
            loop_start = targets.fold(loop_start, usize::min);
            let ops = body.ops(cfg.block(node)).iter().filter(|_| loop_start <= node.index());
            for &op in ops.filter(|&&op| access(body, op).is_some()) {
                let own = locals.0.entry(body.operands(op)[0]).or_default();
                for local in [Local::Data].into_iter().chain(Local::count_for(plan, body, op)) {
                    own.extend(own.iter().all(|it| it.0 != local).then_some((local, None)));
                }
            }
        }
        locals
    }

    pub(super) fn get(&self, buffer: Value, local: Local) -> Option<Value> {
        self.0.get(&buffer)?.iter().find(|it| it.0 == local)?.1
    }
}

impl Lowering<'_> {
    /// Sets the locals of `value`, which has just been defined, if it has any.
    pub(super) fn set_locals(&mut self, value: Value) {
        let Some(mut own) = self.locals.0.get(&value).cloned() else { return };
        // The emitter renumbers IREE's `ref_3` and `buffer_6`, so those would name the wrong buffer.
        let hint = self.body().hint(value).filter(|hint| !is_bare(hint));
        let start = hint.map_or_else(String::new, |hint| format!("{hint}_"));
        for (local, held) in &mut own {
            let (buffer, at) = (self.value(value), &mut self.frame.at);
            let (value, what) = match *local {
                Local::Data => (shortcut::data(at, buffer), "data"),
                Local::Count { size, must_be_writable } => {
                    let counter =
                        if must_be_writable { pc::WRITABLE_COUNT } else { pc::READABLE_COUNT };
                    let size = at.int(size.into(), Type::SIZE_T);
                    (at.get(counter, &[buffer, size], Type::U64), "count")
                }
            };
            *held = Some(at.named(value, &[&start, what].concat()));
        }
        self.locals.0.insert(value, own);
    }
}
