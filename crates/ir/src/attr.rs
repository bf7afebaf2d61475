//! Uniqued attributes: the constant data of ops.

use smallvec::SmallVec;

use crate::intern::{Extent, hash_of};
use crate::types::builtin::{Float, Integer, Signedness};
use crate::{AffineMap, Context, Name, Type, limits};

/// A handle to an interned [`AttrKind`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Attr {
    index: u32,
    context: u32,
}

/// What an attribute holds.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum AttrKind {
    /// Present, with no value.
    Unit,
    /// An integer: zero-extended for `i1` and unsigned types, sign-extended for the rest.
    Int(i64, Type),
    /// An integer of a type wider than 64 bits, whose value [`AttrKind::Int`] cannot hold.
    WideInt(i128, Type),
    /// The bits of a float.
    Float(u64, Type),
    /// A string. MLIR's strings are bytes, and need not be UTF-8.
    String(Box<[u8]>),
    /// A type.
    Type(Type),
    /// `@name`.
    Symbol(Name),
    /// `[a, b]`.
    Array(Box<[Attr]>),
    /// `{key = value}`.
    Dict(Attrs),
    /// `dense<...>`, `dense_resource<...>`, or `sparse<...>` with its zeros written out.
    Dense(Dense),
    /// `array<i32: 1, 2>`: the element type and the elements (for floats, their bits).
    DenseArray(Type, Box<[i64]>),
    /// `#util.composite`: its length in bytes and the constants that are laid end to end in it.
    Composite(u64, Box<[Attr]>),
    /// `#emitc.opaque`: C text, printed as it is.
    Opaque(Box<str>),
    /// `affine_map<...>`.
    AffineMap(AffineMap),
    /// `affine_set<...>`.
    IntegerSet(crate::IntegerSet),
    /// `strided<[...], offset: ...>`: the strides and the offset, each possibly
    /// [`DYNAMIC`](crate::types::DYNAMIC).
    Strided(Box<[i64]>, i64),
    /// An attribute that plainc does not interpret, as its MLIR text.
    Foreign(Box<str>),
}

/// The elements of a constant tensor, vector or array, in row-major order.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Dense {
    /// A shaped type with a static shape.
    pub ty: Type,
    /// The elements, little-endian, each [`Context::element_size`] long. An `i1` takes a byte.
    pub bytes: Box<[u8]>,
    /// Whether `bytes` holds one element that stands for all of them.
    pub splat: bool,
    /// The name and alignment of the resource that the bytes came from, if they did.
    pub resource: Option<(Name, u32)>,
}

impl Dense {
    /// The bits of every element, zero-extended or cut to 64, with a splat written out.
    pub fn elements<'a>(&'a self, ctx: &Context) -> impl ExactSizeIterator<Item = u64> + use<'a> {
        let bits = |bytes: &[u8]| bytes.iter().rev().fold(0, |it, &byte| it << 8 | u64::from(byte));
        self.element_bytes(ctx).map(bits)
    }

    /// The bytes of every element, with a splat written out.
    pub fn element_bytes<'a>(
        &'a self,
        ctx: &Context,
    ) -> impl ExactSizeIterator<Item = &'a [u8]> + use<'a> {
        let size = ctx.shape(self.ty).and_then(|shape| ctx.element_size(shape.1)).unwrap_or(1);
        let count = ctx.element_count(self.ty).unwrap_or(0) as usize;
        let stride = if self.splat { 0 } else { size };
        (0..count)
            .map(move |index| index * stride)
            .map(move |at| self.bytes.get(at..at + size).unwrap_or(&[]))
    }

    /// How many bytes the elements fill, with a splat written out.
    pub fn byte_length(&self, ctx: &Context) -> u64 {
        let repeats = if self.splat { ctx.element_count(self.ty).unwrap_or(u64::MAX) } else { 1 };
        repeats.saturating_mul(self.bytes.len() as u64)
    }
}

/// Named attributes, in the order they were given.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Attrs(pub SmallVec<[(Name, Attr); 2]>);

impl Attrs {
    /// The attribute called `key`.
    #[inline]
    pub fn get(&self, key: Name) -> Option<Attr> {
        self.0.iter().find(|entry| entry.0 == key).map(|entry| entry.1)
    }

    /// Adds or replaces the attribute called `key`.
    #[inline]
    pub fn set(&mut self, key: Name, value: Attr) {
        match self.0.iter_mut().find(|entry| entry.0 == key) {
            Some(entry) => entry.1 = value,
            None => self.0.push((key, value)),
        }
    }

    /// Takes out the attribute called `key`.
    pub fn remove(&mut self, key: Name) -> Option<Attr> {
        let at = self.0.iter().position(|entry| entry.0 == key)?;
        Some(self.0.remove(at).1)
    }
}

