//! What C makes of each type: how it is declared, and how it takes part in arithmetic.

pub(crate) mod definitions;
mod spell;

use std::cell::OnceCell;
use std::ops::{Index, RangeInclusive};

use cranelift_entity::{PrimaryMap, entity_impl};
use plainc_ir::types::builtin::{Integer, Signedness, Tuple, Vector};
use plainc_ir::types::c::{AddressSpace, Atomic, BlockPointer, Qualifiers, Struct};
use plainc_ir::types::{CForm, emitc, opencl};
use plainc_ir::{Context, Language, Type};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::names::{library, reserved};
use crate::needs::Needs;
pub(crate) use spell::{Speller, Spelling};

/// A type in a [`Types`] table. Types that C cannot tell apart share one [`Info::plain`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Ty(u32);
entity_impl!(Ty, "ty");

impl Ty {
    pub(crate) const BOOL: Self = Self(0);
    pub(crate) const I32: Self = Self(1);
    pub(crate) const U32: Self = Self(2);
    pub(crate) const I64: Self = Self(3);
    pub(crate) const U64: Self = Self(4);
    pub(crate) const VOID: Self = Self(5);
    const FIRST: [Type; 6] = [Type::I1, Type::I32, Type::U32, Type::I64, Type::U64, Type::VOID];
}

/// The kinds of type that C's operators tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Bool,
    Int(Int),
    /// A float of this many bits.
    Float(u8),
    Pointer,
    Array,
    Vector,
    /// A struct or tuple.
    Record,
    /// Anything that is known only by its spelling.
    Unknown,
}

/// An integer type. The size types have 32 bits on some targets and 64 on others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Int {
    pub(crate) min_bits: u8,
    pub(crate) max_bits: u8,
    pub(crate) is_signed: bool,
}

impl Int {
    pub(crate) const BOOL: Self = Self { min_bits: 1, max_bits: 1, is_signed: false };

    /// The values that the type has when it has `bits` bits.
    pub(crate) fn range_at(self, bits: u8) -> RangeInclusive<i128> {
        match self.is_signed {
            true => -(1 << (bits - 1))..=(1 << (bits - 1)) - 1,
            false => 0..=(1 << bits) - 1,
        }
    }

    /// The values that the type has on every target.
    pub(crate) fn range(self) -> RangeInclusive<i128> {
        self.range_at(self.min_bits)
    }

    pub(crate) fn is_fixed(self) -> bool {
        self.min_bits == self.max_bits
    }

    /// Whether every value of `other` is one of this type too.
    pub(crate) fn holds(self, other: Self) -> bool {
        let extra_bit = u8::from(self.is_signed && !other.is_signed);
        let keeps_sign = self.is_signed || !other.is_signed;
        self == other || (keeps_sign && self.min_bits >= other.max_bits + extra_bit)
    }
}

impl Class {
    /// The class as an integer type, which `bool` is too.
    pub(crate) fn int(self) -> Option<Int> {
        match self {
            Self::Bool => Some(Int::BOOL),
            Self::Int(int) => Some(int),
            _ => None,
        }
    }

    pub(crate) fn is_number(self) -> bool {
        matches!(self, Self::Bool | Self::Int(_) | Self::Float(_))
    }

    pub(crate) fn is_scalar(self) -> bool {
        self.is_number() || self == Self::Pointer
    }
}

/// What is known of one type.
pub(crate) struct Info {
    pub(crate) ty: Type,
    pub(crate) class: Class,
    /// The type without `lvalue` and its outermost qualifiers.
    pub(crate) plain: Ty,
    /// The type without `lvalue`.
    pub(crate) stored: Ty,
    /// Whether a value of the type stands for storage: it is an lvalue or an array.
    pub(crate) is_place: bool,
    /// The qualifiers of the stored type, or of an array's elements. An atomic counts as volatile.
    pub(crate) qualifiers: Qualifiers,
    /// Whether the stored type, or an array's element, is text that plainc cannot see into. It may
    /// be volatile, or an object of C++.
    pub(crate) is_opaque: bool,
    pub(crate) spelling: Result<Spelling, String>,
    pub(crate) needs: Needs,
    has_const_field: OnceCell<bool>,
}

impl Info {
    /// Whether OpenCL C can give an object of the type a value only where it is declared.
    pub(crate) fn needs_initialiser(&self, ctx: &Context) -> bool {
        let ty = ctx.unqualified(ctx.stored(self.ty).unwrap_or(self.ty));
        self.qualifiers.space == AddressSpace::Constant
            || ctx.get(ty) == Some(&opencl::Builtin::Sampler)
            || ctx.is::<BlockPointer>(ty)
    }

    /// Whether the type is a struct with a `const` field at any depth.
    pub(crate) fn has_const_field(&self, ctx: &Context) -> bool {
        let search = || {
            let (mut pending, mut seen) = (vec![ctx.unqualified(self.ty)], FxHashSet::default());
            while let Some(ty) = pending.pop() {
                for field in ctx.record(ty).and_then(Struct::fields).unwrap_or_default() {
                    let element =
                        ctx.get::<emitc::Array>(field.ty).map_or(field.ty, |it| it.element);
                    if ctx.qualifiers(element).is_const {
                        return true;
                    }
                    pending.extend(Some(ctx.unqualified(element)).filter(|&it| seen.insert(it)));
                }
            }
            false
        };
        self.class == Class::Record && *self.has_const_field.get_or_init(search)
    }

