//! Types and attributes as MLIR spells them, for diagnostics and for the module printer.

use std::fmt::Write;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

use crate::types::builtin::{
    Complex, Float, Foreign, Function, Integer, MemRef, Signedness, Tensor, Tuple, Vector,
};
use crate::types::{DYNAMIC, Param, TextForm};
use crate::{Attr, AttrKind, Context, Dense, Name, Type};

/// Dense elements up to this count are written as a list, and more of them as hex.
const LISTED_ELEMENTS: u64 = 100;

impl Context {
    /// `ty` as MLIR text.
    pub fn show(&self, ty: Type) -> String {
        let mut printer = Printer::new(self);
        printer.ty(ty);
        printer.out
    }

    /// `attr` as MLIR text.
    pub fn show_attr(&self, attr: Attr) -> String {
        let mut printer = Printer::new(self);
        printer.attr(attr);
        printer.out
    }
}

/// Writes types and attributes, and notes what a module must state apart from them.
pub struct Printer<'c> {
    /// The context of everything written.
    pub ctx: &'c Context,
    /// The text so far.
    pub out: String,
    /// The types written whose mutable part is set. See [`Printer::type_definition`].
    pub defined_types: IndexSet<Type, FxBuildHasher>,
    /// The resources referred to, with their alignment and bytes.
    pub resources: IndexMap<Name, (u32, &'c [u8]), FxBuildHasher>,
}

impl<'c> Printer<'c> {
    /// A printer with no text yet.
    pub fn new(ctx: &'c Context) -> Self {
        let (defined_types, resources) = Default::default();
        Self { ctx, out: String::new(), defined_types, resources }
    }

    /// Writes `text` as it is.
    pub fn text(&mut self, text: &str) {
        self.out.push_str(text);
    }

    /// Writes anything that can be displayed.
    pub fn display(&mut self, value: impl std::fmt::Display) {
        // Writing to a `String` cannot fail.
        let _ = write!(self.out, "{value}");
    }

