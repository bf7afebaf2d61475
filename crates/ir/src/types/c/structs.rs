//! Named structs and unions.

use rustc_hash::FxHashSet;

use super::{Undefined, UnsizedArray, is_identifier};
use crate::types::emitc::Array;
use crate::types::{CForm, CSpelling, Mutable, Param, Role, TextForm, TypeDef};
use crate::{Context, Language, Type, TypeError};

/// A member of a struct or union.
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
    is_union: bool,
    fields: Mutable<Fields>,
}

/// `!c.union<"tag">`, which is defined as a [`Struct`] is. [`Context::record`] gives its fields.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Union(Struct);

/// Where the C definition of a struct or union is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Definer {
    /// plainc prints it.
    Module,
    /// A header has it, under this tag. In text, `extern` follows the fields.
    Header,
    /// A header has it, under this typedef name. In text, `typedef` follows the fields.
    Typedef,
}

const DEFINER_WORDS: [(Definer, &str); 2] =
    [(Definer::Header, "extern"), (Definer::Typedef, "typedef")];

#[derive(Debug, PartialEq)]
struct Fields {
    list: Vec<Field>,
    /// The places in `list`, in the order of their names.
    by_name: Vec<usize>,
    definer: Definer,
}

impl Struct {
    fn new(name: &str, is_union: bool) -> Self {
        Self { name: name.into(), is_union, fields: Mutable::default() }
    }

    /// Whether its fields share their bytes.
    pub fn is_union(&self) -> bool {
        self.is_union
    }

    /// `struct` or `union`.
    pub fn keyword(&self) -> &'static str {
        if self.is_union { "union" } else { "struct" }
    }

    /// Where its C definition is.
    pub fn definer(&self) -> Definer {
        self.fields.get().map_or(Definer::Module, |fields| fields.definer)
    }

    /// The fields, once [`Context::define_struct`] has set them.
    pub fn fields(&self) -> Option<&[Field]> {
        self.fields.get().map(|fields| fields.list.as_slice())
    }

    /// The field called `name`.
    pub fn field(&self, name: &str) -> Option<&Field> {
        let Fields { list, by_name, .. } = self.fields.get()?;
        let found = by_name.binary_search_by_key(&name, |&place| &list[place].name).ok()?;
        Some(&list[by_name[found]])
    }

    /// Says why `fields` cannot be those of this struct, whose type is `this`.
    fn check_fields(&self, ctx: &Context, this: Type, fields: &[Field]) -> Result<(), TypeError> {
        let mut names = FxHashSet::default();
        for (index, Field { name, ty }) in fields.iter().enumerate() {
            ctx.check_type(*ty)?;
            let flexible = ctx.get::<UnsizedArray>(*ty).map(|array| array.0);
            let held = flexible.unwrap_or(*ty);
            let element = ctx.get::<Array>(held).map_or(held, |array| array.element);
            let fault = if !names.insert(name) {
                "is declared twice".into()
            } else if flexible.is_some() && self.is_union {
                "cannot be an array of unknown size".into()
            } else if flexible.is_some() && (index == 0 || index + 1 < fields.len()) {
                "is an array of unknown size, so it must be last and follow another field".into()
            } else if !ctx.is_sized(held) {
                format!("cannot have type '{}'", ctx.show(*ty))
            } else if ctx.unqualified(element) == this {
                "holds the struct itself; use a pointer".into()
            } else {
                continue;
            };
            return Err(
                format!("field '{name}' of {} '{}' {fault}", self.keyword(), self.name).into()
            );
        }
        Ok(())
    }
}

impl TypeDef for Struct {
    const DIALECT: &'static str = "c";
    const NAME: &'static str = "struct";

    fn check(&self, _: &Context) -> Result<(), String> {
        match self.name.is_empty() {
            true => Err(format!("a {}'s tag cannot be empty", self.keyword())),
            false => Ok(()),
        }
    }
}

impl TextForm for Struct {
    fn params(&self) -> Vec<Param> {
        vec![Param::String(self.name.clone())]
    }

    fn definition(&self) -> Option<Vec<Param>> {
        let named = |field: &Field| Param::Named(field.name.clone(), Param::Type(field.ty).into());
        let fields = Param::List(self.fields()?.iter().map(named).collect());
        let word = DEFINER_WORDS.iter().find(|row| row.0 == self.definer());
        Some([fields].into_iter().chain(word.map(|row| Param::Word(row.1.into()))).collect())
    }

    fn from_params(ctx: &Context, params: &[Param]) -> Result<Type, TypeError> {
        read_record(ctx, params, |name| ctx.ty(Self::new(name, false)))
    }
}

