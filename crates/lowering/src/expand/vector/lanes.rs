//! Where the lanes of a vector are, or how to compute any one of them.

use std::rc::Rc;

use plainc_ir::ops::{arith, memref, vector};
use plainc_ir::types::builtin::MemRef;
use plainc_ir::{AttrKind, Op, Type, Value, key};

use crate::expand::build::Build;
use crate::expand::compound::{array_type, strides_of};
use crate::expand::views::groups_attr;
use crate::kernel::{LANE_MAXIMUM, LANE_MINIMUM, SELECT};
use crate::support::Calls;

/// A vector. Most are never stored: the loop that needs their lanes computes them.
pub(super) struct Lanes {
    pub(super) shape: Vec<i64>,
    pub(super) element: Type,
    pub(super) source: Source,
}

pub(super) enum Source {
    /// An array of the vector's shape. One that is our own may change once nothing reads it.
    Array { memref: Value, is_own: bool },
    /// A part of this array in another shape, or else of the program's memory.
    Place(Place, Option<Value>),
    /// One number in every lane.
    Splat(Value),
    /// The number of the lane.
    Step,
    /// Whether the lane is before this bound in each dimension.
    Before(Vec<Value>),
    /// An elementwise op, and its operands.
    Map(Op, Vec<Rc<Lanes>>),
    /// Lanes of another vector.
    View(Rc<Lanes>, Vec<Subscript>),
}

/// An index that is `start` plus the position in one dimension of a vector, if it has a `dimension`.
#[derive(Clone, Copy)]
pub(super) struct Subscript {
    pub(super) start: Value,
    pub(super) dimension: Option<usize>,
}

/// The elements of a memref that the lanes of a vector correspond to.
pub(super) struct Place {
    pub(super) memref: Value,
    pub(super) subscripts: Vec<Subscript>,
    /// If the memref has been made flat, what each subscript counts for in its one index.
    pub(super) strides: Option<Vec<i64>>,
}

/// How a vector depends on an array.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reading {
    Never,
    /// Each lane needs only the element at its own position.
    InStep,
    Elsewhere,
}

/// Subscripts that start at 0 and follow `dimensions`.
pub(super) fn along(
    at: &mut Build,
    dimensions: impl IntoIterator<Item = Option<usize>>,
) -> Vec<Subscript> {
    let start = at.index(0);
    dimensions.into_iter().map(|dimension| Subscript { start, dimension }).collect()
}

/// The indices that `subscripts` give for the lane at `position`.
pub(super) fn indices(at: &mut Build, subscripts: &[Subscript], position: &[Value]) -> Vec<Value> {
    let index = |it: &Subscript| {
        it.dimension.map_or(it.start, |dimension| at.add(it.start, position[dimension]))
    };
    subscripts.iter().map(index).collect()
}

impl Place {
    pub(super) fn new(memref: Value, subscripts: Vec<Subscript>) -> Self {
        Self { memref, subscripts, strides: None }
    }

    /// The same with one index, which may run on from one row into the next. `shape` is the static
    /// shape that the subscripts are in, and the memref has as many elements and no gaps.
    pub(super) fn flat(self, at: &mut Build, shape: &[i64]) -> Self {
        let ((count, strides), (own, element)) = (strides_of(shape), at.shape(self.memref));
        let mut memref = self.memref;
        if own.len() > 1 {
            let space = at.ctx.get::<MemRef>(at.ty(memref)).and_then(|it| it.space);
            let ty =
                at.ctx.intern(MemRef { shape: Some(vec![count]), element, layout: None, space });
            let groups = groups_attr(at.ctx, std::iter::once(0..own.len()));
            let op = at.op(memref::COLLAPSE_SHAPE).attr(key::REASSOCIATION, groups);
            memref = op.operands(&[memref]).value(ty);
        }
        Self { memref, strides: Some(strides), ..self }
    }

    pub(super) fn indices(&self, at: &mut Build, position: &[Value]) -> Vec<Value> {
        let indices = indices(at, &self.subscripts, position);
        let Some(strides) = &self.strides else { return indices };
        let first = at.index(0);
        let sum = indices.into_iter().zip(strides).fold(first, |sum, (index, &stride)| {
            let term = at.scaled(index, stride);
            at.add(sum, term)
        });
        vec![sum]
    }

    /// Stores every lane of `lanes` here.
    pub(super) fn fill(&self, at: &mut Build, lanes: &Lanes) {
        at.for_each(&lanes.shape, |at, position| {
            let (lane, indices) = (lanes.lane(at, position), self.indices(at, position));
            at.write(lane, self.memref, &indices);
        });
    }
}

/// A new array for a vector of this shape.
pub(super) fn new_array(at: &mut Build, shape: &[i64], element: Type) -> Value {
    let ty = array_type(at.ctx, shape, element);
    at.op(memref::ALLOCA).value(ty)
}

/// The op of `arith` or `math` that `op` applies to each lane, on `operands`. Gives its results.
pub(super) fn on_lane(at: &mut Build, op: Op, operands: &[Value]) -> Vec<Value> {
    if at.body.kind(op) == vector::FMA {
        return vec![multiply_add(at, [operands[0], operands[1]], operands[2])];
    }
    let ty = at.shape(at.body.result(op)).1;
    // GCC does not vectorise a choice that it has made a branch.
    let helper = match (at.body.kind(op), ty) {
        (arith::SELECT, Type::I32 | Type::I64 | Type::F32 | Type::F64) => {
            Some(SELECT.of(&at.ctx.show(ty)))
        }
        (arith::MAXIMUMF, Type::F32) => Some(LANE_MAXIMUM),
        (arith::MINIMUMF, Type::F32) => Some(LANE_MINIMUM),
        _ => None,
    };
    if let Some(helper) = helper.filter(|_| at.unrolls) {
        return vec![at.helper(helper, operands).value(ty)];
    }
    let mut spec = at.body.spec(op);
    spec.operands = operands.into();
    spec.results = at.body.results(op).map(|result| at.shape(result).1).collect();
    let scalar = at.append(&spec);
    at.body.results(scalar).collect()
}