    /// Writes each of `items` with `write`, with commas between.
    pub fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T),
    ) {
        for (index, item) in items.into_iter().enumerate() {
            if index > 0 {
                self.text(", ");
            }
            write(self, item);
        }
    }

    /// Writes a type.
    pub fn ty(&mut self, ty: Type) {
        if self.ctx.check_type(ty).is_err() {
            return self.text("<invalid type>");
        }
        match self.ctx.type_name(ty) {
            Some(("builtin", name)) => self.builtin_type(ty, name),
            _ => self.dialect_type(ty, false),
        }
    }

    /// Writes a type together with its mutable part.
    pub fn type_definition(&mut self, ty: Type) {
        self.dialect_type(ty, true);
    }

    /// Writes `(inputs) -> results`.
    pub fn signature(&mut self, inputs: &[Type], results: &[Type]) {
        self.text("(");
        self.list(inputs.iter().copied(), Self::ty);
        self.text(") -> ");
        self.result_types(results);
    }

    /// Writes what follows an arrow: one type, or a list in parentheses.
    pub fn result_types(&mut self, results: &[Type]) {
        match results {
            &[result] if !self.ctx.is::<Function>(result) => self.ty(result),
            _ => {
                self.text("(");
                self.list(results.iter().copied(), Self::ty);
                self.text(")");
            }
        }
    }

    fn builtin_type(&mut self, ty: Type, name: &str) {
        let ctx = self.ctx;
        if let Some(Integer { width, signedness }) = ctx.get(ty) {
            self.text(match signedness {
                Signedness::Signless => "i",
                Signedness::Signed => "si",
                Signedness::Unsigned => "ui",
            });
            return self.display(width);
        } else if let Some(float) = ctx.get::<Float>(ty) {
            return self.text(float.name);
        } else if let Some(Foreign(text)) = ctx.get(ty) {
            return self.text(text);
        } else if let Some(Function { inputs, results }) = ctx.get(ty) {
            return self.signature(inputs, results);
        }
        self.text(name);
        if ty.is_common() {
            return;
        }
        self.text("<");
        if let Some(Tuple(elements)) = ctx.get(ty) {
            self.list(elements.iter().copied(), Self::ty);
        } else if let Some(Complex(element)) = ctx.get(ty) {
            self.ty(*element);
        } else if let Some(Vector { shape, element }) = ctx.get(ty) {
            self.shaped(Some(shape), *element, &[]);
        } else if let Some(Tensor { shape, element, encoding }) = ctx.get(ty) {
            self.shaped(shape.as_deref(), *element, &[*encoding]);
        } else if let Some(MemRef { shape, element, layout, space }) = ctx.get(ty) {
            self.shaped(shape.as_deref(), *element, &[*layout, *space]);
        }
        self.text(">");
    }

    fn shaped(&mut self, shape: Option<&[i64]>, element: Type, attrs: &[Option<Attr>]) {
        if shape.is_none() {
            self.text("*x");
        }
        for &size in shape.unwrap_or_default() {
            self.size(size);
            self.text("x");
        }
        self.ty(element);
        for &attr in attrs.iter().flatten() {
            self.text(", ");
            self.attr(attr);
        }
    }

    fn size(&mut self, size: i64) {
        if size == DYNAMIC { self.text("?") } else { self.display(size) }
    }

    fn dialect_type(&mut self, ty: Type, with_definition: bool) {
        let (dialect, name) = self.ctx.type_name(ty).unwrap_or_default();
        self.display(format_args!("!{dialect}.{name}"));
        let Some(form) = self.ctx.interface::<dyn TextForm>(ty) else { return };
        let mut params = form.params();
        if (with_definition || !self.defined_types.contains(&ty))
            && let Some(definition) = form.definition()
        {
            self.defined_types.insert(ty);
            params.extend(definition.into_iter().filter(|_| with_definition));
        }
        if !params.is_empty() {
            self.text("<");
            self.list(&params, Self::param);
            self.text(">");
        }
    }

    fn param(&mut self, param: &Param) {
        match param {
            Param::Type(ty) => self.ty(*ty),
            Param::Int(value) => self.display(value),
            Param::String(text) => write_string(&mut self.out, text.as_bytes()),
            Param::Word(text) | Param::Foreign(text) => self.text(text),
            Param::Shaped(shape, element) => self.shaped(Some(shape), *element, &[]),
            Param::List(params) => {
                self.text("[");
                self.list(params, Self::param);
                self.text("]");
            }
            Param::Named(name, param) => {
                write_key(&mut self.out, name);
                self.text(": ");
                self.param(param);
            }
        }
    }

    /// Writes an attribute, with its type if it has one.
    pub fn attr(&mut self, attr: Attr) {
        self.untyped_attr(attr);
        if let Some(ty) = self.ctx.attr_type(attr).filter(|&ty| ty != Type::I1) {
            self.text(" : ");
            self.ty(ty);
        }
    }

    /// Writes an attribute without the `: type` after it.
    pub fn untyped_attr(&mut self, attr: Attr) {
        let ctx = self.ctx;
        if ctx.check_attr(attr).is_err() {
            return self.text("<invalid attribute>");
        }
        match ctx.attr_kind(attr) {
            AttrKind::Unit => self.text("unit"),
            AttrKind::Int(value, ty) => self.number(*value as u128, *ty),
            AttrKind::WideInt(value, ty) => self.number(*value as u128, *ty),
            AttrKind::Float(bits, ty) => self.number((*bits).into(), *ty),
            AttrKind::String(bytes) => write_string(&mut self.out, bytes),
            AttrKind::Type(ty) => self.ty(*ty),
            AttrKind::Symbol(name) => write_symbol(&mut self.out, ctx.text(*name)),
            AttrKind::Array(elements) => self.attr_list(elements),
            AttrKind::Dict(entries) => self.dictionary(&entries.0),
            AttrKind::Dense(dense) => self.dense(dense),
            AttrKind::DenseArray(ty, values) => {
                self.text("array<");
                self.ty(*ty);
                self.text(if values.is_empty() { "" } else { ": " });
                self.list(values, |this, &value| this.number(value as u128, *ty));
                self.text(">");
            }
            AttrKind::Composite(length, parts) => {
                self.display(format_args!("#util.composite<{length}xi8, "));
                self.attr_list(parts);
                self.text(">");
            }
            AttrKind::Opaque(text) => {
                self.text("#emitc.opaque<");
                write_string(&mut self.out, text.as_bytes());
                self.text(">");
            }
            AttrKind::AffineMap(map) => self.display(format_args!("affine_map<{map}>")),
            AttrKind::IntegerSet(set) => self.display(format_args!("affine_set<{set}>")),
            AttrKind::Strided(strides, offset) => {
                self.text("strided<[");
                self.list(strides.iter().copied(), Self::size);
                self.text("]");
                if *offset != 0 {
                    self.text(", offset: ");
                    self.size(*offset);
                }
                self.text(">");
            }
            AttrKind::Foreign(text) => self.text(text),
        }
    }

    fn attr_list(&mut self, elements: &[Attr]) {
        self.text("[");
        self.list(elements.iter().copied(), Self::attr);
        self.text("]");
    }

    /// Writes `{key = value, ...}`.
    pub fn dictionary(&mut self, entries: &[(Name, Attr)]) {
        self.text("{");
        self.list(entries.iter().copied(), Self::named_attr);
        self.text("}");
    }

    /// Writes `key = value`, or the key alone for a unit.
    pub fn named_attr(&mut self, (key, value): (Name, Attr)) {
        write_key(&mut self.out, self.ctx.text(key));
        if *self.ctx.attr_kind(value) != AttrKind::Unit {
            self.text(" = ");
            self.attr(value);
        }
    }

    fn number(&mut self, bits: u128, ty: Type) {
        let ctx = self.ctx;
        if let Some(float) = ctx.get(ty) {
            return self.float(bits as u64, float);
        }
        let is_unsigned =
            matches!(ctx.get(ty), Some(Integer { signedness: Signedness::Unsigned, .. }));
        match ctx.integer_kind(bits as i128, ty) {
            _ if ty == Type::I1 => self.display(bits & 1 == 1),
            AttrKind::Int(value, _) if is_unsigned => self.display(value as u64),
            AttrKind::Int(value, _) => self.display(value),
            AttrKind::WideInt(value, _) if !is_unsigned => self.display(value),
            _ => self.display(bits),
        }
    }

    fn float(&mut self, bits: u64, float: &Float) {
        let bits = bits & u64::MAX >> u64::BITS.saturating_sub(float.width);
        let Some(value) = float.decode(bits).filter(|value| value.is_finite()) else {
            return self.display(format_args!("0x{bits:X}"));
        };
        // MLIR reads a literal as a double and then rounds it, so the short form is checked.
        let short = format!("{:?}", value as f32);
        let exact =
            float.width < 64 && short.parse().is_ok_and(|it| float.encode(it) == Some(bits));
        let text = if exact { short } else { format!("{value:?}") };
        self.text(&if text.contains('.') { text } else { text.replacen('e', ".0e", 1) });
    }

    /// Writes one of the elements of a [`Dense`].
    fn element(&mut self, bytes: &[u8], ty: Type) {
        if let Some(&Complex(part)) = self.ctx.get(ty) {
            let (real, imaginary) = bytes.split_at(bytes.len() / 2);
            self.text("(");
            self.list([real, imaginary], |this, bytes| this.element(bytes, part));
            self.text(")");
        } else {
            self.number(bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte)), ty);
        }
    }

    fn dense(&mut self, dense: &'c Dense) {
        if let Some((name, alignment)) = dense.resource {
            self.resources.insert(name, (alignment, &dense.bytes));
            self.text("dense_resource<");
            write_key(&mut self.out, self.ctx.text(name));
            return self.text(">");
        }
        let (shape, element) = self.ctx.shape(dense.ty).unwrap_or((&[], Type::NONE));
        let mut elements = dense.element_bytes(self.ctx);
        self.text("dense<");
        if dense.splat || elements.len() == 1 {
            elements.take(1).for_each(|bytes| self.element(bytes, element));
        } else if elements.len() as u64 > LISTED_ELEMENTS && element != Type::I1 {
            self.display(format_args!("\"0x{}\"", const_hex::encode_upper(&dense.bytes)));
        } else {
            let count = elements.len();
            for (index, bytes) in elements.by_ref().enumerate() {
                self.text(if index > 0 { ", " } else { "" });
                self.text(&"[".repeat(rows_starting_at(index, shape)));
                self.element(bytes, element);
                self.text(&"]".repeat(rows_starting_at((index + 1) % count, shape)));
            }
        }
        self.text(">");
    }
}

/// How many levels of nested list begin at the element `index` of `shape`.
fn rows_starting_at(index: usize, shape: &[i64]) -> usize {
    let mut stride = 1;
    let starts_row = |&&size: &&i64| {
        stride *= size as usize;
        index.is_multiple_of(stride)
    };
    shape.iter().rev().take_while(starts_row).count()
}

/// Appends `bytes` as an MLIR string literal.
pub fn write_string(out: &mut String, bytes: &[u8]) {
    out.push('"');
    for &byte in bytes {
        match byte {
            b'\\' => out.push_str("\\\\"),
            b' '..=b'~' if byte != b'"' => out.push(byte.into()),
            _ => drop(write!(out, "\\{byte:02X}")),
        }
    }
    out.push('"');
}

/// Appends `@name`, quoted if it must be.
pub fn write_symbol(out: &mut String, name: &str) {
    out.push('@');
    write_key(out, name);
}

/// Appends the key of an attribute or a resource, quoted if it must be.
pub fn write_key(out: &mut String, key: &str) {
    let is_bare = key.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_$.".contains(&byte));
    if is_bare { out.push_str(key) } else { write_string(out, key.as_bytes()) }
}
