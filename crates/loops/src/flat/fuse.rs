//! Fuses two nests in a row, so that what the first stores is used while it is in a register.

use plainc_ir::Value;

use super::{Facts, Flat, Layout, steps};
use crate::{Stmt, visit};

impl Flat {
    /// Makes one nest of the statements before `second` and those from there on, and gives its
    /// layout. If the second uses nothing that the first stores, or the turns of the shared loops
    /// would depend on each other, there is none, and the nest is spoiled.
    pub fn fuse(&mut self, second: usize, facts: &dyn Facts) -> Option<Layout> {
        let (second, mut shared) = (self.tree.body.split_off(second), Vec::new());
        join(&mut self.tree.body, second, &mut shared)?;
        let (layout, counts) = (Layout::new(self, facts)?, self.counts());
        let mut written = layout.windows.iter().filter(|window| window.is_written);
        let is_independent = written.all(|window| {
            let moving = steps(&window.accesses[0], &counts).map(|step| step.counter);
            window.has_cells && moving.eq(shared.iter().copied())
        });
        is_independent.then_some(layout)
    }
}

/// Adds `second` to `first`, inside the loops that both have. Their counters go into `shared`.
fn join(first: &mut Vec<Stmt>, mut second: Vec<Stmt>, shared: &mut Vec<Value>) -> Option<()> {
    let only_loops = |block: &[Stmt]| matches!(block, [before @ .., Stmt::Loop(_)] if before.iter().all(|it| matches!(it, Stmt::Let(..))));
    if !only_loops(first) || !only_loops(&second) {
        let (stores, used) = (visit::stores(first), visit::accesses(&second));
        let is_fed = stores.iter().any(|store| used.contains(store));
        let has_one_reduction = visit::depth(first) == 0 || visit::depth(&second) == 0;
        return (is_fed && has_one_reduction).then(|| first.append(&mut second));
    }
    let (Stmt::Loop(mut own), Stmt::Loop(mut other)) = (first.pop()?, second.pop()?) else {
        return None;
    };
    (own.upper == other.upper).then_some(())?;
    visit::substitute(&mut other.body, other.counter, &own.counter.into());
    shared.push(own.counter);
    join(&mut own.body, other.body, shared)?;
    first.extend(second.into_iter().chain([Stmt::Loop(own)]));
    Some(())
}
