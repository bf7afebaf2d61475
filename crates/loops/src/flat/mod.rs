//! Nests over raw buffers, which have no shapes and may overlap.
//!
//! A [`Flat`] nest reaches each buffer through one subscript, such as `i * n + j + offset`. Its
//! [`Layout`] divides that memory into windows, and says what must be tested for those to exist
//! and be apart. Over the windows it is an ordinary [`Tree`]. All that a dialect knows of its
//! values and buffers comes through [`Facts`].

mod assuming;
mod cells;
mod fuse;
mod layout;
mod windowed;

pub use assuming::Assuming;
use cranelift_entity::EntityRef;
pub use layout::{Layout, Window};
use plainc_ir::range::Range;
use plainc_ir::{Type, Value};
pub use windowed::{Parameter, Purpose, Windowed};

use crate::{Access, Array, ArrayId, Home, Poly, Tree, visit};

/// The most turns of a loop, and elements of a window. A few such numbers add up within 32 bits,
/// and a few of their products within 64.
pub const LIMIT: i64 = 1 << 29;

/// What a dialect knows of the values around a nest.
pub trait Facts {
    /// The range of an integer.
    fn range_of(&self, value: Value) -> Range;
    /// Polynomials that an integer does not exceed, such as `n - i` for the tile `min(n - i, 64)`.
    fn ceilings(&self, value: Value) -> &[Poly];
    /// Whether `buffer` surely has aligned elements of `size` bytes at `indices`, and allows this.
    fn holds(&self, buffer: Value, indices: Range, size: i64, is_written: bool) -> bool;
    /// Whether writing to one of two buffers cannot change the other.
    fn are_apart(&self, a: Value, b: Value) -> bool;
}

/// A polynomial that must be in a range.
#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    /// It is over the caller's values.
    pub poly: Poly,
    /// Where it must be.
    pub range: Range,
}

/// Loops that count from zero by one, at least once and at most [`LIMIT`] times.
///
/// It means what its source means only if its conditions hold and every access is in range. Each
/// load is a [`Stmt::Let`](crate::Stmt::Let) of its own, and so is each value of a gather.
#[derive(Clone)]
pub struct Flat {
    /// Its statements. The arrays that are not local come from [`Flat::memory`].
    pub tree: Tree,
    /// What must hold.
    pub conditions: Vec<Condition>,
    /// The range of each local that a gather uses.
    pub gathered: Vec<(ArrayId, Range)>,
    /// Each buffer and element type that has an array.
    memories: Vec<(Value, Type, ArrayId)>,
}

impl Flat {
    /// An empty nest, for a caller whose values are numbered below `value_count`.
    pub fn new(value_count: usize) -> Self {
        let (conditions, gathered, memories) = Default::default();
        Self { tree: Tree::new(value_count), conditions, gathered, memories }
    }

    /// The array that is all of `buffer`, as numbers of the type `element`.
    pub fn memory(&mut self, buffer: Value, element: Type) -> ArrayId {
        if let Some(known) = self.memories.iter().find(|it| (it.0, it.1) == (buffer, element)) {
            return known.2;
        }
        let (strides, home) = (vec![1.into()], Home::Outside(buffer.index()));
        let array = self.tree.arrays.push(Array { element, strides, home, name: None });
        self.memories.push((buffer, element, array));
        array
    }

    /// Adds a condition, unless it is there already or plainly holds.
    pub fn require(&mut self, poly: Poly, range: Range) {
        let holds = poly.as_constant().is_some_and(|constant| range.contains(constant));
        let condition = Condition { poly, range };
        if !holds && !self.conditions.contains(&condition) {
            self.conditions.push(condition);
        }
    }

    /// Each loop's counter, and how often it turns. A loop comes before those inside it.
    pub fn counts(&self) -> Vec<(Value, &Poly)> {
        let mut counts = Vec::new();
        visit::walk(&self.tree.body, &mut |stmt| {
            counts.extend(stmt.as_loop().map(|inner| (inner.counter, &inner.upper[0])));
        });
        counts
    }

    /// The least and the greatest subscript of `access`, in loops with these `counts`.
    pub fn span(&self, access: &Access, counts: &[(Value, &Poly)]) -> Option<(Poly, Poly)> {
        let offset = self.offset(access);
        let (mut least, mut greatest) = (offset.clone(), offset);
        for step in steps(access, counts) {
            let end = if step.stride.looks_negative() { &mut least } else { &mut greatest };
            *end = &*end + &step.stride.times(&(step.count + -1))?;
        }
        for gather in &access.gathers {
            let local = gather.value.access()?.array;
            let (_, range) = self.gathered.iter().find(|known| known.0 == local)?;
            let reach = range.times(Range::exactly(gather.scale))?;
            (least, greatest) = (&least + reach.low, &greatest + reach.high);
        }
        Some((least, greatest))
    }

    /// The subscript of `access` in the first turn of every loop, without its gathers.
    fn offset(&self, access: &Access) -> Poly {
        let subscript = &access.subscripts[0];
        let terms = subscript.terms.iter().copied();
        let fixed = terms.filter(|term| !term.factors().any(|it| self.tree.is_counter(it)));
        Poly::sum(fixed, subscript.constant)
    }

    /// The buffer that `array` is, unless it is local.
    fn buffer(&self, array: ArrayId) -> Option<Value> {
        let Home::Outside(number) = self.tree.arrays[array].home else { return None };
        Some(Value::new(number))
    }
}

/// How an access moves with one loop.
struct Step<'a> {
    counter: Value,
    count: &'a Poly,
    stride: Poly,
}

/// The loops among `counts` that `access` moves with.
fn steps<'a>(access: &Access, counts: &[(Value, &'a Poly)]) -> impl Iterator<Item = Step<'a>> {
    let moving = counts.iter().filter(|&&(counter, _)| access.mentions(counter));
    moving.map(|&(counter, count)| Step {
        counter,
        count,
        stride: crate::slope(&access.subscripts[0], counter),
    })
}
