//! Removes the channels of integer networks that make no difference to the result.
//!
//! A channel belongs to an *axis*: all the dimensions of tensors, and loops of ops, that one index
//! runs through. An axis usually starts at the outputs of one convolution, passes through rescales,
//! depthwise layers and pools, and ends in the sums of the next. A channel can go if each product
//! that it gives to those sums is a known number, which is then added to the bias. So its weights
//! may be zero, or its own value constant.
//!
//! Floats are left alone: even a weight of zero passes on a NaN or an infinity.

mod axes;
mod narrow;
mod products;
mod ranges;

use plainc_ir::Body;
use rustc_hash::FxHashMap;

use super::Survey;
use crate::Outcome;
use axes::{Axes, Axis, Member};
use products::{Product, Products};

/// Which channels stay, on each axis that loses some.
struct Choice {
    axes: Axes,
    kept: FxHashMap<Axis, Vec<bool>>,
}

impl Choice {
    /// Whether each index of `member` stays, unless all do.
    fn mask(&self, member: Member) -> Option<&[bool]> {
        self.kept.get(&self.axes.of(member)?).map(Vec::as_slice)
    }
}

/// The entry for `index` of a list that repeats along its axis.
fn repeated<T: Copy>(list: &[T], index: usize) -> T {
    list[index % list.len()]
}

impl Survey<'_> {
    pub(super) fn remove_dead_channels(&mut self) -> Outcome {
        let mut ops = Vec::new();
        if self.graph.generics.values().any(|generic| self.factors(generic).is_some()) {
            self.at.body.walk(Body::ROOT, &mut |op| ops.push(op));
        }
        let products = self.products(&ops);
        let mut choice = Choice { axes: self.axes(&ops, &products), kept: FxHashMap::default() };
        let in_order: Vec<&Product> = ops.iter().filter_map(|op| products.get(op)).collect();
        choose(&mut choice, &in_order, self.options.channel_multiple);
        if choice.kept.is_empty() { Ok(()) } else { self.narrow(Body::ROOT, &choice, &products) }
    }
}

/// Goes from the last product to the first, so that a channel which only feeds dead ones is dead.
fn choose(choice: &mut Choice, products: &[&Product], multiple: usize) {
    let mut readers: FxHashMap<Axis, usize> = FxHashMap::default();
    for (_, axis) in products.iter().flat_map(|product| product.summed_axes(&choice.axes)) {
        *readers.entry(axis).or_default() += 1;
    }
    let mut needed: FxHashMap<Axis, Vec<bool>> = FxHashMap::default();
    for product in products.iter().rev() {
        for (dimension, axis) in product.summed_axes(&choice.axes) {
            let mut mask = needed.remove(&axis).unwrap_or(vec![false; choice.axes.channels(axis)]);
            product.mark_needed(dimension, choice, &mut mask);
            if *readers.entry(axis).and_modify(|left| *left -= 1).or_default() > 0 {
                needed.insert(axis, mask);
            } else if round_up(&mut mask, multiple) {
                choice.kept.insert(axis, mask);
            }
        }
    }
}

/// Keeps dead channels until a multiple stay, and at least one. Says whether any still go.
fn round_up(kept: &mut [bool], multiple: usize) -> bool {
    let count = kept.iter().filter(|&&stays| stays).count();
    let spare = count.max(1).next_multiple_of(multiple.max(1)) - count;
    kept.iter_mut().filter(|stays| !**stays).take(spare).for_each(|stays| *stays = true);
    kept.contains(&false)
}
