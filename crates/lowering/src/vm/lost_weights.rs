//! Warns of the two traces that IREE leaves when it drops a model's weights: a global that nothing
//! sets, or the null ref that it has folded such a global to.

use plainc_ir::ops::vm::{self, VmFamily};
use plainc_ir::{Body, Context, Diagnostic, Family, Item, Loc, Name, Op, Type, Value, key};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

const CAUSE: &str = "if it should hold weights, iree-compile has dropped them: in IREE 3.14, \
    'iree-util-fold-globals' removes the store of a '#util.composite' constant";
const REMEDY: &str = "compile with '--iree-flow-inline-constants-max-byte-length=100000000', or \
    stop at '--compile-to=stream' and pass each such constant through 'util.optimization_barrier'";

pub(super) fn warn(ctx: &Context, module: &Item, found: &mut Vec<Diagnostic>) {
    let of_function = |body: &Body| {
        let (mut uses, mut seen) = (Uses::default(), FxHashSet::default());
        body.walk(Body::ROOT, &mut |op| uses.add(ctx, body, op, &mut seen));
        uses
    };
    let functions = module.items().par_iter().filter_map(Item::body).map(of_function);
    let uses = functions.reduce(Uses::default, Uses::followed_by);
    let mut warnings = Vec::new();
    for global in module.items().iter().filter(|item| item.kind == vm::GLOBAL_REF) {
        let unset = global.name.filter(|name| !uses.set.contains(name) && !uses.stores_indirectly);
        let Some(&loc) = unset.and_then(|name| uses.reads.get(&name)) else { continue };
        let name = global.symbol(ctx);
        let message = format!("global '@{name}' is read but never set, so it is always null");
        warnings.push(Diagnostic::warning(loc, message).note_at(global.loc, "declared here"));
    }
    // Code that a person wrote may mean to fail; a compiled model, which has reflection, does not.
    if module.items().iter().any(|item| item.has(key::IREE_REFLECTION)) {
        let message =
            "this reads a buffer that is always null, in place of a global that is never set";
        warnings.extend(uses.null_reads.iter().map(|&loc| Diagnostic::warning(loc, message)));
    }
    found.extend(warnings.into_iter().map(|warning| warning.note(CAUSE).note(REMEDY)));
}

#[derive(Default)]
struct Uses {
    /// Where each global is first read, or has its address taken.
    reads: FxHashMap<Name, Loc>,
    set: FxHashSet<Name>,
    stores_indirectly: bool,
    /// Where each null buffer is first read.
    null_reads: Vec<Loc>,
}

impl Uses {
    fn followed_by(mut self, later: Self) -> Self {
        later.reads.into_iter().for_each(|(name, loc)| _ = self.reads.entry(name).or_insert(loc));
        self.set.extend(later.set);
        self.stores_indirectly |= later.stores_indirectly;
        self.null_reads.extend(later.null_reads);
        self
    }

    /// `seen` are the null buffers of this function that have been reported.
    fn add(&mut self, ctx: &Context, body: &Body, op: Op, seen: &mut FxHashSet<Value>) {
        use VmFamily::*;
        let Family::Vm(family) = body.kind(op).family() else { return };
        let global = || ctx.as_symbol(body.attr(op, key::GLOBAL)?);
        let is_null = |value: &Value| {
            body.defining_op(*value).is_some_and(|it| body.kind(it) == vm::CONST_REF_ZERO)
        };
        let is_builtin = || {
            let callee = body.attr(op, key::CALLEE).and_then(|callee| ctx.as_symbol(callee));
            callee.is_some_and(|callee| ctx.text(callee).starts_with("hal_inline.buffer."))
        };
        match family {
            GlobalLoad(_) | GlobalAddress => {
                global().map(|name| self.reads.entry(name).or_insert(body.loc(op)));
            }
            GlobalStore(_) if !is_null(&body.operands(op)[0]) => self.set.extend(global()),
            GlobalStoreIndirect(vm::Slot::Ref) => self.stores_indirectly = true,
            Call if !is_builtin() => {}
            Call | BufferLoad(_) | BufferLength | BufferCopy | BufferClone | BufferCompare
            | BufferHash => {
                let buffers =
                    body.operands(op).iter().filter(|&&it| body.ty(it) == Type::VM_BUFFER);
                if buffers.copied().find(is_null).is_some_and(|null| seen.insert(null)) {
                    self.null_reads.push(body.loc(op));
                }
            }
            _ => {}
        }
    }
}
