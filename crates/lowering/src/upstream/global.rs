//! `memref.global` and `memref.get_global`.

use plainc_ir::ops::emitc;
use plainc_ir::{Attr, AttrKind, Attrs, Context, Dense, Item, Op, Type, Visibility, key};

use super::descriptor::{Descriptor, Index, Origin};
use super::function::Lowering;
use super::storage::ANY_ALIGNMENT;
use super::types::Form;
use super::{Outcome, Shared};

/// Turns a `memref.global` into an `emitc.global`.
pub(super) fn lower(shared: &Shared, item: &mut Item) -> Outcome {
    let ctx = shared.ctx;
    let form = shared.types.form(item.ty(ctx).unwrap_or(Type::NONE))?;
    let ty = stored_type(ctx, &form, item.has(key::CONSTANT))?;
    let mut attrs = Attrs::default();
    attrs.set(key::TYPE, ctx.type_attr(ty));
    let initial = item.attr(key::INITIAL_VALUE);
    if let Some(initial) = initial.and_then(|value| initial_value(ctx, value, &form)) {
        attrs.set(key::INITIAL_VALUE, initial);
    }
    match (initial, item.visibility) {
        (None, _) => attrs.set(key::EXTERN_SPECIFIER, ctx.unit_attr()),
        (Some(_), Visibility::Public) => attrs.set(key::PLAINC_HEADER, ctx.unit_attr()),
        (Some(_), _) => attrs.set(key::STATIC_SPECIFIER, ctx.unit_attr()),
    }
    let asked = item.attr(key::ALIGNMENT).and_then(|it| ctx.as_int(it)).unwrap_or(0);
    if let Some(alignment) = shared.alignment(form.element, asked).filter(|_| initial.is_some()) {
        attrs.set(key::PLAINC_ALIGN, alignment);
    }
    (item.kind, item.attrs) = (emitc::GLOBAL, attrs);
    Ok(())
}

/// The C type of a global. One of rank 0 is a plain variable, and an empty one has one element.
fn stored_type(ctx: &Context, form: &Form, is_constant: bool) -> Outcome<Type> {
    let element = if is_constant { ctx.const_of(form.element) } else { form.element };
    match &form.layout.sizes[..] {
        _ if !form.layout.is_identity => Err("a global must have the identity layout".into()),
        [] => Ok(element),
        sizes if sizes.contains(&0) => Ok(ctx.array([1], element)),
        sizes if form.array.is_some() => Ok(ctx.array(sizes, element)),
        _ => Err("the global is too large for a C array".into()),
    }
}

fn initial_value(ctx: &Context, value: Attr, form: &Form) -> Option<Attr> {
    let AttrKind::Dense(dense) = ctx.attr_kind(value) else { return None };
    let ((shape, given), element) = (ctx.shape(dense.ty)?, form.element);
    let first = dense.elements(ctx).next()?;
    let extended = |bits: u64| ctx.wrap_int(bits as i64, given);
    Some(match shape {
        [] if ctx.is_integer(element) => ctx.int_attr(extended(first), element),
        [] => ctx.attr(AttrKind::Float(first, element)),
        _ if given == element => value,
        _ => {
            let (size, count) = (ctx.byte_size(element)?, if dense.splat { 1 } else { usize::MAX });
            let bytes = |bits| extended(bits).to_le_bytes().into_iter().take(size);
            let bytes = dense.elements(ctx).take(count).flat_map(bytes).collect();
            let ty = ctx.tensor(shape, element);
            ctx.attr(AttrKind::Dense(Dense { ty, bytes, splat: dense.splat, resource: None }))
        }
    })
}

impl Shared<'_> {
    /// The alignment to declare an array of `element`s with, if its own will not do.
    pub(super) fn alignment(&self, element: Type, asked: i64) -> Option<Attr> {
        let may_be_viewed = element == Type::I8 && !self.survey.viewed.is_empty();
        let alignment = if may_be_viewed { asked.max(ANY_ALIGNMENT) } else { asked };
        let own = self.ctx.byte_size(element).unwrap_or(1) as i64;
        (alignment > own).then(|| self.ctx.int_attr(alignment, Type::I64))
    }
}

impl Lowering<'_> {
    pub(super) fn get_global(&mut self, op: Op) -> Outcome {
        let result = self.at.body.result(op);
        let name = self.at.body.attr(op, key::NAME).and_then(|it| self.ctx.as_symbol(it));
        let (Some(name), form) = (name, self.form_of(result)?) else { return Ok(()) };
        let is_constant = self.shared.survey.constants.contains(&(self.module, name));
        let mut base = self.at.global(name, stored_type(self.ctx, &form, is_constant)?);
        if form.layout.sizes.is_empty() {
            base = self.at.address_of(base);
        }
        let sizes = form.layout.sizes.iter().copied().map(Index::Static).collect();
        self.bind_memref(result, Descriptor::dense(base, form.element, sizes, Origin::Global))
    }
}
