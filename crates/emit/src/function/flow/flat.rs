//! Prints the blocks of a graph as they stand, with labels and jumps.

use cranelift_entity::EntityRef;
use plainc_ir::graph::Cfg;
use plainc_ir::{Body, Op};

use super::copies;
use super::graph::{Edge, Graph, RETURN, Test};
use crate::function::build::Builder;
use crate::function::tree::{Case, Stmt, StmtKind};

/// The statements of a function that has the graph `cfg`, all in one scope and in their own order.
pub(in crate::function) fn flatten(builder: &mut Builder, cfg: &Cfg) -> Vec<Stmt> {
    let mut graph = Graph::build(builder, cfg);
    let blocks = builder.plan.body.blocks(Body::ROOT);
    let (mut out, mut is_labelled) = (Vec::new(), vec![false; graph.nodes.len()]);
    for (position, &block) in blocks.iter().enumerate() {
        let Some(index) = cfg.node(block).map(EntityRef::index) else {
            out.append(&mut builder.directives(block));
            continue;
        };
        let next = blocks.get(position + 1).and_then(|&it| cfg.node(it)).map(EntityRef::index);
        let (mut node, op) = (graph.nodes[index].take(), graph.nodes[index].op);
        out.push(StmtKind::Label(index).at(op));
        // There is no loop for a pragma to be about.
        let is_stray =
            matches!(node.stmts.last().map(|it| &it.kind), Some(StmtKind::LoopPragma(_)));
        node.stmts.truncate(node.stmts.len() - usize::from(is_stray));
        out.append(&mut node.stmts);
        node.edges.iter_mut().for_each(|edge| copies::sequence(builder, edge, op));
        let mut follow = |edge, next| jump(edge, next, op, &mut is_labelled);
        match node.test {
            Test::Branch(mut condition) => {
                if Some(node.edges[0].target) == next {
                    condition = builder.not(condition);
                    node.edges.reverse();
                }
                let then = follow(node.edges.remove(0), None);
                out.push(StmtKind::branch(condition, then, Vec::new()).at(op));
            }
            Test::Switch(selector, labels) => {
                let arms = labels.into_iter().zip(node.edges.drain(..));
                let cases = arms.map(|(values, edge)| Case { values, body: follow(edge, None) });
                out.push(StmtKind::Switch(selector, cases.collect()).at(op));
            }
            Test::None => {}
        }
        node.edges.into_iter().for_each(|edge| out.append(&mut follow(edge, next)));
    }
    out.retain(|stmt| !matches!(stmt.kind, StmtKind::Label(label) if !is_labelled[label]));
    out
}

/// The statements that take `edge`, in a place from where control runs on into the node `next`.
fn jump(edge: Edge, next: Option<usize>, op: Op, is_labelled: &mut [bool]) -> Vec<Stmt> {
    let mut stmts = edge.stmts;
    if edge.target == RETURN && stmts.is_empty() {
        stmts.push(StmtKind::Return(None).at(op));
    } else if edge.target != RETURN && Some(edge.target) != next {
        is_labelled[edge.target] = true;
        stmts.push(StmtKind::Goto(edge.target).at(op));
    }
    stmts
}
