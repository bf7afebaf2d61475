//! Turns a tree with a [`Stmt::Let`] for every operation into one that reads as C does.

use cranelift_entity::SecondaryMap;
use plainc_ir::range::{self, Range};
use plainc_ir::{Context, Relation, Scalar, Sign, Type, Value};
use rustc_hash::FxHashMap;

use crate::tree::{Apply, ArrayId, Expr, Stmt, Tree};
use crate::visit;

/// An expression grows no deeper than this, so that recursion over it is safe.
const MAX_DEPTH: usize = 24;

/// Drops the numbers that nothing uses, and puts those that one statement uses into it.
pub(crate) fn fold_lets(tree: &Tree, block: &mut Vec<Stmt>) {
    find_extremes(tree, block);
    let mut reads = SecondaryMap::new();
    visit::loads(block).iter().for_each(|load| reads[load.array] += 1);
    // The caller's use cannot be folded into.
    tree.results.iter().for_each(|&result| reads[result] += 2);
    drop_unused(block, &mut reads);
    fold(block, &reads);
    block.iter_mut().flat_map(Stmt::blocks_mut).for_each(join_accumulators);
}

/// Reads `a < b ? a : b` on integers as a minimum, and the like, so that it is seen to be a total.
fn find_extremes(tree: &Tree, block: &mut [Stmt]) {
    let mut numbers = Vec::new();
    visit::walk(block, &mut |stmt| {
        numbers.extend(stmt.declared().filter(|_| matches!(stmt, Stmt::Let(..))))
    });
    let mut comparisons = FxHashMap::default();
    visit::walk_mut(block, &mut |stmt| match stmt {
        Stmt::Let(local, Expr::Apply(apply)) if matches!(apply.operation, Scalar::Compare(..)) => {
            comparisons.insert(*local, apply.clone());
        }
        Stmt::Let(_, expr) => {
            if let Expr::Select(parts) = expr
                && let Some(comparison) =
                    parts[0].access().and_then(|test| comparisons.get(&test.array))
                && let Some(operation) = extreme(comparison, &parts[1..], &numbers)
            {
                *expr = Expr::apply(operation, parts[1..].to_vec(), tree.ty(&parts[1]));
            }
        }
        _ => {}
    });
}

fn extreme(comparison: &Apply, choices: &[Expr], numbers: &[ArrayId]) -> Option<Scalar> {
    let Scalar::Compare(relation, sign) = comparison.operation else { return None };
    let is_steady = choices.iter().all(|choice| !choice.reads(|array| !numbers.contains(&array)));
    let is_swapped = comparison.operands.iter().eq(choices.iter().rev());
    (is_steady && (is_swapped || comparison.operands == choices)).then_some(())?;
    match if is_swapped { relation.swapped() } else { relation } {
        Relation::Lt | Relation::Le => Some(Scalar::Min(sign)),
        Relation::Gt | Relation::Ge => Some(Scalar::Max(sign)),
        Relation::Eq | Relation::Ne => None,
    }
}

fn drop_unused(block: &mut Vec<Stmt>, reads: &mut SecondaryMap<ArrayId, u32>) {
    block.reverse();
    block.retain_mut(|stmt| {
        stmt.blocks_mut().for_each(|inner| drop_unused(inner, reads));
        let is_unused = matches!(*stmt, Stmt::Let(local, _) if reads[local] == 0);
        if is_unused {
            visit::loads(std::slice::from_ref(stmt)).iter().for_each(|load| reads[load.array] -= 1);
        }
        !is_unused
    });
    block.reverse();
}

fn fold(block: &mut Vec<Stmt>, reads: &SecondaryMap<ArrayId, u32>) {
    let mut done: Vec<Option<Stmt>> = Vec::with_capacity(block.len());
    // Where in `done` each local is declared, and each array was last stored to.
    let (mut declared, mut stored) = (FxHashMap::default(), FxHashMap::default());
    declared.reserve(block.len());
    for mut stmt in std::mem::take(block) {
        stmt.blocks_mut().for_each(|inner| fold(inner, reads));
        let mut fold_let = |expr: &mut Expr| {
            let local = expr.access().map(|load| load.array).filter(|&local| reads[local] == 1);
            let Some(&at) = local.and_then(|local| declared.get(&local)) else { return };
            let can_move = |stmt: &mut Stmt| {
                let is_stale = |array| stored.get(&array).is_some_and(|&store| store > at);
                matches!(stmt, Stmt::Let(_, value) if depth(value) < MAX_DEPTH && !value.reads(is_stale))
            };
            if let Some(Stmt::Let(_, value)) = Option::take_if(&mut done[at], can_move) {
                *expr = value;
            }
        };
        stmt.exprs_mut().for_each(|expr| expr.walk_mut(&mut fold_let));
        if let Some(Some(Stmt::Declare(local))) = done.last()
            && let Some(choice) = as_choice(&stmt, *local)
        {
            stmt = Stmt::Let(*local, choice);
            done.pop();
        }
        declared.extend(stmt.declared().map(|local| (local, done.len())));
        let stores = visit::stores(std::slice::from_ref(&stmt));
        stored.extend(stores.iter().map(|store| (store.array, done.len())));
        done.push(Some(stmt));
    }
    block.extend(done.into_iter().flatten());
}

