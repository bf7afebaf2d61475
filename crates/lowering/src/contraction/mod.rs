//! Writes the kernel of a contraction: the loops over its tiles, the copies that they read, the
//! tile, and the epilogue. What they are to be is decided by [`plainc_loops::contraction`].

mod epilogue;
mod loops;
mod parameters;
mod primitives;
mod stage;
mod tables;
mod tile;
mod vectors;

use plainc_ir::ops::emitc;
use plainc_ir::range::Range;
use plainc_ir::{Body, Context, Cursor, Dense, Loc, Value};
use plainc_loops::contraction::{Method, Plan, recognise, turns};
use plainc_loops::{ArrayId, Home, Poly, Primitives, Target, Tree};
pub(crate) use primitives::SUPPORT;
use rustc_hash::FxHashMap;

use crate::kernel::{Kernel, Style, Writer};
pub(crate) use parameters::{Extra, SCRATCH_ALIGNMENT};
use primitives::Vectors;
use tables::Tables;

/// The kernel of a contraction.
pub(crate) struct Tiled {
    pub(crate) kernel: Kernel,
    /// What else its caller must give it. They are numbered as memories, after the tree's own.
    pub(crate) extras: Vec<Extra>,
    /// The positions of a parameter that is read and of the one that is written, and how many
    /// bytes below the first the second may start.
    pub(crate) overlap: Option<[i64; 3]>,
    /// A sentence on how it works.
    pub(crate) comment: String,
}

/// The most bytes of copies that a kernel keeps on the stack, where RAM is short and where it is not.
const SMALL_STACK_BYTES: i64 = 2 << 10;
const LARGE_STACK_BYTES: i64 = 64 << 10;

/// The fewest products for which a kernel is written again with wider vectors.
const LEAST_WIDE_PRODUCTS: i64 = 2048;

/// What the caller of a kernel knows and can give.
#[derive(Clone, Copy)]
pub(crate) struct Caller<'a> {
    /// An entry for each of its memories, with the elements if they are constant.
    pub(crate) contents: &'a [Option<&'a Dense>],
    /// The most bytes of copies that the kernel may keep on the stack, unless the caller can give an
    /// [`Extra::Scratch`].
    pub(crate) stack_bytes: Option<i64>,
    pub(crate) style: Style<'a>,
}

impl Caller<'_> {
    fn has_scratch(&self) -> bool {
        self.stack_bytes.is_none()
    }
}

/// What [`Caller::stack_bytes`] should be, if the caller has no scratch to give.
pub(crate) fn stack_bytes(target: &Target) -> i64 {
    if target.tiles.saves_memory { SMALL_STACK_BYTES } else { LARGE_STACK_BYTES }
}

/// The kernel for `tree`, if it is a contraction.
pub(crate) fn write(
    ctx: &Context,
    tree: &Tree,
    caller: Caller,
    target: &Target,
    loc: Loc,
) -> Option<Tiled> {
    // Copies of a whole image may be too large for the stack, where those of a tile are not.
    let mut thrifty = *target;
    thrifty.wide_tiles.iter_mut().chain([&mut thrifty.tiles]).for_each(|it| it.saves_memory = true);
    let retries = !caller.has_scratch() && thrifty != *target;
    tiled(ctx, tree, caller, target, loc)
        .or_else(|| retries.then(|| tiled(ctx, tree, caller, &thrifty, loc))?)
}

fn tiled(ctx: &Context, tree: &Tree, caller: Caller, target: &Target, loc: Loc) -> Option<Tiled> {
    let Caller { contents, stack_bytes, style } = caller;
    let contents_of = |array: ArrayId| match tree.arrays[array].home {
        Home::Outside(memory) => *contents.get(memory)?,
        Home::Local(_) => None,
    };
    let contraction = recognise(ctx, tree, &contents_of)?;
    // Plain C for a plain product of floats is the general scheduler's work.
    let is_bare =
        contraction.factors.iter().all(|it| it.contents.is_none() && it.guards.is_empty());
    if is_bare && (contraction.initial.is_none() || target.tiles.primitives != Primitives::Vectors)
    {
        return None;
    }
    let mut counters = tree.clone();
    let plan = Plan::new(ctx, contraction.clone(), &mut counters, &contents_of, target, None)?;
    // Wider vectors gain nothing where they would be half empty, nor in a layer that is soon over.
    let products = turns(&contraction.parallel) * turns(&contraction.reduction);
    let gains = |wide: &Plan| wide.method == Method::Bytes || wide.lanes.count > plan.unit;
    let wide = target.wider().filter(|_| products >= LEAST_WIDE_PRODUCTS).and_then(|wider| {
        let wide = Plan::new(ctx, contraction, &mut counters, &contents_of, &wider, Some(&plan));
        Some((wide.filter(gains)?, wider))
    });
    let own = Counters::new(&mut counters, [&plan].into_iter().chain(wide.iter().map(|it| &it.0)));
    let tiler =
        |plan, target| Tiler::new(Writer::new(&counters, style), plan, target, &own, caller);

    let mut narrow = tiler(&plan, target);
    let room = stack_bytes.map_or(i64::MAX, |most| most - narrow.copied_bytes(ctx));
    (room >= 0).then_some(())?;
    let wide = wide.as_ref().map(|(plan, target)| tiler(plan, target));
    let distance = plan.overlap(ctx).filter(|_| target.tiles.saves_memory && caller.has_scratch());
    let wide = wide.filter(|wide| wide.copied_bytes(ctx) <= room);
    let kernel = narrow.kernel(ctx, loc, distance.is_some(), wide);
    let overlap = distance.map(|distance| [1, 0, distance]);
    Some(Tiled { kernel, extras: narrow.extras, overlap, comment: describe(&plan) })
}

