//! Reads memrefs as the arrays of a tree, and finds what must be tested for them to be apart.

use plainc_ir::ops::{Layout, kept_dimensions, memref};
use plainc_ir::types::DYNAMIC;
use plainc_ir::{Attr, Body, Op, Value, key};
use plainc_loops::{Access, Array, ArrayId, Gather, Home, Poly, Stmt, visit};

use super::indices::Measure;
use super::lift::{Lifter, Nest, given_name};
use super::survey::{Origin, Root};

/// The most elements of an `alloca` that becomes a kernel's own array. A tile has several of it.
const MAX_LOCAL_ELEMENTS: u64 = 256;

/// The most pairs of memrefs that a guard compares.
const MAX_OVERLAP_TESTS: usize = 32;

/// A memref from outside the nest.
pub(crate) struct Memory {
    pub(crate) memref: Value,
    pub(crate) array: ArrayId,
    pub(crate) sizes: Vec<Poly>,
    /// How many elements lie from its first to its last.
    pub(crate) extent: Poly,
    pub(crate) is_written: bool,
    /// Its elements, if it is all of a constant global, in any row-major shape.
    pub(crate) contents: Option<Attr>,
    is_row_major: bool,
    origin: Origin,
}

impl Lifter<'_> {
    /// The element of `memref` at `indices`.
    pub(super) fn access(&mut self, mut memref: Value, indices: &[Value]) -> Option<Access> {
        let (mut subscripts, mut gathers) = (Vec::new(), Vec::new());
        for (dimension, &index) in indices.iter().enumerate() {
            let poly = self.poly(index);
            if poly.is_none() {
                gathers.push(Gather { dimension, value: self.expr(index)?, scale: 1 });
            }
            subscripts.push(poly.unwrap_or_default());
        }
        while self.inside.contains(&memref) && !self.arrays.contains_key(&memref) {
            let view = self.body.defining_op(memref)?;
            if self.body.kind(view) == memref::SUBVIEW {
                subscripts = self.through_subview(view, subscripts, &mut gathers)?;
            }
            memref = *self.body.operands(view).first()?;
        }
        let array = self.array(memref)?;
        (self.nest.tree.arrays[array].strides.len() == subscripts.len()).then_some(())?;
        Some(Access { gathers, ..Access::new(array, subscripts) })
    }

    /// The subscripts into the source of `subview` of its element at `subscripts`.
    fn through_subview(
        &mut self,
        subview: Op,
        subscripts: Vec<Poly>,
        gathers: &mut [Gather],
    ) -> Option<Vec<Poly>> {
        let (ctx, body) = (self.ctx, self.body);
        let list = |key| ctx.as_ints(body.attr(subview, key)?);
        let (sizes, steps) = (list(key::STATIC_SIZES)?, list(key::STATIC_STRIDES)?);
        let mut outer = self
            .mixed(&list(key::STATIC_OFFSETS)?, &mut body.operands(subview)[1..].iter().copied())?;
        let kept = kept_dimensions(&sizes, ctx.shape(body.ty(body.result(subview)))?.0)?;
        (kept.len() == subscripts.len()
            && steps.iter().all(|step| (1..=i32::MAX.into()).contains(step)))
        .then_some(())?;
        for gather in gathers {
            gather.dimension = kept[gather.dimension];
            gather.scale = gather.scale.checked_mul(steps[gather.dimension])?;
        }
        for (&dimension, subscript) in kept.iter().zip(subscripts) {
            outer[dimension] = self
                .fitting(&outer[dimension] + &self.fitting(subscript.scaled(steps[dimension]))?)?;
        }
        Some(outer)
    }

    /// Makes the result of an `alloca` an array of the tree's own.
    pub(super) fn declare_buffer(&mut self, memref: Value) -> Option<()> {
        let (ctx, ty) = (self.ctx, self.body.ty(memref));
        let (sizes, element) = ctx.shape(ty)?;
        let is_small = (1..=MAX_LOCAL_ELEMENTS).contains(&ctx.element_count(ty)?);
        (is_small && self.can_hold(element) && Layout::of(ctx, ty)?.is_identity).then_some(())?;
        let name = given_name(self.body, memref).map(str::to_owned);
        let local = self.nest.tree.local(element, sizes.to_vec(), name);
        self.arrays.insert(memref, local);
        self.stmts.push(Stmt::Declare(local));
        Some(())
    }

    fn array(&mut self, memref: Value) -> Option<ArrayId> {
        if let Some(&array) = self.arrays.get(&memref) {
            return Some(array);
        }
        let (ctx, body, ty) = (self.ctx, self.body, self.body.ty(memref));
        let (layout, origin) = (Layout::of(ctx, ty)?, self.survey.origin(ctx, body, memref));
        let element = ctx.shape(ty)?.1;
        let is_typed = matches!(origin.root, Root::Fresh(root) if root == memref)
            || !self.shared.viewed.contains(&element);
        (is_typed && self.can_hold(element)).then_some(())?;
        let sizes = (0..layout.sizes.len())
            .map(|dimension| self.size(memref, dimension))
            .collect::<Option<Vec<_>>>()?;
        let strides = self.strides(memref, &layout, &sizes, origin)?;
        let reach = |extent: Poly, (size, stride): (&Poly, &Poly)| {
            Some(&extent + &(size + -1).times(stride)?)
        };
        let extent = sizes.iter().zip(&strides).try_fold(1.into(), reach)?;
        let contents = self.contents(memref, origin).filter(|_| layout.is_identity);
        let name = match origin.root {
            Root::Global(global) => last_word(ctx.text(global)),
            _ => given_name(body, memref),
        };
        let (home, name) = (Home::Outside(self.nest.memories.len()), name.map(str::to_owned));
        let array = self.nest.tree.arrays.push(Array { element, strides, home, name });
        self.nest.tree.extents[array] = extent.as_constant();
        let is_row_major = layout.is_identity;
        self.nest.memories.push(Memory {
            memref,
            array,
            sizes,
            extent,
            is_written: false,
            contents,
            is_row_major,
            origin,
        });
        self.arrays.insert(memref, array);
        Some(array)
    }

    fn contents(&self, memref: Value, origin: Origin) -> Option<Attr> {
        let whole = self.body.defining_op(origin.reshapes.unwrap_or(memref))?;
        let (Root::Global(name), memref::GET_GLOBAL) = (origin.root, self.body.kind(whole)) else {
            return None;
        };
        *self.shared.constants.get(&name)?
    }

    pub(super) fn size(&mut self, memref: Value, dimension: usize) -> Option<Poly> {
        match *self.ctx.shape(self.body.ty(memref))?.0.get(dimension)? {
            DYNAMIC => self.measured(Measure { memref, dimension, is_stride: false }),
            size => i32::try_from(size).is_ok().then(|| size.into()),
        }
    }

    /// The strides of `memref`. Those that could be anything must be as in a row-major buffer.
    fn strides(
        &mut self,
        memref: Value,
        layout: &Layout,
        sizes: &[Poly],
        origin: Origin,
    ) -> Option<Vec<Poly>> {
        let mut strides = vec![Poly::from(1); sizes.len()];
        for dimension in (0..sizes.len()).rev() {
            let inner = sizes.get(dimension + 1).map(|size| size.times(&strides[dimension + 1]));
            let row = inner.unwrap_or(Some(1.into())).filter(|row| row.degree() <= 2);
            strides[dimension] = match (layout.strides[dimension], row) {
                (DYNAMIC, Some(row)) if layout.is_identity => row,
                (DYNAMIC, row) => {
                    let stride = self.measured(Measure { memref, dimension, is_stride: true })?;
                    if origin.is_regular {
                        stride
                    } else {
                        self.nest.tree.require(&stride - &row?);
                        let is_last = dimension + 1 == sizes.len();
                        is_last.then(|| self.nest.tree.require(&-&stride + 1));
                        if is_last { 1.into() } else { stride }
                    }
                }
                (stride, _) => {
                    i32::try_from(stride).ok().filter(|&it| it >= 0).map(|_| stride.into())?
                }
            };
        }
        Some(strides)
    }

    /// The nest, with all that its guard must test.
    pub(super) fn finish(mut self) -> Option<Nest> {
        self.nest.tree.body = self.stmts;
        let mut nest = self.nest;
        nest.find_written();
        nest.join_reshapes();
        for number in 0..nest.memories.len() {
            nest.require_distinct_elements(number)?;
        }
        let is_constant = |memory: &Memory| matches!(memory.origin.root, Root::Global(name) if self.shared.constants.contains_key(&name));
        let used =
            Vec::from_iter(visit::accesses(&nest.tree.body).iter().map(|access| access.array));
        let used = Vec::from_iter(
            nest.memories
                .iter()
                .enumerate()
                .filter(|(_, it)| used.contains(&it.array) && !is_constant(it)),
        );
        for (position, &(second, b)) in used.iter().enumerate() {
            let clashes =
                |a: &Memory| (a.is_written || b.is_written) && !a.origin.is_apart_from(b.origin);
            nest.may_overlap.extend(
                used[..position]
                    .iter()
                    .filter(|(_, a)| clashes(a))
                    .map(|&(first, _)| (first, second)),
            );
        }
        let mut amounts = visit::amounts(&nest.tree);
        amounts.retain(|&value| nest.measure(value).is_none() && !self.survey.is_size[value]);
        nest.unbounded = amounts;
        nest.tree.has_fallback = !(nest.may_overlap.is_empty()
            && nest.unbounded.is_empty()
            && nest.tree.conditions.is_empty());
        (!nest.memories.is_empty() && nest.may_overlap.len() <= MAX_OVERLAP_TESTS).then_some(nest)
    }
}

