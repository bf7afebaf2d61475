//! Finds the inputs that an export only reads and does not keep, which need not be copied.

use plainc_ir::ops::vm::{self, Gives};
use plainc_ir::{Attrs, Body, Context, Item, Name, Op, Type, Value, key};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::vm::hal::Hal;
use crate::vm::prepare;

/// A ref of one function.
type Ref = (Name, Value);

/// Marks the exports of `module`. It must run before the optimiser hides stores in kernels.
pub(in crate::vm) fn mark(ctx: &Context, module: &mut Item) {
    let hal = Hal::new(ctx, module.items());
    if !hal.is_used() {
        return;
    }
    let functions = || module.items().iter().filter_map(|item| item.name.zip(item.body()));
    let params = functions().map(|(name, body)| (name, body.args(body.entry()).to_vec())).collect();
    let mut flow = Flow { ctx, hal, params, sources: FxHashMap::default(), misused: Vec::new() };
    for (name, body) in functions() {
        body.walk(Body::ROOT, &mut |op| flow.add(name, body, op));
    }
    let exposed = flow.exposed();
    for export in module.items_mut().into_iter().flatten().filter(|item| item.kind == vm::EXPORT) {
        let Some(function) = prepare::exported(ctx, export) else { continue };
        let params = flow.params.get(&function).into_iter().flatten().zip(0..);
        let safe = params.filter(|it| !exposed.contains(&(function, *it.0))).map(|it| it.1);
        export.attrs.set(key::PLAINC_ONLY_READ, ctx.dense_array_attr(Type::I64, safe));
    }
}

/// The positions that [`mark`] found for an export with these attributes.
pub(super) fn only_read(ctx: &Context, export: &Attrs) -> Vec<i64> {
    export.get(key::PLAINC_ONLY_READ).and_then(|it| ctx.as_ints(it)).unwrap_or_default()
}

/// Which refs share bytes with which.
struct Flow<'c> {
    ctx: &'c Context,
    hal: Hal<'c>,
    params: FxHashMap<Name, Vec<Value>>,
    /// For each ref, those whose bytes it may share.
    sources: FxHashMap<Ref, Vec<Ref>>,
    /// The refs that are written through, stored, returned or given to the host.
    misused: Vec<Ref>,
}

impl Flow<'_> {
    fn add(&mut self, function: Name, body: &Body, op: Op) {
        let ctx = self.ctx;
        let is_ref = |value: &Value| ctx.is_vm_ref(body.ty(*value));
        let mut share =
            |from: Value, to: Ref| self.sources.entry(to).or_default().push((function, from));
        for edge in body.edges(op) {
            let pairs = edge.args.iter().zip(body.args(edge.target)).filter(|it| is_ref(it.0));
            pairs.for_each(|(&arg, &param)| share(arg, (function, param)));
        }
        let memory = self.hal.memory(body, op);
        let callee = body.attr(op, key::CALLEE).and_then(|it| ctx.as_symbol(it));
        let params = callee.and_then(|callee| Some((callee, self.params.get(&callee)?)));
        for (index, &operand) in body.operands(op).iter().enumerate().filter(|it| is_ref(it.1)) {
            let mut results = body.results(op);
            match (params, memory.gives) {
                (Some((callee, params)), _) => {
                    params.get(index).into_iter().for_each(|&it| share(operand, (callee, it)));
                }
                _ if memory.exposes(index) => self.misused.push((function, operand)),
                (_, Gives::Operands) => {
                    _ = results.nth(index).map(|it| share(operand, (function, it)))
                }
                (_, Gives::Choice | Gives::Share | Gives::Part) => {
                    results.for_each(|result| share(operand, (function, result)));
                }
                _ => {}
            }
        }
    }

    /// The refs whose bytes may be written or kept.
    fn exposed(&mut self) -> FxHashSet<Ref> {
        let mut exposed = FxHashSet::default();
        while let Some(found) = self.misused.pop() {
            if exposed.insert(found) {
                self.misused.extend(self.sources.get(&found).into_iter().flatten());
            }
        }
        exposed
    }
}
