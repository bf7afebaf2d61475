//! `memref.alloc`, `memref.alloca`, `memref.realloc` and `memref.dealloc`.
//!
//! A buffer that has a place in the [memory plan](crate::upstream::memory_plan) is a pointer into that. Any
//! other `alloca` of a fixed size is a local array. One that cannot be,
//! because its size is dynamic or large or because it may outlive a turn of its loop, goes on the
//! heap, in a list that is released where its scope ends. What an entry point and its callees
//! allocate is in one such list too, so that a failure can release it.

use plainc_ir::ops::memref;
use plainc_ir::types::builtin::MemRef;
use plainc_ir::{
    AttrKind, Block, Body, Cursor, Dense, Op, Region, Relation, Scalar, Sign, Type, Value, key,
};

use super::Lowering;
use super::descriptor::Index::{self, Dynamic, Static};
use super::descriptor::{Base, Descriptor, Origin};
use crate::scalar::Number;
use crate::support::Calls;
use crate::upstream::convention::Kind;
use crate::upstream::memory_plan::{Step, ends_allocas};
use crate::upstream::types::{ANY_ALIGNMENT, Form};
use crate::upstream::{Outcome, helpers};

/// How many bytes of `alloca`s one function may keep on the stack.
const STACK_BYTES: u64 = 128 << 10;

/// The same for a recursive function, whose every call pays for them all.
const RECURSIVE_STACK_BYTES: u64 = 512;

/// The same where there is no heap to use instead.
const NO_HEAP_STACK_BYTES: u64 = 256 << 20;

/// An `alloca` of up to this many bytes is declared, and so zeroed, where it stands.
const SCOPED_BYTES: u64 = 256;

/// What an element whose size is not known counts for on the stack.
const UNKNOWN_ELEMENT_BYTES: u64 = 64;

/// The storage of a function.
pub(super) struct Frame {
    /// Ops that go at the top of the function.
    prologue: Block,
    stack_bytes: u64,
    /// The function's own scope, and then each open one inside it.
    scopes: Vec<Scope>,
    /// The lists of the scopes that have ended.
    ended: Vec<Value>,
    /// The blocks that return.
    pub(super) exits: Vec<Block>,
    pub(super) weights: Option<Value>,
    /// The start of its memory plan.
    pub(super) scratch: Option<Value>,
    /// The block that it took from the heap for that.
    pub(super) owned_arena: Option<Value>,
    /// The entry point's list of heap buffers. In any other function, its address.
    pub(super) heap: Option<Value>,
}

struct Scope {
    /// The variable that lists its temporaries, once it has any.
    list: Option<Value>,
    /// The op that ends it.
    end: Step,
    /// Whether its `alloca`s end with it even if they are stored in memory.
    is_final: bool,
}

impl Frame {
    pub(super) fn new(body: &mut Body) -> Self {
        let (stack_bytes, ended, exits, weights, scratch, owned_arena, heap) = Default::default();
        let scopes = vec![Scope { list: None, end: Step::MAX, is_final: true }];
        let prologue = body.create_block();
        Self { prologue, stack_bytes, scopes, ended, exits, weights, scratch, owned_arena, heap }
    }
}

