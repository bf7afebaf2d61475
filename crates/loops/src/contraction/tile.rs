//! The size of a tile: how many rows and lanes of sums are kept in registers.

use crate::Registers;

/// Some rows by some lanes of the output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tile {
    /// How many rows.
    pub rows: i64,
    /// How many lanes.
    pub lanes: i64,
}

/// Each ragged edge is another copy of the tile's code, which must save this share of the time.
const COPY_COST: f64 = 0.02;

/// A load costs about this much, where a product costs 1.
const LOAD_COST: f64 = 0.5;

/// A load across the lanes costs more, since it comes from further away or has to be widened.
const WIDE_LOAD_COST: f64 = 1.0;

/// The whole pieces and the rest that `count` falls into, each as how many there are and how long.
fn pieces(count: i64, size: i64) -> impl Iterator<Item = (i64, i64)> + Clone {
    [(count / size, size), (1, count % size)]
        .into_iter()
        .filter(|&(times, length)| times * length > 0)
}

impl Tile {
    /// The quickest tile for `whole`. It is a number of registers wide that `suits`.
    pub(super) fn choose(
        whole: Self,
        registers: Registers,
        suits: impl Fn(i64) -> bool,
    ) -> Option<Self> {
        let units = super::rounded_up(whole.lanes, registers.lanes) / registers.lanes;
        let step_cost = |rows: i64, units: i64| {
            (rows * units).max(registers.in_flight) as f64
                + LOAD_COST * rows as f64
                + WIDE_LOAD_COST * units as f64
        };
        let cost = |&(rows, width): &(i64, i64)| {
            let tiles = pieces(whole.rows, rows)
                .flat_map(|down| pieces(units, width).map(move |across| (down, across)));
            let copies = tiles.clone().count() as f64;
            let time: f64 = tiles
                .map(|(down, across)| (down.0 * across.0) as f64 * step_cost(down.1, across.1))
                .sum();
            time * (1.0 + COPY_COST * copies)
        };
        let widths = (1..=units.min(registers.sums)).filter(|&width| suits(width));
        let shapes = widths.flat_map(|width| {
            (1..=whole.rows.min(registers.sums / width)).map(move |rows| (rows, width))
        });
        let (rows, width) = shapes.min_by(|a, b| cost(a).total_cmp(&cost(b)))?;
        Some(Self { rows, lanes: width * registers.lanes })
    }
}
