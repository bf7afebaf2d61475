//! The copies of a factor that tiles read: widened, padded, and in the order that suits them.

use plainc_ir::ops::emitc;
use plainc_ir::{Cursor, Effect, Type, Value};
use plainc_loops::contraction::{
    Dim, Factor, Method, Plan, Plane, Source, Tile, flattened, merged, reach, stride, turns,
    without,
};
use plainc_loops::{Expr, Poly, mentions};

use super::Tiler;
use super::loops::{Turns, name_from_inside};
use super::primitives::{
    CONVERT, COPY_UNSIGNED, LOAD_PAIRS, PAIRS, SPLAT, STORE_PAIRS, WIDEN_QUAD,
};
use crate::support::{Calls, Helper};

/// How many steps of a copy are written out together.
const UNROLLED_STEPS: i64 = 16;

/// The most dimensions that a plane of `plan` has.
pub(super) fn most_axes(plan: &Plan) -> usize {
    let axes =
        |source: &Source| if let Source::Plane(plane) = source { plane.axes.len() } else { 0 };
    plan.sources.iter().map(axes).max().unwrap_or(0)
}

/// `copy[to] = factor[from]`, or its padding unless all `guards` are at least zero.
#[derive(Clone)]
struct Transfer {
    side: usize,
    to: Poly,
    from: Poly,
    guards: Vec<Poly>,
}

