//! Turns a control-flow graph into `if`, `for`, `while`, `do` and `switch`.
//!
//! The graph is first built from the IR and simplified. Then block arguments become variables,
//! every node is given a place, and the statements are nested. No node is ever copied, so any
//! graph costs linear time and space, and `goto` makes up for what nesting cannot say.

mod coalesce;
mod copies;
mod flat;
mod graph;
mod layout;
mod loops;
mod nest;
mod truths;

use plainc_ir::graph::{Cfg, LoopForest};

use super::build::Builder;
use super::tree::Stmt;
pub(super) use flat::flatten;
use graph::Graph;

/// The statements of a function that has the graph `cfg`.
pub(super) fn structure(builder: &mut Builder, cfg: &Cfg, forest: &LoopForest) -> Vec<Stmt> {
    let mut graph = Graph::build(builder, cfg);
    // These would take away or merge variables that a debugger is to show.
    let simplifies = !builder.plan.keeps_names;
    if simplifies {
        truths::recover(&mut graph, builder);
        graph.return_early(builder);
    }
    graph.prune();
    if simplifies {
        coalesce::coalesce(&mut graph, &mut builder.tree, forest);
    }
    for node in &mut graph.nodes {
        node.edges.iter_mut().for_each(|edge| copies::sequence(builder, edge, node.op));
    }
    graph.join_conditions(builder, forest);
    let layout = layout::Layout::new(&mut graph, &builder.tree, builder.plan.body, cfg, forest);
    nest::nest(builder, graph, layout)
}
