//! The two interfaces through which a type reaches text: MLIR's and C's.

use std::borrow::Cow;

use super::c::{Field, Qualifiers};
use crate::{Context, Language, Type, TypeError};

/// One of the comma-separated parameters in `!dialect.name<...>`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Param {
    /// A type.
    Type(Type),
    /// An integer.
    Int(i64),
    /// A quoted string.
    String(String),
    /// A bare word, `?` or `...`.
    Word(String),
    /// `2x?xf32`: dimensions and an element type.
    Shaped(Vec<i64>, Type),
    /// `[a, b]`.
    List(Vec<Param>),
    /// `name: param`.
    Named(String, Box<Param>),
    /// A type of a dialect that is not registered, as its text. Only a type that merely names
    /// another, as `!vm.ref` does, should accept it.
    Foreign(String),
}

/// How a parametric type is written in MLIR text.
pub trait TextForm {
    /// The parameters that identify the type.
    fn params(&self) -> Vec<Param>;

    /// The parameters that give the type's [`Mutable`](super::Mutable) part, once it is set. A
    /// module states them once, after those of `params`.
    fn definition(&self) -> Option<Vec<Param>> {
        None
    }

    /// The type that `params` describes, with or without its definition.
    fn from_params(ctx: &Context, params: &[Param]) -> Result<Type, TypeError>
    where
        Self: Sized;
}

/// How a type is written in C.
pub trait CSpelling {
    /// The outermost layer of the type in `language`, or the reason that it has no spelling there.
    fn c_form(&self, ctx: &Context, language: Language) -> Result<CForm, String>;
}

/// The outermost layer of a C type. The emitter builds declarators from these.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CForm {
    /// A type specifier, such as `int32_t`.
    Named {
        /// The specifier.
        spelling: Cow<'static, str>,
        /// The standard header that declares it.
        header: Option<&'static str>,
        /// C text that defines it, printed once before its first use.
        definition: Option<Cow<'static, str>>,
    },
    /// The same in C as another type.
    Same(Type),
    /// A pointer.
    Pointer(Type),
    /// An array's element type and dimensions, outermost first. `None` is `[]`.
    Array(Type, Vec<Option<u64>>),
    /// A function.
    Function {
        /// The result, which may be [`Type::VOID`].
        result: Type,
        /// The parameters, or `None` for a function without a prototype.
        params: Option<Vec<Type>>,
        /// Whether `...` follows them.
        variadic: bool,
    },
    /// A type with qualifiers.
    Qualified(Type, Qualifiers),
    /// The tag of a struct or union, and its fields if it is defined.
    Struct(String, Option<Vec<Field>>),
    /// A vector's element type and lane count.
    Vector(Type, u64),
    /// `_Atomic(T)`.
    Atomic(Type),
    /// A block pointer, `^`, to a function type.
    Block(Type),
    /// A C++ template: `name<types, numbers>`.
    Template {
        /// The template's name.
        name: &'static str,
        /// The standard header that declares it.
        header: Option<&'static str>,
        /// The type arguments.
        types: Vec<Type>,
        /// The integer arguments that follow them.
        numbers: Vec<i64>,
    },
}

impl CForm {
    /// A specifier that needs no declaration.
    pub fn named(spelling: impl Into<Cow<'static, str>>) -> Self {
        Self::Named { spelling: spelling.into(), header: None, definition: None }
    }

    /// A specifier that the standard header `header` declares.
    pub fn from_header(spelling: impl Into<Cow<'static, str>>, header: &'static str) -> Self {
        Self::Named { spelling: spelling.into(), header: Some(header), definition: None }
    }
}

impl Context {
    /// The outermost layer of `ty` in `language`, or the reason that it has no spelling there.
    pub fn c_form(&self, ty: Type, language: Language) -> Result<CForm, String> {
        self.check_type(ty).map_err(|error| error.to_string())?;
        match self.interface::<dyn CSpelling>(ty) {
            Some(spelling) => spelling.c_form(self, language),
            None => Err(format!("type '{}' has no C spelling", self.show(ty))),
        }
    }
}

impl Param {
    /// The parameter as a type, or the error to give for it.
    pub fn as_type(&self) -> Result<Type, TypeError> {
        match self {
            Self::Type(ty) => Ok(*ty),
            Self::Foreign(text) => Err(TypeError::for_foreign(text)),
            _ => Err("expected a type".into()),
        }
    }
}

impl TypeError {
    /// The error for `text`, which is a type of a dialect that is not registered.
    pub fn for_foreign(text: &str) -> Self {
        let path = text.trim_start_matches('!').split('<').next().unwrap_or_default();
        let (dialect, name) = path.split_once('.').unwrap_or((path, ""));
        Self::MissingDialect { dialect: dialect.into(), name: name.into() }
    }
}
