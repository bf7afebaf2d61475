//! Turns a branch that only chooses a truth value back into the `&&` or `||` that it came from.

use cranelift_entity::EntityRef;

use super::graph::{CONDITION_SIZE, Graph, Node, Test};
use crate::function::build::Builder;
use crate::function::operator::Operator;
use crate::function::tree::{Expr, Kind, StmtKind, Tree, Var};
use crate::types::Ty;

/// One side of a branch, which does nothing but pass `value` to the argument `var` of `target`.
#[derive(Clone, Copy)]
struct Arm {
    /// The empty node that it goes through, if any.
    through: Option<usize>,
    target: usize,
    var: Var,
    value: Expr,
}

pub(super) fn recover(graph: &mut Graph, builder: &mut Builder) {
    let tree = &builder.tree;
    let mut copies = graph.nodes.iter().flat_map(|node| &node.edges).flat_map(|edge| &edge.copies);
    if !copies.any(|copy| tree.vars[copy.0].ty == Ty::BOOL) {
        return;
    }
    let reads = count_reads(graph, tree);
    let entries: Vec<usize> = graph.predecessors().iter().map(|from| from.len()).collect();
    for first in (0..graph.nodes.len()).rev() {
        let Test::Branch(condition) = graph.nodes[first].test else { continue };
        let [Some(yes), Some(no)] = [0, 1].map(|side| arm(graph, &entries, first, side)) else {
            continue;
        };
        let meets = yes.target == no.target && yes.target > first && entries[yes.target] == 2;
        let Some(value) = meets.then(|| combine(builder, condition, yes.value, no.value)).flatten()
        else {
            continue;
        };
        let mut rest = graph.nodes[yes.target].take();
        for absorbed in [yes.through, no.through, Some(yes.target)].into_iter().flatten() {
            graph.nodes[absorbed].take();
            graph.owners[absorbed] = first;
        }
        let node = &mut graph.nodes[first];
        let reader = first_expr(&mut rest).filter(|_| reads[yes.var.index()] == 1);
        match reader.and_then(|slot| Some((substitute(builder, *slot, yes.var, value)?, slot))) {
            Some((whole, slot)) => *slot = whole,
            None => node.stmts.push(StmtKind::Set(yes.var, value).at(node.op)),
        }
        node.stmts.append(&mut rest.stmts);
        (node.test, node.edges, node.op) = (rest.test, rest.edges, rest.op);
    }
}

fn count_reads(graph: &Graph, tree: &Tree) -> Vec<u32> {
    let mut reads = vec![0; tree.vars.len()];
    let mut count = |expr| tree.for_vars(expr, &mut |var| reads[var.index()] += 1);
    for node in &graph.nodes {
        node.stmts.iter().for_each(|stmt| stmt.walk(&mut |it| it.for_exprs(tree, &mut count)));
        node.for_last_exprs(tree, &mut count);
    }
    reads
}

fn arm(graph: &Graph, entries: &[usize], branch: usize, side: usize) -> Option<Arm> {
    let mut edge = &graph.nodes[branch].edges[side];
    let through = Some(edge.target).filter(|&target| entries.get(target) == Some(&1));
    if let Some(node) = through.map(|index| &graph.nodes[index]) {
        let ([], Test::None, [onward]) = (&node.stmts[..], &node.test, &node.edges[..]) else {
            return None;
        };
        edge = onward;
    }
    let [(var, value)] = edge.copies[..] else { return None };
    Some(Arm { through, target: edge.target, var, value })
}

/// `condition ? yes : no` as a logical operation, if one of the two is a constant `bool`.
fn combine(builder: &mut Builder, condition: Expr, yes: Expr, no: Expr) -> Option<Expr> {
    let tree = &builder.tree;
    let size: u32 = [condition, yes, no].iter().map(|&it| u32::from(tree[it].size)).sum();
    if [condition, yes, no].iter().any(|&it| tree[it].ty != Ty::BOOL)
        || size > CONDITION_SIZE.into()
    {
        return None;
    }
    let (settles_if, constant, other) = match (builder.int_value(yes), builder.int_value(no)) {
        (_, Some(constant)) => (false, constant != 0, yes),
        (Some(constant), _) => (true, constant != 0, no),
        _ => return None,
    };
    let condition = if settles_if == constant { condition } else { builder.not(condition) };
    Some(builder.logical(if constant { Operator::Or } else { Operator::And }, condition, other))
}

/// The expression that `node` evaluates first.
fn first_expr(node: &mut Node) -> Option<&mut Expr> {
    let stmts = match (&mut node.stmts[..], &mut node.test, &mut node.edges[..]) {
        ([], Test::Branch(condition), _) => return Some(condition),
        ([], Test::None, [edge]) => match &mut edge.copies[..] {
            [(_, value)] => return Some(value),
            _ => &mut edge.stmts[..],
        },
        (stmts, ..) => stmts,
    };
    match &mut stmts.first_mut()?.kind {
        StmtKind::Set(_, value) | StmtKind::Return(Some(value)) => Some(value),
        _ => None,
    }
}

/// `expr` with `value` in place of `var`, if that is the first thing that it evaluates.
fn substitute(builder: &mut Builder, expr: Expr, var: Var, value: Expr) -> Option<Expr> {
    match builder.tree[expr].kind {
        _ if builder.tree[expr].size > CONDITION_SIZE => None,
        Kind::Var(read) => (read == var).then_some(value),
        Kind::Prefix(Operator::Not, operand) => {
            substitute(builder, operand, var, value).map(|it| builder.not(it))
        }
        Kind::Binary(operator @ (Operator::And | Operator::Or), left, right) => {
            substitute(builder, left, var, value).map(|left| builder.logical(operator, left, right))
        }
        _ => None,
    }
}
