//! Lifts nests of `scf` loops for the optimiser, and puts calls of kernels in their place.
//!
//! The outermost loop that holds only arithmetic, loads, stores, conditions and other loops is
//! lifted as a tree. If the optimiser gains something, or the nest is a layer of a model, it becomes
//! a kernel. What is not known when translating, such as whether two arguments overlap, is tested
//! before the call, and the source's own loops run if the test fails.

mod call;
mod design;
mod indices;
mod layouts;
mod lift;
mod memory;
mod names;
mod survey;

use plainc_ir::ops::{Dialect, builtin, emitc, func, memref, scf};
use plainc_ir::{Attr, Body, Context, Cursor, Item, Name, Op, Region, Type, Value, key};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Options;
use crate::kernel::transcript;
use design::Design;
use names::{Outlined, add_kernels};
use survey::Survey;

/// What the functions of one module share.
struct Shared<'a> {
    ctx: &'a Context,
    options: &'a Options,
    /// The initial value, if it is known, of each constant global.
    constants: FxHashMap<Name, Option<Attr>>,
    /// The element types of views of bytes, whose memrefs may be misaligned or have two types.
    /// `bf16` is also among them if EmitC ops handle it, since it is then not held as its bits.
    viewed: &'a FxHashSet<Type>,
}

pub(crate) fn run(ctx: &Context, root: &mut Item, options: &Options) {
    if !options.optimise {
        return;
    }
    let mut functions = Vec::new();
    root.walk(&mut |item| {
        functions.extend(item.body().filter(|_| item.kind.dialect() != Dialect::Vm))
    });
    let viewed = functions.par_iter().flat_map_iter(|body| viewed_types(ctx, body)).collect();
    optimise_module(ctx, root, options, &viewed);
}

fn viewed_types(ctx: &Context, body: &Body) -> Vec<Type> {
    let mut types = Vec::new();
    body.walk(Body::ROOT, &mut |op| {
        if body.kind(op) == memref::VIEW {
            types.extend(ctx.shape(body.ty(body.result(op))).map(|(_, element)| element));
        }
        types.extend(crate::upstream::needs_native_bf16(ctx, body, op).then_some(Type::BF16));
    });
    types
}

fn optimise_module(ctx: &Context, module: &mut Item, options: &Options, viewed: &FxHashSet<Type>) {
    let Some(items) = module.items_mut() else { return };
    let constants =
        items.iter().filter(|item| item.kind == memref::GLOBAL && item.has(key::CONSTANT));
    let constants =
        constants.filter_map(|item| Some((item.name?, item.attr(key::INITIAL_VALUE)))).collect();
    let shared = Shared { ctx, options, constants, viewed };
    let optimise = |item: &mut Item| match item.kind {
        func::FUNC => shared.function(item),
        builtin::MODULE => {
            optimise_module(ctx, item, options, viewed);
            Vec::new()
        }
        _ => Vec::new(),
    };
    let outlined: Vec<Vec<Outlined>> = items.par_iter_mut().map(optimise).collect();
    if outlined.iter().any(|kernels| !kernels.is_empty()) {
        add_kernels(ctx, items, outlined, options.target.wider().map_or(1, |it| it.vector_bytes));
    }
}

