//! The control-flow graph of a function, with C statements in its nodes.

use cranelift_entity::EntityRef;
use indexmap::IndexMap;
use plainc_ir::graph::{self, Cfg, LoopForest};
use plainc_ir::ops::cf;
use plainc_ir::{Op, key, types};
use rustc_hash::{FxBuildHasher, FxHashSet};
use smallvec::SmallVec;

use crate::function::build::Builder;
use crate::function::operator::Operator;
use crate::function::tree::{Expr, Role, Stmt, StmtKind, Tree, Var};

/// The target of an edge that leaves the function. If there is a value to return, the last of the
/// edge's statements does so.
pub(super) const RETURN: usize = usize::MAX;

/// How large a condition may grow by joining others to it.
pub(super) const CONDITION_SIZE: u16 = 48;

/// The nodes that edges into one node come from.
pub(super) type Sources = SmallVec<[usize; 2]>;

pub(super) struct Edge {
    pub(super) target: usize,
    /// The arguments of the target, and what they are given, all at once.
    pub(super) copies: SmallVec<[(Var, Expr); 2]>,
    /// Edges to blocks that were made earlier have smaller numbers here.
    pub(super) order: usize,
    /// What runs on the way.
    pub(super) stmts: Vec<Stmt>,
    /// The op that it leaves the function by, if it does.
    pub(super) exit: Option<Op>,
}

/// How a node chooses among its edges.
pub(super) enum Test {
    None,
    /// The first edge if this is true, and else the second.
    Branch(Expr),
    /// A selector, and the labels of each edge. The last edge is the default.
    Switch(Expr, Vec<Vec<Expr>>),
}

/// A node. One that has become part of another, that nothing leads to, or that ends in a call which
/// never returns, has no edges.
pub(super) struct Node {
    pub(super) stmts: Vec<Stmt>,
    pub(super) test: Test,
    pub(super) edges: Vec<Edge>,
    /// The terminator.
    pub(super) op: Op,
}

/// The nodes have the numbers of those of the IR's graph, whose dominators and loops stay true of
/// them through every simplification.
pub(super) struct Graph {
    pub(super) nodes: Vec<Node>,
    /// For each node, the earlier node that it has become part of, or itself.
    pub(super) owners: Vec<usize>,
    /// The variables that hold more than one value of the IR.
    pub(super) merged: FxHashSet<Var>,
}

impl Edge {
    pub(super) fn to(target: usize) -> Self {
        Self { target, order: 0, copies: SmallVec::new(), stmts: Vec::new(), exit: None }
    }

    fn returning(value: Option<Expr>, op: Op) -> Self {
        let stmts = value.map(|value| StmtKind::Return(Some(value)).at(op)).into_iter().collect();
        Self { stmts, exit: Some(op), ..Self::to(RETURN) }
    }

    fn is_same(&self, other: &Self, tree: &Tree) -> bool {
        let is_same = |(a, b): (&Stmt, &Stmt)| match (&a.kind, &b.kind) {
            (&StmtKind::Set(x, a), &StmtKind::Set(y, b)) => x == y && tree.same(a, b),
            (&StmtKind::Return(Some(a)), &StmtKind::Return(Some(b))) => tree.same(a, b),
            _ => false,
        };
        self.target == other.target
            && self.stmts.len() == other.stmts.len()
            && self.stmts.iter().zip(&other.stmts).all(is_same)
    }
}

impl Node {
    pub(super) fn jump(edges: Vec<Edge>, op: Op) -> Self {
        Self { stmts: Vec::new(), test: Test::None, edges, op }
    }

    pub(super) fn take(&mut self) -> Self {
        std::mem::replace(self, Self::jump(Vec::new(), self.op))
    }

    /// Ends the node at a call that never returns, if all that follows is a loop that does nothing.
    fn drop_dead_end(&mut self, builder: &Builder, cfg: &Cfg) {
        let ([edge], Test::None) = (&self.edges[..], &self.test) else { return };
        let is_idle = cfg.blocks().get(edge.target).is_some_and(|&block| {
            let body = builder.plan.body;
            body.ops(block).len() == 1
                && matches!(body.successors(block), [only] if only.target == block)
        });
        let last_call =
            self.stmts.iter().rev().take_while(|it| matches!(it.kind, StmtKind::Eval(_)));
        let stops =
            last_call.enumerate().filter(|(_, stmt)| is_idle && builder.never_returns(stmt)).last();
        if let Some((later, _)) = stops.filter(|_| !builder.plan.is_flat) {
            self.stmts.truncate(self.stmts.len() - later);
            self.edges.clear();
        }
    }

