//! The numbers that a contraction works out around its sum, each named once.

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use plainc_ir::{Attr, Context, Scalar, Type, Value};
use smallvec::SmallVec;

use super::{Dim, reach, stride, without};
use crate::{ArrayId, Freedom, Poly};

/// Names a [`Node`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(u32);
entity_impl!(NodeId, "node");

/// One number.
#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    /// How it is made.
    pub kind: Kind,
    /// From what.
    pub operands: SmallVec<[NodeId; 4]>,
    /// Its type.
    pub ty: Type,
}

/// How a [`Node`] is made.
#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    /// It is the sum.
    Sum,
    /// It is this number.
    Constant(Attr),
    /// It is the integer that this list has for the channel.
    PerChannel(Vec<i64>),
    /// It is a value of the caller's.
    Input(Value),
    /// It is a polynomial.
    Index(Poly),
    /// It says whether a polynomial is at least zero.
    Natural(Poly),
    /// It is read from memory. Each operand, times its number here, adds to the offset.
    Load(Element, Vec<i64>),
    /// An operation. A change of width is plain if it keeps the value.
    Apply(Scalar, Freedom),
    /// A truth value, then the values for true and false.
    Select,
    /// The same, but only the chosen value may be worked out.
    Guarded,
    /// The upper half of `a * b + c`, of two `i32` and then the lower and upper half of an `i64`.
    UpperHalf,
}

/// An element of an array.
#[derive(Clone, Debug, PartialEq)]
pub struct Element {
    /// The array.
    pub array: ArrayId,
    /// Each subscript, with the stride of its dimension.
    pub subscripts: Vec<(Poly, i64)>,
}

impl Element {
    /// How many elements into its array it is.
    pub fn offset(&self) -> Poly {
        let parts = self.subscripts.iter().map(|(subscript, stride)| subscript.scaled(*stride));
        parts.fold(Poly::default(), |sum, part| &sum + &part)
    }

    /// Finds the dimensions behind a single subscript, such as `y * 224 + x * 32 + c`.
    pub(super) fn unflatten(&mut self, dims: &[Dim]) {
        let [(flat, 1)] = &self.subscripts[..] else { return };
        let mut dims = Vec::from_iter(dims.iter().copied().filter(|&dim| stride(flat, dim) != 0));
        dims.sort_by_key(|&dim| stride(flat, dim));
        let (mut parts, mut rest, mut unit, mut first) = (Vec::new(), flat.clone(), 1, 0);
        for (at, &dim) in dims.iter().enumerate() {
            let (size, inner) = (stride(flat, dim), &dims[first..at]);
            let divides = |dim: &Dim| stride(flat, *dim) % size == 0;
            if size > unit
                && size % unit == 0
                && reach(flat, &dims[..at]).high < size
                && dims[at..].iter().all(divides)
            {
                let outer = without(&rest, inner);
                parts.extend((&rest - &outer).divided(unit).map(|part| (part, unit)));
                (rest, unit, first) = (outer, size, at);
            }
        }
        let start = without(&rest, &dims);
        if let Some(last) = (&rest - &start).divided(unit).filter(|_| !parts.is_empty()) {
            parts[0].0 = &parts[0].0 + &start;
            self.subscripts = parts.into_iter().chain([(last, unit)]).rev().collect();
        }
    }
}

/// Numbers, of which some are made from others.
#[derive(Clone, Debug, Default)]
pub struct Graph(pub(super) PrimaryMap<NodeId, Node>);

impl std::ops::Index<NodeId> for Graph {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.0[id]
    }
}

impl Graph {
    pub(super) fn add(&mut self, kind: Kind, operands: &[NodeId], ty: Type) -> NodeId {
        self.0.push(Node { kind, operands: operands.into(), ty })
    }

    pub(super) fn apply(&mut self, operation: Scalar, operands: &[NodeId], ty: Type) -> NodeId {
        self.add(Kind::Apply(operation, Freedom::default()), operands, ty)
    }

    /// The integer that each channel has in `values`.
    pub(super) fn known(&mut self, ctx: &Context, values: Vec<i64>, ty: Type) -> NodeId {
        self.add(Kind::known(ctx, values, ty), &[], ty)
    }

    /// The operation that makes `id`, and its operands.
    pub fn applied(&self, id: NodeId) -> Option<(Scalar, &[NodeId])> {
        let Kind::Apply(operation, _) = self[id].kind else { return None };
        Some((operation, &self[id].operands))
    }

    /// Whether `id` is an operation that is known not to wrap.
    pub fn is_plain(&self, id: NodeId) -> bool {
        matches!(self[id].kind, Kind::Apply(_, Freedom { is_plain: true, .. }))
    }

    /// The value of `id`, if it is one integer for all channels.
    pub fn int(&self, ctx: &Context, id: NodeId) -> Option<i64> {
        if let Kind::Constant(value) = self[id].kind { ctx.as_int(value) } else { None }
    }

    /// The value of `id` in `channel`, if it is a known integer.
    pub(super) fn int_in(&self, ctx: &Context, id: NodeId, channel: usize) -> Option<i64> {
        if let Kind::PerChannel(values) = &self[id].kind {
            Some(values[channel])
        } else {
            self.int(ctx, id)
        }
    }

    /// All that `roots` are made from and themselves, each after its operands.
    pub fn needed(&self, roots: impl IntoIterator<Item = NodeId>) -> Vec<NodeId> {
        let (mut order, mut is_seen) = (Vec::new(), SecondaryMap::<NodeId, bool>::new());
        let mut pending: Vec<_> = roots.into_iter().map(|root| (root, false)).collect();
        while let Some((id, has_operands)) = pending.pop() {
            if has_operands {
                order.push(id);
            } else if !std::mem::replace(&mut is_seen[id], true) {
                pending.push((id, true));
                pending.extend(self[id].operands.iter().rev().map(|&operand| (operand, false)));
            }
        }
        order
    }
}

impl Kind {
    pub(super) fn known(ctx: &Context, values: Vec<i64>, ty: Type) -> Self {
        match values[..] {
            [first, ..] if values.iter().all(|&it| it == first) => {
                Self::Constant(ctx.int_attr(first, ty))
            }
            _ => Self::PerChannel(values),
        }
    }

    /// The polynomial that says where it is read or what it is.
    pub fn poly(&self) -> Option<Poly> {
        match self {
            Self::Index(poly) | Self::Natural(poly) => Some(poly.clone()),
            Self::Load(element, _) => Some(element.offset()),
            _ => None,
        }
    }

    pub(super) fn polys_mut(&mut self) -> Vec<&mut Poly> {
        match self {
            Self::Index(poly) | Self::Natural(poly) => vec![poly],
            Self::Load(element, _) => element.subscripts.iter_mut().map(|it| &mut it.0).collect(),
            _ => Vec::new(),
        }
    }
}
