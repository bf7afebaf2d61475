//! Decides how a target works out a contraction: the arithmetic, the tile, where each factor is
//! read from, and the order of the loops.

use plainc_ir::range::Range;
use plainc_ir::{Context, Dense, Type, Value};

use super::pack::Column;
use super::{Contraction, Dim, Factor, Packed, Plane, Tile, merged, rounded_up, stride, turns};
use crate::{ArrayId, Poly, Primitives, Registers, Target, Tree, substituted};

/// How products are added to sums.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// One at a time, with the lanes in the innermost loop.
    Plain,
    /// Integers, with the sum itself in the innermost loop, which compilers vectorise.
    Dots,
    /// Vectors of floats. They hold integers too, whose sums are small enough to be exact.
    Floats,
    /// Vectors of integers, each lane of which takes two products of 16-bit numbers.
    Pairs,
    /// Vectors of integers, each lane of which takes four products of bytes. The image's are made
    /// unsigned.
    Bytes,
    /// Four products of 16-bit numbers, held in two words.
    Quads,
    /// The same, with the 8-bit weights of two lanes in one number: `256 * a + b`. The first lane's
    /// sum is worked out from the sums of that and of `b`.
    SharedQuads,
}

/// Where a tile reads a factor from.
#[derive(Clone, Debug)]
pub enum Source {
    /// The array itself.
    Direct,
    /// A constant in the order that tiles read it.
    Packed(Packed),
    /// A copy that many tiles share.
    Plane(Plane),
    /// A copy of just what one tile reads, with an element for each product.
    Panel,
}

/// What stands around a tile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// A loop by one.
    Repeat(Dim),
    /// The loop over the rows of tiles.
    Rows,
    /// The loop over the columns of tiles.
    Lanes,
    /// The copy of this factor is made here.
    Stage(usize),
}

/// How to work out a contraction.
#[derive(Clone, Debug)]
pub struct Plan<'c> {
    /// What is worked out, with its constants folded.
    pub contraction: Contraction<'c>,
    /// A range that holds every sum, if they are integers.
    pub sums: Option<Range>,
    /// The arithmetic.
    pub method: Method,
    /// The type that factors are copied as.
    pub staged: [Type; 2],
    /// The loop that a tile's rows are turns of.
    pub rows: Dim,
    /// The loop that its lanes are turns of.
    pub lanes: Dim,
    /// Count the rows and the lanes within a tile.
    pub within: [Value; 2],
    /// The size of a whole tile.
    pub tile: Tile,
    /// How many lanes are worked on at once. A tile at an edge is rounded up to this.
    pub unit: i64,
    /// How packed weights are grouped.
    pub(super) column: Column,
    /// How many products of a lane are added at once.
    pub depth: i64,
    /// For each factor.
    pub sources: [Source; 2],
    /// The loops of the sum in a tile. The last is rounded up to `depth`, with weights of 0.
    pub steps: Vec<Dim>,
    /// Outermost first.
    pub levels: Vec<Level>,
}

/// A sum of more products than this is rounded up to whole vectors of bytes, and a shorter one to
/// those of 16-bit integers.
const SHORT_SUM: i64 = 64;

/// The most bytes of a panel.
const MAX_PANEL_BYTES: i64 = 1 << 20;

/// A matrix that is read in place must span less than this, or its rows evict each other.
const MAX_DIRECT_BYTES: i64 = 64 << 10;

