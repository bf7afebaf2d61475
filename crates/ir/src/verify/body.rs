//! The rules that hold in every function: terminators, edges and dominance.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;

use super::check::{Attributes, OpCheck, Rule, ensure};
use super::precedents::Precedents;
use super::scope::Scope;
use super::{composite, core, emitc, structured, tosa, upstream, vm};
use crate::graph::Cfg;
use crate::ops::{self, Dialect};
use crate::{
    Block, Body, Context, Def, Diagnostic, Effect, Family, Item, Loc, Op, Region, Value, key,
    limits,
};

/// Checks the body of `function`, if it has one.
pub(super) fn check(ctx: &Context, scope: &Scope, function: &Item) -> Vec<Diagnostic> {
    let Some(body) = function.body() else { return Vec::new() };
    let (homes, depths, open, errors) = Default::default();
    let precedents = Precedents::new();
    let mut walk = Walk { ctx, scope, function, body, homes, depths, open, precedents, errors };
    walk.homes.resize(body.value_count());
    walk.region(Body::ROOT, None, true);
    walk.errors.sort_by_key(|error| error.loc.bytes().map(|bytes| bytes.start));
    walk.errors
}

/// Visits dominators first, so that a value is usable once it has been seen, if its block
/// dominates the one being visited in its region.
struct Walk<'a> {
    ctx: &'a Context,
    scope: &'a Scope<'a>,
    function: &'a Item,
    body: &'a Body,
    /// The block that defines each value seen so far.
    homes: SecondaryMap<Value, PackedOption<Block>>,
    /// The region of each block, and its place in `open` while it is open.
    depths: SecondaryMap<Block, Option<(Region, usize)>>,
    open: Vec<OpenRegion>,
    precedents: Precedents,
    errors: Vec<Diagnostic>,
}

struct OpenRegion {
    region: Region,
    current: Block,
    /// `None` for a region of one block, or one with a stray edge.
    cfg: Option<Cfg>,
}

