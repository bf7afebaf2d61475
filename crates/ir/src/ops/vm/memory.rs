//! What each family of the VM does with memory. Every analysis of refs reads this one table.

use super::{Slot, VmFamily};

/// What an op does with the objects that its operands refer to. Operands go by position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Memory {
    /// The objects that it looks into.
    pub reads: &'static [usize],
    /// The object that it changes.
    pub writes: Option<usize>,
    /// The ref that it stores.
    pub keeps: Option<usize>,
    /// Whether it hands all its operands to other code, which may do anything with them.
    pub passes_on: bool,
    /// Where the refs among its results come from.
    pub gives: Gives,
    /// Whether it may take memory, itself or in the code that it runs.
    pub allocates: bool,
    /// Whether it may fail, unless it is proved not to.
    pub may_fail: bool,
    /// What it does with the instance.
    pub instance: Instance,
}

/// Where the refs that an op gives come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gives {
    /// Anywhere.
    Unknown,
    /// Each is the operand at the same position.
    Operands,
    /// It is one of the operands after the first.
    Choice,
    /// It is null or constant data, which lives for ever.
    Constant,
    /// The last is a new buffer, and any other shares its bytes.
    Buffer {
        /// The operand that is its length.
        length: usize,
        /// The operand that is its alignment.
        alignment: usize,
    },
    /// It is a new list, whose capacity is the first operand.
    List,
    /// It may be a new object, which shares the bytes of the first operand and keeps it alive.
    Share,
    /// It is an object that the first operand holds, over the same bytes.
    Part,
}

/// What an op does with the instance that runs it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Instance {
    /// Nothing.
    Unused,
    /// It needs the globals, the allocator or the known types.
    Used,
    /// A global may lose its ref: the op stores one, or runs a hook that may call back in.
    Changed,
}

impl Memory {
    /// An op that does not look into any object.
    pub const NONE: Self = Self {
        reads: &[],
        writes: None,
        keeps: None,
        passes_on: false,
        gives: Gives::Unknown,
        allocates: false,
        may_fail: false,
        instance: Instance::Unused,
    };

    /// An op that checks and reads these operands.
    pub const fn reading(reads: &'static [usize]) -> Self {
        Self { reads, may_fail: true, ..Self::NONE }
    }

    /// The same, with such results. New objects come from the instance's allocator.
    #[must_use]
    pub const fn giving(self, gives: Gives) -> Self {
        let this = Self { gives, ..self };
        match gives {
            Gives::Buffer { .. } | Gives::List | Gives::Share => {
                Self { allocates: true, may_fail: true, instance: Instance::Used, ..this }
            }
            _ => this,
        }
    }

    /// The same, for an op that shows its operands to a hook of the host's.
    #[must_use]
    pub const fn showing_the_host(self) -> Self {
        Self { passes_on: true, instance: Instance::Changed, ..self }
    }

    /// Whether the bytes of `operand` may be changed, or still be reached after the op.
    pub fn exposes(self, operand: usize) -> bool {
        self.passes_on || self.writes == Some(operand) || self.keeps == Some(operand)
    }
}

impl VmFamily {
    /// What ops of this family do with memory. For a call, the callee's own ops are left out.
    #[inline]
    pub fn memory(self) -> Memory {
        use Instance::{Changed, Used};
        use VmFamily::*;
        const NONE: Memory = Memory::NONE;
        const READ: Memory = Memory::reading(&[0]);
        const WRITE: Memory = Memory { writes: Some(0), may_fail: true, ..NONE };
        const STORE: Memory = Memory { keeps: Some(0), instance: Changed, ..NONE };
        match self {
            GlobalLoad(_) | GlobalStore(Slot::Number(_)) => Memory { instance: Used, ..NONE },
            GlobalLoadIndirect(_) | GlobalStoreIndirect(Slot::Number(_)) => {
                Memory { instance: Used, may_fail: true, ..NONE }
            }
            GlobalStore(Slot::Ref) => STORE,
            GlobalStoreIndirect(Slot::Ref) => Memory { may_fail: true, ..STORE },
            NullRef | RodataRef | RodataInline | RodataTable => NONE.giving(Gives::Constant),
            AssignRef | RefCast | Barrier => NONE.giving(Gives::Operands),
            Select(_) | Switch(_) => NONE.giving(Gives::Choice),
            BufferAlloc => NONE.giving(Gives::Buffer { length: 0, alignment: 1 }),
            BufferClone => READ.giving(Gives::Buffer { length: 2, alignment: 3 }),
            BufferLength | BufferHash | BufferLoad(_) => READ,
            BufferCompare => Memory::reading(&[0, 2]),
            BufferCopy => Memory { writes: Some(2), ..READ },
            BufferFill(_) | BufferStore(_) | ListSet(Slot::Number(_)) => WRITE,
            ListAlloc => NONE.giving(Gives::List),
            ListReserve | ListResize => Memory { allocates: true, ..WRITE },
            ListSize | ListGet(Slot::Number(_)) => READ,
            ListGet(Slot::Ref) => Memory { instance: Used, ..READ },
            ListSet(Slot::Ref) => Memory { keeps: Some(2), instance: Used, ..WRITE },
            Call | CallVariadic | CallYieldable | CallVariadicYieldable => {
                Memory { passes_on: true, allocates: true, ..NONE }
            }
            Return => Memory { passes_on: true, ..NONE },
            Fail | CondFail | Check(_) => Memory { may_fail: true, ..NONE },
            Yield => Memory { allocates: true, may_fail: true, instance: Changed, ..NONE },
            Trace | Print | Break | CondBreak => Memory { instance: Changed, ..NONE },
            Module | ModuleTerminator | Func | Export | Import | Initializer | Global(_)
            | Rodata | GlobalAddress | Constant(_) | Zero(_) | DiscardRefs | RefEqual(_)
            | RefNonNull | Scalar(..) | Branch | CondBranch | BranchTable | ImportResolved => NONE,
        }
    }
}
