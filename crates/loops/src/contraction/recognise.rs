//! Reads a traced nest as a contraction: its factors, and its loops in their plainest form.

use plainc_ir::{Context, Dense, Scalar, Sign, Type};

use super::graph::{Graph, Kind, NodeId};
use super::trace::{Trace, trace};
use super::{Contraction, Dim, Factor, merged, reach, stride, turns, without};
use crate::{ArrayId, Loop, Poly, Tree, mentions, slope};

/// Subscripts stay within this, so that no sum or product of them and a count overflows.
const MAX_REACH: i64 = 1 << 30;
const MAX_PRODUCTS: i64 = 1 << 48;

/// The most channels, each of which is analysed by itself.
const MAX_CHANNELS: i64 = 1 << 18;

/// The contraction that `tree` is, if it is one. `contents` gives the constant arrays.
pub fn recognise<'c>(
    ctx: &Context,
    tree: &Tree,
    contents: &dyn Fn(ArrayId) -> Option<&'c Dense>,
) -> Option<Contraction<'c>> {
    let Trace { mut graph, parallel, reduction, sum, output, result } = trace(tree)?;
    let ty = graph[sum.node].ty;
    let (Scalar::Mul, &[left, right]) = graph.applied(sum.term)? else { return None };
    matches!(ty, Type::I32 | Type::I64 | Type::F32).then_some(())?;
    let factors = [factor(ctx, &graph, left)?, factor(ctx, &graph, right)?];
    let may_fuse = |id| matches!(graph[id].kind, Kind::Apply(_, freedom) if freedom.may_fuse);
    let may_fuse = may_fuse(sum.step) && may_fuse(sum.term);

    let (fixed, repeats): (Vec<&Loop>, Vec<&Loop>) =
        parallel.iter().partition(|it| dim(it).is_some());
    let mut found = Contraction {
        repeats: repeats.into_iter().map(|it| it.with(Vec::new())).collect(),
        parallel: fixed.into_iter().filter_map(dim).collect(),
        reduction: reduction.into_iter().map(dim).collect::<Option<_>>()?,
        factors,
        output,
        initial: Some(sum.initial),
        sum: sum.node,
        result,
        may_fuse,
        channels: Vec::new(),
        graph: Graph::default(),
    };
    if ctx.is_integer(ty) {
        // Integers add up to the same in any order, so the start can be added last.
        found.sum = graph.add(Kind::Sum, &[], ty);
        let whole = graph.apply(Scalar::Add, &[found.sum, sum.initial], ty);
        (graph.0[sum.node], found.initial) = (graph[whole].clone(), None);
    }
    found.graph = graph;
    found.is_regular(tree).then_some(())?;
    found.simplify_loops();
    let dims = [&found.parallel[..], &found.reduction].concat();
    found
        .factors
        .iter_mut()
        .filter(|it| it.guards.is_empty())
        .for_each(|it| it.element.unflatten(&dims));
    found.find_weights(ctx, contents);
    if ctx.is_integer(ty) {
        let image = found.factors[0].element.offset();
        found.reduction.sort_by_key(|&dim| std::cmp::Reverse(stride(&image, dim).abs()));
    }
    (!found.parallel.is_empty() && turns(&found.channels) <= MAX_CHANNELS).then_some(found)
}

fn dim(counted: &Loop) -> Option<Dim> {
    let count = counted.count().filter(|&count| count > 0)?;
    (counted.is_dense() && counted.lower[0].is(0))
        .then_some(Dim { counter: counted.counter, count })
}

