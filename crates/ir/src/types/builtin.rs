//! MLIR's builtin types. Their text is part of MLIR's grammar, so they need no [`TextForm`].
//!
//! [`TextForm`]: super::TextForm

use super::{AbstractType, CForm, CSpelling, DYNAMIC, Part, TypeDef, emitc};
use crate::{Attr, Context, Language, Type};

/// `i32`, `si8`, `ui64` and so on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Integer {
    /// The width in bits.
    pub width: u32,
    /// The sign. A signless integer is a signed one in C.
    pub signedness: Signedness,
}

/// Whether an integer type says how to read its top bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Signedness {
    /// `iN`.
    Signless,
    /// `siN`.
    Signed,
    /// `uiN`.
    Unsigned,
}

/// `index`, which is `size_t` in C.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct Index;

/// `f32`, `bf16`, `f8E5M2` and so on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Float {
    /// The keyword.
    pub name: &'static str,
    /// The width in bits.
    pub width: u32,
}

impl Float {
    /// The float type that has this keyword.
    pub fn named(keyword: &str) -> Option<Self> {
        #[rustfmt::skip]
        const ALL: [(&str, u32); 19] = [
            ("f16", 16), ("bf16", 16), ("f32", 32), ("f64", 64), ("f80", 80), ("f128", 128),
            ("tf32", 19), ("f8E5M2", 8), ("f8E4M3", 8), ("f8E4M3FN", 8), ("f8E5M2FNUZ", 8),
            ("f8E4M3FNUZ", 8), ("f8E4M3B11FNUZ", 8), ("f8E3M4", 8), ("f8E8M0FNU", 8),
            ("f8E5M3FNU", 8), ("f6E2M3FN", 6), ("f6E3M2FN", 6), ("f4E2M1FN", 4),
        ];
        ALL.into_iter().find(|row| row.0 == keyword).map(|(name, width)| Self { name, width })
    }
}

/// `none`.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct NoneType;

/// `(inputs) -> results`. A value of this type is a function pointer in C.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Function {
    /// The parameter types.
    pub inputs: Vec<Type>,
    /// The result types.
    pub results: Vec<Type>,
}

/// `tuple<...>`.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Tuple(pub Vec<Type>);

/// `complex<...>`.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Complex(pub Type);

/// `tensor<...>`.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Tensor {
    /// The dimensions, or `None` if even the rank is unknown.
    pub shape: Option<Vec<i64>>,
    /// The element type.
    pub element: Type,
    /// The encoding attribute.
    pub encoding: Option<Attr>,
}

/// `vector<...>`.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Vector {
    /// The dimensions.
    pub shape: Vec<i64>,
    /// The element type.
    pub element: Type,
}

/// `memref<...>`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct MemRef {
    /// The dimensions, or `None` if even the rank is unknown.
    pub shape: Option<Vec<i64>>,
    /// The element type.
    pub element: Type,
    /// A strided layout or an affine map; `None` for the identity layout.
    pub layout: Option<Attr>,
    /// The memory space.
    pub space: Option<Attr>,
}

/// A type of a dialect that is not registered, as its text. It may be carried along in an
/// attribute, but no value has it.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Foreign(pub String);

macro_rules! builtin_types {
    ($($storage:ident $name:literal $(|$this:ident| $parts:expr)?;)*) => {$(
        impl TypeDef for $storage {
            const DIALECT: &'static str = "builtin";
            const NAME: &'static str = $name;
            $(fn parts(&self) -> Vec<Part> {
                let $this = self;
                $parts
            })?
        }
    )*};
}

builtin_types! {
    Integer "integer";
    Index "index";
    Float "float";
    NoneType "none";
    Foreign "foreign";
    Function "function" |it| it.inputs.iter().chain(&it.results).copied().map(Part::Type).collect();
    Tuple "tuple" |it| it.0.iter().copied().map(Part::Type).collect();
    Complex "complex" |it| vec![Part::Type(it.0)];
    Tensor "tensor" |it| element_and(it.element, &[it.encoding]);
    Vector "vector" |it| element_and(it.element, &[]);
    MemRef "memref" |it| element_and(it.element, &[it.layout, it.space]);
}