/// Scopes.
impl Lowering<'_> {
    /// As [`Lowering::inline`], for a region of `op` that ends the `alloca`s used only in it.
    pub(super) fn scope(&mut self, op: Op, region: Region) -> Outcome<Vec<Value>> {
        let body = &*self.at.body;
        let end = body.terminator(body.blocks(region)[0]).map_or(0, |end| self.flow.step(end));
        self.frame.scopes.push(Scope { list: None, end, is_final: ends_allocas(body.kind(op)) });
        let yielded = self.inline(region)?;
        if let Some(list) = self.frame.scopes.pop().and_then(|scope| scope.list) {
            self.release(list);
            self.frame.ended.push(list);
        }
        Ok(yielded)
    }

    fn release(&mut self, list: Value) {
        let list = self.at.address_of(list);
        self.at.helper(helpers::RELEASE_TEMPORARIES, &[list]).build();
    }

    /// Puts the prologue in place, and releases what the function holds before each return.
    pub(super) fn close_frame(&mut self) {
        let (kind, mut exits) = (self.convention.kind, std::mem::take(&mut self.frame.exits));
        let mut lists = Vec::from_iter(self.frame.scopes[0].list);
        // A failure leaves from inside any scope.
        lists.extend(self.frame.ended.iter().filter(|_| kind.returns_status()));
        let heap = self.frame.heap.filter(|_| kind == Kind::Entry);
        let has_cleanup = !lists.is_empty() || heap.or(self.frame.owned_arena).is_some();
        if has_cleanup && kind.returns_status() && exits.len() > 1 {
            exits = vec![self.join_exits(&exits)];
        }
        for exit in exits {
            self.at.block = exit;
            let Some(end) = self.at.body.ops_mut(exit).pop() else { continue };
            lists.iter().for_each(|&list| self.release(list));
            if heap.is_some() {
                self.release_heap(end);
            }
            if let Some(arena) = self.frame.owned_arena {
                self.at.helper(helpers::FREE, &[arena]).build();
            }
            self.at.keep(end);
        }
        let prologue = std::mem::take(self.at.body.ops_mut(self.frame.prologue));
        let entry = self.at.body.entry();
        self.at.body.ops_mut(entry).splice(..0, prologue);
    }

    /// Frees an entry point's buffers before its return `end`, unless some may outlive the call.
    fn release_heap(&mut self, end: Op) {
        let heap = self.heap_list();
        let release =
            |at: &mut Cursor| _ = at.helper(helpers::RELEASE_TEMPORARIES, &[heap]).build();
        let gives_memref = |(output, &ty)| {
            matches!(output, &super::boundary::Output::Value(_)) && self.ctx.is::<MemRef>(ty)
        };
        if self.shared.survey.stores_memrefs
            || self.outputs.iter().zip(&self.source.results).any(gives_memref)
        {
            let (status, success) = (self.at.body.operands(end)[0], self.success());
            let has_failed = self.at.compare(Relation::Ne, status, success);
            self.at.when(has_failed, release);
        } else {
            release(&mut self.at);
        }
    }

    fn prologue(&mut self) -> Cursor<'_> {
        Cursor { loc: self.at.loc, ..Cursor::new(self.ctx, self.at.body, self.frame.prologue) }
    }

    fn new_list(&mut self, name: &str) -> Value {
        let mut at = self.prologue();
        let list = at.variable(at.ctx.pointer(Type::VOID), Some(at.ctx.opaque_attr("NULL")));
        at.named(list, name)
    }

    /// The address of the list of temporaries of the open scope at `depth`.
    fn temporaries(&mut self, depth: usize) -> Value {
        let list = self.frame.scopes[depth].list.unwrap_or_else(|| self.new_list("temporaries"));
        self.frame.scopes[depth].list = Some(list);
        self.at.address_of(list)
    }

    /// The address of the entry point's list of heap buffers.
    pub(super) fn heap_list(&mut self) -> Value {
        let heap = self.frame.heap.unwrap_or_else(|| self.new_list("heap"));
        self.frame.heap = Some(heap);
        if self.convention.kind == Kind::Entry { self.at.address_of(heap) } else { heap }
    }
}

