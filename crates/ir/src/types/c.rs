//! The C types that EmitC lacks, as the dialect `c`.

use super::emitc::{Array, LValue, wrapper_text_form};
use super::{AbstractType, CForm, CSpelling, Mutable, Param, Part, TextForm, TypeDef};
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
            qualifiers = qualifiers
                | match word.as_str() {
                    "const" => Qualifiers::CONST,
                    "volatile" => Qualifiers::VOLATILE,
                    "restrict" => Qualifiers::RESTRICT,
                    space => Qualifiers::in_space(AddressSpace::named(space).ok_or(EXPECTED)?),
                };
        }
        let ty = ctx.qualified(base.as_type()?, qualifiers);
        ctx.check_type(ty).map(|()| ty)
    }
}

impl CSpelling for Qualified {
    fn c_form(&self, _: &Context, _: Language) -> Result<CForm, String> {
        Ok(CForm::Qualified(self.base, self.qualifiers))
    }
}

/// A member of a struct.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    /// Its name.
    pub name: String,
    /// Its type.
    pub ty: Type,
}

/// `!c.struct<"tag">`, defined by `!c.struct<"tag", [name: type, ...]>`. The tag alone is its
/// identity, so a field may point to the struct itself.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Struct {
    /// The tag.
    pub name: String,
    fields: Mutable<Vec<Field>>,
}

impl Struct {
    /// The fields, once [`Context::define_struct`] has set them.
    pub fn fields(&self) -> Option<&[Field]> {
        self.fields.get().map(Vec::as_slice)
    }
}

impl TypeDef for Struct {
    const DIALECT: &'static str = "c";
    const NAME: &'static str = "struct";
}

impl TextForm for Struct {
    fn params(&self) -> Vec<Param> {
        vec![Param::String(self.name.clone())]
    }

    fn definition(&self) -> Option<Vec<Param>> {
        let named = |field: &Field| Param::Named(field.name.clone(), Param::Type(field.ty).into());
        Some(vec![Param::List(self.fields()?.iter().map(named).collect())])
    }

    fn from_params(ctx: &Context, params: &[Param]) -> Result<Type, TypeError> {
        const EXPECTED: &str = "expected a quoted tag, then perhaps '[name: type, ...]'";
        match params {
            [Param::String(name)] => Ok(ctx.named_struct(name)),
            [Param::String(name), Param::List(fields)] => {
                let fields = fields.iter().map(|field| match field {
                    Param::Named(name, ty) => Ok(Field { name: name.clone(), ty: ty.as_type()? }),
                    _ => Err(TypeError::from(EXPECTED)),
                });
                let ty = ctx.named_struct(name);
                ctx.define_struct(ty, fields.collect::<Result<_, _>>()?).map(|()| ty)
            }
            _ => Err(EXPECTED.into()),
        }
    }
}

impl CSpelling for Struct {
    fn c_form(&self, _: &Context, _: Language) -> Result<CForm, String> {
        Ok(CForm::Struct(self.name.clone(), self.fields.get().cloned()))
    }
}

/// `!c.function<result, [params]>`, with `...` last among the parameters if it is variadic and
/// without the list if it has no prototype. Values are pointers to it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CFunction {
    /// The result, which may be [`Type::VOID`].
    pub result: Type,
    /// The parameters, or `None` for a function without a prototype.
    pub params: Option<Vec<Type>>,
    /// Whether `...` follows them.
    pub variadic: bool,
}

impl TypeDef for CFunction {
    const DIALECT: &'static str = "c";
    const NAME: &'static str = "function";

    fn parts(&self) -> Vec<Part> {
        self.params.iter().flatten().chain([&self.result]).copied().map(Part::Type).collect()
    }

