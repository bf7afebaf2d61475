//! The loops of a contraction's kernel, and the subscripts that their counters make.

use plainc_ir::ops::emitc;
use plainc_ir::range::Range;
use plainc_ir::{Cursor, Type, Value};
use plainc_loops::contraction::{Dim, Level, Tile, rounded_up};
use plainc_loops::{Loop, Poly, substituted};

use super::Tiler;
use super::primitives::UNROLLED;
use crate::kernel::UNROLL;
use crate::support::Calls;

/// A loop with constant bounds.
#[derive(Clone, Copy)]
pub(super) struct Turns {
    pub(super) counter: Value,
    pub(super) name: &'static str,
    pub(super) start: i64,
    pub(super) end: i64,
    pub(super) step: i64,
    /// How many turns the C compiler should write out together.
    pub(super) unroll: i64,
}

impl Turns {
    pub(super) fn new(counter: Value, name: &'static str, end: i64) -> Self {
        Self { counter, name, start: 0, end, step: 1, unroll: 1 }
    }

    pub(super) fn over(dim: Dim, name: &'static str) -> Self {
        Self::new(dim.counter, name, dim.count)
    }

    pub(super) fn count(self) -> i64 {
        (self.end - self.start + self.step - 1) / self.step
    }

    pub(super) fn unrolled(self) -> Self {
        Self { unroll: self.count(), ..self }
    }
}

/// What to call nested loops, by how far each is from the innermost.
pub(super) fn name_from_inside(
    names: &[&'static str],
    position: usize,
    count: usize,
) -> &'static str {
    names[(count - 1 - position).min(names.len() - 1)]
}

