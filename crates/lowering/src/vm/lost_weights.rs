//! Reports the two traces that IREE leaves when it drops a model's weights: a global that nothing
//! sets, or the null ref that it has folded such a global to.

use plainc_ir::ops::vm::{self, Slot, VmFamily};
use plainc_ir::{Body, Context, Diagnostic, Family, Item, Loc, Name, Op, Value, key};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::hal::Hal;

const CAUSE: &str = "if it should hold weights, iree-compile has dropped them: in IREE 3.14, \
    'iree-util-fold-globals' removes the store of a '#util.composite' constant";
const REMEDY: &str = "compile with '--iree-flow-inline-constants-max-byte-length=100000000 \
    --iree-opt-const-eval=false --iree-opt-const-expr-hoisting=false'; if that is not enough, \
    stop at '--compile-to=stream' and pass each such constant through 'util.optimization_barrier'";

/// In a compiled model, which has reflection, a use of lost weights is an error. Code that a person
/// wrote may mean to fail.
pub(super) fn report(ctx: &Context, module: &Item, found: &mut Vec<Diagnostic>) {
    let hal = Hal::new(ctx, module.items());
    let is_model = module.items().iter().any(|item| item.has(key::IREE_REFLECTION));
    let globals = || module.items().iter().filter(|item| item.kind == vm::GLOBAL_REF);
    if !is_model && globals().next().is_none() {
        return;
    }
    let functions = module.items().par_iter().filter_map(Item::body);
    let uses = functions.map(|it| Uses::of(ctx, &hal, it)).reduce(Uses::default, Uses::followed_by);
    let mut reports = Vec::new();
    for global in globals().filter(|_| !uses.stores_indirectly) {
        let Some(name) = global.name.filter(|name| !uses.set.contains(name)) else { continue };
        let Some(&loc) = uses.reads.get(&name) else { continue };
        let symbol = global.symbol(ctx);
        let message = format!("global '@{symbol}' is read but never set, so it is always null");
        let report = match is_model && !uses.tested.contains(&name) {
            true => Diagnostic::error(loc, message),
            false => Diagnostic::warning(loc, message),
        };
        reports.push(report.note_at(global.loc, "declared here"));
    }
    let message = "this reads a buffer that is always null, in place of a global that is never set";
    reports.extend(uses.null_read.filter(|_| is_model).map(|loc| Diagnostic::error(loc, message)));
    found.extend(reports.into_iter().map(|report| report.note(CAUSE).note(REMEDY)));
}

#[derive(Default)]
struct Uses {
    /// Where each global is first read, or has its address taken.
    reads: FxHashMap<Name, Loc>,
    set: FxHashSet<Name>,
    /// The globals that are compared, as by code that expects null.
    tested: FxHashSet<Name>,
    stores_indirectly: bool,
    /// Where a null ref is first looked into.
    null_read: Option<Loc>,
}

impl Uses {
    fn of(ctx: &Context, hal: &Hal, body: &Body) -> Self {
        let mut uses = Self::default();
        body.walk(Body::ROOT, &mut |op| uses.add(ctx, hal, body, op));
        uses
    }

    fn followed_by(mut self, later: Self) -> Self {
        later.reads.into_iter().for_each(|(name, loc)| _ = self.reads.entry(name).or_insert(loc));
        self.set.extend(later.set);
        self.tested.extend(later.tested);
        self.stores_indirectly |= later.stores_indirectly;
        self.null_read = self.null_read.or(later.null_read);
        self
    }

    fn add(&mut self, ctx: &Context, hal: &Hal, body: &Body, op: Op) {
        use VmFamily::*;
        let Family::Vm(family) = body.kind(op).family() else { return };
        let global = |op| ctx.as_symbol(body.attr(op, key::GLOBAL)?);
        let is_null = |value: &Value| {
            body.defining_op(*value).is_some_and(|it| body.kind(it) == vm::CONST_REF_ZERO)
        };
        let operands = body.operands(op);
        match family {
            GlobalLoad(_) | GlobalAddress => {
                global(op).map(|name| self.reads.entry(name).or_insert(body.loc(op)));
            }
            GlobalStore(_) if !is_null(&operands[0]) => self.set.extend(global(op)),
            GlobalStoreIndirect(Slot::Ref) => self.stores_indirectly = true,
            RefNonNull | RefEqual(_) => {
                self.tested.extend(operands.iter().filter_map(|&it| global(body.defining_op(it)?)));
            }
            _ if hal.memory(body, op).reads.iter().any(|&read| is_null(&operands[read])) => {
                self.null_read.get_or_insert(body.loc(op));
            }
            _ => {}
        }
    }
}
