//! Slices, which are read and written where they lie.

use plainc_ir::ops::{Layout, memref};
use plainc_ir::types::{DYNAMIC, builtin::MemRef};
use plainc_ir::{AttrKind, OpSpec, Value};

use super::Lowering;
use super::index::Index;
use crate::build::{Build, Slice, shape_of};
use crate::graph::Window;

impl Lowering<'_> {
    /// Where the element at `index` of a slice is in the whole.
    pub(super) fn through(&mut self, window: &Window, index: &[Index]) -> Vec<Index> {
        let mut whole: Vec<Index> = window.slice.offsets.iter().map(|&it| it.into()).collect();
        for (&dimension, index) in window.kept.iter().zip(index) {
            let offset = std::mem::take(&mut whole[dimension]);
            whole[dimension] = self.stepped(offset, index, window.slice.strides[dimension]);
        }
        whole
    }

    /// A memref and an index for the element at `index` of a slice of `whole`. Offsets that are not
    /// constant go into a subview before the nest, so that its subscripts have known bounds.
    pub(super) fn address(
        &mut self,
        whole: Value,
        window: &Window,
        index: &[Index],
    ) -> (Value, Vec<Index>) {
        let moves = window.slice.offsets.iter().any(|offset| offset.fixed().is_none());
        let Some(outside) = self.nest.outside.filter(|_| moves) else {
            return (whole, self.through(window, index));
        };
        let key = (whole, window.slice.clone());
        let view = self.nest.subviews.get(&key).copied().unwrap_or_else(|| {
            let view = self.in_block(outside, |this| this.subview(whole, &window.slice));
            *self.nest.subviews.entry(key).or_insert(view)
        });
        let mut inner = vec![Index::default(); window.slice.sizes.len()];
        window.kept.iter().zip(index).for_each(|(&dimension, it)| inner[dimension] = it.clone());
        (view, inner)
    }

    /// A slice of the memref `whole`, with all its dimensions.
    pub(super) fn subview(&mut self, whole: Value, slice: &Slice) -> Value {
        let (ctx, element) = (self.at.ctx, self.at.shape(whole).1);
        let strides = Layout::of(ctx, self.at.ty(whole)).into_iter().flat_map(|it| it.strides);
        let strides = strides.zip(shape_of(&slice.strides)).map(|(a, b)| Layout::product(a, b));
        let layout = Some(ctx.attr(AttrKind::Strided(strides.collect(), DYNAMIC)));
        let shape = Some(shape_of(&slice.sizes));
        let mut op = OpSpec::new(memref::SUBVIEW, self.at.loc);
        op.operands.push(whole);
        op.results.push(ctx.intern(MemRef { shape, element, layout, space: None }));
        self.at.with_lists(op, &slice.lists())
    }
}
