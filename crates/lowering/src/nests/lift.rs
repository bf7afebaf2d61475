//! Reads `scf` loops, and the ops in them, as a tree.

use plainc_ir::ops::{ArithFamily, UpstreamFamily, builtin, memref, scf};
use plainc_ir::types::DYNAMIC;
use plainc_ir::types::builtin::{Integer, Signedness};
use plainc_ir::{Block, Body, Context, Effect, Family, Op, Region, Scalar, Sign, Type, Value, key};
use plainc_loops::{Access, Apply, ArrayId, Bounds, Expr, Freedom, Loop, Poly, Stmt, Tree};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Shared;
use super::indices::{Magnitude, Measure};
use super::memory::Memory;
use super::survey::Survey;
use crate::upstream::{has_fastmath, scalar_of};

/// The most ops, loads and stores, and levels in one tree. Testing its dependences takes time for
/// each pair of accesses, so a larger loop is left, and the loops inside it are lifted one by one.
const MAX_OPS: usize = 1024;
const MAX_ACCESSES: usize = 128;
const MAX_DEPTH: usize = 16;

/// The most sizes and strides of memrefs that a tree can name.
pub(super) const MAX_MEASURES: usize = 256;

/// A tree, and what a call of it needs.
pub(super) struct Nest {
    pub(super) tree: Tree,
    pub(super) memories: Vec<Memory>,
    /// The pairs of memories that may overlap, and of which one is written.
    pub(super) may_overlap: Vec<(usize, usize)>,
    /// What the values of polynomials stand for, from the number `first_measure` on.
    pub(super) measures: Vec<Measure>,
    pub(super) first_measure: usize,
    /// The values of polynomials that must be tested to be small.
    pub(super) unbounded: Vec<Value>,
    /// The ops of the loop that give the same in every turn, and that the caller runs again.
    pub(super) hoisted: Vec<Op>,
}

pub(super) struct Lifter<'a> {
    pub(super) ctx: &'a Context,
    pub(super) shared: &'a Shared<'a>,
    pub(super) survey: &'a Survey,
    pub(super) body: &'a Body,
    pub(super) nest: Nest,
    /// The values that change, or may, inside the nest.
    pub(super) inside: FxHashSet<Value>,
    /// The integers inside that are polynomials, and how large each counter can be.
    pub(super) polys: FxHashMap<Value, Poly>,
    pub(super) magnitudes: FxHashMap<Value, Magnitude>,
    /// The array of each memref, and the local of each number.
    pub(super) arrays: FxHashMap<Value, ArrayId>,
    /// The statements of the block at hand.
    pub(super) stmts: Vec<Stmt>,
    depth: usize,
}

/// The nest that `root` starts, if a tree can say all that it does.
pub(super) fn lift(shared: &Shared, survey: &Survey, body: &Body, root: Op) -> Option<Nest> {
    count_ops(body, root, &mut 0, &mut 0)?;
    let (memories, may_overlap, measures, unbounded, hoisted) = Default::default();
    let (first_measure, tree) = (body.value_count(), Tree::new(body.value_count() + MAX_MEASURES));
    let nest = Nest { tree, memories, may_overlap, measures, first_measure, unbounded, hoisted };
    let (inside, polys, magnitudes, arrays, stmts) = Default::default();
    let mut lifter = Lifter {
        ctx: shared.ctx,
        shared,
        survey,
        body,
        nest,
        inside,
        polys,
        magnitudes,
        arrays,
        stmts,
        depth: 0,
    };
    lifter.op(root)?;
    lifter.nest.tree.results = body.results(root).map(|result| lifter.arrays[&result]).collect();
    lifter.finish()
}

/// Counts the ops in `op`, and its loads and stores, unless there are too many.
fn count_ops(body: &Body, op: Op, ops: &mut usize, accesses: &mut usize) -> Option<()> {
    *ops += 1;
    *accesses += usize::from(matches!(body.kind(op), memref::LOAD | memref::STORE));
    (*ops <= MAX_OPS && *accesses <= MAX_ACCESSES).then_some(())?;
    let blocks = body.regions(op).iter().flat_map(|&region| body.blocks(region));
    blocks
        .flat_map(|&block| body.ops(block))
        .try_for_each(|&inner| count_ops(body, inner, ops, accesses))
}

