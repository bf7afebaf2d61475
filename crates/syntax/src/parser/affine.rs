//! Affine maps and integer sets.

use plainc_ir::{AffineExpr, AffineMap, AffineOp, IntegerSet, Type, Value, limits};
use rustc_hash::FxHashMap;

use super::{Nesting, Parser, too_deep};
use crate::scanner::{Parse, error_at};

/// What the leaves of an expression may name.
enum Inputs<'s> {
    /// The inputs that a map or set has declared.
    Declared(FxHashMap<&'s str, AffineExpr>),
    /// `%value` and `symbol(%value)`: the dimensions and the symbols so far, with their numbers.
    Operands([FxHashMap<Value, u32>; 2]),
}

/// An expression, and how deep its tree is.
type Tree = (AffineExpr, usize);

impl<'s> Parser<'s> {
    /// `(d0, d1)[s0] -> (results)`.
    pub(super) fn affine_map(&mut self) -> Parse<AffineMap> {
        let (mut map, mut inputs) = self.affine_header()?;
        self.expect("->")?;
        self.expect("(")?;
        map.results = self.collect_until(")", |this| Ok(this.affine_sum(&mut inputs)?.0))?;
        Ok(map)
    }

    /// `<(d0, d1)[s0] : (constraints)>`.
    pub(super) fn integer_set(&mut self) -> Parse<IntegerSet> {
        self.expect("<")?;
        let (mut map, mut inputs) = self.affine_header()?;
        self.expect(":")?;
        self.expect("(")?;
        let mut constraints = self.collect_until(")", |this| this.constraint(&mut inputs))?;
        if constraints.is_empty() {
            constraints.push((AffineExpr::Constant(0), true));
        }
        let equalities;
        (map.results, equalities) = constraints.into_iter().unzip();
        self.expect(">").map(|()| IntegerSet { map, equalities })
    }

    /// Reads a map whose inputs are values in place, such as `%i + 1, symbol(%n)`, up to `close`.
    /// An entry may be `group(a, b)`. Gives the map, its operands and each entry's length.
    pub(crate) fn map_of_operands(
        &mut self,
        close: &str,
        group: Option<&str>,
    ) -> Parse<(AffineMap, Vec<Value>, Vec<usize>)> {
        let (mut inputs, mut results) = (Inputs::Operands(Default::default()), Vec::new());
        let lengths = self.collect_until(close, |this| {
            let before = results.len();
            let mut read =
                |this: &mut Self| this.affine_sum(&mut inputs).map(|it| results.push(it.0));
            if group.is_some_and(|word| this.eat_word(word)) {
                this.expect("(")?;
                this.list_until(")", read)?;
            } else {
                read(this)?;
            }
            Ok(results.len() - before)
        })?;
        let Inputs::Operands(numbered) = inputs else { return self.expected("operands") };
        let [dims, symbols] = numbered.map(|numbers| {
            let mut values: Vec<Value> = numbers.keys().copied().collect();
            values.sort_by_key(|value| numbers[value]);
            values
        });
        let map = AffineMap { dims: dims.len() as u32, symbols: symbols.len() as u32, results };
        Ok((map, [dims, symbols].concat(), lengths))
    }

    /// `(d0, d1)[s0]`, as a map with no results yet.
    fn affine_header(&mut self) -> Parse<(AffineMap, Inputs<'s>)> {
        let mut names = FxHashMap::default();
        self.expect("(")?;
        let dims = self.affine_inputs(")", AffineExpr::Dim, &mut names)?;
        let symbols = match self.eat("[") {
            true => self.affine_inputs("]", AffineExpr::Symbol, &mut names)?,
            false => 0,
        };
        Ok((AffineMap { dims, symbols, results: Vec::new() }, Inputs::Declared(names)))
    }

