//! Loop nests. A [`Plan`] is a tree of loops over arrays, and knows no dialect. It is written out
//! as VM code, or as `affine` or `scf` loops over memrefs.

pub mod memref;
mod plan;
pub mod vm;
mod vm_loops;

use plan::{Array, Linear, Node, Plan, Sum, TABLE_LIMIT};

use super::builder::Builder;
use crate::fuzz::model::{Id, PARAMETERS};
use crate::fuzz::number::{F32, F64, I32, Number, Scalar};

/// What is known at a point of a plan's tree, in any dialect.
struct Place<'a> {
    plan: &'a Plan,
    /// The function's parameters.
    parameters: &'a [Id],
    /// The value that the loops assume of each integer parameter that they use.
    assumed: [Option<i128>; 4],
    /// The percentage of bounds, strides and offsets that come in parameters.
    dynamic: u8,
    /// The counter of each loop around this point.
    counters: Vec<Option<Id>>,
    /// Values from outer loops, for the next assignment to use.
    hoisted: Vec<Id>,
}

impl<'a> Place<'a> {
    fn new(b: &mut Builder, plan: &'a Plan, parameters: &'a [Id]) -> Self {
        let (dynamic, counters) = (b.choose(&[0, 0, 0, 15, 80]), vec![None; plan.loops.len()]);
        Self { plan, parameters, assumed: [None; 4], dynamic, counters, hoisted: Vec::new() }
    }

    fn counter(&self, which: usize) -> Id {
        self.counters[which].expect("a plan uses a counter only inside its loop")
    }

    /// Now and then, makes a free parameter of type `ty` stand for `value`.
    fn parameter(&mut self, b: &mut Builder, ty: Scalar, value: i128) -> Option<usize> {
        let mut candidates = if ty == I32 { 0..2 } else { 2..4 };
        let free = candidates.find(|&index| self.assumed[index].is_none_or(|held| held == value));
        let free = free.filter(|_| b.chance(self.dynamic))?;
        self.assumed[free] = Some(value);
        Some(free)
    }
}

/// How a dialect spells the parts of a plan. `sum` is the value that the loops carry, if they
/// carry one, and its next value is returned.
trait Writer<'a> {
    fn place(&mut self) -> &mut Place<'a>;

    fn repeat(
        &mut self,
        b: &mut Builder,
        which: usize,
        body: &[Node],
        sum: Option<Id>,
    ) -> Option<Id>;

    /// Takes the first of `arms` if `condition` is not negative.
    fn branch(
        &mut self,
        b: &mut Builder,
        condition: &Linear,
        arms: &[Vec<Node>; 2],
        sum: Option<Id>,
    ) -> Option<Id>;

    fn load(&mut self, b: &mut Builder, access: usize) -> Id;

    fn store(&mut self, b: &mut Builder, access: usize, value: Id);

    /// The type in which elements of the array of `access` are computed.
    fn register(&self, access: usize) -> Scalar;

    fn convert(&self, b: &mut Builder, value: Id, to: Scalar) -> Id;

    /// `sum + left * right`.
    fn multiply_add(&self, b: &mut Builder, left: Id, right: Id, sum: Id) -> Id;

    /// Some operation on two numbers of one type.
    fn operate(&self, b: &mut Builder, left: Id, right: Id) -> Id;

    fn nodes(&mut self, b: &mut Builder, nodes: &[Node], sum: Option<Id>) -> Option<Id> {
        nodes.iter().fold(sum, |sum, node| self.node(b, node, sum))
    }

    fn node(&mut self, b: &mut Builder, node: &Node, sum: Option<Id>) -> Option<Id> {
        match *node {
            Node::Loop(which, ref body) => return self.repeat(b, which, body, sum),
            Node::If(ref condition, ref arms) => return self.branch(b, condition, arms, sum),
            Node::Hoist(access) => {
                let value = self.load(b, access);
                self.place().hoisted.push(value);
            }
            Node::Carry(target, ref body) => {
                let ty = self.register(target);
                let first = if b.chance(50) { self.load(b, target) } else { b.int(ty, 0) };
                let total = self.nodes(b, body, Some(first)).unwrap_or(first);
                self.store(b, target, total);
            }
            Node::Assign { target, ref sources, sum: Sum::Carried } => {
                let values = self.values(b, target, sources);
                return Some(self.combine(b, target, values, sum));
            }
            Node::Assign { target, ref sources, sum: kind } => {
                let values = self.values(b, target, sources);
                let old = (kind == Sum::InMemory).then(|| self.load(b, target));
                let value = self.combine(b, target, values, old);
                self.store(b, target, value);
            }
        }
        sum
    }

    /// What an assignment to `target` computes with: `sources`, the hoisted values, and now and
    /// then a counter.
    fn values(&mut self, b: &mut Builder, target: usize, sources: &[usize]) -> Vec<Id> {
        let mut values: Vec<Id> = sources.iter().map(|&source| self.load(b, source)).collect();
        let place = self.place();
        values.append(&mut place.hoisted);
        values.extend(place.counters.iter().flatten().next().filter(|_| b.chance(6)));
        values.into_iter().map(|value| self.convert(b, value, self.register(target))).collect()
    }

    fn combine(&self, b: &mut Builder, target: usize, mut values: Vec<Id>, sum: Option<Id>) -> Id {
        match (&values[..], sum) {
            (&[left, right], Some(sum)) if b.chance(70) => {
                return self.multiply_add(b, left, right, sum);
            }
            ([], _) => {
                let constant = if sum.is_some() { 3 } else { b.choose(&[0, 0, 1]) };
                values.push(b.int(self.register(target), constant));
            }
            _ => {}
        }
        values.extend(sum);
        values[1..].iter().fold(values[0], |left, &right| self.operate(b, left, right))
    }
}

/// Elements for `array`. Floats use all their bits, so that any other order of summing shows,
/// unless the plan allows another order.
fn elements(b: &mut Builder, plan: &Plan, array: &Array, count: usize) -> Vec<Number> {
    let ty = array.element;
    let element = |_| match ty {
        _ if array.is_table && b.chance(97) => ty.int(b.rng.i128(0..=TABLE_LIMIT)),
        F32 | F64 if plan.is_relaxed => ty.int(b.rng.i8(-2..=2)),
        F32 | F64 => ty.float(b.rng.f64() * 4.0 - 2.0),
        _ => ty.sample(&mut b.rng),
    };
    (0..count).map(element).collect()
}

fn bytes(b: &mut Builder, plan: &Plan, array: &Array, length: usize) -> Vec<u8> {
    let numbers = elements(b, plan, array, length.div_ceil(array.element.bytes()));
    numbers.into_iter().flat_map(Number::bytes).take(length).collect()
}

/// The numbers for a call: those that the loops assume, and any others.
fn numbers(b: &mut Builder, assumed: [Option<i128>; 4]) -> [Number; 8] {
    let mut numbers = PARAMETERS.map(|ty| ty.sample(&mut b.rng));
    for (number, value) in numbers.iter_mut().zip(assumed) {
        *number = value.map_or(*number, |value| number.ty.int(value));
    }
    numbers
}
