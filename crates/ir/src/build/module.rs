//! The functions, globals and structs of a module.

use std::hash::{BuildHasher, RandomState};
use std::panic::Location;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::function::Head;
use super::parallel::Lender;
use super::tail_calls::TailCall;
use super::{Attempt, Func, FunctionBuilder, Global, Handle, Init, Mistake, Stamp};
use crate::ops::{emitc, func};
use crate::types::c::{Definer, Field, Struct};
use crate::{
    Body, Context, Diagnostic, Diagnostics, Item, Loc, Module, Name, OpKind, Position, Type,
    Visibility, key,
};

/// Where a function or global is defined, and who can use it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    /// Defined here and declared in the header. It keeps its name, after any prefix that the
    /// options give. One that is no identifier or is a keyword gets another, with a warning, and so
    /// does an external symbol of that name. It is an error if it would stand in for a name of the C
    /// library. The emitter's output knows each symbol's name in the C.
    Public,
    /// Defined here and `static`. It can have any name.
    Private,
    /// Defined in another file.
    External,
}

/// A module under construction. See [the module's documentation](super).
#[derive(Debug)]
pub struct ModuleBuilder<'c> {
    pub(super) ctx: &'c Context,
    pub(super) stamp: Stamp,
    pub(super) items: Vec<Item>,
    pub(super) loc: Loc,
    /// How many long strings have become globals.
    pub(super) strings: usize,
    /// The functions that must be defined, by their place in `items`.
    own_functions: Vec<usize>,
    /// The modules that this builder makes one function for.
    pub(super) lenders: Vec<Arc<Lender>>,
    last_function_stamp: Stamp,
    last_file: Arc<str>,
    pub(super) errors: Vec<Diagnostic>,
    pub(super) tail_calls: Vec<TailCall>,
    /// Whether a pointer may point to an object of another type than its own.
    pub(super) is_untyped: bool,
}

impl<'c> ModuleBuilder<'c> {
    /// An empty module, whose types come from `ctx`.
    pub fn new(ctx: &'c Context) -> Self {
        let stamp = RandomState::new().hash_one(());
        Self {
            ctx,
            stamp,
            items: Vec::new(),
            loc: Loc::UNKNOWN,
            strings: 0,
            own_functions: Vec::new(),
            lenders: Vec::new(),
            last_function_stamp: stamp,
            last_file: "".into(),
            errors: Vec::new(),
            tail_calls: Vec::new(),
            is_untyped: false,
        }
    }

