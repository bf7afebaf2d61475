//! Gives a block argument and the values passed to it one variable, where none of them is needed
//! while another is.

use std::collections::BTreeMap;

use cranelift_entity::EntityRef;
use plainc_ir::graph::{self, LoopForest};

use super::graph::{Graph, Sources};
use crate::function::tree::{Role, StmtKind, Tree, Var};
use crate::names::locals;

/// Stretches of the function that do not overlap, as first and last positions.
///
/// Each statement has two positions: it reads at the first and assigns at the second.
type Stretches = BTreeMap<u32, u32>;

/// A position, and the node that it is in.
type Point = (u32, usize);

/// What is known of a variable that may be merged.
#[derive(Clone, Default)]
struct Candidate {
    definition: Point,
    uses: Vec<Point>,
    is_argument: bool,
}

struct Liveness {
    predecessors: Vec<Sources>,
    /// The first position of each node, and one more for the end.
    starts: Vec<u32>,
    /// For each node, the last variable that was found to be live on entering it.
    entered: Vec<Option<Var>>,
    /// How many more edges may be followed, which keeps the time linear.
    budget: usize,
}

/// Merges variables, and notes in `graph` which ones it has merged others into.
pub(super) fn coalesce(graph: &mut Graph, tree: &mut Tree, forest: &LoopForest) {
    let mut candidates: Vec<Option<Candidate>> = vec![None; tree.vars.len()];
    let pairs = pairs(graph, tree, forest, &mut candidates);
    if pairs.is_empty() {
        return;
    }
    let starts = locate(graph, tree, &mut candidates);
    let budget = 16 * (starts[graph.nodes.len()] as usize + pairs.len());
    let entered = vec![None; graph.nodes.len()];
    let mut liveness = Liveness { predecessors: graph.predecessors(), starts, entered, budget };
    let of =
        |(var, candidate): (Var, &Option<Candidate>)| liveness.stretches(var, candidate.as_ref()?);
    let mut lives: Vec<Option<Stretches>> = tree.vars.keys().zip(&candidates).map(of).collect();
    let mut leaders: Vec<Var> = tree.vars.keys().collect();
    let rank = |var: Var| {
        let is_argument = candidates[var.index()].as_ref().is_some_and(|it| it.is_argument);
        (tree.vars[var].hint.and_then(locals::stem).is_none(), !is_argument, tree.vars[var].node)
    };
    for (a, b) in pairs {
        let (a, b) = (leader(&mut leaders, a), leader(&mut leaders, b));
        let (kept, merged) = if rank(a) <= rank(b) { (a, b) } else { (b, a) };
        if let Ok([Some(ours), Some(theirs)]) =
            lives.get_disjoint_mut([kept.index(), merged.index()])
            && merge(ours, theirs)
        {
            leaders[merged.index()] = kept;
            graph.merged.insert(kept);
        }
    }
    let mut rename = |var| leader(&mut leaders, var);
    tree.rename(&mut rename);
    for node in &mut graph.nodes {
        node.stmts.retain_mut(|stmt| {
            let StmtKind::Set(var, value) = &mut stmt.kind else { return true };
            *var = rename(*var);
            tree.var_of(*value) != Some(*var) || tree[*value].has_effects
        });
        for edge in &mut node.edges {
            edge.copies.iter_mut().for_each(|copy| copy.0 = rename(copy.0));
        }
    }
}

