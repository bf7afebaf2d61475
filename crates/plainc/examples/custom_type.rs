//! A type defined outside plainc, with its own MLIR text and C spelling: the fixed-point number
//! `!dsp.fixed<integer bits, fraction bits>`.
//!
//! ```sh
//! cargo run --example custom_type
//! ```

use plainc::ir::TypeError;
use plainc::ir::types::{AbstractType, CForm, CSpelling, Param, TextForm, TypeDef};
use plainc::{Context, Diagnostics, Language, Source, Type};

/// The fields are the type's identity: equal fields, same type.
#[derive(Debug, PartialEq, Eq, Hash)]
struct Fixed {
    integer_bits: u8,
    fraction_bits: u8,
}

impl Fixed {
    /// With the sign bit.
    fn width(&self) -> u32 {
        1 + u32::from(self.integer_bits) + u32::from(self.fraction_bits)
    }
}

impl TypeDef for Fixed {
    const DIALECT: &'static str = "dsp";
    const NAME: &'static str = "fixed";

    fn check(&self, _: &Context) -> Result<(), String> {
        match self.width() {
            8 | 16 | 32 => Ok(()),
            width => Err(format!("a fixed-point number has 8, 16 or 32 bits, not {width}")),
        }
    }
}

impl TextForm for Fixed {
    fn params(&self) -> Vec<Param> {
        vec![Param::Int(self.integer_bits.into()), Param::Int(self.fraction_bits.into())]
    }

    fn from_params(ctx: &Context, params: &[Param]) -> Result<Type, TypeError> {
        match *params {
            [Param::Int(integer @ 0..32), Param::Int(fraction @ 0..32)] => {
                ctx.ty(Self { integer_bits: integer as u8, fraction_bits: fraction as u8 })
            }
            _ => Err("expected '!dsp.fixed<integer bits, fraction bits>'".into()),
        }
    }
}

impl CSpelling for Fixed {
    fn c_form(&self, _: &Context, _: Language) -> Result<CForm, String> {
        let name = format!("q{}_{}_t", self.integer_bits, self.fraction_bits);
        let definition = format!("typedef int{}_t {name};", self.width());
        Ok(CForm::Named {
            spelling: name.into(),
            header: Some("stdint.h"),
            definition: Some(definition.into()),
        })
    }
}

const MIXER: &str = "
!sample = !dsp.fixed<0, 15>

func.func @mix(%left: !sample, %right: !emitc.ptr<!sample>) -> !sample {
  %place = emitc.dereference %right : !emitc.ptr<!sample>
  %other = emitc.load %place : <!sample>
  %sum = emitc.add %left, %other : (!sample, !sample) -> !sample
  return %sum : !sample
}";

fn translate(text: &str) -> Result<String, Diagnostics> {
    let mut ctx = Context::new();
    ctx.register(AbstractType::<Fixed>::parametric().with_text_form().with_c_spelling());
    let source = Source::new("mixer.mlir", text);
    Ok(plainc::translate_source(&ctx, &source, &plainc::Options::default())?.source())
}

fn main() -> Result<(), Diagnostics> {
    print!("{}", translate(MIXER)?);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_type_reaches_c() {
        let caller = "#include <stdio.h>\n\
            int main(void) { q0_15_t b = 8192; printf(\"%d %d\", mix(16384, &b), (int)sizeof b); }\n";
        assert_eq!(plainc_testing::run(&(translate(MIXER).unwrap() + caller)), "24576 2");
    }

    #[test]
    fn its_own_rule_gives_a_located_error() {
        let error = translate(&MIXER.replace("0, 15", "3, 15")).unwrap_err().to_string();
        assert!(error.contains("not 19") && error.contains("mixer.mlir:2:11"), "{error}");
    }

    #[test]
    fn without_registering_the_error_names_the_dialect() {
        let error = plainc::translate("mixer.mlir", MIXER, &Default::default()).unwrap_err();
        assert!(error[0].message.contains("needs the dialect 'dsp'"), "{error}");
    }
}
