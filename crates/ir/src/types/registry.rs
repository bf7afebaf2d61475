//! Registering abstract types, and interning their instances.

use std::any::{Any, TypeId};
use std::fmt::Debug;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::{CSpelling, Common, Param, TextForm, Type};
use crate::intern::{Extent, hash_of};
use crate::{Attr, Context, limits};

/// The storage of a type. Two values that compare equal are one type.
pub trait TypeDef: Any + Debug + Eq + Hash + Send + Sync {
    /// The dialect that owns the type: `emitc` in `!emitc.ptr`.
    const DIALECT: &'static str;
    /// The type's name in its dialect: `ptr` in `!emitc.ptr`.
    const NAME: &'static str;

    /// The types and attributes that are part of this type's identity.
    fn parts(&self) -> Vec<Part> {
        Vec::new()
    }

    /// Says why these parameters make no type, if they do not.
    fn check(&self, _ctx: &Context) -> Result<(), String> {
        Ok(())
    }
}

/// Something that a type is made of.
#[derive(Clone, Copy, Debug)]
pub enum Part {
    /// Another type.
    Type(Type),
    /// An attribute.
    Attr(Attr),
}

/// Why a type cannot be had.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TypeError {
    /// No type of this dialect is registered.
    #[error("type '!{dialect}.{name}' needs the dialect '{dialect}', which is not registered")]
    MissingDialect {
        /// The dialect asked for.
        dialect: String,
        /// The type asked for.
        name: String,
    },
    /// The dialect is known, but this type of it is not.
    #[error("the dialect '{dialect}' has no registered type '{name}'")]
    MissingType {
        /// The dialect asked for.
        dialect: String,
        /// The type asked for.
        name: String,
    },
    /// The handle was made by another context.
    #[error("the type belongs to another context")]
    OtherContext,
    /// The parameters break one of the type's rules, or a limit.
    #[error("{0}")]
    Invalid(String),
}

impl From<String> for TypeError {
    fn from(message: String) -> Self {
        Self::Invalid(message)
    }
}

impl From<&str> for TypeError {
    fn from(message: &str) -> Self {
        Self::Invalid(message.into())
    }
}

/// A part of a type that lies outside its identity and is set once, such as the fields of a named
/// struct. It is what lets a type refer to itself.
#[derive(Debug)]
pub struct Mutable<T>(OnceLock<T>);

impl<T: PartialEq> Mutable<T> {
    /// The value, once it is set.
    #[inline]
    pub fn get(&self) -> Option<&T> {
        self.0.get()
    }

    /// Sets the value. Returns false, and changes nothing, if it already has another.
    #[must_use]
    pub fn set(&self, value: T) -> bool {
        self.0.set(value).map_or_else(|refused| self.0.get() == Some(&refused), |()| true)
    }
}

impl<T> Default for Mutable<T> {
    fn default() -> Self {
        Self(OnceLock::new())
    }
}

impl<T> PartialEq for Mutable<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<T> Eq for Mutable<T> {}

impl<T> Hash for Mutable<T> {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

type Storage = dyn Any + Send + Sync;
type Reader = Box<dyn Fn(&Context, &[Param]) -> Result<Type, TypeError> + Send + Sync>;
type Cast<I> = Box<dyn Fn(&Storage) -> Option<&I> + Send + Sync>;

/// What all instances of one type share: dialect, name and interfaces.
///
/// ```
/// use plainc_ir::types::{AbstractType, CForm, CSpelling, TypeDef};
/// use plainc_ir::{Context, Language};
///
/// #[derive(Debug, Default, PartialEq, Eq, Hash)]
/// struct File;
///
/// impl TypeDef for File {
///     const DIALECT: &'static str = "io";
///     const NAME: &'static str = "file";
/// }
///
/// impl CSpelling for File {
///     fn c_form(&self, _: &Context, _: Language) -> Result<CForm, String> {
///         Ok(CForm::from_header("FILE", "stdio.h"))
///     }
/// }
///
/// let mut ctx = Context::new();
/// assert!(ctx.ty(File).unwrap_err().to_string().contains("dialect 'io'"));
/// ctx.register(AbstractType::<File>::singleton().with_c_spelling());
/// assert_eq!(ctx.show(ctx.ty(File).unwrap()), "!io.file");
/// ```
#[must_use]
pub struct AbstractType<T> {
    erased: Erased,
    storage: PhantomData<T>,
}

struct Erased {
    dialect: &'static str,
    name: &'static str,
    read: Option<Reader>,
    /// A `Cast<I>` for each interface `I`.
    interfaces: Vec<Box<Storage>>,
}

impl<T: TypeDef> AbstractType<T> {
    /// A type with parameters, and so with many instances.
    pub fn parametric() -> Self {
        let erased = Erased { dialect: T::DIALECT, name: T::NAME, read: None, interfaces: vec![] };
        Self { erased, storage: PhantomData }
    }

