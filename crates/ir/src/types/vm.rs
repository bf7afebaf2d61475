//! The types of IREE's VM dialect. They have no C spelling: lowering replaces them.

use super::emitc::wrapper_text_form;
use super::{AbstractType, Param, Part, TextForm, TypeDef};
use crate::{Context, Type, TypeError};

/// `!vm.buffer`: a ref to bytes.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct Buffer;

impl TypeDef for Buffer {
    const DIALECT: &'static str = "vm";
    const NAME: &'static str = "buffer";
}

/// `!vm.list<T>`: a ref to a list, with its element type. `None` is the variant list `!vm.list<?>`.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct List(pub Option<Type>);

impl TypeDef for List {
    const DIALECT: &'static str = "vm";
    const NAME: &'static str = "list";

    fn parts(&self) -> Vec<Part> {
        self.0.into_iter().map(Part::Type).collect()
    }

    fn check(&self, ctx: &Context) -> Result<(), String> {
        let is_number = |ty| matches!(ctx.bit_width(ty), Some(8 | 16 | 32 | 64));
        match self.0 {
            Some(ty) if !is_number(ty) && !ctx.is_vm_ref(ty) => {
                Err(format!("a list cannot hold '{}'", ctx.show(ty)))
            }
            _ => Ok(()),
        }
    }
}

impl TextForm for List {
    fn params(&self) -> Vec<Param> {
        vec![self.0.map_or_else(wildcard, Param::Type)]
    }

    fn from_params(ctx: &Context, params: &[Param]) -> Result<Type, TypeError> {
        ctx.ty(Self(match params {
            [param] if *param == wildcard() => None,
            [Param::Foreign(_)] => Some(Ref::from_params(ctx, params)?),
            [element] => Some(element.as_type()?),
            _ => return Err("'!vm.list' takes an element type or '?'".into()),
        }))
    }
}

/// `!vm.ref<!hal.buffer>`: a ref to an object of the host's, by the name of its type, here
/// `hal.buffer`. `None` is `!vm.ref<?>`, a ref to anything.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Ref(pub Option<String>);

impl TypeDef for Ref {
    const DIALECT: &'static str = "vm";
    const NAME: &'static str = "ref";
}

impl TextForm for Ref {
    fn params(&self) -> Vec<Param> {
        vec![self.0.as_ref().map_or_else(wildcard, |name| Param::Foreign(format!("!{name}")))]
    }

    fn from_params(ctx: &Context, params: &[Param]) -> Result<Type, TypeError> {
        match params {
            [param] if *param == wildcard() => Ok(Type::VM_ANY_REF),
            [Param::Type(ty)] if ctx.is_vm_ref(*ty) => Ok(*ty),
            [Param::Foreign(text)] => ctx.ty(Self(Some(text.trim_start_matches('!').into()))),
            _ => Err("'!vm.ref' takes a ref type, such as '!hal.buffer', or '?'".into()),
        }
    }
}

/// `!util.ptr<T>`: the address of a global.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct GlobalPointer(pub Type);

impl TypeDef for GlobalPointer {
    const DIALECT: &'static str = "util";
    const NAME: &'static str = "ptr";

    fn parts(&self) -> Vec<Part> {
        vec![Part::Type(self.0)]
    }
}

wrapper_text_form!(GlobalPointer);

fn wildcard() -> Param {
    Param::Word("?".into())
}

pub(super) fn register(ctx: &mut Context) {
    ctx.register(AbstractType::<Buffer>::singleton());
    ctx.register(AbstractType::<List>::parametric().with_text_form());
    ctx.register(AbstractType::<Ref>::parametric().with_text_form());
    ctx.register(AbstractType::<GlobalPointer>::parametric().with_text_form());
}

impl Context {
    /// Whether a value of type `ty` is a counted reference: a buffer, a list or a host object.
    pub fn is_vm_ref(&self, ty: Type) -> bool {
        match ty {
            Type::VM_BUFFER | Type::VM_ANY_REF => true,
            _ => !ty.is_common() && (self.is::<Ref>(ty) || self.is::<List>(ty)),
        }
    }
}
