//! `const`, `volatile`, `restrict` and address spaces.

use super::{CFunction, UnsizedArray};
use crate::OpenClVersion::{V1_2, V2_0};
use crate::types::emitc::Array;
use crate::types::opencl::require;
use crate::types::{CForm, CSpelling, Param, Part, TextForm, TypeDef};
use crate::{Context, Language, Type, TypeError};

/// An OpenCL address space.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum AddressSpace {
    /// None is stated.
    #[default]
    Unstated,
    /// `__private`.
    Private,
    /// `__global`.
    Global,
    /// `__constant`.
    Constant,
    /// `__local`.
    Local,
    /// `__generic`.
    Generic,
}

impl AddressSpace {
    const NAMES: [(Self, &str); 5] = [
        (Self::Private, "private"),
        (Self::Global, "global"),
        (Self::Constant, "constant"),
        (Self::Local, "local"),
        (Self::Generic, "generic"),
    ];

    /// The keyword without its underscores, if a space is stated.
    pub fn name(self) -> Option<&'static str> {
        Self::NAMES.iter().find(|row| row.0 == self).map(|row| row.1)
    }

    /// The space that has this keyword, given without its underscores.
    pub fn named(name: &str) -> Option<Self> {
        Self::NAMES.iter().find(|row| row.1 == name).map(|row| row.0)
    }
}

/// The qualifiers of a type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Qualifiers {
    /// `const`.
    pub is_const: bool,
    /// `volatile`.
    pub is_volatile: bool,
    /// `restrict`, which only a pointer can be.
    pub is_restrict: bool,
    /// Where an object of the type lives.
    pub space: AddressSpace,
}

impl Qualifiers {
    /// No qualifier.
    pub const NONE: Self = Self {
        is_const: false,
        is_volatile: false,
        is_restrict: false,
        space: AddressSpace::Unstated,
    };
    /// `const` alone.
    pub const CONST: Self = Self { is_const: true, ..Self::NONE };
    /// `volatile` alone.
    pub const VOLATILE: Self = Self { is_volatile: true, ..Self::NONE };
    /// `restrict` alone.
    pub const RESTRICT: Self = Self { is_restrict: true, ..Self::NONE };

    /// An address space alone.
    pub fn in_space(space: AddressSpace) -> Self {
        Self { space, ..Self::NONE }
    }
}

/// Both sets of qualifiers. Where both state an address space, the right one holds.
impl std::ops::BitOr for Qualifiers {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self {
            is_const: self.is_const || other.is_const,
            is_volatile: self.is_volatile || other.is_volatile,
            is_restrict: self.is_restrict || other.is_restrict,
            space: if other.space == AddressSpace::Unstated { self.space } else { other.space },
        }
    }
}

/// `!c.qualified<T, const, volatile, restrict, global>`, with any of those words. Made by
/// [`Context::qualified`], which keeps one spelling for each C type.
#[derive(Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Qualified {
    /// The type without qualifiers. It is not an array: an array's are its elements'.
    pub base: Type,
    /// At least one qualifier.
    pub qualifiers: Qualifiers,
}

impl TypeDef for Qualified {
    const DIALECT: &'static str = "c";
    const NAME: &'static str = "qualified";

    fn parts(&self) -> Vec<Part> {
        vec![Part::Type(self.base)]
    }

    fn check(&self, ctx: &Context) -> Result<(), String> {
        let base = self.base;
        if !ctx.is_emitc_type(base) || ctx.is::<CFunction>(base) {
            Err(format!("'{}' cannot be qualified", ctx.show(base)))
        } else if self.qualifiers.is_restrict && ctx.pointee(base).is_none() {
            Err(format!("only a pointer can be 'restrict', not '{}'", ctx.show(base)))
        } else if self.qualifiers.is_restrict
            && ctx.pointee(base).is_some_and(|pointee| ctx.is::<CFunction>(pointee))
        {
            Err("a pointer to a function cannot be 'restrict'".into())
        } else {
            Ok(())
        }
    }
}

