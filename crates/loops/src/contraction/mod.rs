//! Contractions: nests that add up products, as matrix products and convolutions do.
//!
//! One is known by the shape of its nest alone. [`recognise`] reads a tree as a [`Contraction`],
//! and [`Plan::new`] decides how a target works it out in tiles, and packs its weights.

mod choices;
mod fold;
mod graph;
mod overlap;
mod pack;
mod pixels;
mod plan;
mod recognise;
mod requantise;
mod stage;
mod tile;
mod trace;

pub use graph::{Element, Graph, Kind, Node, NodeId};
pub use pack::Packed;
use plainc_ir::range::Range;
use plainc_ir::{Attr, Context, Dense, Type, Value};
pub use plan::{Level, Method, Plan, Source};
pub use recognise::recognise;
pub use stage::{Plane, PlaneAxis};
pub use tile::Tile;

use crate::{Loop, Poly, mentions, slope};

/// `output = result(sum)`, where the sum is of the products of two factors.
#[derive(Clone, Debug)]
pub struct Contraction<'c> {
    /// Loops around all the rest, whose bounds are known only at run time. They have no bodies.
    pub repeats: Vec<Loop>,
    /// The loops over the output, with the one that moves through it fastest last.
    pub parallel: Vec<Dim>,
    /// The loops of the sum, outermost first.
    pub reduction: Vec<Dim>,
    /// What is multiplied. If one is constant, it is the second.
    pub factors: [Factor<'c>; 2],
    /// Where the result goes.
    pub output: Element,
    /// All that is worked out around the sum.
    pub graph: Graph,
    /// What a sum of floats starts from. Integers start from 0, and `result` adds the rest.
    pub initial: Option<NodeId>,
    /// The node that stands for the sum.
    pub sum: NodeId,
    /// What is stored.
    pub result: NodeId,
    /// Whether a product need not be rounded before it is added.
    pub may_fuse: bool,
    /// The parallel loops along which the second factor varies. [`Kind::PerChannel`] has an entry
    /// for each turn of them.
    pub channels: Vec<Dim>,
}

/// A loop from 0, by 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dim {
    /// Its counter.
    pub counter: Value,
    /// How often it turns.
    pub count: i64,
}

/// `(inside ? element : padding) - zero_point`.
#[derive(Clone, Debug)]
pub struct Factor<'c> {
    /// What is read.
    pub element: Element,
    /// The type that it has in memory.
    pub stored: Type,
    /// Whether that is an integer without a sign.
    pub is_unsigned: bool,
    /// It is inside where all of these are at least zero.
    pub guards: Vec<Poly>,
    /// A number of the stored type, if there are guards.
    pub padding: Option<Attr>,
    /// Always 0 for floats.
    pub zero_point: i64,
    /// All of its array, if that is constant and where it is read is known when translating.
    pub contents: Option<&'c Dense>,
}

impl Factor<'_> {
    /// Where it is read, and where it is inside.
    pub fn polys(&self) -> Vec<Poly> {
        [vec![self.element.offset()], self.guards.clone()].concat()
    }

    /// Its subscripts and its guards.
    fn polys_mut(&mut self) -> impl Iterator<Item = &mut Poly> {
        self.element.subscripts.iter_mut().map(|it| &mut it.0).chain(&mut self.guards)
    }

    /// Whether it can differ between the turns of `dim`.
    pub fn varies(&self, dim: Dim) -> bool {
        self.polys().iter().any(|poly| mentions(poly, dim.counter))
    }

    /// The values that it can have, if it is an integer of at most 32 bits.
    pub fn range(&self, ctx: &Context) -> Range {
        let bits = ctx.bit_width(self.stored).unwrap_or(u32::BITS).min(u32::BITS);
        let sign =
            if self.is_unsigned { plainc_ir::Sign::Unsigned } else { plainc_ir::Sign::Signed };
        let stored = Range::of_bits(bits, sign);
        Range::new(stored.low - self.zero_point, stored.high - self.zero_point)
    }

    /// The zero point with which a stored byte is from 0 to 255.
    pub fn unsigned_zero_point(&self) -> i64 {
        if self.is_unsigned { 0 } else { i8::MIN.into() }
    }

    /// Its value where the stored integer has these bits. A float's bits stay as they are.
    pub fn value_of(&self, ctx: &Context, bits: i64) -> i64 {
        match ctx.bit_width(self.stored) {
            _ if !ctx.is_integer(self.stored) => bits,
            Some(width) if self.is_unsigned => (bits & ((1 << width) - 1)) - self.zero_point,
            _ => ctx.wrap_int(bits, self.stored) - self.zero_point,
        }
    }
}

