//! Nests the statements of a graph whose nodes have their places.
//!
//! Of the two arms of a branch the lighter goes inside the `if`, and the other goes on after it
//! wherever it can, so long chains of guards and loops stay flat and take no recursion.

use cranelift_entity::EntityRef;
use plainc_ir::Op;
use plainc_ir::graph;

use super::graph::{Edge, Graph, RETURN, Test};
use super::layout::{Layout, Place, SMALL};
use super::loops;
use crate::function::build::Builder;
use crate::function::tree::{Case, Expr, Loop, Stmt, StmtKind};

/// How deep statements nest before `else` and `case` give way to jumps.
const DEPTH: u32 = 32;
/// How many `else if`s may lead to a statement without counting as depth.
const CHAIN: u32 = 64;
/// The weight of a short arm, such as may go inside an `if` to save an early `return`.
const TAIL: usize = 5;

/// What is around the statements being nested.
#[derive(Clone, Copy)]
struct Around {
    /// Where control goes when it runs off their end, if it may.
    falls_to: Option<usize>,
    breaks_to: Option<usize>,
    continues_to: Option<usize>,
    innermost: Option<graph::Loop>,
    depth: u32,
    chain: u32,
}

/// What is to be printed next.
enum Next {
    Edge(Edge, Op),
    Node(usize),
    /// A node, but not the loop that it is the header of.
    Inside(usize),
    /// Nothing. Says whether control gets here.
    End(bool),
}

struct Nester<'n, 'a, 'b> {
    builder: &'n mut Builder<'a, 'b>,
    graph: Graph,
    layout: Layout<'n>,
    /// For each node, whether a `goto` goes to it.
    is_labelled: Vec<bool>,
    /// For each node, how many `break`s and `continue`s go to it.
    shortcuts: Vec<u32>,
}

pub(super) fn nest<'n>(builder: &'n mut Builder, graph: Graph, layout: Layout<'n>) -> Vec<Stmt> {
    let (is_labelled, shortcuts) = (vec![false; graph.nodes.len()], vec![0; graph.nodes.len()]);
    let around = Around {
        falls_to: Some(RETURN),
        breaks_to: None,
        continues_to: None,
        innermost: None,
        depth: 0,
        chain: 0,
    };
    let mut nester = Nester { builder, graph, layout, is_labelled, shortcuts };
    let mut stmts = nester.sequence(Next::Node(0), around).0;
    drop_unused_labels(&mut stmts, &nester.is_labelled);
    stmts
}

fn drop_unused_labels(list: &mut Vec<Stmt>, is_used: &[bool]) {
    list.retain(|stmt| !matches!(stmt.kind, StmtKind::Label(label) if !is_used[label]));
    list.iter_mut().for_each(|stmt| stmt.for_lists_mut(|inner| drop_unused_labels(inner, is_used)));
}

