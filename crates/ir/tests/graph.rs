//! Dominators and loops of random graphs, against their definitions.

use plainc_ir::graph::{Cfg, LoopForest, Node};
use plainc_ir::ops::cf;
use plainc_ir::{Body, Context, Cursor};

fn random_graph(ctx: &Context, random: &mut fastrand::Rng) -> Cfg {
    let mut body = Body::default();
    let blocks: Vec<_> =
        (0..random.usize(2..12)).map(|_| body.append_block(Body::ROOT, &[])).collect();
    for &block in &blocks {
        let mut at = Cursor::new(ctx, &mut body, block);
        let targets = (0..random.usize(0..5)).map(|_| blocks[random.usize(1..blocks.len())]);
        targets.fold(at.op(cf::SWITCH), |op, target| op.edge(target, &[])).build();
    }
    Cfg::new(&body, Body::ROOT)
}

/// The nodes that `from` reaches without entering `avoided`.
fn reached(cfg: &Cfg, from: Node, avoided: Node) -> Vec<Node> {
    let mut seen: Vec<Node> = [from].into_iter().filter(|&it| it != avoided).collect();
    let mut next = 0;
    while let Some(&node) = seen.get(next) {
        for &target in cfg.successors(node) {
            if target != avoided && !seen.contains(&target) {
                seen.push(target);
            }
        }
        next += 1;
    }
    seen
}

#[test]
fn dominators_and_loops_match_their_definitions() {
    let (ctx, mut random) = (Context::new(), fastrand::Rng::with_seed(7));
    let mut irreducible = 0;
    for _ in 0..2000 {
        let cfg = random_graph(&ctx, &mut random);
        let (forest, entry) = (LoopForest::new(&cfg), cfg.nodes().next().unwrap());
        irreducible += usize::from(!forest.is_reducible());
        for (header, node) in cfg.nodes().flat_map(|a| cfg.nodes().map(move |b| (a, b))) {
            assert_eq!(cfg.dominates(header, node), !reached(&cfg, entry, header).contains(&node));
            let is_latch =
                |it: &Node| cfg.dominates(header, *it) && cfg.successors(*it).contains(&header);
            let is_inside = match node == header {
                true => cfg.nodes().any(|it| is_latch(&it)),
                false => reached(&cfg, node, header).iter().any(is_latch),
            };
            assert_eq!(
                forest.headed_by(header).is_some_and(|it| forest.contains(it, node)),
                is_inside
            );
        }
    }
    assert!((100..1900).contains(&irreducible), "{irreducible}");
}
