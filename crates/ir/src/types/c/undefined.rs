//! Types that another tool could not describe.

use crate::types::{CForm, CSpelling, Param, TextForm, TypeDef};
use crate::{Context, Language, Type, TypeError};

/// `!c.undefined`: a type of which too little is known to declare it. It keeps what little there
/// is, so that nothing is lost on the way back to the tool that it came from.
///
/// In C, a pointer to it is a pointer to the incomplete `struct plainc_undefined`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Undefined {
    /// `!c.undefined`, `!c.undefined<80>` or `!c.undefined<128, signed>`.
    Other {
        /// Its width in bits.
        width: Option<u32>,
        /// Whether it is signed, if it is an integer.
        signed: Option<bool>,
    },
    /// `!c.undefined<["x", "y"]>`: a struct without a tag, and the names of its members.
    Struct(Vec<String>),
}

impl TypeDef for Undefined {
    const DIALECT: &'static str = "c";
    const NAME: &'static str = "undefined";
}

impl TextForm for Undefined {
    fn params(&self) -> Vec<Param> {
        match self {
            Self::Other { width, signed } => {
                let sign = signed.map(|signed| if signed { "signed" } else { "unsigned" });
                let width = width.map(|width| Param::Int(width.into()));
                width.into_iter().chain(sign.map(|word| Param::Word(word.into()))).collect()
            }
            Self::Struct(names) => {
                vec![Param::List(names.iter().cloned().map(Param::String).collect())]
            }
        }
    }

    fn from_params(ctx: &Context, params: &[Param]) -> Result<Type, TypeError> {
        const EXPECTED: &str =
            "expected a width and 'signed' or 'unsigned', or a list of quoted member names";
        let (width, rest) = match params {
            [Param::List(names)] => {
                let names = names.iter().map(|name| match name {
                    Param::String(name) => Ok(name.clone()),
                    _ => Err(EXPECTED),
                });
                return ctx.ty(Self::Struct(names.collect::<Result<_, _>>()?));
            }
            [Param::Int(width), rest @ ..] => {
                (Some(u32::try_from(*width).map_err(|_| EXPECTED)?), rest)
            }
            _ => (None, params),
        };
        let signed = match rest {
            [] => None,
            [Param::Word(word)] if word == "signed" || word == "unsigned" => Some(word == "signed"),
            _ => return Err(EXPECTED.into()),
        };
        ctx.ty(Self::Other { width, signed })
    }
}

impl CSpelling for Undefined {
    fn c_form(&self, _: &Context, _: Language) -> Result<CForm, String> {
        let what = match self {
            Self::Other { .. } => "an undefined type",
            Self::Struct(_) => "a struct with no tag and no member types",
        };
        Err(format!("{what} has no layout, so C can declare only a pointer to it"))
    }
}

impl Context {
    /// The type of which nothing is known.
    pub fn undefined(&self) -> Type {
        self.intern(Undefined::Other { width: None, signed: None })
    }

    /// What C writes before the star of a pointer to `pointee`.
    pub(crate) fn spelled_pointee(&self, pointee: Type) -> Type {
        match self.is::<Undefined>(self.unqualified(pointee)) {
            true => self.qualified(self.named_struct("plainc_undefined"), self.qualifiers(pointee)),
            false => pointee,
        }
    }
}
