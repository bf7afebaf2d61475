//! One tile: its sums, and the loops that add products to them.

use plainc_ir::ops::emitc;
use plainc_ir::range::Range;
use plainc_ir::{Context, Cursor, Scalar, Sign, Type, Value};
use plainc_loops::contraction::{Method, Source, Tile, rounded_up, stride};
use plainc_loops::{Poly, mentions, substituted};

use super::Tiler;
use super::loops::{Turns, name_from_inside};
use super::primitives::*;
use crate::scalar;
use crate::support::Calls;

/// The most multiply-adds that are written out together where every instruction counts, and where
/// a loop costs little.
const UNROLLED_WITHOUT_VECTORS: i64 = 110;
const UNROLLED_WITH_VECTORS: i64 = 24;

/// The sums of one tile.
#[derive(Clone, Copy)]
pub(super) struct Sums {
    /// An array of rows of registers.
    pub(super) array: Value,
    pub(super) tile: Tile,
    /// How many registers there are in a row.
    pub(super) width: i64,
}

impl Tiler<'_> {
    /// How many lanes one element of the array of sums holds.
    pub(super) fn lanes_in_register(&self) -> i64 {
        if self.plan.has_vectors() { self.vectors.0 } else { 1 }
    }

    pub(super) fn row_loop(&self, tile: Tile) -> Turns {
        Turns::new(self.plan.within[0], "row", tile.rows).unrolled()
    }

    /// A loop over `count` registers of a row. Compilers vectorise one of plain numbers.
    pub(super) fn lane_loop(&self, count: i64) -> Turns {
        let lanes = Turns::new(
            self.counters.unit,
            if self.plan.has_vectors() { "v" } else { "lane" },
            count,
        );
        let unit = if self.plan.method == Method::Plain { self.plan.unit } else { 1 };
        Turns { unroll: count / unit, ..lanes }
    }

    /// The place of the sum in the row at hand, and this register of it.
    pub(super) fn sum(&mut self, at: &mut Cursor, array: Value, register: &Poly) -> Value {
        let subscripts = [self.index(at, &self.plan.within[0].into()), self.index(at, register)];
        at.subscript(array, &subscripts)
    }

    pub(super) fn tile(&mut self, at: &mut Cursor, tile: Tile) {
        let (plan, lanes) = (self.plan, self.lanes_in_register());
        let number = plan.contraction.graph[plan.contraction.sum].ty;
        let ty = match plan.method {
            Method::Floats => self.vectors.ty(at.ctx, Type::F32),
            Method::Pairs | Method::Bytes => self.vectors.ty(at.ctx, Type::I32),
            _ => number,
        };
        let width = rounded_up(tile.lanes, plan.unit) / lanes;
        let array = at.variable(at.ctx.array(vec![tile.rows, width], ty), None);
        let sums = Sums { array: at.named(array, "sums"), tile, width };
        self.with(plan.within[1], Poly::from(self.counters.unit).scaled(lanes), |this| {
            this.start(at, sums);
            let lane = Poly::from(this.counters.unit).scaled(lanes * this.sharers());
            this.with(plan.within[1], lane, |this| this.add_products(at, sums));
            this.finish(at, sums);
        });
    }

    fn add_products(&mut self, at: &mut Cursor, sums: Sums) {
        let plan = self.plan;
        let name = |position| name_from_inside(&["k", "l", "m"], position, plan.steps.len());
        let mut steps = Vec::from_iter(
            plan.steps.iter().enumerate().map(|(at, &dim)| Turns::over(dim, name(at))),
        );
        let depth = if plan.method == Method::Dots { 1 } else { plan.depth };
        if let Some(last) = steps.last_mut() {
            (last.counter, last.end) = (self.counters.step, last.end / depth);
        }
        if plan.method != Method::Dots {
            self.unroll(&mut steps, sums.tile.rows * sums.width);
        }
        let mut step = Poly::from(self.counters.step);
        if let Some(&last) = steps.last().filter(|last| (2..last.end).contains(&last.unroll)) {
            // GCC can be relied on to unroll only a whole loop.
            steps.pop();
            steps.push(Turns::new(self.counters.run, "run", last.end / last.unroll));
            steps.push(Turns { end: last.unroll, ..last });
            step = &Poly::from(self.counters.run).scaled(last.unroll) + &step;
        }
        let last = plan.steps.last().map_or(self.counters.step, |last| last.counter);
        self.with(last, step.scaled(depth), |this| {
            this.nest(at, &steps, &mut |this, at| {
                if let Some((weights, ahead)) =
                    this.copies[1].zip(plan.fetch_ahead(at.ctx, this.target))
                {
                    let ahead = this.index(at, &ahead);
                    at.helper(PREFETCH, &[weights, ahead]).build();
                }
                this.step(at, sums);
            });
        });
        if plan.method == Method::SharedQuads {
            let loops = [self.row_loop(sums.tile), self.operand_loop(sums)];
            self.nest(at, &loops, &mut |this, at| this.separate(at, sums));
        }
    }

    /// How many registers of a row share one load of weights.
    pub(super) fn sharers(&self) -> i64 {
        self.operand_names(1).len() as i64
    }

    /// The loop over the loads of weights in a row.
    fn operand_loop(&self, sums: Sums) -> Turns {
        self.lane_loop(sums.width / self.sharers())
    }

    /// One of the registers that share the weights at hand.
    fn register(&self, which: i64) -> Poly {
        &Poly::from(self.counters.unit).scaled(self.sharers()) + which
    }

    /// Adds one product, or one group of them, to every sum. Of the two loops that this takes, the
    /// shorter is the inner one, and what only it varies is loaded first and held.
    fn step(&mut self, at: &mut Cursor, sums: Sums) {
        let (plan, mut loops) = (self.plan, [self.row_loop(sums.tile), self.operand_loop(sums)]);
        if matches!(plan.method, Method::Plain | Method::Dots) {
            return self.nest(at, &loops, &mut |this, at| {
                let operands = [0, 1].map(|side| this.operands(at, side, sums));
                this.multiply_add(at, sums, &operands);
            });
        }
        if sums.tile.rows < sums.width {
            loops.swap(0, 1);
        }
        let [outer, inner] = loops;
        let [by_outer, by_inner] = loops.map(|turns| {
            [0, 1].map(|side| {
                turns.count() > 1
                    && mentions(
                        &substituted(
                            &self.source(side, sums).1,
                            plan.within[1],
                            &self.counters.unit.into(),
                        ),
                        turns.counter,
                    )
            })
        });
        let early = [0, 1].map(|side| {
            (!by_outer[side]).then(|| self.hold(at, side, sums, inner, by_inner[side]))
        });
        self.each(at, outer, &mut |this, at| {
            let middle = [0, 1].map(|side| {
                (by_outer[side] && !by_inner[side]).then(|| this.operands(at, side, sums))
            });
            this.each(at, inner, &mut |this, at| {
                let operands = [0, 1].map(|side| match (&early[side], &middle[side]) {
                    (Some(arrays), _) if by_inner[side] => {
                        let places =
                            arrays.iter().map(|&array| this.read(at, array, &inner.counter.into()));
                        places.collect()
                    }
                    (Some(values), _) | (_, Some(values)) => values.clone(),
                    _ => this.operands(at, side, sums),
                });
                this.multiply_add(at, sums, &operands);
            });
        });
    }

    /// The operands of the factor `side`, or arrays of them if they differ by the turns of `inner`.
    fn hold(
        &mut self,
        at: &mut Cursor,
        side: usize,
        sums: Sums,
        inner: Turns,
        differ: bool,
    ) -> Vec<Value> {
        if !differ {
            return self.operands(at, side, sums);
        }
        let ty = at.ctx.array(vec![inner.end], self.operand_type(at.ctx));
        let arrays = Vec::from_iter(self.operand_names(side).iter().map(|name| {
            let array = at.variable(ty, None);
            at.named(array, name)
        }));
        self.each(at, inner, &mut |this, at| {
            for (&array, value) in arrays.iter().zip(this.loaded(at, side, sums)) {
                let place = this.place(at, array, &inner.counter.into());
                at.assign(place, value);
            }
        });
        arrays
    }

    fn operand_type(&self, ctx: &Context) -> Type {
        match self.plan.method {
            Method::Floats => self.vectors.ty(ctx, Type::F32),
            Method::Pairs => PAIRS.ty(ctx),
            Method::Bytes => BYTES.ty(ctx),
            _ => QUAD.ty(ctx),
        }
    }

    fn operand_names(&self, side: usize) -> &'static [&'static str] {
        match (side, self.plan.method) {
            // So short a name is left out where it would be used once.
            (_, Method::Plain | Method::Dots) => [&["x"], &["w"]][side],
            (0, _) => &["input"],
            (_, Method::SharedQuads) => &["both", "second"],
            _ => &["weight"],
        }
    }

    /// What one step multiplies, of the factor `side`: one operand for each lane that shares it.
    fn loaded(&mut self, at: &mut Cursor, side: usize, sums: Sums) -> Vec<Value> {
        let first = self.operand(at, side, sums);
        let is_shared = self.operand_names(side).len() > 1;
        let ty = at.ty(first);
        [first]
            .into_iter()
            .chain(is_shared.then(|| at.helper(LOWER_BYTES, &[first]).value(ty)))
            .collect()
    }

    fn operands(&mut self, at: &mut Cursor, side: usize, sums: Sums) -> Vec<Value> {
        let loaded = self.loaded(at, side, sums).into_iter().zip(self.operand_names(side));
        loaded.map(|(value, name)| at.named(value, name)).collect()
    }

    /// Has the innermost of `steps` written out, as far as the tile stays short.
    fn unroll(&self, steps: &mut [Turns], registers: i64) {
        let mut room = match self.plan.method {
            Method::Plain if self.target.is_vectorised() => return,
            _ if self.plan.has_vectors() && registers > self.target.tiles.depthwise_sums => {
                UNROLLED_WITH_VECTORS / registers
            }
            _ => UNROLLED_WITHOUT_VECTORS / registers,
        };
        for step in steps.iter_mut().rev() {
            let divides = |times: &i64| step.count() % times == 0;
            step.unroll = (1..=room).rev().find(divides).unwrap_or(1);
            if step.unroll < step.count() && self.plan.has_vectors() {
                step.unroll = 1;
            }
            room = if step.unroll == step.count() { room / step.unroll } else { 0 };
        }
    }

    /// The array that the tile reads a factor from, and where in it.
    fn source(&self, side: usize, sums: Sums) -> (Value, Poly) {
        let (plan, element) = (self.plan, &self.plan.contraction.factors[side].element);
        let offset = match &plan.sources[side] {
            Source::Direct => self.in_tile(&element.offset()),
            Source::Plane(plane) => self.in_tile(&plane.offset),
            Source::Panel => self.panel_offset(side, sums.tile),
            Source::Packed(_) => plan.packed_offset(rounded_up(sums.tile.lanes, plan.unit)),
        };
        (self.copies[side].unwrap_or_else(|| self.pointer(element.array)), offset)
    }

    fn operand(&mut self, at: &mut Cursor, side: usize, sums: Sums) -> Value {
        let (ctx, (base, mut offset)) = (at.ctx, self.source(side, sums));
        let (element, is_wide) = (
            self.element_of(at, base),
            self.plan.contraction.factors[side].varies(self.plan.lanes),
        );
        let helper = match self.plan.method {
            Method::Plain | Method::Dots => return self.read(at, base, &offset),
            Method::Floats if is_wide => {
                let pointer = self.address(at, base, &offset);
                return self.vectors.load(at, pointer, element, self.vectors.0);
            }
            Method::Floats => {
                let number = self.read(at, base, &offset);
                return self.vectors.call(at, &SPLAT, element, &[number]);
            }
            Method::Pairs if is_wide => LOAD_PAIRS.of(&ctx.show(element)),
            Method::Pairs => SPLAT_PAIR,
            Method::Bytes if side == 1 => LOAD_BYTES,
            Method::Bytes if is_wide => {
                let apart = self.plan.steps.last().map_or(0, |&taps| stride(&offset, taps));
                let operands = [self.address(at, base, &offset), at.int(apart, Type::I32)];
                return at.helper(LOAD_TAPS, &operands).value(self.operand_type(ctx));
            }
            Method::Bytes => SPLAT_BYTES,
            _ if matches!(self.plan.sources[side], Source::Plane(_)) => LOAD_QUAD.of("unaligned"),
            Method::Quads | Method::SharedQuads => LOAD_QUAD.of(&ctx.show(element)),
        };
        if element == Type::I64 {
            offset = self.in_quads(&offset);
        }
        let pointer = self.address(at, base, &offset);
        at.helper(helper, &[pointer]).value(self.operand_type(ctx))
    }

    /// An offset into weights that are packed in quads.
    fn in_quads(&self, weights: &Poly) -> Poly {
        let in_quad = if self.plan.method == Method::SharedQuads { 8 } else { 4 };
        self.resolved(weights).divided(in_quad).expect("a tile starts at a whole quad")
    }

    fn multiply_add(&mut self, at: &mut Cursor, sums: Sums, [image, weights]: &[Vec<Value>; 2]) {
        let (plan, a) = (self.plan, image[0]);
        let may_fuse = plan.contraction.may_fuse || plan.contraction.initial.is_none();
        for (next, &b) in (0..).zip(weights) {
            let place = self.sum(at, sums.array, &self.register(next));
            let sum = at.load(place);
            let ty = at.ty(sum);
            let sum = match plan.method {
                Method::Floats if may_fuse => self.vectors.call(at, &FMA, Type::F32, &[a, b, sum]),
                Method::Floats => {
                    let product = self.vectors.call(at, &MUL, Type::F32, &[a, b]);
                    self.vectors.call(at, &ADD, Type::F32, &[sum, product])
                }
                Method::Pairs => at.helper(DOT_PAIRS, &[a, b, sum]).value(ty),
                Method::Bytes => at.helper(DOT_BYTES, &[a, b, sum]).value(ty),
                Method::Quads | Method::SharedQuads => at.helper(DOT_QUADS, &[a, b, sum]).value(ty),
                _ if ty == Type::F32 && may_fuse => scalar::fused(at, a, b, sum),
                _ => {
                    let [a, b] = [a, b].map(|factor| at.cast(factor, ty));
                    let product = at.binary(emitc::MUL, a, b);
                    let fits = plan.sums.is_none_or(|sums| sums.is_within(Range::of(ty)));
                    scalar::lower(at, Scalar::Add, &[sum, product], ty, fits)
                }
            };
            at.assign(place, sum);
        }
    }

    /// Makes the sum of `256 * a + b` that of `a`, given that of `b` in the next lane.
    fn separate(&mut self, at: &mut Cursor, sums: Sums) {
        let places = [0, 1].map(|next| self.sum(at, sums.array, &self.register(next)));
        let [both, second] = places.map(|place| at.load(place));
        let (scaled, byte) = (
            scalar::lower(at, Scalar::Sub, &[both, second], Type::I32, false),
            at.int(8, Type::I32),
        );
        let first = scalar::lower(at, Scalar::Shr(Sign::Signed), &[scaled, byte], Type::I32, true);
        at.assign(places[0], first);
    }
}
