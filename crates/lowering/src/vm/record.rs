//! The structs that a module's C defines: its state, its options, and what its ABI passes.
//!
//! Code reaches them by their typedef names, and hosts read the comments in them. The emitter's own
//! structs have neither, so these become verbatim items.

use plainc_ir::types::emitc::Opaque;
use plainc_ir::{Context, Type};

/// A struct under construction.
pub(super) struct Record<'c> {
    ctx: &'c Context,
    /// The lines between its braces.
    lines: Vec<String>,
}

impl<'c> Record<'c> {
    pub(super) fn new(ctx: &'c Context) -> Self {
        Self { ctx, lines: Vec::new() }
    }

    /// A struct with the members `f0`, `f1` and so on. `mark` may give a word to go before one.
    pub(super) fn tuple(
        ctx: &'c Context,
        types: impl IntoIterator<Item = Type>,
        mark: impl Fn(Type) -> &'static str,
    ) -> Self {
        let line =
            |(index, ty)| format!("{}{};", mark(ty), declaration(ctx, ty, &tuple_member(index)));
        Self { ctx, lines: types.into_iter().enumerate().map(line).collect() }
    }

    /// Adds members, each a type and a name.
    pub(super) fn with<'n>(mut self, members: impl IntoIterator<Item = (Type, &'n str)>) -> Self {
        let ctx = self.ctx;
        self.lines.extend(members.into_iter().map(|(ty, name)| declaration(ctx, ty, name) + ";"));
        self
    }

    /// Adds a pointer to a function.
    pub(super) fn with_function(self, result: Type, name: &str, params: &[Type]) -> Self {
        let params = Vec::from_iter(params.iter().map(|&ty| declaration(self.ctx, ty, "")));
        self.with([(result, &*format!("(*{name})({})", params.join(", ")))])
    }

    /// Adds a member whose struct has no name.
    pub(super) fn with_record(mut self, record: Self, name: &str) -> Self {
        self.lines.extend(format!("struct {} {name};", record.braces()).lines().map(String::from));
        self
    }

    /// Adds a comment on the members that follow.
    pub(super) fn comment(mut self, text: &str) -> Self {
        self.lines.push(format!("/* {text} */"));
        self
    }

    /// Its definition, where there is a typedef for it already.
    pub(super) fn definition(&self, name: &str) -> String {
        format!("struct {name} {};", self.braces())
    }

    /// Its definition, with a typedef of the same name.
    pub(super) fn typedef(&self, name: &str) -> String {
        format!("typedef struct {name} {} {name};", self.braces())
    }

    fn braces(&self) -> String {
        let lines = self.lines.iter().flat_map(|line| ["  ", line, "\n"]);
        ["{\n"].into_iter().chain(lines).chain(["}"]).collect()
    }
}

/// The name of a member of a [`Record::tuple`].
pub(super) fn tuple_member(index: usize) -> String {
    format!("f{index}")
}

/// `name` declared as one of the few types that cross a module's boundary. With no name, the type.
pub(super) fn declaration(ctx: &Context, ty: Type, name: &str) -> String {
    if let Some(pointee) = ctx.pointee(ty) {
        return declaration(ctx, pointee, &format!("*{name}"));
    }
    if let Some((&[length], element)) = ctx.shape(ty) {
        return declaration(ctx, element, &format!("{name}[{length}]"));
    }
    let base = match ctx.unqualified(ty) {
        Type::I32 => "int32_t",
        Type::I64 => "int64_t",
        Type::F32 => "float",
        Type::F64 => "double",
        Type::SIZE_T => "size_t",
        other => ctx.get::<Opaque>(other).map_or("void", |opaque| &opaque.0),
    };
    let words = [if ctx.qualifiers(ty).is_const { "const" } else { "" }, base, name];
    Vec::from_iter(words.into_iter().filter(|word| !word.is_empty())).join(" ")
}
