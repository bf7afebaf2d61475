//! The C types of numbers, memrefs and functions.

use std::sync::{Arc, RwLock};

use plainc_ir::ops::Layout;
use plainc_ir::types::DYNAMIC;
use plainc_ir::types::builtin::{Float, Function, Integer, MemRef, Signedness};
use plainc_ir::types::c::{Field, clean_name};
use plainc_ir::{Context, Type};
use rustc_hash::FxHashMap;

use super::{Outcome, Passing};
use crate::scalar::{self, Number};

/// The most dimensions that an unranked memref can have.
pub(super) const MAX_RANK: usize = 8;

/// The alignment that suits any element, and so any view of bytes.
pub(super) const ANY_ALIGNMENT: i64 = 16;

/// The most bits that an integer can have.
const MAX_WIDTH: u32 = 1 << 12;

/// The most elements that a C array type is given, so that it is valid on a 32-bit target too.
const MAX_ARRAY: u64 = (1 << 28) - 1;

/// Converts types.
#[derive(Clone, Copy)]
pub(super) struct Types<'a> {
    pub(super) ctx: &'a Context,
    /// What the tags of structs start with.
    pub(super) prefix: Option<&'a str>,
    pub(super) is_opencl: bool,
    /// Whether a `bf16` is held as its bits, and so needs nothing of the C compiler.
    pub(super) bf16_is_bits: bool,
    /// The forms worked out so far.
    pub(super) forms: &'a RwLock<FxHashMap<Type, Arc<Form>>>,
}

/// All that lowering needs of a memref type.
pub(super) struct Form {
    /// The C type of an element.
    pub(super) element: Type,
    /// What the tags of structs call it.
    pub(super) element_name: String,
    /// An unranked memref has [`MAX_RANK`] dimensions here, the last of which have size 1.
    pub(super) layout: Layout,
    pub(super) passing: Passing,
    /// The C array with the same shape and layout, if there is one.
    pub(super) array: Option<Type>,
}

impl Form {
    /// How many elements a buffer for it must have, if that is static.
    pub(super) fn extent(&self) -> Option<u64> {
        let Layout { sizes, strides, offset, is_identity } = &self.layout;
        let natural = |number: &i64| u64::try_from(*number).ok();
        if *is_identity {
            return sizes
                .iter()
                .try_fold(1_u64, |count, it| Some(count.saturating_mul(natural(it)?)));
        }
        sizes.iter().zip(strides).try_fold(natural(offset)? + 1, |end, (size, stride)| {
            end.checked_add(natural(size)?.saturating_sub(1).checked_mul(natural(stride)?)?)
        })
    }

    /// A pointer to the first row of the array, or else to an element.
    pub(super) fn pointer(&self, ctx: &Context) -> Type {
        self.array.and_then(|array| ctx.decayed(array)).unwrap_or(ctx.pointer(self.element))
    }
}

/// How a value of type `ty` crosses a function's boundary.
pub(super) fn passing(ctx: &Context, ty: Type) -> Passing {
    match ctx.is::<MemRef>(ty).then(|| Layout::of(ctx, ty)) {
        None => Passing::Value,
        Some(None) => Passing::Unranked,
        Some(Some(layout)) if !layout.is_identity => Passing::Strided,
        Some(Some(layout)) if layout.sizes.contains(&DYNAMIC) => Passing::Sized,
        Some(Some(_)) => Passing::Elements,
    }
}