fn factor<'c>(ctx: &Context, graph: &Graph, mut id: NodeId) -> Option<Factor<'c>> {
    let mut zero_point = 0;
    if let Some((operation @ (Scalar::Sub | Scalar::Add), &[value, offset])) = graph.applied(id) {
        let offset = i64::from(i32::try_from(constant_int(ctx, graph, offset)?).ok()?);
        (id, zero_point) = (value, if operation == Scalar::Sub { offset } else { -offset });
    }
    let (mut is_unsigned, wide) = (false, graph[id].ty);
    if let Some((Scalar::IntResize(sign), &[narrow])) = graph.applied(id) {
        (id, is_unsigned) = (narrow, sign == Sign::Unsigned);
    }
    let (stored, mut guards, mut padding) = (graph[id].ty, Vec::new(), None);
    while let (Kind::Guarded, &[test, inside, outside]) = (&graph[id].kind, &graph[id].operands[..])
    {
        let Kind::Constant(value) = graph[outside].kind else { return None };
        (*padding.get_or_insert(value) == value).then_some(())?;
        for part in graph.needed([test]) {
            match &graph[part].kind {
                Kind::Natural(poly) => guards.push(poly.clone()),
                Kind::Apply(Scalar::And, _) => {}
                _ => return None,
            }
        }
        id = inside;
    }
    let Kind::Load(element, gathers) = &graph[id].kind else { return None };
    let is_narrow = matches!(stored, Type::I8 | Type::I16) && ctx.is_integer(wide);
    let factor = Factor {
        element: element.clone(),
        stored,
        is_unsigned,
        guards,
        padding,
        zero_point,
        contents: None,
    };
    let fits = !is_narrow || factor.range(ctx).is_within(plainc_ir::range::Range::of(Type::I16));
    (gathers.is_empty() && (is_narrow || stored == Type::F32) && fits).then_some(factor)
}

fn constant_int(ctx: &Context, graph: &Graph, id: NodeId) -> Option<i64> {
    match graph.applied(id) {
        Some((Scalar::IntResize(Sign::Signed), &[given])) => {
            Some(ctx.wrap_int(graph.int(ctx, given)?, graph[id].ty))
        }
        _ => graph.int(ctx, id),
    }
}

impl<'c> Contraction<'c> {
    /// The numbers that are worked out once for each element of the output.
    pub fn epilogue(&self) -> Vec<NodeId> {
        self.graph.needed(self.initial.into_iter().chain([self.result]))
    }

