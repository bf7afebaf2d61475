//! Schedules and writes the kernels of a module's nests. Equal nests share their code.

use cranelift_entity::EntityRef;
use plainc_ir::ops::vm;
use plainc_ir::{Attr, Body, Context, Item, Name, Op, Type, Value, Visibility, key};
use plainc_loops::flat::{Purpose, Windowed};
use plainc_loops::{Expr, Loop, Stmt, Target, Tree, visit};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::outline::Outlined;
use crate::kernel::{self, Kernel, Style, Token};
use crate::vm::shortcut::{Shortcut, Shortcuts, stored_type};

/// The test for dependences compares every two accesses, so a nest with more stays as it is.
const MAX_SCHEDULED_ACCESSES: usize = 64;

/// A nest that is like none before it.
struct Distinct {
    nest: Outlined,
    /// The position of the first function that has it.
    user: usize,
}

/// Gives each of the `nests` of each of `items` a function to call, which goes before its first
/// caller, and a kernel to run in place of that function's loops.
pub(super) fn add(
    ctx: &Context,
    target: &Target,
    items: &mut Vec<Item>,
    nests: Vec<Vec<Outlined>>,
) -> Shortcuts {
    let (distinct, calls) = distinct(nests);
    let written: Vec<Written> =
        distinct.par_iter().map(|it| write(ctx, target, &it.nest)).collect();
    let mut namer =
        Namer { ctx, taken: items.iter().filter_map(|it| it.name).collect(), last: (0, 0) };
    let (mut shortcuts, mut kernels) = (Shortcuts::default(), FxHashMap::default());
    let (mut callees, mut names) = (Vec::new(), Vec::new());
    for (Distinct { nest, user }, written) in distinct.into_iter().zip(written) {
        let (Written { kernel, tokens, purpose, comment }, stem) =
            (written, items[user].symbol(ctx));
        let (name, own_name) = namer.next(user, stem, purpose);
        let arguments = kernel.arguments.clone();
        let kernel = *kernels.entry((tokens, comment)).or_insert_with(|| {
            shortcuts.kernels.push(kernel.into_item(ctx, own_name, comment, nest.loc));
            shortcuts.kernels.len() - 1
        });
        let Outlined { loc, loops, results, guard, values, .. } = nest;
        shortcuts.of_function.insert(name, Shortcut { guard, kernel, arguments, values });
        callees.push((user, function(ctx, Item::new(vm::FUNC, loc), name, loops, results)));
        names.push(ctx.symbol_attr(name));
    }
    let mut callees = callees.into_iter().peekable();
    for (position, (mut item, calls)) in std::mem::take(items).into_iter().zip(calls).enumerate() {
        if let Some(body) = item.body_mut() {
            calls
                .into_iter()
                .for_each(|(call, nest)| body.set_attr(call, key::CALLEE, names[nest]));
        }
        items.extend(std::iter::from_fn(|| callees.next_if(|it| it.0 == position)).map(|it| it.1));
        items.push(item);
    }
    shortcuts
}

/// The nests that differ, and for each function its calls, each with the position of its nest.
fn distinct(nests: Vec<Vec<Outlined>>) -> (Vec<Distinct>, Vec<Vec<(Op, usize)>>) {
    let key =
        |nest: &Outlined| (kernel::tokens(&nest.loops), nest.guard.clone(), nest.values.clone());
    let keys: Vec<Vec<_>> = nests.par_iter().map(|own| own.iter().map(key).collect()).collect();
    let mut known = FxHashMap::default();
    let (mut distinct, mut calls) = (Vec::<Distinct>::new(), Vec::new());
    for (user, (nests, keys)) in nests.into_iter().zip(keys).enumerate() {
        let place = |(nest, key): (Outlined, _)| {
            let (call, number) = (nest.call, known.entry(key).or_insert(distinct.len()));
            if distinct.get(*number).is_none_or(|it| !it.nest.nest.is_same_as(&nest.nest)) {
                *number = distinct.len();
                distinct.push(Distinct { nest, user });
            }
            (call, *number)
        };
        calls.push(nests.into_iter().zip(keys).map(place).collect());
    }
    (distinct, calls)
}