impl<'c> Plan<'c> {
    /// A plan for `target`, unless it would be no better than plain loops. New counters come from
    /// `tree`. Floats are packed as they are in `sibling`, a plan for the same contraction.
    pub fn new(
        ctx: &'c Context,
        mut contraction: Contraction<'c>,
        tree: &mut Tree,
        contents: &dyn Fn(ArrayId) -> Option<&'c Dense>,
        target: &Target,
        sibling: Option<&Self>,
    ) -> Option<Self> {
        let is_integer = contraction.initial.is_none();
        let lanes = contraction.lanes(is_integer, target.tiles.floats.lanes)?;
        let takes_bytes = target.tiles.primitives == Primitives::WideVectors
            && contraction.suits_bytes(ctx, lanes);
        let zero_point = if takes_bytes { contraction.factors[0].unsigned_zero_point() } else { 0 };
        let sums = is_integer.then(|| contraction.fold_integers(ctx, zero_point, contents));
        let unit = target.tiles.integers.lanes;
        let grouped = takes_bytes.then(|| contraction.group_pixels(ctx, tree, lanes, unit));
        let lanes = grouped.flatten().unwrap_or(lanes);
        let down = contraction.down(lanes).filter(|_| takes_bytes);
        let rows = down
            .or(contraction.rows(lanes))
            .unwrap_or(Dim { counter: tree.new_counter(), count: 1 });
        let method = if takes_bytes {
            Method::Bytes
        } else {
            contraction.method(ctx, lanes, sums, target)?
        };
        let tiles = &target.tiles;
        let (mut registers, depth) = match method {
            Method::Plain if is_integer => (tiles.plain_integers, 1),
            Method::Plain | Method::Floats => (tiles.floats, 1),
            Method::Dots if turns(&contraction.reduction) > SHORT_SUM => {
                (tiles.integers, target.vector_bytes)
            }
            Method::Dots => (tiles.integers, target.vector_bytes / 2),
            Method::Pairs => (tiles.integers, 2),
            Method::Bytes | Method::Quads => (tiles.integers, 4),
            Method::SharedQuads => {
                (Registers { lanes: 2, sums: tiles.integers.sums / 2, ..tiles.integers }, 4)
            }
        };
        if contraction.factors[0].varies(rows) && contraction.factors[0].varies(lanes) {
            // The next tile's sums are in flight too, and the registers are wanted for the weights.
            (registers.sums, registers.in_flight) = (tiles.depthwise_sums, tiles.depthwise_sums);
        }
        let staged = |factor: &Factor| match method {
            Method::Floats => Type::F32,
            Method::Bytes => Type::U8,
            Method::Plain if factor.zero_point == 0 && !factor.is_unsigned => factor.stored,
            _ => Type::I16,
        };
        let mut plan = Self {
            sums,
            method,
            staged: contraction.factors.each_ref().map(staged),
            rows,
            lanes,
            within: [tree.new_counter(), tree.new_counter()],
            tile: Tile { rows: rows.count, lanes: lanes.count },
            column: Column::default(),
            unit: registers.lanes,
            depth,
            sources: [Source::Direct, Source::Direct],
            steps: Vec::new(),
            levels: Vec::new(),
            contraction,
        };
        let sibling = sibling.filter(|it| {
            plan.can_share_weights() && (it.lanes, it.column.unit) == (lanes, plan.unit)
        });
        plan.choose_tile(registers, sibling.map(|it| it.column), target)?;
        plan.sources = [plan.source(ctx, 0, target)?, plan.source(ctx, 1, target)?];
        plan.choose_steps();
        if plan.is_packed(1) {
            let shared = sibling.map(|it| it.sources[1].clone());
            plan.sources[1] = shared.or_else(|| plan.pack(ctx, target).map(Source::Packed))?;
        }
        plan.choose_levels();
        Some(plan)
    }

    /// Whether its weights are packed alike for vectors of any width.
    fn can_share_weights(&self) -> bool {
        let weights = &self.contraction.factors[1];
        self.sums.is_none()
            && !self.is_depthwise()
            && weights.contents.is_some()
            && weights.varies(self.lanes)
    }

    /// Cuts the tile down to `registers`. It must suit weights that are packed already, in `shared`.
    fn choose_tile(
        &mut self,
        registers: Registers,
        shared: Option<Column>,
        target: &Target,
    ) -> Option<()> {
        let wider =
            target.wide_tiles.filter(|_| self.can_share_weights() && self.lanes.count > self.unit);
        let unit = wider.map_or(self.unit, |it| it.floats.lanes);
        let suits = |width: i64| match (width * self.unit, shared) {
            // No load would serve a second register, and a plane holds just these lanes.
            _ if self.is_depthwise() => width == 1,
            // The compiler may have longer vectors than the target counts on.
            _ if self.method == Method::Plain && target.is_vectorised() => width.count_ones() == 1,
            // A tile reads one column of weights, or a vector from each of several.
            (lanes, Some(column)) => [lanes, self.unit].contains(&column.lanes),
            (lanes, None) => lanes % unit == 0 || lanes >= self.lanes.count,
        };
        self.tile = Tile::choose(self.tile, registers, suits)?;
        self.column = shared.unwrap_or(Column { lanes: rounded_up(self.tile.lanes, unit), unit });
        Some(())
    }

