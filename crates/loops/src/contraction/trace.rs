//! Follows one element of the output through a nest, to see whether it is a function of one sum.
//!
//! The sum may be kept in a variable or in the element itself, so the element is followed as if it
//! were one more variable.

use plainc_ir::{Scalar, Type};
use rustc_hash::FxHashMap;

use super::graph::{Element, Graph, Kind, NodeId};
use crate::{Access, ArrayId, Expr, Loop, Stmt, Tree, visit};

/// The most numbers in a contraction, which also bounds how deep they nest.
const MAX_NODES: usize = 400;

/// What a nest does for one element of its output.
pub(super) struct Trace<'t> {
    pub(super) graph: Graph,
    pub(super) parallel: Vec<&'t Loop>,
    pub(super) reduction: Vec<&'t Loop>,
    pub(super) sum: Sum,
    pub(super) output: Element,
    pub(super) result: NodeId,
}

#[derive(Clone, Copy)]
pub(super) struct Sum {
    /// The sum so far inside its loops, and the whole sum after them.
    pub(super) node: NodeId,
    pub(super) initial: NodeId,
    /// The addition in the innermost loop, and what it adds.
    pub(super) step: NodeId,
    pub(super) term: NodeId,
}

struct Tracer<'t> {
    tree: &'t Tree,
    output: &'t Access,
    graph: Graph,
    /// What each variable, and the element of the output, holds now.
    values: FxHashMap<ArrayId, NodeId>,
    parallel: Vec<&'t Loop>,
    reduction: Vec<&'t Loop>,
    /// The node of the sum and what it starts from, once its loops have begun.
    started: Option<(NodeId, NodeId)>,
    /// The addition and its term, once the innermost loop has ended.
    added: Option<(NodeId, NodeId)>,
}

pub(super) fn trace(tree: &Tree) -> Option<Trace<'_>> {
    let mut stores = visit::stores(&tree.body);
    stores.retain(|store| !tree.is_local(store.array));
    let output = *stores.first()?;
    let is_one_element = stores.iter().all(|&store| store == output) && output.gathers.is_empty();
    (is_one_element && tree.results.is_empty()).then_some(())?;
    let (graph, values, parallel, reduction, started, added) = Default::default();
    let mut tracer = Tracer { tree, output, graph, values, parallel, reduction, started, added };
    let element = tracer.element(output)?;
    let old = tracer.graph.add(Kind::Load(element.clone(), Vec::new()), &[], tracer.ty(output));
    tracer.values.insert(output.array, old);
    tracer.block(&tree.body)?;
    let Tracer { graph, values, parallel, reduction, started, added, .. } = tracer;
    let ((node, initial), (step, term)) = (started?, added?);
    let (sum, result) = (Sum { node, initial, step, term }, values[&output.array]);
    Some(Trace { graph, parallel, reduction, sum, output: element, result })
}

impl<'t> Tracer<'t> {
    fn ty(&self, access: &Access) -> Type {
        self.tree.arrays[access.array].element
    }

    fn block(&mut self, block: &'t [Stmt]) -> Option<()> {
        for stmt in block {
            match stmt {
                Stmt::Declare(_) => {}
                Stmt::Let(local, value) => self.assign(*local, value)?,
                Stmt::Assign(place, value) if self.is_followed(place) => {
                    self.assign(place.array, value)?
                }
                Stmt::Assign(..) => return None,
                Stmt::If(test, yes, no) => self.condition(test, [yes, no])?,
                Stmt::Loop(inner) if inner.count() == Some(1) && inner.lower[0].is(0) => {
                    self.parallel.push(inner);
                    self.block(&inner.body)?;
                }
                Stmt::Loop(inner) if self.output.mentions(inner.counter) => {
                    // Nothing may pass from one element to the next, or be done for only some.
                    let is_alone =
                        |other: &Stmt| std::ptr::eq(other, stmt) || matches!(other, Stmt::Let(..));
                    (block.iter().all(is_alone)
                        && self.carried(&inner.body).iter().all(|&it| it == self.output.array))
                    .then_some(())?;
                    self.parallel.push(inner);
                    self.block(&inner.body)?;
                }
                Stmt::Loop(inner) => self.sum(inner)?,
            }
        }
        Some(())
    }

    fn is_followed(&self, access: &Access) -> bool {
        access == self.output || (self.tree.is_local(access.array) && access.subscripts.is_empty())
    }