pub(crate) struct AttrEntry {
    kind: AttrKind,
    extent: Extent,
    fault: Option<Box<str>>,
    /// A short string as text, so that it is not checked again each time that a callee is read.
    text: Option<Box<str>>,
}

const SHORT_STRING: usize = 64;

/// What one attribute counts for against the size limit, beside its data.
const NODE_BYTES: u64 = 128;
const FOREIGN_HANDLE: &str = "the attribute belongs to another context";

impl Context {
    /// Interns an attribute. One that breaks a limit is reported by [`Context::check_attr`].
    pub fn attr(&self, kind: AttrKind) -> Attr {
        let hash = match &kind {
            AttrKind::String(bytes) => hash_of(&**bytes),
            _ => hash_of(&kind),
        };
        let index = self.attrs.find(hash, |known| known.kind == kind).unwrap_or_else(|| {
            let (extent, fault) = match self.measure_attr(&kind) {
                Ok(extent) => (extent, None),
                Err(fault) => (Extent::leaf(0), Some(fault.into())),
            };
            let text = match &kind {
                AttrKind::String(bytes) if bytes.len() <= SHORT_STRING => {
                    str::from_utf8(bytes).ok()
                }
                _ => None,
            };
            self.attrs.insert(
                hash,
                AttrEntry { text: text.map(Box::from), kind, extent, fault },
                |a, b| a.kind == b.kind,
            )
        });
        Attr { index, context: self.id }
    }

    /// What `attr` holds. An attribute of another context reads as `Unit`.
    #[inline]
    pub fn attr_kind(&self, attr: Attr) -> &AttrKind {
        self.attr_entry(attr).map_or(&AttrKind::Unit, |entry| &entry.kind)
    }

    /// Says why `attr` cannot be used, if it cannot.
    #[inline]
    pub fn check_attr(&self, attr: Attr) -> Result<(), &str> {
        self.attr_entry(attr).ok_or(FOREIGN_HANDLE)?.fault.as_deref().map_or(Ok(()), Err)
    }

    #[inline]
    fn attr_entry(&self, attr: Attr) -> Option<&AttrEntry> {
        self.attrs.get(attr.index).filter(|_| attr.context == self.id)
    }

    fn measure_attr(&self, kind: &AttrKind) -> Result<Extent, String> {
        let (ty, data) = match kind {
            AttrKind::Int(_, ty) | AttrKind::Float(_, ty) | AttrKind::Type(ty) => (Some(*ty), 0),
            AttrKind::WideInt(_, ty) => (Some(*ty), 0),
            AttrKind::DenseArray(ty, values) => (Some(*ty), 8 * values.len() as u64),
            AttrKind::Dense(dense) => (Some(dense.ty), self.check_dense(dense)?),
            AttrKind::String(bytes) => (None, bytes.len() as u64),
            AttrKind::Opaque(text) | AttrKind::Foreign(text) => (None, text.len() as u64),
            _ => (None, 0),
        };
        let mut extent = Extent::leaf(NODE_BYTES.saturating_add(data));
        if let Some(ty) = ty {
            extent.include(self.type_extent(ty).map_err(|error| error.to_string())?);
        }
        let mut include = |part: Attr| -> Result<(), String> {
            extent.include(self.attr_extent(part)?);
            Ok(())
        };
        match kind {
            AttrKind::Array(parts) | AttrKind::Composite(_, parts) => {
                parts.iter().try_for_each(|&part| include(part))?;
            }
            AttrKind::Dict(entries) => entries.0.iter().try_for_each(|entry| include(entry.1))?,
            _ => {}
        }
        if extent.depth > limits::NESTING {
            return Err(format!("attribute nesting is past the limit of {}", limits::NESTING));
        }
        if extent.size > limits::CONSTANT_BYTES {
            let limit = limits::CONSTANT_BYTES >> 20;
            return Err(format!("constant, written out, is past the size limit of {limit} MiB"));
        }
        Ok(extent)
    }

    pub(crate) fn attr_extent(&self, attr: Attr) -> Result<Extent, &str> {
        self.check_attr(attr)?;
        Ok(self.attr_entry(attr).ok_or(FOREIGN_HANDLE)?.extent)
    }