impl Types<'_> {
    /// Whether values of `ty` have another type once lowered.
    pub(super) fn changes(self, ty: Type) -> bool {
        let ctx = self.ctx;
        match ctx.get::<Function>(ty) {
            _ if ty.is_common() => ty == Type::BF16 && self.bf16_is_bits,
            Some(it) => it.inputs.iter().chain(&it.results).any(|&part| self.changes(part)),
            None => ctx.is::<MemRef>(ty) || ctx.get(ty).is_some_and(is_odd_width),
        }
    }

    /// The type of a result or a stored value of type `ty`.
    pub(super) fn value(self, ty: Type) -> Outcome<Type> {
        let ctx = self.ctx;
        if !self.changes(ty) {
            if ctx.is::<Float>(ty) && !ty.is_common() { Err(self.unsupported(ty)) } else { Ok(ty) }
        } else if let Some(Function { inputs, results }) = ctx.get(ty) {
            let inputs: Outcome<Vec<_>> = inputs.iter().map(|&it| self.parameter(it)).collect();
            let results: Outcome<Vec<_>> = results.iter().map(|&it| self.value(it)).collect();
            Ok(ctx.function(inputs?, results?))
        } else if ctx.is::<MemRef>(ty) {
            self.whole(&*self.form(ty)?)
        } else {
            Ok(self.number(ty)?.ty)
        }
    }

    /// The type of a parameter of type `ty`.
    pub(super) fn parameter(self, ty: Type) -> Outcome<Type> {
        let array = if self.ctx.is::<MemRef>(ty) { self.form(ty)?.array } else { None };
        array.map_or_else(|| self.value(ty), Ok)
    }

    /// `ty`, which an op wants to compute with.
    pub(super) fn number(self, ty: Type) -> Outcome<Number> {
        match self.ctx.get::<Integer>(ty).map(|integer| integer.width) {
            _ if ty == Type::BF16 && self.bf16_is_bits => Ok(Number::BF16_BITS),
            None | Some(1..=64) if ty.is_common() => Ok(Number::of(self.ctx, ty)),
            Some(1..=64) => Ok(Number::of(self.ctx, ty)),
            Some(bits @ 65..=MAX_WIDTH) if !self.is_opencl => Ok(Number::wide(self.ctx, bits)),
            _ if self.ctx.bit_width(ty).is_some() => Err(self.unsupported(ty)),
            _ => Err(format!("cannot compute on '{}' here", self.ctx.show(ty))),
        }
    }

    /// The most bytes that a number of the lowered type `ty` has on any target.
    pub(super) fn size_of(self, ty: Type) -> Option<u64> {
        self.ctx.byte_size(ty).map(|size| size as u64).or_else(|| scalar::wide_size(self.ctx, ty))
    }

    /// The size of a buffer of this form, if that is static. It saturates.
    pub(super) fn bytes(self, form: &Form) -> Option<u64> {
        Some(form.extent()?.saturating_mul(self.size_of(form.element)?))
    }

    fn unsupported(self, ty: Type) -> String {
        format!("C has no type for '{}'", self.ctx.show(ty))
    }

    /// The form of the memref type `ty`.
    pub(super) fn form(self, ty: Type) -> Outcome<Arc<Form>> {
        if let Some(known) = self.forms.read().ok().and_then(|forms| forms.get(&ty).cloned()) {
            return Ok(known);
        }
        let form = Arc::new(self.new_form(ty)?);
        if let Ok(mut forms) = self.forms.write() {
            forms.insert(ty, form.clone());
        }
        Ok(form)
    }

    fn new_form(self, ty: Type) -> Outcome<Form> {
        let ctx = self.ctx;
        let memref = ctx.get::<MemRef>(ty).ok_or_else(|| self.unsupported(ty))?;
        if self.is_opencl {
            return Err(
                "a memref cannot be printed as OpenCL: use a pointer with an address space".into(),
            );
        }
        let element = self.value(memref.element)?;
        if !ctx.is_emitc_type(element) || ctx.shape(element).is_some() {
            return Err(format!("C has no type for the elements of '{}'", ctx.show(ty)));
        }
        let dynamic = || vec![DYNAMIC; MAX_RANK];
        let layout = match memref.shape {
            None => {
                Layout { sizes: dynamic(), strides: dynamic(), offset: DYNAMIC, is_identity: false }
            }
            Some(_) => Layout::of(ctx, ty).ok_or_else(|| {
                let ty = ctx.show(ty);
                format!("the layout of '{ty}' has no strides; run 'mlir-opt --normalize-memrefs'")
            })?,
        };
        let passing = passing(ctx, ty);
        let is_array = passing == Passing::Elements
            && !layout.sizes.is_empty()
            && ctx.element_count(ty).is_some_and(|count| (1..=MAX_ARRAY).contains(&count));
        let array = is_array.then(|| ctx.array(layout.sizes.clone(), element));
        let is_disguised =
            memref.element == Type::BF16 || scalar::wide_size(ctx, element).is_some();
        let element_name = ctx.show(if is_disguised { memref.element } else { element });
        Ok(Form { element, element_name, layout, passing, array })
    }

    /// The type of a memref as one C value: a pointer to its elements, or a descriptor struct.
    pub(super) fn whole(self, form: &Form) -> Outcome<Type> {
        let (ctx, rank) = (self.ctx, form.layout.sizes.len());
        let kind = match form.passing {
            Passing::Value | Passing::Elements | Passing::Array => {
                return Ok(ctx.pointer(form.element));
            }
            Passing::Sized => format!("memref_{rank}d"),
            Passing::Strided => format!("strided_{rank}d"),
            Passing::Unranked => "unranked".into(),
        };
        let tag = format!("{kind}_{}", form.element_name);
        let has_strides = form.passing != Passing::Sized;
        let fields = [
            ("data", ctx.pointer(form.element), true),
            ("rank", Type::INDEX, form.passing == Passing::Unranked),
            ("offset", Type::PTRDIFF_T, has_strides),
            ("sizes", ctx.array([rank as i64], Type::INDEX), rank > 0),
            ("strides", ctx.array([rank as i64], Type::PTRDIFF_T), has_strides && rank > 0),
        ];
        let fields = fields.into_iter().filter(|field| field.2);
        self.structure(&tag, fields.map(|(name, ty, _)| (name, ty)))
    }

    /// The struct with these fields, whose tag is the prefix and the words of `tag`.
    pub(super) fn structure<'f>(
        self,
        tag: &str,
        fields: impl IntoIterator<Item = (&'f str, Type)>,
    ) -> Outcome<Type> {
        let ctx = self.ctx;
        let fields = fields.into_iter().map(|(name, ty)| Field { name: name.into(), ty }).collect();
        let ty =
            ctx.named_struct(&clean_name(&format!("{}_{tag}", self.prefix.unwrap_or_default())));
        ctx.define_struct(ty, fields).map_err(|error| error.to_string())?;
        Ok(ty)
    }
}

fn is_odd_width(integer: &Integer) -> bool {
    (integer.signedness == Signedness::Signless || integer.width > 64)
        && !matches!(integer.width, 1 | 8 | 16 | 32 | 64)
}
