//! The loop optimiser. It works on [`Tree`]s of loops over arrays, and knows no dialect.
//!
//! A caller lifts its loops into a tree, calls [`normalise`] and then [`schedule`], and writes the
//! tree as a function. Both keep every result's bits, unless an operation's [`Freedom`] says more.

mod blocks;
mod choose;
pub mod contraction;
mod cost;
mod dependence;
pub mod flat;
mod jam;
mod poly;
mod promote;
mod reorder;
mod schedule;
mod siblings;
mod solver;
mod sums;
mod target;
mod tidy;
mod tree;
pub mod visit;
mod windows;

pub use cost::wants_no_branch;
pub use poly::{Poly, Term};
pub use schedule::{normalise, schedule};
pub use target::{Primitives, Registers, Target, Tiles};
pub use tree::*;