    /// A type with one instance, written `!dialect.name`.
    pub fn singleton() -> Self
    where
        T: Default,
    {
        let mut this = Self::parametric();
        this.erased.read = Some(Box::new(|ctx, params| match params {
            [] => ctx.ty(T::default()),
            _ => Err(format!("'!{}.{}' takes no parameters", T::DIALECT, T::NAME).into()),
        }));
        this
    }

    /// Adds any interface, given the cast to it: `with::<dyn Layout>(|this| this)`.
    pub fn with<I: ?Sized + 'static>(mut self, cast: fn(&T) -> &I) -> Self {
        let cast: Cast<I> = Box::new(move |storage| storage.downcast_ref().map(cast));
        self.erased.interfaces.push(Box::new(cast));
        self
    }

    /// Lets the type's parameters be read from and written as MLIR text.
    pub fn with_text_form(mut self) -> Self
    where
        T: TextForm,
    {
        self.erased.read = Some(Box::new(T::from_params));
        self.with::<dyn TextForm>(|this| this)
    }

    /// Lets the type be printed as C.
    pub fn with_c_spelling(self) -> Self
    where
        T: CSpelling,
    {
        self.with::<dyn CSpelling>(|this| this)
    }
}

#[derive(Default)]
pub(crate) struct Registry {
    types: Vec<Erased>,
    by_storage: FxHashMap<TypeId, usize>,
    by_dialect: FxHashMap<&'static str, FxHashMap<&'static str, usize>>,
}

impl Registry {
    fn missing(&self, dialect: &str, name: &str) -> TypeError {
        let known = self.by_dialect.contains_key(dialect);
        let (dialect, name) = (dialect.to_owned(), name.to_owned());
        match known {
            true => TypeError::MissingType { dialect, name },
            false => TypeError::MissingDialect { dialect, name },
        }
    }
}

pub(crate) struct TypeEntry {
    abstract_type: usize,
    /// The type of `storage`, which saves a virtual call when that is not the one asked for.
    storage_type: TypeId,
    storage: Box<Storage>,
    extent: Result<Extent, TypeError>,
}

impl Context {
    /// Makes a type known. Registering the same storage again changes nothing.
    pub fn register<T: TypeDef>(&mut self, abstract_type: AbstractType<T>) {
        let Registry { types, by_storage, by_dialect } = &mut self.registry;
        by_storage.entry(TypeId::of::<T>()).or_insert_with(|| {
            by_dialect.entry(T::DIALECT).or_default().insert(T::NAME, types.len());
            types.push(abstract_type.erased);
            types.len() - 1
        });
    }

    /// The one type that has this storage.
    pub fn ty<T: TypeDef>(&self, storage: T) -> Result<Type, TypeError> {
        match self.intern(storage) {
            Type::UNREGISTERED => Err(self.registry.missing(T::DIALECT, T::NAME)),
            ty => self.check_type(ty).map(|()| ty),
        }
    }

