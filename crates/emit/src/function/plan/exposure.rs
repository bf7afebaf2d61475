//! Finds the values that are handed to text which plainc cannot see into.

use cranelift_entity::EntityRef;
use plainc_ir::ops::emitc;
use plainc_ir::{Body, Effect, Language, Op, key};
use rustc_hash::FxHashSet;

use super::Plan;
use crate::function::opaque::{self, Callee};
use crate::shared::Shared;

#[derive(Default)]
pub(super) struct Exposure {
    /// Whether an op has a value in text that is not plainc's own.
    pub(super) has_text: bool,
    /// The expressions that are printed inside verbatim text, as `mlir-translate` prints them.
    pasted: FxHashSet<Op>,
}

impl Exposure {
    /// Also sets the callees in `plan`, and which of its values are exposed.
    pub(super) fn find(plan: &mut Plan, shared: &Shared) -> Self {
        let (body, ctx, language) = (plan.body, shared.ctx, shared.options.language);
        let (mut found, mut expressions, mut uses) = (Self::default(), Vec::new(), None);
        body.walk(Body::ROOT, &mut |op| {
            let kind = body.kind(op);
            let callee = match kind {
                emitc::EXPRESSION => return expressions.push(op),
                emitc::CONSTANT | emitc::LITERAL | emitc::VARIABLE => {
                    found.has_text |= !plan.is_own(op)
                        && opaque::text_of(ctx, body, op).is_some_and(|it| !it.is_empty());
                    return;
                }
                emitc::CALL_OPAQUE => {
                    let name = body.attr(op, key::CALLEE).and_then(|it| ctx.as_str(it));
                    Callee::of(name.unwrap_or(""), plan.is_own(op), &shared.symbols, language)
                }
                emitc::MEMBER_CALL_OPAQUE if language == Language::Cpp => Callee::Unknown,
                emitc::VERBATIM if !plan.is_own(op) => {
                    found.has_text = true;
                    let sources = body.operands(op).iter().filter_map(|&it| body.defining_op(it));
                    for source in sources.filter(|&it| is_inlinable(body, it)) {
                        if uses.get_or_insert_with(|| body.use_counts())[body.result(source)] == 1 {
                            found.pasted.insert(source);
                        }
                    }
                    Callee::Unknown
                }
                _ => return,
            };
            plan.ops[op.index()].callee = callee;
            if callee == Callee::Unknown {
                body.operands(op).iter().for_each(|it| plan.values[it.index()].is_exposed = true);
            }
        });
        // An expression's result and arguments are other names for the values at its edges.
        for &expression in expressions.iter().rev() {
            let block = body.blocks(body.regions(expression)[0])[0];
            let yielded = body.terminator(block).map(|last| body.operands(last)[0]);
            let arguments = body.args(block).iter().zip(body.operands(expression));
            let pairs = yielded.map(|it| (body.result(expression), it)).into_iter();
            for (name, value) in pairs.chain(arguments.map(|(&name, &value)| (name, value))) {
                plan.values[value.index()].is_exposed |= plan.values[name.index()].is_exposed;
            }
        }
        found
    }

    pub(super) fn is_pasted(&self, expression: Op) -> bool {
        self.pasted.contains(&expression)
    }
}

/// Whether `op` is an expression that touches no memory, and need not have a variable.
fn is_inlinable(body: &Body, op: Op) -> bool {
    let is_pure = |&op: &Op| !matches!(body.kind(op).effect(), Effect::Read | Effect::Write);
    body.kind(op) == emitc::EXPRESSION
        && body.attr(op, key::DO_NOT_INLINE).is_none()
        && body.ops(body.blocks(body.regions(op)[0])[0]).iter().all(is_pure)
}
