//! Rewrites a flat nest over its windows, as a tree that does not depend on its caller.

use std::hash::{Hash, Hasher};

use cranelift_entity::EntityRef;
use plainc_ir::Value;

use super::{Flat, Layout, Window, steps};
use crate::{Access, Array, Expr, Home, Poly, Stmt, Tree, visit};

/// Counters are numbered from here, which is more than a nest can have parameters.
const FIRST_COUNTER: usize = 1 << 16;

/// A tree whose memories are the windows of a layout, by number.
#[derive(Clone)]
pub struct Windowed {
    /// Its values, other than counters, are positions in `parameters`. Equal nests have equal bodies.
    pub tree: Tree,
    /// What its caller passes.
    pub parameters: Vec<Parameter>,
}

/// A number that a [`Windowed`] tree takes.
#[derive(Clone, Debug)]
pub struct Parameter {
    /// It in terms of the caller's values. Unless it is an input, it fits in 32 bits.
    pub poly: Poly,
    /// What it is first used as.
    pub purpose: Purpose,
}

/// What a [`Parameter`] is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// One value of the caller's, of any type.
    Input,
    /// How often a loop turns.
    Count,
    /// The elements from one turn to the next.
    Stride,
    /// Where in its window an access starts.
    Offset,
}

impl Flat {
    /// The nest over the windows of its `layout`.
    pub fn over_windows(mut self, layout: &Layout) -> Windowed {
        let mut own = Windowed { tree: Tree::new(FIRST_COUNTER), parameters: Vec::new() };
        let counts = self.counts();
        let counters = Vec::from_iter(counts.iter().map(|it| (it.0, own.tree.new_counter())));
        let renamed = |old: Value| counters.iter().find(|it| it.0 == old).map_or(old, |it| it.1);
        own.tree.arrays = self.tree.arrays.clone();
        let mut places = Vec::new();
        for (number, window) in layout.windows.iter().enumerate() {
            let array = own.tree.arrays.next_key();
            let (strides, subscripts) = own.subscripts(&self, window, &counts, renamed);
            let (element, home) = (window.element, Home::Outside(number));
            own.tree.arrays.push(Array { element, strides, home, name: None });
            let place = |(old, subscripts): (_, Vec<Poly>)| (old, Access::new(array, subscripts));
            places.extend(window.accesses.iter().zip(subscripts).map(place));
        }
        let mut body = std::mem::take(&mut self.tree.body);
        visit::walk_accesses_mut(&mut body, &mut |access| {
            if let Some((_, new)) = places.iter().find(|(old, _)| *old == access) {
                (access.array, access.subscripts) = (new.array, new.subscripts.clone());
            }
        });
        visit::walk_exprs_mut(&mut body, &mut |expr| match expr {
            Expr::Index(poly, _) => **poly = poly.renamed(renamed),
            Expr::Input(value, _) => *value = own.parameter((*value).into(), Purpose::Input),
            _ => {}
        });
        visit::walk_mut(&mut body, &mut |stmt| {
            let Stmt::Loop(inner) = stmt else { return };
            inner.counter = renamed(inner.counter);
            inner.upper[0] = own.amount(&inner.upper[0], Purpose::Count);
            if inner.count().is_none() {
                own.tree.require(&inner.upper[0] + -1);
            }
        });
        (own.tree.body, own.tree.results) = (body, self.tree.results);
        own
    }
}

/// It leaves out names, and what the caller passes.
impl Hash for Windowed {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let Tree { body, results, arrays, .. } = &self.tree;
        (body, results, arrays.len()).hash(state);
        arrays.values().for_each(|array| (array.element, &array.strides).hash(state));
    }
}

impl Windowed {
    /// The strides of `window`, and the subscripts of each access to it.
    ///
    /// A window of cells has a dimension for each loop. That tells the test for dependences that
    /// turns are independent, even where a stride is known only at run time.
    fn subscripts(
        &mut self,
        nest: &Flat,
        window: &Window,
        counts: &[(Value, &Poly)],
        renamed: impl Fn(Value) -> Value,
    ) -> (Vec<Poly>, Vec<Vec<Poly>>) {
        if window.has_cells && steps(&window.accesses[0], counts).next().is_some() {
            let dimension = |step: super::Step| {
                let counter = Poly::from(renamed(step.counter));
                let subscript = match step.stride.looks_negative() {
                    true => &(&self.amount(step.count, Purpose::Count) + -1) - &counter,
                    false => counter,
                };
                (self.amount(&step.stride.magnitude(), Purpose::Stride), subscript)
            };
            let (strides, subscripts) = steps(&window.accesses[0], counts).map(dimension).unzip();
            return (strides, vec![subscripts]);
        }
        let subscript = |access: &Access| {
            let start = self.amount(&(&nest.offset(access) - &window.first), Purpose::Offset);
            let moved = steps(access, counts).fold(start, |sum, step| {
                let stride = self.amount(&step.stride, Purpose::Stride);
                &sum + &stride.times(&renamed(step.counter).into()).unwrap_or_default()
            });
            vec![moved]
        };
        (vec![1.into()], window.accesses.iter().map(subscript).collect())
    }

    /// `poly` itself if it is a constant, or else a parameter for it.
    fn amount(&mut self, poly: &Poly, purpose: Purpose) -> Poly {
        if poly.as_constant().is_some() {
            return poly.clone();
        }
        self.parameter(poly.clone(), purpose).into()
    }

    fn parameter(&mut self, poly: Poly, purpose: Purpose) -> Value {
        let known = self.parameters.iter().position(|known| known.poly == poly);
        Value::new(known.unwrap_or_else(|| {
            self.parameters.push(Parameter { poly, purpose });
            self.parameters.len() - 1
        }))
    }
}
