//! Affine maps, as `affine.apply` and memref layouts use them.

use std::fmt;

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

impl fmt::Display for AffineExpr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (op, [left, right]) = match self {
            Self::Dim(number) => return write!(f, "d{number}"),
            Self::Symbol(number) => return write!(f, "s{number}"),
            Self::Constant(value) => return write!(f, "{value}"),
            Self::Binary(op, sides) => (*op, &**sides),
        };
        let is_sum = |expr: &Self| matches!(expr, Self::Binary(AffineOp::Add, _));
        let side = |f: &mut fmt::Formatter<'_>, expr: &Self, grouped: bool| match grouped {
            true => write!(f, "({expr})"),
            false => write!(f, "{expr}"),
        };
        let in_sum = op == AffineOp::Add;
        side(f, left, !in_sum && is_sum(left))?;
        f.write_str(match op {
            AffineOp::Add => " + ",
            AffineOp::Mul => " * ",
            AffineOp::Mod => " mod ",
            AffineOp::FloorDiv => " floordiv ",
            AffineOp::CeilDiv => " ceildiv ",
        })?;
        side(f, right, if in_sum { is_sum(right) } else { matches!(right, Self::Binary(..)) })
    }
}

impl fmt::Display for AffineMap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let inputs = |letter: char, count: u32| {
            (0..count).map(|number| format!("{letter}{number}")).collect::<Vec<_>>().join(", ")
        };
        write!(f, "({})", inputs('d', self.dims))?;
        if self.symbols > 0 {
            write!(f, "[{}]", inputs('s', self.symbols))?;
        }
        let results: Vec<_> = self.results.iter().map(ToString::to_string).collect();
        write!(f, " -> ({})", results.join(", "))
    }
}