fn element_and(element: Type, attrs: &[Option<Attr>]) -> Vec<Part> {
    attrs.iter().flatten().copied().map(Part::Attr).chain([Part::Type(element)]).collect()
}

impl CSpelling for Integer {
    fn c_form(&self, _: &Context, language: Language) -> Result<CForm, String> {
        let [c, opencl] = match (self.width, self.signedness == Signedness::Unsigned) {
            (1, _) if language == Language::C => {
                return Ok(CForm::from_header("bool", "stdbool.h"));
            }
            (1, _) => return Ok(CForm::named("bool")),
            (8, false) => ["int8_t", "char"],
            (8, true) => ["uint8_t", "uchar"],
            (16, false) => ["int16_t", "short"],
            (16, true) => ["uint16_t", "ushort"],
            (32, false) => ["int32_t", "int"],
            (32, true) => ["uint32_t", "uint"],
            (64, false) => ["int64_t", "long"],
            (64, true) => ["uint64_t", "ulong"],
            (width, _) => return Err(format!("C has no integer type of {width} bits")),
        };
        Ok(match language {
            Language::OpenCl(_) => CForm::named(opencl),
            Language::C | Language::Cpp => CForm::from_header(c, "stdint.h"),
        })
    }
}

impl CSpelling for Index {
    fn c_form(&self, _: &Context, _: Language) -> Result<CForm, String> {
        Ok(CForm::Same(Type::SIZE_T))
    }
}

impl CSpelling for Float {
    fn c_form(&self, _: &Context, language: Language) -> Result<CForm, String> {
        let opencl = matches!(language, Language::OpenCl(_));
        Ok(CForm::named(match self.name {
            "f32" => "float",
            "f64" => "double",
            "f16" if opencl => "half",
            "f16" => "_Float16",
            "bf16" if !opencl => "__bf16",
            other => return Err(format!("the float type '{other}' has no spelling in C")),
        }))
    }
}

impl CSpelling for Function {
    fn c_form(&self, ctx: &Context, _: Language) -> Result<CForm, String> {
        let result = match self.results[..] {
            [] => Type::VOID,
            [result] => result,
            _ => ctx.intern(Tuple(self.results.clone())),
        };
        Ok(CForm::Pointer(ctx.c_function(result, self.inputs.clone(), false)))
    }
}

impl CSpelling for Tuple {
    fn c_form(&self, _: &Context, _: Language) -> Result<CForm, String> {
        let types = self.0.clone();
        Ok(CForm::Template { name: "std::tuple", header: Some("tuple"), types, numbers: vec![] })
    }
}

impl CSpelling for Tensor {
    fn c_form(&self, ctx: &Context, _: Language) -> Result<CForm, String> {
        let numbers = self.shape.clone().filter(|shape| !shape.contains(&DYNAMIC));
        let numbers = numbers.ok_or("only a tensor with a static shape can be printed")?;
        if ctx.is::<emitc::Array>(self.element) {
            return Err("a tensor of arrays cannot be printed".into());
        }
        Ok(CForm::Template { name: "Tensor", header: None, types: vec![self.element], numbers })
    }
}

impl CSpelling for Vector {
    fn c_form(&self, _: &Context, _: Language) -> Result<CForm, String> {
        match self.shape[..] {
            [lanes] if lanes > 0 => Ok(CForm::Vector(self.element, lanes as u64)),
            _ => Err("only a vector of one dimension has a C spelling".into()),
        }
    }
}

