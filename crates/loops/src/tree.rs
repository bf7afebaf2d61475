//! The program that the optimiser works on: loops, conditions and assignments over arrays.

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap, entity_impl};
use plainc_ir::{Attr, Scalar, Type, Value};
use smallvec::{SmallVec, smallvec};

use crate::Poly;

/// Statements, and the arrays that they use.
///
/// A [`Poly`] in a tree is over the caller's values and the counters of the loops around it. It is
/// linear in each counter, and working it out does not overflow.
#[derive(Clone, Debug)]
pub struct Tree {
    /// No array that is written overlaps another.
    pub arrays: PrimaryMap<ArrayId, Array>,
    /// How many elements each array spans, if the caller knows.
    pub extents: SecondaryMap<ArrayId, Option<i64>>,
    /// What it does.
    pub body: Vec<Stmt>,
    /// Variables, declared in `body` itself, whose last values the caller wants.
    pub results: Vec<ArrayId>,
    /// Polynomials that the caller has tested, or will test, to be at least zero.
    pub conditions: Vec<Poly>,
    /// The caller has other code to run when a condition fails, so more may be added.
    pub has_fallback: bool,
    /// The numbers of the values that are counters.
    counters: std::ops::Range<usize>,
}

/// Names an [`Array`] of a tree.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ArrayId(u32);
entity_impl!(ArrayId, "array");

/// Memory of the caller's, or a variable of the tree's own. A number is an array of no dimensions.
///
/// Accesses whose subscripts differ reach different elements, if the array is written.
#[derive(Clone, Debug)]
pub struct Array {
    /// The type of an element.
    pub element: Type,
    /// The elements from one subscript to the next, for each dimension.
    pub strides: Vec<Poly>,
    /// Where it is.
    pub home: Home,
    /// What to call it in C, if the source gave it a name.
    pub name: Option<String>,
}

/// Where an [`Array`] is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Home {
    /// In the memory that has this number in the caller's own list.
    Outside(usize),
    /// In the tree, with these sizes, from its [`Stmt::Let`] or [`Stmt::Declare`] to the end of
    /// that block.
    Local(Vec<i64>),
}

/// A statement.
#[derive(Clone, Debug, PartialEq, Hash)]
pub enum Stmt {
    /// Declares a number that never changes.
    Let(ArrayId, Expr),
    /// Declares a variable, which is assigned before it is read.
    Declare(ArrayId),
    /// A store.
    Assign(Access, Expr),
    /// A counted loop.
    Loop(Loop),
    /// A truth value, and what to do if it holds and if it does not.
    If(Expr, Vec<Stmt>, Vec<Stmt>),
}

/// The bounds on one side of a counter. There is at least one, and the tightest holds.
pub type Bounds = SmallVec<[Poly; 1]>;

/// A loop whose counter rises from `lower` while it is less than `upper`.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Loop {
    /// Stands for the counter in polynomials. Copies of a loop have the same one.
    pub counter: Value,
    /// The counter starts at the greatest of these.
    pub lower: Bounds,
    /// The counter stays below all of these.
    pub upper: Bounds,
    /// A positive number.
    pub step: i64,
    /// Which of the numbers between the bounds it covers.
    pub part: Part,
    /// What the C compiler should make of it.
    pub role: Role,
    /// It is known that no turn touches an element that another writes.
    pub is_independent: bool,
    /// One turn.
    pub body: Vec<Stmt>,
}

/// A share of the numbers between two bounds. Of 0 to 30, `skipped: 16, multiple: 4` is 16 to 28.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Part {
    /// It starts after the whole multiples of this, or at the start if this is `None`.
    pub skipped: Option<i64>,
    /// It stops after the whole multiples of this.
    pub multiple: i64,
}

impl Part {
    /// All of them.
    pub const WHOLE: Self = Self { skipped: None, multiple: 1 };
}

/// What a loop is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// Only to repeat.
    Plain,
    /// A few turns of the source, to be unrolled.
    Short,
    /// The rows of a tile, to be unrolled.
    Rows,
    /// The lanes of a tile, to become this many vectors.
    Lanes(i64),
}