fn function(ctx: &Context, item: Item, name: Name, body: Body, results: Vec<Type>) -> Item {
    let parameters: Vec<Type> = body.args(body.entry()).iter().map(|&it| body.ty(it)).collect();
    let ty = ctx.type_attr(ctx.function(parameters, results));
    item.named(name, Visibility::Private).with_attr(key::FUNCTION_TYPE, ty).with(body)
}

/// Numbers the nests of each function from 1.
struct Namer<'c> {
    ctx: &'c Context,
    taken: FxHashSet<Name>,
    /// The function and the number that were last given out.
    last: (usize, usize),
}

impl Namer<'_> {
    /// The symbols for a nest of the function `user` and for its kernel.
    fn next(&mut self, user: usize, stem: &str, purpose: &str) -> (Name, Name) {
        loop {
            self.last = (user, if self.last.0 == user { self.last.1 + 1 } else { 1 });
            let name = |word| self.ctx.name(&format!("{stem}_{word}_{}", self.last.1));
            if self.taken.insert(name("loops")) {
                return (name("loops"), name(purpose));
            }
        }
    }
}

/// A kernel that has no name yet.
struct Written {
    kernel: Kernel,
    tokens: Vec<Token>,
    /// A word and a sentence for what it does.
    purpose: &'static str,
    comment: Attr,
}

fn write(ctx: &Context, target: &Target, outlined: &Outlined) -> Written {
    let Windowed { mut tree, parameters } = outlined.nest.clone();
    let in_memory = visit::accesses(&tree.body).into_iter().filter(|it| !tree.is_local(it.array));
    let is_small = in_memory.count() <= MAX_SCHEDULED_ACCESSES;
    if is_small {
        plainc_loops::normalise(ctx, &mut tree);
    }
    let (purpose, comment) = describe(&tree);
    if is_small {
        plainc_loops::schedule(ctx, &mut tree, target);
    }
    let name_of = |value: Value| match parameters[value.index()].purpose {
        Purpose::Input | Purpose::Count => None,
        Purpose::Stride => Some("stride".into()),
        Purpose::Offset => Some("offset".into()),
    };
    let style = Style { index: Type::I32, stored: stored_type, name_of: &name_of };
    let kernel = kernel::write(ctx, &tree, style, outlined.loc);
    Written { tokens: kernel.tokens(), kernel, purpose, comment: ctx.string_attr(comment) }
}

fn describe(tree: &Tree) -> (&'static str, String) {
    let (mut loops, mut stores) = (Vec::new(), Vec::new());
    visit::walk(&tree.body, &mut |stmt| match stmt {
        Stmt::Loop(inner) => loops.push(inner),
        Stmt::Assign(place, value) if !tree.is_local(place.array) => stores.push((place, value)),
        _ => {}
    });
    let is_outer = |of: &&Loop| stores.iter().any(|(place, _)| place.mentions(of.counter));
    let (outer, inner): (Vec<&Loop>, Vec<&Loop>) = loops.into_iter().partition(is_outer);
    let [each, over] = [outer, inner].map(|loops| {
        let extent = |of: &Loop| of.count().map_or("n".into(), |count| count.to_string());
        Vec::from_iter(loops.into_iter().map(extent)).join(" x ")
    });
    let is_fill = stores.iter().all(|(_, value)| !value.reads(|_| true));
    let is_copy = |value: &Expr| value.access().is_some_and(|load| !tree.is_local(load.array));
    match (each.is_empty(), over.is_empty()) {
        (true, true) => ("step", "The only turn of the source's loops.".into()),
        (true, false) => ("reduce", format!("Reduces {over} terms.")),
        (false, false) => ("reduce", format!("For each of {each} elements, reduces {over} terms.")),
        _ if is_fill => ("fill", format!("Fills {each} elements.")),
        _ if stores.iter().all(|it| is_copy(it.1)) => ("copy", format!("Copies {each} elements.")),
        _ => ("map", format!("Works out {each} elements.")),
    }
}
