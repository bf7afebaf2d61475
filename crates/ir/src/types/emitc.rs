//! The types of MLIR's EmitC dialect.

use super::builtin::{Float, Function, Integer, Tensor, Tuple};
use super::{AbstractType, CForm, CSpelling, Param, Part, Role, TextForm, TypeDef};
use crate::{Context, Language, Type, TypeError};

/// `!emitc.opaque<"text">`: a C type known only by its spelling.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Opaque(pub String);

impl TypeDef for Opaque {
    const DIALECT: &'static str = "emitc";
    const NAME: &'static str = "opaque";

    fn check(&self, _: &Context) -> Result<(), String> {
        match self.0.chars().last() {
            None => Err(EMPTY_OPAQUE.into()),
            Some('*') => {
                Err("pointer not allowed as outer type with !emitc.opaque, use !emitc.ptr instead"
                    .into())
            }
            Some(_) => Ok(()),
        }
    }
}

const EMPTY_OPAQUE: &str = "expected non empty string in !emitc.opaque type";

impl TextForm for Opaque {
    fn params(&self) -> Vec<Param> {
        vec![Param::String(self.0.clone())]
    }

    fn from_params(ctx: &Context, params: &[Param]) -> Result<Type, TypeError> {
        let [Param::String(text)] = params else { return Err(EMPTY_OPAQUE.into()) };
        ctx.ty(Self(text.clone()))
    }
}

impl CSpelling for Opaque {
    fn c_form(&self, _: &Context, _: Language) -> Result<CForm, String> {
        Ok(CForm::named(self.0.clone()))
    }
}

/// `!emitc.ptr<T>`. Qualifiers and the address space are part of the pointee: see
/// [`Qualified`](super::c::Qualified).
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Pointer(pub Type);

impl TypeDef for Pointer {
    const DIALECT: &'static str = "emitc";
    const NAME: &'static str = "ptr";

    fn parts(&self) -> Vec<Part> {
        vec![Part::Type(self.0)]
    }

    fn check(&self, ctx: &Context) -> Result<(), String> {
        match ctx.is::<LValue>(self.0) {
            true => Err("pointers to lvalues are not allowed".into()),
            false => Ok(()),
        }
    }
}

impl CSpelling for Pointer {
    fn c_form(&self, ctx: &Context, language: Language) -> Result<CForm, String> {
        ctx.check_role(self.0, Role::Pointee, language)?;
        Ok(CForm::Pointer(ctx.spelled_pointee(self.0)))
    }
}

/// `!emitc.lvalue<T>`: a place that holds a `T`.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct LValue(pub Type);

impl TypeDef for LValue {
    const DIALECT: &'static str = "emitc";
    const NAME: &'static str = "lvalue";

    fn parts(&self) -> Vec<Part> {
        vec![Part::Type(self.0)]
    }

    fn check(&self, ctx: &Context) -> Result<(), String> {
        if !ctx.is_emitc_type(self.0) {
            let ty = ctx.show(self.0);
            return Err(format!("!emitc.lvalue must wrap supported emitc type, but got '{ty}'"));
        }
        match ctx.is::<Array>(self.0) {
            true => Err("!emitc.lvalue cannot wrap !emitc.array type".into()),
            false => Ok(()),
        }
    }
}

/// Implements [`TextForm`] for a type whose only parameter is another type.
macro_rules! wrapper_text_form {
    ($($storage:ident),*) => {$(
        impl TextForm for $storage {
            fn params(&self) -> Vec<Param> {
                vec![Param::Type(self.0)]
            }

            fn from_params(ctx: &Context, params: &[Param]) -> Result<Type, TypeError> {
                match params {
                    [inner] => ctx.ty(Self(inner.as_type()?)),
                    _ => Err(format!("'!{}.{}' takes one type", Self::DIALECT, Self::NAME).into()),
                }
            }
        }
    )*};
}
pub(super) use wrapper_text_form;

wrapper_text_form!(Pointer, LValue);

/// `!emitc.array<2x3xT>`.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Array {
    /// The dimensions, outermost first.
    pub shape: Vec<i64>,
    /// The element type, which is not itself an array.
    pub element: Type,
}

impl TypeDef for Array {
    const DIALECT: &'static str = "emitc";
    const NAME: &'static str = "array";

    fn parts(&self) -> Vec<Part> {
        vec![Part::Type(self.element)]
    }

    fn check(&self, ctx: &Context) -> Result<(), String> {
        let element = self.element;
        if self.shape.is_empty() {
            Err("an array's shape must not be empty".into())
        } else if self.shape.iter().any(|&size| size < 0) {
            Err("expected static shape for an array".into())
        } else if !ctx.is_emitc_type(element)
            || !ctx.is_sized(element)
            || ctx.is::<Self>(element)
            || ctx.is::<Tensor>(element)
        {
            Err(format!("invalid array element type '{}'", ctx.show(element)))
        } else {
            Ok(())
        }
    }
}

impl TextForm for Array {
    fn params(&self) -> Vec<Param> {
        vec![Param::Shaped(self.shape.clone(), self.element)]
    }