/// The struct or union that `params` describes. `named` gives it by its tag.
fn read_record(
    ctx: &Context,
    params: &[Param],
    named: impl Fn(&str) -> Result<Type, TypeError>,
) -> Result<Type, TypeError> {
    const EXPECTED: &str = "expected a quoted tag, then perhaps '[name: type, ...]'";
    let (name, fields, definer) = match params {
        [Param::String(name)] => return named(name),
        [Param::String(name), Param::List(fields)] => (name, fields, Definer::Module),
        [Param::String(name), Param::List(fields), Param::Word(word)] => {
            let row = DEFINER_WORDS.iter().find(|row| row.1 == word);
            (name, fields, row.ok_or("expected 'extern' or 'typedef' after the fields")?.0)
        }
        _ => return Err(EXPECTED.into()),
    };
    let fields = fields.iter().map(|field| match field {
        Param::Named(name, ty) => Ok(Field { name: name.clone(), ty: ty.as_type()? }),
        _ => Err(TypeError::from(EXPECTED)),
    });
    let ty = named(name)?;
    ctx.define_record(ty, fields.collect::<Result<_, _>>()?, definer).map(|()| ty)
}

impl TypeDef for Union {
    const DIALECT: &'static str = "c";
    const NAME: &'static str = "union";

    fn check(&self, ctx: &Context) -> Result<(), String> {
        self.0.check(ctx)
    }
}

impl TextForm for Union {
    fn params(&self) -> Vec<Param> {
        self.0.params()
    }

    fn definition(&self) -> Option<Vec<Param>> {
        self.0.definition()
    }

    fn from_params(ctx: &Context, params: &[Param]) -> Result<Type, TypeError> {
        read_record(ctx, params, |name| ctx.ty(Self(Struct::new(name, true))))
    }
}

impl CSpelling for Union {
    fn c_form(&self, ctx: &Context, language: Language) -> Result<CForm, String> {
        self.0.c_form(ctx, language)
    }
}

impl CSpelling for Struct {
    fn c_form(&self, ctx: &Context, language: Language) -> Result<CForm, String> {
        // Without the type of every field there is no layout, and C sees an incomplete struct.
        let is_known = |field: &Field| !ctx.is::<Undefined>(field.ty);
        let fields = self.fields().filter(|fields| fields.iter().all(is_known));
        for field in fields.into_iter().flatten() {
            ctx.check_role(field.ty, Role::Field, language)?;
        }
        let mut names = fields.into_iter().flatten().map(|field| &field.name).chain([&self.name]);
        match names.find(|name| !is_identifier(name)) {
            Some(name) => Err(format!("{name:?} is not a C name, as a tag or a field must be")),
            None => Ok(CForm::Struct(self.name.clone(), fields.map(<[Field]>::to_vec))),
        }
    }
}

impl Context {
    /// The struct with the tag `name`. It is incomplete until [`Context::define_struct`].
    pub fn named_struct(&self, name: &str) -> Type {
        self.intern(Struct::new(name, false))
    }

    /// The union with the tag `name`. It is incomplete until [`Context::define_struct`].
    pub fn named_union(&self, name: &str) -> Type {
        self.intern(Union(Struct::new(name, true)))
    }

    /// The tag and fields of `ty`, if it is a struct or a union.
    pub fn record(&self, ty: Type) -> Option<&Struct> {
        self.get(ty).or_else(|| self.get(ty).map(|Union(record)| record))
    }

    /// Gives the struct or union `ty` its fields. They can be set once; setting the same again is
    /// allowed.
    pub fn define_struct(&self, ty: Type, fields: Vec<Field>) -> Result<(), TypeError> {
        self.define_record(ty, fields, Definer::Module)
    }

    /// As [`Context::define_struct`]. Of a type that a header defines, `fields` need only be those
    /// that are used, in any order.
    pub fn define_record(
        &self,
        ty: Type,
        fields: Vec<Field>,
        definer: Definer,
    ) -> Result<(), TypeError> {
        self.check_type(ty)?;
        let target = self.record(ty).ok_or("only a struct or a union has fields")?;
        target.check_fields(self, ty, &fields)?;
        let mut by_name: Vec<usize> = (0..fields.len()).collect();
        by_name.sort_unstable_by_key(|&place| &fields[place].name);
        match target.fields.set(Fields { list: fields, by_name, definer }) {
            true => Ok(()),
            false => {
                Err(format!("{} '{}' already has other fields", target.keyword(), target.name)
                    .into())
            }
        }
    }
}
