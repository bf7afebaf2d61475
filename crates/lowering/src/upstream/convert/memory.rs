//! Reading, writing and measuring memrefs.

use plainc_ir::ops::UpstreamFamily::Arith;
use plainc_ir::ops::{ArithFamily, MemoryFamily as F, PARALLEL_REDUCTIONS, emitc};
use plainc_ir::range::Range;
use plainc_ir::{Cursor, Family, Op, OpKind, Relation, Scalar, Sign, Type, Value, key};

use super::Lowering;
use super::descriptor::{Base, Descriptor, Index, Origin};
use crate::scalar::{self, Number};
use crate::support::Calls;
use crate::upstream::{Outcome, helpers};

impl Lowering<'_> {
    pub(super) fn memory(&mut self, op: Op, family: F) -> Outcome {
        let operands = self.operands(op);
        match family {
            F::Allocate => self.new_buffer(op, &operands),
            F::Reallocate => self.realloc(op),
            F::GetGlobal => self.get_global(op),
            F::Dealloc => self.memref(operands[0]).map(|memref| self.dealloc(&memref)),
            F::Prefetch => Ok(()),
            F::Update => self.update(op, &operands[1..]),
            F::UpdateBy => self.update(op, &operands),
            F::Load => {
                let source = self.memref(operands[0])?;
                let indices = self.indices(&source, &operands[1..])?;
                let element = self.load(&source, &indices);
                self.bind_whole(self.at.body.result(op), element)
            }
            F::Store => {
                let target = self.memref(operands[1])?;
                let indices = self.indices(&target, &operands[2..])?;
                let element = self.whole(operands[0])?;
                self.store(&target, &indices, element);
                Ok(())
            }
            F::Copy => self.copy(&*self.memref(operands[0])?, &*self.memref(operands[1])?),
            F::Distinct => {
                self.alias(&self.results(op), &operands);
                Ok(())
            }
            F::Dim | F::Rank | F::Address | F::Metadata => self.measure(op, family),
            _ => {
                let view = self.view(op, family)?;
                self.bind_memref(self.at.body.result(op), view)
            }
        }
    }

    /// An atomic update, which on one thread is a plain one. `place` is a memref and indices.
    fn update(&mut self, op: Op, place: &[Value]) -> Outcome {
        let (target, result) = (self.memref(place[0])?, self.at.body.result(op));
        let indices = self.indices(&target, &place[1..])?;
        let old = self.load(&target, &indices);
        self.bind_whole(result, old)?;
        let given = self.at.body.operands(op)[0];
        let new = if let [region] = *self.at.body.regions(op) {
            self.alias(&self.region_args(region), &[result]);
            let yielded = self.inline(region)?;
            self.whole(yielded[0])?
        } else {
            let (_, combiner) = PARALLEL_REDUCTIONS[self.int(op, key::KIND) as usize];
            let sides = [self.known(result)?, self.known(given)?];
            match combiner.map(OpKind::family) {
                Some(Family::Upstream(Arith(ArithFamily::Int(it) | ArithFamily::Float(it)))) => {
                    self.compute(it, &sides, sides[0].number).value
                }
                _ => sides[1].value,
            }
        };
        self.store(&target, &indices, new);
        Ok(())
    }

    /// The subscripts `values` into `memref`. C compilers refuse one that is plainly out of bounds
    /// even where it is never run, so that stops the program instead.
    fn indices(&mut self, memref: &Descriptor, values: &[Value]) -> Outcome<Vec<Index>> {
        let mut indices: Vec<Index> = values.iter().map(|&value| self.index(value)).collect();
        let is_outside = |pair: (&Index, &Index)| match pair {
            (Index::Static(index), Index::Static(size)) => !(0..*size).contains(index),
            _ => false,
        };
        if indices.iter().zip(&memref.sizes).any(is_outside) {
            let never = self.at.int(0, Type::I1);
            self.stop_unless(never, b"index out of bounds")?;
            indices.fill(Index::Static(0));
        }
        Ok(indices)
    }

    /// The type to copy an element of `memref` as, if its bytes may also be used as another type.
    fn punned_type(&self, memref: &Descriptor) -> Option<Type> {
        let is_typed = memref.points_to != Base::Bytes
            && !matches!(memref.origin, Origin::Inside(_) | Origin::Unknown);
        match memref.element {
            element if is_typed || !self.shared.survey.viewed.contains(&element) => None,
            Type::F16 | Type::BF16 | Type::SI16 | Type::U16 => Some(Type::I16),
            Type::SI32 | Type::U32 => Some(Type::I32),
            Type::SI64 | Type::U64 => Some(Type::I64),
            Type::I8 | Type::SI8 | Type::U8 => None,
            element => Some(element),
        }
    }

    /// The first arguments of the helper that reads or writes a punned element.
    fn punned_place(&mut self, memref: &Descriptor, indices: &[Index]) -> [Value; 2] {
        let at = &mut self.at;
        [memref.any_pointer(at), memref.position(indices, at).value(at)]
    }

    pub(super) fn load(&mut self, source: &Descriptor, indices: &[Index]) -> Value {
        let Some(ty) = self.punned_type(source) else {
            let place = source.place(indices, &mut self.at);
            return self.at.load(place);
        };
        let peek = helpers::PEEK.of(&Number::of(self.ctx, ty).suffix(Sign::Signed));
        let args = self.punned_place(source, indices);
        let bits = self.at.helper(peek, &args).value(ty);
        self.same_bits(bits, source.element)
    }

    fn store(&mut self, target: &Descriptor, indices: &[Index], element: Value) {
        // C refuses a store to a constant even where it is never run.
        let (ctx, ty) = (self.ctx, self.at.ty(target.base));
        let held = ctx.shape(ty).map(|(_, held)| held).or(ctx.pointee(ty));
        let writable;
        let mut target = target;
        if held.is_some_and(|held| ctx.qualifiers(held).is_const) {
            writable = Descriptor { base: target.data(&mut self.at), ..target.clone() };
            target = &writable;
        }
        if let Some(ty) = self.punned_type(target) {
            let poke = helpers::POKE.of(&Number::of(ctx, ty).suffix(Sign::Signed));
            let ([data, index], bits) =
                (self.punned_place(target, indices), self.same_bits(element, ty));
            self.at.helper(poke, &[data, index, bits]).build();
        } else {
            let place = target.place(indices, &mut self.at);
            self.at.assign(place, element);
        }
    }

    fn same_bits(&mut self, value: Value, ty: Type) -> Value {
        match self.ctx.is_integer(ty) && self.ctx.is_integer(self.at.ty(value)) {
            true => self.at.cast(value, ty),
            false => scalar::lower(&mut self.at, Scalar::Bitcast, &[value], ty, false),
        }
    }

    /// `sizeof(ty)`.
    pub(super) fn size_of(&mut self, ty: Type) -> Value {
        let args = self.ctx.array_attr([self.ctx.type_attr(ty)]);
        self.at.helper(helpers::SIZEOF, &[]).attr(key::ARGS, args).value(Type::INDEX)
    }

    pub(super) fn copy(&mut self, source: &Descriptor, target: &Descriptor) -> Outcome {
        let pick = |(&a, &b)| if matches!(a, Index::Static(_)) { a } else { b };
        let sizes: Vec<Index> = source.sizes.iter().zip(&target.sizes).map(pick).collect();
        if source.is_contiguous() && target.is_contiguous() {
            let count = Index::product(&sizes, &mut self.at);
            let bytes = count.times(Index::Dynamic(self.size_of(source.element)), &mut self.at);
            let target = Descriptor { base: self.start(target), ..target.clone() };
            let is_const = self
                .ctx
                .pointee(self.at.ty(target.base))
                .is_some_and(|it| self.ctx.qualifiers(it).is_const);
            let target = if is_const { target.data(&mut self.at) } else { target.base };
            let args = [target, self.start(source), bytes.value(&mut self.at)];
            self.at.helper(helpers::COPY, &args).build();
            return Ok(());
        }
        let (mut loops, mut indices) = (Vec::new(), vec![Index::Static(0); sizes.len()]);
        for (index, size) in indices.iter_mut().zip(sizes).filter(|it| it.1 != Index::Static(1)) {
            let bounds = [Index::Static(0), size, Index::Static(1)];
            let bounds = bounds.map(|bound| self.known_index(bound, Some(Range::NATURAL)));
            let counted = self.open_loop(bounds, Sign::Signed, &[], &[])?;
            *index = Index::Dynamic(counted.counter.value);
            loops.push(counted);
        }
        let element = self.load(source, &indices);
        self.store(target, &indices, element);
        loops.into_iter().rev().try_for_each(|counted| self.close_loop(counted, &[]))
    }

    /// A pointer to the first element of `memref`.
    pub(super) fn start(&mut self, memref: &Descriptor) -> Value {
        let at = &mut self.at;
        match memref.offset {
            Index::Static(0) if at.ctx.shape(at.ty(memref.base)).is_none() => memref.base,
            offset => advanced(memref.elements(at), offset, at),
        }
    }

    fn measure(&mut self, op: Op, family: F) -> Outcome {
        let (operands, results) = (self.operands(op), self.results(op));
        let memref = self.memref(operands[0])?;
        let size = |index| (index, Some(Range::NATURAL));
        let numbers = match family {
            F::Dim => vec![size(self.dimension(&memref, operands[1]))],
            F::Rank => vec![size(memref.rank)],
            F::Address => {
                let pointer = memref.any_pointer(&mut self.at);
                vec![(Index::Dynamic(self.at.cast(pointer, Type::INDEX)), None)]
            }
            _ => {
                self.bind_memref(results[0], memref.with(Index::Static(0), Vec::new(), None))?;
                let sizes = memref.sizes.iter().copied().map(size);
                let strides = memref.strides(&mut self.at).into_iter().map(|it| (it, None));
                [(memref.offset, None)].into_iter().chain(sizes).chain(strides).collect()
            }
        };
        for (&result, (index, range)) in
            results[results.len() - numbers.len()..].iter().zip(numbers)
        {
            let known = self.known_index(index, range);
            self.bind(result, known.into());
        }
        Ok(())
    }

    /// The size of dimension `number`, or 0 if there is none.
    fn dimension(&mut self, memref: &Descriptor, number: Value) -> Index {
        let mut size = Index::Static(0);
        let number = match self.index(number) {
            Index::Static(number) => return *memref.sizes.get(number as usize).unwrap_or(&size),
            Index::Dynamic(number) => number,
        };
        for (candidate, &its_size) in memref.sizes.iter().enumerate().rev() {
            let at = &mut self.at;
            let candidate = at.int(candidate as i64, Type::INDEX);
            let is_wanted = at.compare(Relation::Eq, number, candidate);
            let (yes, no) = (its_size.value(at), size.value(at));
            size = Index::Dynamic(at.conditional(is_wanted, yes, no));
        }
        size
    }
}

/// `pointer + count`.
pub(super) fn advanced(pointer: Value, count: Index, at: &mut Cursor) -> Value {
    let count = match count {
        Index::Static(0) => return pointer,
        Index::Static(small @ 1..=0x7FFF_FFFF) => at.int(small, Type::SIZE_T),
        _ => {
            let count = count.value(at);
            at.cast(count, Type::SIZE_T)
        }
    };
    at.binary(emitc::ADD, pointer, count)
}