impl Nester<'_, '_, '_> {
    /// The statements from `next` on, and whether control runs off their end.
    fn sequence(&mut self, mut next: Next, outer: Around) -> (Vec<Stmt>, bool) {
        let (mut out, mut pending) = (Vec::new(), Vec::new());
        loop {
            next = match next {
                Next::Edge(edge, op) => self.follow(edge, op, &mut out, within(outer, &pending)),
                Next::Node(node) => self.enter(node, &mut out, &mut pending, outer),
                Next::Inside(node) => self.inside(node, &mut out, &mut pending, outer),
                Next::End(falls) => match pending.pop() {
                    Some(node) => Next::Node(node),
                    None => return (out, falls),
                },
            };
        }
    }

    fn follow(&mut self, edge: Edge, op: Op, out: &mut Vec<Stmt>, around: Around) -> Next {
        let (target, has_returned) = (edge.target, edge.stmts.last().is_some_and(Stmt::is_jump));
        append(out, edge.stmts);
        if has_returned || around.falls_to == Some(target) {
            return Next::End(!has_returned);
        }
        let jump = if target == RETURN {
            StmtKind::Return(None)
        } else if around.breaks_to == Some(target) || around.continues_to == Some(target) {
            self.shortcuts[target] += 1;
            if around.breaks_to == Some(target) { StmtKind::Break } else { StmtKind::Continue }
        } else if self.layout.spots[target].place == Place::Inline {
            return Next::Node(target);
        } else {
            self.is_labelled[target] = true;
            StmtKind::Goto(target)
        };
        out.push(jump.at(edge.exit.unwrap_or(op)));
        Next::End(false)
    }

    fn enter(
        &mut self,
        node: usize,
        out: &mut Vec<Stmt>,
        pending: &mut Vec<usize>,
        outer: Around,
    ) -> Next {
        let op = self.graph.nodes[node].op;
        // From here on, an edge to the node goes back to it.
        let place = std::mem::replace(&mut self.layout.spots[node].place, Place::Follower);
        if place != Place::Inline {
            out.push(StmtKind::Label(node).at(op));
        }
        let Some(it) = self.layout.headed_by(node) else { return Next::Inside(node) };
        let mut shape = std::mem::take(&mut self.layout.shapes[it.index()]);
        out.append(&mut shape.defaults);
        pending.extend(shape.followers.iter().rev());
        let end = Some(shape.latch.unwrap_or(node));
        let (breaks_to, depth) = (shape.exit, outer.depth + 1);
        let around = Around {
            falls_to: end,
            breaks_to,
            continues_to: end,
            innermost: Some(it),
            depth,
            ..outer
        };
        self.shortcuts[node] = 0;
        let mut made =
            Box::new(Loop { body: self.sequence(Next::Inside(node), around).0, ..Loop::default() });
        if let Some(latch) = shape.latch {
            self.step_at(latch, &mut made);
        }
        if place == Place::Inline && self.is_labelled[node] {
            out.push(StmtKind::Label(node).at(op));
        }
        let is_inside = |node| self.layout.contains(it, node);
        loops::shape(self.builder, &mut made, out, self.shortcuts[node] > 0, is_inside);
        out.push(StmtKind::Loop(made).at(op));
        match shape.exit {
            Some(exit) if exit >= self.graph.owners.len() => Next::Node(exit),
            Some(exit) => Next::Edge(Edge::to(exit), op),
            None => Next::End(false),
        }
    }

    /// Makes the one statement of `latch` the step of `made`.
    fn step_at(&mut self, latch: usize, made: &mut Loop) {
        let node = self.graph.nodes[latch].take();
        made.body.push(StmtKind::Label(latch).at(node.op));
        for stmt in node.stmts.iter().chain(&node.edges[0].stmts) {
            if let StmtKind::Set(var, value) = stmt.kind {
                made.step = Some((var, value));
            }
        }
    }

    fn inside(
        &mut self,
        index: usize,
        out: &mut Vec<Stmt>,
        pending: &mut Vec<usize>,
        outer: Around,
    ) -> Next {
        let mut node = self.graph.nodes[index].take();
        append(out, node.stmts);
        pending.extend(self.layout.spots[index].followers.iter().rev());
        let Some(last) = node.edges.pop() else { return Next::End(false) };
        match (node.test, node.edges.pop()) {
            (Test::Branch(condition), Some(first)) => {
                // An `else` that holds more than one `if` is a level like any other.
                let depth = outer.depth + u32::from(outer.chain > 0 && !out.is_empty());
                self.branch(
                    condition,
                    [first, last],
                    node.op,
                    out,
                    Around { depth, ..within(outer, pending) },
                )
            }
            (Test::Switch(selector, labels), other) => {
                node.edges.extend(other.into_iter().chain([last]));
                if outer.depth >= DEPTH {
                    self.defer(&node.edges, pending);
                }
                let cases = labels.into_iter().zip(node.edges).collect();
                self.switch(selector, cases, node.op, out, within(outer, pending))
            }
            _ => Next::Edge(last, node.op),
        }
    }

    /// Makes the targets of `edges` follow their statement, where they would have been inside it.
    fn defer(&mut self, edges: &[Edge], pending: &mut Vec<usize>) {
        self.builder.widen_scopes();
        for edge in edges.iter().rev() {
            if let Some(spot) =
                self.layout.spots.get_mut(edge.target).filter(|it| it.place == Place::Inline)
            {
                spot.place = Place::Follower;
                pending.push(edge.target);
            }
        }
    }

    fn branch(
        &mut self,
        condition: Expr,
        [yes, no]: [Edge; 2],
        op: Op,
        out: &mut Vec<Stmt>,
        around: Around,
    ) -> Next {
        let rank = |edge: &Edge| {
            let stays = around.innermost.is_some_and(|it| self.layout.contains(it, edge.target));
            // Of two short arms, the one that was written first is the guard.
            match self.layout.weight(edge) {
                weight @ (0 | TAIL..) => (stays, weight, 0),
                _ => (stays, 1, edge.order),
            }
        };
        let is_yes_light = rank(&yes) <= rank(&no);
        let (light, heavy) = if is_yes_light { (yes, no) } else { (no, yes) };
        let may_fall = |&node: &usize| around.depth < DEPTH && self.may_fall(node, &light, &heavy);
        let inner = Around {
            falls_to: around.falls_to.filter(may_fall),
            depth: around.depth + 1,
            ..around
        };
        let (light, light_falls) = self.sequence(Next::Edge(light, op), inner);
        if !light_falls {
            self.choose(out, condition, is_yes_light, [light, Vec::new()], op);
            return Next::Edge(heavy, op);
        }
        let is_chain = around.chain < CHAIN && !light.is_empty() && self.starts_with_branch(&heavy);
        let inner = if is_chain { Around { chain: around.chain + 1, ..around } } else { inner };
        let (heavy, heavy_falls) = self.sequence(Next::Edge(heavy, op), inner);
        if !heavy_falls {
            self.choose(out, condition, !is_yes_light, [heavy, Vec::new()], op);
            out.extend(light);
        } else if is_yes_light || is_chain {
            self.choose(out, condition, is_yes_light, [light, heavy], op);
        } else {
            self.choose(out, condition, true, [heavy, light], op);
        }
        Next::End(true)
    }

    /// Whether the `light` arm of a branch may fall into `node`, which puts the `heavy` one in an
    /// `else`.
    fn may_fall(&self, node: usize, light: &Edge, heavy: &Edge) -> bool {
        let (light, heavy) = (self.layout.weight(light), self.layout.weight(heavy));
        match self.layout.spots.get(node) {
            None => heavy <= TAIL,
            Some(spot) => !spot.is_jumped_to || (light == 0 && heavy <= 1),
        }
    }

    fn starts_with_branch(&self, edge: &Edge) -> bool {
        let is_plain = self.layout.spots.get(edge.target).is_some_and(|spot| {
            spot.place == Place::Inline
                && spot.followers.is_empty()
                && self.layout.headed_by(edge.target).is_none()
        });
        is_plain && edge.stmts.is_empty() && {
            let node = &self.graph.nodes[edge.target];
            node.stmts.is_empty() && matches!(node.test, Test::Branch(_))
        }
    }

    /// Appends an `if` whose first arm runs when `condition` is `when`.
    fn choose(
        &mut self,
        out: &mut Vec<Stmt>,
        condition: Expr,
        when: bool,
        arms: [Vec<Stmt>; 2],
        op: Op,
    ) {
        let [then, otherwise] = arms;
        if then.is_empty() && otherwise.is_empty() && !self.builder.tree[condition].has_effects {
            return;
        }
        let kind = match (when, then.is_empty()) {
            (true, _) => self.builder.choice(condition, then, otherwise),
            (false, true) => StmtKind::branch(condition, otherwise, then),
            (false, false) => StmtKind::branch(self.builder.not(condition), then, otherwise),
        };
        out.push(kind.at(op));
    }

    fn switch(
        &mut self,
        selector: Expr,
        arms: Vec<(Vec<Expr>, Edge)>,
        op: Op,
        out: &mut Vec<Stmt>,
        around: Around,
    ) -> Next {
        let after = around.falls_to.filter(|&node| node != RETURN);
        let inner = Around { breaks_to: after, depth: around.depth + 1, ..around };
        let breaks = |this: &Self| after.map(|node| this.shortcuts[node]);
        let (before, count) = (breaks(self), arms.len());
        let (mut cases, mut falls) = (Vec::new(), false);
        for (index, (values, edge)) in arms.into_iter().enumerate() {
            falls |= breaks(self) != before;
            // A long default comes after the switch, unless clang would then see no case match.
            let is_long =
                self.layout.weight(&edge) > SMALL && !self.builder.tree.is_number(selector);
            if index + 1 == count && !falls && is_long {
                out.push(StmtKind::Switch(selector, cases).at(op));
                return Next::Edge(edge, op);
            }
            let (mut body, arm_falls) = self.sequence(Next::Edge(edge, op), inner);
            body.extend(arm_falls.then(|| StmtKind::Break.at(op)));
            falls |= arm_falls;
            cases.push(Case { values, body });
        }
        out.push(StmtKind::Switch(selector, cases).at(op));
        Next::End(falls || breaks(self) != before)
    }
}

fn append(out: &mut Vec<Stmt>, mut more: Vec<Stmt>) {
    if out.is_empty() { *out = more } else { out.append(&mut more) }
}

/// What is around a statement that `pending` nodes follow, the last of them first.
fn within(outer: Around, pending: &[usize]) -> Around {
    Around { falls_to: pending.last().copied().or(outer.falls_to), ..outer }
}
