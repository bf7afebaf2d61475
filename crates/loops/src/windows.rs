//! Writes out the loops over the window of a pool of 2 or 2 x 2, so that the loop around them is a
//! plain map.
//!
//! Along a row, that map reads pairs with no gaps, which compilers vectorise. And a maximum can start
//! from its first element, which saves one of its two or four steps.

use plainc_ir::{AttrKind, Context, Scalar};

use crate::cost::Along;
use crate::jam::renew_locals;
use crate::tree::{Access, Expr, Loop, Stmt, Tree};
use crate::visit;

/// The most operations for one result.
const MAX_SIZE: usize = 32;

pub(crate) fn open(ctx: &Context, tree: &mut Tree, block: &mut [Stmt]) {
    visit::walk_mut(block, &mut |stmt| {
        let Stmt::Loop(outer) = stmt else { return };
        if !has_only_a_window(tree, outer) {
            return;
        }
        let had_gaps = !Along::new(tree, &outer.body, outer.counter).is_gapless();
        let mut opened = written_out(tree, &outer.body);
        let is_shorter = (0..opened.len()).any(|at| skip_start(ctx, &mut opened, at).is_some());
        let along = Along::new(tree, &opened, outer.counter);
        if (had_gaps || is_shorter) && along.is_gapless() && along.has_vector_operations() {
            outer.body = opened;
        }
    });
}

fn has_only_a_window(tree: &Tree, outer: &Loop) -> bool {
    let mut is_window = (1..=2).contains(&visit::depth(&outer.body));
    visit::walk(&outer.body, &mut |stmt| {
        is_window = is_window
            && stmt.as_loop().is_none_or(|inner| {
                let only_sums =
                    || visit::stores(&inner.body).iter().all(|it| tree.is_local(it.array));
                inner.count() == Some(2) && inner.is_dense() && only_sums()
            });
    });
    is_window && visit::size(&outer.body) <= MAX_SIZE
}

/// `block` with a copy of the body of each loop for each of its turns, whose number is known.
fn written_out(tree: &mut Tree, block: &[Stmt]) -> Vec<Stmt> {
    let mut stmts = Vec::new();
    for stmt in block {
        let Stmt::Loop(inner) = stmt else {
            stmts.push(stmt.clone());
            continue;
        };
        for turn in 0..inner.count().unwrap_or(0) {
            let mut body = written_out(tree, &inner.body);
            visit::substitute(&mut body, inner.counter, &(&inner.lower[0] + turn));
            renew_locals(tree, &mut body);
            stmts.append(&mut body);
        }
    }
    stmts
}

/// Makes `x = a` of `x = -INFINITY; x = maximum(x, a)`, if that starts `at`. Likewise a minimum.
fn skip_start(ctx: &Context, block: &mut Vec<Stmt>, at: usize) -> Option<()> {
    let [
        Stmt::Assign(total, Expr::Constant(start, ty)),
        Stmt::Assign(updated, Expr::Apply(step)),
        ..,
    ] = &block[at..]
    else {
        return None;
    };
    let AttrKind::Float(bits, _) = *ctx.attr_kind(*start) else { return None };
    let neutral = match step.operation {
        Scalar::Maximum => f64::NEG_INFINITY,
        Scalar::Minimum => f64::INFINITY,
        _ => return None,
    };
    let own = step.operands.iter().position(|it| it.access() == Some(total))?;
    let first = step.operands[1 - own].clone();
    let is_start = updated == total && *total == Access::variable(total.array);
    (is_start && ty.float_value(bits) == Some(neutral) && !first.reads(|it| it == total.array))
        .then_some(())?;
    block[at + 1] = Stmt::Assign(total.clone(), first);
    block.remove(at);
    Some(())
}
