//! The ops of the `tensor` dialect that are not expanded.

use std::ops::Range;

use plainc_ir::ops::{TensorFamily as F, arith, kept_dimensions, reassociation};
use plainc_ir::types::{DYNAMIC, builtin::Tensor};
use plainc_ir::{Op, Type, Value, key};

use super::constants::{Walk, strides_of};
use super::{MAX_RANK, Survey};
use crate::Outcome;
use crate::build::{Build, Size, Slice, shape_of};
use crate::expand::{as_size, lists, stated_sizes};
use crate::graph::{Node, Window, count};
use crate::loops::yielded;

impl Survey<'_> {
    pub(super) fn tensor_op(&mut self, op: Op, family: F) -> Outcome {
        let operands = self.at.body.operands(op).to_vec();
        let Some(result) = self.at.body.results(op).next() else {
            return self.refuse("has no shared tensor to update");
        };
        match (family, &operands[..]) {
            (F::Empty, _) => self.define_result(op, stated_sizes(&self.at, op, 0), Node::Empty),
            (F::Splat, &[value, ..]) => {
                self.define_result(op, stated_sizes(&self.at, op, 1), Node::Splat(value))
            }
            (F::FromElements, _) => {
                let node =
                    if let [value] = operands[..] { Node::Splat(value) } else { Node::Listed };
                self.define_result(op, stated_sizes(&self.at, op, 0), node)
            }
            (F::Dim | F::Rank, &[source, ..]) if !self.is_ranked(source) => self.keep(op),
            (F::Rank, &[source]) => {
                let rank = self.at.index(self.graph.sizes(source).len() as i64);
                self.replace_result(op, rank)
            }
            (F::Dim, &[source, number]) => {
                let size = self.size_at(source, number);
                self.replace_result(op, size)
            }
            (F::Cast, &[source]) if !self.is_ranked(result) => self.replace_result(op, source),
            (F::Cast, &[source]) if !self.is_ranked(source) => {
                self.at.keep(op);
                self.define_opaque(result, Node::Reshaped { source, groups: None })
            }
            (F::Cast, &[source]) => self.same_elements(op, source),
            (F::Extract, &[source, ref indices @ ..]) => match self.extracted(source, indices) {
                Some(element) => self.replace_result(op, element),
                None => self.keep(op),
            },
            (F::Insert, &[value, whole, ..]) => {
                let sizes = self.sizes(whole);
                let node = if count(&sizes) == Some(1) {
                    Node::Splat(value)
                } else {
                    Node::Updated(whole)
                };
                self.define_result(op, sizes, node)
            }
            (F::ExtractSlice, &[source, ..]) => self.extract_slice(op, source),
            (F::InsertSlice, &[part, whole, ..]) => self.insert_slice(op, part, whole),
            (F::Collapse, &[source]) => self.collapse(op, source),
            (F::Expand, &[source, ..]) => {
                let [sizes] = lists(&self.at, op, 1, [key::STATIC_OUTPUT_SHAPE]);
                let groups = self.groups(op);
                self.reshaped(op, source, sizes, Some(groups))
            }
            (F::Reshape, &[source, shape]) => self.reshape(op, source, shape),
            (F::Pad, &[source, ..]) => self.pad(op, source),
            _ => self.refuse("needs tensors of known rank"),
        }
    }

    fn keep(&mut self, op: Op) -> Outcome {
        self.at.keep(op);
        Ok(())
    }

    fn replace_result(&mut self, op: Op, value: Value) -> Outcome {
        self.replace(self.at.body.result(op), value);
        Ok(())
    }

    fn size_at(&mut self, tensor: Value, number: Value) -> Value {
        let sizes = self.sizes(tensor);
        if let Size::Fixed(number) = as_size(&self.at, number) {
            return self
                .at
                .size_value(sizes.get(number as usize).copied().unwrap_or(Size::Fixed(0)));
        }
        let mut chosen = self.at.index(0);
        for (dimension, size) in (0..).zip(sizes) {
            let (dimension, size) = (self.at.index(dimension), self.at.size_value(size));
            let is_it = self.at.compare_integers("eq", number, dimension);
            chosen = self.at.op(arith::SELECT).operands(&[is_it, size, chosen]).value(Type::INDEX);
        }
        chosen
    }

    /// The element at `indices`, if it is known.
    fn extracted(&mut self, source: Value, indices: &[Value]) -> Option<Value> {
        if let Node::Splat(value) = *self.graph.node(source) {
            return Some(value);
        }
        let indices: Vec<Size> = indices.iter().map(|&index| as_size(&self.at, index)).collect();
        let position = position(&indices, &strides_of(self.graph.sizes(source))?)?;
        self.known_element(source, usize::try_from(position).ok()?)
    }

    /// The result of `op` is `source` with the sizes that its own type states.
    pub(super) fn same_elements(&mut self, op: Op, source: Value) -> Outcome {
        let sizes = self.sizes(source);
        let groups = (0..sizes.len()).map(|dimension| dimension..dimension + 1).collect();
        self.reshaped(op, source, sizes, Some(groups))
    }

    /// The result of `op` has the elements of `source` in another shape.
    pub(super) fn reshaped(
        &mut self,
        op: Op,
        mut source: Value,
        sizes: Vec<Size>,
        mut groups: Option<Vec<Range<usize>>>,
    ) -> Outcome {
        let result = self.at.body.result(op);
        let sizes = self.refined(result, sizes)?;
        let counts = count(&sizes).zip(count(self.graph.sizes(source)));
        if let Some((new, old)) = counts.filter(|(new, old)| new != old && self.is_ranked(source)) {
            return self.misfit(format!("makes {new} elements of {old}"));
        }
        if let Node::Reshaped { source: first, .. } = *self.graph.node(source)
            && self.is_ranked(first)
        {
            self.uses[first] += self.uses[source].saturating_sub(1);
            (source, groups) = (first, None);
        }
        let (old, is_ranked) = (self.graph.sizes(source), self.is_ranked(source));
        if is_ranked && old == sizes {
            return self.replace_result(op, source);
        }
        let node = match *self.graph.node(source) {
            Node::Empty => Node::Empty,
            Node::Splat(value) => Node::Splat(value),
            _ if !is_ranked => Node::Reshaped { source, groups: None },
            _ => {
                let groups = groups.filter(|groups| groups.len() == old.len());
                Node::Reshaped { source, groups: groups.or_else(|| runs(old, &sizes)) }
            }
        };
        self.define_result(op, sizes, node)
    }

    fn groups(&self, op: Op) -> Vec<Range<usize>> {
        let groups = self.at.body.attr(op, key::REASSOCIATION);
        groups.and_then(|groups| reassociation(self.at.ctx, groups)).unwrap_or_default()
    }

    fn collapse(&mut self, op: Op, source: Value) -> Outcome {
        let (old, mut sizes) = (self.sizes(source), Vec::new());
        for group in self.groups(op) {
            let times = |product, &size| self.at.size_op(arith::MULI, product, size);
            sizes.push(old[group].iter().fold(Size::Fixed(1), times));
        }
        self.reshaped(op, source, sizes, None)
    }

    fn reshape(&mut self, op: Op, source: Value, shape: Value) -> Outcome {
        let (result, mut sizes) = (self.at.body.result(op), Vec::new());
        let Some(rank) = count(self.graph.sizes(shape)).filter(|&rank| rank <= MAX_RANK as i64)
        else {
            return self.refuse(format!("needs a known rank of at most {MAX_RANK}"));
        };
        if let Some(Tensor { shape: None, element, .. }) = self.at.ctx.get(self.at.ty(result)) {
            self.at
                .body
                .set_type(result, self.at.ctx.tensor(vec![DYNAMIC; rank as usize], *element));
        }
        for dimension in 0..rank as usize {
            let mut size = self.known_element(shape, dimension).unwrap_or_else(|| {
                let index = self.at.index(dimension as i64);
                self.at.extract(shape, &[index])
            });
            if self.at.ty(size) != Type::INDEX && as_size(&self.at, size).fixed().is_none() {
                size = self.at.op(arith::INDEX_CAST).operands(&[size]).value(Type::INDEX);
            }
            sizes.push(as_size(&self.at, size));
        }
        self.reshaped(op, source, sizes, None)
    }

    /// The slice whose dynamic entries are the operands of `op` from `first` on.
    fn window(&mut self, op: Op, first: usize, part: Value, whole: Value) -> Outcome<Window> {
        let keys = [key::STATIC_OFFSETS, key::STATIC_SIZES, key::STATIC_STRIDES];
        let [offsets, sizes, strides] = lists(&self.at, op, first, keys);
        let (shape, stated) = (self.at.shape(part).0, self.at.body.attr(op, key::STATIC_SIZES));
        let stated = stated.and_then(|sizes| self.at.ctx.as_ints(sizes)).unwrap_or_default();
        // The part's type may have become more exact than the op states.
        let kept = kept_dimensions(&stated, shape).unwrap_or_else(|| {
            let mut spare = stated.len().saturating_sub(shape.len());
            let is_dropped =
                |size| size == 1 && spare.checked_sub(1).map(|it| spare = it).is_some();
            (0..)
                .zip(stated.iter().copied().map(is_dropped))
                .filter(|it| !it.1)
                .map(|it| it.0)
                .collect()
        });
        for (dimension, limit) in self.graph.sizes(whole).iter().enumerate() {
            let known = [offsets[dimension], sizes[dimension], strides[dimension], *limit];
            if let [Some(first), Some(size @ 1..), Some(stride), Some(limit)] =
                known.map(Size::fixed)
            {
                let last = (size - 1).saturating_mul(stride).saturating_add(first);
                let is_outside = [first, last].iter().any(|index| !(0..limit).contains(index));
                // Without the option, the op may be in a branch that is never taken.
                if is_outside && !self.options.input_shapes.is_empty() {
                    return self.misfit(format!("runs out of bounds along dimension {dimension}"));
                }
            }
        }
        Ok(Window { slice: Slice { offsets, sizes, strides }, kept })
    }

    fn extract_slice(&mut self, op: Op, source: Value) -> Outcome {
        let result = self.at.body.result(op);
        let window = self.window(op, 1, result, source)?;
        let sizes = window.kept.iter().map(|&dimension| window.slice.sizes[dimension]).collect();
        let sizes = self.refined(result, sizes)?;
        if covers(&window.slice, self.graph.sizes(source)) {
            return self.reshaped(op, source, sizes, None);
        }
        let mut constant = || {
            let strides = strides_of(self.graph.sizes(source))?;
            let step = |&it: &usize| strides[it].checked_mul(window.slice.strides[it].fixed()?);
            let steps: Vec<i64> = window.kept.iter().map(step).collect::<Option<_>>()?;
            let walk = Walk::new(position(&window.slice.offsets, &strides)?, &sizes, &steps);
            self.rearranged(result, &sizes, source, walk)
        };
        let node = match (constant(), self.graph.node(source)) {
            (Some(constant), _) => Node::Constant(constant),
            (_, Node::Empty) => Node::Empty,
            (_, &Node::Splat(value)) => Node::Splat(value),
            _ => Node::Sliced { source, window },
        };
        self.define_result(op, sizes, node)
    }

    fn insert_slice(&mut self, op: Op, part: Value, whole: Value) -> Outcome {
        let (window, sizes) = (self.window(op, 2, part, whole)?, self.sizes(whole));
        let stated = window.kept.iter().map(|&dimension| window.slice.sizes[dimension]).collect();
        self.refined(part, stated)?;
        if !covers(&window.slice, &sizes) {
            return self.define_result(op, sizes, Node::Inserted { part, whole, window });
        }
        self.reshaped(op, part, sizes, None)
    }

    fn pad(&mut self, op: Op, source: Value) -> Outcome {
        let [low, high] = lists(&self.at, op, 1, [key::STATIC_LOW, key::STATIC_HIGH]);
        if shape_of(&low).iter().chain(&shape_of(&high)).all(|&size| size == 0) {
            return self.same_elements(op, source);
        }
        let block = self.at.body.blocks(self.at.body.regions(op)[0])[0];
        let value = self.renames.resolve(yielded(self.at.body, block)[0]);
        let sizes = self.at.padded_sizes(self.graph.sizes(source), &low, &high);
        self.define_result(op, sizes, Node::Padded { source, low, high, value })
    }
}