    /// What to call the number `id` of the epilogue, by how it is used.
    pub fn role(&self, id: NodeId) -> &'static str {
        let by = |user: NodeId| {
            let position = self.graph[user].operands.iter().position(|&it| it == id)?;
            Some(match self.graph[user].kind {
                Kind::UpperHalf => ["value", "multiplier", "low", "high"][position],
                Kind::Apply(Scalar::Shr(_), _) => "shift",
                Kind::Apply(Scalar::Mul, _) => "factor",
                Kind::Apply(Scalar::And, _) => "mask",
                Kind::Apply(Scalar::Add | Scalar::Sub, _) => "bias",
                _ => "operand",
            })
        };
        self.epilogue().into_iter().find_map(by).unwrap_or("bias")
    }

    /// Every polynomial that says where something is read or written, or what it is.
    fn polys(&self) -> Vec<Poly> {
        let outer = self.epilogue().into_iter().filter_map(|id| self.graph[id].kind.poly());
        outer
            .chain(self.factors.iter().flat_map(Factor::polys))
            .chain([self.output.offset()])
            .collect()
    }

    /// Whether the turns of the parallel loops can run in any order, and every stride is a small
    /// constant.
    fn is_regular(&self, tree: &Tree) -> bool {
        let dims = [&self.parallel[..], &self.reduction].concat();
        let products = dims.iter().try_fold(1i64, |all, dim| all.checked_mul(dim.count));
        let is_small = |poly: &Poly| {
            let reach = reach(poly, &dims);
            dims.iter().all(|dim| slope(poly, dim.counter).as_constant().is_some())
                && [reach.low, reach.high, poly.constant]
                    .iter()
                    .all(|it| (-MAX_REACH..MAX_REACH).contains(it))
        };
        let subscripts = self.factors.iter().flat_map(|it| &it.element.subscripts);
        if products.is_none_or(|all| all > MAX_PRODUCTS)
            || !self.polys().iter().chain(subscripts.map(|it| &it.0)).all(is_small)
        {
            return false;
        }
        let is_output = |array| array == self.output.array;
        let is_outside_sum = |id: &NodeId| {
            let kind = &self.graph[*id].kind;
            let in_sum = |poly| self.reduction.iter().any(|dim| mentions(&poly, dim.counter));
            *kind != Kind::Guarded && !kind.poly().is_some_and(in_sum)
        };
        let bounds = self.repeats.iter().flat_map(|it| it.lower.iter().chain(&it.upper));
        self.epilogue().iter().all(is_outside_sum)
            && !self.factors.iter().any(|factor| is_output(factor.element.array))
            && !bounds.flat_map(Poly::values).any(|value| tree.is_counter(value))
            && self
                .repeats
                .iter()
                .all(|it| it.is_dense() && it.lower.len() == 1 && it.upper.len() == 1)
            && self.has_distinct_outputs()
    }

    fn has_distinct_outputs(&self) -> bool {
        let offset = self.output.offset();
        let mut dims = self.parallel.clone();
        dims.retain(|dim| dim.count > 1);
        dims.sort_by_key(|&dim| stride(&offset, dim));
        let is_past = |at: usize| stride(&offset, dims[at]) > reach(&offset, &dims[..at]).high;
        let has_own_subscript = |repeat: &Loop| {
            self.output.subscripts.iter().any(|(subscript, _)| *subscript == repeat.counter.into())
        };
        (0..dims.len()).all(is_past) && self.repeats.iter().all(has_own_subscript)
    }

    /// Drops the loops of one turn and the guards that always hold, and merges parallel loops.
    fn simplify_loops(&mut self) {
        let all = [&self.parallel[..], &self.reduction].concat();
        for factor in &mut self.factors {
            let least =
                |guard: &Poly| Some(without(guard, &all).as_constant()? + reach(guard, &all).low);
            factor.guards.retain(|guard| least(guard).is_none_or(|least| least < 0));
        }
        let offset = self.output.offset();
        self.parallel.retain(|dim| dim.count > 1);
        self.reduction.retain(|dim| dim.count > 1);
        self.parallel.sort_by_key(|&dim| std::cmp::Reverse(stride(&offset, dim)));
        self.parallel = merged(&self.parallel, &self.polys());

        let is_kept = |dim: &Dim| {
            self.parallel.iter().chain(&self.reduction).any(|it| it.counter == dim.counter)
        };
        let dropped = Vec::from_iter(all.into_iter().filter(|dim| !is_kept(dim)));
        self.map_polys(|poly| without(poly, &dropped));
    }

    pub(super) fn map_polys(&mut self, new: impl Fn(&Poly) -> Poly) {
        let factors = self.factors.iter_mut().flat_map(Factor::polys_mut);
        let nodes = self.graph.0.values_mut().flat_map(|node| node.kind.polys_mut());
        let output = self.output.subscripts.iter_mut().map(|it| &mut it.0);
        factors.chain(nodes).chain(output).for_each(|poly| *poly = new(poly));
    }

    /// Finds the factor that can be packed, if there is one, and puts it second.
    fn find_weights(&mut self, ctx: &Context, contents: &dyn Fn(ArrayId) -> Option<&'c Dense>) {
        let all = [&self.parallel[..], &self.reduction].concat();
        let packable = |factor: &Factor| {
            let dense = contents(factor.element.array).filter(|dense| !dense.splat)?;
            let own =
                Vec::from_iter(self.parallel.iter().copied().filter(|&dim| factor.varies(dim)));
            let packed = turns(&own) * turns(&self.reduction);
            let is_placed = without(&factor.element.offset(), &all).as_constant().is_some();
            (is_placed
                && factor.guards.is_empty()
                && packed as u64 <= ctx.element_count(dense.ty)?)
            .then_some(dense)
        };
        let [first, second] = self.factors.each_ref().map(packable);
        if second.is_none() && first.is_some() {
            self.factors.swap(0, 1);
        }
        self.factors[1].contents = second.or(first);
        let weights = &self.factors[1];
        let is_channel = |&dim: &Dim| weights.contents.is_some() && weights.varies(dim);
        self.channels = self.parallel.iter().copied().filter(is_channel).collect();
        if weights.contents.is_none() {
            self.channels.extend(self.parallel.last());
        }
    }
}