    /// Whether a step of the method works on vectors.
    pub fn has_vectors(&self) -> bool {
        matches!(self.method, Method::Floats | Method::Pairs | Method::Bytes)
    }

    /// Whether both factors vary along the lanes, so that no load serves several.
    pub fn is_depthwise(&self) -> bool {
        self.contraction.factors.iter().all(|factor| factor.varies(self.lanes))
    }

    /// How many lanes the plane of a depthwise layer holds. Bytes need not lie in whole vectors.
    pub fn plane_lanes(&self) -> i64 {
        if self.method == Method::Bytes {
            self.tile.lanes.min(self.lanes.count)
        } else {
            self.tile.lanes
        }
    }

    /// How many steps of one product a sum takes, with those that are added to round it up.
    pub fn padded_depth(&self) -> i64 {
        turns(&self.steps)
    }

    /// Whether the factor `side` is read from a constant of the plan's own.
    fn is_packed(&self, side: usize) -> bool {
        let factor = &self.contraction.factors[side];
        factor.contents.is_some() && (factor.varies(self.lanes) || factor.stored != Type::F32)
    }

    /// The parallel loops that are not the tile's own, and along which the factors vary so.
    fn outer(&self, varies: impl Fn([bool; 2]) -> bool) -> Vec<Dim> {
        let is_it = |&dim: &Dim| {
            dim != self.rows
                && dim != self.lanes
                && varies(self.contraction.factors.each_ref().map(|it| it.varies(dim)))
        };
        self.contraction.parallel.iter().copied().filter(is_it).collect()
    }

    fn source(&self, ctx: &Context, side: usize, target: &Target) -> Option<Source> {
        let (factor, reduction) = (&self.contraction.factors[side], &self.contraction.reduction);
        if self.is_packed(side) {
            return Some(Source::Direct);
        }
        let (offset, size) = (factor.element.offset(), ctx.byte_size(self.staged[side])? as i64);
        let is_wide = factor.varies(self.lanes);
        let is_streamed = is_wide && !self.is_depthwise() && self.rows.count > 2 * self.tile.rows;
        let is_spread = super::reach(&offset, reduction).high * size > MAX_DIRECT_BYTES
            && target.cache_bytes.is_some();
        let suits_lanes = stride(&offset, self.lanes) == 1
            && self.lanes.count % self.unit == 0
            && !(is_streamed && is_spread);
        if factor.guards.is_empty()
            && factor.stored == self.staged[side]
            && factor.zero_point == 0
            && self.depth == 1
            && (!is_wide || suits_lanes)
        {
            return Some(Source::Direct);
        }
        if let Some(plane) = self.plane(factor, target) {
            return Some(Source::Plane(plane));
        }
        let across = if is_wide { self.tile.lanes } else { self.tile.rows };
        let is_reused =
            !is_wide || (self.rows.count > 1 && !factor.varies(self.rows) && self.depth == 1);
        (is_reused && across * turns(reduction) * size <= MAX_PANEL_BYTES).then_some(Source::Panel)
    }