/// How much `poly` grows with each turn of `dim`.
pub fn stride(poly: &Poly, dim: Dim) -> i64 {
    slope(poly, dim.counter).constant
}

/// How often the innermost of `dims` turns in all.
pub fn turns(dims: &[Dim]) -> i64 {
    dims.iter().map(|dim| dim.count).product()
}

/// The number of the turn that nested `dims` are in.
pub fn flattened(dims: &[Dim]) -> Poly {
    dims.iter().fold(Poly::default(), |outer, dim| &outer.scaled(dim.count) + &dim.counter.into())
}

/// `dims`, with a loop made part of the next wherever all `polys` run straight on from one to the
/// other. The counters that are left out must then be taken as 0.
pub fn merged(dims: &[Dim], polys: &[Poly]) -> Vec<Dim> {
    let mut kept: Vec<Dim> = Vec::new();
    for &outer in dims.iter().rev() {
        let runs_on = |inner: Dim| {
            polys
                .iter()
                .all(|it| Some(stride(it, outer)) == stride(it, inner).checked_mul(inner.count))
        };
        match kept.last_mut() {
            Some(inner) if runs_on(*inner) => inner.count *= outer.count,
            _ => kept.push(outer),
        }
    }
    kept.reverse();
    kept
}

/// What `dims` add to `poly` in each of their turns, in order.
fn offsets(poly: &Poly, dims: &[Dim]) -> Vec<i64> {
    dims.iter().fold(vec![0], |outer, &dim| {
        let step = stride(poly, dim);
        outer.iter().flat_map(|start| (0..dim.count).map(move |turn| start + turn * step)).collect()
    })
}

/// The least and the most that `dims` add to `poly`.
pub fn reach(poly: &Poly, dims: &[Dim]) -> Range {
    dims.iter().fold(Range::exactly(0), |sum, &dim| {
        let distance = stride(poly, dim).saturating_mul(dim.count - 1);
        Range::new(
            sum.low.saturating_add(distance.min(0)),
            sum.high.saturating_add(distance.max(0)),
        )
    })
}

/// `poly` where the counters of `dims` are 0.
pub fn without(poly: &Poly, dims: &[Dim]) -> Poly {
    let part = |dim: &Dim| Poly::from(dim.counter).scaled(stride(poly, *dim));
    dims.iter().fold(poly.clone(), |rest, dim| &rest - &part(dim))
}

/// `count` rounded up to a multiple of `unit`.
pub fn rounded_up(count: i64, unit: i64) -> i64 {
    (count + unit - 1) / unit * unit
}

/// The bits of the element `index` of `dense`, whose elements are `size` bytes long. Outside the
/// array, which the source may not read, they are 0.
fn bits_at(dense: &Dense, size: usize, index: i64) -> i64 {
    let start = if dense.splat {
        Some(0)
    } else {
        usize::try_from(index).ok().and_then(|it| it.checked_mul(size))
    };
    let mut bits = [0; size_of::<i64>()];
    if let Some(bytes) = start.and_then(|start| dense.bytes.get(start..)?.get(..size)) {
        bits[..size].copy_from_slice(bytes);
    }
    i64::from_le_bytes(bits)
}