    fn assign(&mut self, variable: ArrayId, value: &Expr) -> Option<()> {
        let value = self.expr(value)?;
        self.values.insert(variable, value);
        Some(())
    }

    /// What `block` assigns to but does not declare.
    fn carried(&self, block: &[Stmt]) -> Vec<ArrayId> {
        let declared = visit::declarations(block);
        let mut assigned = Vec::from_iter(visit::stores(block).iter().map(|store| store.array));
        assigned.retain(|variable| !declared.contains(variable));
        assigned.sort_unstable();
        assigned.dedup();
        assigned
    }

    fn condition(&mut self, test: &Expr, arms: [&'t [Stmt]; 2]) -> Option<()> {
        let (test, changed) = (self.expr(test)?, self.carried(arms[0]));
        (changed == self.carried(arms[1]) && !changed.contains(&self.output.array)).then_some(())?;
        let before = self.values.clone();
        let [yes, no] = arms.map(|arm| {
            (visit::depth(arm) == 0).then(|| self.block(arm))??;
            Some(std::mem::replace(&mut self.values, before.clone()))
        });
        let (yes, no) = (yes?, no?);
        for variable in changed {
            let operands = [test, *yes.get(&variable)?, *no.get(&variable)?];
            let value = self.graph.add(Kind::Guarded, &operands, self.graph[operands[1]].ty);
            self.values.insert(variable, value);
        }
        Some(())
    }

    /// Follows a loop that must add one term to one variable, perhaps in loops of its own.
    fn sum(&mut self, inner: &'t Loop) -> Option<()> {
        let [variable] = self.carried(&inner.body)[..] else { return None };
        let before = *self.values.get(&variable)?;
        let node = match self.started {
            Some((node, _)) => (node == before && self.added.is_none()).then_some(node)?,
            None => self.graph.add(Kind::Sum, &[], self.graph[before].ty),
        };
        self.started.get_or_insert((node, before));
        self.values.insert(variable, node);
        self.reduction.push(inner);
        self.block(&inner.body)?;
        let after = self.values.insert(variable, node)?;
        if self.added.is_some() {
            return (after == node).then_some(());
        }
        let (Scalar::Add, &[left, right]) = self.graph.applied(after)? else { return None };
        let term = [(left, right), (right, left)].into_iter().find(|pair| pair.0 == node)?.1;
        self.added = Some((after, term));
        Some(())
    }

    fn element(&self, access: &Access) -> Option<Element> {
        let strides = self.tree.arrays[access.array].strides.iter().map(|it| it.as_constant());
        let subscripts =
            access.subscripts.iter().zip(strides).map(|(it, stride)| Some((it.clone(), stride?)));
        Some(Element { array: access.array, subscripts: subscripts.collect::<Option<_>>()? })
    }

    fn expr(&mut self, expr: &Expr) -> Option<NodeId> {
        let kind = match expr {
            Expr::Load(access) if self.is_followed(access) => {
                return self.values.get(&access.array).copied();
            }
            Expr::Load(access)
                if self.tree.is_local(access.array) || access.array == self.output.array =>
            {
                return None;
            }
            Expr::Load(access) => {
                let element = self.element(access)?;
                let scales = access
                    .gathers
                    .iter()
                    .map(|it| it.scale.checked_mul(element.subscripts[it.dimension].1));
                let scales = scales.collect::<Option<_>>()?;
                Kind::Load(element, scales)
            }
            &Expr::Constant(value, _) => Kind::Constant(value),
            &Expr::Input(value, _) => Kind::Input(value),
            Expr::Index(poly, _) => Kind::Index((**poly).clone()),
            Expr::Natural(poly) => Kind::Natural((**poly).clone()),
            Expr::Apply(apply) => Kind::Apply(apply.operation, apply.freedom),
            Expr::Select(_) => Kind::Select,
            Expr::Guarded(_) => Kind::Guarded,
        };
        let operands = expr.children().map(|child| self.expr(child)).collect::<Option<Vec<_>>>()?;
        let ty = Some(self.tree.ty(expr)).filter(|_| self.graph.0.len() < MAX_NODES)?;
        if let (&Kind::Apply(Scalar::MulAdd, freedom), &[a, b, added]) = (&kind, &operands[..]) {
            let product = self.graph.add(Kind::Apply(Scalar::Mul, freedom), &[a, b], ty);
            return Some(self.graph.add(Kind::Apply(Scalar::Add, freedom), &[product, added], ty));
        }
        Some(self.graph.add(kind, &operands, ty))
    }
}
