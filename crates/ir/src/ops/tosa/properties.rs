//! The attributes that belong to each TOSA op.

use crate::ops::tosa;
use crate::{Attr, AttrKind, Context, Name, OpKind, Type, key};

/// One attribute of an op.
#[derive(Clone, Copy, Debug)]
pub struct Property {
    /// Its name.
    pub key: Name,
    /// What it holds.
    pub kind: PropertyKind,
    /// Whether it may be left out.
    pub is_optional: bool,
    /// Whether LLVM 22 lacks it.
    pub is_recent: bool,
}

/// What an attribute holds.
#[derive(Clone, Copy, Debug)]
pub enum PropertyKind {
    /// An integer of this type.
    Integer(Type),
    /// A list of integers of this type.
    Integers(Type),
    /// A type.
    Type,
    /// A number or a tensor, which states its own type.
    Typed,
    /// One of several words.
    Word(Enumeration),
}

/// The words that an attribute such as `#tosa.nan_mode<IGNORE>` can hold.
#[derive(Clone, Copy, Debug)]
pub struct Enumeration {
    /// What follows `#tosa.`.
    pub name: &'static str,
    /// The words.
    pub words: &'static [&'static str],
}

impl Enumeration {
    /// What NaN does to a maximum or a minimum.
    pub const NAN: Self = Self { name: "nan_mode", words: &["PROPAGATE", "IGNORE"] };
    /// How an image is sampled.
    pub const RESIZE: Self = Self { name: "resize_mode", words: &["BILINEAR", "NEAREST_NEIGHBOR"] };
    /// How a scaled integer is rounded.
    pub const ROUNDING: Self =
        Self { name: "rounding_mode", words: &["SINGLE_ROUND", "INEXACT_ROUND", "DOUBLE_ROUND"] };

    /// The attribute that holds `word`.
    pub fn attr(self, ctx: &Context, word: &str) -> Attr {
        ctx.attr(AttrKind::Foreign(format!("#tosa.{}<{word}>", self.name).into()))
    }

    /// The word in `attr`. LLVM 21 wrote it as a string.
    pub fn word(self, ctx: &Context, attr: Attr) -> Option<&'static str> {
        let given = match ctx.attr_kind(attr) {
            AttrKind::Foreign(text) => {
                let brackets = text.strip_prefix("#tosa.")?.strip_prefix(self.name)?;
                brackets.strip_prefix('<')?.strip_suffix('>')?.trim()
            }
            _ => ctx.as_str(attr)?,
        };
        self.words.iter().copied().find(|&word| word == given)
    }
}

const fn required(key: Name, kind: PropertyKind) -> Property {
    Property { key, kind, is_optional: false, is_recent: false }
}

const fn optional(key: Name, kind: PropertyKind) -> Property {
    Property { is_optional: true, ..required(key, kind) }
}

const TRUTH: PropertyKind = PropertyKind::Integer(Type::I1);
const SIZES: PropertyKind = PropertyKind::Integers(Type::I64);

const ACC_TYPE: Property = required(key::ACC_TYPE, PropertyKind::Type);
const AXIS: Property = required(key::AXIS, PropertyKind::Integer(Type::I32));
const DILATION: Property = required(key::DILATION, SIZES);
const INPUT_UNSIGNED: Property = required(key::INPUT_UNSIGNED, TRUTH);
const INVERSE: Property = required(key::INVERSE, TRUTH);
const KERNEL: Property = required(key::KERNEL, SIZES);
const LOCAL_BOUND: Property = optional(key::LOCAL_BOUND, TRUTH);
const MAX_VAL: Property = required(key::MAX_VAL, PropertyKind::Typed);
const MIN_VAL: Property = required(key::MIN_VAL, PropertyKind::Typed);
const MODE: Property = required(key::MODE, PropertyKind::Word(Enumeration::RESIZE));
const NAN_MODE: Property = optional(key::NAN_MODE, PropertyKind::Word(Enumeration::NAN));
const OUT_PAD: Property = required(key::OUT_PAD, SIZES);
const OUTPUT_UNSIGNED: Property = required(key::OUTPUT_UNSIGNED, TRUTH);
const PAD: Property = required(key::PAD, SIZES);
const PER_CHANNEL: Property = required(key::PER_CHANNEL, TRUTH);
const PERMS: Property = required(key::PERMS, PropertyKind::Integers(Type::I32));
const ROUND: Property = required(key::ROUND, TRUTH);
const ROUNDING: Property = required(key::SCALE_ROUNDING, PropertyKind::Word(Enumeration::ROUNDING));
const SCALE32: Property = required(key::SCALE32, TRUTH);
const STRIDE: Property = required(key::STRIDE, SIZES);
const UNSIGNED_CAST: Property =
    Property { is_recent: true, ..optional(key::INPUT_UNSIGNED, TRUTH) };
const VALUES: Property = required(key::VALUES, PropertyKind::Typed);

/// The attributes of an op, sorted by name, as bytecode holds them.
pub fn properties(kind: OpKind) -> &'static [Property] {
    match kind {
        tosa::CONST | tosa::CONST_SHAPE => &[VALUES],
        tosa::ARGMAX | tosa::REDUCE_MAX | tosa::REDUCE_MIN => &[AXIS, NAN_MODE],
        tosa::REDUCE_ALL | tosa::REDUCE_ANY | tosa::REDUCE_PRODUCT | tosa::REDUCE_SUM => &[AXIS],
        tosa::CONCAT | tosa::REVERSE => &[AXIS],
        tosa::AVG_POOL2D => &[ACC_TYPE, KERNEL, PAD, STRIDE],
        tosa::MAX_POOL2D => &[KERNEL, NAN_MODE, PAD, STRIDE],
        tosa::CONV2D | tosa::CONV3D | tosa::DEPTHWISE_CONV2D => {
            &[ACC_TYPE, DILATION, LOCAL_BOUND, PAD, STRIDE]
        }
        tosa::TRANSPOSE_CONV2D => &[ACC_TYPE, LOCAL_BOUND, OUT_PAD, STRIDE],
        tosa::FFT2D => &[INVERSE, LOCAL_BOUND],
        tosa::RFFT2D => &[LOCAL_BOUND],
        tosa::CLAMP => &[MAX_VAL, MIN_VAL, NAN_MODE],
        tosa::MAXIMUM | tosa::MINIMUM => &[NAN_MODE],
        tosa::ARITHMETIC_RIGHT_SHIFT => &[ROUND],
        tosa::TRANSPOSE => &[PERMS],
        tosa::RESIZE => &[MODE],
        tosa::CAST => &[UNSIGNED_CAST],
        tosa::RESCALE => &[INPUT_UNSIGNED, OUTPUT_UNSIGNED, PER_CHANNEL, ROUNDING, SCALE32],
        tosa::APPLY_SCALE => &[ROUNDING],
        _ => &[],
    }
}