fn describe(plan: &Plan) -> String {
    let how = match plan.method {
        Method::Floats if plan.contraction.initial.is_none() => ", summed exactly as floats",
        Method::SharedQuads => ". Each weight is 256 * a + b, for two lanes",
        _ => "",
    };
    format!("Tiles of {} x {} sums{how}.", plan.tile.rows, plan.tile.lanes.min(plan.lanes.count))
}

/// Writes one plan into one function.
struct Tiler<'a> {
    writer: Writer<'a>,
    plan: &'a Plan<'a>,
    target: &'a Target,
    /// What stands for the counters that no loop around the cursor has. Any other is 0.
    bindings: FxHashMap<Value, Poly>,
    /// The values that the counters of the loops around the cursor take, where those are fixed.
    ranges: FxHashMap<Value, Range>,
    counters: &'a Counters,
    vectors: Vectors,
    caller: Caller<'a>,
    extras: Vec<Extra>,
    /// The pointer to each factor's copy, if it has one.
    copies: [Option<Value>; 2],
    tables: Tables,
}

/// The counters of the loops that a plan does not name.
struct Counters {
    /// Counts the registers across a tile.
    unit: Value,
    /// Counts the steps of the innermost loop of a sum, each of which may take several products.
    step: Value,
    /// Counts runs of steps that are written out together.
    run: Value,
    /// Counts the rows of the output, and the groups of its lanes that share a load of weights.
    starts: [Value; 2],
    /// Count along the dimensions of a plane.
    axes: Vec<Value>,
}

impl Counters {
    fn new<'p>(tree: &mut Tree, plans: impl Iterator<Item = &'p Plan<'p>>) -> Self {
        let axes = plans.map(stage::most_axes).max().unwrap_or(0);
        let [unit, step, run, row, lane] = [(); 5].map(|()| tree.new_counter());
        Self {
            unit,
            step,
            run,
            starts: [row, lane],
            axes: (0..axes).map(|_| tree.new_counter()).collect(),
        }
    }
}

impl<'a> Tiler<'a> {
    fn new(
        writer: Writer<'a>,
        plan: &'a Plan<'a>,
        target: &'a Target,
        counters: &'a Counters,
        caller: Caller<'a>,
    ) -> Self {
        Self {
            writer,
            plan,
            target,
            bindings: FxHashMap::default(),
            ranges: FxHashMap::default(),
            counters,
            vectors: Vectors(plan.unit),
            caller,
            extras: Vec::new(),
            copies: [None; 2],
            tables: Tables::default(),
        }
    }

    fn copied_bytes(&self, ctx: &Context) -> i64 {
        let bytes =
            |side| Some(self.scratch_size(side)? * ctx.byte_size(self.plan.staged[side])? as i64);
        (0..2).filter_map(bytes).sum()
    }

    /// Writes the kernel. It leaves the work to that of `wide` where the processor can run it.
    fn kernel(&mut self, ctx: &Context, loc: Loc, overlaps: bool, wide: Option<Self>) -> Kernel {
        let mut body = Body::with_params(&[]);
        let at = &mut Cursor { ctx, block: body.entry(), body: &mut body, loc };
        self.declare(at, overlaps);
        self.declare_copies(at);
        let wide = wide.map(|wide| Box::new(self.hand_over(at, wide)));
        self.everything(at);
        at.op(emitc::RETURN).build();
        Kernel { body, arguments: std::mem::take(&mut self.writer.arguments), result: None, wide }
    }
}
