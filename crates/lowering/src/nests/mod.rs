//! Lifts nests of `scf` loops for the optimiser, and puts calls of kernels in their place.
//!
//! The outermost loop that holds only arithmetic, loads, stores, conditions and other loops is
//! lifted as a tree. If the optimiser gains something, or the nest is a layer of a model, it becomes
//! a kernel. What is not known when translating, such as whether two arguments overlap, is tested
//! before the call, and the source's own loops run if the test fails.

mod call;
mod indices;
mod lift;
mod memory;
mod survey;

use plainc_ir::ops::{builtin, func, memref, scf};
use plainc_ir::{
    Attr, AttrKind, Body, Context, Cursor, Item, Language, Loc, Name, Op, Region, Type, Value,
    Visibility, key,
};
use plainc_loops::{Role, Stmt, Tree, visit};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Options;
use crate::contraction::{self, Tiled};
use crate::kernel::{self, Kernel, Style};
use call::{Call, Constant};
use lift::Nest;
use survey::Survey;

/// A nest of fewer turns than this is over before a kernel would gain anything, and a kernel that
/// needs a guard must gain more.
const LEAST_TURNS: i64 = 64;
const LEAST_GUARDED_TURNS: i64 = 256;

/// What the functions of one module share.
struct Shared<'a> {
    ctx: &'a Context,
    options: &'a Options,
    /// The initial value, if it is known, of each constant global.
    constants: FxHashMap<Name, Option<Attr>>,
    /// The element types of views of bytes, whose memrefs may be misaligned or have two types.
    viewed: &'a FxHashSet<Type>,
}

/// A kernel that has no name yet.
struct Outlined {
    kernel: Kernel,
    call: Op,
    constants: Vec<Constant>,
    /// What its name starts with.
    stem: String,
    comment: Attr,
    loc: Loc,
}

pub(crate) fn run(ctx: &Context, root: &mut Item, options: &Options) {
    if !options.optimise {
        return;
    }
    let mut functions = Vec::new();
    root.walk(&mut |item| {
        functions.extend(item.body().filter(|_| item.kind.dialect() != plainc_ir::ops::Dialect::Vm))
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
        add_kernels(ctx, items, outlined);
    }
}

/// Names the kernels of each of `items` and their constants, and puts them before it. Equal ones
/// are written once.
fn add_kernels(ctx: &Context, items: &mut Vec<Item>, outlined: Vec<Vec<Outlined>>) {
    let mut taken: FxHashSet<Name> = items.iter().filter_map(|item| item.name).collect();
    let mut counts = FxHashMap::<String, usize>::default();
    let mut numbered = |stem: String| {
        let count = counts.entry(stem.clone()).or_default();
        loop {
            *count += 1;
            let name = ctx.name(&format!("{stem}_{count}"));
            if taken.insert(name) {
                break name;
            }
        }
    };
    let (mut written, mut globals) = (FxHashMap::default(), FxHashMap::default());
    for (mut item, kernels) in std::mem::take(items).into_iter().zip(outlined) {
        for Outlined { kernel, call, constants, stem, comment, loc } in kernels {
            let Some(body) = item.body_mut() else { continue };
            for Constant { reference, value, role } in constants {
                let name = *globals.entry(value).or_insert_with(|| {
                    let name = numbered(format!("{stem}_{role}"));
                    let global = Item::new(memref::GLOBAL, loc)
                        .named(name, Visibility::Private)
                        .with_attr(key::CONSTANT, ctx.unit_attr())
                        .with_attr(key::TYPE, ctx.type_attr(body.ty(body.result(reference))))
                        .with_attr(key::INITIAL_VALUE, value);
                    items.push(global);
                    name
                });
                body.set_attr(reference, key::NAME, ctx.symbol_attr(name));
            }
            let name = *written.entry((kernel.tokens(), comment)).or_insert_with(|| {
                let name = numbered(stem);
                items.push(kernel.into_item(ctx, name, comment, loc));
                name
            });
            body.set_attr(call, key::CALLEE, ctx.symbol_attr(name));
        }
        items.push(item);
    }
}

impl Shared<'_> {
    fn function(&self, function: &mut Item) -> Vec<Outlined> {
        let Some(body) = function.body().filter(|body| has_loops(body)) else { return Vec::new() };
        let survey = Survey::new(self.ctx, function, body);
        let name = function.symbol(self.ctx);
        let Some(body) = function.body_mut() else { return Vec::new() };
        let (outlined, replaced) = Default::default();
        let mut walk = Walk { shared: self, survey, name, outlined, replaced };
        walk.region(body, Body::ROOT);
        if !walk.replaced.is_empty() {
            body.replace_uses(|value| walk.replaced.get(&value).copied().unwrap_or(value));
        }
        walk.outlined
    }
}

fn is_loop(body: &Body, op: Op) -> bool {
    matches!(body.kind(op), scf::FOR | scf::PARALLEL | scf::FORALL)
}

fn has_loops(body: &Body) -> bool {
    let mut found = false;
    body.walk(Body::ROOT, &mut |op| found |= is_loop(body, op));
    found
}

/// The walk over one function.
struct Walk<'a> {
    shared: &'a Shared<'a>,
    survey: Survey,
    name: &'a str,
    outlined: Vec<Outlined>,
    /// What stands for each result of a nest.
    replaced: FxHashMap<Value, Value>,
}