impl Tiler<'_> {
    fn factor(&self, side: usize) -> &Factor<'_> {
        &self.plan.contraction.factors[side]
    }

    /// How many elements the copy of a factor needs, if it has one.
    pub(super) fn scratch_size(&self, side: usize) -> Option<i64> {
        let plan = self.plan;
        match &plan.sources[side] {
            Source::Plane(plane) => Some(plane.size + self.slack(side)),
            Source::Panel if self.factor(side).varies(plan.lanes) => {
                Some(plan.tile.lanes * plan.padded_depth())
            }
            Source::Panel => Some(plan.tile.rows * plan.padded_depth()),
            Source::Direct | Source::Packed(_) => None,
        }
    }

    /// How many elements past its own a tile may read, in lanes or steps that count for nothing.
    fn slack(&self, side: usize) -> i64 {
        let plan = self.plan;
        let is_wide = self.factor(side).varies(plan.lanes);
        let is_ragged = is_wide && plan.lanes.count % plan.unit != 0;
        let is_rounded = plan.padded_depth() != turns(&plan.contraction.reduction);
        if is_wide && plan.method == Method::Bytes {
            plan.unit * plan.depth
        } else if is_ragged {
            plan.unit
        } else if is_rounded {
            plan.depth
        } else {
            0
        }
    }

    /// Where a tile of this size finds a factor in its panel.
    pub(super) fn panel_offset(&self, side: usize, tile: Tile) -> Poly {
        let (plan, [row, lane]) = (self.plan, self.plan.within.map(Poly::from));
        let step = flattened(&plan.contraction.reduction);
        match self.factor(side).varies(plan.lanes) {
            true => &step.scaled(plan.tile.lanes) + &lane,
            false if plan.widens_words() => &step.scaled(tile.rows) + &row.scaled(plan.depth),
            false => &row.scaled(plan.padded_depth()) + &step,
        }
    }

    /// Gives a value, once, to all of a copy that [`Tiler::stage`] leaves alone.
    pub(super) fn fill_copy(&mut self, at: &mut Cursor, side: usize) {
        let has_padding =
            matches!(&self.plan.sources[side], Source::Plane(plane) if plane.has_padding());
        if let Some(size) = self.scratch_size(side).filter(|_| has_padding || self.slack(side) > 0)
        {
            let transfer = Transfer {
                side,
                to: self.counters.unit.into(),
                from: Poly::default(),
                guards: Vec::new(),
            };
            self.pad(at, &transfer, &[Dim { counter: self.counters.unit, count: size }]);
        }
    }

    pub(super) fn stage(&mut self, at: &mut Cursor, side: usize, tile: Tile) {
        let plan = self.plan;
        if let Source::Plane(plane) = &plan.sources[side] {
            return self.stage_plane(at, side, plane, tile);
        }
        let (factor, reduction) =
            (&plan.contraction.factors[side], &plan.contraction.reduction[..]);
        let dims = match factor.varies(plan.lanes) {
            true => [reduction, &[Dim { counter: plan.within[1], count: tile.lanes }]].concat(),
            false => [&[Dim { counter: plan.within[0], count: tile.rows }], reduction].concat(),
        };
        let transfer = Transfer {
            side,
            to: self.panel_offset(side, tile),
            from: self.in_tile(&factor.element.offset()),
            guards: factor.guards.iter().map(|guard| self.in_tile(guard)).collect(),
        };
        // Most tiles are far from the padding, and need no test for each element.
        let least = |guard: &Poly| &without(guard, &dims) + reach(guard, &dims).low;
        let margins = Vec::from_iter(transfer.guards.iter().map(least));
        let unguarded = Transfer { guards: Vec::new(), ..transfer.clone() };
        self.either(at, &margins, &mut |this, at, is_inside| {
            this.transfer(at, if is_inside { &unguarded } else { &transfer }, &dims);
        });
    }

    /// Writes `body` for where all `guards` are at least zero, and for where they are not.
    fn either(
        &mut self,
        at: &mut Cursor,
        guards: &[Poly],
        body: &mut dyn FnMut(&mut Self, &mut Cursor, bool),
    ) {
        let guards = Vec::from_iter(guards.iter().map(|guard| self.resolved(guard)));
        let can_hold = guards.iter().all(|guard| self.range(guard).high >= 0);
        let open = guards.into_iter().filter(|guard| !self.range(guard).is_natural());
        let Some(test) = Expr::all_natural(open).filter(|_| can_hold) else {
            return body(self, at, can_hold);
        };
        let test = self.writer.expr(at, &test);
        let test = at.named(test, "is_inside");
        let [inside, outside] = [true, false].map(|is_inside| {
            at.region(&[], |at| {
                body(self, at, is_inside);
                at.op(emitc::YIELD).build();
            })
        });
        at.op(emitc::IF).operands(&[test]).region(inside).region(outside).build();
    }

    fn stage_plane(&mut self, at: &mut Cursor, side: usize, plane: &Plane, tile: Tile) {
        let mut transfer =
            Transfer { side, to: Poly::default(), from: plane.origin.clone(), guards: Vec::new() };
        let mut dims = Vec::new();
        for (axis, &counter) in plane.axes.iter().zip(&self.counters.axes) {
            let position = &Poly::from(counter) + axis.inside.start;
            transfer.to = &transfer.to + &position.scaled(axis.stride);
            transfer.from = &transfer.from + &position.scaled(axis.source_stride);
            let lane = Dim { counter: self.plan.within[1], count: tile.lanes };
            let absent =
                (self.plan.plane_lanes() - tile.lanes).max(0) * stride(&axis.subscript, lane);
            dims.push(Dim {
                counter,
                count: axis.inside.end.min(axis.size - absent) - axis.inside.start,
            });
        }
        self.transfer(at, &transfer, &dims);
    }

    fn transfer(&mut self, at: &mut Cursor, transfer: &Transfer, dims: &[Dim]) {
        let polys = [&[transfer.to.clone(), transfer.from.clone()], &transfer.guards[..]].concat();
        let mut dims = Vec::from_iter(dims.iter().copied().filter(|dim| dim.count != 1));
        dims = merged(&dims, &polys);
        let is_guarded =
            |dim: &Dim| transfer.guards.iter().any(|guard| mentions(guard, dim.counter));
        let (outer, inner) =
            dims.split_at(dims.iter().rposition(is_guarded).map_or(0, |last| last + 1));
        let loops = named(outer, dims.len());
        self.nest(at, &loops, &mut |this, at| {
            this.either(at, &transfer.guards, &mut |this, at, is_inside| match is_inside {
                true => this.copy(at, transfer, inner),
                false => this.pad(at, transfer, inner),
            });
        });
    }

    fn copy_of(&self, transfer: &Transfer) -> Value {
        self.copies[transfer.side].expect("a factor that is copied has scratch")
    }

    fn pad(&mut self, at: &mut Cursor, transfer: &Transfer, dims: &[Dim]) {
        let (ctx, factor, ty) =
            (at.ctx, self.factor(transfer.side), self.plan.staged[transfer.side]);
        let vectors = self.vectors;
        let integer =
            factor.padding.map_or(Some(0), |it| Some(factor.value_of(ctx, ctx.as_int(it)?)));
        let padding = match (integer, factor.padding) {
            (None, Some(float)) => float,
            (integer, _) if ty == Type::F32 => ctx.float_attr(integer.unwrap_or(0) as f64, ty),
            (integer, _) => ctx.int_attr(integer.unwrap_or(0), ty),
        };
        let (mut loops, mut to, base) =
            (named(dims, dims.len()), transfer.to.clone(), self.copy_of(transfer));
        let is_run = dims.last().is_some_and(|&run| stride(&to, run) == 1);
        match loops.last_mut() {
            Some(_) if self.plan.method == Method::Bytes && is_run => {
                return self.nest(at, &loops[..dims.len() - 1], &mut |this, at| {
                    let (padding, pointer) =
                        (at.constant(padding, ty), this.address(at, base, &to));
                    let count = at.int(dims[dims.len() - 1].count, Type::I32);
                    at.helper(Helper::new("memset", Effect::Write), &[pointer, padding, count])
                        .build();
                });
            }
            Some(last) if self.plan.widens_words() => {
                last.step = self.plan.depth;
                to = &to + &self.counters.unit.into();
                loops.push(Turns::new(self.counters.unit, "m", self.plan.depth));
            }
            Some(last) if self.plan.method == Method::Floats && is_run && last.end >= vectors.0 => {
                return self.in_runs(at, &loops, vectors.0, &mut |this, at| {
                    let (padding, pointer) =
                        (at.constant(padding, ty), this.address(at, base, &to));
                    let padding = vectors.call(at, &SPLAT, ty, &[padding]);
                    vectors.store(at, pointer, ty, padding, vectors.0);
                });
            }
            _ => {}
        }
        self.in_runs(at, &loops, 1, &mut |this, at| {
            let (padding, place) = (at.constant(padding, ty), this.place(at, base, &to));
            at.assign(place, padding);
        });
    }

    fn copy(&mut self, at: &mut Cursor, transfer: &Transfer, dims: &[Dim]) {
        let (plan, vectors, Transfer { to, from, .. }) = (self.plan, self.vectors, transfer);
        let (factor, ty) = (&plan.contraction.factors[transfer.side], plan.staged[transfer.side]);
        let (source, copy, loops) =
            (self.pointer(factor.element.array), self.copy_of(transfer), named(dims, dims.len()));
        let is_plain =
            !factor.is_unsigned && (factor.zero_point == 0 || plan.method == Method::Bytes);
        let run =
            dims.last().filter(|&&run| is_plain && stride(to, run) == 1 && stride(from, run) == 1);
        let width = match (plan.method, run.map_or(0, |run| run.count)) {
            _ if plan.widens_words() => plan.depth,
            (Method::Pairs, count) if count >= 2 * vectors.0 => 2 * vectors.0,
            (Method::Floats, 2..) => vectors.0.min(run.map_or(0, |run| run.count)),
            (Method::Bytes, count @ 2..) => count.min(self.target.vector_bytes),
            _ => 1,
        };
        self.in_runs(at, &loops, width, &mut |this, at| {
            if width == 1 {
                let (value, place) = (this.read(at, source, from), this.place(at, copy, to));
                let value = converted(at, factor, value, ty);
                at.assign(place, value);
                return;
            }
            let (to, from) = (this.address(at, copy, to), this.address(at, source, from));
            match plan.method {
                Method::Floats => {
                    let mut vector = vectors.load(at, from, factor.stored, width);
                    if factor.stored != ty {
                        vector = vectors.call(at, &CONVERT, ty, &[vector]);
                    }
                    vectors.store(at, to, ty, vector, width);
                }
                Method::Pairs => {
                    let (load, ty) = (LOAD_PAIRS.of(&at.ctx.show(factor.stored)), PAIRS.ty(at.ctx));
                    let pairs = at.helper(load, &[from]).value(ty);
                    at.helper(STORE_PAIRS, &[to, pairs]).build();
                }
                Method::Bytes => {
                    let count = at.int(width, Type::I32);
                    at.helper(COPY_UNSIGNED, &[to, from, count]).build();
                }
                _ => drop(at.helper(WIDEN_QUAD, &[to, from]).build()),
            }
        });
    }

    /// Writes `body` for every `width` turns of the last of `loops`, which has no fewer. The last
    /// run may cover part of the one before.
    fn in_runs(
        &mut self,
        at: &mut Cursor,
        loops: &[Turns],
        width: i64,
        body: &mut dyn FnMut(&mut Self, &mut Cursor),
    ) {
        let Some((&last, outer)) = loops.split_last() else { return body(self, at) };
        let whole = Turns { end: last.end / width * width, step: width, ..last };
        if width == 1 && last.end > UNROLLED_STEPS && self.target.is_vectorised() {
            // At -O2, GCC vectorises only a loop that leaves nothing over.
            let end = last.end / UNROLLED_STEPS * UNROLLED_STEPS;
            let parts = [Turns { end, ..last }, Turns { start: end, ..last }];
            return self.nest(at, outer, &mut |this, at| {
                parts.iter().for_each(|&part| this.each(at, part, body))
            });
        }
        let most = if self.plan.has_vectors() { UNROLLED_STEPS / 4 } else { UNROLLED_STEPS };
        let unroll = whole.count().min(most);
        self.nest(at, outer, &mut |this, at| {
            this.each(at, Turns { unroll, ..whole }, body);
            if whole.end < last.end {
                this.with(last.counter, (last.end - width).into(), |this| body(this, at));
            }
        });
    }
}

/// Loops over `dims`, which are the outermost of `depth`.
fn named(dims: &[Dim], depth: usize) -> Vec<Turns> {
    let name = |position| name_from_inside(&["s", "r", "q", "p"], position, depth);
    dims.iter().enumerate().map(|(position, &dim)| Turns::over(dim, name(position))).collect()
}

/// The value of `factor` as a `ty`, from what is `stored`.
fn converted(at: &mut Cursor, factor: &Factor, mut stored: Value, ty: Type) -> Value {
    if factor.is_unsigned {
        stored = at.cast(stored, if factor.stored == Type::I8 { Type::U8 } else { Type::U16 });
    }
    if factor.zero_point != 0 {
        let (wide, zero_point) = (at.cast(stored, Type::I32), at.int(factor.zero_point, Type::I32));
        stored = at.binary(emitc::SUB, wide, zero_point);
    }
    at.cast(stored, ty)
}
