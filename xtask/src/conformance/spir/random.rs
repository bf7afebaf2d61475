//! Random parameter lists, each in readable form and in C, made without plainc's own types.

use fastrand::Rng;

const NUMBERS: [&str; 11] =
    ["uchar", "char", "ushort", "short", "uint", "int", "ulong", "long", "half", "float", "double"];
const LANES: [u32; 5] = [2, 3, 4, 8, 16];
const ATOMICS: [&str; 6] = ["int", "uint", "long", "ulong", "float", "double"];
/// Some look like parts of a mangled name.
const STRUCTS: [&str; 5] = ["Cell", "S_", "v", "Dv2_i", "a_rather_long_struct_name"];
const SPACES: [&str; 5] = ["private", "global", "constant", "local", "generic"];
#[rustfmt::skip]
const BUILTINS: [&str; 9] = [
    "event_t", "reserve_id_t", "queue_t", "ndrange_t", "clk_event_t", "kernel_enqueue_flags_t",
    "clk_profiling_info", "memory_order", "memory_scope",
];
#[rustfmt::skip]
const SHAPES: [&str; 12] = [
    "1d", "1d_array", "1d_buffer", "2d", "2d_array", "2d_depth", "2d_array_depth", "2d_msaa",
    "2d_array_msaa", "2d_msaa_depth", "2d_array_msaa_depth", "3d",
];
const ACCESSES: [(&str, &str); 3] =
    [("ro", "read_only"), ("wo", "write_only"), ("rw", "read_write")];

/// The language that signatures are compiled in. No one language has all the types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// OpenCL C 2.0, which has the opaque types.
    OpenCl,
    /// C with clang's extensions, which allows blocks and `...` as parameters.
    Blocks,
}

impl Dialect {
    /// clang's flags for the language.
    pub fn flags(self) -> &'static [&'static str] {
        match self {
            Self::OpenCl => &["-w", "-x", "cl", "-cl-std=CL2.0"],
            Self::Blocks => {
                &["-w", "-x", "c", "-fblocks", "-Xclang=-fnative-half-arguments-and-returns"]
            }
        }
    }

    /// Defines the structs that signatures use, in MLIR text.
    pub fn struct_definitions() -> String {
        STRUCTS.map(|name| format!("!{name} = !c.struct<\"{name}\", [member: i32]>\n")).concat()
    }

    /// Declares the names that signatures use.
    pub fn preamble(self) -> String {
        let mut lines = STRUCTS.map(|name| format!("struct {name} {{ int member; }};")).to_vec();
        if self == Self::OpenCl {
            lines.push("#pragma OPENCL EXTENSION cl_khr_fp16 : enable".into());
            return lines.join("\n") + "\n";
        }
        lines.push("typedef _Bool bool; typedef __fp16 half;".into());
        let unsigned = ["char", "short", "int", "long"];
        lines.extend(unsigned.map(|it| format!("typedef unsigned {it} u{it};")));
        lines.extend(ATOMICS.map(|it| format!("typedef _Atomic({it}) atomic_{it};")));
        lines.extend(SPACES.map(|it| format!("#define __{it} __attribute__((opencl_{it}))")));
        for (name, lanes) in NUMBERS.iter().flat_map(|name| LANES.map(|lanes| (name, lanes))) {
            let attribute = format!("__attribute__((ext_vector_type({lanes})))");
            lines.push(format!("typedef {name} {name}{lanes} {attribute};"));
        }
        lines.join("\n") + "\n"
    }
}

/// One type in both forms.
#[derive(Clone)]
pub struct Parameter {
    pub readable: String,
    pub c: String,
}

impl Parameter {
    fn named(name: impl Into<String>) -> Self {
        let readable = name.into();
        Self { c: readable.clone(), readable }
    }
}

/// `count` parameter lists, the same on every run.
pub fn signatures(dialect: Dialect, count: usize) -> Vec<Vec<Parameter>> {
    let mut maker = Maker { rng: Rng::with_seed(20), dialect, earlier: Vec::new() };
    let signature = |index: usize| {
        maker.earlier.clear();
        // Some are long enough for back references of two digits.
        maker.list(if index.is_multiple_of(20) { 60 } else { 8 }, 3)
    };
    (0..count).map(signature).collect()
}

struct Maker {
    rng: Rng,
    dialect: Dialect,
    /// Types of this signature, to repeat.
    earlier: Vec<Parameter>,
}

impl Maker {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn list(&mut self, most: usize, depth: u32) -> Vec<Parameter> {
        let mut list: Vec<_> =
            (0..self.rng.usize(..=most)).map(|_| self.parameter(depth)).collect();
        if self.dialect == Dialect::Blocks && !list.is_empty() && self.rng.u8(..8) == 0 {
            list.push(Parameter::named("..."));
        }
        list
    }

    fn parameter(&mut self, depth: u32) -> Parameter {
        if self.dialect == Dialect::Blocks || self.rng.u8(..5) > 0 {
            return self.ty(depth);
        }
        // Nothing may point to these.
        let (readable, c) = match self.rng.u8(..4) {
            0 => return Parameter::named("sampler_t"),
            1 => {
                let (suffix, access) = self.pick(&ACCESSES[..2]);
                (format!("pipe_{suffix}_t"), format!("{access} pipe int"))
            }
            _ => {
                let (shape, (suffix, access)) = (self.pick(&SHAPES), self.pick(&ACCESSES));
                (format!("image{shape}_{suffix}_t"), format!("{access} image{shape}_t"))
            }
        };
        Parameter { readable, c }
    }

    fn ty(&mut self, depth: u32) -> Parameter {
        let made = match self.rng.u8(..if depth == 0 { 8 } else { 14 }) {
            0..3 if !self.earlier.is_empty() => {
                return self.earlier[self.rng.usize(..self.earlier.len())].clone();
            }
            0..4 => Parameter::named(self.pick(&NUMBERS)),
            4 => Parameter::named(format!("{}{}", self.pick(&NUMBERS), self.pick(&LANES))),
            5 => Parameter::named(format!("atomic_{}", self.pick(&ATOMICS))),
            6 => {
                let name = self.pick(&STRUCTS);
                Parameter { readable: name.into(), c: format!("struct {name}") }
            }
            7 if self.dialect == Dialect::OpenCl => Parameter::named(self.pick(&BUILTINS)),
            7 => Parameter::named("bool"),
            8 | 9 if self.dialect == Dialect::Blocks => self.block(depth - 1),
            _ => self.pointer(depth - 1),
        };
        self.earlier.push(made.clone());
        made
    }

    fn pointer(&mut self, depth: u32) -> Parameter {
        let pointee =
            if self.rng.u8(..10) == 0 { Parameter::named("void") } else { self.ty(depth) };
        let [restrict, volatile, constant] = ["restrict ", "volatile ", "const "]
            .map(|word| if self.rng.u8(..4) == 0 { word } else { "" });
        let held = format!("{volatile}{constant}__{}", self.pick(&SPACES));
        Parameter {
            readable: format!("{restrict}{held} {} *", pointee.readable),
            c: format!("{} {held} *{restrict}", pointee.c),
        }
    }

    fn block(&mut self, depth: u32) -> Parameter {
        let (readable, c): (Vec<_>, Vec<_>) =
            self.list(3, depth).into_iter().map(|param| (param.readable, param.c)).unzip();
        let c = if c.is_empty() { "void".into() } else { c.join(", ") };
        Parameter {
            readable: format!("void ({})*", readable.join(", ")),
            c: format!("__typeof__(void (^)({c}))"),
        }
    }
}