/// One element of an array.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Access {
    /// The array.
    pub array: ArrayId,
    /// One for each dimension.
    pub subscripts: Vec<Poly>,
    /// What is added to the subscripts but follows no pattern.
    pub gathers: Vec<Gather>,
}

/// A multiple of a computed integer, as a part of a subscript.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Gather {
    /// Which subscript.
    pub dimension: usize,
    /// The integer.
    pub value: Expr,
    /// Its factor.
    pub scale: i64,
}

/// A computation with no effect. Its depth is limited by whoever builds the tree.
#[derive(Clone, Debug, PartialEq, Hash)]
pub enum Expr {
    /// A number of this type.
    Constant(Attr, Type),
    /// A value of the caller's, and its type.
    Input(Value, Type),
    /// A polynomial, as an integer of this type.
    Index(Box<Poly>, Type),
    /// Whether a polynomial is at least zero.
    Natural(Box<Poly>),
    /// An element, or a variable.
    Load(Box<Access>),
    /// An operation on numbers.
    Apply(Apply),
    /// A truth value, then the values for true and false. Both may be worked out.
    Select(Box<[Expr; 3]>),
    /// The same, but only the chosen value may be worked out, as for a load beside padding.
    Guarded(Box<[Expr; 3]>),
}

/// An operation that cannot fail.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Apply {
    /// What it computes.
    pub operation: Scalar,
    /// From what.
    pub operands: Vec<Expr>,
    /// The type of the result. That of a test is `i1`.
    pub ty: Type,
    /// What may be assumed of it.
    pub freedom: Freedom,
}

/// What the source, or a proof, allows for one operation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Freedom {
    /// C's own operator gives the result: nothing wraps or is masked.
    pub is_plain: bool,
    /// A chain of such floating-point operations may be done in any order.
    pub may_reorder: bool,
    /// A product and a sum may be rounded once.
    pub may_fuse: bool,
}

impl Tree {
    /// An empty tree, for a caller whose values are numbered below `value_count`.
    pub fn new(value_count: usize) -> Self {
        let (arrays, extents, body, results, conditions) = Default::default();
        Self {
            arrays,
            extents,
            body,
            results,
            conditions,
            has_fallback: false,
            counters: value_count..value_count,
        }
    }

    /// A value that is not the caller's, for a loop's counter. Every counter comes from here.
    pub fn new_counter(&mut self) -> Value {
        self.counters.end += 1;
        Value::new(self.counters.end - 1)
    }

    /// Whether `value` is a counter.
    pub fn is_counter(&self, value: Value) -> bool {
        self.counters.contains(&value.index())
    }

    /// A new local array with these sizes, or a variable if there are none.
    pub fn local(&mut self, element: Type, sizes: Vec<i64>, name: Option<String>) -> ArrayId {
        let stride = |dimension: usize| sizes[dimension + 1..].iter().product::<i64>().into();
        let strides = (0..sizes.len()).map(stride).collect();
        self.arrays.push(Array { element, strides, home: Home::Local(sizes), name })
    }

    /// Whether `array` is the tree's own.
    pub fn is_local(&self, array: ArrayId) -> bool {
        matches!(self.arrays[array].home, Home::Local(_))
    }

    /// Adds a condition, unless it is there already.
    pub fn require(&mut self, condition: Poly) {
        if !self.conditions.contains(&condition) {
            self.conditions.push(condition);
        }
    }

    /// The type of `expr`.
    pub fn ty(&self, expr: &Expr) -> Type {
        match expr {
            &Expr::Constant(_, ty) | &Expr::Input(_, ty) | &Expr::Index(_, ty) => ty,
            Expr::Natural(_) => Type::I1,
            Expr::Load(access) => self.arrays[access.array].element,
            Expr::Apply(apply) => apply.ty,
            Expr::Select(parts) | Expr::Guarded(parts) => self.ty(&parts[1]),
        }
    }

