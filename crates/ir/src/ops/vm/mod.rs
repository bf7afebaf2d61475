//! IREE's VM dialect, from 3.11 to 3.14.

mod memory;
mod table;

pub use memory::{Gives, Instance, Memory};
pub use table::*;

use crate::{Scalar, Sign, Type};

/// What a global, a list element or a choice holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    /// A number of this type.
    Number(Type),
    /// A ref of any type.
    Ref,
}

/// How IREE stores constant integers: side by side in little-endian words, from the low bits up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Packing {
    /// The size of a word.
    pub word_bytes: u64,
    /// How many elements a word holds.
    pub per_word: u64,
}

impl Packing {
    /// The words for elements of this many bits, from 1 up. An `i1` takes a byte.
    pub fn of(bits: u32) -> Self {
        let bits = if bits <= 1 { 8 } else { u64::from(bits) };
        let word = match bits.next_power_of_two() {
            whole if whole == bits || whole >= 64 => whole.max(8),
            rounded => 2 * rounded,
        };
        Self { word_bytes: word / 8, per_word: word / bits }
    }

    /// How many bytes `count` elements fill.
    pub fn bytes(self, count: u64) -> Option<u64> {
        count.div_ceil(self.per_word).checked_mul(self.word_bytes)
    }
}

/// What a buffer op reads or writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Element {
    /// Its size in the buffer. The op's offsets and lengths count elements of this size.
    pub bytes: u8,
    /// Its type as a value: `i32` for the narrow integers.
    pub value: Type,
    /// How a load extends a narrow integer.
    pub sign: Sign,
}

/// The families of the VM. Attributes are named as IREE names them, and operands are in its order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VmFamily {
    /// A scope of VM items: `version`.
    Module,
    /// Ends a module in the generic form. It is dropped on reading.
    ModuleTerminator,
    /// A function: `function_type`.
    Func,
    /// Makes the function `function_ref` callable as `export_name`.
    Export,
    /// A function of the host: `function_type`, `is_optional`, `minimum_version`, and `arg_attrs`
    /// with `vm.name` and `vm.variadic`.
    Import,
    /// Code that runs, in order, when an instance is created.
    Initializer,
    /// A global: `type`, `is_mutable`, `initial_value`.
    Global(Slot),
    /// Read-only bytes: `value`, `alignment`.
    Rodata,
    /// The address of `global`.
    GlobalAddress,
    /// The value of `global`.
    GlobalLoad(Slot),
    /// Stores its operand in `global`.
    GlobalStore(Slot),
    /// The value at an address.
    GlobalLoadIndirect(Slot),
    /// A value, then the address to store it at.
    GlobalStoreIndirect(Slot),
    /// The number `value`.
    Constant(Type),
    /// Zero.
    Zero(Type),
    /// A null ref.
    NullRef,
    /// A buffer over the item `rodata`.
    RodataRef,
    /// A buffer over `value`: `name`, `alignment`.
    RodataInline,
    /// A table of offsets and lengths, of `table_type`, and a buffer of the items of `data_array`.
    RodataTable,
    /// Says that its operands are not used again.
    DiscardRefs,
    /// Its operand.
    AssignRef,
    /// Its operand as a ref of another type. It fails on an object that is not of that type.
    RefCast,
    /// Whether two refs are (`true`) or are not (`false`) the same.
    RefEqual(bool),
    /// Whether a ref is not null.
    RefNonNull,
    /// Length, alignment.
    BufferAlloc,
    /// Source, offset, length, alignment.
    BufferClone,
    /// A buffer's length in bytes.
    BufferLength,
    /// Source, offset, target, offset, length.
    BufferCopy,
    /// Left, offset, right, offset, length.
    BufferCompare,
    /// Source, offset, length.
    BufferHash,
    /// Target, offset, length, value.
    BufferFill(Element),
    /// Source, offset.
    BufferLoad(Element),
    /// Target, offset, value.
    BufferStore(Element),
    /// Capacity.
    ListAlloc,
    /// List, capacity.
    ListReserve,
    /// A list's size.
    ListSize,
    /// List, size.
    ListResize,
    /// List, index.
    ListGet(Slot),
    /// List, index, value.
    ListSet(Slot),
    /// Condition, then the values for true and false.
    Select(Slot),
    /// Index, default, then the values.
    Switch(Slot),
    /// An operation on numbers, with its first operand's type and its result's. A shift's count is
    /// an `i32`, and a comparison gives an `i32` that is 0 or 1.
    Scalar(Scalar, Type, Type),
    /// Its operands, hidden from optimisation.
    Barrier,
    /// One edge.
    Branch,
    /// An `i32` and two edges: not zero, then zero.
    CondBranch,
    /// An index, the default edge, then an edge for each index from 0.
    BranchTable,
    /// A call of `callee`.
    Call,
    /// A call of `callee` with its operands flattened. `segment_sizes` gives the count for each
    /// variadic parameter and -1 for the others, and `segment_types` their types.
    CallVariadic,
    /// A call that may yield. Its one edge has no arguments: the block takes the call's results.
    CallYieldable,
    /// Both of the above.
    CallVariadicYieldable,
    /// Returns its operands.
    Return,
    /// Leaves the function with its operand as the status: `message`.
    Fail,
    /// Condition, status: `message`.
    CondFail,
    /// Fails with `message` unless its operands pass this test.
    Check(CheckKind),
    /// Whether the optional `import` was supplied.
    ImportResolved,
    /// Yields to the host, then takes its edge.
    Yield,
    /// A debugging event, `event_name`.
    Trace,
    /// A debugging `message`.
    Print,
    /// A breakpoint, then its edge.
    Break,
    /// A breakpoint if its operand is not zero, then its edge.
    CondBreak,
}

/// The test of a `vm.check` op.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CheckKind {
    /// Two equal values.
    Equal,
    /// Two different values.
    NotEqual,
    /// Two floats that are close.
    NearlyEqual,
    /// One value that is not zero or null.
    NonZero,
}
