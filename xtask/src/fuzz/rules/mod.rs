//! The scalar ops of each dialect: how each is spelled, and what it computes.

pub mod emitc;
pub mod upstream;
pub mod vm;

use std::collections::HashMap;
use std::sync::Arc;

use super::model::{Action, Id, Meaning, Op, Stop, commas};
use super::number::{F32, Number, Scalar};

/// One scalar op at one set of types.
#[derive(Clone)]
pub struct Rule {
    pub operands: Vec<Scalar>,
    pub result: Scalar,
    syntax: String,
    pub meaning: Meaning,
}

impl Rule {
    fn new(
        syntax: String,
        operands: &[Scalar],
        result: Scalar,
        meaning: impl Fn(&[Number]) -> Result<Number, Stop> + Send + Sync + 'static,
    ) -> Self {
        Self { operands: operands.to_vec(), result, syntax, meaning: Arc::new(meaning) }
    }

    pub fn op(&self, operands: &[Id]) -> Op {
        Op::new(&self.syntax, Action::Compute(self.meaning.clone()), operands)
    }

    /// The op's name.
    pub fn name(&self) -> &str {
        self.syntax.trim_start_matches("$t_v = ").split(' ').next().unwrap_or_default()
    }
}

/// A dialect's rules, in a fixed order and by key.
#[derive(Default)]
pub struct Table {
    pub rules: Vec<Rule>,
    keys: HashMap<String, usize>,
}

impl Table {
    fn add(&mut self, key: String, rule: Rule) {
        self.keys.insert(key, self.rules.len());
        self.rules.push(rule);
    }

    pub fn get(&self, key: &str) -> &Rule {
        &self.rules[*self.keys.get(key).unwrap_or_else(|| panic!("no rule is called `{key}`"))]
    }
}

/// A call of the host's `bits`, which gives the bits of a double, and 1 for every NaN.
pub fn bits(call: &str, result: Scalar) -> Rule {
    let double = super::number::F64;
    Rule::new(format!("{call}($0) : (f64) -> {result}"), &[double], result, move |x| {
        Ok(result.with_bits(if x[0].float().is_nan() { 1 } else { x[0].bits }))
    })
}

/// `$0, $1` and so on.
fn operand_list(count: usize) -> String {
    commas((0..count).map(|operand| format!("${operand}")))
}

/// The operands as doubles. Rounding a double's sum, product, quotient or root to `f32` gives what
/// `f32` arithmetic does.
fn doubles(operands: &[Number]) -> [f64; 3] {
    std::array::from_fn(|i| operands.get(i).map_or(0.0, |operand| operand.float()))
}

/// A name, how many operands it takes, and what it computes.
type FloatFn = (&'static str, usize, fn([f64; 3]) -> f64);

/// The six relations, in the order `eq`, `ne`, `lt`, `le`, `gt`, `ge`.
const RELATIONS: [fn(std::cmp::Ordering) -> bool; 6] = {
    use std::cmp::Ordering;
    [
        Ordering::is_eq,
        Ordering::is_ne,
        Ordering::is_lt,
        Ordering::is_le,
        Ordering::is_gt,
        Ordering::is_ge,
    ]
};

/// Exact functions that the VM and `math` call by the same name.
const EXACT: [FloatFn; 4] = [
    ("ceil", 1, |x| x[0].ceil()),
    ("floor", 1, |x| x[0].floor()),
    ("round", 1, |x| x[0].round()),
    ("sqrt", 1, |x| x[0].sqrt()),
];

/// Functions whose last bits depend on the C library, which the VM and `math` call by one name.
const INEXACT: [FloatFn; 14] = [
    ("atan", 1, |x| x[0].atan()),
    ("atan2", 2, |x| x[0].atan2(x[1])),
    ("cos", 1, |x| x[0].cos()),
    ("sin", 1, |x| x[0].sin()),
    ("tanh", 1, |x| x[0].tanh()),
    ("exp", 1, |x| x[0].exp()),
    ("exp2", 1, |x| x[0].exp2()),
    ("expm1", 1, |x| x[0].exp_m1()),
    ("log", 1, |x| x[0].ln()),
    ("log10", 1, |x| x[0].log10()),
    ("log1p", 1, |x| x[0].ln_1p()),
    ("log2", 1, |x| x[0].log2()),
    ("rsqrt", 1, |x| 1.0 / x[0].sqrt()),
    ("erf", 1, |x| erf(x[0])),
];

/// By the series whose terms all have one sign.
fn erf(x: f64) -> f64 {
    if x.abs() > 6.0 {
        return x.signum();
    }
    let terms = (1..200).scan(x, |term, n| {
        *term *= 2.0 * x * x / f64::from(2 * n + 1);
        Some(*term)
    });
    terms.fold(x, |sum, term| sum + term) * (-x * x).exp() * std::f64::consts::FRAC_2_SQRT_PI
}

/// How many low bits of an inexact result are rounded away before anything looks at it.
fn inexact_bits(ty: Scalar) -> u32 {
    if ty == F32 { 10 } else { 20 }
}

/// The bits of an inexact result with its low ones rounded away, or 0 for a NaN. A result that is
/// close to rounding the other way is of no use.
fn coarse(result: Number) -> Result<Number, Stop> {
    let (ty, unit) = (Scalar::Int(result.ty.width()), 1 << inexact_bits(result.ty));
    let centred = result.bits + unit / 2;
    match centred % unit {
        _ if result.float().is_nan() => Ok(ty.int(0)),
        low if low < unit / 64 || low > unit - unit / 64 => Err(Stop::Undefined),
        _ => Ok(ty.with_bits(centred / unit)),
    }
}

fn power(x: &[Number]) -> Result<Number, Stop> {
    // Done by multiplying, errors add up and partial products may overflow.
    let tame = x[1].signed().abs() <= 6 && (1e-4..1e4).contains(&x[0].float().abs());
    if tame {
        coarse(x[0].ty.float(x[0].float().powi(x[1].signed() as i32)))
    } else {
        Err(Stop::Undefined)
    }
}

fn bitcast(number: Number, to: Scalar) -> Result<Number, Stop> {
    number.exact_bits().map(|bits| to.with_bits(bits)).ok_or(Stop::Undefined)
}

fn leading_zeros(number: Number) -> i128 {
    (number.bits.leading_zeros() - (64 - number.ty.width())).into()
}

/// A float cut towards zero, which must fit.
fn truncate(number: Number, to: Scalar, signed: bool) -> Result<Number, Stop> {
    let whole = number.float() as i128;
    let fits = !number.float().is_nan() && to.range(signed).contains(&whole);
    if fits { Ok(to.int(whole)) } else { Err(Stop::Undefined) }
}
