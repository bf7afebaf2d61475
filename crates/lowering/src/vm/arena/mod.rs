//! `no_malloc`: all of an instance's memory comes from one arena of the host's.
//!
//! A heap that is merely told sizes can fragment, so its worst case is several times the bytes
//! that are ever in use. Here every op that allocates has slots of its own, at offsets that are
//! planned now: `sites` finds the ops and how much they ask for, `trace` which of their objects
//! can be alive together, and `layout` lets the others share space. `arena.c` follows the plan.

mod flow;
mod footprint;
mod layout;
mod outline;
mod ranges;
mod sites;
mod trace;

use std::fmt;

use plainc_ir::{Body, Context, Cursor, Diagnostic, Item, Loc, Op, Type, Value, key};

use super::c::{self, Build};
use super::frame::Frame;
use super::names::Names;
use super::plan::{self, Plan};
use crate::support::Helper;
use crate::vm::pc;
pub use footprint::Footprint;
use layout::{Argument, Layout};
use outline::Outline;
use trace::Lost;

/// The most bytes that aligning the host's memory can skip.
const SKIPPED: u64 = 7;

/// A plan must fit a 32-bit target.
const MAX_BYTES: u64 = i32::MAX as u64;

/// What was planned for one module.
pub(super) struct Arena {
    /// How large an arena is enough.
    bytes: Result<u64, Unbounded>,
    /// The macro for `bytes`.
    size_name: String,
    /// The offset after the planned slots.
    unplanned: u64,
    /// The C types that the plan takes to be no larger than these sizes.
    types: Vec<(&'static str, u64)>,
}

/// Why a module has no plan, and where that shows.
#[derive(Clone, Copy)]
enum Unbounded {
    Size(Loc),
    NestedLists(Loc),
    Lost(Loc, Lost),
    Total(Loc),
}

/// Plans the arena of `module`, and marks each op that allocates with its slots.
pub(super) fn plan(
    plan: &Plan,
    module: &mut Item,
    names: &mut Names,
    found: &mut Vec<Diagnostic>,
) -> Arena {
    let size_name = names.claim_macro(&plan.prefix, "ARENA_SIZE");
    let outline = Outline::new(plan, module);
    let start = sites::ARENA + sites::block(instance_bytes(plan));
    let fits =
        |it: Layout| if it.end < MAX_BYTES { Ok(it) } else { Err(Unbounded::Total(module.loc)) };
    match Layout::new(&outline, &arguments(&outline), start).and_then(fits) {
        Ok(Layout { rows, unplanned, end, types }) => {
            mark(plan, module, &rows);
            Arena { bytes: Ok(end + SKIPPED), size_name, unplanned, types }
        }
        Err(why) => {
            let message = format!("there is no {size_name}, since {why}");
            let prefix = &plan.prefix;
            let note = format!("choose a size by measuring your calls with {prefix}_arena_peak");
            found.push(Diagnostic::warning(why.loc(), message).note(note));
            Arena { bytes: Err(why), size_name, unplanned: 0, types: Vec::new() }
        }
    }
}

/// The members that an arena adds to `PREFIX_options`.
pub(super) fn option_members(ctx: &Context) -> [(Type, &'static str); 2] {
    [(ctx.pointer(Type::VOID), "arena"), (Type::SIZE_T, "arena_size")]
}

/// The slots of `op`, if it has any, for [`place`].
pub(super) fn row_of(plan: &Plan, body: &Body, op: Op) -> Option<Vec<i64>> {
    plan.arena.as_ref().and_then(|_| plan.ctx.as_ints(body.attr(op, key::PLAINC_SLOTS)?))
}

/// Sends the objects of the next op to `row`.
pub(super) fn place(at: &mut Cursor, context: Value, row: &[i64]) {
    let mut args = vec![context];
    args.extend(row.iter().map(|&number| at.int(number, Type::I32)));
    at.run(pc::ARENA_PLACE, &args);
}

impl Arena {
    /// What the header says of the arena's size.
    pub(super) fn size_constant(&self) -> String {
        let name = &self.size_name;
        match self.bytes {
            Ok(bytes) => format!(
                "/* An arena of this size is enough for any sequence of calls. Add room for\n   \
                 objects that the host itself allocates there, or holds during a later call. */\n\
                 #define {name} {bytes}"
            ),
            Err(why) => format!("/* There is no {name}, since {why}. */"),
        }
    }

    /// Makes the arena in `options` the allocator of `host`.
    pub(super) fn open(&self, frame: &mut Frame, options: Value, host: Value) {
        let at = &mut frame.at;
        let [memory, size] = option_members(at.ctx).map(|(ty, name)| {
            let place = at.member(options, name, ty);
            at.load(place)
        });
        let unplanned = at.int(self.unplanned as i64, Type::I32);
        frame.attempt(pc::ARENA_OPEN, &[memory, size, unplanned, host]);
    }

    /// The host's functions for the arena, and a check of the sizes that the plan counts on.
    pub(super) fn definitions(&self, plan: &Plan, names: &mut Names) -> Vec<Item> {
        let ctx = plan.ctx;
        let mut public = |name: &str, callee: Helper, result, comment: &str| {
            let name = names.claim(&plan.prefix, name);
            let item = Frame::define(ctx, plan.types, &name, Some(result), |frame| {
                let state = frame.param("state", plan.types.state);
                let context = plan.types.context_of(&mut frame.at, state);
                let answer = frame.at.get(callee, &[context], result);
                frame.succeed(Some(answer));
            });
            c::public(ctx, item).with_attr(key::PLAINC_COMMENT, ctx.string_attr(comment))
        };
        let allocator = ctx.pointer(ctx.const_of(pc::ALLOCATOR.ty(ctx)));
        let mut items = vec![
            public("allocator", pc::ARENA_ALLOCATOR, allocator, ALLOCATOR),
            public("arena_peak", pc::ARENA_PEAK, Type::SIZE_T, PEAK),
        ];
        items.extend(self.bytes.is_ok().then(|| c::verbatim(ctx, &self.size_check(plan, names))));
        items
    }

    fn size_check(&self, plan: &Plan, names: &mut Names) -> String {
        let state = plan.type_name("state");
        let own = [(&*state, instance_bytes(plan)), ("pc_arena", sites::ARENA)];
        let fits = |&(ty, bytes): &(&str, u64)| format!("sizeof({ty}) <= {bytes}");
        let tests: Vec<String> = own.iter().chain(&self.types).map(fits).collect();
        format!(
            "/* The arena was planned for these sizes, which 32- and 64-bit targets keep to. */\n\
             typedef char {}[\n    {} ? 1 : -1];",
            names.claim(&plan.prefix, "arena_fits"),
            tests.join(" &&\n    "),
        )
    }
}

const ALLOCATOR: &str = "Allocates in the instance's arena, for arguments that the host makes.";
const PEAK: &str = "The size of arena that would have been enough for the calls so far.";

/// A bound on `sizeof(PREFIX_state)`: the context, a pair of pointers for each import of the
/// host's, and the globals.
fn instance_bytes(plan: &Plan) -> u64 {
    let imports = plan.imports.iter().filter(|import| import.builtin.is_none()).count();
    const CONTEXT: u64 = 72;
    const WORD: u64 = 8;
    CONTEXT + WORD * (2 * imports + plan.globals.len()) as u64
}

/// The tensors that the entry points over plain arrays make of their inputs.
fn arguments(outline: &Outline) -> Vec<Argument> {
    let mut arguments = Vec::new();
    for export in &outline.plan.exports {
        let Some((_, declaration)) = &export.arrays else { continue };
        let sizes = outline.params(export.function).zip(declaration.input_sizes(outline.plan.ctx));
        arguments.extend(sizes.filter_map(|(param, size)| {
            size.map(|(length, rank)| Argument { param, bytes: sites::tensor(length, rank) })
        }));
    }
    arguments
}

fn mark(plan: &Plan, module: &mut Item, rows: &[(usize, Op, layout::Row)]) {
    let functions = module.items_mut().into_iter().flatten().filter(|it| plan::is_function(it));
    let mut bodies: Vec<&mut Body> = functions.filter_map(Item::body_mut).collect();
    for &(function, op, row) in rows {
        let numbers = [row.offset, row.size, row.count].map(|number| number as i64);
        let numbers = plan.ctx.dense_array_attr(Type::I64, numbers);
        bodies[function].set_attr(op, key::PLAINC_SLOTS, numbers);
    }
}

impl Unbounded {
    fn loc(self) -> Loc {
        match self {
            Self::Size(loc) | Self::NestedLists(loc) | Self::Lost(loc, _) | Self::Total(loc) => loc,
        }
    }
}

impl fmt::Display for Unbounded {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Size(_) => "the size of an allocation is known only at run time",
            Self::NestedLists(_) => "lists may be nested to any depth",
            Self::Lost(_, Lost::Recursion) => {
                "a recursive function may hold an object at each depth"
            }
            Self::Lost(_, Lost::Chain) => "an object may keep an earlier one of its kind alive",
            Self::Lost(_, Lost::Effort) => "an object can be held in too many ways to follow",
            Self::Total(_) => "the allocations can add up to more than 2 GiB",
        })
    }
}
