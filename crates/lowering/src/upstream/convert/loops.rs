//! Loops, as plain graphs that test at the top.

use plainc_ir::ops::emitc;
use plainc_ir::range::{Counter, Range};
use plainc_ir::types::DYNAMIC;
use plainc_ir::{Block, Op, Region, Relation, Scalar, Sign, Value, key};

use super::arith::Known;
use super::descriptor::Index;
use super::{Binding, Lowering};
use crate::scalar::Number;
use crate::upstream::Outcome;

/// A counted loop whose body is being built.
pub(super) struct Counted {
    pub(super) counter: Known,
    step: Known,
    /// The upper bound, if a step may wrap and must stop there instead.
    limit: Option<Known>,
    header: Block,
    exit: Block,
    /// The values that the loop carries, and what they are at its top.
    carried: Vec<(Value, Binding)>,
}

impl Lowering<'_> {
    /// Starts a loop from a lower bound, an upper bound and a step, and goes on in its body. The
    /// values `carried` start as `initial`.
    pub(super) fn open_loop(
        &mut self,
        [lower, mut upper, step]: [Known; 3],
        sign: Sign,
        initial: &[Value],
        carried: &[Value],
    ) -> Outcome<Counted> {
        let number = lower.number;
        if step.range.single().is_some_and(|it| it == 0 || (it < 0 && sign == Sign::Signed)) {
            return Err("the step of a loop must be positive".into());
        }
        let [start, bound] = [lower.range, upper.range];
        let counter = Counter { start, bound, step: step.range, relation: Relation::Lt, sign };
        let known = counter.inside(number.width()).filter(|_| !number.is_wide());
        let mut inside = known.map_or(Range::of(number.width()), |it| it.range);
        let mut may_wrap = step.range.single() != Some(1) && !known.is_some_and(|it| it.plain);
        if let (Sign::Unsigned, Some(bound), Some(step)) =
            (sign, bound.single(), step.range.single())
            && number.bits < 64
        {
            let most = number.limits(sign).1;
            may_wrap &= (i128::from(bound) & most) - 1 + (i128::from(step) & most) > most;
        }
        if may_wrap && number == Number::INDEX && sign == Sign::Signed && start.is_natural() {
            // As a `size_t` the counter has room for any step past a bound that is not negative.
            if !bound.is_natural() {
                let zero = self.known_index(Index::Static(0), None);
                upper = self.compute(Scalar::Max(Sign::Signed), &[upper, zero], number);
            }
            (inside, may_wrap) = (known.map_or(Range::NATURAL, |it| it.range), false);
        }
        let [header, body, exit] = [(); 3].map(|()| self.at.body.create_block());
        let args = [self.spread(initial)?, vec![lower.value]].concat();
        self.at.branch(header, &args);
        self.enter(header);
        self.receive(carried)?;
        // The counter comes last, so that its step is the last statement of the body.
        let mut counter = Known::any(self.at.body.add_arg(header, lower.number.ty), lower.number);

        let tested = Range { low: inside.low, ..counter.range };
        let test = Scalar::Compare(Relation::Lt, sign);
        let goes_on = self.test(test, &[Known { range: tested, ..counter }, upper]);
        let branch = self.at.branch_if(goes_on.value, (body, &[]), (exit, &[]));
        self.at.body.set_attr(branch, key::PLAINC_FINITE, self.ctx.unit_attr());
        self.enter(body);
        counter.range = inside;
        let carried = carried.iter().map(|&value| (value, self.binding(value))).collect();
        Ok(Counted { counter, step, limit: may_wrap.then_some(upper), header, exit, carried })
    }

    /// Ends the body of `counted` with the values `next`, and goes on after the loop.
    pub(super) fn close_loop(&mut self, counted: Counted, next: &[Value]) -> Outcome {
        let Counted { counter, step, limit, header, exit, carried } = counted;
        let next = self.spread(next)?;
        let mut stepped = self.compute(Scalar::Add, &[counter, step], counter.number).value;
        if let Some(limit) = limit {
            let left = self.compute(Scalar::Sub, &[limit, counter], counter.number);
            let fits = self.test(Scalar::Compare(Relation::Lt, Sign::Unsigned), &[step, left]);
            stepped = self.at.conditional(fits.value, stepped, limit.value);
        }
        self.at.branch(header, &[next, vec![stepped]].concat());
        self.enter(exit);
        carried.into_iter().for_each(|(value, binding)| self.bind(value, binding));
        Ok(())
    }

    pub(super) fn region_args(&self, region: Region) -> Vec<Value> {
        self.at.body.args(self.at.body.blocks(region)[0]).to_vec()
    }

    pub(super) fn for_loop(&mut self, op: Op) -> Outcome {
        let (operands, region) = (self.operands(op), self.region(op, 0));
        let args = self.region_args(region);
        let bounds = [self.known(operands[0])?, self.known(operands[1])?, self.known(operands[2])?];
        let is_unsigned = self.at.body.attr(op, key::UNSIGNED_CMP).is_some();
        let sign = if is_unsigned { Sign::Unsigned } else { Sign::Signed };
        let counted = self.open_loop(bounds, sign, &operands[3..], &args[1..])?;
        self.bind(args[0], counted.counter.into());
        let next = self.scope(op, region)?;
        self.at.loc = self.at.body.loc(op);
        self.close_loop(counted, &next)?;
        self.alias(&self.results(op), &args[1..]);
        Ok(())
    }

    pub(super) fn while_loop(&mut self, op: Op) -> Outcome {
        let (before, after) = (self.region(op, 0), self.region(op, 1));
        let (args, results) = (self.region_args(before), self.results(op));
        let [header, body, exit] = [(); 3].map(|()| self.at.body.create_block());
        self.branch(header, &self.operands(op))?;
        self.enter(header);
        self.receive(&args)?;
        let passed = self.scope(op, before)?;
        self.at.branch_if(self.single(passed[0]), (body, &[]), (exit, &[]));
        self.enter(body);
        self.alias(&self.region_args(after), &passed[1..]);
        let next = self.scope(op, after)?;
        self.branch(header, &next)?;
        self.enter(exit);
        self.alias(&results, &passed[1..]);
        Ok(())
    }

    pub(super) fn parallel(&mut self, op: Op) -> Outcome {
        let operands = self.operands(op);
        let rank = self.region_args(self.region(op, 0)).len();
        let (bounds, initial) = operands.split_at(3 * rank);
        let bounds: Outcome<Vec<Known>> = bounds.iter().map(|&bound| self.known(bound)).collect();
        self.nest(op, &bounds?, initial)
    }

    pub(super) fn forall(&mut self, op: Op) -> Outcome {
        let keys = [key::STATIC_LOWER_BOUND, key::STATIC_UPPER_BOUND, key::STATIC_STEP];
        let mut operands = self.operands(op).into_iter();
        let mut bounds = Vec::new();
        for entry in keys.map(|key| self.ints(op, key)).concat() {
            bounds.push(match (entry == DYNAMIC).then(|| operands.next()).flatten() {
                Some(operand) => self.known(operand)?,
                None => self.known_index(Index::Static(entry), None),
            });
        }
        self.nest(op, &bounds, &[])
    }

    /// A loop for each argument of `op`'s region. `bounds` are all the lower bounds, then all the
    /// upper ones, then the steps. The results of `op` carry its reductions.
    fn nest(&mut self, op: Op, bounds: &[Known], initial: &[Value]) -> Outcome {
        let (region, totals) = (self.region(op, 0), self.results(op));
        let counters = self.region_args(region);
        self.alias(&totals, initial);
        let mut loops = Vec::new();
        for (dimension, &counter) in counters.iter().enumerate() {
            let bounds = [0, 1, 2].map(|group| bounds[group * counters.len() + dimension]);
            let counted = self.open_loop(bounds, Sign::Signed, &totals, &totals)?;
            self.bind(counter, counted.counter.into());
            loops.push(counted);
        }
        let terms = self.scope(op, region)?;
        let end = self.at.body.terminator(self.at.body.blocks(region)[0]).unwrap_or(op);
        for (index, (&total, &term)) in totals.iter().zip(&terms).enumerate() {
            let combiner = self.region(end, index);
            self.alias(&self.region_args(combiner), &[total, term]);
            let combined = self.inline(combiner)?;
            self.alias(&[total], &combined);
        }
        self.at.loc = self.at.body.loc(op);
        loops.into_iter().rev().try_for_each(|counted| self.close_loop(counted, &totals))
    }

    /// `emitc.for`, whose test and step are C's own.
    pub(super) fn emitc_for(&mut self, op: Op) -> Outcome {
        let bounds: Vec<Value> = self.operands(op).iter().map(|&it| self.single(it)).collect();
        let region = self.region(op, 0);
        let counter = self.region_args(region)[0];
        let [header, body, exit] = [(); 3].map(|()| self.at.body.create_block());
        self.at.branch(header, &bounds[..1]);
        self.enter(header);
        self.receive(&[counter])?;
        let counter = self.single(counter);
        let goes_on = self.at.compare(Relation::Lt, counter, bounds[1]);
        self.at.branch_if(goes_on, (body, &[]), (exit, &[]));
        self.enter(body);
        self.inline(region)?;
        let stepped = self.at.binary(emitc::ADD, counter, bounds[2]);
        self.at.branch(header, &[stepped]);
        self.enter(exit);
        Ok(())
    }

    /// `emitc.do`.
    pub(super) fn do_loop(&mut self, op: Op) -> Outcome {
        let [body, exit] = [(); 2].map(|()| self.at.body.create_block());
        self.at.branch(body, &[]);
        self.enter(body);
        self.inline(self.region(op, 0))?;
        let goes_on = self.inline(self.region(op, 1))?[0];
        self.at.branch_if(self.single(goes_on), (body, &[]), (exit, &[]));
        self.enter(exit);
        Ok(())
    }
}