    fn check_dense(&self, dense: &Dense) -> Result<u64, String> {
        let size = self.shape(dense.ty).and_then(|(_, element)| self.element_size(element));
        let (Some(size), Some(count)) = (size, self.element_count(dense.ty)) else {
            let ty = self.show(dense.ty);
            return Err(format!("'{ty}' is not a static shape of integers or floats"));
        };
        let expected = if dense.splat { 1 } else { count }.saturating_mul(size as u64);
        if dense.bytes.len() as u64 != expected {
            let (ty, found) = (self.show(dense.ty), dense.bytes.len());
            return Err(format!("'{ty}' takes {expected} bytes of data, but {found} are given"));
        }
        Ok(match dense.byte_length(self) {
            // Whether it must be written out depends on its use, which the verifier sees.
            length @ ..=limits::SPLAT_BYTES if dense.splat => length.min(limits::EXPANSION_BYTES),
            length => length,
        })
    }

    /// The unit attribute, whose presence is its meaning.
    #[inline]
    pub fn unit_attr(&self) -> Attr {
        // A new context interns it first.
        Attr { index: 0, context: self.id }
    }

    /// An integer of type `ty`. `value` wraps to the type's width.
    pub fn int_attr(&self, value: i64, ty: Type) -> Attr {
        self.attr(AttrKind::Int(self.wrap_int(value, ty), ty))
    }

    /// As [`Context::int_attr`], for a type of any width.
    pub fn wide_int_attr(&self, value: i128, ty: Type) -> Attr {
        self.attr(self.integer_kind(value, ty))
    }

    /// What [`Context::wide_int_attr`] holds: an [`AttrKind::Int`] wherever one will do.
    pub fn integer_kind(&self, value: i128, ty: Type) -> AttrKind {
        let Some(&Integer { width: width @ 65.., signedness }) = self.get(ty) else {
            return AttrKind::Int(self.wrap_int(value as i64, ty), ty);
        };
        let (unused, is_signed) =
            (i128::BITS.saturating_sub(width), signedness != Signedness::Unsigned);
        let value = match is_signed {
            true => value << unused >> unused,
            false => ((value as u128) << unused >> unused) as i128,
        };
        match i64::try_from(value) {
            Ok(narrow) if is_signed || narrow >= 0 => AttrKind::Int(narrow, ty),
            _ => AttrKind::WideInt(value, ty),
        }
    }

    /// `value` cut to the width of `ty`, and extended as [`AttrKind::Int`] holds it.
    pub fn wrap_int(&self, value: i64, ty: Type) -> i64 {
        match self.get::<Integer>(ty) {
            Some(&Integer { width: width @ 1..64, signedness }) => {
                let unused = 64 - width;
                if signedness == Signedness::Unsigned || ty == Type::I1 {
                    ((value as u64) << unused >> unused) as i64
                } else {
                    value << unused >> unused
                }
            }
            _ => value,
        }
    }

    /// The float of type `ty` that is nearest to `value`.
    pub fn float_attr(&self, value: f64, ty: Type) -> Attr {
        let bits = self.get::<Float>(ty).and_then(|float| float.encode(value));
        self.attr(AttrKind::Float(bits.unwrap_or(value.to_bits()), ty))
    }

    /// A string.
    pub fn string_attr(&self, text: impl AsRef<[u8]>) -> Attr {
        // Most strings, such as the names of callees, are known and need no copy.
        let bytes: &[u8] = text.as_ref();
        let is_same =
            |known: &AttrEntry| matches!(&known.kind, AttrKind::String(it) if **it == *bytes);
        match self.attrs.find(hash_of(bytes), is_same) {
            Some(index) => Attr { index, context: self.id },
            None => self.attr(AttrKind::String(bytes.into())),
        }
    }

    /// A type, as an attribute.
    pub fn type_attr(&self, ty: Type) -> Attr {
        self.attr(AttrKind::Type(ty))
    }

    /// A reference to the symbol `name`.
    pub fn symbol_attr(&self, name: Name) -> Attr {
        self.attr(AttrKind::Symbol(name))
    }

    /// C text, as `#emitc.opaque`.
    pub fn opaque_attr(&self, text: &str) -> Attr {
        self.attr(AttrKind::Opaque(text.into()))
    }

    /// A list of attributes.
    pub fn array_attr(&self, elements: impl IntoIterator<Item = Attr>) -> Attr {
        self.attr(AttrKind::Array(elements.into_iter().collect()))
    }

    /// `array<ty: values>`.
    pub fn dense_array_attr(&self, ty: Type, values: impl IntoIterator<Item = i64>) -> Attr {
        self.attr(AttrKind::DenseArray(ty, values.into_iter().collect()))
    }

    /// The elements of the shaped type `ty`, from their little-endian bytes.
    pub fn dense_attr(&self, ty: Type, bytes: impl Into<Box<[u8]>>) -> Attr {
        self.attr(AttrKind::Dense(Dense { ty, bytes: bytes.into(), splat: false, resource: None }))
    }

