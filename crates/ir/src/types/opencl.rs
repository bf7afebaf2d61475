//! The types that OpenCL C builds in, as the dialect `opencl`.

use std::fmt::Display;

use super::builtin::Vector;
use super::c::register_spelled;
use super::{CForm, CSpelling, Param, Part, TextForm, TypeDef};
use crate::OpenClVersion::{V1_2, V2_0, V3_0};
use crate::{Context, Language, OpenClVersion, Type, TypeError};

/// Declares an enum whose variants stand for words of OpenCL C.
macro_rules! keywords {
    ($(#[$doc:meta])* $name:ident { $($variant:ident $word:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name {
            $(#[doc = concat!("`", $word, "`.")] $variant,)*
        }

        impl $name {
            /// Every variant.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The variant's word.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $word,)* }
            }

            /// The variant that has the word `name`.
            pub fn named(name: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|variant| variant.name() == name)
            }

            fn from_param(param: &Param) -> Result<Self, TypeError> {
                let found = if let Param::Word(word) = param { Self::named(word) } else { None };
                found.ok_or_else(|| format!("expected one of {}", [$($word),*].join(", ")).into())
            }
        }
    };
}

keywords! {
    /// `!opencl.builtin<event_t>`: a built-in type that has no parameters.
    Builtin {
        Event "event_t",
        Sampler "sampler_t",
        MemFenceFlags "cl_mem_fence_flags",
        ReserveId "reserve_id_t",
        Queue "queue_t",
        NdRange "ndrange_t",
        ClkEvent "clk_event_t",
        KernelEnqueueFlags "kernel_enqueue_flags_t",
        ProfilingInfo "clk_profiling_info",
        MemoryOrder "memory_order",
        MemoryScope "memory_scope",
        AtomicFlag "atomic_flag",
    }
}

keywords! {
    /// What a kernel may do with an image or a pipe.
    Access {
        ReadOnly "read_only",
        WriteOnly "write_only",
        ReadWrite "read_write",
    }
}

keywords! {
    /// The kinds of image. Each one's type name is its word and `_t`.
    ImageShape {
        Line "image1d",
        LineArray "image1d_array",
        LineBuffer "image1d_buffer",
        Plane "image2d",
        PlaneArray "image2d_array",
        Depth "image2d_depth",
        DepthArray "image2d_array_depth",
        Msaa "image2d_msaa",
        MsaaArray "image2d_array_msaa",
        MsaaDepth "image2d_msaa_depth",
        MsaaDepthArray "image2d_array_msaa_depth",
        Volume "image3d",
    }
}

impl TypeDef for Builtin {
    const DIALECT: &'static str = "opencl";
    const NAME: &'static str = "builtin";
}

impl TextForm for Builtin {
    fn params(&self) -> Vec<Param> {
        vec![Param::Word(self.name().into())]
    }

    fn from_params(ctx: &Context, params: &[Param]) -> Result<Type, TypeError> {
        let [name] = params else { return Err("expected a name, such as event_t".into()) };
        ctx.ty(Self::from_param(name)?)
    }
}

impl CSpelling for Builtin {
    fn c_form(&self, _: &Context, language: Language) -> Result<CForm, String> {
        let is_old = matches!(self, Self::Event | Self::Sampler | Self::MemFenceFlags);
        require(language, if is_old { V1_2 } else { V2_0 }, format_args!("'{}'", self.name()))?;
        Ok(CForm::named(self.name()))
    }
}

/// `!opencl.image<image2d, read_only>`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Image {
    /// The kind of image.
    pub shape: ImageShape,
    /// Its access qualifier.
    pub access: Access,
}

impl Image {
    /// The extension that must be enabled before the type is used in `language`.
    fn extension(self, language: Language) -> Option<&'static str> {
        use ImageShape::*;
        match self.shape {
            Msaa | MsaaArray | MsaaDepth | MsaaDepthArray => Some("cl_khr_gl_msaa_sharing"),
            Depth | DepthArray if language == Language::OpenCl(V1_2) => Some("cl_khr_depth_images"),
            Volume if self.access != Access::ReadOnly => Some("cl_khr_3d_image_writes"),
            _ => None,
        }
    }
}

impl TypeDef for Image {
    const DIALECT: &'static str = "opencl";
    const NAME: &'static str = "image";
}

impl TextForm for Image {
    fn params(&self) -> Vec<Param> {
        vec![Param::Word(self.shape.name().into()), Param::Word(self.access.name().into())]
    }

    fn from_params(ctx: &Context, params: &[Param]) -> Result<Type, TypeError> {
        let [shape, access] = params else {
            return Err("expected a shape and an access, as in 'image2d, read_only'".into());
        };
        ctx.ty(Self { shape: ImageShape::from_param(shape)?, access: Access::from_param(access)? })
    }
}

impl CSpelling for Image {
    fn c_form(&self, _: &Context, language: Language) -> Result<CForm, String> {
        let spelling = format!("__{} {}_t", self.access.name(), self.shape.name());
        let since = if self.access == Access::ReadWrite { V2_0 } else { V1_2 };
        require(language, since, format_args!("'{spelling}'"))?;
        Ok(with_extensions(spelling, self.extension(language).as_slice()))
    }
}

/// `!opencl.pipe<i32, read_only>`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pipe {
    /// What it carries: a number or a vector.
    pub packet: Type,
    /// The end of it that is held.
    pub access: Access,
}