impl Nest {
    /// Whether each innermost loop only goes once through a buffer on the stack, as the code for
    /// vectors does. Compilers keep such buffers in registers, unless a kernel takes their address.
    pub(super) fn is_vector_code(&self, body: &Body) -> bool {
        let is_on_stack = |access: &Access| match self.tree.arrays[access.array].home {
            Home::Outside(number) => body
                .defining_op(self.memories[number].memref)
                .is_some_and(|op| body.kind(op) == memref::ALLOCA),
            Home::Local(_) => true,
        };
        let mut holds = true;
        visit::walk(&self.tree.body, &mut |stmt| {
            if let Some(inner) = stmt.as_loop().filter(|inner| visit::depth(&inner.body) == 0) {
                let mut moving = visit::accesses(&inner.body)
                    .into_iter()
                    .filter(|it| it.mentions(inner.counter));
                holds &= inner.count().is_some() && moving.any(is_on_stack);
            }
        });
        holds
    }

    fn find_written(&mut self) {
        let stores = visit::stores(&self.tree.body);
        for memory in &mut self.memories {
            memory.is_written = stores.iter().any(|store| store.array == memory.array);
        }
    }

    /// Makes one flat array of those that are other shapes of one buffer, if any is written.
    fn join_reshapes(&mut self) {
        let whole = |memory: &Memory| {
            memory.is_row_major.then(|| memory.origin.reshapes.unwrap_or(memory.memref))
        };
        for first in 0..self.memories.len() {
            let key = whole(&self.memories[first]).filter(|_| {
                self.memories[..first].iter().all(|it| whole(it) != whole(&self.memories[first]))
            });
            let group =
                Vec::from_iter(self.memories.iter().filter(|it| key.is_some() && whole(it) == key));
            let arrays = Vec::from_iter(group.iter().map(|memory| memory.array));
            let is_gathered = visit::accesses(&self.tree.body)
                .iter()
                .any(|it| arrays.contains(&it.array) && !it.gathers.is_empty());
            if group.len() < 2 || is_gathered || !group.iter().any(|memory| memory.is_written) {
                continue;
            }
            let mut body = std::mem::take(&mut self.tree.body);
            visit::walk_accesses_mut(&mut body, &mut |access| {
                if arrays.contains(&access.array) {
                    *access = Access::new(arrays[0], [self.tree.offset(access)]);
                }
            });
            self.tree.body = body;
            self.tree.arrays[arrays[0]].strides = vec![1.into()];
            self.memories[first].sizes = vec![self.memories[first].extent.clone()];
            self.find_written();
        }
    }

    /// Makes sure that no two subscripts of a written memory reach one element.
    fn require_distinct_elements(&mut self, number: usize) -> Option<()> {
        let memory = &self.memories[number];
        if memory.origin.is_regular || !memory.is_written {
            return Some(());
        }
        let mut dimensions =
            Vec::from_iter(self.tree.arrays[memory.array].strides.iter().zip(&memory.sizes).rev());
        if dimensions.iter().all(|(stride, _)| stride.as_constant().is_some()) {
            dimensions.sort_by_key(|(stride, _)| stride.constant);
        }
        let (mut reached, mut conditions) = (Poly::from(1), Vec::new());
        for (stride, size) in dimensions.into_iter().filter(|(_, size)| !size.is(1)) {
            conditions.push(stride - &reached);
            reached = stride.times(size)?;
        }
        for condition in conditions {
            match condition.as_constant() {
                Some(spare) => (spare >= 0).then_some(())?,
                None => self.tree.require(condition),
            }
        }
        Some(())
    }
}

/// `weights` for `conv2d_weights_3`: other layers may share the kernel.
fn last_word(name: &str) -> Option<&str> {
    name.rsplit('_').find(|word| word.starts_with(|first: char| first.is_ascii_alphabetic()))
}
