//! The declarator printed for a random type is that type, as the C compiler judges it.
//!
//! Each type is also built as a chain of typedefs, one layer apiece, which takes no knowledge of
//! how declarators nest.

use fastrand::Rng;
use plainc::ir::types::c::{CFunction, Qualifiers};
use plainc::ir::{Context, Language, Source, Type};
use plainc::{emit, syntax};

const PREAMBLE: &str = "#include <stdbool.h>\n#include <stddef.h>\n#include <stdint.h>\n\
                        struct known { int member; };\nstruct plainc_undefined;\n";

/// A type, and the typedef that stands for it.
#[derive(Clone)]
struct Made {
    ty: Type,
    name: String,
}

struct Maker<'c> {
    ctx: &'c Context,
    rng: Rng,
    c: String,
    /// How many `[]` and `()` the current type has. C takes those to agree with any size and most
    /// parameter lists, so it cannot tell if they are printed where they should not be.
    open_ended: usize,
}

impl Maker<'_> {
    /// `pattern` is a declaration, with `@` for the name.
    fn typedef(&mut self, ty: Type, pattern: &str) -> Made {
        let name = format!("t{}", self.c.len());
        self.c += &format!("typedef {};\n", pattern.replace('@', &name));
        Made { ty, name }
    }

    fn leaf(&mut self) -> Made {
        let ctx = self.ctx;
        let leaves = [
            (Type::I1, "bool @"),
            (Type::I8, "int8_t @"),
            (Type::U16, "uint16_t @"),
            (Type::SI32, "int32_t @"),
            (Type::U64, "uint64_t @"),
            (Type::F64, "double @"),
            (Type::INDEX, "size_t @"),
            (ctx.opaque("long double"), "long double @"),
            (ctx.named_struct("known"), "struct known @"),
            (ctx.pointer(ctx.undefined()), "struct plainc_undefined *@"),
            (ctx.vector(4, Type::F32), "float @ __attribute__((vector_size(16)))"),
            (ctx.vector(2, Type::U16), "uint16_t @ __attribute__((vector_size(4)))"),
        ];
        let (ty, pattern) = self.rng.choice(leaves).unwrap();
        self.typedef(ty, pattern)
    }

    /// A type that a function can return.
    fn value(&mut self, depth: u32) -> Made {
        if depth == 0 || self.rng.u8(..6) == 0 {
            return self.leaf();
        }
        let pointee = self.any(depth - 1);
        self.typedef(self.ctx.pointer(pointee.ty), &format!("{} *@", pointee.name))
    }

    /// A type that an array can hold.
    fn object(&mut self, depth: u32) -> Made {
        let ctx = self.ctx;
        let plain = match self.rng.u8(..8) {
            0 | 1 if depth > 0 => {
                let (element, size) = (self.object(depth - 1), self.rng.i64(1..9));
                self.typedef(ctx.array([size], element.ty), &format!("{} @[{size}]", element.name))
            }
            2 => {
                let value = self.value(depth);
                self.typedef(ctx.atomic(value.ty), &format!("_Atomic({}) @", value.name))
            }
            _ => self.value(depth),
        };
        let can_restrict = ctx.pointee(plain.ty).is_some_and(|it| !ctx.is::<CFunction>(it));
        let (qualifiers, words) = match self.rng.u8(..8) {
            0 => (Qualifiers::CONST, "const"),
            1 => (Qualifiers::CONST | Qualifiers::VOLATILE, "const volatile"),
            2 if can_restrict => (Qualifiers::RESTRICT, "restrict"),
            _ => return plain,
        };
        self.typedef(ctx.qualified(plain.ty, qualifiers), &format!("{} {words} @", plain.name))
    }

    fn function(&mut self, depth: u32) -> Made {
        let result = match self.rng.u8(..4) {
            0 => self.typedef(Type::VOID, "void @"),
            _ => self.value(depth),
        };
        let (types, mut names): (Vec<_>, Vec<_>) =
            (0..self.rng.u8(..3)).map(|_| self.object(depth)).map(|it| (it.ty, it.name)).unzip();
        let (mut params, mut variadic) = (Some(types), false);
        match (names.len(), self.rng.u8(..4)) {
            (0, 0) => (params, self.open_ended) = (None, self.open_ended + 1),
            (0, _) => names.push("void".into()),
            (_, 0) => variadic = true,
            _ => {}
        }
        names.extend(variadic.then(|| "...".into()));
        let ty = self.ctx.intern(CFunction { result: result.ty, params, variadic });
        self.typedef(ty, &format!("{} @({})", result.name, names.join(", ")))
    }

    fn any(&mut self, depth: u32) -> Made {
        match self.rng.u8(..8) {
            0 | 1 => self.function(depth),
            2 => {
                let element = self.object(depth);
                self.open_ended += 1;
                self.typedef(self.ctx.unsized_array(element.ty), &format!("{} @[]", element.name))
            }
            _ => self.object(depth),
        }
    }
}

/// Random types are valid, but many are odd enough for a warning.
fn compile(source: &str) -> Result<(), String> {
    plainc_testing::compile(source, &["-std=c11", "-w"]).map_err(|error| error.to_string())
}

#[test]
fn a_printed_declarator_is_its_type() {
    let ctx = &Context::new();
    let mut maker = Maker { ctx, rng: Rng::with_seed(3), c: PREAMBLE.into(), open_ended: 0 };
    for index in 0..2000 {
        maker.open_ended = 0;
        let Made { ty, name } = maker.any(4);
        let ours = emit::declaration(ctx, ty, &format!("x{index}"), Language::C).unwrap();
        let open_ended = ours.matches("[]").count() + ours.matches("()").count();
        assert_eq!(open_ended, maker.open_ended, "{ours}");
        // Two declarations of one name compile only if they agree.
        maker.c += &format!("extern {name} x{index};\nextern {ours}\n");

        let text = syntax::print_type(ctx, ty);
        assert_eq!(syntax::parse_type(ctx, &Source::new("type", &text)).unwrap(), ty, "{text}");
    }
    if let Err(errors) = compile(&maker.c) {
        panic!("{}", &errors[..errors.floor_char_boundary(3000)]);
    }
}

#[test]
fn the_compiler_notices_a_lost_qualifier() {
    let declare = |ours| compile(&format!("extern int *const *x;\nextern {ours};"));
    assert!(declare("int *const *x").is_ok());
    assert!(declare("int **x").is_err());
}
