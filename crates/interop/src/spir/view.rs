//! How SPIR sees the outermost layer of a type, and what it calls the types that have no parts.

use plainc_ir::types::builtin::Vector;
use plainc_ir::types::c::{AddressSpace, Atomic, BlockPointer, CFunction, Struct, is_identifier};
use plainc_ir::types::opencl::{Access, Builtin, Image, ImageShape, Pipe, VECTOR_LANES};
use plainc_ir::{Context, Type};

use super::{NAME_BYTES, Version};
use crate::plain_integer;

/// A type that never enters the list of substitutions.
pub(super) struct Scalar {
    pub ty: Type,
    pub readable: &'static str,
    pub code: &'static str,
}

const fn scalar(ty: Type, readable: &'static str, code: &'static str) -> Scalar {
    Scalar { ty, readable, code }
}

pub(super) static SCALARS: [Scalar; 17] = [
    scalar(Type::U8, "uchar", "h"),
    scalar(Type::I8, "char", "c"),
    scalar(Type::U16, "ushort", "t"),
    scalar(Type::I16, "short", "s"),
    scalar(Type::U32, "uint", "j"),
    scalar(Type::I32, "int", "i"),
    scalar(Type::U64, "ulong", "m"),
    scalar(Type::I64, "long", "l"),
    scalar(Type::F16, "half", "Dh"),
    scalar(Type::F32, "float", "f"),
    scalar(Type::F64, "double", "d"),
    scalar(Type::I1, "bool", "b"),
    scalar(Type::VOID, "void", "v"),
    scalar(Type::SIZE_T, "size_t", "m"),
    scalar(Type::PTRDIFF_T, "ptrdiff_t", "l"),
    scalar(Type::SIZE_T, "uintptr_t", "m"),
    scalar(Type::PTRDIFF_T, "intptr_t", "l"),
];

/// The scalars that vectors are made of.
pub(super) fn numbers() -> impl Iterator<Item = &'static Scalar> {
    SCALARS.iter().take_while(|scalar| scalar.ty != Type::I1)
}

/// The address spaces that show in a mangled name.
pub(super) const SPACE_CODES: [(AddressSpace, &str); 4] = [
    (AddressSpace::Global, "U3AS1"),
    (AddressSpace::Constant, "U3AS2"),
    (AddressSpace::Local, "U3AS3"),
    (AddressSpace::Generic, "U3AS4"),
];

/// The outermost layer of a type, without its qualifiers.
pub(super) enum View<'c> {
    Scalar(&'static Scalar),
    Builtin(Builtin),
    Image(Image),
    Pipe(Pipe),
    Vector(&'static Scalar, i64),
    Struct(&'c str),
    Atomic(Type),
    /// The pointee, with its qualifiers.
    Pointer(Type),
    /// The parameters, and whether `...` follows them.
    Block(&'c [Type], bool),
}

impl<'c> View<'c> {
    /// The view of `ty`, or what SPIR would lose of it.
    pub fn of(ctx: &'c Context, ty: Type) -> Result<Self, String> {
        let ty = plain_integer(ctx, ctx.unqualified(ty));
        let lost = |what: &str| format!("{what} '{}'", ctx.show(ty));
        if let Some(scalar) = SCALARS.iter().find(|scalar| scalar.ty == ty) {
            Ok(Self::Scalar(scalar))
        } else if let Some(pointee) = ctx.pointee(ty) {
            Ok(Self::Pointer(pointee))
        } else if let Some(Vector { shape, element }) = ctx.get(ty) {
            let element = plain_integer(ctx, *element);
            match (numbers().find(|number| number.ty == element), &shape[..]) {
                (None, _) => Err(lost("the element type of")),
                (Some(number), &[lanes]) if VECTOR_LANES.contains(&lanes) => {
                    Ok(Self::Vector(number, lanes))
                }
                _ => Err(lost("the shape of")),
            }
        } else if let Some(Struct { name, .. }) = ctx.get(ty) {
            check_name(name).map(|()| Self::Struct(name)).map_err(|_| lost("the tag of"))
        } else if let Some(BlockPointer(function)) = ctx.get(ty) {
            match ctx.get(*function) {
                Some(CFunction { result: Type::VOID, params: Some(params), variadic }) => {
                    Ok(Self::Block(params, *variadic))
                }
                Some(CFunction { params: Some(_), .. }) => Err(lost("the result of")),
                _ => Err(lost("the lack of a prototype in")),
            }
        } else {
            let view = ctx.get::<Atomic>(ty).map(|atomic| Self::Atomic(atomic.0));
            view.or_else(|| ctx.get(ty).copied().map(Self::Builtin))
                .or_else(|| ctx.get(ty).copied().map(Self::Image))
                .or_else(|| ctx.get(ty).copied().map(Self::Pipe))
                .ok_or_else(|| lost("the type"))
        }
    }
}

/// Says why `name` cannot be that of a function or a struct.
pub(super) fn check_name(name: &str) -> Result<(), String> {
    if name.len() > NAME_BYTES {
        Err(format!("the length of a name is past the limit of {NAME_BYTES} bytes"))
    } else if is_identifier(name) {
        Ok(())
    } else {
        Err(format!("{} is not an identifier", crate::excerpt(name)))
    }
}

/// What a built-in type is to the mangler.
pub(super) enum BuiltinCode {
    /// A type of its own, with this name.
    Named(&'static str),
    /// A typedef of this type.
    Alias(Type),
}

pub(super) fn builtin_code(ctx: &Context, builtin: Builtin) -> BuiltinCode {
    use BuiltinCode::{Alias, Named};
    match builtin {
        Builtin::Event => Named("ocl_event"),
        Builtin::Sampler => Named("ocl_sampler"),
        Builtin::ReserveId => Named("ocl_reserveid"),
        Builtin::Queue => Named("ocl_queue"),
        Builtin::ClkEvent => Named("ocl_clkevent"),
        Builtin::NdRange | Builtin::MemoryOrder | Builtin::MemoryScope => Named(builtin.name()),
        Builtin::KernelEnqueueFlags | Builtin::ProfilingInfo => Alias(Type::I32),
        Builtin::MemFenceFlags => Alias(Type::U32),
        Builtin::AtomicFlag => Alias(ctx.atomic(Type::I32)),
    }
}

pub(super) fn builtin_version(builtin: Builtin) -> Version {
    use Builtin::{AtomicFlag, ClkEvent, NdRange, Queue, ReserveId};
    match builtin {
        ReserveId | Queue | NdRange | ClkEvent | AtomicFlag => Version::V2_0,
        _ => Version::V1_2,
    }
}

pub(super) fn access_suffix(access: Access) -> &'static str {
    match access {
        Access::ReadOnly => "_ro",
        Access::WriteOnly => "_wo",
        Access::ReadWrite => "_rw",
    }
}

/// Splits `image2d_ro` or `pipe_wo` into what it names and its access.
pub(super) fn split_access(stem: &str) -> Option<(&str, Access)> {
    let split = |&access| Some((stem.strip_suffix(access_suffix(access))?, access));
    Access::ALL.iter().find_map(split)
}

/// `image2d_ro`: what an image's readable and mangled names have in common.
pub(super) fn image_stem(image: Image) -> String {
    [image.shape.name(), access_suffix(image.access)].concat()
}

/// The image that has this [`image_stem`].
pub(super) fn image_with_stem(ctx: &Context, stem: &str) -> Option<Type> {
    let (shape, access) = split_access(stem)?;
    Some(ctx.opencl_image(ImageShape::named(shape)?, access))
}
