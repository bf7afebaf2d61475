//! Every `arith` and `math` op on every type, each with the edge values of its operands.

use plainc::ir::ops::{ArithFamily as F, FLOAT_PREDICATES, INT_PREDICATES, UpstreamFamily, arith};
use plainc::ir::{Family, OpKind, Scalar, Sign};

/// The type of a number.
#[derive(Clone, Copy, PartialEq)]
pub enum Ty {
    Int(u32),
    Index,
    Float(u32),
}

use Ty::{Float, Index, Int};

const INTS: [Ty; 8] = [Int(1), Int(5), Int(8), Int(16), Int(32), Int(48), Int(64), Index];
const FLOATS: [Ty; 2] = [Float(32), Float(64)];

impl std::fmt::Display for Ty {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Int(bits) => write!(f, "i{bits}"),
            Index => write!(f, "index"),
            Float(bits) => write!(f, "f{bits}"),
        }
    }
}

impl Ty {
    pub fn bits(self) -> u32 {
        if let Int(bits) | Float(bits) = self { bits } else { 64 }
    }

    /// The low bits of `value`, sign-extended.
    fn wrap(self, value: i64) -> i64 {
        value << (64 - self.bits()) >> (64 - self.bits())
    }

    /// The float that has these bits.
    pub fn float(self, bits: i64) -> f64 {
        if self == Float(32) {
            f32::from_bits(bits as u32).into()
        } else {
            f64::from_bits(bits as u64)
        }
    }

    /// The bits of the values at which operations tend to go wrong.
    fn edges(self) -> Vec<i64> {
        let top = 1i64 << (self.bits() - 1);
        let magnitudes =
            [0.0, 0.5, 1.0, 1.5, 2.5, 0.1, 255.9, 3e9, 2f64.powi(31), 1e19, 1e-40, 1e300];
        let floats = magnitudes.into_iter().chain([f64::INFINITY]).flat_map(|it| [it, -it]);
        let floats = floats.chain([f64::NAN, 1.0 + 2f64.powi(-24)]);
        let mut edges: Vec<i64> = match self {
            Float(32) => floats.map(|it| (it as f32).to_bits().into()).collect(),
            Float(_) => floats.map(|it| it.to_bits() as i64).collect(),
            _ => {
                let (last, mixed) = (i64::from(self.bits()) - 1, 0x5A3C_96E1_F00D_BA77);
                let near_limits =
                    [top, top.wrapping_add(1), top.wrapping_sub(1), last, last + 1, mixed];
                [0, 1, 2, 3, -1, -2, -7]
                    .into_iter()
                    .chain(near_limits)
                    .map(|it| self.wrap(it))
                    .collect()
            }
        };
        edges.sort_unstable();
        edges.dedup();
        edges
    }
}

/// One op at one type.
pub struct Check {
    /// The op, whose operands are `%0`, `%1` and `%2`.
    pub op: String,
    pub operands: Vec<Ty>,
    pub results: Vec<Ty>,
    /// Whether the last operand is a constant, which is the same in every row.
    pub is_constant: bool,
    /// The bits of the operands. The rows for which MLIR defines the result come first.
    pub rows: Vec<Vec<i64>>,
    pub defined: usize,
}

impl Check {
    /// `lead` is the op's text up to its operands, and `tail` is the rest.
    fn new(lead: &str, tail: &str, operands: &[Ty], results: &[Ty]) -> Self {
        let names = ["%0", "%1", "%2"][..operands.len()].join(", ");
        let mut rows = vec![Vec::new()];
        for ty in operands {
            let edges = ty.edges().into_iter().step_by(if operands.len() > 2 { 3 } else { 1 });
            rows = edges
                .flat_map(|it| rows.iter().map(move |row| [&row[..], &[it]].concat()))
                .collect();
        }
        let (op, defined) = (format!("{lead} {names} {tail}"), rows.len());
        Self {
            op,
            operands: operands.into(),
            results: results.into(),
            is_constant: false,
            rows,
            defined,
        }
    }

    fn defined_if(mut self, is_defined: impl Fn(&[i64]) -> bool) -> Self {
        self.rows.sort_by_key(|row| !is_defined(row));
        self.defined = self.rows.partition_point(|row| is_defined(row));
        self
    }

    /// The same check, and again with a few constants as the second operand, as those are lowered
    /// in other ways.
    fn with_constants(self) -> Vec<Self> {
        let ty = self.operands[0];
        let has_constants = self.operands.len() == 2 && matches!(ty, Int(8 | 32) | Index);
        let fixed = |constant| {
            let is_kept = |row: &&Vec<i64>| row[1] == constant;
            Self {
                op: self.op.clone(),
                operands: self.operands.clone(),
                results: self.results.clone(),
                is_constant: true,
                rows: self.rows.iter().filter(is_kept).cloned().collect(),
                defined: self.rows[..self.defined].iter().filter(is_kept).count(),
            }
        };
        let mut checks: Vec<Self> =
            [0, 3, -1].into_iter().filter(|_| has_constants).map(fixed).collect();
        checks.push(self);
        checks
    }
}

