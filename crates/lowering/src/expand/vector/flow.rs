//! Vectors that pass through loops, branches and calls.
//!
//! Each argument of a block and each result of a region has one array, which is filled on the way
//! there.

use std::rc::Rc;

use plainc_ir::ops::{Dialect, cf, func, memref, scf};
use plainc_ir::types::builtin::Vector;
use plainc_ir::{Block, Body, Op, OpSpec, Region, Type, Value, key};
use rustc_hash::{FxHashMap, FxHashSet};

use super::lanes::{Lanes, Reading, Source};
use super::{Vectors, is_vector};
use crate::expand::Outcome;
use crate::expand::build::Build;
use crate::expand::compound::array_type;
use crate::expand::sweep::Step;

/// `values`, as those that are vectors and the others.
fn sorted(at: &Build, values: impl IntoIterator<Item = Value>) -> (Vec<Value>, Vec<Value>) {
    values.into_iter().partition(|&value| is_vector(at, value))
}

impl Vectors<'_> {
    /// Makes arrays of the parameters that are vectors, and adds those that `results` need.
    pub(super) fn enter_function(&mut self, at: &mut Build, results: &[Type]) {
        let (ctx, entry) = (at.ctx, at.block);
        let mut params = at.body.args(entry).to_vec();
        for param in &mut params {
            if let Some(vector) = ctx.get::<Vector>(at.ty(*param)) {
                let memref = at.body.add_arg(entry, array_type(ctx, &vector.shape, vector.element));
                self.define(
                    at,
                    std::mem::replace(param, memref),
                    Source::Array { memref, is_own: false },
                );
            }
        }
        for vector in results.iter().filter_map(|&ty| ctx.get::<Vector>(ty)) {
            let output = at.body.add_arg(entry, array_type(ctx, &vector.shape, vector.element));
            self.outputs.push(at.named(output, "result"));
        }
        at.body.set_args(entry, &[&params[..], &self.outputs].concat());
        self.enter_graph(at, Body::ROOT);
    }

    pub(super) fn enter_regions(&mut self, at: &mut Build, op: Op) {
        at.body.regions(op).to_vec().into_iter().for_each(|region| self.enter_graph(at, region));
    }

    /// Gives arrays to the vectors that branches pass to the blocks of `region`.
    fn enter_graph(&mut self, at: &mut Build, region: Region) {
        for block in at.body.blocks(region).to_vec().into_iter().skip(1) {
            let vectors = take_vector_arguments(at, block);
            let arrays = vectors.into_iter().map(|arg| self.array_for(at, arg)).collect();
            self.entries.insert(block, (region, arrays));
        }
    }

    /// Makes the vectors that the entry of `region` takes be in `taken`, and those that it yields go
    /// into `yielded`.
    fn connect(&mut self, at: &mut Build, region: Region, taken: &[Value], yielded: &[Value]) {
        let blocks = at.body.blocks(region).to_vec();
        self.targets.extend(blocks.iter().map(|&block| (block, yielded.to_vec())));
        let args = blocks.first().map_or(Vec::new(), |&entry| take_vector_arguments(at, entry));
        args.into_iter().zip(taken).for_each(|(arg, &array)| self.define_array(at, arg, array));
    }

    /// An op that only hands vectors on.
    pub(super) fn pass_on(&mut self, at: &mut Build, op: Op) -> Outcome<Step> {
        let mut spec = at.body.spec(op);
        let (given, others) = sorted(at, at.operands(op));
        let (results, _) = sorted(at, at.body.results(op));
        spec.operands = others.into();
        spec.results.retain(|ty| !at.ctx.is::<Vector>(*ty));
        self.enter_regions(at, op);
        match (spec.kind, &spec.regions[..]) {
            (func::CALL | func::CALL_INDIRECT, _) => self.call(at, op, &mut spec, &results),
            (func::RETURN, _) => self.assign(at, &given, &self.outputs),
            (scf::YIELD | scf::CONDITION | memref::ALLOCA_SCOPE_RETURN, _) => {
                self.assign(at, &given, self.targets.get(&at.block).map_or(&[], |arrays| arrays));
            }
            (scf::FOR, &[region]) => {
                let carried = self.carried(at, op, &given);
                self.connect(at, region, &carried, &carried);
                results
                    .into_iter()
                    .zip(carried)
                    .for_each(|(it, array)| self.define_array(at, it, array));
            }
            (scf::WHILE, &[before, after]) => {
                let carried = self.carried(at, op, &given);
                let passed: Vec<Value> =
                    results.into_iter().map(|it| self.array_for(at, it)).collect();
                self.connect(at, before, &carried, &passed);
                self.connect(at, after, &passed, &carried);
            }
            (scf::IF | scf::INDEX_SWITCH | scf::EXECUTE_REGION | memref::ALLOCA_SCOPE, regions) => {
                let arrays: Vec<Value> =
                    results.into_iter().map(|it| self.array_for(at, it)).collect();
                regions.iter().for_each(|&region| self.connect(at, region, &[], &arrays));
            }
            (kind, _) if kind.dialect() == Dialect::Cf => self.branch(at, &mut spec),
            (kind, _) => {
                return Err(format!(
                    "'{kind}' cannot take or give a vector that is held as an array"
                ));
            }
        }
        let heir = at.append(&spec);
        let mut kept = at.body.results(heir);
        let standing = |old| if is_vector(at, old) { old } else { kept.next().unwrap_or(old) };
        Ok(Step::Op(heir, at.body.results(op).map(standing).collect()))
    }

    fn call(&mut self, at: &mut Build, op: Op, spec: &mut OpSpec, results: &[Value]) {
        let operands = at.operands(op);
        let argument = |value| match self.lanes.get(&value) {
            Some(lanes) => lanes.array().unwrap_or_else(|| lanes.copied(at)),
            None => value,
        };
        spec.operands = operands.into_iter().map(argument).collect();
        spec.operands.extend(results.iter().map(|&result| self.array_for(at, result)));
        spec.attrs.0.retain(|entry| !matches!(entry.0, key::ARG_ATTRS | key::RES_ATTRS));
    }

    /// The arrays in which the loop `op` carries vectors that start as `initial`.
    fn carried(&mut self, at: &mut Build, op: Op, initial: &[Value]) -> Vec<Value> {
        let mut taken = FxHashSet::default();
        let array = |&value: &Value| {
            let spare = self.spare_array(at, value, op).filter(|&array| taken.insert(array));
            spare.unwrap_or_else(|| self.lanes(at, value).copied(at))
        };
        initial.iter().map(array).collect()
    }

    /// Where a branch has several edges, each fills its arrays in a block of its own.
    fn branch(&mut self, at: &mut Build, spec: &mut OpSpec) {
        let from = at.block;
        for edge in &mut spec.edges {
            let (vectors, others) = sorted(at, edge.args.drain(..));
            match self.entries.get(&edge.target).filter(|_| !vectors.is_empty()) {
                Some((region, arrays)) if spec.kind != cf::BR => {
                    at.block = at.body.append_block(*region, &[]);
                    self.assign(at, &vectors, arrays);
                    at.branch(edge.target, &others);
                    edge.target = std::mem::replace(&mut at.block, from);
                }
                entry => {
                    self.assign(at, &vectors, entry.map_or(&[], |(_, arrays)| arrays));
                    edge.args = others.into();
                }
            }
        }
    }

    /// Stores `vectors` in `arrays`, as if all at once.
    fn assign(&self, at: &mut Build, vectors: &[Value], arrays: &[Value]) {
        let turns: FxHashMap<Value, usize> = arrays.iter().copied().zip(0..).collect();
        let safe = |(&value, turn): (&Value, usize)| {
            self.lanes(at, value).copied_if(at, |lanes| {
                let mut is_overwritten = false;
                lanes.each_array(&mut |array, how| {
                    let first_unread = if how == Reading::InStep { turn } else { turn + 1 };
                    is_overwritten |=
                        turns.get(&array).is_some_and(|&written| written < first_unread);
                });
                is_overwritten
            })
        };
        let sources: Vec<Rc<Lanes>> = vectors.iter().zip(0..).map(safe).collect();
        for (lanes, &array) in sources.iter().zip(arrays).filter(|it| it.0.array() != Some(*it.1)) {
            lanes.store(at, array);
        }
    }
}

fn take_vector_arguments(at: &mut Build, block: Block) -> Vec<Value> {
    let (vectors, others) = sorted(at, at.body.args(block).iter().copied());
    at.body.set_args(block, &others);
    vectors
}