    /// How many elements into its array `access` is, leaving out its gathers.
    pub fn offset(&self, access: &Access) -> Poly {
        let terms = access.subscripts.iter().zip(&self.arrays[access.array].strides);
        let products = terms.filter_map(|(subscript, stride)| subscript.times(stride));
        products.fold(Poly::default(), |sum, product| &sum + &product)
    }
}

impl Loop {
    /// A plain loop that counts by one.
    pub fn new(counter: Value, lower: Poly, upper: Poly, body: Vec<Stmt>) -> Self {
        let (lower, upper, part, role) =
            (smallvec![lower], smallvec![upper], Part::WHOLE, Role::Plain);
        Self { counter, lower, upper, step: 1, part, role, is_independent: false, body }
    }

    /// The same loop around another body.
    pub fn with(&self, body: Vec<Stmt>) -> Self {
        Self { lower: self.lower.clone(), upper: self.upper.clone(), body, ..*self }
    }

    /// Whether it takes every number between its bounds.
    pub fn is_dense(&self) -> bool {
        self.step == 1 && self.part == Part::WHOLE
    }

    /// How often it turns, if that is known.
    pub fn count(&self) -> Option<i64> {
        let ([lower], [upper]) = (&self.lower[..], &self.upper[..]) else { return None };
        let span = (upper - lower).as_constant().filter(|_| self.part == Part::WHOLE)?;
        Some((span.max(0) as u64).div_ceil(self.step as u64) as i64)
    }

    /// Whether it starts where `before` stops, between the same bounds.
    pub fn takes_over_from(&self, before: &Self) -> bool {
        self.part.skipped == Some(before.part.multiple)
            && (&self.lower, &self.upper) == (&before.lower, &before.upper)
    }

    /// Whether its bounds depend on `value`.
    pub fn is_bounded_by(&self, value: Value) -> bool {
        self.lower.iter().chain(&self.upper).any(|bound| mentions(bound, value))
    }
}

impl Access {
    /// The element of `array` at `subscripts`.
    pub fn new(array: ArrayId, subscripts: impl IntoIterator<Item = Poly>) -> Self {
        Self { array, subscripts: subscripts.into_iter().collect(), gathers: Vec::new() }
    }

    /// The variable `array`.
    pub fn variable(array: ArrayId) -> Self {
        Self::new(array, [])
    }

    /// A read of it.
    pub fn load(self) -> Expr {
        Expr::Load(Box::new(self))
    }
}

impl Expr {
    /// `operation`, with nothing assumed.
    pub fn apply(operation: Scalar, operands: Vec<Self>, ty: Type) -> Self {
        Self::Apply(Apply { operation, operands, ty, freedom: Freedom::default() })
    }

    /// Whether all of `polys` are at least zero, unless there are none.
    pub fn all_natural(polys: impl IntoIterator<Item = Poly>) -> Option<Self> {
        let tests = polys.into_iter().map(|poly| Self::Natural(Box::new(poly)));
        tests.reduce(|all, test| Self::apply(Scalar::And, vec![all, test], Type::I1))
    }

    /// The reverse of [`Expr::all_natural`], if that is all that this tests.
    pub fn as_naturals(&self) -> Option<Vec<Poly>> {
        match self {
            Self::Natural(poly) => Some(vec![(**poly).clone()]),
            Self::Apply(Apply { operation: Scalar::And, operands, .. }) => {
                Some([operands[0].as_naturals()?, operands[1].as_naturals()?].concat())
            }
            _ => None,
        }
    }
}

/// Whether `poly` depends on `value`.
pub fn mentions(poly: &Poly, value: Value) -> bool {
    poly.terms.iter().any(|term| term.has(value))
}

/// How much `poly` grows when `counter` grows by one.
pub fn slope(poly: &Poly, counter: Value) -> Poly {
    let terms = poly.terms.iter().filter(|term| term.has(counter));
    terms.fold(Poly::default(), |sum, term| &sum + &term.without(counter))
}

/// `poly` with the linear `replacement` in the place of `counter`.
pub fn substituted(poly: &Poly, counter: Value, replacement: &Poly) -> Poly {
    let change = slope(poly, counter).times(&(replacement - &counter.into()));
    poly + &change.unwrap_or_default()
}