/// Statements.
impl Lifter<'_> {
    fn op(&mut self, op: Op) -> Option<()> {
        let (body, operands) = (self.body, self.body.operands(op));
        let is_fixed = || operands.iter().all(|operand| !self.inside.contains(operand));
        let is_view = || body.kind(op).dialect() == plainc_ir::ops::Dialect::MemRef;
        match body.kind(op).effect() {
            Effect::Constant => return Some(()),
            Effect::Pure
                if is_fixed()
                    && (is_view() || body.ty(body.results(op).next()?) == Type::INDEX) =>
            {
                self.nest.hoisted.push(op);
                return Some(());
            }
            _ => self.inside.extend(body.results(op)),
        }
        match body.kind(op) {
            scf::FOR => self.for_loop(op),
            scf::PARALLEL | scf::FORALL => self.parallel(op),
            scf::IF => self.condition(op),
            scf::EXECUTE_REGION if body.results(op).len() == 0 => {
                self.ops_of(body.regions(op)[0]).map(drop)
            }
            memref::STORE => {
                let (value, place) =
                    (self.expr(operands[0])?, self.access(operands[1], &operands[2..])?);
                self.stmts.push(Stmt::Assign(place, value));
                Some(())
            }
            memref::ALLOCA => self.declare_buffer(body.result(op)),
            // These are read when an access goes through them.
            memref::SUBVIEW | memref::CAST => Some(()),
            _ => self.number(op),
        }
    }

    /// Lifts the ops of `region` here, and gives what it yields.
    fn ops_of(&mut self, region: Region) -> Option<&[Value]> {
        let block = self.only_block(region)?;
        let (&end, ops) = self.body.ops(block).split_last()?;
        ops.iter().try_for_each(|&op| self.op(op))?;
        Some(self.body.operands(end))
    }

    fn only_block(&self, region: Region) -> Option<Block> {
        if let [block] = *self.body.blocks(region) { Some(block) } else { None }
    }

    /// The statements that `fill` adds.
    fn nested(&mut self, fill: impl FnOnce(&mut Self) -> Option<()>) -> Option<Vec<Stmt>> {
        let outer = std::mem::take(&mut self.stmts);
        self.depth += 1;
        (self.depth <= MAX_DEPTH).then(|| fill(self))??;
        self.depth -= 1;
        Some(std::mem::replace(&mut self.stmts, outer))
    }

    /// A local for the number `value`.
    fn local(&mut self, value: Value, name: Option<&str>) -> Option<ArrayId> {
        let ty = Some(self.body.ty(value)).filter(|&ty| self.can_hold(ty))?;
        let local = self.nest.tree.local(ty, Vec::new(), name.map(str::to_owned));
        self.arrays.insert(value, local);
        Some(local)
    }

    fn bind(&mut self, value: Value, expr: Expr) -> Option<()> {
        self.inside.insert(value);
        let local = self.local(value, given_name(self.body, value))?;
        self.stmts.push(Stmt::Let(local, expr));
        Some(())
    }

    /// Declares a variable for each result of `op`.
    fn variables(&mut self, op: Op, named_after: &[Value]) -> Option<Vec<ArrayId>> {
        let body = self.body;
        let declare = |(number, result)| {
            let name =
                named_after.get(number).map(|&value| given_name(body, value).unwrap_or("acc"));
            let local = self.local(result, name.or(given_name(body, result)))?;
            self.stmts.push(Stmt::Declare(local));
            Some(local)
        };
        body.results(op).enumerate().map(declare).collect()
    }

    fn assign(&mut self, variables: &[ArrayId], values: &[Value]) -> Option<()> {
        for (&variable, &value) in variables.iter().zip(values) {
            let value = self.expr(value)?;
            self.stmts.push(Stmt::Assign(Access::variable(variable), value));
        }
        Some(())
    }

    /// Lifts the ops of `region` here, and assigns what it yields to `variables`.
    fn yielding(&mut self, region: Region, variables: &[ArrayId]) -> Option<()> {
        let yielded = self.ops_of(region)?.to_vec();
        self.assign(variables, &yielded)
    }

    fn condition(&mut self, op: Op) -> Option<()> {
        let (test, variables) = (self.expr(self.body.operands(op)[0])?, self.variables(op, &[])?);
        let mut arms = self.body.regions(op).iter().map(|&region| match self.body.blocks(region) {
            [] => Some(Vec::new()),
            _ => self.nested(|this| this.yielding(region, &variables)),
        });
        let (yes, no) = (arms.next()??, arms.next()??);
        self.stmts.push(Stmt::If(test, yes, no));
        Some(())
    }

    fn for_loop(&mut self, op: Op) -> Option<()> {
        let (operands, region) = (self.body.operands(op), self.body.regions(op)[0]);
        let (&counter, carried) = self.body.args(self.only_block(region)?).split_first()?;
        self.body.attr(op, key::UNSIGNED_CMP).is_none().then_some(())?;
        let variables = self.variables(op, carried)?;
        self.assign(&variables, &operands[3..])?;
        let bounds =
            [self.bounds(operands[0], Scalar::Max)?, self.bounds(operands[1], Scalar::Min)?];
        self.counted(counter, bounds, self.body.fold_int(self.ctx, operands[2])?, |this| {
            for (&value, &variable) in carried.iter().zip(&variables) {
                this.bind(value, Access::variable(variable).load())?;
            }
            this.yielding(region, &variables)
        })
    }

    /// `scf.parallel` and `scf.forall` with no results, as loops that run in order.
    fn parallel(&mut self, op: Op) -> Option<()> {
        let (body, region) = (self.body, self.body.regions(op)[0]);
        let counters = body.args(self.only_block(region)?);
        (body.results(op).len() == 0).then_some(())?;
        let entries = match body.kind(op) {
            scf::PARALLEL => vec![DYNAMIC; 3 * counters.len()],
            _ => {
                let keys = [key::STATIC_LOWER_BOUND, key::STATIC_UPPER_BOUND, key::STATIC_STEP];
                let list = |key| self.ctx.as_ints(body.attr(op, key)?);
                keys.map(list).into_iter().collect::<Option<Vec<_>>>()?.concat()
            }
        };
        let entries = self.mixed(&entries, &mut body.operands(op).iter().copied())?;
        self.parallel_from(region, counters, &entries, 0)
    }

    fn parallel_from(
        &mut self,
        region: Region,
        counters: &[Value],
        entries: &[Poly],
        at: usize,
    ) -> Option<()> {
        let Some(&counter) = counters.get(at) else { return self.ops_of(region).map(drop) };
        let [lower, upper, step] =
            [0, 1, 2].map(|group| entries[group * counters.len() + at].clone());
        let bounds = [lower, upper].map(|bound| Bounds::from_iter([bound]));
        self.counted(counter, bounds, step.as_constant()?, |this| {
            this.parallel_from(region, counters, entries, at + 1)
        })
    }

    fn counted(
        &mut self,
        value: Value,
        [lower, upper]: [Bounds; 2],
        step: i64,
        fill: impl FnOnce(&mut Self) -> Option<()>,
    ) -> Option<()> {
        let counter = self.new_counter(value, &lower, &upper, step)?;
        let body = self.nested(fill)?;
        self.stmts.push(Stmt::Loop(Loop {
            lower,
            upper,
            step,
            ..Loop::new(counter, 0.into(), 0.into(), body)
        }));
        Some(())
    }
}