    /// The value of an integer attribute.
    #[inline]
    pub fn as_int(&self, attr: Attr) -> Option<i64> {
        if let AttrKind::Int(value, _) = self.attr_kind(attr) { Some(*value) } else { None }
    }

    /// The value of an integer attribute of any width.
    pub fn as_wide_int(&self, attr: Attr) -> Option<i128> {
        match *self.attr_kind(attr) {
            AttrKind::Int(value, _) => Some(value.into()),
            AttrKind::WideInt(value, _) => Some(value),
            _ => None,
        }
    }

    /// The bytes of a string attribute.
    #[inline]
    pub fn as_bytes(&self, attr: Attr) -> Option<&[u8]> {
        if let AttrKind::String(bytes) = self.attr_kind(attr) { Some(bytes) } else { None }
    }

    /// The text of a string attribute that is UTF-8.
    #[inline]
    pub fn as_str(&self, attr: Attr) -> Option<&str> {
        self.attr_entry(attr)?.text.as_deref().or_else(|| str::from_utf8(self.as_bytes(attr)?).ok())
    }

    /// The type in a type attribute.
    #[inline]
    pub fn as_type(&self, attr: Attr) -> Option<Type> {
        if let AttrKind::Type(ty) = self.attr_kind(attr) { Some(*ty) } else { None }
    }

    /// The name in a symbol reference.
    #[inline]
    pub fn as_symbol(&self, attr: Attr) -> Option<Name> {
        if let AttrKind::Symbol(name) = self.attr_kind(attr) { Some(*name) } else { None }
    }

    /// The elements of an array attribute.
    #[inline]
    pub fn as_array(&self, attr: Attr) -> Option<&[Attr]> {
        if let AttrKind::Array(elements) = self.attr_kind(attr) { Some(elements) } else { None }
    }

    /// The entries of a dictionary attribute.
    pub fn as_dict(&self, attr: Attr) -> Option<&Attrs> {
        if let AttrKind::Dict(entries) = self.attr_kind(attr) { Some(entries) } else { None }
    }

    /// A list of integers, whether written as `array<...>`, `dense<...>` or `[...]`.
    pub fn as_ints(&self, attr: Attr) -> Option<Vec<i64>> {
        match self.attr_kind(attr) {
            AttrKind::DenseArray(ty, values) => self.is_integer(*ty).then(|| values.to_vec()),
            AttrKind::Array(elements) => elements.iter().map(|&each| self.as_int(each)).collect(),
            // No such list is long and all one value, and a splat can be enormous.
            AttrKind::Dense(dense) if !dense.splat || dense.byte_length(self) <= 1 << 20 => {
                let (_, element) = self.shape(dense.ty).filter(|shape| self.is_integer(shape.1))?;
                Some(dense.elements(self).map(|bits| self.wrap_int(bits as i64, element)).collect())
            }
            _ => None,
        }
    }

    /// The byte that a filler repeats, and how often: `#util.byte_pattern<7> : tensor<4xi8>` or
    /// `#util.uninitialized : tensor<4xf32>`.
    pub fn as_filler(&self, attr: Attr) -> Option<(u8, u64)> {
        let AttrKind::Foreign(text) = self.attr_kind(attr) else { return None };
        let (name, ty) = text.strip_prefix("#util.")?.split_once(" : ")?;
        let byte = match name.strip_prefix("byte_pattern<") {
            Some(rest) => rest.strip_suffix('>')?.trim().parse::<i64>().ok()? as u8,
            None => (name == "uninitialized").then_some(0)?,
        };
        let inside = ty.split_once('<')?.1.strip_suffix('>')?;
        let (sizes, element) =
            inside.split_at(inside.find(|it: char| it != 'x' && !it.is_numeric())?);
        // The first number in a type's name is its width: `f8E4M3FN`, `complex<f32>`.
        let bits = element.split(|it: char| !it.is_ascii_digit()).find(|it| !it.is_empty())?;
        let parts = if element.starts_with("complex") { 2_u64 } else { 1 };
        let count = sizes
            .split_terminator('x')
            .try_fold(parts, |count, size| count.checked_mul(size.parse().ok()?))?;
        Some((byte, crate::ops::vm::Packing::of(bits.parse().ok()?).bytes(count)?))
    }

    /// The type of a number or of dense elements.
    pub fn attr_type(&self, attr: Attr) -> Option<Type> {
        match self.attr_kind(attr) {
            AttrKind::Int(_, ty) | AttrKind::WideInt(_, ty) | AttrKind::Float(_, ty) => Some(*ty),
            AttrKind::Dense(dense) => Some(dense.ty),
            _ => None,
        }
    }
}
