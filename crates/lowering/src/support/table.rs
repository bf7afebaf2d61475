//! Tables of helpers, and the ops that use them.

use std::borrow::Cow;

use plainc_ir::ops::emitc;
use plainc_ir::{Context, Cursor, Effect, NewOp, Type, Value, key};

/// Declares helpers, as constants: `CONST "c_name" Effect;`. A name that ends in `_` stands for
/// several, which [`Helper::of`] tells apart. A test checks that `$files` define them all.
macro_rules! helpers {
    (in $files:tt: $($(#[$doc:meta])* $helper:ident $name:literal $effect:ident;)*) => {
        $(
            $(#[$doc])*
            pub(crate) const $helper: $crate::support::Helper =
                $crate::support::Helper::new($name, plainc_ir::Effect::$effect);
        )*

        #[test]
        #[allow(unused_parens)]
        fn every_helper_is_defined() {
            let library = $crate::support::Library::new(&$files);
            $(assert!(library.defines($name), $name);)*
        }
    };
}
pub(crate) use helpers;

/// A function, macro or type of the support code or the C library. Unlike the input's own opaque
/// text, it is known to evaluate each argument once, and to have the type that its user says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Helper {
    name: Cow<'static, str>,
    /// What a call does. Anything but `Pure` and `Read` is taken for `Write`.
    effect: Effect,
}

impl Helper {
    pub(crate) const fn new(name: &'static str, effect: Effect) -> Self {
        Self { name: Cow::Borrowed(name), effect }
    }

    /// A helper whose name is worked out.
    pub(crate) fn named(name: impl Into<String>, effect: Effect) -> Self {
        Self { name: Cow::Owned(name.into()), effect }
    }

    /// One of several helpers, such as `pc_load_i32` of `pc_load_`.
    pub(crate) fn of(&self, ending: &str) -> Self {
        Self::named([self.name(), ending].concat(), self.effect)
    }

    /// A macro with its arguments, which are constant C text: `PC_UNROLL(4)`.
    pub(crate) fn with(&self, args: impl std::fmt::Display) -> Self {
        Self::named(format!("{}({args})", self.name), self.effect)
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// The type that it names.
    pub(crate) fn ty(&self, ctx: &Context) -> Type {
        ctx.opaque(self.name())
    }
}

/// The ops that use helpers.
pub(crate) trait Calls<'a> {
    /// Starts a call.
    fn helper(&mut self, helper: Helper, args: &[Value]) -> NewOp<'_, 'a>;
    /// The value of a macro.
    fn own_literal(&mut self, helper: &Helper, ty: Type) -> Value;
    /// A line that starts with a macro, such as a pragma.
    fn own_text(&mut self, text: &str);
}

impl<'a> Calls<'a> for Cursor<'a> {
    fn helper(&mut self, helper: Helper, args: &[Value]) -> NewOp<'_, 'a> {
        // Each of the three marks it as plainc's own.
        self.call_opaque(helper.name(), args).flag(match helper.effect {
            Effect::Pure => key::PLAINC_PURE,
            Effect::Read => key::PLAINC_READS,
            _ => key::PLAINC_SUPPORT,
        })
    }

    fn own_literal(&mut self, helper: &Helper, ty: Type) -> Value {
        let text = self.ctx.string_attr(helper.name());
        self.op(emitc::LITERAL).attr(key::VALUE, text).flag(key::PLAINC_SUPPORT).value(ty)
    }

    fn own_text(&mut self, text: &str) {
        let text = self.ctx.string_attr(text);
        self.op(emitc::VERBATIM).attr(key::VALUE, text).flag(key::PLAINC_SUPPORT).build();
    }
}