    fn check(&self, ctx: &Context) -> Result<(), String> {
        let mut params = self.params.iter().flatten();
        if ctx.is::<Array>(self.result) || ctx.is::<Self>(self.result) {
            Err("a function cannot return an array or a function".into())
        } else if params.any(|&ty| ctx.unqualified(ty) == Type::VOID || ctx.is::<LValue>(ty)) {
            Err("a parameter cannot be void or an lvalue".into())
        } else {
            Ok(())
        }
    }
}

impl TextForm for CFunction {
    fn params(&self) -> Vec<Param> {
        let list = self.params.as_ref().map(|params| {
            let ellipsis = self.variadic.then(|| Param::Word("...".into()));
            Param::List(params.iter().copied().map(Param::Type).chain(ellipsis).collect())
        });
        [Param::Type(self.result)].into_iter().chain(list).collect()
    }

    fn from_params(ctx: &Context, params: &[Param]) -> Result<Type, TypeError> {
        match params {
            [result] => ctx.ty(Self { result: result.as_type()?, params: None, variadic: false }),
            [result, Param::List(list)] => {
                let variadic = matches!(list.last(), Some(Param::Word(word)) if word == "...");
                let fixed = list[..list.len() - usize::from(variadic)].iter();
                let params = Some(fixed.map(Param::as_type).collect::<Result<_, _>>()?);
                ctx.ty(Self { result: result.as_type()?, params, variadic })
            }
            _ => Err("expected a result type, then '[parameter types]'".into()),
        }
    }
}

impl CSpelling for CFunction {
    fn c_form(&self, _: &Context, _: Language) -> Result<CForm, String> {
        let Self { result, params, variadic } = self.clone();
        Ok(CForm::Function { result, params, variadic })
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
}

wrapper_text_form!(Atomic);

impl CSpelling for Atomic {
    fn c_form(&self, _: &Context, _: Language) -> Result<CForm, String> {
        Ok(CForm::Atomic(self.0))
    }
}

pub(super) fn register(ctx: &mut Context) {
    ctx.register(AbstractType::<Void>::singleton().with_c_spelling());
    ctx.register(AbstractType::<Qualified>::parametric().with_text_form().with_c_spelling());
    ctx.register(AbstractType::<Struct>::parametric().with_text_form().with_c_spelling());
    ctx.register(AbstractType::<CFunction>::parametric().with_text_form().with_c_spelling());
    ctx.register(AbstractType::<Atomic>::parametric().with_text_form().with_c_spelling());
}

impl Context {
    /// `ty` with `qualifiers` added to its own. Those of an array go to its elements, as in C.
    pub fn qualified(&self, ty: Type, qualifiers: Qualifiers) -> Type {
        if qualifiers == Qualifiers::NONE {
            ty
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
    pub fn unqualified(&self, ty: Type) -> Type {
        if ty.is_common() { ty } else { self.get::<Qualified>(ty).map_or(ty, |it| it.base) }
    }

    /// The outermost qualifiers of `ty`.
    pub fn qualifiers(&self, ty: Type) -> Qualifiers {
        self.get::<Qualified>(ty).map_or(Qualifiers::NONE, |it| it.qualifiers)
    }

    /// The struct with the tag `name`. It is incomplete until [`Context::define_struct`].
    pub fn named_struct(&self, name: &str) -> Type {
        self.intern(Struct { name: name.into(), fields: Mutable::default() })
    }

    /// Gives the struct `ty` its fields. They can be set once; setting the same again is allowed.
    pub fn define_struct(&self, ty: Type, fields: Vec<Field>) -> Result<(), TypeError> {
        let target = self.get::<Struct>(ty).ok_or("only a struct has fields")?;
        fields.iter().try_for_each(|field| self.check_type(field.ty))?;
        match target.fields.set(fields) {
            true => Ok(()),
            false => Err(format!("struct '{}' already has other fields", target.name).into()),
        }
    }

    /// The type of a C function with a prototype.
    pub fn c_function(&self, result: Type, params: impl Into<Vec<Type>>, variadic: bool) -> Type {
        self.intern(CFunction { result, params: Some(params.into()), variadic })
    }
}
