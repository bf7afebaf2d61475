//! The ops that give another memref of the same buffer.

use plainc_ir::ops::{MemoryFamily as F, kept_dimensions, reassociation};
use plainc_ir::{AffineExpr, AttrKind, Op, Relation, Scalar, Sign, Type, Value, key};

use super::Lowering;
use super::arith::Known;
use super::descriptor::Index::{self, Dynamic, Static};
use super::descriptor::{Base, Descriptor, Origin, row_major};
use super::memory::advanced;
use crate::scalar::Number;
use crate::upstream::types::{Form, MAX_RANK};
use crate::upstream::{Outcome, Passing};

impl Lowering<'_> {
    pub(super) fn view(&mut self, op: Op, family: F) -> Outcome<Descriptor> {
        let operands = self.operands(op);
        let (source, form) = (self.memref(operands[0])?, self.form_of(self.at.body.result(op))?);
        if family == F::Reshape {
            return self.reshape(&source, operands[1], &form);
        }
        let mut operands = operands[1..].iter().copied();
        let mut list = |key| self.mixed(&self.ints(op, key), &mut operands);
        Ok(match family {
            F::Subview => {
                let slice = [key::STATIC_OFFSETS, key::STATIC_SIZES, key::STATIC_STRIDES].map(list);
                let kept = kept_dimensions(&self.ints(op, key::STATIC_SIZES), &form.layout.sizes);
                self.subview(&source, slice, &kept.unwrap_or_default())
            }
            F::Reinterpret => {
                let offset = list(key::STATIC_OFFSETS)[0];
                source.with(offset, list(key::STATIC_SIZES), Some(list(key::STATIC_STRIDES)))
            }
            F::Expand => {
                let sizes = list(key::STATIC_OUTPUT_SHAPE);
                self.expand(op, &source, sizes)
            }
            F::Collapse => self.collapse(op, &source),
            F::Transpose => self.transpose(op, &source),
            F::View => self.bytes_as(&source, &form, &mut operands)?,
            _ => self.cast(&source, &form)?,
        })
    }

    fn subview(
        &mut self,
        source: &Descriptor,
        slice: [Vec<Index>; 3],
        kept: &[usize],
    ) -> Descriptor {
        let [offsets, sizes, steps] = slice;
        let at = &mut self.at;
        let (offset, strides) = (source.position(&offsets, at), source.strides(at));
        let strides = kept.iter().map(|&it| strides[it].times(steps[it], at)).collect();
        source.with(offset, kept.iter().map(|&it| sizes[it]).collect(), Some(strides))
    }

    fn groups(&self, op: Op) -> Vec<std::ops::Range<usize>> {
        let groups = self.at.body.attr(op, key::REASSOCIATION);
        groups.and_then(|groups| reassociation(self.ctx, groups)).unwrap_or_default()
    }

    fn expand(&mut self, op: Op, source: &Descriptor, sizes: Vec<Index>) -> Descriptor {
        let strides = source.strides.as_ref().filter(|it| !it.is_empty()).map(|strides| {
            let groups = self.groups(op).into_iter().zip(strides);
            groups.flat_map(|(group, &it)| row_major(&sizes[group], it, &mut self.at)).collect()
        });
        source.with(source.offset, sizes, strides)
    }

    fn collapse(&mut self, op: Op, source: &Descriptor) -> Descriptor {
        let groups = self.groups(op);
        let size = |group| Index::product(&source.sizes[group], &mut self.at);
        let sizes = groups.iter().cloned().map(size).collect();
        let strides = source.strides.as_ref().map(|strides| {
            let stride = |group: std::ops::Range<usize>| {
                self.innermost_stride(&source.sizes[group.clone()], &strides[group])
            };
            groups.into_iter().map(stride).collect()
        });
        source.with(source.offset, sizes, strides)
    }

    /// The stride of the last of these dimensions whose size is not 1.
    fn innermost_stride(&mut self, sizes: &[Index], strides: &[Index]) -> Index {
        let at = &mut self.at;
        let mut dimensions = sizes.iter().zip(strides).filter(|it| *it.0 != Static(1));
        let first = dimensions.next().map_or(strides[0], |(_, &stride)| stride);
        dimensions.fold(first, |outer, (&size, &stride)| {
            let Dynamic(size) = size else { return stride };
            let one = Static(1).value(at);
            let is_unit = at.compare(Relation::Eq, size, one);
            let (outer, stride) = (outer.value(at), stride.value(at));
            Dynamic(at.conditional(is_unit, outer, stride))
        })
    }

    fn transpose(&mut self, op: Op, source: &Descriptor) -> Descriptor {
        let order = match self.at.body.attr(op, key::PERMUTATION).map(|it| self.ctx.attr_kind(it)) {
            Some(AttrKind::AffineMap(map)) => &map.results[..],
            _ => &[],
        };
        let permuted = |list: &[Index]| {
            let entry = |expr: &AffineExpr| match expr {
                AffineExpr::Dim(number) => Some(list[*number as usize]),
                _ => None,
            };
            order.iter().filter_map(entry).collect()
        };
        let strides = permuted(&source.strides(&mut self.at));
        source.with(source.offset, permuted(&source.sizes), Some(strides))
    }

    /// `operands` are a byte offset, and then the dynamic sizes.
    fn bytes_as(
        &mut self,
        bytes: &Descriptor,
        form: &Form,
        operands: &mut impl Iterator<Item = Value>,
    ) -> Outcome<Descriptor> {
        if !form.element.is_common() {
            return Err("bytes can be viewed only as floats, or integers of up to 64 bits".into());
        }
        let shift = operands.next().map_or(Static(0), |shift| self.index(shift));
        let buffer = bytes.elements(&mut self.at);
        let base = advanced(buffer, shift, &mut self.at);
        let origin = match bytes.origin {
            Origin::Heap | Origin::Unknown => Origin::Inside(buffer),
            known => known,
        };
        let view =
            Descriptor::dense(base, form.element, self.mixed(&form.layout.sizes, operands), origin);
        Ok(Descriptor { points_to: Base::Bytes, ..view })
    }

    /// The elements of `source`, with the sizes that the memref `shape` holds.
    fn reshape(&mut self, source: &Descriptor, shape: Value, form: &Form) -> Outcome<Descriptor> {
        let list = self.memref(shape)?;
        let number =
            self.types.number(self.ctx.shape(self.at.ty(shape)).map_or(Type::NONE, |it| it.1))?;
        let rank = match list.sizes[0] {
            Static(rank) if rank as usize <= form.layout.sizes.len() => rank,
            _ => {
                return Err(format!(
                    "the rank of a reshape must be static, and at most {MAX_RANK}"
                ));
            }
        };
        let size = |axis| {
            let size = Known::any(self.load(&list, &[Static(axis)]), number);
            Dynamic(self.compute(Scalar::IntResize(Sign::Signed), &[size], Number::INDEX).value)
        };
        let sizes = (0..rank).map(size).collect();
        self.cast(&source.with(source.offset, sizes, None), form)
    }

    fn cast(&mut self, source: &Descriptor, form: &Form) -> Outcome<Descriptor> {
        let mut cast = Descriptor { packed: None, ..source.clone() };
        let rank = form.layout.sizes.len();
        if rank < source.sizes.len() && form.passing == Passing::Unranked {
            return Err(format!("an unranked memref can have at most {MAX_RANK} dimensions"));
        }
        if rank != source.sizes.len() {
            let mut strides = source.strides(&mut self.at);
            strides.resize(rank, Static(1));
            cast.sizes.resize(rank, Static(1));
            cast.strides = Some(strides);
        }
        if form.passing != Passing::Unranked {
            cast.rank = Static(rank as i64);
        }
        Ok(cast)
    }
}
