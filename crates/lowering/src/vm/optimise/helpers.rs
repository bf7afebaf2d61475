//! The functions that the optimiser adds for one function of the source, and their names.

use plainc_ir::ops::{emitc, vm};
use plainc_ir::{Attr, Body, Context, Item, Name, OpKind, Type, Value, Visibility, key};
use rustc_hash::{FxHashMap, FxHashSet};

use super::fallback::{Fallback, fallback};
use super::kernel::{self, Argument, Kernel};
use super::nest::{Nest, Step};
use super::plan::Plan;
use super::schedule::schedule;
use plainc_loops::Poly;

/// Kernels, of which equal ones are written once, and their checked fallbacks.
pub(super) struct Helpers<'a> {
    pub(super) ctx: &'a Context,
    pub(super) items: Vec<Item>,
    /// What their names start with.
    stem: &'a str,
    /// The symbols of the module.
    taken: &'a FxHashSet<Name>,
    kernels: FxHashMap<Vec<Token>, Name>,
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

impl<'a> Helpers<'a> {
    pub(super) fn new(ctx: &'a Context, stem: &'a str, taken: &'a FxHashSet<Name>) -> Self {
        Self { ctx, items: Vec::new(), stem, taken, kernels: FxHashMap::default(), last_number: 0 }
    }

    /// The name of the kernel for `plan`, and what it takes.
    pub(super) fn kernel(&mut self, caller: &Body, plan: &mut Plan) -> (Name, Vec<Argument>) {
        let ctx = self.ctx;
        let (purpose, comment) = describe(plan);
        let comment = ctx.string_attr(comment);
        let split = plan.is_promoted.then(|| schedule(&mut plan.nest)).flatten();
        let Kernel { body, arguments, result } =
            kernel::write(ctx, caller, &plan.nest, &plan.layout, split.as_ref());
        let tokens = tokens(&body, comment);
        if let Some(&name) = self.kernels.get(&tokens) {
            return (name, arguments);
        }
        let specifiers = ctx.array_attr(["static", "PC_KERNEL"].map(|it| ctx.string_attr(it)));
        let item = Item::new(emitc::FUNC, plan.nest.loc)
            .with_attr(key::SPECIFIERS, specifiers)
            .with_attr(key::PLAINC_SUPPORT, ctx.unit_attr())
            .with_attr(key::PLAINC_COMMENT, comment);
        let name = self.add(item, purpose, body, result.into_iter().collect());
        self.kernels.insert(tokens, name);
        (name, arguments)
    }

    /// The name of a function with the source's loops of `plan`, and what it takes.
    pub(super) fn fallback(&mut self, caller: &Body, plan: &Plan) -> (Name, Vec<Value>) {
        let Fallback { body, arguments } = fallback(self.ctx, caller, plan);
        let results = plan.site.results.iter().map(|&it| caller.ty(it)).collect();
        (self.add(Item::new(vm::FUNC, plan.nest.loc), "checked", body, results), arguments)
    }

    fn add(&mut self, item: Item, purpose: &str, body: Body, results: Vec<Type>) -> Name {
        let ctx = self.ctx;
        let name = loop {
            self.last_number += 1;
            let name = ctx.name(&format!("{}_{purpose}_{}", self.stem, self.last_number));
            if !self.taken.contains(&name) {
                break name;
            }
        };
        let parameters: Vec<Type> = body.args(body.entry()).iter().map(|&it| body.ty(it)).collect();
        let item =
            item.with_attr(key::FUNCTION_TYPE, ctx.type_attr(ctx.function(parameters, results)));
        self.items.push(item.named(name, Visibility::Private).with(body));
        name
    }
}

/// Bodies that were built by the same calls have the same tokens, and no others do.
fn tokens(body: &Body, comment: Attr) -> Vec<Token> {
    let mut tokens = vec![Token::Attr(comment)];
    let parameters = body.args(body.entry()).iter();
    tokens.extend(parameters.flat_map(|&it| [Token::Operand(it), Token::Type(body.ty(it))]));
    body.walk(Body::ROOT, &mut |op| {
        tokens.push(Token::Op(body.kind(op)));
        tokens.extend(body.operands(op).iter().map(|&it| Token::Operand(it)));
        tokens.extend(body.attrs(op).iter().map(|it| Token::Attr(it.1)));
        tokens.extend(body.results(op).map(|it| Token::Type(body.ty(it))));
    });
    tokens
}

/// A word and a sentence for what the nest of `plan` does.
fn describe(plan: &Plan) -> (&'static str, String) {
    let Nest { counts, steps, accumulators, outer, .. } = &plan.nest;
    let shape = |counts: &[Poly]| {
        let extent = |count: &Poly| count.as_constant().map_or("n".into(), |it| it.to_string());
        Vec::from_iter(counts.iter().map(extent)).join(" x ")
    };
    let (all, each, over) = (shape(counts), shape(&counts[..*outer]), shape(&counts[*outer..]));
    let live = plan.nest.live();
    let has = |is_such: fn(&Step) -> bool| steps.iter().any(|(id, it)| live[id] && is_such(it));
    if !plan.is_promoted || accumulators.is_empty() && *outer < counts.len() {
        ("loop", format!("{all} iterations, in the order of the source."))
    } else if *outer == 0 {
        ("reduce", format!("Reduces {over} terms."))
    } else if !accumulators.is_empty() {
        ("reduce", format!("For each of {each} elements, reduces {over} terms."))
    } else if has(|step| matches!(step, Step::Apply { .. } | Step::Select(_) | Step::Counter(_))) {
        ("map", format!("Works out {all} elements."))
    } else if has(|step| matches!(step, Step::Load(_))) {
        ("copy", format!("Copies {all} elements."))
    } else {
        ("fill", format!("Fills {all} elements."))
    }
}