/// Numbers.
impl Lifter<'_> {
    /// Whether a kernel can hold a number of type `ty` as the rest of the module does.
    pub(super) fn can_hold(&self, ty: Type) -> bool {
        match self.ctx.get::<Integer>(ty) {
            Some(&Integer { width, signedness: Signedness::Signless }) => (1..=64).contains(&width),
            _ if ty == Type::BF16 => !self.shared.viewed.contains(&ty),
            _ => {
                ty.is_common_float()
                    || [Type::INDEX, Type::U8, Type::U16, Type::U32, Type::U64].contains(&ty)
            }
        }
    }

    /// Lifts an op that gives one number.
    fn number(&mut self, op: Op) -> Option<()> {
        let (body, operands) = (self.body, self.body.operands(op));
        let result = body.results(op).next().filter(|_| body.results(op).len() == 1)?;
        if let Some(poly) = self.poly_of_op(op, 0) {
            self.polys.insert(result, poly);
            return Some(());
        }
        let expr = match body.kind(op).family() {
            _ if body.kind(op) == memref::LOAD => self.access(operands[0], &operands[1..])?.load(),
            Family::Upstream(UpstreamFamily::Arith(ArithFamily::Select)) => {
                let [test, yes, no] = [0, 1, 2].map(|position| self.expr(operands[position]));
                Expr::Select(Box::new([test?, yes?, no?]))
            }
            _ => self.apply(op, body.ty(result))?,
        };
        self.bind(result, expr)
    }

    fn apply(&mut self, op: Op, ty: Type) -> Option<Expr> {
        let (body, operands) = (self.body, self.body.operands(op));
        let changes_sign = body.kind(op) == builtin::UNREALIZED_CONVERSION_CAST
            && matches!(*operands, [only] if self.ctx.is_integer(body.ty(only)) && self.ctx.is_integer(ty)
                && self.ctx.bit_width(body.ty(only)) == self.ctx.bit_width(ty));
        let operation = if changes_sign {
            Scalar::IntResize(Sign::Signed)
        } else {
            scalar_of(self.ctx, body, op)?
        };
        if let Some(test) = self.affine_test(operation, operands) {
            return Some(test);
        }
        let freedom = self.freedom(op);
        let apply = |operation, operands| Expr::Apply(Apply { operation, operands, ty, freedom });
        if let Some(power) = self.small_power(operation, operands) {
            let factors = vec![self.expr(operands[0])?; power];
            return factors.into_iter().reduce(|product, it| apply(Scalar::Mul, vec![product, it]));
        }
        Some(apply(operation, operands.iter().map(|&it| self.expr(it)).collect::<Option<_>>()?))
    }

    /// The exponent of a power that is no more than a product, as in a variance.
    fn small_power(&self, operation: Scalar, operands: &[Value]) -> Option<usize> {
        let &[base, exponent] = operands else { return None };
        let is_power =
            operation == Scalar::PowInt && matches!(self.body.ty(base), Type::F32 | Type::F64);
        let power = is_power.then(|| self.body.fold_int(self.ctx, exponent))??;
        matches!(power, 2 | 3).then_some(power as usize)
    }

    fn freedom(&self, op: Op) -> Freedom {
        let has = |flag| {
            self.shared.options.relaxed_floats || has_fastmath(self.ctx, self.body, op, flag)
        };
        Freedom { is_plain: false, may_reorder: has("reassoc"), may_fuse: has("contract") }
    }

    pub(super) fn expr(&mut self, value: Value) -> Option<Expr> {
        let ty = Some(self.body.ty(value)).filter(|&ty| self.can_hold(ty))?;
        if let Some(constant) = self.body.fold(self.ctx, value) {
            let is_portable = |number| ty != Type::INDEX || i32::try_from(number).is_ok();
            return self
                .ctx
                .as_int(constant)
                .is_none_or(is_portable)
                .then_some(Expr::Constant(constant, ty));
        }
        if !self.inside.contains(&value) {
            return Some(Expr::Input(value, ty));
        }
        match self.polys.get(&value) {
            Some(poly) => Some(Expr::Index(Box::new(poly.clone()), ty)),
            None => Some(Access::variable(*self.arrays.get(&value)?).load()),
        }
    }
}

/// The name of `value`, unless it is one of those that MLIR's printer makes up.
pub(super) fn given_name(body: &Body, value: Value) -> Option<&str> {
    let is_made_up = |name: &str| name.trim_end_matches(|it: char| it.is_ascii_digit()) == "arg";
    body.hint(value).filter(|name| !is_made_up(name))
}
