//! Takes the channels that go out of tensors, loops and constants.

use std::rc::Rc;

use plainc_ir::{AffineExpr, Op, Region, Type, Value};

use super::axes::{Member, period};
use super::products::Product;
use super::ranges::loop_of;
use super::{Choice, Products, Survey, repeated};
use crate::Outcome;
use crate::build::{Build, Size, dim, shape_of};
use crate::graph::{Generic, Node, Tensor};

impl Choice {
    /// Shortens `sizes`, which are those of `members`.
    fn shorten(&self, sizes: &mut [Size], member: impl Fn(usize) -> Member) {
        for (at, size) in sizes.iter_mut().enumerate() {
            *size = self.mask(member(at)).map_or(*size, |mask| shortened(*size, mask));
        }
    }
}

fn shortened(size: Size, mask: &[bool]) -> Size {
    let kept = mask.iter().filter(|&&stays| stays).count();
    Size::Fixed((period(size) / mask.len() * kept) as i64)
}

impl Survey<'_> {
    pub(super) fn narrow(
        &mut self,
        region: Region,
        choice: &Choice,
        products: &Products,
    ) -> Outcome {
        for block in self.at.body.blocks(region).to_vec() {
            for op in std::mem::take(self.at.body.ops_mut(block)) {
                (self.at.block, self.at.loc) = (block, self.at.body.loc(op));
                self.at.body.results(op).for_each(|result| self.narrow_tensor(result, choice));
                if let Some(generic) = self.graph.generics.get(&op) {
                    self.narrow_generic(Generic::clone(generic), choice, products.get(&op))?;
                }
                self.at.keep(op);
                let regions = self.at.body.regions(op).to_vec();
                regions.into_iter().try_for_each(|it| self.narrow(it, choice, products))?;
            }
        }
        Ok(())
    }

    fn narrow_tensor(&mut self, value: Value, choice: &Choice) {
        let element = self.at.shape(value).1;
        let Some(Tensor { sizes, node }) = self.graph.tensors.get_mut(&value) else { return };
        let old = sizes.clone();
        choice.shorten(sizes, |dimension| Member::Dimension(value, dimension));
        if let Node::Sliced { source, window } = node {
            choice.shorten(&mut window.slice.sizes, |it| Member::Dimension(*source, it));
        }
        if *sizes != old {
            self.at.body.set_type(value, self.at.ctx.tensor(shape_of(sizes), element));
        }
    }

    fn narrow_generic(
        &mut self,
        mut generic: Generic,
        choice: &Choice,
        product: Option<&Product>,
    ) -> Outcome {
        let (op, inputs) = (generic.op, generic.structure.inputs);
        choice.shorten(&mut generic.lengths, |number| Member::Loop(op, number));
        for operand in generic.read_operands().collect::<Vec<_>>() {
            let (value, map) = (generic.operands[operand], &generic.structure.maps[operand]);
            generic.operands[operand] =
                self.narrow_constant(value, op, map, choice).unwrap_or(value);
        }
        if let Some((product, biases)) = product.and_then(|it| Some((it, it.new_biases(choice)?))) {
            generic.operands[inputs] = self.broadcast_biases(&generic, product, &biases)?;
        }
        self.at.body.set_operands(op, &generic.operands);
        let generic = Rc::new(generic);
        for (number, result) in self.at.body.results(op).enumerate() {
            let computed =
                |tensor: &mut Tensor| tensor.node = Node::Computed(generic.clone(), number);
            self.graph.tensors.entry(result).and_modify(computed);
        }
        self.graph.generics.insert(op, generic);
        Ok(())
    }

    /// What stays of an operand of `op`, if it is a constant that loses elements.
    fn narrow_constant(
        &mut self,
        value: Value,
        op: Op,
        map: &[AffineExpr],
        choice: &Choice,
    ) -> Option<Value> {
        let source =
            self.source(value).filter(|it| !it.dense.splat && !it.dense.bytes.is_empty())?;
        let mask = |(at, expr)| Some((at, choice.mask(Member::Loop(op, loop_of(expr)?))?));
        let masks: Vec<(usize, &[bool])> = map.iter().enumerate().filter_map(mask).collect();
        masks.first()?;
        let (mut sizes, element) = (self.graph.sizes(value).to_vec(), self.at.shape(value).1);
        let mut bytes: Vec<u8> = source.dense.bytes.to_vec();
        for (at, mask) in masks {
            let runs: usize = sizes[..=at].iter().map(|&size| period(size)).product();
            let runs = bytes.chunks((bytes.len() / runs).max(1)).enumerate();
            bytes = runs
                .filter(|&(at, _)| repeated(mask, at))
                .flat_map(|(_, run)| run)
                .copied()
                .collect();
            sizes[at] = shortened(sizes[at], mask);
        }
        let narrow = self.define_constant(sizes, element, bytes);
        self.at.body.inherit_hint(narrow, source.original);
        Some(narrow)
    }

    fn define_constant(&mut self, sizes: Vec<Size>, element: Type, bytes: Vec<u8>) -> Value {
        let attr = self.at.ctx.dense_attr(self.at.ctx.tensor(shape_of(&sizes), element), bytes);
        let value = self.at.number(attr);
        self.graph.tensors.insert(value, Tensor { sizes, node: Node::Constant(attr) });
        value
    }

    /// A tensor for the sums of `generic` to start from.
    fn broadcast_biases(
        &mut self,
        generic: &Generic,
        product: &Product,
        biases: &[i64],
    ) -> Outcome<Value> {
        let width = self.at.ctx.byte_size(product.ty).unwrap_or(size_of::<i64>());
        let bytes = biases.iter().flat_map(|bias| bias.to_le_bytes().into_iter().take(width));
        let count = vec![Size::Fixed(biases.len() as i64)];
        let biases = self.define_constant(count, product.ty, bytes.collect());
        let sizes = self.graph.sizes(self.at.body.result(generic.op)).to_vec();
        let map = generic.structure.maps[generic.structure.inputs].iter();
        let channel = map.take_while(|&expr| *expr != dim(product.channel_loop())).count();
        let block = std::mem::replace(&mut self.at.block, self.scratch);
        let start =
            self.at.compute(&[(biases, vec![dim(channel)])], &sizes, product.ty, |_, args| args[0]);
        self.at.block = block;
        let ops = std::mem::take(self.at.body.ops_mut(self.scratch));
        ops.into_iter().try_for_each(|op| self.op(op))?;
        Ok(self.renames.resolve(start))
    }
}