/// The row-major position of fixed indices.
fn position(indices: &[Size], strides: &[i64]) -> Option<i64> {
    let mut terms = indices.iter().zip(strides);
    terms.try_fold(0i64, |sum, (index, &stride)| {
        sum.checked_add(index.fixed()?.checked_mul(stride)?)
    })
}

/// Whether `slice` is all of a tensor of these sizes, in order.
fn covers(slice: &Slice, sizes: &[Size]) -> bool {
    slice.sizes == sizes
        && slice.offsets.iter().all(|&offset| offset == Size::Fixed(0))
        && slice.strides.iter().all(|&stride| stride == Size::Fixed(1))
}

/// For each of `old`, the run of `new` that it is the product of, if there is one for each.
fn runs(old: &[Size], new: &[Size]) -> Option<Vec<Range<usize>>> {
    let (mut runs, mut start) = (Vec::new(), 0);
    let is_unit = |size: &&Size| **size == Size::Fixed(1);
    for &size in old {
        let end = match size {
            Size::Fixed(size) => {
                (start..=new.len()).find(|&end| count(&new[start..end]) == Some(size))?
            }
            Size::Value(_) => {
                let own = start + new[start..].iter().take_while(is_unit).count();
                (new.get(own) == Some(&size)).then_some(own + 1)?
            }
        };
        runs.push(start..end);
        start = end;
    }
    new[start..].iter().all(|size| is_unit(&size)).then_some(runs)
}
