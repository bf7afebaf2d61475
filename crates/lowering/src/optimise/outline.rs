//! Puts calls of kernels in the place of a function's nests. Where a guard is needed, the source's
//! loops stay behind it, so an error comes at the same point and after the same stores.

use indexmap::IndexMap;
use plainc_ir::ops::{emitc, vm};
use plainc_ir::{
    Attr, Block, Body, Context, Cursor, Edge, Item, Name, Op, OpKind, Type, Value, Visibility, key,
};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::facts::Facts;
use super::guard::Guard;
use super::kernel::{self, Argument, Kernel, Linkage, convert};
use super::nest::{Nest, Step};
use super::plan::Plan;
use super::schedule::schedule;

/// The kernels of one function. Equal ones are written once.
pub(super) struct Kernels<'a> {
    ctx: &'a Context,
    /// What their names start with.
    stem: &'a str,
    /// The symbols of the module.
    taken: &'a FxHashSet<Name>,
    items: IndexMap<Vec<Token>, Item, FxBuildHasher>,
    last_number: usize,
}

/// A part of the description of a kernel's code.
#[derive(PartialEq, Eq, Hash)]
enum Token {
    Op(OpKind),
    Operand(Value),
    Attr(Attr),
    Type(Type),
}

/// How to call a kernel.
struct Callee {
    name: Name,
    arguments: Vec<(Argument, Type)>,
    results: Vec<Type>,
}

impl<'a> Kernels<'a> {
    pub(super) fn new(ctx: &'a Context, stem: &'a str, taken: &'a FxHashSet<Name>) -> Self {
        Self { ctx, stem, taken, items: IndexMap::default(), last_number: 0 }
    }

    pub(super) fn into_items(self) -> Vec<Item> {
        self.items.into_values().collect()
    }

    fn add(&mut self, caller: &Body, plan: &mut Plan) -> Callee {
        let ctx = self.ctx;
        let split = plan.is_promoted.then(|| schedule(&mut plan.nest)).flatten();
        let Kernel { body, arguments, results } =
            kernel::write(ctx, caller, &plan.nest, &plan.layout, split.as_ref());
        let parameters: Vec<Type> = body.args(body.entry()).iter().map(|&it| body.ty(it)).collect();
        let tokens = tokens(&body, &parameters);
        let name = self.items.get(&tokens).and_then(|item| item.name).unwrap_or_else(|| {
            let name = self.new_name(purpose(&plan.nest));
            let signature = ctx.type_attr(ctx.function(parameters.clone(), results.clone()));
            let mut item = Item::new(Linkage::for_results(results.len()).function, plan.nest.loc)
                .named(name, Visibility::Private)
                .with_attr(key::FUNCTION_TYPE, signature);
            if item.kind == emitc::FUNC {
                let specifiers = ["static", "PC_KERNEL"].map(|it| ctx.string_attr(it));
                item.attrs.set(key::SPECIFIERS, ctx.array_attr(specifiers));
            }
            self.items.insert(tokens, item.with(body));
            name
        });
        Callee { name, arguments: arguments.into_iter().zip(parameters).collect(), results }
    }

    fn new_name(&mut self, purpose: &str) -> Name {
        loop {
            self.last_number += 1;
            let name = self.ctx.name(&format!("{}_{purpose}_{}", self.stem, self.last_number));
            if !self.taken.contains(&name) {
                return name;
            }
        }
    }
}

/// Bodies that were built by the same calls have the same tokens, and no others do.
fn tokens(body: &Body, parameters: &[Type]) -> Vec<Token> {
    let mut tokens: Vec<Token> = parameters.iter().map(|&ty| Token::Type(ty)).collect();
    tokens.extend(body.args(body.entry()).iter().map(|&it| Token::Operand(it)));
    body.walk(Body::ROOT, &mut |op| {
        tokens.push(Token::Op(body.kind(op)));
        tokens.extend(body.operands(op).iter().map(|&it| Token::Operand(it)));
        tokens.extend(body.attrs(op).iter().map(|it| Token::Attr(it.1)));
        tokens.extend(body.results(op).map(|it| Token::Type(body.ty(it))));
    });
    tokens
}

/// A word for what `nest` does.
fn purpose(nest: &Nest) -> &'static str {
    let live = nest.live();
    let has =
        |is_such: fn(&Step) -> bool| nest.steps.iter().any(|(id, it)| live[id] && is_such(it));
    if !nest.accumulators.is_empty() {
        "reduce"
    } else if has(|step| matches!(step, Step::Apply { .. } | Step::Select(_) | Step::Counter(_))) {
        "map"
    } else if has(|step| matches!(step, Step::Load(_))) {
        "copy"
    } else {
        "fill"
    }
}

