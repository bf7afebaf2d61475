//! The code of a `vm.module` beside its plan, for the analyses in this folder.

use plainc_ir::ops::vm::VmFamily;
use plainc_ir::{Body, Family, Item, Loc, Op, Value, key};

use crate::vm::plan::{self, Plan, Symbol};
use crate::vm::prepare::INIT;

/// A value of the function at this position in the plan.
pub(super) type Local = (usize, Value);

pub(super) struct Outline<'m> {
    pub(super) plan: &'m Plan<'m>,
    /// The code of each of the plan's functions.
    pub(super) bodies: Vec<&'m Body>,
    /// The functions that the host can call once an instance exists.
    pub(super) exports: Vec<usize>,
    /// The globals that an address may lead to.
    pub(super) addressed: Vec<usize>,
    items: Vec<&'m Item>,
}

impl<'m> Outline<'m> {
    pub(super) fn new(plan: &'m Plan<'m>, module: &'m Item) -> Self {
        let items: Vec<&Item> = module.items().iter().filter(|it| plan::is_function(it)).collect();
        let bodies = items.iter().filter_map(|item| item.body()).collect();
        let exports = plan.exports.iter().filter(|it| it.name != INIT).map(|it| it.function);
        // An address is a number like any other, so it may be that of any global of its type.
        let is_addressed =
            |&index: &usize| plan.accessors.contains_key(&plan.globals[index].c_type);
        let addressed = (0..plan.globals.len()).filter(is_addressed).collect();
        Self { plan, bodies, exports: exports.collect(), addressed, items }
    }

    /// The VM functions that an export leads to.
    pub(super) fn used(&self) -> impl Iterator<Item = (usize, &'m Body)> {
        let is_used =
            |&at: &usize| self.plan.functions[at].is_used && !self.plan.functions[at].is_bypassed();
        (0..self.items.len()).filter(is_used).map(|function| (function, self.bodies[function]))
    }

    pub(super) fn loc(&self, function: usize) -> Loc {
        self.items[function].loc
    }

    pub(super) fn params(&self, function: usize) -> impl Iterator<Item = Local> + use<'m> {
        let body = self.bodies[function];
        body.args(body.entry()).iter().map(move |&param| (function, param))
    }

    /// The global that `op` names.
    pub(super) fn global(&self, body: &Body, op: Op) -> Option<usize> {
        match self.plan.symbol(body.attr(op, key::GLOBAL))? {
            Symbol::Global(global) => Some(global),
            _ => None,
        }
    }

    /// The VM function that `op` calls, unless a kernel stands in for it.
    pub(super) fn callee(&self, body: &Body, op: Op) -> Option<usize> {
        match (body.kind(op).family(), self.plan.symbol(body.attr(op, key::CALLEE))?) {
            (Family::Vm(VmFamily::Call | VmFamily::CallVariadic), Symbol::Function(at)) => {
                Some(at).filter(|&at| !self.plan.functions[at].is_bypassed())
            }
            _ => None,
        }
    }
}
