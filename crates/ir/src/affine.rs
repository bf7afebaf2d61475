//! Affine maps and integer sets.

use std::fmt;

use crate::{Attr, AttrKind, Context};

/// `(d0, ...)[s0, ...] -> (results)`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AffineMap {
    /// How many dimensions the map takes.
    pub dims: u32,
    /// How many symbols follow them.
    pub symbols: u32,
    /// One expression for each result.
    pub results: Vec<AffineExpr>,
}

/// `(d0, ...)[s0, ...] : (constraints)`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct IntegerSet {
    /// The inputs, and for each constraint the expression that is compared with zero.
    pub map: AffineMap,
    /// For each constraint, whether it is `== 0` and not `>= 0`.
    pub equalities: Vec<bool>,
}

/// An expression over a map's inputs. `a - b` is held as `a + b * -1`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum AffineExpr {
    /// The dimension with this number.
    Dim(u32),
    /// The symbol with this number.
    Symbol(u32),
    /// A constant.
    Constant(i64),
    /// An operator and its two sides.
    Binary(AffineOp, Box<[AffineExpr; 2]>),
}

/// The operators of affine expressions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AffineOp {
    /// `+`.
    Add,
    /// `*`.
    Mul,
    /// `mod`, whose result is never negative.
    Mod,
    /// `floordiv`.
    FloorDiv,
    /// `ceildiv`.
    CeilDiv,
}

impl AffineMap {
    /// The map in `attr`, if it is one.
    pub fn of(ctx: &Context, attr: Attr) -> Option<&Self> {
        if let AttrKind::AffineMap(map) = ctx.attr_kind(attr) { Some(map) } else { None }
    }

    /// How many dimensions and symbols the map takes.
    pub fn input_count(&self) -> usize {
        self.dims as usize + self.symbols as usize
    }

    /// Whether the results use only inputs that the map takes.
    pub fn is_closed(&self) -> bool {
        let mut pending: Vec<&AffineExpr> = self.results.iter().collect();
        while let Some(expr) = pending.pop() {
            match expr {
                AffineExpr::Dim(number) if *number >= self.dims => return false,
                AffineExpr::Symbol(number) if *number >= self.symbols => return false,
                AffineExpr::Binary(_, sides) => pending.extend(&**sides),
                _ => {}
            }
        }
        true
    }

    fn write_inputs(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let inputs = |letter: char, count: u32| {
            (0..count).map(|number| format!("{letter}{number}")).collect::<Vec<_>>().join(", ")
        };
        write!(f, "({})", inputs('d', self.dims))?;
        if self.symbols > 0 { write!(f, "[{}]", inputs('s', self.symbols)) } else { Ok(()) }
    }
}

impl IntegerSet {
    /// The set in `attr`, if it is one.
    pub fn of(ctx: &Context, attr: Attr) -> Option<&Self> {
        if let AttrKind::IntegerSet(set) = ctx.attr_kind(attr) { Some(set) } else { None }
    }
}

impl AffineExpr {
    /// Writes the expression to `out`: its punctuation by `text`, and its dimensions, symbols and
    /// constants by `leaf`.
    pub fn spell<W>(
        &self,
        out: &mut W,
        text: &impl Fn(&mut W, &str) -> fmt::Result,
        leaf: &impl Fn(&mut W, &Self) -> fmt::Result,
    ) -> fmt::Result {
        let Self::Binary(op, sides) = self else { return leaf(out, self) };
        let [left, right] = &**sides;
        let is_sum = |expr: &Self| matches!(expr, Self::Binary(AffineOp::Add, _));
        let side = |out: &mut W, expr: &Self, grouped: bool| {
            text(out, if grouped { "(" } else { "" })?;
            expr.spell(out, text, leaf)?;
            text(out, if grouped { ")" } else { "" })
        };
        let operator = match op {
            AffineOp::Add => " + ",
            AffineOp::Mul => " * ",
            AffineOp::Mod => " mod ",
            AffineOp::FloorDiv => " floordiv ",
            AffineOp::CeilDiv => " ceildiv ",
        };
        let in_sum = *op == AffineOp::Add;
        side(out, left, !in_sum && is_sum(left))?;
        text(out, operator)?;
        side(out, right, if in_sum { is_sum(right) } else { matches!(right, Self::Binary(..)) })
    }
}

impl fmt::Display for AffineExpr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Dim(number) => write!(f, "d{number}"),
            Self::Symbol(number) => write!(f, "s{number}"),
            Self::Constant(value) => write!(f, "{value}"),
            Self::Binary(..) => self.spell(f, &|f, text| f.write_str(text), &|f, leaf| leaf.fmt(f)),
        }
    }
}

impl fmt::Display for AffineMap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_inputs(f)?;
        let results: Vec<_> = self.results.iter().map(ToString::to_string).collect();
        write!(f, " -> ({})", results.join(", "))
    }
}

impl fmt::Display for IntegerSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.map.write_inputs(f)?;
        let constraint = |(expr, &is_equality): (&AffineExpr, _)| {
            format!("{expr} {} 0", if is_equality { "==" } else { ">=" })
        };
        let constraints = self.map.results.iter().zip(&self.equalities).map(constraint);
        write!(f, " : ({})", constraints.collect::<Vec<_>>().join(", "))
    }
}
