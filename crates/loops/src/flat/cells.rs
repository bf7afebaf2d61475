//! Passes what is stored in a cell straight to its loads, and does without temporary buffers.

use std::slice::from_ref;

use plainc_ir::Value;

use super::{Flat, Layout};
use crate::{Access, Expr, Stmt, visit};

impl Flat {
    /// Leaves one store for each cell. A buffer that `is_temporary` needs none, if each of its
    /// cells is stored before it is loaded. Gives the buffers that are then unused.
    pub fn forward_cells(
        &mut self,
        layout: &Layout,
        is_temporary: impl Fn(Value) -> bool,
    ) -> Vec<Value> {
        let mut unused = Vec::new();
        for window in layout.windows.iter().filter(|window| window.has_cells) {
            let is_alone =
                layout.windows.iter().filter(|it| it.buffer == window.buffer).count() == 1;
            let may_go = window.is_proved && is_alone && is_temporary(window.buffer);
            let (cell, mut body) = (&window.accesses[0], std::mem::take(&mut self.tree.body));
            let moving = self.counters_in(cell);
            if let Some(block) = turn_of(&mut body, cell, moving) {
                let goes = may_go && starts_with_store(block, cell);
                self.forward(block, cell, goes);
                unused.extend(goes.then_some(window.buffer));
            }
            self.tree.body = body;
        }
        unused
    }

    /// How many loops `cell` moves with.
    fn counters_in(&self, cell: &Access) -> usize {
        let values = cell.subscripts[0].values().filter(|&value| self.tree.is_counter(value));
        let mut counters = Vec::from_iter(values);
        counters.sort();
        counters.dedup();
        counters.len()
    }

    fn forward(&mut self, block: &mut Vec<Stmt>, cell: &Access, goes: bool) {
        let is_in_loop = block.iter().any(|stmt| stmt.as_loop().is_some() && uses(stmt, cell));
        if !is_in_loop {
            let mut held = None;
            block.retain_mut(|stmt| pass_on(stmt, cell, &mut held));
            block.extend(held.filter(|_| !goes).map(|value| Stmt::Assign(cell.clone(), value)));
        } else if goes {
            let element = self.tree.arrays[cell.array].element;
            let variable = self.tree.local(element, Vec::new(), Some("acc".into()));
            visit::walk_accesses_mut(block, &mut |access| {
                if access == cell {
                    *access = Access::variable(variable);
                }
            });
            block.insert(0, Stmt::Declare(variable));
        }
    }
}

/// Keeps what `stmt` stores to `cell` in `held`, or gives that to its load. Says if it is still needed.
fn pass_on(stmt: &mut Stmt, cell: &Access, held: &mut Option<Expr>) -> bool {
    match (stmt, &held) {
        (Stmt::Assign(place, value), _) if place == cell => {
            *held = Some(value.clone());
            return false;
        }
        (Stmt::Let(_, load), Some(value)) if load.access() == Some(cell) => *load = value.clone(),
        _ => {}
    }
    true
}

/// The block that has all the uses of `cell`, inside the `moving` loops that it moves with.
fn turn_of<'b>(
    block: &'b mut Vec<Stmt>,
    cell: &Access,
    moving: usize,
) -> Option<&'b mut Vec<Stmt>> {
    if moving == 0 {
        return Some(block);
    }
    let mut loops = block.iter_mut().filter(|stmt| stmt.as_loop().is_some());
    match (loops.next(), loops.next()) {
        (Some(Stmt::Loop(inner)), None) if cell.mentions(inner.counter) => {
            turn_of(&mut inner.body, cell, moving - 1)
        }
        _ => None,
    }
}

fn uses(stmt: &Stmt, cell: &Access) -> bool {
    visit::accesses(from_ref(stmt)).contains(&cell)
}

/// Whether the first use of `cell` is a store. Every loop turns at least once.
fn starts_with_store(block: &[Stmt], cell: &Access) -> bool {
    match block.iter().find(|stmt| uses(stmt, cell)) {
        Some(Stmt::Loop(inner)) => starts_with_store(&inner.body, cell),
        first => matches!(first, Some(Stmt::Assign(..))),
    }
}