    /// The context that types come from.
    pub fn context(&self) -> &'c Context {
        self.ctx
    }

    /// Says where in the user's source all that is built from now on comes from. The position
    /// appears in diagnostics and in `#line` directives.
    pub fn at(&mut self, file: &str, line: u32, column: u32) {
        if *self.last_file != *file {
            self.last_file = file.into();
        }
        self.loc = self.ctx.origin(Position { file: self.last_file.clone(), line, column }).into();
    }

    /// Records an error of the caller's own at the current position, to be reported with the rest.
    pub fn error(&mut self, message: impl Into<String>) {
        self.errors.push(Diagnostic::error(self.loc, message));
    }

    /// Declares a function, which can be called from then on. Unless it is external, it needs
    /// [`ModuleBuilder::define`]. Several results are returned as a struct, and
    /// [`Type::VOID`] alone is the same as none.
    #[track_caller]
    pub fn function(
        &mut self,
        name: &str,
        linkage: Linkage,
        params: &[Type],
        results: &[Type],
    ) -> Func {
        let ty = self.ctx.function(params, if results == [Type::VOID] { &[] } else { results });
        let item = self
            .checked(ty)
            .and_then(|ty| self.symbol(func::FUNC, name, linkage).map(|it| (it, ty)));
        let index = self.record(item).map(|(item, ty)| {
            self.push(item.with_attr(key::FUNCTION_TYPE, self.ctx.type_attr(ty)))
        });
        self.own_functions.extend(index.filter(|_| linkage != Linkage::External));
        Func(Handle::new(index, self.stamp))
    }

    /// Declares an external function that takes further arguments after `params`.
    #[track_caller]
    pub fn variadic_function(&mut self, name: &str, params: &[Type], results: &[Type]) -> Func {
        let function = self.function(name, Linkage::External, params, results);
        if let Ok(index) = self.function_index(function) {
            self.items[index].attrs.set(key::PLAINC_VARIADIC, self.ctx.unit_attr());
        }
        function
    }

    /// Declares an OpenCL kernel, which is public and returns nothing. It needs
    /// [`ModuleBuilder::define`], and can be translated only to OpenCL C.
    #[track_caller]
    pub fn kernel(&mut self, name: &str, params: &[Type]) -> Func {
        let function = self.function(name, Linkage::Public, params, &[]);
        if let Ok(index) = self.function_index(function) {
            self.items[index].attrs.set(key::PLAINC_KERNEL, self.ctx.unit_attr());
        }
        function
    }

    /// Gives `function` the code that `build` writes. One without results may run off its end.
    #[track_caller]
    pub fn define(&mut self, function: Func, build: impl FnOnce(&mut FunctionBuilder<'_, 'c>)) {
        let Some(index) = self.claim(function) else { return };
        self.items[index].content =
            self.build_body(Head::of(self.ctx, &self.items[index]), build).into();
    }

    /// Counts `function` as defined, and gives its place in `items`, unless that is a mistake.
    #[track_caller]
    pub(super) fn claim(&mut self, function: Func) -> Option<usize> {
        let index = self.function_index(function).and_then(|index| {
            let (item, name) = (&self.items[index], self.items[index].symbol(self.ctx));
            match (self.own_functions.binary_search(&index), item.body()) {
                (Err(_), _) => Err(format!("function '{name}' is external").into()),
                (_, Some(_)) => Err(format!("function '{name}' is already defined").into()),
                _ => Ok(index),
            }
        });
        let index = self.record(index)?;
        // The code that builds it can reach the module too.
        self.items[index].content = Body::default().into();
        Some(index)
    }

    #[track_caller]
    pub(super) fn build_body(
        &mut self,
        head: Head<'c>,
        build: impl FnOnce(&mut FunctionBuilder<'_, 'c>),
    ) -> Body {
        self.last_function_stamp = self.last_function_stamp.wrapping_add(1);
        let (stamp, outer_loc) = (self.last_function_stamp, self.loc);
        let mut builder = FunctionBuilder::new(self, head, stamp);
        build(&mut builder);
        let body = builder.finish();
        self.loc = outer_loc;
        body
    }

    /// Adds a global. It is read-only if `ty` is [const](Context::const_of).
    #[track_caller]
    pub fn global(&mut self, name: &str, linkage: Linkage, ty: Type, init: Init) -> Global {
        let item = self.global_item(name, linkage, ty);
        let index = self.record(item).map(|item| self.push(item));
        let done = index.map(|index| self.set_initial_value(index, init).map(|()| index));
        let index = match done {
            Some(done) => self.record(done),
            None => None,
        };
        Global(Handle::new(index, self.stamp))
    }

    /// Gives `global`, which was added with [`Init::Zero`], its first value. That can point to the
    /// global itself, or to one that was added after it.
    #[track_caller]
    pub fn initialise(&mut self, global: Global, init: Init) {
        let index = global.0.open(self.stamp, "the global belongs to another module");
        let done = index.and_then(|index| self.set_initial_value(index, init));
        self.record(done);
    }

    /// Defines `struct name`, and gives its type. A field can point to this or a later struct
    /// through [`Context::named_struct`].
    #[track_caller]
    pub fn structure(&mut self, name: &str, fields: &[(&str, Type)]) -> Type {
        self.define_record(self.ctx.named_struct(name), fields, Definer::Module)
    }

    /// Defines `union name`, and gives its type. Reading one field gives the bytes that were last
    /// stored through any.
    #[track_caller]
    pub fn union(&mut self, name: &str, fields: &[(&str, Type)]) -> Type {
        self.define_record(self.ctx.named_union(name), fields, Definer::Module)
    }

    /// Gives the type of a struct or union that an [included](Self::include) header defines.
    /// `spelling` is `struct tag`, `union tag` or the typedef name of a struct. `fields` are those
    /// that the module uses, in any order, with the types that the header gives them.
    #[track_caller]
    pub fn header_type(&mut self, spelling: &str, fields: &[(&str, Type)]) -> Type {
        let (ty, definer) = match spelling.split_once(' ') {
            Some(("struct", tag)) => (self.ctx.named_struct(tag), Definer::Header),
            Some(("union", tag)) => (self.ctx.named_union(tag), Definer::Header),
            _ => (self.ctx.named_struct(spelling), Definer::Typedef),
        };
        self.define_record(ty, fields, definer)
    }

    #[track_caller]
    fn define_record(&mut self, ty: Type, fields: &[(&str, Type)], definer: Definer) -> Type {
        let fields = fields.iter().map(|&(name, ty)| Field { name: name.into(), ty }).collect();
        self.record(
            self.ctx.define_record(ty, fields, definer).map_err(|error| error.to_string().into()),
        );
        ty
    }

    /// Lets every pointer in the module reach an object of any type, at any address, as in machine
    /// code. A module that converts a pointer to another type gets this unasked. Ask for it if only
    /// another module does, and passes the result to this one.
    pub fn untyped_memory(&mut self) {
        self.is_untyped = true;
    }

    /// Adds `#include "path"`. The standard headers that the C needs are added without this.
    pub fn include(&mut self, path: &str) {
        self.push(
            Item::new(emitc::INCLUDE, self.loc).with_attr(key::INCLUDE, self.ctx.string_attr(path)),
        );
    }

    /// Adds `#include <path>`, for a header such as `unistd.h`.
    pub fn include_system(&mut self, path: &str) {
        let item = Item::new(emitc::INCLUDE, self.loc)
            .with_attr(key::INCLUDE, self.ctx.string_attr(path))
            .with_attr(key::IS_STANDARD_INCLUDE, self.ctx.unit_attr());
        self.push(item);
    }

    /// The module, or the mistakes that were recorded in building it. Translating the module finds
    /// the rest, such as two symbols with one name, or a value that is not defined on every path
    /// to its uses.
    pub fn finish(mut self) -> Result<Module, Diagnostics> {
        self.check_defined();
        if self.errors.is_empty() {
            self.apply_attributes();
            self.join_tail_calls();
        }
        let Self { ctx, mut items, errors, is_untyped, .. } = self;
        if !errors.is_empty() {
            return Err(Diagnostics::new(ctx, None, errors));
        }
        for item in items.iter_mut().filter(|item| is_untyped && item.body().is_some()) {
            item.attrs.set(key::PLAINC_MAY_ALIAS, ctx.unit_attr());
        }
        // A header may define the types of what was declared before it was named.
        items.sort_by_key(|item| item.kind != emitc::INCLUDE);
        Ok(Module::new(ctx, items))
    }

    pub(super) fn check_defined(&mut self) {
        for item in self.own_functions.iter().map(|&index| &self.items[index]) {
            if item.body().is_none() {
                let message = format!("function '{}' is never defined", item.symbol(self.ctx));
                self.errors.push(Diagnostic::error(item.loc, message));
            }
        }
    }

    /// Whether the function or global at `index` is defined in another file.
    pub(super) fn is_external(&self, index: usize) -> bool {
        match self.items[index].kind {
            emitc::GLOBAL => self.items[index].has(key::EXTERN_SPECIFIER),
            _ => self.own_functions.binary_search(&index).is_err(),
        }
    }

    /// Checks that `names` can be given values together, as fields of `ty`.
    pub(super) fn check_named_fields<'n>(
        &self,
        ty: Type,
        names: impl Iterator<Item = &'n str>,
    ) -> Attempt {
        let record = self.ctx.record(self.ctx.unqualified(ty)).filter(|it| it.fields().is_some());
        let record = record.ok_or_else(|| format!("'{}' has no fields", self.ctx.show(ty)))?;
        let mut seen = FxHashSet::default();
        for name in names {
            if !seen.insert(name) {
                return Err(format!("field '{name}' is given twice").into());
            } else if record.is_union() && seen.len() > 1 {
                return Err("a union is given one field".into());
            }
        }
        Ok(())
    }

    /// The value of `attempt`, after recording its mistake if it has one.
    #[track_caller]
    #[inline]
    pub(super) fn record<T>(&mut self, attempt: Attempt<T>) -> Option<T> {
        match attempt {
            Ok(value) => return Some(value),
            Err(mistake) => self.record_mistake(mistake),
        }
        None
    }

    #[cold]
    #[track_caller]
    fn record_mistake(&mut self, mistake: Mistake) {
        match mistake {
            Mistake::New(message) => {
                let note = format!("the builder was called from {}", Location::caller());
                self.errors.push(Diagnostic::error(self.loc, message).note(note));
            }
            Mistake::Earlier if self.errors.is_empty() => {
                self.error("a handle comes from a failed call of another builder");
            }
            Mistake::Earlier => {}
        }
    }

    pub(super) fn checked(&self, ty: Type) -> Attempt<Type> {
        self.ctx.check_type(ty).map(|()| ty).map_err(|error| error.to_string().into())
    }

    /// The function or global `handle`. `what` says what is wrong if it is not this module's.
    pub(super) fn item(&self, handle: Handle<usize>, what: &str) -> Attempt<&Item> {
        let lender = self
            .lenders
            .iter()
            .find(|it| matches!(handle, Handle::Made(_, maker) if maker == it.stamp));
        let (stamp, items) = lender.map_or((self.stamp, &self.items), |it| (it.stamp, &it.items));
        Ok(&items[handle.open(stamp, what)?])
    }

    fn function_index(&self, function: Func) -> Attempt<usize> {
        function.0.open(self.stamp, "the function belongs to another module")
    }

    /// The name and type of `global`.
    pub(super) fn open_global(&self, global: Global) -> Attempt<(Name, Type)> {
        let item = self.item(global.0, "the global belongs to another module")?;
        Ok(item.name.zip(item.ty(self.ctx)).ok_or("that is not a global")?)
    }

    fn push(&mut self, item: Item) -> usize {
        self.items.push(item);
        self.items.len() - 1
    }

    fn symbol(&self, kind: OpKind, name: &str, linkage: Linkage) -> Attempt<Item> {
        if name.is_empty() {
            return Err("a function or global needs a name".into());
        }
        let is_public = linkage == Linkage::Public || kind == emitc::GLOBAL;
        let visibility = if is_public { Visibility::Public } else { Visibility::Private };
        let item = Item::new(kind, self.loc).named(self.ctx.name(name), visibility);
        Ok(match linkage {
            Linkage::Public => item.with_attr(key::PLAINC_EXACT_NAME, self.ctx.unit_attr()),
            _ => item,
        })
    }

    fn global_item(&self, name: &str, linkage: Linkage, ty: Type) -> Attempt<Item> {
        let (ctx, ty) = (self.ctx, self.checked(ty)?);
        let mut item = self.symbol(emitc::GLOBAL, name, linkage)?;
        item.attrs.set(key::TYPE, ctx.type_attr(ty));
        match linkage {
            Linkage::Public => {}
            Linkage::Private => item.attrs.set(key::STATIC_SPECIFIER, ctx.unit_attr()),
            Linkage::External => item.attrs.set(key::EXTERN_SPECIFIER, ctx.unit_attr()),
        }
        Ok(item)
    }
}

/// The type of the field `name` of `owner`.
pub(super) fn field_type(owner: &Struct, name: &str) -> Attempt<Type> {
    let missing = || format!("{} '{}' has no field '{name}'", owner.keyword(), owner.name);
    Ok(owner.field(name).ok_or_else(missing)?.ty)
}
