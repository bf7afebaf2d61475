//! Reads counted loops that each hold the next, and no other branch, as a [`Nest`].

use cranelift_entity::SecondaryMap;
use plainc_ir::graph::{Loop, Node};
use plainc_ir::ops::vm::{self, Element, Slot, VmFamily};
use plainc_ir::{Block, Body, Context, Op, Scalar, Sign, Type, Value, key};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::facts::Facts;
use super::flow::{Counted, EdgeAt, family, operation};
use super::nest::{
    Access, Accumulator, Array, Condition, Gather, Id, Index, LIMIT, Nest, Place, Step,
};
use plainc_ir::range::{self, Range, is_integer};
use plainc_loops::{Poly, Term};

/// The most loops in a nest. Of a deeper one, the inner loops are taken.
const MAX_DEPTH: usize = 10;

/// The most conditions in a nest, which bounds the size of its guard.
const MAX_CONDITIONS: usize = 64;

/// The most values that a nest takes from outside and gives back, each of which is a parameter.
const MAX_VALUES: usize = 64;

/// The byte offset of any element up to this one fits an `i32`.
const MAX_NARROW_INDEX: i64 = i32::MAX as i64 / 8;

/// Where a nest is in its function.
pub(super) struct Site {
    pub(super) root: Loop,
    pub(super) entry: EdgeAt,
    pub(super) exit: EdgeAt,
    /// Each comes after those that dominate it.
    pub(super) blocks: Vec<Block>,
    /// The arguments of that header which are used afterwards, one for each of the nest's results.
    pub(super) results: Vec<Value>,
    /// The buffer of each load and store.
    pub(super) touched: Vec<Value>,
}

/// One function, as the passes over nests read it.
#[derive(Clone, Copy)]
pub(super) struct Function<'a> {
    pub(super) ctx: &'a Context,
    pub(super) body: &'a Body,
    pub(super) facts: &'a Facts<'a>,
    pub(super) uses: &'a SecondaryMap<Value, u32>,
}

/// One loop of a nest: the blocks from its header to the next loop, and those after that loop.
struct Level<'a> {
    counted: &'a Counted,
    before: Vec<Node>,
    after: Vec<Node>,
    latch: EdgeAt,
}

/// The nest whose outermost loop is `root`, if it is one.
pub(super) fn lift(function: Function, root: Loop) -> Option<(Nest, Site)> {
    let levels = levels(function, root)?;
    let (body, cfg) = (function.body, &function.facts.flow.cfg);
    let counted @ &Counted { entry, exit, .. } = levels[0].counted;
    let inwards = levels.iter().flat_map(|level| &level.before);
    let nodes = inwards.chain(levels.iter().rev().flat_map(|level| &level.after));
    let blocks: Vec<Block> = nodes.map(|&node| cfg.block(node)).collect();
    let results = escaping(function, counted, &blocks)?;
    let nest = Nest { loc: body.loc(body.terminator(blocks[0])?), ..Nest::default() };
    let mut lifter = Lifter { function, levels: &levels, nest, ids: FxHashMap::default() };
    lifter.run()?;
    lifter.nest.results = results.iter().map(|&it| lifter.id(it)).collect::<Option<_>>()?;
    let inputs = lifter.nest.steps.values().filter(|step| matches!(step, Step::Input(_)));
    if inputs.count() + results.len() > MAX_VALUES {
        return None;
    }
    let touched = lifter.nest.accesses().map(|(_, access)| access.array.buffer).collect();
    Some((lifter.nest, Site { root, entry, exit, blocks, results, touched }))
}

/// Follows the path through each loop, from `root` inwards.
fn levels(function: Function<'_>, root: Loop) -> Option<Vec<Level<'_>>> {
    let (body, flow) = (function.body, function.facts.flow);
    let mut levels = Vec::new();
    let mut next = Some(root);
    while let Some(of) = next.take() {
        let counted = flow.counted(of).filter(|_| levels.len() < MAX_DEPTH)?;
        let (before, after) = (vec![counted.header], Vec::new());
        let mut level = Level { counted, before, after, latch: counted.stay };
        loop {
            let block = level.latch.get(body).target;
            let node = flow.cfg.node(block)?;
            match flow.loops.headed_by(node) {
                Some(same) if same == of => break,
                Some(inner) if next.is_none() && flow.loops.parent(inner) == Some(of) => {
                    (next, level.latch) = (Some(inner), flow.counted(inner)?.exit);
                }
                None if body.kind(body.terminator(block)?) == vm::BR
                    && flow.cfg.predecessors(node).len() == 1 =>
                {
                    if next.is_none() { &mut level.before } else { &mut level.after }.push(node);
                    level.latch = EdgeAt::first_of(block);
                }
                _ => return None,
            }
        }
        levels.push(level);
    }
    Some(levels)
}

/// The arguments of the root's header that are used after the nest, if nothing else of it is.
fn escaping(function: Function, root: &Counted, blocks: &[Block]) -> Option<Vec<Value>> {
    let body = function.body;
    let computed = || body.ops(blocks[0]).iter().flat_map(|&op| body.results(op));
    let defined = body.args(blocks[0]).iter().copied().chain(computed());
    let mut outside: FxHashMap<Value, u32> = defined.map(|it| (it, function.uses[it])).collect();
    for &passed in &root.exit.get(body).args {
        outside.entry(passed).and_modify(|count| *count += 1);
    }
    for used in blocks.iter().flat_map(|&it| body.ops(it)).flat_map(|&op| body.inputs(op)) {
        outside.entry(used).and_modify(|count| *count -= 1);
    }
    let escapes = |value: &Value| outside[value] > 0;
    (!computed().any(|it| escapes(&it)))
        .then(|| body.args(blocks[0]).iter().copied().filter(escapes).collect())
}

struct Lifter<'a> {
    function: Function<'a>,
    levels: &'a [Level<'a>],
    nest: Nest,
    /// The step for each value that may be used at the point reached.
    ids: FxHashMap<Value, Id>,
}