/// The checks of `kind`. Only constants, and ops that are not on numbers, have none.
pub fn of(kind: OpKind) -> Vec<Check> {
    let Family::Upstream(UpstreamFamily::Arith(family)) = kind.family() else { return Vec::new() };
    let name = kind.name();
    let simple = |lead: &str, ty: Ty, arity, results: &[Ty]| {
        Check::new(lead, &format!(": {ty}"), &vec![ty; arity], results)
    };
    let compare = |types: &[Ty], predicates: &[&str]| {
        let leads = predicates.iter().map(|predicate| format!("{name} {predicate},"));
        let checks =
            leads.flat_map(|lead| types.iter().map(move |&ty| simple(&lead, ty, 2, &[Int(1)])));
        checks.flat_map(Check::with_constants).collect()
    };
    let sized = INTS.into_iter().filter(|&ty| ty != Index);
    match family {
        F::Constant | F::Poison => Vec::new(),
        F::Int(operation) => {
            // MLIR cannot lower these on `index`, nor a power of `i1`.
            let lacks = |ty| matches!((operation, ty), (Scalar::IntPow, Index | Int(1)));
            let check = |ty| {
                let check = simple(name, ty, operation.arity(), &[ty]);
                check.defined_if(|row| is_defined(operation, ty, row)).with_constants()
            };
            INTS.into_iter().filter(|&ty| !lacks(ty)).flat_map(check).collect()
        }
        F::Float(operation) => {
            let check = |ty| simple(name, ty, operation.arity(), &[ty]);
            FLOATS.map(|ty| check(ty).defined_if(|row| is_defined(operation, ty, row))).into()
        }
        F::Classify(_) => FLOATS.map(|ty| simple(name, ty, 1, &[Int(1)])).into(),
        F::SinCos => FLOATS.map(|ty| simple(name, ty, 1, &[ty, ty])).into(),
        F::CompareInt => compare(&INTS, &INT_PREDICATES),
        F::CompareFloat => compare(&FLOATS, &FLOAT_PREDICATES),
        F::MulFull(_) => sized.map(|ty| simple(name, ty, 2, &[ty, ty])).collect(),
        F::AddCarry => sized
            .map(|ty| Check::new(name, &format!(": {ty}, i1"), &[ty; 2], &[ty, Int(1)]))
            .collect(),
        F::Select => [Int(1), Int(32), Float(64)]
            .map(|ty| Check::new(name, &format!(": {ty}"), &[Int(1), ty, ty], &[ty]))
            .into(),
        F::Clamp => {
            let op = |ty| format!("{name} %0 to [%1, %2] : {ty}");
            FLOATS.map(|ty| Check { op: op(ty), ..simple(name, ty, 3, &[ty]) }).into()
        }
        F::PowInt => {
            FLOATS.map(|ty| Check::new(name, &format!(": {ty}, i32"), &[ty, Int(32)], &[ty])).into()
        }
        F::Scale(operation) => {
            let [from, to] = if operation == Scalar::Mul { FLOATS } else { [FLOATS[1], FLOATS[0]] };
            vec![Check::new(name, &format!(": {from}, f32 to {to}"), &[from, Float(32)], &[to])]
        }
        F::Convert(operation) => conversions(kind, operation),
    }
}

fn conversions(kind: OpKind, operation: Scalar) -> Vec<Check> {
    let types = || INTS.into_iter().chain(FLOATS);
    let is_valid = |&(from, to): &(Ty, Ty)| match (kind, from, to) {
        (arith::EXTSI | arith::EXTUI, Int(a), Int(b)) | (arith::EXTF, Float(a), Float(b)) => a < b,
        (arith::TRUNCI, Int(a), Int(b)) | (arith::TRUNCF, Float(a), Float(b)) => a > b,
        (arith::INDEX_CAST | arith::INDEX_CASTUI, Index, Int(_))
        | (arith::INDEX_CAST | arith::INDEX_CASTUI, Int(_), Index)
        | (arith::SITOFP | arith::UITOFP, Int(_), Float(_))
        | (arith::FPTOSI | arith::FPTOUI, Float(_), Int(_)) => true,
        (arith::BITCAST, Int(a), Float(b)) | (arith::BITCAST, Float(a), Int(b)) => a == b,
        _ => false,
    };
    let check = |(from, to): (Ty, Ty)| {
        let span = 2f64.powi(to.bits() as i32);
        let fits = |row: &[i64]| match operation {
            Scalar::FloatToInt(Sign::Signed) => {
                (-span / 2.0..span / 2.0).contains(&from.float(row[0]).trunc())
            }
            Scalar::FloatToInt(Sign::Unsigned) => (0.0..span).contains(&from.float(row[0]).trunc()),
            _ => true,
        };
        Check::new(kind.name(), &format!(": {from} to {to}"), &[from], &[to]).defined_if(fits)
    };
    types().flat_map(|from| types().map(move |to| (from, to))).filter(is_valid).map(check).collect()
}

/// Whether MLIR says what `operation` gives for the operands in `row`.
fn is_defined(operation: Scalar, ty: Ty, row: &[i64]) -> bool {
    use Scalar::*;
    let [a, b] = *row else { return true };
    let overflows = a == ty.wrap(1 << (ty.bits() - 1)) && b == -1;
    match operation {
        Div(Sign::Unsigned) | Rem(Sign::Unsigned) | CeilDiv(Sign::Unsigned) => b != 0,
        Div(_) | Rem(_) | CeilDiv(_) | FloorDiv => b != 0 && !overflows,
        Shl | Shr(_) => (0..ty.bits().into()).contains(&b),
        IntPow => a != 0 || b >= 0,
        MinNum | MaxNum => a == b || ty.float(a) != ty.float(b),
        _ => true,
    }
}