impl Tiler<'_> {
    pub(super) fn everything(&mut self, at: &mut Cursor) {
        (0..2).for_each(|side| self.fill_copy(at, side));
        self.repeats(at, &self.plan.contraction.repeats);
    }

    fn repeats(&mut self, at: &mut Cursor, repeats: &[Loop]) {
        let Some((first, rest)) = repeats.split_first() else {
            return self.levels(at, &self.plan.levels, self.plan.tile);
        };
        let bounds = [first.lower[0].clone(), first.upper[0].clone(), 1.into()];
        self.counted(at, first.counter, "batch", bounds, &mut |this, at| this.repeats(at, rest));
    }

    fn levels(&mut self, at: &mut Cursor, levels: &[Level], tile: Tile) {
        let Some((&first, rest)) = levels.split_first() else { return self.tile(at, tile) };
        let (plan, is_rows) = (self.plan, first == Level::Rows);
        let (dim, name, size) = match first {
            Level::Stage(side) => {
                self.stage(at, side, tile);
                return self.levels(at, rest, tile);
            }
            Level::Repeat(dim) => {
                let inner = rest.iter().filter(|level| matches!(level, Level::Repeat(_))).count();
                let name = name_from_inside(&["y", "z", "n"], 0, inner + 1);
                return self
                    .each(at, Turns::over(dim, name), &mut |this, at| this.levels(at, rest, tile));
            }
            Level::Rows => (plan.rows, "i", plan.tile.rows),
            Level::Lanes => (plan.lanes, "j", plan.tile.lanes),
        };
        // The whole tiles, and then the smaller one at the edge.
        let whole = dim.count / size * size;
        for (start, end) in [(0, whole), (whole, dim.count)] {
            let length = size.min(end - start);
            let tile = if is_rows {
                Tile { rows: length, ..tile }
            } else {
                Tile { lanes: length, ..tile }
            };
            let (counter, group) = if is_rows {
                (self.counters.starts[0], 1)
            } else {
                (self.counters.starts[1], self.sharers())
            };
            let [start, end, step] =
                [start, end, size].map(|lanes| rounded_up(lanes, group) / group);
            self.with(dim.counter, Poly::from(counter).scaled(group), |this| {
                let turns = Turns { start, step, ..Turns::new(counter, name, end) };
                this.each(at, turns, &mut |this, at| this.levels(at, rest, tile));
            });
        }
    }

    /// Writes `body` for each of `turns`: in a loop, unless there is one or none.
    pub(super) fn each(
        &mut self,
        at: &mut Cursor,
        turns: Turns,
        body: &mut dyn FnMut(&mut Self, &mut Cursor),
    ) {
        match turns.count() {
            ..=0 => {}
            1 => self.with(turns.counter, turns.start.into(), |this| body(this, at)),
            _ => {
                if turns.unroll == turns.count() && self.plan.has_vectors() {
                    at.own_text(UNROLLED.name());
                } else if turns.unroll > 1 {
                    at.own_text(UNROLL.with(turns.unroll).name());
                }
                let bounds = [turns.start, turns.end, turns.step].map(Poly::from);
                let last = turns.start + (turns.count() - 1) * turns.step;
                self.ranges.insert(turns.counter, Range::new(turns.start, last));
                self.counted(at, turns.counter, turns.name, bounds, body);
            }
        }
    }

    /// Writes `body` inside all of `loops`.
    pub(super) fn nest(
        &mut self,
        at: &mut Cursor,
        loops: &[Turns],
        body: &mut dyn FnMut(&mut Self, &mut Cursor),
    ) {
        match loops.split_first() {
            Some((&first, rest)) => self.each(at, first, &mut |this, at| this.nest(at, rest, body)),
            None => body(self, at),
        }
    }

    fn counted(
        &mut self,
        at: &mut Cursor,
        counter: Value,
        name: &str,
        bounds: [Poly; 3],
        body: &mut dyn FnMut(&mut Self, &mut Cursor),
    ) {
        let bounds = bounds.map(|bound| self.index(at, &bound));
        let region = at.region(&[self.writer.style.index], |at| {
            let value = at.named(at.body.args(at.block)[0], name);
            self.writer.counters.insert(counter, value);
            body(self, at);
            self.writer.counters.remove(&counter);
            at.op(emitc::YIELD).build();
        });
        at.op(emitc::FOR).operands(&bounds).region(region).build();
    }

    /// Runs `body` while `value` stands for `counter`.
    pub(super) fn with<T>(
        &mut self,
        counter: Value,
        value: Poly,
        body: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.bindings.insert(counter, value);
        let result = body(self);
        self.bindings.remove(&counter);
        self.bindings.extend(outer.map(|outer| (counter, outer)));
        result
    }

    /// `poly` in terms of the loops around the cursor.
    pub(super) fn resolved(&self, poly: &Poly) -> Poly {
        let is_unbound = |value: &Value| {
            self.writer.tree.is_counter(*value) && !self.writer.counters.contains_key(value)
        };
        poly.values().filter(is_unbound).fold(poly.clone(), |poly, counter| {
            let value = self.bindings.get(&counter).map(|value| self.resolved(value));
            substituted(&poly, counter, &value.unwrap_or_default())
        })
    }

    /// The values that a resolved `poly` takes in the loops around the cursor.
    pub(super) fn range(&self, poly: &Poly) -> Range {
        poly.range(|value| self.ranges.get(&value).copied().unwrap_or(Range::ANY))
            .unwrap_or(Range::ANY)
    }

    pub(super) fn index(&mut self, at: &mut Cursor, poly: &Poly) -> Value {
        self.writer.poly(at, &self.resolved(poly))
    }

    /// `poly` at the row and the lane within the tile, and not at the tile's start.
    pub(super) fn in_tile(&self, poly: &Poly) -> Poly {
        let starts = [self.plan.rows.counter, self.plan.lanes.counter];
        starts.into_iter().zip(self.plan.within).fold(poly.clone(), |poly, (start, within)| {
            substituted(&poly, start, &(&Poly::from(start) + &within.into()))
        })
    }

    /// `base[offset]`.
    pub(super) fn place(&mut self, at: &mut Cursor, base: Value, offset: &Poly) -> Value {
        let index = self.index(at, offset);
        at.subscript(base, &[index])
    }

    pub(super) fn read(&mut self, at: &mut Cursor, base: Value, offset: &Poly) -> Value {
        let place = self.place(at, base, offset);
        let (value, ty) = (at.load(place), self.element_of(at, base));
        at.implicit_cast(value, ty)
    }

    /// The numbers that an array holds or a pointer points to, whatever the caller calls them.
    pub(super) fn element_of(&self, at: &Cursor, base: Value) -> Type {
        let (ctx, ty) = (at.ctx, at.ctx.unqualified(at.ty(base)));
        let held = ctx
            .unqualified(ctx.pointee(ty).or_else(|| Some(ctx.shape(ty)?.1)).unwrap_or(Type::NONE));
        let mut numbers = [Type::I16, Type::I32, Type::I64, Type::F32, Type::F64].into_iter();
        numbers.find(|&it| (self.writer.style.stored)(ctx, it) == held).unwrap_or(held)
    }

    /// `&base[offset]`.
    pub(super) fn address(&mut self, at: &mut Cursor, base: Value, offset: &Poly) -> Value {
        let place = self.place(at, base, offset);
        at.address_of(place)
    }
}
