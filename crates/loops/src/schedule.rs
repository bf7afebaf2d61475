//! Runs the transformations in their order.

use plainc_ir::{Context, Value};
use rustc_hash::FxHashMap;

use crate::choose::{Choice, choose};
use crate::dependence::Scope;
use crate::jam::{Tiling, jam};
use crate::tree::{Role, Stmt, Tree};
use crate::{Target, blocks, promote, reorder, siblings, sums, tidy, visit, windows};

/// Brings `tree` into the form in which nests are best compared: no loop turns only once, the loops
/// of a sum are innermost, and what they add to is a variable. Says whether that gained anything.
pub fn normalise(ctx: &Context, tree: &mut Tree) -> bool {
    let mut body = std::mem::take(&mut tree.body);
    let scope = Scope::default().with(tree.conditions.clone());
    reorder::open_single_turns(&mut body);
    tidy::fold_lets(tree, &mut body);
    tidy::prove_plain(ctx, tree, &mut body);
    let mut changed = reorder::interchange(tree, &mut body, &scope, false);
    siblings::fuse(&mut body, &scope);
    changed |= promote::promote(tree, &mut body, &scope);
    tree.body = body;
    changed
}

/// Cuts the loops of the normalised `tree` into tiles that suit `target`. Says whether any loop
/// can now run faster.
pub fn schedule(ctx: &Context, tree: &mut Tree, target: &Target) -> bool {
    let mut body = std::mem::take(&mut tree.body);
    let scope = Scope::default().with(tree.conditions.clone());
    if target.is_vectorised() {
        windows::open(ctx, tree, &mut body);
    }
    reorder::merge(tree, &mut body, &scope, true);
    siblings::split_at_crossings(tree, &mut body, &scope);
    let mut plan = choose(tree, &body, &scope, target);
    if blocks::arrange(tree, &mut body, &scope, &plan.products, target) {
        plan = choose(tree, &body, &scope, target);
    }
    let choices = plan.choices;
    // Rows go first, so that the lanes sink inside them.
    for takes_rows in [true, false].into_iter().filter(|_| !choices.is_empty()) {
        Pass { ctx, tree, choices: &choices, takes_rows }.block(&mut body, &scope);
    }
    keep_needed_promises(&mut body);
    tree.body = body;
    choices.values().any(|choice| !matches!(choice, Choice::Unroll | Choice::AsItIs))
}

/// Carries out either the choices of rows or all the others.
struct Pass<'a> {
    ctx: &'a Context,
    tree: &'a mut Tree,
    choices: &'a FxHashMap<Value, Choice>,
    takes_rows: bool,
}

impl Pass<'_> {
    fn block(&mut self, block: &mut Vec<Stmt>, scope: &Scope) {
        for mut stmt in std::mem::take(block) {
            for (scope, inner) in scope.within(&stmt).iter().zip(stmt.blocks_mut()) {
                self.block(inner, scope);
            }
            let Stmt::Loop(mut of) = stmt else {
                block.push(stmt);
                continue;
            };
            let is_rows =
                |choice: &&Choice| matches!(choice, Choice::Jam(Tiling { per_vector: None, .. }));
            match self.choices.get(&of.counter).filter(|choice| is_rows(choice) == self.takes_rows)
            {
                Some(Choice::Jam(tiling)) => block.extend(jam(self.tree, &of, tiling, scope)),
                Some(&Choice::OddEnd(per_vector)) => {
                    block.extend(sums::set_odd_end_apart(&of, per_vector))
                }
                // Rows may have sunk into the loop since the choice was made.
                Some(&Choice::Partial { width, vectors })
                    if sums::totals(self.tree, &of).is_some() =>
                {
                    block.extend(sums::in_lanes(self.ctx, self.tree, &of, width, vectors));
                }
                choice => {
                    match choice {
                        Some(Choice::Unroll) => of.role = Role::Short,
                        Some(Choice::Independent) => of.is_independent = !scope.is_carried_by(&of),
                        _ => {}
                    }
                    block.push(Stmt::Loop(of));
                }
            }
        }
    }
}

/// Leaves `is_independent` only on the innermost loops where a compiler could not tell: those that
/// store to an array and use another of its elements too.
fn keep_needed_promises(block: &mut [Stmt]) {
    visit::walk_mut(block, &mut |stmt| {
        let Stmt::Loop(of) = stmt else { return };
        of.is_independent &= of.role != Role::Rows && visit::depth(&of.body) == 0;
        if !of.is_independent {
            return;
        }
        let (stores, all) = (visit::stores(&of.body), visit::accesses(&of.body));
        of.is_independent =
            stores.iter().any(|store| all.iter().any(|it| it.array == store.array && it != store));
    });
}