/// Makes one variable of an inner loop's accumulator and that of the loop around it:
/// `b = a; for (..) b += x; a = b;` becomes `for (..) a += x;`.
fn join_accumulators(block: &mut Vec<Stmt>) {
    block.iter_mut().flat_map(Stmt::blocks_mut).for_each(join_accumulators);
    while let Some((declared, [first, last], [outer, inner])) =
        (0..block.len()).find_map(|at| round_trip(block, at))
    {
        visit::walk_accesses_mut(&mut block[first..last], &mut |access| {
            access.array = if access.array == inner { outer } else { access.array };
        });
        [last, first, declared].into_iter().for_each(|at| _ = block.remove(at));
    }
}

/// If the variable that is declared `at` only stands in for another: `at`, the positions of the
/// two copies, and the other variable and it.
fn round_trip(block: &[Stmt], at: usize) -> Option<(usize, [usize; 2], [ArrayId; 2])> {
    let Stmt::Declare(inner) = block[at] else { return None };
    let uses = |position: usize, array| visit::uses(&block[position..=position], array);
    let copy = |position: usize| match &block[position] {
        Stmt::Assign(to, Expr::Load(from))
            if to.subscripts.is_empty() && from.subscripts.is_empty() =>
        {
            Some([to.array, from.array])
        }
        _ => None,
    };
    let first = (at..block.len()).find(|&position| uses(position, inner))?;
    let [_, outer] = copy(first).filter(|&[to, from]| to == inner && from != inner)?;
    let last = (first + 1..block.len()).find(|&position| uses(position, outer))?;
    let is_over = !visit::uses(&block[last + 1..], inner);
    (is_over && copy(last) == Some([outer, inner])).then_some((at, [first, last], [outer, inner]))
}

fn depth(expr: &Expr) -> usize {
    1 + expr.children().map(depth).max().unwrap_or(0)
}

/// `stmt` as an expression, if it only chooses a value for `local`, which is a result of its.
fn as_choice(stmt: &Stmt, local: ArrayId) -> Option<Expr> {
    let Stmt::If(test, yes, no) = stmt else { return None };
    let value = |arm: &[Stmt]| match arm {
        [Stmt::Assign(place, value)] if place.array == local && place.subscripts.is_empty() => {
            Some(value.clone()).filter(|value| depth(value) < MAX_DEPTH)
        }
        _ => None,
    };
    Some(Expr::Guarded(Box::new([test.clone(), value(yes)?, value(no)?])))
}

/// Marks the integer operations that cannot wrap, such as the product of two widened bytes.
pub(crate) fn prove_plain(ctx: &Context, tree: &Tree, block: &mut [Stmt]) {
    let mut prover =
        Prover { ctx, tree, locals: FxHashMap::default(), counters: FxHashMap::default() };
    visit::walk_mut(block, &mut |stmt| match stmt {
        Stmt::Let(local, value) => {
            let range = prover.range(value);
            prover.locals.insert(*local, range);
        }
        Stmt::Loop(inner) => {
            let range = |bound: &crate::Poly| bound.range(|value| prover.counter(value));
            let low = inner.lower.iter().filter_map(range).map(|lower| lower.low).max();
            let end = inner.upper.iter().filter_map(range).map(|upper| upper.high).min();
            let (low, high) =
                (low.unwrap_or(i64::MIN), end.map_or(i64::MAX, |end| end.saturating_sub(1)));
            prover.counters.insert(inner.counter, Range::new(low, high.max(low)));
        }
        _ => stmt.exprs_mut().for_each(|expr| _ = prover.range(expr)),
    });
}

struct Prover<'a> {
    ctx: &'a Context,
    tree: &'a Tree,
    locals: FxHashMap<ArrayId, Range>,
    counters: FxHashMap<Value, Range>,
}

impl Prover<'_> {
    fn counter(&self, value: Value) -> Range {
        self.counters.get(&value).copied().unwrap_or(Range::ANY)
    }

    /// The range of `expr`, which has no meaning unless it is a signless integer.
    fn range(&self, expr: &mut Expr) -> Range {
        let parts = Vec::from_iter(expr.children_mut().map(|child| self.range(child)));
        let ty = self.tree.ty(expr);
        let known = match expr {
            _ if !is_signless(ty) => return Range::ANY,
            Expr::Constant(value, _) => {
                self.ctx.as_int(*value).map(|value| Range::constant(value, ty))
            }
            Expr::Index(poly, _) => {
                let fits = |range: &Range| {
                    range.is_within(Range::of(ty)) && range.is_within(Range::of(Type::I32))
                };
                poly.range(|value| self.counter(value)).filter(fits)
            }
            Expr::Load(load) => self.locals.get(&load.array).copied(),
            Expr::Select(_) | Expr::Guarded(_) => Some(parts[1].union(parts[2])),
            Expr::Apply(apply) => self.applied(apply, &parts),
            _ => None,
        };
        known.unwrap_or(Range::of(ty))
    }

    fn applied(&self, apply: &mut Apply, operands: &[Range]) -> Option<Range> {
        let from = self.tree.ty(&apply.operands[0]);
        match apply.operation {
            Scalar::IntResize(Sign::Unsigned) if from == Type::I1 => Some(Range::new(0, 1)),
            _ if !is_signless(from) => None,
            Scalar::IntResize(sign) => Some(range::resize(operands[0], sign, from, apply.ty)),
            operation if from == apply.ty => {
                let outcome = range::apply(operation, operands, apply.ty);
                apply.freedom.is_plain |= outcome.plain;
                Some(outcome.range)
            }
            _ => None,
        }
    }
}

fn is_signless(ty: Type) -> bool {
    matches!(ty, Type::I8 | Type::I16 | Type::I32 | Type::I64 | Type::INDEX)
}
