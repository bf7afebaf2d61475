//! Finds the graphs whose text would not mean the same once the blocks are nested in braces.

use cranelift_entity::EntityRef;
use plainc_ir::graph::{Cfg, LoopForest, Node};
use plainc_ir::ops::emitc;
use plainc_ir::{Body, Op, Value, key};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Plan;
use crate::function::effect::Effect;
use crate::function::opaque;
use crate::names::library;
use crate::shared::Shared;
use crate::text::{self, Line};

/// Whether the blocks of the graph `cfg` must stay in their order, and all in one scope.
pub(super) fn must_stay(plan: &Plan, shared: &Shared, cfg: &Cfg, forest: &LoopForest) -> bool {
    let (body, ctx) = (plan.body, shared.ctx);
    let travelling = travelling_values(body);
    // Nesting keeps a block in the scope of its dominator, unless a loop ends between them.
    let is_in_scope = |outer: Node, inner: Node| {
        cfg.dominates(outer, inner)
            && forest.innermost(outer).is_none_or(|it| forest.contains(it, inner))
    };
    let mut declared: FxHashMap<&str, Node> = FxHashMap::default();
    for &block in body.blocks(Body::ROOT) {
        let (node, mut open, mut must_stay) = (cfg.node(block), (0, 0), false);
        let mut visit = |op: Op| {
            let callee = || body.attr(op, key::CALLEE).and_then(|it| ctx.as_str(it));
            let text = opaque::text_of(ctx, body, op).or_else(callee).filter(|_| !plan.is_own(op));
            let (Some(text), kind) = (text, body.kind(op)) else { return };
            let is_inner = node.is_none_or(|node| node.index() > 0);
            if kind == emitc::VERBATIM {
                open = (open.0 + text::open_conditions(text), open.1 + text::open_brackets(text));
                let is_ordered = |name: &str| {
                    ["define", "undef", "include"].iter().any(|it| name.starts_with(it))
                };
                let is_other_arm = open.0 == 0
                    && text::directives(text).next().is_some_and(|it| it.starts_with("el"));
                must_stay |= open.0 < 0
                    || open.1 < 0
                    || is_other_arm
                    || (is_inner && text::directives(text).any(is_ordered));
            } else if kind != emitc::CALL_OPAQUE && body.attr(op, key::PLAINC_SCOPED).is_none() {
                let is_pointer = |value| {
                    ctx.pointee(ctx.stored(body.ty(value)).unwrap_or(body.ty(value))).is_some()
                };
                // It may be a compound literal, or a macro for one, whose object ends with its braces.
                must_stay |= (is_inner || kind == emitc::LITERAL)
                    && body.results(op).any(|it| {
                        is_pointer(it) && (travelling.contains(&it) || text::has_brace(text))
                    })
                    && opaque::effect(text, false, &shared.symbols) == Effect::Write;
            }
            let Some(node) = node else { return };
            let mut is_in_macro = false;
            for word in text::words(text).filter(|word| word.line == Line::Code && !word.is_member)
            {
                is_in_macro |=
                    word.depth == 0 && word.is_called() && library::find(word.text).is_none();
                let may_declare = word.is_declared() || (is_in_macro && word.depth == 1);
                if kind == emitc::VERBATIM && word.is_declared() {
                    declared.insert(word.text, node);
                } else if let Some(&home) = declared.get(word.text) {
                    must_stay |= !is_in_scope(home, node);
                } else if kind == emitc::VERBATIM
                    && may_declare
                    && !opaque::is_constant(word.text, &shared.symbols)
                    && shared.symbols.named(word.text).is_none()
                {
                    declared.insert(word.text, node);
                }
            }
        };
        for &op in body.ops(block) {
            visit(op);
            body.regions(op).iter().for_each(|&region| body.walk(region, &mut visit));
        }
        if must_stay || open != (0, 0) {
            return true;
        }
    }
    false
}

/// The values that are stored, or passed to a block.
fn travelling_values(body: &Body) -> FxHashSet<Value> {
    let mut values = FxHashSet::default();
    body.walk(Body::ROOT, &mut |op| {
        values.extend(body.edges(op).iter().flat_map(|edge| &edge.args));
        values.extend(body.operands(op).get(1).filter(|_| body.kind(op) == emitc::ASSIGN));
    });
    values
}
