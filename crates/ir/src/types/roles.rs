//! Where C and OpenCL C let each type stand.

use rustc_hash::FxHashSet;

use super::c::{AddressSpace, Atomic, BlockPointer, CFunction, Struct, UnsizedArray};
use super::emitc::{Array, Opaque};
use super::opencl::{Builtin, Image, Pipe};
use crate::{Context, Language, OpenClVersion, Type};

/// What a type is the type of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A function's parameter.
    Parameter,
    /// A parameter of an OpenCL kernel.
    KernelParameter,
    /// A function's result.
    Result,
    /// A variable in a function.
    Local,
    /// A value that is copied from one place to another.
    Copied,
    /// A variable that is defined outside any function.
    Global,
    /// A field of a struct.
    Field,
    /// What a pointer points to, or an array holds.
    Pointee,
}

impl Role {
    fn describe(self) -> &'static str {
        match self {
            Self::Parameter => "a parameter",
            Self::KernelParameter => "a kernel's parameter",
            Self::Result => "a result",
            Self::Local => "a local variable",
            Self::Copied => "a value that is copied",
            Self::Global => "a global variable",
            Self::Field => "a field",
            Self::Pointee => "a pointee or an array element",
        }
    }
}

impl Context {
    /// Says why `ty` cannot have `role` in `language`, if it cannot. Whether it has a spelling
    /// there is for [`Context::c_form`] to say.
    pub fn check_role(&self, ty: Type, role: Role, language: Language) -> Result<(), String> {
        let refuse = |name: &str, advice: &str| {
            let (role, ty) = (role.describe(), self.show(ty));
            Err(format!("in {name}, {role} cannot have type '{ty}'{advice}"))
        };
        if !fits_c(self, self.unqualified(ty), role) {
            return refuse("C", "");
        }
        let Language::OpenCl(version) = language else { return Ok(()) };
        let element = element(self, ty);
        if !fits_opencl(self, self.unqualified(element), role) {
            return refuse("OpenCL C", "");
        }
        // A parameter that is declared as an array is a pointer.
        let decays = element != ty && matches!(role, Role::Parameter | Role::KernelParameter);
        if !decays && !fits_space(self.qualifiers(element).space, role) {
            return refuse("OpenCL C", ", which is in the wrong address space");
        }
        match role {
            Role::KernelParameter => {
                check_kernel_parameter(self, ty, version).or_else(|why| refuse("OpenCL C", why))
            }
            _ => Ok(()),
        }
    }

    /// Says why `language` cannot cast the pointer `from` to the pointer `to`, if it cannot: in
    /// OpenCL C, only the generic address space overlaps others.
    pub fn check_pointer_cast(
        &self,
        from: Type,
        to: Type,
        language: Language,
    ) -> Result<(), String> {
        use AddressSpace::{Constant, Generic, Private, Unstated};
        let Language::OpenCl(version) = language else { return Ok(()) };
        let space = |pointer| {
            // Opaque text may name a space of its own.
            let pointee = element(self, self.pointee(pointer)?);
            match self.qualifiers(pointee).space {
                Unstated if self.is::<Opaque>(self.unqualified(pointee)) => None,
                Unstated if version == OpenClVersion::V1_2 => Some(Private),
                Unstated => Some(Generic),
                stated => Some(stated),
            }
        };
        let (Some(old), Some(new)) = (space(from), space(to)) else { return Ok(()) };
        if old == new || [old, new].contains(&Generic) && ![old, new].contains(&Constant) {
            return Ok(());
        }
        let [old, new] = [old, new].map(|space| space.name().unwrap_or_default());
        Err(format!("OpenCL C cannot cast a pointer to __{old} memory to one to __{new} memory"))
    }
}

/// What `ty` holds in the end if it is an array, and otherwise `ty`.
fn element(ctx: &Context, ty: Type) -> Type {
    let ty = ctx.get::<UnsizedArray>(ty).map_or(ty, |array| array.0);
    ctx.get::<Array>(ty).map_or(ty, |array| array.element)
}

fn fits_c(ctx: &Context, ty: Type, role: Role) -> bool {
    use Role::*;
    match ty {
        Type::VOID => matches!(role, Result | Pointee),
        _ if ctx.is::<CFunction>(ty) => role == Pointee,
        _ if ctx.is::<UnsizedArray>(ty) => {
            matches!(role, Parameter | KernelParameter | Field | Pointee)
        }
        _ => true,
    }
}

fn fits_opencl(ctx: &Context, ty: Type, role: Role) -> bool {
    use Role::*;
    match ctx.get(ty) {
        Some(Builtin::Sampler) => matches!(role, Parameter | KernelParameter | Local | Global),
        Some(Builtin::Event) => !matches!(role, KernelParameter | Global | Field),
        Some(Builtin::AtomicFlag) => role != Copied,
        _ if ctx.is::<Image>(ty) || ctx.is::<Pipe>(ty) => {
            matches!(role, Parameter | KernelParameter)
        }
        _ if ctx.is::<BlockPointer>(ty) => role == Local,
        _ if ctx.is::<Atomic>(ty) => role != Copied,
        _ => true,
    }
}

fn fits_space(space: AddressSpace, role: Role) -> bool {
    use AddressSpace::*;
    match role {
        Role::Parameter | Role::KernelParameter => matches!(space, Unstated | Private),
        Role::Local => !matches!(space, Global | Generic),
        Role::Global => matches!(space, Unstated | Global | Constant),
        Role::Field => space == Unstated,
        // These lose their qualifiers, or may have any.
        Role::Result | Role::Copied | Role::Pointee => true,
    }
}

/// The host and the device must agree on the size and the meaning of what a kernel is given.
fn check_kernel_parameter(
    ctx: &Context,
    ty: Type,
    version: OpenClVersion,
) -> Result<(), &'static str> {
    use AddressSpace::{Constant, Global, Local};
    let is_old = version == OpenClVersion::V1_2;
    let decayed = Some(element(ctx, ty)).filter(|&element| element != ty);
    let mut pointee = ctx.pointee(ty).or(decayed);
    let mut pending = if pointee.is_none() { vec![ty] } else { Vec::new() };
    while let Some(target) = pointee.map(|it| element(ctx, it)) {
        pointee = ctx.pointee(target);
        if !matches!(ctx.qualifiers(target).space, Global | Constant | Local) {
            return Err(": it must point to global, constant or local memory");
        } else if is_old && pointee.is_some() {
            return Err(": a pointer to a pointer needs version 2.0");
        }
    }
    let mut seen = FxHashSet::default();
    while let Some(part) = pending.pop() {
        let part = ctx.unqualified(element(ctx, part));
        let is_size = ctx.is_integer(part) && ctx.bit_width(part).is_none();
        if is_size || part == Type::F16 || ctx.bit_width(part) == Some(1) {
            return Err(": it cannot be or hold a bool, a half or a size");
        } else if is_old && ctx.pointee(part).is_some() {
            return Err(": a struct that holds a pointer needs version 2.0");
        } else if let Some(fields) = ctx.record(part).and_then(Struct::fields)
            && seen.insert(part)
        {
            pending.extend(fields.iter().map(|field| field.ty));
        }
    }
    Ok(())
}
