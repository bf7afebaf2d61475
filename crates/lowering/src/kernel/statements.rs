//! The loops, conditions and assignments of a kernel.

use plainc_ir::ops::emitc;
use plainc_ir::{Cursor, Region, Relation, Type, Value};
use plainc_loops::{ArrayId, Home, Loop, Part, Poly, Role, Stmt, visit};

use super::{INDEPENDENT, UNROLL, Writer};
use crate::scalar::Number;
use crate::support::Calls;

const COUNTERS: [&str; 10] = ["i", "j", "k", "l", "m", "p", "q", "r", "s", "t"];

impl Writer<'_> {
    pub(crate) fn block(&mut self, at: &mut Cursor, block: &[Stmt]) {
        // The runs of one loop share their bounds, and each starts where the one before ends.
        let mut last: Option<(&Loop, Run)> = None;
        for stmt in block {
            match stmt {
                Stmt::Let(local, value) => {
                    let value = self.expr(at, value);
                    self.bind(at, *local, value);
                }
                Stmt::Declare(local) => self.declare(at, *local),
                Stmt::Assign(access, value) => {
                    let (value, place) = (self.expr(at, value), self.place(at, access));
                    let stored = at.ctx.stored(at.ty(place)).unwrap_or(Type::NONE);
                    let value = at.implicit_cast(value, stored);
                    at.assign(place, value);
                }
                Stmt::If(test, yes, no) => {
                    let test = self.expr(at, test);
                    let yes = self.region(at, yes);
                    let no =
                        if no.is_empty() { at.body.create_region() } else { self.region(at, no) };
                    at.op(emitc::IF).operands(&[test]).region(yes).region(no).build();
                }
                Stmt::Loop(inner) => {
                    let before = last.filter(|(before, _)| inner.takes_over_from(before));
                    let run = self.bounds(at, inner, before.map(|(_, run)| run));
                    self.count_through(at, inner, run);
                    last = Some((inner, run));
                }
            }
        }
    }

    fn region(&mut self, at: &mut Cursor, block: &[Stmt]) -> Region {
        at.region(&[], |at| {
            self.block(at, block);
            at.op(emitc::YIELD).build();
        })
    }

    fn bind(&mut self, at: &mut Cursor, local: ArrayId, value: Value) {
        if let Some(name) =
            self.tree.arrays[local].name.as_ref().filter(|_| at.body.hint(value).is_none())
        {
            at.named(value, name);
        }
        self.arrays[local] = Some(value);
    }

    fn declare(&mut self, at: &mut Cursor, local: ArrayId) {
        let array = &self.tree.arrays[local];
        let element = Number::held(at.ctx, array.element).ty;
        let ty = match &array.home {
            Home::Local(sizes) if !sizes.is_empty() => at.ctx.array(sizes.clone(), element),
            _ => element,
        };
        let variable = at.variable(ty, None);
        self.bind(at, local, variable);
    }

    /// The bounds of `inner`, which takes over from the run `before` if there is one.
    fn bounds(&mut self, at: &mut Cursor, inner: &Loop, before: Option<Run>) -> Run {
        let (lower, upper) = match before {
            Some(before) => (before.lower, before.upper),
            None => (
                self.extreme(at, &inner.lower, Relation::Gt),
                self.extreme(at, &inner.upper, Relation::Lt),
            ),
        };
        let Part { skipped, multiple } = inner.part;
        let start = match before {
            Some(before) => before.end,
            None => {
                skipped.map_or(lower, |skipped| self.rounded(at, inner, [lower, upper], skipped))
            }
        };
        Run { lower, upper, start, end: self.rounded(at, inner, [lower, upper], multiple) }
    }

    /// The one of `bounds` that has this relation to the others.
    fn extreme(&mut self, at: &mut Cursor, bounds: &[Poly], relation: Relation) -> Value {
        let values = Vec::from_iter(bounds.iter().map(|bound| self.poly(at, bound)));
        let pick = |a, b| {
            let wins = at.compare(relation, a, b);
            let winner = at.conditional(wins, a, b);
            at.named(winner, if relation == Relation::Gt { "start" } else { "end" })
        };
        values.into_iter().reduce(pick).unwrap_or_else(|| at.int(0, self.style.index))
    }

    /// `lower + (upper - lower) / multiple * multiple`, in which gcc can see the multiple.
    fn rounded(
        &mut self,
        at: &mut Cursor,
        inner: &Loop,
        [lower, upper]: [Value; 2],
        multiple: i64,
    ) -> Value {
        if multiple == 1 {
            return upper;
        }
        let count = match (&inner.lower[..], &inner.upper[..]) {
            ([lower], [upper]) => self.poly(at, &(upper - lower)),
            _ => at.binary(emitc::SUB, upper, lower),
        };
        let multiple = at.int(multiple, self.style.index);
        let times = at.binary(emitc::DIV, count, multiple);
        let mut whole = at.binary(emitc::MUL, times, multiple);
        if at.body.fold_int(at.ctx, lower) != Some(0) {
            whole = at.binary(emitc::ADD, lower, whole);
        }
        at.named(whole, "whole")
    }

    fn count_through(&mut self, at: &mut Cursor, inner: &Loop, run: Run) {
        let step = at.int(inner.step, self.style.index);
        let (name, unroll) = match inner.role {
            Role::Plain => (None, None),
            Role::Short => (None, inner.count()),
            Role::Rows => (Some("row"), inner.count()),
            Role::Lanes(vectors) => (Some("lane"), Some(vectors)),
        };
        if inner.is_independent {
            at.own_text(INDEPENDENT.name());
        }
        if let Some(times @ 2..) = unroll {
            at.own_text(UNROLL.with(times).name());
        }
        let (depth, was_in_vector_loop) = (self.depth, self.is_in_vector_loop);
        self.depth += usize::from(name.is_none());
        self.is_in_vector_loop = may_be_vectorised(inner);
        let region = at.region(&[self.style.index], |at| {
            let counter = at.body.args(at.block)[0];
            at.named(counter, name.unwrap_or(COUNTERS[depth % COUNTERS.len()]));
            self.counters.insert(inner.counter, counter);
            self.block(at, &inner.body);
            at.op(emitc::YIELD).build();
        });
        (self.depth, self.is_in_vector_loop) = (depth, was_in_vector_loop);
        at.op(emitc::FOR).operands(&[run.start, run.end, step]).region(region).build();
    }
}

/// Whether `inner` is a loop that a compiler may vectorise, which branches in it would prevent.
fn may_be_vectorised(inner: &Loop) -> bool {
    let is_map = || {
        let own = visit::declarations(&inner.body);
        let mut stores = visit::stores(&inner.body).into_iter();
        stores.all(|store| store.mentions(inner.counter) || own.contains(&store.array))
    };
    inner.role != Role::Rows
        && inner.part.skipped.is_none()
        && visit::depth(&inner.body) == 0
        && is_map()
}

/// The bounds of a whole loop, and of the part of it that one `for` covers.
#[derive(Clone, Copy)]
struct Run {
    lower: Value,
    upper: Value,
    start: Value,
    end: Value,
}
