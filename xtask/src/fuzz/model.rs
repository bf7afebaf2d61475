//! The program model: ops that carry their own MLIR spelling beside their meaning.

use std::fmt;
use std::sync::Arc;

use super::number::{F32, F64, I32, I64, Number, Scalar};
use super::tensor::{Tensor, TensorType};

/// A value's place in [`Program::types`].
pub type Id = usize;

/// The numbers that every program takes, before its three buffers.
pub const PARAMETERS: [Scalar; 8] = [I32, I32, I64, I64, F32, F32, F64, F64];

/// How many elements each buffer has outside the VM, where nothing checks a length.
pub const ARRAY_LENGTH: i64 = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Vm,
    EmitC,
    Upstream,
    /// The upstream dialects, where the entry takes and returns tensors.
    Tensor,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    Number(Scalar),
    Buffer,
    List(Slot),
    /// An EmitC pointer, with at least this many elements after it.
    Pointer(Scalar, i64),
    /// An EmitC array, or an lvalue if it has no dimensions.
    Place(Scalar, Vec<i64>),
    MemRef(MemRef),
    Tensor(TensorType),
    /// A type that only its own generator picks, as MLIR spells it.
    Opaque(String),
}

/// What a VM list holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    Number(Scalar),
    Buffer,
    Variant,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MemRef {
    pub element: Scalar,
    /// The generator knows every size, also those that the type hides.
    pub sizes: Vec<i64>,
    pub hidden: Vec<bool>,
    /// The strides and the offset, unless the layout is the identity.
    pub layout: Option<(Vec<Option<i64>>, Option<i64>)>,
}

/// Why evaluation stops early.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// A VM call fails with this status code.
    Status(u32),
    /// The input's own behaviour is undefined, or differs among correct compilers.
    Undefined,
    TooLong,
}

/// A pure function of numbers.
pub type Meaning = Arc<dyn Fn(&[Number]) -> Result<Number, Stop> + Send + Sync>;

/// A pure function of tensors.
pub type TensorMeaning = Arc<dyn Fn(&[&Tensor]) -> Result<Tensor, Stop> + Send + Sync>;

/// The results of an op's affine maps, given their operands.
pub type AffineMeaning = Arc<dyn Fn(&[i128]) -> Vec<i128> + Send + Sync>;

/// What an op does. Operands are in the order that MLIR prints them.
#[derive(Clone)]
pub enum Action {
    Constant(Number),
    Compute(Meaning),
    /// A number counts as a tensor of rank 0.
    Tensor(TensorMeaning),
    /// The other action, with the map's results in the place of the operands of type `index`.
    Affine(AffineMeaning, Box<Action>),
    /// Gives its operands back.
    Same,
    /// A condition, then two values of any type.
    Select,
    /// An index, a default, then the values to choose from.
    Choose,
    Call(usize),
    /// The host's `note`, which records its operand if that is a number, and otherwise 0.
    Note,
    /// Makes a C++ object that holds that number. It is noted now, and again when its block ends.
    Construct,
    Global(usize),
    SetGlobal(usize),
    /// Fails with this status if the operand is not zero.
    FailIf(u32),
    Vm(VmAction),
    Memory(MemoryAction),
    /// Bounds, a step, then the values carried round the loop.
    For,
    If,
    /// Region 0 yields a condition and the arguments of region 1, as in `scf.while`.
    While,
    /// Runs region 0 until region 1 yields false.
    Do,
    /// Region 0 is the default.
    Cases(Vec<i128>),
    /// Runs its region on its operands.
    Inline,
    /// Leaves a region or a function.
    Yield,
    Jump,
    Branch,
    /// Edge 0 is the default.
    Switch(Vec<i128>),
}

#[derive(Clone, Copy)]
pub enum VmAction {
    Null,
    IsSet,
    SameRef,
    Allocate,
    Clone,
    Length,
    Copy,
    Compare,
    Hash,
    Fill(Scalar),
    Load(Scalar),
    Store(Scalar),
    NewList(Slot),
    ListSize,
    Reserve,
    Resize,
    Get,
    Set,
}