    /// Calls `visit` on the expressions of the test and the edges.
    pub(super) fn for_last_exprs(&self, tree: &Tree, mut visit: impl FnMut(Expr)) {
        self.tested().into_iter().for_each(&mut visit);
        for edge in &self.edges {
            edge.copies.iter().for_each(|copy| visit(copy.1));
            edge.stmts.iter().for_each(|stmt| stmt.for_exprs(tree, &mut visit));
        }
    }

    pub(super) fn tested(&self) -> Option<Expr> {
        match self.test {
            Test::None => None,
            Test::Branch(expr) | Test::Switch(expr, _) => Some(expr),
        }
    }
}

impl Graph {
    pub(super) fn build(builder: &mut Builder, cfg: &Cfg) -> Self {
        let plan = builder.plan;
        let mut nodes = Vec::with_capacity(cfg.nodes().len());
        for (index, &block) in cfg.blocks().iter().enumerate() {
            if plan.heads[index].index() != index {
                nodes.push(Node::jump(Vec::new(), plan.steps[0]));
                continue;
            }
            builder.node = index as u32;
            for &arg in
                plan.body.args(block).iter().filter(|&&arg| index > 0 && plan.is_assigned(arg))
            {
                let var = builder.argument(arg, Role::Value);
                builder.tree.vars[var].node = index as u32;
            }
            let (stmts, node) = builder.run(block, |builder, op| terminator(builder, cfg, op));
            let mut node = Node { stmts, ..node };
            node.drop_dead_end(builder, cfg);
            nodes.push(node);
        }
        let owners = plan.heads.iter().map(|head| head.index()).collect();
        Self { nodes, owners, merged: FxHashSet::default() }
    }

    /// The source of each edge into each node.
    pub(super) fn predecessors(&self) -> Vec<Sources> {
        let mut lists: Vec<Sources> = self.nodes.iter().map(|_| Sources::new()).collect();
        for (source, node) in self.nodes.iter().enumerate() {
            node.edges
                .iter()
                .filter(|it| it.target != RETURN)
                .for_each(|it| lists[it.target].push(source));
        }
        lists
    }

    /// Makes each edge to a node that does nothing but return a name or a number return it itself.
    pub(super) fn return_early(&mut self, builder: &Builder) {
        let tree = &builder.tree;
        let mut returns: Vec<Option<(Option<Expr>, Op)>> = vec![None; self.nodes.len()];
        for index in (0..self.nodes.len()).rev() {
            let node = &mut self.nodes[index];
            for edge in &mut node.edges {
                let Some(&Some((value, exit))) = returns.get(edge.target) else { continue };
                let copy = edge
                    .copies
                    .iter()
                    .find(|copy| value.is_some_and(|it| tree.var_of(it) == Some(copy.0)));
                let dropped =
                    edge.copies.iter().filter(|&it| Some(it) != copy && tree[it.1].has_effects);
                let mut stmts: Vec<Stmt> =
                    dropped.map(|it| StmtKind::Set(it.0, it.1).at(node.op)).collect();
                let value = copy.map(|copy| copy.1).or(value);
                // What the jump itself does stays on its line.
                let exit =
                    if value.is_some_and(|it| tree[it].has_effects) { node.op } else { exit };
                *edge = Edge { order: edge.order, ..Edge::returning(value, exit) };
                stmts.append(&mut edge.stmts);
                edge.stmts = stmts;
            }
            let ([], [edge], Test::None) = (&node.stmts[..], &node.edges[..], &node.test) else {
                continue;
            };
            let value = match &edge.stmts[..] {
                _ if edge.target != RETURN || index == 0 => None,
                [] => Some(None),
                [Stmt { kind: StmtKind::Return(Some(value)), .. }] if tree[*value].depth == 0 => {
                    Some(Some(*value))
                }
                _ => None,
            };
            returns[index] = value.zip(edge.exit);
        }
    }

    /// Empties the nodes that no edge leads to any more.
    pub(super) fn prune(&mut self) {
        let mut is_reached = vec![false; self.nodes.len()];
        let mut pending = vec![0];
        while let Some(node) = pending.pop() {
            if node != RETURN && !std::mem::replace(&mut is_reached[node], true) {
                pending.extend(self.nodes[node].edges.iter().map(|edge| edge.target));
            }
        }
        self.nodes.iter_mut().zip(is_reached).filter(|it| !it.1).for_each(|it| _ = it.0.take());
    }