/// Carries out `plans`, and adds their kernels to `kernels`.
pub(super) fn outline(body: &mut Body, facts: &Facts, mut plans: Vec<Plan>, kernels: &mut Kernels) {
    let callees: Vec<Callee> = plans.iter_mut().map(|plan| kernels.add(body, plan)).collect();
    let temporaries: FxHashSet<Op> =
        plans.iter().flat_map(|plan| &plan.temporaries).copied().collect();
    for &block in facts.flow.cfg.blocks() {
        body.ops_mut(block).retain(|op| !temporaries.contains(op));
    }
    // One nest's exit may be the next one's entry, which must have its new target by then.
    for (plan, callee) in plans.iter().zip(&callees).rev() {
        let block = body.append_block(Body::ROOT, &[]);
        replace(
            &mut Cursor { ctx: kernels.ctx, body, block, loc: plan.nest.loc },
            facts,
            plan,
            callee,
        );
    }
    let unguarded = plans.iter().filter(|plan| !plan.layout.needs_guard());
    let gone: FxHashSet<Block> = unguarded.flat_map(|plan| &plan.site.blocks).copied().collect();
    body.blocks_mut(Body::ROOT).retain(|block| !gone.contains(block));
}

/// Leads control to the cursor's empty block instead of into the nest, and goes on from there.
fn replace(at: &mut Cursor, facts: &Facts, plan: &Plan, callee: &Callee) {
    let entry = plan.site.entry.redirect(at.body, at.block);
    for &block in &plan.between {
        let ops = at.body.ops_mut(block);
        let moved: Vec<Op> = ops.drain(..ops.len() - 1).collect();
        at.body.ops_mut(at.block).extend(moved);
    }
    let mut guard = Guard::new(facts, &plan.layout);
    if let Some(passes) = guard.test(at) {
        let [fast, checked] = [(); 2].map(|()| at.body.append_block(Body::ROOT, &[]));
        at.branch_if(passes, (fast, &[]), (checked, &[]));
        at.block = checked;
        plan.temporaries.iter().for_each(|&op| at.keep(op));
        at.branch(entry.target, &entry.args);
        at.block = fast;
    }
    let results = call(at, &guard, plan, callee);
    if results.is_empty() {
        let Edge { target, args } = plan.site.exit.get(at.body).clone();
        at.branch(target, &args);
    } else {
        let join = join(at, plan);
        at.branch(join, &results);
    }
}

fn call(at: &mut Cursor, guard: &Guard, plan: &Plan, callee: &Callee) -> Vec<Value> {
    let mut buffers = Vec::new();
    let mut operands = Vec::new();
    for (argument, ty) in &callee.arguments {
        let value = guard.argument(at, argument);
        operands.push(convert(at, value, *ty));
        if let &Argument::Window(window) = argument {
            buffers.push(plan.layout.windows[window].array.buffer);
        }
    }
    let (name, kind) =
        (at.ctx.symbol_attr(callee.name), Linkage::for_results(callee.results.len()).call);
    let call =
        at.op(kind).attr(key::CALLEE, name).operands(&operands).results(&callee.results).build();
    if !buffers.is_empty() {
        // A pointer does not keep its buffer alive. This use of the buffers prints nothing.
        let types: Vec<Type> = buffers.iter().map(|&it| at.ty(it)).collect();
        at.op(vm::OPTIMIZATION_BARRIER).operands(&buffers).results(&types).build();
    }
    at.body.results(call).collect()
}

/// A new block after the nest, whose arguments are the nest's results as later ops know them.
/// Inside the nest, new values take their place.
fn join(at: &mut Cursor, plan: &Plan) -> Block {
    let (site, body) = (&plan.site, &mut *at.body);
    let join = body.append_block(Body::ROOT, &[]);
    let exit = site.exit.redirect(body, join);
    let inner: FxHashMap<Value, Value> =
        site.results.iter().map(|&result| (result, body.placeholder(body.ty(result)))).collect();
    let renamed = |value| inner.get(&value).copied().unwrap_or(value);
    let arguments: Vec<Value> = body.args(site.blocks[0]).iter().map(|&it| renamed(it)).collect();
    body.set_args(site.blocks[0], &arguments);
    body.set_args(join, &site.results);
    site.exit.get_mut(body).args.extend_from_slice(&site.results);
    site.results.iter().for_each(|&result| body.inherit_hint(renamed(result), result));
    for &block in &site.blocks {
        body.ops(block).to_vec().into_iter().for_each(|op| body.map_inputs(op, renamed));
    }
    Cursor { ctx: at.ctx, body, block: join, loc: at.loc }.branch(exit.target, &exit.args);
    join
}
