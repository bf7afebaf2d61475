//! Lowers IREE's VM dialect.
//!
//! A `vm.module` is checked and simplified (`prepare`), optimised, and summarised in a `Plan`:
//! its C names, and what each function needs. Function bodies are then lowered in parallel, the
//! same way for every ABI, to calls of a small set of C helpers (`pc`). A `Boundary` defines those
//! helpers and all that the host sees.

mod arena;
mod body;
mod boundary;
mod c;
mod effects;
mod frame;
mod globals;
mod hal;
mod hints;
mod interface;
mod iree;
mod lost_weights;
mod names;
mod optimise;
mod ownership;
mod pc;
mod plan;
mod prepare;
mod record;
mod rodata;
mod shortcut;
mod stack;
mod standalone;

use plainc_ir::ops::vm;
use plainc_ir::{Context, Diagnostic, Item, Language, Module, Severity, Verified};
use rayon::prelude::*;

use crate::{Abi, Options};
pub use arena::Footprint;
use boundary::Boundary;
pub use interface::*;
use names::Names;
use plan::Plan;
use shortcut::{Shortcut, Shortcuts, Unplaced};

/// Replaces each `vm.module` under `root` with EmitC-level items.
pub(crate) fn lower(
    ctx: &Context,
    root: &mut Item,
    options: &Options,
    found: &mut Vec<Diagnostic>,
) -> Vec<Interface> {
    let mut names = Names::default();
    let mut module_count = 0;
    root.walk(&mut |item| module_count += usize::from(item.kind == vm::MODULE));
    if module_count == 0 {
        return Vec::new();
    }
    names.reserve_symbols(ctx, root);
    let boundary: &dyn Boundary = match options.abi {
        Abi::Standalone => &standalone::Standalone { no_malloc: options.no_malloc },
        Abi::Iree => &iree::Iree { options },
    };
    let plans = Vec::new();
    let mut file = File { ctx, options, boundary, names, module_count, plans, found };
    let tiles = optimise::has_tiles(&options.target).then_some(crate::contraction::SUPPORT);
    let files = [boundary.support_files(), tiles.as_slice()].concat();
    let ((), library) =
        rayon::join(|| file.lower_scope(root), || crate::support::Library::new(&files));
    boundary.add_support(ctx, &library, &file.plans, root);
    file.plans.iter().map(Plan::interface).collect()
}

/// What the modules of one file share.
struct File<'a> {
    ctx: &'a Context,
    options: &'a Options,
    boundary: &'a dyn Boundary,
    names: Names,
    module_count: usize,
    plans: Vec<Plan<'a>>,
    found: &'a mut Vec<Diagnostic>,
}

impl File<'_> {
    fn lower_scope(&mut self, scope: &mut Item) {
        let Some(items) = scope.items_mut() else { return };
        for mut item in std::mem::take(items) {
            if item.kind == vm::MODULE {
                items.extend(self.lower_module(item).into_iter().flatten());
            } else {
                self.lower_scope(&mut item);
                items.push(item);
            }
        }
    }

    fn lower_module(&mut self, mut module: Item) -> Option<Vec<Item>> {
        let (ctx, options, boundary) = (self.ctx, self.options, self.boundary);
        let earlier = self.found.len();
        if let Language::OpenCl(_) = options.language {
            self.found.push(Diagnostic::error(module.loc, "a VM module cannot be OpenCL C"));
        }
        if options.no_malloc && options.abi == Abi::Iree {
            let message = "a module for IREE's runtime cannot have an arena of its own";
            let note = "it takes all its memory from the iree_allocator_t that the host gives it";
            self.found.push(Diagnostic::error(module.loc, message).note(note));
        }
        lost_weights::report(ctx, &module, self.found);
        prepare::run(ctx, &mut module, self.found);
        let prefix = self.prefix(&module)?;
        if self.found[earlier..].iter().any(|found| found.severity == Severity::Error) {
            return None;
        }
        stack::measure(ctx, &mut module);
        standalone::lending::mark(ctx, &mut module);
        debug_verify(ctx, &module);
        let mut shortcuts = match options.optimise {
            true => optimise::run(ctx, &mut module, options),
            false => Shortcuts::default(),
        };
        debug_verify(ctx, &module);
        let mut plan = Plan::new(ctx, &module, &mut shortcuts, prefix, options, &mut self.names);
        if options.no_malloc {
            plan.arena = Some(arena::plan(&plan, &mut module, &mut self.names, self.found));
        }
        let functions = std::mem::take(module.items_mut()?).into_iter().filter(plan::is_function);
        let functions = lower_functions(
            &plan,
            boundary,
            functions.collect(),
            shortcuts.kernels,
            &mut self.names,
        );
        let items = boundary.module(&plan, &mut self.names, functions);
        self.plans.push(plan);
        Some(items)
    }

    /// The chosen prefix, with the module's name after it if the file has several modules.
    fn prefix(&mut self, module: &Item) -> Option<String> {
        let own = module.symbol(self.ctx);
        let wanted = match self.options.prefix.as_deref().map(|it| it.trim_end_matches('_')) {
            None if self.options.abi == Abi::Iree => iree::apart(own),
            None => own.to_owned(),
            Some(chosen) if names::prefix_from(chosen) != chosen => {
                let message = format!("'{chosen}' cannot be the prefix of a VM module's C names");
                let rule = "a prefix is a C identifier that starts with a letter, and its first \
                            word is not 'pc', which the support code uses";
                self.found.push(Diagnostic::error(module.loc, message).note(rule));
                return None;
            }
            Some(chosen) if self.module_count > 1 => format!("{chosen}_{own}"),
            Some(chosen) => chosen.to_owned(),
        };
        Some(self.names.claim_prefix(&names::prefix_from(&wanted)))
    }
}

/// The C functions of a module. Each kernel goes before the first function that calls it.
fn lower_functions(
    plan: &Plan,
    boundary: &dyn Boundary,
    functions: Vec<Item>,
    kernels: Vec<Unplaced>,
    names: &mut Names,
) -> Vec<Item> {
    let used = functions.into_par_iter().zip(&plan.functions).filter(|pair| pair.1.is_used);
    let lowered: Vec<_> =
        used.map(|(item, it)| (it, body::lower(plan, boundary, it, item))).collect();
    let mut kernels: Vec<Option<Unplaced>> = kernels.into_iter().map(Some).collect();
    let mut items = Vec::from_iter(globals::accessors(plan));
    for (function, item) in lowered {
        if let Some(&Shortcut { kernel: number, .. }) = function.shortcut.as_ref()
            && let Some(Unplaced { mut kernel, comment, loc, .. }) = kernels[number].take()
        {
            let (ctx, name) = (plan.ctx, &plan.kernel_names[number]);
            items.extend(kernel.take_wide(ctx, || ctx.name(&names.claim(name, "wide")), loc));
            items.push(kernel.into_item(ctx, ctx.name(name), comment, loc));
        }
        items.extend(item);
    }
    items
}

/// In a debug build, checks that a stage has left `module` valid.
fn debug_verify(ctx: &Context, module: &Item) {
    if cfg!(debug_assertions)
        && let Err(errors) = Verified::transformed(ctx, Module::new(ctx, vec![module.clone()]))
    {
        panic!("a stage left an invalid vm.module: {errors}");
    }
}