/// The product of two floats plus `sum`. As in LLVM, it is rounded once only where that is quick.
pub(super) fn multiply_add(at: &mut Build, factors: [Value; 2], sum: Value) -> Value {
    let (ty, flags) =
        (at.ty(sum), at.ctx.attr(AttrKind::Foreign("#arith.fastmath<contract>".into())));
    let product = at.op(arith::MULF).attr(key::FASTMATH, flags).operands(&factors).value(ty);
    at.op(arith::ADDF).attr(key::FASTMATH, flags).operands(&[product, sum]).value(ty)
}

impl Lanes {
    /// A vector with the type of `value`.
    pub(super) fn like(at: &Build, value: Value, source: Source) -> Rc<Self> {
        let (shape, element) = at.shape(value);
        Rc::new(Self { shape: shape.to_vec(), element, source })
    }

    /// The vector in `memref`, an array of our own.
    pub(super) fn own(at: &Build, memref: Value) -> Rc<Self> {
        Self::like(at, memref, Source::Array { memref, is_own: true })
    }

    /// The lane at `position`.
    pub(super) fn lane(&self, at: &mut Build, position: &[Value]) -> Value {
        match &self.source {
            Source::Array { memref, .. } => at.read(*memref, position),
            Source::Place(place, _) => {
                let indices = place.indices(at, position);
                at.read(place.memref, &indices)
            }
            Source::Splat(number) => *number,
            Source::Step => position[0],
            Source::Before(bounds) => {
                let mut tests = Vec::new();
                for (dimension, &bound) in bounds.iter().enumerate() {
                    if at
                        .known(bound)
                        .is_none_or(|it| it < *self.shape.get(dimension).unwrap_or(&1))
                    {
                        let index = position.get(dimension).copied().unwrap_or_else(|| at.index(0));
                        tests.push(at.test("slt", index, bound));
                    }
                }
                at.all(tests)
            }
            Source::Map(op, operands) => {
                let operands: Vec<Value> =
                    operands.iter().map(|it| it.lane(at, position)).collect();
                on_lane(at, *op, &operands)[0]
            }
            Source::View(whole, subscripts) => {
                let position = indices(at, subscripts, position);
                whole.lane(at, &position)
            }
        }
    }

    /// Stores every lane in `array`, which has the same shape.
    pub(super) fn store(&self, at: &mut Build, array: Value) {
        at.for_each(&self.shape, |at, position| {
            let lane = self.lane(at, position);
            at.write(lane, array, position);
        });
    }

    /// A new array of the lanes.
    pub(super) fn copied(&self, at: &mut Build) -> Value {
        let array = new_array(at, &self.shape, self.element);
        self.store(at, array);
        array
    }

    /// The array that holds the lanes, if there is one.
    pub(super) fn array(&self) -> Option<Value> {
        if let Source::Array { memref, .. } = self.source { Some(memref) } else { None }
    }

    /// `self`, or a copy of it in a new array if `must_copy` holds for it.
    pub(super) fn copied_if(
        self: Rc<Self>,
        at: &mut Build,
        must_copy: impl Fn(&Self) -> bool,
    ) -> Rc<Self> {
        if !must_copy(&self) {
            return self;
        }
        let array = self.copied(at);
        Self::own(at, array)
    }

    /// The same vector, in a form whose lanes are cheap to ask for again and again.
    pub(super) fn settled(self: Rc<Self>, at: &mut Build) -> Rc<Self> {
        self.copied_if(at, Self::is_computed)
    }

    fn operands(&self) -> &[Rc<Self>] {
        match &self.source {
            Source::Map(_, operands) => operands,
            Source::View(whole, _) => std::slice::from_ref(whole),
            _ => &[],
        }
    }

    fn has(&self, is_wanted: fn(&Source) -> bool) -> bool {
        is_wanted(&self.source) || self.operands().iter().any(|operand| operand.has(is_wanted))
    }

    /// How many vectors go into each lane, this one included.
    pub(super) fn size(&self) -> usize {
        1 + self.operands().iter().map(|operand| operand.size()).sum::<usize>()
    }

    pub(super) fn is_computed(&self) -> bool {
        self.has(|source| matches!(source, Source::Map(..)))
    }

    /// Whether a store by the program could change the lanes.
    pub(super) fn reads_memory(&self) -> bool {
        self.has(|source| matches!(source, Source::Place(_, None)))
    }

    /// Whether this mask is true everywhere if it is true in its last lane.
    pub(super) fn is_prefix(&self) -> bool {
        !self.has(|source| {
            !matches!(source, Source::Splat(_) | Source::Before(_) | Source::View(..))
        })
    }

    /// Calls `visit` on each array that the lanes are read from.
    pub(super) fn each_array(&self, visit: &mut dyn FnMut(Value, Reading)) {
        match &self.source {
            Source::Array { memref, .. } => visit(*memref, Reading::InStep),
            Source::Place(_, Some(array)) => visit(*array, Reading::Elsewhere),
            Source::View(whole, _) => {
                whole.each_array(&mut |array, _| visit(array, Reading::Elsewhere))
            }
            _ => self.operands().iter().for_each(|operand| operand.each_array(visit)),
        }
    }

    pub(super) fn reading(&self, array: Value) -> Reading {
        let mut found = Reading::Never;
        self.each_array(&mut |read, how| {
            found = if read == array { found.max(how) } else { found }
        });
        found
    }
}
