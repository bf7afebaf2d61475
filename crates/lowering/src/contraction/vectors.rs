//! The epilogue on whole vectors, where each of its operations has a primitive.

use plainc_ir::range::Range;
use plainc_ir::{Context, Cursor, FloatPredicate, Relation, Scalar, Sign, Type, Value};
use plainc_loops::Poly;
use plainc_loops::contraction::{Graph, Kind, NodeId, flattened, stride};

use super::Tiler;
use super::epilogue::Known;
use super::primitives::*;
use crate::support::Helper;

/// How the vector of a node is made. A narrow integer has a whole lane, which extends its sign.
enum Step {
    /// It is the vector of sums.
    Sum,
    /// Every lane has the same number.
    Splat,
    /// The lanes lie side by side in memory.
    Load,
    /// It is this node's vector.
    Same(NodeId),
    /// A primitive of the vectors of these nodes.
    Call(Helper, Vec<NodeId>),
    /// A primitive that compares two nodes, and the nodes for where it holds and does not.
    Choice(Helper, [NodeId; 4]),
}

impl Step {
    fn operands(&self) -> &[NodeId] {
        match self {
            Self::Same(only) => std::slice::from_ref(only),
            Self::Call(_, operands) => operands,
            Self::Choice(_, operands) => operands,
            _ => &[],
        }
    }
}