    fn from_params(ctx: &Context, params: &[Param]) -> Result<Type, TypeError> {
        match params {
            [Param::Shaped(shape, element)] => {
                ctx.ty(Self { shape: shape.clone(), element: *element })
            }
            [Param::Type(element)] => ctx.ty(Self { shape: Vec::new(), element: *element }),
            [Param::Int(_)] => Err("expected 'x' in dimension list, then an element type".into()),
            _ => Err("expected a shape and a non-function type, as in '4xi32'".into()),
        }
    }
}

impl CSpelling for Array {
    fn c_form(&self, ctx: &Context, language: Language) -> Result<CForm, String> {
        ctx.check_role(self.element, Role::Pointee, language)?;
        Ok(CForm::Array(self.element, self.shape.iter().map(|&size| Some(size as u64)).collect()))
    }
}

macro_rules! size_types {
    ($($storage:ident $name:literal $header:literal $opencl:literal;)*) => {$(
        #[doc = concat!("`!emitc.", $name, "`.")]
        #[derive(Debug, Default, PartialEq, Eq, Hash)]
        pub struct $storage;

        impl TypeDef for $storage {
            const DIALECT: &'static str = "emitc";
            const NAME: &'static str = $name;
        }

        impl CSpelling for $storage {
            fn c_form(&self, _: &Context, language: Language) -> Result<CForm, String> {
                Ok(match language {
                    Language::OpenCl(_) => CForm::named($opencl),
                    Language::C | Language::Cpp => CForm::from_header($name, $header),
                })
            }
        }
    )*};
}

size_types! {
    SizeT "size_t" "stddef.h" "size_t";
    SignedSizeT "ssize_t" "sys/types.h" "ptrdiff_t";
    PtrDiffT "ptrdiff_t" "stddef.h" "ptrdiff_t";
}

pub(super) fn register(ctx: &mut Context) {
    ctx.register(AbstractType::<Opaque>::parametric().with_text_form().with_c_spelling());
    ctx.register(AbstractType::<Pointer>::parametric().with_text_form().with_c_spelling());
    ctx.register(AbstractType::<LValue>::parametric().with_text_form());
    ctx.register(AbstractType::<Array>::parametric().with_text_form().with_c_spelling());
    ctx.register(AbstractType::<SizeT>::singleton().with_c_spelling());
    ctx.register(AbstractType::<SignedSizeT>::singleton().with_c_spelling());
    ctx.register(AbstractType::<PtrDiffT>::singleton().with_c_spelling());
}

impl Context {
    /// The C type spelled `text`.
    pub fn opaque(&self, text: impl Into<String>) -> Type {
        self.intern(Opaque(text.into()))
    }

    /// A pointer to `pointee`.
    pub fn pointer(&self, pointee: Type) -> Type {
        self.intern(Pointer(pointee))
    }

    /// A place that holds a `value`.
    pub fn lvalue(&self, value: Type) -> Type {
        self.intern(LValue(value))
    }

    /// An array. If `element` is itself an array, its dimensions follow those of `shape`.
    pub fn array(&self, shape: impl Into<Vec<i64>>, element: Type) -> Type {
        let mut array = Array { shape: shape.into(), element };
        if let Some(inner) = self.get::<Array>(element) {
            array.shape.extend(&inner.shape);
            array.element = inner.element;
        }
        self.intern(array)
    }

    /// The type of a value that stands for storage of type `stored`: an array stands for itself,
    /// and anything else is an lvalue.
    pub fn place_of(&self, stored: Type) -> Type {
        if self.is::<Array>(stored) { stored } else { self.lvalue(stored) }
    }

    /// What the pointer type `ty` points to, with its qualifiers. `ty` may be qualified itself.
    pub fn pointee(&self, ty: Type) -> Option<Type> {
        if ty.is_common() {
            return None;
        }
        let pointer = self.get::<Pointer>(ty).or_else(|| self.get(self.unqualified(ty)));
        pointer.map(|pointer| pointer.0)
    }

    /// What the lvalue type `ty` holds, with its qualifiers.
    #[inline]
    pub fn stored(&self, ty: Type) -> Option<Type> {
        self.get::<LValue>(ty).map(|lvalue| lvalue.0)
    }

    /// Whether a value of an EmitC op may have type `ty`: what LLVM allows there, and any other
    /// type that has a C spelling.
    pub fn is_emitc_type(&self, ty: Type) -> bool {
        let is_element = |ty: Type| !self.is::<Array>(ty) && self.is_emitc_type(ty);
        if ty.is_common() {
            !matches!(ty, Type::NONE | Type::VM_BUFFER | Type::VM_ANY_REF)
        } else if let Some(pointer) = self.get::<Pointer>(ty) {
            self.is_emitc_type(pointer.0)
        } else if let Some(integer) = self.get::<Integer>(ty) {
            integer.width == 1
        } else if let Some(tensor) = self.get::<Tensor>(ty) {
            self.element_count(ty).is_some() && is_element(tensor.element)
        } else if let Some(tuple) = self.get::<Tuple>(ty) {
            tuple.0.iter().copied().all(is_element)
        } else if let Some(function) = self.get::<Function>(ty) {
            function.inputs.iter().chain(&function.results).all(|&ty| self.is_emitc_type(ty))
        } else {
            !self.is::<Float>(ty) && self.interface::<dyn CSpelling>(ty).is_some()
        }
    }
}
