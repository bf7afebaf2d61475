//! What one look at a function tells of its memrefs and its sizes.

use cranelift_entity::SecondaryMap;
use plainc_ir::ops::{Layout, arith, memref, scf};
use plainc_ir::{Body, Context, Item, Name, Op, Type, Value, key};

/// Where the buffer of a memref comes from.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Root {
    #[default]
    Unknown,
    /// An allocation in the function.
    Fresh(Value),
    Global(Name),
    /// A parameter, and whether the caller promises that nothing else reaches its buffer.
    Parameter(Value, bool),
}

#[derive(Clone, Copy, Default)]
pub(super) struct Origin {
    pub(super) root: Root,
    /// The op that promises it is apart from the op's other results, and which result it is.
    distinct: Option<(Op, Value)>,
    /// The memref with the same first element that it is a cast or another shape of.
    pub(super) reshapes: Option<Value>,
    /// It is a part of a row-major buffer, so its strides are positive and its elements distinct.
    pub(super) is_regular: bool,
}

pub(super) struct Survey {
    origins: SecondaryMap<Value, Origin>,
    /// The integers that are made of memrefs' sizes and small constants, and so are small too.
    pub(super) is_size: SecondaryMap<Value, bool>,
}

impl Survey {
    pub(super) fn new(ctx: &Context, function: &Item, body: &Body) -> Self {
        let (origins, is_size) = Default::default();
        let mut survey = Self { origins, is_size };
        let attrs =
            function.attr(key::ARG_ATTRS).and_then(|list| ctx.as_array(list)).unwrap_or_default();
        for (number, &parameter) in body.args(body.entry()).iter().enumerate() {
            let own = attrs.get(number).and_then(|&attrs| ctx.as_dict(attrs));
            // A function over tensors leaves its inputs alone, so no output overlaps one.
            let is_alone = function.has(key::PLAINC_TENSOR_TYPE)
                || own.is_some_and(|attrs| attrs.get(key::LLVM_NOALIAS).is_some());
            survey.origins[parameter].root = Root::Parameter(parameter, is_alone);
        }
        body.walk(Body::ROOT, &mut |op| survey.add(ctx, body, op));
        survey
    }

    fn add(&mut self, ctx: &Context, body: &Body, op: Op) {
        let operands = body.operands(op);
        let are_sizes = |values: &[Value]| values.iter().all(|&value| self.is_size[value]);
        if body.kind(op) == scf::FOR {
            let counter = body.args(body.blocks(body.regions(op)[0])[0])[0];
            self.is_size[counter] = are_sizes(&operands[..2]);
        }
        let Some(result) = body.results(op).next() else { return };
        let source = operands.first().map(|&source| (source, self.origin(ctx, body, source)));
        let rooted = |root| Origin { root, ..Origin::default() };
        self.origins[result] = match (body.kind(op), source) {
            (memref::ALLOC | memref::ALLOCA, _) => rooted(Root::Fresh(result)),
            (memref::GET_GLOBAL, _) => {
                let name = body.attr(op, key::NAME).and_then(|name| ctx.as_symbol(name));
                rooted(name.map_or(Root::Unknown, Root::Global))
            }
            (
                memref::CAST
                | memref::ASSUME_ALIGNMENT
                | memref::EXPAND_SHAPE
                | memref::COLLAPSE_SHAPE,
                Some((source, origin)),
            ) => Origin { reshapes: origin.reshapes.or(Some(source)), ..origin },
            (memref::REINTERPRET_CAST, Some((source, origin)))
                if is_reshape(ctx, body, source, result) =>
            {
                Origin { reshapes: origin.reshapes.or(Some(source)), ..origin }
            }
            (memref::SUBVIEW, Some((_, origin))) => {
                let steps = body.attr(op, key::STATIC_STRIDES).and_then(|steps| ctx.as_ints(steps));
                let is_regular =
                    origin.is_regular && steps.is_some_and(|it| it.iter().all(|&step| step > 0));
                Origin { reshapes: None, is_regular, ..origin }
            }
            (memref::REINTERPRET_CAST | memref::TRANSPOSE | memref::VIEW, Some((_, origin))) => {
                rooted(origin.root)
            }
            (memref::DISTINCT_OBJECTS, _) => {
                for (result, &source) in body.results(op).zip(operands) {
                    self.origins[result] =
                        Origin { distinct: Some((op, result)), ..self.origin(ctx, body, source) };
                }
                return;
            }
            (kind, _) => {
                self.is_size[result] = match kind {
                    memref::DIM => true,
                    arith::CONSTANT => {
                        body.fold_int(ctx, result).is_some_and(|it| i16::try_from(it).is_ok())
                    }
                    arith::ADDI
                    | arith::SUBI
                    | arith::MULI
                    | arith::MINSI
                    | arith::MAXSI
                    | arith::MINUI
                    | arith::DIVSI
                    | arith::DIVUI
                    | arith::FLOORDIVSI
                    | arith::CEILDIVSI
                    | arith::CEILDIVUI => operands.iter().all(|&operand| self.is_size[operand]),
                    _ => false,
                };
                return;
            }
        };
    }

    pub(super) fn origin(&self, ctx: &Context, body: &Body, memref: Value) -> Origin {
        let origin = self.origins[memref];
        Origin { is_regular: origin.is_regular || is_row_major(ctx, body.ty(memref)), ..origin }
    }
}

fn is_row_major(ctx: &Context, ty: Type) -> bool {
    !ty.is_common() && Layout::of(ctx, ty).is_some_and(|layout| layout.is_identity)
}

/// Whether `result` is known to have the elements of `source`, in the same order.
fn is_reshape(ctx: &Context, body: &Body, source: Value, result: Value) -> bool {
    let types = [source, result].map(|memref| body.ty(memref));
    let [from, to] = types.map(|ty| ctx.element_count(ty).filter(|_| is_row_major(ctx, ty)));
    from.is_some() && from == to
}

impl Origin {
    /// Whether memrefs of these origins share no element that is written.
    pub(super) fn is_apart_from(self, other: Self) -> bool {
        use Root::*;
        if let (Some((op, result)), Some((other_op, other_result))) =
            (self.distinct, other.distinct)
            && op == other_op
        {
            return result != other_result;
        }
        match (self.root, other.root) {
            (Unknown, _) | (_, Unknown) => false,
            (Parameter(_, false), Parameter(_, false) | Global(_))
            | (Global(_), Parameter(_, false)) => false,
            (one, another) => one != another,
        }
    }
}