impl Tiler<'_> {
    /// How far apart the lanes of `poly` are.
    fn lane_stride(&self, poly: &Poly) -> i64 {
        stride(poly, self.plan.lanes)
    }

    /// Whether `id` is the same in every lane.
    fn is_uniform(&self, id: NodeId) -> bool {
        let contraction = &self.plan.contraction;
        contraction.graph.needed([id]).into_iter().all(|part| match &contraction.graph[part].kind {
            Kind::Sum => false,
            Kind::PerChannel(_) => !contraction.channels.contains(&self.plan.lanes),
            kind => kind.poly().is_none_or(|poly| self.lane_stride(&poly) == 0),
        })
    }

    fn vector_step(&self, id: NodeId) -> Option<Step> {
        let contraction = &self.plan.contraction;
        let (graph, node) = (&contraction.graph, &contraction.graph[id]);
        matches!(node.ty, Type::F32 | Type::I32 | Type::I16 | Type::I8).then_some(())?;
        let call = |helper| Some(Step::Call(helper, node.operands.to_vec()));
        let is_whole = matches!(node.ty, Type::F32 | Type::I32) || graph.is_plain(id);
        match (&node.kind, &node.operands[..]) {
            _ if self.is_uniform(id) => Some(Step::Splat),
            (Kind::Sum, _) => Some(Step::Sum),
            (Kind::PerChannel(_), _) => {
                (self.lane_stride(&flattened(&contraction.channels)) == 1).then_some(Step::Load)
            }
            (Kind::Load(element, _), []) => {
                (self.lane_stride(&element.offset()) == 1).then_some(Step::Load)
            }
            (Kind::UpperHalf, _) => call(UPPER_HALF),
            (Kind::Select, &[test, yes, no]) if node.ty == Type::F32 => {
                choice(graph, test, yes, no)
            }
            (&Kind::Apply(operation, _), operands) => match operation {
                Scalar::Add if is_whole => call(ADD),
                Scalar::Sub if is_whole => call(SUB),
                Scalar::Mul if is_whole => call(MUL),
                Scalar::FloatDiv => call(DIV),
                Scalar::And => call(AND),
                Scalar::Max(Sign::Signed) => call(MAX),
                Scalar::Min(Sign::Signed) => call(MIN),
                Scalar::Shr(Sign::Signed) if graph.is_plain(id) => call(SHR),
                Scalar::IntToFloat(Sign::Signed) => call(CONVERT),
                Scalar::IntResize(Sign::Signed) if is_whole => Some(Step::Same(operands[0])),
                _ => None,
            },
            _ => None,
        }
    }

    /// The steps that make `root`, each after those that it needs, if all have vectors.
    fn vector_steps(&self, root: NodeId) -> Option<Vec<(NodeId, Step)>> {
        let (mut wanted, mut steps) = (vec![root], Vec::new());
        for id in self.plan.contraction.graph.needed([root]).into_iter().rev() {
            if wanted.contains(&id) {
                let step = self.vector_step(id)?;
                wanted.extend(step.operands());
                steps.push((id, step));
            }
        }
        steps.reverse();
        Some(steps)
    }

    pub(super) fn is_vectorised(&self, root: NodeId) -> bool {
        self.vector_steps(root).is_some()
    }

    /// The node to store for the result: a store of a narrow integer saturates by itself.
    pub(super) fn unsaturated(&self, ctx: &Context) -> NodeId {
        let (graph, mut id) = (&self.plan.contraction.graph, self.plan.contraction.result);
        let limits = Range::of(graph[id].ty);
        loop {
            id = match graph.applied(id) {
                Some((Scalar::IntResize(Sign::Signed), &[wide]))
                    if graph.is_plain(id) && graph[wide].ty == Type::I32 =>
                {
                    wide
                }
                Some((Scalar::Min(Sign::Signed), &[value, most]))
                    if graph.int(ctx, most) == Some(limits.high) =>
                {
                    value
                }
                Some((Scalar::Max(Sign::Signed), &[value, least]))
                    if graph.int(ctx, least) == Some(limits.low) =>
                {
                    value
                }
                _ => return id,
            };
        }
    }

    pub(super) fn stores_vectors(&self, ctx: &Context) -> bool {
        let contraction = &self.plan.contraction;
        self.lane_stride(&contraction.output.offset()) == 1
            && matches!(
                contraction.graph[contraction.result].ty,
                Type::F32 | Type::I32 | Type::I16 | Type::I8
            )
            && self.is_vectorised(self.unsaturated(ctx))
    }

    /// Reads the vectors of `root` that serve all rows. No compiler can tell that a store of bytes
    /// leaves them alone.
    pub(super) fn lane_vectors(&mut self, at: &mut Cursor, root: NodeId, count: i64) -> Known {
        let (plan, mut known) = (self.plan, Known::default());
        let graph = &plan.contraction.graph;
        for (id, step) in self.vector_steps(root).unwrap_or_default() {
            let is_fixed = match graph[id].kind.poly() {
                Some(poly) => stride(&poly, plan.rows) == 0,
                None => !plan.contraction.channels.contains(&plan.rows),
            };
            if matches!(step, Step::Load) && is_fixed {
                let vector = self.vector(at, id, Known::default(), count);
                known.insert(id, at.named(vector, plan.contraction.role(id)));
            }
        }
        known
    }

    /// Stores the first `count` results of the vector of sums at hand, which is among the `known`.
    pub(super) fn store_vector(&mut self, at: &mut Cursor, known: Known, count: i64) {
        let contraction = &self.plan.contraction;
        let result = self.vector(at, self.unsaturated(at.ctx), known, count);
        let offset = self.in_tile(&contraction.output.offset());
        let pointer = self.address(at, self.pointer(contraction.output.array), &offset);
        self.vectors.store(at, pointer, contraction.graph[contraction.result].ty, result, count);
    }

    /// The vector of `root`, of which the first `count` lanes matter.
    pub(super) fn vector(
        &mut self,
        at: &mut Cursor,
        root: NodeId,
        mut values: Known,
        count: i64,
    ) -> Value {
        let graph = &self.plan.contraction.graph;
        for (id, step) in self.vector_steps(root).unwrap_or_default() {
            let (ty, operands) =
                (graph[id].ty, Vec::from_iter(step.operands().iter().map(|it| values[it])));
            let value = match step {
                _ if values.contains_key(&id) => continue,
                Step::Sum => unreachable!("only the result is made from the sum"),
                Step::Same(_) => operands[0],
                Step::Splat => {
                    let number = self.number(at, id, Known::default());
                    self.vectors.call(at, &SPLAT, ty, &[number])
                }
                Step::Load => {
                    let (base, offset, ty, count) = match &graph[id].kind {
                        Kind::Load(element, _) => {
                            (self.pointer(element.array), element.offset(), ty, count)
                        }
                        _ => (
                            self.tables[&id].0,
                            self.tables[&id].1.clone(),
                            Type::I32,
                            self.vectors.0,
                        ),
                    };
                    let pointer = self.address(at, base, &self.in_tile(&offset));
                    self.vectors.load(at, pointer, ty, count)
                }
                Step::Call(helper, _) if helper == UPPER_HALF => {
                    let upper = self.vectors.call(at, &helper, ty, &operands);
                    at.named(upper, "scaled")
                }
                Step::Call(helper, _) => self.vectors.call(at, &helper, ty, &operands),
                Step::Choice(comparison, _) => {
                    self.vectors.choose(at, &comparison, [0, 1, 2, 3].map(|it| operands[it]))
                }
            };
            values.insert(id, value);
        }
        values[&root]
    }
}

/// `test ? yes : no`, where the test compares floats.
fn choice(graph: &Graph, test: NodeId, yes: NodeId, no: NodeId) -> Option<Step> {
    let (Scalar::FloatCompare(predicate), &[left, right]) = graph.applied(test)? else {
        return None;
    };
    let (relation, yes, no) = match predicate {
        FloatPredicate::Ordered(relation) => (relation, yes, no),
        FloatPredicate::Unordered(relation) => (relation.negated(), no, yes),
    };
    let (relation, low, high) = match relation {
        Relation::Gt | Relation::Ge => (relation.swapped(), right, left),
        _ => (relation, left, right),
    };
    let are = |ids: [NodeId; 2]| graph[yes] == graph[ids[0]] && graph[no] == graph[ids[1]];
    let comparison = match relation {
        _ if graph[left].ty != Type::F32 => return None,
        Relation::Lt if are([low, high]) => return Some(Step::Call(MIN, vec![yes, no])),
        Relation::Lt if are([high, low]) => return Some(Step::Call(MAX, vec![yes, no])),
        Relation::Lt => LESS,
        Relation::Le => AT_MOST,
        Relation::Eq => EQUAL,
        _ => return None,
    };
    Some(Step::Choice(comparison, [low, high, yes, no]))
}