    /// Joins branches that share a way out with `&&` and `||`.
    pub(super) fn join_conditions(&mut self, builder: &mut Builder, forest: &LoopForest) {
        let mut counts: Vec<usize> = self.predecessors().iter().map(Sources::len).collect();
        let innermost = |node| forest.innermost(graph::Node::new(node));
        for first in (0..self.nodes.len()).rev() {
            let is_joinable = |counts: &[usize], second: usize| {
                counts.get(second) == Some(&1) && innermost(first) == innermost(second)
            };
            while let Some((side, shared)) = (0..self.nodes[first].edges.len().min(2))
                .filter(|&side| is_joinable(&counts, self.nodes[first].edges[side].target))
                .find_map(|side| Some((side, self.shared_edge(&builder.tree, first, side)?)))
            {
                if let Some(count) = counts.get_mut(self.nodes[first].edges[1 - side].target) {
                    *count -= 1;
                }
                self.join(builder, first, side, shared);
            }
        }
        for node in 0..self.owners.len() {
            self.owners[node] = self.owners[self.owners[node]];
        }
    }

    /// If the edge `side` of the branch `first` leads straight to another branch, which edge of
    /// that one does what the other edge of `first` does.
    fn shared_edge(&self, tree: &Tree, first: usize, side: usize) -> Option<usize> {
        let first = &self.nodes[first];
        let second = &self.nodes[first.edges[side].target];
        let (&Test::Branch(a), &Test::Branch(b)) = (&first.test, &second.test) else { return None };
        let is_direct = first.edges[side].stmts.is_empty() && second.stmts.is_empty();
        if !is_direct || tree[a].size.saturating_add(tree[b].size) > CONDITION_SIZE {
            return None;
        }
        second.edges.iter().position(|edge| edge.is_same(&first.edges[1 - side], tree))
    }

    fn join(&mut self, builder: &mut Builder, first: usize, side: usize, shared: usize) {
        let absorbed = self.nodes[first].edges[side].target;
        let mut second = self.nodes[absorbed].take();
        self.owners[absorbed] = first;
        let first = &mut self.nodes[first];
        let (Some(a), Some(b)) = (first.tested(), second.tested()) else { return };
        let b = if shared == side { builder.not(b) } else { b };
        let operator = if side == 0 { Operator::And } else { Operator::Or };
        first.test = Test::Branch(builder.logical(operator, a, b));
        first.edges[side] = second.edges.swap_remove(1 - shared);
    }
}

/// The node that has just the terminator `op`.
fn terminator(builder: &mut Builder, cfg: &Cfg, op: Op) -> Node {
    let body = builder.plan.body;
    let mut edges: SmallVec<[&plainc_ir::Edge; 2]> = body.edges(op).iter().collect();
    let test = match body.kind(op) {
        cf::BR => Test::None,
        cf::COND_BR => Test::Branch(builder.test(builder.value(body.operands(op)[0]))),
        cf::SWITCH => {
            let (selector, labels) = builder.selector(key::CASE_VALUES);
            let mut cases: IndexMap<_, (_, Vec<Expr>), FxBuildHasher> = IndexMap::default();
            for (label, &edge) in
                labels.into_iter().zip(&edges[1..]).filter(|case| *case.1 != edges[0])
            {
                if let Some(label) = label {
                    cases
                        .entry((edge.target, &edge.args))
                        .or_insert((edge, Vec::new()))
                        .1
                        .push(label);
                }
            }
            let default = (edges[0], Vec::new());
            let labels;
            (edges, labels) = cases.into_values().chain([default]).unzip();
            Test::Switch(selector, labels)
        }
        _ => return Node::jump(vec![Edge::returning(builder.returned(body.operands(op)), op)], op),
    };
    let edges = edges.into_iter().map(|it| edge(builder, cfg, it)).collect();
    Node { test, ..Node::jump(edges, op) }
}

fn edge(builder: &mut Builder, cfg: &Cfg, edge: &plainc_ir::Edge) -> Edge {
    let plan = builder.plan;
    let pairs =
        plan.body.args(edge.target).iter().zip(&edge.args).filter(|pair| plan.is_assigned(*pair.0));
    let copy = |(&arg, &value)| {
        if builder.types[plan.value(arg).ty].is_place {
            builder.refuse("C cannot choose among arrays or lvalues at a branch; pass a pointer");
        }
        builder.require(plan.value(arg).ty, types::Role::Copied);
        (builder.argument(arg, Role::Value), builder.relax(builder.value(value)))
    };
    let copies = pairs.map(copy).collect();
    Edge {
        copies,
        order: edge.target.index(),
        ..Edge::to(cfg.node(edge.target).map_or(RETURN, EntityRef::index))
    }
}