/// The variables that are worth merging, those around loops first.
fn pairs(
    graph: &Graph,
    tree: &Tree,
    forest: &LoopForest,
    candidates: &mut [Option<Candidate>],
) -> Vec<(Var, Var)> {
    let edges = || {
        graph
            .nodes
            .iter()
            .enumerate()
            .flat_map(|(source, node)| node.edges.iter().map(move |it| (source, it)))
    };
    let mut is_argument = vec![false; tree.vars.len()];
    let mut may_be_constant = is_argument.clone();
    for &(argument, value) in edges().flat_map(|(_, edge)| &edge.copies) {
        is_argument[argument.index()] = true;
        may_be_constant[argument.index()] |= tree.is_number(value);
    }
    let headed_by = |node: usize| forest.headed_by(graph::Node::new(node));
    let (mut backward, mut forward) = (Vec::new(), Vec::new());
    for (source, edge) in edges() {
        for &(argument, value) in &edge.copies {
            let Some(passed) = tree.var_of(value) else { continue };
            let (ours, theirs) = (&tree.vars[argument], &tree.vars[passed]);
            // A counter reads best when its loop declares it.
            let starts_counter = source < edge.target
                && !is_argument[passed.index()]
                && headed_by(edge.target).is_some()
                && graph.nodes[edge.target]
                    .tested()
                    .is_some_and(|test| tree.mentions(test, argument));
            // Nor should a loop's variable double as an outcome such as "not found".
            let is_outcome = may_be_constant[argument.index()]
                && is_argument[passed.index()]
                && headed_by(edge.target).is_none()
                && headed_by(theirs.node as usize)
                    .is_some_and(|it| !forest.contains(it, graph::Node::new(edge.target)));
            if theirs.role != Role::Value || ours.ty != theirs.ty || starts_counter || is_outcome {
                continue;
            }
            if source < edge.target { &mut forward } else { &mut backward }
                .push((argument, passed));
            for var in [argument, passed] {
                let is_argument = is_argument[var.index()];
                candidates[var.index()] = Some(Candidate { is_argument, ..Candidate::default() });
            }
        }
    }
    backward.extend(forward);
    backward
}

/// Finds where the candidates are defined and used. Gives the first position of each node.
fn locate(graph: &Graph, tree: &Tree, candidates: &mut [Option<Candidate>]) -> Vec<u32> {
    let mut starts = vec![0];
    for (index, node) in graph.nodes.iter().enumerate() {
        let mut position = starts[index] + 2;
        let read = |candidates: &mut [Option<Candidate>], position, expr| {
            tree.for_vars(expr, &mut |var| {
                candidates[var.index()].iter_mut().for_each(|it| it.uses.push((position, index)));
            });
        };
        for stmt in &node.stmts {
            stmt.walk(&mut |inner| inner.for_exprs(tree, |expr| read(candidates, position, expr)));
            if let StmtKind::Set(var, _) = stmt.kind {
                candidates[var.index()]
                    .iter_mut()
                    .for_each(|it| it.definition = (position + 1, index));
            }
            position += 2;
        }
        node.for_last_exprs(tree, |expr| read(candidates, position, expr));
        starts.push(position + 2);
    }
    for (candidate, var) in candidates.iter_mut().zip(tree.vars.values()) {
        if let Some(candidate) = candidate.as_mut().filter(|it| it.is_argument) {
            candidate.definition = (starts[var.node as usize], var.node as usize);
        }
    }
    starts
}

impl Liveness {
    /// Where `var` is needed, unless it would take too long to find out.
    fn stretches(&mut self, var: Var, candidate: &Candidate) -> Option<Stretches> {
        const ALWAYS_ALLOWED: usize = 64;
        let (defined, home) = candidate.definition;
        let mut found = vec![(defined, defined)];
        let mut pending = candidate.uses.clone();
        self.budget += ALWAYS_ALLOWED;
        while let Some((position, node)) = pending.pop() {
            found.push((if node == home { defined } else { self.starts[node] }, position));
            if node != home && self.entered[node].replace(var) != Some(var) {
                self.budget = self.budget.checked_sub(self.predecessors[node].len())?;
                pending.extend(
                    self.predecessors[node].iter().map(|&from| (self.starts[from + 1] - 1, from)),
                );
            }
        }
        found.sort_unstable();
        found.dedup_by(|next, last| {
            let is_joined = next.0 <= last.1 + 1;
            last.1 = if is_joined { last.1.max(next.1) } else { last.1 };
            is_joined
        });
        Some(found.into_iter().collect())
    }
}

/// Moves `theirs` into `ours`, unless they overlap.
fn merge(ours: &mut Stretches, theirs: &mut Stretches) -> bool {
    let (small, large) =
        if ours.len() < theirs.len() { (&*ours, &*theirs) } else { (&*theirs, &*ours) };
    let overlaps =
        |(first, last)| large.range(..=last).next_back().is_some_and(|(_, end)| end >= first);
    if small.iter().any(overlaps) {
        return false;
    }
    if ours.len() < theirs.len() {
        std::mem::swap(ours, theirs);
    }
    ours.extend(std::mem::take(theirs));
    true
}

fn leader(leaders: &mut [Var], mut var: Var) -> Var {
    while leaders[var.index()] != var {
        leaders[var.index()] = leaders[leaders[var.index()].index()];
        var = leaders[var.index()];
    }
    var
}