impl Lifter<'_> {
    fn run(&mut self) -> Option<()> {
        let (body, levels) = (self.function.body, self.levels);
        let carried = self.carried()?;
        let outer = levels.len() - carried.len();
        self.nest.outer = outer;
        levels.iter().try_for_each(|level| self.count(level.counted))?;
        let mut firsts = Vec::new();
        for (depth, level) in levels.iter().enumerate() {
            if depth == outer {
                let entering = carried[0].iter().map(|it| level.counted.entry.get(body).args[it.0]);
                firsts = entering.map(|it| self.id(it)).collect::<Option<_>>()?;
            }
            if depth + 1 == levels.len() {
                self.bind(carried.last().into_iter().flatten(), Step::Current);
            }
            self.counter(depth)?;
            self.blocks(&level.before, Place::before(depth + 1))?;
        }
        let latch = &levels.last()?.latch.get(body).args;
        for (&(index, value), first) in carried.last().into_iter().flatten().zip(firsts) {
            let next = self.id(latch[index])?;
            self.nest.accumulators.push(Accumulator { ty: body.ty(value), first, next });
        }
        for (depth, level) in levels.iter().enumerate().rev() {
            self.blocks(&level.after, Place::after(depth + 1))?;
            // After a loop, what its header defines is of an iteration that never ran.
            let header = level.counted.exit.0;
            let computed = body.ops(header).iter().flat_map(|&op| body.results(op));
            for value in body.args(header).iter().copied().chain(computed) {
                self.ids.remove(&value);
            }
            if depth == outer {
                self.bind(&carried[0], Step::Final);
            }
        }
        Some(())
    }

    /// For each loop that carries the accumulators, their places among its header's arguments.
    /// Each loop must hand them to the next and take them back unchanged.
    fn carried(&self) -> Option<Vec<Vec<(usize, Value)>>> {
        let body = self.function.body;
        let mut carried: Vec<Vec<(usize, Value)>> = Vec::new();
        for (depth, level) in self.levels.iter().enumerate() {
            let arguments = body.args(level.counted.exit.0).iter().copied().enumerate();
            let own: Vec<_> = arguments.filter(|it| it.1 != level.counted.counter).collect();
            if let Some(around) = carried.last() {
                let given = &level.counted.entry.get(body).args;
                let taken = &self.levels[depth - 1].latch.get(body).args;
                let mut pairs = around.iter().zip(&own);
                let is_handed_on =
                    pairs.all(|(out, own)| given[own.0] == out.1 && taken[out.0] == own.1);
                if around.len() != own.len() || !is_handed_on {
                    return None;
                }
            }
            carried.extend((!own.is_empty()).then_some(own));
        }
        Some(carried)
    }

    fn bind<'v>(
        &mut self,
        values: impl IntoIterator<Item = &'v (usize, Value)>,
        step: fn(usize) -> Step,
    ) {
        for (accumulator, &(_, value)) in values.into_iter().enumerate() {
            self.ids.insert(value, self.nest.steps.push(step(accumulator)));
        }
    }

    fn is_outside(&self, value: Value) -> bool {
        self.function.facts.flow.is_defined_before(value, self.levels[0].counted.header)
    }

    /// A formula over values from outside for `value`, as `at` finds it.
    fn invariant(&self, value: Value, at: Node) -> Option<Poly> {
        let formula = self.function.facts.exact_formula(value, at)?;
        formula.values().all(|it| self.is_outside(it)).then_some(())?;
        Some(formula)
    }

    fn require(&mut self, poly: Poly, range: Range) -> Option<()> {
        if !poly.as_constant().is_some_and(|it| range.contains(it)) {
            self.nest.require(Condition(poly, range));
        }
        (self.nest.conditions.len() <= MAX_CONDITIONS).then_some(())
    }

    /// Finds how often a loop runs, and the conditions under which its counter does not wrap.
    fn count(&mut self, counted: &Counted) -> Option<()> {
        let start = self.invariant(counted.start, counted.header)?;
        let bound = self.invariant(counted.bound, counted.header)?;
        let span =
            &(&bound - &start).scaled(counted.step.signum()) + i64::from(counted.is_inclusive());
        let count = match (counted.step.abs(), span.as_constant()) {
            (1, _) => span.clone(),
            (step @ ..=LIMIT, Some(span @ 1..=LIMIT)) => ((span + step - 1) / step).into(),
            _ => return None,
        };
        if counted.sign == Sign::Unsigned {
            let end = &start + &count.scaled(counted.step);
            self.require(if counted.step > 0 { start.clone() } else { end }, Range::NATURAL)?;
        }
        self.require(start, Range::new(-LIMIT, LIMIT))?;
        self.require(span, Range::new(1, LIMIT))?;
        self.nest.counts.push(count);
        Some(())
    }

    /// Defines the source's counter of a loop in terms of ours, in case it is used as a number.
    fn counter(&mut self, depth: usize) -> Option<()> {
        let (ctx, counted) = (self.function.ctx, self.levels[depth].counted);
        let ty = self.function.body.ty(counted.counter);
        let mut id = self.nest.steps.push(Step::Counter(depth));
        let mut apply = |nest: &mut Nest, operation, operand: Option<Id>| {
            let operands = [id].into_iter().chain(operand).collect();
            id = nest.steps.push(Step::Apply { operation, operands, ty, plain: true });
        };
        if ty == Type::I64 {
            apply(&mut self.nest, Scalar::Extend(32, Sign::Signed), None);
        }
        if counted.step != 1 {
            let step = self.nest.steps.push(Step::Constant(ctx.int_attr(counted.step, ty), ty));
            apply(&mut self.nest, Scalar::Mul, Some(step));
        }
        if !self.invariant(counted.start, counted.header)?.is(0) {
            let start = self.id(counted.start)?;
            apply(&mut self.nest, Scalar::Add, Some(start));
        }
        self.ids.insert(counted.counter, id);
        Some(())
    }

    /// The step that gives `value`.
    fn id(&mut self, value: Value) -> Option<Id> {
        if let Some(&id) = self.ids.get(&value) {
            return Some(id);
        }
        let Function { ctx, body, .. } = self.function;
        let ty = body.ty(value);
        let step = match body.fold(ctx, value) {
            Some(constant) => Step::Constant(constant, ty),
            None if self.is_outside(value) && is_number(ty) => Step::Input(value),
            None => return None,
        };
        let id = self.nest.steps.push(step);
        self.ids.insert(value, id);
        Some(id)
    }

    fn blocks(&mut self, nodes: &[Node], place: Place) -> Option<()> {
        let Function { body, facts, .. } = self.function;
        for &node in nodes {
            let (_, ops) = body.ops(facts.flow.cfg.block(node)).split_last()?;
            ops.iter().try_for_each(|&op| self.op(op, node, place))?;
        }
        Some(())
    }

    fn op(&mut self, op: Op, at: Node, place: Place) -> Option<()> {
        let Function { body, facts, .. } = self.function;
        let operands = body.operands(op);
        // A header runs once more than its loop's body does.
        let is_body = facts.flow.loops.headed_by(at).is_none();
        let step = match family(body, op)? {
            VmFamily::Constant(_) | VmFamily::Zero(_) => return Some(()),
            VmFamily::Scalar(operation, _, ty) => self.scalar(op, operation, ty, at)?,
            VmFamily::Select(Slot::Number(_)) => {
                Step::Select([self.id(operands[0])?, self.id(operands[1])?, self.id(operands[2])?])
            }
            VmFamily::BufferLoad(element) if is_body => {
                Step::Load(self.access(operands, element, at, place)?)
            }
            VmFamily::BufferStore(element) if is_body => {
                Step::Store(self.access(operands, element, at, place)?, self.id(operands[2])?)
            }
            _ => return None,
        };
        let id = self.nest.steps.push(step);
        self.ids.extend(body.results(op).map(|result| (result, id)));
        Some(())
    }

    fn scalar(&mut self, op: Op, operation: Scalar, ty: Type, at: Node) -> Option<Step> {
        let Function { body, facts, .. } = self.function;
        let (values, plain) = (body.operands(op), body.attr(op, key::PLAINC_PROVED).is_some());
        let operands: SmallVec<_> = values.iter().map(|&it| self.id(it)).collect::<Option<_>>()?;
        Some(match operation {
            Scalar::Div(_) | Scalar::Rem(_) if !plain => {
                self.require(self.invariant(values[1], at)?, Range::new(1, i64::MAX))?;
                Step::Apply { operation, operands, ty, plain: true }
            }
            // A product of narrow numbers does not wrap, even where the sum of many may.
            Scalar::MulAdd if !plain && is_integer(ty) => {
                let factors = [0, 1].map(|it| facts.range(values[it], at));
                let plain = range::apply(Scalar::Mul, &factors, ty).plain;
                let product = Step::Apply {
                    operation: Scalar::Mul,
                    operands: operands[..2].into(),
                    ty,
                    plain,
                };
                let operands = smallvec![operands[2], self.nest.steps.push(product)];
                Step::Apply { operation: Scalar::Add, operands, ty, plain: false }
            }
            _ => Step::Apply { operation, operands, ty, plain },
        })
    }

    fn access(
        &mut self,
        operands: &[Value],
        element: Element,
        at: Node,
        place: Place,
    ) -> Option<Box<Access>> {
        let buffer = Some(operands[0]).filter(|&it| self.is_outside(it))?;
        let formula = self.function.facts.exact_formula(operands[1], at)?;
        let regular = |index: &Index| index.gathers.is_empty();
        let whole = self.index(&formula, place);
        let narrow = match &whole {
            Some(index) if regular(index) => None,
            _ => self.unwrapped(operands[1], at).and_then(|it| self.index(&it, place)),
        };
        let is_narrow = narrow.as_ref().is_some_and(|it| regular(it) || whole.is_none());
        let index = if is_narrow { narrow } else { whole }?;
        for stride in &index.strides {
            self.require(stride.magnitude(), Range::new(0, LIMIT))?;
        }
        if is_narrow {
            self.require(index.span(&self.nest.counts)?.1, Range::new(0, MAX_NARROW_INDEX))?;
        }
        Some(Box::new(Access {
            array: Array::new(buffer, element),
            sign: element.sign,
            index,
            place,
        }))
    }

    /// The formula of an index that is widened from 32 bits, or divided by an element's size, or
    /// both, supposing that nothing wraps on the way.
    fn unwrapped(&self, index: Value, at: Node) -> Option<Poly> {
        let Function { body, facts, .. } = self.function;
        let (offset, size) = match operation(body, index)? {
            (Scalar::Div(_), &[offset, size]) => (offset, facts.range(size, at).single()?),
            _ => (index, 1),
        };
        let narrow = match operation(body, offset) {
            Some((Scalar::Extend(32, _), &[narrow])) => narrow,
            _ => offset,
        };
        facts.formula(narrow, at)?.divided(size).filter(|_| size <= 8)
    }

    /// Splits `formula` by what changes in the nest.
    fn index(&mut self, formula: &Poly, place: Place) -> Option<Index> {
        let strides = vec![Poly::default(); self.levels.len()];
        let fixed = |term: &&Term| term.factors().all(|it| self.is_outside(it));
        let (fixed, changing): (Vec<Term>, Vec<Term>) = formula.terms.iter().partition(fixed);
        let offset = Poly::sum(fixed, formula.constant);
        let mut index = Index { offset, strides, gathers: Vec::new() };
        for term in changing {
            let mut inside = term.factors().filter(|&it| !self.is_outside(it));
            let (Some(value), None) = (inside.next(), inside.next()) else { return None };
            drop(inside);
            let factor = term.without(value);
            match self.levels[..place.depth].iter().position(|it| it.counted.counter == value) {
                Some(depth) => {
                    let counted = self.levels[depth].counted;
                    let start = self.invariant(counted.start, counted.header)?;
                    index.offset = &index.offset + &factor.times(&start)?;
                    index.strides[depth] = &index.strides[depth] + &factor.scaled(counted.step);
                }
                None => index.gathers.push(self.gather(value, factor.as_constant()?)?),
            }
        }
        let reach = index
            .gathers
            .iter()
            .try_fold(Range::exactly(0), |sum, it| sum.plus(it.reach.union(Range::exactly(0))));
        reach?.is_within(Range::new(-LIMIT, LIMIT)).then_some(index)
    }

    fn gather(&mut self, value: Value, stride: i64) -> Option<Gather> {
        let facts = self.function.facts;
        // What an outer loop works out is better taken as a fixed offset by a nest further in.
        let is_early = facts.flow.is_defined_before(value, self.levels.last()?.counted.header);
        if is_early || !Range::new(-LIMIT, LIMIT).contains(stride) {
            return None;
        }
        let reach = facts.factor_range(value).times(Range::exactly(stride))?;
        Some(Gather { step: self.id(value)?, stride, reach })
    }
}

fn is_number(ty: Type) -> bool {
    is_integer(ty) || matches!(ty, Type::F32 | Type::F64)
}
