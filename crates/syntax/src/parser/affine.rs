//! Affine maps.

use plainc_ir::{AffineExpr, AffineMap, AffineOp, limits};
use rustc_hash::FxHashMap;

use super::{Nesting, Parser, too_deep};
use crate::scanner::{Parse, error_at};

type Inputs<'s> = FxHashMap<&'s str, AffineExpr>;

/// An expression, and how deep its tree is.
type Tree = (AffineExpr, usize);

impl<'s> Parser<'s> {
    /// `(d0, d1)[s0] -> (results)`.
    pub(super) fn affine_map(&mut self) -> Parse<AffineMap> {
        let mut inputs = Inputs::default();
        self.expect("(")?;
        let dims = self.affine_inputs(")", AffineExpr::Dim, &mut inputs)?;
        let symbols = match self.eat("[") {
            true => self.affine_inputs("]", AffineExpr::Symbol, &mut inputs)?,
            false => 0,
        };
        self.expect("->")?;
        self.expect("(")?;
        let results = self.collect_until(")", |this| Ok(this.affine_sum(&inputs)?.0))?;
        Ok(AffineMap { dims, symbols, results })
    }

    fn affine_inputs(
        &mut self,
        close: &str,
        input: fn(u32) -> AffineExpr,
        inputs: &mut Inputs<'s>,
    ) -> Parse<u32> {
        let mut count = 0;
        self.list_until(close, |this| {
            let loc = this.loc();
            let Some(name) = this.word() else { return this.expected("a name") };
            count += 1;
            match inputs.insert(name, input(count - 1)) {
                Some(_) => error_at(loc, format!("redefinition of '{name}'")),
                None => Ok(()),
            }
        })?;
        Ok(count)
    }

    fn affine_sum(&mut self, inputs: &Inputs) -> Parse<Tree> {
        let mut sum = self.affine_product(inputs)?;
        loop {
            let term = if self.eat("+") {
                self.affine_product(inputs)?
            } else if self.eat("-") {
                let term = self.affine_product(inputs)?;
                self.negated(term)?
            } else {
                return Ok(sum);
            };
            sum = self.joined(AffineOp::Add, sum, term)?;
        }
    }

    fn affine_product(&mut self, inputs: &Inputs) -> Parse<Tree> {
        const WORDS: [(&str, AffineOp); 3] = [
            ("mod", AffineOp::Mod),
            ("floordiv", AffineOp::FloorDiv),
            ("ceildiv", AffineOp::CeilDiv),
        ];
        let mut product = self.affine_factor(inputs)?;
        loop {
            let op = match WORDS.into_iter().find(|(word, _)| self.eat_word(word)) {
                Some((_, op)) => op,
                None if self.eat("*") => AffineOp::Mul,
                None => return Ok(product),
            };
            let factor = self.affine_factor(inputs)?;
            product = self.joined(op, product, factor)?;
        }
    }

    fn affine_factor(&mut self, inputs: &Inputs) -> Parse<Tree> {
        self.nested(Nesting::Term, |this| {
            let loc = this.loc();
            if this.eat("(") {
                let inner = this.affine_sum(inputs)?;
                this.expect(")").map(|()| inner)
            } else if this.eat("-") {
                let inner = this.affine_factor(inputs)?;
                this.negated(inner)
            } else if let Some(name) = this.word() {
                let input = inputs.get(name).map(|input| Ok((input.clone(), 1)));
                input.unwrap_or_else(|| error_at(loc, format!("the map has no input '{name}'")))
            } else {
                Ok((AffineExpr::Constant(this.integer()?), 1))
            }
        })
    }

    fn negated(&self, tree: Tree) -> Parse<Tree> {
        match tree {
            (AffineExpr::Constant(value), _) => Ok((AffineExpr::Constant(value.wrapping_neg()), 1)),
            _ => self.joined(AffineOp::Mul, tree, (AffineExpr::Constant(-1), 1)),
        }
    }

    fn joined(&self, op: AffineOp, left: Tree, right: Tree) -> Parse<Tree> {
        match left.1.max(right.1) + 1 {
            depth if depth > limits::NESTING => too_deep(self.loc(), Nesting::Term),
            depth => Ok((AffineExpr::Binary(op, Box::new([left.0, right.0])), depth)),
        }
    }
}