pub(super) fn register(ctx: &mut Context) {
    ctx.register(AbstractType::<Integer>::parametric().with_c_spelling());
    ctx.register(AbstractType::<Index>::singleton().with_c_spelling());
    ctx.register(AbstractType::<Float>::parametric().with_c_spelling());
    ctx.register(AbstractType::<NoneType>::singleton());
    ctx.register(AbstractType::<Function>::parametric().with_c_spelling());
    ctx.register(AbstractType::<Tuple>::parametric().with_c_spelling());
    ctx.register(AbstractType::<Foreign>::parametric());
    ctx.register(AbstractType::<Complex>::parametric());
    ctx.register(AbstractType::<Tensor>::parametric().with_c_spelling());
    ctx.register(AbstractType::<Vector>::parametric().with_c_spelling());
    ctx.register(AbstractType::<MemRef>::parametric());
}

impl Context {
    /// The integer type of this width and sign.
    pub fn integer(&self, width: u32, signedness: Signedness) -> Type {
        self.intern(Integer { width, signedness })
    }

    /// `(inputs) -> results`.
    pub fn function(&self, inputs: impl Into<Vec<Type>>, results: impl Into<Vec<Type>>) -> Type {
        self.intern(Function { inputs: inputs.into(), results: results.into() })
    }

    /// `tensor<shape x element>`.
    pub fn tensor(&self, shape: impl Into<Vec<i64>>, element: Type) -> Type {
        self.intern(Tensor { shape: Some(shape.into()), element, encoding: None })
    }

    /// `vector<lanes x element>`.
    pub fn vector(&self, lanes: i64, element: Type) -> Type {
        self.intern(Vector { shape: vec![lanes], element })
    }

    /// Whether `ty` is an integer of any width, `index`, or one of C's size types.
    #[inline]
    pub fn is_integer(&self, ty: Type) -> bool {
        matches!(ty, Type::I1 | Type::I32 | Type::I64 | Type::INDEX)
            || matches!(ty, Type::SIZE_T | Type::SSIZE_T | Type::PTRDIFF_T)
            || self.is::<Integer>(ty)
    }

    /// The width of an integer or float type. `index` has none: it is the target's.
    #[inline]
    pub fn bit_width(&self, ty: Type) -> Option<u32> {
        (ty.common_width())
            .or_else(|| self.get::<Integer>(ty).map(|integer| integer.width))
            .or_else(|| self.get::<Float>(ty).map(|float| float.width))
    }

    /// How many bytes a number of type `ty`, at most 64 bits wide, fills in a
    /// [`Dense`](crate::Dense) attribute.
    pub fn byte_size(&self, ty: Type) -> Option<usize> {
        let width = self.bit_width(ty).or_else(|| self.is_integer(ty).then_some(64))?;
        (1..=64).contains(&width).then(|| width.div_ceil(8) as usize)
    }

    /// As [`Context::byte_size`], and also for integers of up to 128 bits and for complex numbers,
    /// which are a real part and then an imaginary one.
    pub fn element_size(&self, ty: Type) -> Option<usize> {
        let number = |ty| match self.get(ty) {
            Some(&Integer { width: width @ 65..=128, .. }) => Some(width.div_ceil(8) as usize),
            _ => self.byte_size(ty),
        };
        number(ty).or_else(|| Some(2 * number(self.get::<Complex>(ty)?.0)?))
    }

    /// The dimensions and element type of a ranked tensor, vector, memref or array.
    pub fn shape(&self, ty: Type) -> Option<(&[i64], Type)> {
        if let Some(array) = self.get::<emitc::Array>(ty) {
            Some((&array.shape, array.element))
        } else if let Some(tensor) = self.get::<Tensor>(ty) {
            Some((tensor.shape.as_ref()?, tensor.element))
        } else if let Some(vector) = self.get::<Vector>(ty) {
            Some((&vector.shape, vector.element))
        } else {
            let memref = self.get::<MemRef>(ty)?;
            Some((memref.shape.as_ref()?, memref.element))
        }
    }

    /// How many elements a type with a static shape has. It saturates at `u64::MAX`.
    pub fn element_count(&self, ty: Type) -> Option<u64> {
        let mut dimensions = self.shape(ty)?.0.iter().map(|&size| u64::try_from(size).ok());
        dimensions.try_fold(1u64, |count, size| Some(count.saturating_mul(size?)))
    }
}
