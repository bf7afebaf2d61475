//! `memref.get_global`.

use plainc_ir::{Op, Type, key};

use super::Lowering;
use super::descriptor::{Base, Descriptor, Index, Origin};
use crate::support::Calls;
use crate::upstream::constants::{Storage, stored_type};
use crate::upstream::{Outcome, helpers};

impl Lowering<'_> {
    pub(super) fn get_global(&mut self, op: Op) -> Outcome {
        let (ctx, result) = (self.ctx, self.at.body.result(op));
        let name = self.at.body.attr(op, key::NAME).and_then(|it| ctx.as_symbol(it));
        let (Some(name), form) = (name, self.form_of(result)?) else { return Ok(()) };
        let storage = self.shared.constants.storage(Some(name));
        let pointer = ctx.pointer(ctx.const_of(form.element));
        let base = if let Some((Storage::Filed(offset), weights)) =
            Some(storage).zip(self.frame.weights)
        {
            let offset = Index::Static(offset as i64).value(&mut self.at);
            let bytes = self.at.helper(helpers::WEIGHTS, &[weights, offset]);
            let bytes = bytes.value(ctx.pointer(ctx.const_of(Type::VOID)));
            let elements = self.at.cast(bytes, pointer);
            self.at.named(elements, ctx.text(name))
        } else {
            let global = self.at.global(name, stored_type(ctx, &form, storage)?);
            if form.layout.sizes.is_empty() { self.at.address_of(global) } else { global }
        };
        let sizes = form.layout.sizes.iter().copied().map(Index::Static).collect();
        let mut global = Descriptor::dense(base, form.element, sizes, Origin::Global);
        if matches!(storage, Storage::Weights | Storage::Filed(_)) {
            global.points_to = Base::Element;
        }
        self.bind_memref(result, global)
    }
}
