//! The one type of TOSA. It has no C spelling: its values are known when translating.

use super::{AbstractType, Param, TextForm, TypeDef};
use crate::{Context, Type, TypeError};

/// `!tosa.shape<N>`: a list of this many sizes.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Shape(pub i64);

impl TypeDef for Shape {
    const DIALECT: &'static str = "tosa";
    const NAME: &'static str = "shape";
}

impl TextForm for Shape {
    fn params(&self) -> Vec<Param> {
        vec![Param::Int(self.0)]
    }

    fn from_params(ctx: &Context, params: &[Param]) -> Result<Type, TypeError> {
        match *params {
            [Param::Int(rank @ 0..)] => ctx.ty(Self(rank)),
            _ => Err("'!tosa.shape' takes a rank".into()),
        }
    }
}

pub(super) fn register(ctx: &mut Context) {
    ctx.register(AbstractType::<Shape>::parametric().with_text_form());
}
