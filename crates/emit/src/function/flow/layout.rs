//! Decides where each node goes, and how each loop is left.
//!
//! A node with one way in is printed where that edge is. Any other *follows* the statement of its
//! immediate dominator, or the outermost loop that has that dominator and not the node. So every
//! jump goes to a label in a block that is around it.

use cranelift_entity::EntityRef;
use plainc_ir::Body;
use plainc_ir::graph::{self, Cfg, Loop, LoopForest};

use super::graph::{Edge, Graph, Node, RETURN, Sources, Test};
use crate::function::tree::{Stmt, StmtKind, Tree};

/// How deep loops nest before inner ones are left as labels and jumps.
const LOOP_DEPTH: u32 = 24;
/// The most weight that is printed inside a loop that it is not part of.
pub(super) const SMALL: usize = 12;
/// How many arms may nest on the way to where they meet, before they jump there instead.
const ARM_DEPTH: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Place {
    /// At the one edge into it.
    Inline,
    /// After the statement of another node, with a label.
    Follower,
    /// Straight after the loop that `break` leaves for it, or as the step of a `for`.
    Attached,
}

/// What is known of a node.
#[derive(Clone)]
pub(super) struct Spot {
    pub(super) place: Place,
    /// The nodes that follow its statement, in order.
    pub(super) followers: Vec<usize>,
    /// Roughly how many statements it dominates.
    pub(super) weight: usize,
    /// Whether it is jumped to rather than fallen into, as cleanup is.
    pub(super) is_jumped_to: bool,
    /// The innermost loop that it is in, of those that are printed as loops.
    pub(super) innermost: Option<Loop>,
    /// How many edges lead to it, other than those that go round its own loop.
    entries: usize,
}

/// What is known of a loop.
#[derive(Default)]
pub(super) struct Shape {
    /// What its normal end assigns, which may as well be assigned before it.
    pub(super) defaults: Vec<Stmt>,
    /// Where `break` goes.
    pub(super) exit: Option<usize>,
    /// The node that holds just the step, where several paths meet to take it.
    pub(super) latch: Option<usize>,
    /// The nodes that follow the loop, in order.
    pub(super) followers: Vec<usize>,
}

pub(super) struct Layout<'g> {
    pub(super) spots: Vec<Spot>,
    pub(super) shapes: Vec<Shape>,
    forest: &'g LoopForest,
    dominators: Vec<usize>,
}

/// An edge that leaves a loop: its source, and which of the source's edges it is.
type Exit = (usize, usize);

impl<'g> Layout<'g> {
    pub(super) fn new(
        graph: &mut Graph,
        tree: &Tree,
        body: &Body,
        cfg: &Cfg,
        forest: &'g LoopForest,
    ) -> Self {
        let mut printed: Vec<(Loop, u32)> = Vec::new();
        for it in forest.loops() {
            let (outer, depth) =
                forest.parent(it).map_or((it, 0), |parent| printed[parent.index()]);
            printed.push(if depth < LOOP_DEPTH { (it, depth + 1) } else { (outer, depth) });
        }
        let spot = |node| Spot {
            place: Place::Inline,
            followers: Vec::new(),
            weight: 0,
            is_jumped_to: body
                .block_hint(cfg.block(node))
                .is_some_and(|it| it.starts_with("cleanup")),
            innermost: forest.innermost(node).map(|it| printed[it.index()].0),
            entries: 0,
        };
        let dominator =
            |node| cfg.immediate_dominator(node).map_or(0, |it| graph.owners[it.index()]);
        let mut layout = Self {
            spots: cfg.nodes().map(spot).collect(),
            shapes: printed.iter().map(|_| Shape::default()).collect(),
            forest,
            dominators: cfg.nodes().map(dominator).collect(),
        };
        let predecessors = graph.predecessors();
        layout.measure(graph, &predecessors);
        layout.find_jump_targets(graph, &predecessors);
        layout.choose_exits(graph, tree);
        layout.choose_latches(graph, tree, &predecessors);
        layout.place_followers();
        layout
    }

    /// The loop that `node` is the header of, if that is printed as a loop.
    pub(super) fn headed_by(&self, node: usize) -> Option<Loop> {
        self.spots[node].innermost.filter(|&it| self.forest.header(it).index() == node)
    }

