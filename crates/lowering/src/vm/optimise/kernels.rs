//! Schedules and writes the kernels of a module's nests. Equal nests share their code.

use std::collections::hash_map::Entry;

use cranelift_entity::EntityRef;
use plainc_ir::ops::vm;
use plainc_ir::{Attr, Body, Context, Item, Loc, Name, Op, Type, Value, Visibility, key};
use plainc_loops::flat::{Purpose, Windowed};
use plainc_loops::{Expr, Loop, Stmt, Target, Tree, visit};
use rustc_hash::{FxHashMap, FxHashSet};

use super::kinds::{Kinds, Position};
use super::outline::Outlined;
use crate::kernel::{self, Code, Kernel, Style};
use crate::vm::shortcut::{Formula, Guard, Shortcut, Shortcuts, stored_type};

/// The test for dependences compares every two accesses, so a nest with more stays as it is.
const MAX_SCHEDULED_ACCESSES: usize = 64;

/// What the nests of a module share while their kernels are written.
pub(super) struct Kernels<'a> {
    ctx: &'a Context,
    target: &'a Target,
    nests: Kinds,
    kernels: Kinds,
}

/// The call in the place of a nest.
pub(super) struct Call {
    op: Op,
    kind: usize,
    /// The first nest of each kind has one, and a few others may.
    callee: Option<Box<Callee>>,
}

/// The function for a nest and its kernel, which have no names yet.
struct Callee {
    loc: Loc,
    loops: Body,
    results: Vec<Type>,
    guard: Guard,
    values: Vec<Formula>,
    kernel: Kernel,
    kernel_kind: usize,
    /// A word and a sentence for what it does.
    purpose: &'static str,
    comment: Attr,
}

impl<'a> Kernels<'a> {
    pub(super) fn new(ctx: &'a Context, target: &'a Target) -> Self {
        Self { ctx, target, nests: Kinds::default(), kernels: Kinds::default() }
    }

    /// Writes a kernel for the nest at `position`, unless an equal nest comes before it.
    pub(super) fn write(&self, outlined: Outlined, position: Position) -> Call {
        let Outlined { call: op, loc, loops, results, guard, nest, values } = outlined;
        let (kind, is_first) = self.nests.sort((Code(&loops), &guard, &values, &nest), position);
        let callee = is_first.then(|| {
            let (kernel, purpose, comment) = write(self.ctx, self.target, nest, loc);
            let (kernel_kind, _) = self.kernels.sort((&kernel, comment), position);
            Box::new(Callee {
                loc,
                loops,
                results,
                guard,
                values,
                kernel,
                kernel_kind,
                purpose,
                comment,
            })
        });
        Call { op, kind, callee }
    }
}

/// Gives each of the `calls` of each of `items` a function, which goes before its first caller, and
/// a kernel to run in place of that function's loops.
pub(super) fn add(ctx: &Context, items: &mut Vec<Item>, calls: Vec<Vec<Call>>) -> Shortcuts {
    let mut namer =
        Namer { ctx, taken: items.iter().filter_map(|it| it.name).collect(), last: (0, 0) };
    let (mut shortcuts, mut kernels, mut callees) =
        (Shortcuts::default(), FxHashMap::default(), FxHashMap::default());
    for (user, (mut item, calls)) in std::mem::take(items).into_iter().zip(calls).enumerate() {
        for Call { op, kind, callee } in calls {
            if let (Entry::Vacant(entry), Some(callee)) = (callees.entry(kind), callee) {
                let Callee { loc, loops, results, guard, values, kernel, comment, .. } = *callee;
                let (name, own_name) = namer.next(user, item.symbol(ctx), callee.purpose);
                let arguments = kernel.arguments.clone();
                let kernel = *kernels.entry(callee.kernel_kind).or_insert_with(|| {
                    shortcuts.kernels.push(kernel.into_item(ctx, own_name, comment, loc));
                    shortcuts.kernels.len() - 1
                });
                shortcuts.of_function.insert(name, Shortcut { guard, kernel, arguments, values });
                items.push(function(ctx, Item::new(vm::FUNC, loc), name, loops, results));
                entry.insert(ctx.symbol_attr(name));
            }
            item.body_mut().into_iter().for_each(|it| it.set_attr(op, key::CALLEE, callees[&kind]));
        }
        items.push(item);
    }
    shortcuts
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

/// The kernel of `nest`, and a word and a sentence for what it does.
fn write(ctx: &Context, target: &Target, nest: Windowed, loc: Loc) -> (Kernel, &'static str, Attr) {
    let Windowed { mut tree, parameters } = nest;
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
    (kernel::write(ctx, &tree, style, loc), purpose, ctx.string_attr(comment))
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