impl TypeDef for Pipe {
    const DIALECT: &'static str = "opencl";
    const NAME: &'static str = "pipe";

    fn parts(&self) -> Vec<Part> {
        vec![Part::Type(self.packet)]
    }

    fn check(&self, ctx: &Context) -> Result<(), String> {
        if self.access == Access::ReadWrite {
            Err("a pipe is read_only or write_only".into())
        } else if number_name(ctx, self.packet).is_none() {
            Err(format!("a pipe carries numbers or vectors, not '{}'", ctx.show(self.packet)))
        } else {
            Ok(())
        }
    }
}

impl TextForm for Pipe {
    fn params(&self) -> Vec<Param> {
        vec![Param::Type(self.packet), Param::Word(self.access.name().into())]
    }

    fn from_params(ctx: &Context, params: &[Param]) -> Result<Type, TypeError> {
        let [packet, access] = params else {
            return Err("expected a packet type and an access, as in 'i32, read_only'".into());
        };
        ctx.ty(Self { packet: packet.as_type()?, access: Access::from_param(access)? })
    }
}

impl CSpelling for Pipe {
    fn c_form(&self, ctx: &Context, language: Language) -> Result<CForm, String> {
        require(language, V2_0, "a pipe")?;
        let packet = number_name(ctx, self.packet).unwrap_or_default();
        Ok(CForm::named(format!("__{} pipe {packet}", self.access.name())))
    }
}

/// `atomic_int` and its kin, which OpenCL C has in place of `_Atomic`.
pub(super) fn atomic_form(ctx: &Context, value: Type, language: Language) -> Result<CForm, String> {
    const WIDE: &[&str] = &["cl_khr_int64_base_atomics", "cl_khr_int64_extended_atomics"];
    require(language, V2_0, "an atomic type")?;
    let (name, extensions): (&str, &[&str]) = match value {
        Type::I32 | Type::SI32 => ("int", &[]),
        Type::U32 => ("uint", &[]),
        Type::F32 => ("float", &[]),
        Type::F16 => ("half", &["cl_khr_fp16"]),
        Type::I64 | Type::SI64 => ("long", WIDE),
        Type::U64 => ("ulong", WIDE),
        Type::F64 => ("double", &["cl_khr_fp64", WIDE[0], WIDE[1]]),
        Type::INDEX | Type::SIZE_T => ("size_t", WIDE),
        Type::SSIZE_T | Type::PTRDIFF_T => ("ptrdiff_t", WIDE),
        _ => return Err(format!("OpenCL C has no atomic '{}'", ctx.show(value))),
    };
    Ok(with_extensions(format!("atomic_{name}"), extensions))
}

/// A type that can be used once `extensions` are enabled.
fn with_extensions(spelling: String, extensions: &[&str]) -> CForm {
    let enable = |name| format!("#pragma OPENCL EXTENSION {name} : enable\n");
    let definition = (!extensions.is_empty()).then(|| extensions.iter().map(enable).collect());
    CForm::Named { spelling: spelling.into(), header: None, definition }
}

/// How many lanes a vector may have in OpenCL C.
pub const VECTOR_LANES: [i64; 5] = [2, 3, 4, 8, 16];

/// OpenCL C's name for a number of fixed width or a vector of them: `uint`, `float4`.
fn number_name(ctx: &Context, ty: Type) -> Option<String> {
    let (element, lanes) = match ctx.get::<Vector>(ty).map(|it| (it.element, &it.shape[..])) {
        None => (ty, String::new()),
        Some((element, [lanes])) if VECTOR_LANES.contains(lanes) => (element, lanes.to_string()),
        Some(_) => return None,
    };
    ctx.bit_width(element).filter(|&width| width > 1)?;
    match ctx.c_form(element, Language::OpenCl(V2_0)) {
        Ok(CForm::Named { spelling, .. }) => Some(format!("{spelling}{lanes}")),
        _ => None,
    }
}

/// Refuses `what` unless `language` is OpenCL C of the version `since` or later.
pub(super) fn require(
    language: Language,
    since: OpenClVersion,
    what: impl Display,
) -> Result<(), String> {
    let number = |version| match version {
        V1_2 => "1.2",
        V2_0 => "2.0",
        V3_0 => "3.0",
    };
    match language {
        Language::OpenCl(version) if version >= since => Ok(()),
        Language::OpenCl(version) => {
            Err(format!("{what} needs OpenCL C {}, not {}", number(since), number(version)))
        }
        _ => Err(format!("{what} exists only in OpenCL C; use --lang opencl")),
    }
}

pub(super) fn register(ctx: &mut Context) {
    register_spelled::<Builtin>(ctx);
    register_spelled::<Image>(ctx);
    register_spelled::<Pipe>(ctx);
}

impl Context {
    /// One of OpenCL's built-in types that have no parameters.
    pub fn opencl_builtin(&self, builtin: Builtin) -> Type {
        self.intern(builtin)
    }

    /// An OpenCL image.
    pub fn opencl_image(&self, shape: ImageShape, access: Access) -> Type {
        self.intern(Image { shape, access })
    }

    /// One end of an OpenCL pipe of `packet`s.
    pub fn opencl_pipe(&self, packet: Type, access: Access) -> Type {
        self.intern(Pipe { packet, access })
    }
}
