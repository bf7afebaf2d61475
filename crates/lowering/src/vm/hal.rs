//! The functions of IREE's `hal_inline` module, which the standalone ABI has built in.

use plainc_ir::{Context, Type};

use super::plan::Param;

/// A function of `hal_inline`.
#[derive(Clone, Copy)]
pub(super) struct Builtin {
    /// Its name after `hal_inline.`.
    pub(super) name: &'static str,
    /// A letter for each parameter and result, as in IREE; `*` follows a variadic one.
    signature: &'static str,
    /// Whether its C function takes the context first.
    pub(super) takes_context: bool,
}

const fn row(name: &'static str, signature: &'static str, takes_context: bool) -> Builtin {
    Builtin { name, signature, takes_context }
}

const ASSERT: &str = "buffer_view.assert";
const TRACE: &str = "buffer_view.trace";

const BUILTINS: [Builtin; 15] = [
    row("buffer.allocate", "iI_rr", true),
    row("buffer.allocate.initialized", "irII_rr", true),
    row("buffer.wrap", "rII_r", true),
    row("buffer.subspan", "rII_r", true),
    row("buffer.length", "r_I", false),
    row("buffer.storage", "r_r", true),
    row("buffer_view.create", "rIIiiI*_r", true),
    row(ASSERT, "rriiI*_", false),
    row("buffer_view.buffer", "r_r", false),
    row("buffer_view.element_type", "r_i", false),
    row("buffer_view.encoding_type", "r_i", false),
    row("buffer_view.rank", "r_i", false),
    row("buffer_view.dim", "ri_I", false),
    row(TRACE, "rr*_", true),
    row("device.query.i64", "rr_iI", false),
];

impl Builtin {
    /// The function that an import means. One of another signature is left to the host.
    pub(super) fn of(
        ctx: &Context,
        name: &str,
        params: &[Param],
        results: &[Type],
    ) -> Option<Self> {
        let name = name.strip_prefix("hal_inline.")?;
        let letter = |&ty: &Type| match ty {
            Type::I32 => 'i',
            Type::I64 => 'I',
            _ if ctx.is_vm_ref(ty) => 'r',
            _ => '?',
        };
        let letters = |it: &Param| -> String {
            it.types.iter().map(letter).chain(it.is_variadic.then_some('*')).collect()
        };
        let mut signature: String = params.iter().map(letters).collect();
        signature.extend(['_'].into_iter().chain(results.iter().map(letter)));
        BUILTINS.into_iter().find(|it| it.name == name && it.signature == signature)
    }

    /// The support function.
    pub(super) fn c_name(self) -> String {
        format!("pc_hal_{}", self.name.replace('.', "_"))
    }

    /// Whether this checks a tensor's type. Its C function takes an error in place of a name.
    pub(super) fn is_assertion(self) -> bool {
        self.name == ASSERT
    }

    /// Whether it passes refs to a hook of the host's.
    pub(super) fn shows_the_host(self) -> bool {
        self.name == TRACE
    }

    /// Whether its last parameters are an element type, an encoding and a shape.
    pub(super) fn takes_tensor_type(self) -> bool {
        self.signature.contains("iiI*")
    }
}

/// The macro of `view.h` that gives the element type `code`, if it has one.
pub(super) fn element_macro(code: i64) -> Option<String> {
    let class = match code >> 8 {
        0x13_0000 if code & 0xff == 8 => return Some("PC_ELEMENT_BOOL".into()),
        0x22_0000 if code & 0xff == 16 => return Some("PC_ELEMENT_BF16".into()),
        0x23_0000 => "COMPLEX",
        0x10_0000 => "INT",
        0x11_0000 => "SINT",
        0x12_0000 => "UINT",
        0x21_0000 => "FLOAT",
        _ => return None,
    };
    Some(format!("PC_ELEMENT_{class}({})", code & 0xff))
}
