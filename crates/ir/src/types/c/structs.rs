//! Named structs.

use rustc_hash::FxHashSet;

use super::{Undefined, UnsizedArray, is_identifier};
use crate::types::emitc::Array;
use crate::types::{CForm, CSpelling, Mutable, Param, Role, TextForm, TypeDef};
use crate::{Context, Language, Type, TypeError};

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
    fields: Mutable<Fields>,
}

#[derive(Debug, PartialEq)]
struct Fields {
    list: Vec<Field>,
    /// The places in `list`, in the order of their names.
    by_name: Vec<usize>,
}

impl Struct {
    /// The fields, once [`Context::define_struct`] has set them.
    pub fn fields(&self) -> Option<&[Field]> {
        self.fields.get().map(|fields| fields.list.as_slice())
    }

    /// The field called `name`.
    pub fn field(&self, name: &str) -> Option<&Field> {
        let Fields { list, by_name } = self.fields.get()?;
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
            } else if flexible.is_some() && (index == 0 || index + 1 < fields.len()) {
                "is an array of unknown size, so it must be last and follow another field".into()
            } else if !ctx.is_sized(held) {
                format!("cannot have type '{}'", ctx.show(*ty))
            } else if ctx.unqualified(element) == this {
                "holds the struct itself; use a pointer".into()
            } else {
                continue;
            };
            return Err(format!("field '{name}' of struct '{}' {fault}", self.name).into());
        }
        Ok(())
    }
}

impl TypeDef for Struct {
    const DIALECT: &'static str = "c";
    const NAME: &'static str = "struct";

    fn check(&self, _: &Context) -> Result<(), String> {
        if self.name.is_empty() { Err("a struct's tag cannot be empty".into()) } else { Ok(()) }
    }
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
            [Param::String(name)] => {
                ctx.ty(Self { name: name.clone(), fields: Mutable::default() })
            }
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
        self.intern(Struct { name: name.into(), fields: Mutable::default() })
    }

    /// Gives the struct `ty` its fields. They can be set once; setting the same again is allowed.
    pub fn define_struct(&self, ty: Type, fields: Vec<Field>) -> Result<(), TypeError> {
        self.check_type(ty)?;
        let target = self.get::<Struct>(ty).ok_or("only a struct has fields")?;
        target.check_fields(self, ty, &fields)?;
        let mut by_name: Vec<usize> = (0..fields.len()).collect();
        by_name.sort_unstable_by_key(|&place| &fields[place].name);
        match target.fields.set(Fields { list: fields, by_name }) {
            true => Ok(()),
            false => Err(format!("struct '{}' already has other fields", target.name).into()),
        }
    }
}