impl Walk<'_> {
    /// `check_ends` is false where the parent has been refused, perhaps for how its blocks end.
    fn region(&mut self, region: Region, parent: Option<Op>, check_ends: bool) {
        let (body, blocks) = (self.body, self.body.blocks(region));
        let Some(&entry) = blocks.first() else { return };
        let loc = parent.map_or(self.function.loc, |op| body.loc(op));
        if self.open.len() + self.scope.depth >= limits::NESTING {
            return self
                .error(loc, format!("region nesting is past the limit of {}", limits::NESTING));
        }
        blocks.iter().for_each(|&block| self.depths[block] = Some((region, self.open.len())));
        let targets = || blocks.iter().flat_map(|&it| body.successors(it)).map(|it| it.target);
        let has_graph = blocks.len() > 1 && targets().all(|target| self.is_in(target, region));
        let cfg = has_graph.then(|| Cfg::new(body, region));
        let mut order = cfg.as_ref().map_or(Vec::new(), |cfg| cfg.blocks().to_vec());
        order.extend(
            blocks.iter().filter(|&&it| cfg.as_ref().is_none_or(|cfg| cfg.node(it).is_none())),
        );
        self.open.push(OpenRegion { region, current: entry, cfg });
        let has_no_end = |op| match body.kind(op) {
            ops::emitc::DO => body.regions(op)[0] == region,
            kind => kind == ops::scf::IN_PARALLEL,
        };
        for block in order {
            self.block(block, parent, loc);
            if check_ends && body.terminator(block).is_none() && !parent.is_some_and(has_no_end) {
                let last = body.ops(block).last().map_or(loc, |&op| body.loc(op));
                self.error(
                    last,
                    "block with no terminator: it must end in a return, branch or yield",
                );
            }
        }
        self.open.pop();
    }

    fn block(&mut self, block: Block, parent: Option<Op>, loc: Loc) {
        let Self { ctx, body, function, scope, .. } = *self;
        self.open.last_mut().into_iter().for_each(|open| open.current = block);
        for &argument in body.args(block) {
            self.homes[argument] = block.into();
            if let Err(error) = ctx.check_type(body.ty(argument)) {
                self.error(loc, error.to_string());
            }
        }
        let last = body.ops(block).last().copied();
        for &op in body.ops(block) {
            let check = OpCheck { ctx, body, op, parent, function, scope };
            let outcome = self.placement(&check, block).and_then(|()| {
                self.precedents.check(body, op, || op_rules(&check, Some(op) == last))
            });
            let is_valid = outcome.is_ok();
            outcome.unwrap_or_else(|message| self.refuse(op, &message));
            body.regions(op).iter().for_each(|&region| self.region(region, Some(op), is_valid));
            body.results(op).for_each(|result| self.homes[result] = block.into());
        }
    }

    fn error(&mut self, loc: Loc, message: impl Into<String>) {
        self.errors.push(Diagnostic::error(loc, message));
    }

    #[cold]
    fn refuse(&mut self, op: Op, message: &str) {
        let body = self.body;
        let mut error =
            Diagnostic::error(body.loc(op), format!("'{}' op {message}", body.kind(op)));
        let unavailable = body.inputs(op).find(|&value| !self.is_available(value));
        if let Some(Def::Result(source)) = unavailable.map(|value| body.def(value)) {
            error = error.note_at(body.loc(source), "operand defined here");
        }
        if error.loc.bytes().is_none() && self.function.name.is_some() {
            error = error.note(format!("in function '{}'", self.function.symbol(self.ctx)));
        }
        self.errors.push(error);
    }

    fn is_in(&self, block: Block, region: Region) -> bool {
        self.depths[block].is_some_and(|(owner, _)| owner == region)
    }

    fn is_available(&self, value: Value) -> bool {
        let Some(home) = self.homes[value].expand() else { return false };
        let open = self.depths[home]
            .and_then(|(region, depth)| self.open.get(depth).filter(|open| open.region == region));
        match open {
            Some(OpenRegion { current, cfg: Some(cfg), .. }) if *current != home => {
                match (cfg.node(home), cfg.node(*current)) {
                    (Some(home), Some(current)) => cfg.dominates(home, current),
                    (_, current) => current.is_none(),
                }
            }
            open => open.is_some(),
        }
    }

    /// The op, which is in `block`, can reach its operands and its targets.
    fn placement(&self, check: &OpCheck, block: Block) -> Rule {
        let OpCheck { body, op, .. } = *check;
        let is_available = |value| self.homes[value] == block.into() || self.is_available(value);
        let has_edges = !body.edges(op).is_empty();
        if (has_edges || !body.operands(op).iter().copied().all(is_available))
            && let Some(index) = body.inputs(op).position(|value| !is_available(value))
        {
            return Err(format!("operand #{index} does not dominate this use"));
        }
        if has_edges { self.edges(check) } else { Ok(()) }
    }

    fn edges(&self, check: &OpCheck) -> Rule {
        let (body, Some(OpenRegion { region, .. })) = (self.body, self.open.last()) else {
            return Ok(());
        };
        for edge in body.edges(check.op) {
            ensure!(self.is_in(edge.target, *region), "branches to a block of another region");
            ensure!(edge.target != body.blocks(*region)[0], "cannot branch to the entry block");
            if !matches!(check.kind(), ops::vm::CALL_YIELDABLE | ops::vm::CALL_VARIADIC_YIELDABLE) {
                let expected = check.types_of(body.args(edge.target));
                check.same_types("branch argument", &check.types_of(&edge.args), &expected)?;
            }
        }
        Ok(())
    }
}

fn op_rules(check: &OpCheck, is_last: bool) -> Rule {
    let (&OpCheck { ctx, body, op, function, .. }, kind) = (check, check.kind());
    for ty in body.results(op).map(|result| body.ty(result)).filter(|ty| !ty.is_common()) {
        ctx.check_type(ty).map_err(|error| format!("has an invalid result type: {error}"))?;
    }
    body.attrs(op).iter().try_for_each(|entry| ctx.check_attr(entry.1))?;
    ensure!(kind.effect() != Effect::Declare, "cannot be inside a function");
    match (kind.dialect() == Dialect::Vm, function.kind.dialect() == Dialect::Vm) {
        (true, false) => return Err("must be inside a 'vm.func'".into()),
        (false, true) => return Err("cannot be inside a VM function".into()),
        _ => {}
    }
    if !check.body.attrs(check.op).is_empty() {
        // It would switch off the checks that keep a module from harming its host.
        let claims_proof = check.attr(key::PLAINC_NO_WRAP).is_some();
        let is_emitc = check.kind().dialect() == Dialect::EmitC;
        ensure!(!claims_proof || is_emitc, "cannot have the attribute 'plainc.no_wrap'");
        check.optional(key::PLAINC_COMMENT, "a string", Context::as_bytes)?;
    }
    match check.kind().family() {
        Family::Core(family) => core::op(check, family),
        Family::EmitC(family) => emitc::op(check, family),
        Family::Vm(family) => vm::op(check, family),
        Family::Upstream(family) => upstream::op(check, family),
        Family::Composite(family) => composite::op(check, family),
        Family::Structured(family) => structured::op(check, family),
        Family::Tosa(family) => tosa::op(check, family),
    }?;
    ensure!(is_last || !check.kind().is_terminator(), "must be the last operation in its block");
    Ok(())
}