impl Shared<'_> {
    fn function(&self, function: &mut Item) -> Vec<Outlined> {
        let Some(body) = function.body_mut().filter(|body| has_loops(body)) else {
            return Vec::new();
        };
        layouts::choose(self.ctx, body);
        let Some(body) = function.body() else { return Vec::new() };
        let survey = Survey::new(self.ctx, function, body);
        let designs = self.designs(&survey, body);
        let name = function.symbol(self.ctx);
        let Some(body) = function.body_mut().filter(|_| !designs.is_empty()) else {
            return Vec::new();
        };
        let (outlined, replaced) = Default::default();
        let mut rewrite = Rewrite { ctx: self.ctx, name, designs, outlined, replaced };
        rewrite.region(body, Body::ROOT);
        if !rewrite.replaced.is_empty() {
            body.replace_uses(|value| rewrite.replaced.get(&value).copied().unwrap_or(value));
        }
        rewrite.outlined
    }

    /// The kernels for the outermost nests that can be lifted. A model is one function of many
    /// layers, so those of one depth are worked out in parallel.
    fn designs(&self, survey: &Survey, body: &Body) -> FxHashMap<Op, Design> {
        let (mut designs, mut regions) = (FxHashMap::default(), vec![Body::ROOT]);
        while !regions.is_empty() {
            let owners = Vec::from_iter(regions.drain(..).flat_map(|region| owners(body, region)));
            let design = |&(op, may_lift): &(Op, bool)| {
                let nest = may_lift.then(|| lift::lift(self, survey, body, op)).flatten()?;
                Some(Design::new(self, body, op, nest))
            };
            let outcomes: Vec<_> = owners.par_iter().map(design).collect();
            for ((op, _), lifted) in owners.into_iter().zip(outcomes) {
                match lifted {
                    Some(design) => designs.extend(design.map(|design| (op, design))),
                    None => regions.extend(body.regions(op)),
                }
            }
        }
        designs
    }
}

/// The ops of `region` that have regions of their own, and whether each may start a nest.
fn owners(body: &Body, region: Region) -> impl Iterator<Item = (Op, bool)> {
    body.blocks(region).iter().flat_map(move |&block| {
        let ops = body.ops(block);
        // The text may be a pragma, which needs its loop to follow it.
        let follows_text = move |at: usize| at > 0 && body.kind(ops[at - 1]) == emitc::VERBATIM;
        let owners = ops.iter().enumerate().filter(move |&(_, &op)| !body.regions(op).is_empty());
        owners.map(move |(at, &op)| (op, is_root(body, op) && !follows_text(at)))
    })
}

fn is_root(body: &Body, op: Op) -> bool {
    matches!(body.kind(op), scf::FOR | scf::PARALLEL | scf::FORALL)
        || body.attr(op, key::PLAINC_LAYER).is_some()
}

fn has_loops(body: &Body) -> bool {
    let mut found = false;
    body.walk(Body::ROOT, &mut |op| found |= is_root(body, op));
    found
}

/// Puts calls in the place of one function's nests.
struct Rewrite<'a> {
    ctx: &'a Context,
    /// The function's name.
    name: &'a str,
    designs: FxHashMap<Op, Design>,
    outlined: Vec<Outlined>,
    /// What stands for each result of a nest.
    replaced: FxHashMap<Value, Value>,
}

impl Rewrite<'_> {
    fn region(&mut self, body: &mut Body, region: Region) {
        for block in body.blocks(region).to_vec() {
            for op in std::mem::take(body.ops_mut(block)) {
                let at = &mut Cursor { ctx: self.ctx, loc: body.loc(op), body, block };
                match self.designs.remove(&op) {
                    Some(design) => self.replace(at, op, design),
                    None => {
                        at.keep(op);
                        body.regions(op)
                            .to_vec()
                            .into_iter()
                            .for_each(|inner| self.region(body, inner));
                    }
                }
            }
        }
    }

    fn replace(&mut self, at: &mut Cursor, op: Op, design: Design) {
        let Design { nest, kernel, extras, overlap, comment } = design;
        let call::Call { call, results, constants } = call::write(at, op, &nest, &kernel, &extras);
        if let Some(overlap) = overlap {
            at.body.set_attr(call, key::PLAINC_OVERLAP, overlap);
        }
        let layer = at.body.attr(op, key::PLAINC_LAYER).and_then(|layer| at.ctx.as_str(layer));
        let stem = layer.map_or_else(|| format!("{}_loops", self.name), str::to_owned);
        self.replaced.extend(at.body.results(op).zip(results));
        let code = transcript((&kernel, comment));
        self.outlined.push(Outlined { kernel, code, call, constants, stem, comment, loc: at.loc });
    }
}