/// Buffers.
impl Lowering<'_> {
    /// The memory that the plan has for `op`, if any.
    pub(super) fn planned(&mut self, op: Op) -> Outcome<Option<Value>> {
        let Some(place) = self.plan.places.get(&op) else { return Ok(None) };
        let bytes = self.ctx.pointer(Type::VOID);
        let Some(scratch) = self.frame.scratch else {
            // Nothing in the plan is ever used.
            return Ok(Some(self.at.constant(self.ctx.opaque_attr("NULL"), bytes)));
        };
        let offset = self.at.int(place.offset as i64, Type::INDEX);
        let first = self.at.helper(helpers::PLACE, &[scratch, offset]).value(bytes);
        let (size, mut taken) = (self.at.int(place.size as i64, Type::INDEX), None);
        for &holder in &place.holders {
            let args = [first, size, self.single(holder)];
            let slot = self.at.helper(helpers::SLOT, &args).value(Type::U64);
            taken =
                Some(taken.map_or(slot, |it| {
                    self.at.binary(plainc_ir::ops::emitc::BITWISE_OR, it, slot)
                }));
        }
        let free = |taken| self.at.helper(helpers::FREE_SLOT, &[first, size, taken]).value(bytes);
        Ok(Some(taken.map_or(first, free)))
    }

    /// Room from the heap for as many `element`s as the product of `extent`.
    pub(super) fn allocate(
        &mut self,
        element: Type,
        extent: &[Index],
        alignment: i64,
    ) -> Outcome<Value> {
        let list = self.convention.kind.returns_status().then(|| self.heap_list());
        self.allocate_in(list, element, extent, alignment)
    }

    fn allocate_in(
        &mut self,
        list: Option<Value>,
        element: Type,
        extent: &[Index],
        alignment: i64,
    ) -> Outcome<Value> {
        if self.shared.options.no_malloc {
            return Err("this needs the heap, which --no-malloc forbids".into());
        }
        let mut args = Vec::from_iter(list);
        args.extend([self.element_count(extent), self.size_of(element)]);
        args.push(self.at.int(alignment.max(ANY_ALIGNMENT), Type::INDEX));
        let can_fail = self.convention.kind.returns_status();
        let helper = match list {
            Some(_) if can_fail => helpers::TRY_TEMPORARY,
            Some(_) => helpers::TEMPORARY,
            None => helpers::ALLOCATE,
        };
        let buffer = self.at.helper(helper, &args).value(self.ctx.pointer(Type::VOID));
        if !can_fail {
            return Ok(buffer);
        }
        let buffer = self.at.cast(buffer, self.ctx.pointer(element));
        self.require_memory(buffer);
        Ok(buffer)
    }

    /// The product of `factors`, which saturates at 64 bits.
    pub(super) fn element_count(&mut self, factors: &[Index]) -> Value {
        let (at, mut known, mut values) = (&mut self.at, 1_u64, Vec::new());
        for &factor in factors {
            match factor {
                Static(factor) => known = known.saturating_mul(factor as u64),
                Dynamic(factor) => values.push(factor),
            }
        }
        if known != 1 || values.is_empty() {
            values.push(at.int(known as i64, Type::U64));
        }
        let times = |a, &b| at.helper(helpers::TIMES, &[a, b]).value(Type::U64);
        values[1..].iter().fold(values[0], times)
    }

    /// The buffer that an `alloc`, an `alloca` or a `realloc` makes. `sizes` are its dynamic ones.
    pub(super) fn new_buffer(&mut self, op: Op, sizes: &[Value]) -> Outcome {
        let result = self.at.body.result(op);
        let (form, alignment) = (self.form_of(result)?, self.int(op, key::ALIGNMENT));
        let sizes = self.mixed(&form.layout.sizes, &mut sizes.iter().copied());
        let extent = match form.extent().and_then(|count| i64::try_from(count).ok()) {
            _ if form.layout.is_identity => sizes.clone(),
            Some(count) => vec![Static(count)],
            None => return Err("a new buffer with a layout needs it static and ascending".into()),
        };
        self.name_after_layer(op);
        let (base, origin) = match self.planned(op)? {
            Some(bytes) => (self.at.cast(bytes, self.ctx.pointer(form.element)), Origin::Given),
            None if self.at.body.kind(op) == memref::ALLOCA => {
                (self.alloca(op, &form, &extent, alignment)?, Origin::Local)
            }
            None => (self.allocate(form.element, &extent, alignment)?, Origin::Heap),
        };
        let mut buffer = Descriptor::dense(base, form.element, sizes, origin);
        buffer.strides = Some(form.layout.strides.iter().copied().map(Static).collect());
        if self.at.ty(base) == self.ctx.pointer(form.element) {
            buffer.points_to = Base::Element;
        }
        self.bind_memref(result, buffer)
    }

    /// Names a planned buffer that has no name after the function that fills it.
    fn name_after_layer(&mut self, op: Op) {
        let (body, result) = (&*self.at.body, self.at.body.result(op));
        let callee = self.plan.places.get(&op).and_then(|it| body.attr(it.writer, key::CALLEE));
        if let (Some(layer), None) =
            (callee.and_then(|it| self.ctx.as_symbol(it)), body.hint(result))
        {
            self.at.named(result, &format!("{}_out", self.ctx.text(layer)));
        }
    }

    fn alloca(&mut self, op: Op, form: &Form, extent: &[Index], alignment: i64) -> Outcome<Value> {
        let body = &*self.at.body;
        let (life, name) = (self.flow.life(body, op), body.hint(body.result(op)).map(String::from));
        if !self.flow.outlives_turn(body, op)
            && let Some(array) = self.stack_array(op, form, extent, alignment)
        {
            return Ok(self.at.named(array, name.as_deref().unwrap_or("buffer")));
        }
        let holds =
            |scope: &Scope| life.ends_before(scope.end) && (scope.is_final || !life.is_stored);
        let list = self.temporaries(self.frame.scopes.iter().rposition(holds).unwrap_or(0));
        self.allocate_in(Some(list), form.element, extent, alignment)
    }

    /// A local array for an `alloca`, if it can have one. It starts as zeros, since reading what was
    /// never written is harmless in MLIR and undefined in C.
    fn stack_array(
        &mut self,
        op: Op,
        form: &Form,
        extent: &[Index],
        alignment: i64,
    ) -> Option<Value> {
        let (ctx, element) = (self.ctx, form.element);
        let times = |count: u64, factor: &Index| match factor {
            Static(factor) => Some(count.saturating_mul(*factor as u64)),
            Dynamic(_) => None,
        };
        let count = extent.iter().try_fold(1, times)?.max(1);
        let bytes =
            count.saturating_mul(self.types.size_of(element).unwrap_or(UNKNOWN_ELEMENT_BYTES));
        let limit = match self.shared.survey.functions[self.index].is_recursive {
            _ if self.shared.options.no_malloc => NO_HEAP_STACK_BYTES,
            true => RECURSIVE_STACK_BYTES,
            false => STACK_BYTES,
        };
        self.frame.stack_bytes =
            self.frame.stack_bytes.checked_add(bytes).filter(|&it| it <= limit)?;
        let array = form.array.unwrap_or_else(|| ctx.array([count as i64], element));
        let zeros = match ctx.byte_size(element).zip(ctx.shape(array)) {
            Some((size, (shape, _))) => {
                let (ty, bytes) = (ctx.tensor(shape, element), vec![0; size].into());
                ctx.attr(AttrKind::Dense(Dense { ty, bytes, splat: true, resource: None }))
            }
            None => ctx.opaque_attr(&ctx.zeros(array)),
        };
        let alignment = self.shared.alignment(element, alignment);
        let stays = bytes <= SCOPED_BYTES && self.flow.is_confined(self.at.body, op);
        let block = if stays { self.at.block } else { self.frame.prologue };
        let mut at = Cursor { loc: self.at.loc, ..Cursor::new(ctx, self.at.body, block) };
        let variable = at.variable(array, Some(zeros));
        let declaration = at.body.defining_op(variable)?;
        for (key, attr) in
            [(key::PLAINC_ALIGN, alignment), (key::PLAINC_SCOPED, stays.then(|| ctx.unit_attr()))]
        {
            attr.into_iter().for_each(|attr| at.body.set_attr(declaration, key, attr));
        }
        Some(variable)
    }

    pub(super) fn realloc(&mut self, op: Op) -> Outcome {
        let operands = self.operands(op);
        self.new_buffer(op, &operands[1..])?;
        let (old, new) = (self.memref(operands[0])?, self.memref(self.at.body.result(op))?);
        let sizes = [old.sizes[0], new.sizes[0]].map(|size| self.known_index(size, None));
        let kept = self.compute(Scalar::Min(Sign::Unsigned), &sizes, Number::INDEX);
        let start = |whole: &Descriptor| whole.with(Static(0), vec![Dynamic(kept.value)], None);
        self.copy(&start(&old), &start(&new))?;
        self.dealloc(&old);
        Ok(())
    }

    pub(super) fn dealloc(&mut self, memref: &Descriptor) {
        let buffer = match memref.origin {
            _ if self.shared.options.no_malloc => return,
            // A plan's buffers need no freeing. For the others it is undefined, so it never runs.
            Origin::Given | Origin::Local | Origin::Global => return,
            Origin::Inside(block) => block,
            Origin::Heap | Origin::Unknown => memref.any_pointer(&mut self.at),
        };
        if self.convention.kind.returns_status() {
            let heap = self.heap_list();
            self.at.helper(helpers::RELEASE_TEMPORARY, &[heap, buffer]).build();
        } else {
            self.at.helper(helpers::FREE, &[buffer]).build();
        }
    }
}
