//! The C types that EmitC lacks, as the dialect `c`.

mod functions;
mod qualifiers;
mod structs;
mod text;
mod undefined;
mod zeros;

pub use functions::{BlockPointer, CFunction};
pub use qualifiers::{AddressSpace, Qualified, Qualifiers};
pub use structs::{Definer, Field, Struct, Union};
pub use text::{
    LONGEST_STRING, clean_name, is_identifier, is_word_byte, string_literal, write_string_literal,
};
pub use undefined::Undefined;

use super::emitc::{Array, LValue, wrapper_text_form};
use super::{AbstractType, CForm, CSpelling, Param, Part, Role, TextForm, TypeDef, opencl};
use crate::{Context, Language, Type, TypeError};

/// `!c.void`.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct Void;

impl TypeDef for Void {
    const DIALECT: &'static str = "c";
    const NAME: &'static str = "void";
}

impl CSpelling for Void {
    fn c_form(&self, _: &Context, _: Language) -> Result<CForm, String> {
        Ok(CForm::named("void"))
    }
}

/// `!c.unsized_array<T>`: `T[]`, as a pointee or as the last field of a struct.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct UnsizedArray(pub Type);

impl TypeDef for UnsizedArray {
    const DIALECT: &'static str = "c";
    const NAME: &'static str = "unsized_array";

    fn parts(&self) -> Vec<Part> {
        vec![Part::Type(self.0)]
    }

    fn check(&self, ctx: &Context) -> Result<(), String> {
        match ctx.is_sized(self.0) {
            true => Ok(()),
            false => Err(format!("invalid array element type '{}'", ctx.show(self.0))),
        }
    }
}

impl CSpelling for UnsizedArray {
    fn c_form(&self, ctx: &Context, language: Language) -> Result<CForm, String> {
        ctx.check_role(self.0, Role::Pointee, language)?;
        Ok(CForm::Array(self.0, vec![None]))
    }
}

/// `!c.atomic<T>`.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Atomic(pub Type);

impl TypeDef for Atomic {
    const DIALECT: &'static str = "c";
    const NAME: &'static str = "atomic";

    fn parts(&self) -> Vec<Part> {
        vec![Part::Type(self.0)]
    }

    fn check(&self, ctx: &Context) -> Result<(), String> {
        let ty = self.0;
        let is_derived = ctx.is::<Array>(ty) || ctx.is::<Qualified>(ty) || ctx.is::<Self>(ty);
        match ctx.is_sized(ty) && !is_derived {
            true => Ok(()),
            false => Err(format!("'{}' cannot be atomic", ctx.show(ty))),
        }
    }
}

wrapper_text_form!(UnsizedArray, Atomic);

impl CSpelling for Atomic {
    fn c_form(&self, ctx: &Context, language: Language) -> Result<CForm, String> {
        let ty = self.0;
        match language {
            Language::C => Ok(CForm::Atomic(ty)),
            Language::Cpp => {
                let (types, numbers) = (vec![ty], vec![]);
                Ok(CForm::Template { name: "std::atomic", header: Some("atomic"), types, numbers })
            }
            Language::OpenCl(_) => opencl::atomic_form(ctx, ty, language),
        }
    }
}

/// Registers a type that has parameters, a text form and a C spelling.
pub(super) fn register_spelled<T: TypeDef + TextForm + CSpelling>(ctx: &mut Context) {
    ctx.register(AbstractType::<T>::parametric().with_text_form().with_c_spelling());
}

pub(super) fn register(ctx: &mut Context) {
    ctx.register(AbstractType::<Void>::singleton().with_c_spelling());
    register_spelled::<Qualified>(ctx);
    register_spelled::<Struct>(ctx);
    register_spelled::<Union>(ctx);
    register_spelled::<CFunction>(ctx);
    register_spelled::<BlockPointer>(ctx);
    register_spelled::<UnsizedArray>(ctx);
    register_spelled::<Atomic>(ctx);
    register_spelled::<Undefined>(ctx);
    opencl::register(ctx);
}

impl Context {
    /// `element[]`.
    pub fn unsized_array(&self, element: Type) -> Type {
        self.intern(UnsizedArray(element))
    }

    /// `_Atomic(value)`.
    pub fn atomic(&self, value: Type) -> Type {
        self.intern(Atomic(value))
    }

    /// Whether `ty` is a kind of type that an element or a field can have: not void, a function,
    /// an lvalue or an array of unknown size. A struct is, even before it is defined.
    pub fn is_sized(&self, ty: Type) -> bool {
        let ty = self.unqualified(ty);
        !(matches!(ty, Type::VOID | Type::NONE)
            || self.is::<CFunction>(ty)
            || self.is::<UnsizedArray>(ty)
            || self.is::<LValue>(ty))
    }
}