/// What EmitC places and memrefs can do.
#[derive(Clone)]
pub enum MemoryAction {
    /// Automatic storage, with its first contents if it has any.
    Local(Scalar, Vec<i64>, Option<Vec<Number>>),
    Allocate(Scalar, Vec<i64>),
    Free,
    /// The one element at the indices.
    Element,
    /// A pointer moved by an operand times this sign.
    Advance(i64),
    Load,
    Store,
    /// Combines a place with the first operand, or with 1 if it stands alone. The result is the
    /// new value, or else the old one.
    Update(Meaning, bool),
    Copy,
    Size(usize),
    /// The operands after the first are offsets. Each dimension has a size and a step.
    Slice(Vec<(i64, i64)>),
    /// Contiguous elements under other sizes.
    Reshape(Vec<i64>),
    Transpose,
}

#[derive(Clone)]
pub struct Op {
    /// MLIR text, in which `$0` is an operand, `$=` the results, `$r0` one of them, `$t` the stem
    /// of a local name, `$o` the ordinal of the op's ref global, `$e0` an edge, `$g0` a region, `$h0` a region with its entry block's
    /// label, and `$p0` a parameter of the first region.
    pub syntax: String,
    pub action: Action,
    pub operands: Vec<Id>,
    pub results: Vec<Id>,
    pub regions: Vec<Region>,
    pub edges: Vec<Edge>,
}

#[derive(Clone)]
pub struct Edge {
    pub target: usize,
    pub arguments: Vec<Id>,
}

#[derive(Clone, Default)]
pub struct Block {
    pub parameters: Vec<Id>,
    pub ops: Vec<Op>,
}

pub type Region = Vec<Block>;

#[derive(Clone, Default)]
pub struct Function {
    /// Everything before the parameters, and everything after them.
    pub heading: (String, String),
    pub body: Region,
}

#[derive(Clone)]
pub struct Global {
    pub text: String,
    pub initial: Initial,
}

#[derive(Clone)]
pub enum Initial {
    Number(Number),
    Null,
    ReadOnly(Vec<u8>),
    /// A buffer of this many zeros, which an initializer allocates.
    Zeros(usize),
    Array(Vec<i64>, Vec<Number>),
}

/// A buffer that the host passes: part of [`Program::memory`].
#[derive(Clone, Copy, Debug)]
pub enum Window {
    Null,
    /// The very object that is passed as this earlier buffer.
    Again(usize),
    Bytes {
        start: usize,
        length: usize,
        writable: bool,
    },
}

#[derive(Clone, Debug)]
pub struct Call {
    pub numbers: [Number; 8],
    pub windows: [Window; 3],
}

/// A program, and the calls to make of its first function, in order, on one instance.
#[derive(Clone)]
pub struct Program {
    pub seed: u64,
    pub dialect: Dialect,
    /// Text that its module must start with.
    pub preamble: &'static str,
    pub types: Vec<Type>,
    pub globals: Vec<Global>,
    pub functions: Vec<Function>,
    pub memory: Vec<u8>,
    pub calls: Vec<Call>,
}

impl Op {
    pub fn new(syntax: impl Into<String>, action: Action, operands: &[Id]) -> Self {
        let (syntax, operands) = (syntax.into(), operands.to_vec());
        Self { syntax, action, operands, results: vec![], regions: vec![], edges: vec![] }
    }

    pub fn with_regions(self, regions: Vec<Region>) -> Self {
        Self { regions, ..self }
    }

    pub fn with_edges(self, edges: Vec<Edge>) -> Self {
        Self { edges, ..self }
    }

    /// The operands, and the arguments of the edges.
    pub fn inputs(&self) -> impl Iterator<Item = Id> {
        self.operands.iter().chain(self.edges.iter().flat_map(|edge| &edge.arguments)).copied()
    }
}