impl TextForm for Qualified {
    fn params(&self) -> Vec<Param> {
        let Qualifiers { is_const, is_volatile, is_restrict, space } = self.qualifiers;
        let flags = [(is_const, "const"), (is_volatile, "volatile"), (is_restrict, "restrict")];
        let words = flags.into_iter().filter(|flag| flag.0).map(|flag| flag.1).chain(space.name());
        [Param::Type(self.base)].into_iter().chain(words.map(|w| Param::Word(w.into()))).collect()
    }

    fn from_params(ctx: &Context, params: &[Param]) -> Result<Type, TypeError> {
        const EXPECTED: &str =
            "expected a type, then const, volatile, restrict or an address space";
        let (base, words) = params.split_first().ok_or(EXPECTED)?;
        let mut qualifiers = Qualifiers::NONE;
        for word in words {
            let Param::Word(word) = word else { return Err(EXPECTED.into()) };
            let added = match word.as_str() {
                "const" => Qualifiers::CONST,
                "volatile" => Qualifiers::VOLATILE,
                "restrict" => Qualifiers::RESTRICT,
                space => Qualifiers::in_space(AddressSpace::named(space).ok_or(EXPECTED)?),
            };
            if (qualifiers | added).space != (added | qualifiers).space {
                return Err("a type cannot be in two address spaces".into());
            }
            qualifiers = qualifiers | added;
        }
        let ty = ctx.qualified(base.as_type()?, qualifiers);
        ctx.check_type(ty).map(|()| ty)
    }
}

impl CSpelling for Qualified {
    fn c_form(&self, _: &Context, language: Language) -> Result<CForm, String> {
        let mut qualifiers = self.qualifiers;
        match (qualifiers.space, language) {
            // All of C's memory is private.
            (AddressSpace::Private, Language::C | Language::Cpp) => {
                qualifiers.space = AddressSpace::Unstated;
            }
            (space, _) => {
                if let Some(name) = space.name() {
                    let since = if space == AddressSpace::Generic { V2_0 } else { V1_2 };
                    require(language, since, format_args!("the address space '__{name}'"))?;
                }
            }
        }
        Ok(match qualifiers {
            Qualifiers::NONE => CForm::Same(self.base),
            _ => CForm::Qualified(self.base, qualifiers),
        })
    }
}

impl Context {
    /// `ty` with `qualifiers` added to its own. Those of an array go to its elements, as in C.
    pub fn qualified(&self, ty: Type, qualifiers: Qualifiers) -> Type {
        // An invalid type stays as it is, since it may nest deeper than recursion can follow.
        if qualifiers == Qualifiers::NONE || self.check_type(ty).is_err() {
            ty
        } else if let Some(UnsizedArray(element)) = self.get(ty) {
            self.unsized_array(self.qualified(*element, qualifiers))
        } else if let Some(array) = self.get::<Array>(ty) {
            self.array(array.shape.clone(), self.qualified(array.element, qualifiers))
        } else {
            let qualifiers = self.qualifiers(ty) | qualifiers;
            self.intern(Qualified { base: self.unqualified(ty), qualifiers })
        }
    }

    /// `const ty`.
    pub fn const_of(&self, ty: Type) -> Type {
        self.qualified(ty, Qualifiers::CONST)
    }

    /// `ty` without its outermost qualifiers.
    #[inline]
    pub fn unqualified(&self, ty: Type) -> Type {
        if ty.is_common() { ty } else { self.get::<Qualified>(ty).map_or(ty, |it| it.base) }
    }

    /// The outermost qualifiers of `ty`.
    pub fn qualifiers(&self, ty: Type) -> Qualifiers {
        self.get::<Qualified>(ty).map_or(Qualifiers::NONE, |it| it.qualifiers)
    }
}
