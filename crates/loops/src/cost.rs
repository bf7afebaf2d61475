//! What statements cost when the turns of one loop are the lanes of vectors.

use plainc_ir::{MathFn, Scalar, Type, Value};

use crate::tree::{Access, ArrayId, Expr, Stmt, Tree, slope};
use crate::visit;

/// Roughly the instructions that it takes to fill a vector: from consecutive elements, from
/// such elements backwards, from every other one, and one by one.
const CONSECUTIVE: i64 = 1;
const REVERSED: i64 = 2;
const SHUFFLED: i64 = 4;
const SCATTERED: i64 = 6;

/// The bytes in a number of type `ty`. An `index` may have 64 bits.
pub(crate) fn bytes(ty: Type) -> i64 {
    ty.common_width().unwrap_or(64).div_ceil(8).into()
}

/// The view of some statements from one loop around them.
pub(crate) struct Along<'t> {
    tree: &'t Tree,
    block: &'t [Stmt],
    counter: Value,
    /// The locals that may differ between turns.
    varying: Vec<ArrayId>,
}

impl<'t> Along<'t> {
    pub(crate) fn new(tree: &'t Tree, block: &'t [Stmt], counter: Value) -> Self {
        let assigned = visit::stores(block).into_iter().map(|access| access.array);
        let varying = assigned.filter(|&array| tree.is_local(array)).collect();
        let mut along = Self { tree, block, counter, varying };
        visit::walk(block, &mut |stmt| match stmt {
            Stmt::Let(local, value) if along.varies(value) => along.varying.push(*local),
            _ => {}
        });
        along
    }

    pub(crate) fn varies(&self, expr: &Expr) -> bool {
        expr.mentions(self.counter) || expr.reads(|array| self.varying.contains(&array))
    }

    /// The cost of `access` for each vector, which is 0 if it is the same in all lanes.
    pub(crate) fn cost(&self, access: &Access) -> i64 {
        if self.is_gathered(access) {
            return SCATTERED;
        }
        if !access.mentions(self.counter) {
            return 0;
        }
        match slope(&self.tree.offset(access), self.counter).as_constant() {
            Some(0) => 0,
            Some(1) => CONSECUTIVE,
            Some(-1) => REVERSED,
            Some(2) => SHUFFLED,
            _ => SCATTERED,
        }
    }

    /// The accesses to the caller's memory that differ between lanes.
    pub(crate) fn moving(&self) -> impl Iterator<Item = &'t Access> {
        let accesses = visit::accesses(self.block).into_iter();
        accesses.filter(|access| !self.tree.is_local(access.array) && self.cost(access) > 0)
    }

    pub(crate) fn total(&self) -> i64 {
        self.moving().map(|access| self.cost(access)).sum()
    }

    pub(crate) fn is_consecutive(&self) -> bool {
        self.moving().all(|access| self.cost(access) == CONSECUTIVE)
    }

    /// Whether the accesses skip no element. Two may take turns, as `a[2 * i]` and `a[2 * i + 1]` do.
    pub(crate) fn is_gapless(&self) -> bool {
        let has_partner = |access: &Access| {
            let distance = |other: &Access| &self.tree.offset(other) - &self.tree.offset(access);
            let mut others = self.moving().filter(|other| other.array == access.array);
            others.any(|other| matches!(distance(other).as_constant(), Some(1 | -1)))
        };
        self.moving().all(|access| match self.cost(access) {
            SHUFFLED => has_partner(access),
            cost => cost <= REVERSED,
        })
    }

    /// Whether the statements only copy consecutive elements from one array to another.
    pub(crate) fn is_copy(&self) -> bool {
        matches!(self.block, [Stmt::Assign(to, Expr::Load(from))]
            if to.array != from.array && self.cost(to) == CONSECUTIVE && self.cost(from) == CONSECUTIVE)
    }

    /// The bytes in the narrowest element that moves, or else in the widest variable that differs.
    pub(crate) fn narrowest(&self) -> Option<i64> {
        let size = |array: ArrayId| bytes(self.tree.arrays[array].element);
        let in_memory = self.moving().map(|access| size(access.array)).min();
        in_memory.or_else(|| self.varying.iter().copied().map(size).max())
    }

    /// Whether any operation takes several cycles, in which another lane could get on.
    pub(crate) fn has_latency(&self) -> bool {
        self.any_varying(|expr| {
            matches!(expr, Expr::Apply(apply) if self.tree.ty(&apply.operands[0]).is_common_float()
                || matches!(apply.operation, Scalar::Mul | Scalar::MulAdd | Scalar::Div(_) | Scalar::Rem(_)))
        })
    }

    fn any_varying(&self, test: impl Fn(&Expr) -> bool) -> bool {
        let mut found = false;
        visit::walk_exprs(self.block, &mut |expr| found |= test(expr) && self.varies(expr));
        found
    }

    /// Whether each lane calls the C library, which takes longer than all around it.
    pub(crate) fn calls(&self) -> bool {
        self.any_varying(is_call)
    }

    /// Whether compilers have vector instructions for every operation.
    pub(crate) fn has_vector_operations(&self) -> bool {
        let mut branches = false;
        visit::walk(self.block, &mut |stmt| {
            branches |= matches!(stmt, Stmt::If(test, ..) if self.varies(test));
        });
        !branches && !self.any_varying(|expr| is_call(expr) || self.is_scalar_only(expr))
    }

    fn is_scalar_only(&self, expr: &Expr) -> bool {
        match expr {
            Expr::Apply(apply) => match apply.operation {
                Scalar::Mul | Scalar::MulAdd => matches!(apply.ty, Type::I64 | Type::INDEX),
                _ => matches!(apply.ty, Type::F16 | Type::BF16),
            },
            Expr::Guarded(parts) => self.varies(&parts[0]),
            _ => expr.access().is_some_and(|access| self.is_gathered(access)),
        }
    }

    fn is_gathered(&self, access: &Access) -> bool {
        access.gathers.iter().any(|gather| self.varies(&gather.value))
    }

    pub(crate) fn has_slow_operations(&self) -> bool {
        self.any_varying(is_slow)
    }
}

fn is_call(expr: &Expr) -> bool {
    let Expr::Apply(apply) = expr else { return false };
    match apply.operation {
        Scalar::Math(MathFn(name, _)) => name != "fabs",
        Scalar::RoundEven => apply.ty != Type::F32,
        operation => matches!(operation, Scalar::Rsqrt | Scalar::PowInt),
    }
}

/// Whether `expr` is an operation that takes as long as many additions.
pub(crate) fn is_slow(expr: &Expr) -> bool {
    use Scalar::*;
    matches!(expr, Expr::Apply(apply)
        if matches!(apply.operation, Div(_) | Rem(_) | FloatDiv | Approximate(_) | Maximum | Minimum))
}

/// Whether a choice between `yes` and `no` is better made without `?:`.
///
/// C works out only the chosen operand. A compiler may not do a load or a floating-point operation
/// that the program would skip, so it keeps the branch, and does not vectorise the loop. A call is
/// worth skipping.
pub fn wants_no_branch(tree: &Tree, yes: &Expr, no: &Expr) -> bool {
    let may_trap = |expr: &Expr| match expr {
        Expr::Apply(apply) => {
            apply.ty.is_common_float() && !matches!(apply.operation, Scalar::Neg | Scalar::Bitcast)
        }
        _ => expr.access().is_some_and(|access| !tree.is_local(access.array)),
    };
    (yes.any(&may_trap) || no.any(&may_trap)) && !yes.any(&is_call) && !no.any(&is_call)
}
