//! Who frees each buffer, across the functions of a module.

use plainc_ir::ops::{emitc, func, memref};
use plainc_ir::{Def, Diagnostic, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Functions;
use super::flow::{next, spread};
use crate::upstream::convention::Kind;

/// Where the buffer of a function's result comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::upstream) enum Owner {
    /// It is always new, and the caller's to free.
    Caller,
    /// It is always an argument's or a global's.
    Another,
    Unknown,
}

/// Something that may hold a buffer.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder {
    /// A value of a function.
    Value(usize, Value),
    /// A result of a function, at any of its returns.
    Result(usize, usize),
    /// An element of any memref of memrefs.
    Memory,
}

/// The values whose buffers may be freed by a `dealloc` that cannot see where they were made.
#[derive(Default)]
pub(in crate::upstream) struct FreedAfar(FxHashMap<Holder, ()>);

impl FreedAfar {
    pub(in crate::upstream) fn contains(&self, function: usize, value: Value) -> bool {
        self.0.contains_key(&Holder::Value(function, value))
    }
}

impl Functions<'_> {
    pub(super) fn freed_afar(&self) -> FreedAfar {
        let mut calls = vec![Vec::new(); self.flows.len()];
        let mut seeds = Vec::new();
        for (index, flow) in self.flows.iter().enumerate() {
            for &site in &flow.sites {
                self.callee(index, site).into_iter().for_each(|it| calls[it].push((index, site)));
            }
            let roots = flow.freed.iter().map(|&freed| flow.root(freed));
            let distant = roots.filter(|&root| !self.knows_allocation(index, root));
            seeds.extend(distant.map(|root| (Holder::Value(index, root), ())));
        }
        FreedAfar(spread(seeds, |holder| self.sources(holder, &calls)))
    }

    /// Whether the function has at hand the pointer that frees `root`.
    fn knows_allocation(&self, function: usize, root: Value) -> bool {
        let body = self.body(function);
        body.defining_op(root).is_some_and(|op| match self.callee(function, op) {
            Some(callee) => self.conventions[callee].kind == Kind::Descriptors,
            None => matches!(body.kind(op), memref::ALLOC | memref::ALLOCA | memref::GET_GLOBAL),
        })
    }

    /// Where `holder` may get its buffer from. `calls` are those of each function.
    fn sources(&self, holder: Holder, calls: &[Vec<(usize, Op)>]) -> Vec<Holder> {
        let operand = |function, op, position: usize| {
            Some(Holder::Value(function, *self.body(function).operands(op).get(position)?))
        };
        let (function, value) = match holder {
            Holder::Value(function, value) => (function, value),
            Holder::Result(function, position) => {
                let returns = self.flows[function].returns.iter();
                return returns.filter_map(|&op| operand(function, op, position)).collect();
            }
            Holder::Memory => {
                let stored = |it: usize| self.flows[it].stored.iter().map(move |&v| (it, v));
                let stored = (0..self.flows.len()).flat_map(stored);
                return stored.map(|(function, value)| Holder::Value(function, value)).collect();
            }
        };
        let body = self.body(function);
        match body.def(value) {
            Def::Argument(block) if block == body.entry() => {
                let position = body.args(block).iter().take_while(|&&it| it != value).count();
                calls[function].iter().filter_map(|it| operand(it.0, it.1, position)).collect()
            }
            Def::Result(op) if body.kind(op) == memref::LOAD => vec![Holder::Memory],
            Def::Result(op) if let Some(callee) = self.callee(function, op) => {
                vec![Holder::Result(callee, body.results(op).take_while(|&it| it != value).count())]
            }
            _ => {
                let sources = next(&self.flows[function].sources, value);
                sources.map(|source| Holder::Value(function, source)).collect()
            }
        }
    }

    /// Refuses each view at a byte offset that may be freed where its buffer's start is not known.
    pub(super) fn check_views(&self, freed: &FreedAfar, found: &mut Vec<Diagnostic>) {
        for (index, flow) in self.flows.iter().enumerate() {
            for &op in flow.ops.iter().filter(|&&op| self.is_shifted_view(index, op)) {
                if freed.contains(index, self.body(index).result(op)) {
                    let message = "this view starts inside its buffer, and may reach a \
                                   'memref.dealloc' that cannot find the buffer's start";
                    let error = Diagnostic::error(self.body(index).loc(op), message);
                    found.push(error.note("deallocate the bytes that it is a view of"));
                }
            }
        }
    }

    fn is_shifted_view(&self, function: usize, op: Op) -> bool {
        let body = self.body(function);
        body.kind(op) == memref::VIEW && body.fold_int(self.ctx, body.operands(op)[1]) != Some(0)
    }

    /// The owner of each result of each function.
    pub(super) fn owners(&self) -> Vec<Vec<Owner>> {
        let mut owners = vec![Vec::new(); self.flows.len()];
        for &index in &self.survey.callees_first {
            let flow = &self.flows[index];
            let Some(&first) = flow.returns.first() else { continue };
            let (body, mut seen) = (self.body(index), FxHashSet::default());
            for position in 0..body.operands(first).len() {
                let returned = flow.returns.iter().map(|&op| (body.operands(op)[position], ()));
                // A buffer that an earlier result may hold too is not this one's to free.
                let mut owner = None;
                spread(returned, |value| {
                    let own = self.origin(index, value, &owners);
                    let is_repeated = !seen.insert(value) && own != Some(Owner::Another);
                    if let Some(own) = if is_repeated { Some(Owner::Unknown) } else { own } {
                        owner = Some(if owner.is_none_or(|it| it == own) {
                            own
                        } else {
                            Owner::Unknown
                        });
                    }
                    next(&flow.sources, value).filter(move |_| own.is_none() && !is_repeated)
                });
                owners[index].push(owner.unwrap_or(Owner::Unknown));
            }
        }
        owners
    }

    /// Who owns the buffer in `value`, unless that is for its sources to say.
    fn origin(&self, function: usize, value: Value, owners: &[Vec<Owner>]) -> Option<Owner> {
        let body = self.body(function);
        let op = match body.def(value) {
            Def::Result(op) => op,
            def => return (def == Def::Argument(body.entry())).then_some(Owner::Another),
        };
        let is_kept = || self.flows[function].life(body, op).is_stored;
        match body.kind(op) {
            memref::ALLOC | memref::REALLOC if !is_kept() => Some(Owner::Caller),
            memref::GET_GLOBAL => Some(Owner::Another),
            func::CALL | emitc::CALL | func::CALL_INDIRECT => {
                let position = body.results(op).take_while(|&it| it != value).count();
                let given = self.callee(function, op).and_then(|it| owners[it].get(position));
                let is_new = given == Some(&Owner::Caller) && !is_kept();
                Some(if is_new { Owner::Caller } else { Owner::Unknown })
            }
            memref::ALLOC | memref::REALLOC | memref::ALLOCA | memref::LOAD => Some(Owner::Unknown),
            _ => self.is_shifted_view(function, op).then_some(Owner::Unknown),
        }
    }
}
