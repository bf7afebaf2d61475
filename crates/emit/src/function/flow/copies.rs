//! Assigns the arguments of a block one by one, as if all at once.

use std::collections::VecDeque;

use plainc_ir::Op;
use rustc_hash::FxHashMap;

use super::graph::Edge;
use crate::function::build::Builder;
use crate::function::tree::{Expr, Role, StmtKind, Var};

/// How many copies are quicker to compare in pairs than through a map.
const FEW: usize = 4;

/// Turns the copies of `edge` into statements. A variable is assigned once no other copy still
/// reads it, and a cycle is cut with a temporary.
pub(super) fn sequence(builder: &mut Builder, edge: &mut Edge, op: Op) {
    let mut copies = std::mem::take(&mut edge.copies);
    copies.retain(|&mut (var, value)| builder.tree.var_of(value) != Some(var));
    let reads_another = |(index, &(_, value)): (usize, &(Var, Expr))| {
        copies
            .iter()
            .enumerate()
            .any(|(other, it)| other != index && builder.tree.mentions(value, it.0))
    };
    if copies.len() <= FEW && !copies.iter().enumerate().any(reads_another) {
        return edge
            .stmts
            .extend(copies.iter().map(|&(var, value)| StmtKind::Set(var, value).at(op)));
    }
    let indices: FxHashMap<Var, usize> =
        copies.iter().enumerate().map(|(index, it)| (it.0, index)).collect();
    let mut reads: Vec<Vec<usize>> = vec![Vec::new(); copies.len()];
    let mut readers = vec![0u32; copies.len()];
    for (index, &(_, value)) in copies.iter().enumerate() {
        builder.tree.for_vars(value, &mut |var| {
            if let Some(&read) = indices.get(&var).filter(|&&read| read != index) {
                reads[index].push(read);
                readers[read] += 1;
            }
        });
    }
    let mut ready: VecDeque<usize> =
        (0..copies.len()).filter(|&index| readers[index] == 0).collect();
    let mut unread = 0..copies.len();
    loop {
        let (index, var) = match ready.pop_front() {
            Some(index) => (index, copies[index].0),
            None => {
                let Some(index) = unread.find(|&index| !reads[index].is_empty()) else { break };
                (index, builder.new_var(builder.tree.vars[copies[index].0].ty, Role::Value, None))
            }
        };
        edge.stmts.push(StmtKind::Set(var, copies[index].1).at(op));
        copies[index].1 = builder.name(var);
        for read in std::mem::take(&mut reads[index]) {
            readers[read] -= 1;
            ready.extend((readers[read] == 0).then_some(read));
        }
    }
}
