//! Who may overwrite each buffer, and who frees it.

use cranelift_entity::entity_impl;
use plainc_ir::ops::{arith, memref};
use plainc_ir::{Op, OpSpec, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Lowering;
use crate::build::{Build, Size, Slice, add_lists};
use crate::fusion::Fate;
use crate::graph::Node;
use crate::{Outcome, buffer_type, refusal};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Buffer(u32);
entity_impl!(Buffer);

pub(super) struct BufferData {
    memref: Value,
    /// When the op that made it began, and when it was last read or written.
    born: usize,
    touched: usize,
}

/// Where a tensor is: in a memref of its shape, row-major and with no gaps.
#[derive(Clone, Copy)]
pub(super) struct Stored {
    pub(super) memref: Value,
    /// `None` for a parameter or a constant, which is never written.
    pub(super) buffer: Option<Buffer>,
}

/// The buffers that one block may overwrite.
#[derive(Clone, Default)]
pub(super) struct Holdings {
    held: FxHashMap<Buffer, Holding>,
    /// Those that have lost a tensor since the last [`Lowering::free_unused`].
    released: Vec<Buffer>,
    /// Memrefs that the program itself uses, to be freed when the block ends.
    pub(super) exposed: Vec<Value>,
}

#[derive(Clone, Copy)]
struct Holding {
    /// How many tensors in it are still needed.
    tensors: usize,
    /// The block must free it or give it away. Otherwise the op around it has lent it.
    is_owned: bool,
}

impl Holdings {
    /// Lets the block overwrite the buffer of `stored` once that tensor is done with.
    pub(super) fn lend(&mut self, stored: Stored) {
        let lent = Holding { tensors: 0, is_owned: false };
        stored.buffer.into_iter().for_each(|it| self.held.entry(it).or_insert(lent).tensors += 1);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.held.is_empty()
    }
}

impl Lowering<'_> {
    /// Where a stored tensor is. It is about to be read or written.
    pub(super) fn stored(&mut self, tensor: Value) -> Stored {
        if let Node::Constant(value) = *self.graph.node(tensor) {
            return Stored { memref: self.global(tensor, value), buffer: None };
        }
        let stored = self.places[&tensor];
        self.touch(stored);
        stored
    }

    fn touch(&mut self, stored: Stored) {
        stored.buffer.into_iter().for_each(|buffer| self.buffers[buffer].touched = self.clock);
    }

    pub(super) fn buffer_of(&self, tensor: Value) -> Option<Buffer> {
        self.places.get(&tensor)?.buffer
    }

    /// Puts `tensor` in a buffer that already counts it.
    pub(super) fn bind(&mut self, tensor: Value, stored: Stored) {
        self.at.body.inherit_hint(stored.memref, tensor);
        self.places.insert(tensor, stored);
        if self.liveness.unread.contains(&tensor) {
            self.release(stored);
        }
    }

    /// Counts one more tensor in a buffer.
    pub(super) fn retain(&mut self, stored: Stored) {
        let holding = stored.buffer.and_then(|buffer| self.holdings.held.get_mut(&buffer));
        holding.into_iter().for_each(|holding| holding.tensors += 1);
    }

    /// Counts one more tensor in the buffer of `tensor`.
    pub(super) fn hold(&mut self, tensor: Value) -> Stored {
        let stored = self.stored(tensor);
        self.retain(stored);
        stored
    }

    pub(super) fn release(&mut self, stored: Stored) {
        if let Some(buffer) = stored.buffer
            && let Some(holding) = self.holdings.held.get_mut(&buffer)
        {
            holding.tensors -= 1;
            self.holdings.released.push(buffer);
        }
    }

    /// Whether the current op may overwrite `buffer`, as nothing after it needs what is there.
    pub(super) fn is_spent(&self, buffer: Buffer) -> bool {
        self.holdings.held.get(&buffer).is_some_and(|holding| holding.tensors == 0)
    }

    fn is_owned(&self, buffer: Buffer) -> bool {
        self.holdings.held.get(&buffer).is_some_and(|holding| holding.is_owned)
    }

    pub(super) fn free_unused(&mut self) {
        for buffer in std::mem::take(&mut self.holdings.released) {
            if self.is_spent(buffer) && self.is_owned(buffer) {
                self.holdings.held.remove(&buffer);
                self.at.op(memref::DEALLOC).operands(&[self.buffers[buffer].memref]).build();
            }
        }
    }

    /// Takes charge of `memref`, with one tensor in it.
    pub(super) fn adopt(&mut self, memref: Value) -> Stored {
        let buffer =
            self.buffers.push(BufferData { memref, born: self.op_start, touched: self.clock });
        self.holdings.held.insert(buffer, Holding { tensors: 1, is_owned: true });
        Stored { memref, buffer: Some(buffer) }
    }

    /// The caller's memory for a result.
    pub(super) fn output(&mut self, memref: Value) -> Stored {
        Stored {
            memref,
            buffer: Some(self.buffers.push(BufferData { memref, born: 0, touched: 0 })),
        }
    }

    /// A new buffer for the elements of `tensor`.
    pub(super) fn allocate(&mut self, tensor: Value) -> Outcome<Stored> {
        let (ctx, ty) = (self.at.ctx, self.at.ty(tensor));
        if ctx.shape(ty).is_none() {
            return self.refuse("cannot copy a tensor of unknown rank");
        }
        let sizes: Vec<Value> =
            self.graph.sizes(tensor).iter().filter_map(|it| it.value()).collect();
        if self.options.needs_static_shapes && !sizes.is_empty() {
            let message =
                format!("needs memory for '{}', which --no-malloc cannot plan", ctx.show(ty));
            let error = refusal(ctx, self.at.body, self.op, message);
            return Err(Box::new(error.note("fix the sizes of the arguments with --input-shape")));
        }
        let memref = self.at.op(memref::ALLOC).operands(&sizes).value(buffer_type(ctx, ty));
        Ok(self.adopt(memref))
    }

    /// A new buffer with a copy of `tensor`.
    pub(super) fn copy_of(&mut self, tensor: Value) -> Outcome<Stored> {
        if self.fates[tensor] != Fate::Stored {
            return self.materialise(tensor);
        }
        let (source, target) = (self.stored(tensor), self.allocate(tensor)?);
        self.at.op(memref::COPY).operands(&[source.memref, target.memref]).build();
        Ok(target)
    }

    /// `tensor` in a buffer that may be overwritten: its own, or else a copy.
    pub(super) fn writable(&mut self, tensor: Value) -> Outcome<Stored> {
        match self.buffer_of(tensor).is_some_and(|buffer| self.is_spent(buffer)) {
            true => Ok(self.hold(tensor)),
            false => self.copy_of(tensor),
        }
    }

    /// `tensor` as a memref of type `ty`, which someone else must free. It is a copy unless its own
    /// buffer is done with, and is not among `kept`.
    pub(super) fn give_away(
        &mut self,
        tensor: Value,
        ty: Type,
        kept: &FxHashSet<Buffer>,
    ) -> Outcome<Value> {
        let is_free =
            |buffer| self.is_spent(buffer) && self.is_owned(buffer) && !kept.contains(&buffer);
        let stored = match self.buffer_of(tensor).is_some_and(is_free) {
            true => self.stored(tensor),
            false => self.copy_of(tensor)?,
        };
        stored.buffer.into_iter().for_each(|buffer| _ = self.holdings.held.remove(&buffer));
        Ok(self.at.memref_cast(stored.memref, buffer_type(self.at.ctx, ty)))
    }

    /// The elements of `source` in the shape of `tensor`.
    pub(super) fn reshaped(&mut self, source: Stored, tensor: Value) -> Stored {
        let (sizes, ty) = (self.graph.sizes(tensor), buffer_type(self.at.ctx, self.at.ty(tensor)));
        if self.at.ty(source.memref) == ty && self.at.ctx.element_count(ty).is_some() {
            return source;
        }
        let view = self.view(source.memref, sizes, ty);
        Stored { memref: self.at.with_lists(view, &[]), ..source }
    }

    /// `buffer`, which is as large as `tensor`, as the place for it.
    pub(super) fn reuse(&mut self, buffer: Buffer, tensor: Value) -> Stored {
        let whole = Stored { memref: self.buffers[buffer].memref, buffer: Some(buffer) };
        self.retain(whole);
        self.reshaped(whole, tensor)
    }

    /// The op that gives the buffer of `memref` as one of these sizes and this type.
    pub(super) fn view(&mut self, memref: Value, sizes: &[Size], ty: Type) -> OpSpec {
        let mut strides = vec![Size::Fixed(1); sizes.len()];
        for next in (1..sizes.len()).rev() {
            strides[next - 1] = self.at.size_op(arith::MULI, strides[next], sizes[next]);
        }
        let mut op = OpSpec::new(memref::REINTERPRET_CAST, self.at.loc);
        op.operands.push(memref);
        op.results.push(ty);
        let layout = Slice { offsets: vec![Size::Fixed(0)], sizes: sizes.to_vec(), strides };
        add_lists(self.at.ctx, &mut op, &layout.lists());
        op
    }

    /// Ends a block by putting each tensor into its target, all at once.
    pub(super) fn pass(&mut self, moves: &[(Value, Stored)]) -> Outcome {
        let mut sources = Vec::new();
        // For each buffer, the move that writes it and how many moves have yet to read it.
        let (mut writers, mut readers) = (FxHashMap::default(), FxHashMap::<_, usize>::default());
        for (number, &(tensor, target)) in moves.iter().enumerate() {
            let is_stored = self.fates[tensor] == Fate::Stored;
            let source = if is_stored { self.hold(tensor) } else { self.materialise(tensor)? };
            sources.push(source);
            if source.buffer != target.buffer {
                writers.insert(target.buffer, number);
                *readers.entry(source.buffer).or_default() += 1;
            }
        }
        let is_unread = |target: &Stored| !readers.contains_key(&target.buffer);
        let free = moves.iter().map(|it| it.1).filter(is_unread);
        let mut ready: Vec<usize> =
            free.rev().filter_map(|it| writers.remove(&it.buffer)).collect();
        let mut waiting = 0..moves.len();
        loop {
            let read = if let Some(number) = ready.pop() {
                let (source, target) = (sources[number], moves[number].1);
                if !self.redirect(source, target) {
                    self.at.op(memref::COPY).operands(&[source.memref, target.memref]).build();
                }
                self.touch(target);
                source
            } else if let Some(number) =
                waiting.find(|&it| writers.contains_key(&moves[it].1.buffer))
            {
                // The rest go round in cycles, and a copy breaks one.
                let old = std::mem::replace(&mut sources[number], self.copy_of(moves[number].0)?);
                self.release(old);
                old
            } else {
                break;
            };
            let left = readers.entry(read.buffer).or_insert(1);
            *left = left.saturating_sub(1);
            ready.extend(if *left == 0 { writers.remove(&read.buffer) } else { None });
        }
        sources.into_iter().for_each(|source| self.release(source));
        Ok(())
    }

    /// Has what was written to `source` written to `target` in the first place, if this block
    /// allocated it and has not needed `target` since. Says whether it did.
    fn redirect(&mut self, source: Stored, target: Stored) -> bool {
        let (Some(from), Some(to)) = (source.buffer, target.buffer) else { return false };
        let (ctx, whole) = (self.at.ctx, self.buffers[from].memref);
        let is_allocation = |&op: &Op| self.at.body.kind(op) == memref::ALLOC;
        let Some(allocation) = self.at.body.defining_op(whole).filter(is_allocation) else {
            return false;
        };
        if !self.is_owned(from) || self.buffers[to].touched >= self.buffers[from].born {
            return false;
        }
        let (ty, shape) = (self.at.ty(whole), self.at.shape(whole).0);
        let mut view = OpSpec::new(memref::CAST, self.at.loc);
        view.operands.push(target.memref);
        if ctx.element_count(ty).is_none() && source.memref != whole {
            return false;
        } else if ty == self.at.ty(target.memref) {
            self.renames.insert(whole, target.memref);
        } else if source.memref != whole {
            view = self.view(
                target.memref,
                &shape.iter().map(|&it| Size::Fixed(it)).collect::<Vec<_>>(),
                ty,
            );
        }
        self.at.body.set_kind(allocation, view.kind);
        self.at.body.set_operands(allocation, &view.operands);
        self.at.body.set_attrs(allocation, &view.attrs.0);
        if self.at.ty(source.memref) == self.at.ty(target.memref) {
            self.renames.insert(source.memref, target.memref);
        }
        self.holdings.held.remove(&from);
        true
    }
}
