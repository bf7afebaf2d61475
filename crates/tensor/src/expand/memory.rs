//! The ops of `bufferization`.

use plainc_ir::ops::{BufferFamily as F, Iteration, arith, memref, scf};
use plainc_ir::{Cursor, Type, Value};

use super::{Expansion, whole};
use crate::build::{Build, Size, shape_of};
use crate::{is_tensor, memref_type};

impl Expansion<'_, '_> {
    pub(super) fn bufferization(&mut self, family: F) -> Option<Vec<Value>> {
        let (ctx, operands) = (self.at.ctx, self.operands());
        let is_ranked = operands.iter().all(|&operand| ctx.shape(self.at.ty(operand)).is_some());
        Some(match (family, &operands[..]) {
            (F::AllocTensor, &[copied, ..]) if is_tensor(ctx, self.at.ty(copied)) => vec![copied],
            (F::AllocTensor, _) => {
                let (sizes, element) = (self.stated_sizes(0), self.at.shape(self.result()).1);
                vec![self.at.empty(&sizes, element)]
            }
            (F::DeallocTensor, _) => Vec::new(),
            (F::Materialize, &[source, target]) if is_tensor(ctx, self.at.ty(target)) => {
                vec![source]
            }
            (F::Dealloc, _) => self.dealloc(&operands),
            _ if !is_ranked => return None,
            (F::Materialize, &[source, target]) => self.copy(source, target),
            // The memref may change or be freed while the tensor is still needed.
            (F::ToTensor, &[source]) => {
                let (sizes, element) = (self.at.sizes(source), self.at.shape(source).1);
                let target = self.at.empty(&sizes, element);
                self.copy(source, target)
            }
            (F::Clone, &[source]) => vec![self.clone_buffer(source)],
            _ => return None,
        })
    }

    fn copy(&mut self, source: Value, target: Value) -> Vec<Value> {
        let (source, target) = (whole(self.at, source), whole(self.at, target));
        let loops = vec![Iteration::Parallel; target.1.len()];
        self.at.generic(&[source], &[target], &loops, |_, args| vec![args[0]]).collect()
    }

    fn clone_buffer(&mut self, source: Value) -> Value {
        let (sizes, element) = (self.at.sizes(source), self.at.shape(source).1);
        let ty = memref_type(self.at.ctx, Some(shape_of(&sizes)), element);
        let dynamic: Vec<Value> = sizes.into_iter().filter_map(Size::value).collect();
        let buffer = self.at.op(memref::ALLOC).operands(&dynamic).value(ty);
        self.at.op(memref::COPY).operands(&[source, buffer]).build();
        let stated = self.at.ty(self.result());
        self.at.memref_cast(buffer, stated)
    }

    /// Frees each buffer whose condition holds, once, unless it is retained.
    fn dealloc(&mut self, operands: &[Value]) -> Vec<Value> {
        let at = &mut *self.at;
        let (pairs, retained) = operands.split_at(operands.len() - at.body.results(self.op).len());
        let (memrefs, conditions) = pairs.split_at(pairs.len() / 2);
        let [addresses, retained] = [memrefs, retained].map(|memrefs| {
            let address = |&memref| {
                let op = at.op(memref::EXTRACT_ALIGNED_POINTER_AS_INDEX);
                op.operands(&[memref]).value(Type::INDEX)
            };
            memrefs.iter().map(address).collect::<Vec<_>>()
        });
        let [no, yes] = [0, 1].map(|truth| at.number(at.ctx.int_attr(truth, Type::I1)));
        let mut owned = vec![no; retained.len()];
        for (index, (&address, &condition)) in addresses.iter().zip(conditions).enumerate() {
            let is_same = |at: &mut Cursor, other: Value, condition: Value| {
                let same = at.compare_integers("eq", address, other);
                at.binary(arith::ANDI, same, condition)
            };
            let mut is_kept = no;
            for (owned, &other) in owned.iter_mut().zip(&retained) {
                let same = is_same(at, other, condition);
                *owned = at.binary(arith::ORI, *owned, same);
                is_kept = at.binary(arith::ORI, is_kept, same);
            }
            for (&earlier, &was_freed) in addresses[..index].iter().zip(conditions) {
                let same = is_same(at, earlier, was_freed);
                is_kept = at.binary(arith::ORI, is_kept, same);
            }
            let is_free = at.binary(arith::XORI, is_kept, yes);
            let frees = at.binary(arith::ANDI, is_free, condition);
            let then = at.region(&[], |at| {
                at.op(memref::DEALLOC).operands(&[memrefs[index]]).build();
                at.op(scf::YIELD).build();
            });
            let otherwise = at.body.create_region();
            at.op(scf::IF).operands(&[frees]).region(then).region(otherwise).build();
        }
        owned
    }
}
