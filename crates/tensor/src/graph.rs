//! What is known of each tensor of a function: its sizes, and how its elements come about.

use std::ops::Range;
use std::rc::Rc;

use plainc_ir::ops::Structure;
use plainc_ir::{Attr, Block, Op, Value};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::build::{Size, Slice};

/// The tensors of one function.
#[derive(Default)]
pub(crate) struct Graph {
    pub(crate) tensors: FxHashMap<Value, Tensor>,
    /// The structured ops, on tensors and on memrefs.
    pub(crate) generics: FxHashMap<Op, Rc<Generic>>,
}

pub(crate) struct Tensor {
    /// Empty if the rank is unknown.
    pub(crate) sizes: Vec<Size>,
    pub(crate) node: Node,
}

/// Where a tensor's elements come from.
pub(crate) enum Node {
    /// It comes in a buffer of its own: a parameter, the result of a call, or a value that passes
    /// between regions or blocks with sizes that may change on the way.
    Given,
    /// It passes between regions with sizes that are known before, so one buffer can hold each
    /// value that it has.
    Carried,
    /// This tensor with some elements overwritten.
    Updated(Value),
    /// The same, where the elements are those of `part`.
    Inserted {
        part: Value,
        whole: Value,
        window: Window,
    },
    /// The operands of its op.
    Listed,
    /// Dense elements.
    Constant(Attr),
    /// Unspecified elements.
    Empty,
    /// One number throughout.
    Splat(Value),
    /// The same elements in another shape. If each dimension of `source` is a run of its own,
    /// `groups` has those runs.
    Reshaped {
        source: Value,
        groups: Option<Vec<Range<usize>>>,
    },
    Sliced {
        source: Value,
        window: Window,
    },
    Padded {
        source: Value,
        low: Vec<Size>,
        high: Vec<Size>,
        value: Value,
    },
    /// The result with this number.
    Computed(Rc<Generic>, usize),
}

impl Node {
    /// Whether the graph says nothing of its elements.
    pub(crate) fn is_opaque(&self) -> bool {
        matches!(self, Self::Given | Self::Carried)
    }
}

/// A slice, and which of its dimensions the smaller tensor has. The others have size 1.
pub(crate) struct Window {
    pub(crate) slice: Slice,
    pub(crate) kept: Vec<usize>,
}

/// A structured op whose outputs each have one element for each point of the same loops.
#[derive(Clone)]
pub(crate) struct Generic {
    pub(crate) op: Op,
    pub(crate) structure: Structure,
    pub(crate) operands: Vec<Value>,
    pub(crate) body: Block,
    /// How many times each loop runs.
    pub(crate) lengths: Vec<Size>,
    /// The loops along the outputs, from the outermost.
    pub(crate) parallel: Vec<usize>,
    pub(crate) reductions: Vec<usize>,
    /// Whether the elements of each operand matter.
    pub(crate) is_read: Vec<bool>,
    /// The tensors that the body extracts from.
    pub(crate) captured: Vec<Value>,
    /// It touches memory or has other effects, so it must run where it stands.
    pub(crate) is_pinned: bool,
    /// Its body costs no more than a load.
    pub(crate) is_free: bool,
}

impl Generic {
    /// The numbers of the operands whose elements matter.
    pub(crate) fn read_operands(&self) -> impl Iterator<Item = usize> {
        (0..self.operands.len()).filter(|&operand| self.is_read[operand])
    }

    /// Everything that it takes elements from.
    pub(crate) fn sources(&self) -> impl Iterator<Item = Value> {
        let operands = self.read_operands().map(|operand| self.operands[operand]);
        operands.chain(self.captured.iter().copied())
    }
}

impl Graph {
    /// `tensor` must be one.
    pub(crate) fn node(&self, tensor: Value) -> &Node {
        &self.tensors[&tensor].node
    }

    /// `tensor` must be one.
    pub(crate) fn sizes(&self, tensor: Value) -> &[Size] {
        &self.tensors[&tensor].sizes
    }

    pub(crate) fn has(&self, value: Value) -> bool {
        self.tensors.contains_key(&value)
    }

    pub(crate) fn is_carried(&self, value: Value) -> bool {
        self.has(value) && matches!(self.node(value), Node::Carried)
    }

    /// The values that an element of `tensor` is worked out from, if it is not stored.
    pub(crate) fn sources(&self, tensor: Value) -> SmallVec<[Value; 4]> {
        match self.node(tensor) {
            Node::Reshaped { source, .. }
            | Node::Sliced { source, .. }
            | Node::Padded { source, .. } => smallvec![*source],
            Node::Computed(generic, _) => generic.sources().collect(),
            _ => SmallVec::new(),
        }
    }
}

/// How many elements there are, if that is known.
pub(crate) fn count(sizes: &[Size]) -> Option<i64> {
    sizes.iter().try_fold(1i64, |count, size| count.checked_mul(size.fixed()?))
}