    /// A comparison, as an expression to compare with zero and whether it is an equality.
    fn constraint(&mut self, inputs: &mut Inputs) -> Parse<(AffineExpr, bool)> {
        let left = self.affine_sum(inputs)?;
        let Some(relation) = [">", "<", "="].into_iter().find(|it| self.eat(it)) else {
            return self.expected("'>=', '<=' or '=='");
        };
        self.expect("=")?;
        let right = self.affine_sum(inputs)?;
        let (greater, lesser) = if relation == "<" { (right, left) } else { (left, right) };
        let difference = match lesser.0 {
            AffineExpr::Constant(0) => greater,
            _ => self.joined(AffineOp::Add, greater, self.negated(lesser)?)?,
        };
        Ok((difference.0, relation == "="))
    }

    fn affine_inputs(
        &mut self,
        close: &str,
        input: fn(u32) -> AffineExpr,
        inputs: &mut FxHashMap<&'s str, AffineExpr>,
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

    fn affine_sum(&mut self, inputs: &mut Inputs) -> Parse<Tree> {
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

    fn affine_product(&mut self, inputs: &mut Inputs) -> Parse<Tree> {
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

    fn affine_factor(&mut self, inputs: &mut Inputs) -> Parse<Tree> {
        self.nested(Nesting::Term, |this| {
            if this.eat("(") {
                let inner = this.affine_sum(inputs)?;
                this.expect(")").map(|()| inner)
            } else if this.eat("-") {
                let inner = this.affine_factor(inputs)?;
                this.negated(inner)
            } else {
                Ok((this.affine_leaf(inputs)?, 1))
            }
        })
    }

    fn affine_leaf(&mut self, inputs: &mut Inputs) -> Parse<AffineExpr> {
        let loc = self.loc();
        match inputs {
            _ if self.peek().is_ascii_digit() => Ok(AffineExpr::Constant(self.integer()?)),
            Inputs::Declared(names) => {
                let Some(name) = self.word() else { return self.expected("a name or an integer") };
                let input = names.get(name).cloned().map(Ok);
                input.unwrap_or_else(|| error_at(loc, format!("the map has no input '{name}'")))
            }
            Inputs::Operands([dims, symbols]) => {
                let is_symbol = self.eat_word("symbol");
                self.literal(if is_symbol { "(" } else { "" })?;
                let value = self.value()?;
                self.state_type(value, Type::INDEX, loc);
                self.literal(if is_symbol { ")" } else { "" })?;
                let numbers = if is_symbol { symbols } else { dims };
                let next = numbers.len() as u32;
                let number = *numbers.entry(value).or_insert(next);
                Ok(if is_symbol { AffineExpr::Symbol(number) } else { AffineExpr::Dim(number) })
            }
        }
    }

    /// The sign goes into a constant factor, if there is one.
    fn negated(&self, mut tree: Tree) -> Parse<Tree> {
        let factor = match &mut tree.0 {
            AffineExpr::Binary(AffineOp::Mul, sides) => &mut sides[1],
            whole => whole,
        };
        if let AffineExpr::Constant(value) = factor {
            *value = value.wrapping_neg();
            return Ok(tree);
        }
        self.joined(AffineOp::Mul, tree, (AffineExpr::Constant(-1), 1))
    }

    /// As in MLIR, `d0 * 1` and `d0 + 0` are `d0`, which matters where a map must be a plain one.
    fn joined(&self, op: AffineOp, left: Tree, right: Tree) -> Parse<Tree> {
        use AffineExpr::Constant;
        use AffineOp::{Add, CeilDiv, FloorDiv, Mul};
        match (op, &left.0, &right.0) {
            (Add, _, Constant(0)) | (Mul | FloorDiv | CeilDiv, _, Constant(1)) => return Ok(left),
            (Add, Constant(0), _) | (Mul, Constant(1), _) => return Ok(right),
            _ => {}
        }
        match left.1.max(right.1) + 1 {
            depth if depth > limits::NESTING => too_deep(self.loc(), Nesting::Term),
            depth => Ok((AffineExpr::Binary(op, Box::new([left.0, right.0])), depth)),
        }
    }
}
