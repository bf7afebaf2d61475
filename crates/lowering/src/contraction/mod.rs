//! Writes the kernel of a contraction: the loops over its tiles, the copies that they read, the
//! tile, and the epilogue. What they are to be is decided by [`plainc_loops::contraction`].

mod epilogue;
mod loops;
mod primitives;
mod stage;
mod tables;
mod tile;
mod vectors;

use plainc_ir::ops::emitc;
use plainc_ir::range::Range;
use plainc_ir::types::c::Qualifiers;
use plainc_ir::{Attr, Body, Context, Cursor, Dense, Loc, Type, Value};
use plainc_loops::contraction::{Kind, Method, Plan, Source, recognise};
use plainc_loops::{ArrayId, Home, Poly, Primitives, Target, Tree};
pub(crate) use primitives::SUPPORT;
use rustc_hash::FxHashMap;

use crate::kernel::{Argument, Kernel, Style, Writer};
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

/// A memory that only the kernel uses.
pub(crate) enum Extra {
    /// A constant, and what to call it.
    Constant(Attr, &'static str),
    /// This many elements of a type, with any content, aligned to [`SCRATCH_ALIGNMENT`].
    Scratch(i64, Type),
}

/// Four 16-bit integers are loaded at once.
pub(crate) const SCRATCH_ALIGNMENT: i64 = 8;

/// The most bytes of copies that a kernel keeps on the stack, on a target that is not short of RAM.
const MAX_STACK_BYTES: i64 = 64 << 10;

/// What the caller of a kernel knows and can give.
#[derive(Clone, Copy)]
pub(crate) struct Caller<'a> {
    /// An entry for each of its memories, with the elements if they are constant.
    pub(crate) contents: &'a [Option<&'a Dense>],
    /// Whether it can give an [`Extra::Scratch`].
    pub(crate) has_scratch: bool,
    pub(crate) style: Style<'a>,
}

/// The kernel for `tree`, if it is a contraction.
pub(crate) fn write(
    ctx: &Context,
    tree: &Tree,
    caller: Caller,
    target: &Target,
    loc: Loc,
) -> Option<Tiled> {
    let Caller { contents, has_scratch, style } = caller;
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
    let plan = Plan::new(ctx, contraction, &mut counters, &contents_of, target)?;
    let (unit, axes) = (
        counters.new_counter(),
        Vec::from_iter((0..stage::most_axes(&plan)).map(|_| counters.new_counter())),
    );
    let [step, run] = [(); 2].map(|()| counters.new_counter());
    let starts = [(); 2].map(|()| counters.new_counter());
    let mut body = Body::with_params(&[]);
    let at = &mut Cursor { ctx, block: body.entry(), body: &mut body, loc };
    let mut tiler = Tiler {
        writer: Writer::new(&counters, style),
        plan: &plan,
        target,
        bindings: FxHashMap::default(),
        ranges: FxHashMap::default(),
        unit,
        step,
        run,
        starts,
        axes,
        first_extra: contents.len(),
        extras: Vec::new(),
        copies: [None; 2],
        tables: Tables::default(),
    };
    let distance = plan.overlap(ctx).filter(|_| target.tiles.saves_memory);
    let copied = (0..2).filter_map(|side| {
        Some(tiler.scratch_size(side)? * ctx.byte_size(plan.staged[side])? as i64)
    });
    let room = if target.tiles.saves_memory { 0 } else { MAX_STACK_BYTES };
    (has_scratch || copied.sum::<i64>() <= room).then_some(())?;
    tiler.declare(at, distance.is_some());
    tiler.declare_copies(at, has_scratch);
    tiler.everything(at);
    at.op(emitc::RETURN).build();
    let kernel = Kernel { body, arguments: tiler.writer.arguments, result: None };
    let overlap = distance.map(|distance| [1, 0, distance]);
    Some(Tiled { kernel, extras: tiler.extras, overlap, comment: describe(&plan) })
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
    first_extra: usize,
    extras: Vec<Extra>,
    /// The pointer to each factor's copy, if it has one.
    copies: [Option<Value>; 2],
    tables: Tables,
}

impl Tiler<'_> {
    /// Adds the parameters: the output, what is read, and then the extras.
    fn declare(&mut self, at: &mut Cursor, overlaps: bool) {
        let (contraction, sources) = (&self.plan.contraction, &self.plan.sources);
        self.memory(at, contraction.output.array, "out", !overlaps);
        for (side, name) in ["in", "other"].into_iter().enumerate() {
            if let Source::Packed(packed) = &sources[side] {
                let count = packed.bytes.len() / at.ctx.byte_size(packed.element).unwrap_or(1);
                let weights = at.ctx.dense_attr(
                    at.ctx.tensor([count as i64], packed.element),
                    packed.bytes.clone(),
                );
                self.copies[side] =
                    Some(self.extra(at, Extra::Constant(weights, "packed"), packed.element));
            } else {
                let name =
                    if contraction.factors[side].contents.is_some() { "weights" } else { name };
                self.memory(at, contraction.factors[side].element.array, name, !overlaps);
            }
        }
        for id in contraction.epilogue() {
            if let Kind::Load(element, _) = &contraction.graph[id].kind {
                let is_bias = contraction.initial == Some(id);
                self.memory(at, element.array, if is_bias { "bias" } else { "operand" }, true);
            }
        }
        self.declare_tables(at);
    }

    fn declare_copies(&mut self, at: &mut Cursor, has_scratch: bool) {
        for (side, &element) in self.plan.staged.iter().enumerate() {
            let Some(size) = self.scratch_size(side) else { continue };
            self.copies[side] = Some(if has_scratch {
                self.extra(at, Extra::Scratch(size, element), element)
            } else {
                let array = at.variable(at.ctx.array(vec![size], element), None);
                at.named(array, "copy")
            });
        }
    }

    fn memory(&mut self, at: &mut Cursor, array: ArrayId, name: &str, is_alone: bool) {
        let (ctx, tree) = (at.ctx, self.writer.tree);
        let Home::Outside(memory) = tree.arrays[array].home else { return };
        let (element, is_written) =
            (tree.arrays[array].element, array == self.plan.contraction.output.array);
        let pointer = ctx.pointer(if is_written { element } else { ctx.const_of(element) });
        let ty = if is_alone { ctx.qualified(pointer, Qualifiers::RESTRICT) } else { pointer };
        self.writer.arrays[array] =
            Some(self.writer.parameter(at, Argument::Memory(memory), ty, name));
    }

    fn extra(&mut self, at: &mut Cursor, extra: Extra, element: Type) -> Value {
        let (element, name) = match extra {
            Extra::Constant(_, name) => (at.ctx.const_of(element), name),
            Extra::Scratch(..) => (element, "copy"),
        };
        let ty = at.ctx.qualified(at.ctx.pointer(element), Qualifiers::RESTRICT);
        self.extras.push(extra);
        self.writer.parameter(
            at,
            Argument::Memory(self.first_extra + self.extras.len() - 1),
            ty,
            name,
        )
    }

    /// The parameter that points to `array`.
    fn pointer(&self, array: ArrayId) -> Value {
        self.writer.arrays[array].expect("every array of the contraction is declared")
    }
}