impl Dialect {
    pub fn constant(self, number: Number) -> Op {
        let ty = number.ty;
        let syntax = match self {
            Self::Vm if number.bits == 0 => format!("vm.const.{ty}.zero"),
            Self::Vm => format!("vm.const.{ty} {number}"),
            Self::EmitC => {
                format!("\"emitc.constant\"() <{{value = {number} : {ty}}}> : () -> {ty}")
            }
            Self::Upstream | Self::Tensor => format!("arith.constant {number} : {ty}"),
        };
        Op::new(syntax, Action::Constant(number), &[])
    }

    /// The dialect that has this one's branches.
    pub fn branches(self) -> &'static str {
        if self == Self::Vm { "vm" } else { "cf" }
    }

    pub fn jump(self, edge: Edge) -> Op {
        Op::new(format!("{}.br $e0", self.branches()), Action::Jump, &[]).with_edges(vec![edge])
    }
}

impl Program {
    /// The bytes of each tensor that the entry returns.
    pub fn output_sizes(&self) -> Vec<usize> {
        let mut last_ops = self.functions[0].body.iter().filter_map(|block| block.ops.last());
        let returned = last_ops.find(|op| matches!(op.action, Action::Yield));
        let types = returned.into_iter().flat_map(Op::inputs).map(|value| &self.types[value]);
        types
            .filter_map(|ty| if let Type::Tensor(ty) = ty { Some(ty.bytes()) } else { None })
            .collect()
    }

    /// Every op, each before those inside it.
    pub fn ops(&self) -> Vec<&Op> {
        self.functions.iter().flat_map(|function| ops_in(&function.body)).collect()
    }
}

/// Every op of a region, each before those inside it.
pub fn ops_in(region: &Region) -> Vec<&Op> {
    let ops = region.iter().flat_map(|block| &block.ops);
    ops.flat_map(|op| std::iter::once(op).chain(op.regions.iter().flat_map(ops_in))).collect()
}

impl Type {
    pub fn scalar(&self) -> Option<Scalar> {
        if let Self::Number(scalar) = self { Some(*scalar) } else { None }
    }
}

impl From<Scalar> for Type {
    fn from(scalar: Scalar) -> Self {
        Self::Number(scalar)
    }
}

/// The items with commas between them.
pub fn commas<T: fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// The attribute that holds `numbers`, for any shape.
pub fn dense(numbers: &[Number]) -> String {
    let bytes = numbers.iter().flat_map(|number| number.bytes());
    format!("dense<\"0x{}\">", String::from_iter(bytes.map(|byte| format!("{byte:02X}"))))
}

/// Sizes as they start a shaped type: `2x3x`.
pub fn dimensions<T: fmt::Display>(sizes: impl IntoIterator<Item = T>) -> String {
    sizes.into_iter().map(|size| size.to_string() + "x").collect()
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Number(scalar) => scalar.fmt(f),
            Self::Buffer => f.write_str("!vm.buffer"),
            Self::List(Slot::Number(scalar)) => write!(f, "!vm.list<{scalar}>"),
            Self::List(Slot::Buffer) => f.write_str("!vm.list<!vm.buffer>"),
            Self::List(Slot::Variant) => f.write_str("!vm.list<?>"),
            Self::Pointer(element, _) => write!(f, "!emitc.ptr<{element}>"),
            Self::Place(element, sizes) if sizes.is_empty() => {
                write!(f, "!emitc.lvalue<{element}>")
            }
            Self::Place(element, sizes) => {
                write!(f, "!emitc.array<{}{element}>", dimensions(sizes))
            }
            Self::MemRef(memref) => memref.fmt(f),
            Self::Tensor(tensor) => tensor.fmt(f),
            Self::Opaque(text) => f.write_str(text),
        }
    }
}

impl fmt::Display for MemRef {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let show = |size: Option<i64>| size.map_or("?".to_owned(), |size| size.to_string());
        let sizes = self.sizes.iter().zip(&self.hidden);
        let sizes = sizes.map(|(&size, &hidden)| show((!hidden).then_some(size)));
        write!(f, "memref<{}{}", dimensions(sizes), self.element)?;
        if let Some((strides, offset)) = &self.layout {
            let strides = commas(strides.iter().copied().map(show));
            write!(f, ", strided<[{strides}], offset: {}>", show(*offset))?;
        }
        f.write_str(">")
    }
}
