//! `tosa.cond_if` and `tosa.while_loop`, which become `scf` ops around the same regions.

use plainc_ir::ops::scf;
use plainc_ir::{Cursor, Op, OpKind, Region, Type, Value};

use super::{Legaliser, Outcome, Replacement, as_stated, only_element};

impl Legaliser<'_> {
    pub(super) fn branch(&mut self, c: &mut Cursor, op: Op) -> Outcome {
        let (operands, types) = (c.body.operands(op).to_vec(), c.body.spec(op).results);
        let condition = self.working(c, operands[0]);
        let condition = only_element(c, condition);
        for region in c.body.regions(op).to_vec() {
            let Some(&block) = c.body.blocks(region).first() else { continue };
            for (argument, &input) in c.body.args(block).to_vec().into_iter().zip(&operands[1..]) {
                let working = self.working(c, input);
                let stated = as_stated(c, working, c.ty(argument));
                let stated = stated.map_err(|why| self.error(c, op, &why))?;
                self.replacements[argument] = Some(Replacement { working, stated });
            }
            c.body.set_args(block, &[]);
            self.yielding(c, op, region, &types)?;
        }
        keep_as(c, op, scf::IF, &[condition]);
        Ok(())
    }

    pub(super) fn repeat(&mut self, c: &mut Cursor, op: Op) -> Outcome {
        let spec = c.body.spec(op);
        let initial = self.all_as(c, op, &spec.operands, &spec.results)?;
        for &region in &spec.regions {
            let arguments = c.body.args(c.body.blocks(region)[0]).to_vec();
            // Ops of other dialects in the loop are written for the type that the block states.
            let inside = &mut Cursor { block: c.body.blocks(region)[0], body: c.body, ..*c };
            let ops = std::mem::take(inside.body.ops_mut(inside.block));
            inside.body.set_args(inside.block, &[]);
            for (argument, &ty) in arguments.into_iter().zip(&spec.results) {
                let carried = inside.body.add_arg(inside.block, ty);
                let working = self.working(inside, carried);
                let stated = as_stated(inside, working, inside.ty(argument));
                let stated = stated.map_err(|why| self.error(inside, op, &why))?;
                self.replacements[argument] = Some(Replacement { working, stated });
            }
            inside.body.ops_mut(inside.block).extend(ops);
        }
        self.at_end(c, spec.regions[0], |this, c, end| {
            let condition = this.working(c, c.body.operands(end)[0]);
            let operands = [&[only_element(c, condition)], c.body.args(c.block)].concat();
            keep_as(c, end, scf::CONDITION, &operands);
            Ok(())
        })?;
        self.yielding(c, op, spec.regions[1], &spec.results)?;
        keep_as(c, op, scf::WHILE, &initial);
        Ok(())
    }

    /// `values` as the `types` that `op` states.
    fn all_as(
        &self,
        c: &mut Cursor,
        op: Op,
        values: &[Value],
        types: &[Type],
    ) -> Result<Vec<Value>, Box<plainc_ir::Diagnostic>> {
        let converted = values.iter().zip(types).map(|(&value, &ty)| {
            let working = self.working(c, value);
            as_stated(c, working, ty).map_err(|why| self.error(c, op, &why))
        });
        converted.collect()
    }

    /// Rewrites a region of `op` to end in an `scf.yield` of `types`.
    fn yielding(&mut self, c: &mut Cursor, op: Op, region: Region, types: &[Type]) -> Outcome {
        self.at_end(c, region, |this, c, end| {
            let yielded = c.body.operands(end).to_vec();
            let yielded = this.all_as(c, op, &yielded, types)?;
            keep_as(c, end, scf::YIELD, &yielded);
            Ok(())
        })
    }

    /// Rewrites the one block of `region`, and lets `finish` replace its terminator.
    fn at_end(
        &mut self,
        c: &mut Cursor,
        region: Region,
        finish: impl FnOnce(&Self, &mut Cursor, Op) -> Outcome,
    ) -> Outcome {
        self.region(c.body, region)?;
        let inside = &mut Cursor { block: c.body.blocks(region)[0], body: c.body, ..*c };
        let end = inside.body.ops_mut(inside.block).pop();
        end.map_or(Ok(()), |end| finish(self, inside, end))
    }
}

fn keep_as(c: &mut Cursor, op: Op, kind: OpKind, operands: &[Value]) {
    c.body.set_kind(op, kind);
    c.body.set_operands(op, operands);
    c.keep(op);
}
