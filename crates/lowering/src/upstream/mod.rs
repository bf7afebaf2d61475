//! Lowers `arith`, `math`, `scf`, `memref` and their neighbours.
//!
//! Each function is rewritten by itself, in one pass. Structured control flow becomes a plain
//! graph, whose loops the emitter recovers. A memref becomes a pointer and separate numbers, with
//! all that is static folded away, and is put together again only at a function's boundary.

mod arith;
mod casts;
mod control;
mod descriptor;
mod function;
mod global;
mod interface;
mod loops;
mod memory;
mod prefix;
mod range;
mod storage;
mod survey;
mod types;
mod views;

#[allow(unused_imports)]
pub(crate) use arith::scalar_of;
pub use interface::{FunctionInterface, Passing, Slot};
use plainc_ir::ops::{builtin, emitc, func, memref, vm};
use plainc_ir::{Body, Context, Diagnostic, Item, Language, Visibility, key};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::support::{Library, support_item};
use crate::{Options, scalar};
use survey::Survey;
use types::Types;

/// A result, or why the op at hand cannot be lowered.
type Outcome<T = ()> = Result<T, String>;

/// What the lowering of every function reads.
struct Shared<'a> {
    ctx: &'a Context,
    options: &'a Options,
    types: Types<'a>,
    survey: Survey,
}

/// What came of lowering one item.
#[derive(Default)]
struct Report<'c> {
    interface: Option<FunctionInterface>,
    /// The support functions that it calls.
    support: FxHashSet<&'c str>,
    /// Whether it puts a descriptor struct in the header.
    shows_descriptor: bool,
    error: Option<Diagnostic>,
}

pub(crate) fn lower(
    ctx: &Context,
    root: &mut Item,
    options: &Options,
    found: &mut Vec<Diagnostic>,
) -> Vec<FunctionInterface> {
    let prefix = options.prefix.as_deref().filter(|prefix| !prefix.is_empty());
    let is_opencl = matches!(options.language, Language::OpenCl(_));
    let types = Types { ctx, prefix, is_opencl, forms: &Default::default() };
    let mut items = Vec::new();
    collect(root, 0, &mut 0, &mut items);
    let survey = Survey::new(types, &items);
    let shared = Shared { ctx, options, types, survey };
    let reports: Vec<Report> =
        items.into_par_iter().enumerate().map(|(index, item)| shared.item(index, item)).collect();

    let shows_descriptor = reports.iter().any(|report| report.shows_descriptor);
    let mut functions = Vec::new();
    let mut support = FxHashSet::default();
    for report in reports {
        functions.extend(report.interface);
        support.extend(report.support);
        found.extend(report.error);
    }
    let preamble = shared.preamble(&support, shows_descriptor);
    if let Some(items) = root.items_mut() {
        items.splice(..0, preamble);
    }
    if let Some(prefix) = prefix {
        prefix::apply(ctx, root, prefix, &mut functions, found);
    }
    functions
}

/// A function or a memref global.
struct Member<'m> {
    item: &'m mut Item,
    /// The number of the module whose symbols it sees.
    module: usize,
    /// Whether C can call it by name, as it cannot a method.
    is_free: bool,
}

/// Finds the members of `scope` at any depth, but for those of VM modules. `scope` is in the module
/// numbered `module`, and `last` is the greatest number so far.
fn collect<'m>(scope: &'m mut Item, module: usize, last: &mut usize, found: &mut Vec<Member<'m>>) {
    let is_free = scope.kind != emitc::CLASS;
    for item in scope.items_mut().into_iter().flatten() {
        match item.kind {
            func::FUNC | emitc::FUNC | memref::GLOBAL => {
                found.push(Member { item, module, is_free })
            }
            vm::MODULE => {}
            builtin::MODULE => {
                *last += 1;
                collect(item, *last, last, found);
            }
            _ => collect(item, module, last, found),
        }
    }
}

impl<'c> Shared<'c> {
    /// Lowers the item at `index` among those that were surveyed.
    fn item(&self, index: usize, Member { item, module, is_free }: Member) -> Report<'c> {
        let mut report = Report::default();
        if item.kind == memref::GLOBAL {
            let outcome = global::lower(self, item);
            report.error = outcome.err().map(|message| Diagnostic::error(item.loc, message));
            return report;
        }
        let Some(source) = item.signature(self.ctx) else { return report };
        let is_exported = is_free && item.visibility == Visibility::Public && item.body().is_some();
        let mut owned = Vec::new();
        if self.survey.has_work[index] {
            match function::lower(self, item, module) {
                Ok(results) => owned = results,
                Err(error) => return Report { error: Some(error), ..report },
            }
            report.support =
                item.body().map(|body| helpers_called(self.ctx, body)).unwrap_or_default();
            // Whoever writes an external function needs to see how it is given its memrefs.
            if item.body().is_none() {
                item.attrs.set(key::PLAINC_HEADER, self.ctx.unit_attr());
            }
            let is_in_header = is_exported || item.body().is_none();
            report.shows_descriptor = is_in_header && interface::has_descriptor(self.ctx, source);
        }
        if is_exported {
            report.interface = interface::describe(self.ctx, item, source, &owned);
        }
        report
    }

    /// The support code that defines `names`, and the header's account of descriptors.
    fn preamble(&self, names: &FxHashSet<&str>, shows_descriptor: bool) -> Vec<Item> {
        let mut items = Vec::new();
        if shows_descriptor {
            let comment = support_item(self.ctx, include_str!("support/descriptors.h").trim_end());
            items.push(comment.with_attr(key::PLAINC_HEADER, self.ctx.unit_attr()));
        }
        if self.survey.shares_buffers {
            items.push(support_item(self.ctx, include_str!("support/warnings.h").trim_end()));
        }
        if !names.is_empty() {
            if self.types.is_opencl {
                items.push(support_item(self.ctx, include_str!("support/opencl.h").trim_end()));
            }
            let stop = match self.options.no_malloc {
                true => include_str!("support/trap.c"),
                false => include_str!("support/abort.c"),
            };
            let (memory, rounding) =
                (include_str!("support/memory.c"), include_str!("support/rounding.c"));
            let library = Library::new(&[scalar::SUPPORT, rounding, stop, memory]);
            let parts = library.parts_for(names.iter().copied());
            items.extend(parts.iter().map(|part| support_item(self.ctx, part.text)));
        }
        items
    }
}

fn helpers_called<'c>(ctx: &'c Context, body: &Body) -> FxHashSet<&'c str> {
    let mut helpers = FxHashSet::default();
    body.walk(Body::ROOT, &mut |op| {
        let callee = body.attr(op, key::CALLEE).and_then(|callee| ctx.as_str(callee));
        helpers.extend(callee.filter(|callee| callee.starts_with("pc_")));
    });
    helpers
}
