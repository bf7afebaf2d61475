//! One pass over a function that replaces some of its ops.

use plainc_ir::graph::Cfg;
use plainc_ir::{Block, Body, Context, Cursor, Diagnostic, Op, Region, Value};

use super::Outcome;
use super::build::Build;

/// What becomes of an op.
pub(super) enum Step {
    /// It stays.
    Keep,
    /// These values take the place of its results.
    Values(Vec<Value>),
    /// This new op, which is in the block already, takes over its regions. The values take the
    /// place of its results.
    Op(Op, Vec<Value>),
}

impl Step {
    /// The op is gone, and nothing uses its results.
    pub(super) const GONE: Self = Self::Values(Vec::new());

    /// `heir` takes over the op's regions and all its results.
    pub(super) fn heir(body: &Body, heir: Op) -> Self {
        Self::Op(heir, body.results(heir).collect())
    }
}

impl From<Value> for Step {
    fn from(value: Value) -> Self {
        Self::Values(vec![value])
    }
}

type Rule<'r> = dyn FnMut(&mut Build, Op) -> Outcome<Step> + 'r;

/// Calls `rule` on each op of `body`, an op before its regions and a definition before its uses.
pub(super) fn run(ctx: &Context, body: &mut Body, rule: &mut Rule) -> Result<(), Diagnostic> {
    let entry = body.entry();
    let at = Build::new(Cursor::new(ctx, body, entry));
    Sweep { at, rule }.region(Body::ROOT)
}

/// The blocks of `region`, each after those that dominate it.
pub(super) fn blocks_in_order(body: &Body, region: Region) -> Vec<Block> {
    let blocks = body.blocks(region);
    if blocks.len() < 2 {
        return blocks.to_vec();
    }
    let cfg = Cfg::new(body, region);
    let unreached = blocks.iter().filter(|&&block| cfg.node(block).is_none());
    cfg.blocks().iter().chain(unreached).copied().collect()
}

struct Sweep<'a, 'r> {
    at: Build<'a>,
    rule: &'a mut Rule<'r>,
}

impl Sweep<'_, '_> {
    fn region(&mut self, region: Region) -> Result<(), Diagnostic> {
        for block in blocks_in_order(self.at.body, region) {
            for op in std::mem::take(self.at.body.ops_mut(block)) {
                self.at.block = block;
                let Some(kept) = self.op(op)? else { continue };
                self.at
                    .body
                    .regions(kept)
                    .to_vec()
                    .into_iter()
                    .try_for_each(|it| self.region(it))?;
            }
        }
        Ok(())
    }

    /// Gives the op whose regions are still to be visited.
    fn op(&mut self, op: Op) -> Result<Option<Op>, Diagnostic> {
        let at = &mut self.at;
        at.loc = at.body.loc(op);
        at.cursor.body.map_inputs(op, |value| at.replaced.get(&value).copied().unwrap_or(value));
        let first_new = at.body.value_count();
        let step = (self.rule)(at, op).map_err(|message| Diagnostic::error(at.loc, message))?;
        let (values, heir) = match step {
            Step::Keep => {
                at.keep(op);
                return Ok(Some(op));
            }
            Step::Values(values) => (values, None),
            Step::Op(heir, values) => (values, Some(heir)),
        };
        for (old, new) in at.body.results(op).zip(values) {
            if new.as_u32() as usize >= first_new {
                at.body.inherit_hint(new, old);
            }
            at.replaced.insert(old, new);
        }
        Ok(heir)
    }
}