    /// A plane of `factor`, if tiles can read one and it is better than panels.
    fn plane(&self, factor: &Factor, target: &Target) -> Option<Plane> {
        let reduction = &self.contraction.reduction;
        let (mut factor, mut lanes) = (factor.clone(), self.lanes);
        if self.is_depthwise() {
            // It holds the lanes of one tile.
            lanes = Dim { counter: self.within[1], count: self.plane_lanes() };
            let is_whole = lanes.count >= self.lanes.count;
            let first = if is_whole { Poly::default() } else { self.lanes.counter.into() };
            let moved = &first + &lanes.counter.into();
            factor.polys_mut().for_each(|it| *it = substituted(it, self.lanes.counter, &moved));
        }
        let mut dims =
            [&self.outer(|varies| varies != [true; 2]), &[self.rows, lanes][..], reduction]
                .concat();
        dims.retain(|&dim| factor.varies(dim));
        let plane = Plane::new(&factor, &dims, Some(lanes))?;
        let is_wide = factor.varies(lanes);
        let suits = match self.method {
            Method::Plain | Method::Floats => !is_wide || plane.runs_along(lanes),
            Method::Quads if !self.is_depthwise() => false,
            Method::Bytes if self.is_depthwise() => {
                let is_by_pixel =
                    |&taps: &Dim| (1..=self.unit).contains(&stride(&plane.offset, taps));
                plane.runs_along(lanes) && reduction.last().is_some_and(is_by_pixel)
            }
            Method::Pairs | Method::Bytes | Method::Quads => {
                reduction.last().is_some_and(|&dim| plane.runs_along(dim))
            }
            _ => false,
        };
        let has_no_panel = is_wide && factor.varies(self.rows);
        let overlaps = plane.size < turns(&dims);
        let is_better = overlaps && !target.tiles.saves_memory;
        // Turning an image takes a step for each element, so each must serve several windows.
        let pays = overlaps || !is_wide || stride(&factor.element.offset(), lanes) == 1;
        (suits && pays && (is_better || has_no_panel || self.is_depthwise())).then_some(plane)
    }

    fn choose_steps(&mut self) {
        let reduction = &self.contraction.reduction;
        let offset = |side: usize| match &self.sources[side] {
            Source::Direct if !self.is_packed(side) => {
                Some(self.contraction.factors[side].element.offset())
            }
            Source::Plane(plane) => Some(plane.offset.clone()),
            _ => None,
        };
        self.steps = merged(reduction, &Vec::from_iter((0..2).filter_map(offset)));
        if let Some(last) = self.steps.last_mut() {
            last.count = rounded_up(last.count, self.depth);
        }
    }

    /// The loops along which one factor varies go outside those of the other, if it is copied
    /// for each tile or else is the larger.
    fn choose_levels(&mut self) {
        let factors = &self.contraction.factors;
        let wide = usize::from(factors[1].varies(self.lanes));
        let group = |side: usize, level| {
            let is_own = |varies: [bool; 2]| !varies[1 - side] && (varies[side] || side != wide);
            Vec::from_iter(self.outer(is_own).into_iter().map(Level::Repeat).chain([level]))
        };
        let mut groups = [group(1 - wide, Level::Rows), group(wide, Level::Lanes)];
        let is_panel = |side: usize| matches!(self.sources[side], Source::Panel);
        let size = |side: usize| {
            let own = self.contraction.parallel.iter().chain(&self.contraction.reduction);
            super::reach(&factors[side].element.offset(), &Vec::from_iter(own.copied())).high
        };
        if self.is_depthwise()
            || is_panel(wide)
            || (!is_panel(1 - wide) && size(wide) > size(1 - wide))
        {
            groups.swap(0, 1);
        }
        let shared =
            Vec::from_iter(self.outer(|varies| varies == [true; 2]).into_iter().map(Level::Repeat));
        let mut levels = [&shared[..], &groups[0], &groups[1]].concat();
        for (side, factor) in factors.iter().enumerate() {
            let needs = |level: &Level| match (&self.sources[side], level) {
                (Source::Plane(_), Level::Lanes) => self.is_depthwise(),
                (Source::Plane(_), _) => shared.contains(level),
                (_, Level::Repeat(dim)) => factor.varies(*dim),
                (_, Level::Rows) => factor.varies(self.rows) || !factor.varies(self.lanes),
                (_, Level::Lanes) => factor.varies(self.lanes),
                (_, Level::Stage(_)) => false,
            };
            if matches!(self.sources[side], Source::Plane(_) | Source::Panel) {
                levels.insert(
                    levels.iter().rposition(needs).map_or(0, |last| last + 1),
                    Level::Stage(side),
                );
            }
        }
        self.levels = levels;
    }
}