impl Walk<'_> {
    fn region(&mut self, body: &mut Body, region: Region) {
        for block in body.blocks(region).to_vec() {
            for op in std::mem::take(body.ops_mut(block)) {
                let is_root = is_loop(body, op) || body.attr(op, key::PLAINC_LAYER).is_some();
                let nest =
                    is_root.then(|| lift::lift(self.shared, &self.survey, body, op)).flatten();
                let at = &mut Cursor { ctx: self.shared.ctx, loc: body.loc(op), body, block };
                match nest {
                    Some(nest) => self.replace(at, op, nest),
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

    /// Appends a call of a kernel for `nest` if that is worth it, and otherwise `op` as it is.
    fn replace(&mut self, at: &mut Cursor, op: Op, mut nest: Nest) {
        let is_vector_code = nest.is_vector_code(at.body);
        let (ctx, tree) = (at.ctx, &mut nest.tree);
        let layer = at.body.attr(op, key::PLAINC_LAYER).and_then(|layer| ctx.as_str(layer));
        let is_named = layer.is_some() && !tree.has_fallback;
        let least = if tree.has_fallback { LEAST_GUARDED_TURNS } else { LEAST_TURNS };
        if !is_named && (is_vector_code || turns(&tree.body) < least) {
            return at.keep(op);
        }
        let tiled = self.tiled(at, &nest, layer.is_some());
        if tiled.is_none() {
            let (tree, target) = (&mut nest.tree, &self.shared.options.target);
            let gains =
                plainc_loops::normalise(ctx, tree) | plainc_loops::schedule(ctx, tree, target);
            if !gains && !is_named {
                return at.keep(op);
            }
        }
        let shapes = at.body.attr(op, key::PLAINC_COMMENT).and_then(|it| ctx.as_str(it));
        let (kernel, extras, overlap, comment) = match (tiled, shapes) {
            (Some(Tiled { kernel, extras, overlap, comment }), _) => (
                kernel,
                extras,
                overlap,
                shapes.map_or(comment.clone(), |it| format!("{it}\n{comment}")),
            ),
            (None, _) => {
                let name_of = |value| nest.name_of(at.body, value);
                let kernel = kernel::write(ctx, &nest.tree, style(&name_of), at.loc);
                (
                    kernel,
                    Vec::new(),
                    None,
                    shapes.map_or_else(|| describe(&nest.tree), str::to_owned),
                )
            }
        };
        let stem = layer.map_or_else(|| format!("{}_loops", self.name), str::to_owned);
        let Call { call, results, constants } = call::write(at, op, &nest, &kernel, &extras);
        if let Some(overlap) = overlap.filter(|_| is_named) {
            at.body.set_attr(call, key::PLAINC_OVERLAP, ctx.dense_array_attr(Type::I64, overlap));
        }
        self.replaced.extend(at.body.results(op).zip(results));
        let comment = ctx.string_attr(comment);
        self.outlined.push(Outlined { kernel, call, constants, stem, comment, loc: at.loc });
    }

    /// The kernel of `nest`, if it is a contraction. Only a layer may take more memory than its
    /// source does.
    fn tiled(&self, at: &Cursor, nest: &Nest, is_layer: bool) -> Option<Tiled> {
        let (ctx, options) = (at.ctx, self.shared.options);
        let dense = |attr| {
            if let AttrKind::Dense(dense) = ctx.attr_kind(attr) { Some(dense) } else { None }
        };
        let contents =
            Vec::from_iter(nest.memories.iter().map(|memory| memory.contents.and_then(dense)));
        let name_of = |value| nest.name_of(at.body, value);
        let caller = contraction::Caller {
            contents: &contents,
            has_scratch: is_layer,
            style: style(&name_of),
        };
        (!matches!(options.language, Language::OpenCl(_))).then_some(())?;
        contraction::write(ctx, &nest.tree, caller, &options.target, at.loc)
    }
}

fn style(name_of: &dyn Fn(Value) -> Option<String>) -> Style<'_> {
    Style { index: Type::PTRDIFF_T, stored: |_, element| element, name_of }
}

/// The most turns that any statement of `block` may take.
fn turns(block: &[Stmt]) -> i64 {
    let of = |stmt: &Stmt| {
        let count = stmt.as_loop().map_or(1, |inner| inner.count().unwrap_or(i64::MAX));
        count.saturating_mul(stmt.blocks().map(|inner| turns(inner)).max().unwrap_or(1))
    };
    block.iter().map(of).max().unwrap_or(0)
}

/// A sentence on how the loops of `tree` differ from those of the source.
fn describe(tree: &Tree) -> String {
    let (mut rows, mut lanes) = (None, None);
    visit::walk(&tree.body, &mut |stmt| match stmt.as_loop() {
        Some(inner) if inner.role == Role::Rows => rows = rows.max(inner.count()),
        Some(inner) if matches!(inner.role, Role::Lanes(_)) => lanes = lanes.max(inner.count()),
        _ => {}
    });
    let how = match (rows, lanes) {
        (Some(rows), Some(lanes)) => format!("in tiles of {rows} rows and {lanes} lanes"),
        (Some(rows), None) => format!("{rows} rows at a time"),
        (None, Some(lanes)) => format!("{lanes} lanes at a time"),
        (None, None) => "over memory that does not overlap".into(),
    };
    format!("The source's loops, {how}.")
}