    /// What comes before a name that is declared with the type, such as `int32_t`.
    pub(crate) fn name(&self) -> &str {
        self.spelling.as_ref().map_or("", |spelling| spelling.before.trim_end())
    }
}

/// The types that one thread has met.
pub(crate) struct Types<'c> {
    ctx: &'c Context,
    language: Language,
    infos: PrimaryMap<Ty, Info>,
    known: FxHashMap<Type, Ty>,
}

impl<'c> Types<'c> {
    pub(crate) fn new(ctx: &'c Context, language: Language) -> Self {
        let mut types =
            Self { ctx, language, infos: PrimaryMap::new(), known: FxHashMap::default() };
        Ty::FIRST.into_iter().for_each(|ty| _ = types.get(ty));
        types
    }

    pub(crate) fn get(&mut self, ty: Type) -> Ty {
        if let Some(&known) = self.known.get(&ty) {
            return known;
        }
        let info = self.describe(ty);
        let id = self.infos.push(info);
        self.known.insert(ty, id);
        id
    }

    pub(crate) fn len(&self) -> usize {
        self.infos.len()
    }

    /// The type that a value of type `ty` has once it is read.
    pub(crate) fn plain(&mut self, ty: Type) -> Ty {
        let ty = self.get(ty);
        self[ty].plain
    }

    /// The `Info` of `ty`, which is to be the next in the table.
    fn describe(&mut self, ty: Type) -> Info {
        let (ctx, language) = (self.ctx, self.language);
        let held = ctx.stored(ty).unwrap_or(ty);
        let value = canonical(ctx, ctx.unqualified(held));
        let [stored, plain] = [held, value].map(|other| (other != ty).then(|| self.get(other)));
        let [stored, plain] = [stored, plain].map(|other| other.unwrap_or(self.infos.next_key()));
        let mut needs = Needs::default();
        let spelling = Speller { ctx, language, needs: &mut needs }.spell(held);
        let class = class_of(ctx, value, language);
        let element = ctx.get::<emitc::Array>(held).map_or(held, |array| array.element);
        let bare = ctx.unqualified(element);
        let (is_text, is_atomic) = (ctx.is::<emitc::Opaque>(bare), ctx.is::<Atomic>(bare));
        let mut qualifiers = ctx.qualifiers(element);
        qualifiers.is_const |= (is_text && needs.words.contains_key("const"))
            || qualifiers.space == AddressSpace::Constant;
        qualifiers.is_volatile |= is_atomic;
        let is_opaque = is_text && !needs.words.keys().all(|word| is_plain_type(word));
        let is_place = held != ty || class == Class::Array;
        let has_const_field = OnceCell::new();
        Info {
            ty,
            class,
            plain,
            stored,
            is_place,
            qualifiers,
            is_opaque,
            spelling,
            needs,
            has_const_field,
        }
    }
}

impl Index<Ty> for Types<'_> {
    type Output = Info;

    fn index(&self, ty: Ty) -> &Info {
        &self.infos[ty]
    }
}

/// Whether `word` names a type of C or of its library, or is part of such a name.
fn is_plain_type(word: &str) -> bool {
    reserved::is_type_word(word)
        || library::find(word).is_some_and(|it| it.is_standard && it.kind == library::Kind::Type)
}

/// One of the types that are the same as `ty` in C.
fn canonical(ctx: &Context, ty: Type) -> Type {
    match ctx.get::<Integer>(ty) {
        Some(&Integer { width: 1, .. }) => Type::I1,
        Some(&Integer { width, signedness: Signedness::Signed }) => {
            ctx.integer(width, Signedness::Signless)
        }
        _ if ty == Type::INDEX => Type::SIZE_T,
        _ => ty,
    }
}

fn class_of(ctx: &Context, ty: Type, language: Language) -> Class {
    let int = |min_bits, max_bits, is_signed| Class::Int(Int { min_bits, max_bits, is_signed });
    match ty {
        Type::I1 => Class::Bool,
        Type::SIZE_T => int(32, 64, false),
        Type::SSIZE_T | Type::PTRDIFF_T => int(32, 64, true),
        Type::F16 | Type::BF16 => Class::Float(16),
        Type::F32 => Class::Float(32),
        Type::F64 => Class::Float(64),
        _ if ctx.is::<Vector>(ty) => Class::Vector,
        _ if ctx.record(ty).is_some() => Class::Record,
        _ if ctx.is::<Tuple>(ty) && language != Language::Cpp => Class::Record,
        _ => match (ctx.get::<Integer>(ty), ctx.c_form(ty, language)) {
            (Some(&Integer { width, signedness }), Ok(_)) => {
                int(width as u8, width as u8, signedness != Signedness::Unsigned)
            }
            (_, Ok(CForm::Pointer(_))) => Class::Pointer,
            (_, Ok(CForm::Array(..))) => Class::Array,
            (_, Ok(CForm::Struct(..))) => Class::Record,
            _ => Class::Unknown,
        },
    }
}