    pub(super) fn contains(&self, outer: Loop, node: usize) -> bool {
        node < self.dominators.len() && self.forest.contains(outer, graph::Node::new(node))
    }

    /// How much is printed where `edge` is.
    pub(super) fn weight(&self, edge: &Edge) -> usize {
        let inline = self.spots.get(edge.target).filter(|spot| spot.place == Place::Inline);
        edge.stmts.len() + inline.map_or(0, |spot| spot.weight)
    }

    fn measure(&mut self, graph: &Graph, predecessors: &[Sources]) {
        for (index, node) in graph.nodes.iter().enumerate().rev() {
            let own = self.headed_by(index);
            let enters = |source: &&usize| own.is_none_or(|it| !self.contains(it, **source));
            let entries = predecessors[index].iter().filter(enters).count();
            let mut weight = usize::from(node.edges.len() > 1)
                + if own.is_some() && !node.edges.is_empty() { SMALL + 1 } else { 0 };
            for stmt in node.stmts.iter().chain(node.edges.iter().flat_map(|edge| &edge.stmts)) {
                stmt.walk(&mut |_| weight += 1);
            }
            let spot = &mut self.spots[index];
            (spot.entries, spot.weight) = (entries, spot.weight + weight);
            spot.place = if entries > 1 { Place::Follower } else { Place::Inline };
            if index > 0 {
                self.spots[self.dominators[index]].weight += self.spots[index].weight;
            }
        }
    }

    /// Marks the nodes that many paths reach from deep down.
    fn find_jump_targets(&mut self, graph: &Graph, predecessors: &[Sources]) {
        let mut depths = vec![0; graph.nodes.len()];
        for (index, node) in graph.nodes.iter().enumerate().skip(1) {
            let dominator = self.dominators[index];
            let is_else_if = node.stmts.is_empty() && node.edges.len() > 1;
            let is_arm = self.spots[index].entries == 1 && graph.nodes[dominator].edges.len() > 1;
            depths[index] = depths[dominator] + usize::from(is_arm && !is_else_if);
        }
        for (index, sources) in predecessors.iter().enumerate() {
            let deepest = sources.iter().map(|&source| depths[source]).max().unwrap_or(0);
            let nesting = deepest.saturating_sub(depths[self.dominators[index]]);
            self.spots[index].is_jumped_to |= sources.len() > ARM_DEPTH + 1 && nesting > ARM_DEPTH;
        }
    }

    fn choose_exits(&mut self, graph: &mut Graph, tree: &Tree) {
        let mut exits: Vec<Vec<Exit>> = vec![Vec::new(); self.shapes.len()];
        for (index, node) in graph.nodes.iter().enumerate() {
            let (Some(it), Test::Branch(_)) = (self.spots[index].innermost, &node.test) else {
                continue;
            };
            let leaves = |side: &usize| !self.contains(it, node.edges[*side].target);
            exits[it.index()].extend((0..2).filter(leaves).map(|side| (index, side)));
        }
        for (it, exits) in self.forest.loops().zip(exits) {
            let Some(&main) = exits.iter().rev().max_by_key(|&&exit| self.merit(graph, it, exit))
            else {
                continue;
            };
            let join = self.join_after(graph, main);
            let is_shared = |join| {
                exits.iter().filter(|&&exit| self.join_after(graph, exit) == Some(join)).count() > 1
            };
            let exit = join
                .filter(|&join| is_shared(join))
                .unwrap_or_else(|| self.detach(graph, it, main));
            self.shapes[it.index()].exit = Some(exit);
            self.shapes[it.index()].defaults = self.take_defaults(graph, tree, it, main);
        }
    }

    /// Takes what the edge `exit` does, if that is only to give constants to arguments of its
    /// target that nothing in the loop `it` can read.
    fn take_defaults(
        &self,
        graph: &mut Graph,
        tree: &Tree,
        it: Loop,
        (source, side): Exit,
    ) -> Vec<Stmt> {
        let edge = &mut graph.nodes[source].edges[side];
        let is_default = |stmt: &Stmt| match stmt.kind {
            StmtKind::Set(var, value) => tree.is_number(value) && !graph.merged.contains(&var),
            _ => false,
        };
        let is_after = (source..RETURN).contains(&edge.target) && self.forest.is_reducible();
        let is_exit = is_after && self.shapes[it.index()].exit == Some(edge.target);
        if is_exit && edge.stmts.iter().all(is_default) {
            std::mem::take(&mut edge.stmts)
        } else {
            Vec::new()
        }
    }