    /// Like [`Context::ty`], but leaves it to the verifier to report a type that breaks a rule.
    pub fn intern<T: TypeDef>(&self, storage: T) -> Type {
        let Some(&abstract_type) = self.registry.by_storage.get(&TypeId::of::<T>()) else {
            return Type::UNREGISTERED;
        };
        let hash = hash_of((abstract_type, &storage));
        let known = self.types.find(hash, |entry| entry.storage.downcast_ref() == Some(&storage));
        let index = known.unwrap_or_else(|| {
            let extent = self.measure_type(&storage);
            let (storage_type, storage) = (TypeId::of::<T>(), Box::new(storage));
            let entry = TypeEntry { abstract_type, storage_type, storage, extent };
            self.types.insert(hash, entry, |a, b| {
                a.storage.downcast_ref::<T>() == b.storage.downcast_ref::<T>()
            })
        });
        Type { index, context: if index < Common::Count as u32 { 0 } else { self.id } }
    }

    /// The type written `!dialect.name<params>`.
    pub fn read_type(
        &self,
        dialect: &str,
        name: &str,
        params: &[Param],
    ) -> Result<Type, TypeError> {
        let index = self.registry.by_dialect.get(dialect).and_then(|names| names.get(name));
        let index = *index.ok_or_else(|| self.registry.missing(dialect, name))?;
        match &self.registry.types[index].read {
            Some(read) => read(self, params),
            None => Err(format!("'!{dialect}.{name}' has no text form").into()),
        }
    }

    /// Whether any type of `dialect` is registered.
    pub fn has_dialect(&self, dialect: &str) -> bool {
        self.registry.by_dialect.contains_key(dialect)
    }

    /// The storage of `ty`, if it is a `T`.
    #[inline]
    pub fn get<T: TypeDef>(&self, ty: Type) -> Option<&T> {
        self.entry_of::<T>(ty)?.storage.downcast_ref()
    }

    /// Whether `ty` is a `T`.
    #[inline]
    pub fn is<T: TypeDef>(&self, ty: Type) -> bool {
        self.entry_of::<T>(ty).is_some()
    }

    /// `ty` seen through the interface `I`, such as `dyn CSpelling`, if it has it.
    pub fn interface<I: ?Sized + 'static>(&self, ty: Type) -> Option<&I> {
        let entry = self.type_entry(ty)?;
        let interfaces = &self.registry.types[entry.abstract_type].interfaces;
        interfaces.iter().find_map(|cast| cast.downcast_ref::<Cast<I>>())?(&*entry.storage)
    }

    /// The dialect and name of `ty`'s abstract type.
    pub fn type_name(&self, ty: Type) -> Option<(&'static str, &'static str)> {
        let erased = &self.registry.types[self.type_entry(ty)?.abstract_type];
        Some((erased.dialect, erased.name))
    }

    /// Says why `ty` cannot be used, if it cannot.
    #[inline]
    pub fn check_type(&self, ty: Type) -> Result<(), TypeError> {
        match self.type_entry(ty) {
            Some(TypeEntry { extent: Ok(_), .. }) => Ok(()),
            _ => self.type_extent(ty).map(drop),
        }
    }

    pub(crate) fn type_extent(&self, ty: Type) -> Result<Extent, TypeError> {
        match self.type_entry(ty) {
            Some(entry) => entry.extent.clone(),
            None if ty == Type::UNREGISTERED => Err("the type's dialect is not registered".into()),
            None => Err(TypeError::OtherContext),
        }
    }

    #[inline]
    fn type_entry(&self, ty: Type) -> Option<&TypeEntry> {
        self.types.get(ty.index).filter(|_| ty.context == 0 || ty.context == self.id)
    }

    #[inline]
    fn entry_of<T: TypeDef>(&self, ty: Type) -> Option<&TypeEntry> {
        self.type_entry(ty).filter(|entry| entry.storage_type == TypeId::of::<T>())
    }

    fn measure_type(&self, storage: &impl TypeDef) -> Result<Extent, TypeError> {
        let mut extent = Extent::leaf(1);
        for part in storage.parts() {
            extent.include(match part {
                Part::Type(ty) => self.type_extent(ty)?,
                Part::Attr(attr) => self.attr_extent(attr)?,
            });
        }
        if extent.depth > limits::NESTING {
            return Err(format!("type nesting is past the limit of {}", limits::NESTING).into());
        }
        if extent.size > limits::TYPE_PARTS {
            let limit = limits::TYPE_PARTS;
            return Err(format!("type, written out, is past the limit of {limit} parts").into());
        }
        storage.check(self)?;
        Ok(extent)
    }
}
