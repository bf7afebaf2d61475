//! The functions of IREE's `hal_inline` module, which the standalone ABI has built in.

use plainc_ir::ops::vm::{self, Gives, Instance, Memory};
use plainc_ir::{Body, Context, Family, Item, Name, Op, Type, key};
use rustc_hash::FxHashMap;

use super::pc;
use crate::support::Helper;

/// Declares [`Builtin`]. A row has the name after `hal_inline.`, a letter for each parameter and
/// result as in IREE, with `*` after a variadic one, and what the function does with memory.
macro_rules! builtins {
    ($($builtin:ident $name:literal $signature:literal $memory:expr;)*) => {
        /// A function of `hal_inline`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum Builtin { $($builtin),* }

        const ROWS: &[Row] = &[$(
            Row { builtin: Builtin::$builtin, name: $name, signature: $signature, memory: $memory },
        )*];
    };
}

struct Row {
    builtin: Builtin,
    name: &'static str,
    signature: &'static str,
    memory: Memory,
}

const READ: Memory = Memory::reading(&[0]);

builtins! {
    Allocate "buffer.allocate" "iI_rr"
        Memory::NONE.giving(Gives::Buffer { length: 1, alignment: 0 });
    AllocateInitialized "buffer.allocate.initialized" "irII_rr"
        Memory::reading(&[1]).giving(Gives::Buffer { length: 3, alignment: 0 });
    Wrap "buffer.wrap" "rII_r" READ.giving(Gives::Share);
    Subspan "buffer.subspan" "rII_r" READ.giving(Gives::Share);
    Length "buffer.length" "r_I" READ;
    Storage "buffer.storage" "r_r" READ.giving(Gives::Share);
    CreateView "buffer_view.create" "rIIiiI*_r" READ.giving(Gives::Share);
    Assert "buffer_view.assert" "rriiI*_" READ;
    ViewBuffer "buffer_view.buffer" "r_r" READ.giving(Gives::Part);
    ElementType "buffer_view.element_type" "r_i" READ;
    Encoding "buffer_view.encoding_type" "r_i" READ;
    Rank "buffer_view.rank" "r_i" READ;
    Dim "buffer_view.dim" "ri_I" READ;
    Trace "buffer_view.trace" "rr*_" Memory::reading(&[]).showing_the_host();
    Query "device.query.i64" "rr_iI" Memory::reading(&[0, 1]);
}

impl Builtin {
    /// The operands of [`Builtin::CreateView`] before its shape.
    pub(super) const BEFORE_SHAPE: usize = 5;

    /// The function that `import` means. One of another signature is left to the host.
    pub(super) fn of(ctx: &Context, import: &Item) -> Option<Self> {
        let name = import.symbol(ctx).strip_prefix("hal_inline.")?;
        let (row, types) = (ROWS.iter().find(|row| row.name == name)?, import.signature(ctx)?);
        let letter = |&ty: &Type| match ty {
            Type::I32 => 'i',
            Type::I64 => 'I',
            _ if ctx.is_vm_ref(ty) => 'r',
            _ => '?',
        };
        let is_variadic = |index: usize| {
            let attrs = ctx.as_array(import.attr(key::ARG_ATTRS)?)?.get(index)?;
            ctx.as_dict(*attrs)?.get(key::VM_VARIADIC)
        };
        let param = |(index, ty)| [letter(ty)].into_iter().chain(is_variadic(index).map(|_| '*'));
        let params = types.inputs.iter().enumerate().flat_map(param);
        let signature = params.chain(['_']).chain(types.results.iter().map(letter));
        signature.eq(row.signature.chars()).then_some(row.builtin)
    }

    pub(super) fn memory(self) -> Memory {
        ROWS[self as usize].memory
    }

    /// The support function.
    pub(super) fn helper(self) -> Helper {
        pc::HAL.of(&ROWS[self as usize].name.replace('.', "_"))
    }

    /// Whether its C function takes the context first.
    pub(super) fn takes_context(self) -> bool {
        self.memory().instance != Instance::Unused
    }

    /// Whether its last parameters are an element type, an encoding and a shape.
    pub(super) fn takes_tensor_type(self) -> bool {
        matches!(self, Self::CreateView | Self::Assert)
    }
}

/// The functions of `hal_inline` that one module imports.
#[derive(Clone)]
pub(super) struct Hal<'c> {
    ctx: &'c Context,
    imports: FxHashMap<Name, Builtin>,
}

impl<'c> Hal<'c> {
    pub(super) fn new(ctx: &'c Context, items: &[Item]) -> Self {
        let imports = items.iter().filter(|item| item.kind == vm::IMPORT);
        Self { ctx, imports: imports.filter_map(|it| it.name.zip(Builtin::of(ctx, it))).collect() }
    }

    pub(super) fn is_used(&self) -> bool {
        !self.imports.is_empty()
    }

    /// The function that `op` calls, if it is one of these.
    pub(super) fn called_by(&self, body: &Body, op: Op) -> Option<Builtin> {
        self.imports.get(&self.ctx.as_symbol(body.attr(op, key::CALLEE)?)?).copied()
    }

    /// What `op` does with memory, whether it is an op of the VM or a call of the HAL.
    pub(super) fn memory(&self, body: &Body, op: Op) -> Memory {
        let Family::Vm(family) = body.kind(op).family() else { return Memory::NONE };
        self.called_by(body, op).map_or_else(|| family.memory(), Builtin::memory)
    }
}

/// The macro of `view.h` that gives the element type `code`, if it has one.
pub(super) fn element_macro(code: i64) -> Option<Helper> {
    let (class, bits) = (code >> 8, code & 0xff);
    let class = match class {
        0x13_0000 if bits == 8 => return Some(pc::ELEMENT.of("BOOL")),
        0x22_0000 if bits == 16 => return Some(pc::ELEMENT.of("BF16")),
        0x23_0000 => "COMPLEX",
        0x10_0000 => "INT",
        0x11_0000 => "SINT",
        0x12_0000 => "UINT",
        0x21_0000 => "FLOAT",
        _ => return None,
    };
    Some(pc::ELEMENT.of(class).with(bits))
}