    /// How well `exit` would serve as the normal end of the loop `it`.
    fn merit(&self, graph: &Graph, it: Loop, (source, side): Exit) -> (bool, bool, u8) {
        let (node, header) = (&graph.nodes[source], self.forest.header(it).index());
        let (exit, other) = (&node.edges[side], &node.edges[1 - side]);
        let is_next =
            self.forest.parent(it).is_none_or(|parent| self.contains(parent, exit.target));
        let position = match (other.target == header, source == header) {
            (true, _) if other.stmts.is_empty() => 4,
            (_, true) if node.stmts.is_empty() => 3,
            (true, _) => 2,
            (_, is_header) => u8::from(is_header),
        };
        (is_next, self.weight(exit) > SMALL, position)
    }

    /// Where `exit` meets other paths after a few statements, unless that is cleanup.
    fn join_after(&self, graph: &Graph, (source, side): Exit) -> Option<usize> {
        let mut target = graph.nodes[source].edges[side].target;
        let spot = self.spots.get(target)?;
        if let (Place::Inline, [edge]) = (spot.place, &graph.nodes[target].edges[..])
            && spot.weight <= SMALL
        {
            target = edge.target;
        }
        self.spots
            .get(target)
            .filter(|it| it.place == Place::Follower && !it.is_jumped_to)
            .map(|_| target)
    }

    /// Moves all that the edge `exit` does to after the loop `it`, and gives the node there.
    fn detach(&mut self, graph: &mut Graph, it: Loop, (source, side): Exit) -> usize {
        let (op, fresh) = (graph.nodes[source].op, graph.nodes.len());
        let edge = &mut graph.nodes[source].edges[side];
        if edge.stmts.is_empty() && self.spots.get(edge.target).is_some_and(|spot| spot.entries > 1)
        {
            return edge.target;
        }
        let edge = std::mem::replace(edge, Edge::to(fresh));
        if (source..RETURN).contains(&edge.target) && self.spots[edge.target].entries == 1 {
            self.dominators[edge.target] = fresh;
        }
        let innermost = self.forest.parent(it);
        self.spots.push(Spot {
            place: Place::Attached,
            followers: Vec::new(),
            innermost,
            ..self.spots[source]
        });
        graph.nodes.push(Node::jump(vec![edge], op));
        fresh
    }

    fn choose_latches(&mut self, graph: &Graph, tree: &Tree, predecessors: &[Sources]) {
        for it in self.forest.loops() {
            let header = self.forest.header(it).index();
            let mut latches =
                predecessors[header].iter().filter(|&&source| self.contains(it, source));
            let (Some(&latch), None) = (latches.next(), latches.next()) else { continue };
            let (spot, node) = (&self.spots[latch], &graph.nodes[latch]);
            let [edge] = &node.edges[..] else { continue };
            let mut stmts = node.stmts.iter().chain(&edge.stmts).map(|stmt| &stmt.kind);
            if let (Some(&StmtKind::Set(var, value)), None) = (stmts.next(), stmts.next())
                && (spot.place, spot.innermost) == (Place::Follower, Some(it))
                && latch != header
                && matches!(node.test, Test::None)
                && super::loops::is_step(tree, var, value, |node| self.contains(it, node))
            {
                self.shapes[it.index()].latch = Some(latch);
                self.spots[latch].place = Place::Attached;
            }
        }
    }

    fn place_followers(&mut self) {
        for index in 1..self.dominators.len() {
            let (spot, dominator) = (&self.spots[index], self.dominators[index]);
            if spot.entries == 0 || spot.place == Place::Attached {
                continue;
            }
            let around = std::iter::successors(self.spots[dominator].innermost, |&it| {
                self.forest.parent(it)
            });
            let left = around.take_while(|&it| !self.contains(it, index)).last();
            let followers = match left {
                Some(it) if spot.entries > 1 || spot.weight > SMALL => {
                    &mut self.shapes[it.index()].followers
                }
                None if spot.entries > 1 => &mut self.spots[dominator].followers,
                _ => continue,
            };
            followers.push(index);
            self.spots[index].place = Place::Follower;
        }
    }
}
