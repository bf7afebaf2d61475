//! The graphs that a compiler makes of source code: `if`, `&&`, counted loops, and `break` and
//! `continue` to any loop around them, over variables that have become block arguments.

use super::builder::Builder;
use super::{Basic, Vocabulary};
use crate::fuzz::model::{Id, Type};
use crate::fuzz::number::I32;

/// Adds statements, and gives the digest after them.
pub fn random(vocabulary: &dyn Vocabulary, b: &mut Builder, digest: Id) -> Id {
    let types = vocabulary.passables(b, 3);
    let variables = [vec![digest], b.pick_each(&types)].concat();
    let mut source =
        Source { vocabulary, types: b.types(&variables), b, variables, jumps: Vec::new() };
    source.repeat(2);
    source.observe();
    source.variables[0]
}

struct Source<'a> {
    vocabulary: &'a dyn Vocabulary,
    b: &'a mut Builder,
    types: Vec<Type>,
    /// The value that each variable has now. The first is the digest.
    variables: Vec<Id>,
    /// The blocks that a `break` or a `continue` may go to. Each takes all the variables.
    jumps: Vec<usize>,
}

impl Source<'_> {
    fn statements(&mut self, depth: u32) {
        for _ in 0..self.b.rng.usize(1..=2 + usize::from(depth == 2)) {
            match self.b.rng.u8(..10) {
                0 | 1 if depth > 0 => self.repeat(depth - 1),
                2..4 if depth > 0 => self.branch(depth - 1),
                4..6 => self.leave(),
                6 => self.observe(),
                _ => self.assign(),
            }
        }
    }

    /// Mixes the variables that are numbers into the digest.
    fn observe(&mut self) {
        for value in self.variables.clone().into_iter().skip(1) {
            if self.b.ty(value).scalar().is_some() {
                self.variables[0] = self.vocabulary.mix(self.b, Some(self.variables[0]), value);
            }
        }
    }

    fn assign(&mut self) {
        let (b, count) = (&mut *self.b, self.variables.len());
        let (first, second, scope) = (b.rng.usize(..count), b.rng.usize(..count), b.scope.len());
        if first != second && self.types[first] == self.types[second] {
            return self.variables.swap(first, second);
        }
        self.vocabulary.statement(b, 0);
        if first > 0 {
            self.variables[first] = b.pick(&self.types[first]);
        }
        self.variables[0] = self.vocabulary.settle(b, scope, Some(self.variables[0]));
    }

    /// Moves to `block`, where the values of `scope` and its own parameters may be used.
    fn resume(&mut self, block: usize, scope: &[Id]) {
        self.b.scope = scope.to_vec();
        self.variables = self.b.enter(block);
    }

    /// Goes on in a new block if one or two conditions hold, and otherwise goes to `target`.
    fn unless(&mut self, target: usize) {
        for _ in 0..self.b.choose(&[1, 1, 2]) {
            let (condition, next) = (self.vocabulary.condition(self.b), self.b.block(&[]));
            // Two tests that leave with different values cannot be joined by `&&`.
            let mut passed = self.variables.clone();
            if self.b.chance(30) {
                passed[0] = self.b.number(self.vocabulary.digest());
            }
            let mut edges = [(next, &[][..]), (target, &passed)];
            self.b.rng.shuffle(&mut edges);
            self.b.branch(condition, edges);
            self.b.enter(next);
        }
    }

    fn leave(&mut self) {
        let target = self.b.choose(&self.jumps);
        self.unless(target);
    }

    fn branch(&mut self, depth: u32) {
        let (scope, join) = (self.b.scope.clone(), self.b.block(&self.types));
        let otherwise = self.b.chance(50).then(|| self.b.block(&self.types));
        self.unless(otherwise.unwrap_or(join));
        self.statements(depth);
        let jumps = otherwise.is_none() && self.b.chance(30);
        let target = if jumps { self.b.choose(&self.jumps) } else { join };
        self.b.jump(target, &self.variables);
        if let Some(otherwise) = otherwise {
            self.resume(otherwise, &scope);
            self.statements(depth);
            self.b.jump(join, &self.variables);
        }
        self.resume(join, &scope);
    }

    /// A counted loop, tested at the top or at the bottom. Its counter stays in scope after it.
    fn repeat(&mut self, depth: u32) {
        let (vocabulary, b) = (self.vocabulary, &mut *self.b);
        let (end, one) = (
            if b.chance(50) { b.int(I32, 3) } else { vocabulary.masked(b, I32, 3) },
            b.int(I32, 1),
        );
        let (first, at_top, steps_early) = (b.rng.i8(-1..2), b.chance(70), b.chance(25));
        let entering = [&self.variables[..], &[b.int(I32, first)]].concat();
        let (header, latch, exit) =
            (b.block(&b.types(&entering)), b.block(&self.types), b.block(&self.types));
        b.jump(header, &entering);
        self.variables = b.enter(header);
        let counter = self.variables.remove(self.types.len());
        let early = steps_early.then(|| vocabulary.basic(b, Basic::Add, counter, one));
        let scope = b.scope.clone();
        if at_top {
            let (again, inside) = (vocabulary.basic(b, Basic::Less, counter, end), b.block(&[]));
            b.branch(again, [(inside, &[]), (exit, &self.variables)]);
            b.enter(inside);
        }
        self.variables[0] = vocabulary.mix(b, Some(self.variables[0]), counter);
        self.jumps.extend([latch, exit]);
        self.statements(depth);
        self.jumps.truncate(self.jumps.len() - 2);
        self.b.jump(latch, &self.variables);

        self.resume(latch, &scope);
        let b = &mut *self.b;
        let next = early.unwrap_or_else(|| vocabulary.basic(b, Basic::Add, counter, one));
        let onward = [&self.variables[..], &[next]].concat();
        if at_top {
            b.jump(header, &onward);
        } else {
            let tested = b.choose(&[next, counter]);
            let again = vocabulary.basic(b, Basic::Less, tested, end);
            b.branch(again, [(header, &onward), (exit, &self.variables)]);
        }
        self.resume(exit, &scope);
        if self.b.chance(30) {
            self.variables[0] = vocabulary.mix(self.b, Some(self.variables[0]), counter);
        }
    }
}
